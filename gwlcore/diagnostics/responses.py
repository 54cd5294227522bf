"""Step responses, and the two numbers that sum one up.

A step response is the change in level after a stress steps up and stays. Its gain is where it ends, and its
response time is how long it takes to reach 95% of that (t95, as in Pastas).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

DAYS = np.geomspace(1, 40 * 365.25, 80)
"""When a response is worked out: for 40 years, each time 13% later than the last."""
REACHED = 0.95
BAND = (0.05, 0.95)


@dataclass(frozen=True)
class StepResponses:
    days: np.ndarray
    """(times,) since the step, from 0."""
    levels: np.ndarray
    """(wells, 1 + draws, times) metres: the best fit, then draws of what else the record allows."""

    @classmethod
    def of(cls, levels: np.ndarray) -> StepResponses:
        """From the levels at `DAYS`."""
        return cls(np.r_[0, DAYS], np.pad(levels, ((0, 0), (0, 0), (1, 0))))

    def gains(self) -> np.ndarray:
        """(3, wells): the best value, and the ends of its 90% band."""
        return with_band(self.levels[..., -1])

    def times(self) -> np.ndarray:
        """The same for the response time, in days."""
        gain = self.levels[..., -1:]
        share = self.levels / np.where(gain == 0, np.nan, gain)
        after = np.maximum((share >= REACHED).argmax(axis=-1), 1)[..., None]
        before, reached = (np.take_along_axis(share, at, axis=-1)[..., 0] for at in (after - 1, after))
        start, end = self.days[after[..., 0] - 1], self.days[after[..., 0]]
        return with_band(start + (end - start) * (REACHED - before) / (reached - before))


def with_band(values: np.ndarray) -> np.ndarray:
    """(3, wells, ...) from (wells, 1 + draws, ...). The band always holds the best value."""
    best, (low, high) = values[:, 0], np.quantile(values, BAND, axis=1)
    return np.array([best, np.fmin(low, best), np.fmax(high, best)])
