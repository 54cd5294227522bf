"""The soil between the weather and the aquifer."""

from __future__ import annotations

import numpy as np

SOIL_CAPACITIES_MM = (25.0, 90.0, 250.0)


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
