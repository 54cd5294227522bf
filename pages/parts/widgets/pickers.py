"""The controls that pages share. A choice made on one page holds on the others."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from gwlcore.errors import InputError
from gwlcore.figures import skill
from gwlcore.figures.text import column_label, counted
from gwlcore.metrics import METRICS
from gwlcore.models.base import WEATHER_MODES, Weather
from gwlcore.models.registry import model_title
from gwlcore.run.folder import Run
from gwlcore.run.statistics.summary import default_lead
from pages.parts.frame import current, view
from pages.parts.frame.glossary import TERMS
from pages.parts.widgets import words

MOST_CATEGORIES = 1000


def row() -> Any:
    """A line of controls, which wraps on a narrow screen: `with pickers.row():`."""
    return st.container(horizontal=True, vertical_alignment="bottom", gap="small")


def model(run: Run, among: Sequence[str] | None = None) -> str:
    """One of the run's models, or of `among`, which must not be empty. `ensemble` comes first."""
    names = current.models(run) if among is None else among
    return view.choice(st.selectbox, "Model", names, "model", format_func=model_title, width=215)


def lead(run: Run, among: Sequence[int] | None = None) -> int:
    leads = list(range(1, run.settings.horizon + 1) if among is None else among)
    usual, step = usual_lead(run), run.study.timeline.step
    if len(leads) == 1:
        return leads[0]
    return view.choice(
        st.select_slider,
        "Looking ahead",
        leads,
        "lead",
        default=usual if usual in leads else leads[-1],
        format_func=lambda lead: counted(lead, step),
        help=TERMS["Lead"],
        width=180,
    )


def weather() -> Weather:
    return view.choice(
        st.segmented_control,
        "Weather",
        WEATHER_MODES,
        "weather",
        format_func=str.title,
        help=TERMS["Weather"],
    )


def metric() -> str:
    labels = skill.metric_label
    return view.choice(
        st.selectbox, "Score", list(METRICS), "metric", format_func=labels, help=TERMS["NSE"], width=150
    )


def wells(run: Run) -> pd.Index:
    """A menu that narrows the wells by zone, aquifer and one other attribute. Gives those that are left."""
    table, attributes = current.study(run).wells, _attributes(run)
    if not attributes:
        return table.index
    menu, keep = (
        st.popover("Filter", icon=":material/filter_list:", key="filter"),
        pd.Series(True, table.index),
    )
    with menu:
        always = [name for name in ("zone", "aquifer") if name in attributes]
        others = ["", *(name for name in attributes if name not in always)]
        for name in always:
            keep &= _matching(table[name], name.capitalize(), attributes[name], f"only_{name}")
        naming = lambda name: column_label(name) or "None"  # noqa: E731
        if len(others) > 1 and (
            name := view.choice(st.selectbox, "Attribute", others, "by", format_func=naming)
        ):
            keep &= _matching(table[name], "Is one of", attributes[name], f"only_{others.index(name)}")
    if not keep.any():
        raise InputError("No well passes the filter. Widen it, or clear it.")
    if not keep.all():
        words.note(f"{keep.sum():,} of {counted(len(keep), 'well')}")
    return table.index[keep]


def _matching(column: pd.Series, label: str, categories: list[str] | None, name: str) -> pd.Series | bool:
    if categories is not None:
        chosen = view.several(label, categories, name, placeholder="All")
        return column.astype(str).isin(chosen) if chosen else True
    least, most = float(column.min()), float(column.max())
    low = view.number(st.number_input, "From", least, most, f"{name}_from", least, format="%g")
    high = view.number(st.number_input, "To", least, most, f"{name}_to", most, format="%g")
    return column.between(low, high) if (low, high) != (least, most) else True


@current.cached
def _attributes(run: Run) -> dict[str, list[str] | None]:
    """The categories of each attribute that tells wells apart; None for a quantity."""
    study, attributes = current.study(run), dict[str, list[str] | None]()
    for name, column in study.attributes.assign(zone=study.wells["zone"]).items():
        distinct = column.dropna().unique()
        if len(distinct) > 1 and column.dtype.kind in "fi" and name not in ("zone", "aquifer"):
            attributes[name] = None
        elif 1 < len(distinct) <= MOST_CATEGORIES:
            attributes[name] = sorted(set(map(str, distinct)) - {""})
    return attributes


usual_lead = current.cached(default_lead)
