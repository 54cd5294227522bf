"""A scenario's mean effect on each aquifer or zone: from its wells or, where they cannot tell, from the basin."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import sparse

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.schedule import NO_ZONE, WHOLE_STUDY
from gwlcore.scenario.basin.whatif import USUAL_STORAGE
from gwlcore.scenario.effect import Effect
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.whatif import WhatIf
from gwlcore.study.aquifers import UNNAMED, aquifer_of
from gwlcore.study.words import counted

GROUPINGS = ("aquifer", "zone")
EFFECT_COLUMNS = ["effect_m", "effect_low_m", "effect_high_m"]
ENOUGH_WELLS = 0.5
"""Of an aquifer's wells. Fewer with a number are those that respond most, and would overstate its mean."""


def mean_table(
    whatif: WhatIf, scenario: Scenario, by: str, storage: float = USUAL_STORAGE, area_km2: float | None = None
) -> pd.DataFrame:
    """A row per aquifer or zone and `date`: the mean effect in metres with its 90% band, the change in pumping in
    that step as `volume_m3`, and the `basis` of the answer. The basin's answer brings its `balance_m`."""
    if by not in GROUPINGS:
        raise InputError(f"--by is {by!r}. Give {' or '.join(GROUPINGS)}.")
    steps = np.arange(whatif.first, whatif.length(scenario.years))
    volumes, labels = added_volumes(whatif, scenario, by).iloc[:, steps], group_labels(whatif, by)
    groups = membership(whatif, labels, volumes.index)
    effect, reasons = whatif.mean_effect(scenario, groups, steps), whatif.why_no_number(scenario)
    numbered, every = groups @ (reasons == "").to_numpy(int), groups.sum(axis=1)
    basin = None
    if by == "aquifer" and scenario.edits_pumping and (numbered < ENOUGH_WELLS * every).any():
        basin = _basin_table(whatif, scenario, storage, area_km2)

    tables, dates = {}, whatif.dates(scenario.years)[steps]
    for place, name in enumerate(volumes.index):
        parts = [part[place] for part in (effect.value, effect.low, effect.high)]
        table = pd.DataFrame(dict(zip(EFFECT_COLUMNS, parts, strict=True)), dates)
        table["volume_m3"] = volumes.iloc[place].to_numpy()
        if numbered[place]:
            table["basis"] = f"mean of {numbered[place]:,} of {counted(every[place], 'well')}"
        else:
            why = reasons.iloc[groups[[place]].indices].mode()
            table["basis"] = f"none: {why.iloc[0] if len(why) else 'It has no modelled well.'}"
        if basin is not None and numbered[place] < ENOUGH_WELLS * every[place]:
            answer = basin[basin["aquifer"] == name].set_index("date").drop(columns="aquifer")
            if answer["effect_m"].notna().any() or (len(answer) and not numbered[place]):
                table = _with_weather(whatif, scenario, groups[[place]], answer)
        tables[name] = table
    return pd.concat(tables, names=[by]).reset_index()


def group_labels(whatif: WhatIf, by: str) -> np.ndarray:
    """(wells,) each well's aquifer or zone."""
    study = whatif.study
    if by == "aquifer":
        return aquifer_of(study)
    zones = study.wells["zone"].to_numpy(object)
    return np.where(zones == "", NO_ZONE if (zones != "").any() else WHOLE_STUDY, zones)


def membership(whatif: WhatIf, labels: np.ndarray, names: pd.Index) -> sparse.csr_array:
    """(names, wells) mask of the modelled wells that have each label."""
    wells = whatif.study.modelled
    places = names.get_indexer(labels[wells]), wells
    return sparse.csr_array((np.ones(len(wells), int), places), (len(names), len(labels)))


def pumped_volumes(whatif: WhatIf, scenario: Scenario, by: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(groups, steps) pumping in each step without and with the scenario, in the study's unit, for every group
    of wells or pumps. If no pump names an aquifer, each aquifer has all of it, as in the basin's answer."""
    study, steps = whatif.study, whatif.length(scenario.years)
    names = pd.Index(sorted(set(group_labels(whatif, by)[study.modelled])), name=by)
    if study.pumping is None:
        unknown = pd.DataFrame(np.nan, names, range(steps))
        return unknown, unknown
    before, after = whatif.schedule.volumes(scenario.pumping_changes(study.timeline), steps, by)  # type: ignore[arg-type]
    ungrouped = before.index.tolist() in ([UNNAMED], [WHOLE_STUDY])
    if ungrouped and (len(names) == 1 or by == "aquifer"):
        whole = np.zeros(len(names), int)
        return before.iloc[whole].set_axis(names), after.iloc[whole].set_axis(names)
    names = names.union(before.index[before.any(axis=1) | after.any(axis=1)]).rename(by)
    none = np.nan if ungrouped else 0.0
    return before.reindex(names, fill_value=none), after.reindex(names, fill_value=none)


def added_volumes(whatif: WhatIf, scenario: Scenario, by: str) -> pd.DataFrame:
    """(groups, steps) m³ that the scenario adds to the pumping of each step; negative for water not pumped."""
    if scenario.edits_pumping:
        before, after = pumped_volumes(whatif, scenario, by)
        return (after - before) * (whatif.schedule.m3_per_unit if whatif.study.pumping else np.nan)
    names = pd.Index(sorted(set(group_labels(whatif, by)[whatif.study.modelled])), name=by)
    return pd.DataFrame(0.0, names, range(whatif.length(scenario.years)))


def _basin_table(
    whatif: WhatIf, scenario: Scenario, storage: float, area_km2: float | None
) -> pd.DataFrame | None:
    try:
        return whatif.basin.table(scenario.pumping_alone(), storage, area_km2)
    except UnsupportedError:
        if whatif.study.pumping is None:
            raise
        return None


def _with_weather(
    whatif: WhatIf, scenario: Scenario, group: sparse.csr_array, answer: pd.DataFrame
) -> pd.DataFrame:
    """The basin answers for the pumping, and the wells still do for the weather."""
    if not scenario.edits_weather:
        return answer
    steps = whatif.dates(scenario.years).get_indexer(answer.index)
    weather = whatif.mean_effect(scenario.weather_alone(), group, steps)
    both = Effect(*answer[EFFECT_COLUMNS].to_numpy().T[:, None]) + weather
    return answer.assign(**dict(zip(EFFECT_COLUMNS, (both.value[0], both.low[0], both.high[0]), strict=True)))
