"""Put drivers and pumping on the study's step, whatever their own spacing."""

from __future__ import annotations

import numpy as np

from gwlcore.study.resampling.levels import cell_means, series_blocks, time_order
from gwlcore.study.resampling.periods import covered_days, daily_totals, periods, spread_out, with_dry_days
from gwlcore.study.timeline import DAY, Timeline

BATCH = 4_000_000


def on_steps(
    rows: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    series: int,
    timeline: Timeline,
    total: bool,
    *,
    rain: bool = False,
) -> np.ndarray:
    """(series, steps) totals or means of dated values; NaN where unknown.

    A total is shared among steps by the days that they have in common, and is unknown for a step
    that is not wholly covered. `rain` may be listed on wet days only.
    """
    known = np.isfinite(values) & (rows >= 0)
    if not known.all():
        rows, times, values = rows[known], times[known], values[known]
    order = time_order(rows, times, values)
    rows, times, values = rows[order], times[order], values[order]
    table = np.full((series, len(timeline)), np.nan, np.float32)
    # Whole series at a time, so that the working copies stay small.
    for block, part in series_blocks(rows, series, size=BATCH):
        if part.stop == part.start:
            continue
        dated = rows[part] - block.start, times[part], values[part]
        dated = daily_totals(*dated) if total else (dated[0], dated[1].astype("datetime64[D]"), dated[2])
        if len(dated[0]):
            own, days, amounts = with_dry_days(*dated) if rain else dated
            _resample(table[block], own, days, amounts, timeline, total)
    return table


def _resample(
    table: np.ndarray, rows: np.ndarray, days: np.ndarray, values: np.ndarray, timeline: Timeline, total: bool
) -> None:
    period = periods(rows, days, round(timeline.step_days), visits=total)
    on_step = period == round(timeline.step_days)
    all_on_step = on_step.all()
    for series, part in series_blocks(rows, *table.shape):
        own, shape, step = rows[part] - series.start, table[series].shape, timeline.locate(days[part])
        if all_on_step:
            table[series] = _binned(own, step, values[part], shape, total)
        elif len(own):
            start, end = covered_days(own, days[part], period[part])
            whole = on_step[part] & (step >= 0) & (step < len(timeline))
            start[whole], end[whole] = timeline.edges[step[whole]], timeline.edges[step[whole] + 1]
            kept = end > start
            table[series] = _shared_out(
                own[kept], start[kept], end[kept], values[part][kept], shape[0], timeline, total
            )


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
    source, later = spread_out(pieces)
    step = first[source] + later
    shared = np.minimum(end[source], timeline.edges[step + 1]) - np.maximum(
        start[source], timeline.edges[step]
    )
    shared_days, cells = shared.astype(float), rows[source] * steps + step

    def summed(weights: np.ndarray) -> np.ndarray:
        return np.bincount(cells, weights, series * steps).reshape(shape)

    if not total:
        with np.errstate(invalid="ignore"):
            return summed(values[source] * shared_days) / summed(shared_days)
    # Several values in one period add up, but cover it once.
    new_period = np.r_[True, (start[1:] != start[:-1]) | (rows[1:] != rows[:-1])]
    complete = summed(shared_days * new_period[source]) >= timeline.days
    return np.where(complete, summed((values / (end - start).astype(float))[source] * shared_days), np.nan)
