"""What is left of a well's readings once the season, the stresses and its neighbours are allowed for.

The regressions are fitted to changes, with robust weights. A step or a drift then spoils only the few changes
that span it, and stays whole in the residuals, where a fit to the levels would spread it over the record.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.spatial import KDTree

from gwlcore.models.features import annual_waves, smoothed
from gwlcore.models.local_stresses import extraction
from gwlcore.models.signals import signals
from gwlcore.parallel import parallel_map
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.chunks import chunks
from gwlcore.study.cleaning.flat import flat_stretches
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

FEWEST_READINGS = 12
WELLS_FOR_CORES = 2000
"""Fewer do not repay starting a process for each core."""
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
    """Of a few wells, with all that it takes to work them out here or in another process.

    Series are (wells, steps) metres about an arbitrary mean; NaN without a reading, and where the level is stuck.
    """

    wells: np.ndarray
    levels: np.ndarray
    own: np.ndarray
    """After the season and the stresses."""
    stresses: np.ndarray
    around: np.ndarray
    """The `own` residuals of the wells' neighbours, with their gaps bridged."""
    neighbours: list[np.ndarray]
    """Each well's rows of `around`."""
    lags: list[int]

    @cached_property
    def left(self) -> np.ndarray:
        """After the neighbours too."""
        wells = zip(self.levels, self.stresses, self.neighbours, strict=True)
        return self.levels - [
            _fitted(levels, np.vstack([stresses, self.around[others]]), self.lags)
            for levels, stresses, others in wells
        ]


def residuals(study: Study, wells: np.ndarray) -> Iterator[Residuals]:
    """For a few of `wells` at a time. A well's result does not depend on which others are asked for."""
    usable = np.flatnonzero(np.isfinite(study.observed).sum(axis=1) >= FEWEST_READINGS)
    wells = np.intersect1d(wells, usable)
    if not len(wells):
        return iter(())
    nearest, lags = _nearest(study, usable, wells), sorted({study.timeline.steps(days) for days in LAG_DAYS})
    pool, steps = np.union1d(wells, nearest), len(study.timeline)
    own, moves = np.zeros((2, len(pool), steps), np.float32)
    # In large blocks, since each goes through all pumps, and through all steps for the soil.
    derived = np.concatenate([_derived(study, part) for part in chunks(pool, steps)])
    parts = chunks(np.arange(len(pool)), 20 * steps)
    tasks = (
        (_moving(study, pool[part]), _stresses(study, pool[part], derived[part]), lags) for part in parts
    )
    for part, found in zip(parts, parallel_map(_own, tasks, cores=len(wells) > WELLS_FOR_CORES), strict=True):
        own[part], moves[part] = found

    def block(part: np.ndarray) -> Residuals:
        rows, levels, alike = np.searchsorted(pool, wells[part]), _moving(study, wells[part]), []
        for row, near in zip(rows, np.searchsorted(pool, nearest[part]), strict=True):
            others = near[near != row]
            alike.append(others[_most_alike(moves[row], moves[others])])
        around, stresses = np.unique(np.concatenate(alike)), _stresses(study, wells[part], derived[rows])
        alone = np.where(np.isfinite(levels), own[rows], np.nan)
        neighbours = [around.searchsorted(others) for others in alike]
        return Residuals(wells[part], levels, alone, stresses, own[around], neighbours, lags)

    return map(block, chunks(np.arange(len(wells)), 20 * steps))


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


def _derived(study: Study, wells: np.ndarray) -> np.ndarray:
    """(wells, series, steps): recharge and the pumping nearby, where the study has what they take."""
    series = [signals(study, wells)[1][:, 0]] if "precipitation_mm" in study.drivers else []
    if study.pumping:
        rate = extraction(study, wells, PUMPS_WITHIN_M)
        series.append(np.where(np.isnan(rate), rate[:, [study.pumping.first]], rate))
    return np.array(series, np.float32).reshape(len(series), len(wells), len(study.timeline)).swapaxes(0, 1)


def _stresses(study: Study, wells: np.ndarray, derived: np.ndarray) -> np.ndarray:
    """(wells, columns, steps): the season, and each driver and `_derived` series at each memory."""
    timeline = study.timeline
    series = [*(driver.at(wells) for driver in study.drivers.values()), *derived.swapaxes(0, 1)]
    values = np.nan_to_num(np.array(series, float)).reshape(len(series), len(wells), len(timeline))
    values -= values.mean(axis=-1, keepdims=True)
    faded = [smoothed(values, np.exp(-timeline.step_days / days)) for days in MEMORY_DAYS]
    waves = np.broadcast_to(annual_waves(timeline).T[:, None], (4, len(wells), len(timeline)))
    return np.concatenate([waves, *faded], dtype=np.float32).swapaxes(0, 1)


def _own(levels: np.ndarray, stresses: np.ndarray, lags: list[int]) -> np.ndarray:
    """(2, wells, steps): the residuals with their gaps bridged, and their scaled, bounded changes."""
    bridged, moves = found = np.zeros((2, *levels.shape))
    lag = max(lags[-1] // 3, 1)
    for row, series in enumerate(levels):
        steps = np.flatnonzero(np.isfinite(series))
        left = (series - _fitted(series, stresses[row], lags))[steps]
        bridged[row] = np.interp(np.arange(len(series)), steps, left - left.mean())
        moves[row, lag:] = bridged[row, lag:] - bridged[row, :-lag]
        moves[row] = np.clip(moves[row] / max(np.abs(moves[row, steps]).mean(), 1e-6), -3, 3)
    return found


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
    inputs = (columns.take(end, 1) - columns.take(start, 1)).astype(float)
    target = levels[end] - levels[start]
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
