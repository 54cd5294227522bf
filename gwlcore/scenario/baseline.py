"""The one course of levels that every scenario departs from, and what other weather does to it.

Up to the map's date it is the readings, with the model's simulation across their gaps. From there on it is the
ensemble's outlook, which hands over to the free run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from gwlcore.forcing.forcing import Forcing, map_step
from gwlcore.hydrology.ground import ceiling
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.run.fitting.future import Future, open_future
from gwlcore.run.folder import Run
from gwlcore.scenario.effect import CONFIDENCE, Effect
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks, mean_and_deviation

if TYPE_CHECKING:
    from gwlcore.evaluation.prospect import Prospect
    from gwlcore.models.base import Model

RESPONSE_ERROR = 0.3
"""Relative spread of a well's response to other weather. See docs/methods/scenarios.md."""
KEPT_VALUES = 500_000
"""Answers of up to so many wells times steps are kept, since a page asks for each of them several times."""


class Baseline:
    """Wells are rows of the study, and steps are positions on its timeline, carried on."""

    def __init__(self, run: Run, model: str = ENSEMBLE) -> None:
        self.run, self.model, self.study = run, model, run.modelled_study()
        self.origin = map_step(self.study)
        """The step of the map's date."""
        self.ceiling = ceiling(self.study)
        """(wells,) the ground, for a water table; infinite for other wells."""
        self._blocks = chunks(self.study.modelled, len(self.study.timeline))
        self._bridged, self._forcings = cache(self._bridge), lru_cache(16)(self._forcing)
        self._kept = lru_cache(12)(
            lambda measure, weather, *rows: self._measured(
                measure, weather, *(np.frombuffer(one, int) for one in rows)
            )
        )

    @cached_property
    def future(self) -> Future:
        return open_future(self.run, self.run.settings.horizon, model=self.model)

    def forcing(self, scenario: Scenario) -> Forcing:
        """To the scenario's end, and for a year at least, so that the driest year is the same on every page."""
        return self._forcings(scenario.weather_alone())

    def level(self, years: int, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(wells, steps). NaN for a well that is not modelled."""
        level = self._ahead(_level, Scenario(years=years), wells, steps, 1)[0]
        level[:, steps <= self.origin] = self._past(wells, steps[steps <= self.origin])[0]
        return level

    def error(self, years: int, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(wells, steps) standard deviation of the level about each member: zero at a reading."""
        error = self._ahead(_error, Scenario(years=years), wells, steps, 1)[0]
        error[:, steps <= self.origin] = self._past(wells, steps[steps <= self.origin])[1]
        return error

    def members(self, years: int, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(wells, members, steps) the level under each member's weather."""
        count = self.forcing(scenario := Scenario(years=years)).members
        members = self._ahead(_members, scenario, wells, steps, count)
        members[:, :, steps <= self.origin] = self._past(wells, steps[steps <= self.origin])[0]
        return members.swapaxes(0, 1)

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
        lowest, highest = self._extremes[:, wells, None]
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
        fitted[self.future.wells] = self.future.responds
        unfitted = np.where(
            fitted, "", "This well has too few readings, or no weather, to show a response to it."
        )
        return np.where(excluded != "", "This well is not modelled: " + excluded + ".", unfitted)

    @cached_property
    def _extremes(self) -> np.ndarray:
        lowest, highest = (extreme.reduce(self.study.observed, axis=1) for extreme in (np.fmin, np.fmax))
        return np.array([lowest, np.maximum(highest, lowest + 0.01)])

    def _forcing(self, weather: Scenario) -> Forcing:
        if weather.edits_weather:
            return weather.forcing(self._forcings(Scenario(years=weather.years)))
        timeline = self.study.timeline
        steps = len(timeline) + max(weather.years, 1) * timeline.per_year - 1 - self.origin
        return Forcing.outlook(self.study, max(steps, self.run.settings.horizon))

    def _ahead(
        self, measure: Measure, scenario: Scenario, wells: np.ndarray, steps: np.ndarray, parts: int
    ) -> np.ndarray:
        """(parts, wells, steps), which is NaN up to the map's date."""
        answer = np.full((parts, len(wells), len(steps)), np.nan)
        rows = np.flatnonzero(self.study.wells["excluded"].to_numpy()[wells] == "")
        columns = np.flatnonzero(steps > self.origin)
        if len(rows) and len(columns):
            asked, weather = (wells[rows].astype(int), steps[columns].astype(int)), scenario.weather_alone()
            if answer.size <= KEPT_VALUES:
                found = self._kept(measure, weather, *(part.tobytes() for part in asked))
            else:
                found = self._measured(measure, weather, *asked)
            answer[:, rows[:, None], columns] = found
        return answer

    def _measured(
        self, measure: Measure, weather: Scenario, wells: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        forcing, outlook = self.forcing(weather), self.forcing(Scenario(years=weather.years))
        leads, order = np.unique(steps - self.origin, return_inverse=True)

        def blocks() -> Iterator[np.ndarray]:
            for part in chunks(wells, forcing.members * len(leads)):
                edited = self.future.under(forcing, leads, part)
                yield np.asarray(measure(edited, lambda part=part: self.future.under(outlook, leads, part)))

        return np.concatenate(list(blocks()), axis=1)[..., order]

    def _past(self, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(2, wells, steps) level and error. The model is run only for a block of wells with a gap there."""
        modelled = self.study.wells["excluded"].to_numpy()[wells] == ""
        level = np.where(modelled[:, None], self.study.observed[np.ix_(wells, steps)], np.nan)
        past, gaps = np.array([level, 0 * level]), np.isnan(level) & modelled[:, None]
        for number, block in enumerate(self._blocks):
            if len(rows := np.flatnonzero(gaps.any(axis=1) & np.isin(wells, block))):
                datum, bridged = self._bridged(number)
                own = np.searchsorted(block, wells[rows])
                found = bridged[:, own[:, None], steps].astype(float)
                found[0] += datum[own, None]
                past[:, rows] = np.where(gaps[rows], found, past[:, rows])
        return past

    def _bridge(self, block: int) -> tuple[np.ndarray, np.ndarray]:
        """Each well's mean, and the (2, wells, steps) level above it and its error, in single precision."""
        wells, study = self._blocks[block], self.study.resized(self.origin + 2)
        observed = study.observed[wells]
        # The outlook's first step is where a well that has not been read lately must arrive.
        steps, levels = self._first_outlook[:, wells]
        arriving = np.flatnonzero((steps > study.latest[wells]) & (steps <= self.origin + 1))
        anchors = observed.copy()
        anchors[arriving, steps[arriving].astype(int)] = levels[arriving]
        level, error = bridged(observed, anchors, self._response.simulate(study, wells))
        datum = mean_and_deviation(observed)[0]
        return datum, np.array([level - datum[:, None], error], np.float32)

    @cached_property
    def _first_outlook(self) -> np.ndarray:
        """(2, wells) the step and the level of the outlook's first lead."""
        rows = self.run.outlook(self.model, lead=1, columns=["well_id", "date", "level_m"])
        rows["date"] = self.study.timeline.resized(self.origin + 2).locate(rows["date"].to_numpy())
        return rows.set_index("well_id").reindex(self.study.wells.index).to_numpy(float).T

    @cached_property
    def _response(self) -> Model:
        return self.run.load_model(RESPONSE)


def bridged(
    observed: np.ndarray, anchors: np.ndarray, simulated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(wells, steps) levels that follow the simulation from one anchor to the next, and their standard error.

    What the simulation misses is taken for a random walk from the nearest reading, up to its own spread.
    """
    simulated, steps = np.nan_to_num(simulated), np.arange(observed.shape[1])
    level, error = np.empty((2, *observed.shape))
    for row, missed in enumerate(anchors - simulated):
        known, read = np.flatnonzero(np.isfinite(missed)), np.flatnonzero(np.isfinite(observed[row]))
        level[row] = simulated[row] + np.interp(steps, known, missed[known])
        after = np.searchsorted(read, steps).clip(max=len(read) - 1)
        apart = np.minimum(np.abs(read[after] - steps), np.abs(steps - read[(after - 1).clip(0)]))
        per_step = np.square(np.diff(missed[read])).sum() / max(read[-1] - read[0], 1)
        error[row] = np.sqrt(np.minimum(per_step * apart, 2 * missed[read].var()))
    return level, error


Measure = Callable[["Prospect", Callable[[], "Prospect"]], Sequence[np.ndarray] | np.ndarray]
"""Takes some wells' prospect under a scenario's weather, and a way to get it under the outlook's."""


def _level(edited: Prospect, _: object) -> list[np.ndarray]:
    return [edited.level]


def _error(edited: Prospect, _: object) -> list[np.ndarray]:
    return [edited.error]


def _members(edited: Prospect, _: object) -> np.ndarray:
    return edited.members.swapaxes(0, 1)


@cache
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
