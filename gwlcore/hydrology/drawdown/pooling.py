"""Least squares for many wells at once, with parameters that are alike in neighbouring wells.

Each parameter is a basin mean, plus an offset per aquifer, plus a smooth field, plus a local part.
The local parts are eliminated well by well, so only a small system is left. The spread of every part
is learned from the data (MacKay, 1992).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh, lapack, solve_triangular
from scipy.spatial.distance import cdist

MEAN, AQUIFER, FIELD, LOCAL = range(4)
FIELD_M = 25_000.0
FIELD_TERMS = 32


def spatial_basis(xy: np.ndarray, groups: np.ndarray, field_terms: int) -> tuple[np.ndarray, np.ndarray]:
    """(wells, terms) patterns with unit prior variance, and which part each term belongs to."""
    members = groups[:, None] == np.unique(groups)
    members = members[:, : members.shape[1] * (members.shape[1] > 1)]
    distance = cdist(xy, xy)
    scale = np.clip(np.nanmax(distance, initial=0) / 5, 1, FIELD_M)
    scaled = np.sqrt(3) * distance / scale
    matern = np.nan_to_num((1 + scaled) * np.exp(-scaled)) * (groups[:, None] == groups)
    values, vectors = eigh(matern)
    kept = np.flatnonzero(values > 0.05)[-field_terms:]
    basis = np.hstack([np.ones((len(xy), 1)), members, vectors[:, kept] * np.sqrt(values[kept])])
    return basis, np.repeat([MEAN, AQUIFER, FIELD], [1, members.shape[1], len(kept)])


@dataclass(frozen=True)
class Pooled:
    basis: np.ndarray
    parts: np.ndarray
    centre: np.ndarray
    """(parameters,) prior mean."""
    variances: np.ndarray
    """(4, parameters) of the mean, aquifer, field and local parts."""
    shared: np.ndarray
    """(terms, parameters)."""
    local: np.ndarray
    """(wells, parameters)."""

    @property
    def regional(self) -> np.ndarray:
        """(wells, parameters) what each well's surroundings expect of it."""
        return self.centre + self.basis @ self.shared

    @property
    def values(self) -> np.ndarray:
        return self.regional + self.local

    @property
    def penalty(self) -> float:
        shared = self.shared**2 / self.variances[self.parts]
        return shared.sum() + (self.local**2 / self.variances[LOCAL]).sum()


class Posterior:
    """The Gaussian posterior around `pooled`, given each well's (parameters, parameters) information.

    `damping` (parameters,) stiffens the priors' curvature, as in Levenberg-Marquardt. `overlap` is the
    number of wells that are worth one independent well, since their errors are shared.
    """

    def __init__(
        self, pooled: Pooled, information: np.ndarray, damping: np.ndarray | float = 0.0, overlap: float = 1.0
    ) -> None:
        self.pooled, basis = pooled, pooled.basis
        precision = (1 + damping) / pooled.variances
        self.conditional = np.linalg.inv(information + np.diag(precision[LOCAL]))
        # The share of a regional change that the local part does not undo.
        self.passed = self.conditional * precision[LOCAL]
        self.information = information
        reduced = information @ self.passed / overlap
        wells, terms, count = *basis.shape, len(pooled.centre)
        self.pairs = np.triu_indices(terms)
        self.products = basis[:, self.pairs[0]] * basis[:, self.pairs[1]]
        # The system is symmetric, so only its upper half is filled. That is the lower half in LAPACK's order.
        by_term = np.zeros((terms, count, terms, count))
        blocks = np.split(self.products.T @ reduced.reshape(wells, -1), np.arange(terms, 1, -1).cumsum())
        for term, row in enumerate(blocks):
            by_term[term, :, term:] = row.reshape(-1, count, count).swapaxes(0, 1)
        system = by_term.reshape(terms * count, -1)
        system[np.diag_indices(len(system))] += precision[pooled.parts].ravel()
        self.factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)

    @property
    def complexity(self) -> float:
        """Logarithm of the prior's generalised variance over the posterior's."""
        shared = (
            2 * np.log(np.diag(self.factor[0])).sum() + np.log(self.pooled.variances[self.pooled.parts]).sum()
        )
        return shared - np.linalg.slogdet(self.passed)[1].sum()

    def stepped(self, gradient: np.ndarray) -> Pooled:
        """One Gauss-Newton step, given each well's (parameters,) Jacobian times residuals."""
        pooled = self.pooled
        pull = gradient - pooled.local / pooled.variances[LOCAL]
        left = gradient - np.matvec(self.information, np.matvec(self.conditional, pull))
        wanted = pooled.basis.T @ left - pooled.shared / pooled.variances[pooled.parts]
        shared = cho_solve(self.factor, wanted.ravel(), check_finite=False).reshape(wanted.shape)
        local = np.matvec(self.conditional, pull - np.matvec(self.information, pooled.basis @ shared))
        return replace(pooled, shared=pooled.shared + shared, local=pooled.local + local)

    def with_learned_variances(self, usual: np.ndarray, learned: np.ndarray) -> Pooled:
        """Re-estimate the (4, parameters) variances marked `learned`. `usual` counts as one more sample."""
        pooled = self.pooled
        terms, count = pooled.shared.shape
        inverse = np.tril(lapack.dpotri(self.factor[0], lower=True)[0]).T
        blocks = inverse.reshape(terms, count, terms, count)[self.pairs[0], :, self.pairs[1]]
        halves = (self.products @ blocks.reshape(len(blocks), -1)).reshape(-1, count, count)
        own = np.diag(inverse).reshape(terms, count)
        # Mirroring the upper half counts the diagonal twice.
        regional = halves + halves.mT - (pooled.basis**2 @ own)[:, None] * np.eye(count)
        undone = self.passed - np.eye(count)
        local = np.einsum("wii->wi", self.conditional) + ((undone @ regional) * undone).sum(axis=-1)
        parts = np.r_[pooled.parts, np.full(len(local), LOCAL)]
        determined = 1 - np.vstack([own, local]) / pooled.variances[parts]
        in_part = np.arange(4)[:, None] == parts
        squares = in_part @ np.vstack([pooled.shared, pooled.local]) ** 2
        variances = (squares + usual) / (in_part @ determined.clip(0) + 1)
        return replace(pooled, variances=np.where(learned, variances, pooled.variances))

    def draws(self, members: int, rng: np.random.Generator) -> np.ndarray:
        """(members, wells, parameters) departures from the best values."""
        shape = self.pooled.shared.shape
        noise = rng.standard_normal((shape[0] * shape[1], members))
        shared = solve_triangular(self.factor[0], noise, lower=True, trans="T").T.reshape(members, *shape)
        local = np.matvec(
            np.linalg.cholesky(self.conditional), rng.standard_normal((members, *self.pooled.local.shape))
        )
        return np.matvec(self.passed, self.pooled.basis @ shared) + local
