"""Dates as people write them. Times stay local: an offset or a zone name is dropped, not applied."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError

ORDERS = {"day-first": "cba", "month-first": "cab", "year-first": "abc"}
"""Which of a date's three numbers are the year, the month and the day."""
NO_DATE = np.datetime64("NaT", "us")
FIRST_YEAR, LAST_YEAR = 1800, 2199
# English, German, Dutch, the Nordic languages, French, Spanish, Portuguese and Italian.
MONTHS = (
    "jan(?:uar[yi]?|v|vier|eiro)?|jän(?:ner)?|ene(?:ro)?|gen(?:naio)?",
    "feb(?:r|ruar[yi]?|rero|braio)?|f[eé]v(?:r|rier|ereiro)?",
    "m[aä]r(?:ch|z|s|ts|zo|ço)?|mr[zt]|maart",
    "a[pbv]r(?:ile?)?",
    "ma[yij]o?|mei|mag(?:gio)?",
    "jun(?:[ei]|[ih]o)?|juin|giu(?:gno)?",
    "jul(?:[yi]|[ih]o)?|juil(?:let)?|lug(?:lio)?",
    "aug(?:ust(?:us|i)?)?|ao[uû]t?|ago(?:sto)?",
    "se(?:pt?|t)(?:t?i?emb(?:er|re|ro))?",
    "o[cktu]t(?:[ou]b(?:er|re|ro))?",
    "nov(?:i?emb(?:er|re|ro))?",
    "d[eéi][czs](?:i?emb(?:er|re|ro))?",
)
MONTH = "(?:" + "|".join(MONTHS) + ")"
TIME = (
    r"(?P<hour>\d{1,2})[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?\s*(?P<half>[ap]\.?m\.?)?"
    r"\s*(?:[a-z]{1,5})?\s*(?:[+-]\d\d?(?::?\d\d)?)?"
)
_GAP = r"\s*[-/.,年月 ]\s*"
DATE = (
    rf"(?:\d{{1,4}}{_GAP}\d\d?{_GAP}\d{{1,4}}[.日]?|\d{{4}}[-/年]\d\d?月?|\d\d?[-/]\d{{4}}"
    rf"|[\d\s./-]*{MONTH}[\d\s.,/-]*\d\d)(?:[t ,]+{TIME})?"
)
"""What looks like a date in lower-case text, before any of it is checked."""


def parse_dates(text: pd.Series, source: str, order: str | None = None) -> pd.Series:
    """Cells, indexed by line, as dates; NaT where there is none. The day's place is proven or asked."""
    text = text.str.normalize("NFKC").str.lower()
    if text.str.fullmatch(r"\d{4}-\d\d-\d\d(?:[t ](?:[01]\d|2[0-3]):\d\d(?::\d\d)?)?").all():
        return in_range(pd.to_datetime(text.str.upper(), format="ISO8601", errors="coerce"))
    text = text.str.replace(r"^(\d{8})t?(\d\d)(\d\d)(\d\d)?z?$", r"\1 \2:\3", regex=True)
    text = text.str.replace(r"^(\d{8})(\d\d)$", r"\1 \2:00", regex=True)
    days = text.str.replace(rf"[t ,]+{TIME}$", "", regex=True)
    distinct = days.drop_duplicates()
    dates = _days(distinct, source, order).set_axis(distinct).reindex(days).set_axis(text.index)
    return in_range(dates + parse_times(text.where(days != text)).fillna(pd.Timedelta(0)))


def parse_times(text: pd.Series) -> pd.Series:
    """The time of day at the end of each cell; NaT where there is none."""
    parts = _extract(text.str.lower(), rf"(?:^|[t ,]){TIME}$")
    hour, minute, second = (_floats(parts[name]) for name in ("hour", "minute", "second"))
    hour = np.where(parts["half"].isna(), hour, hour % 12 + 12 * parts["half"].str.startswith("p"))
    seconds = hour * 3600 + minute * 60 + np.nan_to_num(second)
    return pd.Series(np.where(seconds <= 86400, seconds, np.nan).astype("m8[s]"), text.index)


def month_numbers(text: pd.Series) -> pd.Series:
    """The month that each lower-case cell names; NaN where it names none."""
    word = _extract(text, r"(?P<word>\pL{3,})")["word"]
    numbers = {
        found: number
        for found in word.dropna().unique()
        for number, name in enumerate(MONTHS, 1)
        if re.fullmatch(name, found)
    }
    return word.map(numbers).astype(float)


def in_range(dates: pd.Series) -> pd.Series:
    """Placeholders such as 9999-12-31 are not dates."""
    return dates.where((dates >= str(FIRST_YEAR)) & (dates < str(LAST_YEAR + 1))).dt.as_unit("us")


