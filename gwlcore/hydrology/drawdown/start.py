"""Where a fit starts: its priors, a first guess at the noise, and the best of a coarse grid of responses."""

from __future__ import annotations

from itertools import product

import numpy as np

from gwlcore.hydrology.drawdown.causes import LEVEL, TREND
from gwlcore.hydrology.drawdown.levels import LevelModel
from gwlcore.hydrology.drawdown.noise import Noise, fit_noise, usual_noise
from gwlcore.hydrology.drawdown.pooling import AQUIFER, LOCAL, MEAN, Pooled, Posterior, spatial_basis
from gwlcore.hydrology.drawdown.responding import own_scales, without_others
from gwlcore.hydrology.drawdown.sample import Sample

TRIED_DAYS, TRIED_METRES = (10, 60, 300, 1500), (1500, 5000, 15_000, 45_000)
"""Response times and leakage factors from which a confined aquifer's fit may start."""
USUAL_CAUSE, FIRST_CAUSE, FREE_LEVEL = 0.003, 0.2, 100
"""Spreads, over that of the levels. Other causes than pumping start free, and shrink towards nothing unless the
readings ask for them. Each well's mean level stays free."""
START_PRECISION = 100
"""With which a start follows the values that it is given: to about a tenth."""


def usual_variances(model: LevelModel) -> np.ndarray:
    """(parts, unknowns), for the mean, aquifer, field and local parts of `Pooled`."""
    _, between, within = np.array(list(model.priors.values())).T
    causes = np.full((LOCAL + 1, len(model.sample.causes)), USUAL_CAUSE * model.sample.size)
    return np.hstack([[between, between / 2, within, within / 2], causes]) ** 2


def learned_variances(model: LevelModel, trend: bool) -> np.ndarray:
    """(parts, unknowns) True at those that the readings may change, with a regional `trend` or without."""
    learned = np.ones(usual_variances(model).shape, bool)
    learned[[MEAN, AQUIFER], : len(model.priors)] = False
    learned[:, model.columns([LEVEL])] = False
    learned[:LOCAL, model.columns([TREND])] = trend
    return learned


def prior(model: LevelModel) -> Pooled:
    """Every unknown at its typical value, with no room for a regional trend."""
    sample, count, usual = model.sample, len(model.priors), usual_variances(model)
    centre = np.r_[[own.centre for own in model.priors.values()], np.zeros(len(sample.causes))]
    centre[model.columns(["gain"])] = np.log(sample.size)
    variances, trend = usual.copy(), model.columns([TREND])
    variances[:, count:] = (FIRST_CAUSE * sample.size) ** 2
    variances[LOCAL, model.columns([LEVEL])] = (FREE_LEVEL * sample.size) ** 2
    variances[:LOCAL, trend] = usual[:LOCAL, trend]
    basis, parts = spatial_basis(sample.xy, sample.groups, model.field_terms)
    shared, local = np.zeros((len(parts), len(centre))), np.zeros((len(basis), len(centre)))
    return Pooled(basis, parts, centre, variances, shared, local)


def first_noise(sample: Sample) -> Noise:
    """As if pumping explained nothing."""
    _, unexplained = without_others(sample, usual_noise(sample.gaps, sample.read), sample.levels[:, None])
    return fit_noise(unexplained[:, 0], sample.gaps, sample.read, len(sample.causes), sample.shocks)


def best_shapes(model: LevelModel, pooled: Pooled, noise: Noise) -> np.ndarray:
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


def started(model: LevelModel, pooled: Pooled, noise: Noise, rows: np.ndarray, values: np.ndarray) -> Pooled:
    """With the wells of `rows` near these values, and the others as their neighbours are."""
    count, unknowns = len(model.priors), len(pooled.centre)
    information, wanted = np.zeros((len(pooled.local), unknowns, unknowns)), np.zeros(pooled.local.shape)
    information[rows, :count, :count], wanted[rows] = START_PRECISION * np.eye(count), values - pooled.centre
    pooled = Posterior(pooled, information).stepped(np.matvec(information, wanted))
    # The other causes enter linearly: settle them before the responses move.
    residuals, jacobian = model.linearised(pooled.values)
    jacobian[:, :count] = 0
    whitened = noise.whiten(jacobian)
    gradient = np.matvec(whitened, noise.whiten(residuals[:, None])[:, 0])
    return Posterior(pooled, information + whitened @ whitened.mT).stepped(gradient)
