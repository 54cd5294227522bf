"""A scenario through time, by zone, around a new site and beside others: the tables and their titles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.diagnostics.thiessen import area_shares
from gwlcore.scenario.means import group_labels, membership, pumped_volumes
from gwlcore.scenario.pumping.stacked import impossibility
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.whatif import WhatIf
from gwlcore.study.positions import Plane
from gwlcore.views.effects import effect_phrase, rounded, with_unit
from gwlcore.views.scenario import (
    MOST_WELLS_AHEAD,
    MOST_WELLS_INDEXED,
    Basin,
    Comparison,
)
from gwlcore.views.text import counted, number

CONE_MEASURES = {"depth_m": "Depth of the cone (m)", "area_km2": "Area (km²)"}
EFFECT_HEADINGS = {"effect_m": "Change (m)", "effect_low_m": "Band from (m)", "effect_high_m": "Band to (m)"}
ZONE_HEADINGS = {
    "zone": "Zone",
    "wells": "Wells",
    **EFFECT_HEADINGS,
    "pumping_pct": "Pumping (%)",
    "baseline_m3": "Unchanged (million m³)",
    "scenario_m3": "Scenario (million m³)",
}
NEIGHBOURS = 6
YEARS_BEFORE = 4
"""The least of the record that is shown before a scenario that changes only what comes after it."""
MILLION = 1e6


def by_well(shown: Comparison, levels: bool = True) -> pd.DataFrame:
    """By `well_id`, for the aquifer: the effect with its band, the `levels`, and any `reason` for none."""
    effect = shown.effect
    columns = {"effect_m": effect.value, "effect_low_m": effect.low, "effect_high_m": effect.high}
    if levels:
        level = shown.whatif.baseline(shown.scenario.years, None, [shown.step])
        columns |= {"baseline_m": level, "scenario_m": level + effect.value}
    table = pd.DataFrame(np.hstack(list(columns.values())), shown.reasons.index, list(columns))
    return table.assign(reason=shown.reasons)[shown.wells]


def course(shown: Comparison, well: str | None = None) -> pd.DataFrame:
    """The columns of `gwl scenario` by `date`, for one well or for the aquifer.

    The aquifer's baseline is its regional index, and `wells` says how many were read at each date.
    """
    whatif, scenario = shown.whatif, shown.scenario
    study, first, end = whatif.study, whatif.first, whatif.length(scenario.years)
    if (
        scenario.years
        and shown.lever not in ("diversion", "pumping")
        and not whatif.rewrites_record(scenario)
    ):
        first = max(first, whatif.record - max(YEARS_BEFORE, scenario.years) * study.timeline.per_year)
    if well is not None:
        row = study.row(well)
        steps = np.arange(max(first, int(np.isfinite(study.observed[row]).argmax())), end)
        columns = {name: values[0] for name, values in whatif.columns(scenario, [row], steps).items()}
        return pd.DataFrame(columns, whatif.dates(scenario.years)[steps])
    wells = np.flatnonzero(shown.answered if shown.answered.any() else shown.wells)
    level, read = _regional_level(shown.basin, scenario.years, wells)
    steps = np.arange(max(first, int(np.isfinite(level).argmax())), end)
    effect = whatif.mean_effect(scenario, _averaged(shown)[None], steps)
    columns = {
        "baseline_m": level[steps],
        "scenario_m": level[steps] + effect.value[0],
        **dict(zip(EFFECT_HEADINGS, (effect.value[0], effect.low[0], effect.high[0]), strict=True)),
        "wells": read[steps],
    }
    return pd.DataFrame(columns, whatif.dates(scenario.years)[steps])


def _averaged(shown: Comparison) -> np.ndarray:
    """A mask of the wells behind the aquifer's course. In a large network they are an even sample, unless a change
    is made in some places only, which a sample could miss."""
    scenario, wells = shown.scenario, np.flatnonzero(shown.answered)
    if scenario.edits_weather:
        wells = _sample(wells)
    elif not (scenario.zones or scenario.plan or scenario.changes):
        wells = _sample(wells, MOST_WELLS_INDEXED)
    return np.isin(np.arange(len(shown.answered)), wells)


def _sample(wells: np.ndarray, most: int = MOST_WELLS_AHEAD) -> np.ndarray:
    return wells[:: -(-len(wells) // most) or 1]


def _regional_level(basin: Basin, years: int, wells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(steps,) the index as a level, carried on by the change in the wells' baselines; and the wells read."""
    whatif = basin.whatif
    index, ahead = basin.index(wells), whatif.length(years) - whatif.record
    level = np.pad(index.change_m + index.first_level_m, (0, ahead), constant_values=np.nan)
    last = int(np.flatnonzero(np.isfinite(level)).max(initial=0))
    if last + 1 < len(level):
        wells = _sample(wells)
        mean = area_shares(whatif.study, wells) @ whatif.baseline(years, wells, range(last, len(level)))
        level[last:] = level[last] + mean - mean[0]
    return level, np.pad(index.wells, (0, ahead))


