"""One table from a file, with its cells still as they were written."""

from __future__ import annotations

import csv
import datetime as dt
import re
import zipfile
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gwlcore.errors import InputError
from gwlcore.files import limits
from gwlcore.files.body import check_one_header, check_quotes, check_spills, filled, read_body
from gwlcore.files.dates import in_range, parse_dates
from gwlcore.files.layout import (
    Layout,
    Rows,
    find_layout,
    find_separator,
    name_key,
    split_rows,
)
from gwlcore.files.numbers import evident_mark, likely_mark, parse_numbers, tidy
from gwlcore.files.spreadsheets import unshielded
from gwlcore.files.text import as_utf8

HEAD_BYTES = 300_000
NOT_TABLES = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x1f\x8b": "packed with gzip",
    b"GRIB": "a GRIB grid",
}
CLOSING = r"(?:grand )?totals?|totaal|totale|sum|summe|gesamt|合计|总计|```|\x1a|end of .*"


@dataclass
class Table:
    """`cells` is indexed by line number in the file, so that a message can name the place."""

    name: str
    cells: pd.DataFrame
    labels: dict[str, tuple[str, str, str]] = field(default_factory=dict)
    """For each column of a text file or sheet: the group name above it, its own, and the unit below."""
    preamble: Rows = field(default_factory=list)
    separator: str = ""
    sheet: str = ""
    """The sheet's name, in a workbook that has several."""
    decimal: str | None = None
    """`point` or `comma`, if the user has said."""
    system: str = ""
    """The coordinate system of the GIS layer that `lon` and `lat` came from."""
    notes: list[str] = field(default_factory=list)
    typed: bool = False
    """True for a sheet whose cells like 1.234 are all stored as numbers, and not as text."""
    last_cell: tuple[int, str] | None = None
    """The line and the text of the number that the file ends in, if no line break follows it."""

    def text(self, column: str) -> pd.Series:
        """Trimmed text, as categories in sorted order."""
        codes, distinct = self._distinct(column)
        # Whole numbers turn into 71.0 on their way through a column that has gaps.
        if distinct.dropna().str.fullmatch(r"(?:0|[1-9]\d*)\.0").all():
            distinct = distinct.str.removesuffix(".0")
        labels = pd.Categorical(unshielded(distinct))
        codes = np.append(labels.codes, np.int8(-1))[codes]
        return pd.Series(pd.Categorical.from_codes(codes, labels.categories), self.cells.index)

    def numbers(self, column: str, *, unit: str = "", large: bool = False) -> pd.Series:
        """Floats, NaN where a cell is not a number. `large` marks quantities that run into thousands."""
        cells = self.cells[column]
        if cells.dtype.kind in "fiub":
            return cells.astype(float)
        if self.decimal != "comma" and (self.separator == "," or (not large and self._mark != "comma")):
            with suppress(pa.ArrowException):
                plain = pa.chunked_array(pa.array(cells)).cast(pa.float64())
                return pd.Series(plain.to_numpy(), cells.index)
        codes, distinct = self._distinct(column)
        distinct = tidy(distinct, unit)
        settle = partial(
            likely_mark,
            source=f"{self.name}, column {column}",
            proven=self.decimal or evident_mark(distinct) or self._mark,
            separator=self.separator,
            large=large or self.decimal is not None,
        )
        values = parse_numbers(distinct, settle, self.typed)
        return pd.Series(np.append(values, np.nan)[codes], cells.index)

    def dates(self, column: str, order: str | None = None) -> pd.Series:
        """Local dates and times, NaT where a cell has none. `order` is day-first or month-first."""
        cells = self.cells[column]
        if cells.dtype.kind == "M":
            return in_range(cells.dt.tz_localize(None))
        codes, distinct = self._distinct(column)
        dates = parse_dates(distinct, f"{self.name}, column {column}", order).to_numpy()
        return pd.Series(np.append(dates, np.datetime64("NaT", "us"))[codes], cells.index)

    def cut_short(self, column: str) -> int | None:
        """The last line, if the file stops there in a number that is shorter than this column's others."""
        line, cell = self.last_cell or (0, "")
        cells = self.cells[column]
        if not cell or len(cells) < 3 or cells.index[-1] != line or str(cells.iloc[-1]).strip() != cell:
            return None
        others = cells.iloc[-200:-1].dropna().str.strip()
        # Fractions are compared by their decimals, and whole numbers by their length.
        whole = "^[^.,]*" if others.str.contains("[.,]").mean() > 0.5 else "^$"
        lengths = others.str.replace(whole, "", regex=True).str.len()
        # A few numbers of various lengths show no habit.
        habit = lengths.nunique() == 1 or len(lengths) >= 20
        return (
            line
            if habit and (lengths <= len(re.sub(whole, "", cell))).mean() < 0.05 and cell != "0"
            else None
        )

    def some_with_plus(self, column: str) -> int | None:
        """The first line with a plus sign, if other positive numbers here have none. It then means something."""
        cells = self.cells[column]
        if cells.dtype.kind in "fiub" or not (plus := cells.str.contains("+", regex=False)).any():
            return None
        plus = cells.str.match(r"\s*\+\s*[\d.,]")
        return plus.idxmax() if plus.any() and cells.str.match(r"\s*[\d.,]*[1-9]").any() else None

    def sample(self, column: str) -> Table:
        """Up to 500 filled cells spread over one column, for finding out what it holds."""
        filled = self.cells[column].dropna()
        return replace(self, cells=filled.iloc[:: 1 + len(filled) // 500].to_frame())

    def drop(self, columns: list[str]) -> None:
        """Let go of columns that have been parsed. Their text is most of a large table's memory."""
        self.cells = self.cells.drop(columns=columns, errors="ignore")
        pa.default_memory_pool().release_unused()

    def _distinct(self, column: str) -> tuple[np.ndarray, pd.Series]:
        """Each distinct cell is parsed once. They are indexed by the line where they first occur."""
        codes, distinct = pd.factorize(self.cells[column])
        first = np.maximum.accumulate(codes.astype(np.int32)).searchsorted(
            np.arange(len(distinct), dtype=np.int32)
        )
        if distinct.dtype.kind == "f":
            distinct = distinct.map(_written)
        text = pd.Series(distinct.astype("str"), self.cells.index[first]).str.normalize("NFC")
        text = text.str.replace("[\u00a0\u202f\t\r\n]+", " ", regex=True).str.strip(" \0\ufeff\u200b")
        return codes, text.mask(text == "")

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark that the table as a whole proves."""
        sample = self.cells.iloc[:: max(1, self.cells.size // 20_000)].select_dtypes("str")
        return evident_mark(pd.Series(sample.to_numpy().ravel(), dtype="str").str.strip())


def read_table(path: Path, expected: Collection[str] = (), header_row: int | None = None) -> Table:
    """The file's one table. Columns spelled like an `expected` name get that name."""
    tables = read_tables(path, expected, header_row)
    counts = [len(set(expected).intersection(table.cells)) for table in tables]
    best = [table for table, count in zip(tables, counts, strict=True) if count == max(counts)]
    if len(best) > 1 and max(counts):
        raise InputError(
            f"{path.name} has this table on the sheets {best[0].sheet!r} and {best[1].sheet!r}. "
            "Keep one, or join them with `gwl import`."
        )
    return best[0]


def read_tables(
    path: Path, expected: Collection[str] = (), header_row: int | None = None, encoding: str | None = None
) -> list[Table]:
    """The table of a text or Parquet file, or one for each sheet. The content tells which it is."""
    try:
        limits.check_limit(path.name, path.stat().st_size, limits.FILE_BYTES, "bytes")
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PAR1":
            tables = [_read_parquet(path)]
        elif start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            tables = _read_workbook(path, expected, header_row)
        elif kind := next((kind for mark, kind in NOT_TABLES.items() if start.startswith(mark)), None):
            raise InputError(f"{path.name} is {kind}, not a table. Save its table as CSV or as a workbook.")
        else:
            tables = [_read_text(path, expected, header_row, encoding)]
    except (OSError, UnicodeError, csv.Error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read ({error}). Check the file, or save it again.") from error
    for table in tables:
        adopt_names(table, expected)
    return tables


def adopt_names(table: Table, expected: Collection[str]) -> None:
    """Rename columns such as `Well ID` to the expected `well_id`."""
    for name in expected:
        found = [c for c in table.cells if name_key(table.labels.get(c, (c, c))[1] or c) == name_key(name)]
        if len(found) > 1:
            raise InputError(f"{table.name} has two columns named {name}. Remove or rename one.")
        if found:
            table.cells = table.cells.rename(columns={found[0]: name})
            table.labels[name] = table.labels.pop(found[0], ("", name, ""))


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    limits.check_limit(path.name, parquet.read_metadata(path).num_rows, limits.ROWS, "rows")
    try:
        cells = parquet.read_table(path).to_pandas(date_as_object=False)
    except (LookupError, TypeError, ValueError) as error:  # The file's description of its columns is damaged.
        raise OSError(str(error).partition("\n")[0]) from error
    for name, times in cells.select_dtypes("datetimetz").items():  # pandas cannot print one far out of range.
        cells[name] = times.where(in_range(times.dt.tz_convert(None)).notna())
    return frame_table(path.name, cells)


def frame_table(name: str, cells: pd.DataFrame) -> Table:
    """A frame as a table whose lines count from 1. A named index becomes columns."""
    cells = cells.reset_index(drop=not any(cells.index.names)).rename(columns=str)
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise InputError(f"{name} has two columns named {twice}. Remove or rename one.")
    cells = cells.astype({column: "str" for column in cells if cells[column].dtype == object})
    return Table(name, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def _read_workbook(path: Path, expected: Collection[str], header_row: int | None) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(path.name, size, limits.WORKBOOK_BYTES, "bytes when unpacked")
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
                for n in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{path.name} is not a workbook that opens ({error}). Save it again.") from error
    sheets = {sheet: values for sheet, values in sheets.items() if values}
    if not sheets:
        raise InputError(f"{path.name} is empty. Export it again.")
    tables = []
    for sheet, values in sheets.items():
        rows = [[_written(value) for value in row] for row in values]
        name = path.name if len(sheets) == 1 else f"{path.name}, sheet {sheet}"
        layout = _layout(name, rows[:2000], expected, header_row)
        cells = pd.DataFrame(rows[layout.body :], range(layout.body + 1, len(rows) + 1), dtype="str")
        table = _table(name, cells.mask(cells == ""), rows, layout)
        # A number typed as text is as ambiguous as in a text file.
        texts = (value.strip() for row in values for value in row if isinstance(value, str) and "." in value)
        table.typed = not any(re.fullmatch(r"[-+−]?\d+\.\d{3}\D*", text) for text in texts)
        if not table.typed:
            table.separator = "\t"
        table.sheet = sheet if len(sheets) > 1 else ""
        tables.append(table)
    return tables


def _written(value: object) -> str:
    """A typed cell as text. An id stored as the number 71 is "71"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, dt.date | dt.time) else str(value)


def _read_text(path: Path, expected: Collection[str], header_row: int | None, encoding: str | None) -> Table:
    data, notes = as_utf8(path.read_bytes(), path.name, encoding)
    head = data[:HEAD_BYTES].decode(errors="ignore")
    if (
        not head.strip()
        or head.count("\0") * 20 > len(head)
        or re.match(r'\s*(?:<[!?\w]|\[?\s*\{\s*")', head)
    ):
        raise InputError(f"{path.name} is empty, or is not a table. Save it as CSV or as an Excel workbook.")
    breaks = data.count(b"\n")
    limits.check_limit(path.name, breaks, limits.ROWS, "rows")
    separator = find_separator(head)
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?=\r?$)", b"", data)
    if separator == " " or f'{separator} "' in head:
        data = re.sub(f"[{separator}] +".encode(), separator.encode(), data)
    rows = split_rows(data[:HEAD_BYTES].decode(errors="ignore"), separator)
    rows = rows[:-1] if len(data) > HEAD_BYTES else rows
    layout = _layout(path.name, rows, expected, header_row)
    widths = Counter(len(row) for row in rows[layout.body :] if row)
    cells = read_body(path.name, data, separator, layout, max(widths, key=widths.__getitem__, default=1))
    if layout.body + len(cells) != breaks:
        check_quotes(path.name, cells, separator)
    table = _table(path.name, cells, rows, layout)
    table.separator = separator
    table.notes += notes
    ending = data[-40:].decode(errors="ignore").rpartition(separator)[2].lstrip(' "')
    if re.fullmatch(r"[-+]?[\d.,]+", ending) and len(cells):
        table.last_cell = cells.index[-1], ending
    return table


def _layout(name: str, rows: Rows, expected: Collection[str], header_row: int | None) -> Layout:
    if not any(cell.strip() for row in rows for cell in row):
        return Layout([], 0, len(rows))
    if header_row is not None and not 0 <= header_row <= len(rows):
        raise InputError(f"{name} has no header on line {header_row}. Count lines from 1.")
    return find_layout(rows, expected, header_row)


def _table(name: str, cells: pd.DataFrame, rows: Rows, layout: Layout) -> Table:
    """Name the columns, and drop what is not data: empty rows and columns, and a closing total."""
    if max(cells.columns, default=-1) >= len(layout.labels):
        check_spills(name, cells, len(layout.labels))
    owns = unshielded(pd.Series([own for _, own, _ in layout.labels], dtype="str"))
    counts = Counter(owns)
    labels: dict[str, tuple[str, str, str]] = {}
    kept = []
    for index, (own, (group, _, unit)) in enumerate(zip(owns, layout.labels, strict=True)):
        column = (own if own and counts[own] == 1 else f"{group} {own}".strip()) or f"column {index + 1}"
        if own or group or (index in cells and filled(cells[index]).any()):
            labels[f"{column} ({index + 1})" if column in labels else column] = (group, own, unit)
            kept.append(index)
    cells = cells.reindex(columns=kept).astype("str").set_axis(list(labels), axis=1)
    if cells.iloc[:, :1].isna().any(axis=None):
        cells = cells.dropna(how="all")
    check_one_header(name, cells, list(labels.values()))
    table = Table(name, cells, labels, rows[: layout.top])
    if len(cells) > 1 and len(last := cells.iloc[-1].dropna()):
        word = last.iloc[0]
        if re.fullmatch(CLOSING, word.strip(" :").lower()) and (cells[last.index[0]] == word).sum() == 1:
            table.cells = cells.iloc[:-1]
            table.notes.append(f"{name}, line {cells.index[-1]} closes the table ({word}), and is not read.")
    return table
