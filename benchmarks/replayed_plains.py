"""Small simulated plains with two aquifers, to check plans and the basin's answer against a known truth.

They are of no form that the product fits. The water table loses more to evaporation and drains as it rises,
the deep aquifer's clays compact below their lowest past head, irrigation follows the rain, and some pumping is
unmetered.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from shapely import box

SIDE, CELL_M, DAYS = 12, 6000.0, 365.25 / 12
SWEEPS = (2, 24)
"""Of Jacobi's method in each layer. With fewer, the deep one lags as if it had more storage."""
EARLIER_YEARS, LAST_YEAR = 20, 2020
DEGREE_M = 111_195
ZONES = ("West", "East")
SHALLOW, DEEP = 0, 1
PUMPS, MEAN_RATE = 40, 8000.0
"""The rate is in m³ a day."""
MONSOON = np.array([3, 6, 10, 22, 38, 70, 160, 130, 50, 26, 10, 4.0])
IRRIGATION = np.array([0.5, 0.6, 1.3, 1.6, 1.8, 1.7, 0.9, 0.7, 0.7, 0.9, 0.9, 0.4])


class State(NamedTuple):
    """Each is (runs, rows, columns), in metres from the ground."""

    shallow: np.ndarray
    deep: np.ndarray
    lowest: np.ndarray
    soil: np.ndarray


