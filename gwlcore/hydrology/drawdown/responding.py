"""Which wells show a response to pumping, by their own readings or by being like their neighbours."""

from __future__ import annotations

import numpy as np

from gwlcore.hydrology.drawdown.causes import LEVEL
from gwlcore.hydrology.drawdown.levels import LevelModel
from gwlcore.hydrology.drawdown.noise import Noise
from gwlcore.hydrology.drawdown.pooling import Pooled
from gwlcore.hydrology.drawdown.sample import Sample

CLEAR_RESPONSE = 2.5
"""Standard errors by which a well's own readings must show a response to need no help from its neighbours."""
ODDS_AGAINST = 20
"""At which a well's readings overrule its neighbours' response."""
RESTLESS = 2
"""Times the unexplained spread of the wells that show a response, above which a well cannot borrow theirs."""
OWN_CAUSES = 0.15
"""How far a well's trend, season or weather may differ from its neighbours', as a share of the levels' spread."""


def responding(model: LevelModel, pooled: Pooled, noise: Noise) -> np.ndarray:
    """False where a well's own readings show no response, and the well is either unlike its surroundings,
    too restless to be checked against them, or in an aquifer that hardly shows one. A water table is tested as a
    whole, so there only a restless well that the fit does not explain is left out."""
    sample, residuals = model.sample, model.linearised(pooled.values)[0]
    if sample.water_table:
        changes = (
            np.diff(series).var(axis=1, where=sample.read[:, 1:]) for series in (residuals, sample.levels)
        )
        explained = np.divide(*changes) < 0.5
        return explained | ~_restless(sample, residuals, explained)
    drawdowns = [-model.pumped(values) for values in (pooled.values, pooled.regional)]
    clarity = np.divide(*own_scales(sample, noise, np.stack(drawdowns, axis=1)))
    of_group = np.array([clarity[sample.groups == group, 1].mean() for group in sample.groups])
    faint = of_group < np.clip(of_group.max() / 2, 1, 2)
    clear = clarity.max(axis=1) > CLEAR_RESPONSE
    unlike = _contradicts(model, pooled, noise, -drawdowns[1])
    return clear | ~(faint | _restless(sample, residuals, clear) | unlike)


def without_others(sample: Sample, noise: Noise, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(wells, columns, readings) series less their fit to the other causes: whitened, and as they are."""
    others, whitened = noise.whiten(sample.others), noise.whiten(series)
    shares = whitened @ np.linalg.pinv(others, rcond=1e-6)
    return whitened - shares @ others, series - shares @ sample.others


def own_scales(sample: Sample, noise: Noise, drawdowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By each well's readings alone: the best multiple of each (wells, tries, readings) drawdown, and its
    standard error."""
    whitened, _ = without_others(sample, noise, np.concatenate([sample.levels[:, None], -drawdowns], axis=1))
    power = (whitened[:, 1:] ** 2).sum(axis=-1) + 1e-12
    return np.matvec(whitened[:, 1:], whitened[:, 0]) / power, power**-0.5


def _restless(sample: Sample, residuals: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """Whether something of its own moves a well. Its errors are then so large that its readings contradict
    no response at all, so their agreeing with the neighbours' says nothing."""
    spread, usual = residuals.std(axis=1, where=sample.read), np.empty(len(clear))
    for group in np.unique(sample.groups):
        own = sample.groups == group
        usual[own] = np.median(spread[next(peers for peers in (own & clear, clear, own) if peers.any())])
    return spread > RESTLESS * usual


def _contradicts(model: LevelModel, pooled: Pooled, noise: Noise, expected: np.ndarray) -> np.ndarray:
    """Whether the readings favour no effect over the `expected` one, if the well's other causes are about
    those of its surroundings."""
    sample = model.sample
    levels = sample.levels - np.vecmat(model.weights(pooled.regional), sample.others)
    whitened, others = (
        noise.whiten(np.stack([levels, levels - expected], axis=1)),
        noise.whiten(sample.others),
    )
    spreads = np.where([cause == LEVEL for cause in sample.causes], 100, OWN_CAUSES) * sample.size
    moments = others @ whitened.mT
    explained = (moments * np.linalg.solve(others @ others.mT + np.diag(spreads**-2), moments)).sum(axis=1)
    without, with_effect = ((whitened**2).sum(axis=-1) - explained).T
    return with_effect - without > 2 * np.log(ODDS_AGAINST)
