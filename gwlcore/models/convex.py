"""The weighted average of several forecasts that has the least squared error."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls


def convex_weights(products: np.ndarray) -> np.ndarray:
    """(cases, forecasts) weights that are not negative and add up to one, from the (cases, forecasts, forecasts)
    mean products of their errors. Those must be positive definite, so callers add a little to the diagonal."""
    sizes = np.sqrt(np.diagonal(products, axis1=1, axis2=2))[:, None]
    # As correlations, so that a forecast with huge errors does not cost the others their precision.
    values, vectors = np.linalg.eigh(products / sizes / sizes.mT)
    roots = np.sqrt(values.clip(0))[..., None] * vectors.mT * sizes
    # Minimising |root w|² + (sum(w) - 1)² over w >= 0 gives the constrained minimum, up to scale.
    systems, target = np.hstack([roots, np.ones(sizes.shape)]), np.r_[np.zeros(sizes.shape[-1]), 1]
    weights = np.reshape([nnls(system, target)[0] for system in systems], values.shape)
    return weights / weights.sum(axis=1, keepdims=True)
