"""What every part of a what-if answers with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

CONFIDENCE = 0.95
"""Of each edge of the band, which so holds 90%."""

Groups: TypeAlias = np.ndarray | sparse.sparray
"""A (groups, wells) mask."""


@dataclass(frozen=True)
class Effect:
    """Scenario minus baseline in metres, with its band; NaN where there is no number."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __add__(self, other: Effect) -> Effect:
        """The effect of two causes whose errors are independent."""
        value = self.value + other.value
        below = np.hypot(self.value - self.low, other.value - other.low)
        return Effect(
            value, value - below, value + np.hypot(self.high - self.value, other.high - other.value)
        )

    def at_most(self, most: np.ndarray) -> Effect:
        return Effect(*(np.minimum(part, most) for part in (self.value, self.low, self.high)))


def drained(rise: np.ndarray, room: np.ndarray) -> np.ndarray:
    """What is left of a rise, in metres, that has this much room below the ground: room * tanh(rise / room).

    Ditches and roots take more of it the nearer a water table comes to the ground. A fall is left as it is.
    """
    limited = (rise > 0) & np.isfinite(room)
    room = np.where(limited, room, 1).clip(1e-9)
    return np.where(limited, room * np.tanh(rise / room), rise)
