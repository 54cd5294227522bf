"""Skill: where the forecasts can be trusted, and how far ahead."""

import pandas as pd
import streamlit as st

from gwlcore.figures import skill as figures
from gwlcore.figures.text import WEATHER, counted, number
from gwlcore.figures.theme import model_colour
from gwlcore.metrics import METRICS
from gwlcore.models.base import Weather
from gwlcore.models.registry import model_title
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from pages.parts.frame import current, page, training
from pages.parts.skill import density
from pages.parts.widgets import panels, pickers, well_panel, words

OWN_COLUMNS = ("n", "coverage80", "coverage95")
"""Shown for the model, and not for the baselines."""


def skill(run: Run) -> None:
    study, top = run.study, st.container()
    if not training.has_model(run):
        with top:
            words.headline("There are no scores yet")
        return
    with pickers.row():
        model, lead, weather = pickers.model(run), pickers.lead(run), pickers.weather()
        metric = pickers.metric()
        dense = density.controls(run)
        wells = pickers.wells(run).intersection(study.wells.index)
    scores = current.scores(run, model, weather, lead, wells, [metric, "nse"])
    own = current.skill(run, model, weather, lead, [metric, "nse", *OWN_COLUMNS])
    scores[model] = own.reindex(scores[model].index)
    ahead = counted(lead, study.timeline.step)
    with top:
        words.headline(
            figures.skill_finding(scores, ahead),
            f"Tested from {figures.tested_period(study)}, {WEATHER[weather]}. "
            f"Useful means an NSE of {figures.USEFUL_NSE} or more. {figures.lead_over_baselines(scores)}",
        )

    left, right = panels.map_and_side()
    with left:
        shown = density.on_map(run, figures.skill_map(study, scores, metric, wells), dense)
        title = f"{METRICS[metric].title} at each well. {METRICS[metric].meaning}"
        panels.well_map(
            shown, title, "skill", about=About.backtest(study, model=model, weather=weather, lead=lead)
        )
        if undefined := len(wells) - scores[model][metric].count():
            words.note(
                f"Not defined at {counted(undefined, 'well')}: too few test readings, or a constant level."
            )
    with right, page.guarded():
        medians(scores, metric)
        if (well := current.well(run)) and well in study.wells.index:
            well_panel.backtest(run, well, model, weather, lead)
        against_lead(run, scores, weather, metric, lead, wells)
        if not well:
            words.note("Click a well on the map to see its backtest.")
        distribution(scores, metric)
        density.section(run, scores, weather, lead, dense)

    if drawer := panels.drawer("Every score, beside the baselines", "all scores"):
        with drawer:
            every = current.scores(run, model, weather, lead, wells)
            panels.score_table(every, "Medians over the wells that all three forecast", height="content")


def medians(scores: figures.Scores, metric: str) -> None:
    values, own = figures.on_same_wells(scores, metric).median(), next(iter(scores))
    labels = {name: model_title(name) for name in scores} | {own: f"Median {figures.metric_label(metric)}"}
    held = [
        (number(figures.coverage(scores[own], band), ".0%", "–"), f"Inside the {band}% band")
        for band in (80, 95)
    ]
    words.numbers(
        [*((number(values[name], missing="–"), labels[name], model_colour(name)) for name in scores), *held]
    )


def against_lead(
    run: Run, scores: figures.Scores, weather: Weather, metric: str, lead: int, wells: pd.Index
) -> None:
    table, step = medians_by_lead(run, list(scores), weather, metric, wells), run.study.timeline.step
    known, title = table.iloc[:, 0].dropna(), f"Median {figures.metric_label(metric)}"
    if len(known) > 1:
        first, last = (f"{number(known.iloc[at])} at {counted(known.index[at], step)}" for at in (0, -1))
        title += f" goes from {first} to {last}"
    panels.chart(
        figures.lead_chart(table, metric, step, lead, 300), title, "skill-by-lead", table.reset_index()
    )


def distribution(scores: figures.Scores, metric: str) -> None:
    values, label = figures.on_same_wells(scores, metric), figures.metric_label(metric)
    title = f"{label} across the wells"
    if len(values) > 3:
        low, high = values.iloc[:, 0].quantile([0.25, 0.75])
        title = f"{label} lies between {number(low)} and {number(high)} at the middle half of wells"
    panels.chart(
        figures.distribution_chart(values, metric, 300), title, "skill-distribution", values.reset_index
    )


@current.cached
def medians_by_lead(
    run: Run, models: list[str], weather: Weather, metric: str, wells: pd.Index
) -> pd.DataFrame:
    tables = {model: current.skill_by_lead(run, model, weather, metric).reindex(wells) for model in models}
    return figures.medians_by_lead(tables)


page.show(skill)
