"""How densely an area is monitored, and where the dense areas are (Kunz et al. 2025)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely
from contourpy import contour_generator
from scipy.ndimage import gaussian_filter, map_coordinates

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.study.positions import Plane

if TYPE_CHECKING:
    import geopandas as gpd

FEWEST_POSITIONS = 3
FEWEST_IN_AREA = 3
DENSEST_SHARE = 0.4
"""By default, a high-density area is where the 40% of wells with the most neighbours are."""
UNIT_M2 = 1e9
"""Densities are in wells per 1,000 km²."""
CELLS_PER_BANDWIDTH = 6
MOST_CELLS = 1200
MARGIN_BANDWIDTHS = 4


@dataclass(frozen=True)
class Density:
    """A Gaussian kernel density of wells, on a square grid in metres."""

    plane: Plane
    points: pd.DataFrame
    """Easting and northing of the wells that have a position, by `well_id`."""
    bandwidth_m: float
    corner: np.ndarray
    cell_m: float
    grid: np.ndarray
    """(eastings, northings) wells per 1,000 km²."""

    @classmethod
    def of(cls, wells: pd.DataFrame, bandwidth_m: float | None = None) -> Density:
        """From `lon` and `lat`. Wells are binned and then smoothed, so time hardly follows their number."""
        plane, points = _positions(wells)
        least, usual, most = _bandwidths(points)
        bandwidth = usual if bandwidth_m is None else bandwidth_m
        if not least <= bandwidth <= most:
            raise InputError(f"For these wells, give a bandwidth from {least:,.0f} to {most:,.0f} m.")
        corner = points.min().to_numpy() - MARGIN_BANDWIDTHS * bandwidth
        span = points.max().to_numpy() + MARGIN_BANDWIDTHS * bandwidth - corner
        cell = max(bandwidth / CELLS_PER_BANDWIDTH, span.max() / MOST_CELLS)
        counts = _binned((points.to_numpy() - corner) / cell, (span / cell).astype(int) + 2)
        # Binning and reading back each blur by a sixth of a squared cell, which the kernel leaves out.
        smooth = gaussian_filter(counts, np.sqrt((bandwidth / cell) ** 2 - 1 / 3), mode="constant")
        return cls(plane, points, bandwidth, corner, cell, smooth * UNIT_M2 / cell**2)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The density at (n, 2) eastings and northings."""
        return map_coordinates(self.grid, ((points - self.corner) / self.cell_m).T, order=1)

    def at_wells(self) -> pd.Series:
        return pd.Series(self.at(self.points.to_numpy()), self.points.index, name="wells_per_1000_km2")

    def areas(self, share: float = DENSEST_SHARE) -> tuple[gpd.GeoDataFrame, pd.Series]:
        """The areas that hold the densest `share` of wells, and the area of each well inside one.

        The table has `area` (1 has the most wells), `wells`, `size_km2` and a polygon in WGS84.
        """
        import geopandas as gpd

        if not 0 < share <= 1:
            raise InputError(f"The share of wells in dense areas is {share}. Give one above 0, up to 1.")
        # Just below the quantile, so that no well lies on an outline.
        polygons = self._above(0.995 * self.at_wells().quantile(1 - share))
        around, rows = _inside(polygons, *self.points.to_numpy().T)
        counts = np.bincount(around, minlength=len(polygons))
        kept = np.argsort(-counts, kind="stable")[: (counts >= FEWEST_IN_AREA).sum()]
        numbers = pd.Series(np.arange(1, len(kept) + 1), kept)
        table = gpd.GeoDataFrame(
            {
                "area": numbers.to_numpy(),
                "wells": counts[kept],
                "size_km2": shapely.area(polygons[kept]) / 1e6,
            },
            geometry=shapely.transform(polygons[kept], self.plane.degrees, interleaved=False),
            crs=4326,
        )
        return table, pd.Series(around, self.points.index[rows], name="area").map(numbers).dropna().astype(
            int
        )

    def _above(self, level: float) -> np.ndarray:
        x, y = (self.corner[axis] + self.cell_m * np.arange(self.grid.shape[axis]) for axis in (0, 1))
        outlines = contour_generator(x, y, self.grid.T, fill_type="OuterOffset").filled(level, np.inf)
        rings = (np.split(points, offsets[1:-1]) for points, offsets in zip(*outlines, strict=True))
        return np.array([shapely.Polygon(shell, holes) for shell, *holes in rings], object)


def has_density(wells: pd.DataFrame) -> bool:
    return len(wells[["lon", "lat"]].dropna().drop_duplicates()) >= FEWEST_POSITIONS


def bandwidths(wells: pd.DataFrame) -> tuple[float, float, float]:
    """The least, the default and the greatest bandwidth for these wells, in metres."""
    return _bandwidths(_positions(wells)[1])


def _positions(wells: pd.DataFrame) -> tuple[Plane, pd.DataFrame]:
    if not has_density(wells):
        raise UnsupportedError(
            f"Well density needs {FEWEST_POSITIONS} distinct positions. Add lon and lat to the wells table."
        )
    plane = Plane(wells)
    return plane, pd.DataFrame(plane.metres(wells), wells.index, ["easting", "northing"]).dropna()


def _bandwidths(points: pd.DataFrame) -> tuple[float, float, float]:
    distinct = points.drop_duplicates()
    extent = max(float((distinct.max() - distinct.min()).max()), 10.0)
    # The middle 80% keeps one misplaced well from setting the scale; 2.56 turns it into a deviation.
    spread = np.sqrt((((distinct.quantile(0.9) - distinct.quantile(0.1)) / 2.56) ** 2).mean())
    # Half of Scott's rule, which assumes one bell and so merges the clusters of a real network.
    usual = 0.5 * spread * len(distinct) ** (-1 / 6)
    least, usual, most = (float(f"{metres:.2g}") for metres in (2 * extent / MOST_CELLS, usual, extent))
    return least, max(least, usual), most


def _inside(polygons: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(2, pairs): a polygon, and a point inside it. Making geometries of the points would take far longer."""
    pairs = [np.empty((2, 0), int)]
    for number, polygon in enumerate(polygons):
        west, south, east, north = polygon.bounds
        near = np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north))
        rows = near[shapely.contains_xy(polygon, x[near], y[near])]
        pairs.append(np.array([np.full(len(rows), number), rows]))
    return np.hstack(pairs)


def _binned(cells: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Each point is shared among the four nodes around it, by nearness."""
    counts, below = np.zeros(shape), cells.astype(int)
    for step in np.ndindex(2, 2):
        nodes = below + step
        np.add.at(counts, tuple(nodes.T), (1 - np.abs(cells - nodes)).prod(axis=1))
    return counts
