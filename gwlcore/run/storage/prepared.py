"""All that a what-if reads, laid out so that a question touches only the part of each file that it needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from scipy import sparse

from gwlcore.forcing.schedule import Schedule
from gwlcore.hydrology.drawdown.history import LATER_YEARS, repeated_steps
from gwlcore.hydrology.drawdown.kernel import lag_edges
from gwlcore.hydrology.drawdown.members import lasting_shares
from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.hydrology.drawdown.rings import ring_weights
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline


@dataclass(frozen=True)
class Prepared:
    """Pumping is per day, and its steps run from the first that is recorded to the last that is known. Sources
    are as in `Gathering`, and never mix the groups of the `Schedule`: keeping the groups apart there, and not
    around each well, keeps the size from growing with their number."""

    around: np.ndarray
    """(wells, rings, steps) net pumping of all groups."""
    rates: np.ndarray
    """(sources, steps), never negative."""
    recent: np.ndarray
    """The end of `rates`, which is all that a change after the record reads."""
    groups: np.ndarray
    """(sources,) the group of each."""
    shares: np.ndarray
    sources: np.ndarray
    starts: np.ndarray
    """With `shares` and `sources`, the compressed rows of `weights`."""
    kernels: np.ndarray
    """(wells, parameters + 1, bins, rings) change in level per lag and unit of rate, its derivatives, and last one
    standard deviation of its `lasting_errors`."""
    pumping_part: np.ndarray
    """(steps, wells) what all pumping does to the level, as far as a scenario can go."""
    elastic: np.ndarray
    """The same, if no clay compacted."""
    injecting: np.ndarray
    totals: np.ndarray
    """With `injecting`, as in `Schedule`."""

    @classmethod
    def of(cls, study: Study, drawdown: Drawdown) -> Prepared:
        return cls(**dict(_arrays(study, drawdown)))

    @property
    def weights(self) -> sparse.csr_array:
        """(wells × rings, sources)."""
        shape = len(self.starts) - 1, len(self.rates)
        return sparse.csr_array((self.shares, self.sources, self.starts), shape)

    @staticmethod
    def write(study: Study, drawdown: Drawdown, folder: Path) -> None:
        """What `load` reads. Each array is let go once the rest no longer need it."""
        for name, values in _arrays(study, drawdown):
            np.save(folder / f"{name}.npy", values, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> Prepared:
        # Mapped as copy-on-write, since torch shares memory only with arrays that may be written.
        return cls(*(np.asarray(np.load(folder / f"{field.name}.npy", "c")) for field in fields(cls)))


def _arrays(study: Study, drawdown: Drawdown) -> Iterator[tuple[str, np.ndarray]]:
    schedule, timeline, rings = Schedule(study), study.timeline, drawdown.rings
    steps, first = max(len(timeline) + LATER_YEARS * timeline.per_year, schedule.known), schedule.first
    yield from {"injecting": schedule.injecting, "totals": schedule.totals}.items()
    flows = schedule.flows
    weights, members = ring_weights(study, flows.assign(zone=flows["group"]), rings.radii, rings.across)
    rates = members @ schedule.flow_pumping().values[:, first:].astype(np.float32, copy=False)
    rates /= timeline.resized(schedule.known).days[first:].astype(np.float32)
    yield from {"shares": weights.data, "sources": weights.indices, "starts": weights.indptr}.items()
    recent = max(min(schedule.record, schedule.known - timeline.per_year) - first, 0)
    yield from {"rates": rates, "recent": rates[:, recent:].copy()}.items()
    leaders = flows.iloc[members.indices[members.indptr[:-1]]]
    yield "groups", leaders["group"].to_numpy()
    net = rates * leaders[["sign"]].to_numpy(np.float32) if len(schedule.injecting) else rates
    around = (weights @ net).reshape(len(study.wells), len(rings.distances), -1)
    yield "around", around
    del weights, rates, net
    yield "kernels", _kernels(drawdown, around, steps - first, timeline)
    effects = _elastic(drawdown, around, first, timeline.resized(steps))
    yield "elastic", effects
    effects = effects.copy()
    for wells in chunks(np.arange(len(around)), steps):
        effects[:, wells] = drawdown.compacted(effects[:, wells].T, wells, first, timeline.resized(steps)).T
    yield "pumping_part", effects


def _elastic(drawdown: Drawdown, around: np.ndarray, first: int, timeline: Timeline) -> np.ndarray:
    columns, factors = repeated_steps(timeline, first, first + around.shape[-1])

    def carried(wells: np.ndarray) -> np.ndarray:
        rates = around[wells].take(columns, -1) * factors.astype(np.float32)
        return np.pad(rates, ((0, 0), (0, 0), (first, 0)))

    effects = np.empty((len(timeline), len(around)), np.float32)
    for wells in chunks(np.arange(len(around)), len(timeline)):
        effects[:, wells] = drawdown.elastic_effect(carried, wells, first, timeline).T
    return effects


def _kernels(drawdown: Drawdown, around: np.ndarray, steps: int, timeline: Timeline) -> np.ndarray:
    edges, (wells, parameters) = lag_edges(steps), drawdown.parameters.shape
    lasting = lasting_shares(edges[1:] * timeline.step_days)[:, None]
    kernels = np.empty((wells, parameters + 1, len(edges) - 1, around.shape[1]), np.float32)
    for part in chunks(np.arange(wells), 4 * kernels[0].size + around[0].size):
        own = (-drawdown.kernels(part, steps, timeline.step_days)[..., :-1] / np.diff(edges)).mT
        errors = drawdown.lasting_errors(part, around[part], timeline)
        kernels[part, :-1], kernels[part, -1] = own, own[:, 0] * lasting * errors[:, None, None]
    return kernels
