"""What a fit leaves over: a slowly wandering error plus reading noise, at uneven intervals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
    memory, white = np.full(len(read), USUAL_DAYS), np.full(len(read), USUAL_WHITE_SHARE)
    return noise_filter(gaps, read, memory, white, np.ones(gaps.shape))


def noise_filter(
    gaps: np.ndarray, read: np.ndarray, memory: np.ndarray, white: np.ndarray, shocks: np.ndarray
) -> Noise:
    """For unit variance. `gaps` are the days since the reading before; `memory` and `white` are (wells,).
    `shocks` multiply the variance that the wandering error gains in each gap."""
    steps = _filter_steps(gaps, memory[:, None], white[:, None], shocks)
    decay, gain, total = (np.hstack(values) for values in zip(*steps, strict=True))
    return Noise(decay, gain, read / np.sqrt(total))


def fit_noise(
    residuals: np.ndarray, gaps: np.ndarray, read: np.ndarray, unknowns: float, shocks: np.ndarray | None
) -> Noise:
    """The likeliest filter for each well's residuals, with outliers weighted down (Huber)."""
    memory, white = (grid.ravel() for grid in np.meshgrid(MEMORY_DAYS, WHITE_SHARES))
    shocks = np.ones(gaps.shape) if shocks is None else shocks
    counts = np.maximum(read.sum(axis=1), 1)[:, None]
    # Every filter is tried on every well at once: these are (wells, filters).
    state, squares, log_totals = np.zeros((3, len(read), len(memory)))
    steps = _filter_steps(gaps, memory[None], white[None], shocks)
    for residual, known, (decay, gain, total) in zip(
        residuals.T[..., None], read.T[..., None], steps, strict=True
    ):
        state *= decay
        innovation = residual - state
        state += gain * innovation
        squares += known * innovation**2 / total
        log_totals += known * np.log(total)
    variance = squares / counts + SMALLEST_M**2
    likelihood = -(log_totals + counts * np.log(variance)) / 2
    best = (likelihood + NEIGHBOUR_READINGS * likelihood.sum(axis=0) / counts.sum()).argmax(axis=1)
    noise = noise_filter(gaps, read, memory[best], white[best], shocks)
    variance = np.take_along_axis(variance, best[:, None], axis=1)
    spread = np.sqrt(variance * counts / np.maximum(counts - unknowns, counts / 4))
    trust = np.sqrt(OUTLIER / np.maximum(np.abs(noise.whiten(residuals[:, None])[:, 0]) / spread, OUTLIER))
    return replace(noise, weight=noise.weight * trust / spread)


def _filter_steps(
    gaps: np.ndarray, memory: np.ndarray, white: np.ndarray, shocks: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """At each reading, the (wells, filters) decay, gain and variance of the innovation."""
    variance = 1 - white
    for gap, shock in zip(gaps.T[..., None], shocks.T[..., None], strict=True):
        decay = np.exp(-gap / memory)
        variance = decay**2 * variance + (1 - decay**2) * (1 - white) * shock
        total = variance + white
        gain = variance / total
        yield decay, gain, total
        variance = gain * white
