"""Wells run through their whole record, from which their `State` at any origin is read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gwlcore.models.response.correction import Correction, Terms, means_at
from gwlcore.models.response.simulation import Simulation, by_well
from gwlcore.models.response.state import State
from gwlcore.models.response.stresses import recorded_stresses, stresses_of
from gwlcore.study.study import Study

RESIDUAL_DAYS = 45
"""The time scale of the mean that stands for today's residual in the free run."""
UNREST_MEMORY_DAYS, USUAL_UNREST = (45, 1800), 0.3
"""The time scales of "lately" and "usually", and the weight that the usual keeps beside the latest."""


@dataclass(frozen=True)
class History:
    """Levels are standardised, and without the effect of pumping."""

    terms: Terms
    simulation: Simulation
    level: np.ndarray
    """(wells, steps)"""
    stresses: np.ndarray
    """(steps, stresses, wells), standardised."""
    snow: np.ndarray
    soil: np.ndarray
    reservoirs: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, study: Study, wells: np.ndarray, simulation: Simulation, levels: np.ndarray) -> History:
        stresses, snow, soil = recorded_stresses(study, wells)
        reservoirs = simulation.reservoirs(simulation.standardised(stresses), study.timeline)
        level = (levels - simulation.mean[:, None]) / simulation.deviation[:, None]
        return cls(
            Terms(study.timeline, stresses_of(study)), simulation, level, stresses, snow, soil, reservoirs
        )

    @cached_property
    def simulated(self) -> np.ndarray:
        """(wells, steps)"""
        return self.simulation.over_record(self.reservoirs[0], self.terms.timeline)

    def past(self, read: np.ndarray) -> np.ndarray:
        """`Terms.past` at (wells, origins) steps."""
        return self.terms.past(
            self.level, self.simulated, by_well(self.stresses[:, self.terms.prompt]).mT, read
        )

    def repeated(self, read: np.ndarray, horizon: int) -> np.ndarray:
        """(wells, origins, leads) `Terms.repeated`."""
        cycle = self.terms.cycle(self.level - self.simulated)
        return self.terms.repeated(cycle, read[..., None], np.arange(1, horizon + 1))

    def state(self, correction: Correction, read: np.ndarray) -> State:
        """At (wells, origins) steps."""
        wells, horizon = np.arange(len(read))[:, None], correction.past.shape[1]
        memory = np.array([RESIDUAL_DAYS / self.terms.timeline.step_days])
        return State(
            self.terms,
            self.simulation,
            correction,
            gaps=np.zeros(len(read), int),
            level=self.level[wells, read],
            simulated=self.simulated[wells, read],
            residual=means_at((self.level - self.simulated)[:, None], memory, read)[..., 0, 0],
            unrest=self._unrest(read),
            known=self.past(read) @ correction.past.mT
            + correction.cycle[:, None] * self.repeated(read, horizon),
            **self._water(read, horizon),
        )

    def carried(self, state: State, read: np.ndarray, origin: int) -> State:
        """The `state` at each well's one step `read`, with the water as it stands at a later origin."""
        return replace(
            state, gaps=origin - read[:, 0], **self._water(np.full_like(read, origin), state.horizon)
        )

    def _unrest(self, read: np.ndarray) -> np.ndarray:
        # A level that is only carried forward has not changed, and is no evidence of calm.
        moved = np.diff(self.level, prepend=np.nan)
        sizes = np.abs(np.where(moved == 0, np.nan, moved) - np.diff(self.simulated, prepend=np.nan))
        memories = np.array(UNREST_MEMORY_DAYS) / self.terms.timeline.step_days
        lately, usual = np.moveaxis(means_at(sizes[:, None], memories, read)[..., 0], -1, 0)
        return (USUAL_UNREST + np.where(lately > 0, lately / np.maximum(usual, 1e-9), 1)) / (USUAL_UNREST + 1)

    def _water(self, origins: np.ndarray, horizon: int) -> dict[str, Any]:
        wells, since = np.arange(len(origins))[:, None], (origins[:, -1:] - np.arange(horizon)).clip(0)
        return {
            "since": self.stresses[since, :, wells][..., self.terms.prompt],
            "snow": self.snow[origins, wells],
            "soil": self.soil[origins, :, wells],
            "lower": self.reservoirs[0][origins, :, wells],
            "upper": self.reservoirs[1][origins, :, wells],
        }
