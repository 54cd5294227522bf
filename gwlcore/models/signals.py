"""The series that drive a well's level, as the response model and the networks take them."""

from __future__ import annotations

import numpy as np

from gwlcore.explain.shapley import plain_name
from gwlcore.hydrology.evaporation import potential_evaporation
from gwlcore.hydrology.snow import rain_and_melt
from gwlcore.hydrology.soil import soil_water
from gwlcore.study.study import WEATHER, Study
from gwlcore.study.timeline import Timeline

LEVELS, SEASON = "Recent levels", "Time of year"
"""In explanations, the names of the inputs that are not drivers."""


def signals(study: Study, wells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The (wells, signals, steps) series that drive the levels, and the input that each comes from.

    The first is the best single measure of recharge that the study has. NaN marks a driver that a well lacks.
    """
    timeline, drivers = study.timeline, {name: driver.at(wells) for name, driver in study.drivers.items()}
    rain, temperature, evaporation = (drivers.get(name) for name in WEATHER)
    demand = "evaporation_mm" if evaporation is not None else "temperature_c"
    if temperature is not None:
        estimate = potential_evaporation(temperature, _latitudes(study, wells), timeline)
        evaporation = (
            estimate if evaporation is None else np.where(np.isnan(evaporation), estimate, evaporation)
        )
    found = []
    if rain is not None:
        water = rain if temperature is None else rain_and_melt(rain, temperature, timeline)
        # With no measure of evaporation, the soil is taken to lose most of the mean rain, evenly.
        even = 0.7 * study.drivers["precipitation_mm"].normal_at(
            wells, Timeline(timeline.step, "2001-01-01", timeline.per_year)
        )
        loss = np.broadcast_to(even.mean(axis=1, keepdims=True), rain.shape)
        (thin, middling, deep), held = soil_water(
            water, loss if evaporation is None else np.where(np.isnan(evaporation), loss, evaporation)
        )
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


def _latitudes(study: Study, wells: np.ndarray) -> np.ndarray:
    """Without a position, the network's latitude; without any, 45° in the hemisphere that the seasons show."""
    latitudes = study.wells["lat"]
    if latitudes.notna().any():
        return latitudes.fillna(latitudes.median()).to_numpy(float)[wells]
    normals = study.drivers["temperature_c"].normals
    return np.full(len(wells), 45 * np.sign(np.nansum(normals[:, normals.shape[1] // 2] - normals[:, 0])))
