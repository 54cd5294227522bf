"""A change of pumping: which pumps or which new site, when, and by how much. It is one row of `--changes`."""

from __future__ import annotations

import calendar
import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.dates import FIRST_YEAR, month_numbers
from gwlcore.files.table import Table, adopt_names, read_table

WHOLE_RECORD = f"{FIRST_YEAR}-01-01"
"""As a change's `start`, it backdates the change to the first recorded pumping."""
MOST_DIVERSION_PCT, MOST_PUMPING_PCT = 200, 1000
MOST_RATE_M3_DAY = 1e9
"""More than any basin pumps, so a larger number is a mistake of unit."""
MOST_CHANGES = 20_000
"""Enough for a yearly quota in each of 400 zones for 50 years."""

NAMES, AMOUNTS = ("zone", "aquifer", "pump_id"), ("pumping_pct", "diversion_pct", "rate_m3_day")
COLUMNS = (*NAMES, "lon", "lat", "from", "to", "months", *AMOUNTS)


@dataclass(frozen=True)
class Change:
    """It applies to the recorded pumps that match `zone`, `aquifer` and `pump_id` (all, if these are empty), or
    to a new site at `lon`, `lat` in `aquifer`. Where changes overlap, percentages multiply and rates add.

    >>> Change(zone="North", start="2024-01-01", months=(4, 5, 6), pumping_pct=40).describe()
    'pumping at 40% in North, April to June, from 1 January 2024'
    """

    zone: str = ""
    aquifer: str = ""
    pump_id: str = ""
    lon: float | None = None
    lat: float | None = None
    start: str = ""
    """First day, as an ISO date; empty for the day after the record."""
    end: str = ""
    """Last day; empty for ever."""
    months: tuple[int, ...] = ()
    """The months of each year, 1 to 12, in which it holds; empty for all."""
    pumping_pct: float | None = None
    """Per cent of the pumping that there would have been."""
    diversion_pct: float | None = None
    """Per cent of the recorded diversion that is delivered; pumping makes up the difference."""
    rate_m3_day: float | None = None
    """Added to the pumping, and negative for recharge. Recorded pumps share it as they pumped in the last year."""
    extraction_only: bool = False
    """Whether `pumping_pct` leaves injection as it is, as a quota does."""

    def __post_init__(self) -> None:
        # Stored as JSON, the months come back as a list, which cannot key a cache.
        object.__setattr__(self, "months", tuple(sorted({int(month) for month in self.months})))
        for name in ("start", "end"):
            object.__setattr__(self, name, _iso_date(name, getattr(self, name)))
        if sum(getattr(self, name) is not None for name in AMOUNTS) != 1:
            raise InputError("Give one of pumping_pct, diversion_pct and rate_m3_day, and only one.")
        limits = {
            "pumping_pct": (0, MOST_PUMPING_PCT),
            "diversion_pct": (0, MOST_DIVERSION_PCT),
            "rate_m3_day": (-MOST_RATE_M3_DAY, MOST_RATE_M3_DAY),
            "lon": (-180, 360),
            "lat": (-90, 90),
        }
        for name, (least, most) in limits.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{name} is {value:g}. Give a number from {least:,.0f} to {most:,.0f}.")
        if (self.lon is None) != (self.lat is None):
            raise InputError("A new site needs both lon and lat.")
        if self.is_site and (self.zone or self.pump_id):
            raise InputError(
                "Give lon and lat for a new site, or zone or pump_id for recorded pumps: not both."
            )
        if self.is_site and self.rate_m3_day is None:
            raise InputError("A new site has no past pumping to take a percentage of. Give its rate_m3_day.")
        if self.start and self.end and self.end < self.start:
            raise InputError(f"The change ends on {self.end}, before it begins on {self.start}.")
        if not set(self.months) <= set(range(1, 13)):
            raise InputError("Months are numbered from 1 to 12.")

    @property
    def is_site(self) -> bool:
        return self.lon is not None

    def describe(self) -> str:
        """The change as a phrase, which says whether it is backdated."""
        return ", ".join(filter(None, [self._what(), self._season(), self._period()]))

    def _what(self) -> str:
        aquifer = f" in the {self.aquifer} aquifer" if self.aquifer else ""
        where = (
            f" at pump {self.pump_id}" * bool(self.pump_id) + f" in {self.zone}" * bool(self.zone) + aquifer
        )
        if self.rate_m3_day is None:
            if self.pumping_pct is None:
                return f"{self.diversion_pct:g}% of the diversion{where}"
            return f"pumping at {self.pumping_pct:g}%{where}"
        rate, negative = f"{abs(self.rate_m3_day):,.0f} m³ a day", self.rate_m3_day < 0
        if self.is_site:
            site = "recharge" if negative else "a new well"
            return f"{site} of {rate}{aquifer} at {self.lon:.4f}, {self.lat:.4f}"
        return f"{rate} {'less' if negative else 'more'}{where}"

    def _season(self) -> str:
        names = calendar.month_name
        return " and ".join(
            names[first] if first == last else f"{names[first]} to {names[last]}"
            for first, last in _month_runs(self.months)
        )

    def _period(self) -> str:
        if self.start in ("", WHOLE_RECORD):
            start = "from the start of the record" if self.start else "from the end of the record"
        else:
            start = f"from {_spelled(self.start)}"
        return f"{start} to {_spelled(self.end)}" if self.end else start


