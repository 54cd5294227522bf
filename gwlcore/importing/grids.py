"""NetCDF grids, sampled in the cell that holds each well."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS, Transformer
from scipy.spatial import KDTree

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.options import METRES, Options, Part
from gwlcore.importing.places import check_crs
from gwlcore.importing.vocabulary import says, stated
from gwlcore.importing.weather import at_wells, celsius, located_wells

KNOWN = {
    "precipitation_mm": "rainf_f_tavg|tp|pr|precipitation|precip|prcp|ppt|rr|mtpr|avg_tprate",
    "temperature_c": "tair_f_inst|tair_f_tavg|t2m|tas|tg|tmp|temperature|air_temperature",
    "evaporation_mm": "potevap_tavg|pev|ep|pet|evspsblpot|evap_tavg|e|evspsbl|evaporation",
}
"""Variable names for each kind of weather, the most fitting first: potential before actual evaporation."""
WINDOWS = sys.platform == "win32"
CELLS_AT_ONCE = 20_000_000
LATENT_HEAT_J_KG = 2.501e6
HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
SECONDS = {"s": 1, "h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}


@dataclass
class Variable:
    """One variable, gathered from all the files."""

    name: str
    attrs: dict[str, Any]
    frames: list[pd.DataFrame] = field(default_factory=list)
    spans: list[pd.Timedelta] = field(default_factory=list)


def sample_grids(paths: Sequence[Path], wells: pd.DataFrame, options: Options, part: Part) -> None:
    """Drivers at the wells. Weather gets the study's names and units; other variables keep theirs."""
    located = located_wells(wells, part)
    variables: dict[str, Variable] = {}
    for path in paths:
        try:
            # On Windows, netCDF4 cannot open a path with accents or other scripts in it.
            opened = path.read_bytes() if WINDOWS and not str(path.resolve()).isascii() else path
            with xr.open_dataset(opened, engine="netcdf4", decode_cf=False) as raw:
                _gather(path.name, _decoded(raw), located, options, variables)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{path.name} cannot be read as a NetCDF grid ({error}). Download it again."
            ) from error
    series = {}
    for source, name in _names(variables, options, part).items():
        series[name] = _series(variables[source], name, options, part)
        part.understood[f"{source} ({variables[source].attrs.get('units', 'no unit')})"] = name
    part.tables["drivers"] = at_wells(series, "outside the grid or in an empty cell", part)


def _decoded(raw: xr.Dataset) -> xr.Dataset:
    for variable in raw.variables.values():
        # Some GRACE files spell it with a capital.
        if "Units" in variable.attrs:
            variable.attrs.setdefault("units", variable.attrs["Units"])
    return xr.decode_cf(raw, decode_timedelta=False)


def _gather(
    source: str, grid: xr.Dataset, wells: pd.DataFrame, options: Options, found: dict[str, Variable]
) -> None:
    dims, cells, inside = _cells(source, grid, wells, options)
    time = next(
        (
            str(name)
            for name in ("time", "valid_time", *grid.dims)
            if name in grid and grid[name].dtype.kind in "MO"
        ),
        None,
    )
    if time is None:
        raise InputError(f"{source} has no time axis. For a static layer, import it as a GeoTIFF.")
    if grid[time].ndim == 0:
        grid = grid.expand_dims(time)
    times, span = _times(grid, time)
    wanted = {*dims, *grid[time].dims}
    usable = {
        str(name): data
        for name, data in grid.data_vars.items()
        if data.dtype.kind in "fiu" and wanted <= set(data.dims)
        if all(size == 1 or dim in (*wanted, "expver") for dim, size in data.sizes.items())
    }
    picked = options.value_column.split(",") if options.value_column else list(usable)
    if not picked:
        raise InputError(f"{source} has no variable of time and place alone. Export one layer at a time.")
    for name in picked:
        if name in usable:
            sample = _sample_around if options.cells == "3x3" else _sample
            values = sample(usable[name], str(grid[time].dims[0]), dims, cells, inside)
            variable = found.setdefault(name, Variable(name, usable[name].attrs))
            units, earlier = (str(attrs.get("units", "")) for attrs in (usable[name].attrs, variable.attrs))
            if units != earlier:
                raise InputError(
                    f"{source} gives {name} in {units!r}, and the grids before it in {earlier!r}. "
                    "Import them separately."
                )
            variable.frames.append(pd.DataFrame(values, times, wells.index))
            variable.spans += [] if span is None else [span]
    if not found:
        raise AmbiguousError(source, f"There is no variable {picked[0]!r}.", "value_column", list(usable))


def _times(grid: xr.Dataset, time: str) -> tuple[pd.DatetimeIndex, pd.Timedelta | None]:
    """Each step's date, and the length of a step where the file gives bounds."""

    def dates(values: np.ndarray) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(
            values if values.dtype.kind == "M" else [value.isoformat() for value in values]
        )

    bounds = grid[time].attrs.get("bounds") or grid[time].encoding.get("bounds")
    if bounds not in grid or grid[bounds].dtype.kind not in "MO":
        return dates(grid[time].to_numpy()), None
    start, end = (dates(edge) for edge in grid[bounds].to_numpy().reshape(-1, 2).T)
    span = (end - start).median()
    # A month is labelled by its middle, since GRACE's months begin on any day.
    return (start + (end - start) / 2 if span > 20 * DAY else start), span if span > pd.Timedelta(0) else None


