"""What the Data page made of the files: its questions, a card for each file, and a preview."""

import calendar
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from textwrap import shorten
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.errors import InputError
from gwlcore.figures import records, theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.scales import Classes
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import CHOICES, Options
from gwlcore.importing.plan import Plan, plan_import
from gwlcore.study.words import counted
from pages.parts.data import staging
from pages.parts.widgets import panels, words

CARDS = 5
LEFT_OUT = "left out"
LABELS = {
    "table": "Table",
    "meaning": "Head or depth",
    "unit": "Unit",
    "temperature_unit": "Unit of temperature",
    "value_column": "Column of values",
    "date_column": "Column of dates",
    "well_column": "Column of ids",
    "where": "Only rows where",
    "dates": "Date order",
    "decimal": "Decimal mark",
    "header_row": "Line of the header",
    "encoding": "Text encoding",
    "ids_from": "Well named after",
    "skip_flags": "Flags to leave out",
    "depth_from": "Depths from",
    "stickup_m": "Casing above ground (m)",
    "plus": "A plus sign is",
    "amounts": "Amounts",
    "negative": "Negative volumes",
    "year_starts": "The year starts in",
    "name": "Name in the study",
    "per": "Amounts per",
    "cells": "Cells",
    "reach_km": "Reach of a station (km)",
    "crs": "Coordinate system",
    "x_axis": "X points",
    "statistic": "From a layer",
    "radius_m": "Radius (m)",
    "doubts": "Doubtful values",
    "overwrite": "Replace values that differ",
}
"""The control for each option of `gwl import`."""
FOR_KINDS = {
    ("levels",): ("meaning", "ids_from", "depth_from", "stickup_m", "plus"),
    ("drivers", "forecast"): ("temperature_unit", "amounts", "name", "per", "cells", "reach_km"),
    ("pumping",): ("amounts", "negative", "year_starts"),
    ("attributes",): ("name", "statistic", "radius_m"),
}
"""Options that are offered only for some tables."""
NUMBERS = {"header_row": 1, "stickup_m": 0.1, "reach_km": 10.0, "radius_m": 100.0}
"""Options that are numbers, with the step of each."""
SPELLED = {
    "head": "Head",
    "depth": "Depth",
    "m": "Metres",
    "cm": "Centimetres",
    "ft": "Feet",
    "file": "The file",
    "sheet": "The sheet",
    "folder": "The folder",
    "folder+file": "Folder and file",
    "file+sheet": "File and sheet",
    "c": "°C",
    "f": "°F",
    "k": "K",
    "0.1c": "Tenths of °C",
    "levels": "Levels",
    "drivers": "Weather or another driver",
    "forecast": "A weather forecast",
    "pumping": "Pumping",
    "ground": "The ground",
    "casing": "The casing",
    "above": "Above",
    "below": "Below",
    "each": "Each date's own",
    "running": "A running total",
    "extraction": "Extraction",
    "injection": "Injection",
    "drop": "Leave them out",
    "keep": "Keep",
} | {month[:3].lower(): month for month in calendar.month_name[1:]}


def in_page_words(text: str) -> str:
    """A message or note, with the page's controls in place of the command's options."""
    text = re.sub(r" Run `gwl import` with .*", "", text)
    return InputError(text).worded(lambda option: f"“{LABELS.get(option, option.capitalize())}”")


def plan_for(paths: Sequence[Path], study: Path) -> Plan:
    """Read again only when the files, the answers or the study change."""
    answers = {path: staging.answers(path).copy() for path in paths}
    key = (st.session_state["staged for"], answers, staging.stamp(study))
    if st.session_state.get("planned for") != key:
        kept = [path for path in paths if not answers[path].get(LEFT_OUT)]
        with st.spinner("Reading the files"):
            st.session_state["plan"] = plan_import(kept, study, lambda path: _options(answers[path]))
        st.session_state["planned for"] = key
    return st.session_state["plan"]


