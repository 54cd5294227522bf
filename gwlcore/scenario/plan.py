"""The least total cut in pumping that keeps wells above their thresholds."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.files.table import read_table
from gwlcore.scenario.planning.cuts import Goal, least_cuts
from gwlcore.scenario.planning.warning import (
    LEVELS,
    MEANS,
    USUAL_CONFIDENCE,
    checked_confidence,
    coloured,
    well_warnings,
)
from gwlcore.scenario.scenario import MOST_YEARS, Scenario
from gwlcore.study.review import NAMED, counted, named

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.engine import ResponseWhatIf

USUAL_YEARS = 5
MET, OUT_OF_REACH, NOT_ASSESSED = "met", "out of reach", "not assessed"
LOWEST, MEAN = "lowest level", "yearly mean"

Level = Literal["warning", "critical"]


@dataclass(frozen=True)
class Plan:
    zones: pd.DataFrame
    """`zone`; its quota as `pumping_pct` of the last year's pumping and as `pumping_m3` a year; whether it is
    `feasible` for all its assessed wells; the `extra_diversion_m3` a year that would replace the cut; `years`.
    The quota is empty where it could serve no well."""
    wells: pd.DataFrame
    """`well_warnings` under the plan, with each well's `threshold_m`, what is `judged` against it (`lowest level`
    or `yearly mean`) and the `outcome`: `met`, `out of reach` or `not assessed`."""
    scenario: Scenario
    """Replays the plan."""
    cut: float
    """The share of all pumping that is cut."""
    notes: tuple[str, ...]
    """Sentences for the user, the finding first."""


def make_plan(
    whatif: ResponseWhatIf,
    thresholds: pd.DataFrame,
    years: int = USUAL_YEARS,
    confidence: float = USUAL_CONFIDENCE,
    level: Level = "warning",
) -> Plan:
    """Quotas that start where the record ends, and keep each well above its threshold in their last year.

    `thresholds` is as for `well_warnings`. A well that lacks the threshold named by `level` is held to its other.
    """
    if not 1 <= years <= MOST_YEARS:
        raise InputError(f"--years is {years}. A plan needs 1 to {MOST_YEARS}.")
    before = well_warnings(whatif, Scenario(years=years), thresholds, confidence)
    if refusal := plan_refusal(whatif, before):
        raise UnsupportedError(refusal)
    return plan_from(whatif, before, years, confidence, level)


def plan_refusal(whatif: ResponseWhatIf, before: pd.DataFrame) -> str:
    """Why no plan can be made, given `well_warnings` at today's pumping; or ""."""
    if whatif.refusal:
        return f"No plan can be made. {whatif.refusal}"
    if (before["reason"] != "").all():
        return "No plan can be made: no well has a threshold, a recent reading and a response to pumping."
    return ""


def plan_from(
    whatif: ResponseWhatIf, before: pd.DataFrame, years: int, confidence: float, level: Level
) -> Plan:
    """`make_plan`, from `well_warnings` at today's pumping that meet no `plan_refusal`."""
    limits, assessed = before.set_index("well_id")[LEVELS + MEANS], (before["reason"] == "").to_numpy()
    confidence = checked_confidence(confidence)
    goal = Goal(whatif, years, confidence, *_targets(limits, level))
    low = np.where(goal.by_mean, before["mean_m"], before["assured_m"]) < goal.floors
    cuts, lost, binding = least_cuts(goal, np.flatnonzero(assessed & low))
    outcome = np.where(assessed, MET, NOT_ASSESSED).astype(object)
    outcome[lost] = OUT_OF_REACH
    scenario = goal.scenario(cuts)
    wells = (coloured(whatif, scenario, limits, confidence) if cuts.any() else before).assign(
        threshold_m=goal.floors, judged=np.where(goal.by_mean, MEAN, LOWEST), outcome=outcome
    )
    zones, cut = _quotas(goal, cuts, wells), float(goal.pumped @ cuts / (goal.pumped.sum() or 1))
    notes = (
        *_findings(goal, wells, cut, zones["extra_diversion_m3"].sum(), binding),
        *_caveats(zones[goal.pumped > 0], wells, int((low & ~assessed).sum())),
        *whatif.doubts,
    )
    return Plan(zones, wells, scenario, cut, notes)


def read_plan(path: Path) -> tuple[tuple[tuple[str, float], ...], int]:
    """A plan file's quotas, and the years that it was made for. An infeasible zone may have none."""
    table = read_table(path, ["zone", "pumping_pct", "feasible", "years"])
    if not {"zone", "pumping_pct"} <= set(table.cells) or table.cells.empty:
        raise InputError(f"{path.name} needs rows of zone and pumping_pct. Make it with gwl plan.")
    zones, shares = table.text("zone"), table.numbers("pumping_pct", unit="%")
    if "feasible" in table.cells:
        infeasible = table.text("feasible").str.lower().isin(["false", "0"])
        shares = shares.mask(infeasible & table.text("pumping_pct").isna(), 100)
    if (bad := zones.isna() | zones.duplicated() | shares.isna()).any():
        raise InputError(
            f"{path.name}, line {bad.idxmax()}: give each zone once, with a number for pumping_pct."
        )
    years = table.numbers("years").max() if "years" in table.cells else np.nan
    return tuple(zip(zones, shares, strict=True)), int(years) if np.isfinite(years) else USUAL_YEARS


