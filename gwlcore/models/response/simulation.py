"""The free-running simulation: a well's level from its stresses alone.

    level = mean + deviation · (link(storage + waves) + trend)

The storage sums the standardised stresses after one and after two linear reservoirs of each time scale. Weather
has weights of at least zero, and the link is a rising line with bends, so less rain never raises the level.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gwlcore.hydrology.reservoirs import impulse_responses, routed
from gwlcore.models.features import annual_waves
from gwlcore.models.response.rows import Rows
from gwlcore.study.timeline import Timeline

TIME_SCALES_DAYS = (7, 21, 56, 175, 560, 1800)
"""Each about three times the last, which is close enough for mixtures to give those between."""
BENDS = (0.25, 0.5, 0.75)
"""The quantiles of the storage at which the link may bend, as at a drain or a layer of other porosity."""
TREND_YEARS = 5
"""Past the last reading, a trend that no stress explains dies away with this time scale."""
LARGEST_STRESS = 20
"""In standard deviations. A driver that barely varied in the fit must not swamp the level when it does."""
LEAP_STEPS = 13
"""Members' reservoirs are carried over so many steps by one product of matrices, whose size grows as their square."""

timeline_waves = lru_cache(8)(annual_waves)
"""Asked for again with every few wells."""


@dataclass(frozen=True)
class Simulation(Rows):
    """Fitted values, with a row per well. Levels are in units of `deviation` unless they say otherwise."""

    mean: np.ndarray
    deviation: np.ndarray
    stress_mean: np.ndarray
    stress_deviation: np.ndarray
    """Like `stress_mean`: (wells, stresses)."""
    weights: np.ndarray
    """(wells, one or two reservoirs, time scales, stresses)"""
    waves: np.ndarray
    """(wells, `annual_waves`)"""
    bends: np.ndarray
    slopes: np.ndarray
    """(wells, bends + 1) of the link: below the first bend, and after each."""
    offset: np.ndarray
    trend: np.ndarray
    """Per year, between the steps `first` and `last` of the fitted readings."""
    first: np.ndarray
    last: np.ndarray
    variance: np.ndarray
    """Of what the simulation leaves unexplained."""
    lasting: np.ndarray
    """The share of that residual that is left a year later."""
    weather_variance: np.ndarray
    """Of the simulated level about its yearly cycle."""

    @property
    def mean_slope(self) -> np.ndarray:
        """Of the link, over the readings: each of its pieces holds as many of them."""
        return self.slopes.mean(axis=1)

    def standardised(self, stresses: np.ndarray) -> np.ndarray:
        """In place, for (steps, stresses, wells, ...)."""
        # Spelled out for every member, since NumPy is slow to broadcast along a short last axis.
        mean, deviation = (
            np.broadcast_to(
                part.T.reshape(*part.T.shape, *(1,) * (stresses.ndim - 3)), stresses.shape[1:]
            ).copy()
            for part in (self.stress_mean, self.stress_deviation)
        )
        stresses -= mean
        stresses /= deviation
        return np.clip(stresses, -LARGEST_STRESS, LARGEST_STRESS, out=stresses)

    def reservoirs(
        self, stresses: np.ndarray, timeline: Timeline, before: tuple[np.ndarray, np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper reservoirs, each (steps, time scales, wells, ...), from standardised (steps,
        stresses, wells, ...) and their contents `before`. The lower ones add up to the storage."""
        steps, count, wells, *rest = stresses.shape
        scales = time_scales(timeline).reshape(-1, 1, *(1,) * len(rest))
        weights = self.weights.reshape(wells, 2 * len(scales), count)
        if rest:
            flat = stresses.reshape(steps, count, wells, int(np.prod(rest))).swapaxes(1, 2)
            inflow = (weights @ flat).swapaxes(1, 2).reshape(steps, 2, len(scales), wells, *rest)
        else:
            inflow = _turned(by_well(stresses) @ weights.mT).reshape(steps, 2, len(scales), wells)
        upper = routed(inflow[:, 1], scales, before[1] if before else 0)
        return routed(inflow[:, 0] + upper, scales, before[0] if before else 0), upper

    def storage(
        self, stresses: np.ndarray, timeline: Timeline, before: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `reservoirs`, for many members at a few of the steps: the (wanted steps, wells, members) storage, from
        standardised (steps, stresses, wells, members). `before` has the (wells, lower and then upper reservoirs,
        members) contents, and those after the last step are returned too."""
        steps, count, wells, members = stresses.shape
        scales, found = tuple(time_scales(timeline)), []
        weights = self.weights.reshape(wells, 2 * len(scales), count)
        for first in range(0, steps, LEAP_STEPS):
            part = stresses[first : first + LEAP_STEPS]
            own = wanted[(wanted >= first) & (wanted < first + len(part))] - first
            from_inflow, from_before = _leap(scales, len(part), tuple(own))
            kernels = (from_inflow @ weights).reshape(wells, len(from_before), len(part) * count)
            reached = kernels @ part.reshape(len(part) * count, wells, members).swapaxes(0, 1)
            reached += from_before @ before
            found.append(reached[:, : len(own)].swapaxes(0, 1))
            before = reached[:, len(own) :]
        return np.concatenate(found), before

    def level(self, storage: np.ndarray, timeline: Timeline, steps: np.ndarray) -> np.ndarray:
        """From (..., wells, origins, members) storage at these (..., origins) steps of the timeline."""
        waves = np.moveaxis(timeline_waves(timeline)[steps] @ self.waves.T, -1, -2)
        drift = np.moveaxis(self.drift(timeline, steps) + self.offset, -1, -2)
        return self.linked(storage + waves[..., None].astype(np.float32)) + drift[..., None].astype(
            np.float32
        )

    def over_record(self, lower: np.ndarray, timeline: Timeline) -> np.ndarray:
        """(wells, steps) levels from the (steps, time scales, wells) lower reservoirs."""
        storage = np.ascontiguousarray(lower.sum(axis=1).T)
        return self.level(storage[..., None], timeline, np.arange(len(timeline)))[..., 0]

    def linked(self, storage: np.ndarray) -> np.ndarray:
        """The link of (..., wells, origins, members)."""
        slopes, bends = (part.T[..., None, None] for part in (self.slopes, self.bends))
        level = slopes[0] * storage
        for change, bend in zip(np.diff(slopes, axis=0), bends, strict=True):
            level += change * np.maximum(storage - bend, 0)
        return level

    def drift(self, timeline: Timeline, steps: np.ndarray) -> np.ndarray:
        """(..., wells) what the trend adds at these steps, which is nothing at the last reading."""
        years = (np.maximum(steps[..., None], self.first) - self.last) / timeline.per_year
        return self.trend * np.where(years > 0, fading_years(np.maximum(years, 0)), years)

    def error(self, years: np.ndarray, timeline: Timeline) -> np.ndarray:
        """(wells, leads) variance of the free run's error, so many (wells, leads) years after a reading."""
        span = np.maximum((self.last - self.first) / timeline.per_year, 1)[:, None]
        variance, lasting, trend = self.variance[:, None], self.lasting[:, None], self.trend[:, None]
        # A short record has not seen all weather. A trend may stop or go on, or a new one begin: 12 / span² is
        # the squared slope of a line that would explain the whole variance.
        forgotten = variance * (1 - lasting ** (2 * years)) * (1 + 2 / span)
        return forgotten + (trend**2 / 2 + 12 * variance / span**2) * fading_years(years) * years


@lru_cache(64)
def _leap(scales: tuple[float, ...], steps: int, wanted: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """What a unit gives to each result: the storage at the `wanted` steps, and then each reservoir at the last.

    The first array is (results × steps, reservoirs), for inflow in each step. The second is (results, reservoirs),
    for contents before the first. Reservoirs are the lower ones and then the upper ones.
    """
    once, twice = impulse_responses(np.array(scales), steps + 1)
    # By lag: (receiving, giving) reservoirs. An upper one drains into the lower one of its time scale.
    by_lag = np.array(
        [
            np.block([[np.diag(one), np.diag(two)], [np.diag(0 * one), np.diag(one)]])
            for one, two in zip(once, twice, strict=True)
        ]
    )
    lags = np.arange(steps)[:, None] - np.arange(steps)
    from_inflow = (by_lag[lags] * (lags >= 0)[..., None, None]).swapaxes(1, 2)
    # Contents are what an inflow one step earlier would have left.
    from_before = by_lag[1:] @ np.linalg.inv(by_lag[0].astype(float))
    from_inflow, from_before = (
        np.concatenate([part[list(wanted), : len(scales)].sum(axis=1), part[-1]]).astype(np.float32)
        for part in (from_inflow, from_before)
    )
    return from_inflow.reshape(-1, 2 * len(scales)), from_before


def by_well(values: np.ndarray) -> np.ndarray:
    """(wells, steps, series) from (steps, series, wells)."""
    steps, series, wells = values.shape
    return values.reshape(steps * series, wells).T.copy().reshape(wells, steps, series)


def _turned(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1).T.copy()


def fading_years(years: np.ndarray) -> np.ndarray:
    """How many years' worth of a trend have come about so long after the last reading."""
    return -TREND_YEARS * np.expm1(-years / TREND_YEARS)


def time_scales(timeline: Timeline) -> np.ndarray:
    """Of the reservoirs, in steps."""
    return distinct_steps(TIME_SCALES_DAYS, timeline)


def distinct_steps(days: tuple[int, ...], timeline: Timeline) -> np.ndarray:
    """Time scales in steps. Those much shorter than a step cannot be told apart, so only one of them is kept."""
    steps = np.array(days) / timeline.step_days
    return steps[max(int((steps < 0.75).sum()) - 1, 0) :]
