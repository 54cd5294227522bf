"""Fill gaps in drivers and pumping, using nothing from the test period that came after the gap."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter1d

from gwlcore.study.cleaning.spikes import carry_forward
from gwlcore.study.study import WEATHER, Driver, a_year_earlier
from gwlcore.study.timeline import Timeline

NORMAL_YEARS = 30


def filled_driver(name: str, values: np.ndarray, timeline: Timeline, learn_until: int) -> Driver:
    """Weather gaps get the seasonal normal. A stage or a storage also keeps its last departure from it."""
    normals = _normals(values[:, :learn_until], timeline)
    missing = np.isnan(values)
    expected = normals[:, timeline.season]
    if name not in WEATHER and missing.any():
        expected += np.nan_to_num(carry_forward(values - expected))
    return Driver(np.where(missing | np.isnan(expected), expected, values), normals, missing)


def _normals(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    known = np.isfinite(values)
    last = values.shape[1] - known[:, ::-1].argmax(axis=1)
    known &= np.arange(values.shape[1]) >= (last - NORMAL_YEARS * timeline.per_year)[:, None]
    seasons = np.eye(timeline.per_year, dtype=np.float32)[timeline.season[: values.shape[1]]]
    # About a month wide: the mean of one calendar week is mostly noise.
    width = timeline.steps(30) // 2 * 2 + 1
    sums, counts = (
        uniform_filter1d((part @ seasons).astype(float), width, mode="wrap")
        for part in (np.where(known, values, 0), known)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        overall = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        return np.where(counts > 1e-6, sums / counts, overall).astype(np.float32)


def fill_pumping(values: np.ndarray, per_year: int, learn_until: int) -> int:
    """Estimate, in place, every unreported value after the first step with a report, and return that step.

    A pump is taken to follow the pumps that did report, at its own size. Where none did, the year
    before repeats.
    """
    reported = np.isfinite(values)
    first = int(reported.any(axis=0).argmax())
    if reported[:, first:].all():
        return first
    values[~reported] = 0
    early = slice(0, max(learn_until, first + 1))
    counts = reported[:, early].sum(axis=1)
    size = (values[:, early].sum(axis=1) / np.maximum(counts, 1)).astype(np.float32)
    # The product would otherwise copy all the flags as floats.
    periods = np.array_split(reported, -(-values.size // 100_000_000), axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        activity = (size > 0).astype(np.float32) @ values / np.hstack([size @ flags for flags in periods])
    known = np.isfinite(activity)
    typical = np.median(size[counts > 0])
    for batch in np.array_split(np.arange(len(values)), -(-values.size // 4_000_000)):
        # A pump's size is settled on the steps before the test period, and then follows its reports.
        pumped = np.cumsum(values[batch] * known, axis=1)
        expected = np.cumsum(np.where(reported[batch] & known, activity, 0), axis=1)
        settled = min(early.stop, values.shape[1]) - 1
        pumped[:, :settled], expected[:, :settled] = pumped[:, [settled]], expected[:, [settled]]
        own_size = np.where(expected > 0, pumped / np.maximum(expected, 1e-12), typical)
        values[batch] = np.where(reported[batch], values[batch], own_size * np.where(known, activity, np.nan))
    for step in np.flatnonzero(~known):
        if step >= first:
            source = int(a_year_earlier(np.array(step - 1), np.array(step), per_year))
            earlier = values[:, source if source >= first else step - 1] if step > first else size
            values[:, step] = np.where(np.isnan(values[:, step]), earlier, values[:, step])
    return first
