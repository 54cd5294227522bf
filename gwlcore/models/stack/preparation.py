"""The stack's own training copy of the levels. Forecasts and scores never use it."""

from __future__ import annotations

import numpy as np

from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.stretches import inside_record
from gwlcore.study.study import Study

MOST_DONORS = 300
FEWEST_SHARED = 24
LEAST_R2 = 0.7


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
    return refilled(levels)


def without_outliers(levels: np.ndarray) -> np.ndarray:
    """Drop readings that lie both outside the box plot's fences and three deviations from the mean."""
    low, high = np.nanpercentile(levels, [25, 75], axis=1, keepdims=True)
    fenced = np.abs(levels - (low + high) / 2) > 2 * (high - low)
    far = np.abs(levels - np.nanmean(levels, axis=1)[:, None]) > 3 * np.nanstd(levels, axis=1)[:, None]
    return np.where(fenced & far, np.nan, levels)


def refilled(levels: np.ndarray) -> np.ndarray:
    """Fill gaps inside each record by regression on the well that follows it most closely, if one does."""
    known, filled = np.isfinite(levels), levels.astype(float)
    inside = inside_record(known)
    donors = np.argsort(-known.sum(axis=1), kind="stable")[:MOST_DONORS]
    lent, lends = _centred(levels[donors])[0].T, known[donors].T.astype(float)
    for rows in chunks(np.flatnonzero((inside & ~known).any(axis=1)), levels.shape[1] + len(donors)):
        (own, mean), has = _centred(levels[rows]), known[rows].astype(float)
        count = np.maximum(has @ lends, 1)
        x, y = has @ lent / count, own @ lends / count
        covariance, variance = own @ lent / count - x * y, np.maximum(has @ lent**2 / count - x**2, 1e-12)
        r2 = covariance**2 / variance / np.maximum(own**2 @ lends / count - y**2, 1e-12)
        r2[(count < FEWEST_SHARED) | (rows[:, None] == donors)] = 0
        best = np.arange(len(rows))[:, None], r2.argmax(axis=1)[:, None]
        donor = best[1][:, 0]
        estimate = mean + y[best] + covariance[best] / variance[best] * (lent.T[donor] - x[best])
        gaps = inside[rows] & ~known[rows] & known[donors[donor]] & (r2[best] > LEAST_R2)
        filled[rows] = np.where(gaps, estimate, levels[rows])
    return filled


def _centred(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Departures from each row's mean, zero in gaps, and that mean."""
    mean = mean_and_deviation(levels)[0][:, None]
    return np.nan_to_num(levels - mean), mean
