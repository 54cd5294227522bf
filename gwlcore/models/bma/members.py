"""One well's ELM, SVR and random forest, each fitted to a few leads.

scikit-learn fits them, and only their numbers are kept: a network's estimators would be hundreds of
thousands of objects, slow to store and ten times the size.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVR

from gwlcore.files.arrays import Arrays

DEEPEST = 10
SMALLEST_LEAF = 4
ELM_PENALTY = 0.1


@dataclass(frozen=True)
class BmaSizes:
    rows: int
    leads: int
    trees: int
    hidden: Sequence[int]
    penalties: Sequence[float]
    widths: Sequence[float]
    """SVR's gamma, times the number of inputs."""
    input_shares: Sequence[float]


def fit_well(
    well: int, scaling: Arrays, inputs: np.ndarray, targets: np.ndarray, sizes: BmaSizes, seed: int
) -> tuple[int, Arrays]:
    """The well with its whole fit. `inputs` is (rows, columns) in order of time; `targets` is (rows, leads)."""
    hidden = _best(fit_elm, elm, {"hidden": sizes.hidden}, inputs, targets, seed=seed)
    kernel = _best(fit_svr, svr, {"penalty": sizes.penalties, "width": sizes.widths}, inputs, targets)
    trees = _best(fit_forest, forest, {"share": sizes.input_shares}, inputs, targets, trees=20, seed=seed)
    return well, {
        **scaling,
        **fit_elm(inputs, targets, **hidden, seed=seed),
        **fit_svr(inputs, targets, **kernel),
        **fit_forest(inputs, targets, **trees, trees=sizes.trees, seed=seed),
        "settings": np.array([hidden["hidden"], kernel["penalty"], kernel["width"], trees["share"]]),
    }


def predict_members(fit: Arrays, inputs: np.ndarray) -> np.ndarray:
    """(members, rows, leads)."""
    return np.array([member(fit, inputs) for member in (elm, svr, forest)])


def fit_elm(inputs: np.ndarray, targets: np.ndarray, hidden: int, seed: int) -> Arrays:
    columns = inputs.shape[1]
    weights = np.random.default_rng(seed).normal(size=(hidden, columns + 1)).T
    weights[:-1] /= np.sqrt(columns)
    fit = {"elm_hidden": weights.astype(np.float32)}
    units, slopes = _elm_units(fit, inputs), []
    for known, target in _by_lead(targets):
        gram = units[known].T @ units[known] + ELM_PENALTY * np.eye(hidden)
        slopes.append(np.linalg.solve(gram, units[known].T @ target))
    return fit | {"elm_output": np.array(slopes)}


def elm(fit: Arrays, inputs: np.ndarray) -> np.ndarray:
    return _elm_units(fit, inputs) @ fit["elm_output"].T


def fit_svr(inputs: np.ndarray, targets: np.ndarray, penalty: float, width: float) -> Arrays:
    gamma = width / inputs.shape[1]
    kernel = rbf_kernel(inputs.astype(float), gamma=gamma)
    weights, intercepts = np.zeros(targets.shape, np.float32), []
    for lead, (known, target) in enumerate(_by_lead(targets)):
        machine = SVR(kernel="precomputed", C=penalty, epsilon=0.4).fit(kernel[np.ix_(known, known)], target)
        weights[known[machine.support_], lead] = machine.dual_coef_[0]
        intercepts.append(machine.intercept_[0])
    # The first row stays in any case, since a kernel needs a vector.
    used = np.union1d(np.flatnonzero(weights.any(axis=1)), 0)
    return {
        "svr_vectors": inputs[used],
        "svr_weights": weights[used],
        "svr_intercepts": np.array(intercepts),
        "svr_gamma": np.array([gamma]),
    }


def svr(fit: Arrays, inputs: np.ndarray) -> np.ndarray:
    kernel = rbf_kernel(inputs.astype(float), fit["svr_vectors"], gamma=fit["svr_gamma"][0])
    return kernel @ fit["svr_weights"] + fit["svr_intercepts"]


def fit_forest(inputs: np.ndarray, targets: np.ndarray, share: float, trees: int, seed: int) -> Arrays:
    """The nodes of all trees in a row. A split's left child follows it; a leaf has no `right`."""
    forests = [
        RandomForestRegressor(
            trees, max_depth=DEEPEST, min_samples_leaf=SMALLEST_LEAF, max_features=share, random_state=seed
        ).fit(inputs[known], target)
        for known, target in _by_lead(targets)
    ]
    grown = [tree.tree_ for one in forests for tree in one]
    gains = np.sum([tree.compute_feature_importances(normalize=False) for tree in grown], axis=0)
    # A node needs only one number: a split's threshold, or a leaf's value.
    numbers = [np.where(tree.children_left < 0, tree.value[:, 0, 0], tree.threshold) for tree in grown]
    jumps = [(tree.children_right - np.arange(tree.node_count)).clip(0) for tree in grown]
    return {
        "forest_roots": np.cumsum([0, *(tree.node_count for tree in grown[:-1])]).reshape(-1, trees),
        "forest_input": np.concatenate([tree.feature.clip(0) for tree in grown]).astype(np.int16),
        "forest_right": np.concatenate(jumps).astype(np.int16),
        "forest_number": np.concatenate(numbers).astype(np.float32),
        "importance": gains / max(np.sum(gains), 1e-12),
    }


def forest(fit: Arrays, inputs: np.ndarray) -> np.ndarray:
    rows = np.arange(len(inputs))[:, None, None]
    nodes = np.tile(fit["forest_roots"], (len(inputs), 1, 1))
    for _ in range(DEEPEST):
        right = fit["forest_right"][nodes]
        nodes += np.where(
            inputs[rows, fit["forest_input"][nodes]] <= fit["forest_number"][nodes], right > 0, right
        )
    return fit["forest_number"][nodes].mean(axis=-1, dtype=float)


def _best(
    fit: Callable[..., Arrays],
    predict: Callable[[Arrays, np.ndarray], np.ndarray],
    grid: dict[str, Sequence[Any]],
    inputs: np.ndarray,
    targets: np.ndarray,
    **fixed: int,
) -> dict[str, Any]:
    """The settings with the least mean absolute error over the last third of the rows, at a middle lead.

    The validation period is left unseen, so that the errors that weight the members are honest.
    """
    known, target = _by_lead(targets)[targets.shape[1] // 2]
    inputs, target, cut = inputs[known], target[:, None], 2 * len(known) // 3

    def error(settings: dict[str, Any]) -> float:
        fitted = fit(inputs[:cut], target[:cut], **settings, **fixed)
        return float(np.abs(predict(fitted, inputs[cut:]) - target[cut:]).mean())

    choices = ParameterGrid(grid)
    return min(choices, key=error) if len(choices) > 1 else choices[0]


def _elm_units(fit: Arrays, inputs: np.ndarray) -> np.ndarray:
    return expit(inputs.astype(float) @ fit["elm_hidden"][:-1] + fit["elm_hidden"][-1]) - 0.5


def _by_lead(targets: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(np.flatnonzero(np.isfinite(column)), column[np.isfinite(column)]) for column in targets.T]
