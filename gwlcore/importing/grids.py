"""NetCDF grids, recorded or forecast, sampled in the cell that holds each well."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from gwlcore.errors import InputError
from gwlcore.files.limits import ROWS, check_limit
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.cells import find_cells, sample, sample_around
from gwlcore.importing.grid_series import DAY, Variable, extreme_of, study_series
from gwlcore.importing.options import Part
from gwlcore.importing.stations import at_wells, located_wells

WINDOWS = sys.platform == "win32"
MEMBER_AXES = ("number", "member", "realization", "ens", "ensemble", "ensemble_member")
Found = dict[str | None, dict[str, Variable]]
"""By member, or None in a record, and then by name."""


def sample_grids(paths: Sequence[Path], wells: pd.DataFrame, part: Part) -> None:
    """Drivers at the wells. A grid with several members is a forecast."""
    located = located_wells(wells, part)
    found: Found = defaultdict(dict)
    for path in paths:
        try:
            # On Windows, netCDF4 cannot open a path with accents or other scripts in it.
            opened = path.read_bytes() if WINDOWS and not str(path.resolve()).isascii() else path
            with xr.open_dataset(opened, engine="netcdf4", decode_cf=False) as raw:
                _gather(path.name, _decoded(raw), located, part, found)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{path.name} cannot be read as a NetCDF grid ({error}). Download it again."
            ) from error
    part.understood = {"Table": part.kind, **part.understood}
    members = {member: study_series(variables, part) for member, variables in found.items()}
    frames = [frame for series in members.values() for frame in series.values()]
    # A coarse forecast may have all the wells in one cell, and is then stored once.
    shared = part.kind == "forecast" and all(
        frame.eq(frame.iloc[:, 0], axis=0).all(axis=None) for frame in frames
    )
    tables = []
    for member, series in members.items():
        series = {name: frame.iloc[:, :1] for name, frame in series.items()} if shared else series
        rows = at_wells(series, "outside the grid or in an empty cell", part)
        tables.append(rows if member is None else rows.assign(member=member))
    rows = pd.concat(tables, ignore_index=True)
    if shared:
        rows["well_id"] = pd.Series(dtype="str")
        part.understood["Ids"] = "none: the wells lie in one cell, which serves all"
        part.notes.clear()
    if len(members) > 1:
        part.understood["Members"] = f"{len(members):,}"
    part.tables[part.kind] = rows


def _decoded(raw: xr.Dataset) -> xr.Dataset:
    for variable in raw.variables.values():
        # Some GRACE files spell it with a capital.
        if "Units" in variable.attrs:
            variable.attrs.setdefault("units", variable.attrs["Units"])
    return xr.decode_cf(raw, decode_timedelta=False)


def _gather(source: str, grid: xr.Dataset, wells: pd.DataFrame, part: Part, found: Found) -> None:
    options = part.options
    dims, cells, inside = find_cells(source, grid, wells, options)
    grid, time = _with_time_axis(source, grid, dims)
    times, span = _times(grid, time)
    axis = next((name for name in MEMBER_AXES if name in grid.dims or name in grid.coords), None)
    if axis and grid.sizes.get(axis, 1) > 1:
        if options.table == "drivers":
            raise InputError(
                f"{source} has {grid.sizes[axis]} members, as a forecast does. Use --table forecast."
            )
        part.kind = "forecast"
    elif part.kind != "forecast":
        axis = None
    wanted = {*dims, *grid[time].dims}
    usable = {
        str(name): data
        for name, data in grid.data_vars.items()
        if data.dtype.kind in "fiu" and wanted <= set(data.dims)
        if all(size == 1 or dim in (*wanted, "expver", axis) for dim, size in data.sizes.items())
    }
    picked = options.value_column.split(",") if options.value_column else list(usable)
    if not picked:
        raise InputError(f"{source} has no variable of time and place alone. Export one layer at a time.")
    members = [None] if axis is None else [str(member) for member in np.atleast_1d(grid[axis])]
    check_limit(source, len(members) * len(times) * len(wells), 5 * ROWS, "values at the wells")
    for name in (name for name in picked if name in usable):
        data, key = usable[name], extreme_of(name, usable[name].attrs) or name
        for at, member in enumerate(members):
            one = data.isel({axis: at}) if axis in data.dims else data
            values = (sample_around if options.cells == "3x3" else sample)(
                one, str(grid[time].dims[0]), dims, cells, inside
            )
            variable = found[member].setdefault(key, Variable(name, data.attrs))
            if (units := str(data.attrs.get("units", ""))) != variable.units:
                raise InputError(
                    f"{source} gives {name} in {units!r}, and the grids before it in {variable.units!r}. "
                    "Import them separately."
                )
            variable.frames.append(pd.DataFrame(values, times, wells.index)[times.notna()])
            variable.spans += [] if span is None else [span]
            variable.model_calendar = grid[time].dtype.kind == "O"
    if grid[time].dtype.kind == "O":
        part.understood["Calendar"] = f"{grid[time].dt.calendar}; a day that it lacks repeats the day before"
    if not found:
        raise AmbiguousError(source, f"There is no variable {picked[0]!r}.", "value_column", list(usable))


def _with_time_axis(source: str, grid: xr.Dataset, dims: tuple[str, str]) -> tuple[xr.Dataset, str]:
    """The grid, and the name of its dates. A forecast also has the one date on which it was made."""
    names = ("valid_time", "time", *grid.dims)
    found = [
        str(name)
        for name in names
        if name in grid and grid[name].dtype.kind in "MO" and name not in MEMBER_AXES
    ]
    if not found:
        raise InputError(f"{source} has no time axis. For a static layer, import it as a GeoTIFF.")
    time = max(found, key=lambda name: grid[name].size)
    if grid[time].ndim > 1:
        grid = grid.squeeze([dim for dim in grid[time].dims if grid.sizes[dim] == 1 and dim not in dims])
    if grid[time].ndim > 1:
        raise InputError(f"{source} holds forecasts from several dates. Download only the latest.")
    return (grid.expand_dims(time) if grid[time].ndim == 0 else grid), time


def _times(grid: xr.Dataset, time: str) -> tuple[pd.DatetimeIndex, pd.Timedelta | None]:
    """Each step's date, and the length of a step where the file gives bounds."""

    def dates(values: np.ndarray) -> pd.DatetimeIndex:
        # A model's 30 February is no date.
        written = values if values.dtype.kind == "M" else [value.isoformat() for value in values]
        return pd.DatetimeIndex(pd.to_datetime(written, format="ISO8601", errors="coerce"))

    bounds = grid[time].attrs.get("bounds") or grid[time].encoding.get("bounds")
    if bounds not in grid or grid[bounds].dtype.kind not in "MO":
        return dates(grid[time].to_numpy()), None
    start, end = (dates(edge) for edge in grid[bounds].to_numpy().reshape(-1, 2).T)
    span = (end - start).median()
    # A month is labelled by its middle, since GRACE's months begin on any day.
    return (start + (end - start) / 2 if span > 20 * DAY else start), span if span > pd.Timedelta(0) else None
