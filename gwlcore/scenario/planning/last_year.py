"""The year that a plan judges, and how low each well may fall in it.

One rule serves every well. Its *assured level* is the one that it stays above through that whole year, with the
chosen confidence. That allows for the weather of past years, the model's own error, and the band of a cut's effect.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri, stdtrit

from gwlcore.forcing.schedule import Places, Schedule
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.timeline import DAY

if TYPE_CHECKING:
    from gwlcore.scenario.whatif import WhatIf

PATHS = 60
"""At least so many courses of the year are drawn: each member several times, with other errors."""
LASTING_ERROR = 0.5
"""The share of the error's variance that holds all year. The rest comes and goes, and so deepens the year's low."""
ERROR_MEMORY_YEARS = 0.25
FEWEST_DEGREES, MOST_DEGREES = 3, 10
"""Of Student's t. Few past years make for heavy tails, and no number of them rules out a worse one."""
BAND_EDGE = 0.9
UNTESTED_SPREAD, TESTING_VARIATION = 1.1, 0.05
"""The most of `untested`, and the variation of yearly pumping that halves it. In simulated plains with steady
totals, the lasting effect was a third of the fitted one."""
TINY_M = 1e-9
USUAL_SWINGS, UNSEEN_SPREAD = 1.5, 0.25
"""Drawdown counts as growing once it passes its worst by these multiples of its own change from year to year, and
of the level's spread. Otherwise one unlucky well would cut steady pumping."""


class Lows(NamedTuple):
    """A value per well, in metres."""

    expected: np.ndarray
    """The lowest point of the central course."""
    assured: np.ndarray
    step: np.ndarray
    """Where in the year the assured level is lowest."""
    slope: np.ndarray
    """How much of a further rise there would be assured."""


