"""A scenario's change in pumping, as a few terms that are each one pattern over places times one in time."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from gwlcore.forcing.schedule import Places

DIGITS = 6
"""Proportions that agree to this many decimals are the same, since the engine works in single precision."""


@dataclass(frozen=True)
class Pattern:
    """Pumping at place `p` in step `start + t` changes in proportion to `shares[p] * steps[t]`, both 0 to 1.

    It is held as bytes so that it can key a cache: most moves of a slider leave it as it is.
    """

    places: Places
    start: int
    _shares: bytes
    _steps: bytes

    @classmethod
    def of(cls, places: Places, shares: np.ndarray, course: np.ndarray) -> Pattern:
        """`course` has a value for each step of the timeline."""
        first, last = np.flatnonzero(course)[[0, -1]]
        parts = (part.astype(np.float32).tobytes() for part in (shares, course[first : last + 1]))
        return cls(places, int(first), *parts)

    @property
    def shares(self) -> np.ndarray:
        return np.frombuffer(self._shares, np.float32)

    @property
    def steps(self) -> np.ndarray:
        return np.frombuffer(self._steps, np.float32)


Terms = list[tuple[float, Pattern]]
"""Patterns, each with the amount by which it changes extraction at its peak. The amounts all have one sign."""


def signed_terms(amounts: dict[Places, np.ndarray]) -> list[Terms]:
    """The increases and the cuts, where there are any, in `Schedule.amounts`. New sites are kept apart from the
    recorded pumps, since less is known of them."""
    signed: dict[tuple[int, bool], Terms] = {}
    for (places, values), sign in product(amounts.items(), (1, -1)):
        signed.setdefault((sign, bool(places.sites)), []).extend(_terms(places, sign * values, sign))
    return [terms for terms in signed.values() if terms]


def of_sites(signed: list[Terms]) -> np.ndarray:
    """Which of `signed_terms` are new sites."""
    return np.array([bool(terms[0][1].places.sites) for terms in signed], bool)


def _terms(places: Places, amounts: np.ndarray, sign: int) -> Terms:
    """Places that share a course in time make one term, as under a phased plan. So do steps that share their
    proportions, as when a plan follows a backdated change. Whichever gives fewer terms is taken."""
    amounts = amounts.clip(0)
    if not amounts.any():
        return []
    by_place, by_step = _factors(amounts), [factors[::-1] for factors in _factors(amounts.T)]
    return [
        (sign * float(shares.max() * course.max()), Pattern.of(places, _scaled(shares), _scaled(course)))
        for shares, course in min(by_place, by_step, key=len)
    ]


def _factors(amounts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of a column and a row whose products add up to `amounts`: one for each set of proportional rows."""
    peaks = amounts.max(axis=1)
    alike: dict[bytes, list[int]] = {}
    active = np.flatnonzero(peaks)
    for row, shape in zip(
        active.tolist(), (amounts[active] / peaks[active, None]).round(DIGITS), strict=True
    ):
        alike.setdefault(shape.tobytes(), []).append(row)
    return [
        (np.bincount(rows, peaks[rows], len(peaks)), amounts[rows[0]] / peaks[rows[0]])
        for rows in alike.values()
    ]


def _scaled(values: np.ndarray) -> np.ndarray:
    return (values / values.max()).round(DIGITS)
