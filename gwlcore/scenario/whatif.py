"""A what-if: the baseline, plus what other weather does to it, plus what other pumping does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from gwlcore.errors import UnsupportedError
from gwlcore.forcing.pumping import Change
from gwlcore.forcing.schedule import Schedule
from gwlcore.scenario.baseline import Baseline
from gwlcore.scenario.basin.whatif import BasinWhatIf
from gwlcore.scenario.effect import CONFIDENCE, Effect, Groups, drained
from gwlcore.scenario.implied import Implied, implied, timing
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks
from gwlcore.study.review import counted, pumping_cautions

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.effects import PumpingEffects

Rows = np.ndarray | Sequence[int] | None
NO_PUMPING = "The study has no pumping table, so single wells cannot show what other pumping would do."
UNFELT_ROOM = 8
"""With this many times its own size of room, `drained` takes 0.5% of a rise."""


class WhatIf:
    """Wells are rows of the study, and steps are positions in `dates(years)`. `None` means all.

    One serves any number of threads, and evaluates only what is asked for.
    """

    def __init__(self, baseline: Baseline, open_pumping: Callable[[], PumpingEffects]) -> None:
        self.study = study = baseline.study
        self.unedited = baseline
        self.record = len(study.timeline)
        """The first step past the record."""
        first_reading = int(np.isfinite(study.observed).argmax(axis=1)[study.modelled].min())
        self.first = max(study.pumping.first if study.pumping else 0, first_reading)
        """The first step worth showing: it has levels and, if the study has any, recorded pumping."""
        self.ceiling = baseline.ceiling
        """(wells,) the ground, for a water table; infinite for other wells."""
        self._open_pumping, self._opening = lru_cache(1)(open_pumping), Lock()
        self._reasons = lru_cache(4)(self._reasons_of)
        self._cautions = lru_cache(32)(self._cautions_of)
        self._implied = lru_cache(32)(lambda scenario: implied(self.schedule, scenario))

    def __repr__(self) -> str:
        return f"<WhatIf of {counted(len(self.study.modelled), 'well')} in {self.study.title!r}>"

    @property
    def pumping(self) -> PumpingEffects:
        """Opened when first needed, since it brings torch with it."""
        if self.study.pumping is None:
            raise UnsupportedError("This needs pumping records. Add a pumping table to the study.")
        with self._opening:
            return self._open_pumping()

    @property
    def schedule(self) -> Schedule:
        return self.pumping.schedule

    @cached_property
    def basin(self) -> BasinWhatIf:
        """The answer for whole aquifers, from the supply table's yearly totals."""
        return BasinWhatIf(self.study)

    @cached_property
    def doubts(self) -> list[str]:
        """Where the pumping that every answer rests on is assumed, not recorded."""
        return pumping_cautions(self.study) if self.study.pumping else []

    def length(self, years: int) -> int:
        return self.record + years * self.study.timeline.per_year

    def dates(self, years: int = 0) -> pd.DatetimeIndex:
        return self.study.timeline.resized(self.length(years)).dates

    def baseline(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        """(wells, steps) levels with no edit, in metres: the readings, and then the outlook."""
        return self.unedited.level(years, *self._indices(years, wells, steps))

    def why_no_number(self, scenario: Scenario) -> pd.Series:
        """By `well_id`: why an edited cause has no number there, or ""."""
        return self._reasons(scenario.edits_weather, scenario.edits_pumping)

    def _reasons_of(self, weather: bool, pumping: bool) -> pd.Series:
        excluded = self.study.wells["excluded"].to_numpy(object)
        reasons = np.where(excluded != "", "This well is not modelled: " + excluded + ".", "")
        if weather:
            reasons = self.unedited.weather_reasons
        if pumping:
            own = self.pumping.reasons.to_numpy(object) if self.study.pumping else NO_PUMPING
            reasons = np.where(reasons == "", own, reasons)
        return pd.Series(reasons, self.study.wells.index, str)

    def effect(
        self,
        scenario: Scenario,
        wells: Rows = None,
        steps: Rows = None,
        confidence: float = CONFIDENCE,
        baseline: np.ndarray | None = None,
    ) -> Effect:
        """(wells, steps) scenario minus baseline. Each edge of the band holds with this `confidence`.

        A caller that has the `baseline` of these wells and steps saves running it again.
        """
        rows, columns = self._indices(scenario.years, wells, steps)
        return self._effects(scenario, rows, columns, confidence, baseline)[1]

    def values(self, scenario: Scenario, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        """`effect(...).value`, without the cost of a band."""
        rows, columns = self._indices(scenario.years, wells, steps)
        return self._bounded(scenario.years, rows, columns, *self._values(scenario, rows, columns))

    def mean_effect(self, scenario: Scenario, groups: Groups, steps: Rows = None) -> Effect:
        """(groups, steps) mean over the wells with a number in each row of the mask."""
        columns = self._indices(scenario.years, None, steps)[1]
        numbered = sparse.csr_array(groups, dtype=float).multiply(
            (self.why_no_number(scenario) == "").to_numpy()
        )
        (counted := sparse.csr_array(numbered)).eliminate_zeros()
        sizes, wells = counted.sum(axis=1), np.unique(counted.indices)
        shares = sparse.csc_array(counted / np.maximum(sizes, 1)[:, None])
        blank = np.zeros((len(sizes), len(columns))) + np.where(sizes, 0, np.nan)[:, None]
        mean = Effect(blank, blank, blank)
        if scenario.edits_pumping and self.study.pumping:
            mean = self.pumping.mean_effect(self._changes(scenario), counted, columns)
        weather, lost = np.zeros((3, *blank.shape)), np.zeros(blank.shape)
        for part in chunks(wells, len(columns) * (8 if scenario.edits_weather else 1)):
            if scenario.edits_weather:
                # Wells share their weather and the model's form, so their errors are not taken to cancel.
                effect = self.unedited.weather_effect(scenario, part, columns)
                weather += [shares[:, part] @ edge for edge in (effect.value, effect.low, effect.high)]
            lost += shares[:, part] @ self._lost_to_ground(scenario, part, columns)
        mean += Effect(*weather)
        return Effect(mean.value - lost, mean.low - lost, mean.high - lost)

    def columns(self, scenario: Scenario, wells: Rows = None, steps: Rows = None) -> dict[str, np.ndarray]:
        """The (wells, steps) arrays of `table`, by name."""
        rows, columns = self._indices(scenario.years, wells, steps)
        baseline = self.baseline(scenario.years, rows, columns)
        pumped, effect = self._effects(scenario, rows, columns, CONFIDENCE, baseline)
        # This reach already allows for the model's error under other weather.
        down, up = self.unedited.reach(scenario, rows, columns, CONFIDENCE)
        level, highest = baseline + effect.value, np.maximum(self.ceiling[rows, None], baseline)
        return {
            "baseline_m": baseline,
            "scenario_m": level,
            "effect_m": effect.value,
            "effect_low_m": effect.low,
            "effect_high_m": effect.high,
            "scenario_low_m": level - np.hypot(down, pumped.value - pumped.low),
            "scenario_high_m": np.minimum(level + np.hypot(up, pumped.high - pumped.value), highest),
        }

    def table(self, scenario: Scenario, wells: Rows = None) -> pd.DataFrame:
        """A row per well and date: what `gwl scenario` writes. Levels are heads in metres, and bands hold 90%."""
        return pd.concat(self.table_blocks(scenario, wells), ignore_index=True)

    def table_blocks(self, scenario: Scenario, wells: Rows = None) -> Iterator[pd.DataFrame]:
        steps = np.arange(self.first, self.length(scenario.years))
        dates = self.dates(scenario.years)[steps]
        for part in chunks(self.study.modelled if wells is None else np.asarray(wells), 8 * len(dates)):
            index = pd.MultiIndex.from_product(
                [self.study.wells.index[part], dates], names=["well_id", "date"]
            )
            columns = self.columns(scenario, part, steps)
            yield pd.DataFrame(
                {name: values.ravel() for name, values in columns.items()}, index
            ).reset_index()

    def implied(self, scenario: Scenario) -> Implied:
        """The multiplier of pumping that a scenario implies, and whether it is extreme or an extrapolation."""
        return self._implied(scenario.pumping_alone())

    def notes(self, scenario: Scenario) -> list[str]:
        """What a reader of the answer must know, a sentence each."""
        notes = [*self.timing(scenario), *self.assumptions(scenario)]
        if scenario.edits_pumping and self.study.pumping:
            notes += self.implied(scenario).notes
            notes += self.cautions(scenario)
        if newcomers := len(self.unedited.run.current_study().wells) - len(self.study.wells):
            notes.append(
                f"Left out until the next training: {counted(newcomers, 'well')} that came with an update."
            )
        reasons = self.why_no_number(scenario).iloc[self.study.modelled]
        if len(unnumbered := reasons[reasons != ""]):
            why = unnumbered.mode().iloc[0]
            some = f"There is no number for {len(unnumbered):,} of {counted(len(reasons), 'well')}"
            some += f", such as {(unnumbered == why).idxmax()}"
            notes.append(f"{'No well gets a number' if len(unnumbered) == len(reasons) else some}. {why}")
        return notes

    def cautions(self, scenario: Scenario) -> list[str]:
        """What the effect of the changes of pumping rests on, beyond the record."""
        return list(self._cautions(scenario))

    def _cautions_of(self, scenario: Scenario) -> list[str]:
        if not (scenario.edits_pumping and self.study.pumping):
            return []
        return [*self.pumping.cautions(self._changes(scenario), self.length(scenario.years)), *self.doubts]

    def rewrites_record(self, scenario: Scenario) -> bool:
        now = str(self.study.timeline.edges[-1])
        return any("" < change.start < now for change in self._changes(scenario))

    def timing(self, scenario: Scenario) -> list[str]:
        """Whether the changes of pumping rewrite the past, or start now."""
        return timing(self.study, self._changes(scenario))

    def assumptions(self, scenario: Scenario) -> list[str]:
        """What the scenario takes for the time past the record."""
        if not scenario.years:
            return []
        basis = self.unedited.forcing(scenario).basis
        said = [basis.sentence(), *basis.notes]
        if self.study.pumping:
            said.append("Past the record, the baseline repeats the last year's pumping.")
        if scenario.edits_weather and (self.study.pumping or self.study.supply is not None):
            said.append("Pumping does not follow the weather, though a real drought would raise it.")
        return said

    def _changes(self, scenario: Scenario) -> tuple[Change, ...]:
        return scenario.pumping_changes(self.study.timeline)

    def _effects(
        self,
        scenario: Scenario,
        wells: np.ndarray,
        steps: np.ndarray,
        confidence: float,
        baseline: np.ndarray | None,
    ) -> tuple[Effect, Effect]:
        """The effect of the pumping alone, and with that of the weather, each up to the ground."""
        if scenario.edits_pumping and self.study.pumping:
            free = self.pumping.effect(self._changes(scenario), wells, steps, confidence)
            room = self._room(scenario.years, wells, steps, np.fmax(free.value, free.high), baseline)
            pumped = Effect(*(drained(part, room) for part in (free.value, free.low, free.high)))
        else:
            pumped = Effect(*np.tile(self._nothing(scenario, wells, steps), (3, 1, 1)))
        if not scenario.edits_weather:
            return pumped, pumped
        both = pumped + self.unedited.weather_effect(scenario, wells, steps, confidence)
        return pumped, both.at_most(self._room(scenario.years, wells, steps, both.high, baseline))

    def _values(
        self, scenario: Scenario, wells: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(wells, steps) the effects of pumping and of weather, as if there were no ground."""
        if scenario.edits_pumping and self.study.pumping:
            pumped = self.pumping.values(self._changes(scenario), wells, steps)
        else:
            pumped = self._nothing(scenario, wells, steps)
        weather = (
            self.unedited.weather_effect(scenario, wells, steps).value
            if scenario.edits_weather
            else 0 * pumped
        )
        return pumped, weather

    def _lost_to_ground(self, scenario: Scenario, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(wells, steps) how much of a rise the ground takes off."""
        lost = np.zeros((len(wells), len(steps)))
        if np.isfinite(self.ceiling[wells]).any():
            pumped, weather = self._values(scenario, wells, steps)
            lowest, highest = self.unedited.extremes[:, wells]
            # The baseline is dear, and is not needed where the ground is far above both the record and the rise.
            rise = (pumped.clip(0) + weather.clip(0)).max(axis=1)
            near = 2 * highest - lowest + UNFELT_ROOM * rise > self.ceiling[wells]
            lost[near] = (pumped + weather)[near] - self._bounded(
                scenario.years, wells[near], steps, pumped[near], weather[near]
            )
        return lost

    def _bounded(
        self, years: int, wells: np.ndarray, steps: np.ndarray, pumped: np.ndarray, weather: np.ndarray
    ) -> np.ndarray:
        room = self._room(years, wells, steps, np.maximum(pumped, weather))
        return np.minimum(drained(pumped, room) + weather, room)

    def _nothing(self, scenario: Scenario, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The effect of pumping that is not edited, or that the study has no record of."""
        unknown = scenario.edits_pumping | (self.study.wells["excluded"].to_numpy()[wells] != "")
        return np.where(unknown, np.nan, 0)[:, None].repeat(len(steps), axis=1)

    def _room(
        self,
        years: int,
        wells: np.ndarray,
        steps: np.ndarray,
        rise: np.ndarray,
        baseline: np.ndarray | None = None,
    ) -> np.ndarray:
        """(wells, steps) how far a level can rise before it meets the ground, where it rises at all."""
        room = np.full(rise.shape, np.inf)
        if len(rows := np.flatnonzero(np.isfinite(self.ceiling[wells]) & ~(rise <= 0).all(axis=1))):
            level = self.baseline(years, wells[rows], steps) if baseline is None else baseline[rows]
            room[rows] = (self.ceiling[wells[rows], None] - level).clip(0)
        return room

    def _indices(self, years: int, wells: Rows, steps: Rows) -> tuple[np.ndarray, np.ndarray]:
        every_well, every_step = np.arange(len(self.study.wells)), np.arange(self.length(years))
        return (
            every_well if wells is None else every_well[np.asarray(wells, int)],
            every_step if steps is None else every_step[np.asarray(steps, int)],
        )
