"""Estimate the unknowns of one `LevelModel` for all its wells jointly, by damped Gauss-Newton steps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gwlcore.hydrology.drawdown.causes import TREND
from gwlcore.hydrology.drawdown.kernel import YEAR_DAYS
from gwlcore.hydrology.drawdown.levels import LevelModel
from gwlcore.hydrology.drawdown.noise import Noise, fit_noise
from gwlcore.hydrology.drawdown.pooling import LOCAL, MEAN, Pooled, Posterior
from gwlcore.hydrology.drawdown.responding import responding
from gwlcore.hydrology.drawdown.sample import Sample
from gwlcore.hydrology.drawdown.start import (
    best_shapes,
    first_noise,
    learned_variances,
    prior,
    started,
    usual_variances,
)

ROUNDS, TREND_ROUNDS, STEPS_PER_ROUND = 6, 4, 3
PILOT_ROUNDS, ROUNDS_AFTER_PILOT = 4, 4
"""A pilot is a fit to a few of a tile's wells, from which the fit to all of them starts."""
SETTLED_AFTER_PILOT = 0.03
"""See `Estimate.settled`. Without a pilot, every round is run."""
SMALLEST_STEP, SMALLEST_STEP_AFTER_PILOT = 1.0, 10.0
"""A round ends with the step that saves less deviance than this."""
TREND_SPREAD = 0.3
"""Of a regional trend's rise over half the record, as a share of the levels' own spread."""
OWN_UNKNOWNS = 5
"""About as many as each well's own readings settle; its neighbours settle the rest."""
FIRST_DAMPING, MOST_TRIES, LONGEST_STEP = 3.0, 8, 3.0
"""A step that fits worse, or moves a logarithm further than this, is tried again with more damping."""


