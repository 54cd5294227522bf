"""Each well's response to rain, as the transfer function that Pastas and its forerunners fit.

    level(t) = A * sum over lags of (rain - f * evaporation)(t - lag) * block(lag) + other causes + noise

The step response is A * P(n, t / a), with P the regularised incomplete gamma function: n linear reservoirs in
a row. A is the gain, in metres for each millimetre a day. The other causes include the season and a
trend, and the noise is autoregressive.

The forecasts' own mixture of reservoirs is of no use here. It may give a slow reservoir a small weight, which
hardly changes a forecast but decides when 95% of the response is complete.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, gammaincinv

from gwlcore.diagnostics.responses import DAYS, REACHED
from gwlcore.models.features import annual_waves
from gwlcore.study.study import WEATHER, Study
from gwlcore.study.timeline import Timeline

TIMES_DAYS = np.geomspace(7, 25 * 365.25, 56)
SHAPES = np.array([0.6, 1.0, 1.4, 2.0, 3.0])
SEEN = np.array([0.5, 1.0])
"""How much of its own step's rain a reading has seen: it may be the step's mean, or taken at its end."""
LAG_RATIO = 1.35
"""Lags are pooled in classes that widen by this much, so that all curves are fitted from one regression."""
FEWEST_READINGS, MOST_READINGS = 24, 700
FEWEST_YEARS = 2
DRAWS = 40
GRID_ERROR = 0.1
"""The curves are 14% apart in time, so a drawn time is blurred by this share, and its gain by half of it."""


@dataclass(frozen=True)
class _Curves:
    """Every candidate response, on one timeline."""

    lags: np.ndarray
    """(classes + 1,) edges, in steps."""
    blocks: np.ndarray
    """(curves, classes) share of the gain that falls in each."""
    shape: np.ndarray
    scale: np.ndarray
    """Like `shape`: (curves, 1), the n and the a, in days."""

    @classmethod
    def of(cls, timeline: Timeline) -> _Curves:
        times = TIMES_DAYS[timeline.step_days / 2 <= TIMES_DAYS]
        time, shape, seen = (grid.reshape(-1, 1) for grid in np.meshgrid(times, SHAPES, SEEN))
        scale, count = time / gammaincinv(shape, REACHED), np.log(DAYS[-1] / timeline.step_days)
        lags = np.unique(np.r_[0, np.exp(np.arange(0, count, np.log(LAG_RATIO))).round()]).astype(int)
        reached = gammainc(shape, (lags - 1 + seen).clip(0) * timeline.step_days / scale)
        return cls(lags, np.diff(reached), shape, scale)


def rain_responses(study: Study, causes: Sequence[np.ndarray] = ()) -> np.ndarray:
    """(wells, 1 + `DRAWS`, `DAYS`) metres of rise at each of the study's wells.

    `causes`, each (wells, steps), are what else moves the levels. Each is fitted with a factor of its own.
    """
    timeline, levels = study.timeline, study.observed
    rises = np.full((len(levels), 1 + DRAWS, len(DAYS)), np.nan)
    rain, temperature, evaporation = WEATHER
    curves, waves = _Curves.of(timeline), annual_waves(timeline)
    for place in range(len(levels)):
        steps = np.flatnonzero(np.isfinite(levels[place]))
        stresses = {
            name: study.drivers[name].at(np.array([place]))[0] for name in WEATHER if name in study.drivers
        }
        stresses = {
            name: values for name, values in stresses.items() if np.isfinite(values).all() and np.ptp(values)
        }
        short = len(steps) < FEWEST_READINGS or np.ptp(steps) < FEWEST_YEARS * timeline.per_year
        if short or rain not in stresses:
            continue
        rates = [stresses[name] / timeline.days for name in (rain, evaporation) if name in stresses]
        rates += [stresses[temperature]] if evaporation not in stresses and temperature in stresses else []
        steps = steps[:: -(-len(steps) // MOST_READINGS)]
        trend, known = (steps - steps.mean()) / np.ptp(steps), (cause[place, steps] for cause in causes)
        others = np.column_stack([np.ones(len(steps)), trend, waves[steps], *known])
        columns = np.column_stack([_lagged(np.array(rates, float), steps, curves.lags), levels[place, steps]])
        random = np.random.default_rng(0)
        curve, gain = _fit(columns, others, steps, curves, timeline.per_year, random)
        blur = np.exp(np.r_[0, random.normal(0, GRID_ERROR, DRAWS)])[:, None]
        rises[place] = (
            gain[:, None] * np.sqrt(blur) * gammainc(curves.shape[curve], DAYS / (blur * curves.scale[curve]))
        )
    return rises


def _lagged(rates: np.ndarray, steps: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """(readings, stresses * classes) mean departure in each class of lags. Before the record there is none."""
    sums = np.pad((rates - rates.mean(axis=1, keepdims=True)).cumsum(axis=1), ((0, 0), (1, 0)))
    edges = sums[:, np.maximum(steps[:, None] + 1 - lags, 0)]
    return np.hstack(list(-np.diff(edges) / np.diff(lags)))


def _fit(
    columns: np.ndarray,
    others: np.ndarray,
    steps: np.ndarray,
    curves: _Curves,
    per_year: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The best curve and gain, followed by draws from their posterior. The last of `columns` is the level."""
    gaps, both, kept = np.diff(steps) / np.median(np.diff(steps)), np.hstack([columns, others]), 0.5
    for _ in range(2):
        share = kept ** gaps[:, None]
        white = (both[1:] - share * both[:-1]) / np.sqrt(1 - share**2)
        own, rest = np.hsplit(white, [columns.shape[1]])
        ties = np.linalg.solve(rest.T @ rest + 1e-6 * np.eye(rest.shape[1]), rest.T @ own)
        own = own - rest @ ties
        slopes, squares, precision = _regressions(own.T @ own, curves.blocks)
        best = squares.argmin()
        weights = np.r_[-np.outer(slopes[best], curves.blocks[best]).ravel(), 1]
        left = (columns - others @ ties) @ weights
        kept = np.clip(left[1:] @ left[:-1] / max(left @ left, 1e-12), 0.01, 0.98)
    # Errors that last beyond what the noise model allows make the readings worth fewer.
    errors = own @ weights
    totals = np.bincount((steps[1:] - steps[1]) // (2 * per_year), errors)
    worth = (len(errors) - rest.shape[1] - 4) / max(totals @ totals / max(errors @ errors, 1e-12), 1)
    chances = (squares / squares[best]) ** (-worth / 2)
    drawn = random.choice(len(chances), DRAWS, p=chances / chances.sum())
    gains = random.normal(slopes[drawn, 0], np.sqrt(squares[drawn] / worth / precision[drawn]))
    return np.r_[best, drawn], np.r_[slopes[best, 0], gains]


def _regressions(products: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each curve: the slopes on rain and on evaporation, the sum of squares, and the rain slope's precision."""
    classes = blocks.shape[1]
    count = (len(products) - 1) // classes
    pairs = products[:-1, :-1].reshape(count, classes, count, classes).transpose(0, 2, 1, 3)
    gram = np.moveaxis(((blocks @ pairs) * blocks).sum(axis=-1), -1, 0) + 1e-12 * np.eye(count)
    moments, inverse = blocks @ products[-1, :-1].reshape(count, classes).T, np.linalg.inv(gram)
    slopes = np.matvec(inverse, moments)
    # Rain never lowers a level, so such a curve explains nothing.
    slopes[slopes[:, 0] < 0] = 0
    return slopes, np.maximum(products[-1, -1] - np.vecdot(slopes, moments), 1e-12), 1 / inverse[:, 0, 0]