class LastYear:
    """The last of so many `years` past the record. It is dear to make, and the same for any goal and confidence."""

    def __init__(self, whatif: WhatIf, years: int) -> None:
        self.whatif, self.years, study = whatif, years, whatif.study
        per_year = study.timeline.per_year
        self.steps = np.arange(whatif.length(years) - per_year, whatif.length(years))
        edges = study.timeline.resized(whatif.length(years)).edges
        self.days = pd.Timestamp(edges[-1 - per_year]), pd.Timestamp(edges[-1] - DAY)
        """Its first and its last."""
        self.level = np.full((len(study.wells), per_year), np.nan)
        """(wells, steps) the central course without a cut."""
        self.typical, self.spread = np.full((2, len(study.wells)), np.nan)
        """The median of the year's lowest level, and its spread downward."""
        self.members = whatif.unedited.forcing(unedited := Scenario(years=years)).members
        for wells in chunks(study.modelled, max(PATHS // 2, self.members) * per_year):
            self.level[wells] = level = whatif.baseline(years, wells, self.steps)
            members, error = (
                part(years, wells, self.steps) for part in (whatif.members, whatif.baseline_error)
            )
            self.typical[wells], spread = _year_low(members, error)
            # The outlook's band was calibrated on the record, and a plan may not be surer than that.
            edge = np.fmin.reduce(
                level - whatif.unedited.reach(unedited, wells, self.steps, BAND_EDGE)[0], axis=1
            )
            self.spread[wells] = np.fmax(spread, (self.typical[wells] - edge) / self.score(BAND_EDGE))
        self._lowest = self.level.min(axis=1)

    def margin(self, confidence: float) -> np.ndarray:
        """(wells,) how far the assured level lies below the central course's lowest, without a cut."""
        return np.hypot(*self._doubts(confidence))

    def lows(self, scenario: Scenario, confidence: float, wells: np.ndarray) -> Lows:
        """Under the scenario's quotas. A well that has no number for them keeps its course."""
        level, (weather, recovery) = self.level[wells], self._doubts(confidence)[:, wells, None]
        rise, band = np.zeros((2, *level.shape))
        if any(share != 100 for _, share in scenario.plan):
            effect = self.whatif.effect(scenario, wells, self.steps, confidence)
            rise, band = np.nan_to_num([effect.value, effect.value - effect.low])
            # Two log-normal spreads add as squares.
            own = -np.log1p(-(band / rise.clip(TINY_M)).clip(0, 1 - TINY_M))
            both = np.hypot(own, ndtri(confidence) * self.untested[wells, None])
            band = np.maximum(band, rise * -np.expm1(-both))
        margin = np.hypot(weather, recovery + band)
        assured, slope = level + rise - margin, 1 - (recovery + band) * band / (rise * margin).clip(TINY_M)
        worst = np.arange(len(wells)), assured.argmin(axis=1)
        return Lows((level + rise).min(axis=1), assured[worst], worst[1], slope[worst])

    def _doubts(self, confidence: float) -> np.ndarray:
        """(2, wells) the margin for weather and error, and for a recovery that is as `untested` as a cut."""
        weather = self._lowest - self.typical + self.score(confidence) * self.spread
        return np.array([weather.clip(0), self._recovery * -np.expm1(-ndtri(confidence) * self.untested)])

    @cached_property
    def _recovery(self) -> np.ndarray:
        """(wells,) how far pumping's part of the level is to rise from the last recorded year, without a cut."""
        whatif, wells = self.whatif, np.arange(len(self.spread))
        recorded = np.arange(max(whatif.record - len(self.steps), 0), whatif.record)
        before, after = (
            whatif.pumping.pumping_part(wells, steps).mean(axis=1) for steps in (recorded, self.steps)
        )
        return np.nan_to_num(after - before).clip(0)

    def score(self, confidence: float) -> float:
        """How many spreads it takes to be that sure."""
        return stdtrit(np.clip(self.members - 1, FEWEST_DEGREES, MOST_DEGREES), confidence)

    @cached_property
    def untested(self) -> np.ndarray:
        """(wells,) a further spread of the logarithm of a cut's effect, where the zone's yearly pumping has hardly
        varied. Changes from month to month show what a cut does at first, and not what it comes to in years."""
        schedule, per_year = self.whatif.pumping.schedule, self.whatif.study.timeline.per_year
        record = _extraction(schedule, schedule.record)[:, schedule.first :]
        yearly = record[:, record.shape[1] % per_year :].reshape(len(record), -1, per_year).sum(axis=-1)
        mean, deviation = mean_and_deviation(np.vstack([yearly, yearly.sum(axis=0)]))
        # A well in a zone without pumps feels the whole study's.
        varied = (deviation / mean.clip(TINY_M))[np.where(mean > 0, np.arange(len(mean)), -1)][
            schedule.well_zones
        ]
        return UNTESTED_SPREAD * self.years / (self.years + 1) / (1 + (varied / TESTING_VARIATION) ** 2)

    @cached_property
    def pumped(self) -> np.ndarray:
        """(zones,) what is extracted in the year without a cut, in the study's unit."""
        return _extraction(self.whatif.pumping.schedule, self.steps[-1] + 1)[:, self.steps].sum(axis=1)

    @cached_property
    def deepening(self) -> np.ndarray:
        """(wells,) how much further pumping draws each well down in this year than it ever has, beyond what steady
        pumping would. It is negative where the worst is past, and zero where pumping explains nothing."""
        whatif, per_year = self.whatif, self.whatif.study.timeline.per_year
        first = min(whatif.first + (whatif.record - whatif.first) % per_year, whatif.record - per_year)
        past, deepening = np.arange(max(first, 0), whatif.record), np.zeros(len(self.spread))
        for wells in chunks(np.flatnonzero(whatif.pumping.numbered), len(past)):
            part = whatif.pumping.pumping_part(wells, np.r_[past, self.steps])
            yearly = part.reshape(len(wells), -1, per_year).min(axis=-1)
            # About their mean, so that a steady decline does not excuse itself.
            swing = mean_and_deviation(np.diff(yearly[:, :-1], axis=1))[1]
            unseen = np.hypot(USUAL_SWINGS * swing, UNSEEN_SPREAD * self.spread[wells])
            deepening[wells] = yearly[:, :-1].min(axis=1) - yearly[:, -1] - unseen
        return deepening


def _extraction(schedule: Schedule, steps: int) -> np.ndarray:
    """(zones, steps) without a cut. Injection is left out, since no quota touches it."""
    extracts, totals = schedule.groups["sign"].to_numpy() > 0, np.zeros((len(schedule.zones), steps))
    zones = schedule.zones.get_indexer(schedule.groups["zone"])
    np.add.at(totals, zones[extracts], schedule.base(Places(), steps)[extracts])
    return totals


def _year_low(members: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median and the lower spread of the lowest level, from (wells, members, steps) and (wells, steps)."""
    count, steps = members.shape[1:]
    kept, repeats = np.exp(-1 / (ERROR_MEMORY_YEARS * steps)), -(-PATHS // (2 * count))
    noise = np.random.default_rng(0).normal(size=(2 * steps, repeats, count))
    noise = lfilter([1], [1, -kept], noise, axis=0)[steps:]
    # In mirrored pairs of unit spread, so that so few draws are fair at every step.
    noise = np.concatenate([noise, -noise], axis=1)
    noise *= np.sqrt(1 - LASTING_ERROR) / noise.std(axis=(1, 2), keepdims=True)
    lows = np.full((len(members), 2 * repeats, count), np.inf)
    for step in range(steps):
        np.minimum(lows, members[:, None, :, step] + error[:, step, None, None] * noise[step], out=lows)
    lows = lows.reshape(len(members), -1)
    typical = np.median(lows, axis=1)
    below = 2 * np.square((typical[:, None] - lows).clip(0)).mean(axis=1)
    at_low = np.take_along_axis(error, members.mean(axis=1).argmin(axis=1)[:, None], 1)[:, 0]
    return typical, np.sqrt(below + LASTING_ERROR * at_low**2)
