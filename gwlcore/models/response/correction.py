"""The forecast up to the horizon: for each well and lead, a regression of the change in level.

It takes the simulation's change, and corrects it by what the levels still hold and by the stresses of the last
few steps. Weather after the origin has coefficients of at least zero, so less rain never raises a forecast.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gwlcore.models.features import annual_waves, fading_mean, smoothed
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

    def past(self, level: np.ndarray, simulated: np.ndarray, stresses: np.ndarray) -> np.ndarray:
        """(columns, wells, steps) known at each step, from standardised (wells, steps) levels and simulation and
        (stresses, wells, steps). NaN where there is no level."""
        residual, bounded = level - simulated, np.clip(level, -LARGEST_LEVEL, LARGEST_LEVEL)
        both, memories = np.array([level, residual]), distinct_steps(LEVEL_MEMORY_DAYS, self.timeline)
        rises = [both - fading_mean(both, memory) for memory in memories]
        # Scaled so that noise in a stress has the same size after every filter.
        stressed = [
            smoothed(stresses[self.prompt], np.exp(-1 / memory)) * np.sqrt(max(memory, 0.5) / 2)
            for memory in distinct_steps(STRESS_MEMORY_DAYS, self.timeline)
        ]
        columns = [
            np.full(level.shape, CONSTANT),
            level,
            residual,
            0.3 * bounded**2,
            *(0.5 * bounded * wave for wave in self.waves[: level.shape[1], ::2].T),
            *(rise for pair in rises for rise in pair),
            # Levels rise quickly and fall slowly.
            np.maximum(rises[1][0], 0),
            np.maximum(rises[-2][0], 0),
            *(simulated - smoothed(simulated, np.exp(-1 / memory)) for memory in memories[:2]),
            *(stress for filtered in stressed for stress in filtered),
        ]
        return np.array(columns, np.float32)

    def cycle(self, residual: np.ndarray) -> np.ndarray:
        """(wells, steps) the residual's own yearly cycle, as the last few years have shown it up to each step."""
        per_year, (wells, steps) = self.timeline.per_year, residual.shape
        departure = fading_mean(residual, CYCLE_DAYS / self.timeline.step_days) - fading_mean(
            residual, per_year
        )
        departure = np.pad(np.where(np.isnan(residual), np.nan, departure), ((0, 0), (0, -steps % per_year)))
        cycle = fading_mean(departure.reshape(wells, -1, per_year).mT, CYCLE_YEARS)
        return cycle.mT.reshape(wells, -1)[:, :steps]

    def repeated(self, cycle: np.ndarray, origins: np.ndarray, leads: np.ndarray | int) -> np.ndarray:
        """How one well's `cycle` moved in earlier years, from the origins' time of year to the leads'."""
        per_year = self.timeline.per_year
        end, start = a_year_earlier(origins, origins + leads, per_year), origins - per_year
        return np.nan_to_num(np.where(start >= 0, cycle[end.clip(0)] - cycle[start.clip(0)], 0))


def fullness(level: np.ndarray) -> np.ndarray:
    """From 0 to 1, for a standardised level. Recharge raises a full aquifer less than an empty one."""
    return 0.5 + 0.5 * np.clip(level / LARGEST_LEVEL, -1, 1)
