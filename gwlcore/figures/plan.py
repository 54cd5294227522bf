"""A quota plan: wells and zones in green, yellow and red, without the plan and with it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import Shapes, WellMap, bounds_of
from gwlcore.figures.scales import Classes
from gwlcore.figures.scenario_charts import MILLION
from gwlcore.figures.status import THRESHOLDS
from gwlcore.figures.text import counted, date_label, number, plotly_text
from gwlcore.scenario.plan import (
    MEAN,
    MET,
    NOT_ASSESSED,
    OUT_OF_REACH,
    USUAL_YEARS,
    Level,
    Plan,
    action,
    assurance,
    kept,
    plan_from,
    plan_refusal,
)
from gwlcore.scenario.planning.cuts import yearly_pumping
from gwlcore.scenario.planning.warning import MEANS, USUAL_CONFIDENCE, well_warnings, zone_warnings
from gwlcore.scenario.scenario import Scenario

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.engine import ResponseWhatIf

# A plan's colours are risks at its confidence. The Network page's "Below critical" would read as a forecast.
RISKS = ("Stays above warning", "May fall below warning", "May fall below critical")
UNASSESSED = "Not assessed"
SCALE = Classes("In that year", dict(zip(RISKS, THRESHOLDS.classes.values(), strict=True)), UNASSESSED)
LABELS = dict(zip(("green", "yellow", "red", "grey"), (*SCALE.classes, UNASSESSED), strict=True))
WELL_HEADINGS = {
    "zone": "Zone",
    "expected_m": "Lowest expected (m)",
    "assured_m": "Stays above (m)",
    "warning_level_m": "Warning (m)",
    "critical_level_m": "Critical (m)",
    "mean_m": "Year's mean (m)",
    "warning_mean_m": "Warning for the mean (m)",
    "critical_mean_m": "Critical for the mean (m)",
    "outcome": "Under the plan",
    "reason": "Why not assessed",
}
MOST_BARS = 15


@dataclass
class Planning:
    """`before` is `well_warnings` at today's pumping, and `refusal` says why no plan can be made, if so."""

    whatif: ResponseWhatIf
    thresholds: pd.DataFrame
    years: int = USUAL_YEARS
    confidence: float = USUAL_CONFIDENCE
    level: Level = "warning"

    def __post_init__(self) -> None:
        self.before = well_warnings(self.whatif, Scenario(years=self.years), self.thresholds, self.confidence)
        self.refusal = plan_refusal(self.whatif, self.before)

    @cached_property
    def plan(self) -> Plan | None:
        """Solved when first asked for, so that today's map need not wait."""
        if self.refusal:
            return None
        return plan_from(self.whatif, self.before, self.years, self.confidence, self.level)

    def wells(self, planned: bool) -> pd.DataFrame:
        return self.plan.wells if planned and self.plan else self.before

    @property
    def cut(self) -> float:
        """The share of all pumping that the plan cuts."""
        return self.plan.cut if self.plan else 0

    @property
    def end(self) -> str:
        return date_label(self.whatif.dates(self.years)[-1], "month")

    def finding(self) -> str:
        if (self.before["reason"] != "").all():
            return "No well can be assessed, so no plan can be made"
        if not self.plan:
            low = self.before["colour"].isin(["yellow", "red"]).sum()
            return f"{counted(low, 'well')} may fall below the warning level, and no plan can be made"
        met, lost = (self.plan.wells[self.plan.wells["outcome"] == name] for name in (MET, OUT_OF_REACH))
        if met.empty:
            wells = counted(len(lost), "well")
            return f"No cut is enough: {wells} may stay below the threshold even if all pumping stops"
        if len(lost):
            wells = counted(len(met), "well")
            return f"{action(self.cut)} keeps {wells} {kept(met)}; for {len(lost):,}, no cut is enough"
        return f"{action(self.cut)} keeps all {counted(len(met), 'assessed well')} {kept(met)}"

    def context(self) -> str:
        if not self.plan:
            return f"At today's pumping, in the year to {self.end}."
        wells = self.plan.wells[self.plan.wells["outcome"] != NOT_ASSESSED]
        when = f"the year to {self.end}, {assurance(wells, self.confidence)}"
        if (wells["judged"] == MEAN).all():
            return f"For {when}. The thresholds are statistical, not regulatory."
        if not (wells["outcome"] == MET).any():
            return f"For the {self.level} level in {when}."
        return f"The least total cut that holds the {self.level} level in {when}."

    def colour_rule(self) -> str:
        by_mean = self.before[MEANS[0]][self.before["reason"] == ""].notna()
        rules = {
            f"Green is {self._sure} sure to stay above the warning level, and yellow above the critical one.": (
                not by_mean.all() or by_mean.empty
            ),
            "A statistical threshold is judged by the year's mean, so a usual seasonal low is green.": by_mean.any(),
            "A zone takes the colour of its worst well.": self.whatif.study.zones is not None,
        }
        return " ".join(rule for rule, applies in rules.items() if applies)

    def caveats(self) -> list[str]:
        """What the reader of a plan must know beyond its finding, which is its first note if any well is met."""
        if not self.plan:
            return [self.refusal]
        beyond = "The plan is an extrapolation: it goes below the yearly pumping ever recorded."
        notes = self.plan.notes[int((self.plan.wells["outcome"] == MET).any()) :]
        return [*notes, *[beyond] * self.whatif.implied(self.plan.scenario).extrapolation]

    @property
    def _sure(self) -> str:
        return f"{self.confidence * 100:.3g}%"

    def numbers(self, planned: bool, zone: str | None = None) -> list[tuple[str, ...]]:
        wells = self.wells(planned)
        counts = (wells if zone is None else wells[wells["zone"] == zone])["colour"].value_counts()
        colours = dict(SCALE.classes) | {UNASSESSED: theme.MUTED}
        return [(f"{counts.get(name, 0):,}", label, colours[label]) for name, label in LABELS.items()]

    def map_title(self, planned: bool) -> str:
        return f"{'With the plan' if planned and self.plan else 'Without a cut'}, in the year to {self.end}"

    def well_table(self, planned: bool) -> pd.DataFrame:
        """By `well_id`."""
        wells = self.wells(planned).set_index("well_id")
        if wells[MEANS].isna().all(axis=None):
            wells = wells.drop(columns=["mean_m", *MEANS])
        table = wells.filter(WELL_HEADINGS).rename(columns=WELL_HEADINGS)
        table.insert(0, "Outlook", wells["colour"].map(LABELS))
        return table

    def map(self, planned: bool) -> WellMap:
        """A zone takes the colour of its worst well."""
        study, table, shapes = self.whatif.study, self.well_table(planned), []
        if study.zones is not None:
            worst = zone_warnings(self.wells(planned)).set_index("zone")["colour"].map(LABELS)
            zones = study.zones.assign(worst=study.zones["name"].map(worst)).dropna(subset="worst")
            shapes = [Shapes(zones, width=0, fill="worst", scale=SCALE)] if len(zones) else []
        frame = bounds_of(study.wells, study.zones)
        return WellMap(
            study.wells[["lon", "lat"]], table["Outlook"], SCALE, table, study.zones, None, shapes, frame
        )

    def quota_title(self) -> str:
        assert self.plan
        cut = int((self.plan.zones["pumping_pct"] < 100).sum())
        unset, zones = self.plan.zones["pumping_pct"].isna().sum(), counted(len(self.plan.zones), "zone")
        if len(self.plan.zones) == 1:
            return "No quota is enough" if unset else "The quota, for the study as a whole"
        if cut:
            return f"{cut:,} of {zones} must cut"
        lost = (~self.plan.zones["feasible"]).sum()
        return f"No cut is enough in {lost:,} of {zones}" if lost else "No zone needs to cut"

    def quota_context(self) -> str:
        name = self.volume_unit()[1]
        replaced = "; extra diversion can replace a cut" if self.whatif.study.supply is not None else ""
        return f"Volumes are {name} a year{replaced}." if name else "The study gives no volumes."

    def quota_table(self) -> pd.DataFrame:
        """Zones that no quota can help first, and then the deepest cut."""
        assert self.plan
        zones = self.plan.zones.assign(today=self._volumes())
        zones = zones.sort_values("pumping_pct", kind="stable", na_position="first")
        assessed = zones["zone"].isin(
            self.plan.wells["zone"][self.plan.wells["outcome"] != NOT_ASSESSED].unique()
        )
        judged = np.where(self.plan.wells["judged"] == MEAN, self.before["mean_m"], self.before["assured_m"])
        too_low = (judged < self.plan.wells["threshold_m"]) & (self.plan.wells["outcome"] == MET)
        low = zones["zone"].isin(self.before["zone"][too_low].unique())
        lifted, unit = low & (zones["pumping_pct"] == 100), self.volume_unit()[0]
        columns = {
            "Zone": zones["zone"],
            "Keeps": [f"{share:g}%" if share >= 0 else "No quota" for share in zones["pumping_pct"]],
            "Today": zones["today"] / unit,
            "Quota": zones["pumping_m3"] / unit,
            "Cut": zones["extra_diversion_m3"] / unit,
            "Enough?": np.select(
                [~assessed, ~zones["feasible"], lifted], [UNASSESSED, "No", "If others cut"], "Yes"
            ),
        }
        return pd.DataFrame(columns).dropna(axis=1, how="all")

    def _volumes(self) -> np.ndarray:
        return yearly_pumping(self.whatif, self.years) * self.whatif.m3_per_unit

    def volume_unit(self) -> tuple[float, str]:
        largest = self._volumes().max()
        return (
            (MILLION, "million m³") if largest >= MILLION else (1000, "thousand m³" if largest >= 0 else "")
        )

    def zone_counts(self) -> pd.DataFrame:
        """Each zone's wells of each colour and its own `colour`, for `pumping` "today" and "plan"."""
        tables = {"today": self.before} | ({"plan": self.plan.wells} if self.plan else {})
        counts = {name: zone_warnings(wells).set_index("zone") for name, wells in tables.items()}
        return pd.concat(counts, names=["pumping"]).reset_index()


