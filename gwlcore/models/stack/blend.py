"""Stacked generalisation on a table: six members, and weights learned from their out-of-fold forecasts."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.linear_model import Ridge

from gwlcore.device import pick_device
from gwlcore.models.base import Options
from gwlcore.models.convex import convex_weights
from gwlcore.models.stack.members import SIZES, Member, Network, StackSizes, make_members
from gwlcore.models.storage import load_estimators, save_estimators
from gwlcore.parallel import parallel_map
from gwlcore.study.chunks import mean_and_deviation

MOST_DEVIATIONS = 6
PULL_TO_EQUAL = 0.05
LEAST_EMPHASIS = 0.2
SHRINKAGE = 0.005
ROWS_FOR_CORES = 15_000


class Blend:
    mean_: np.ndarray
    deviation_: np.ndarray
    emphasis_: np.ndarray
    line_: Ridge
    members_: dict[str, Member]
    weights_: np.ndarray

    def __init__(self, options: Options) -> None:
        self.options = options

    def fit(self, rows: np.ndarray, target: np.ndarray, step: np.ndarray) -> Self:
        """Rows come in random order; `step` is the time of each, and the first column is the lead."""
        sizes, target = SIZES[self.options.effort], target.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        self.mean_, self.deviation_ = mean_and_deviation(rows, axis=0)
        # Distances and kernels treat all columns alike, so those that say little would drown the rest.
        likeness = np.abs(target @ ((rows - self.mean_) / self.deviation_))
        self.emphasis_ = np.maximum(np.sqrt(likeness / max(likeness.max(), 1e-12)), LEAST_EMPHASIS)
        self.emphasis_[0] = 1  # The lead, which matters only together with the others.

        # Folds are blocks of time, each forecast from those before it: random folds would reward memory.
        edges = np.quantile(step, np.linspace(0.5, 1, sizes.folds + 1))
        folds = [np.flatnonzero((step > start) & (step <= end)) for start, end in pairwise(edges)]
        scaled, settings = self._standardised(rows), (sizes, self.options.seed)
        tasks = [(scaled[step <= end], target[step <= end], *settings) for end in edges]
        fits, held_out = parallel_map(_fit_members, tasks, cores=len(rows) >= ROWS_FOR_CORES), []
        for fold in folds:
            self.line_, self.members_ = next(fits)
            held_out.append(self.predict_members(rows[fold]) - target[fold, None])
        self.weights_ = blend_weights(np.vstack(held_out))
        # The last edge is the last step, so the fit that is left has seen every row.
        ((self.line_, self.members_),) = fits
        return self

    def predict_members(self, rows: np.ndarray) -> np.ndarray:
        """(rows, members); the blend is this times `weights_`."""
        if not len(rows):
            return np.empty((0, len(self.members_)))
        rows, device = self._standardised(rows), pick_device(self.options.device)
        learned = [member.predict(rows, device) for member in self.members_.values()]
        return _starts(self.line_, self.members_, rows) + np.column_stack(learned)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        save_estimators(
            [self.mean_, self.deviation_, self.emphasis_, self.line_, self.weights_], folder / "blend.skops"
        )
        for name, member in self.members_.items():
            member.save(folder / name)

    def load(self, folder: Path) -> Self:
        self.mean_, self.deviation_, self.emphasis_, self.line_, self.weights_ = load_estimators(
            folder / "blend.skops"
        )
        self.members_ = make_members(len(self.mean_), SIZES[self.options.effort], self.options.seed)
        for name, member in self.members_.items():
            member.load(folder / name)
        return self

    def _standardised(self, rows: np.ndarray) -> np.ndarray:
        scaled = (rows - self.mean_) / self.deviation_
        return self.emphasis_ * scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)


def _fit_members(
    rows: np.ndarray, target: np.ndarray, sizes: StackSizes, seed: int
) -> tuple[Ridge, dict[str, Member]]:
    line, members = Ridge(SHRINKAGE * len(rows)).fit(rows, target), make_members(rows.shape[1], sizes, seed)
    for member, start in zip(members.values(), _starts(line, members, rows).T, strict=True):
        member.fit(rows, target - start)
    return line, members


def _starts(line: Ridge, members: dict[str, Member], rows: np.ndarray) -> np.ndarray:
    """Neighbours, trees and kernels cannot extrapolate, so they learn what a straight line leaves."""
    return np.outer(line.predict(rows), [not isinstance(member, Network) for member in members.values()])


def blend_weights(errors: np.ndarray) -> np.ndarray:
    """The weighted average of the members with the least squared error, drawn gently towards equal shares."""
    products = errors.T @ errors / max((errors.mean(axis=1) ** 2).sum(), 1e-18)
    return convex_weights(products[None] + PULL_TO_EQUAL * np.eye(len(products)))[0]
