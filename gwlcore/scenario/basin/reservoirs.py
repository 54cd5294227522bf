"""An aquifer as one reservoir, and which reservoirs its yearly mean levels allow.

With drawdown s in units of the pumping rate Q that would sustain it, and the drawdown c of a slow clay layer:

    tau * ds/dt = Q - s - clay * tau * dc/dt,        clay_years * dc/dt = s - c

Beyond its greatest past drawdown, clays compact and `tau` is `compaction` times as long (Terzaghi's virgin
compression, as in Leake and Prudic, 1991). The level is -gain * s. Yearly totals cannot single out one such
reservoir, so many are tried, and each is weighted by how well it explains the record.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import logsumexp

RESERVOIRS = 256
DRAWS = 400
GAINS = np.geomspace(0.01, 10, 61)
"""The size of pumping's signal in the levels, over their own standard deviation."""
NOISES = np.geomspace(0.01, 1.5, 14)
"""The size of all else that moves the levels, likewise."""
UNCOUNTED_DRIFT, UNCOUNTED_NOISE = 0.03, 0.03
"""Of the mean extraction, each year: official totals miss private wells, and are partly estimates."""
RAIN_SIZES = (0.3, 3.0)
"""The rain's signal over the noise: slight, as in a deep aquifer, or most of what happens."""
TREND, BEND = 1.0, 0.5
"""The spread of a trend per year, and of its change each year, over the noise. A trend that bends as the
diversion begins is the likeliest way to see a response where there is none."""
EVIDENT = 100
"""How many times likelier the record must be with a response than with none, to rule out zero: Jeffreys'
"decisive". At 20, water tables that only followed the weather passed."""


@dataclass(frozen=True)
class Reservoirs:
    """Each field has a value per reservoir."""

    tau_years: np.ndarray
    clay: np.ndarray
    """The clay's storage over the aquifer's own."""
    clay_years: np.ndarray
    compaction: np.ndarray
    start: np.ndarray
    """Drawdown at the start, over the first year's pumping. Below 1 the level was still falling."""
    lowest: np.ndarray
    """The greatest drawdown before the record, over that at its start."""

    def drawdown(self, rates: np.ndarray, first: float) -> np.ndarray:
        """(reservoirs, months) in the middle of each month, for monthly `rates`, after pumping about `first`."""
        now = clay = self.start * first
        deepest, months = now * self.lowest, np.empty((len(rates) + 1, len(now)))
        months[0], storage = now, 12 * self.tau_years
        drained = 1 / (1 + 12 * self.clay_years)
        exchange = self.clay * storage * drained
        for month, rate in enumerate(rates, 1):
            # Implicit steps, so that more pumping can never give less drawdown.
            push = rate + storage * now + exchange * clay
            resistance, more = 1 + storage + exchange, storage * (self.compaction - 1)
            now = months[month] = np.minimum(push / resistance, (push + more * deepest) / (resistance + more))
            clay, deepest = clay + drained * (now - clay), np.maximum(deepest, now)
        return (months[1:] + months[:-1]).T / 2


@cache
def reservoirs() -> Reservoirs:
    """Spread evenly over what aquifers are known to do. Half have no clay, and half do not compact."""
    from scipy.stats import qmc  # Half a second to import, which most pages and commands are spared.

    tau, clay, slow, compaction, start, lowest = qmc.Sobol(6, rng=0).random(RESERVOIRS).T
    return Reservoirs(
        tau_years=0.2 * 200**tau,
        clay=(8 * clay - 4).clip(0),
        clay_years=10**slow,
        compaction=12 ** (2 * compaction - 1).clip(0),
        start=0.6 + 0.6 * start,
        lowest=1 + (0.6 * lowest - 0.4).clip(0),
    )


@dataclass(frozen=True)
class Allowed:
    """Equally likely draws of a reservoir and its gain."""

    reservoir: np.ndarray
    gain: np.ndarray
    """Metres per unit of pumping rate."""
    evident: bool
    """Whether the record rules out that pumping does nothing."""