def course_title(shown: Comparison, well: str | None = None) -> str:
    if well is None:
        return f"The average level{shown.place}"
    if reason := shown.reasons[well]:
        return f"{well} gets no number. {reason}"
    return f"{well} would be {effect_phrase(*shown.at(shown.whatif.study.row(well)))} {shown.when}"


def course_context(shown: Comparison, rows: pd.DataFrame) -> str:
    """What in the chart is measured, and what is modelled."""
    ahead = "; past the record, the outlook" * bool(shown.scenario.years)
    if "wells" not in rows:
        return f"Grey: the readings, with the model across their gaps{ahead}."
    read = rows["wells"][rows["wells"] > 0]
    wells = (
        counted(read.max(), "well") if read.min() == read.max() else f"{read.min():,} to {read.max():,} wells"
    )
    wells = f"a sample of {wells}" if shown.answered.sum() > MOST_WELLS_INDEXED else wells
    averaged, every = _averaged(shown).sum(), shown.answered.sum()
    sample = f", at {averaged:,} of the {every:,} wells" * bool(averaged < every)
    modelled = f" The scenario is modelled{sample}." * bool(every)
    ahead += " at a sample" * bool(ahead and every > MOST_WELLS_AHEAD)
    return f"Grey: from the readings of {wells} at a time{ahead}.{modelled}"


def cone_title(shown: Comparison, cone: pd.DataFrame, measure: str) -> str:
    then = cone.iloc[shown.step - shown.whatif.first]
    before, after = (then[f"{name}_{measure}"] for name in ("baseline", "scenario"))
    if np.isnan(after):
        return f"The cone's {'depth' if measure == 'depth_m' else 'area'}, {shown.unchanged.lower()}"
    if measure == "depth_m":
        if not (before or after):
            return f"There is no cone of depression {shown.when}, with or without the change"
        if not after:
            return f"The cone of depression, {with_unit(before)} deep, would vanish"
        if not before:
            return f"A cone of depression would form, {with_unit(after)} deep"
        if rounded(before) == rounded(after):
            return f"The cone of depression would stay {with_unit(after)} deep"
        return f"The cone of depression would be {with_unit(after)} deep instead of {with_unit(before)}"
    if not (before and after):
        return "The cone's area through time"
    new, old = (number(km2, ".3g" if km2 < 100 else ",.0f") for km2 in (after, before))
    return (
        f"The cone would still cover {new} km²"
        if new == old
        else f"The cone would cover {new} km² instead of {old} km²"
    )


def zone_totals(shown: Comparison) -> pd.DataFrame:
    """A row per zone: the mean effect over the aquifer's `wells` with a number there, and the pumping from all
    aquifers in the year up to the date. Volumes are empty for energy that no supply table converts."""
    whatif = shown.whatif
    year = slice(max(shown.step + 1 - whatif.study.timeline.per_year, 0), shown.step + 1)
    before, after = (
        volumes.iloc[:, year].sum(axis=1, min_count=1)
        for volumes in pumped_volumes(whatif, shown.scenario, "zone")
    )
    groups = membership(whatif, group_labels(whatif, "zone"), before.index).multiply(shown.answered).tocsr()
    effect = whatif.mean_effect(shown.scenario, groups, [shown.step])
    m3 = whatif.schedule.m3_per_unit if whatif.study.pumping else np.nan
    columns = {
        "wells": groups.sum(axis=1),
        **dict(zip(EFFECT_HEADINGS, (effect.value[:, 0], effect.low[:, 0], effect.high[:, 0]), strict=True)),
        "pumping_pct": 100 * after / before.where(before > 0),
        "baseline_m3": before * m3,
        "scenario_m3": after * m3,
    }
    return pd.DataFrame(columns, before.index).reset_index()


def zone_title(totals: pd.DataFrame) -> str:
    felt = totals.dropna(subset="effect_m")
    if len(felt) < 2 or not felt["effect_m"].any():
        return "Totals by zone"
    most = felt.loc[felt["effect_m"].abs().idxmax()]
    return f"{most['zone']} would change most: {effect_phrase(*most[list(EFFECT_HEADINGS)])}"