def _cells(
    source: str, grid: xr.Dataset, wells: pd.DataFrame, options: Options
) -> tuple[tuple[str, str], np.ndarray, np.ndarray]:
    """The two spatial dimensions, each well's (row, column) on them, and whether it is in the grid."""
    names = {str(name).lower(): grid[name] for name in grid.variables}
    lon, lat = (
        next((names[name] for name in spellings if name in names), None)
        for spellings in (("lon", "longitude"), ("lat", "latitude"))
    )
    east, north = wells["lon"].to_numpy(), wells["lat"].to_numpy()
    if lon is not None and lat is not None and lon.ndim == 2:
        return _curved_cells(lon, lat.transpose(*lon.dims), east, north)
    period = 360.0
    if lon is None or lat is None:
        mappings = [
            data.attrs for data in names.values() if {"grid_mapping_name", "crs_wkt"} & set(data.attrs)
        ]
        lon, lat = names.get("x"), names.get("y")
        if lon is None or lat is None:
            raise InputError(f"{source} has no lon and lat, or x and y. Export it on a regular grid.")
        if not (options.crs or mappings):
            raise AmbiguousError(source, "Which coordinate system is it in? Give its EPSG code.", "crs")
        crs = check_crs(options.crs) if options.crs else CRS.from_cf(mappings[0])
        east, north = Transformer.from_crs(4326, crs, always_xy=True).transform(east, north)
        if lon.attrs.get("units") == "km":
            east, north = east / 1000, north / 1000
        period = 360.0 if crs.is_geographic else 0.0
    if lon.ndim != 1 or lon.dims == lat.dims or max(lon.size, lat.size) < 2:
        raise InputError(f"{source} is not a grid of several cells. Export its series as a table.")
    size = max(np.abs(np.diff(axis)).min(initial=np.inf) if axis.size > 1 else 0 for axis in (lon, lat))
    (row, in_rows), (column, in_columns) = (
        _nearest(lat.to_numpy(), north, 0.0, size),
        _nearest(lon.to_numpy(), east, period, size),
    )
    return (str(lat.dims[0]), str(lon.dims[0])), np.column_stack([row, column]), in_rows & in_columns


