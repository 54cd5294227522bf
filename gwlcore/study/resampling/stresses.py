"""Put drivers and pumping on the study's step, whatever their own spacing."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.resampling.levels import cell_means, series_blocks, time_order
from gwlcore.study.timeline import DAY, Timeline

# A series' period in days, by the largest usual spacing that is read as that period.
PERIODS = {3.5: 1, 8.5: 7, 24: 0, 45: 30, 135: 91, 270: 182, np.inf: 365}
IRREGULAR = 0
BATCH = 4_000_000


def on_steps(
    rows: np.ndarray, times: np.ndarray, values: np.ndarray, series: int, timeline: Timeline, total: bool
) -> np.ndarray:
    """(series, steps) totals or means of dated values; NaN where unknown.

    A total is shared among steps by the days that they have in common, and is unknown for a step
    that is not wholly covered.
    """
    known = np.isfinite(values) & (rows >= 0)
    if not known.all():
        rows, times, values = rows[known], times[known], values[known]
    order = time_order(rows, times, values)
    rows, times, values = rows[order], times[order], values[order]
    table = np.full((series, len(timeline)), np.nan, np.float32)
    # Whole series at a time, so that the working copies stay small.
    for block, part in series_blocks(rows, series, size=BATCH):
        if part.stop > part.start:
            _resample(table[block], rows[part] - block.start, times[part], values[part], timeline, total)
    return table


def _resample(
    table: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    timeline: Timeline,
    total: bool,
) -> None:
    days = times.astype("datetime64[D]")
    gaps = np.r_[np.diff(days).astype(np.int64) * (rows[1:] == rows[:-1]), 0]
    period = _periods(rows, gaps, len(table), timeline)
    on_step = (period == round(timeline.step_days)).all()
    for series, part in series_blocks(rows, *table.shape):
        own, shape = rows[part] - series.start, table[series].shape
        if on_step:
            table[series] = _binned(own, timeline.locate(days[part]), values[part], shape, total)
        elif len(own):
            start, end = _covered_days(days[part], gaps[part], period[part], timeline)
            table[series] = _shared_out(own, start, end, values[part], shape[0], timeline, total)


def _binned(
    rows: np.ndarray, step: np.ndarray, values: np.ndarray, shape: tuple[int, int], total: bool
) -> np.ndarray:
    inside = (step >= 0) & (step < shape[1])
    cells = rows[inside] * shape[1] + step[inside]
    means = cell_means(cells, values[inside], shape)
    return means * np.bincount(cells, minlength=means.size).reshape(shape) if total else means


def _shared_out(
    rows: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    values: np.ndarray,
    series: int,
    timeline: Timeline,
    total: bool,
) -> np.ndarray:
    steps, shape = len(timeline), (series, len(timeline))
    first = np.maximum(timeline.locate(start), 0)
    pieces = np.maximum(np.minimum(timeline.locate(end - DAY), steps - 1) - first + 1, 0)
    source = np.repeat(np.arange(len(rows)), pieces)
    step = first[source] + np.arange(len(source)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    shared = np.minimum(end[source], timeline.edges[step + 1]) - np.maximum(
        start[source], timeline.edges[step]
    )
    shared_days, cells = shared.astype(float), rows[source] * steps + step

    def summed(weights: np.ndarray) -> np.ndarray:
        return np.bincount(cells, weights, series * steps).reshape(shape)

    if not total:
        with np.errstate(invalid="ignore"):
            return summed(values[source] * shared_days) / summed(shared_days)
    # Several values in one period (hours of a day) add up, but cover it once.
    new_period = np.r_[True, (start[1:] != start[:-1]) | (rows[1:] != rows[:-1])]
    complete = summed(shared_days * new_period[source]) >= timeline.days
    return np.where(complete, summed((values / (end - start).astype(float))[source] * shared_days), np.nan)


def _periods(rows: np.ndarray, gaps: np.ndarray, series: int, timeline: Timeline) -> np.ndarray:
    """Each value's period in days, from the usual spacing of its series."""
    limits, periods = np.array(list(PERIODS)), np.array(list(PERIODS.values()))
    spaced = gaps > 0
    kind = np.searchsorted(limits, np.arange(400))[np.minimum(gaps[spaced], 399)]
    votes = np.bincount(rows[spaced] * len(limits) + kind, minlength=series * len(limits)).reshape(series, -1)
    # Skipped rows lengthen gaps and never shorten them, so the finest common spacing is the true one.
    common = votes >= np.maximum(0.2 * votes.sum(axis=1, keepdims=True), 1)
    usual = periods[votes.sum(axis=0).argmax()] if spaced.any() else round(timeline.step_days)
    period = np.where(common.any(axis=1), periods[common.argmax(axis=1)], usual)[rows]
    if len(np.flatnonzero(votes.sum(axis=0))) > 1:
        # A series may change its spacing for good, as when monthly returns give way to a meter.
        kinds = pd.Series(kind)
        stretch = ((kinds.diff() != 0) | (np.diff(rows[spaced], prepend=-1) != 0)).cumsum().to_numpy()
        steady = np.bincount(stretch)[stretch] >= 6
        period[np.flatnonzero(spaced)[steady]] = periods[kind[steady]]
        last = np.flatnonzero(~spaced[1:] & (rows[1:] == rows[:-1]) & spaced[:-1]) + 1
        period[last] = period[last - 1]
    return period


def _covered_days(
    days: np.ndarray, gaps: np.ndarray, period: np.ndarray, timeline: Timeline
) -> tuple[np.ndarray, np.ndarray]:
    """First day of each value's period, and the first day after it."""
    start = days.copy()
    end = days + np.where(period == IRREGULAR, np.where((gaps > 0) & (gaps < 24), gaps, 14), period) * DAY
    calendar = period >= 30
    months = np.round(period[calendar] / 30.4).astype(np.int64)
    month = days[calendar].astype("datetime64[M]").astype(np.int64)
    # Dated on the 1st, a long period starts there (a water year); otherwise it is the calendar's own.
    month -= np.where(days[calendar] == month.astype("datetime64[M]"), 0, month % months)
    start[calendar], end[calendar] = month.astype("datetime64[M]"), (month + months).astype("datetime64[M]")
    step = timeline.locate(days)
    on_step = (period == round(timeline.step_days)) & (step >= 0) & (step < len(timeline))
    start[on_step], end[on_step] = timeline.edges[step[on_step]], timeline.edges[step[on_step] + 1]
    return start, end
