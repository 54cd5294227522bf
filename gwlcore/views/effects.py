"""An effect on levels in words, in the reader's unit."""

from __future__ import annotations

import numpy as np

from gwlcore.views.display import display, length

UNSEEN_M = 0.005
"""A smaller effect would be written as 0.00."""


def rounded(metres: float, sign: str = "") -> str:
    """In the reader's unit, to one decimal from 1 up, since no effect is known more exactly."""
    return length(metres, f"{sign}z,.{1 if abs(metres * display().per_metre) >= 1 else 2}f", "–")


def with_unit(metres: float, sign: str = "") -> str:
    return f"{rounded(metres, sign)} {display().unit}"


def effect_phrase(value: float, low: float, high: float) -> str:
    """ "17.2 m lower (15.1 to 19.6 m)", or "0.10 m lower (0.30 m lower to 0.05 m higher)"."""
    if max(abs(value), abs(np.nan_to_num([low, high])).max()) < UNSEEN_M:
        return "the same"
    size = (
        "about the same"
        if abs(value) < UNSEEN_M
        else f"{with_unit(abs(value))} {'higher' if value > 0 else 'lower'}"
    )
    if not np.isfinite(low + high):
        return size
    if low <= -UNSEEN_M and high >= UNSEEN_M:
        return f"{size} ({with_unit(-low)} lower to {with_unit(high)} higher)"
    near, far = sorted(np.abs([low, high]))
    return f"{size} ({rounded(near)} to {with_unit(far)})"
