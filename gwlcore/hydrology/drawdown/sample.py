"""A tile of neighbouring wells, with its readings and everything that may explain them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from gwlcore.hydrology.drawdown.history import History
from gwlcore.hydrology.drawdown.kernel import responses
from gwlcore.hydrology.drawdown.rings import Gathering, Rings
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

TILE_WELLS = 200
MOST_READINGS = 400
FEWEST_READINGS = 12
WEATHER_DAYS = (30, 120, 500)
SETTLING_DAYS = 120


@dataclass(frozen=True)
class Sample:
    """Each well's readings are packed to the left of (wells, readings) arrays."""

    wells: np.ndarray
    xy: np.ndarray
    groups: np.ndarray
    """Wells of one group share an aquifer, and all have a position or all lack one."""
    read: np.ndarray
    steps: np.ndarray
    phase: np.ndarray
    levels: np.ndarray
    """Less the well's mean."""
    others: np.ndarray
    """(wells, columns, readings) causes other than pumping, of about unit size."""
    names: list[str]
    history: History
    rings: Rings
    step_days: float
    _latest: dict[bytes, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def binned(self) -> np.ndarray:
        """(wells, rings × bins, readings) pumping before each reading."""
        return self.history.binned(self.steps).reshape(len(self.wells), -1, self.steps.shape[1])

    @cached_property
    def unrecorded(self) -> np.ndarray:
        return self.history.unrecorded(self.steps).astype(np.float32)

    @property
    def days(self) -> np.ndarray:
        return self.steps * self.step_days

    @property
    def gaps(self) -> np.ndarray:
        return np.diff(self.days, axis=1, prepend=self.days[:, :1]).clip(0)

    @property
    def size(self) -> float:
        """Spread of the typical well's levels, in metres."""
        return np.median(self.levels.std(axis=1, where=self.read)) + 1e-3

    def drawdowns(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Drawdown and its derivatives: (wells, parameters, readings) from the recorded pumping, and
        (wells, periods, parameters, readings) from each earlier period at the first year's rate."""
        # Each round of a fit starts from the parameters at which the one before it ended.
        if (key := parameters.tobytes()) not in self._latest:
            kernels = responses(parameters, self.rings, self.history.length, self.step_days).astype(
                np.float32
            )
            recorded = kernels[..., :-1].reshape(*kernels.shape[:2], -1) @ self.binned
            before = self.history.earlier[:, None, None].astype(np.float32) @ kernels
            self._latest.clear()
            self._latest[key] = recorded, before.swapaxes(1, 2) @ self.unrecorded
        return self._latest[key]

    def tried(self, shapes: np.ndarray) -> np.ndarray:
        """(wells, tries, readings) drawdown if all wells had the same (tries, parameters)."""
        kernels = responses(shapes, self.rings, self.history.length, self.step_days)[:, 0]
        recorded = kernels[..., :-1].reshape(len(shapes), -1).astype(np.float32) @ self.binned
        return recorded + (self.history.earlier @ kernels).swapaxes(0, 1) @ self.unrecorded.sum(axis=1)


def tiles(study: Study, usable: np.ndarray) -> list[np.ndarray]:
    """Split the wells along their longer side until each part is small: cost then grows with their number."""
    xy = Plane(study.wells).metres(study.wells)
    done, waiting = [], [usable] if len(usable) else []
    while waiting:
        wells = waiting.pop()
        if len(wells) <= TILE_WELLS:
            done.append(np.sort(wells))
        else:
            side = np.ptp(np.nan_to_num(xy[wells]), axis=0).argmax()
            waiting += np.array_split(wells[np.argsort(xy[wells, side], kind="stable")], 2)
    return done


def usable_readings(study: Study) -> np.ndarray:
    """(wells, steps): True at the readings of modelled wells that have recorded pumping."""
    assert study.pumping is not None
    read = np.zeros(study.observed.shape, bool)
    read[study.modelled] = np.isfinite(study.observed[study.modelled])
    read[:, : study.pumping.first] = False
    # Past its record, pumping is only an assumption.
    reported = np.flatnonzero(~study.pumping.filled.all(axis=0))
    read[:, reported.max(initial=-1) + 1 :] = False
    read[read.sum(axis=1) < FEWEST_READINGS] = False
    return read


def sample_tile(
    study: Study, wells: np.ndarray, read: np.ndarray, rings: Rings, gathering: Gathering
) -> Sample:
    assert study.pumping is not None
    timeline, first = study.timeline, study.pumping.first
    # A long, dense record is thinned: neighbouring readings say nearly the same.
    stride = -(-read.sum(axis=1, keepdims=True) // MOST_READINGS)
    read = read & (read.cumsum(axis=1) % stride == 0)
    steps = np.argsort(~read, axis=1, kind="stable")[:, : read.sum(axis=1).max()]
    read = np.take_along_axis(read, steps, axis=1)

    def centred(values: np.ndarray) -> np.ndarray:
        picked = np.take_along_axis(np.broadcast_to(values, (len(wells), len(timeline))), steps, axis=1)
        return np.where(read, picked - picked.mean(axis=1, where=read, keepdims=True), 0)

    others = _other_causes(study, wells, steps[read].min(), steps[read].max())
    history = History.of(gathering.around(wells), first, timeline.per_year)
    xy = Plane(study.wells).metres(study.wells.iloc[wells])
    aquifers = pd.factorize(study.wells.reindex(columns=["aquifer"])["aquifer"].iloc[wells])[0]
    return Sample(
        wells=wells,
        xy=xy,
        groups=2 * aquifers + np.isnan(xy[:, 0]),
        read=read,
        steps=steps,
        phase=timeline.phase[steps],
        # To the micrometre: the datum's rounding errors could otherwise tip a step of the fit.
        levels=centred(study.observed[wells]).round(6),
        others=np.stack([read, *map(centred, others.values())], axis=1),
        names=["level", *others],
        history=history,
        rings=rings,
        step_days=timeline.step_days,
    )


def _other_causes(study: Study, wells: np.ndarray, start: int, end: int) -> dict[str, np.ndarray]:
    """Series by name. Other drivers are left out, since some, like satellite storage, follow pumping."""
    assert study.pumping is not None
    timeline = study.timeline
    steps = np.arange(len(timeline))
    causes = {
        "trend": 2 * (steps - start) / max(end - start, 1) - 1,
        "settling": np.exp(-np.abs(steps - study.pumping.first) * timeline.step_days / SETTLING_DAYS),
    }
    for waves in (1, 2):
        angle = 2 * np.pi * waves * timeline.phase
        causes |= {f"season sin {waves}": np.sin(angle), f"season cos {waves}": np.cos(angle)}
    demand = "evaporation_mm" if "evaporation_mm" in study.drivers else "temperature_c"
    for name in (name for name in ("precipitation_mm", demand) if name in study.drivers):
        values = study.drivers[name].at(wells).astype(float)
        values = np.nan_to_num(values - values.mean(axis=1, keepdims=True))
        for days in WEATHER_DAYS:
            filtered = lfilter([1], [1, -np.exp(-timeline.step_days / days)], values)
            causes[f"weather {name} {days}"] = filtered / (filtered.std() or 1)
    return causes
