"""Fit the responses of a tile of wells jointly, by damped Gauss-Newton steps.

A well's unknowns are, in order: the parameters of its response, the factors for unrecorded pumping, and
one weight for each other cause.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gwlcore.hydrology.drawdown.kernel import PARAMETERS, parameter_names, trial_shapes
from gwlcore.hydrology.drawdown.noise import Noise, fit_noise, noise_filter
from gwlcore.hydrology.drawdown.pooling import AQUIFER, LOCAL, MEAN, Pooled, Posterior, spatial_basis
from gwlcore.hydrology.drawdown.sample import Sample

MEMBERS = 100
ROUNDS, TREND_ROUNDS, STEPS_PER_ROUND = 6, 4, 3
TREND_SPREAD = 0.3
"""Of a regional trend's rise over half the record, as a share of the levels' own spread."""
TREND_EVIDENCE = 4
"""Deviance that a trend must save: two for each spread that is tuned to it."""
EARLIER = ((0.0, 0.3, 0.1), (0.0, 0.1, 0.03), (0.0, 0.2, 0.03))
"""Priors, as for `PARAMETERS`, of each unrecorded period's pumping over that of the period after it."""
CLEAR_RESPONSE = 2.5
"""Standard errors by which a well's own readings must show a response to need no help from its neighbours."""
DEAF_ODDS = 20
RESTLESS = 2
"""Times the unexplained spread of the wells that show a response, above which a well cannot borrow theirs."""
OWN_CAUSES = 0.15
"""How far a well's trend, season or weather may differ from its neighbours', as a share of the levels' spread."""
TRIED_MEMORY_DAYS = (10, 60, 300, 1500)
TRIED_REACH_M = (1500, 5000, 15_000, 45_000)


@dataclass(frozen=True)
class TileFit:
    parameters: np.ndarray
    """(wells, parameters)."""
    earlier: np.ndarray
    """(wells, periods) multiple of the first recorded year's pumping that went before it."""
    departures: np.ndarray
    """(members, wells, parameters) draws from the posterior, less `parameters`."""
    responds: np.ndarray
    usual: np.ndarray
    """(wells,) mean effect at the readings."""


@dataclass(frozen=True)
class _Estimate:
    pooled: Pooled
    noise: Noise
    responds: np.ndarray
    residuals: np.ndarray
    information: np.ndarray

    @property
    def deviance(self) -> float:
        """Minus twice the logarithm of the marginal likelihood, by Laplace's approximation."""
        weights = self.noise.weight[self.responds]
        errors = self.noise.whiten(self.residuals[:, None])[self.responds]
        misfit = (errors**2).sum() - 2 * np.log(weights[weights > 0]).sum()
        return misfit + self.pooled.penalty + Posterior(self.pooled, self.information).complexity


def fit_tile(sample: Sample, rng: np.random.Generator) -> TileFit:
    """A regional trend and a slow response to pumping can stand in for each other. So the tile is fitted
    without a trend and then with one, and the trend is kept only if the readings favour it."""
    ones = np.ones(len(sample.wells))
    plain = noise_filter(sample.gaps, sample.read, 300 * ones, 0.05 * ones)
    unexplained = _without_others(sample, plain, sample.levels[:, None])[1][:, 0]
    noise = fit_noise(unexplained, sample.gaps, sample.read, len(sample.names))
    pooled, usual, learned = _priors(sample)
    trend = np.zeros(usual.shape, bool)
    trend[:LOCAL, sample.names.index("trend") - len(sample.names)] = True
    pooled = _started(sample, replace(pooled, variances=np.where(trend, usual, pooled.variances)), noise)
    steady = _refined(sample, pooled, noise, None, usual, learned & ~trend, ROUNDS)

    free = np.where(trend, (TREND_SPREAD * sample.size) ** 2, steady.pooled.variances)
    freed = replace(steady.pooled, variances=free)
    trending = _refined(sample, freed, steady.noise, steady.responds, usual, learned, TREND_ROUNDS)
    best = trending if trending.deviance + TREND_EVIDENCE < steady.deviance else steady

    # Kept or not, a trend remains possible, and the band allows for it.
    doubting = best.pooled.variances.copy()
    doubting[MEAN] = np.maximum(doubting, free * trend)[MEAN]
    overlap = _overlap(sample, best.noise, best.residuals * best.responds[:, None])
    posterior = Posterior(replace(best.pooled, variances=doubting), best.information, overlap=overlap)
    parameters, earlier, _ = _split(sample, best.pooled.values)
    departures = posterior.draws(MEMBERS, rng)[..., : parameters.shape[1]]
    responds = best.responds & _responding(sample, best.pooled, best.noise)
    recorded, before = sample.drawdowns(parameters)
    mean = (recorded[:, 0] + np.vecmat(earlier, before[:, :, 0])).mean(axis=1, where=sample.read)
    return TileFit(parameters, earlier, departures, responds, -mean * responds)


