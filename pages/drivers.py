"""Skill drivers: what the wells with good forecasts have in common, and those with poor ones."""

import pandas as pd
import streamlit as st

from gwlcore.evaluation import association
from gwlcore.figures import drivers as figures
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses
from gwlcore.views.about import About
from gwlcore.views.drivers import Drivers, described, feature_title
from gwlcore.views.skill import SCORES, Skill, in_sentence, offered_scores
from pages.parts.frame import current, page, training, view
from pages.parts.widgets import panels, pickers, well_panel, well_scatter, words

MAP_HEIGHT = "clamp(320px, min(100vh - 470px, 56vw), 760px)"
METHOD = (
    "“Clear” allows for the number of properties tried (a false discovery rate of 5%), and for neighbouring "
    "wells resembling each other."
)
STRENGTH = "From 0 to 1: the size of Spearman's ρ for a quantity, and the correlation ratio for a category."


def drivers(run: Run) -> None:
    study, top, book = run.study, st.container(), current.scorebook(run)
    if not training.has_model(run):
        with top:
            words.headline("There are no scores to explain yet")
        return
    # The first view's tests choose the property, so that a later change draws its map without waiting for its own.
    features, first = properties(run), tested(run, ENSEMBLE, "unknown", pickers.usual_lead(run), "nse")
    with pickers.row():
        model, lead = pickers.model(run), pickers.lead(run)
        weather, metric = pickers.weather(), pickers.metric(offered_scores(book), "nse")
        name = view.choice(
            st.selectbox,
            "Property",
            list(features),
            "feature",
            default=first.table["feature"].iloc[0] if len(first.table) else None,
            format_func=feature_title,
            width=200,
        )
    skill = Skill(book, model, weather, lead)
    scores = skill.own(metric)
    about, cards, (left, right) = skill.about(len(scores)), st.container(), panels.map_and_side()
    with left:
        shown = figures.feature_map(study, features[name], scores, metric)
        height = MAP_HEIGHT if first.findings else panels.MAP_HEIGHT
        panels.well_map(shown, feature_title(name), "feature", described(name).meaning, height, about)

    found = tested(run, model, weather, lead, metric)
    with top:
        words.headline(found.finding(), about.sentence())
    with cards:
        show_findings(run, skill, found)
    with right, page.guarded():
        against_skill(run, features[name], scores, found, about)
        if (well := current.well(run)) and well in study.wells.index:
            well_panel.backtest(run, well, model, weather, lead)
        if (found.table["kind"] == "quantity").any():
            correlations(found, about)
    if len(found.table):
        every_test(found, about)
    if drawer := panels.drawer("Every property of every well", "features"):
        with drawer:
            titled = features.rename(columns=lambda name: described(name).title)
            titled = titled.loc[:, ~titled.columns.duplicated()].rename_axis("Well").reset_index()
            title = "Computed over each well's whole record"
            panels.table(
                titled, title, "features", export=features.reset_index(), about=About(wells=len(features))
            )


def show_findings(run: Run, skill: Skill, found: Drivers) -> None:
    if found.table.empty:
        if len(run.study.modelled) < association.FEWEST_WELLS:
            advice = "This study has too few."
        elif len(skill.own("rmse_m")) >= association.FEWEST_WELLS and found.metric != "rmse_m":
            advice = "Try RMSE, which needs fewer readings."
        else:
            advice = pickers.shorter_lead(run, skill.lead)
        words.notice(f"A test needs {association.FEWEST_WELLS} wells with this score. {advice}")
    elif found.findings:
        for column, finding in zip(st.columns(len(found.findings), border=True), found.findings, strict=True):
            with column:
                words.heading(*finding)


def against_skill(run: Run, feature: pd.Series, scores: pd.Series, found: Drivers, about: About) -> None:
    groups, title = association.skill_by_group(feature, scores), feature_title(str(feature.name))
    if groups["wells"].sum() < association.FEWEST_IN_CATEGORY:
        words.note(f"Too few wells have both this score and “{title}” to compare them.")
        return
    score, context = SCORES[found.metric].title, found.evidence(str(feature.name))
    if association.is_quantity(feature):
        well_scatter.show(run, feature, scores, found.metric, f"{score} against “{title}”", context, about)
        context = ""
    else:
        groups = groups.sort_values("median", ascending=False)
    panels.chart(
        figures.group_chart(groups, found.metric),
        f"{score} by “{title}”",
        "skill-by-category",
        groups.assign(feature=feature.name, score=found.metric),
        context or "Each group's median, and the middle half of its wells.",
        about,
    )


def correlations(found: Drivers, about: About) -> None:
    panels.chart(
        figures.correlation_chart(found.table, found.metric),
        f"How each quantity goes with the {in_sentence(found.metric)}",
        "correlations",
        found.table.assign(score=found.metric),
        "Filled dots are clear over all wells. Lines are 90% intervals.",
        about,
        METHOD,
    )


def every_test(found: Drivers, about: About) -> None:
    panels.table(
        found.shown_table(),
        "Every test, with 90% intervals",
        "skill-drivers",
        "A correlation does not show a cause.",
        found.table.assign(score=found.metric),
        about,
        METHOD,
        column_config={
            "Strength": st.column_config.ProgressColumn(help=STRENGTH, format="%.2f", color="blue")
        },
    )


@current.keeping(2)
def properties(run: Run) -> pd.DataFrame:
    return analyses.well_features(run).iloc[run.study.modelled]


@current.cached
def tested(run: Run, model: str, weather: Weather, lead: int, metric: str) -> Drivers:
    scores = Skill(current.scorebook(run), model, weather, lead).own(metric)
    return Drivers.of(properties(run), scores, metric, analyses.well_points(run.study))


page.show(drivers)
