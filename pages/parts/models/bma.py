"""The Bayesian model average's panels."""

import pandas as pd
import streamlit as st

from gwlcore.figures import bma as figures
from gwlcore.figures.per_well import band_chart
from gwlcore.figures.units import on_gauge
from gwlcore.models.bma import FACTS
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from gwlcore.views.display import Gauge
from gwlcore.views.papers import bma as findings
from gwlcore.views.text import counted
from pages.parts.frame import current, view
from pages.parts.models.tables import FINE_RMSE, stored
from pages.parts.widgets import panels, pickers, words

PAST_ONLY = "It reads only past weather, so its scores are the same in both weather modes."


def for_network(run: Run) -> None:
    measures = stored(run, FACTS.name, "bma_interval")
    if measures.empty:
        return
    by_lead, about = findings.interval_by_lead(measures), About.backtest(run.study, model=FACTS.name)
    left, right = st.columns(2, gap="medium")
    with left:
        _members(run, by_lead, None)
    with right:
        low, high = by_lead["containing_ratio"].agg(["min", "max"])
        title = f"Its own 95% interval held {low:.0%} to {high:.0%} of the readings"
        context = "From 10,000 draws. The bands on hydrographs are calibrated further."
        figure = figures.containing_chart(by_lead, run.study.timeline.step)
        panels.chart(figure, title, "bma-interval", measures, context, about=about)
    _weights_and_inputs(run, None)


def for_well(run: Run, well: str) -> None:
    measures, band = (stored(run, FACTS.name, table, well) for table in ("bma_interval", "bma_band"))
    if measures.empty:
        words.note(
            "This well has too few readings to train the members on, or no test readings to compare them."
        )
        return
    left, right = st.columns(2, gap="medium")
    with left:
        _members(run, findings.interval_by_lead(measures), well)
    if len(band):
        with right:
            about = About.backtest(run.study, model=FACTS.name, well=well, lead=int(band["lead"].iloc[0]))
            figure = on_gauge(
                band_chart(band, FACTS.name, ("Average", "95% interval")), Gauge.of(run.study, well)
            )
            panels.chart(
                figure,
                f"Its own interval, {about.ahead} ahead",
                "bma-band",
                band,
                "From 10,000 draws.",
                about=about,
            )
    _weights_and_inputs(run, well)


def _members(run: Run, by_lead: pd.DataFrame, well: str | None) -> None:
    chosen = {str(lead): lead for lead in range(1, run.settings.horizon + 1)}
    lead = chosen.get(view.get("lead") or "") or pickers.usual_lead(run)
    about = About.backtest(run.study, model=FACTS.name, well=well, lead=lead)
    names = {title: f"{FACTS.name}/{member}" for member, title in findings.MEMBERS.items()} | {
        findings.AVERAGE: FACTS.name
    }
    scores = {title: current.skill(run, name, "unknown", lead) for title, name in names.items()}
    table = findings.member_scores(
        {title: rows[rows.index == well] if well else rows for title, rows in scores.items()}
    )
    context = (
        f"{counted(lead, run.study.timeline.step)} ahead{'' if well else ', medians over wells'}. {PAST_ONLY}"
    )
    panels.table(
        table.reset_index(),
        findings.scores_finding(table),
        "bma-members",
        context,
        column_config=FINE_RMSE,
        about=about,
    )
    if lead in by_lead.index:
        words.numbers(findings.interval_numbers(by_lead.loc[lead]))


def _weights_and_inputs(run: Run, well: str | None) -> None:
    about = About(run.study.timeline.step, well, model=FACTS.name)
    weights, importance = (
        stored(run, FACTS.name, table, well) for table in ("bma_weights", "bma_importance")
    )
    left, right = st.columns(2, gap="medium")
    with left:
        table = findings.weights_by_lead(weights, run.study.timeline.step)
        title = findings.weights_finding(table)
        context = "From the validation period. The download has each member's variance too."
        panels.chart(figures.weights_chart(table), title, "bma-weights", weights, context, about=about)
    with right:
        table = findings.importance_by_lag(importance)
        title = f"The forest relies most on “{table.sum(axis=1).idxmax()}”"
        context = "For what it adds to the seasonal baseline."
        panels.chart(
            figures.importance_chart(table), title, "bma-importance", importance, context, about=about
        )
