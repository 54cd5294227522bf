"""What a map shows, apart from how it is drawn: `deck` draws it live, and the report with folium."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from gwlcore.figures.scales import Classes, Scale
from gwlcore.figures.theme import rgb
from gwlcore.views.text import counted, number

if TYPE_CHECKING:
    import geopandas as gpd

Bounds = tuple[float, float, float, float]
"""West, south, east and north, in degrees."""

SMALLEST_SPAN = 0.02
PUMP_COLOUR = "#7a459a"


@dataclass(frozen=True)
class Shapes:
    """Polygons, lines or points in longitude and latitude: zones, density areas, contours, pumps."""

    table: pd.DataFrame
    """A `geometry` column, and whichever columns are named below."""
    label: str | None = None
    """The column whose text is written on each shape."""
    colour: str = "#7d8b96"
    width: float = 1.2
    """Of a line in pixels, or the radius of a point."""
    fill: str | None = None
    """The column that `scale` turns into a fill."""
    scale: Scale | None = None
    """It joins the legend."""
    badge: bool = False
    """Write the label in a disc of `colour`, on top of its shape, where it hides no well."""
    fleeting: bool = False
    """They change with every move of a slider, so the live map sends them with the move."""

    def labels(self) -> pd.DataFrame:
        """`name`, `lon`, `lat`."""
        if self.label is None:
            return pd.DataFrame(columns=["name", "lon", "lat"])
        shapes = self.table["geometry"].to_numpy()
        points = (
            [_top(shape) for shape in shapes]
            if self.badge and len(shapes)
            else shapely.point_on_surface(shapes)
        )
        names = self.table[self.label].astype(str).to_numpy()
        return pd.DataFrame({"name": names, "lon": shapely.get_x(points), "lat": shapely.get_y(points)})


@dataclass(frozen=True)
class Surface:
    """A grid that is regular in longitude and latitude. NaN is left clear."""

    values: np.ndarray
    """(latitudes, longitudes), both ascending."""
    lon: np.ndarray
    lat: np.ndarray
    scale: Scale
    contours: int = 0
    """About how many contour lines to draw."""
    relief: tuple[float, float] | None = None
    """Draw in 3-D, with these values at the floor and at the top. Hold them fixed while a slider moves."""
    opacity: float = 0.8

    @property
    def bounds(self) -> Bounds:
        """The outer edges of the cells."""
        half_x, half_y = (self.lon[1] - self.lon[0]) / 2, (self.lat[1] - self.lat[0]) / 2
        return self.lon[0] - half_x, self.lat[0] - half_y, self.lon[-1] + half_x, self.lat[-1] + half_y

    def pixels(self, mercator: bool = True) -> np.ndarray:
        """RGBA rows from north to south. A flat map stretches a picture evenly in Mercator, not in latitude."""
        rows = np.arange(len(self.lat))
        if mercator:
            _, south, _, north = self.bounds
            low, high = np.arcsinh(np.tan(np.radians([south, north])))
            lat = np.degrees(np.arctan(np.sinh(low + (high - low) * (rows + 0.5) / len(rows))))
            rows = ((lat - south) / (north - south) * len(rows)).astype(int)
        palette = np.array([[*rgb(colour), 255] for colour in self.scale.palette], np.uint8)
        palette[0, 3] = 0
        return palette[self.scale.codes(self.values[rows[::-1]])]

    def png(self, mercator: bool = True) -> bytes:
        from PIL import Image

        file = io.BytesIO()
        Image.fromarray(self.pixels(mercator)).save(file, "PNG", compress_level=1)
        return file.getvalue()

    def contour_lines(self) -> Shapes:
        """Lines at round values, each labelled with its value."""
        from contourpy import contour_generator

        tracer = contour_generator(self.lon, self.lat, np.ma.masked_invalid(self.values))
        rows = [
            (number(level, "g"), shapely.LineString(line))
            for level in round_levels(self.values, self.contours)
            for line in tracer.lines(level)
            if len(line) > 3
        ]
        return Shapes(
            pd.DataFrame(rows, columns=["level", "geometry"]), "level", "#55626c", 0.8, fleeting=True
        )


@dataclass(frozen=True)
class WellMap:
    wells: pd.DataFrame
    """Indexed by `well_id`, with `lon` and `lat`. Wells without a position are left off the map."""
    values: pd.Series
    """What colours each well, by `well_id`. Its name is the column's name in a download."""
    scale: Scale
    details: pd.DataFrame | None = None
    """More lines for the tooltip and the download, by `well_id`: a column for each."""
    zones: gpd.GeoDataFrame | None = None
    surface: Surface | None = None
    shapes: list[Shapes] = field(default_factory=list)
    frame: Bounds | None = None
    """What to show at first. By default, all the wells and zones."""

    @cached_property
    def located(self) -> pd.DataFrame:
        return self.wells[["lon", "lat"]].dropna()

    @cached_property
    def bounds(self) -> Bounds:
        return self.frame or bounds_of(self.wells, self.zones)

    def table(self) -> pd.DataFrame:
        """Everything that the map says of each well, located or not."""
        shown = self.values.rename(self.values.name or self.scale.title).to_frame()
        if self.details is not None:
            shown = shown.join(self.details.drop(columns=shown.columns, errors="ignore"))
        return shown.reindex(self.wells.index)

    def outlines(self) -> list[Shapes]:
        """Zones, contours and the other shapes, from the bottom up."""
        zones = [] if self.zones is None else [Shapes(self.zones, "name")]
        flat = self.surface is not None and self.surface.contours and not self.surface.relief
        return [*zones, *([self.surface.contour_lines()] if self.surface and flat else []), *self.shapes]

    def legend(self) -> str:
        """HTML for every scale on the map."""
        codes = self.scale.codes(self.values.reindex(self.located.index))
        legends = [self.scale.legend(with_missing=bool((codes == 0).any()))]
        for layer in (self.surface, *self.shapes):
            if layer and layer.scale and layer.scale != self.scale:
                legends.append(layer.scale.legend())
        if missing := len(self.wells) - len(self.located):
            legends.append(f"<div>{counted(missing, 'well')} with no position, not drawn</div>")
        return "".join(dict.fromkeys(legends))