def zone_chart(counts: pd.DataFrame, pumping: str) -> go.Figure:
    """Bars from `Planning.zone_counts`, for the zones that are worst off today."""
    today = counts[counts["pumping"] == "today"].sort_values(["red", "yellow"], ascending=False)
    rows = counts[counts["pumping"] == pumping].set_index("zone").loc[today["zone"].head(MOST_BARS)]
    figure = theme.blank_chart("Wells", height=100 + 26 * len(rows), barmode="stack")
    places, names = np.arange(len(rows)), [plotly_text(zone) for zone in rows.index]
    for name in ("red", "yellow", "green", "grey"):
        colour = SCALE.classes.get(LABELS[name], theme.MUTED)
        figure.add_bar(
            x=rows[name],
            y=places,
            name=LABELS[name],
            orientation="h",
            marker_color=colour,
            hoverinfo="x+name",
        )
    return figure.update_yaxes(tickvals=places, ticktext=names, autorange="reversed", showgrid=False)


def with_thresholds(figure: go.Figure, well: pd.Series) -> go.Figure:
    """A hydrograph with the lines that this row of `well_warnings` is judged by."""
    for name, colour in (("warning", theme.YELLOW), ("critical", theme.RED)):
        by_mean = np.isfinite(well[f"{name}_mean_m"])
        if np.isfinite(level := well[f"{name}_mean_m" if by_mean else f"{name}_level_m"]):
            line = {"color": colour, "dash": "dash", "width": 1.3}
            label = f"{name.capitalize()}{' for the yearly mean' * bool(by_mean)} {number(level)} m"
            figure.add_hline(level, line=line, name=label, showlegend=True)
    return figure
