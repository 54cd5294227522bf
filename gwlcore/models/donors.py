"""Gaps in a well's record, estimated from the wells that move like it (Gomez et al., 2024).

For a model's own training copy of the levels only: it reads what came after a gap.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.stretches import inside_record

SIMILAR_SHARE = 0.1
"""Donors come from this share of the network, the most similar wells."""
LEAST_R2 = 0.7
MOST_CANDIDATES = 2000
"""In a larger network, donors are sought among its longest records, so that the time grows only with the wells."""
FEWEST_SHARED = 24
"""Steps that a well and its donor must both have read: two years of months."""


def filled_from_donors(levels: np.ndarray, most_donors: int, mirrored: bool = False) -> np.ndarray:
    """The (wells, steps) levels, with gaps inside each record filled by regression where donors explain it.

    With `mirrored`, a well that moves the other way counts as similar.
    """
    read, filled = np.isfinite(levels), levels.astype(float)
    gaps = inside_record(read) & ~read
    for row, donors in _most_similar(levels, np.flatnonzero(gaps.any(axis=1)), most_donors, mirrored):
        # A gap that one of the donors shares is left to the others.
        for chosen in [donors, *(donors[:, None] if len(donors) > 1 else ())]:
            still_open = gaps[row] & np.isnan(filled[row])
            filled[row, still_open] = _regression(levels[row], levels[chosen])[still_open]
    return filled


def _most_similar(
    levels: np.ndarray, wells: np.ndarray, most: int, mirrored: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """Each of these wells with its nearest others, by the Euclidean distance of their shapes on shared dates."""
    longest = np.sort(np.argsort(-np.isfinite(levels).sum(axis=1), kind="stable")[:MOST_CANDIDATES])
    theirs, they_read = _shapes(levels[longest]).T, np.isfinite(levels[longest]).T.astype(np.float32)
    count = min(most, int(np.ceil(SIMILAR_SHARE * len(levels))))
    for rows in chunks(wells, len(longest) + 4 * levels.shape[1]):
        own, read = _shapes(levels[rows]), np.isfinite(levels[rows]).astype(np.float32)
        shared, products = read @ they_read, own @ theirs
        total = own**2 @ they_read + read @ theirs**2 - 2 * (np.abs(products) if mirrored else products)
        usable = (shared >= FEWEST_SHARED) & (rows[:, None] != longest)
        distances = np.where(usable, total / np.maximum(shared, 1), np.inf)
        nearest = np.argpartition(distances, range(count), axis=1)[:, :count]
        for row, donors, distance in zip(rows, nearest, distances, strict=True):
            yield row, longest[donors[np.isfinite(distance[donors])]]


def _shapes(levels: np.ndarray) -> np.ndarray:
    """Each series standardised and detrended, with zero in its gaps."""
    times = np.where(np.isfinite(levels), np.arange(levels.shape[1]), np.nan)
    series, times = (
        np.nan_to_num((values - mean[:, None]) / deviation[:, None])
        for values in (levels, times)
        for mean, deviation in [mean_and_deviation(values)]
    )
    slope = (series * times).sum(axis=1) / np.maximum((times**2).sum(axis=1), 1)
    return (series - slope[:, None] * times).astype(np.float32)


def _regression(series: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """The series as estimated from the donors; NaN if they explain too little of it."""
    inputs = np.vstack([np.ones(len(series)), donors - mean_and_deviation(donors)[0][:, None]]).T
    shared = np.isfinite(series) & np.isfinite(inputs).all(axis=1)
    if shared.sum() >= FEWEST_SHARED:
        estimate = inputs @ np.linalg.lstsq(inputs[shared], series[shared])[0]
        if np.var((estimate - series)[shared]) < (1 - LEAST_R2) * np.var(series[shared]):
            return estimate
    return np.full(len(series), np.nan)
