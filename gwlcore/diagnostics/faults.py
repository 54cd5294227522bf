"""Spikes, steps and drifts in one well's residuals.

Each is a contrast between the residuals before and after. Its `score` is its size over the size that the same
contrast usually has in the rest of the well's record, so that a restless well needs more to be doubted.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

SPIKE, STEP, DRIFT = "spike", "step", "drift"
SMALLEST_M = {SPIKE: 0.6, STEP: 0.25, DRIFT: 0.5}
SCORES = {SPIKE: 4.5, STEP: 3.4, DRIFT: 3.4}
"""Chosen so that about one well in a hundred is doubted in a year of a clean record (benchmarks/suspects.py)."""
SHORT_YEARS = 4
"""A record of this length needs twice the score."""
SUDDEN = 2.5
"""The score that a step needs from one reading to the next."""
UNMISTAKABLE = 10.0
"""A step that is this sudden counts even if it is undone a year later."""
SEASON, YEAR, LASTING = 0.25, 1.0, 3.0
"""The years over which the residuals are averaged, before and after."""
DRIFT_YEARS = (1, 2, 4)
FLOOD_SHARE = 0.05
"""In this share of its steps, the weather and the neighbours lift a well so much that a peak is no surprise."""
MOST_SHIFTS = 4


@dataclass(frozen=True)
class Fault:
    """`first` and `last` are positions among the well's readings."""

    kind: str
    first: int
    last: int
    size_m: float
    score: float

    def shape(self, years: np.ndarray) -> np.ndarray:
        """From 0 to 1: how much of its size each reading carries."""
        at = np.arange(len(years))
        if self.kind == DRIFT:
            return np.interp(years, years[[self.first, self.last]], [0, 1])
        return (at == self.first if self.kind == SPIKE else at >= self.first).astype(float)


def find_faults(years: np.ndarray, levels: np.ndarray, own: np.ndarray, left: np.ndarray) -> list[Fault]:
    """From the time of each reading, its level, and its residuals as `Residuals` names them."""
    found, series = _spikes(years, levels, left), np.array([left, own], float)
    for spike in found:
        series[:, spike.first] = series[:, [spike.first - 1, spike.first + 1]].mean(axis=1)
    windows = _Windows(years)
    for _ in range(MOST_SHIFTS):
        sums = _running(series)
        calm = windows.usual(windows.contrast(sums[0], SEASON), SEASON)
        if not (shift := _step(windows, series, sums, calm) or _drift(windows, series[0], sums, calm)):
            break
        series -= shift.size_m * shift.shape(years)
        # With another shift taken out, what is left of an earlier step may be found again.
        again = [fault for fault in found if (fault.kind, fault.first) == (shift.kind, shift.first)]
        found = [fault for fault in found if fault not in again]
        found.append(replace(again[0], size_m=again[0].size_m + shift.size_m) if again else shift)
    return found


def _spikes(years: np.ndarray, levels: np.ndarray, left: np.ndarray) -> list[Fault]:
    """One reading that stands out from both of those beside it."""
    size, raw = _standing_out(left), _standing_out(levels)
    # It must stand out in the readings too, or else it is a peak that the well did not follow.
    size = size.clip(np.minimum(1.2 * raw, 0), np.maximum(1.2 * raw, 0))
    if not (large := np.abs(size) > SMALLEST_M[SPIKE]).any():
        return []
    # Rain makes peaks and pumps make troughs, so each way has its own measure: a high quantile, for the long tail.
    ordered, rank = np.sort(size), max(int(0.015 * len(size)), 2)
    usual = np.maximum(np.where(size > 0, ordered[-1 - rank], -ordered[rank]), np.abs(size).mean() + 0.01)
    expected = np.diff(levels - left)[:-1]
    flood = (size > 0) & (expected > np.maximum(np.quantile(expected, 1 - FLOOD_SHARE), size / 20))
    beside = years[2:] - years[:-2] < max(6 * np.median(np.diff(years)), SEASON)
    score, found = np.abs(size) / usual, []
    for at in np.flatnonzero(large & beside & ~flood & (score > SCORES[SPIKE])).tolist():
        sides = left[at + 1] - left[[at, at + 2]]
        if abs(size[at]) > np.abs(sides).max() / 2:
            found.append(Fault(SPIKE, at + 1, at + 1, float(sides.mean()), float(score[at])))
    return found


