"""Explain: which inputs move a model's forecasts, everywhere and at one well."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.figures import shap as figures
from gwlcore.figures.text import counted, date_label, share_of_wells
from gwlcore.models.registry import RESPONSE, facts_of, model_title
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from pages.parts.frame import current, page, training, view
from pages.parts.models import attention
from pages.parts.widgets import panels, pickers, words

VIEWS = {"inputs": "Inputs", "attention": "Attention"}


def explain(run: Run) -> None:
    top, controls = st.container(), pickers.row()
    with controls:
        chosen = view.choice(st.segmented_control, "Show", list(VIEWS), "show", format_func=VIEWS.get)
    if chosen == "attention":
        with top:
            words.headline("What the transformer looks at", "Its attention to past steps, and to each input.")
        attention.show(run, controls)
    elif run.models_with("shap"):
        inputs(run, top, controls)
    else:
        with top:
            words.headline("There is no forecast to explain yet")
        training.has_model(run, RESPONSE)


def inputs(run: Run, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    with controls:
        model = pickers.model(run, run.models_with("shap"))
        if not (leads := explained_leads(run, model)):
            words.notice(f"“{model_title(model)}” made no forecast that could be explained.")
            return
        lead = pickers.lead(run, leads)
        table, parts = explained(run, model, lead)
        features = sorted(parts)
        naming = lambda name: name or "Leading input"  # noqa: E731
        feature = view.choice(st.selectbox, "Input", ["", *features], "input", format_func=naming, width=200)
    left, right = panels.map_and_side()
    with left:
        leading = figures.leading_inputs(parts).value_counts()
        title = f"In the outlook, “{leading.index[0]}” leads at {share_of_wells(leading.iloc[0], len(parts))}"
        title = f"What “{feature}” adds to each outlook, against its usual" if feature else title
        shown = figures.input_map(run.study, parts, feature or None)
        panels.well_map(
            shown, title, "shap-map", about=About(run.study.timeline.step, model=model, lead=lead)
        )
    finding, forecasts, strongest = summary(run, model, lead)
    with top:
        words.headline(
            finding,
            f"Shapley values (SHAP) of {forecasts} by “{model_title(model)}”, weather unknown. "
            "They show what the model leans on, which need not be the cause.",
        )
    with right:
        with page.guarded():
            waterfall(run, table, parts)
        context = "Each dot is one forecast: the outlooks, and a sample of the backtest."
        panels.chart(
            beeswarm(run, model, lead), "The inputs, by how far they move it", "beeswarm", table, context
        )
        dependence(table, feature or strongest, current.well(run))


def waterfall(run: Run, table: pd.DataFrame, parts: pd.DataFrame) -> None:
    timeline, selected = run.study.timeline, current.well(run)
    typical = parts.abs().sum(axis=1).sort_values().index[len(parts) // 2]
    rows = table[table["well_id"] == (selected or typical)]
    if rows.empty:
        words.notice(f"This model has no forecast for {selected}. Click another well.")
        return
    chart, origins = st.container(), rows["origin"].dt.date.drop_duplicates().sort_values(ascending=False)
    naming = lambda day: date_label(pd.Timestamp(day), timeline.step)  # noqa: E731
    origin = view.choice(
        st.segmented_control, "Forecast made in", list(origins), "origin", format_func=naming
    )
    rows = rows[rows["origin"].dt.date == origin]
    # A well last read in the test period can have an outlook and a backtest forecast from one origin.
    rows = rows[rows["period"] == rows["period"].iloc[-1]]
    with chart:
        context = facts_of(rows["model"].iloc[0]).explains.get("shap", "")
        context += "" if selected else " A typical well: click another."
        panels.chart(
            figures.waterfall_chart(rows), figures.waterfall_finding(rows), "waterfall", rows, context
        )


def dependence(table: pd.DataFrame, feature: str, well: str | None) -> None:
    rows = table[table["feature"] == feature]
    if rows["input_value"].nunique() < 2:
        words.note(f"“{feature}” has no single value to plot its effect against.")
        return
    figure = figures.dependence_chart(table, feature, well)
    panels.chart(figure, figures.dependence_finding(table, feature), "dependence", rows)


@current.cached
def explained_leads(run: Run, model: str) -> list[int]:
    return sorted(run.table("shap", model, ["lead"])["lead"].unique().tolist())


@current.keeping(4)
def explained(run: Run, model: str, lead: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = run.table("shap", model, lead=lead)
    return table, figures.outlook_parts(table)


@current.cached
def summary(run: Run, model: str, lead: int) -> tuple[str, str, str]:
    """The finding, the forecasts that it rests on, and the input that matters most."""
    table = explained(run, model, lead)[0]
    finding = figures.shap_finding(table, counted(lead, run.study.timeline.step))
    return finding, counted(figures.count_forecasts(table), "forecast"), figures.importance(table).index[0]


@current.cached
def beeswarm(run: Run, model: str, lead: int) -> go.Figure:
    return figures.beeswarm_chart(explained(run, model, lead)[0])


page.show(explain)
