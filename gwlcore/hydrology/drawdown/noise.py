"""What a fit leaves over: a slowly wandering error plus reading noise, at uneven intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

MEMORY_DAYS = np.array([15, 45, 120, 300, 800, 2500])
WHITE_SHARES = np.array([0.001, 0.02, 0.1, 0.3, 0.6])
USUAL_DAYS, USUAL_WHITE_SHARE = 300.0, 0.05
NEIGHBOUR_READINGS = 60
"""Each well's choice of noise also heeds the other wells, as if they were this many readings."""
OUTLIER = 2.5
"""Standard deviations beyond which a reading counts for less."""
SMALLEST_M = 0.002
"""No reading is better than this, so no well can outweigh all others."""


@dataclass(frozen=True)
class Noise:
    """A Kalman filter per well, whose innovations are independent with unit variance.

    Arrays are (wells, readings).
    """

    decay: np.ndarray
    gain: np.ndarray
    weight: np.ndarray

    def whiten(self, series: np.ndarray) -> np.ndarray:
        """(wells, columns, readings) innovations."""
        columns = np.moveaxis(series, -1, 0).copy()
        state = np.zeros(columns.shape[1:])
        for column, decay, gain in zip(columns, self.decay.T, self.gain.T, strict=True):
            state *= decay[:, None]
            column -= state
            state += gain[:, None] * column
        return np.moveaxis(columns, 0, -1) * self.weight[:, None]


def usual_noise(gaps: np.ndarray, read: np.ndarray) -> Noise:
    """For use before there are residuals."""
    return noise_filter(gaps, read, np.full(len(read), USUAL_DAYS), np.full(len(read), USUAL_WHITE_SHARE))


def noise_filter(
    gaps: np.ndarray,
    read: np.ndarray,
    memory: np.ndarray,
    white: np.ndarray,
    shocks: np.ndarray | float = 1.0,
) -> Noise:
    """For unit variance. `gaps` are the days since the reading before; `memory` and `white` are (wells,).
    `shocks` multiply the variance that the wandering error gains in each gap."""
    decay = np.exp(-gaps / memory[:, None])
    gained = (1 - decay**2) * (1 - white[:, None]) * shocks
    spread, variance = np.empty(gaps.shape), 1 - white
    for reading in range(gaps.shape[1]):
        spread[:, reading] = variance = decay[:, reading] ** 2 * variance + gained[:, reading]
        variance = variance * white / (variance + white)
    total = spread + white[:, None]
    return Noise(decay, spread / total, read / np.sqrt(total))


def fit_noise(
    residuals: np.ndarray, gaps: np.ndarray, read: np.ndarray, unknowns: float, shocks: np.ndarray | None
) -> Noise:
    """The likeliest filter for each well's residuals, with outliers weighted down (Huber)."""
    memory, white = (grid.ravel() for grid in np.meshgrid(MEMORY_DAYS, WHITE_SHARES))
    wells, choices = len(read), len(memory)
    tried = noise_filter(
        gaps.repeat(choices, axis=0),
        read.repeat(choices, axis=0),
        np.tile(memory, wells),
        np.tile(white, wells),
        1.0 if shocks is None else shocks.repeat(choices, axis=0),
    )
    innovations = tried.whiten(residuals.repeat(choices, axis=0)[:, None]).reshape(wells, choices, -1)
    counts = np.maximum(read.sum(axis=1), 1)[:, None]
    variance = (innovations**2).sum(axis=-1) / counts + SMALLEST_M**2
    log_weights = np.log(np.where(tried.weight > 0, tried.weight, 1)).sum(axis=1).reshape(wells, choices)
    likelihood = log_weights - counts * np.log(variance) / 2
    best = (likelihood + NEIGHBOUR_READINGS * likelihood.sum(axis=0) / counts.sum()).argmax(axis=1)
    rows = np.arange(wells)
    chosen = rows * choices + best
    spread = np.sqrt(variance[rows, best, None] * counts / np.maximum(counts - unknowns, counts / 4))
    trust = np.sqrt(OUTLIER / np.maximum(np.abs(innovations[rows, best]) / spread, OUTLIER))
    return Noise(tried.decay[chosen], tried.gain[chosen], tried.weight[chosen] * trust / spread)
