"""Each aquifer's mean effect as far as its record can tell, beside the water balance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gwlcore.diagnostics.index import RegionalIndex, regional_index
from gwlcore.diagnostics.thiessen import Thiessen
from gwlcore.errors import InputError, UnsupportedError
from gwlcore.hydrology.reservoirs import routed
from gwlcore.scenario.basin.reservoirs import DRAWS, Allowed, allowed, reservoirs
from gwlcore.scenario.basin.supply import Supply
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.study import Study

FEWEST_YEARS = 4
"""Three changes from year to year are the least that can tell a response from a trend."""
FEWEST_WELLS = 0.1
"""Of the most that were ever read. Earlier years, with fewer, say little about the whole aquifer."""
RAIN_MEMORY_YEARS = (0.3, 1.5, 6.0)
"""From a shallow water table to a deep one."""
RAIN_WELLS = 200
"""Enough for the mean rain over an aquifer."""
OVERSTATED, UNDERSTATED = 0.38, 0.14
"""The spread of the effect's logarithm, downward and upward, for an aquifer not being one reservoir. The record
errs mostly one way, since what comes with a diversion, such as closing private wells, also raises levels."""
USUAL_STORAGE = 0.1
"""The specific yield of mixed alluvium."""
LEAST_STORAGE, MOST_STORAGE = 1e-6, 0.5
QUANTILES = {"effect_m": 0.5, "effect_low_m": 0.05, "effect_high_m": 0.95}


@dataclass(frozen=True)
class Aquifer:
    name: str
    wells: np.ndarray
    """Rows of the study."""
    index: RegionalIndex
    years: np.ndarray
    """The calendar years that have both a mean level and an extraction."""
    allowed: Allowed | None
    """None if those are too few."""


class BasinWhatIf:
    """What-ifs for a study that has `supply`, with `pumping` or without. Effects are scenario minus record."""

    def __init__(self, study: Study) -> None:
        self.study, self.supply = study, Supply(study)
        self._rates = self.supply.rates("extraction_m3")
        self._drawdown = reservoirs().drawdown(self._rates, self._rates[0])
        read, names = np.flatnonzero(np.isfinite(study.observed).sum(axis=1) > 1), aquifer_of(study)
        if not len(read):
            raise UnsupportedError("A basin's what-if needs wells that were read more than once.")
        found = [self._aquifer(name, read[names[read] == name]) for name in pd.unique(names[read])]
        self.aquifers = {
            one.name: one for one in sorted(found, key=lambda one: (not _evident(one), -len(one.wells)))
        }
        """Those that show a response come first."""
        ground = Thiessen(study, read)
        self.area_m2, self.area_is_drawn = ground.area_m2, bool(ground.zones_m2)
        """Of the zones, or else around the wells. NaN without positions."""

    def effects(self, scenario: Scenario) -> dict[str, pd.DataFrame]:
        """By aquifer and `date`: `effect_m`, and the 90% range that the record allows."""
        timeline, months = self.supply.timeline(scenario.years), self.supply.months(scenario.years)
        tried, first = reservoirs(), self._rates[0]
        before = self._drawdown
        if scenario.years:
            before = tried.drawdown(self.supply.rates("extraction_m3", scenario.years), first)
        fall = tried.drawdown(self.supply.extraction(scenario), first) - before
        wanted, known = (line.edges[:-1].astype(int) + line.days / 2 for line in (timeline, months))
        begun = np.logical_or.accumulate(self.supply.change_so_far(scenario)[1:] != 0)
        return {
            name: pd.DataFrame(
                {
                    column: np.interp(wanted, known, values) * begun + 0.0
                    for column, values in zip(QUANTILES, _range(aquifer.allowed, fall), strict=True)
                },
                timeline.dates,
            )
            for name, aquifer in self.aquifers.items()
        }

    def balance(
        self, scenario: Scenario, storage: float = USUAL_STORAGE, area_km2: float | None = None
    ) -> np.ndarray:
        """(steps,) change in level if all of the change in pumping came out of storage: -volume / (storage * area)."""
        if not LEAST_STORAGE <= storage <= MOST_STORAGE:
            raise InputError(
                f"--storage is {storage:g}. Give a share of the aquifer's volume from {LEAST_STORAGE:f} to "
                f"{MOST_STORAGE}, such as {USUAL_STORAGE} for a water table or 0.001 for a confined aquifer."
            )
        if area_km2 is not None and not 0 < area_km2 < np.inf:
            raise InputError(f"--area is {area_km2:g}. Give the basin's area in km².")
        volume = self.supply.change_so_far(scenario)
        return 0.0 - (volume[1:] + volume[:-1]) / 2 / storage / (1e6 * area_km2 if area_km2 else self.area_m2)

    def table(
        self, scenario: Scenario, storage: float = USUAL_STORAGE, area_km2: float | None = None
    ) -> pd.DataFrame:
        """A row per `aquifer` and `date`: the `effects`, the whole basin's change in pumping in that step as
        `volume_m3`, the `basis` of the answer, and the `balance` as `balance_m`."""
        volume, balance = (
            np.diff(self.supply.change_so_far(scenario)),
            self.balance(scenario, storage, area_km2),
        )
        tables = {
            name: effect.assign(volume_m3=volume, basis=basis(self.aquifers[name]), balance_m=balance)
            for name, effect in self.effects(scenario).items()
        }
        table = pd.concat(tables, names=["aquifer"]).reset_index()
        return table[table["date"].dt.year >= self.supply.first_year].reset_index(drop=True)

    def _aquifer(self, name: str, wells: np.ndarray) -> Aquifer:
        index = regional_index(self.study, wells)
        levels = index.yearly(FEWEST_WELLS).set_index("year")["change_m"]
        levels = levels[levels.index.isin(self.supply.table.index)]
        years = levels.index.to_numpy() - self.supply.first_year
        if len(years) < FEWEST_YEARS or not levels.std() > 0:
            return Aquifer(name, wells, index, levels.index.to_numpy(), None)
        drawdown = self._drawdown.reshape(len(self._drawdown), -1, 12).mean(axis=-1)[:, years]
        rain = _rain(self.study, wells, levels.index)
        found = allowed(levels.to_numpy(), years, drawdown, rain, self._rates.mean())
        return Aquifer(name, wells, index, levels.index.to_numpy(), found)


def basis(aquifer: Aquifer) -> str:
    if aquifer.allowed is None:
        return f"none: under {FEWEST_YEARS} years have both levels and a yearly total"
    return f"yearly totals and mean levels, {aquifer.years[0]} to {aquifer.years[-1]}"


def _evident(aquifer: Aquifer) -> bool:
    return aquifer.allowed is not None and aquifer.allowed.evident


def _range(found: Allowed | None, fall: np.ndarray) -> np.ndarray:
    """(`QUANTILES`, months) effect, from each reservoir's added drawdown."""
    if found is None:
        return np.full((len(QUANTILES), fall.shape[1]), np.nan)
    normal = np.random.default_rng(0).permutation(ndtri((np.arange(DRAWS) + 0.5) / DRAWS))
    form = np.exp(normal * np.where(normal < 0, OVERSTATED, UNDERSTATED))
    middle, low, high = np.quantile(
        -(found.gain * form) * fall[found.reservoir].T, list(QUANTILES.values()), axis=1
    )
    return np.array([middle, low, high] if found.evident else [middle, low.clip(max=0), high.clip(min=0)])


def _rain(study: Study, wells: np.ndarray, years: pd.Index) -> np.ndarray:
    """(signals, years) the rain's departure from normal as an aquifer would feel it, of unit spread."""
    driver = study.drivers.get("precipitation_mm")
    if driver is None:
        return np.zeros((0, len(years)))
    rows = wells[:: 1 + len(wells) // RAIN_WELLS]
    parts = [part[rows] if len(part) > 1 else part for part in (driver.earlier, driver.values)]
    rain = pd.concat([pd.DataFrame(part).mean() for part in parts], ignore_index=True)
    timeline = study.timeline.earlier(len(rain) - len(study.timeline))
    # In a dry climate, only the wettest times recharge anything.
    wet = pd.DataFrame({"all": rain, "excess": (rain - rain.mean()).clip(0)})
    departures = (wet - wet.groupby(timeline.season).transform("mean")).fillna(0)
    memories = timeline.per_year * np.array(RAIN_MEMORY_YEARS)[:, None]
    felt = pd.DataFrame(routed(departures.to_numpy()[:, None], memories).reshape(len(departures), -1))
    yearly = felt.groupby(timeline.dates.year).mean().loc[years]
    return (yearly / yearly.std().clip(lower=1e-6)).to_numpy().T
