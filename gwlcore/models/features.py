"""What several models make their inputs from: seasonal waves, fading means, lags and encoded attributes."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.cleaning.spikes import carry_forward
from gwlcore.study.timeline import Timeline

MOST_CATEGORIES = 5


def annual_waves(timeline: Timeline) -> np.ndarray:
    """(steps, 4) sine and cosine of the yearly and the half-yearly cycle."""
    angle = 2 * np.pi * timeline.phase[:, None] * [1, 2]
    return np.hstack([np.sin(angle), np.cos(angle)])


def harmonics(timeline: Timeline) -> np.ndarray:
    """(steps, terms): a constant, and up to three waves a year."""
    angles = 2 * np.pi * timeline.phase[:, None] * np.arange(1, min(3, timeline.per_year // 2) + 1)
    return np.column_stack([np.ones(len(timeline)), np.sin(angles), np.cos(angles)])


def fit_harmonics(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Each row's mean and seasonal cycle, fitted beside a trend so that a trend is not taken for a season."""
    known = np.isfinite(values)
    mean = np.nansum(values, axis=1) / np.maximum(known.sum(axis=1), 1)
    terms = np.column_stack([harmonics(timeline), np.arange(len(timeline)) / timeline.per_year])
    products = known @ (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
    # The penalty matters only where some seasons were never read.
    penalty = np.diag(np.r_[1e-6, np.full(terms.shape[1] - 2, 0.3), 1e-6])
    moments = np.nan_to_num(values - mean[:, None]) @ terms
    fitted = np.linalg.solve(products.reshape(-1, *penalty.shape) + penalty, moments[..., None])
    return np.column_stack([mean, fitted[:, 1:-1, 0]])


def smoothed(values: np.ndarray, decay: float) -> np.ndarray:
    """Exponential smoothing along the last axis, from zero. `decay` is the share that is left after a step."""
    from scipy.signal import lfilter  # It takes half a second to load, and most pages never need it.

    return lfilter([1 - decay], [1, -decay], values)


def fading_mean(values: np.ndarray, memory: float) -> np.ndarray:
    """The mean of the known values up to each step, weighted by how recent they are."""
    known, decay = np.isfinite(values), np.exp(-1 / memory)
    total, weight = (smoothed(series, decay) for series in (np.where(known, values, 0), known))
    return np.divide(total, weight, out=np.full(values.shape, np.nan), where=weight > 0)


def change_over(levels: np.ndarray, steps: int) -> np.ndarray:
    """The change since the last level known `steps` earlier."""
    return levels - earlier(carry_forward(levels), steps)


def earlier(values: np.ndarray, steps: int) -> np.ndarray:
    """The series moved `steps` later along its last axis, with NaN before its start."""
    padding = [(0, 0)] * (values.ndim - 1) + [(steps, 0)]
    return np.pad(values, padding, constant_values=np.nan)[..., : values.shape[-1]]


def encoded(attribute: pd.Series) -> np.ndarray:
    """(wells, columns): a quantity's rank, or an indicator for each of the commonest categories."""
    if pd.api.types.is_numeric_dtype(attribute):
        return attribute.rank(pct=True).fillna(0.5).to_numpy(float)[:, None]
    common = attribute.value_counts().index[: min(MOST_CATEGORIES, max(1, attribute.nunique() - 1))]
    return np.column_stack([attribute.isin([name]) for name in common] or [attribute.isna()]).astype(float)
