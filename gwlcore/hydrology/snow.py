"""Snow, by degree days."""

from __future__ import annotations

import numpy as np

from gwlcore.study.timeline import Timeline

MELT_MM_PER_DEGREE_DAY = 2.5


def rain_and_melt(precipitation: np.ndarray, temperature: np.ndarray, timeline: Timeline) -> np.ndarray:
    """The water that reaches the soil in each step, with snow held back until it melts."""
    # A long step's mean hides warm and cold days, so the change from snow to rain is more gradual.
    width = 1 + timeline.step_days**0.5 / 2
    warmth = np.nan_to_num(temperature, nan=20.0)
    snow = precipitation * np.clip(0.5 - warmth / (2 * width), 0, 1)
    can_melt = (
        MELT_MM_PER_DEGREE_DAY * timeline.days * np.clip(warmth + width, 0, 2 * width) ** 2 / (4 * width)
    )
    can_melt += MELT_MM_PER_DEGREE_DAY * timeline.days * np.maximum(warmth - width, 0)
    # The pack follows max(0, pack + snow - melt): a running sum less its lowest point so far.
    balance = np.cumsum(snow - can_melt, axis=1)
    pack = balance - np.minimum(np.minimum.accumulate(balance, axis=1), 0)
    return (precipitation - np.diff(pack, prepend=0, axis=1)).astype(np.float32)