@dataclass(frozen=True)
class Plain:
    course: tuple[float, ...] = (1, 1)
    """Pumping at evenly spaced times from the record's first year to its last."""
    earlier: float = 1
    """Pumping twenty years before the record, from which it has grown evenly."""
    diverted: float = 0
    """The diversion in the last year, over the first year's pumping. It grows from nothing over the second half."""
    years: int = 16
    wells: int = 16
    storativity: float = 1.5e-3
    compaction: float = 4
    resistance_days: float = 2e5
    specific_yield: float = 0.08
    unmetered: float = 0.1
    follows_rain: float = 0.15
    """How much more is pumped in a year without rain."""
    noise_m: float = 0.1
    seed: int = 0

    def tables(self) -> dict[str, pd.DataFrame]:
        """The study. Wells and pumps alternate between the shallow aquifer and the deep one."""
        dates = pd.date_range(end=f"{LAST_YEAR}-12-01", periods=12 * self.years, freq="MS")
        rain, rates = (values[-len(dates) :, 0] for values in self._past)
        wells, pumps = _places("well_id", self._wells), _places("pump_id", self._pumps)
        supply = {
            "year": dates.year.unique(),
            "extraction_m3": self._extraction,
            "diverted_m3": self._diversion,
        }
        levels = self._as_read(self._record[0][0, :, -len(dates) :], self._random(4))
        return {
            "wells": wells,
            "pumps": pumps,
            "levels": _long(wells["well_id"], dates, "level_m", levels),
            "pumping": _long(pumps["pump_id"], dates, "volume_m3", rates.T * DAYS),
            "drivers": pd.DataFrame({"date": dates, "precipitation_mm": rain}),
            "supply": pd.DataFrame(supply),
        }

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables().items():
            table.to_csv(folder / f"{name}.csv", index=False)
        middle = 10 + (SIDE // 2 - 0.5) * CELL_M / DEGREE_M
        halves = [box(9.97, -0.03, middle, 0.62), box(middle, -0.03, 10.62, 0.62)]
        gpd.GeoDataFrame({"name": ZONES}, geometry=halves, crs=4326).to_file(folder / "zones.geojson")
        return folder

    def without_diversion(self) -> pd.Series:
        """By aquifer: the mean effect over its wells in the last year."""
        rain, rates = self._past
        more = np.r_[np.zeros(EARLIER_YEARS), self._diversion / self._extraction].repeat(12)[:, None, None]
        heads, _ = self._run(self._start, rain, rates * (1 + more), self._unmetered)
        effect = (heads - self._record[0])[0, :, -12:].mean(axis=1)
        return pd.Series(effect).groupby(_places("well_id", self._wells)["aquifer"]).mean()

    def replay(self, quotas: pd.DataFrame, runs: int = 100) -> np.ndarray:
        """(runs, wells, months) readings after the record, in new weather. `quotas` has a row per year and a
        column per zone: the per cent of the last year's pumping that is kept."""
        random, zones = self._random(5), _places("pump_id", self._pumps)["zone"]
        rain = _rain(random, len(quotas), runs)
        shares = quotas[zones].to_numpy().repeat(12, axis=0)[:, None] / 100
        rates = np.tile(self._past[1][-12:], (len(quotas), 1, 1)) * shares
        state = State(*(part.repeat(runs, axis=0) for part in self._record[1]))
        return self._as_read(
            self._run(state, rain, rates, np.tile(self._unmetered[-12:], len(quotas)))[0], random
        )

    def _random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def _wells(self) -> tuple[np.ndarray, ...]:
        return _sites(self._random(0), self.wells)

    @cached_property
    def _pumps(self) -> tuple[np.ndarray, ...]:
        return _sites(self._random(1), PUMPS)

    @cached_property
    def _past(self) -> tuple[np.ndarray, np.ndarray]:
        """(months, 1) rain, and (months, 1, pumps) metered pumping."""
        random, years = self._random(2), EARLIER_YEARS + self.years
        rain = _rain(random, years, 1)
        recorded = np.interp(
            np.arange(self.years), np.linspace(0, self.years - 1, len(self.course)), self.course
        )
        yearly = np.r_[np.linspace(self.earlier, 1, EARLIER_YEARS), recorded]
        yearly *= 1 + self.follows_rain * (1 - rain.reshape(-1, 12).sum(axis=1) / MONSOON.sum())
        months = IRRIGATION[:, None] * random.lognormal(0, 0.3, (years, 12, PUMPS))
        months *= random.lognormal(0, 0.2, (years, 12, 1))
        months *= yearly[:, None, None] / months.mean(axis=1, keepdims=True)
        return rain, (months * MEAN_RATE * random.lognormal(0, 0.4, PUMPS)).reshape(-1, 1, PUMPS)

    @cached_property
    def _unmetered(self) -> np.ndarray:
        """(months,) m³ a day from each cell of the deep aquifer. It wanders."""
        wander = np.exp(self._random(6).normal(0, 0.08, EARLIER_YEARS + self.years).cumsum())
        return (wander / wander.mean() * self.unmetered * MEAN_RATE * PUMPS / 2 / SIDE**2).repeat(12)

    @property
    def _extraction(self) -> np.ndarray:
        return self._past[1][-12 * self.years :].reshape(self.years, -1).sum(axis=1) * DAYS

    @property
    def _diversion(self) -> np.ndarray:
        return self.diverted * self._extraction[0] * np.linspace(-1, 1, self.years).clip(0)

    @cached_property
    def _start(self) -> State:
        """After a century of the earliest pumping, in steps of a year."""
        level = np.full((1, SIDE, SIDE), -3.0)
        rates = self._past[1][:12].mean(axis=0, keepdims=True).repeat(100, axis=0)
        rain, unmetered = np.full((100, 1), MONSOON.mean()), np.full(100, self._unmetered[0])
        return self._run(State(level, level, level, 0 * level), rain, rates, unmetered, 12 * DAYS)[1]

    @cached_property
    def _record(self) -> tuple[np.ndarray, State]:
        return self._run(self._start, *self._past, self._unmetered)

    def _run(
        self, state: State, rain: np.ndarray, rates: np.ndarray, unmetered: np.ndarray, days: float = DAYS
    ) -> tuple[np.ndarray, State]:
        """(runs, wells, steps) mean heads, by implicit finite differences, and the state at the end."""
        fields = np.exp(
            5 * gaussian_filter(self._random(3).normal(size=(3, SIDE, SIDE)), (0, 3, 3)).clip(-0.2, 0.2)
        )
        leakage, storativity, spill = (
            fields[0] / self.resistance_days,
            self.storativity * fields[1],
            1e-4 * fields[2],
        )
        flow = np.array([200, 500]) / CELL_M**2
        (shallow, deep, lowest, soil), heads = state, []
        for wet, pumped, unseen in zip(rain, rates, unmetered, strict=True):
            taken = np.zeros((2, len(pumped), SIDE, SIDE))
            taken[self._pumps[0], :, self._pumps[1], self._pumps[2]] = pumped.T / CELL_M**2
            # Only what a month's rain adds beyond 40 mm soaks down, and it takes some months to arrive.
            soil = 0.6 * soil + 0.4 * 0.3e-3 * (wet[:, None, None] - 40).clip(0) / DAYS + 2e-5
            before = np.stack([shallow, deep])
            for _ in range(SWEEPS[SHALLOW]):
                lost = spill * np.where(shallow > -4, 1, 0.15)
                shallow = (
                    self.specific_yield / days * before[SHALLOW] + soil - taken[SHALLOW] - 4 * lost - 11 * 0.15 * spill
                    + flow[SHALLOW] * _neighbours(shallow) + leakage * deep
                ) / (self.specific_yield / days + lost + 4 * flow[SHALLOW] + leakage)  # fmt: skip
            for _ in range(SWEEPS[DEEP]):
                elastic, more = (
                    storativity / days,
                    storativity / days * (self.compaction - 1) * (deep < lowest),
                )
                deep = (
                    elastic * before[DEEP] + more * lowest - taken[DEEP] - unseen / CELL_M**2
                    + flow[DEEP] * _neighbours(deep) + leakage * shallow
                ) / (elastic + more + 4 * flow[DEEP] + leakage)  # fmt: skip
            lowest, (layer, row, column) = np.minimum(lowest, deep), self._wells
            heads.append(((before + np.stack([shallow, deep])) / 2)[layer, :, row, column])
        return np.transpose(heads, (2, 1, 0)), State(shallow, deep, lowest, soil)

    def _as_read(self, heads: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return heads + lfilter([0.8 * self.noise_m], [1, -0.6], random.normal(size=heads.shape))


def _neighbours(heads: np.ndarray) -> np.ndarray:
    """The sum of each cell's four. No water crosses the plain's edge."""
    before, after = np.r_[0, : SIDE - 1], np.r_[1:SIDE, SIDE - 1]
    return heads[:, before] + heads[:, after] + heads[:, :, before] + heads[:, :, after]


def _rain(random: np.random.Generator, years: int, runs: int) -> np.ndarray:
    """(months, runs) in mm, with wet and dry years."""
    wetness = random.gamma(20, 1 / 20, (years, 1, runs))
    return (MONSOON[:, None] * wetness * random.gamma(5, 1 / 5, (years, 12, runs))).reshape(-1, runs)


def _sites(random: np.random.Generator, count: int) -> tuple[np.ndarray, ...]:
    """The layer, row and column of places in cells of their own."""
    return np.arange(count) % 2, *np.divmod(random.choice(SIDE**2, count, replace=False), SIDE)


def _places(name: str, sites: tuple[np.ndarray, ...]) -> pd.DataFrame:
    layer, row, column = sites
    # A pump lies off the middle of its cell, so that no well stands on one.
    north, east = (np.array([row, column]) + 0.2 * (name == "pump_id")) * CELL_M / DEGREE_M
    columns = {
        name: [f"{name[0].upper()}{number:03d}" for number in range(len(layer))],
        "lon": 10 + east,
        "lat": north,
        "aquifer": np.where(layer == DEEP, "deep", "shallow"),
        "zone": np.where(column < SIDE // 2, *ZONES),
    }
    return pd.DataFrame(columns)


def _long(ids: pd.Series, dates: pd.DatetimeIndex, name: str, values: np.ndarray) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([ids, dates], names=[ids.name, "date"])
    return pd.DataFrame({name: values.ravel()}, index).reset_index()