def _refined(
    sample: Sample,
    pooled: Pooled,
    noise: Noise,
    known: np.ndarray | None,
    usual: np.ndarray,
    learned: np.ndarray,
    rounds: int,
) -> _Estimate:
    """In turn: the unknowns, the noise, which wells respond (unless `known`), and the priors' spreads."""
    responds, damping = np.ones(len(sample.wells), bool) if known is None else known, 3.0
    for left in reversed(range(rounds)):
        heeded = replace(noise, weight=noise.weight * responds[:, None])
        pooled, damping = _improved(sample, pooled, heeded, damping)
        residuals, jacobian = _linearised(sample, pooled.values)
        noise = fit_noise(residuals, sample.gaps, sample.read, unknowns=5)
        if known is None and left % 2:
            responds = _responding(sample, pooled, noise)
        whitened = noise.whiten(jacobian) * responds[:, None, None]
        information = whitened @ whitened.mT
        if left:
            pooled = Posterior(pooled, information).respread(usual, learned)
    return _Estimate(pooled, noise, responds, residuals, information)


def _split(sample: Sample, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Parameters, factors for the unrecorded periods, and weights of the other causes."""
    count = len(parameter_names(sample.rings))
    parameters, ratios, weights = np.split(values, [count, count + len(EARLIER)], axis=1)
    return parameters, np.exp(ratios.cumsum(axis=1)), weights


def _priors(sample: Sample) -> tuple[Pooled, np.ndarray, np.ndarray]:
    """The starting point, the usual variances, and which variances are learned."""
    centre, between, within = np.array(
        [*(PARAMETERS[name] for name in parameter_names(sample.rings)), *EARLIER]
    ).T
    size, count = sample.size, len(centre)
    centre = np.r_[np.log(size), centre[1:], np.zeros(len(sample.names))]
    usual = np.hstack(
        [[between, between / 2, within, within / 2], np.full((4, len(sample.names)), 0.003 * size)]
    )
    learned = np.ones(usual.shape, bool)
    learned[[MEAN, AQUIFER], :count] = False
    start = usual.copy()
    # Other causes start free, and shrink towards nothing unless the readings ask for them.
    start[:, count:] = 0.2 * size
    level = count + sample.names.index("level")
    start[LOCAL, level], learned[:, level] = 100 * size, False
    basis, parts = spatial_basis(sample.xy, sample.groups)
    shared, local = np.zeros((len(parts), len(centre))), np.zeros((len(basis), len(centre)))
    return Pooled(basis, parts, centre, start**2, shared, local), usual**2, learned


def _without_others(sample: Sample, noise: Noise, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(wells, columns, readings) series less their fit to the other causes: whitened, and as they are."""
    others, whitened = noise.whiten(sample.others), noise.whiten(series)
    shares = whitened @ np.linalg.pinv(others, rcond=1e-6)
    return whitened - shares @ others, series - shares @ sample.others


def _scales(sample: Sample, noise: Noise, drawdowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By each well's readings alone: the best multiple of each (wells, tries, readings) drawdown, and its
    standard error."""
    whitened, _ = _without_others(sample, noise, np.concatenate([sample.levels[:, None], -drawdowns], axis=1))
    power = (whitened[:, 1:] ** 2).sum(axis=-1) + 1e-12
    return np.matvec(whitened[:, 1:], whitened[:, 0]) / power, power**-0.5


def _started(sample: Sample, pooled: Pooled, noise: Noise) -> Pooled:
    """Start each aquifer from the best of a coarse grid of shapes."""
    tries = trial_shapes(sample.rings, TRIED_MEMORY_DAYS, TRIED_REACH_M)
    scale, error = _scales(sample, noise, sample.tried(tries))
    wanted, count = np.zeros(pooled.local.shape), tries.shape[1]
    for group in np.unique(sample.groups):
        own = sample.groups == group
        best = ((scale[own] / error[own]).clip(0) ** 2).sum(axis=0).argmax()
        wanted[own, :count] = tries[best] - pooled.centre[:count]
        wanted[own, 0] += np.log(np.median(np.maximum(scale[own, best], error[own, best] / 2)))
    information = np.zeros((len(wanted), *2 * pooled.centre.shape))
    information[:, :count, :count] = 100 * np.eye(count)
    pooled = Posterior(pooled, information).stepped(100 * wanted)
    # The other causes enter linearly: settle them before the responses move.
    residuals, jacobian = _linearised(sample, pooled.values)
    jacobian[:, : -len(sample.names)] = 0
    whitened = noise.whiten(jacobian)
    gradient = np.matvec(whitened, noise.whiten(residuals[:, None])[:, 0])
    return Posterior(pooled, information + whitened @ whitened.mT).stepped(gradient)


def _effects(sample: Sample, values: np.ndarray) -> np.ndarray:
    """(wells, columns, readings) effect of pumping about its mean, then its derivatives by the other
    parameters and by the unrecorded periods."""
    parameters, earlier, _ = _split(sample, values)
    recorded, before = sample.drawdowns(parameters)
    # Each period's ratio scales that period and all the older ones.
    by_ratio = np.triu(earlier[:, None].repeat(len(EARLIER), axis=1)) @ before[:, :, 0]
    effects = -np.concatenate([recorded + np.einsum("wk,wkpt->wpt", earlier, before), by_ratio], axis=1)
    return effects - effects.mean(axis=-1, where=sample.read[:, None], keepdims=True)


def _linearised(sample: Sample, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(wells, readings) residuals, and the (wells, unknowns, readings) Jacobian of the level."""
    effects = _effects(sample, values)
    residuals = sample.levels - effects[:, 0] - np.vecmat(_split(sample, values)[2], sample.others)
    return residuals * sample.read, np.concatenate([effects, sample.others], axis=1)


def _improved(sample: Sample, pooled: Pooled, noise: Noise, damping: float) -> tuple[Pooled, float]:
    def assessed(candidate: Pooled) -> tuple[float, np.ndarray, np.ndarray]:
        residuals, jacobian = _linearised(sample, candidate.values)
        whitened = noise.whiten(np.concatenate([residuals[:, None], jacobian], axis=1))
        products = whitened @ whitened.mT
        return products[:, 0, 0].sum() + candidate.penalty, products[:, 1:, 0], products[:, 1:, 1:]

    curved = np.arange(len(pooled.centre)) < len(pooled.centre) - len(sample.names)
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
        if gained < 1 and damping < 1:
            break
    return pooled, damping


def _overlap(sample: Sample, noise: Noise, residuals: np.ndarray) -> float:
    """How much more the errors of all wells add up to in a quarter than independent ones would."""
    errors = noise.whiten(residuals[:, None])[:, 0][sample.read]
    quarters = (sample.days[sample.read] // 91.3).astype(int)
    return max((np.bincount(quarters, errors) ** 2).sum() / ((errors**2).sum() + 1e-12), 1.0)


def _responding(sample: Sample, pooled: Pooled, noise: Noise) -> np.ndarray:
    """False where a well's own readings show no response, and the well is either unlike its surroundings,
    too restless to be checked against them, or in an aquifer that hardly shows one."""
    drawdowns = [-_effects(sample, values)[:, 0] for values in (pooled.regional, pooled.values)]
    clarity = np.divide(*_scales(sample, noise, np.stack(drawdowns, axis=1)))
    of_group = np.array([clarity[sample.groups == group, 0].mean() for group in sample.groups])
    faint = of_group < np.clip(of_group.max() / 2, 1, 2)
    clear = clarity.max(axis=1) > CLEAR_RESPONSE
    residuals = sample.levels + drawdowns[1] - np.vecmat(_split(sample, pooled.values)[2], sample.others)
    return clear | ~(
        faint | _restless(sample, residuals, clear) | _deaf(sample, pooled, noise, -drawdowns[0])
    )


def _restless(sample: Sample, residuals: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """Whether something of its own moves a well. Its errors are then so large that its readings contradict
    no response at all, so their agreeing with the neighbours' says nothing."""
    spread, usual = residuals.std(axis=1, where=sample.read), np.empty(len(clear))
    for group in np.unique(sample.groups):
        own = sample.groups == group
        usual[own] = np.median(spread[next(peers for peers in (own & clear, clear, own) if peers.any())])
    return spread > RESTLESS * usual


def _deaf(sample: Sample, pooled: Pooled, noise: Noise, expected: np.ndarray) -> np.ndarray:
    """Whether the readings favour no effect over the `expected` one, if the well's other causes are about
    those of its surroundings."""
    levels = sample.levels - np.vecmat(_split(sample, pooled.regional)[2], sample.others)
    whitened, others = (
        noise.whiten(np.stack([levels, levels - expected], axis=1)),
        noise.whiten(sample.others),
    )
    spreads = np.where(np.array(sample.names) == "level", 100, OWN_CAUSES) * sample.size
    moments = others @ whitened.mT
    explained = (moments * np.linalg.solve(others @ others.mT + np.diag(spreads**-2), moments)).sum(axis=1)
    without, with_effect = ((whitened**2).sum(axis=-1) - explained).T
    return with_effect - without > 2 * np.log(DEAF_ODDS)