def zone_table(totals: pd.DataFrame) -> pd.DataFrame:
    volumes = {name: totals[name] / MILLION for name in ("baseline_m3", "scenario_m3")}
    return totals.assign(**volumes).rename(columns=ZONE_HEADINGS).dropna(axis=1, how="all")


def neighbours(shown: Comparison) -> pd.DataFrame:
    """The aquifer's wells, the nearest to the last new site first: `well_id`, `distance_km`, and the effect."""
    site = pd.DataFrame([vars(change) for change in shown.scenario.changes if change.is_site]).tail(1)
    distances_km = np.hypot(*Plane(site).metres(shown.whatif.study.wells).T) / 1000
    parts = shown.effect.value, shown.effect.low, shown.effect.high
    columns = {
        "distance_km": distances_km,
        **dict(zip(EFFECT_HEADINGS, np.hstack(parts).T, strict=True)),
    }
    table = pd.DataFrame(columns, shown.reasons.index).assign(reason=shown.reasons)[shown.wells]
    return table.dropna(subset="distance_km").sort_values("distance_km", kind="stable").reset_index()


def neighbour_table(rows: pd.DataFrame) -> pd.DataFrame:
    """The nearest of `neighbours` that get a number."""
    headings = {"well_id": "Well", "distance_km": "km away", **EFFECT_HEADINGS}
    return rows.dropna(subset="effect_m").head(NEIGHBOURS)[list(headings)].rename(columns=headings)


def mean_effects(shown: Comparison, scenarios: Mapping[str, Scenario]) -> pd.DataFrame:
    """`scenario`, `date` and the mean effect with its band, for each scenario by name, over the same wells."""
    whatif, wells, tables = shown.whatif, common_wells(shown, scenarios), {}
    for name, scenario in scenarios.items():
        steps = np.arange(whatif.first, whatif.length(scenario.years))
        effect = whatif.mean_effect(scenario, wells[None], steps)
        columns = dict(zip(EFFECT_HEADINGS, (effect.value[0], effect.low[0], effect.high[0]), strict=True))
        tables[name] = pd.DataFrame(columns, whatif.dates(scenario.years)[steps])
    return pd.concat(tables, names=["scenario"]).reset_index()


def common_wells(shown: Comparison, scenarios: Mapping[str, Scenario]) -> np.ndarray:
    """A mask of the aquifer's wells that get a number in every one of the scenarios."""
    return np.all(
        [shown.basin.compare(scenario, shown.aquifer).answered for scenario in scenarios.values()], axis=0
    )


def scenario_table(shown: Comparison, scenarios: Mapping[str, Scenario]) -> pd.DataFrame:
    """A row for each scenario by name, at its own end, over the same wells."""
    rows, wells = [], common_wells(shown, scenarios)
    for name, scenario in scenarios.items():
        end = shown.basin.compare(scenario, shown.aquifer)
        mean = shown.whatif.mean_effect(scenario, wells[None], [end.step])
        flags = ["Extreme multiplier."] * end.extreme + ["An extrapolation."] * bool(
            end.implied and end.implied.extrapolation
        )
        remark = " ".join([*shown.whatif.timing(scenario), *flags])
        rows.append(
            (name, end.setting, end.date, mean.value.item(), mean.low.item(), mean.high.item(), remark)
        )
    return pd.DataFrame(rows, columns=["Name", "Setting", "Date", *EFFECT_HEADINGS.values(), "Remark"])


@dataclass(frozen=True)
class SecondOpinion:
    effects: pd.DataFrame
    """As `mean_effects`, for the default model and the other, over the same wells."""
    title: str
    warning: str
    """Why the other's answer must not be used, or ""."""


def second_opinion(shown: Comparison, other: WhatIf, names: tuple[str, str]) -> SecondOpinion:
    own, steps = (
        mean_effects(shown, {names[0]: shown.scenario}),
        np.arange(shown.whatif.first, other.length(shown.scenario.years)),
    )
    values = other.mean_effect(shown.scenario, shown.answered[None], steps).value[0]
    effects = pd.concat([own, pd.DataFrame({"scenario": names[1], "date": own["date"], "effect_m": values})])
    before, after = pumped_volumes(other, shown.scenario, "zone")
    pumped = other.mean_effect(shown.scenario.pumping_alone(), shown.answered[None], steps).value[0]
    warning, then = impossibility((after - before).to_numpy(), pumped), values[shown.step - steps[0]]
    title = f"{shown.setting}, the stack finds {with_unit(then, '+')} {shown.when}"
    title += f", against {with_unit(shown.mean[0], '+')}"
    if warning or np.isnan(then):
        title = "The stack's answer is impossible" if warning else f"The stack has no answer for {shown.date}"
    return SecondOpinion(effects.reset_index(drop=True), title, warning)
