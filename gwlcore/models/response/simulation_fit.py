"""Fit one well's `Simulation`, by least squares with the weather's weights held at zero or above."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gwlcore.models.features import annual_waves, smoothed
from gwlcore.models.response.pooling import bounded_solution
from gwlcore.models.response.simulation import BENDS, time_scales
from gwlcore.study.timeline import Timeline

MOST_READINGS, MOST_YEARS = 700, 40
"""Neighbouring readings say nearly the same, so a long record is thinned to the first, within the second."""
HALF_LIFE_YEARS = 10
"""Of a reading's weight: land use and drainage change."""
READINGS_PER_YEAR = 12
"""No year counts for more independent readings."""
DIFFERENCE_DAYS, DIFFERENCE_SHARE = 45, 0.85
"""Residuals last, so each reading is taken less this share of the one so long before it."""
# Precisions of the priors, per unit of a column. The validation periods of real studies chose them.
WEATHER_PRECISION, OTHER_PRECISION, WAVE_PRECISION, TREND_PRECISION, SLOPE_PRECISION = 60, 60, 20, 3000, 10
SLOW_PRECISION = 3
"""Added, relative to those, for a reservoir as slow as the record is long."""
TOLL, SLOW_TOLL, SLOW_YEARS = 0.1, 0.9, 3
SLOPES = (0.2, 4)
LINK_ROUNDS = 2
TREND_CLEAR = 1
RECENT_YEARS, RECENT_SHARE = 3, 0.7
"""What the stresses leave unexplained tends to last, so the run keeps this share of its recent mean."""


