"""The one cleaner of levels: the jump rule of Kunz et al. (2025), and short gaps carried forward."""

from __future__ import annotations

import numpy as np

from gwlcore.settings import Step
from gwlcore.study.resampling.levels import FEWEST_READINGS, Readings, cell_means
from gwlcore.study.timeline import Timeline

JUMP_FACTOR = 50
SPANS, SPAN_DAYS = 1.5, 730
"""The paper's limit is for weekly readings, and lets a monthly one leap several times the span of its record.
Once two years have shown that span, a jump of this many spans is doubted too."""
SMALLEST_JUMP_M = 0.5
CARRIED_STEPS: dict[Step, int] = {"day": 28, "week": 4, "month": 2, "quarter": 1}


def clean_levels(
    readings: Readings, wells: int, timeline: Timeline, training_steps: int
) -> tuple[np.ndarray, np.ndarray, Readings]:
    """A study's (wells, steps) `observed` and `levels`, and the readings that were dropped as spikes."""
    limits = _jump_limits(readings, wells, timeline.edges[training_steps])
    observed, levels = (np.empty((wells, len(timeline))) for _ in range(2))
    dropped = []
    for rows, block in readings.blocks(wells, len(timeline)):
        cells, shape = block.rows * len(timeline) + timeline.locate(block.days), observed[rows].shape
        doubted, spikes = _find_jumps(block, limits[rows])
        observed[rows] = trusted = cell_means(cells[~spikes], block.levels[~spikes], shape)
        if not np.array_equal(doubted, spikes):
            trusted = cell_means(cells[~doubted], block.levels[~doubted], shape)
        levels[rows] = carry_forward(trusted, CARRIED_STEPS[timeline.step])
        dropped.append(spikes)
    return observed, levels, readings.where(np.concatenate(dropped))


def _find_jumps(readings: Readings, limit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which readings are `doubted` when they arrive, and which of those prove to be `spikes`.

    A doubted reading is never a forecast's input, since only later ones can vouch for it. If they do,
    as after a flood or a new pump, it is real and is scored.
    """
    rows, levels = readings.rows, readings.levels
    doubted, spikes = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    for index in np.flatnonzero(_changes(readings) > limit[rows]):
        before = index - 1
        while spikes[before]:
            before -= 1
        jump = levels[index] - levels[before]
        # The recession after a flood, and the recovery after a drawdown, pass levels that were just seen.
        lately = slice(max(index - 8, 0), index)
        seen = levels[lately][(rows[lately] == rows[index]) & ~spikes[lately]]
        if (
            doubted[index]
            or seen.min() - limit[rows[index]] <= levels[index] <= seen.max() + limit[rows[index]]
        ):
            continue
        # A fault such as a run of zeros repeats itself, so a huge jump needs more readings to vouch for it.
        patience = 4 if abs(jump) > 10 * limit[rows[index]] else 1
        later = slice(index + 1, index + 1 + patience)
        stays = (levels[later][rows[later] == rows[index]] - levels[before]) / jump > 0.2
        lasted = int(np.argmin(np.r_[stays, False]))
        doubted[index : index + min(lasted + 1, patience)] = True
        spikes[index : index + lasted + 1] |= lasted < patience
    return doubted, spikes


def _changes(readings: Readings) -> np.ndarray:
    return np.abs(np.diff(readings.levels, prepend=readings.levels[:1])) * readings.follows


def _jump_limits(readings: Readings, wells: int, before: np.datetime64) -> np.ndarray:
    """Each well's limit, from its readings before that day. A well with too few gets one of the network's highest."""
    limit = np.concatenate(
        [_own_limits(block, rows.stop - rows.start, before) for rows, block in readings.blocks(wells)]
    )
    known = np.isfinite(limit)
    return np.where(known, limit, np.quantile(limit[known], 0.9) if known.any() else np.inf)


def _own_limits(readings: Readings, wells: int, before: np.datetime64) -> np.ndarray:
    use = (readings.days < before) & readings.follows
    change, levels, days = _changes(readings)[use], readings.levels[use], readings.days[use]
    counts, limits = np.bincount(readings.rows[use], minlength=wells), np.full(wells, np.nan)
    if not use.any():
        return limits
    sizes = counts[counts > 0]
    starts = np.cumsum(sizes) - sizes

    def mean(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * among, starts) / np.maximum(
            np.add.reduceat(among, starts, dtype=int), 1
        )

    # A spike in the training period must not raise the bar by which it is judged.
    calm = change <= 10 * (np.add.reduceat(change, starts) / sizes).repeat(sizes)
    squares = (levels - mean(levels, calm).repeat(sizes)) ** 2
    usual = calm & (squares <= 16 * mean(squares, calm).repeat(sizes))
    deviation = np.sqrt(mean((levels - mean(levels, usual).repeat(sizes)) ** 2, usual))
    seen = np.where(usual, levels, np.nan)
    span = np.fmax.reduceat(seen, starts) - np.fmin.reduceat(seen, starts)
    span[(days[starts + sizes - 1] - days[starts]).astype(int) < SPAN_DAYS] = np.nan
    limit = np.fmin(JUMP_FACTOR * mean(change, calm), SPANS * span)
    limits[counts > 0] = np.maximum(np.maximum(limit, 4 * deviation), SMALLEST_JUMP_M)
    return np.where(counts >= FEWEST_READINGS, limits, np.nan)


def carry_forward(values: np.ndarray, steps: int | None = None) -> np.ndarray:
    """Fill each gap along the last axis with the value before it, for at most `steps` steps."""
    column = np.arange(values.shape[-1], dtype=np.int32)
    source = np.maximum.accumulate(np.where(np.isfinite(values), column, 0), axis=-1)
    carried = np.take_along_axis(values, source, axis=-1)
    if steps is not None:
        carried[column - source > steps] = np.nan
    return carried
