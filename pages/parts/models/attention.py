"""The Explain page's view of the transformer: attention by lag, and the importance of its inputs."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.explain.attention import attention_profile
from gwlcore.figures import attention as figures
from gwlcore.models.registry import explaining
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from gwlcore.views.attention import attention_finding, importance_finding
from gwlcore.views.text import counted
from pages.parts.frame import current, training
from pages.parts.widgets import panels, pickers, words

KINDS = {"past": "Past inputs", "future": "Future inputs", "static": "Well attributes"}


def show(run: Run, controls: DeltaGenerator | None = None) -> None:
    """`controls` is a row of the page that has room for this view's own."""
    if not (models := run.models_with("attention")):
        training.has_model(run, explaining("attention")[0])
        return
    with controls or pickers.row():
        model = pickers.model(run, models) if len(models) > 1 else models[0]
        lead = pickers.lead(run)
    left, right = st.columns(2, gap="medium")
    with left:
        _by_lag(run, model, lead, None)
    with right:
        _by_lag(run, model, lead, current.well(run) or run.study.wells.index[run.study.modelled[0]])
    _importance(run, model)


def _by_lag(run: Run, model: str, lead: int, well: str | None) -> None:
    profile, step = _profile(run, model, lead, well), run.study.timeline.step
    if profile is None:
        words.notice(f"The transformer has no outlook for {well or 'any well'}.")
        return
    title = attention_finding(profile, step, f"At {well}" if well else "Over all wells")
    context = f"In the outlook for {counted(lead, step)} ahead. "
    if well and well != current.well(run):
        context += "An example: use “Find a well” for another."
    else:
        context += "Below: how closely that level follows each past one."
    key = "attention-well" if well else "attention"
    panels.chart(
        figures.attention_chart(profile, step),
        title,
        key,
        profile,
        context,
        About(step, well, model=model, weather="unknown", lead=lead),
    )


def _importance(run: Run, model: str) -> None:
    importance = run.table("importance", model)
    about = About.backtest(run.study, model=model, weather="observed")
    kinds = [kind for kind in KINDS if (importance["kind"] == kind).any()]
    for kind, column in zip(kinds, st.columns(len(kinds), gap="medium"), strict=True):
        rows = importance[importance["kind"] == kind]
        count = rows["feature"].nunique()
        context = importance_finding(rows)
        if count > figures.MOST_INPUTS:
            context += f". The first {figures.MOST_INPUTS} of {count}."
        with column:
            panels.chart(
                figures.importance_chart(rows), KINDS[kind], f"importance-{kind}", rows, context, about
            )
    words.note(
        "These show where the network looks, and change with its random start.",
        "Selection weights are those of the test period, with the weather observed. For how far each input "
        "moves a forecast, see Inputs.",
    )


@current.cached
def _profile(run: Run, model: str, lead: int, well: str | None) -> pd.DataFrame | None:
    rows = run.table("attention", model, lead=lead, well_id=well, period="outlook")
    return attention_profile(run.study, rows) if len(rows) else None
