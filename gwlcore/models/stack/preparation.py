"""The stack's own training copy of the levels. Forecasts and scores never use it."""

from __future__ import annotations

import numpy as np

from gwlcore.models.donors import filled_from_donors
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study


def training_copy(study: Study) -> np.ndarray:
    """(wells, steps) readings with outliers and gaps refilled; NaN for a well with too short a record."""
    read = np.isfinite(study.observed)
    span = study.latest - read.argmax(axis=1) + 1
    usable = (
        (study.wells["excluded"] == "").to_numpy()
        & (span >= study.timeline.per_year)
        & (read.sum(axis=1) >= 4)
    )
    levels = np.full(read.shape, np.nan, study.observed.dtype)
    for rows in chunks(np.flatnonzero(usable), 4 * len(study.timeline)):
        levels[rows] = without_outliers(study.observed[rows])
    return filled_from_donors(levels, most_donors=1, mirrored=True)


def without_outliers(levels: np.ndarray) -> np.ndarray:
    """Drop readings that lie both outside the box plot's fences and three deviations from the mean."""
    low, high = np.nanpercentile(levels, [25, 75], axis=1, keepdims=True)
    fenced = np.abs(levels - (low + high) / 2) > 2 * (high - low)
    far = np.abs(levels - np.nanmean(levels, axis=1)[:, None]) > 3 * np.nanstd(levels, axis=1)[:, None]
    return np.where(fenced & far, np.nan, levels)
