"""Fit one well's `Simulation`, by least squares with the weather's weights held at zero or above."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gwlcore.models.features import smoothed
from gwlcore.models.response.pooling import bounded_solution
from gwlcore.models.response.simulation import BENDS, time_scales, timeline_waves
from gwlcore.study.timeline import Timeline

MOST_READINGS, MOST_YEARS = 600, 40
"""Neighbouring readings say nearly the same, so a long record is thinned to the first, within the second."""
HALF_LIFE_YEARS = 10
"""Of a reading's weight: land use and drainage change."""
READINGS_PER_YEAR = 12
"""No year counts for more independent readings."""
DIFFERENCE_DAYS, DIFFERENCE_SHARE = 45, 0.85
"""Residuals last, so each reading is taken less this share of the one so long before it."""
# Precisions of the priors, per unit of a column. The validation periods of real studies chose them.
STRESS_PRECISION, WAVE_PRECISION, TREND_PRECISION, SLOPE_PRECISION = 60, 20, 3000, 10
SLOW_PRECISION = 3
"""Added, relative to a stress's, for a reservoir as slow as the record is long."""
LASSO, SLOW_LASSO, SLOW_YEARS = 0.1, 0.9, 3
"""Standard errors that are taken off the evidence for any weather, and the more for a reservoir up to so slow.
Weights that cannot go below zero would each pick up some noise, and slow ones add that up to a lasting response."""
SLOPES = (0.2, 4)
"""The least and the most of the link's, so that it stays sensible beyond the record."""
RECENT_YEARS, RECENT_SHARE = 3, 1.4
"""The run keeps the residual's mean over these years, by this multiple of the share that lasts a year."""
FIRST_NOISE = 0.1
"""The variance of the errors, until a first fit has shown it."""
PUMPED_TREND = 0.01
"""What the trend's precision is multiplied by at a pumped well."""
REST = 7
"""Columns after the reservoirs: four waves, the effect of pumping, the trend and a constant."""
PUMPING, TREND, CONSTANT = -3, -2, -1
"""The columns before `PUMPING` make the storage, which goes through the link."""


