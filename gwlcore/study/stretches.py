"""Unbroken runs in (series, steps) flags: records, gaps and constant levels."""

from __future__ import annotations

import numpy as np


def stretches(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, first step and last step of each unbroken run of True."""
    edges = np.diff(np.pad(flags, ((0, 0), (1, 1))).view(np.int8), axis=1)
    rows, first = np.nonzero(edges > 0)
    return rows, first, np.nonzero(edges < 0)[1] - 1


def longest_stretch(flags: np.ndarray) -> np.ndarray:
    """Each row's longest run of True, in steps."""
    rows, first, last = stretches(flags)
    longest = np.zeros(len(flags), int)
    np.maximum.at(longest, rows, last - first + 1)
    return longest


def inside_record(read: np.ndarray) -> np.ndarray:
    """True from each row's first reading to its last."""
    return np.logical_or.accumulate(read, axis=1) & np.logical_or.accumulate(read[:, ::-1], axis=1)[:, ::-1]


def longest_gap(read: np.ndarray) -> np.ndarray:
    """Each row's most steps without a reading between two readings."""
    return longest_stretch(inside_record(read) & ~read)
