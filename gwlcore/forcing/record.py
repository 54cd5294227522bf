"""The whole record of the drivers, and the past years that can follow an origin."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gwlcore.study.study import WEATHER, Driver, Study
from gwlcore.study.timeline import Timeline

RAIN, TEMPERATURE, EVAPORATION = WEATHER
YEAR_DAYS = 365.2425
MOST_YEARS = 100
"""Bounds the cost of a member run. An older climate is hardly today's."""
RECORDED_SHARE = 0.8
"""Of a year's steps, for it to be a member. The rest hold the seasonal normal."""
SAMPLED_ROWS = 200
"""Enough wells to tell what holds for the network."""
FEWEST_TREND_YEARS = 20
"""Over less, a trend of the climate cannot be told from a run of warm years."""
SLOW_CORRELATION = 0.5
"""A driver whose yearly means follow each other this closely is a state or a policy, and not weather."""


@dataclass(frozen=True)
class Record:
    """Positions count from the record's first step: step `t` of the study is at `before + t`."""

    study: Study
    end: int
    """The study's step before which positions are needed. Past the record they hold normals."""

    @cached_property
    def before(self) -> int:
        return max((driver.earlier.shape[1] for driver in self.study.drivers.values()), default=0)

    @cached_property
    def timeline(self) -> Timeline:
        later = max((driver.later.shape[1] for driver in self.study.drivers.values()), default=0)
        steps = max(len(self.study.timeline) + later, self.end)
        return self.study.timeline.resized(steps).earlier(self.before)

    @property
    def year(self) -> float:
        """Steps in a year, with the fraction that keeps weeks and days in step with the calendar."""
        timeline = self.study.timeline
        return YEAR_DAYS / timeline.step_days if timeline.step in ("day", "week") else timeline.per_year

    def series(self, name: str, wells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(wells or 1, positions) values, and whether each is a record."""
        driver, steps = self.study.drivers[name], len(self.study.timeline)
        normals, within = _rows(driver.normals, wells), slice(self.before, self.before + steps)
        values = np.empty((len(normals), len(self.timeline)), np.float32)
        recorded = np.zeros(values.shape, bool)
        for outside in (slice(within.start), slice(within.stop, None)):
            values[:, outside] = normals[:, self.timeline.season[outside]]
        for first, part in (
            (self.before - driver.earlier.shape[1], driver.earlier),
            (self.before + steps, driver.later),
        ):
            span, own = slice(first, first + part.shape[1]), _rows(part, wells)
            recorded[:, span] = np.isfinite(own + values[:, span])
            values[:, span] = np.where(recorded[:, span], own, values[:, span])
        values[:, within], recorded[:, within] = _rows(driver.values, wells), ~_rows(driver.filled, wells)
        return values, recorded

    @cached_property
    def latitudes(self) -> np.ndarray:
        return latitudes(self.study, np.arange(len(self.study.wells)))

    @cached_property
    def main(self) -> str | None:
        """The driver whose record decides which steps count as recorded."""
        return next((name for name in (*WEATHER, *self.study.drivers) if name in self.study.drivers), None)

    @cached_property
    def recorded(self) -> np.ndarray:
        """(positions,) True where most of the wells that have the main driver have a record of it."""
        if self.main is None:
            return np.zeros(len(self.timeline), bool)
        return self.series(self.main, self.sample(self.main))[1].mean(axis=0) >= 0.5

    def sample(self, name: str) -> np.ndarray:
        """Some of the wells that have this driver."""
        having = np.flatnonzero(np.isfinite(self.study.drivers[name].normals[:, 0]))
        return having[:: -(-len(having) // SAMPLED_ROWS)] if len(having) else np.zeros(1, int)

    def past_years(self, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(origins, years) how many years back each whole recorded year before an origin begins, latest first;
        and (origins,) how many there are. The rest of a row is padding."""
        back = np.arange(1, min(int((self.before + origins.max()) / self.year) + 1, MOST_YEARS) + 1)
        first = self.before + origins[:, None] + 1 - self.shift(back)
        counted, steps = np.r_[0, np.cumsum(self.recorded)], int(self.year)
        whole = counted[(first + steps).clip(0)] - counted[first.clip(0)] >= RECORDED_SHARE * steps
        whole &= first >= 0
        counts = whole.sum(axis=1)
        return back[np.argsort(~whole, axis=1, kind="stable")][:, : max(counts.max(), 1)], counts

    def shift(self, years: np.ndarray | int) -> np.ndarray:
        """The steps in this many years."""
        return np.rint(np.multiply(years, self.year)).astype(int)

    @cached_property
    def trends(self) -> dict[str, float]:
        """Per step, over the years before the validation period: of temperature in °C, and of evaporation as a share.

        They bring a past year to today's climate. Each is shrunk by its own uncertainty.
        """
        trends, steps, end = {}, int(self.year), self.before + self.study.split.validation_from
        for name in self.study.drivers.keys() & {TEMPERATURE, EVAPORATION}:
            values, recorded = (part.mean(axis=0) for part in self.series(name, self.sample(name)))
            starts = min(end, len(values)) - self.shift(np.arange(1, MOST_YEARS + 1))
            years = starts[starts >= 0, None] + np.arange(steps)
            years = years[recorded[years].mean(axis=1) >= RECORDED_SHARE]
            if len(years) >= FEWEST_TREND_YEARS and np.ptp(means := values[years].mean(axis=1, dtype=float)):
                (slope, _), covariance = np.polyfit(years[:, 0], means, 1, cov=True)
                slope *= max(1 - covariance[0, 0] / slope**2, 0)
                trends[name] = float(slope / (means.mean() if name == EVAPORATION else 1))
        return trends

    @cached_property
    def habits(self) -> dict[str, tuple[float, bool]]:
        """For drivers other than weather: the share of a departure from normal that is left a step later, and
        whether the driver is slow. Both come from the training period."""
        others = (name for name in self.study.drivers if name not in WEATHER)
        return {name: self._habit(self.study.drivers[name], self.sample(name)) for name in others}

    def _habit(self, driver: Driver, wells: np.ndarray) -> tuple[float, bool]:
        timeline = self.study.timeline
        departure = (driver.at(wells) - driver.normal_at(wells, timeline))[
            :, : self.study.split.validation_from
        ]
        years = departure.shape[1] // timeline.per_year
        means = (
            departure[:, : years * timeline.per_year].reshape(len(wells), years, timeline.per_year).mean(-1)
        )
        return _autocorrelation(departure), years < 4 or _autocorrelation(means) > SLOW_CORRELATION


def latitudes(study: Study, wells: np.ndarray) -> np.ndarray:
    """Without a position, the network's latitude; without any, 45° in the hemisphere that the seasons show."""
    known = study.wells["lat"]
    if known.notna().any():
        return known.fillna(known.median()).to_numpy(float)[wells]
    normals = study.drivers[TEMPERATURE].normals
    return np.full(len(wells), 45 * np.sign(np.nansum(normals[:, normals.shape[1] // 2] - normals[:, 0])))


def _rows(values: np.ndarray, wells: np.ndarray) -> np.ndarray:
    return values if len(values) == 1 else values[wells]


def _autocorrelation(series: np.ndarray) -> float:
    """A series that never moves counts as one that lasts."""
    series = np.nan_to_num(series - series.mean(axis=1, keepdims=True))
    variance = np.mean(series**2)
    return float(np.clip(1 - np.mean(np.diff(series) ** 2) / (2 * variance), 0, 1)) if variance > 0 else 1.0
