"""Which days a dated value stands for. Arrays are sorted by series (`rows`) and time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.timeline import DAY

# A series' period in days, by the largest usual spacing that is read as that period.
PERIODS = {3.5: 1, 8.5: 7, 24: 0, 45: 30, 135: 91, 270: 182, np.inf: 365}
UNEVEN = 0
"""Ten-day, fortnightly and half-monthly values, each of which lasts until the next."""
VISITS = -1
"""Totals on no regular dates, each of which is the amount since the one before."""
HOURS_NEEDED = 0.75
"""The share of a day's hours from which its total is scaled up. With fewer, the day is unknown."""
LONGEST_DRY_DAYS = 270
"""In a list of wet days, a longer silence than any dry season is a gap in the record."""
Dated = tuple[np.ndarray, np.ndarray, np.ndarray]


def day_gaps(rows: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Days until the series' next value; 0 for its last."""
    return np.r_[np.diff(days).astype(np.int64) * (rows[1:] == rows[:-1]), 0]


def periods(rows: np.ndarray, days: np.ndarray, fallback: int, *, visits: bool) -> np.ndarray:
    """Each value's period in days, from the usual spacing of its series. With `visits`, it may be `VISITS`."""
    gaps, series = day_gaps(rows, days), rows[-1] + 1
    limits, lengths = np.array(list(PERIODS)), np.array(list(PERIODS.values()))
    spaced = gaps > 0
    kind = np.searchsorted(limits, np.arange(400))[np.minimum(gaps[spaced], 399)]
    votes = _votes(rows[spaced], kind, series, len(limits))
    # Skipped rows lengthen gaps and never shorten them, so the finest common spacing is the true one.
    common = votes >= np.maximum(0.2 * votes.sum(axis=1, keepdims=True), 1)
    usual = lengths[votes.sum(axis=0).argmax()] if spaced.any() else fallback
    period = np.where(common.any(axis=1), lengths[common.argmax(axis=1)], usual)[rows]
    if len(np.flatnonzero(votes.sum(axis=0))) > 1:
        # A series may change its spacing for good, as when monthly returns give way to a meter.
        kinds = pd.Series(kind)
        stretch = ((kinds.diff() != 0) | (np.diff(rows[spaced], prepend=-1) != 0)).cumsum().to_numpy()
        steady = np.bincount(stretch)[stretch] >= 6
        period[np.flatnonzero(spaced)[steady]] = lengths[kind[steady]]
        last = np.flatnonzero(~spaced[1:] & (rows[1:] == rows[:-1]) & spaced[:-1]) + 1
        period[last] = period[last - 1]
    if visits and (coarse := period != 1).any():
        period[coarse & _irregular(rows[coarse], days[coarse], gaps[coarse], series)[rows]] = VISITS
    return period


def _irregular(rows: np.ndarray, days: np.ndarray, gaps: np.ndarray, series: int) -> np.ndarray:
    """For each series, whether its dates keep to no day of the month, no weekday and no spacing."""
    numbers = days.astype(np.int64)
    calendar = pd.DatetimeIndex(np.arange(days.min(), days.max() + DAY))
    # The last day of a month is one kind of day, and so is its middle.
    places = np.select([calendar.is_month_end, calendar.day.isin(range(14, 18))], [0, 15], calendar.day)
    by_day = _votes(rows, places[numbers - numbers.min()], series, 31)
    count = by_day.sum(axis=1)
    frequent = _votes(rows, (gaps > 0) & (gaps < 24), series, 2)[:, 1] > count / 2
    weekly = _votes(rows, numbers % 7, series, 7).max(axis=1) >= 0.8 * count
    even = _votes(rows, np.minimum(gaps, 24), series, 25).max(axis=1) >= 0.8 * (count - 1)
    dekads = (np.sort(by_day)[:, -3:].sum(axis=1) >= 0.9 * count) & (by_day[:, 1] >= count / 4)
    return (count > 2) & (by_day.max(axis=1) < 0.8 * count) & ~(frequent & (weekly | even | dekads))


def _votes(rows: np.ndarray, kinds: np.ndarray, series: int, size: int) -> np.ndarray:
    return np.bincount(rows.astype(np.int64) * size + kinds, minlength=series * size).reshape(series, size)


def covered_days(rows: np.ndarray, days: np.ndarray, period: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """First day of each value's period, and the first day after it. A first visit covers none."""
    gaps, start = day_gaps(rows, days), days.copy()
    end = days + np.where(period == UNEVEN, np.where((gaps > 0) & (gaps < 24), gaps, 14), period) * DAY
    calendar = period >= 30
    dated, months = days[calendar], np.round(period[calendar] / 30.4).astype(np.int64)
    own = dated.astype("datetime64[M]")
    # A long period starts on a 1st and ends on a month's last day, as a water year does. On any other
    # day, it is the calendar's own.
    month = own.astype(np.int64)
    month -= np.select(
        [dated == own, (dated + DAY).astype(own.dtype) != own], [0, months - 1], month % months
    )
    start[calendar], end[calendar] = month.astype("datetime64[M]"), (month + months).astype("datetime64[M]")
    visit = period == VISITS
    start[visit], end[visit] = (days - np.roll(gaps, 1) * DAY)[visit], days[visit]
    return start, end


def daily_totals(rows: np.ndarray, times: np.ndarray, values: np.ndarray) -> Dated:
    """Amounts within one day added up. Where they come at a fixed pace, missing hours are allowed for."""
    days, follows = times.astype("datetime64[D]"), rows[1:] == rows[:-1]
    same_day = follows & (days[1:] == days[:-1])
    if not same_day.any():
        return rows, days, values
    firsts = np.flatnonzero(np.r_[True, ~same_day])
    counts, sums = np.diff(np.r_[firsts, len(rows)]), np.add.reduceat(values, firsts)
    # The pace is found month by month, since a gauge that was read daily may have become a logger.
    new_month = np.r_[True, ~follows | (np.diff(days.astype("datetime64[M]")).astype(int) != 0)]
    month = np.cumsum(new_month)
    minutes = pd.Series(np.r_[np.nan, np.where(follows, np.diff(times).astype(float) / 60, np.nan)]).round()
    pace = minutes.groupby(month).transform("median")
    steady = (minutes == pace).groupby(month).transform("mean").to_numpy()[firsts] > 0.5
    expected = np.where(steady, np.round(1440 / pace.clip(1).to_numpy()[firsts]), 1).clip(1)
    # A gauge that lists only its wet hours has no zeros, and fills little of the day.
    has_zeros = np.bincount(rows, values == 0)[rows[firsts]] > 0
    full = pd.Series(counts / expected).groupby(month[firsts]).transform("mean").to_numpy() >= 0.5
    share = np.where(has_zeros | full, np.minimum(counts / expected, 1), 1)
    known = share >= HOURS_NEEDED
    return rows[firsts][known], days[firsts][known], (sums / share)[known]


def lists_wet_days(rows: np.ndarray, days: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each series of daily rain, whether it leaves out its dry days: many short gaps, and few zeros."""
    gaps = day_gaps(rows, days)
    short = (gaps > 1) & (gaps < 28)
    count, zeros, breaks, absent, running = (
        np.bincount(rows, weights) for weights in (None, values == 0, short, (gaps - 1) * short, gaps == 1)
    )
    # The zeros that such a list does have are traces.
    return (
        (breaks >= np.maximum(5, count / 20))
        & (running > count / 10)
        & (zeros < np.minimum(count / 4, absent / 3))
    )


def with_dry_days(rows: np.ndarray, days: np.ndarray, values: np.ndarray) -> Dated:
    """Daily rain, with a zero for each day that a list of wet days leaves out."""
    if not (wet_only := lists_wet_days(rows, days, values)).any():
        return rows, days, values
    gaps = day_gaps(rows, days)
    source, later = spread_out(np.where(wet_only[rows] & (gaps <= LONGEST_DRY_DAYS), gaps.clip(1), 1))
    return rows[source], days[source] + later * DAY, values[source] * (later == 0)


def spread_out(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item `counts` times: its index, and which of its copies this is."""
    source = np.repeat(np.arange(len(counts)), counts)
    return source, np.arange(len(source)) - np.repeat(np.cumsum(counts) - counts, counts)
