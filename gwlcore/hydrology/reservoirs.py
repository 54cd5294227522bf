"""The linear reservoir, by which an aquifer remembers its recharge.

    y[t] = d · y[t - 1] + (1 - d) · u[t],    d = exp(-1 / τ)

τ is the reservoir's time scale in steps, and y has the unit of the inflow u. One reservoir gives an exponential
response, and two in a row a gamma response of shape 2 (Nash 1957), which begins with a delay.
"""

from __future__ import annotations

import numpy as np


def routed(inflow: np.ndarray, time_scale: np.ndarray, before: np.ndarray | float = 0) -> np.ndarray:
    """y in each step, from the y `before` the first. Steps are the first axis."""
    kept = np.exp(-1 / time_scale).astype(np.float32)
    outflow = np.multiply(inflow, 1 - kept, order="C")
    for step in outflow:
        step += kept * before
        before = step
    return outflow


def impulse_responses(time_scale: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """(steps, time scales) y of one reservoir, and of two in a row, for a unit of u in the first step."""
    once = routed(np.eye(steps, 1, dtype=np.float32), time_scale)
    return once, routed(once, time_scale)