def questions(plan: Plan) -> None:
    """Each open question once, however many files raise it."""
    optional = {
        path: part.open_question for path, parts in plan.parts.items() for part in parts if part.open_question
    }
    groups: dict[object, list[tuple[Path, InputError]]] = defaultdict(list)
    for path, problem in (optional | plan.problems).items():
        if isinstance(problem, AmbiguousError):
            # One answer serves files that differ only in a number, but a doubt is each file's own.
            alike = {"dates": "", "doubts": problem.question}
            wording = alike.get(problem.option, re.sub(r"\d+", "", problem.question))
            groups[problem.option, problem.choices, wording].append((path, problem))
        else:
            groups[path].append((path, problem))
    for group in list(groups.values())[:CARDS]:
        paths, problem = [path for path, _ in group], group[0][1]
        source = paths[0].name + (f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else "")
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            if isinstance(problem, AmbiguousError):
                # A long question gives its finding in small print.
                finding, _, asked = in_page_words(problem.question).rpartition(". ")
                finding, asked = (
                    (finding, asked) if len(finding) > 60 else ("", in_page_words(problem.question))
                )
                source += "" if paths[0] in plan.problems else " (optional)"
                words.heading(asked, source + f": {finding}." * bool(finding))
                _ask(problem, paths)
            else:
                words.notice(in_page_words(problem.message))
            if paths[0] in plan.problems:
                st.button(
                    "Leave out the file" + "s" * (len(paths) > 1),
                    f"skip {paths[0]}",
                    type="tertiary",
                    on_click=_set,
                    args=(paths, LEFT_OUT, True),
                )


def files(staged: Sequence[Path], plan: Plan) -> None:
    """A card for each file: what it holds, how it was read, and a way to correct that."""
    paths = [p for p in staged if p in plan.parts or p in plan.problems or staging.answers(p)]
    if len(paths) > CARDS:
        names = {path: f"{at}. {path.name}" for at, path in enumerate(paths, 1)}
        paths = [st.selectbox(f"{len(paths):,} files", paths, format_func=names.__getitem__) or paths[0]]
    for path in paths:
        with st.container(border=True):
            parts = plan.parts.get(path, [])
            state = "Left out" if staging.answers(path).get(LEFT_OUT) else "Not read yet"
            with st.container(horizontal=True, wrap=False):
                words.heading(path.name, "; ".join(part.summary() for part in parts[:3]) or state)
                with st.popover("Change", type="tertiary"):
                    _adjust(path, parts[0].kind if parts else "")
            for part in parts[:1]:
                rows = "".join(
                    f'<span style="opacity:.65">{escape(what)}</span><span>{escape(how)}</span>'
                    for what, how in part.understood.items()
                )
                grid = "display:grid;grid-template-columns:auto 1fr;gap:2px 14px;overflow-wrap:anywhere"
                st.html(f'<div style="{grid};font-size:.9rem">{rows}</div>')
            for note in [note for part in parts for note in part.notes][:8]:
                words.note(shorten(in_page_words(note), 500))


def preview(plan: Plan) -> None:
    """A chart of the first file's series, and the wells on a map."""
    series = [
        rows
        for kind in ("levels", "drivers", "forecast", "pumping")
        for _, rows in plan.sources(kind)[: records.SERIES]
    ]
    # A forecast is drawn member by member.
    series = [
        rows.assign(well_id="Member " + rows["member"].astype("str")).drop(columns="member")
        if "member" in rows
        else rows
        for rows in series
    ]
    series = [rows.astype({rows.columns[0]: "str"}) if rows.iloc[:, 0].hasnans else rows for rows in series]
    alike = [rows for rows in series if list(rows) == list(series[0]) and len(rows)]
    if alike:
        figure = records.preview(pd.concat(alike, ignore_index=True), height=260)
        panels.chart(
            figure, "Do these look right?", "preview", context="The longest series, as they were read"
        )
    wells = plan.places()
    if wells["lon"].notna().any():
        read = pd.Series(wells.index.isin(plan.ids()), wells.index).map(
            {True: "With readings", False: "Without"}
        )
        scale = Classes("Wells", {"With readings": theme.FORECAST, "Without": theme.MUTED})
        title = f"{wells['lon'].count():,} of {counted(len(wells), 'well')} on the map"
        panels.well_map(WellMap(wells, read.rename("readings"), scale), title, "positions", height=340)
    elif len(wells):
        words.notice(
            "No positions yet. Add a shapefile or a table of wells for maps; forecasts work without."
        )


