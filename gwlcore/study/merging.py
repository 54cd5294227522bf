"""Put a trained study's history behind newer records, so that an update need not repeat it."""

from __future__ import annotations

import numpy as np

from gwlcore.study.resampling.levels import Readings, time_order
from gwlcore.study.study import Driver, Pumping, Study


def readings_with_history(newer: Readings, earlier: Study) -> Readings:
    """The newer readings, and the study's own from before and after the span that they cover at each well."""
    newer = newer.where(newer.days >= earlier.timeline.edges[0])
    steps = earlier.timeline.locate(newer.days)
    first, last = np.full(len(earlier.wells), len(earlier.timeline)), np.full(len(earlier.wells), -1)
    np.minimum.at(first, newer.rows, steps)
    np.maximum.at(last, newer.rows, steps)
    every = np.arange(len(earlier.timeline))
    rows, kept = np.nonzero(
        np.isfinite(earlier.observed) & ((every < first[:, None]) | (every > last[:, None]))
    )
    times = np.r_[earlier.dates.to_numpy("datetime64[s]")[kept], newer.times]
    levels, rows = np.r_[earlier.observed[rows, kept], newer.levels], np.r_[rows, newer.rows]
    order = time_order(rows, times, levels)
    return Readings(rows[order], times[order], levels[order])


def values_with_history(newer: np.ndarray | None, earlier: Driver | Pumping, steps: int) -> np.ndarray:
    """(series, steps) newer values where there are any, and otherwise those that the study had on record."""
    recorded = np.where(earlier.filled, np.nan, earlier.values)
    recorded = np.pad(recorded, ((0, 0), (0, steps - recorded.shape[1])), constant_values=np.nan)
    return recorded if newer is None else np.where(np.isnan(newer), recorded, newer)