@dataclass(frozen=True)
class Design:
    """One well's regression. Its columns are the reservoirs, the waves, the trend and a constant."""

    timeline: Timeline
    steps: np.ndarray
    """Of the readings that are fitted."""
    columns: np.ndarray
    level: np.ndarray
    scales: np.ndarray
    """(one or two reservoirs, time scales, stresses) what each reservoir's column was multiplied by."""
    raises: np.ndarray
    """(stresses,) as `Stress.raises`."""

    @classmethod
    def of(cls, timeline: Timeline, level: np.ndarray, stresses: np.ndarray, raises: np.ndarray) -> Design:
        """From standardised (steps,) readings and (stresses, steps)."""
        steps = np.flatnonzero(np.isfinite(level))
        steps = thinned(steps[steps > steps[-1] - MOST_YEARS * timeline.per_year], MOST_READINGS)[0][::-1]
        # Older stresses have faded from even the slowest reservoirs.
        start = max(steps[0] - MOST_YEARS * timeline.per_year // 2, 0)
        taus, inflow = time_scales(timeline), stresses[:, start : steps[-1] + 1]
        outflow = np.empty((2, len(taus), len(stresses), len(steps)))
        for number, tau in enumerate(taus):
            once = smoothed(inflow, np.exp(-1 / tau))
            outflow[:, number] = once[:, steps - start], smoothed(once, np.exp(-1 / tau))[:, steps - start]
        # So that noise in a stress has about the same size in every column.
        scales = np.sqrt(np.maximum(taus, 0.5) * np.array([[0.5], [1]]))[..., None] * np.ones(len(stresses))
        outflow *= scales[..., None]
        years = (steps - steps[-1]) / timeline.per_year
        rest = np.vstack([annual_waves(timeline)[steps].T, years, np.ones(len(steps))])
        columns = np.vstack([outflow.reshape(scales.size, len(steps)), rest]).T
        return cls(timeline, steps, np.ascontiguousarray(columns), level[steps], scales, raises)

    @property
    def years(self) -> float:
        return max(np.ptp(self.steps) / self.timeline.per_year, 0.5)

    @cached_property
    def precision(self) -> np.ndarray:
        lag = time_scales(self.timeline)[:, None] * np.array([1, 2])[:, None, None] / self.timeline.per_year
        held = np.where(self.raises, WEATHER_PRECISION, OTHER_PRECISION)
        held = held * (1 + SLOW_PRECISION * (lag / self.years) ** 2)
        # Over a year or two, a trend cannot be told from the seasons and the weather.
        trend = TREND_PRECISION * min(self.years / 10, 1) ** 2 * (1 + (2 / self.years) ** 4)
        return np.r_[held.ravel(), np.full(4, WAVE_PRECISION), trend, 1e-6]

    @cached_property
    def toll(self) -> np.ndarray:
        """In standard errors, what is taken off the evidence for each column."""
        lag = time_scales(self.timeline)[:, None] * np.array([1, 2])[:, None, None] / self.timeline.per_year
        return np.pad((self.raises * (TOLL + SLOW_TOLL * np.minimum(lag / SLOW_YEARS, 1))).ravel(), (0, 6))

    @cached_property
    def bounded(self) -> np.ndarray:
        return np.r_[np.broadcast_to(self.raises, self.scales.shape).ravel(), np.zeros(6, bool)]

    @cached_property
    def _differences(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each reading: the earlier one that it is set against, that one's share, and its own root weight."""
        steps, per_year = self.steps, self.timeline.per_year
        earlier = np.searchsorted(steps, steps - self.timeline.steps(DIFFERENCE_DAYS), "right") - 1
        # Across a gap of years, nothing is left of a residual.
        share = (
            DIFFERENCE_SHARE * (earlier >= 0) * np.exp(-(steps - steps[earlier]).clip(0) / (10 * per_year))
        )
        weight = 0.5 ** ((steps[-1] - steps) / per_year / HALF_LIFE_YEARS)
        weight *= min(1, READINGS_PER_YEAR * self.years / len(steps)) * np.where(earlier < 0, 0.1, 1)
        return earlier, share[:, None], np.sqrt(weight)[:, None]

    def products(self, columns: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Weighted products of the differenced columns, with the target as the last."""
        earlier, share, weight = self._differences
        both = np.column_stack([columns, target])
        both -= share * both[earlier]
        both *= weight
        return both.T @ both

    def solve(self, products: np.ndarray, noise: float, usual: np.ndarray) -> tuple[np.ndarray, float]:
        """The coefficients, drawn towards the network's `usual` weights, and the variance of their errors."""
        precision, gram, moment = noise * self.precision, products[:-1, :-1], products[:-1, -1]
        # Weights that cannot go below zero would each pick up a little noise, and the slow ones would add it up
        # to a large lasting response. So each must earn its place, as under an exponential prior.
        toll = np.sqrt(noise * np.diagonal(gram)) * self.toll
        prior = precision * np.pad(usual.ravel(), (0, 6)) - toll
        found = bounded_solution(gram + np.diag(precision), moment + prior, self.bounded)
        squares = products[-1, -1] - 2 * found @ moment + found @ gram @ found
        return found, max(squares / np.sum(self._differences[2] ** 2), 0.003)


def first_weights(design: Design) -> np.ndarray:
    """A well's own weights per unit of the columns, from which the network's usual ones are averaged."""
    products, none = design.products(design.columns, design.level), np.zeros(design.scales.shape)
    found, _ = design.solve(products, design.solve(products, 0.1, none)[1], none)
    return found[: none.size].reshape(none.shape)


def fit_simulation(design: Design, usual: np.ndarray) -> dict[str, np.ndarray | float]:
    """The well's row of a `Simulation`, but for its scaling. The link and the weights are fitted in turn."""
    columns, level, count = design.columns, design.level, design.scales.size
    years, products = columns[:, -2], design.products(columns, level)
    found, noise = design.solve(products, 0.1, usual)
    drift = abs(found[-2]) * design.years / np.sqrt(12) / max(np.std(level - columns @ found), 1e-3)
    design.precision[-2] *= 1 + (TREND_CLEAR / max(drift, 1e-3)) ** 4
    for remaining in reversed(range(LINK_ROUNDS)):
        found = design.solve(products, noise, usual)[0]
        storage = columns[:, :-2] @ found[:-2]
        bends = np.sort(storage)[(np.array(BENDS) * len(storage)).astype(int)]
        slopes = _slopes(design, storage, bends, level - found[-2] * years, noise)
        linked = slopes[0] * storage + np.maximum(storage[:, None] - bends, 0) @ np.diff(slopes)
        if remaining:
            slope = slopes[np.searchsorted(bends, storage)]
            tangent = np.hstack([columns[:, :-2] * slope[:, None], columns[:, -2:]])
            products = design.products(tangent, level - linked + slope * storage)
    residual = level - linked - found[-2] * years
    recent = residual[years > -RECENT_YEARS].mean()
    waves = columns[:, count : count + 4]
    anomaly = linked - linked.mean()
    anomaly -= waves @ np.linalg.solve(waves.T @ waves + np.eye(4), anomaly @ waves)
    variance = max(residual.var(), 1e-4)
    lasting = _lasting(design, residual, variance)
    kept = min(RECENT_SHARE * lasting / 0.5, 1)
    return {
        "weights": found[:count].reshape(design.scales.shape) * design.scales,
        "waves": found[count : count + 4],
        "bends": bends,
        "slopes": slopes,
        "offset": kept * recent + (1 - kept) * residual.mean(),
        "trend": found[-2],
        "first": design.steps[0],
        "last": design.steps[-1],
        "variance": variance,
        "lasting": lasting,
        "weather_variance": anomaly.var(),
    }


def _slopes(
    design: Design, storage: np.ndarray, bends: np.ndarray, level: np.ndarray, noise: float
) -> np.ndarray:
    """Of the link, drawn towards 1."""
    pieces = np.clip(storage[:, None], np.r_[-np.inf, bends], np.r_[bends, np.inf])
    products = design.products(np.column_stack([pieces, np.ones(len(level))]), level - storage)
    precision = np.r_[np.full(len(bends) + 1, SLOPE_PRECISION * noise), 1e-9]
    return np.clip(
        1 + np.linalg.solve(products[:-1, :-1] + np.diag(precision), products[:-1, -1])[:-1], *SLOPES
    )


def _lasting(design: Design, residual: np.ndarray, variance: float) -> float:
    """The residual's correlation over a year. A short record shows too little of it, and leans on a half."""
    later = np.searchsorted(design.steps, design.steps + design.timeline.per_year)
    pairs = later < len(later)
    if not pairs.any():
        return 0.5
    found = 1 - np.mean((residual[later[pairs]] - residual[pairs]) ** 2) / (2 * variance)
    return float(np.clip((design.years * found + 5 * 0.5) / (design.years + 5), 0.1, 0.95))


def thinned(steps: np.ndarray, most: int) -> tuple[np.ndarray, int]:
    """About `most` of the steps, evenly, from the last backwards; and the stride."""
    stride = max(round(len(steps) / most), 1)
    return steps[::-stride], stride
