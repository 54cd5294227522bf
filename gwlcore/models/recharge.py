"""From weather to the water that reaches the aquifer: snow, evaporation and soil storage."""

from __future__ import annotations

import numpy as np

from gwlcore.study.timeline import Timeline

SOIL_CAPACITIES_MM = (25.0, 90.0, 250.0)
MELT_MM_PER_DEGREE_DAY = 2.5


def potential_evaporation(temperature: np.ndarray, latitude: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Millimetres per step from temperature and the sun's radiation above the air (Oudin et al. 2005)."""
    declination = 0.409 * np.sin(2 * np.pi * timeline.phase - 1.39)
    angle = np.radians(latitude)[:, None]
    sunset = np.arccos(np.clip(-np.tan(angle) * np.tan(declination), -1, 1))
    height = sunset * np.sin(angle) * np.sin(declination) + np.cos(angle) * np.cos(declination) * np.sin(
        sunset
    )
    return (37.6 * height / 2.45 * timeline.days * np.maximum(temperature + 5, 0) / 100).astype(np.float32)


def rain_and_melt(precipitation: np.ndarray, temperature: np.ndarray, timeline: Timeline) -> np.ndarray:
    """The water that reaches the soil in each step, with snow held back until it melts."""
    # A long step's mean hides warm and cold days, so the change from snow to rain is more gradual.
    width = 1 + timeline.step_days**0.5 / 2
    warmth = np.nan_to_num(temperature, nan=20.0)
    snow = precipitation * np.clip(0.5 - warmth / (2 * width), 0, 1)
    can_melt = (
        MELT_MM_PER_DEGREE_DAY * timeline.days * np.clip(warmth + width, 0, 2 * width) ** 2 / (4 * width)
    )
    can_melt += MELT_MM_PER_DEGREE_DAY * timeline.days * np.maximum(warmth - width, 0)
    # The pack follows max(0, pack + snow - melt): a running sum less its lowest point so far.
    balance = np.cumsum(snow - can_melt, axis=1)
    pack = balance - np.minimum(np.minimum.accumulate(balance, axis=1), 0)
    return (precipitation - np.diff(pack, prepend=0, axis=1)).astype(np.float32)


def soil_water(water: np.ndarray, evaporation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(capacities, wells, steps) water that drains from soils of each capacity, and water that they hold."""
    capacity = np.array(SOIL_CAPACITIES_MM, np.float32)[:, None]
    surplus = np.ascontiguousarray((water - evaporation).T)
    gain, kept = np.maximum(surplus, 0), np.exp(np.minimum(surplus, 0)[:, None] / capacity)
    store = np.tile(capacity / 2, (1, len(water)))
    drained, held = np.empty((2, *kept.shape), np.float32)
    for step in range(len(surplus)):
        # A drying soil gives up less and less; a wet one passes on more and more, and all once it is full.
        wetness = store / capacity
        wetness *= wetness
        passed = np.maximum(gain[step] * wetness * wetness, store + gain[step] - capacity, out=drained[step])
        store = np.multiply(store + gain[step] - passed, kept[step], out=held[step])
    return np.moveaxis(drained, 0, -1), np.moveaxis(held, 0, -1)
