"""Potential evaporation from temperature alone.

    E = Ra / λ · max(T + 5, 0) / 100        (Oudin et al. 2005, J. Hydrol. 303, eq. 3)

E is in mm a day, T the mean air temperature in °C, λ the latent heat of water, and Ra the sun's radiation above
the air in MJ/m² a day (Allen et al. 1998, FAO paper 56, eq. 21). The Earth's distance from the sun is held at
its mean, which moves Ra by 3.3% at most.
"""

from __future__ import annotations

import numpy as np

from gwlcore.study.timeline import Timeline

LATENT_HEAT_MJ_PER_KG = 2.45
SOLAR_MJ_PER_DAY = 37.6
"""The solar constant of 0.082 MJ/m² a minute, over a day and divided by π."""
COLDEST_C = -5.0
"""Below this, nothing evaporates."""


def potential_evaporation(temperature: np.ndarray, latitude: np.ndarray, timeline: Timeline) -> np.ndarray:
    """(wells, steps) mm per step, from (wells, steps) °C and (wells,) degrees north."""
    return evaporation_at(temperature, evaporation_per_degree(latitude, timeline.phase, timeline.days))


def evaporation_at(temperature: np.ndarray, per_degree: np.ndarray) -> np.ndarray:
    return per_degree * np.maximum(temperature - COLDEST_C, 0, dtype=np.float32)


def evaporation_per_degree(latitude: np.ndarray, phase: np.ndarray, days: np.ndarray) -> np.ndarray:
    """(wells, steps) mm per °C above `COLDEST_C`, in steps of so many days at these times of year, from 0 to 1."""
    declination = 0.409 * np.sin(2 * np.pi * phase - 1.39)
    angle, declination = np.radians(latitude, dtype=np.float32)[:, None], declination.astype(np.float32)
    sunset = np.arccos(np.clip(-np.tan(angle) * np.tan(declination), -1, 1))
    daylong = sunset * np.sin(angle) * np.sin(declination)
    radiation = SOLAR_MJ_PER_DAY * (daylong + np.cos(angle) * np.cos(declination) * np.sin(sunset))
    return (radiation / LATENT_HEAT_MJ_PER_KG * days / 100).astype(np.float32)
