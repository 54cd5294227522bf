"""A scenario's change in pumping, as a few terms that are each one pattern over zones times one in time."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Pattern:
    """Pumping in zone `z` at step `start + t` changes in proportion to `zones[z] * steps[t]`, both 0 to 1.

    It is held as bytes so that it can key a cache: most moves of a slider leave it as it is.
    """

    start: int
    _zones: bytes
    _steps: bytes

    @property
    def zones(self) -> np.ndarray:
        return np.frombuffer(self._zones, np.float32)

    @property
    def steps(self) -> np.ndarray:
        return np.frombuffer(self._steps, np.float32)


Change = list[tuple[float, Pattern]]
"""Patterns, each with the share by which it changes pumping at its peak. The shares all have one sign."""


def changes(multipliers: np.ndarray) -> list[Change]:
    """The increases and the cuts, where there are any, in (zones, steps) multipliers of pumping."""
    return [change for sign in (1, -1) if (change := _terms(np.maximum(sign * (multipliers - 1), 0), sign))]


def _terms(amounts: np.ndarray, sign: int) -> Change:
    """A new term starts wherever the zones' proportions change, as they do where a plan begins."""
    peaks = amounts.max(axis=0)
    active = np.flatnonzero(peaks)
    if not len(active):
        return []
    zones = (amounts[:, active] / peaks[active]).astype(np.float32)
    breaks = np.flatnonzero((zones[:, 1:] != zones[:, :-1]).any(axis=0)) + 1
    terms = []
    for begin, end in pairwise([0, *breaks, len(active)]):
        steps = peaks[active[begin] : active[end - 1] + 1]
        course = (steps / steps.max()).astype(np.float32)
        pattern = Pattern(int(active[begin]), zones[:, begin].tobytes(), course.tobytes())
        terms.append((sign * float(steps.max()), pattern))
    return terms
