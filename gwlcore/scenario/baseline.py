"""The one course of levels that every scenario departs from, and what other weather does to it.

Up to the map's date it is the readings, with the model's simulation across their gaps. From there on it is the
ensemble's outlook, which hands over to the free run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from gwlcore.forcing.basis import WeatherBasis
from gwlcore.forcing.forcing import Forcing, map_step
from gwlcore.hydrology.ground import ceiling
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.fitting.future import Future
from gwlcore.run.folder import Run
from gwlcore.run.storage.baseline import outlook_forcing
from gwlcore.run.storage.cache import Pinned
from gwlcore.run.storage.gaps import Gaps, stored_gaps
from gwlcore.scenario.effect import CONFIDENCE, Effect
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks

if TYPE_CHECKING:
    from gwlcore.evaluation.prospect import Prospect

RESPONSE_ERROR = 0.3
"""Relative spread of a well's response to other weather. See docs/methods/scenarios.md."""
KEPT_BLOCKS = 12
"""Runs of the model, of up to 6 MB each. A page asks for each one several times."""
MAP_SHARE = 0.05
"""From this share of the wells on, one date is run for all of them, which the next question will want too."""


class Baseline:
    """Wells are rows of the study, and steps are positions on its timeline, carried on."""

    def __init__(self, run: Run, model: str = ENSEMBLE) -> None:
        self.run, self.model, self.study = run, model, run.modelled_study()
        self.pinned = Pinned(run)
        self.origin = map_step(self.study)
        """The step of the map's date."""
        self.ceiling = ceiling(self.study)
        """(wells,) the ground, for a water table; infinite for other wells."""
        self._forcings = lru_cache(16)(self._forcing)
        self._prospects = lru_cache(KEPT_BLOCKS)(self._prospect)

    @cached_property
    def future(self) -> Future:
        return Future(self.pinned.run, self.model)

    def forcing(self, scenario: Scenario) -> Forcing:
        """To the scenario's end, and for a year at least, so that the driest year is the same on every page."""
        return self._forcings(scenario.weather_alone())

    def outlook_basis(self, scenario: Scenario) -> WeatherBasis:
        """The scenario's weather, as far as the outlook goes."""
        return replace(self.forcing(scenario), steps=self.run.settings.horizon).basis

    def prospect(self, scenario: Scenario, leads: np.ndarray, wells: np.ndarray) -> Prospect:
        """Under the scenario's weather, at rising `leads` after the map's date, for one of the `blocks` of wells."""
        return self._prospects(
            scenario.weather_alone(), leads.astype(int).tobytes(), wells.astype(int).tobytes()
        )

    def blocks(self, scenario: Scenario, wells: np.ndarray, leads: np.ndarray) -> list[np.ndarray]:
        """They are the same under any weather, so that an edit finds the outlook's run of each already made."""
        return chunks(wells, self.forcing(Scenario(years=scenario.years)).members * len(leads))

    def level(self, years: int, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(wells, steps). NaN for a well that is not modelled."""
        level = self._ahead(_level, Scenario(years=years), wells, steps, 1)[0]
        level[:, steps <= self.origin] = self._past(wells, steps[steps <= self.origin])[0]
        return level

    def reach(
        self, scenario: Scenario, wells: np.ndarray, steps: np.ndarray, confidence: float
    ) -> np.ndarray:
        """(2, wells, steps) how far the band of the level under the scenario's weather reaches down and up."""
        reach = self._ahead(_reach(confidence), scenario, wells, steps, 2)
        past = steps <= self.origin
        reach[:, :, past] = NormalDist().inv_cdf(confidence) * self._past(wells, steps[past])[1]
        return reach

    def weather_effect(
        self, scenario: Scenario, wells: np.ndarray, steps: np.ndarray, confidence: float = CONFIDENCE
    ) -> Effect:
        """The band is that of the model's response. It widens as the level leaves the well's record."""
        value, size, level = self._ahead(_departure, scenario, wells, steps, 3)
        lowest, highest = self.extremes[:, wells, None]
        beyond = np.abs(level - level.clip(lowest, highest)) / (highest - lowest)
        # At a relative half-width of 1 the band reaches zero, and less rain must not be said to raise a level.
        towards = min(NormalDist().inv_cdf(confidence) * RESPONSE_ERROR, 1) * (1 + np.nan_to_num(beyond))
        half = np.minimum(towards, 1) * size
        low, high = value - half, value + half
        if scenario.weather is None and not scenario.warming:
            low, high = (
                edge.clip(*((None, 0) if scenario.rain < 100 else (0, None))) for edge in (low, high)
            )
        answer = np.where(steps > self.origin, [value, low, high], 0)
        answer[:, self.weather_reasons[wells] != ""] = np.nan
        return Effect(*answer)

    @cached_property
    def weather_reasons(self) -> np.ndarray:
        """(wells,) why other weather gives each well no number, or ""."""
        excluded = self.study.wells["excluded"].to_numpy(object)
        fitted = np.zeros(len(excluded), bool)
        fitted[self.study.modelled] = self.future.start.responds
        unfitted = np.where(
            fitted, "", "This well has too few readings, or no weather, to show a response to it."
        )
        return np.where(excluded != "", "This well is not modelled: " + excluded + ".", unfitted)

    @cached_property
    def extremes(self) -> np.ndarray:
        """(2, wells) the lowest and the highest reading, a centimetre apart at least."""
        lowest, highest = (extreme.reduce(self.study.observed, axis=1) for extreme in (np.fmin, np.fmax))
        return np.array([lowest, np.maximum(highest, lowest + 0.01)])

    def _forcing(self, weather: Scenario) -> Forcing:
        if weather.edits_weather:
            return weather.forcing(self._forcings(Scenario(years=weather.years)))
        return outlook_forcing(self.study, self.run.settings.horizon, weather.years)

    def _ahead(
        self, measure: Measure, scenario: Scenario, wells: np.ndarray, steps: np.ndarray, parts: int
    ) -> np.ndarray:
        """(parts, wells, steps), which is NaN up to the map's date."""
        answer = np.full((parts, len(wells), len(steps)), np.nan)
        rows = np.flatnonzero(self.study.wells["excluded"].to_numpy()[wells] == "")
        columns = np.flatnonzero(steps > self.origin)
        if not len(rows) or not len(columns):
            return answer
        modelled = self.study.modelled
        leads, order = np.unique(steps[columns] - self.origin, return_inverse=True)
        whole = len(leads) == 1 and len(rows) >= MAP_SHARE * len(modelled)
        run, places = (modelled, modelled.searchsorted(wells[rows])) if whole else (wells[rows], slice(None))
        blocks = []
        for part in self.blocks(scenario, run, leads):
            unedited = partial(self.prospect, Scenario(years=scenario.years), leads, part)
            blocks.append(np.asarray(measure(self.prospect(scenario, leads, part), unedited)))
        answer[:, rows[:, None], columns] = np.concatenate(blocks, axis=1)[:, places][..., order]
        return answer

    def _prospect(self, weather: Scenario, leads: bytes, wells: bytes) -> Prospect:
        found = self.future.under(self.forcing(weather), np.frombuffer(leads, int), np.frombuffer(wells, int))
        if weather.rain == 100 and not weather.warming:
            return found
        # The bands were calibrated on weather that has occurred, which scaled rain or warmth has not.
        unscaled = self._prospects(replace(weather, rain=100, warming=0), leads, wells)
        error = RESPONSE_ERROR * (found.level - unscaled.level)
        return replace(found, error=np.hypot(found.error, error), scale=np.hypot(found.scale, error))

    def _past(self, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(2, wells, steps) level and error, up to the map's date."""
        modelled = self.study.wells["excluded"].to_numpy()[wells, None] == ""
        level = np.where(modelled, self.study.observed[np.ix_(wells, steps)], np.nan)
        past = np.array([level, 0 * level])
        rows, columns = np.nonzero(np.isnan(level) & modelled)
        if len(rows):
            past[:, rows, columns] = self._gaps.at(wells[rows], steps[columns])
        return past

    @cached_property
    def _gaps(self) -> Gaps:
        return stored_gaps(self.pinned.run)


Measure = Callable[["Prospect", Callable[[], "Prospect"]], Sequence[np.ndarray] | np.ndarray]
"""Takes some wells' prospect under a scenario's weather, and a way to get it under the outlook's."""


def _level(edited: Prospect, _: object) -> list[np.ndarray]:
    return [edited.level]


def _reach(confidence: float) -> Measure:
    return lambda edited, _: [
        edited.level - edited.quantile(1 - confidence),
        edited.quantile(confidence) - edited.level,
    ]


def _departure(edited: Prospect, unedited: Callable[[], Prospect]) -> list[np.ndarray]:
    """The effect, the size that its error is in proportion to, and the level. A year that ends up like the
    median one is still in doubt by as much as other years differ from it."""
    outlook = unedited()
    value = edited.level - outlook.level
    return [value, np.hypot(value, (edited.members - outlook.members).std(axis=1)), edited.level]
