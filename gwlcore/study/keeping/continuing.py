"""From kept records to a study: one that the run's models still fit, or one for a new training."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.settings import DESCRIPTIONS
from gwlcore.study.cleaning.filling import filled_driver
from gwlcore.study.keeping.datum import GROUND, datums, levels_on
from gwlcore.study.keeping.kept import Tables
from gwlcore.study.load import cleaned, prepare_study
from gwlcore.study.resampling.levels import Readings, reaching, rows_of
from gwlcore.study.stresses import (
    Stepped,
    check_size,
    forecast_on_steps,
    pumping_on_steps,
    whole_drivers,
)
from gwlcore.study.study import Driver, Study
from gwlcore.study.tables.records import Records, typed_set_aside
from gwlcore.study.timeline import DAY, Timeline
from gwlcore.study.zones import zones_of

THRESHOLDS = ["warning_level_m", "critical_level_m"]
NO_DATUM = "heads and depths in one record need ground_elevation_m"
TOO_EARLY = "dated before the run's first step: a new training will use it"
STRAY = "dated long after all other readings (a mistyped date?)"
BY_USER = "set aside by you"
OFFSET_BY_USER = "corrected by you"
LONGEST_SILENCE = 183 * DAY
"""A network that was never silent for longer does not leap half a year ahead in one or two wells."""


def continued_study(kept: Tables, trained: Study) -> Study:
    """The whole of the kept records, cleaned on the steps and periods of the trained study.

    Trained wells keep their rows, and what the models learned of them. New wells come after them.
    """
    records = _records(kept, trained.timeline, trained.wells)
    records = _without_strays(replace(records, wells=_wells(records.wells, trained)), trained)
    wells, readings = records.wells.index, Readings.of(records.levels, records.wells.index)
    timeline = reaching(trained.timeline, readings.span[1])
    timeline = timeline.resized(max(len(timeline), trained.split.test_end))
    check_size(len(wells), "wells", timeline)
    stepped, pumping = _stepped(kept), trained.pumping
    # NumPy lets go of the interpreter, so the weather is put on steps while the levels are cleaned.
    with ThreadPoolExecutor(1) as beside:
        drivers = beside.submit(_drivers, records, stepped, timeline, trained)
        if pumping:
            reported = pumping_on_steps(records, timeline, pumping.pumps.index, stepped.pumping)
            pumping = reported and replace(reported, pumps=pumping.pumps)
        study = cleaned(
            replace(records, zones=None, pumping=None), readings, timeline, trained.split, {}, pumping
        )
    return replace(
        study,
        drivers=drivers.result(),
        forecast=forecast_on_steps(records.forecast, wells, timeline),
        zones=trained.zones,
        notes=trained.notes,
        **{key: getattr(trained, key) for key in DESCRIPTIONS},
    )


def renewed_study(kept: Tables, trained: Study, options: dict[str, Any]) -> Study:
    """The kept records as a new training takes them: with every well, pump, driver and attribute as it is now."""
    records = _without_strays(_records(kept, trained.timeline), trained, keep_early=True)
    described = {key: getattr(trained, key) for key in DESCRIPTIONS}
    return prepare_study(records, described | options, _stepped(kept))


def _stepped(kept: Tables) -> Stepped:
    return Stepped(kept.get("stepped_drivers"), kept.get("stepped_pumping"))


def _records(kept: Tables, timeline: Timeline, trained_wells: pd.DataFrame | None = None) -> Records:
    readings, datum = kept["levels"], datums(kept["wells"], kept["levels"], trained_wells)
    levels = readings[["well_id", "date"]].assign(level_m=levels_on(datum, readings))
    tables: dict[str, Any] = {
        name: kept.get(name) for name in ("drivers", "forecast", "pumps", "pumping", "supply", "zones")
    }
    records = Records(
        levels=levels,
        wells=kept["wells"].assign(below_ground=datum["below_ground"]),
        set_aside=typed_set_aside(kept.get("set_aside")),
        **tables,
    )
    if (adrift := levels["level_m"].isna().to_numpy()).any():
        as_given = readings["level_m"].fillna(readings["depth_m"])
        records = _set_aside(
            replace(records, levels=levels.assign(level_m=levels["level_m"].fillna(as_given))),
            adrift,
            NO_DATUM,
        )
    for correction in kept["corrections"].to_dict("records") if "corrections" in kept else ():
        records = _corrected(records, correction, timeline)
    return records


def _corrected(records: Records, correction: dict[str, Any], timeline: Timeline) -> Records:
    """A correction covers the whole of the steps that hold its dates."""
    levels, offset = records.levels, correction["offset_m"]
    inside = (levels["well_id"] == correction["well_id"]).to_numpy(copy=True)
    steps = np.array([timeline.step_of(date) for date in levels["date"][inside]])
    first, last = (
        beyond if pd.isna(correction[end]) else timeline.step_of(correction[end])
        for end, beyond in (("from", -np.inf), ("to", np.inf))
    )
    inside[inside] = (steps >= first) & (steps <= last)
    note = f": {correction['note']}" if correction["note"] else ""
    if np.isnan(offset):
        return _set_aside(records, inside, BY_USER + note)
    listed = _set_aside(records, inside, f"{OFFSET_BY_USER}, by {offset:+g} m{note}").set_aside
    return replace(
        records, levels=levels.assign(level_m=levels["level_m"] + offset * inside), set_aside=listed
    )


def _set_aside(records: Records, readings: np.ndarray, reason: str) -> Records:
    if not readings.any():
        return records
    rows = records.levels[readings].set_axis(["id", "date", "value"], axis=1)
    listed = typed_set_aside(rows.assign(table="levels", reason=reason))
    return replace(
        records,
        levels=records.levels[~readings],
        set_aside=pd.concat([records.set_aside, listed], ignore_index=True),
    )


def _without_strays(records: Records, trained: Study, keep_early: bool = False) -> Records:
    """A reading or two, long after all others, would become the date of every map. They wait for company."""
    if not keep_early:
        records = _set_aside(
            records, (records.levels["date"] < trained.timeline.edges[0]).to_numpy(), TOO_EARLY
        )
    read = trained.timeline.edges[1:][np.isfinite(trained.observed).any(axis=0)]
    silence = max(LONGEST_SILENCE, np.diff(read).max(initial=DAY) * 3 // 2)
    later = records.levels[records.levels["date"] >= read[-1]]
    days = np.unique(np.r_[read[-1], later["date"].to_numpy("datetime64[D]")])
    for resumed in days[1:][np.diff(days) > silence]:
        counts = np.bincount(rows_of(later["well_id"][later["date"] >= resumed], records.wells.index))
        if counts.max() < 3 and (counts.sum() == 1 or (counts > 0).sum() < len(trained.modelled) / 4):
            return _set_aside(records, (records.levels["date"] >= resumed).to_numpy(), STRAY)
    return records


def _wells(newest: pd.DataFrame, trained: Study) -> pd.DataFrame:
    """Thresholds and ground are the newest. Positions, zones and attributes stay as the models learned them."""
    wells = trained.wells.drop(columns="excluded")
    joined = newest.drop(wells.index)
    if len(joined):
        joined = joined.assign(zone=zones_of(joined, trained.zones)).reindex(columns=wells.columns)
        for name in wells.select_dtypes("number"):
            joined[name] = pd.to_numeric(joined[name], errors="coerce")
        wells = pd.concat([wells, joined.astype(wells.dtypes.to_dict())])
    for name in newest.columns.intersection([*THRESHOLDS, "below_ground"]):
        wells[name] = newest[name]
    if GROUND in wells:
        unlearned = wells.index.difference(trained.wells.index[trained.modelled])
        wells.loc[unlearned, GROUND] = newest[GROUND]
    return wells


def _drivers(records: Records, stepped: Stepped, timeline: Timeline, trained: Study) -> dict[str, Driver]:
    """Those that the models learned from, even if their record has since been deleted."""
    whole = whole_drivers(records.drivers, records.wells.index, timeline, stepped.drivers)
    nothing, count, drivers = np.empty((1, 0), np.float32), len(trained.wells), {}
    for name in trained.drivers:
        earlier, values, later = whole.pop(
            name, (nothing, np.full((1, len(timeline)), np.nan, np.float32), nothing)
        )
        driver = filled_driver(name, values, timeline, trained.split.known)
        if len(values) > count:
            # A new well is never backtested, and its weather may begin after the test period does.
            joined = filled_driver(name, values[count:], timeline, len(timeline))
            driver.values[count:], driver.normals[count:] = joined.values, joined.normals
        drivers[name] = replace(driver, earlier=earlier, later=later)
    return drivers
