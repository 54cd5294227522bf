"""A quota plan in words and tables: the wells without it and with it, and each zone's quota."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gwlcore.run.fitting.lows import USUAL_YEARS
from gwlcore.scenario.plan import COLOURS, Plan, Planner
from gwlcore.scenario.planning import findings
from gwlcore.scenario.planning.files import NO_QUOTA
from gwlcore.scenario.planning.findings import DETAIL, MET, MISSED, OUT_OF_REACH, WARNING, percent
from gwlcore.scenario.planning.floors import LOWERED, LOWEST, Goal, usual_floor
from gwlcore.scenario.planning.last_year import LastYear
from gwlcore.scenario.planning.thresholds import run_thresholds
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.about import About
from gwlcore.views.basin import volume, volume_unit
from gwlcore.views.display import Gauge, amount
from gwlcore.views.text import capitalised, counted

if TYPE_CHECKING:
    from gwlcore.run.folder import Run
    from gwlcore.scenario.whatif import WhatIf

# These are risks at the plan's confidence. The Network page's "Below critical" would read as a forecast.
LABELS = dict(
    zip(
        COLOURS,
        (
            "May fall below critical",
            "May fall below floor",
            "May set a new low",
            "Stays above floor",
            "Not assessed",
        ),
        strict=True,
    )
)
SIDES = {False: "Without a cut", True: "With the plan"}
LEVEL_HEADINGS = {
    "assured_m": "Stays above (m)",
    "threshold_m": "Floor (m)",
    "expected_m": "Lowest expected (m)",
    "record_low_m": "Lowest on record (m)",
    "critical_level_m": "Critical (m)",
}
HEADINGS = {"zone": "Zone", **LEVEL_HEADINGS, "floor": "The floor is its", "reason": "Why not assessed"}
PAST_YEARS = 20


@dataclass
class Planning:
    """The least cut for the planner's goal, or else the `saved` quotas judged by that goal."""

    planner: Planner
    saved: Scenario | None = None

    def __post_init__(self) -> None:
        self.goal, self.year, self.whatif = self.planner.goal, self.planner.year, self.planner.whatif
        self.study, self.today = self.whatif.study, self.planner.today

    @classmethod
    def of(cls, run: Run, whatif: WhatIf) -> Planning:
        """The plan that `gwl plan` makes by default."""
        thresholds = run_thresholds(run.folder, whatif.study)
        return cls(Planner(LastYear(whatif, USUAL_YEARS), thresholds, Goal(usual_floor(thresholds))))

    @cached_property
    def plan(self) -> Plan | None:
        """Solved when first asked for, so that today's map need not wait."""
        if self.planner.refusal:
            return None
        return self.planner.replay(self.saved) if self.saved else self.planner.least()

    def wells(self, planned: bool) -> pd.DataFrame:
        return self.plan.wells if planned and self.plan else self.today

    def about(self, planned: bool, well: str | None = None) -> About:
        return About(
            "month" if self.year.days[1].is_month_end else "day",
            well=well,
            wells=int(self.planner.assessed.sum()),
            dates=() if well else self.year.days,
            weather="the weather of past years" if self.year.members > 1 else "usual weather",
            scenario=f"{SIDES[planned and bool(self.plan)]}, at {percent(self.goal.confidence)} confidence",
        )

    def finding(self) -> str:
        assessed = int(self.planner.assessed.sum())
        if not assessed:
            return "No well can be assessed, so no plan can be made"
        if not self.plan:
            return "No plan can be made, since the record cannot tell what pumping does"
        said = findings.outcome(self.plan.wells, self.goal, self.plan.cut)
        if 0 < (lost := int((self.plan.wells["outcome"] == OUT_OF_REACH).sum())) < assessed:
            return f"{said}; for {lost:,}, no cut is enough"
        if 2 * assessed >= len(self.today) and (pale := int((self.plan.wells["colour"] == "pale").sum())):
            return f"{said}; {pale:,} may still set a new low"
        return said + f"; {len(self.today) - assessed:,} could not be assessed" * (
            2 * assessed < len(self.today)
        )

    def context(self) -> str:
        wells, every = self.today[self.planner.assessed], len(self.today)
        lowered = (wells["record_low_m"] - wells["threshold_m"])[wells["floor"] == LOWERED]
        floor = "The floor" if self.goal.floor == LOWEST else "Without a threshold, the floor"
        said = {
            f"{capitalised(findings.assurance(self.year, self.goal))}, under {self.about(False).weather}.": (
                self.plan
            ),
            f"{floor} is the lowest on record, less up to {amount(lowered.max())} at "
            f"{counted(len(lowered), 'well')}.": len(lowered),
            f"{len(wells):,} of {counted(every, 'well')} could be assessed.": len(wells) < every,
        }
        return " ".join(sentence for sentence, applies in said.items() if applies)

    def at_risk(self, planned: bool) -> str:
        """ "3 of 40 assessed wells may fall below the floor"."""
        wells = self.wells(planned)
        assessed = wells[wells["reason"] == ""]
        low = int((assessed["assured_m"] < assessed["threshold_m"]).sum())
        if not low and (pale := int((assessed["colour"] == "pale").sum())):
            return f"{findings.assessed_wells(wells, pale)} may set a new low"
        verb = "may fall below" if low else "stay above" if len(assessed) > 1 else "stays above"
        return (
            f"{findings.assessed_wells(wells, low or len(assessed))} {verb} {findings.floor_words(assessed)}"
        )

    def rule(self) -> tuple[str, str]:
        """How wells are coloured: one line, and the rest."""
        return (
            f"A green well is {percent(self.goal.confidence)} sure to stay above its floor all year.",
            "That allows for the weather of past years, the model's error, and doubt about what a cut does. It holds "
            "for each well, and not for all at once. Without a cut, the last year's pumping is repeated."
            + (
                " A pale well may fall below its lowest reading, but no further than its own past pumping would "
                "allow, so no cut is asked for it."
            )
            * ("pale" in self.colours)
            + " A zone takes the colour of its worst well." * (self.study.zones is not None),
        )

    def warnings(self) -> list[str]:
        """What no reader of the plan may miss."""
        return self._notes(WARNING) if self.plan else [self.planner.refusal, *self._notes(WARNING)]

    def details(self) -> list[str]:
        beyond = self.plan and self.plan.cut and self.whatif.implied(self.plan.scenario).extrapolation
        return self._notes(DETAIL) + ["The quotas go beyond the yearly pumping ever recorded."] * bool(beyond)

    def _notes(self, weight: str) -> list[str]:
        notes = self.plan.notes if self.plan else findings.coverage(self.today, self.goal)
        return [note for note in notes if note.weight == weight] if self.planner.assessed.any() else []

    @cached_property
    def colours(self) -> list[str]:
        """Those that a well can have, from the best on."""
        absent = {
            "red": self.today["critical_level_m"].isna().all(),
            "pale": not (self.today["floor"][self.planner.assessed] == LOWERED).any(),
            "grey": self.planner.assessed.all(),
        }
        return [name for name in ("green", "pale", "yellow", "red", "grey") if not absent.get(name)]

    def counts(self, planned: bool) -> pd.Series:
        """Wells by colour."""
        return self.wells(planned)["colour"].value_counts().reindex(self.colours, fill_value=0)

    def zone_counts(self, planned: bool) -> pd.DataFrame:
        """By `zone`: its wells of each colour, and the `colour` of its worst."""
        wells = self.wells(planned)
        counts = wells[wells["zone"] != ""].groupby(["zone", "colour"]).size().unstack(fill_value=0)
        counts = counts.reindex(columns=COLOURS, fill_value=0).rename_axis(columns=None)
        return counts.assign(colour=(counts > 0).idxmax(axis=1))

    def map_title(self, planned: bool) -> str:
        side = SIDES[planned and bool(self.plan)]
        return f"{side}, {self.at_risk(planned)}" if self.planner.assessed.any() else "No well is assessed"

    def well_table(self, planned: bool) -> pd.DataFrame:
        """By `well_id`."""
        wells = self.wells(planned).set_index("well_id")
        table = wells[list(HEADINGS)].rename(columns=HEADINGS).dropna(axis=1, how="all")
        table.insert(0, "Outlook", wells["colour"].map(LABELS))
        return table

    def course(self, well: str) -> pd.DataFrame:
        """By `date`: the well's `observed_m`, and past the record its `baseline_m` and `plan_m`."""
        whatif, row, years = self.whatif, self.study.row(well), self.goal.years
        observed = self.study.observed[row]
        first = max(
            int(np.isfinite(observed).argmax()), whatif.record - PAST_YEARS * self.study.timeline.per_year
        )
        ahead, dates = np.arange(whatif.record, whatif.length(years)), whatif.dates(years)
        table = pd.DataFrame({"observed_m": pd.Series(observed, self.study.dates)}, dates[first:])
        if np.isfinite(self.today["expected_m"].iloc[row]):
            table["baseline_m"] = pd.Series(whatif.baseline(years, [row], ahead)[0], dates[ahead])
            if self.plan and self.plan.cut and self.planner.assessed[row]:
                effect = pd.Series(whatif.values(self.plan.scenario, [row], ahead)[0], dates[ahead])
                table["plan_m"] = table["baseline_m"] + effect
        return table

    def own(self, well: str) -> pd.Series:
        """The well's row under the plan, or without a cut if no plan can say."""
        row = self.study.row(well)
        return self.wells(bool(self.planner.assessed[row])).iloc[row]

    def course_title(self, well: str) -> tuple[str, str]:
        """A title, and its context."""
        own, gauge = self.own(well), Gauge.of(self.study, well)
        if own["reason"]:
            return f"{well} could not be assessed", own["reason"]
        side = SIDES[bool(self.plan and self.plan.cut)]
        titles = {
            MET: f"{side}, {well} stays above its floor",
            MISSED: f"With the plan, {well} may fall below its floor",
            OUT_OF_REACH: f"No cut is enough for {well}",
        }
        title = titles.get(own.get("outcome"), f"{well} at today's pumping")
        sure = (
            f"{side} it is {percent(self.goal.confidence)} sure to stay above {gauge.text(own['assured_m'])}"
        )
        return (
            f"{side}, {well} may set a new low" if own["colour"] == "pale" else title,
            f"{sure} {findings.period(self.year)}. Its floor is {gauge.text(own['threshold_m'])}, the {own['floor']}.",
        )

    def quota_title(self) -> str:
        assert self.plan
        zones = self.plan.zones
        cut, lost = int((zones["pumping_pct"] < 100).sum()), int((~zones["feasible"]).sum())
        if len(zones) == 1:
            return (
                "No quota is enough"
                if zones["pumping_pct"].isna().all()
                else "The quota, for the whole study"
            )
        if cut:
            return f"{cut:,} of {counted(len(zones), 'zone')} must cut"
        if lost and not self.saved:
            return f"No cut is enough in {lost:,} of {counted(len(zones), 'zone')}"
        return "No zone is cut" if self.saved else "No zone needs to cut"

    def quota_context(self) -> str:
        assert self.plan
        name, years = self._unit[1], self.plan.scenario.phase_in
        phased = f" Cuts come in by equal parts over {years} years." * (years > 1 and self.plan.cut > 0)
        return (f"Volumes are {name} a year." if name else "The study gives no volumes.") + phased

    def quota_table(self) -> pd.DataFrame:
        """Zones that no quota can help first, and then the deepest cut. `read_plan` takes it as it is shown."""
        assert self.plan
        zones, wells, unit = self.plan.zones, self.plan.wells, self._unit[0]
        assessed = zones["zone"].isin(wells["zone"][wells["reason"] == ""].unique())
        lifted = (self.today["assured_m"] < self.today["threshold_m"]) & (wells["outcome"] == MET)
        by_others = zones["zone"].isin(wells["zone"][lifted].unique()) & (zones["pumping_pct"] == 100)
        columns = {
            "Zone": zones["zone"],
            "Keeps": [f"{share:g}%" if share >= 0 else NO_QUOTA for share in zones["pumping_pct"]],
            "Quota": zones["pumping_m3"] / unit,
            "Cut": zones["extra_diversion_m3"] / unit,
            "Enough?": np.select(
                [~assessed, ~zones["feasible"], by_others], ["Unknown", "No", "If others cut"], "Yes"
            ),
            "Phase in": zones["phase_in"] if self.plan.scenario.phase_in > 1 else np.nan,
        }
        order = zones["pumping_pct"].sort_values(kind="stable", na_position="first").index
        return pd.DataFrame(columns).loc[order].dropna(axis=1, how="all")

    def zone_sentence(self, zone: str) -> str:
        """What the plan asks of one zone, or "" if there is no plan or no such zone."""
        if not self.plan or zone not in (quotas := self.plan.zones.set_index("zone")).index:
            return ""
        share, m3 = quotas.loc[zone, ["pumping_pct", "pumping_m3"]]
        outcomes = self.plan.wells["outcome"][self.plan.wells["zone"] == zone].value_counts()
        left = f", to {volume(m3)} a year" if np.isfinite(m3) else ""
        asked = "needs no cut here" if share == 100 else f"cuts its pumping by {100 - share:.1f}%{left}"
        remarks = {
            OUT_OF_REACH: "No cut is enough for {}.",
            findings.NOT_ASSESSED: "{} could not be assessed.",
        }
        return " ".join(
            [
                f"The plan, which holds wells above their floors {findings.assurance(self.year, self.goal)}, "
                f"{'sets no quota here' if np.isnan(share) else asked}.",
                *(
                    text.format(counted(outcomes[name], "well"))
                    for name, text in remarks.items()
                    if name in outcomes
                ),
            ]
        )

    @cached_property
    def _unit(self) -> tuple[float, str]:
        largest = self.year.pumped.max() * self.whatif.pumping.schedule.m3_per_unit
        return volume_unit(largest) if np.isfinite(largest) else (1, "")