def _nearest(
    axis: np.ndarray, places: np.ndarray, period: float, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest cell along one axis, and whether the place is within it. Longitudes wrap."""
    centres, places = axis.astype(float), np.nan_to_num(places, posinf=1e30, neginf=-1e30)
    if period:
        centres, places = centres % period % period, places % period % period
    distance, index = KDTree(centres[:, None], boxsize=period or None).query(places[:, None])
    width = np.median(np.abs(np.diff(axis))) if len(axis) > 1 else size
    return index, distance <= width * 0.505


def _curved_cells(
    lon: xr.DataArray, lat: xr.DataArray, east: np.ndarray, north: np.ndarray
) -> tuple[tuple[str, str], np.ndarray, np.ndarray]:
    def on_sphere(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        lon, lat = np.radians(lon.astype(float)), np.radians(lat.astype(float))
        return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)

    centres = on_sphere(lon.to_numpy(), lat.to_numpy())
    diagonal = np.nanmedian(np.linalg.norm(centres[1:, 1:] - centres[:-1, :-1], axis=-1))
    distance, index = KDTree(np.nan_to_num(centres).reshape(-1, 3)).query(on_sphere(east, north))
    cells = np.column_stack(np.unravel_index(index, lon.shape))
    return (str(lon.dims[0]), str(lon.dims[1])), cells, distance <= diagonal * 0.51


def _sample(
    data: xr.DataArray, time: str, dims: tuple[str, str], cells: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """(times, wells), reading only the box around the wells, a few million cells at a time."""
    values = np.full((data.sizes[time], len(cells)), np.nan)
    if not inside.any():
        return values
    low, high = cells[inside].min(axis=0), cells[inside].max(axis=0) + 1
    box = data.isel({dim: slice(first, last) for dim, first, last in zip(dims, low, high, strict=True)})
    rows, columns = (cells[inside] - low).T
    steps = max(1, CELLS_AT_ONCE // int(np.prod(high - low)))
    for start in range(0, len(values), steps):
        block = box.isel({time: slice(start, start + steps)}).load()
        # ERA5 keeps its final and preliminary months on an axis of their own, one of them empty.
        block = block.max([dim for dim in block.dims if dim not in (time, *dims)], skipna=True)
        values[start : start + steps, inside] = block.transpose(time, *dims).to_numpy()[:, rows, columns]
    # Fill values that the file does not declare.
    return np.where((np.abs(values) > 1e19) | np.isin(values, (-9999, -999, -99999)), np.nan, values)


def _sample_around(
    data: xr.DataArray, time: str, dims: tuple[str, str], cells: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """The mean of the 3 by 3 cells around each well (Gomez et al., 2024), where its own cell has a value."""
    around = (cells[:, None] + np.array(list(np.ndindex(3, 3))) - 1).reshape(-1, 2)
    on_grid = ((around >= 0) & (around < [data.sizes[dim] for dim in dims])).all(axis=1)
    values = _sample(data, time, dims, around, on_grid & inside.repeat(9)).reshape(-1, len(cells), 9)
    means = np.nansum(values, axis=-1) / np.maximum(np.isfinite(values).sum(axis=-1), 1)
    return np.where(np.isnan(values[..., 4]), np.nan, means)


def _names(variables: dict[str, Variable], options: Options, part: Part) -> dict[str, str]:
    """The study's name for each variable."""
    if options.name:
        if len(variables) > 1:
            raise AmbiguousError(
                part.source, "Which variable gets that name?", "value_column", list(variables)
            )
        return dict.fromkeys(variables, options.name)
    names = {source: source for source in variables}
    spelled = {source.lower(): source for source in variables}
    for name, known in KNOWN.items():
        found = [spelled[source] for source in known.split("|") if source in spelled]
        names |= dict.fromkeys(found[:1], name)
    return names


def _series(variable: Variable, name: str, options: Options, part: Part) -> pd.DataFrame:
    """(dates, wells) on days or longer steps, labelled by their first day."""
    frame = pd.concat(variable.frames).groupby(level=0).mean()
    step = pd.Series(variable.spans or frame.index.diff()[1:], dtype="m8[us]").median()
    monthly = 20 * DAY < step < 40 * DAY
    if monthly:
        frame = frame.groupby(frame.index.to_period("M").start_time).mean()
    units = str(variable.attrs.get("units", ""))
    total = name in ("precipitation_mm", "evaporation_mm")
    if name == "temperature_c":
        unit = stated(terms.TEMPERATURES, units.replace("°", " ")) or options.temperature_unit
        if unit is None:
            raise AmbiguousError(part.source, f"What unit is {variable.name} in?", "temperature_unit", "cfk")
        frame[:] = celsius(frame.to_numpy(), unit)
    elif total:
        seconds = (
            frame.index.days_in_month * 86400.0
            if monthly
            else np.full(len(frame), step / pd.Timedelta(seconds=1))
        )
        frame = _millimetres(frame, variable, np.asarray(seconds), options, part)
        if np.isnan(seconds).any() and frame.isna().all(axis=None):
            raise InputError(f"{part.source} has one date and no time bounds. Import its neighbours with it.")
    days = frame.groupby(frame.index.normalize())
    if not step < DAY:
        return days.mean()
    # A day with part of its total missing is missing.
    return (days.sum() if total else days.mean()).where(days.count() >= round(DAY / step))


def _millimetres(
    frame: pd.DataFrame, variable: Variable, seconds: np.ndarray, options: Options, part: Part
) -> pd.DataFrame:
    """Millimetres per step, from a rate or an amount."""
    units = re.sub(r"[*^]", "", str(variable.attrs.get("units", "")).lower().replace("²", "2"))
    rate = re.search(r"/\s*(s|hr?|hour|d|day)\b|\b(s|hr?|hour|d|day)-1", units)
    per = SECONDS[rate[1] or rate[2]] if rate else None
    if re.match(r"w\W*m", units):
        factor, per = 1 / LATENT_HEAT_J_KG, 1
    elif re.match(r"kg\W*m", units):
        factor = 1.0
    elif (unit := stated(terms.LENGTHS, units.split("/")[0]) or options.unit) in METRES:
        factor = METRES[unit] * 1000
    else:
        raise AmbiguousError(
            part.source, f"What unit is {variable.name} in?", "unit", ("mm", "cm", "m", "in")
        )
    # ECMWF's amounts are in metres, count downward as positive, and do not say over how long.
    if per is None and says("^m", units):
        frame = -frame if variable.name.lower() in ("e", "pev") else frame
        if options.per is None and seconds[0] == 3600:
            frame = _hourly_amounts(frame)
        elif options.per is None and not seconds[0] > 20 * 86400:
            question = f"Is {variable.name} an amount per hour, per day, or per step of the file?"
            raise AmbiguousError(part.source, question, "per", ("hour", "day", "step"))
        elif options.per is None:
            per = 86400
            part.notes.append(
                f"{variable.name} is read as metres a day, as in ERA5's monthly means (see --per)."
            )
    per = SECONDS.get(options.per or "", per)
    return frame.mul(seconds / per, axis=0) * factor if per else frame * factor


def _hourly_amounts(frame: pd.DataFrame) -> pd.DataFrame:
    """Each hour's amount, labelled by its start. ERA5-Land keeps a running total from midnight."""
    frame = frame.set_axis(frame.index - HOUR).asfreq("h")
    later = frame.index.hour > 0
    change = frame.diff()[later]
    running = (change < 0).sum(axis=None) < 0.02 * (change > 0).sum(axis=None)
    if running or change.abs().sum(axis=None) < 0.12 * frame.abs().sum(axis=None):
        frame[later] = change
    return frame
