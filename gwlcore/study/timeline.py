"""The study's one time axis: its step, the label of each step, and the days that each covers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.settings import Step

DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
STEP_DAYS: dict[Step, float] = {"day": 1.0, "week": 7.0, "month": 365.25 / 12, "quarter": 365.25 / 4}
STEPS_PER_YEAR: dict[Step, int] = {"day": 365, "week": 52, "month": 12, "quarter": 4}


@dataclass(frozen=True)
class Timeline:
    step: Step
    start: str
    """First day covered, as an ISO date."""
    length: int
    label_offset: int = 0
    """Days from a step's first day to its label, capped at its last day."""

    def __len__(self) -> int:
        return self.length

    @property
    def per_year(self) -> int:
        return STEPS_PER_YEAR[self.step]

    @property
    def step_days(self) -> float:
        return STEP_DAYS[self.step]

    @cached_property
    def edges(self) -> np.ndarray:
        """Step `t` covers the days from `edges[t]` up to, but not including, `edges[t + 1]`."""
        counts = np.arange(self.length + 1)
        if self.step in ("day", "week"):
            return np.datetime64(self.start, "D") + counts * int(self.step_days) * DAY
        months = (
            np.datetime64(self.start, "D").astype("datetime64[M]") + counts * (12 // self.per_year) * MONTH
        )
        return months.astype("datetime64[D]")

    @cached_property
    def days(self) -> np.ndarray:
        """Number of days in each step."""
        return np.diff(self.edges).astype(int)

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        labels = self.edges[:-1] + np.minimum(self.label_offset, self.days - 1) * DAY
        return pd.DatetimeIndex(labels.astype("datetime64[s]"), name="date")

    @cached_property
    def phase(self) -> np.ndarray:
        """Time of year at the middle of each step, from 0 to 1."""
        first = self.edges[:-1]
        return ((first - first.astype("datetime64[Y]")).astype(int) + self.days / 2) / 365.25 % 1

    @cached_property
    def season(self) -> np.ndarray:
        """Which of the year's `per_year` steps each step is, from 0."""
        return (self.phase * self.per_year).astype(int)

    def steps(self, days: float) -> int:
        """The whole number of steps nearest to a duration, at least one."""
        return max(1, round(days / self.step_days))

    def locate(self, dates: np.ndarray) -> np.ndarray:
        """The step that holds each date: -1 before the first, `length` after the last."""
        offsets = (np.asarray(dates).astype("datetime64[D]") - self.edges[0]).astype(np.int64)
        step_of_day = np.r_[-1, np.repeat(np.arange(self.length), self.days), self.length]
        return step_of_day[np.clip(offsets + 1, 0, len(step_of_day) - 1)]

    def step_of(self, date: np.datetime64 | pd.Timestamp) -> int:
        """The step that holds a date, counted on before the start and past the end."""
        day = np.datetime64(pd.Timestamp(date).date(), "D")
        if self.step in ("day", "week"):
            return int((day - self.edges[0]) // (int(self.step_days) * DAY))
        months = day.astype("datetime64[M]") - self.edges[0].astype("datetime64[M]")
        return int(months // (12 // self.per_year * MONTH))

    def earlier(self, steps: int) -> Timeline:
        """The same steps, with this many more before them (or fewer, if it is negative)."""
        if self.step in ("day", "week"):
            start = self.edges[0] - steps * int(self.step_days) * DAY
        else:
            start = self.edges[0].astype("datetime64[M]") - steps * (12 // self.per_year) * MONTH
        return replace(self, start=str(start.astype("datetime64[D]")), length=max(self.length + steps, 0))

    def last_day(self, step: int) -> np.datetime64:
        return self.edges[step + 1] - DAY

    def resized(self, length: int) -> Timeline:
        return replace(self, length=length)
