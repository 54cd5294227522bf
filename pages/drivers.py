"""Skill drivers: what the wells with good forecasts have in common, and those with poor ones."""

import pandas as pd
import streamlit as st

from gwlcore.evaluation import association
from gwlcore.figures import drivers as figures
from gwlcore.figures.skill import metric_label
from gwlcore.figures.text import WEATHER, counted
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE, model_title
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses
from gwlcore.views.about import About
from pages.parts.frame import current, page, training, view
from pages.parts.widgets import panels, pickers, well_panel, well_scatter, words

MAP_HEIGHT = "clamp(360px, min(100vh - 420px, 56vw), 760px)"
METHOD = (
    "“Clear” allows for the number of properties tried (a false discovery rate of 5%), and for neighbouring "
    "wells resembling each other. A correlation does not show a cause."
)


def drivers(run: Run) -> None:
    study, top = run.study, st.container()
    if not training.has_model(run):
        with top:
            words.headline("There are no scores to explain yet")
        return
    # The first view's tests choose the property, so that a later change draws its map without waiting for its own.
    features, (first, found) = (
        described(run),
        tested(run, ENSEMBLE, "unknown", pickers.usual_lead(run), "nse"),
    )
    with pickers.row():
        model, lead = pickers.model(run), pickers.lead(run)
        weather, metric = pickers.weather(), pickers.metric()
        name = view.choice(
            st.selectbox,
            "Property",
            list(features),
            "feature",
            default=first["feature"].iloc[0] if len(first) else None,
            format_func=lambda name: figures.described(name).title,
            width=230,
        )
    skill, about = current.skill(run, model, weather, lead, [metric])[metric], figures.described(name)
    cards, (left, right) = st.container(), panels.map_and_side()
    with left:
        shown = figures.feature_map(study, features[name], skill, metric)
        height = MAP_HEIGHT if found else panels.MAP_HEIGHT
        basis = About.backtest(study, model=model, weather=weather, lead=lead)
        panels.well_map(shown, about.title, "feature", about.meaning, height, basis)

    table, findings = tested(run, model, weather, lead, metric)
    with top:
        words.headline(
            figures.drivers_finding(table, metric),
            f"{model_title(model)}, {counted(lead, study.timeline.step)} ahead, {WEATHER[weather]}, "
            f"at {counted(skill.count(), 'well')}.",
        )
    with cards:
        show_findings(table, findings)
    with right, page.guarded():
        against_skill(run, features[name], skill, metric, table[table["feature"] == name])
        if (well := current.well(run)) and well in study.wells.index:
            well_panel.backtest(run, well, model, weather, lead)
        if (table["kind"] == "quantity").any():
            correlations(table, metric)
    if len(table):
        every_test(table)
    if drawer := panels.drawer("Every property of every well", "features"):
        with drawer:
            panels.table(features.reset_index(), "Computed over each well's whole record", "features")


def show_findings(table: pd.DataFrame, findings: list[tuple[str, str]]) -> None:
    if table.empty:
        words.notice(
            f"A test needs {association.FEWEST_WELLS} wells with this score. Try a shorter lead, or RMSE, "
            "which needs fewer readings. Each property can still be mapped."
        )
    elif findings:
        for column, finding in zip(st.columns(len(findings), border=True), findings, strict=True):
            with column:
                words.heading(*finding)


def against_skill(run: Run, feature: pd.Series, skill: pd.Series, metric: str, test: pd.DataFrame) -> None:
    groups, title = association.skill_by_group(feature, skill), figures.described(str(feature.name)).title
    if groups.empty:
        words.note(f"Too few wells have both this score and “{title}” to compare them.")
        return
    context = figures.correlation_sentence(test.iloc[0]) if len(test) else ""
    if len(test) and not test["significant"].iloc[0]:
        context += " Among so many properties, this could be chance."
    if association.is_quantity(feature):
        well_scatter.show(run, feature, skill, metric, f"{metric_label(metric)} against “{title}”", context)
        context = ""
    else:
        groups = groups.sort_values("median", ascending=False)
    heading = f"{metric_label(metric)} by “{title}”"
    panels.chart(figures.group_chart(groups, metric), heading, "skill-by-category", groups, context)


def correlations(table: pd.DataFrame, metric: str) -> None:
    panels.chart(
        figures.correlation_chart(table, metric),
        f"How each quantity goes with {metric_label(metric)}",
        "correlations",
        table,
        "Lines are 90% intervals. Filled dots are clear; hollow ones could be chance.",
    )


def every_test(table: pd.DataFrame) -> None:
    strength = (
        "From 0 to 1: the size of Spearman's ρ for a quantity, and the correlation ratio for a category."
    )
    panels.table(
        figures.association_table(table),
        "Every test, with 90% intervals",
        "skill-drivers",
        METHOD,
        table,
        column_config={
            "Strength": st.column_config.ProgressColumn(help=strength, format="%.2f", color="blue")
        },
    )


@current.cached
def described(run: Run) -> pd.DataFrame:
    return analyses.well_features(run).iloc[run.study.modelled]


@current.cached
def tested(
    run: Run, model: str, weather: Weather, lead: int, metric: str
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """The tests, and up to three findings as a claim and its evidence."""
    features = described(run)
    skill = current.skill(run, model, weather, lead, [metric])[metric].dropna()
    table = association.associations(features, skill, analyses.well_points(run.study))
    rows = association.strongest(table, features).iterrows()
    findings = [figures.finding(row, features[row["feature"]], skill, metric) for _, row in rows]
    if metric == "nse" and (name := association.apart(features, skill < 0)):
        findings[2:] = [figures.failure_finding(features[name], skill < 0)]
    return table, findings


page.show(drivers)
