"""The forecast up to the horizon: for each well and lead, a regression of the change in level.

It takes the simulation's change, and corrects it by what the levels still hold and by the stresses of the last
few steps. Weather after the origin has coefficients of at least zero, so less rain never raises a forecast.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gwlcore.hydrology.reservoirs import routed
from gwlcore.models.features import annual_waves, smoothed
from gwlcore.models.response.rows import Rows
from gwlcore.models.response.simulation import distinct_steps
from gwlcore.models.response.stresses import Stress
from gwlcore.study.study import a_year_earlier
from gwlcore.study.timeline import Timeline

LEVEL_MEMORY_DAYS = (7, 28, 91, 365, 1400)
STRESS_MEMORY_DAYS = (7, 56)
LAGS = (0, 1, 3, 8)
"""Where each bin of steps before the forecast's date begins. The last ends at the origin."""
CYCLE_DAYS, CYCLE_YEARS = 10, 3
"""The time scales over which a well's own yearly cycle is smoothed: along the year, and from year to year."""
FEW_ORIGINS = 4
"""Up to so many, a weighted sum for each is quicker than filtering the whole record."""
FORGOTTEN = 1e-9
"""A weight that no longer counts."""
CONSTANT = 3.0
"""The intercept's column. Its size makes the prior on it wide."""
LARGEST_LEVEL = 2.5
"""In standard deviations. Products and squares take a bounded level, so that they cannot run away."""


@dataclass(frozen=True)
class Correction(Rows):
    """Fitted values by (wells, leads, ...), in units of the well's deviation."""

    past: np.ndarray
    """Coefficients of `Terms.past`."""
    waves: np.ndarray
    """Of the `annual_waves` at the forecast's date."""
    cycle: np.ndarray
    """Of `Terms.repeated`."""
    gains: np.ndarray
    """Of the simulation's change, in an empty and in a full aquifer."""
    lagged: np.ndarray
    """(wells, leads, `LAGS`, prompt stresses) per step of a standardised stress."""
    variance: np.ndarray
    """Of the error, with the weather known."""
    weather_variance: np.ndarray
    """What the weather after the origin adds to it."""


