"""Pumping gathered by well, zone and distance, at a cost that grows with the wells plus the pumps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from gwlcore.study.positions import Plane
from gwlcore.study.study import Pumping, Study

RINGS = 13
NEAREST_M, FARTHEST_M = 50.0, 200_000.0
NOMINAL_M = 5000.0
"""Stands in for the distance where no well or no pump has a position."""
CELLS_PER_RADIUS = 4


@dataclass(frozen=True)
class Rings:
    radii: np.ndarray
    """Metres, in equal ratios. A pump between two radii is shared between them."""
    across: bool
    """Whether there is a second set of rings, for pumps in another aquifer than the well's."""
    typical: np.ndarray
    """(rings,) mean pumping per day around the mean well, with injection counted as positive."""

    @property
    def distances(self) -> np.ndarray:
        return np.tile(self.radii, 1 + self.across)

    @property
    def other(self) -> np.ndarray:
        return np.arange(len(self.distances)) >= len(self.radii)


@dataclass(frozen=True)
class Gathering:
    """A source is a pump or, seen from afar, a cell of pumps that share a zone and an aquifer.
    The sources of one zone lie together."""

    weights: sparse.csr_array
    """(wells × rings, sources)."""
    members: sparse.csr_array
    """(sources, pumps)."""
    rates: np.ndarray
    """(sources, steps from `first` on) pumping per day."""
    first: int
    rings: int

    def around(self, wells: np.ndarray) -> np.ndarray:
        """(wells, rings, steps) pumping per day; zero where it is unrecorded."""
        recorded = self.weights[ring_rows(wells, self.rings)] @ self.rates
        return np.pad(recorded.reshape(len(wells), self.rings, -1), ((0, 0), (0, 0), (self.first, 0)))

    def refilled(self, study: Study) -> Gathering:
        """For the same wells and pumps, with this study's record."""
        assert study.pumping is not None
        first = min(study.pumping.first, len(study.timeline))
        rates = self.members @ study.pumping.values[:, first:].astype(np.float32, copy=False)
        rates /= study.timeline.days[first:].astype(np.float32)
        return replace(self, rates=rates, first=first)


def ring_rows(wells: np.ndarray, rings: int) -> np.ndarray:
    """These wells' rows of `Gathering.weights`."""
    return (wells[:, None] * rings + np.arange(rings)).ravel()


def choose_rings(study: Study, pumping: Pumping) -> tuple[Rings, Gathering]:
    """Rings that span the study's distances, and its pumping gathered in them."""
    wells, pumps = (xy[np.isfinite(xy[:, 0])] for xy in _positions(study, pumping.pumps))
    radii = np.array([NOMINAL_M])
    if len(wells) and len(pumps):
        nearest = max(np.quantile(KDTree(pumps).query(wells)[0], 0.02), NEAREST_M)
        farthest = min(np.hypot(*np.ptp(np.vstack([wells, pumps]), axis=0)), FARTHEST_M)
        radii = np.geomspace(nearest, max(farthest, 4 * nearest), RINGS)
    of_wells, of_pumps = _aquifers(study, pumping.pumps)
    across = any(differ(np.unique(of_wells), code).any() for code in np.unique(of_pumps))
    gathering = gather(study, pumping, radii, across)
    means = gathering.weights @ np.abs(gathering.rates).mean(axis=1)
    typical = means.reshape(len(study.wells), -1).mean(axis=0, dtype=float)
    return Rings(radii, across, np.maximum(typical, 1e-9 * typical.sum())), gathering


def gather(study: Study, pumping: Pumping, radii: np.ndarray, across: bool) -> Gathering:
    weights, members = ring_weights(study, pumping.pumps, radii, across)
    return Gathering(weights, members, np.empty(0), 0, len(radii) * (1 + across)).refilled(study)


