"""The least total cut in pumping that keeps wells above their floors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gwlcore.errors import UnsupportedError
from gwlcore.run.fitting.lows import USUAL_YEARS
from gwlcore.scenario.planning import findings
from gwlcore.scenario.planning.cuts import Programme, least_cuts
from gwlcore.scenario.planning.findings import MET, MISSED, NOT_ASSESSED, OUT_OF_REACH
from gwlcore.scenario.planning.floors import LOWERED, USUAL_CONFIDENCE, Goal, Level, floors, usual_floor
from gwlcore.scenario.planning.last_year import LastYear
from gwlcore.scenario.planning.thresholds import LEVELS, OR_LOWEST, run_thresholds, set_thresholds
from gwlcore.scenario.scenario import Scenario

if TYPE_CHECKING:
    from gwlcore.scenario.whatif import WhatIf

COLOURS = ("red", "yellow", "pale", "green", "grey")
"""Worst first: may fall below its critical level; below its floor; below its lowest on record, though not below a
floor that was lowered from that; stays above; not assessed."""
NO_PUMPING = "A plan needs pumping records. Add a pumping table to the study, and train it again."


@dataclass(frozen=True, repr=False)
class Plan:
    """Quotas by zone, and what they do for each well. It prints as its notes."""

    zones: pd.DataFrame
    """`zone`; its quota as `pumping_pct` of the last year's pumping and as `pumping_m3` a year; whether it is
    `feasible` for all its assessed wells; the `extra_diversion_m3` a year that would replace the cut; `years` and
    `phase_in`. The quota is empty where it could serve no well."""
    wells: pd.DataFrame
    """As `Planner.today`, under the plan, with the `outcome`: `met`, `out of reach` or `not assessed`. Quotas that
    were made for another goal may also have `missed`."""
    scenario: Scenario
    """Replays the plan."""
    cut: float
    """The share of all pumping that is cut."""
    notes: tuple[findings.Note, ...]
    """Sentences for the user, the finding first."""

    def __repr__(self) -> str:
        return "\n".join(self.notes)


def make_plan(
    whatif: WhatIf,
    thresholds: pd.DataFrame | None = None,
    years: int = USUAL_YEARS,
    confidence: float = USUAL_CONFIDENCE,
    level: Level = "warning",
    goal: str | int | None = None,
    phase_in: int = 1,
) -> Plan:
    """Quotas that start where the record ends, and keep each well above its floor through the last of `years`.

    `thresholds` has heads in metres by `well_id`, as `warning_level_m` and `critical_level_m`; by default they are
    the study's, with the edits of the Plan page. `goal` is "thresholds", "lowest" (no lower than on record, the
    default without thresholds) or a year whose levels are to be regained. The cut comes in by equal parts over
    `phase_in` years.
    """
    if whatif.study.pumping is None:
        raise UnsupportedError(NO_PUMPING)
    study, folder = whatif.study, whatif.unedited.run.folder
    limits = run_thresholds(folder, study) if thresholds is None else set_thresholds(study, thresholds)
    wanted = Goal(usual_floor(limits) if goal is None else goal, level, years, confidence, phase_in)
    planner = Planner(LastYear(whatif, years), limits, wanted)
    if planner.refusal:
        raise UnsupportedError(planner.refusal)
    return planner.least()


class Planner:
    """One goal, judged at today's pumping and under any quotas. `thresholds` is from `set_thresholds`."""

    def __init__(self, year: LastYear, thresholds: pd.DataFrame, goal: Goal) -> None:
        self.year, self.goal, self.whatif = year, goal, year.whatif
        self._limits = floors(year, thresholds, goal).join(thresholds.drop(columns=OR_LOWEST))
        self._programme = Programme(year, goal, self._limits["threshold_m"].to_numpy())
        self._stale, self._reasons = _reasons(year, self._limits, goal)
        self.assessed = self._reasons == ""

    @cached_property
    def today(self) -> pd.DataFrame:
        """A row per `well_id`, without a cut: `zone`, `colour`, the year's lowest `expected_m` and `assured_m`
        levels, its floor as `threshold_m`, what that `floor` is, and the `reason` why it is grey, if it is."""
        return self._wells(Scenario(years=self.goal.years))

    @property
    def refusal(self) -> str:
        """Why no plan can be made, or ""."""
        if refusal := self.whatif.pumping.refusal:
            return f"No plan can be made. {refusal}"
        if not self.assessed.any():
            return f"No plan can be made, since no well can be assessed. {findings.reasons(self.today)}"
        return ""

    def least(self) -> Plan:
        low = (self.today["assured_m"] < self.today["threshold_m"]).to_numpy()
        cuts, lost, binding = least_cuts(self._programme, np.flatnonzero(self.assessed & low))
        out_of_reach = np.isin(np.arange(len(low)), lost)
        # Neither 0 nor 100 is an answer where no cut serves a well: both would be read as advice.
        hopeless = self._zones_with(out_of_reach) & ~self._zones_with(self.assessed & ~out_of_reach)
        scenario = self._programme.scenario(np.where(hopeless & (cuts == 0), np.nan, cuts))
        return self._plan(scenario, out_of_reach, binding)

    def replay(self, scenario: Scenario) -> Plan:
        """Quotas that were made before, judged by this goal. Their years must be the goal's."""
        return self._plan(scenario, np.zeros(len(self.assessed), bool), np.zeros(0, int))

    def _plan(self, scenario: Scenario, out_of_reach: np.ndarray, binding: np.ndarray) -> Plan:
        schedule, pumped, wells = self.whatif.pumping.schedule, self.year.pumped, self._wells(scenario)
        short = self.assessed & (wells["assured_m"] < wells["threshold_m"]).to_numpy()
        outcome = np.select([~self.assessed, out_of_reach, short], [NOT_ASSESSED, OUT_OF_REACH, MISSED], MET)
        wells = wells.assign(judged="lowest level", outcome=outcome)
        shares = pd.Series(dict(scenario.plan), dtype=float).reindex(schedule.zones).to_numpy()
        cut = pumped * (1 - shares / 100)
        columns = {
            "zone": schedule.zones,
            "pumping_pct": shares,
            "pumping_m3": np.round((pumped - cut) * schedule.m3_per_unit),
            "feasible": ~self._zones_with(short),
            "extra_diversion_m3": np.round(cut * schedule.m3_per_unit),
            "years": scenario.years,
            "phase_in": scenario.phase_in,
        }
        zones, share = pd.DataFrame(columns), float(np.nansum(cut) / (pumped.sum() or 1))
        notes = findings.notes(self.year, self.goal, self.today, wells, zones, share, binding)
        return Plan(zones, wells, scenario, share, notes)

    def _wells(self, scenario: Scenario) -> pd.DataFrame:
        schedule, limits = self.whatif.pumping.schedule, self._limits
        lows = self.year.lows(scenario, self.goal.confidence, np.arange(len(limits)))
        # Without a number, a well's level under a cut is unknown.
        unknown = self._stale | (
            ~self.whatif.pumping.numbered & any(share != 100 for _, share in scenario.plan)
        )
        expected, assured = np.where(unknown, np.nan, [lows.expected, lows.assured])
        classes = {
            "grey": ~self.assessed,
            "red": assured < limits[LEVELS["critical"]],
            "yellow": assured < limits["threshold_m"],
            "pale": (assured < limits["record_low_m"]) & (limits["floor"] == LOWERED),
        }
        columns = {
            "zone": np.where(
                schedule.well_zones >= 0, schedule.zones.to_numpy(object)[schedule.well_zones], ""
            ),
            "colour": np.select(list(classes.values()), list(classes), "green"),
            "expected_m": expected,
            "assured_m": assured,
        }
        return pd.DataFrame(columns, limits.index).join(limits).assign(reason=self._reasons).reset_index()

    def _zones_with(self, wells: np.ndarray) -> np.ndarray:
        """Whether each zone holds a well of this mask."""
        schedule = self.whatif.pumping.schedule
        return np.isin(np.arange(len(schedule.zones)), schedule.well_zones[wells])


def _reasons(year: LastYear, limits: pd.DataFrame, goal: Goal) -> tuple[np.ndarray, np.ndarray]:
    """Which wells have no course to speak of, and why each cannot be assessed, or ""."""
    whatif, study = year.whatif, year.whatif.study
    stale = study.latest < study.latest[study.modelled].max() - study.timeline.per_year
    excluded = study.wells["excluded"].to_numpy(object)
    unread = f"This well was not read in {goal.floor}." if isinstance(goal.floor, int) else ""
    # Where no well has a number there is no plan to be left out of, and today's pumping can still be judged.
    unnumbered = "" if whatif.pumping.refusal else whatif.pumping.reasons.to_numpy(object)
    causes = [
        (excluded != "", "This well is not modelled: " + excluded + "."),
        (stale, "This well has had no reading for over a year."),
        (
            year.flat,
            "This well is dry, or its logger is stuck, so its level is not known.",
        ),
        (limits["threshold_m"].isna(), unread or "This well has no threshold."),
        (np.isnan(year.dip + year.spread), "This well has no outlook with a band for that year."),
    ]
    return stale, np.select(
        [np.asarray(where) for where, _ in causes], [why for _, why in causes], unnumbered
    )
