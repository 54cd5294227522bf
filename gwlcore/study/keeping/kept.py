"""Records as a run keeps them: as they were read, so that any later cleaning sees the whole of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from gwlcore.study.keeping.series import changed_by, in_order
from gwlcore.study.stresses import BASIN_TOTAL
from gwlcore.study.study import Study
from gwlcore.study.tables.records import Records, typed_set_aside

Tables: TypeAlias = dict[str, pd.DataFrame]
"""Kept records by table, or an update's changes to them. A table that has nothing is left out."""

SERIES = {
    "levels": "well_id",
    "drivers": "well_id",
    "pumping": "pump_id",
    "stepped_drivers": "well_id",
    "stepped_pumping": "pump_id",
}
"""Long tables, with their id. The `stepped` ones stand behind the others: see `from_study`."""
INDEXED = ("wells", "pumps", "supply")
WHOLE = ("forecast", "zones", "corrections")
"""Each of these replaces the one before."""


def from_records(records: Records) -> Tables:
    """A reading is kept as it came, as `level_m` or as `depth_m`, since the ground may be surveyed later."""
    tables = {name: getattr(records, name, None) for name in (*SERIES, *INDEXED, *WHOLE)}
    levels = records.levels.reindex(columns=["well_id", "date", "level_m", "depth_m"])
    tables["levels"] = levels.assign(level_m=levels["level_m"].where(levels["depth_m"].isna()))
    tables["wells"] = records.wells.drop(columns="below_ground")
    tables["set_aside"] = typed_set_aside(records.set_aside)
    if records.pumping is not None and "pump_id" not in records.pumping:
        tables["pumping"] = records.pumping.assign(pump_id=BASIN_TOTAL)
    return _ordered(tables)


def from_study(study: Study) -> Tables:
    """Stand-ins for the records of a run that kept only its cleaned study: a value for each step.

    Drivers and pumping stay apart from those that come later, whose spacing they would otherwise confuse.
    """
    levels = _long(study, study.wells.index, {"level_m": study.observed})
    dropped = study.dropped
    jumps = dropped[(dropped["table"] == "levels") & dropped["reason"].str.startswith("a jump of over")]
    jumped = {"well_id": jumps["id"], "date": jumps["date"], "level_m": jumps["value"].astype(float)}
    levels = pd.concat([levels.astype({"well_id": str}), pd.DataFrame(jumped)], ignore_index=True)
    levels = levels.drop_duplicates(["well_id", "date"], ignore_index=True)
    as_depth = levels["well_id"].isin(study.wells.index[study.wells["below_ground"]])
    tables = {
        "levels": levels.assign(
            level_m=levels["level_m"].mask(as_depth), depth_m=-levels["level_m"].where(as_depth)
        ),
        "wells": study.wells.drop(columns=["below_ground", "excluded"]),
        "supply": study.supply,
        "zones": study.zones,
        "set_aside": typed_set_aside(dropped.drop(jumps.index)),
    }
    parts = []
    for rows in {len(driver.values) for driver in study.drivers.values()}:
        recorded = {
            name: np.where(driver.filled, np.nan, driver.values)
            for name, driver in study.drivers.items()
            if len(driver.values) == rows
        }
        shared = pd.Index([None], dtype="str", name="well_id")
        parts.append(_long(study, shared if rows == 1 else study.wells.index, recorded))
    if parts:
        tables["stepped_drivers"] = pd.concat(parts, ignore_index=True)
    if pumping := study.pumping:
        reported = {pumping.unit: np.where(pumping.filled, np.nan, pumping.values)}
        tables |= {"stepped_pumping": _long(study, pumping.pumps.index, reported), "pumps": pumping.pumps}
    return _ordered(tables)


def folded(first: Tables, changes: Sequence[Tables]) -> Tables:
    """The records after each of the changes in turn."""
    tables = dict(first)
    for name, id_column in SERIES.items():
        if given := [change[name] for change in changes if name in change]:
            tables[name] = changed_by(tables.get(name), given, id_column)
    for change in changes:
        tables |= {name: change[name] for name in WHOLE if name in change}
        for name in set(INDEXED) & set(change):
            tables[name] = _laid_over(change[name], tables.get(name))
        if len(listed := still_set_aside(tables.get("set_aside"), change)) or "set_aside" in change:
            tables["set_aside"] = pd.concat([listed, change.get("set_aside")], ignore_index=True)
        else:
            tables.pop("set_aside", None)
    return tables


def still_set_aside(listed: pd.DataFrame | None, change: Tables) -> pd.DataFrame:
    """Without the entries whose values the change has now put right."""
    listed = typed_set_aside(listed)
    for name in set(SERIES) & set(change) & set(listed["table"]):
        rows = change[name][change[name]["date"].isin(listed["date"])]
        given = pd.MultiIndex.from_arrays([rows[SERIES[name]].astype("str").fillna(""), rows["date"]])
        mended = pd.MultiIndex.from_arrays([listed["id"].fillna(""), listed["date"]]).isin(given)
        listed = listed[~mended | (listed["table"] != name)]
    return listed


def _laid_over(newer: pd.DataFrame, older: pd.DataFrame | None) -> pd.DataFrame:
    if older is None:
        return newer
    table = newer.combine_first(older)[list(dict.fromkeys([*older, *newer]))].sort_index()
    # An attribute that was a number in one file and a word in another is a label.
    return table.astype(dict.fromkeys(table.columns[table.dtypes == "object"], "str"))


def _ordered(tables: dict[str, pd.DataFrame | None]) -> Tables:
    there = {name: table for name, table in tables.items() if table is not None and len(table)}
    return there | {name: in_order(there[name], SERIES[name]) for name in SERIES if name in there}


def _long(study: Study, ids: pd.Index, arrays: dict[str, np.ndarray]) -> pd.DataFrame:
    rows, steps = np.nonzero(np.logical_or.reduce([np.isfinite(values) for values in arrays.values()]))
    labels = {ids.name: pd.Categorical(ids).take(rows), "date": study.dates[steps]}
    return pd.DataFrame(labels | {name: values[rows, steps] for name, values in arrays.items()})