def ring_weights(
    study: Study, pumps: pd.DataFrame, radii: np.ndarray, across: bool
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """A `Gathering`'s `weights` and `members`. Pumps that differ in `zone` never share a source."""
    well_xy, pump_xy = _positions(study, pumps)
    of_wells, of_pumps = _aquifers(study, pumps)
    zones = pumps["zone"].to_numpy()
    kinds = np.column_stack([of_pumps, pd.factorize(zones)[0], np.isfinite(pump_xy[:, 0])])
    count = len(radii) * (1 + across)
    members, leaders = [sparse.eye_array(len(zones), format="csr")], [np.arange(len(zones))]
    entries = []

    def cells(keys: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
        """Index of the first source, and each source's first pump and position."""
        cell = pd.DataFrame(keys).groupby(list(range(keys.shape[1]))).ngroup().to_numpy()
        _, leader, size = np.unique(cell, return_index=True, return_counts=True)
        if len(leader) > len(keys) / 2:
            return 0, leaders[0], pump_xy
        start = sum(map(len, leaders))
        members.append(sparse.csr_array((np.ones(len(cell)), (cell, np.arange(len(cell))))))
        leaders.append(leader)
        return start, leader, members[-1] @ pump_xy / size[:, None]

    def link(ring: int, wells: np.ndarray, sources: np.ndarray, pumps: np.ndarray, share: np.ndarray) -> None:
        rows = wells * count + ring + len(radii) * across * differ(of_wells[wells], of_pumps[pumps])
        entries.append((share.astype(np.float32), rows.astype(np.int32), sources.astype(np.int32)))

    for ring, radius in enumerate(radii if len(radii) > 1 else []):
        grid = np.floor(np.nan_to_num(pump_xy) * CELLS_PER_RADIUS / radius)
        start, leader, xy = cells(np.hstack([kinds, grid]))
        wells, sources, share = _shares(well_xy, xy, radii, ring)
        link(ring, wells, start + sources, leader[sources], share)
    # Without a distance, a pump counts as being as far away as most pumps are.
    start, leader, xy = cells(kinds)
    wells, sources = np.nonzero(np.isnan(well_xy[:, :1] + xy[:, 0]) | (len(radii) == 1))
    link(len(radii) * 3 // 4, wells, start + sources, leader[sources], np.ones(len(wells)))

    share, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    order = np.argsort(kinds[np.concatenate(leaders), 1], kind="stable")
    columns = np.argsort(order).astype(np.int32)[columns]
    weights = sparse.csr_array((share, (rows, columns)), (len(well_xy) * count, len(order)))
    return weights, sparse.vstack(members, format="csr", dtype=np.float32)[order]


def differ(aquifers: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether two aquifer codes are both known and not the same."""
    return (aquifers != others) & (aquifers >= 0) & (others >= 0)


def _shares(
    well_xy: np.ndarray, source_xy: np.ndarray, radii: np.ndarray, ring: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Wells, sources, and the ring's share of each such pair: linear in the logarithm of distance."""
    wells, sources = (np.flatnonzero(np.isfinite(xy[:, 0])) for xy in (well_xy, source_xy))
    ratio = radii[1] / radii[0]
    pairs = KDTree(well_xy[wells]).sparse_distance_matrix(
        KDTree(source_xy[sources]), radii[ring] * ratio, output_type="ndarray"
    )
    share = 1 - np.abs(np.log(np.maximum(pairs["v"], radii[0]) / radii[ring]) / np.log(ratio))
    inside = share > 0
    return wells[pairs["i"][inside]], sources[pairs["j"][inside]], share[inside]


def _positions(study: Study, pumps: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    plane = Plane(study.wells)
    return plane.metres(study.wells), plane.metres(pumps)


def _aquifers(study: Study, pumps: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Codes of the wells' and the pumps' aquifers; -1 where unknown."""
    names = [table.reindex(columns=["aquifer"])["aquifer"] for table in (study.wells, pumps)]
    labels = np.concatenate([column.to_numpy(object) for column in names])
    codes = pd.factorize(pd.Series(labels).replace("", None))[0]
    return codes[: len(study.wells)], codes[len(study.wells) :]
