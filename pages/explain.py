"""Explain: which inputs move a model's forecasts, and what moves the wells."""

from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.figures import shap as figures
from gwlcore.models.registry import ENSEMBLE, RESPONSE, facts_of, model_title
from gwlcore.run.folder import Run
from gwlcore.views import explanation
from gwlcore.views.about import About
from gwlcore.views.display import Gauge
from gwlcore.views.explanation import OUTLOOK, STEPS, Explanation
from gwlcore.views.text import counted, date_label
from pages.parts.diagnostics import sheet
from pages.parts.frame import current, page, training, view
from pages.parts.models import attention
from pages.parts.widgets import panels, pickers, words

VIEWS = {"inputs": "Inputs", "movers": "What moves the wells", "attention": "Attention"}


def explain(run: Run) -> None:
    top, controls = st.container(), pickers.row()
    with controls:
        chosen = view.choice(st.segmented_control, "Show", list(VIEWS), "show", format_func=VIEWS.get)
    if chosen == "attention":
        with top:
            words.headline("What the transformer looks at", "Its attention to past steps, and to each input.")
        attention.show(run, controls)
    elif chosen == "movers":
        sheet.show(run, top, controls)
    elif run.models_with("shap") and ENSEMBLE in run.models():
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
        why = explained(run, model, lead)
        naming = lambda name: name or "Leading input"  # noqa: E731
        feature = view.choice(
            st.selectbox, "Input", ["", *sorted(why.parts)], "input", format_func=naming, width=165
        )
    about = About(run.study.timeline.step, model=model, weather="unknown", lead=lead)
    if why.table.empty:
        words.notice(f"“{model_title(model)}” has no forecast at a well that is still read.")
        return
    left, right = panels.map_and_side()
    with left:
        outlook_map(run, why, feature, about)
    finding, forecasts, strongest = summary(run, model, lead)
    with top:
        words.headline(
            finding,
            f"The mean over {forecasts} by “{model_title(model)}”, weather unknown. "
            "This is what the model leans on, which need not be the cause.",
        )
    with right:
        with page.guarded():
            waterfall(run, why, about)
        panels.chart(
            beeswarm(run, model, lead),
            "The inputs, by how far they move it",
            "beeswarm",
            why.table,
            "Each dot is one forecast.",
            about,
            "Shapley values (SHAP) of the outlooks, and of a sample of the backtest.",
        )
        dependence(why.table, feature or strongest, current.well(run), about)


def outlook_map(run: Run, why: Explanation, feature: str, about: About) -> None:
    if why.parts.empty:
        words.notice("This model has no outlook at a well that is still read, so there is nothing to map.")
        return
    made = why.table["origin"][why.table["period"] == OUTLOOK].max()
    which = f"the earlier outlook of {date_label(made, about.step)}" if why.outdated else "the outlook"
    said = f"what “{feature}” adds, against its usual" if feature else why.leading_finding()
    shown = figures.input_map(run.study, why.parts, feature or None)
    panels.well_map(shown, f"In {which}, {said}", "shap-map", about=replace(about, wells=len(why.parts)))


def waterfall(run: Run, why: Explanation, about: About) -> None:
    selected = current.well(run)
    well = selected or why.typical_well
    if not (forecasts := why.forecasts(well)):
        words.notice(f"This model has no current forecast for {well}. Choose another well.")
        return

    def naming(key: str) -> str:
        made = date_label(forecasts[key]["origin"].iloc[0], about.step)
        return (
            f"Backtest from {made}" if key != OUTLOOK else f"Outlook of {made}" if why.outdated else "Outlook"
        )

    chart = st.container()
    key = view.choice(st.selectbox, "Forecast", list(forecasts), "origin", format_func=naming, width=260)
    rows, current_outlook = forecasts[key], key == OUTLOOK and not why.outdated
    timeline, origin = run.study.timeline, rows["origin"].iloc[0]
    target = timeline.step_of(origin) + int(rows["lead"].iloc[0])
    about = replace(about, well=well, dates=(timeline.resized(target + 1).dates[target],))
    context = f"{'The outlook' if current_outlook else 'The forecast'} for {about.period}"
    context += "." if selected or len(why.parts) < 2 else ", at a typical well."
    hint = facts_of(str(about.model)).explains.get("shap", "")
    hint += "".join(f" “{name}” is {STEPS[name]}." for name in rows["feature"] if name in STEPS)
    figure = figures.waterfall_chart(
        rows, Gauge.of(run.study, well), "Outlook" if current_outlook else "Forecast"
    )
    with chart:
        panels.chart(figure, explanation.waterfall_finding(rows), "waterfall", rows, context, about, hint)


def dependence(table: pd.DataFrame, feature: str, well: str | None, about: About) -> None:
    rows = table[table["feature"] == feature]
    if rows["input_value"].nunique() < 2:
        words.note(f"“{feature}” has no single value to plot its effect against.")
        return
    figure = figures.dependence_chart(table, feature, well)
    panels.chart(figure, explanation.dependence_finding(table, feature), "dependence", rows, about=about)


@current.cached
def explained_leads(run: Run, model: str) -> list[int]:
    return sorted(run.table("shap", model, ["lead"])["lead"].unique().tolist())


@current.keeping(4)
def explained(run: Run, model: str, lead: int) -> Explanation:
    return Explanation.of(run, model, lead)


@current.cached
def summary(run: Run, model: str, lead: int) -> tuple[str, str, str]:
    """The finding, the forecasts that it rests on, and the input that matters most."""
    why = explained(run, model, lead)
    table, finding = why.table, why.finding(counted(lead, run.study.timeline.step))
    return (
        finding,
        counted(explanation.count_forecasts(table), "forecast"),
        why.importance.index[0],
    )


@current.cached
def beeswarm(run: Run, model: str, lead: int) -> go.Figure:
    return figures.beeswarm_chart(explained(run, model, lead).table)


page.show(explain)
