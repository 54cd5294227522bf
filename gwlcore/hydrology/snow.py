"""Snow, by degree days (Hock 2003, J. Hydrol. 282).

    snowfall = P · the share of the step that is below 0 °C
    melt     = min(pack + snowfall, k · days · the mean of max(T, 0))

P, melt and the pack are in mm of water, T in °C, and k in mm per °C and day. Within a step, T is taken to be
spread evenly about its mean, since a long step's mean hides warm and cold days.
"""

from __future__ import annotations

import numpy as np

MELT_MM_PER_DEGREE_DAY = 2.5
"""At the low end of measured factors for snow, as suits wooded and lowland ground."""


def rain_and_melt(
    precipitation: np.ndarray, temperature: np.ndarray, days: float | np.ndarray, pack: np.ndarray | float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The water that reaches the soil in each step, and the pack at its end. Steps are the first axis, each
    is `days` long, and `pack` lies before the first."""
    spread = np.float32(1 + np.mean(days) ** 0.5 / 2)
    warm = np.clip((temperature + spread) / (2 * spread), 0, 1)
    degrees = spread * warm * warm + np.maximum(temperature - spread, 0)
    growth = precipitation * (1 - warm) - np.float32(MELT_MM_PER_DEGREE_DAY * days) * degrees
    shape = np.broadcast_shapes(growth.shape, np.shape(pack))
    water, packs = np.empty((2, *shape), np.float32)
    for step, gained in enumerate(growth):
        np.subtract(precipitation[step], np.maximum(gained, -pack), out=water[step])
        pack = np.maximum(pack + gained, 0, out=packs[step])
    return water, packs
