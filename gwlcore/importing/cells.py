"""The cell of a grid that holds each well, and its values."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS, Transformer
from scipy.spatial import KDTree

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.attributes import is_fill
from gwlcore.importing.options import Options
from gwlcore.importing.places import check_crs

CELLS_AT_ONCE = 20_000_000


def find_cells(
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
    row, in_rows = _nearest(lat.to_numpy(), north, 0.0, size)
    column, in_columns = _nearest(lon.to_numpy(), east, period, size)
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


def sample(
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
    return np.where(is_fill(values), np.nan, values)


def sample_around(
    data: xr.DataArray, time: str, dims: tuple[str, str], cells: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """The mean of the 3 by 3 cells around each well (Gomez et al., 2024), where its own cell has a value."""
    around = (cells[:, None] + np.array(list(np.ndindex(3, 3))) - 1).reshape(-1, 2)
    on_grid = ((around >= 0) & (around < [data.sizes[dim] for dim in dims])).all(axis=1)
    values = sample(data, time, dims, around, on_grid & inside.repeat(9)).reshape(-1, len(cells), 9)
    means = np.nansum(values, axis=-1) / np.maximum(np.isfinite(values).sum(axis=-1), 1)
    return np.where(np.isnan(values[..., 4]), np.nan, means)
