"""The ground that each well stands for: Thiessen's polygons, on a grid."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

CELLS = 64
"""Along the longer side of a region. Wells in one cell share its ground equally."""
BLOCKS = 12
"""Along that side too. Neighbours err together, so a band counts the wells of a block as one witness."""
REACH = 1.25
"""A well stands for ground up to this many even spacings away, so that a far outlier cannot take over."""
RIM = 0.05
"""Without zones, a region reaches this share of its width beyond its outermost wells."""
AREA_CELLS = 128
"""Across the region, each way, for measuring the ground that the wells cover."""


class Thiessen:
    """The region of some wells: their zones if all lie in one, or else the outline around them."""

    def __init__(self, study: Study, wells: np.ndarray) -> None:
        places = study.wells.iloc[wells]
        self.located = places["lon"].notna().to_numpy()
        self.cell, self.block = np.zeros(len(wells), int), BLOCKS**2 + np.arange(len(wells)) % BLOCKS**2
        self._inside, self.zones_m2, self._xy, self._region = (
            np.ones((1, 1), bool),
            0.0,
            np.zeros((0, 2)),
            None,
        )
        self._known: dict[bytes, np.ndarray] = {}
        if not self.located.any():
            return
        plane = Plane(places)
        xy = plane.metres(places)[self.located]
        outline = shapely.convex_hull(shapely.linestrings(np.vstack([xy, xy[:1]])))
        drawn, zones = shapely.Polygon(), set(places["zone"][self.located])
        if study.zones is not None and zones <= set(study.zones["name"]):
            drawn = study.zones[study.zones["name"].isin(zones)].to_crs(plane.crs).make_valid().union_all()
        region = drawn if drawn.area else outline.buffer(max(RIM * np.ptp(xy, axis=0).max(), 1))
        low, high = np.reshape(region.bounds, (2, 2))
        size = (high - low).max() / CELLS
        shape = np.ceil((high - low) / size).astype(int)
        east, north = (np.indices(tuple(shape)) + 0.5) * size + low[:, None, None]
        self._inside = shapely.contains_xy(region, east, north)
        cells = ((xy - low) // size).astype(int).clip(0, shape - 1)
        self._inside[*cells.T] = True
        self.cell[self.located] = cells @ [shape[1], 1]
        # Numbered back and forth, so that blocks with successive numbers are neighbours.
        column, row = (cells * BLOCKS // CELLS).T
        self.block[self.located] = column * BLOCKS + np.where(column % 2, BLOCKS - 1 - row, row)
        self.zones_m2, self._xy, self._region = drawn.area, xy, region if outline.area else None

    @cached_property
    def area_m2(self) -> float:
        """That of the zones, or else the ground within the wells' `usual_reach`, which leaves out the land between
        clusters of wells. NaN without positions that enclose any."""
        if self.zones_m2 or self._region is None:
            return self.zones_m2 or np.nan
        low, high = np.reshape(self._region.bounds, (2, 2))
        size = (high - low).max() / AREA_CELLS
        centres = low + size * (np.indices((AREA_CELLS, AREA_CELLS)).reshape(2, -1).T + 0.5)
        # Wells in one cell count once, or a network of nested piezometers would have no reach.
        reach = usual_reach(size * (self._xy // size))
        near = KDTree(self._xy).query(centres)[0] <= reach
        return float((near & shapely.contains_xy(self._region, *centres.T)).sum() * size**2)

    def shares(self, active: np.ndarray) -> np.ndarray:
        """Each well's share of the region while only the `active` ones are read. They add up to 1.

        A well without a position counts as much as the average well that has one.
        """
        placed, shares = active & self.located, active.astype(float)
        if placed.any():
            sharing = np.bincount(self.cell[placed], minlength=self._inside.size)
            ground = self._ground(sharing > 0)[self.cell[placed]] / sharing[self.cell[placed]]
            shares[placed] = ground / ground.mean()
        return shares / max(active.sum(), 1)

    def _ground(self, occupied: np.ndarray) -> np.ndarray:
        """For each cell with a well, how many of the region's cells are nearest to it."""
        if (key := occupied.tobytes()) not in self._known:
            shape = self._inside.shape
            distance, nearest = distance_transform_edt(~occupied.reshape(shape), return_indices=True)
            reached = self._inside & (distance <= REACH * np.sqrt(self._inside.sum() / occupied.sum()))
            owners = np.ravel_multi_index(tuple(nearest[:, reached]), shape)
            self._known[key] = np.bincount(owners, minlength=occupied.size)
        return self._known[key]


def usual_reach(xy: np.ndarray) -> float:
    """How far most wells are from their third-nearest neighbour, in metres. Around evenly scattered wells, that
    leaves 1% of the ground out of reach."""
    distinct = np.unique(xy, axis=0)
    return float(np.quantile(KDTree(distinct).query(distinct, k=[min(4, len(distinct))])[0], 0.8))


def area_shares(study: Study, wells: np.ndarray) -> np.ndarray:
    """(wells,) weights for a regional mean of one number per well, such as a what-if's effect."""
    return Thiessen(study, wells).shares(np.ones(len(wells), bool))
