"""Weather and other drivers from tables: for all wells, for each well, or at stations."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.hydrology.kriging import kriging_weights
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.columns import Columns
from gwlcore.importing.options import METRES, Part
from gwlcore.importing.places import incidental_positions
from gwlcore.importing.series import row_ids, usable
from gwlcore.importing.vocabulary import says, stated
from gwlcore.importing.wide import long_form
from gwlcore.study.positions import Plane
from gwlcore.study.review import named

TO_CELSIUS = {"c": (0.0, 1.0), "f": (32.0, 5 / 9), "k": (273.15, 1.0)}


def celsius(values: np.ndarray | pd.Series, unit: str) -> np.ndarray | pd.Series:
    """Temperatures in c, f or k, as Celsius."""
    zero, scale = TO_CELSIUS[unit]
    return (values - zero) * scale


def read_weather(columns: Columns, path: Path, part: Part) -> None:
    """`drivers` for a table that is by well or serves all; `weather` for one that is by station."""
    options = columns.options
    if columns.dated or options.value_column == "all" or (options.name and not options.value_column):
        columns = long_form(columns, "|".join(terms.WEATHER.values()), part)
    chosen = columns.chosen("value_column")
    names = [chosen] if chosen else [name for name in columns.measures if not says(terms.GROUND, name)]
    if not names or (options.name and len(names) > 1):
        raise AmbiguousError(part.source, "Which column is the driver?", "value_column", columns.measures)
    if options.name in ("well_id", "date"):
        raise InputError(f"--name cannot be {options.name}, which the drivers table has already.")
    dates = columns.when()
    ids = row_ids(columns, dates, columns.table.numbers(names[0]), path, part)
    per_well = columns.well == "well_id" and "Layout" not in part.understood
    rows = pd.DataFrame({"well_id": ids, "date": dates}, copy=False)
    # In a table by well, rows without an id serve all wells.
    owners = ids.cat.codes.where(ids.notna() | per_well)
    for column in names:
        name = options.name or _driver_name(columns, column, rows.columns)
        values = pd.DataFrame(
            {"well_id": owners, "date": dates, name: columns.table.numbers(column)}, copy=False
        )
        rows[name] = _in_study_unit(columns, column, name, usable(columns, column, values, part)[name])
        # A station's height, repeated on every row, is no driver.
        fixed = (
            len(names) > 1
            and name not in terms.WEATHER
            and rows[name].groupby(ids.cat.codes).nunique().max() < 2
        )
        kept = "as it is" if name == column else name
        part.understood[f"Column {column}"] = "not used: it never changes" if fixed else kept
        if fixed:
            del rows[name]
    if not (filled := rows.iloc[:, 2:].notna().any(axis=1)).all():
        rows = rows[filled]
    if rows.empty:
        raise InputError(f"{part.source} has no row with a date and a value. Check --value-column.")
    part.tables["drivers" if per_well else "weather"] = rows
    if not per_well:
        incidental_positions(columns, rows["well_id"], part)
        if "positions" in part.tables:
            part.tables["stations"] = part.tables.pop("positions")


def _driver_name(columns: Columns, column: str, taken: pd.Index) -> str:
    if column in terms.WEATHER or says(terms.EXTREME, columns.description(column)):
        return column
    name = stated(terms.WEATHER, column) or stated(terms.WEATHER, columns.description(column))
    return column if name is None or name in taken or name in columns.table.cells else name


def _in_study_unit(columns: Columns, column: str, name: str, values: pd.Series) -> pd.Series:
    options, text = columns.options, columns.description(column)
    if name == "temperature_c":
        # Some services write tenths of a degree.
        tenths = says("0 1|tenths", text)
        unit = stated(terms.TEMPERATURES, text.replace("°", " ")) or options.temperature_unit
        if unit is None:
            raise AmbiguousError(
                columns.table.name, f"What unit is {column!r} in?", "temperature_unit", list(TO_CELSIUS)
            )
        return pd.Series(celsius(values / (10 if tenths else 1), unit)).round(6)
    if name not in terms.WEATHER:
        return values
    unit = (
        None
        if re.search(r"/\s*(?:[hdsj]|hr|hour|day|tag|dag|mon\w*|yr|year)\b", text)
        else stated(terms.LENGTHS, text)
    ) or options.unit
    if unit not in METRES:
        question = f"What unit is {column!r} in? It must be a total for each date, not a rate."
        raise AmbiguousError(columns.table.name, question, "unit", ("mm", "0.1mm", "cm", "m", "in"))
    return (values * METRES[unit] * 1000).round(6)


def stations_to_wells(
    weather: pd.DataFrame, stations: pd.DataFrame, wells: pd.DataFrame, reach_km: float, part: Part
) -> pd.DataFrame:
    """Drivers for the wells. `weather` has a station in `well_id`; `stations` and `wells` have positions."""
    weather = weather.astype({"well_id": "str"})
    ids = pd.Index(weather["well_id"].unique())
    located = stations.reindex(index=ids, columns=["lon", "lat"]).dropna()
    # The "stations" are the wells themselves.
    if ids.isin(wells.index).mean() > (0.5 if located.empty else 0.99):
        return weather
    one_each = weather.groupby("date")[weather.columns[2:]].count().max(axis=None) < 2
    if one_each and (located.empty or wells["lon"].isna().all()):
        part.understood["Ids"] = "none: this series serves all wells"
        part.notes += [] if part.named_after else [f"The series of {named(ids)} serves all wells."]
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
            missed.setdefault(", ".join(outside), []).append(name)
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
