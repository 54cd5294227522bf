"""The study's `forecast` table on its steps: the weather to come, member by member."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class WeatherForecast:
    issued: str
    """The first day that it covers, as an ISO date. Trust in it fades from then on."""
    first: int
    """The step of the study's timeline that holds that day. It may lie past the timeline's end."""
    values: dict[str, np.ndarray]
    """By driver: (members, rows, steps) from step `first` on, with a row per well or one for all; NaN where it
    says nothing. In a step that is covered in part, a total is scaled up to the whole step."""
    covered: np.ndarray
    """(steps,) share of each step's days that it covers."""

    @property
    def members(self) -> int:
        return len(next(iter(self.values.values())))
