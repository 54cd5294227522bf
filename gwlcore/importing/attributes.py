"""Static attributes of the wells, from rasters and vector layers around them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyproj import Geod, Transformer

from gwlcore.errors import InputError
from gwlcore.files.layers import read_layer
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import Options, Part
from gwlcore.importing.places import check_crs
from gwlcore.importing.stations import located_wells
from gwlcore.study.positions import Plane

RASTER_SUFFIXES = (".tif", ".tiff")
WINDOW_CELLS = 200
"""A finer raster is sampled at this many cells across the circle."""
FILLS = (-999, -999.9, -9999, -9999.9, -99999, -32767, -32768, 32767, 65535, -2147483648)
EARTH = Geod(ellps="WGS84")


def read_attribute(path: Path, wells: pd.DataFrame, options: Options, part: Part) -> None:
    """One new column of the wells table."""
    located = located_wells(wells, part)
    sample = _from_raster if path.suffix.lower() in RASTER_SUFFIXES else _from_layer
    statistic, values = sample(path, located, options)
    values = values.reindex(located.index)
    if values.isna().all():
        raise InputError(f"{path.name} covers none of the wells. Check their positions and its area.")
    if values.isna().any():
        part.notes.append(f"No value for wells outside the layer: {', '.join(values.index[values.isna()])}.")
    if statistic == "majority" and values.dtype.kind in "fiu":
        # As text, so that models take the codes as categories.
        values = values.dropna().map("class-{:.12g}".format).astype("str")
    name = f"{path.stem}_distance_m" if statistic == "distance" else options.value_column or path.stem
    name = options.name or name
    part.tables["wells"] = values.rename(name).rename_axis("well_id").reset_index().round(6)
    within = "to the nearest feature" if statistic == "distance" else f"within {options.radius_m:g} m"
    part.understood["Attribute"] = f"{name}: the {statistic} {within}"


def is_fill(values: np.ndarray) -> np.ndarray:
    """True for what marks an empty cell, in a file that does not declare it."""
    return (np.abs(values) > 1e19) | np.isin(
        values.clip(-1e19, 1e19).astype(np.float32), np.array(FILLS, np.float32)
    )


def _from_raster(path: Path, wells: pd.DataFrame, options: Options) -> tuple[str, pd.Series]:
    import rasterio
    from rasterio.errors import RasterioError

    try:
        with rasterio.open(path, driver="GTiff") as raster:
            statistic = options.statistic or ("mean" if raster.dtypes[0].startswith("float") else None)
            if statistic not in ("mean", "majority"):
                question = "Are its values quantities, to average, or classes, to take the commonest of?"
                raise AmbiguousError(path.name, question, "statistic", ("mean", "majority"))
            if raster.crs is None and options.crs is None:
                raise AmbiguousError(
                    path.name, "Which coordinate system is it in? Give its EPSG code.", "crs"
                )
            project = Transformer.from_crs(4326, raster.crs or check_crs(options.crs or ""), always_xy=True)
            values = []
            for lon, lat in wells.itertuples(index=False):
                cells = _cells_around(raster, project, lon, lat, options.radius_m)
                if not len(cells):
                    values.append(np.nan)
                elif statistic == "mean":
                    values.append(cells.mean() * raster.scales[0] + raster.offsets[0])
                else:
                    classes, counts = np.unique(cells, return_counts=True)
                    values.append(classes[counts.argmax()])
    except RasterioError as error:
        raise InputError(f"{path.name} cannot be read as a GeoTIFF ({error}). Export it again.") from error
    return statistic, pd.Series(values, wells.index, float)


def _cells_around(raster: Any, project: Transformer, lon: float, lat: float, radius_m: float) -> np.ndarray:
    """Valid cells with their centre within the radius; the well's own cell if the cells are larger."""
    from rasterio.windows import Window

    east, north, _ = EARTH.fwd([lon] * 3, [lat] * 3, [0, 90, 0], [0, *[max(radius_m, 0.01)] * 2])
    x, y = project.transform(np.array(east), np.array(north))
    if project.target_crs and project.target_crs.is_geographic and raster.bounds.right > 180:
        x = x % 360
    # The well, and points one radius east and north of it, in columns and rows.
    centre, *rim = np.column_stack(~raster.transform @ (x, y))
    size = np.array([raster.width, raster.height])
    if not ((centre >= 0) & (centre < size)).all():
        return np.empty(0)
    axes = np.column_stack(rim) - centre[:, None]
    reach = np.linalg.norm(axes, axis=1)
    low, high = np.floor(np.maximum(centre - reach, 0)), np.minimum(np.floor(centre + reach) + 1, size)
    shape = np.minimum(high - low, WINDOW_CELLS).astype(int)
    cells = raster.read(1, window=Window(*low, *(high - low)), out_shape=tuple(shape[::-1]), masked=True)
    offsets = [
        low[at] + (np.arange(shape[at]) + 0.5) * (high - low)[at] / shape[at] - centre[at] for at in (0, 1)
    ]
    radii = np.linalg.norm(np.stack(np.meshgrid(*offsets), axis=-1) @ np.linalg.inv(axes).T, axis=-1)
    values = np.ma.masked_invalid(cells[radii <= max(1, radii.min())].astype(float)).compressed()
    return values[~is_fill(values)]


def _from_layer(path: Path, wells: pd.DataFrame, options: Options) -> tuple[str, pd.Series]:
    import geopandas as gpd

    plane = Plane(wells)
    features = read_layer(path, crs=options.crs).to_crs(plane.crs)
    features = features[features.geometry.notna() & ~features.is_empty]
    points = gpd.GeoSeries.from_xy(*plane.metres(wells).T, index=wells.index, crs=plane.crs)
    column = options.value_column
    if options.statistic == "distance" or not (column or options.statistic):
        rows, nearest = features.sindex.nearest(points, return_all=False)
        lines = points.iloc[rows].shortest_line(features.geometry.iloc[nearest], align=False)
        # Measured on the ellipsoid, since the plane stretches far from its centre.
        ends = np.column_stack(plane.degrees(*lines.get_coordinates().to_numpy().T)).reshape(-1, 4)
        return "distance", pd.Series(EARTH.inv(*ends.T)[2], wells.index[rows]).round(1)
    fields = features.columns.drop(features.geometry.name).tolist()
    if column not in fields:
        raise AmbiguousError(path.name, "Which column holds the attribute?", "value_column", fields)
    kind = features[column].dtype.kind
    statistic = options.statistic or {"f": "mean", "i": None}.get(kind, "majority")
    if statistic is None or (statistic == "mean" and kind not in "fi"):
        question = f"Is {column!r} a number to average, or a class to take the commonest of?"
        raise AmbiguousError(path.name, question, "statistic", ("mean", "majority"))
    features = features[features[column].notna()]
    circles = points.buffer(max(options.radius_m, 0.01))
    rows, found = features.sindex.query(circles, predicate="intersects")
    pieces = circles.iloc[rows].intersection(features.make_valid().iloc[found], align=False)
    # Polygons count by area, lines by length, and points once each.
    weights = next((sizes for sizes in (pieces.area, pieces.length) if sizes.any()), pieces.area + 1)
    values = pd.Series(features[column].to_numpy()[found], weights.index)
    if statistic == "mean":
        return statistic, (values * weights).groupby(level=0).sum() / weights.groupby(level=0).sum()
    totals = weights.groupby([weights.index, values]).sum()
    return statistic, totals.groupby(level=0).idxmax().str[1].infer_objects()
