"""The middle and the spread of the members' levels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

TAIL, TAIL_WIDTH = 0.08, 0.1
"""The spread on each side is read off the members around this quantile."""
PRIOR_MEMBERS = 4
"""The weather's variance in the fit counts as so many members, which matters for a short weather record."""


@dataclass(frozen=True)
class Summary:
    level: np.ndarray
    """A mean that favours the middle members. Like each member, it never rises with less rain."""
    below: np.ndarray
    above: np.ndarray
    """Like `below`: the variance of the normal distribution that has the members' tail on that side."""

    @classmethod
    def of(cls, members: np.ndarray, counts: np.ndarray, years: np.ndarray, prior: np.ndarray) -> Summary:
        """From (..., origins, members), of which each origin has `counts` from so many different `years`."""
        width = members.shape[-1]
        if (counts < width).any():
            members = np.where(np.arange(width) < counts[:, None], members, np.float32(1e9))
        ordered = np.sort(members, axis=-1).reshape(-1, *members.shape[-2:]).swapaxes(0, 1)
        sums = (ordered @ _rank_table(width)[counts]).T.reshape(3, *members.shape[:-1])
        trust = (np.maximum(years - 1, 0) / (np.maximum(years - 1, 0) + PRIOR_MEMBERS)).astype(np.float32)
        return cls(sums[0], *(trust * side**2 + (1 - trust) * prior for side in sums[1:]))


@cache
def _rank_table(width: int) -> np.ndarray:
    """`_rank_weights` for every count up to this, padded to it."""
    return np.array(
        [np.pad(_rank_weights(count), ((0, width - count), (0, 0))) for count in (1, *range(1, width + 1))]
    )


def _rank_weights(count: int) -> np.ndarray:
    """(count, 3) weights of the ordered members: for their middle, and for the standard deviation on each side."""
    ranks = (np.arange(count) + 0.5) / count
    middle, tail = np.sqrt(ranks * (1 - ranks)), np.exp(-0.5 * ((ranks - TAIL) / TAIL_WIDTH) ** 2)
    side = middle / middle.sum() - tail / tail.sum()
    side /= side @ ndtri(ranks) if count > 1 else 1
    return np.column_stack([middle / middle.sum(), side, -side[::-1]]).astype(np.float32)
