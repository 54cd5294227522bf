"""The weather as the aquifer feels it: after snow and soil. Steps are the first axis of every array."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gwlcore.forcing.forcing import Forcing
from gwlcore.forcing.record import EVAPORATION, RAIN, TEMPERATURE, latitudes
from gwlcore.hydrology.evaporation import evaporation_at, evaporation_per_degree
from gwlcore.hydrology.snow import rain_and_melt
from gwlcore.hydrology.soil import soil_water
from gwlcore.models.signals import NO_SNOW_C, even_evaporation
from gwlcore.study.study import WEATHER, Study

SOIL_CAPACITIES_MM = np.array([30, 90, 400], np.float32)
"""Sand or rock, a field, and a deep root zone. Each well takes the mixture that fits it."""


class Stress(NamedTuple):
    name: str
    driver: str
    """The one that it is credited to."""
    prompt: bool = False
    """Whether forecasts also take it step by step, beside the simulation."""

    @property
    def raises(self) -> bool:
        """True if more of it can only raise a level. None of these falls when more rain does."""
        return self.driver in WEATHER


@dataclass(frozen=True)
class Stores:
    """Millimetres of water above the aquifer."""

    snow: np.ndarray
    """(wells, origins, members)"""
    soil: np.ndarray
    """(soils, wells, origins, members)"""


def stresses_of(study: Study) -> list[Stress]:
    drivers, found = study.drivers, []
    if RAIN in drivers:
        prompt = (
            "precipitation",
            "thin soil's drainage",
            "field's drainage",
            "deep soil's drainage",
            "deep soil's water",
        )
        slow = ("thin soil's water", "field's saturation")
        found += [Stress(name, RAIN, name in prompt) for name in prompt + slow]
        found += [Stress("rain and melt", RAIN)] * (TEMPERATURE in drivers)
    if demand := next((name for name in (EVAPORATION, TEMPERATURE) if name in drivers), None):
        found.append(Stress("less evaporation", demand, prompt=True))
    return found + [Stress(name, name, prompt=True) for name in drivers if name not in WEATHER]


def recorded_stresses(study: Study, wells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(steps, stresses, wells) over the study's timeline, with its (steps, wells) snow and (steps, soils,
    wells) soil water."""
    drivers = {name: np.ascontiguousarray(driver.at(wells).T) for name, driver in study.drivers.items()}
    rate = (
        evaporation_per_degree(latitudes(study, wells), study.timeline.phase, study.timeline.days).T
        if TEMPERATURE in drivers
        else None
    )
    return _stresses(study, wells, drivers, rate, (len(study.timeline), len(wells)), None)


def stresses_ahead(
    forcing: Forcing, wells: np.ndarray, leads: np.ndarray, stores: Stores
) -> tuple[np.ndarray, Stores]:
    """(leads, stresses, wells, origins, members), and the stores after the last lead."""
    drivers = forcing.traces(wells, leads)
    rate = forcing.per_degree(wells, leads) if TEMPERATURE in drivers else None
    shape = (len(leads), len(wells), len(forcing.origins), forcing.members)
    stresses, snow, soil = _stresses(forcing.study, wells, drivers, rate, shape, stores)
    return stresses, Stores(snow[-1], soil[-1])


def _stresses(
    study: Study,
    wells: np.ndarray,
    drivers: dict[str, np.ndarray],
    per_degree: np.ndarray | None,
    shape: tuple[int, ...],
    stores: Stores | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rain, temperature, evaporation = (drivers.get(name) for name in WEATHER)
    ones, found = (1,) * (len(shape) - 2), {}
    snow = np.broadcast_to(np.float32(0), shape)
    held = np.broadcast_to(np.float32(0), (shape[0], len(SOIL_CAPACITIES_MM), *shape[1:]))
    if temperature is not None and per_degree is not None and (evaporation is None or _lacks(evaporation)):
        evaporation = _or_else(evaporation, evaporation_at(temperature, per_degree))
    if rain is not None:
        water = rain = _or_else(rain, 0)
        if temperature is not None:
            warmth, pack = _or_else(temperature, NO_SNOW_C), stores.snow if stores else 0
            water, snow = rain_and_melt(rain, warmth, study.timeline.step_days, pack)
        loss = _or_else(evaporation, np.nan_to_num(even_evaporation(study, wells)).reshape(-1, *ones))
        surplus = np.empty(held.shape, np.float32)
        # The thin soil takes snow as rain: it stands for ground below the snow line.
        surplus[:, 0], surplus[:, 1:] = rain - loss, (water - loss)[:, None]
        capacity = SOIL_CAPACITIES_MM.reshape(-1, 1, *ones)
        drained, held = soil_water(surplus, capacity, stores.soil if stores else None)
        found = {
            "precipitation": rain,
            "rain and melt": water,
            "thin soil's drainage": drained[:, 0],
            "field's drainage": drained[:, 1],
            "deep soil's drainage": drained[:, 2],
            "thin soil's water": held[:, 0],
            "field's saturation": np.square(np.square(held[:, 1] / capacity[1])),
            "deep soil's water": held[:, 2],
        }
    if evaporation is not None:
        found["less evaporation"] = -_or_else(evaporation, 0)
    kinds = stresses_of(study)
    stresses = np.empty((shape[0], len(kinds), *shape[1:]), np.float32)
    for number, kind in enumerate(kinds):
        stresses[:, number] = found[kind.name] if kind.raises else _or_else(drivers[kind.driver], 0)
    return stresses, snow, held


def _lacks(values: np.ndarray) -> bool:
    """A well that lacks a driver has NaN throughout, so the first step tells."""
    return bool(np.isnan(values[0]).any())


def _or_else(values: np.ndarray | None, other: np.ndarray | float) -> np.ndarray:
    if values is None:
        return np.asarray(other, np.float32)
    return np.where(np.isnan(values), other, values).astype(np.float32) if _lacks(values) else values
