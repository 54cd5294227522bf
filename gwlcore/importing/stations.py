"""From weather at stations, or in the cells of a grid, to drivers at the wells."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from gwlcore.errors import InputError
from gwlcore.hydrology.kriging import kriging_weights
from gwlcore.importing.options import Part
from gwlcore.study.positions import Plane
from gwlcore.study.words import named


def stations_to_wells(
    weather: pd.DataFrame, stations: pd.DataFrame, wells: pd.DataFrame, reach_km: float, part: Part
) -> pd.DataFrame:
    """Drivers for the wells. `weather` has a station in `well_id`; `stations` and `wells` have positions."""
    if "member" in weather:
        members = weather.groupby("member", observed=True)
        return pd.concat(
            stations_to_wells(rows.drop(columns="member"), stations, wells, reach_km, part).assign(
                member=member
            )
            for member, rows in members
        )
    weather = weather.astype({"well_id": "str"})
    ids = pd.Index(weather["well_id"].unique())
    located = stations.reindex(index=ids, columns=["lon", "lat"]).dropna()
    # The "stations" are the wells themselves.
    if ids.isin(wells.index).mean() > (0.5 if located.empty else 0.99):
        return weather
    one_each = weather.groupby("date")[weather.columns[2:]].count().max(axis=None) < 2
    if one_each and (located.empty or wells["lon"].isna().all()):
        part.understood["Ids"] = "none: this series serves all wells"
        part.notes += [f"The series of {named(ids)} serves all wells."]
        return weather.assign(well_id=pd.Series(index=weather.index, dtype="str"))
    if located.empty:
        raise InputError(
            f"{part.source}: the stations ({named(ids)}) have no positions. Import a table of their ids "
            "and coordinates together with it, and give --crs if those are projected."
        )
    if len(located) < len(ids):
        part.notes.append(f"Stations left out, without a position: {named(ids.difference(located.index))}.")
    targets = located_wells(wells, part)
    plane = Plane(targets)
    series = {}
    for name in weather.columns[2:]:
        table = (
            weather.pivot_table(name, "date", "well_id")
            .reindex(columns=located.index)
            .dropna(how="all", axis=1)
        )
        values = krige(
            plane.metres(located.loc[table.columns]),
            table.to_numpy().T,
            plane.metres(targets),
            reach_km * 1000,
        )
        # Kriging weights can be negative, and rain cannot.
        series[name] = pd.DataFrame(
            (values.clip(0) if name == "precipitation_mm" else values).T, table.index, targets.index
        )
    part.understood["Stations"] = f"{len(located):,}, kriged to the wells within {reach_km:g} km of one"
    return at_wells(series, f"over {reach_km:g} km from every station (see --reach-km)", part)


def krige(known: np.ndarray, values: np.ndarray, targets: np.ndarray, reach_m: float) -> np.ndarray:
    """(targets, dates) from (stations, dates). NaN where no station within reach reported."""
    if not len(known):
        return np.full((len(targets), values.shape[1]), np.nan)
    sample = values[:, :: 1 + values.shape[1] // 6]
    filled = values.copy()
    reached = np.zeros((len(targets), values.shape[1]), bool)
    patterns, pattern_of = np.unique(np.isfinite(values).T, axis=0, return_inverse=True)
    for index, present in enumerate(patterns):
        dates = pattern_of == index
        if present.any():
            reached[:, dates] = (KDTree(known[present]).query(targets)[0] <= reach_m)[:, None]
        # Kriging the silent stations first lets one set of weights serve every date.
        if present.any() and not present.all():
            weights = kriging_weights(known[present], sample[present], known[~present])
            filled[np.ix_(~present, dates)] = weights @ values[np.ix_(present, dates)]
    return np.where(reached, kriging_weights(known, values, targets) @ filled, np.nan)


def located_wells(wells: pd.DataFrame, part: Part) -> pd.DataFrame:
    """The wells that have a position. The others are named in the notes."""
    located = wells[["lon", "lat"]].dropna()
    if located.empty:
        raise InputError(
            f"{part.source} needs wells with positions. Import the wells first, or along with it."
        )
    if len(located) < len(wells):
        part.notes.append(
            f"No values for wells without a position: {named(wells.index.difference(located.index))}."
        )
    return located


def at_wells(series: dict[str, pd.DataFrame], where_not: str, part: Part) -> pd.DataFrame:
    """The drivers table from (dates, wells) frames. Wells that got nothing are named."""
    missed: dict[str, list[str]] = {}
    for name, frame in series.items():
        if len(outside := frame.columns[frame.isna().all()]):
            missed.setdefault(named(outside), []).append(name)
    if all(frame.isna().all(axis=None) for frame in series.values()):
        raise InputError(
            f"{part.source}: every well is {where_not}. Check the positions and the area covered."
        )
    part.notes += [f"No {named(names)} for wells {where_not}: {wells}." for wells, names in missed.items()]
    stacked = {name: frame.T.stack().rename_axis(["well_id", "date"]) for name, frame in series.items()}
    rows = pd.concat(stacked, axis=1).dropna(how="all").sort_index()
    # Seven significant digits: all that a grid holds, and a rate may be as small as 1e-6.
    scale = 10.0 ** (6 - np.floor(np.log10(rows.abs().clip(lower=1e-12))))
    return ((rows * scale).round() / scale).reset_index().astype({"date": "M8[us]"})
