"""One column may hold several quantities or datums, told apart by another: which rows are meant."""

from __future__ import annotations

import re
from dataclasses import replace

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.dates import DATE
from gwlcore.files.layout import name_key
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.columns import Columns
from gwlcore.importing.options import Part
from gwlcore.importing.vocabulary import says, stated

ALL = "*"
MOST_KINDS = 60


def selected(columns: Columns, part: Part) -> Columns:
    """The table with only the rows that `--where` asks for. A condition on a column that it lacks is passed over."""
    table, cells = columns.table, columns.table.cells
    for name, equal, wanted in _conditions(columns):
        part.used.add("where")
        text = replace(table, cells=cells).text(name).astype("str").fillna("")
        values = {wanted.casefold(), *(value.strip().casefold() for value in wanted.split(","))}
        keep = (text.str.casefold().isin(values) == equal) | (wanted == ALL)
        if not keep.any():
            choices = [f"{name}={value}" for value in text.unique()[:MOST_KINDS]]
            raise AmbiguousError(part.source, f"No row is left by {name} {wanted!r}.", "where", choices)
        cells = cells[keep]
    if len(cells) == len(table.cells):
        return columns
    part.understood["Rows"] = (
        f"{len(cells):,} of {len(table.cells):,}, where {' and '.join(columns.options.where)}"
    )
    return Columns(replace(table, cells=cells), columns.options)


def _conditions(columns: Columns) -> list[tuple[str, bool, str]]:
    names, found = {name_key(name): name for name in columns.table.cells}, []
    for condition in columns.options.where:
        if not (parts := re.fullmatch(r"(.+?)(!?)=(.*)", condition)):
            raise InputError(f"--where {condition!r} is no condition. Write it like datum=NAVD88.")
        if name := names.get(name_key(parts[1])):
            found.append((name, not parts[2], parts[3].strip()))
    return found


def check_one_kind(columns: Columns, column: str, rows: pd.DataFrame, part: Part) -> None:
    """Ask which rows to take, if `rows` of id, date and value are of several kinds."""
    settled = {name for name, _, _ in _conditions(columns)}
    labels = {
        name: text
        for name in columns.table.cells
        if name not in (column, columns.well, columns.date, *columns.date_parts.values(), *settled)
        if columns.share(name, rf"{DATE}|-?\d*[.,:]\d+.*") < 0.5 and not says(terms.HEIGHT, name)
        if 1 < (text := columns.table.text(name)[rows.index]).nunique(dropna=False) <= MOST_KINDS
    }
    if not labels:
        return
    instants = rows.drop_duplicates().iloc[:, :2]
    clashes = instants.duplicated().sum()
    # Columns without gaps come first, since their values make the clearest choices.
    for name in sorted(labels, key=lambda name: (not says(terms.KIND, name), labels[name].hasnans)):
        text = labels[name]
        parts_them = clashes > len(rows) / 10 and instants.assign(kind=text).duplicated().sum() < clashes / 10
        if parts_them or _names_kinds(name, text, rows.iloc[:, 0]):
            kinds = text.astype("str").fillna("")
            choices = [f"{name}={value}" for value in kinds.unique()] + [f"{name}={ALL}"] * (not parts_them)
            question = (
                f"{column!r} holds several kinds of value, told apart by {name}: {_described(kinds, labels)}. "
                "Which rows are to be read?" + f" If they are comparable, say {ALL}." * (not parts_them)
            )
            raise AmbiguousError(part.source, question, "where", choices)


def _names_kinds(name: str, text: pd.Series, ids: pd.Series) -> bool:
    """Wells may differ in their datum. A file may not mix quantities, nor a well its datums."""
    meanings = {stated(terms.MEANINGS, value) for value in text.dropna().unique()} - {None}
    if not says(terms.FLAG, name) and (
        len(meanings) > 1 or (says(terms.QUANTITY, name) and text.nunique() > 1)
    ):
        return True
    return says(terms.DATUM, name) and text.groupby(ids, observed=True).nunique().max() > 1


def _described(kinds: pd.Series, labels: dict[str, pd.Series]) -> str:
    """Such as `62611 (NAVD88)`: a code says little without what other columns put beside it."""
    others = [text for text in labels.values() if text.groupby(kinds).nunique().max() == 1]
    listed = []
    for line, kind in kinds.drop_duplicates().head(8).items():
        beside = [text[line] for text in others if pd.notna(text[line]) and text[line] != kind]
        listed.append((kind or "empty") + (f" ({', '.join(beside[:2])})" if beside else ""))
    return ", ".join(listed)
