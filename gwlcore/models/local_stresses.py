"""Weather and pumping where each well stands."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from gwlcore.hydrology.kriging import kriging_weights
from gwlcore.parallel import threaded
from gwlcore.study.positions import Plane
from gwlcore.study.study import WEATHER, Study

REACH_BANDWIDTHS = 3
OTHER_AQUIFER_WEIGHT = 0.1
PAIRS_AT_ONCE = 4_000_000


def driver_anomaly(study: Study, name: str, wells: np.ndarray) -> np.ndarray:
    """(wells, steps) departures from the seasonal normal; NaN at a well that lacks the driver."""
    driver = study.drivers[name]
    return driver.at(wells) - driver.normal_at(wells, study.timeline)


def kriged_anomaly(study: Study, name: str, wells: np.ndarray, trained_to: int) -> np.ndarray:
    """As `driver_anomaly`. A well that lacks the driver gets the others' weather, kriged, or else zero."""
    values = driver_anomaly(study, name, wells).astype(float)
    lacking = np.isnan(values[:, 0])
    if name in WEATHER and lacking.any():
        stations = np.flatnonzero(np.isfinite(study.drivers[name].values[:, 0]))
        xy, known = Plane(study.wells).metres(study.wells), driver_anomaly(study, name, stations)
        values[lacking] = kriging_weights(xy[stations], known[:, :trained_to], xy[wells[lacking]]) @ known
    return np.nan_to_num(values)


def extraction(study: Study, wells: np.ndarray, bandwidth_m: float) -> np.ndarray:
    """(wells, steps) Gaussian kernel density of pumping, in its own unit per day; NaN before its record.

    Where a well or a pump has no position, the pump counts in full.
    """
    assert study.pumping is not None
    pumps, first, plane = study.pumping.pumps, study.pumping.first, Plane(study.wells)
    volumes = study.pumping.values
    well_xy, pump_xy = plane.metres(study.wells.iloc[wells]), plane.metres(pumps)
    placed, located = np.isfinite(well_xy[:, 0]), np.flatnonzero(np.isfinite(pump_xy[:, 0]))
    total, unlocated = study.pumping.totals[0], volumes[np.isnan(pump_xy[:, 0])].sum(axis=0)
    density = np.where(placed[:, None], unlocated, total)
    tree, recorded = KDTree(pump_xy[located]), np.ascontiguousarray(volumes[:, first:])

    def gathered(batch: np.ndarray) -> np.ndarray:
        reach = REACH_BANDWIDTHS * bandwidth_m
        pairs = KDTree(well_xy[batch]).sparse_distance_matrix(tree, reach, output_type="ndarray")
        well, pump = pairs["i"], located[pairs["j"]]
        weight = np.exp(-((pairs["v"] / bandwidth_m) ** 2) / 2)
        weight[_in_other_aquifer(study, wells[batch][well], pump)] *= OTHER_AQUIFER_WEIGHT
        return (
            sparse.csr_array((weight.astype(volumes.dtype), (well, pump)), (len(batch), len(pumps)))
            @ recorded
        )

    batches = np.array_split(np.flatnonzero(placed), 1 + placed.sum() * len(located) // PAIRS_AT_ONCE)
    density[placed, first:] += np.concatenate(list(threaded(gathered, batches)))
    density[:, :first] = np.nan
    return density / study.timeline.days


def _in_other_aquifer(study: Study, wells: np.ndarray, pumps: np.ndarray) -> np.ndarray:
    assert study.pumping is not None
    if "aquifer" not in study.wells or "aquifer" not in study.pumping.pumps:
        return np.zeros(len(wells), bool)
    screened, names = study.wells["aquifer"].factorize()
    pumped = names.get_indexer(study.pumping.pumps["aquifer"])
    known = (screened >= 0)[wells] & study.pumping.pumps["aquifer"].notna().to_numpy()[pumps]
    return known & (screened[wells] != pumped[pumps])
