"""One aquifer's levels and effects between the wells, by kriging, and its cone of depression."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.ndimage import binary_closing
from scipy.spatial import KDTree

from gwlcore.diagnostics.thiessen import usual_reach
from gwlcore.errors import UnsupportedError
from gwlcore.hydrology.kriging import VARIOGRAM_FIELDS, kriging_weights
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.whatif import WhatIf
from gwlcore.study.aquifers import UNNAMED, located_wells, positions
from gwlcore.study.chunks import chunks
from gwlcore.study.positions import Plane
from gwlcore.study.study import SURFACE_POSITIONS, Study

CELLS_ACROSS = 80
DEGREE_M = 111_195.0
STEPS_AT_ONCE = 64


@dataclass(frozen=True)
class Grids:
    """(rows, columns) from south-west to north-east, in metres; NaN where wells are too far away."""

    baseline: np.ndarray
    scenario: np.ndarray
    effect: np.ndarray


class Surface:
    """Kriging weights are computed once, so each grid is one sparse product."""

    def __init__(
        self,
        whatif: WhatIf,
        aquifer: str = UNNAMED,
        cells: int = CELLS_ACROSS,
        answered: np.ndarray | None = None,
    ) -> None:
        """`answered` is a mask of the wells whose effects are kriged: by default, those with one of pumping."""
        study = whatif.study
        self.whatif, self.aquifer = whatif, aquifer
        self.wells = located_wells(study, aquifer)
        if positions(study, self.wells) < SURFACE_POSITIONS:
            named = f"aquifer {aquifer!r}" if aquifer else "this study"
            raise UnsupportedError(
                f"A surface needs wells at {SURFACE_POSITIONS} positions in one aquifer; "
                f"{named} has {positions(study, self.wells)}."
            )
        places = study.wells.iloc[self.wells]
        plane = Plane(places)
        xy = plane.metres(places)
        self.reach_m = max(usual_reach(xy), float(np.ptp(xy, axis=0).max()) / 30)
        """Cells farther than this from a well are masked."""
        self.lon, self.lat = _axes(places, self.reach_m, cells)
        """Centres of the columns and of the rows, ascending."""
        lon, lat = (axis.ravel() for axis in np.meshgrid(self.lon, self.lat))
        centres = plane.metres(pd.DataFrame({"lon": lon, "lat": lat}))
        self._shown = np.flatnonzero(self._near(xy, centres) & _in_zones(study, places, lon, lat))
        everywhere, centres = centres, centres[self._shown]
        cell_km2 = np.diff(self.lon[:2]) * np.diff(self.lat[:2]) * (DEGREE_M / 1000) ** 2
        self._cell_km2 = cell_km2 * np.cos(np.radians(lat[self._shown]))

        self._xy, self._centres = xy, centres
        responding = (whatif.why_no_number(Scenario(pumping=0)) == "").to_numpy()
        numbered = (responding if answered is None else answered)[self.wells]
        self._numbered = self.wells[numbered]
        self._effect_weights = sparse.csr_array((len(centres), len(self._numbered)))
        self._has_effect = np.zeros(len(centres), bool)
        if positions(study, self._numbered) >= SURFACE_POSITIONS:
            known = xy[numbered]
            # The variogram is that of pumping's effect, or else that of the levels' own swings.
            if responding[self._numbered].all():
                pattern = whatif.values(Scenario(pumping=0), self._numbered, [-1])
            else:
                pattern = (levels := self._some_levels(self._numbered)) - levels.mean(axis=1, keepdims=True)
            self._effect_weights = kriging_weights(known, pattern, centres)
            self._has_effect = self._near(known, everywhere)[self._shown]

    @cached_property
    def rim_m(self) -> float:
        """The contour that bounds the cone: the median of the record's mean surface."""
        steps = range(self.whatif.first, self.whatif.record)
        means = [self.whatif.baseline(0, part, steps).mean(axis=1) for part in chunks(self.wells, len(steps))]
        return float(np.nanmedian(self._level_weights @ np.concatenate(means)))

    @property
    def has_effect(self) -> bool:
        """False if too few of the aquifer's wells get a number: the scenario's grids are then empty."""
        return bool(self._has_effect.any())

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north edges."""
        across, up = (self.lon[1] - self.lon[0]) / 2, (self.lat[1] - self.lat[0]) / 2
        return self.lon[0] - across, self.lat[0] - up, self.lon[-1] + across, self.lat[-1] + up

    def grids(self, scenario: Scenario, step: int, effects: np.ndarray | None = None) -> Grids:
        """`effects`, one for each well of the study at this step, saves evaluating them again."""
        own = self.whatif.values(scenario, None, [step])[:, 0] if effects is None else effects
        level, effect = self._kriged(
            self.whatif.baseline(scenario.years, self.wells, [step]), own[self._numbered, None]
        )
        grids = np.full((3, len(self.lat) * len(self.lon)), np.nan)
        grids[:, self._shown] = np.hstack([level, level + effect, effect]).T
        return Grids(*grids.reshape(3, len(self.lat), -1))

    def effect_grid(self, effects: np.ndarray) -> np.ndarray:
        """`Grids.effect` alone, from each well's effect. It needs no baseline."""
        grid = np.full(len(self.lat) * len(self.lon), np.nan)
        grid[self._shown] = self._kriged_effect(effects[self._numbered, None])[:, 0]
        return grid.reshape(len(self.lat), -1)

    def cone(self, scenario: Scenario) -> pd.DataFrame:
        """By `date`: the cone's `depth_m` and `area_km2` below `rim_m`, and the `mean_m` level, each with the
        prefix `baseline_` and `scenario_`. Both are measured over the same cells."""
        steps = np.arange(self.whatif.first, self.whatif.length(scenario.years))
        effects = self.whatif.values(scenario, self._numbered, steps)
        levels = self.whatif.baseline(scenario.years, self.wells, steps)
        cells = self._has_effect if self.has_effect else slice(None)
        area, parts = self._cell_km2[cells], []
        for start in range(0, len(steps), STEPS_AT_ONCE):
            part = slice(start, start + STEPS_AT_ONCE)
            level, effect = (grid[cells] for grid in self._kriged(levels[:, part], effects[:, part]))
            columns = {}
            for name, grid in {"baseline": level, "scenario": level + effect}.items():
                mean = area @ grid / area.sum()
                columns[f"{name}_depth_m"] = np.maximum(self.rim_m - grid.min(axis=0), 0)
                columns[f"{name}_area_km2"] = np.where(np.isnan(mean), np.nan, area @ (grid < self.rim_m))
                columns[f"{name}_mean_m"] = mean
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts).set_index(self.whatif.dates(scenario.years)[steps]).reset_index()

    def geotiff(self, grids: Grids) -> bytes:
        """Three bands in WGS84: `baseline_m`, `scenario_m` and `effect_m`."""
        from rasterio import MemoryFile
        from rasterio.transform import from_bounds

        shape = {"width": len(self.lon), "height": len(self.lat), "count": 3, "dtype": "float32"}
        transform = from_bounds(*self.bounds, len(self.lon), len(self.lat))
        with MemoryFile() as file:
            with file.open(
                driver="GTiff", crs="EPSG:4326", transform=transform, nodata=np.nan, **shape
            ) as image:
                image.write(np.array([grids.baseline, grids.scenario, grids.effect], np.float32)[:, ::-1])
                image.descriptions = ("baseline_m", "scenario_m", "effect_m")
            return file.read()

    @cached_property
    def _level_weights(self) -> sparse.csr_array:
        return kriging_weights(self._xy, self._some_levels(self.wells), self._centres)

    def _some_levels(self, wells: np.ndarray) -> np.ndarray:
        """(wells, dates) at as many dates of the record as a variogram takes."""
        steps = range(self.whatif.first, self.whatif.record)
        return self.whatif.baseline(0, wells, steps[:: -(-len(steps) // VARIOGRAM_FIELDS)])

    def _near(self, wells_xy: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Cells within reach of a well, and the specks of a cell or two between them."""
        near = (KDTree(wells_xy).query(centres)[0] <= self.reach_m).reshape(len(self.lat), -1)
        return (near | binary_closing(near, np.ones((3, 3)))).ravel()

    def _kriged(self, levels: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(cells, steps) level and effect, from those of `wells` and of the ones among them with a number."""
        return self._level_weights @ levels, self._kriged_effect(effects)

    def _kriged_effect(self, effects: np.ndarray) -> np.ndarray:
        effect = self._effect_weights @ effects
        if self.has_effect:
            # Kriging has some negative weights, which must not turn the sign of an effect.
            effect = effect.clip(effects.min(axis=0), effects.max(axis=0))
        effect[~self._has_effect] = np.nan
        return effect


def _in_zones(study: Study, places: pd.DataFrame, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Zones bound the surface where they hold nearly all of its wells."""
    inside = np.zeros(len(lon), bool)
    if study.zones is not None and (places["zone"] != "").mean() >= 0.9:
        inside[study.zones.sindex.query(shapely.points(lon, lat), predicate="intersects")[0]] = True
    return inside if inside.any() else ~inside


def _axes(places: pd.DataFrame, margin_m: float, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Longitudes and latitudes of cells that are about square on the ground."""
    lat, lon = places["lat"].to_numpy(float), places["lon"].to_numpy(float)
    lon = (lon - lon[0] + 180) % 360 - 180 + lon[0]
    metres = DEGREE_M * np.array([np.cos(np.radians(lat.mean())), 1])
    low, high = (
        np.array([lon.min(), lat.min()]) - margin_m / metres,
        [lon.max(), lat.max()] + margin_m / metres,
    )
    extent = (high - low) * metres
    counts = np.maximum(np.round(cells * extent / extent.max()).astype(int), 2)
    return np.linspace(low[0], high[0], counts[0]), np.linspace(low[1], high[1], counts[1])
