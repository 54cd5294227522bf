"""Can the record tell the effect of pumping from weather, season and trend?

A narrow band is no answer: any series with a trend and a season fits levels that have both. So changes in
level are compared with changes in the drawdown of a few fixed aquifers, once everything else is removed
from both, and the agreement must stand out from that of the same pumping shifted in time. This is done
by month, quarter and year, because some records show pumping in their wiggles and others in long swings.
"""

from __future__ import annotations

import numpy as np
from scipy.special import stdtr

from gwlcore.hydrology.drawdown.causes import SETTLING, TREND
from gwlcore.hydrology.drawdown.kernel import trial_shapes
from gwlcore.hydrology.drawdown.sample import Sample

BLOCK_DAYS = (365.25 / 12, 365.25 / 4, 365.25)
TRIED_DAYS = (20, 100, 400, 1500)
TRIED_METRES = (4000, 10_000, 25_000)
WATER_TABLE_DAYS, WATER_TABLE_METRES = (400, 1500, 6000), (1500, 4000)
"""Response times and leakage factors."""
SPARE_CHANGES = 8
"""Changes that a well needs beyond those spent on other causes."""
LEAST_VARIATION = 1e-3
"""Of the drawdown, left after season and trend; less is rounding."""
CONVINCING, SUGGESTIVE = 1e-5, 0.03
"""Chances below which pumping earns a what-if, and a place in forecasts. The first is strict because the best
of several aquifers is taken, and because short records make the chance itself too small."""
CONFIRMING = 1e-3
"""The chance that is enough once another aquifer at the same place has shown that the pumping record is sound."""


def convincing(chances: np.ndarray) -> np.ndarray:
    """Which parts of a tile earn a what-if, from the `chance_agreement` of each."""
    return chances < (CONFIRMING if (chances < CONVINCING).any() else CONVINCING)


def chance_agreement(sample: Sample) -> float:
    """The probability that unrelated pumping would agree with the levels this well; NaN if it never varies."""
    tried = (WATER_TABLE_DAYS, WATER_TABLE_METRES) if sample.water_table else (TRIED_DAYS, TRIED_METRES)
    drawdowns = sample.tried(trial_shapes(sample.rings, *tried))
    lengths = sorted({max(days, sample.timeline.step_days) for days in BLOCK_DAYS})
    chances = np.array([_chances(sample, drawdowns, days) for days in lengths])
    return float(np.fmin.reduce(chances.ravel()) * max(np.isfinite(chances).any(axis=1).sum(), 1))


def _chances(sample: Sample, drawdowns: np.ndarray, block_days: float) -> np.ndarray:
    """One for each of the (wells, tries, readings) drawdowns."""
    tries = drawdowns.shape[1]
    series = np.concatenate([sample.levels[:, None], -drawdowns, _controls(sample, block_days)], axis=1)
    changes, known = _block_changes(sample, series, block_days)
    _, strength, directions = np.linalg.svd(changes[:, 1 + tries :], full_matrices=False)
    directions *= strength[..., None] > 0.02 * np.sqrt(known.sum(axis=1) / known.shape[1])[:, None, None]
    left = changes[:, : 1 + tries] - changes[:, : 1 + tries] @ directions.mT @ directions
    counts = known.sum(axis=1)
    spare = counts - directions.any(axis=-1).sum(axis=1)
    size = np.linalg.norm(left, axis=-1)
    usual = np.abs(drawdowns).mean(axis=-1, where=sample.read[:, None]) * np.sqrt(counts)[:, None]
    chances = np.full(tries, np.nan)
    for tried in range(tries):
        wells = (
            (spare >= SPARE_CHANGES)
            & (size[:, 0] > 0)
            & (size[:, 1 + tried] > LEAST_VARIATION * usual[:, tried])
        )
        if wells.any():
            level, pumped = (left[wells, index] / size[wells, index, None] for index in (0, 1 + tried))
            chances[tried] = _shift_test(level, pumped, known[wells], spare[wells])
    return chances


