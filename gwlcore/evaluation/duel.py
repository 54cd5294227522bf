"""Whether one model really misses by less than another, given that all wells share their weather.

A wet year can favour one model at every well at once, so a thousand wells are not a thousand trials.
The test period is cut into stretches instead, and each stretch gives one gain for the whole network.
Student's t-test on those gains holds its level even if their variances differ (Ibragimov and Müller, 2010).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from gwlcore.evaluation.association import SIGNIFICANCE

TIE = 1e-6
"""Scores that differ by less are equal, as those of a blend and its only weighted member are."""
MOST_STRETCHES = 10
"""More would add little power, and longer stretches are nearer to independent."""
SMALLEST_GAIN = 0.04
"""Of the squared error, which is 2% of the RMSE. A smaller gap changes no decision, however steady it is."""


@dataclass(frozen=True)
class Duel:
    """A model against another, by squared error, on the forecasts that both made."""

    wells: int
    better_at: int
    worse_at: int
    """Wells at which the model has the larger RMSE. The rest are ties."""
    stretches: int
    better_in: int
    stretch_gain: float
    """The mean over the stretches of `stretch_gains`."""
    stretch_p: float
    """Two-sided; 1 with fewer than two stretches."""

    @classmethod
    def of(cls, own_rmse: np.ndarray, other_rmse: np.ndarray, gains: np.ndarray) -> Duel:
        """From each well's RMSE, and the `stretch_gains`."""
        saved, count = other_rmse - own_rmse, len(gains)
        mean, p = float(gains.mean()) if count else 0.0, 1.0
        if count > 1 and abs(mean) > TIE:
            error = max(gains.std(ddof=1) / np.sqrt(count), TIE)
            p = float(2 * stdtr(count - 1, -abs(mean) / error))
        better, worse = int((saved > TIE).sum()), int((saved < -TIE).sum())
        return cls(len(saved), better, worse, count, int((gains > TIE).sum()), mean, p)

    @property
    def side(self) -> int:
        """1 if the model did better in this test, at most wells and on the mean of the stretches; -1 if worse."""
        side = int(np.sign(self.better_at - self.worse_at))
        return side if side == np.sign(self.stretch_gain) else 0

    @property
    def lasts(self) -> bool:
        """Whether the gap holds from stretch to stretch. If not, it could be chance."""
        return bool(self.side) and self.stretch_p < SIGNIFICANCE

    @property
    def verdict(self) -> int:
        """`side` if the gap lasts and is large enough to matter, and otherwise 0."""
        return self.side if self.lasts and abs(self.stretch_gain) >= SMALLEST_GAIN else 0


def shortest_stretch(lead: int, steps_per_year: int) -> int:
    """Forecasts made less than a lead apart share their error, and so do those of one season."""
    return max(2 * lead, steps_per_year // 2)


def stretch_gains(own: np.ndarray, other: np.ndarray, shortest: int) -> np.ndarray:
    """From two models' (wells, origins) errors: the mean saving of squared error in each stretch of origins.

    A well's savings are shares of the two models' mean squared error there, so that wells count alike.
    """
    both = np.isfinite(own + other)
    if not len(origins := np.flatnonzero(both.any(axis=0))):
        return np.empty(0)
    own, other = (np.where(both, errors, 0).astype(float) ** 2 for errors in (own, other))
    size = (own + other).sum(axis=1, keepdims=True) / (2 * np.maximum(both.sum(axis=1, keepdims=True), 1))
    saved = ((other - own) / np.maximum(size, TIE**2)).sum(axis=0)[origins]
    span = origins[-1] - origins[0] + 1
    stretch = (origins - origins[0]) * np.clip(span // shortest, 1, MOST_STRETCHES) // span
    forecasts = np.bincount(stretch, both.sum(axis=0)[origins])
    return np.bincount(stretch, saved)[forecasts > 0] / forecasts[forecasts > 0]
