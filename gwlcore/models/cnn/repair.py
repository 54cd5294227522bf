"""The training copy of the levels, with shifts taken out and gaps filled as by Gomez et al. (2024)."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator

from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.cleaning.shifts import find_shifts
from gwlcore.study.stretches import inside_record, stretches
from gwlcore.study.study import Study

CHANGES = ("regression", "pchip", "dropped", "moved")
SIMILAR_SHARE = 0.1
MOST_DONORS = 3
LEAST_R2 = 0.7
FEWEST_SHARED = 24
LONGEST_INTERPOLATION_DAYS = 62
ENOUGH_YEARS = 8


def repaired(study: Study, end: int) -> tuple[np.ndarray, pd.DataFrame]:
    """(wells, steps before `end`) levels, and a row for each stretch that was changed:
    `row, first, last, change, size_m`. A shift's stretch ends at the last step before it."""
    levels, per_year = study.observed[:, :end].astype(float), study.timeline.per_year
    changes = []
    for row, step, size in find_shifts(levels, per_year).itertuples(index=False):
        if not _lasts(levels[row], step, size):
            continue
        # The paper drops what precedes a shift. A record too short for that is moved onto the later datum.
        drop = np.isfinite(study.levels[row, step:end]).sum() >= ENOUGH_YEARS * per_year
        changes.append(
            (row, np.isfinite(levels[row]).argmax(), step - 1, "dropped" if drop else "moved", size)
        )
        levels[row, :step] += np.nan if drop else size

    read = np.isfinite(levels)
    inside = inside_record(read)
    gappy = np.intersect1d(np.flatnonzero((inside & ~read).any(axis=1)), study.modelled)
    filled, known = levels.copy(), read.astype(np.float32)
    shapes = np.vstack([_shapes(levels[rows]) for rows in chunks(np.arange(len(levels)), 4 * end)])
    squares = shapes**2
    for rows in chunks(gappy, len(levels)):
        for row, donors in zip(rows, _most_similar(shapes, squares, known, rows), strict=True):
            series = filled[row]
            # A gap that one of the similar wells shares is left to the others.
            for chosen in [donors, *donors[:, None]]:
                changes += _fill(
                    series, _regression(levels[row], levels[chosen]), inside[row], row, "regression"
                )
            longest = study.timeline.steps(LONGEST_INTERPOLATION_DAYS)
            changes += _fill(series, _interpolation(series, longest), inside[row], row, "pchip")
    table = pd.DataFrame(changes, columns=["row", "first", "last", "change", "size_m"])
    return filled, table.astype({"row": int, "first": int, "last": int, "change": str, "size_m": float})


def _lasts(series: np.ndarray, step: int, size: float) -> bool:
    """A flood can pass for a shift for a year or two. A moved datum sets the whole record apart."""
    before, after = (np.sign(size) * part for part in (series[:step], series[step:]))
    return bool(np.nanquantile(after, 0.1) > np.nanquantile(before, 0.9))


def _shapes(levels: np.ndarray) -> np.ndarray:
    """Each series standardised and detrended, with zero in its gaps."""
    times = np.where(np.isfinite(levels), np.arange(levels.shape[1]), np.nan)
    series, times = (
        np.nan_to_num((values - mean[:, None]) / deviation[:, None])
        for values in (levels, times)
        for mean, deviation in [mean_and_deviation(values)]
    )
    slope = (series * times).sum(axis=1) / np.maximum((times**2).sum(axis=1), 1)
    return (series - slope[:, None] * times).astype(np.float32)


def _most_similar(
    shapes: np.ndarray, squares: np.ndarray, known: np.ndarray, rows: np.ndarray
) -> list[np.ndarray]:
    """For each row, the nearest wells by Euclidean distance over shared dates, among the nearest tenth."""
    shared = known[rows] @ known.T
    total = squares[rows] @ known.T + known[rows] @ squares.T - 2 * shapes[rows] @ shapes.T
    distance = np.where(shared >= FEWEST_SHARED, total / np.maximum(shared, 1), np.inf)
    distance[np.arange(len(rows)), rows] = np.inf
    count = min(MOST_DONORS, int(np.ceil(SIMILAR_SHARE * len(shapes))))
    nearest = np.argpartition(distance, range(count), axis=1)[:, :count]
    return [donors[np.isfinite(own[donors])] for donors, own in zip(nearest, distance, strict=True)]


def _regression(series: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """The series as estimated from the donors; NaN if they explain too little of it."""
    inputs = np.vstack([np.ones(len(series)), donors - mean_and_deviation(donors)[0][:, None]]).T
    shared = np.isfinite(series) & np.isfinite(inputs).all(axis=1)
    if shared.sum() >= FEWEST_SHARED:
        estimate = inputs @ np.linalg.lstsq(inputs[shared], series[shared])[0]
        if np.var((estimate - series)[shared]) < (1 - LEAST_R2) * np.var(series[shared]):
            return estimate
    return np.full(len(series), np.nan)


def _interpolation(series: np.ndarray, longest: int) -> np.ndarray:
    """PCHIP across the gaps of at most `longest` steps."""
    steps, known = np.arange(len(series)), np.flatnonzero(np.isfinite(series))
    gap = np.r_[np.inf, np.diff(known) - 1, np.inf][np.searchsorted(known, steps)]
    return np.where(gap <= longest, PchipInterpolator(known, series[known])(steps), np.nan)


def _fill(series: np.ndarray, estimate: np.ndarray, inside: np.ndarray, row: int, change: str) -> list[tuple]:
    new = inside & np.isnan(series) & np.isfinite(estimate)
    series[new] = estimate[new]
    return [(row, first, last, change, np.nan) for _, first, last in zip(*stretches(new[None]), strict=True)]
