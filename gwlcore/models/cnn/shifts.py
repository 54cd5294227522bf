"""Level shifts: sudden, lasting steps in a record, as when a logger or a reference point is changed.

After Gomez et al. (2024), who locate them from the slope of the cumulative sum.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

SPREADS = 3.0
"""The means of the years before and after must differ by this many standard deviations of either."""
CHANGES = 5.0
"""The step itself must be this many times the well's usual change between readings."""
SMALLEST_M = 0.1


def find_shifts(levels: np.ndarray, per_year: int) -> pd.DataFrame:
    """`row, step, size_m` for each shift in (wells, steps) levels; `step` is the first at the new level.

    It looks up to four years ahead of each step, so a model may only run it on its training copy.
    """
    found = [
        (row, step, size)
        for row, series in enumerate(levels)
        for step, size in _shifts(series.astype(float), per_year)
    ]
    return pd.DataFrame(found, columns=["row", "step", "size_m"]).astype(
        {"row": int, "step": int, "size_m": float}
    )


def _shifts(series: np.ndarray, per_year: int) -> list[tuple[int, float]]:
    steps = np.flatnonzero(np.isfinite(series))
    if len(steps) < 12:
        return []
    values = series[steps] - series[steps].mean()
    spacing = np.median(np.diff(steps))
    # A whole year on each side, so that the seasons cancel.
    width = max(4, round(per_year / spacing))
    at = np.arange(width, len(values) - width + 1)
    sums, squares = (np.r_[0, np.cumsum(power)] for power in (values, values**2))
    before, after = ((sums[start + width] - sums[start]) / width for start in (at - width, at))
    variance = (squares[at + width] - squares[at - width]) / (2 * width) - (before**2 + after**2) / 2
    lasting, jump = after - before, values[at] - values[at - 1]
    shifted = (
        (np.abs(lasting) > np.maximum(SPREADS * np.sqrt(variance.clip(0)), SMALLEST_M))
        & (np.abs(jump) > CHANGES * np.abs(np.diff(values)).mean())
        & (jump * np.sign(lasting) > 0.6 * np.abs(lasting))
        # Across a long gap, a step cannot be told from a trend.
        & (steps[at] - steps[at - 1] <= max(2 * spacing, per_year / 4))
    )
    kept: list[int] = []
    for index in sorted(np.flatnonzero(shifted), key=lambda index: -abs(lasting[index])):
        # After a flood the level comes back within a few years; after a shift it does not.
        earlier, later = values[: at[index]][-4 * width :], values[at[index] :][: 4 * width]
        stays = (np.median(later) - np.median(earlier)) * np.sign(lasting[index])
        needed = max(0.6 * abs(lasting[index]), 2 * min(earlier.std(), later.std()))
        if stays > needed and all(abs(index - other) >= width for other in kept):
            kept.append(int(index))
    return [(int(steps[at[index]]), float(jump[index])) for index in sorted(kept)]
