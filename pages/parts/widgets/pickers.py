"""The controls that pages share. A choice made on one page holds on the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from gwlcore.errors import InputError
from gwlcore.models.base import WEATHER_MODES, Weather
from gwlcore.models.registry import PERSISTENCE, model_title
from gwlcore.run.folder import Run
from gwlcore.run.statistics.summary import default_lead
from gwlcore.views.skill import SCORES
from gwlcore.views.text import column_label, counted, share_of_wells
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
    return view.choice(st.selectbox, "Model", names, "model", format_func=model_title, width=195)


def lead(run: Run, among: Sequence[int] | None = None) -> int:
    leads = list(range(1, run.settings.horizon + 1) if among is None else among)
    asked, step = view.get("lead") or "", run.study.timeline.step
    wanted = int(asked) if asked.isdecimal() and 0 < int(asked) <= run.settings.horizon else usual_lead(run)
    if len(leads) == 1:
        return leads[0]
    return view.choice(
        st.select_slider,
        "Looking ahead",
        leads,
        "lead",
        default=min(leads, key=lambda lead: abs(lead - wanted)),
        format_func=lambda lead: counted(lead, step),
        help=TERMS["Lead"],
        width=160,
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


def shorter_lead(run: Run, lead: int) -> str:
    """What to do about a lead with too few scores."""
    book = current.scorebook(run)
    scored = book.by_lead(PERSISTENCE, "unknown", "n").sum()
    if (scored[scored.index < lead] > scored.get(lead, 0)).any():
        return "A shorter lead has more forecasts to score."
    return "The test period holds too few readings. Train again with an earlier start of the test."


def metric(among: Sequence[str], default: str | None = None) -> str:
    naming, hint = lambda name: SCORES[name].title, f"{TERMS['Useful']}\n\n**NSE:** {TERMS['NSE']}"
    return view.choice(
        st.selectbox, "Score", list(among), "metric", default, format_func=naming, help=hint, width=170
    )


def wells(run: Run) -> tuple[pd.Index, str]:
    """A menu that narrows the wells by zone, aquifer and one other attribute.

    Gives those that are left and, unless that is all of them, words for them: "aquifer deep".
    """
    table, attributes = current.study(run).wells, _attributes(run)
    if not attributes:
        return table.index, ""
    with st.popover("Filter", icon=":material/filter_list:", key="filter"):
        always = [name for name in ("zone", "aquifer") if name in attributes]
        others = ["", *(name for name in attributes if name not in always)]
        matches = [
            _matching(table[name], name.capitalize(), attributes[name], f"only_{name}") for name in always
        ]
        naming = lambda name: column_label(name) or "None"  # noqa: E731
        if len(others) > 1 and (
            name := view.choice(st.selectbox, "Attribute", others, "by", format_func=naming)
        ):
            matches.append(
                _matching(table[name], "Is one of", attributes[name], f"only_{others.index(name)}")
            )
    chosen = [match for match in matches if match]
    keep = np.all([np.full(len(table), True), *(mask for mask, _ in chosen)], axis=0)
    if not keep.any():
        raise InputError("No well passes the filter. Widen it, or clear it.")
    if keep.all():
        return table.index, ""
    words.note(share_of_wells(keep.sum(), len(keep)))
    return table.index[keep], ", ".join(said for _, said in chosen)


def _matching(
    column: pd.Series, label: str, categories: list[str] | None, name: str
) -> tuple[pd.Series, str] | None:
    """Which wells pass, and words for them. None while the control lets all pass."""
    title = column_label(str(column.name))
    title = title[0].lower() + title[1:] if str(column.name).islower() else title
    if categories is not None:
        chosen = view.several(label, categories, name, placeholder="All")
        return (column.astype(str).isin(chosen), f"{title} {' or '.join(chosen)}") if chosen else None
    least, most = float(column.min()), float(column.max())
    low = view.number(st.number_input, "From", least, most, f"{name}_from", least, format="%g")
    high = view.number(st.number_input, "To", least, most, f"{name}_to", most, format="%g")
    return (
        (column.between(low, high), f"{title} {low:g} to {high:g}") if (low, high) != (least, most) else None
    )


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