@dataclass(frozen=True)
class Terms:
    """The regression's columns, which all wells of a study share."""

    timeline: Timeline
    stresses: list[Stress]

    @cached_property
    def prompt(self) -> np.ndarray:
        return np.flatnonzero([stress.prompt for stress in self.stresses])

    @cached_property
    def waves(self) -> np.ndarray:
        return annual_waves(self.timeline)

    @cached_property
    def kinds(self) -> np.ndarray:
        """For each column of `past`: "constant", "level" (against the well's mean), "recent" (against its last
        levels, and so free of the datum), "simulated", or the driver behind a stress."""
        memories = len(distinct_steps(LEVEL_MEMORY_DAYS, self.timeline))
        drivers = [self.stresses[number].driver for number in self.prompt]
        stressed = drivers * len(distinct_steps(STRESS_MEMORY_DAYS, self.timeline))
        return np.array(
            ["constant", *["level"] * 5, *["recent"] * (2 * memories + 2), *["simulated"] * 2, *stressed]
        )

    def past(
        self, level: np.ndarray, simulated: np.ndarray, stresses: np.ndarray, at: np.ndarray
    ) -> np.ndarray:
        """(wells, origins, columns) known `at` those steps, from standardised (wells, steps) levels and simulation
        and (wells, prompt stresses, steps). NaN where there is no level."""
        wells, memories = np.arange(len(at))[:, None], distinct_steps(LEVEL_MEMORY_DAYS, self.timeline)
        both = np.stack([level, level - simulated], axis=1)
        now, means = both[wells, :, at], means_at(both, memories, at)
        rises, bounded = now[:, :, None] - means, np.clip(now[..., :1], -LARGEST_LEVEL, LARGEST_LEVEL)
        shorter = distinct_steps(STRESS_MEMORY_DAYS, self.timeline)
        # Scaled so that noise in a stress has the same size after every filter.
        stressed = smoothed_at(stresses, shorter, at) * np.sqrt(np.maximum(shorter, 0.5) / 2)[:, None]
        columns = [
            np.full(bounded.shape, CONSTANT),
            now,
            0.3 * bounded**2,
            0.5 * bounded * self.waves[at, ::2],
            rises.reshape(*at.shape, -1),
            # Levels rise quickly and fall slowly.
            np.maximum(rises[..., [1, -2], 0], 0),
            simulated[wells, at, None] - smoothed_at(simulated[:, None], memories[:2], at)[..., 0],
            stressed.reshape(*at.shape, len(shorter) * stresses.shape[1]),
        ]
        return np.concatenate(columns, axis=-1, dtype=np.float32)

    def cycle(self, residual: np.ndarray) -> np.ndarray:
        """(wells, steps) the residual's own yearly cycle, as the last few years have shown it up to each step."""
        per_year, (wells, steps) = self.timeline.per_year, residual.shape
        known = np.isfinite(residual)
        sums = np.array([np.where(known, residual, 0), known])
        lately, yearly = (
            smoothed(sums, np.exp(-1 / memory)) for memory in (CYCLE_DAYS / self.timeline.step_days, per_year)
        )
        by_year = np.zeros((2, wells, -(-steps // per_year), per_year), np.float32)
        departure = (_mean(*lately) - _mean(*yearly)) * known
        by_year.reshape(2, wells, -1)[..., :steps] = departure, known
        return _mean(
            *routed(np.moveaxis(by_year, 2, 0), np.array(CYCLE_YEARS)).transpose(1, 2, 0, 3)
        ).reshape(wells, -1)

    def repeated(self, cycle: np.ndarray, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """How each well's `cycle` moved in earlier years, from its origins' time of year to the leads'. Those two
        broadcast to (wells, ..., ...)."""
        per_year, rows = self.timeline.per_year, cycle.shape[1] * np.arange(len(cycle))[:, None, None]
        end, start = origins + a_year_earlier(0 * leads, leads, per_year), origins - per_year
        return (cycle.take(rows + np.maximum(end, 0)) - cycle.take(rows + np.maximum(start, 0))) * (
            start >= 0
        )


def smoothed_at(series: np.ndarray, memories: np.ndarray, at: np.ndarray) -> np.ndarray:
    """(wells, origins, memories, series): `smoothed` (wells, series, steps), `at` some (wells, origins) steps."""
    decay, steps = np.exp(-1 / memories)[:, None], series.shape[-1]
    if at.shape[1] <= FEW_ORIGINS:
        weights = np.pad(((1 - decay) * decay ** np.arange(steps))[:, ::-1], ((0, 0), (0, steps)))
        weights = np.where(weights < FORGOTTEN, 0, weights).astype(series.dtype)
        return sliding_window_view(weights, steps, axis=1).swapaxes(0, 1)[steps - 1 - at] @ series.mT[:, None]
    firsts = (at.min() + np.log(FORGOTTEN) * memories).clip(0).astype(int)
    found = np.empty((len(memories), *series.shape[:2], at.shape[1]))
    for own, first, kept in zip(found, firsts, decay[:, 0], strict=True):
        for well, filtered in enumerate(smoothed(series[..., first : at.max() + 1], kept)):
            filtered.take(at[well] - first, axis=1, out=own[well], mode="clip")
    return found.transpose(1, 3, 0, 2)


def means_at(series: np.ndarray, memories: np.ndarray, at: np.ndarray) -> np.ndarray:
    """As `smoothed_at`, but the means of the known values, for series with the same gaps."""
    known = np.isfinite(series[:, :1])
    sums = smoothed_at(np.hstack([np.where(known, series, 0), known]), memories, at)
    return _mean(sums[..., :-1], sums[..., -1:])


def _mean(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return total / np.maximum(weight, FORGOTTEN)


def fullness(level: np.ndarray) -> np.ndarray:
    """From 0 to 1, for a standardised level. Recharge raises a full aquifer less than an empty one."""
    return 0.5 + 0.5 * np.clip(level / LARGEST_LEVEL, -1, 1)