def _targets(limits: pd.DataFrame, level: Level) -> tuple[np.ndarray, np.ndarray]:
    """The chosen threshold, else the other, and any set one before a statistical one; and whether it is that."""
    order = slice(None, None, 1 if level == "warning" else -1)
    levels, means = (limits[names].to_numpy()[:, order] for names in (LEVELS, MEANS))
    choices = np.hstack([np.where(np.isnan(means), levels, np.nan), means])
    chosen = np.isfinite(choices).argmax(axis=1)
    return choices[np.arange(len(chosen)), chosen], chosen >= len(LEVELS)


def _quotas(goal: Goal, cuts: np.ndarray, wells: pd.DataFrame) -> pd.DataFrame:
    zones = goal.whatif.zones
    lost, held = (
        zones.isin(wells["zone"][wells["outcome"] == name].unique()) for name in (OUT_OF_REACH, MET)
    )
    # Neither 0 nor 100 is an answer where no cut serves a well: both would be read as advice.
    cuts = np.where(lost & ~held & (cuts == 0), np.nan, cuts)
    volume = goal.pumped * goal.whatif.m3_per_unit
    columns = {
        "zone": zones,
        "pumping_pct": np.round(100 * (1 - cuts), 1),
        "pumping_m3": np.round(volume * (1 - cuts)),
        "feasible": ~lost,
        "extra_diversion_m3": np.round(volume * cuts),
        "years": goal.years,
    }
    return pd.DataFrame(columns)


def _findings(goal: Goal, wells: pd.DataFrame, cut: float, volume: float, binding: np.ndarray) -> list[str]:
    met, lost = (wells[wells["outcome"] == name] for name in (MET, OUT_OF_REACH))
    notes, when = [], f"in the year to {goal.whatif.dates(goal.years)[-1]:%B %Y}"
    if len(met):
        notes.append(
            f"{action(cut)} keeps {counted(len(met), 'well')} {kept(met)} {when}, {assurance(met, goal.confidence)}."
        )
    if volume > 0:
        millions = f"{volume / 1e6:,.0f}" if volume >= 1e8 else f"{volume / 1e6:.3g}"
        notes.append(f"{millions} million m³ a year of extra diversion would replace the cut.")
    if len(binding):
        names = wells["well_id"].iloc[binding]
        notes.append(f"The size of the cut is set by {counted(len(names), 'well')}: {named(names)}.")
    if len(lost):
        names = lost["well_id"]
        notes.append(
            f"No cut is enough for {counted(len(names), 'well')}, not even stopping every pump: {named(names)}."
        )
    return notes


def action(cut: float) -> str:
    """What a plan does, in words."""
    if not cut:
        return "Today's pumping"
    return f"Cutting pumping by {cut:.0%}" if cut >= 0.01 else "Cutting pumping by under 1%"


def kept(wells: pd.DataFrame) -> str:
    """Where a plan keeps these rows of `Plan.wells`, in words."""
    return "within the usual range" if (wells["judged"] == MEAN).all() else "above the threshold"


def assurance(wells: pd.DataFrame, confidence: float) -> str:
    """How sure a plan is of these rows of `Plan.wells`, in words."""
    sure = f"with {confidence * 100:.3g}% confidence"
    return f"in normal weather and {sure} in any cut" if (wells["judged"] == MEAN).all() else sure


def _caveats(zones: pd.DataFrame, wells: pd.DataFrame, exposed: int) -> list[str]:
    """`zones` are those that pump; `exposed` counts the unassessed wells that are too low at today's pumping."""
    assessed, notes = wells["outcome"] != NOT_ASSESSED, []
    if len(unset := zones["zone"][zones["pumping_pct"].isna()]):
        notes.append(
            f"No quota is given where it could bring no well above its threshold: {named(unset)}. Today's pumping "
            "is not safe there, and any other quota assumes that it does not grow. Check the thresholds, or "
            "allow more years."
        )
    if len(unwatched := zones["zone"][~zones["zone"].isin(wells["zone"][assessed].unique())]):
        notes.append(
            f"These zones have no assessed well, so their quotas protect only other zones: {named(unwatched)}."
        )
    if len(skipped := wells[~assessed]):
        reason = skipped["reason"].mode()[0].replace("This well", "a well")
        which = (
            f": {named(skipped['well_id'])}."
            if len(skipped) <= NAMED
            else f". The usual reason is that {reason[0].lower()}{reason[1:]}"
        )
        risk = f" At today's pumping {exposed:,} of them may fall too low, and no quota protects them."
        notes.append(f"{counted(len(skipped), 'well')} could not be assessed{which}{risk * bool(exposed)}")
    if statistical := int((assessed & (wells["judged"] == MEAN)).sum()):
        notes.append(
            f"The thresholds of {counted(statistical, 'well')} are percentiles of the record: statistical, not "
            "regulatory. They ask only that the year's mean level, in normal weather, is not clearly lower than "
            "in the well's low years."
        )
    return notes