def pump_shapes(pumps: pd.DataFrame) -> Shapes | None:
    """A small dot for each pump that has a position, if any does."""
    places = pumps[["lon", "lat"]].dropna().to_numpy(float)
    if not len(places):
        return None
    key = Classes("", {counted(len(places), "pump"): PUMP_COLOUR})
    radius = float(np.clip(40 / np.sqrt(len(places)), 0.5, 2.5))
    return Shapes(
        pd.DataFrame({"geometry": [shapely.multipoints(places)]}), None, PUMP_COLOUR, radius, scale=key
    )


def _top(shape: shapely.Geometry) -> shapely.Point:
    corners = shapely.get_coordinates(shape)
    return shapely.Point(corners[corners[:, 1].argmax()])


def bounds_of(wells: pd.DataFrame, zones: gpd.GeoDataFrame | None = None) -> Bounds:
    corners = np.array([wells["lon"], wells["lat"]], float)
    corners = corners.compress(np.isfinite(corners).all(axis=0), axis=1)
    if zones is not None and len(zones):
        corners = np.hstack([corners, zones.total_bounds.reshape(2, 2).T])
    if not corners.size:
        return -180, -60, 180, 75
    low, high = corners.min(axis=1), corners.max(axis=1)
    margin = np.maximum(SMALLEST_SPAN - (high - low), 0) / 2
    (west, south), (east, north) = (low - margin).tolist(), (high + margin).tolist()
    return west, south, east, north


def round_levels(values: np.ndarray, count: int) -> np.ndarray:
    """At most about `count` multiples of 1, 2 or 5 times a power of ten, within the values' range."""
    known = values[np.isfinite(values)]
    if not count or not len(known) or known.min() == known.max():
        return np.empty(0)
    wanted = (known.max() - known.min()) / count
    steps = 10.0 ** np.floor(np.log10(wanted)) * np.array([1, 2, 5, 10])
    step = steps[steps >= wanted][0]
    return np.arange(np.floor(known.min() / step) + 1, np.ceil(known.max() / step)) * step