@dataclass(frozen=True)
class Design:
    """One well's regression. Its columns are the reservoirs, the waves, pumping, the trend and a constant."""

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
    def of(
        cls,
        timeline: Timeline,
        level: np.ndarray,
        pumped: np.ndarray,
        stresses: np.ndarray,
        raises: np.ndarray,
    ) -> Design:
        """From standardised (steps,) readings and effect of pumping, and (stresses, steps)."""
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
        pumped = (pumped[steps] - pumped[steps].mean()) * raises.any()
        rest = np.vstack([timeline_waves(timeline)[steps].T, pumped, years, np.ones(len(steps))])
        columns = np.vstack([outflow.reshape(scales.size, len(steps)), rest]).T
        return cls(timeline, steps, np.ascontiguousarray(columns, np.float32), level[steps], scales, raises)

    @cached_property
    def years(self) -> float:
        return max(np.ptp(self.steps) / self.timeline.per_year, 0.5)

    @property
    def is_pumped(self) -> bool:
        return bool(self.columns[:, PUMPING].any())

    @cached_property
    def _lag_years(self) -> np.ndarray:
        """Each reservoir column's mean lag."""
        lag = time_scales(self.timeline) * np.array([[1], [2]]) / self.timeline.per_year
        return lag.repeat(len(self.raises))

    @cached_property
    def precision(self) -> np.ndarray:
        held = STRESS_PRECISION * (1 + SLOW_PRECISION * (self._lag_years / self.years) ** 2)
        # Over a year or two, a trend cannot be told from the seasons and the weather.
        trend = TREND_PRECISION * min(self.years / 10, 1) ** 2 * (1 + (2 / self.years) ** 4)
        return np.concatenate([held, [*[WAVE_PRECISION] * 4, 1, trend, 1e-6]])

    @cached_property
    def lasso(self) -> np.ndarray:
        return _padded(LASSO + SLOW_LASSO * np.minimum(self._lag_years / SLOW_YEARS, 1)) * self.bounded

    @cached_property
    def bounded(self) -> np.ndarray:
        return np.r_[np.broadcast_to(self.raises, self.scales.shape).ravel(), np.zeros(REST, bool)]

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
        return earlier, share[:, None].astype(np.float32), np.sqrt(weight, dtype=np.float32)[:, None]

    def products(self, columns: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Weighted products of the differenced columns, with the target as the last."""
        earlier, share, weight = self._differences
        both = np.concatenate([columns, target[:, None]], axis=1, dtype=columns.dtype)
        both -= share * both.take(earlier, axis=0)
        both *= weight
        return (both.T @ both).astype(float)

    def solve(
        self, products: np.ndarray, noise: float, prior_weights: np.ndarray, trend_shrinkage: float = 1
    ) -> tuple[np.ndarray, float]:
        """The coefficients, drawn towards the network's weights, and the variance of their errors."""
        precision, gram, moment = noise * self.precision, products[:-1, :-1], products[:-1, -1]
        precision[TREND] *= trend_shrinkage
        prior = precision * _padded(prior_weights.ravel()) - np.sqrt(noise * np.diagonal(gram)) * self.lasso
        found = bounded_solution(gram + np.diag(precision), moment + prior, self.bounded)
        squares = products[-1, -1] - 2 * found @ moment + found @ gram @ found
        return found, max(squares / np.sum(self._differences[2] ** 2), 0.003)


def _padded(reservoirs: np.ndarray) -> np.ndarray:
    return np.concatenate([reservoirs, np.zeros(REST)])


def first_weights(design: Design) -> np.ndarray:
    """A well's own weights per unit of the columns, from which the network's are averaged."""
    products, none = design.products(design.columns, design.level), np.zeros(design.scales.shape)
    found, _ = design.solve(products, design.solve(products, FIRST_NOISE, none)[1], none)
    return found[: none.size].reshape(none.shape)


def fit_simulation(design: Design, prior_weights: np.ndarray) -> dict[str, np.ndarray | float]:
    """The well's row of a `Simulation`, but for its scaling. The link and the weights are fitted in turn."""
    columns, level, count = design.columns, design.level, design.scales.size
    years, products = columns[:, TREND], design.products(columns, level)
    found, noise = design.solve(products, FIRST_NOISE, prior_weights)
    # A trend that does not stand out from the residuals is an accident of the record, and would mislead past it.
    standing = abs(found[TREND]) * design.years / np.sqrt(12) / max(np.std(level - columns @ found), 1e-3)
    storage, bends, slopes, linked = _link(design, found, noise)
    slope = slopes[np.searchsorted(bends, storage)]
    tangent = columns.copy()
    tangent[:, :PUMPING] *= slope[:, None].astype(np.float32)
    products = design.products(tangent, level - linked + slope * storage)
    shrinkage, trend = 1 + max(standing, 1e-3) ** -4, found[TREND]
    # The effect of pumping may be too large or small, and some pumps go unrecorded. Slow weather must not stand in
    # for either, so a pumped well's weights are fitted beside a free multiple of that effect, and a free trend.
    found = design.solve(products, noise, prior_weights, PUMPED_TREND if design.is_pumped else shrinkage)[0]
    trend = trend / shrinkage if design.is_pumped else found[TREND]
    _, bends, slopes, linked = _link(design, found, noise)
    residual = level - linked - trend * years
    recent = residual[years > -RECENT_YEARS].mean()
    waves = columns[:, count : count + 4]
    anomaly = linked - linked.mean()
    anomaly -= waves @ np.linalg.solve(waves.T @ waves + np.eye(4), anomaly @ waves)
    variance = max(residual.var(), 1e-4)
    lasting = _lasting(design, residual, variance)
    kept = min(RECENT_SHARE * lasting, 1)
    return {
        "weights": found[:count].reshape(design.scales.shape) * design.scales,
        "waves": found[count : count + 4],
        "bends": bends,
        "slopes": slopes,
        "offset": kept * recent + (1 - kept) * residual.mean(),
        "trend": trend,
        "first": design.steps[0],
        "last": design.steps[-1],
        "variance": variance,
        "lasting": lasting,
        "weather_variance": anomaly.var(),
    }


def _link(
    design: Design, found: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The storage that the coefficients give, the link's bends, its slopes, drawn towards 1, and its values."""
    storage = design.columns[:, :PUMPING] @ found[:PUMPING]
    bends = np.sort(storage)[(np.array(BENDS) * len(storage)).astype(int)]
    pieces = np.clip(storage[:, None], [-np.inf, *bends], [*bends, np.inf])
    rest = design.level - design.columns[:, PUMPING:CONSTANT] @ found[PUMPING:CONSTANT] - storage
    products = design.products(np.column_stack([pieces, np.ones(len(rest))]), rest)
    precision = np.diag([*[SLOPE_PRECISION * noise] * (len(bends) + 1), 1e-9])
    slopes = np.clip(1 + np.linalg.solve(products[:-1, :-1] + precision, products[:-1, -1])[:-1], *SLOPES)
    linked = slopes[0] * storage + np.maximum(storage[:, None] - bends, 0) @ np.diff(slopes)
    return storage, bends, slopes, linked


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
