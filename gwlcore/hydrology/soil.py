"""The soil between the weather and the aquifer: a store S of capacity C, all in mm.

    a surplus W - E > 0 drains   R = max((W - E) · (S / C)⁴, S + W - E - C)
    a deficit W - E < 0 leaves   S · exp((W - E) / C)

W is rain and melt, and E potential evaporation. The first is the recharge of the HBV model (Bergström 1976),
and the second the drying of Thornthwaite and Mather (1955). More water never lessens R or S, then or later.
"""

from __future__ import annotations

import numpy as np


def soil_water(
    surplus: np.ndarray, capacity: np.ndarray | float, store: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """What drains in each step, and what the soil holds at its end, from W - E. Steps are the first axis.
    Without a `store` before the first, the soil is half full."""
    capacity = np.asarray(capacity, np.float32)
    store = capacity / 2 if store is None else store
    drained, held = np.empty((2, *np.broadcast_shapes(surplus.shape, store.shape)), np.float32)
    gains, kept = np.maximum(surplus, 0), np.exp(np.minimum(surplus, 0) / capacity)
    for step, gain in enumerate(gains):
        filled = store + gain
        passed = np.maximum(
            gain * np.square(np.square(store / capacity)), filled - capacity, out=drained[step]
        )
        store = np.multiply(filled - passed, kept[step], out=held[step])
    return drained, held