@dataclass(frozen=True)
class Estimate:
    model: LevelModel
    pooled: Pooled
    noise: Noise
    responds: np.ndarray
    residuals: np.ndarray
    information: np.ndarray
    settled: float
    """A round that moved the effect of pumping by less than this share was the last."""

    @property
    def deviance(self) -> float:
        """Minus twice the logarithm of the marginal likelihood, by Laplace's approximation."""
        weights = self.noise.weight[self.responds]
        errors = self.noise.whiten(self.residuals[:, None])[self.responds]
        misfit = (errors**2).sum() - 2 * np.log(weights[weights > 0]).sum()
        return misfit + self.pooled.penalty + Posterior(self.pooled, self.information).complexity

    def posterior(self) -> Posterior:
        """Kept or not, a trend remains possible, and errors that wells share count only once."""
        sample, variances = self.model.sample, self.pooled.variances.copy()
        trend = MEAN, self.model.columns([TREND])
        variances[trend] = np.maximum(variances[trend], (TREND_SPREAD * sample.size) ** 2)
        errors = self.noise.whiten((self.residuals * self.responds[:, None])[:, None])[:, 0][sample.read]
        # How much more the errors of all wells add up to in a quarter than independent ones would.
        quarters = (sample.days[sample.read] // (YEAR_DAYS / 4)).astype(int)
        overlap = max((np.bincount(quarters, errors) ** 2).sum() / ((errors**2).sum() + 1e-12), 1.0)
        return Posterior(replace(self.pooled, variances=variances), self.information, overlap=overlap)


def without_trend(model: LevelModel, responds: np.ndarray | None = None, rounds: int = ROUNDS) -> Estimate:
    """From scratch. `responds` says which wells do, if that is known."""
    pooled, noise, every = prior(model), first_noise(model.sample), np.arange(len(model.sample.wells))
    pooled = started(model, pooled, noise, every, best_shapes(model, pooled, noise))
    return _refined(model, pooled, noise, responds, rounds)


def from_pilot(sample: Sample, pilot: Estimate) -> Estimate:
    """Without a trend, starting from the form, spreads and regional values that some of the wells have shown."""
    model, noise = LevelModel(sample, pilot.model.compacts, pilot.model.given), first_noise(sample)
    rows = np.searchsorted(sample.wells, pilot.model.sample.wells)
    pooled = replace(prior(model), variances=pilot.pooled.variances)
    pooled = started(model, pooled, noise, rows, pilot.pooled.values)
    return _refined(model, pooled, noise, None, ROUNDS_AFTER_PILOT, settled=SETTLED_AFTER_PILOT)


def with_trend(trendless: Estimate) -> Estimate:
    model, variances = trendless.model, trendless.pooled.variances.copy()
    variances[:LOCAL, model.columns([TREND])] = (TREND_SPREAD * model.sample.size) ** 2
    freed, noise = replace(trendless.pooled, variances=variances), trendless.noise
    return _refined(
        model, freed, noise, trendless.responds, TREND_ROUNDS, trend=True, settled=trendless.settled
    )


def with_given(trendless: Estimate, given: dict[str, float]) -> Estimate:
    """With other values for the parameters that are not fitted."""
    model = replace(trendless.model, given=given)
    fitted = _refined(model, trendless.pooled, trendless.noise, trendless.responds, rounds=1)
    return replace(fitted, settled=trendless.settled)


def _refined(
    model: LevelModel,
    pooled: Pooled,
    noise: Noise,
    known: np.ndarray | None,
    rounds: int,
    trend: bool = False,
    settled: float = 0,
) -> Estimate:
    """A round fits in turn the unknowns, the noise, which wells respond (unless `known`), and the priors' spreads."""
    sample, usual, learned = model.sample, usual_variances(model), learned_variances(model, trend)
    responds, damping = np.ones(len(sample.wells), bool) if known is None else known, FIRST_DAMPING
    smallest = SMALLEST_STEP_AFTER_PILOT if settled else SMALLEST_STEP
    for done in range(1, rounds + 1):
        before = model.pumped(pooled.values)[sample.read]
        counted = replace(noise, weight=noise.weight * responds[:, None])
        pooled, damping = _improved(model, pooled, counted, damping, smallest)
        moved = model.pumped(pooled.values)[sample.read] - before
        residuals, jacobian = model.linearised(pooled.values)
        noise = fit_noise(residuals, sample.gaps, sample.read, OWN_UNKNOWNS, sample.shocks)
        if known is None and done % 2:
            responds = responding(model, pooled, noise)
        whitened = noise.whiten(jacobian) * responds[:, None, None]
        information = whitened @ whitened.mT
        if done == rounds or (done > 1 and np.abs(moved).sum() < settled * np.abs(before).sum()):
            break
        pooled = Posterior(pooled, information).with_learned_variances(usual, learned)
    return Estimate(model, pooled, noise, responds, residuals, information, settled)


def _improved(
    model: LevelModel, pooled: Pooled, noise: Noise, damping: float, smallest: float
) -> tuple[Pooled, float]:
    """After a few steps of Levenberg-Marquardt, with the damping that they ended on."""

    def assessed(candidate: Pooled) -> tuple[float, np.ndarray, np.ndarray]:
        """The cost, and each well's gradient and information."""
        residuals, jacobian = model.linearised(candidate.values)
        whitened = noise.whiten(np.concatenate([residuals[:, None], jacobian], axis=1))
        products = whitened @ whitened.mT
        return products[:, 0, 0].sum() + candidate.penalty, products[:, 1:, 0], products[:, 1:, 1:]

    curved = np.arange(len(pooled.centre)) < len(model.priors)
    cost, gradient, information = assessed(pooled)
    for _ in range(STEPS_PER_ROUND):
        for _ in range(MOST_TRIES):
            candidate = Posterior(pooled, information, damping * curved).stepped(gradient)
            if np.abs(candidate.values - pooled.values)[:, curved].max() < LONGEST_STEP:
                trial = assessed(candidate)
                if trial[0] < cost + 1e-3:
                    break
            damping = 4 * damping + 1
        else:
            return pooled, FIRST_DAMPING
        gained = cost - trial[0]
        pooled, (cost, gradient, information), damping = candidate, trial, damping / 5
        if gained < smallest and damping < FIRST_DAMPING:
            break
    return pooled, damping
