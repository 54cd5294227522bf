"""The training copy of the levels, with shifts taken out and gaps filled as by Gomez et al. (2024)."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator

from gwlcore.models.cnn.shifts import find_shifts
from gwlcore.models.donors import filled_from_donors
from gwlcore.study.stretches import inside_record, stretches
from gwlcore.study.study import Study

CHANGES = ("regression", "pchip", "dropped", "moved")
MOST_DONORS = 3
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

    filled = filled_from_donors(levels, MOST_DONORS)
    changes += _changes(np.isnan(levels) & np.isfinite(filled), "regression")
    gaps, longest = np.isnan(filled), study.timeline.steps(LONGEST_INTERPOLATION_DAYS)
    for row in np.flatnonzero((inside_record(~gaps) & gaps).any(axis=1)):
        filled[row, gaps[row]] = _interpolation(filled[row], longest)[gaps[row]]
    changes += _changes(gaps & np.isfinite(filled), "pchip")
    table = pd.DataFrame(changes, columns=["row", "first", "last", "change", "size_m"])
    return filled, table.astype({"row": int, "first": int, "last": int, "change": str, "size_m": float})


def _lasts(series: np.ndarray, step: int, size: float) -> bool:
    """A flood can pass for a shift for a year or two. A moved datum sets the whole record apart."""
    before, after = (np.sign(size) * part for part in (series[:step], series[step:]))
    return bool(np.nanquantile(after, 0.1) > np.nanquantile(before, 0.9))


def _interpolation(series: np.ndarray, longest: int) -> np.ndarray:
    """PCHIP across the gaps of at most `longest` steps."""
    steps, known = np.arange(len(series)), np.flatnonzero(np.isfinite(series))
    gap = np.r_[np.inf, np.diff(known) - 1, np.inf][np.searchsorted(known, steps)]
    return np.where(gap <= longest, PchipInterpolator(known, series[known])(steps), np.nan)


def _changes(changed: np.ndarray, change: str) -> list[tuple]:
    return [(row, first, last, change, np.nan) for row, first, last in zip(*stretches(changed), strict=True)]
