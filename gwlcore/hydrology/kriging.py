"""Ordinary kriging as a sparse matrix, so that one solve serves every date and every scenario.

The estimate at x is the sum of w_i z(x_i) over its nearest places. The weights add up to 1 and solve

    sum over j of w_j g(x_i - x_j) + m = g(x_i - x),  with  g(h) = 1 - (1 - nugget) exp(-3 h / range)

for each place i, where h is in metres and m is a Lagrange multiplier (Matheron's ordinary kriging).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

NEIGHBOURS = 16
"""Nearer places screen those behind them, so more would hardly change an estimate."""
VARIOGRAM_PLACES = 400
VARIOGRAM_FIELDS = 60
"""A sample of this many places and dates is enough for two parameters, and bounds the number of pairs."""
TARGETS_AT_ONCE = 4096


@dataclass(frozen=True)
class Variogram:
    """An exponential variogram with a sill of one: kriging weights depend on its shape alone."""

    range_m: float
    """Distance at which 95% of the sill is reached."""
    nugget: float = 0.0

    def __call__(self, distance: np.ndarray) -> np.ndarray:
        rising = 1 - (1 - self.nugget) * np.exp(-3 * distance / self.range_m)
        return np.where(distance > 0, rising, 0.0)


def fit_variogram(xy: np.ndarray, values: np.ndarray) -> Variogram:
    """Fit to `values` of (places,), or of (places, fields) that share a shape. NaN is skipped."""
    fields = np.asarray(values, float).reshape(len(xy), -1)
    picked = np.random.default_rng(0).permutation(len(xy))[:VARIOGRAM_PLACES]
    fields = fields[picked, :: -(-fields.shape[1] // VARIOGRAM_FIELDS)]
    distance = pdist(xy[picked])
    extent = max(float(distance.max(initial=0)), 1.0)
    first, second = np.triu_indices(len(picked), 1)
    halves = np.ma.masked_invalid((fields[first] - fields[second]) ** 2 / 2).mean(axis=1).filled(np.nan)
    near = np.isfinite(halves) & (distance > 0) & (distance <= extent / 2)
    if near.sum() < 12 or not halves[near].any():
        return Variogram(extent)
    # Classes grow with the lag, so that the few short lags, which decide the weights, count most.
    cuts = np.unique(np.ceil(near.sum() * np.linspace(0, 1, 13)[1:-1] ** 2.5).astype(int))
    classes = np.split(np.argsort(distance[near]), cuts)
    lags = np.array([distance[near][pairs].mean() for pairs in classes])
    semivariance = np.array([halves[near][pairs].mean() for pairs in classes])
    weight = np.sqrt([len(pairs) for pairs in classes] / lags)
    ranges = extent * np.geomspace(0.02, 5, 30)
    fits = [
        nnls(np.column_stack([weight, weight * Variogram(reach)(lags)]), weight * semivariance)
        for reach in ranges
    ]
    best = int(np.argmin([misfit for _, misfit in fits]))
    nugget, rise = fits[best][0]
    return Variogram(float(ranges[best]), float(nugget / (nugget + rise)))


def kriging_weights(
    known_xy: np.ndarray, values: np.ndarray, target_xy: np.ndarray, neighbours: int = NEIGHBOURS
) -> sparse.csr_array:
    """(targets, known) weights of ordinary kriging from each target's nearest positions, in metres.

    `values`, (known,) or (known, fields), only shape the variogram. Places that share a position share
    its weight. A place without a position gets no weight, and a target without one gets an empty row.
    """
    located = np.flatnonzero(np.isfinite(known_xy).all(axis=1))
    targets = np.flatnonzero(np.isfinite(target_xy).all(axis=1))
    if not len(located) or not len(targets):
        return sparse.csr_array((len(target_xy), len(known_xy)))
    positions, position, count = np.unique(
        known_xy[located].round(2), axis=0, return_inverse=True, return_counts=True
    )
    variogram = fit_variogram(known_xy[located], np.asarray(values)[located])
    ranks = np.arange(1, min(neighbours, len(positions)) + 1)
    distance, nearest = KDTree(positions).query(target_xy[targets].round(2), k=ranks)
    parts = [slice(start, start + TARGETS_AT_ONCE) for start in range(0, len(targets), TARGETS_AT_ONCE)]
    weights = np.vstack([_solve(positions[nearest[part]], distance[part], variogram) for part in parts])
    from_positions = sparse.csr_array(
        (weights.ravel(), (targets.repeat(len(ranks)), nearest.ravel())), (len(target_xy), len(positions))
    )
    shares = sparse.csr_array((1 / count[position], (position, located)), (len(positions), len(known_xy)))
    return from_positions @ shares


def _solve(around: np.ndarray, distance: np.ndarray, variogram: Variogram) -> np.ndarray:
    """(targets, neighbours) weights, from the neighbours' positions and their distances to the target."""
    between = variogram(np.linalg.norm(around[:, :, None] - around[:, None], axis=-1))
    system = np.pad(between, ((0, 0), (0, 1), (0, 1)), constant_values=1)
    system[:, -1, -1] = 0
    wanted = np.pad(variogram(distance), ((0, 0), (0, 1)), constant_values=1)
    return np.linalg.solve(system, wanted[..., None])[:, :-1, 0]