def read_changes(source: str | os.PathLike[str] | pd.DataFrame) -> tuple[Change, ...]:
    """The rows of a file or a DataFrame with some of `COLUMNS`. Any other column is refused."""
    table = _framed(source) if isinstance(source, pd.DataFrame) else read_table(Path(source), COLUMNS)
    if unknown := [name for name in table.cells if name not in COLUMNS]:
        raise InputError(
            f"{table.name} has the unknown column {unknown[0]!r}. Remove it, or name it one of {', '.join(COLUMNS)}."
        )
    if len(table.cells) > MOST_CHANGES:
        raise InputError(f"{table.name} has {len(table.cells):,} changes. The most is {MOST_CHANGES:,}.")
    place = "row" if isinstance(source, pd.DataFrame) else "line"
    written = pd.DataFrame({name: table.text(name).astype(object) for name in table.cells}).dropna(how="all")
    if written.empty and place == "line":
        raise InputError(f"{table.name} has no changes. Give a row with one of {', '.join(AMOUNTS)}.")
    parsed = {name: _parsed(table, name) for name in written}
    changes = []
    for line, cells in written.iterrows():
        try:
            changes.append(
                _change({name: (text, parsed[name][line]) for name, text in cells.dropna().items()})
            )
        except InputError as error:
            raise InputError(f"{table.name}, {place} {line}: {error}") from None
    return tuple(changes)


def changes_table(changes: Iterable[Change]) -> pd.DataFrame:
    """What `read_changes` reads: a row per change, with all of `COLUMNS`."""
    rows = [
        vars(change) | {"from": change.start, "to": change.end, "months": _months_text(change.months)}
        for change in changes
    ]
    numeric = ("lon", "lat", *AMOUNTS)
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    return table.astype({name: float if name in numeric else "str" for name in COLUMNS})


def _framed(frame: pd.DataFrame) -> Table:
    """Its rows are counted from 1."""
    if frame.columns.has_duplicates:
        raise InputError("The table of changes has two columns of one name. Remove or rename one.")
    cells = frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1)).infer_objects()
    cells = cells.astype({name: "str" for name in cells if cells[name].dtype.kind not in "fiuM"})
    table = Table("The table of changes", cells, decimal="point")
    adopt_names(table, COLUMNS)
    return table


def _parsed(table: Table, name: str) -> pd.Series:
    """The column's values, missing where a cell cannot be read."""
    if name in ("from", "to"):
        return table.dates(name)
    if name in (*NAMES, "months"):
        return table.text(name)
    return table.numbers(name, unit="%" if name.endswith("_pct") else "", large=name == "rate_m3_day")


def _change(cells: dict[Any, tuple[str, Any]]) -> Change:
    """From each filled cell's text and value."""
    values: dict[str, Any] = {}
    for name, (text, value) in cells.items():
        if pd.isna(value) or (isinstance(value, float) and math.isinf(value)):
            kind = "a date like 2024-01-31" if name in ("from", "to") else "a number"
            raise InputError(f"{name} is {text!r}, which is not {kind}.")
        values[name] = float(value) if isinstance(value, np.floating) else value
    if "months" in values:
        values["months"] = _months(values["months"])
    if "to" in values:
        values["end"] = _period_end(cells["to"][0], values.pop("to"))
    return Change(start=values.pop("from", ""), **values)


def _period_end(text: str, first_day: pd.Timestamp) -> pd.Timestamp:
    """A change that lasts to 2030, or to 2030-06, includes all of that year or month."""
    if re.fullmatch(r"\d{4}", text):
        return first_day + pd.offsets.YearEnd(0)
    no_day = re.fullmatch(r"\d{4}\D+\d\d?\D?|\d{6}|\d\d?[-/]\d{4}|[^\W\d]+\W+\d{4}", text)
    return first_day + pd.offsets.MonthEnd(0) if no_day else first_day


def _months(text: str) -> tuple[int, ...]:
    """From `4-6`, `11-2`, `Apr-Jun` or `3, 9-10`."""
    months: list[int] = []
    for run in re.split(r"[,;+&]|\band\b", text.lower()):
        ends = pd.Series(re.split(r"\s*(?:[-–—]|\bto\b)\s*", run.strip()), dtype="str")
        numbers = pd.to_numeric(ends, errors="coerce").fillna(month_numbers(ends))
        if len(ends) > 2 or not numbers.isin(range(1, 13)).all():
            raise InputError(
                f"months is {text!r}. Write them like 4-6, 11-2 or 3, 9-10. If a spreadsheet made a date of them, "
                "format the column as text."
            )
        first, last = int(numbers.iloc[0]), int(numbers.iloc[-1])
        months += [(first - 1 + step) % 12 + 1 for step in range((last - first) % 12 + 1)]
    return tuple(months)


def _month_runs(months: tuple[int, ...]) -> list[tuple[int, int]]:
    """First and last month of each unbroken run, which may pass the new year. All twelve make none."""
    firsts = [month for month in months if (month - 2) % 12 + 1 not in months]
    lasts = [month for month in months if month % 12 + 1 not in months]
    return [(first, min(lasts, key=lambda last: (last - first) % 12)) for first in firsts]


def _months_text(months: tuple[int, ...]) -> str:
    return ", ".join(
        str(first) if first == last else f"{first}-{last}" for first, last in _month_runs(months)
    )


def _iso_date(name: str, date: Any) -> str:
    try:
        return str(np.datetime64(date, "D")) if date else ""
    except ValueError:
        raise InputError(f"{name} is {date!r}, which is not a date like 2024-01-31.") from None


def _spelled(date: str) -> str:
    day = pd.Timestamp(date)
    return f"{day.day} {day:%B %Y}"
