"""The tables of drivers, pumping and forecast weather on the study's steps, with their gaps still open."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.parallel import threaded
from gwlcore.study.chunks import BLOCK_VALUES
from gwlcore.study.resampling.levels import reaching, rows_of
from gwlcore.study.resampling.stresses import on_steps
from gwlcore.study.study import Pumping
from gwlcore.study.tables.records import Records
from gwlcore.study.timeline import DAY, Timeline
from gwlcore.study.weather_forecast import WeatherForecast

TOTALS = ("precipitation_mm", "evaporation_mm")
BASIN_TOTAL = "Basin total"
MAX_CELLS = {"wells": 400_000_000, "pumps": 1_000_000_000, "forecast series": 400_000_000}


class Stepped(NamedTuple):
    """Tables with a value per step, which count where the records have none. An upgraded run has them."""

    drivers: pd.DataFrame | None = None
    pumping: pd.DataFrame | None = None


NOTHING_STEPPED = Stepped()


def check_size(series: int, what: str, timeline: Timeline) -> None:
    if series * len(timeline) > MAX_CELLS[what]:
        raise InputError(
            f"{series:,} {what} by {len(timeline):,} {timeline.step}s ({timeline.edges[0]} to {timeline.edges[-1]}) "
            f"is over the limit of {MAX_CELLS[what]:,} values. Look for a mistyped year, or use a coarser --step."
        )


def drivers_on_steps(
    table: pd.DataFrame | None, wells: pd.Index, timeline: Timeline
) -> dict[str, np.ndarray]:
    """By driver: (rows, steps), with a row per well or one for all."""
    if table is None:
        return {}
    times = table["date"].to_numpy("datetime64[s]")
    shared = table["well_id"].isna().to_numpy() if "well_id" in table else np.ones(len(table), bool)
    rows = None if shared.all() else rows_of(table["well_id"], wells)

    def stepped(name: str) -> np.ndarray:
        values, total, rain = table[name].to_numpy(float), _is_total(name), name == "precipitation_mm"
        steps = on_steps(
            np.zeros(shared.sum(), int), times[shared], values[shared], 1, timeline, total, rain=rain
        )
        if rows is None or not np.isfinite(values[~shared]).any():
            return steps
        check_size(len(wells), "wells", timeline)
        own = on_steps(rows, times, values, len(wells), timeline, total, rain=rain)
        return np.where(np.isnan(own), steps, own)

    names = sorted(table.columns.difference(["date", "well_id", "member"]))
    found = threaded(stepped, names) if len(table) > BLOCK_VALUES else map(stepped, names)
    return {name: steps for name, steps in zip(names, found, strict=True) if np.isfinite(steps).any()}


def whole_drivers(
    table: pd.DataFrame | None, wells: pd.Index, timeline: Timeline, stepped: pd.DataFrame | None = None
) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each driver's whole record, as its steps before, on and after the timeline."""
    if not (tables := [rows for rows in (stepped, table) if rows is not None and len(rows)]):
        return {}
    before = max(-timeline.step_of(min(rows["date"].min() for rows in tables)), 0)
    whole = _through(timeline.earlier(before), tables, before + len(timeline))
    drivers: dict[str, np.ndarray] = {}
    for rows in tables:
        for name, values in drivers_on_steps(rows, wells, whole).items():
            drivers[name] = np.where(np.isnan(values), drivers[name], values) if name in drivers else values
    parts = {}
    for name, values in sorted(drivers.items()):
        earlier, own, later = np.split(values, [before, before + len(timeline)], axis=1)
        if np.isfinite(own).any():
            parts[name] = _recorded(earlier[:, ::-1])[:, ::-1], own, _recorded(later)
    return parts


def pumping_on_steps(
    records: Records, timeline: Timeline, index: pd.Index | None = None, stepped: pd.DataFrame | None = None
) -> Pumping | None:
    """The pumps in `index`, or all, with NaN for what is not reported."""
    if not (tables := [rows for rows in (stepped, records.pumping) if rows is not None and len(rows)]):
        return None
    ids = [
        rows["pump_id"] if "pump_id" in rows else pd.Series(BASIN_TOTAL, rows.index, "category")
        for rows in tables
    ]
    if index is None:
        index = pd.Index(sorted({name for own in ids for name in own.unique()}), name="pump_id")
    whole = _through(timeline, tables, len(timeline))
    check_size(len(index), "pumps", whole)
    listed = records.pumps if records.pumps is not None else pd.DataFrame(columns=["lon", "lat"], dtype=float)
    unit = "volume_m3" if "volume_m3" in tables[0] else "energy_kwh"
    *behind, recorded = (
        on_steps(
            rows_of(own, index),
            rows["date"].to_numpy("datetime64[s]"),
            rows[unit].to_numpy(float),
            len(index),
            whole,
            total=True,
        )
        for own, rows in zip(ids, tables, strict=True)
    )
    for values in behind:
        np.copyto(recorded, values, where=np.isnan(recorded))
    values, later = np.split(recorded, [len(timeline)], axis=1)
    unreported = np.isnan(values)
    if unreported.all():
        return None
    return Pumping(listed.reindex(index), values, unreported, unit, first=0, later=_recorded(later))


def forecast_on_steps(
    table: pd.DataFrame | None, wells: pd.Index, timeline: Timeline
) -> WeatherForecast | None:
    """It goes by way of days, since a forecast seldom begins or ends with a step."""
    if table is None or not len(table):
        return None
    # Ample for the last row, which may be a month's total.
    span = (table["date"].max() - table["date"].min()).days + 62
    days = Timeline("day", str(np.datetime64(table["date"].min(), "D") - 31 * DAY), span + 31)
    members = [rows for _, rows in table.groupby("member", observed=True)] if "member" in table else [table]
    check_size(len(members) * (len(wells) if "well_id" in table else 1), "forecast series", days)
    daily = [drivers_on_steps(rows, wells, days) for rows in members]
    known = np.zeros(len(days), bool)
    for member in daily:
        for values in member.values():
            known |= np.isfinite(values).any(axis=0)
    if not known.any():
        return None
    dates = days.edges[:-1][known]
    first = timeline.step_of(dates[0])
    steps = reaching(timeline.earlier(-first), dates[-1])
    in_step = np.eye(len(steps), dtype=np.float32)[steps.locate(dates)]

    def stepped(name: str, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            means = np.nan_to_num(values[:, known]) @ in_step / (np.isfinite(values[:, known]) @ in_step)
        return (means * steps.days if _is_total(name) else means).astype(np.float32)

    lacking = np.full((1, len(days)), np.nan)
    by_driver = {
        name: np.stack(np.broadcast_arrays(*(stepped(name, member.get(name, lacking)) for member in daily)))
        for name in sorted({name for member in daily for name in member})
    }
    return WeatherForecast(str(dates[0]), first, by_driver, in_step.sum(axis=0) / steps.days)


def _is_total(driver: str) -> bool:
    return driver in TOTALS or driver.endswith("_m3")


def _through(timeline: Timeline, tables: list[pd.DataFrame], least: int) -> Timeline:
    """Carried on past the tables' last row, which may be a total for the year that it begins."""
    last = timeline.step_of(max(table["date"].max() for table in tables))
    return replace(timeline, length=max(least, last + timeline.per_year + 1))


def _recorded(values: np.ndarray) -> np.ndarray:
    """Without the steps after the last record."""
    steps = np.flatnonzero(np.isfinite(values).any(axis=0))
    return values[:, : steps[-1] + 1 if len(steps) else 0].copy()