def allowed(
    levels: np.ndarray, years: np.ndarray, drawdown: np.ndarray, rain: np.ndarray, mean: float
) -> Allowed:
    """The posterior, given an aquifer's mean `levels` in these `years`, counted from the first with pumping.

    `drawdown` is (reservoirs, years) and `rain` (signals, years), both as yearly means; `mean` is the mean
    pumping rate. The levels are -gain * drawdown, plus Gaussian parts: rain, a trend that bends, a random walk,
    noise, and the drawdown of pumping that the totals miss.
    """
    signals = drawdown - drawdown.mean(axis=1, keepdims=True)
    # Where pumping hardly varied, a small signal stands for a large gain. Uncounted pumping still bounds it.
    gains = GAINS * levels.std() / np.maximum(signals.std(axis=1, keepdims=True), UNCOUNTED_NOISE * mean)
    uncounted = mean**2 * _uncounted(years)
    fits = [
        _log_likelihood(levels, signals, gains, _others(years, size * rain), uncounted) for size in RAIN_SIZES
    ]
    likelihood = logsumexp(fits, axis=(0, -1))
    by_gain = logsumexp(likelihood, axis=0)
    # The grid is logarithmic and the prior flat, so that no size of effect is favoured.
    weights = np.cumsum(np.exp(likelihood - likelihood.max()) * GAINS)
    drawn = np.searchsorted(weights, (np.arange(DRAWS) + 0.5) / DRAWS * weights[-1])
    return Allowed(drawn // len(GAINS), gains.ravel()[drawn], by_gain.max() - by_gain[0] > np.log(EVIDENT))


def _others(years: np.ndarray, rain: np.ndarray) -> np.ndarray:
    """(years, years) covariance of all that is not pumping, for a noise of 1."""
    time = years - years[0]
    bends = (time[:, None] - np.arange(time[-1])).clip(0)
    trend = TREND**2 * np.outer(time, time) + BEND**2 * bends @ bends.T
    return np.eye(len(time)) + np.minimum.outer(time, time) + trend + rain.T @ rain


def _uncounted(years: np.ndarray) -> np.ndarray:
    """(reservoirs, years, years) covariance of the drawdown by uncounted pumping, for a mean rate of 1."""
    tried = reservoirs()
    since = (years[:, None] - np.arange(years[-1] + 1) + 0.5).clip(0)
    steps = -np.expm1(-since / (tried.tau_years * (1 + tried.clay))[:, None, None])
    pulses = -np.diff(steps, axis=-1, append=0)
    return UNCOUNTED_DRIFT**2 * steps @ steps.mT + UNCOUNTED_NOISE**2 * pulses @ pulses.mT


def _log_likelihood(
    levels: np.ndarray, signals: np.ndarray, gains: np.ndarray, others: np.ndarray, uncounted: np.ndarray
) -> np.ndarray:
    """(reservoirs, gains, noises), of the changes from year to year, which leave the datum out.

    In the basis that makes both covariances diagonal, every gain and noise costs only a sum.
    """
    changes = np.diff(np.eye(len(levels)), axis=0)
    root = np.linalg.cholesky(changes @ others @ changes.T)
    whiten = np.linalg.solve(root, changes)
    sizes, axes = np.linalg.eigh(whiten @ uncounted @ whiten.T)
    basis = axes.mT @ whiten
    misfit = (basis @ levels)[:, None] + gains[..., None] * (basis @ signals[..., None]).mT
    pumped, fits = gains[..., None] ** 2 * sizes.clip(0)[:, None], []
    for noise in NOISES * levels.std():
        variance = pumped + noise**2
        fits.append(-(misfit**2 / variance + np.log(variance)).sum(axis=-1) / 2)
    return np.stack(fits, axis=-1) - np.log(root.diagonal()).sum()