def assemble(year: ArrayLike, month: ArrayLike, day: ArrayLike) -> np.ndarray:
    """Dates from their parts; NaT if there is no such day. Two digits mean the latest such year."""
    years, months, days = (np.asarray(part, float) for part in (year, month, day))
    this_year = pd.Timestamp.now().year
    years = np.where(years < 100, this_year - (this_year - years) % 100, years)
    valid = (years >= FIRST_YEAR) & (years <= LAST_YEAR) & (months >= 1) & (months <= 12) & (abs(days) < 32)
    valid &= (years % 1 == 0) & (months % 1 == 0)
    first = np.where(valid, (years - 1970) * 12 + months - 1, 0).astype(int).astype("M8[M]")
    dates = first.astype("M8[D]") + np.where(valid, days - 1, 0).astype("m8[D]")
    return np.where(valid & (dates.astype("M8[M]") == first), dates, NO_DATE)


def _extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    """`Series.str.extract`, which loops in Python, done by Arrow."""
    groups = pa.chunked_array(pc.extract_regex(pa.array(text, pa.large_string()), pattern))
    parts = pa.table(groups.flatten(), [group.name for group in groups.type]).to_pandas()
    return parts.mask(parts == "").set_axis(text.index)


def _floats(digits: pd.Series) -> np.ndarray:
    return pa.array(digits).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _days(text: pd.Series, source: str, order: str | None) -> pd.Series:
    text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    text = text.str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
    parts = _extract(text, r"^\D*(?P<a>\d{1,4})(?:\D+(?P<b>\d{1,4}))?(?:\D+(?P<c>\d{1,4}))?\D*$")
    a, b, c = (_floats(parts[name]) for name in "abc")
    month = month_numbers(text).to_numpy()
    dated = text.str.fullmatch(DATE).to_numpy()
    numeric, named = dated & np.isnan(month), dated & ~np.isnan(month)
    serial = _floats(_extract(text.str.replace(",", "."), r"^(?P<days>\d{3,5}(?:\.\d+)?)$")["days"])
    # Before 1927 a spreadsheet's day has four digits, like a year. The column as a whole tells which.
    counts_days = ((serial < FIRST_YEAR) | (serial > LAST_YEAR)).sum() > max(1, len(text) / 2)
    serial = np.where(counts_days | (serial >= 10_000), serial, np.nan)
    forms = [
        (numeric & (a > 99), assemble(a, b, np.nan_to_num(c, nan=1))),
        (numeric & (b > 99), assemble(b, a, 1)),
        (named & np.isnan(b), assemble(a, month, 1)),
        (named & (a > 99), assemble(a, month, b)),
        (named, assemble(b, month, a)),
        (text.str.fullmatch(r"\d{4}").to_numpy() & (a > 99) & ~counts_days, assemble(a, 1, 1)),
        # Spreadsheets count days from the end of 1899.
        (~np.isnan(serial), np.datetime64("1899-12-30") + (serial * 86400).round().astype("m8[s]")),
    ]
    dates = np.select([fits for fits, _ in forms], [days for _, days in forms], NO_DATE)
    open_order = numeric & (a < 100) & ~np.isnan(c)
    if open_order.any():
        dates[open_order] = _ordered(text[open_order], parts[open_order], source, order)
    return pd.Series(dates, text.index)


def _ordered(text: pd.Series, parts: pd.DataFrame, source: str, order: str | None) -> pd.Series:
    """Dates like 01/02/2024, in the one order under which the most of them exist."""
    readings = {
        name: pd.Series(assemble(*(_floats(parts[key]) for key in keys)), text.index)
        for name, keys in ORDERS.items()
    }
    # Year first is a rival only for dates like 24/01/31, in this century.
    if order != "year-first" and not ((parts["a"].str.len() == 2) & (readings["year-first"] >= "2000")).all():
        del readings["year-first"]
    most = max(dates.count() for dates in readings.values())
    best = [name for name, dates in readings.items() if dates.count() == most]
    chosen = readings[order or best[0]]
    for name, dates in readings.items():
        if (only_there := dates.notna() & chosen.isna()).any():
            line = only_there.idxmax()
            raise InputError(
                f"{source}, line {line}: {text[line]} is a {name} date, but the dates are being read "
                f"{order or best[0]}. Give the right --dates, or write them all like 2024-01-31."
            )
        if order is None and name in best and (differs := chosen.notna() & (dates != chosen)).any():
            line = differs.idxmax()
            question = f"Does the date {text[line]} mean {chosen[line]:%d %B %Y} or {dates[line]:%d %B %Y}?"
            raise AmbiguousError(f"{source}, line {line}", question, "dates", best)
    return chosen
