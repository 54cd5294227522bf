"""Where the table is in a file: its separator, and its header among titles, notes and units."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, takewhile

from gwlcore.files.dates import DATE

Rows = list[list[str]]

_DATE = re.compile(DATE)
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[., '’]\d{2,3})*(?:[.,]\d+)?|[.,]\d+)(?:e[-+]?\d+)?")
# Units, date patterns, and the column widths (15s, 10d) of RDB files.
_UNIT = re.compile(
    r"[\[(].*[\])]|\d+[sdn]|[-/:. ymdhstj]+|[°%].*|(?:[mck]?m[23³]?|ft|feet|in|kwh|deg\w*|[cfkv]|hpa)(?:\W.*)?"
)
_DATE_NAME = re.compile(r"(?:dat[eau]|time|fecha|zeit)[^:]*$")
LONGEST_VALUE = 80
"""No date or number is longer, and on a longer cell the patterns could backtrack for minutes."""
SEPARATORS = "\t;|,"
BLANKS = frozenset({"", "-", "--", "---", "na", "n/a", "nan", "null"})


@dataclass(frozen=True)
class Layout:
    labels: list[tuple[str, str, str]]
    """For each column: the group name above it, its name, and the unit below it. Any may be empty."""
    top: int
    """Rows before this one are the preamble."""
    body: int
    """The first row of data."""


def name_key(name: str) -> str:
    """`Well ID`, `well_id` and `WELLID` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_rows(text: str, separator: str) -> Rows:
    """The cells of each line."""
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))


def find_separator(head: str) -> str:
    """The separator that leaves the most cells as whole numbers and dates; a space only if none does."""
    lines = [line for line in head.splitlines() if line.strip() and not line.startswith("#")][-200:]

    def score(separator: str) -> tuple[int, int]:
        rows = [row for line in lines for row in split_rows(line, separator) if len(row) > 1]
        return sum(_kind(cell) in ("date", "number") for row in rows for cell in row), len(rows)

    best = max(SEPARATORS, key=score)
    return " " if score(best)[1] * 2 < len(lines) and score(" ")[0] >= len(lines) else best


def other_separator(line: str, width: int) -> str | None:
    """The separator under which a line that does not fit the table is a whole row of data."""
    rows = {mark: line.split(mark) for mark in SEPARATORS if line.count(mark) == width - 1}
    return next((mark for mark, row in rows.items() if _is_data(row)), None)


def find_layout(rows: Rows, expected: Collection[str] = (), header_row: int | None = None) -> Layout:
    """The header is row `header_row` (from 1; 0 for none), or the first with an `expected` name, or else inferred."""
    rows = [[cell.strip() for cell in row] for row in rows]
    keys = {name_key(name) for name in expected}
    hits = [len(keys.intersection(map(name_key, row))) for row in rows[:200]] if keys else [0]
    if header_row is not None:
        header, first = header_row - 1, 0 if header_row else _infer_header(rows)[1]
    elif max(hits) >= min(2, len(keys) or 1):
        header, first = hits.index(max(hits)), 0
    else:
        header, first = _infer_header(rows)
    if header < 0:
        return Layout([("", "", "")] * max(map(len, rows[first:])), first, first)
    names = [rows[header][0].lstrip("#% ").strip(), *rows[header][1:]] if rows[header] else []
    below = rows[header + 1] if header + 1 < len(rows) else []
    units = below if _is_units(below) else []
    groups = _groups(rows[header - 1], names) if header else []
    names += [""] * (len(groups) - len(names))
    labels = [(_at(groups, index), name, _at(units, index)) for index, name in enumerate(names)]
    return Layout(labels, header - bool(groups), header + 1 + bool(units))


def restarts(labels: list[tuple[str, str, str]], rows: Rows) -> bool:
    """Whether `rows` are a header and data whose names or units differ from these."""
    header, below = ([cell.strip("#% \t") for cell in row] for row in [*rows, []][:2])
    under_words = (cell for cell, (_, own, _) in zip(header, labels, strict=True) if _kind(own) == "word")
    if any(_kind(cell) in ("date", "number") for cell in under_words) or not any(map(_is_data, rows[1:])):
        return False
    units = below if _is_units(below) else [unit for _, _, unit in labels]
    return any(
        (name_key(own), name_key(unit)) != (name_key(_at(header, at)), name_key(_at(units, at)))
        for at, (_, own, unit) in enumerate(labels)
        if own and _at(header, at)
    )


