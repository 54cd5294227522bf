"""What is left of a well's readings once the season, the stresses and its neighbours are allowed for.

The regressions are fitted to changes, with robust weights. A step or a drift then spoils only the few changes
that span it, and stays whole in the residuals, where a fit to the levels would spread it over the record.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.spatial import KDTree

from gwlcore.models.features import annual_waves, smoothed
from gwlcore.models.local_stresses import extraction
from gwlcore.models.signals import signals
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.chunks import chunks
from gwlcore.study.cleaning.flat import flat_stretches
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

FEWEST_READINGS = 12
MEMORY_DAYS = (15, 60, 240, 900)
LAG_DAYS = (30, 270)
"""Changes over a month show what moves a well quickly, and those over three seasons what moves it slowly.
Longer ones would explain part of a drift away."""
PUMPS_WITHIN_M = 4000
"""Pumps further off move the neighbours too."""
MOST_CHANGES = 500
NEAREST, NEIGHBOURS = 30, 12
"""Of the nearest wells, those that move most alike are used."""
RIDGE = 2.0
"""Each coefficient is held back as if by this many changes that said it was zero."""
BISQUARE = 4.0
"""A change counts for nothing once its residual is this many times the median one (Tukey)."""


@dataclass(frozen=True)
class Residuals:
    """(wells, steps) metres about an arbitrary mean; NaN without a reading, and where the level is stuck."""

    wells: np.ndarray
    own: np.ndarray
    """After the season and the stresses."""
    left: np.ndarray
    """After the neighbours too."""
    neighbours: np.ndarray
    """(wells,) how many were used."""


def residuals(study: Study, wells: np.ndarray) -> Iterator[Residuals]:
    """For a few of `wells` at a time. A well's result does not depend on which others are asked for."""
    usable = np.flatnonzero(np.isfinite(study.observed).sum(axis=1) >= FEWEST_READINGS)
    wells = np.intersect1d(wells, usable)
    if not len(wells):
        return
    nearest, lags = _nearest(study, usable, wells), sorted({study.timeline.steps(days) for days in LAG_DAYS})
    pool = np.union1d(wells, nearest)
    own, moves, recharge = np.zeros((3, len(pool), len(study.timeline)), np.float32)
    if "precipitation_mm" in study.drivers:
        for part in chunks(np.arange(len(pool)), 2 * own.shape[1]):
            recharge[part] = signals(study, pool[part])[1][:, 0]
    for part in chunks(np.arange(len(pool)), 20 * own.shape[1]):
        stresses = _stresses(study, pool[part], recharge[part])
        for row, levels, columns in zip(part, _moving(study, pool[part]), stresses, strict=True):
            own[row], moves[row] = _own(levels, columns, lags)

    for part in chunks(np.arange(len(wells)), 20 * own.shape[1]):
        rows, left, counts = np.searchsorted(pool, wells[part]), _moving(study, wells[part]), []
        alone, around = np.where(np.isfinite(left), own[rows], np.nan), np.searchsorted(pool, nearest[part])
        for place, columns in enumerate(_stresses(study, wells[part], recharge[rows])):
            others = around[place][around[place] != rows[place]]
            others = others[_most_alike(moves[rows[place]], moves[others])]
            left[place] -= _fitted(left[place], np.vstack([columns, own[others]]), lags)
            counts.append(len(others))
        yield Residuals(wells[part], alone, left, np.array(counts))


def _moving(study: Study, wells: np.ndarray) -> np.ndarray:
    """The readings without their flat stretches, unless too few would be left."""
    levels = study.observed[wells]
    for flat in flat_stretches(levels, study.timeline).itertuples():
        levels[flat.row, flat.first : flat.last + 1] = np.nan
    return np.where(
        np.isfinite(levels).sum(axis=1, keepdims=True) < FEWEST_READINGS, study.observed[wells], levels
    )


def _nearest(study: Study, usable: np.ndarray, wells: np.ndarray) -> np.ndarray:
    """(wells, nearest) rows. Those of the same aquifer come first; without positions, those next in order."""
    places = study.wells.iloc[usable]
    xy = Plane(places).metres(places)
    far = 1e8  # Metres: further than any two wells lie apart.
    xy = np.where(np.isfinite(xy), xy, far + np.arange(len(usable))[:, None])
    layer = np.unique(aquifer_of(study)[usable].astype(str), return_inverse=True)[1]
    points = np.column_stack([xy, far * layer])
    ranks = np.arange(1, min(NEAREST + 1, len(usable)) + 1)
    return usable[KDTree(points).query(points[np.searchsorted(usable, wells)], k=ranks)[1]]


