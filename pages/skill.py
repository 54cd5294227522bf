"""Skill: where the forecasts can be trusted, and how far ahead."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from gwlcore.figures import skill as figures
from gwlcore.models.base import Weather
from gwlcore.run.folder import Run
from gwlcore.run.storage.sample import SAMPLED_WELLS
from gwlcore.views import skill as view
from gwlcore.views.reliability import reliability, reliability_finding
from gwlcore.views.skill import SCORES, Skill
from pages.parts.frame import current, page, training
from pages.parts.issues import live
from pages.parts.skill import density
from pages.parts.widgets import panels, pickers, well_panel, words

HEIGHT = 280
RELIABILITY = (
    "A reliability diagram. Low is the lowest quarter of a well's record for the month, and a larger dot holds more "
    "forecasts. Wells share their weather, so a dry test period lifts the whole line."
)


def skill_page(run: Run) -> None:
    top, book = st.container(), current.scorebook(run)
    if not training.has_model(run):
        with top:
            words.headline("There are no scores yet")
        return
    with pickers.row():
        model, lead, weather = pickers.model(run), pickers.lead(run), pickers.weather()
        metric = pickers.metric(view.offered_scores(book))
        dense = density.controls(run)
        wells, among = pickers.wells(run)
    skill = Skill(book, model, weather, lead, book.wells.intersection(wells) if among else None, among)

    left, right = panels.map_and_side()
    with left:
        shown, score = density.on_map(run, figures.skill_map(skill, metric), dense), SCORES[metric]
        title = f"{score.title} at each well"
        panels.well_map(shown, title, "skill", about=skill.about(shown.values.count()), help=score.meaning)
        words.note(*view.left_out_note(skill.left_out(metric)))
    with top:
        words.headline(skill.finding(), skill.context())
    if not skill.duel.wells:
        with right:
            words.notice(pickers.shorter_lead(run, lead))
        return
    with right, page.guarded():
        words.numbers(figures.score_numbers(skill, metric))
        if (well := current.well(run)) and well in book.wells:
            well_panel.backtest(run, well, model, weather, lead)
        against_lead(run, skill, metric)
        words.note(view.duel_evidence(skill.duel, skill.rival))
        chances(run, skill)
        distribution(skill, metric)
        density.section(run, skill, dense)

    with page.guarded():
        live.section(run, model, lead, skill.only, among)
    if drawer := panels.drawer("Every score, beside the baselines", "all scores"):
        with drawer:
            every = skill.scores(book.metrics)
            about = skill.about(len(skill.beside_baselines("rmse_m")))
            panels.score_table(
                every, "Medians over the wells at which all have the score", about=about, height="content"
            )


def against_lead(run: Run, skill: Skill, metric: str) -> None:
    table = medians_by_lead(run, skill.model, skill.weather, skill.lead, metric, skill.only)
    step = run.study.timeline.step
    panels.chart(
        figures.lead_chart(table, metric, step, skill.lead, HEIGHT),
        view.course_finding(table, metric, step),
        "skill-by-lead",
        table.reset_index().assign(score=metric),
        about=replace(skill.about(), lead=None),
    )


def chances(run: Run, skill: Skill) -> None:
    # A large network's bands take seconds to read, so there they wait for a click.
    large = len(run.study.modelled) > 2 * SAMPLED_WELLS
    if not (place := panels.drawer("Did the chances come true?", "reliability") if large else st.container()):
        return
    table, wells = reliable(run, skill.model, skill.weather, skill.lead, skill.only)
    with place:
        if len(table) < 2:
            words.note("Too few forecasts had a chance of a low level to check those chances.")
            return
        panels.chart(
            figures.reliability_chart(table, skill.model, HEIGHT),
            reliability_finding(table),
            "reliability",
            table,
            "On the dashed line, chances are right.",
            skill.about(wells),
            RELIABILITY,
        )


def distribution(skill: Skill, metric: str) -> None:
    values = skill.beside_baselines(metric)
    if len(values) > 1:
        # Against itself, the baseline would be a line at zero.
        drawn = values.loc[:, values.any() | (values.columns == skill.model)]
        panels.chart(
            figures.distribution_chart(drawn, metric, HEIGHT),
            view.spread_finding(values, metric),
            "skill-distribution",
            lambda: values.reset_index().assign(score=metric),
            about=skill.about(len(values)),
        )


@current.cached
def medians_by_lead(
    run: Run, model: str, weather: Weather, lead: int, metric: str, wells: pd.Index | None
) -> pd.DataFrame:
    return Skill(current.scorebook(run), model, weather, lead, wells).by_lead(metric)


@current.keeping(24)
def reliable(
    run: Run, model: str, weather: Weather, lead: int, wells: pd.Index | None
) -> tuple[pd.DataFrame, int]:
    return reliability(Skill(current.scorebook(run), model, weather, lead, wells))


page.show(skill_page)
