"""Estimate the unknowns of one `LevelModel` for all its wells jointly, by damped Gauss-Newton steps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from gwlcore.hydrology.drawdown.causes import LEVEL, TREND
from gwlcore.hydrology.drawdown.levels import LevelModel
from gwlcore.hydrology.drawdown.noise import Noise, fit_noise, usual_noise
from gwlcore.hydrology.drawdown.pooling import AQUIFER, LOCAL, MEAN, Pooled, Posterior, spatial_basis
from gwlcore.hydrology.drawdown.responding import own_scales, responding, without_others
from gwlcore.hydrology.drawdown.sample import Sample

ROUNDS, TREND_ROUNDS, STEPS_PER_ROUND = 6, 4, 3
PILOT_ROUNDS, ROUNDS_AFTER_PILOT = 4, 4
SETTLED_AFTER_PILOT = 0.03
"""See `Estimate.settled`. Without a pilot, every round is run."""
SMALLEST_STEP = 5e-4
"""Deviance per reading. A round ends with the step that saves less."""
TREND_SPREAD = 0.3
"""Of a regional trend's rise over half the record, as a share of the levels' own spread."""
OWN_UNKNOWNS = 5
"""About as many as each well's own readings settle; its neighbours settle the rest."""
TRIED_DAYS, TRIED_METRES = (10, 60, 300, 1500), (1500, 5000, 15_000, 45_000)
"""Response times and leakage factors from which a confined aquifer's fit may start."""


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
        quarters = (sample.days[sample.read] // 91.3).astype(int)
        overlap = max((np.bincount(quarters, errors) ** 2).sum() / ((errors**2).sum() + 1e-12), 1.0)
        return Posterior(replace(self.pooled, variances=variances), self.information, overlap=overlap)


def without_trend(model: LevelModel, known: np.ndarray | None = None, rounds: int = ROUNDS) -> Estimate:
    """From scratch. `known` says which wells respond, if that is settled."""
    (pooled, usual, learned), trend = _priors(model), _regional_trend(model)
    pooled, noise = (
        replace(pooled, variances=np.where(trend, usual, pooled.variances)),
        _first_noise(model.sample),
    )
    pooled = _started(model, pooled, noise, np.arange(len(noise.weight)), _best_shapes(model, pooled, noise))
    return _refined(model, pooled, noise, known, learned & ~trend, rounds)


def from_pilot(sample: Sample, pilot: Estimate) -> Estimate:
    """Without a trend, starting from the form, spreads and regional values that some of the wells have shown."""
    model = LevelModel(sample, pilot.model.compacts, pilot.model.given)
    (pooled, _, learned), noise = _priors(model), _first_noise(sample)
    rows = np.searchsorted(sample.wells, pilot.model.sample.wells)
    pooled = replace(pooled, variances=pilot.pooled.variances)
    pooled = _started(model, pooled, noise, rows, pilot.pooled.values)
    return _refined(
        model, pooled, noise, None, learned & ~_regional_trend(model), ROUNDS_AFTER_PILOT, SETTLED_AFTER_PILOT
    )


def with_trend(steady: Estimate) -> Estimate:
    model = steady.model
    free = np.where(_regional_trend(model), (TREND_SPREAD * model.sample.size) ** 2, steady.pooled.variances)
    freed = replace(steady.pooled, variances=free)
    return _refined(
        model, freed, steady.noise, steady.responds, _priors(model)[2], TREND_ROUNDS, steady.settled
    )


def with_given(steady: Estimate, given: dict[str, float]) -> Estimate:
    """With other values for the parameters that are not fitted."""
    model = replace(steady.model, given=given)
    learned = _priors(model)[2] & ~_regional_trend(model)
    return _refined(model, steady.pooled, steady.noise, steady.responds, learned, 1)


def _regional_trend(model: LevelModel) -> np.ndarray:
    """(4, unknowns) True at the variances of a trend that is not a single well's own."""
    trend = np.zeros((LOCAL + 1, len(model.priors) + len(model.sample.causes)), bool)
    trend[:LOCAL, model.columns([TREND])] = True
    return trend


def _refined(
    model: LevelModel,
    pooled: Pooled,
    noise: Noise,
    known: np.ndarray | None,
    learned: np.ndarray,
    rounds: int,
    settled: float = 0,
) -> Estimate:
    """In turn: the unknowns, the noise, which wells respond (unless `known`), and the priors' spreads."""
    sample, usual = model.sample, _usual_spreads(model) ** 2
    responds, damping = np.ones(len(sample.wells), bool) if known is None else known, 3.0
    for left in reversed(range(rounds)):
        heeded = replace(noise, weight=noise.weight * responds[:, None])
        before = model.pumped(pooled.values)
        pooled, damping = _improved(model, pooled, heeded, damping)
        moved = np.abs(model.pumped(pooled.values) - before)[sample.read].sum()
        residuals, jacobian = model.linearised(pooled.values)
        noise = fit_noise(residuals, sample.gaps, sample.read, OWN_UNKNOWNS, sample.shocks)
        if known is None and left % 2:
            responds = responding(model, pooled, noise)
        whitened = noise.whiten(jacobian) * responds[:, None, None]
        information = whitened @ whitened.mT
        if not left or (left < rounds - 1 and moved < settled * np.abs(before)[sample.read].sum()):
            break
        pooled = Posterior(pooled, information).respread(usual, learned)
    return Estimate(model, pooled, noise, responds, residuals, information, settled)


def _usual_spreads(model: LevelModel) -> np.ndarray:
    """(4, unknowns). Those of the other causes are next to nothing."""
    _, between, within = np.array(list(model.priors.values())).T
    others = np.full((LOCAL + 1, len(model.sample.causes)), 0.003 * model.sample.size)
    return np.hstack([[between, between / 2, within, within / 2], others])


def _priors(model: LevelModel) -> tuple[Pooled, np.ndarray, np.ndarray]:
    """The starting point, the usual variances, and which variances are learned."""
    sample, count, usual = model.sample, len(model.priors), _usual_spreads(model)
    centre = np.r_[[prior.centre for prior in model.priors.values()], np.zeros(len(sample.causes))]
    centre[model.columns(["gain"])] = np.log(sample.size)
    learned = np.ones(usual.shape, bool)
    learned[[MEAN, AQUIFER], :count] = False
    start, level = usual.copy(), model.columns([LEVEL])
    # Other causes start free, and shrink towards nothing unless the readings ask for them.
    start[:, count:] = 0.2 * sample.size
    start[LOCAL, level], learned[:, level] = 100 * sample.size, False
    basis, parts = spatial_basis(sample.xy, sample.groups, model.field_terms)
    shared, local = np.zeros((len(parts), len(centre))), np.zeros((len(basis), len(centre)))
    return Pooled(basis, parts, centre, start**2, shared, local), usual**2, learned


def _first_noise(sample: Sample) -> Noise:
    """As if pumping explained nothing."""
    _, unexplained = without_others(sample, usual_noise(sample.gaps, sample.read), sample.levels[:, None])
    return fit_noise(unexplained[:, 0], sample.gaps, sample.read, len(sample.causes), sample.shocks)


def _best_shapes(model: LevelModel, pooled: Pooled, noise: Noise) -> np.ndarray:
    """(wells, unknowns): for each aquifer, the best of a coarse grid of responses."""
    sample, gain = model.sample, model.columns(["gain"])
    shapes = np.log(list(product(TRIED_DAYS, TRIED_METRES)))
    tries = np.tile(pooled.centre, (1 if sample.water_table else len(shapes), 1))
    tries[:, gain] = 0
    if not sample.water_table:
        tries[:, model.columns(["response_time", "leakage_factor"])] = shapes
    scale, error = own_scales(sample, noise, sample.tried(model.parameters(tries)))
    values = np.zeros(pooled.local.shape)
    for group in np.unique(sample.groups):
        own = sample.groups == group
        best = ((scale[own] / error[own]).clip(0) ** 2).sum(axis=0).argmax()
        values[own] = tries[best]
        values[own, gain] = np.log(np.median(np.maximum(scale[own, best], error[own, best] / 2)))
    return values


def _started(model: LevelModel, pooled: Pooled, noise: Noise, rows: np.ndarray, values: np.ndarray) -> Pooled:
    """With the wells of `rows` near these values, and the others as their neighbours are."""
    count, unknowns = len(model.priors), len(pooled.centre)
    information, wanted = np.zeros((len(pooled.local), unknowns, unknowns)), np.zeros(pooled.local.shape)
    information[rows, :count, :count], wanted[rows] = 100 * np.eye(count), values - pooled.centre
    pooled = Posterior(pooled, information).stepped(np.matvec(information, wanted))
    # The other causes enter linearly: settle them before the responses move.
    residuals, jacobian = model.linearised(pooled.values)
    jacobian[:, :count] = 0
    whitened = noise.whiten(jacobian)
    gradient = np.matvec(whitened, noise.whiten(residuals[:, None])[:, 0])
    return Posterior(pooled, information + whitened @ whitened.mT).stepped(gradient)


def _improved(model: LevelModel, pooled: Pooled, noise: Noise, damping: float) -> tuple[Pooled, float]:
    def assessed(candidate: Pooled) -> tuple[float, np.ndarray, np.ndarray]:
        residuals, jacobian = model.linearised(candidate.values)
        whitened = noise.whiten(np.concatenate([residuals[:, None], jacobian], axis=1))
        products = whitened @ whitened.mT
        return products[:, 0, 0].sum() + candidate.penalty, products[:, 1:, 0], products[:, 1:, 1:]

    curved = np.arange(len(pooled.centre)) < len(model.priors)
    cost, gradient, information = assessed(pooled)
    for _ in range(STEPS_PER_ROUND):
        for _ in range(8):
            candidate = Posterior(pooled, information, damping * curved).stepped(gradient)
            if np.abs(candidate.values - pooled.values)[:, curved].max() < 3:
                trial = assessed(candidate)
                if trial[0] < cost + 1e-3:
                    break
            damping = 4 * damping + 1
        else:
            return pooled, 3.0
        gained = cost - trial[0]
        pooled, (cost, gradient, information), damping = candidate, trial, damping / 5
        if gained < SMALLEST_STEP * np.count_nonzero(noise.weight) and damping < 3:
            break
    return pooled, damping