def _shift_test(level: np.ndarray, pumped: np.ndarray, known: np.ndarray, spare: np.ndarray) -> float:
    """Of the wells' weighted mean correlation. All wells are shifted together, which allows for their
    sharing the same weather and the same pumps."""
    weights = np.sqrt(spare) / np.sqrt(spare).sum()
    agreement = weights @ (level * pumped).sum(axis=1)
    cross = weights @ (np.fft.fft(level - agreement * pumped) * np.fft.fft(pumped).conj())
    power, blocks = np.abs(cross) ** 2 + 1e-30, level.shape[1]
    # Shifted copies meet gaps, and were not stripped of the same causes as the levels.
    variance = power.sum() / blocks**2 * (weights @ (blocks / spare))
    # Shifting hides it when both series happen to be restless in the same few months.
    products = weights @ ((level - agreement * pumped) * pumped)
    local = (products**2).sum() * (weights @ (known.sum(axis=1) / spare))
    freedom = min(2 * power.sum() ** 2 / (power**2).sum(), spare.max()) - 1
    return float(stdtr(max(freedom, 1), -agreement / np.sqrt(max(variance, local))))


def _controls(sample: Sample, block_days: float) -> np.ndarray:
    """(wells, columns, readings): trend, weather, and a season of any shape that may grow or fade."""
    named, phase = (
        dict(zip(sample.causes, sample.others.swapaxes(0, 1), strict=True)),
        sample.timeline.phase[sample.steps],
    )
    yearly = block_days >= BLOCK_DAYS[-1]
    # A yearly mean has few values to spend, and last month's weather hardly moves it.
    kept = [TREND, *(cause for cause in named if cause.fading_days > yearly * BLOCK_DAYS[0])]
    columns = [named[cause] for cause in kept] + ([] if yearly else [named[SETTLING], named[TREND] ** 2])
    for waves in range(1, max(round(365.25 / block_days / 2), 1) + 1):
        for wave in (np.sin(2 * np.pi * waves * phase), np.cos(2 * np.pi * waves * phase)):
            columns += [wave, wave * named[TREND]] if waves <= 3 and not yearly else [wave]
    if sample.water_table:
        columns.append(_shared_course(sample))
    return np.stack(columns, axis=1)


def _shared_course(sample: Sample) -> np.ndarray:
    """(wells, readings) what the tile's wells do together. No formula gets a water table's recharge as right as
    that, and what is left is how wells near busy pumps differ from the rest."""
    changes, read = np.diff(sample.levels, axis=1), sample.read[:, 1:]
    starts, ends = sample.steps[:, :-1][read], sample.steps[:, 1:][read]
    length = len(sample.timeline)
    rates, counts = (
        (np.bincount(starts, values, length) - np.bincount(ends, values, length)).cumsum()
        for values in (changes[read] / (ends - starts), np.ones(len(ends)))
    )
    course = np.r_[0, (rates / np.maximum(counts, 1)).cumsum()]
    return course[sample.steps] / (course.std() or 1)


def _block_changes(sample: Sample, series: np.ndarray, block_days: float) -> tuple[np.ndarray, np.ndarray]:
    """(wells, columns, blocks) change in each block's mean since the block before, and where it is known."""
    blocks = np.where(sample.read, (sample.days - sample.days[sample.read].min() + 1) // block_days, -1)
    member = (blocks[..., None] == np.arange(blocks.max() + 1)).astype(float)
    counts = member.sum(axis=1)
    means = series @ member / np.maximum(counts, 1)[:, None]
    numbers = np.arange(counts.shape[1])
    latest = np.maximum.accumulate(np.where(counts > 0, numbers, -1), axis=1)
    before = np.pad(latest[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
    known = (counts > 0) & (before >= 0)
    changes = means - np.take_along_axis(means, before[:, None], axis=-1)
    return changes * (known / np.sqrt(numbers - before))[:, None], known