def _stresses(study: Study, wells: np.ndarray, recharge: np.ndarray) -> np.ndarray:
    """(wells, columns, steps): the season, and recharge, each driver and the pumping nearby at each memory."""
    timeline, series = study.timeline, [driver.at(wells) for driver in study.drivers.values()]
    if "precipitation_mm" in study.drivers:
        series.append(recharge)
    if study.pumping:
        rate = extraction(study, wells, PUMPS_WITHIN_M)
        series.append(np.where(np.isnan(rate), rate[:, [study.pumping.first]], rate))
    values = np.nan_to_num(np.array(series, float)).reshape(len(series), len(wells), len(timeline))
    values -= values.mean(axis=-1, keepdims=True)
    faded = [smoothed(values, np.exp(-timeline.step_days / days)) for days in MEMORY_DAYS]
    waves = np.broadcast_to(annual_waves(timeline).T[:, None], (4, len(wells), len(timeline)))
    return np.concatenate([waves, *faded], dtype=np.float32).swapaxes(0, 1)


def _own(levels: np.ndarray, stresses: np.ndarray, lags: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The residuals with their gaps bridged, for the neighbours' use, and their scaled, bounded changes."""
    steps = np.flatnonzero(np.isfinite(levels))
    left = (levels - _fitted(levels, stresses, lags))[steps]
    bridged = np.interp(np.arange(len(levels)), steps, left - left.mean())
    lag = max(lags[-1] // 3, 1)
    moves = np.r_[np.zeros(lag), bridged[lag:] - bridged[:-lag]][: len(levels)]
    typical = max(np.abs(moves[steps]).mean(), 1e-6)
    return bridged, np.clip(moves / typical, -3, 3)


def _most_alike(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Positions in `others`, by the correlation of their changes over this well's record."""
    alike = others @ own / np.sqrt(np.square(others) @ np.sign(own**2) * (own @ own) + 1e-9)
    best = np.argsort(-alike, kind="stable")[:NEIGHBOURS]
    return best[alike[best] > 0.1]


def _fitted(levels: np.ndarray, columns: np.ndarray, lags: list[int]) -> np.ndarray:
    """(steps,) the part of the levels that (columns, steps) explain."""
    steps = np.flatnonzero(np.isfinite(levels))
    # The latest reading is judged by the fit, so it has no part in it.
    later = steps[:-1][:: -(-len(steps) // MOST_CHANGES)]
    before = np.searchsorted(steps, later - np.array(lags)[:, None], "right") - 1
    paired, (start, end) = before >= 0, np.broadcast_arrays(steps[before], later)
    start, end, lag = start[paired], end[paired], np.nonzero(paired)[0]
    inputs, target = (
        (columns.take(end, 1) - columns.take(start, 1)).astype(float),
        levels[end] - levels[start],
    )
    counts, ridge = np.maximum(paired.sum(axis=1), 1), 1 + np.eye(len(columns)) * RIDGE / max(len(end), 1)
    errors, slopes, sizes = target, np.zeros(len(columns)), np.full(paired.shape, np.inf)
    for cut in (np.inf, 2 * BISQUARE, BISQUARE):
        # Each lag's changes are weighed against their own median, which a coarse gauge may make zero.
        sizes[paired] = size = np.abs(errors)
        medians = np.sort(sizes)[np.arange(len(lags)), counts // 2]
        typical = np.maximum(medians, 0.3 * np.bincount(lag, size, len(lags)) / counts + 1e-4)[lag]
        roots = np.maximum(1 - np.square(size / (cut * typical)), 0) / typical
        weighted = inputs * roots
        gram, moments = weighted @ weighted.T, weighted @ (target * roots)
        slopes = lapack.dposv(gram * ridge + 1e-9 * np.eye(len(gram)), moments)[1]
        errors = target - slopes @ inputs
    return slopes.astype(np.float32) @ columns
