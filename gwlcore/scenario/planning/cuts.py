"""The linear programme behind a plan: how much each zone must cut."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

from gwlcore.scenario.planning.warning import assured_levels, judged_steps
from gwlcore.scenario.scenario import Scenario

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.engine import ResponseWhatIf

ROUNDS = 40
WELLS_PER_ZONE = 3
"""That join the programme in one round. Serving a zone's neediest wells serves most of the others."""
STEPS_FOR_MEAN = 6
NEGLIGIBLE = 2e-4
"""Of what a full stop does for a well. Quotas are rounded to five times as much."""


@dataclass(frozen=True)
class Goal:
    """What a plan must reach. Cuts are each zone's share of its last year's pumping, from 0 to 1."""

    whatif: ResponseWhatIf
    years: int
    confidence: float
    floors: np.ndarray
    by_mean: np.ndarray
    """(wells,) whether the floor is for the mean of the judged steps, and not for each of them."""

    @cached_property
    def pumped(self) -> np.ndarray:
        return yearly_pumping(self.whatif, self.years)

    def scenario(self, cuts: np.ndarray) -> Scenario:
        shares = np.round(100 * (1 - cuts), 1).tolist()
        return Scenario(plan=tuple(zip(self.whatif.zones, shares, strict=True)), years=self.years)

    def shortfall(self, cuts: np.ndarray, wells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Metres by which these wells miss their floors, and which of the judged steps is their worst."""
        levels = assured_levels(self.whatif, self.scenario(cuts), self.confidence, wells)
        reached = np.where(self.by_mean[wells], levels.mean, levels.assured.min(axis=1))
        return self.floors[wells] - reached, levels.assured.argmin(axis=1)

    def rises(self, wells: np.ndarray, worst: np.ndarray) -> sparse.csr_array:
        """(wells, zones) what each zone's stopping adds to the level that is judged."""
        steps = judged_steps(self.whatif, self.years)
        middles = (np.arange(STEPS_FOR_MEAN) + 0.5) * len(steps) / STEPS_FOR_MEAN
        asked = np.where(self.by_mean[wells, None], middles.astype(int), worst[:, None])
        pairs, pair = np.unique(wells[:, None] * len(steps) + asked, return_inverse=True)
        rows = np.arange(len(wells)).repeat(STEPS_FOR_MEAN)
        mean = sparse.csr_array((np.full(len(rows), 1 / STEPS_FOR_MEAN), (rows, pair.ravel())))
        return mean @ self.whatif.zone_rises(self.years, pairs // len(steps), steps[pairs % len(steps)])


def yearly_pumping(whatif: ResponseWhatIf, years: int) -> np.ndarray:
    """(zones,) what is pumped in the judged year without a cut, in the study's unit."""
    return whatif.pumped(years)[:, -whatif.study.timeline.per_year :].sum(axis=1)


def least_cuts(goal: Goal, low: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cuts that lift the wells that are too `low` without one; those of them that no cut lifts far enough;
    and those that set the cuts. Other wells need no check, since a cut lowers no level."""
    most = (goal.pumped > 0).astype(float)
    if not len(low):
        return 0 * most, low, low
    spare = np.full(len(goal.floors), np.nan)
    spare[low] = -goal.shortfall(most, low)[0]
    cuts, binding = _solved(goal, low[spare[low] >= 0], spare, most)
    return cuts, low[spare[low] < 0], binding


def _solved(
    goal: Goal, low: np.ndarray, spare: np.ndarray, most: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The margin for doubt depends on the cuts, so the programme is solved again, with the constraints that
    its last answer broke, until the engine itself confirms it. `spare` is each well's room at a full stop."""
    cuts, held, binding, rows, needs = 0 * most, low[:0], low[:0], [], []
    for _ in range(ROUNDS):
        wells, short, worst = _neediest(goal, cuts, [np.unique(held), low], spare)
        if not len(wells):
            return cuts, binding
        rise = goal.rises(wells, worst)
        # Scaled to a full stop, so that a well that barely responds is as exact as any other.
        full = rise @ most + 1e-12
        row = sparse.diags_array(1 / full) @ rise
        row = row.multiply(row > NEGLIGIBLE)
        rows.append(row)
        needs.append(np.minimum(row @ cuts + short / full + NEGLIGIBLE, row @ most))
        held, costs = np.r_[held, wells], goal.pumped / goal.pumped.sum()
        matrix, limits = -sparse.vstack(rows), -np.concatenate(needs)
        solved = linprog(costs, matrix, limits, bounds=np.c_[0 * most, most], options={"presolve": False})
        if not solved.success:
            break
        cuts, binding = _rounded_up(solved.x), np.unique(held[solved.ineqlin.marginals < -1e-9])
    # Under a wide band the rounds only creep up on the answer. The rest lies on the way to a full stop.
    way = _rounded_up(np.linspace(cuts, most, 1001))
    enough = bisect_left(way, True, hi=len(way) - 1, key=lambda cut: goal.shortfall(cut, low)[0].max() <= 0)
    return way[enough], binding


def _neediest(
    goal: Goal, cuts: np.ndarray, groups: list[np.ndarray], spare: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the first group of wells that has any left too low: each zone's neediest, with their `shortfall`.
    So the few wells in the programme are settled before all are checked again."""
    for wells in filter(len, groups):
        short, worst = goal.shortfall(cuts, wells)
        if len(failing := np.flatnonzero(short > 0)):
            need = pd.Series(short[failing] / (short + spare[wells])[failing])
            rank = need.groupby(goal.whatif.well_zones[wells[failing]]).rank("first", ascending=False)
            picked = failing[rank <= WELLS_PER_ZONE]
            return wells[picked], short[picked], worst[picked]
    return (np.zeros(0, int),) * 3


def _rounded_up(cuts: np.ndarray) -> np.ndarray:
    """To the tenth of a per cent in which quotas are written."""
    return np.ceil(cuts * 1000 - 1e-6).astype(int).clip(0, 1000) / 1000
