"""The net under every reader: what was read is held against the other files, the study, and what can be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import Part
from gwlcore.study.tables.columns import LEVELS
from gwlcore.study.tables.doubts import (
    SAME_LEVEL_M,
    Doubt,
    far_places,
    lone_latest,
    stray_dates,
    weather_doubts,
)
from gwlcore.study.words import counted, named

REMEDIES = {
    "precipitation_mm": "--unit and --amounts",
    "evaporation_mm": "--unit and --amounts",
    "temperature_c": "--temperature-unit",
}
LEAP_M = 5.0
"""A file whose wells lie this far outside their whole record, and three times its range, is on another scale."""


def doubt_series(parts: Sequence[Part], table: str, stored: pd.DataFrame | None) -> None:
    """Dates and values of one table. A date is judged among those of all the files and of the study."""
    parts = [part for part in parts if table in part.tables]
    if not parts:
        return
    frames = [part.tables[table] for part in parts]
    around = [rows for rows in (*frames, stored) if rows is not None]
    dates = pd.concat([rows["date"] for rows in around], ignore_index=True)
    ids = None
    if table == "levels":
        ids = pd.Series(
            pd.api.types.union_categoricals([rows["well_id"].astype("category") for rows in around])
        )
    odd = stray_dates(dates, ids)
    if table == "levels":
        odd |= lone_latest(dates) | (dates > pd.Timestamp.now() + pd.Timedelta(days=31))
    ends = np.cumsum([len(rows) for rows in frames])
    for part, rows, own in zip(parts, frames, np.split(odd.to_numpy(), ends), strict=False):
        for doubt in (*_dates(rows[own]), *_conflicts(rows, table)):
            if part.drops(doubt) and doubt.rows is not None:
                part.tables[table] = part.tables[table].drop(doubt.rows.index, errors="ignore")


def _dates(odd: pd.DataFrame) -> list[Doubt]:
    if odd.empty:
        return []
    listed = named([f"{date:%Y-%m-%d} on line {line}" for line, date in odd["date"].items()])
    return [Doubt(f"Dated years from all the others, or in the future: {listed}.", odd["date"].notna())]


def _conflicts(rows: pd.DataFrame, table: str) -> list[Doubt]:
    """Two values for one instant are never averaged."""
    keys = [key for key in ("member", "well_id", "pump_id", "date") if key in rows]
    if not (repeated := rows.duplicated(keys, keep=False)).any():
        return []
    shared = rows[repeated]
    groups = shared.groupby(keys, dropna=False, observed=True)
    clash = groups.transform("max") - groups.transform("min") > (SAME_LEVEL_M if table == "levels" else 0)
    if not clash.any(axis=None):
        return []
    clashing, column = shared[clash.any(axis=1)], clash.any().idxmax()
    numbers = groups.ngroup()[clash[column]]
    pair = shared.loc[numbers.index[numbers == numbers.iloc[0]]].drop_duplicates(column).head(2)
    values = " and ".join(f"{value:.10g} (line {line})" for line, value in pair[column].items())
    owner, date = pair.iloc[0, 0], pair["date"].iloc[0]
    finding = (
        f"{'There are' if pd.isna(owner) else f'{owner} has'} two values of {column} for "
        f"{str(date).removesuffix(' 00:00:00')}: {values}."
        + f" In all, {counted(len(clashing), 'row')} contradict each other."
        * (len(clashing) > 2)
    )
    if len(clashing) > max(4, len(rows) / 10):
        remedy = "Keep one row per date, or name what tells them apart with --well-column or --where."
        return [Doubt(f"{finding} {remedy}", impossible=True)]
    return [Doubt(finding, clashing["date"].notna(), impossible=True)]


def doubt_weather(part: Part) -> None:
    for table in part.tables.keys() & {"weather", "drivers", "forecast"}:
        rows = part.tables[table]
        series = [
            pd.Series(pd.factorize(rows[key])[0], rows.index) for key in ("well_id", "member") if key in rows
        ]
        for name, doubt in weather_doubts(rows, series).items():
            part.doubts.append(replace(doubt, finding=f"{doubt.finding} See {REMEDIES[name]}."))


def doubt_scale(parts: Sequence[Part], stored: pd.DataFrame | None, grounded: pd.Index) -> None:
    """Whether new readings continue the record. `grounded` are the wells whose depths can become heads."""
    if stored is None or not (parts := [part for part in parts if "levels" in part.tables]):
        return
    record = stored.filter(LEVELS).groupby(stored["well_id"], observed=True).agg(["min", "max", "count"])
    dates = pd.concat(part.tables["levels"]["date"].drop_duplicates() for part in parts)
    instants = pd.MultiIndex.from_frame(stored.loc[stored["date"].isin(dates), ["well_id", "date"]])
    for part in parts:
        rows = part.tables["levels"]
        # Where a file gives stored readings again, a difference is a conflict or a correction.
        again = rows["well_id"][pd.MultiIndex.from_frame(rows[["well_id", "date"]]).isin(instants)]
        continued = record.index.astype("str").difference(again.astype("str"))
        for name in rows.columns.intersection(LEVELS):
            new = rows[name].groupby(rows["well_id"], observed=True).median().dropna()
            new = new[new.index.isin(continued)].rename(str)
            known = record.rename(str).reindex(
                index=new.index, columns=pd.MultiIndex.from_product([[name], ["min", "max", "count"]])
            )[name]
            low, high, count = known["min"], known["max"], known["count"].fillna(0)
            if len(other := new.index[count == 0].difference(grounded)):
                old, now = ("depths", "heads") if name == "level_m" else ("heads", "depths")
                finding = (
                    f"It gives {now} for wells that the study has as {old}, with no ground elevation to join "
                    f"them: {named(other)}."
                )
                part.doubts.append(Doubt(finding))
            far = (np.maximum(low - new, new - high) > np.maximum(LEAP_M, 3 * (high - low))) & (count >= 10)
            if far.sum() * 2 > len(new):
                well = far.idxmax()
                finding = (
                    f"{well} is at {new[well]:.2f} m here, and at {low[well]:.2f} to {high[well]:.2f} m in the study. "
                    "The unit or the datum may be another."
                )
                part.doubts.append(Doubt(finding))


def doubt_places(parts: Sequence[Part], tables: Sequence[str], places: pd.DataFrame) -> None:
    """New positions that lie far from the rest of `places`, which is indexed by id."""
    for doubt in far_places(places):
        assert doubt.rows is not None
        for part in parts:
            for rows in (part.tables[table] for table in tables if "lon" in part.tables.get(table, ())):
                far = rows[places.index.name].isin(places.index[doubt.rows]) & rows["lon"].notna()
                if far.any() and part.drops(doubt):
                    rows.loc[far, ["lon", "lat"]] = np.nan


def open_doubts(part: Part) -> InputError | None:
    """The question that the file's doubts leave, if the user has not answered it. Otherwise they become notes."""
    answer = part.options.doubts
    findings = " ".join(dict.fromkeys(doubt.finding for doubt in part.doubts))
    can = {
        "drop": all(doubt.rows is not None for doubt in part.doubts),
        "keep": not any(doubt.impossible for doubt in part.doubts),
    }
    if not part.doubts or can.get(answer or ""):
        done = "Left out" if answer == "drop" else "Kept"
        part.notes += [f"{done}, as you said: {findings}"] * bool(part.doubts)
        return None
    if not any(can.values()):
        return InputError(f"{part.source}: {findings}")
    question = {
        (True, True): "Are these values to be left out, or kept?",
        (True, False): "Correct the file, or leave these rows out.",
        (False, True): "Correct the file or how it is read, or else keep it as it is.",
    }[can["drop"], can["keep"]]
    return AmbiguousError(part.source, f"{findings} {question}", "doubts", [key for key in can if can[key]])
