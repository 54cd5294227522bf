"""The rows below a table's header, and the faults that would make them mean something else."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gwlcore.errors import InputError
from gwlcore.files.layout import Layout, other_separator, restarts, split_rows

BLOCK_BYTES = 1 << 24


def read_body(name: str, data: bytes, separator: str, layout: Layout, width: int) -> pd.DataFrame:
    """Arrow reads the rows of the usual `width`, and hands over the few others."""
    odd: dict[int, str] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    names = [str(index) for index in range(width)]

    def rows(**options: Any) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=not options, block_size=BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=b'"' in data, ignore_empty_lines=False, **options
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    try:
        read = rows()
    except pa.ArrowInvalid:  # Only on one thread does Arrow know an odd row's line.
        read = rows(invalid_row_handler=keep)
    lines = pd.RangeIndex(1, len(read) + len(odd) + 1)
    # A spreadsheet may end every line with thousands of empty cells.
    used = [at for at, column in enumerate(read.columns) if at == 0 or column.null_count < len(read)]
    cells = read.select(used).to_pandas()
    ragged = {
        line: split_rows(row.rstrip(separator) + "\n", separator)[0]
        for line, row in odd.items()
        if line > layout.body
    }
    for line in ragged:
        if (other := other_separator(odd[line], width)) not in (None, separator):
            raise InputError(
                f"{name}, line {line} has {other!r} between its cells, and most lines have {separator!r}. "
                "Use one separator, or save the parts as separate files."
            )
    cells = cells.set_axis(lines.difference(list(odd)) if odd else lines).set_axis(used, axis=1)
    cells = cells.loc[layout.body + 1 :]
    if ragged:
        extra = pd.DataFrame(list(ragged.values()), list(ragged), dtype="str")
        cells = pd.concat([cells, extra.mask(extra == "")]).sort_index().sort_index(axis=1).astype("str")
    return cells


def check_quotes(name: str, cells: pd.DataFrame, separator: str) -> None:
    """A quotation mark that is not closed swallows the rows after it."""
    for column in cells:
        swallowed = cells[column].str.contains(rf"[\r\n].*\d[{separator}]\"?-?\d")
        if swallowed.any():
            raise InputError(f"{name}, line {swallowed.idxmax()}: a quotation mark is not closed. Remove it.")


def check_spills(name: str, cells: pd.DataFrame, width: int) -> None:
    """A decimal comma in a comma-separated file moves every later cell one column on."""
    spilled = cells[cells.loc[:, cells.columns >= width].apply(filled).any(axis=1)]
    spilled = spilled[spilled.apply(lambda cell: cell.str.fullmatch(r"\s*-?\d[-\d./: ]*")).any(axis=1)]
    if len(spilled):
        raise InputError(
            f"{name}, line {spilled.index[0]} has more fields than the header's {width}. Put quotes "
            "around values that contain the separator, such as a decimal comma, or name the column."
        )


def check_one_header(name: str, cells: pd.DataFrame, labels: list[tuple[str, str, str]]) -> None:
    """Files pasted together may go on in another unit, or with depths in place of heads."""
    for at, (_, own, _) in enumerate(labels[:3]):
        for place in np.flatnonzero(cells.iloc[:, at] == own) if any(map(str.isalpha, own)) else ():
            if restarts(labels, cells.iloc[place : place + 3].fillna("").to_numpy().tolist()):
                raise InputError(
                    f"{name}, line {cells.index[place]} starts a second table, with other names or units. "
                    "Save each table as its own file."
                )


def filled(cells: pd.Series) -> pd.Series:
    return cells.str.strip().str.len() > 0