def _ask(question: AmbiguousError, paths: list[Path]) -> None:
    option = question.option
    key = f"ask {question.option} {paths[0]} {sorted(staging.answers(paths[0]).items())}"

    def answer() -> None:
        given = st.session_state[key]
        if option == "where":
            # A second question narrows the rows further, unless it is about the same column.
            earlier = staging.answers(paths[0]).get(option, "").split(" and ")
            given = " and ".join(
                [*(one for one in earlier if one and one.partition("=")[0] != given.partition("=")[0]), given]
            )
        _set(paths, option, given)

    def spelled(choice: str) -> str:
        return (
            choice.partition("=")[2].replace("*", "All") or "Empty"
            if option == "where"
            else SPELLED.get(choice, choice)
        )

    shared: dict[str, Any] = {"key": key, "label_visibility": "collapsed", "on_change": answer}
    label = words.plain(in_page_words(question.question))
    if option in NUMBERS:
        st.number_input(label, value=None, step=NUMBERS[option], width=160, **shared)
    elif not question.choices:
        st.text_input(label, placeholder="EPSG:25832", width=200, **shared)
    elif len(question.choices) <= 6:
        st.pills(label, question.choices, format_func=lambda choice: words.plain(spelled(choice)), **shared)
    else:
        st.selectbox(label, question.choices, index=None, format_func=spelled, width=260, **shared)


def _adjust(path: Path, kind: str) -> None:
    answers = staging.answers(path)
    top = st.container(horizontal=True, vertical_alignment="center")
    columns = st.columns(4)
    special = {option for options in FOR_KINDS.values() for option in options}
    special -= {
        option for kinds, options in FOR_KINDS.items() if kind in kinds or not kind for option in options
    }
    offered = [
        option for option in LABELS if option != "overwrite" and (option not in special or option in answers)
    ]

    def control(widget: Any, place: DeltaGenerator, label: str, option: str, **extra: Any) -> None:
        key = f"adjust {option} {path}"
        st.session_state[key] = answers.get(option, False if option == LEFT_OUT else None)
        with place:
            widget(label, key=key, on_change=lambda: _set([path], option, st.session_state[key]), **extra)

    for at, option in enumerate(offered):
        widget: Any = st.text_input
        extra: dict[str, Any] = {"value": None}
        if option in CHOICES:
            widget, extra = st.selectbox, {"options": CHOICES[option], "index": None}
        elif option in NUMBERS:
            widget, extra = st.number_input, {"value": None, "step": NUMBERS[option]}
        control(widget, columns[at % 4], LABELS[option], option, placeholder="From the file", **extra)
    control(st.checkbox, top, "Leave this file out", LEFT_OUT)
    top.button("Ask again", f"forget {path}", type="tertiary", on_click=answers.clear)


def _options(answers: dict[str, Any]) -> Options:
    conditions = tuple(filter(None, answers.get("where", "").split(" and ")))
    return replace(Options(**answers), where=conditions)


def _set(paths: Sequence[Path], option: str, value: Any) -> None:
    for path in paths:
        if value not in (None, "") and value is not False:
            staging.answers(path)[option] = value
        else:
            staging.answers(path).pop(option, None)
        # Read another way, the file may raise other doubts.
        if option != "doubts":
            staging.answers(path).pop("doubts", None)
