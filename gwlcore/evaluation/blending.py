"""The weights of `ensemble`, learned from the models' errors in the validation period."""

from __future__ import annotations

import numpy as np

from gwlcore.models.convex import convex_weights

FEWEST_PAIRS = 3
# A well's own errors count as much as the network's once it has this many years of them.
WELL_PRIOR_YEARS = 15
# Leads whose logarithms differ by about this much share their evidence.
LEAD_BLUR = 0.3
# Learned weights count half when the validation period holds this many forecasts end to end.
HALF_TRUST_SPANS = 3


def error_products(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean products of (wells, origins, leads, models) errors, and the number of forecasts behind them.

    The result is (wells, leads, models, models), in units of the well's typical squared error, so that
    each well has the same say. It is NaN for a model that mostly has no forecast at that well.
    """
    errors = errors.swapaxes(1, 2)
    made = np.isfinite(errors)
    counts = made.sum(axis=2)
    present = counts >= np.maximum(counts.max(axis=-1, keepdims=True) / 2, FEWEST_PAIRS)
    common = (made | ~present[:, :, None]).all(axis=-1) & present.any(axis=-1)[..., None]
    errors = np.where(made & common[..., None], errors, 0)
    products = errors.mT @ errors
    squares = np.where(present, np.diagonal(products, axis1=-2, axis2=-1), np.inf)
    products /= np.maximum(squares.min(axis=-1), 1e-12)[..., None, None]
    return np.where(present[..., None] & present[..., None, :], products, np.nan), common.sum(axis=-1)


def blend_weights(products: np.ndarray, counts: np.ndarray, per_year: int) -> np.ndarray:
    """(wells, leads, models) weights that are not negative and sum to one.

    The network's best weights at each lead, moved towards each well's own as far as its record supports.
    """
    wells, horizon, models, _ = products.shape
    weights = np.empty((wells, horizon, models))
    sums, measured = np.nan_to_num(products), np.isfinite(products)
    for lead in range(horizon):
        nearness = np.exp(-np.abs(np.log(np.arange(1, horizon + 1) / (lead + 1))) / LEAD_BLUR)
        with np.errstate(invalid="ignore"):
            own = np.tensordot(nearness, sums, (0, 1)) / np.tensordot(nearness, measured, (0, 1))
        known = np.isfinite(own)
        pooled = _pooled(own, known)
        weights[:, lead] = _least_error(pooled[None]) if known.any() else 1 / models
        years = counts[:, lead] / per_year
        seasoned, present = years >= 2, np.diagonal(known, axis1=1, axis2=2)
        share = (years / (years + WELL_PRIOR_YEARS))[seasoned, None, None]
        mixed = np.where(
            known[seasoned], share * own[seasoned] + (1 - share) * pooled, _untried(present[seasoned])
        )
        weights[seasoned, lead] = _least_error(mixed) * present[seasoned]
    return weights / weights.sum(axis=-1, keepdims=True)


def cautious(weights: np.ndarray, counts: np.ndarray, default: np.ndarray) -> np.ndarray:
    """`blend_weights`, moved towards the model marked in the (models,) `default`, if any, where validation is
    short for the lead. Wells share their weather and pumping, so a thousand of them still saw only a few years."""
    spans = counts.max(axis=0) / np.arange(1, counts.shape[1] + 1)
    caution = default.any() / (1 + (spans[:, None] / HALF_TRUST_SPANS) ** 2)
    return (1 - caution) * weights + caution * default


def blend(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted mean of (wells, origins, leads, models) levels; where a model has none, the others share its weight."""
    made = np.isfinite(levels)
    # The small floor lets the forecast survive when every weighted model is missing. It rises steeply
    # along the models, so that persistence is the last resort.
    floor = 1e-12 * 10.0 ** np.minimum(np.arange(levels.shape[-1]) * 2, 4)
    shares = np.where(made, weights[:, None] + floor, 0)
    with np.errstate(invalid="ignore"):
        return (shares * np.where(made, levels, 0)).sum(axis=-1) / shares.sum(axis=-1)


def _pooled(products: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The typical well's products, from mean correlations and geometric mean sizes.

    A plain mean would judge each model by the few wells where it does worst.
    """
    counts = np.maximum(known.sum(axis=0), 1)
    sizes = np.sqrt(np.maximum(np.diagonal(products, axis1=1, axis2=2), 1e-6))
    correlation = np.nansum(products / sizes[:, None] / sizes[..., None], axis=0) / counts
    size = np.exp(np.nansum(np.log(sizes), axis=0) / np.diagonal(counts))
    return correlation * size * size[:, None] + _untried(np.diagonal(known.any(axis=0)))


def _untried(present: np.ndarray) -> np.ndarray:
    """(..., models, models) products so large for the models that are not present that they get no weight."""
    return np.eye(present.shape[-1]) * np.where(present, 0, 1e9)[..., None]


def _least_error(products: np.ndarray) -> np.ndarray:
    """The convex weights with the least mean squared error, for each of (cases, models, models) products."""
    # A little ridge keeps near-identical models from trading weight on noise.
    ridge = 1e-3 * np.diagonal(products, axis1=1, axis2=2) + 1e-12
    return convex_weights(products + ridge[..., None] * np.eye(products.shape[-1]))
