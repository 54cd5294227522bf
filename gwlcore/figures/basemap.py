"""The offline base map: water, rivers, borders and towns around a study."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import pandas as pd
import shapely

from gwlcore.figures.maps import Bounds
from gwlcore.paths import ASSETS

CREDIT = "Natural Earth, GeoNames"
TILE_DEGREES = 10
MOST_TOWNS = 600
COLOURS = {"water": "#6aa9d2", "rivers": "#6aa9d2", "provinces": "#8a96a0", "borders": "#7d8b96"}


@dataclass(frozen=True)
class BaseMap:
    outlines: dict[str, shapely.Geometry]
    """By the keys of `COLOURS`. `water` is polygons, and the others are lines."""
    towns: pd.DataFrame
    """`name`, `lon`, `lat`, the largest first."""


@lru_cache(maxsize=8)
def base_map(bounds: Bounds) -> BaseMap:
    """What lies within `bounds` and well around them, so that a wide window has no bare edge."""
    west, south, east, north = bounds
    span = max(east - west, north - south)
    margin = max(1.25 * span, 0.5)
    box = (west - 3 * margin, south - margin, east + 3 * margin, north + margin)
    near = [
        ("west", ">", box[0] - TILE_DEGREES),
        ("west", "<", box[2]),
        ("south", ">", box[1] - TILE_DEGREES),
        ("south", "<", box[3]),
    ]
    tiles = pd.read_parquet(ASSETS / "basemap" / "outlines.parquet", filters=near)
    shapes = shapely.clip_by_rect(shapely.from_wkb(tiles["shape"]), *box)
    shapes, tile = shapely.get_parts(shapes, return_index=True)
    # Detail finer than a pixel at the first zoom only slows the browser, and less is needed far from the wells.
    tolerance = span / 600 + shapely.distance(shapes, shapely.box(*bounds)) / 150
    shapes = shapely.simplify(shapes, tolerance, preserve_topology=False)
    kinds = tiles["kind"].to_numpy()[tile]
    outlines = {
        kind: shapely.GeometryCollection(list(shapely.get_parts(shapes[kinds == kind]))) for kind in COLOURS
    }

    towns = pd.read_parquet(ASSETS / "basemap" / "towns.parquet")
    margin = max(span / 2, 0.1)
    inside = towns["lon"].between(west - margin, east + margin) & towns["lat"].between(
        south - margin, north + margin
    )
    return BaseMap(outlines, towns[inside].head(MOST_TOWNS))
