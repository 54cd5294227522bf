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
from scipy.special import stdtrit

from gwlcore.forcing.schedule import Places, Schedule
from gwlcore.hydrology.drawdown.members import LASTING_ERROR, lasting_errors
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.timeline import DAY

if TYPE_CHECKING:
    from gwlcore.scenario.whatif import WhatIf

PATHS = 60
"""At least so many courses of the year are drawn: each member several times, with other errors."""
ALL_YEAR_ERROR = 0.5
"""The share of the error's variance that holds all year. The rest comes and goes, and so deepens the year's low."""
ERROR_MEMORY_YEARS = 0.25
FEWEST_DEGREES, MOST_DEGREES = 3, 10
"""Of Student's t. Few past years make for heavy tails, and no number of them rules out a worse one."""
BAND_EDGE = 0.9
"""The lower edge of the outlook's 80% band."""
FEWEST_YEARS = 10
"""That a well needs for its own yearly lows to bound the model's spread."""
UNPROVEN_GROWTH = 0.4
"""The power of the years by which an `unproven` effect is discounted. In simulated plains with steady totals, the
fitted effect went on growing for years after the true one had settled, and the band alone did not make up for it."""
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
        self.dip, self.spread = np.full((2, len(study.wells)), np.nan)
        """How far the median of the year's lowest level lies below that course's lowest, and its spread downward."""
        self.members = whatif.unedited.forcing(unedited := Scenario(years=years)).members
        for wells in chunks(study.modelled, max(PATHS // 2, self.members) * per_year):
            self.level[wells] = level = whatif.baseline(years, wells, self.steps)
            members, error = (
                part(years, wells, self.steps) for part in (whatif.members, whatif.baseline_error)
            )
            typical, spread = _year_low(members, error)
            # Within its horizon the outlook's band is calibrated, and may be wider than members and error.
            edge = np.fmin.reduce(
                level - whatif.unedited.reach(unedited, wells, self.steps, BAND_EDGE)[0], axis=1
            )
            spread = np.fmax(spread, (typical - edge) / self.score(BAND_EDGE))
            # The model's error is that of all seasons. A well that is flashy in the wet one has steadier lows.
            share = np.fmin(_change_of_lows(study.observed[wells], per_year, years) / spread.clip(TINY_M), 1)
            self.dip[wells], self.spread[wells] = share * (level.min(axis=1) - typical), share * spread

    def margin(self, confidence: float) -> np.ndarray:
        """(wells,) how far the assured level lies below the central course's lowest, without a cut."""
        return self._weather_margin(confidence) + self.unproven * self._recovery

    def lows(self, scenario: Scenario, confidence: float, wells: np.ndarray) -> Lows:
        """Under the scenario's quotas. A well that has no number for them keeps its course."""
        level, unproven = self.level[wells], self.unproven[wells, None]
        rise, band = np.zeros((2, *level.shape))
        if any(share != 100 for _, share in scenario.plan):
            effect = self.whatif.effect(scenario, wells, self.steps, confidence)
            rise, band = np.nan_to_num([effect.value, effect.value - effect.low])
        counted = self.counted[wells, None]
        margin = np.hypot(self._weather_margin(confidence)[wells, None], counted * band)
        assured = level - unproven * self._recovery[wells, None] + counted * rise - margin
        return Lows((level + rise).min(axis=1), assured.min(axis=1), assured.argmin(axis=1))

    def _weather_margin(self, confidence: float) -> np.ndarray:
        return (self.dip + self.score(confidence) * self.spread).clip(0)

    @cached_property
    def unproven(self) -> np.ndarray:
        """(wells,) from 0 to 1: how little the yearly pumping of the well's zone has varied. Steady totals show only
        a response's first months. What the fit makes of later years, the plan then does not count on."""
        schedule = self.whatif.pumping.schedule
        zones = _extraction(schedule, schedule.record)[:, schedule.first :]
        felt = np.where(zones.any(axis=1, keepdims=True), zones, zones.sum(axis=0))
        return lasting_errors(felt, len(self.steps))[schedule.well_zones] / LASTING_ERROR

    @property
    def counted(self) -> np.ndarray:
        """(wells,) the share of a cut's effect that the plan counts on."""
        return self.years ** (-UNPROVEN_GROWTH * self.unproven)

    @cached_property
    def _recovery(self) -> np.ndarray:
        """(wells,) how far pumping's part of the level is to rise from the last recorded year, without a cut."""
        record, wells = self.whatif.record, np.arange(len(self.spread))
        years = np.arange(max(record - len(self.steps), 0), record), self.steps
        before, after = (self.whatif.pumping.pumping_part(wells, steps).mean(axis=1) for steps in years)
        return np.nan_to_num(after - before).clip(0)

    def score(self, confidence: float) -> float:
        """How many spreads it takes to be that sure."""
        return stdtrit(np.clip(self.members - 1, FEWEST_DEGREES, MOST_DEGREES), confidence)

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
        return np.minimum(deepening, deepening * (1 - self.unproven))


def _extraction(schedule: Schedule, steps: int) -> np.ndarray:
    """(zones, steps) without a cut. Injection is left out, since no quota touches it."""
    extracts, totals = schedule.groups["sign"].to_numpy() > 0, np.zeros((len(schedule.zones), steps))
    zones = schedule.zones.get_indexer(schedule.groups["zone"])
    np.add.at(totals, zones[extracts], schedule.base(Places(), steps)[extracts])
    return totals


def _change_of_lows(observed: np.ndarray, per_year: int, years: int) -> np.ndarray:
    """(wells,) how much the year's lowest reading has changed over spans of up to so many years, as a root mean
    square. That is the error of merely repeating a past low. NaN for a short record."""
    whole = observed[:, observed.shape[1] % per_year :].reshape(len(observed), -1, per_year)
    lows, squares = np.fmin.reduce(whole, axis=-1), np.zeros(len(observed))
    longest = np.isfinite(lows).sum(axis=1) // 2
    for span in range(1, min(years, longest.max()) + 1):
        change = mean_and_deviation(np.square(lows[:, span:] - lows[:, :-span]))[0]
        squares = np.maximum(squares, change * (span <= longest))
    # Past half of the record, it is taken to grow as a random walk does.
    squares *= np.maximum(years / longest.clip(1), 1)
    return np.where((2 * longest >= FEWEST_YEARS) & (squares > 0), np.sqrt(squares), np.nan)


def _year_low(members: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median and the lower spread of the lowest level, from (wells, members, steps) and (wells, steps)."""
    count, steps = members.shape[1:]
    kept, repeats = np.exp(-1 / (ERROR_MEMORY_YEARS * steps)), -(-PATHS // (2 * count))
    noise = np.random.default_rng(0).normal(size=(2 * steps, repeats, count))
    noise = lfilter([1], [1, -kept], noise, axis=0)[steps:]
    # In mirrored pairs of unit spread, so that so few draws are fair at every step.
    noise = np.concatenate([noise, -noise], axis=1)
    noise *= np.sqrt(1 - ALL_YEAR_ERROR) / noise.std(axis=(1, 2), keepdims=True)
    lows = np.full((len(members), 2 * repeats, count), np.inf)
    for step in range(steps):
        np.minimum(lows, members[:, None, :, step] + error[:, step, None, None] * noise[step], out=lows)
    lows = lows.reshape(len(members), -1)
    typical = np.median(lows, axis=1)
    below = 2 * np.square((typical[:, None] - lows).clip(0)).mean(axis=1)
    at_low = np.take_along_axis(error, members.mean(axis=1).argmin(axis=1)[:, None], 1)[:, 0]
    return typical, np.sqrt(below + ALL_YEAR_ERROR * at_low**2)
