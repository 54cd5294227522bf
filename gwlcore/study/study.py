"""A cleaned study on one time step: what every model, page and what-if reads."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.study.split import Split
from gwlcore.study.timeline import Timeline
from gwlcore.study.weather_forecast import WeatherForecast
from gwlcore.study.words import counted

if TYPE_CHECKING:
    import geopandas as gpd

WEATHER = ("precipitation_mm", "temperature_c", "evaporation_mm")
SURFACE_POSITIONS = 10
"""Distinct positions that an aquifer needs for a level surface."""
NOT_ATTRIBUTES = ("lon", "lat", "zone", "below_ground", "excluded", "warning_level_m", "critical_level_m")


def _no_steps() -> np.ndarray:
    return np.empty((1, 0), np.float32)


@dataclass(frozen=True)
class Driver:
    """One driver: a row per well, or a single row that serves all wells."""

    values: np.ndarray
    """(rows, steps). Gaps hold the seasonal normal; a well that lacks this driver is NaN throughout."""
    normals: np.ndarray
    """(rows, steps per year), from before the test period. Index it with `Timeline.season`."""
    filled: np.ndarray
    """(rows, steps): True where `values` is not a record."""
    earlier: np.ndarray = field(default_factory=_no_steps)
    later: np.ndarray = field(default_factory=_no_steps)
    """With `earlier`: (rows, steps) of the record before and after the timeline, NaN in its gaps."""

    def at(self, wells: np.ndarray) -> np.ndarray:
        """(wells, steps) values for these rows of the study."""
        return _rows(self.values, wells)

    def normal_at(self, wells: np.ndarray, timeline: Timeline) -> np.ndarray:
        """(wells, steps) seasonal normals: what a forecast assumes when the weather is unknown."""
        return _rows(self.normals, wells)[:, timeline.season]

    def resized(self, timeline: Timeline) -> Driver:
        known = self.values.shape[1]
        if len(timeline) == known:
            return self
        if len(timeline) < known:
            cut = slice(len(timeline))
            return replace(self, values=self.values[:, cut], filled=self.filled[:, cut], later=_no_steps())
        normals = self.normals[:, timeline.season[known:]]
        recorded = _resized(self.later, normals.shape[1])
        missing = np.broadcast_to(np.isnan(recorded) | np.isnan(normals), normals.shape)
        return replace(
            self,
            values=np.hstack([self.values, np.where(missing, normals, recorded)]),
            filled=np.hstack([self.filled, missing]),
            later=self.later[:, normals.shape[1] :],
        )


@dataclass(frozen=True)
class Pumping:
    pumps: pd.DataFrame
    """Indexed by `pump_id`: `lon`, `lat` (NaN for a basin total), `zone`, optionally `aquifer`."""
    values: np.ndarray
    """(pumps, steps) totals per step. NaN before step `first`, where pumping is unrecorded; never after."""
    filled: np.ndarray
    """(pumps, steps): True where `values` is an estimate, or repeats the last full year."""
    unit: str
    """`volume_m3` or `energy_kwh`."""
    first: int
    later: np.ndarray = field(default_factory=_no_steps)
    """(pumps, steps) of the record after the timeline; NaN where a pump did not report."""

    @cached_property
    def totals(self) -> np.ndarray:
        """(2, steps): the sum over all pumps, and how many of them reported."""
        return np.stack([self.values.sum(axis=0, dtype=float), len(self.pumps) - self.filled.sum(axis=0)])

    def resized(self, timeline: Timeline) -> Pumping:
        known = self.values.shape[1]
        if len(timeline) == known:
            return self
        if len(timeline) < known:
            cut = slice(len(timeline))
            return replace(self, values=self.values[:, cut], filled=self.filled[:, cut], later=_no_steps())
        added = len(timeline) - known
        values, missing = np.pad(self.values, ((0, 0), (0, added))), np.ones((len(self.values), added), bool)
        earliest, reported = min(self.first, known - 1), self.later[:, :added]
        for lead, volumes in enumerate(reported.T):
            missing[:, lead] = np.isnan(volumes)
            last_year = values[:, max(known + lead - timeline.per_year, earliest)]
            values[:, known + lead] = np.where(missing[:, lead], last_year, volumes)
        end = known + reported.shape[1]
        source = a_year_earlier(np.array(end - 1), np.arange(end, len(timeline)), timeline.per_year)
        values[:, end:] = values[:, np.maximum(source, earliest)]
        return replace(
            self, values=values, filled=np.hstack([self.filled, missing]), later=self.later[:, added:]
        )


@dataclass(frozen=True)
class Study:
    """Arrays have a row per well, in the order of `wells`, and a column per step of `timeline`."""

    title: str
    simulated: bool
    timeline: Timeline
    wells: pd.DataFrame
    """Indexed by `well_id`: `lon`, `lat`, `zone`, `below_ground`, `excluded` (why the well gets no forecast, or
    ""), and whatever else the `wells` table had. Sorted, but wells that an update added come after the others."""
    observed: np.ndarray
    """Real readings that passed cleaning, in metres, up positive; NaN elsewhere. Only these are scored."""
    levels: np.ndarray
    """What was known at each step, with short gaps carried forward: the only levels that a forecast may
    take as input. A forecast can start wherever this is not NaN."""
    drivers: dict[str, Driver]
    pumping: Pumping | None
    supply: pd.DataFrame | None
    zones: gpd.GeoDataFrame | None
    dropped: pd.DataFrame
    """`table, id, date, value, reason` for every value that was set aside."""
    notes: tuple[str, ...]
    split: Split
    """The periods for which the study was cleaned."""
    credit: str = ""
    forecast: WeatherForecast | None = None

    def __repr__(self) -> str:
        span = f"{self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}"
        return (
            f"<Study {self.title!r}: {counted(len(self.wells), 'well')}, by {self.timeline.step} from {span}>"
        )

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self.timeline.dates

    @property
    def attributes(self) -> pd.DataFrame:
        """Static attributes: numeric columns are quantities, the others categories."""
        return self.wells.drop(columns=list(NOT_ATTRIBUTES), errors="ignore")

    @cached_property
    def modelled(self) -> np.ndarray:
        """Rows of the wells that get forecasts."""
        return np.flatnonzero(self.wells["excluded"].to_numpy() == "")

    @cached_property
    def latest(self) -> np.ndarray:
        """Step of each well's latest reading, or -1."""
        latest, steps = np.full(len(self.observed), -1), self.observed.shape[1]
        # Most wells were read lately, so few need their whole record looked at.
        for first in (max(steps - 16, 0), 0):
            rows = np.flatnonzero(latest < 0)
            read = np.isfinite(self.observed[rows, first:])
            latest[rows] = np.where(read.any(axis=1), steps - 1 - read[:, ::-1].argmax(axis=1), -1)
        return latest

    def row(self, well_id: str) -> int:
        if well_id not in self.wells.index:
            examples = ", ".join(self.wells.index[:3])
            raise InputError(f"The study has no well {well_id!r}. Its ids look like {examples}.")
        return int(self.wells.index.get_loc(well_id))

    def of_wells(self, rows: slice | np.ndarray) -> Study:
        """The study with only these rows of `wells`."""

        def own(values: np.ndarray) -> np.ndarray:
            return values if values.shape[-2] == 1 else values[..., rows, :]

        drivers = {
            name: Driver(**{part: own(values) for part, values in vars(driver).items()})
            for name, driver in self.drivers.items()
        }
        ahead = self.forecast
        return replace(
            self,
            wells=self.wells.iloc[rows],
            observed=self.observed[rows],
            levels=self.levels[rows],
            drivers=drivers,
            forecast=ahead and replace(ahead, values={name: own(v) for name, v in ahead.values.items()}),
        )

    def resized(self, length: int) -> Study:
        """Cut to `length` steps, or carried on: with what is recorded, and then with normal weather and the last
        year's pumping. A study that is cut knows nothing of what came after."""
        timeline = self.timeline.resized(length)
        return replace(
            self,
            timeline=timeline,
            observed=_resized(self.observed, length),
            levels=_resized(self.levels, length),
            drivers={name: driver.resized(timeline) for name, driver in self.drivers.items()},
            pumping=self.pumping.resized(timeline) if self.pumping else None,
            forecast=self.forecast if length >= len(self.timeline) else None,
        )


def a_year_earlier(origins: np.ndarray, steps: np.ndarray, per_year: int) -> np.ndarray:
    """The latest step at or before the origin that has the same time of year as `steps`.

    Pumping after an origin, when unknown, is assumed to repeat the pumping of these steps.
    """
    return steps - per_year * -((origins - steps) // per_year)


def _rows(values: np.ndarray, wells: np.ndarray) -> np.ndarray:
    return np.broadcast_to(values, (len(wells), values.shape[1])) if len(values) == 1 else values[wells]


def _resized(levels: np.ndarray, length: int) -> np.ndarray:
    missing = length - levels.shape[1]
    return (
        np.pad(levels, ((0, 0), (0, missing)), constant_values=np.nan) if missing > 0 else levels[:, :length]
    )
