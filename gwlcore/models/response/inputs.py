"""The inputs of the response to weather: recent levels, the season, and drivers as the aquifer remembers them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gwlcore.models.features import annual_waves, smoothed
from gwlcore.models.signals import LEVELS, SEASON
from gwlcore.study.timeline import Timeline

LEVEL_MEMORY_DAYS = (7, 28, 91, 365, 1400)
DRIVER_MEMORY_DAYS = (7, 21, 56, 175, 560)
CONSTANT = 3.0
"""The intercept's column. Its size makes the prior on it wide."""


@dataclass(frozen=True)
class Layout:
    """What all wells' inputs share."""

    timeline: Timeline
    sources: list[str]
    waves: np.ndarray
    level_memory: np.ndarray
    driver_memory: np.ndarray
    """In steps. Memories much shorter than a step cannot be told apart, so only one of them is kept."""

    @classmethod
    def of(cls, timeline: Timeline, sources: list[str]) -> Layout:
        level, driver = (
            np.array(days) / timeline.step_days for days in (LEVEL_MEMORY_DAYS, DRIVER_MEMORY_DAYS)
        )
        level, driver = (steps[max(int((steps < 0.75).sum()) - 1, 0) :] for steps in (level, driver))
        return cls(timeline, sources, annual_waves(timeline), level, driver)

    @cached_property
    def groups(self) -> np.ndarray:
        """The plain name of the input behind each column of `WellInputs.with_future`; "" for the intercept."""
        filtered = np.repeat(self.sources, len(self.driver_memory)).tolist()
        interactions = self.sources[:1] * (2 * len(self.driver_memory) + 4)
        return np.array(
            ["", *[SEASON] * 4, *filtered, *[LEVELS] * (len(self.level_memory) + 6), *filtered, *interactions]
        )

    @cached_property
    def memory_years(self) -> np.ndarray:
        """How far back each column of `WellInputs.with_future` looks; 0 for those that are not fading means."""
        drivers = np.tile(self.driver_memory, len(self.sources))
        steps = np.r_[np.zeros(5), drivers, 0, self.level_memory]
        return np.pad(steps, (0, len(self.groups) - len(steps))) / self.timeline.per_year

    @cached_property
    def driven(self) -> int:
        """How many leading columns need no level."""
        return 5 + len(self.sources) * len(self.driver_memory)

    @cached_property
    def climate(self) -> np.ndarray:
        """The columns of the intercept, the season, the level, and the level times the season."""
        return np.r_[:5, self.driven, self.past - 5, self.past - 4]

    @cached_property
    def past(self) -> int:
        """How many leading columns are known at the origin."""
        return self.driven + len(self.level_memory) + 6


class WellInputs:
    """One well's inputs at every step, from its standardised levels and signals."""

    def __init__(self, layout: Layout, level: np.ndarray, driving: np.ndarray) -> None:
        self.layout = layout
        known, level = np.isfinite(level), np.nan_to_num(level)
        # Products and squares use a bounded level, so that they cannot run away beyond the record.
        self.bounded = bounded = np.clip(level, -2.5, 2.5)
        both = np.array([level, known])
        means = [smoothed(both, np.exp(-1 / memory)) for memory in layout.level_memory]
        rises = [level - total / np.maximum(weight, 1e-9) for total, weight in means]
        # Scaled so that noise in the driver has the same size after every filter.
        filtered = [
            smoothed(driving, np.exp(-1 / memory)) * np.sqrt(max(memory, 0.5) / 2)
            for memory in layout.driver_memory
        ]
        waves = layout.waves.T
        self.past = np.vstack(
            [
                np.full_like(level, CONSTANT),
                waves,
                np.stack(filtered, axis=1).reshape(-1, len(level)),
                level,
                *rises,
                *(0.5 * bounded * waves[::2]),
                0.3 * bounded**2,
                # Levels rise quickly and fall slowly.
                np.maximum(rises[1], 0),
                np.maximum(rises[-2], 0),
            ]
        ).T.copy()

    def future(self, origins: np.ndarray, lead: int) -> np.ndarray:
        """(origins, columns) what the drivers add after the origin."""
        layout = self.layout
        memories, filtered = len(layout.driver_memory), self.past[:, 5 : layout.driven]
        fading = np.tile(np.exp(-lead / layout.driver_memory), len(layout.sources))
        added = filtered[origins + lead] - fading * filtered[origins]
        if not layout.sources:
            return added
        # Recharge raises a full aquifer less than an empty one, and a downpour less than in proportion.
        recharge, season = added[:, :memories], 0.5 * layout.waves[origins, ::2]
        fuller = 0.5 * recharge * self.bounded[origins, None]
        return np.hstack(
            [added, fuller, np.tanh(recharge), season * recharge[:, :1], season * recharge[:, -2:-1]]
        )

    def with_future(self, origins: np.ndarray, lead: int) -> np.ndarray:
        return np.hstack([self.past[origins], self.future(origins, lead)])
