"""What every what-if answers, whichever model is behind it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from gwlcore.errors import UnsupportedError
from gwlcore.hydrology.drawdown.history import repeated_steps
from gwlcore.hydrology.drawdown.rings import zone_pumping
from gwlcore.scenario.pumping.old_implied import (
    Implied,
    calendar_years,
    implied,
    zone_labels,
    zone_multipliers,
)
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks
from gwlcore.study.review import pumping_cautions
from gwlcore.study.study import Study

Rows = np.ndarray | Sequence[int] | None
Groups: TypeAlias = np.ndarray | sparse.sparray
"""A (groups, wells) mask."""
CONFIDENCE = 0.95
"""Of each edge of the band, which so holds 90%."""


@dataclass(frozen=True)
class Effect:
    """Scenario minus baseline in metres, with its band; NaN where there is no number."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


class WhatIf(ABC):
    """Wells are rows of the study, and steps are positions in `dates(years)`. `None` means all."""

    def __init__(self, study: Study, reasons: np.ndarray, refusal: str) -> None:
        if study.pumping is None:
            raise UnsupportedError("A what-if needs pumping records. Add a pumping table to the study.")
        self.study, self.refusal = study, refusal
        """`refusal` says why no well gets a number, or is empty."""
        self.reasons = pd.Series(reasons, study.wells.index, str)
        """Why each well gets no number, or ""."""
        self.numbered = (self.reasons == "").to_numpy()
        of_wells, of_pumps = zone_labels(study)
        self.zones = pd.Index(sorted({*of_wells[study.modelled], *of_pumps}), name="zone")
        self.well_zones, self.pump_zones = self.zones.get_indexer(of_wells), self.zones.get_indexer(of_pumps)
        self.record = len(study.timeline)
        """The first step past the record."""
        first_reading = int(np.isfinite(study.observed).argmax(axis=1)[study.modelled].min())
        self.first = max(study.pumping.first, first_reading)
        """The first step worth showing: it has both levels and recorded pumping."""
        self.doubts = pumping_cautions(study)
        """Where the pumping that every answer rests on is assumed, not recorded."""

    @abstractmethod
    def baseline(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        """(wells, steps) levels under the recorded pumping."""

    @abstractmethod
    def effect(self, scenario: Scenario, wells: Rows = None, steps: Rows = None) -> Effect:
        """(wells, steps) arrays. Only what is asked for is evaluated."""

    def values(self, scenario: Scenario, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        """`effect(...).value`, without the cost of a band."""
        return self.effect(scenario, wells, steps).value

    def mean_effect(self, scenario: Scenario, groups: Groups, steps: Rows = None) -> Effect:
        """(groups, steps) mean over the wells with a number in each row of the mask."""
        members = self._members(groups)
        sizes = members.sum(axis=1)[:, None]
        mean = members @ np.nan_to_num(self.values(scenario, None, steps)) / np.where(sizes, sizes, np.nan)
        return Effect(mean, mean * np.nan, mean * np.nan)

    def dates(self, years: int = 0) -> pd.DatetimeIndex:
        return self.study.timeline.resized(self.length(years)).dates

    def length(self, years: int) -> int:
        return self.record + years * self.study.timeline.per_year

    def multipliers(self, scenario: Scenario) -> np.ndarray:
        """(zones, steps) what pumping is multiplied by."""
        return zone_multipliers(self.study, scenario, self.zones)

    def implied(self, scenario: Scenario) -> Implied:
        """The multiplier that a scenario implies, and whether it is extreme or an extrapolation."""
        days = self.study.timeline.resized(self.length(scenario.years)).days
        return implied(self.study, scenario, self.multipliers(scenario), self.pumped(scenario.years) / days)

    def notes(self, scenario: Scenario) -> list[str]:
        """What a reader of the answer must know, a sentence each."""
        notes, unnumbered = list(self.implied(scenario).notes), (~self.numbered[self.study.modelled]).sum()
        if self.refusal:
            return [f"{self.refusal} No well gets a number.", *notes]
        if unnumbered:
            notes.append(
                f"{unnumbered:,} of {len(self.study.modelled):,} wells get no number: their readings are too few, "
                "or show no clear response to the recorded pumping."
            )
        return notes + self.doubts

    def pumped(self, years: int = 0) -> np.ndarray:
        """(zones, steps) baseline pumping per step, in the study's unit."""
        return self._pumped[
            :, repeated_steps(self.study.timeline.resized(self.length(years)), 0, self.record)[0]
        ]

    @cached_property
    def _pumped(self) -> np.ndarray:
        pumped = np.zeros((len(self.zones), self.record))
        pumped[pd.unique(self.pump_zones)] = self._zone_pumping()
        return pumped

    def _zone_pumping(self) -> np.ndarray:
        assert self.study.pumping is not None
        return zone_pumping(self.study.pumping)

    @cached_property
    def m3_per_unit(self) -> float:
        """Turns pumping into cubic metres: for energy, by the latest full year in the supply table."""
        study = self.study
        assert study.pumping is not None
        if study.pumping.unit == "volume_m3" or study.supply is None:
            return 1.0 if study.pumping.unit == "volume_m3" else np.nan
        first = study.pumping.first
        yearly = pd.Series(self._pumped.sum(axis=0)[first:]).groupby(
            calendar_years(study, self.record)[first:]
        )
        energy = yearly.sum()[(yearly.size() >= study.timeline.per_year) & (yearly.sum() > 0)]
        ratios = (study.supply["extraction_m3"] / energy).dropna().sort_index()
        return float(ratios.iloc[-1]) if len(ratios) else np.nan

    def zone_totals(self, scenario: Scenario, step: int, wells: np.ndarray | None = None) -> pd.DataFrame:
        """A row per zone: the mean effect at a step over its `wells` with a number (of a mask, such as one
        aquifer), and its pumping in the year up to that step. `*_m3` is empty for energy without a supply."""
        rows = np.flatnonzero(self.numbered & (self.well_zones >= 0) & (True if wells is None else wells))
        shape = len(self.zones), len(self.numbered)
        groups = sparse.csr_array((np.ones(len(rows), int), (self.well_zones[rows], rows)), shape)
        effect = self.mean_effect(scenario, groups, [step])
        year = slice(max(step + 1 - self.study.timeline.per_year, 0), step + 1)
        pumped = self.pumped(scenario.years)[:, year]
        before, after = pumped.sum(axis=1), (pumped * self.multipliers(scenario)[:, year]).sum(axis=1)
        columns = {
            "wells": groups.sum(axis=1),
            "effect_m": effect.value[:, 0],
            "effect_low_m": effect.low[:, 0],
            "effect_high_m": effect.high[:, 0],
            "pumping_pct": 100 * after / np.where(before > 0, before, np.nan),
            "baseline_m3": before * self.m3_per_unit,
            "scenario_m3": after * self.m3_per_unit,
        }
        return pd.DataFrame(columns, self.zones).reset_index()

    def table(self, scenario: Scenario, wells: Rows = None) -> pd.DataFrame:
        """A row per well and date: what `gwl scenario` writes."""
        return pd.concat(self.table_blocks(scenario, wells), ignore_index=True)

    def table_blocks(self, scenario: Scenario, wells: Rows = None) -> Iterator[pd.DataFrame]:
        steps = np.arange(self.first, self.length(scenario.years))
        dates = self.dates(scenario.years)[steps]
        for part in chunks(self.study.modelled if wells is None else np.asarray(wells), 4 * len(dates)):
            effect = self.effect(scenario, part, steps)
            level = self.baseline(scenario.years, part, steps)
            columns = {
                "baseline_m": level,
                "scenario_m": level + effect.value,
                "effect_m": effect.value,
                "effect_low_m": effect.low,
                "effect_high_m": effect.high,
            }
            index = pd.MultiIndex.from_product(
                [self.study.wells.index[part], dates], names=["well_id", "date"]
            )
            yield pd.DataFrame(
                {name: values.ravel() for name, values in columns.items()}, index
            ).reset_index()

    def _indices(self, years: int, wells: Rows, steps: Rows) -> tuple[np.ndarray, np.ndarray]:
        every_well, every_step = np.arange(len(self.numbered)), np.arange(self.length(years))
        return (
            every_well if wells is None else every_well[np.asarray(wells, int)],
            every_step if steps is None else every_step[np.asarray(steps, int)],
        )

    def _members(self, groups: Groups) -> sparse.csr_array:
        """The mask, without the wells that get no number."""
        members = sparse.csr_array(sparse.csr_array(groups, dtype=float).multiply(self.numbered))
        members.eliminate_zeros()
        return members
