"""The linear programme behind a plan: how much each zone must cut."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

from gwlcore.scenario.planning.floors import Goal
from gwlcore.scenario.planning.last_year import LastYear, Lows
from gwlcore.scenario.scenario import Scenario

ROUNDS = 40
"""Most plans settle in under ten."""
WELLS_PER_ZONE = 3
"""That join the programme in one round. Serving a zone's neediest wells serves most of the others."""
NEGLIGIBLE = 2e-4
"""Of what a full stop does for a well. Quotas are rounded to five times as much."""


@dataclass(frozen=True)
class Programme:
    """Cuts are each zone's share of its last year's pumping, from 0 to 1."""

    year: LastYear
    goal: Goal
    floors: np.ndarray

    def scenario(self, cuts: np.ndarray) -> Scenario:
        """A zone whose cut is NaN gets no quota."""
        quotas = pd.Series(np.round(100 * (1 - cuts), 1), self.year.whatif.pumping.schedule.zones).dropna()
        return Scenario(
            plan=tuple(quotas.to_dict().items()), years=self.goal.years, phase_in=self.goal.phase_in
        )

    def shortfall(self, cuts: np.ndarray, wells: np.ndarray) -> tuple[np.ndarray, Lows]:
        """Metres by which these wells miss their floors, and the lows behind that."""
        lows = self.year.lows(self.scenario(cuts), self.goal.confidence, wells)
        return self.floors[wells] - lows.assured, lows

    def rises(self, wells: np.ndarray, worst: np.ndarray) -> sparse.csr_array:
        """(wells, zones) what each zone's stopping adds to the level at those steps."""
        whatif, years = self.year.whatif, self.goal.phase_in
        course = np.arange(1, years + 1).repeat(whatif.study.timeline.per_year) / years
        return whatif.pumping.zone_rises(wells, self.year.steps[worst], course)


def least_cuts(programme: Programme, low: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cuts that lift the wells that are too `low` without one; those of them that no cut lifts far enough;
    and those that set the cuts. Other wells need no check, since a cut lowers no level."""
    most = (programme.year.pumped > 0).astype(float)
    if not len(low):
        return 0 * most, low, low
    spare = np.full(len(programme.floors), np.nan)
    spare[low] = -programme.shortfall(most, low)[0]
    cuts, binding = _solved(programme, low[spare[low] >= 0], spare, most)
    return cuts, low[spare[low] < 0], binding


def _solved(
    programme: Programme, low: np.ndarray, spare: np.ndarray, most: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The band of the effect depends on the cuts, so the programme is solved again, with the constraints that
    its last answer broke, until the engine itself confirms it. `spare` is each well's room at a full stop."""
    cuts, held, binding, rows, needs = 0 * most, low[:0], low[:0], [], []
    for _ in range(ROUNDS):
        wells, short, worst = _neediest(programme, cuts, [np.unique(held), low], spare)
        if not len(wells):
            return cuts, binding
        rise = programme.rises(wells, worst)
        # Scaled to a full stop, so that a well that barely responds is as exact as any other.
        full = rise @ most + 1e-12
        row = sparse.diags_array(1 / full) @ rise
        row = row.multiply(row > NEGLIGIBLE)
        rows.append(row)
        needs.append(np.minimum(row @ cuts + short / full + NEGLIGIBLE, row @ most))
        held, costs = np.r_[held, wells], programme.year.pumped / programme.year.pumped.sum()
        matrix, limits = -sparse.vstack(rows), -np.concatenate(needs)
        solved = linprog(costs, matrix, limits, bounds=np.c_[0 * most, most], options={"presolve": False})
        if not solved.success:
            break
        cuts, binding = _rounded_up(solved.x), np.unique(held[solved.ineqlin.marginals < -1e-9])
    # Under a wide band the rounds only creep up on the answer. The rest lies on the way to a full stop.
    way = _rounded_up(np.linspace(cuts, most, 1001))
    enough = bisect_left(
        way, True, hi=len(way) - 1, key=lambda cut: programme.shortfall(cut, low)[0].max() <= 0
    )
    return way[enough], binding


def _neediest(
    programme: Programme, cuts: np.ndarray, groups: list[np.ndarray], spare: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the first group of wells that has any left too low: each zone's neediest, the rise that each still needs,
    and at which step. So the few wells in the programme are settled before all are checked again."""
    for wells in filter(len, groups):
        short, lows = programme.shortfall(cuts, wells)
        if len(failing := np.flatnonzero(short > 0)):
            need = pd.Series(short[failing] / (short + spare[wells])[failing])
            rank = need.groupby(programme.year.whatif.pumping.schedule.well_zones[wells[failing]]).rank(
                "first", ascending=False
            )
            picked = failing[rank <= WELLS_PER_ZONE]
            return wells[picked], (short / programme.year.counted[wells])[picked], lows.step[picked]
    return (np.zeros(0, int),) * 3


def _rounded_up(cuts: np.ndarray) -> np.ndarray:
    """To the tenth of a per cent in which quotas are written."""
    return np.ceil(cuts * 1000 - 1e-6).astype(int).clip(0, 1000) / 1000
