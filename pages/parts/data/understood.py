"""What the Data page made of the files: its questions, a card for each file, and a preview."""

import re
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from pathlib import Path
from textwrap import shorten
from typing import Any

import pandas as pd
import streamlit as st

from gwlcore.errors import InputError
from gwlcore.figures import records, theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.scales import Classes
from gwlcore.figures.text import counted
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import CHOICES, Options
from gwlcore.importing.plan import Plan, plan_import
from pages.parts.widgets import panels, words

CARDS = 5
LEFT_OUT = "left out"
LABELS = {
    "table": "Table",
    "meaning": "Head or depth",
    "unit": "Unit",
    "dates": "Date order",
    "decimal": "Decimal mark",
    "value_column": "Column of values",
    "date_column": "Column of dates",
    "well_column": "Column of ids",
    "ids_from": "Well named after",
    "encoding": "Text encoding",
    "crs": "Coordinate system",
    "skip_flags": "Flags to leave out",
    "statistic": "From a layer",
    "name": "Name in the study",
}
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
}


def plan_for(paths: Sequence[Path], study: Path) -> Plan:
    """Read again only when the files, the answers or the study change."""
    answers = {path: _answers(path).copy() for path in paths}
    key = (st.session_state["staged for"], answers, study)
    if st.session_state.get("planned for") != key:
        kept = [path for path in paths if not answers[path].get(LEFT_OUT)]
        with st.spinner("Reading the files"):
            st.session_state["plan"] = plan_import(kept, study, lambda path: Options(**answers[path]))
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
            wording = "" if problem.option == "dates" else re.sub(r"\d+", "", problem.question)
            groups[problem.option, problem.choices, wording].append((path, problem))
        else:
            groups[path].append((path, problem))
    for group in list(groups.values())[:CARDS]:
        paths, problem = [path for path, _ in group], group[0][1]
        source = paths[0].name + (f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else "")
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            if isinstance(problem, AmbiguousError):
                words.heading(problem.question, source + ("" if paths[0] in plan.problems else " (optional)"))
                _ask(problem, paths)
            else:
                words.notice(str(problem))
            if paths[0] in plan.problems:
                st.button(
                    "Leave out",
                    f"skip {paths[0]}",
                    type="tertiary",
                    on_click=_set,
                    args=(paths, LEFT_OUT, True),
                )


def files(plan: Plan) -> None:
    """A card for each file: what it holds, how it was read, and a way to correct that."""
    paths = [p for p in st.session_state["staged"] if p in plan.parts or p in plan.problems or _answers(p)]
    if len(paths) > CARDS:
        names = {path: f"{at}. {path.name}" for at, path in enumerate(paths, 1)}
        paths = [st.selectbox(f"{len(paths):,} files", paths, format_func=names.__getitem__) or paths[0]]
    for path in paths:
        with st.container(border=True):
            parts = plan.parts.get(path, [])
            state = "Left out" if _answers(path).get(LEFT_OUT) else "Not read yet"
            with st.container(horizontal=True, wrap=False):
                words.heading(path.name, "; ".join(part.summary() for part in parts[:3]) or state)
                with st.popover("Change", type="tertiary"):
                    _adjust(path)
            for part in parts[:1]:
                rows = "".join(
                    f'<span style="opacity:.65">{escape(what)}</span><span>{escape(how)}</span>'
                    for what, how in part.understood.items()
                )
                grid = "display:grid;grid-template-columns:auto 1fr;gap:2px 14px;overflow-wrap:anywhere"
                st.html(f'<div style="{grid};font-size:.9rem">{rows}</div>')
            for note in [note for part in parts for note in part.notes][:8]:
                words.note(shorten(note, 500))


def preview(plan: Plan) -> None:
    """A chart of the first file's series, and the wells on a map."""
    series = [
        rows for kind in ("levels", "drivers", "pumping") for _, rows in plan.sources(kind)[: records.SERIES]
    ]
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
    key = f"ask {question.option} {paths[0]} {sorted(_answers(paths[0]).items())}"
    shared: dict[str, Any] = {
        "key": key,
        "label_visibility": "collapsed",
        "on_change": lambda: _set(paths, question.option, st.session_state[key]),
    }
    label = words.plain(question.question)
    if not question.choices:
        st.text_input(label, placeholder="EPSG:25832", width=200, **shared)
    elif len(question.choices) <= 5:
        st.pills(
            label,
            question.choices,
            format_func=lambda choice: words.plain(SPELLED.get(choice, choice)),
            **shared,
        )
    else:
        st.selectbox(label, question.choices, index=None, width=260, **shared)


def _adjust(path: Path) -> None:
    answers, columns = _answers(path), st.columns(4)

    def control(widget: Any, at: int, label: str, option: str, **extra: Any) -> None:
        key = f"adjust {option} {path}"
        st.session_state[key] = answers.get(option, False if option == LEFT_OUT else None)
        with columns[at % 4]:
            widget(label, key=key, on_change=lambda: _set([path], option, st.session_state[key]), **extra)

    for at, (option, label) in enumerate(LABELS.items()):
        choices = {"options": CHOICES[option], "index": None} if option in CHOICES else {"value": None}
        control(
            st.selectbox if option in CHOICES else st.text_input,
            at,
            label,
            option,
            placeholder="From the file",
            **choices,
        )
    control(
        st.number_input,
        0,
        "Line of the header",
        "header_row",
        min_value=0,
        value=None,
        placeholder="From the file",
    )
    control(st.checkbox, 1, "Leave this file out", LEFT_OUT)
    columns[2].button("Ask again", f"forget {path}", type="tertiary", on_click=answers.clear)


def _answers(path: Path) -> dict[str, Any]:
    return st.session_state.setdefault("answers", {}).setdefault(path, {})


def _set(paths: Sequence[Path], option: str, value: Any) -> None:
    for path in paths:
        if value not in (None, "") and value is not False:
            _answers(path)[option] = value
        else:
            _answers(path).pop(option, None)
