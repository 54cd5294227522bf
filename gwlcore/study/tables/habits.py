"""Ways in which records are commonly kept, and what they mean. Studies and imports read them alike."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from gwlcore.files.layout import name_key
from gwlcore.files.table import Table

TRACE = r"(?i)\s*(?:t|tr|trace|spoor|spuren?|ip|微量|<\s*0?[.,]\d+)\.?\s*"
TRACE_MM = 0.1
"""Rain this far below zero is a trace (−1 in tenths of a millimetre), or zero after rounding."""
DRY = (
    r"(?i)\W*(?:(?:well|site) )?(?:(?:is|was) )?"
    r"(?:(?:dry|trocken\w*|droog|(?:[aà] )?sec|secc?[oa]|asciutto)(?:\W.*)?|(?:сухо|干涸).*)"
)
TICKED = r"(?i)1(?:[.,]0)?|true|y|yes|x|dry"
HOUR = pd.Timedelta(hours=1)


def traces(cells: pd.Series, rain: pd.Series) -> pd.Series:
    """True where rain was too little to measure: `T`, `<0.1`, or −1 as a habit."""
    found = rain.between(-TRACE_MM - 1e-6, 0, inclusive="left")
    if cells.dtype.kind not in "fiub" and (unread := rain.isna() & cells.notna()).any():
        found |= cells[unread].astype("str").str.fullmatch(TRACE).reindex(cells.index, fill_value=False)
    # −1 may also mean missing. Traces are frequent and come singly; a gauge fails for days on end.
    marked = rain == -1
    scattered = (
        marked.sum() >= max(3, len(rain) / 100)
        and (marked & marked.shift(fill_value=False)).sum() < marked.sum() / 2
    )
    return found | marked if scattered else found


def says_dry(cells: pd.Series) -> pd.Series:
    """True for the word that stands for a level, or beside it, when the well was dry."""
    return cells.astype("str").str.fullmatch(DRY)


def flagged_dry(table: Table, flags: Iterable[str] = ()) -> pd.Series:
    """True for the rows with a tick in a column `dry`, or with that word in one of the columns `flags`."""
    dry = pd.Series(False, table.cells.index)
    ticks = [name for name in table.cells if name_key(name) == "dry"]
    for name in {*flags, *ticks}:
        words = (cells := table.text(name)).cat.categories
        dry |= cells.isin(words[words.str.fullmatch(TICKED if name in ticks else DRY)])
    return dry


def with_repeated_hour(dates: pd.Series, ids: pd.Series | None) -> pd.Series:
    """The hour that comes twice when clocks go back gets a second more, so that it is no repeated row."""
    stamps = pd.DatetimeIndex(dates.dropna().unique())
    night = stamps[stamps.hour.isin([1, 2, 3]) & (stamps.weekday == 6) & stamps.month.isin([3, 4, 9, 10, 11])]
    if night.empty:
        return dates
    near = dates[dates.dt.normalize().isin(night.normalize())]
    rows = pd.DataFrame({"id": 0 if ids is None else ids[near.index], "date": near})
    again = rows[rows.duplicated()]
    # Where other hours of that day are repeated too, the rows were pasted twice.
    spans = again.groupby(["id", again["date"].dt.normalize()], dropna=False, observed=True)["date"]
    lone = (spans.transform("max") - spans.transform("min") < HOUR) & again["date"].isin(night)
    return dates.mask(dates.index.isin(again.index[lone]), dates + pd.Timedelta(seconds=1))


def as_days(dates: pd.Series) -> pd.Series:
    """Daily totals without their time of day, so that a day stamped in two ways is not counted twice."""
    stamps = pd.DatetimeIndex(dates.dropna().unique())
    times = sorted(set(stamps - stamps.normalize()))
    if len(times) > 2 or not any(times):
        return dates
    # A gauge that is really read twice a day is read morning and evening.
    apart = (times[-1] - times[0]) / HOUR
    twice_daily = apart == 12 or (times[0] > 0 * HOUR and 8 <= apart <= 16)
    return dates if twice_daily and stamps.normalize().has_duplicates else dates.dt.normalize()
