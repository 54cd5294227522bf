"""The series that drive a well's level, as the networks take them."""

from __future__ import annotations

import numpy as np

from gwlcore.explain.shapley import plain_name
from gwlcore.forcing.record import latitudes
from gwlcore.hydrology.evaporation import potential_evaporation
from gwlcore.hydrology.snow import rain_and_melt
from gwlcore.hydrology.soil import soil_water
from gwlcore.study.study import WEATHER, Study

LEVELS, SEASON = "Recent levels", "Time of year"
"""In explanations, the names of the inputs that are not drivers."""
SOIL_CAPACITIES_MM = np.array([25, 90, 250])
NO_SNOW_C = 20.0
"""Stands in for the temperature of a well that has none."""
EVAPORATED_SHARE = 0.7
"""Of the rain on land, roughly, the world over."""


def signals(study: Study, wells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The (wells, signals, steps) series that drive the levels, and the input that each comes from.

    The first is the best single measure of recharge that the study has. NaN marks a driver that a well lacks.
    """
    timeline, drivers = study.timeline, {name: driver.at(wells) for name, driver in study.drivers.items()}
    rain, temperature, evaporation = (drivers.get(name) for name in WEATHER)
    demand = "evaporation_mm" if evaporation is not None else "temperature_c"
    if temperature is not None:
        estimate = potential_evaporation(temperature, latitudes(study, wells), timeline)
        evaporation = (
            estimate if evaporation is None else np.where(np.isnan(evaporation), estimate, evaporation)
        )
    found = []
    if rain is not None:
        water = rain
        if temperature is not None:
            water = rain_and_melt(
                rain.T, np.nan_to_num(temperature.T, nan=NO_SNOW_C), timeline.days[:, None]
            )[0].T
        loss = even_evaporation(study, wells)[:, None]
        surplus = water - (
            loss if evaporation is None else np.where(np.isnan(evaporation), loss, evaporation)
        )
        soils = soil_water(np.ascontiguousarray(surplus.T)[:, None], SOIL_CAPACITIES_MM[:, None])
        (thin, middling, deep), held = (np.moveaxis(part, 0, -1) for part in soils)
        series = [middling, np.sqrt(np.maximum(middling, 0)), thin, deep, held[-1], rain] + (
            [] if temperature is None else [water]
        )
        found += [("precipitation_mm", values) for values in series]
    if evaporation is not None:
        found.append((demand, evaporation))
    found += [(name, values) for name, values in drivers.items() if name not in WEATHER]
    stacked = np.array([values for _, values in found], np.float32).reshape(
        len(found), len(wells), len(timeline)
    )
    return [plain_name(name) for name, _ in found], stacked.swapaxes(0, 1)


def even_evaporation(study: Study, wells: np.ndarray) -> np.ndarray:
    """(wells,) mm per step where nothing measures it: most of the mean rain, in all seasons alike."""
    normals = study.drivers["precipitation_mm"].normals
    return EVAPORATED_SHARE * normals[wells if len(normals) > 1 else 0 * wells].mean(axis=1)