def _standing_out(values: np.ndarray) -> np.ndarray:
    """For all but the ends: how far each value lies outside the two beside it."""
    before, after = values[:-2], values[2:]
    return values[1:-1] - values[1:-1].clip(np.minimum(before, after), np.maximum(before, after))


class _Windows:
    """Means before and after each reading, over spans of years, from running sums."""

    def __init__(self, years: np.ndarray) -> None:
        self.years, self.at = years, np.arange(len(years))
        self.spacing = float(np.median(np.diff(years)))
        self.edge = cache(self._edge)
        self._before = cache(self._span_before)
        self._after = cache(self._span_after)

    def needed(self, kind: str) -> float:
        """A short record says less about what is usual, so it needs a higher score, as in Student's test."""
        return SCORES[kind] * (1 + SHORT_YEARS / (len(self.at) * self.spacing))

    def contrast(self, sums: np.ndarray, width: float, gap: float = 0) -> np.ndarray:
        """The mean from `gap` after each reading, less the mean before it. NaN with too few on a side."""
        (start, early), (after, end, late) = self._before(width), self._after(width, gap)
        return (sums.take(end, -1) - sums.take(after, -1)) * late - (
            sums[..., :-1] - sums.take(start, -1)
        ) * early

    def usual(self, contrast: np.ndarray, reach: float, guess: np.ndarray | None = None) -> np.ndarray:
        """The contrast's deviation further than `reach` from each reading. `guess` counts as one reach."""
        known, reach = np.isfinite(contrast), max(reach, 2.5 * self.spacing)
        sums = _running(np.array([np.fmax(np.abs(contrast), 0), known]))
        total, count = sums[:, -1:] - sums.take(self.edge(reach), 1) + sums.take(self.edge(-reach), 1)
        # For normal errors, the deviation is 1.25 times the mean size.
        total *= 1.25
        if guess is not None:
            total, count = total + guess * reach / self.spacing, count + reach / self.spacing
        return np.maximum(total / np.where(count > 0, count, np.nan), 0.01)

    def _edge(self, years: float) -> np.ndarray:
        """The first reading at or after that much later than each."""
        return np.searchsorted(self.years, self.years + (years - self.spacing / 4))

    def _span_before(self, width: float) -> tuple[np.ndarray, np.ndarray]:
        start = np.maximum(np.minimum(self.edge(-width), self.at - 2), 0)
        return start, self._each(self.at - start)

    def _span_after(self, width: float, gap: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        after = self.edge(gap)
        end = np.minimum(np.maximum(self.edge(gap + width), after + 2), len(self.at))
        return after, end, self._each(end - after)

    def _each(self, count: np.ndarray) -> np.ndarray:
        """The weight of a reading in a mean of so many."""
        return 1 / np.where(count >= max(SEASON / 2 / self.spacing, 2), count, np.nan)


def _running(values: np.ndarray) -> np.ndarray:
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def _step(windows: _Windows, series: np.ndarray, sums: np.ndarray, calm: np.ndarray) -> Fault | None:
    """A jump between two readings that is still there after a season, a year and three years."""
    years, (jump, own) = windows.years, np.diff(series, prepend=series[:, :1])
    gaps = np.diff(years, prepend=years[0])
    sign, usual = np.sign(jump), windows.usual(jump, 0) * np.sqrt(np.maximum(gaps / windows.spacing / 1.5, 1))
    possible = (
        (np.abs(jump) > np.maximum(SUDDEN * usual, SMALLEST_M[STEP]))
        # It must be this well that moved, and not one of its neighbours.
        & (own * sign > np.abs(jump) / 2)
        # Across a long gap, a step cannot be told from a drift.
        & (gaps < max(3 * windows.spacing, 2 * SEASON))
    )
    if not possible.any():
        return None
    season, year, lasting = (windows.contrast(sums[0], width) for width in (SEASON, YEAR, LASTING))
    usuals = [usual, calm, windows.usual(year, YEAR, 1.5 * calm), windows.usual(lasting, LASTING, 2 * calm)]
    sizes, errors = (sign * [jump, season, year, lasting])[:, possible], np.array(usuals)[:, possible]
    size = np.average(sizes, axis=0, weights=errors**-2)
    scores, held = sizes / errors, sizes > np.maximum(size / 2, SMALLEST_M[STEP])
    sound = held[:3].all(axis=0) & (held[3] | (scores[0] > UNMISTAKABLE))
    # One huge score must not carry the others: a flood is sudden too.
    score = np.where(sound & (scores[2:].max(axis=0) > SUDDEN), scores.mean(axis=0), 0)
    if score[best := score.argmax()] < windows.needed(STEP):
        return None
    at = int(np.flatnonzero(possible)[best])
    return Fault(STEP, at, len(years) - 1, float(sign[at] * size[best]), float(score[best]))


def _drift(windows: _Windows, left: np.ndarray, sums: np.ndarray, calm: np.ndarray) -> Fault | None:
    """A lasting change over some years. If a step fits it as well, it is one that the noise had hidden."""
    found = []
    for span in DRIFT_YEARS:
        (year, own), lasting = windows.contrast(sums, YEAR, span), windows.contrast(sums[0], LASTING, span)
        sizes = np.sign(year) * [year, lasting, own]
        sound = (sizes[0] > SMALLEST_M[DRIFT]) & (sizes.min(axis=0) > 0.6 * sizes[0])
        if sound.any():
            guess = calm * np.sqrt(1 + span)
            errors = [windows.usual(year, span + YEAR, guess), windows.usual(lasting, span + 2 * YEAR, guess)]
            score = np.where(sound, (sizes[:2] / errors).mean(axis=0), 0)
            at = int(score.argmax())
            found.append(Fault(DRIFT, at - 1, int(windows.edge(span)[at]), float(year[at]), float(score[at])))
    best = max(found, key=lambda fault: fault.score, default=None)
    if best is None or best.score < windows.needed(DRIFT):
        return None
    fitted = _fitted(best, windows, left)
    return fitted if abs(fitted.size_m) > SMALLEST_M[fitted.kind] else None


def _fitted(drift: Fault, windows: _Windows, left: np.ndarray) -> Fault:
    """The ramp or step that fits the years around it best, by least squares."""
    start, end = windows.edge(-2 * YEAR)[drift.first], windows.edge(2 * YEAR)[drift.last]
    years, values = windows.years[start:end], left[start:end] - left[start:end].mean()
    marks = np.unique(np.linspace(0, len(years) - 1, 20).round().astype(int))
    first, last = (marks[side] for side in np.triu_indices(len(marks), 1))
    ramps = ((years - years[first, None]) / (years[last] - years[first])[:, None]).clip(0, 1)
    ramps -= ramps.mean(axis=1, keepdims=True)
    moments, squares = ramps @ values, np.square(ramps).sum(axis=1)
    ramp = int((np.sign(drift.size_m) * moments / np.sqrt(squares)).argmax())

    before = np.arange(1, len(years))
    after, spreads = -values.cumsum()[:-1], before * (len(years) - before) / len(years)
    step = int((np.sign(drift.size_m) * after / np.sqrt(spreads)).argmax())
    sudden = years[step + 1] - years[step] < max(3 * windows.spacing, 2 * SEASON)
    if sudden and after[step] ** 2 / spreads[step] >= moments[ramp] ** 2 / squares[ramp]:
        size = float(after[step] / spreads[step])
        return Fault(STEP, int(start + step + 1), len(left) - 1, size, drift.score)
    size = float(moments[ramp] / squares[ramp])
    return replace(drift, first=int(start + first[ramp]), last=int(start + last[ramp]), size_m=size)
