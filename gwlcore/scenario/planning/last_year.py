"""The year that a plan judges, and how low each well may fall in it.

One rule serves every well. Its *assured level* is the one that it stays above through that whole year, with the
chosen confidence. That allows for the weather of past years, the model's own error, and the band of a cut's effect.
"""

from __future__ import annotations

from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gwlcore.forcing.schedule import Places, Schedule
from gwlcore.hydrology.drawdown.members import unproven
from gwlcore.run.fitting.lows import stored_lows, t_score
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.timeline import DAY

if TYPE_CHECKING:
    from gwlcore.scenario.whatif import WhatIf

UNPROVEN_GROWTH = 0.2
"""The power of the years by which an `unproven` effect is discounted. Steady totals cannot tell an aquifer that has
settled from one whose storage is running out, and in simulated plains of that kind the band alone fell short."""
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
    """The last of so many `years` past the record. It is the same for any goal and confidence."""

    def __init__(self, whatif: WhatIf, years: int) -> None:
        self.whatif, self.years, study = whatif, years, whatif.study
        per_year = study.timeline.per_year
        self.steps = np.arange(whatif.length(years) - per_year, whatif.length(years))
        edges = study.timeline.resized(whatif.length(years)).edges
        self.days = pd.Timestamp(edges[-1 - per_year]), pd.Timestamp(edges[-1] - DAY)
        """Its first and its last."""
        lows = stored_lows(whatif.unedited.pinned.run, years)
        self.level, self.dip, self.spread = lows.level, lows.dip, lows.spread
        """As in `YearLows`: without a cut."""
        self.members = whatif.unedited.forcing(Scenario(years=years)).members
        self._of_all = lru_cache(8)(partial(self._lows, wells=np.arange(len(study.wells))))

    @cached_property
    def flat(self) -> np.ndarray:
        """(wells,) whether `Run.status` has the well as dry or stuck. That of an upgraded run does not say."""
        status = self.whatif.unedited.run.status().reindex(self.whatif.study.wells.index, columns=["flat"])
        return (status["flat"].notna() & (status["flat"] != "")).to_numpy()

    def margin(self, confidence: float) -> np.ndarray:
        """(wells,) how far the assured level lies below the central course's lowest, without a cut."""
        return self._weather_margin(confidence) + self.unproven * self._recovery

    def lows(self, scenario: Scenario, confidence: float, wells: np.ndarray) -> Lows:
        """Under the scenario's quotas. A well that has no number for them keeps its course."""
        if 2 * len(wells) < len(self.level):
            return self._lows(scenario, confidence, wells)
        # Every goal asks what a full stop does, and a plan's last check is asked for again by its map.
        return Lows(*(values[wells] for values in self._of_all(scenario, confidence)))

    def _lows(self, scenario: Scenario, confidence: float, wells: np.ndarray) -> Lows:
        level, unproven = self.level[wells], self.unproven[wells, None]
        rise, band = np.zeros((2, *level.shape))
        if any(share != 100 for _, share in scenario.plan):
            effect = self.whatif.effect(scenario, wells, self.steps, confidence, baseline=level)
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
        return unproven(felt, len(self.steps))[schedule.well_zones]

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
        return t_score(self.members, confidence)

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
