"""A plan's goal, and the floor that it sets for each well."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.run.fitting.lows import USUAL_YEARS
from gwlcore.scenario.planning.last_year import LastYear
from gwlcore.scenario.planning.thresholds import LEVELS, OR_LOWEST
from gwlcore.scenario.scenario import MOST_YEARS
from gwlcore.study.chunks import chunks, mean_and_deviation

THRESHOLDS, LOWEST = "thresholds", "lowest"
USUAL_CONFIDENCE = 0.9
ON_RECORD, LOWERED = "lowest on record", "lowest on record, lowered"
"""With the names of the thresholds and of a year, these say what a floor is."""

FALLING_SWINGS = 2
"""A well is falling if its yearly low has dropped by so many times its change from year to year."""
FEWEST_CHANGES = 4
"""From year to year. With fewer, the spread of the outlook stands in for theirs."""

Level = Literal["warning", "critical"]


@dataclass(frozen=True)
class Goal:
    """What a plan must reach in the last of its `years`."""

    floor: str | int = THRESHOLDS
    """`thresholds`, `lowest` for each well's lowest on record, or a year whose lowest level is to be regained."""
    level: Level = "warning"
    """Which threshold binds. A well that has only the other is held to that."""
    years: int = USUAL_YEARS
    confidence: float = USUAL_CONFIDENCE
    """A probability, given as a fraction or in per cent."""
    phase_in: int = 1
    """The cut comes in by equal parts over so many years."""

    def __post_init__(self) -> None:
        floor = str(self.floor).strip().lower()
        if floor not in (THRESHOLDS, LOWEST) and not floor.isdecimal():
            raise InputError(
                f"--goal is {self.floor!r}. Give {THRESHOLDS}, {LOWEST}, or a year such as 2015."
            )
        if self.level not in LEVELS:
            raise InputError(f"--level is {self.level!r}. Give {' or '.join(LEVELS)}.")
        if not isinstance(self.years, Integral) or not 1 <= self.years <= MOST_YEARS:
            raise InputError(f"--years is {self.years}. A plan needs a whole number from 1 to {MOST_YEARS}.")
        if not isinstance(self.phase_in, Integral) or not 1 <= self.phase_in <= self.years:
            raise InputError(f"--phase-in is {self.phase_in}. Give 1 to the plan's {self.years} years.")
        share = round(self.confidence / 100, 12) if self.confidence > 1 else self.confidence
        if not 0.5 <= share <= 0.999:
            raise InputError(
                f"--confidence is {self.confidence:g}. Give 0.5 to 0.999, or 50 to 99.9 per cent."
            )
        object.__setattr__(self, "floor", int(floor) if floor.isdecimal() else floor)
        object.__setattr__(self, "confidence", share)


def usual_floor(thresholds: pd.DataFrame) -> str:
    return THRESHOLDS if thresholds[list(LEVELS.values())].notna().any(axis=None) else LOWEST


def floors(year: LastYear, thresholds: pd.DataFrame, goal: Goal) -> pd.DataFrame:
    """By `well_id`: its floor as `threshold_m`, what that is as `floor`, and its `record_low_m`.

    `thresholds` is from `set_thresholds`. A well that it leaves out gets no floor.
    """
    record_low = np.fmin.reduce(year.whatif.study.observed, axis=1).astype(float)
    if isinstance(goal.floor, int):
        choices = {f"level of {goal.floor}": _low_of_year(year, goal.floor)}
    else:
        order = sorted(LEVELS, key=goal.level.__ne__) if goal.floor == THRESHOLDS else []
        choices = {f"{name} level": thresholds[LEVELS[name]].to_numpy() for name in order}
        wanted = thresholds[OR_LOWEST].to_numpy() | (goal.floor == LOWEST)
        lowest = _assured_by_its_past(year, record_low, wanted, goal.confidence)
        choices |= {LOWERED: np.where(lowest < record_low, lowest, np.nan), ON_RECORD: lowest}
    listed = thresholds[OR_LOWEST] | thresholds[list(LEVELS.values())].notna().any(axis=1)
    usable = [np.isfinite(levels) & listed for levels in choices.values()]
    columns = {
        "threshold_m": np.select(usable, list(choices.values()), np.nan),
        "floor": np.select(usable, list(choices), ""),
        "record_low_m": record_low,
    }
    return pd.DataFrame(columns, thresholds.index)


def _assured_by_its_past(
    year: LastYear, record_low: np.ndarray, wanted: np.ndarray, confidence: float
) -> np.ndarray:
    """The record's low, or less where the well's own past pumping would not assure that.

    A record of n years is undercut in about one year of n + 1, by the weather alone. No cut should answer for
    that, so the floor is what would be assured if pumping drew the well down no further than it already has.
    """
    margin, expected = year.margin(confidence), year.level.min(axis=1)
    floor = np.fmin(record_low, expected - margin + year.deepening)
    # A decline that pumping does not explain must not take the floor down with it, nor must the doubt about it.
    for wells in chunks(
        np.flatnonzero(wanted & (np.maximum(floor, expected) < record_low)), year.whatif.record
    ):
        low, swing, fall = _past_lows(year, wells)
        decline = (low - swing - expected[wells]).clip(0)
        allowed = np.maximum(
            margin[wells] - decline, np.minimum(margin[wells], year.score(confidence) * swing)
        )
        least = np.where(fall > FALLING_SWINGS * swing, low - swing - allowed, -np.inf)
        floor[wells] = np.maximum(floor[wells], least)
    return np.where(wanted, floor, np.nan)


def _past_lows(year: LastYear, wells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each well's lowest level, the swing of its yearly low from year to year, and that low's fall over the record.

    Gaps are bridged, since a well that is read in spring alone has been lower than any of its readings.
    """
    study = year.whatif.study
    begun = np.logical_or.accumulate(np.isfinite(study.observed[wells]), axis=1)
    levels, per_year = np.where(begun, year.whatif.baseline(0, wells), np.nan), study.timeline.per_year
    yearly = levels[:, levels.shape[1] % per_year :].reshape(len(wells), -1, per_year).min(axis=-1)
    changes = np.diff(yearly, axis=1)
    measured = np.isfinite(changes).sum(axis=1) >= FEWEST_CHANGES
    swing = np.where(measured, mean_and_deviation(changes)[1], year.spread[wells])
    return np.fmin.reduce(levels, axis=1), swing, -np.nansum(changes, axis=1)


def _low_of_year(year: LastYear, chosen: int) -> np.ndarray:
    """Each well's lowest level in that calendar year, with gaps bridged; NaN if it was not read then."""
    study = year.whatif.study
    steps, lows = np.flatnonzero(study.dates.year == chosen), np.full(len(study.wells), np.nan)
    read = np.isfinite(study.observed[np.ix_(study.modelled, steps)]).any(axis=1)
    if not read.any():
        span = f"{study.dates[0].year} to {study.dates[-1].year}"
        raise InputError(
            f"--goal is {chosen}, but no well was read in that year. The record runs from {span}."
        )
    for wells in chunks(study.modelled[read], len(steps)):
        lows[wells] = year.whatif.baseline(0, wells, steps).min(axis=1)
    return lows