def _kind(cell: str) -> str:
    cell = cell.strip().lower()
    if cell in BLANKS:
        return ""
    if len(cell) > LONGEST_VALUE:
        return "word"
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "word"


def _at(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""


def _is_data(row: list[str]) -> bool:
    return sum(_kind(cell) in ("date", "number") for cell in row) > 1


def _is_units(row: list[str]) -> bool:
    cells = [cell.lower() for cell in row if cell]
    return bool(cells) and all(_UNIT.fullmatch(cell) for cell in cells)


def _is_years(row: list[str]) -> bool:
    numbers = [cell for cell in row if _kind(cell) == "number"]
    years = [int(cell) for cell in numbers if re.fullmatch(r"(19|20)\d\d", cell)]
    return len(numbers) == len(years) > 1 and all(abs(a - b) == 1 for a, b in pairwise(years))


def _groups(above: list[str], names: list[str]) -> list[str]:
    """The row above the header, spread over its merged cells, if the names need it to differ."""
    named = [name for name in names if name]
    fills_gap = any(cell and not _at(names, index) for index, cell in enumerate(above))
    if not any(above[1:]) or (len(set(named)) == len(named) and not (fills_gap and len(above) <= len(names))):
        return []
    spread: list[str] = []
    for index in range(len(names)):
        spread.append(_at(above, index) or (spread[-1] if spread and names[index] else ""))
    return spread


def _is_detail(rows: Rows, index: int, width: int) -> bool:
    """Whether a row is one of the lines like `Station: Oak Lane` above data `width` cells wide, and not its header."""
    row, above = rows[index], rows[index - 1] if index else []
    if _DATE_NAME.match(row[0].lstrip("#% ").lower()):
        return False
    filled = sum(map(bool, row))
    in_block = filled == 1 or filled == sum(map(bool, above))
    return in_block and (max(at for at, cell in enumerate(row) if cell) + 1 < width or ": " in f"{row[0]} ")


def _infer_header(rows: Rows) -> tuple[int, int]:
    """Of the rows above the data, the last that differs most from it in kind, or -1; and the first row of data."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    plain = [rows[index] for index in filled if not rows[index][0].startswith("#")] or [rows[filled[0]]]
    sample = plain[len(plain) // 2 :][-100:]
    # A block of details may be longer than the readings below it.
    dated = list(takewhile(lambda row: "date" in map(_kind, row[:5]), reversed(sample)))
    sample = dated if len(dated) > 2 else sample
    seen = [
        Counter(filter(None, (_kind(_at(row, at)) for row in sample))) for at in range(max(map(len, sample)))
    ]
    kinds = {at: counts.most_common(1)[0][0] for at, counts in enumerate(seen) if counts}
    typed = {at: kind for at, kind in kinds.items() if kind != "word"}
    anchors = [at for at, kind in typed.items() if kind == "date"][:1] or list(typed)

    def fits(row: list[str]) -> bool:
        return any(_kind(_at(row, at)) == typed[at] for at in anchors) and not _is_years(row)

    def contrast(index: int) -> int:
        row = rows[index]
        if fits(row) or sum(map(bool, row)) * 2 < len(kinds):
            return 0
        if index and _is_units(row) and contrast(index - 1):
            return 0
        if _is_years(row):
            return len(typed)
        return sum(_kind(_at(row, at)) not in ("", kind) for at, kind in typed.items())

    if not typed:
        return max(filled, key=lambda index: sum(map(bool, rows[index]))), 0
    runs = (
        place for place in range(len(filled)) if all(fits(rows[index]) for index in filled[place : place + 3])
    )
    start = next(runs, len(filled))
    above = filled[:start][-50:]
    best = max(reversed(above), key=contrast, default=-1)
    data = next((index for index in filled[start:] + filled if _is_data(rows[index])), 0)
    if best >= 0 and _is_detail(rows, best, max(typed) + 1):
        return -1, data
    if best >= 0 and contrast(best):
        # Where the header comes again above each block, the table starts at the first.
        return rows.index(rows[best]), data
    # Columns of compact dates or ids, and of levels, under a header such as `date,101,102`.
    first = rows[filled[0]]
    worded = any(_kind(_at(first, at)) == "word" for at in typed)
    # pandas leaves the dates' header empty, and numbers the other columns.
    numbered = not first[0] and typed.get(0) == "date" and all(map(str.isdigit, first[1:]))
    return filled[0] if (worded or numbered) and len(first) >= len(kinds) else -1, data
