"""All that a what-if reads, laid out so that a question touches only the part of each file that it needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from scipy import sparse

from gwlcore.hydrology.drawdown.history import LATER_YEARS
from gwlcore.hydrology.drawdown.kernel import lag_edges
from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.hydrology.drawdown.rings import gather, zone_pumping
from gwlcore.run.storage.baseline import baseline
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study


@dataclass(frozen=True)
class Prepared:
    """Pumping is per day, and its steps run from the first that is recorded. Sources are as in `Gathering`:
    keeping the zones apart there, and not around each well, keeps the size from growing with their number."""

    around: np.ndarray
    """(wells, rings, steps) pumping of all zones."""
    rates: np.ndarray
    """(sources, steps)."""
    last_year: np.ndarray
    """The end of `rates`, which is all that a plan reads."""
    pumps: np.ndarray
    """(sources,) one of each source's pumps."""
    shares: np.ndarray
    sources: np.ndarray
    starts: np.ndarray
    """With `shares` and `sources`, the compressed rows of `weights`."""
    kernels: np.ndarray
    """(wells, parameters, bins, rings) change in level per lag and unit of rate, and its derivatives."""
    level: np.ndarray
    spread: np.ndarray
    """With `level`, the `baseline` as far as any scenario goes."""
    pumped: np.ndarray
    """See `zone_pumping`."""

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
    assert study.pumping is not None
    timeline = study.timeline
    steps = len(timeline) + LATER_YEARS * timeline.per_year
    yield "pumped", zone_pumping(study.pumping)
    yield "kernels", _kernels(drawdown, steps - study.pumping.first, timeline.step_days)
    gathering = gather(study, study.pumping, drawdown.rings.radii, drawdown.rings.across)
    weights, members, rates = gathering.weights, gathering.members, gathering.rates
    yield from {"shares": weights.data, "sources": weights.indices, "starts": weights.indptr}.items()
    yield from {"rates": rates, "last_year": rates[:, -timeline.per_year :].copy()}.items()
    yield "pumps", members.indices[members.indptr[:-1]]
    around = (weights @ rates).reshape(len(study.wells), gathering.rings, -1)
    yield "around", around
    del gathering, weights, rates
    yield from zip(("level", "spread"), baseline(study, drawdown, around, steps), strict=True)


def _kernels(drawdown: Drawdown, steps: int, step_days: float) -> np.ndarray:
    widths = np.diff(lag_edges(steps))
    kernels = np.empty((*drawdown.parameters.shape, len(widths), len(drawdown.rings.distances)), np.float32)
    for wells in chunks(np.arange(len(kernels)), 4 * kernels[0].size):
        kernels[wells] = (-drawdown.kernels(wells, steps, step_days)[..., :-1] / widths).mT
    return kernels
