"""What else moves a level, which a fit must not credit to pumping. Other drivers than the weather are left out,
since some, like satellite storage, follow pumping."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from gwlcore.hydrology.evaporation import potential_evaporation
from gwlcore.hydrology.soil import soil_water
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline


class Cause(NamedTuple):
    name: str
    fading_days: float = 0
    """For weather: how long the aquifer remembers it."""


LEVEL, TREND, SETTLING = Cause("level"), Cause("trend"), Cause("settling")
CALENDAR = (TREND, *(Cause(f"season {wave} {count}") for count in (1, 2) for wave in ("sin", "cos")))
SETTLING_DAYS = 120
"""Within which a wrong guess at the last months before the pumping record wears off."""
WEATHER_DAYS = (30, 120, 500)
"""From a thin soil to a thick aquifer."""
LEAKED_RECHARGE_DAYS = (400, 1200)
"""Recharge reaches a confined aquifer through the water table above it."""
SOIL_CAPACITIES_MM = (25, 90, 250)
"""From sand to a deep loam."""
USUAL_LOSS = 0.7
"""Share of the rain that evaporates, where nothing tells the evaporation."""


def calendar(timeline: Timeline, start: float, end: float) -> np.ndarray:
    """(`CALENDAR`, steps). The trend runs from −1 at step `start` to 1 at `end`, and stops there."""
    trend = (2 * (np.arange(len(timeline)) - start) / max(end - start, 1) - 1).clip(-1, 1)
    waves = [wave(2 * np.pi * count * timeline.phase) for count in (1, 2) for wave in (np.sin, np.cos)]
    return np.array([trend, *waves])


def timed_causes(timeline: Timeline, first: int, span: tuple[int, int]) -> dict[Cause, np.ndarray]:
    settling = np.exp(-np.abs(np.arange(len(timeline)) - first) * timeline.step_days / SETTLING_DAYS)
    return dict(zip(CALENDAR, calendar(timeline, *span), strict=True)) | {SETTLING: settling}


def weather_causes(study: Study, wells: np.ndarray, leaked: bool) -> dict[Cause, np.ndarray]:
    """(wells, steps) series of about unit size. `leaked` adds the recharge of a water table above."""
    demand = "evaporation_mm" if "evaporation_mm" in study.drivers else "temperature_c"
    series = {
        Cause(name, days): study.drivers[name].at(wells)
        for name in ("precipitation_mm", demand)
        if name in study.drivers
        for days in WEATHER_DAYS
    }
    if leaked:
        recharge = _drained(*_rain_and_demand(study, wells))[1:].sum(axis=0)
        series |= {Cause("recharge", days): recharge for days in LEAKED_RECHARGE_DAYS}
    faded = {cause: fading(values, cause.fading_days, study.timeline) for cause, values in series.items()}
    return {cause: values / (values.std() or 1) for cause, values in faded.items()}


def water_table_inflows(study: Study, wells: np.ndarray) -> dict[str, np.ndarray]:
    """(wells, steps) series of which some weighted sum is what a water table gains in each step, pumping aside."""
    rain, demand = _rain_and_demand(study, wells)
    soils = {
        f"soil of {mm} mm": one for mm, one in zip(SOIL_CAPACITIES_MM, _drained(rain, demand), strict=True)
    }
    # Ditches and roots drain a high water table faster. Without this its response time would be that of floods.
    levels = pd.DataFrame(study.observed[wells].T).interpolate(limit_area="inside").shift()
    height = (levels - levels.median()).clip(lower=0)
    return {"rain": rain, "evaporation": demand, **soils, "height": height.fillna(height.mean()).to_numpy().T}


def fading(values: np.ndarray, days: float, timeline: Timeline, mean_level: bool = False) -> np.ndarray:
    """The level of a store that gains what (wells, steps) `values` have over their mean, and empties in `days`: at
    the end of each step, or as its mean."""
    from scipy.signal import lfilter  # Half a second to load, which only a fit needs to spend.

    values, steps = values.astype(float), days / timeline.step_days
    gains = np.nan_to_num(values - values.mean(axis=1, keepdims=True)) * steps * -np.expm1(-1 / steps)
    return lfilter([0.5, 0.5] if mean_level else [1], [1, -np.exp(-1 / steps)], gains)


def _rain_and_demand(study: Study, wells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(wells, steps) mm of rain and of potential evaporation."""
    rain = np.nan_to_num(study.drivers["precipitation_mm"].at(wells))
    demand = np.full(rain.shape, np.nan)
    if "evaporation_mm" in study.drivers:
        demand = study.drivers["evaporation_mm"].at(wells)
    elif "temperature_c" in study.drivers:
        latitudes = study.wells["lat"].to_numpy(float)[wells]
        demand = potential_evaporation(study.drivers["temperature_c"].at(wells), latitudes, study.timeline)
    return rain, np.where(np.isnan(demand), USUAL_LOSS * rain.mean(axis=1, keepdims=True), demand)


def _drained(rain: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """(soils, wells, steps) mm."""
    surplus = (rain - demand).T.astype(np.float32)
    return np.array([soil_water(surplus, capacity)[0].T for capacity in SOIL_CAPACITIES_MM])
