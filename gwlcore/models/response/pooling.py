"""Regressions for many wells that learn from each other (empirical Bayes).

The wells' coefficients are taken to be draws from one normal distribution, which is estimated from
the network. A long record then follows its own data, and a short one leans on its neighbours' habits.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import inv, lapack
from scipy.optimize import nnls

FIRST_VARIANCE = 0.007
# The first guess counts as this many wells, which is all that a study of one or two has to go by.
FIRST_GUESS_WELLS = 2
ROUNDS = 6
HUBER = 1.2


@dataclass(frozen=True)
class Evidence:
    """One well's normal equations, divided by its noise variance."""

    gram: np.ndarray
    moment: np.ndarray
    variance: float
    """Of its errors."""
    weight: float
    """What the `gram` is divided by to give the columns' mean products."""

    @classmethod
    def of(cls, inputs: np.ndarray, target: np.ndarray, overlap: float) -> Evidence:
        """`target` has a size of about 1. `overlap` is the number of rows that share one error."""
        gram, moment = (inputs.T @ inputs).astype(float), (target @ inputs).astype(float)
        ridge = gram.copy()
        ridge.flat[:: len(gram) + 1] += 0.2 * overlap / FIRST_VARIANCE
        errors = target - inputs @ _solve(ridge, moment).astype(inputs.dtype)
        # In a short record the errors of a fit are smaller than those of a forecast.
        free = len(target) - min(len(gram), 0.3 * len(target))
        noise = max(float(errors @ errors) / free, 1e-4)
        # Huber weights: a flood or a mistyped reading must not steer the fit.
        wild = np.flatnonzero(errors * errors > HUBER**2 * noise)
        lost = np.sqrt(1 - HUBER * noise**0.5 / np.abs(errors[wild]) + 1e-6)
        extra, errors = inputs.take(wild, axis=0) * lost[:, None], lost * errors[wild]
        noise -= float(errors @ errors) / free
        gram -= extra.T @ extra
        moment -= (lost * target[wild]) @ extra
        shared = noise * overlap
        return cls(gram / shared, moment / shared, noise, (len(target) - lost @ lost) / shared)

    def unforeseen(self, coefficients: np.ndarray, known: int) -> float:
        """The variance of what the later columns add, beyond what the first `known` ones foretell of it."""
        later = coefficients[known:]
        shared = self.gram[:known, known:] @ later
        foretold = shared @ _solve(self.gram[:known, :known] + np.eye(known) / FIRST_VARIANCE, shared)
        return max(later @ self.gram[known:, known:] @ later - foretold, 0) / self.weight


@dataclass(frozen=True)
class Prior:
    mean: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, wells: list[Evidence], guess: np.ndarray) -> Prior:
        """By a few rounds of expectation-maximisation from a first guess; more would fit the sample's accidents."""
        first, count = FIRST_VARIANCE * np.eye(len(guess)), len(wells) + FIRST_GUESS_WELLS
        mean, precision = guess, np.linalg.inv(first)
        grams, moments = np.array([well.gram for well in wells]), np.array([well.moment for well in wells])
        for _ in range(ROUNDS if wells else 0):
            covariances = inv(grams + precision, overwrite_a=True, check_finite=False, assume_a="pos")
            slopes = np.matvec(covariances, moments + precision @ mean)
            mean = (slopes.sum(axis=0) + FIRST_GUESS_WELLS * guess) / count
            scatter = (
                (slopes - mean).T @ (slopes - mean) + covariances.sum(axis=0) + FIRST_GUESS_WELLS * first
            )
            precision = np.linalg.inv(scatter / count)
        return cls(mean, precision)

    def coefficients(self, well: Evidence, bounded: np.ndarray) -> np.ndarray:
        return bounded_solution(well.gram + self.precision, well.moment + self.precision @ self.mean, bounded)


def bounded_solution(gram: np.ndarray, moment: np.ndarray, bounded: np.ndarray) -> np.ndarray:
    """The least-squares solution of positive definite normal equations, with the `bounded` ones at least zero."""
    order, free = np.argsort(bounded, kind="stable"), len(bounded) - np.count_nonzero(bounded)
    # With the free ones first, the root's last block is the problem that is left once they are solved for.
    root = lapack.dpotrf(gram.take(order, axis=0).take(order, axis=1).T, overwrite_a=True)[0]
    target, found = lapack.dtrtrs(root, moment[order], trans=1)[0], np.empty(len(order))
    if free < len(order):
        found[order[free:]] = held = nnls(root[free:, free:], target[free:], maxiter=30 * len(order))[0]
        target[:free] -= root[:free, free:] @ held
    found[order[:free]] = lapack.dtrtrs(root[:free, :free], target[:free])[0]
    return found


def _solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """For a positive definite matrix. SciPy's own wrappers cost more than the solving, at this size."""
    _, solution, failed = lapack.dposv(matrix.T, vector, lower=True, overwrite_a=True)
    return np.full_like(solution, np.nan) if failed else solution
