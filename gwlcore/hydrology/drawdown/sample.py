"""A tile of neighbouring wells, with its readings and everything that may explain them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.hydrology.drawdown.causes import (
    LEVEL,
    Cause,
    fading,
    timed_causes,
    water_table_inflows,
    weather_causes,
)
from gwlcore.hydrology.drawdown.compaction import knots
from gwlcore.hydrology.drawdown.history import History
from gwlcore.hydrology.drawdown.kernel import PARAMETERS, parameter_names, responses
from gwlcore.hydrology.drawdown.members import unproven
from gwlcore.hydrology.drawdown.rings import Gathering, Rings
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline

MOST_READINGS = 400
"""A longer, denser record is thinned: neighbouring readings say nearly the same."""
FEWEST_READINGS = 12
RECESSION_DAYS = 30 * 2.0 ** np.arange(11)
"""Response times at which a water table's inflows are worked out. Those between are interpolated."""
USUAL_RECESSION = 5
"""Position of the one that stands for them all before a fit."""
STORM_POWER, STORM_WEIGHT = 4, 3
"""Recharge is hard to tell after heavy rain: the variance of its error grows with this power of the rain."""


@dataclass(frozen=True)
class Lagged:
    """The pumping before each of some (wells, steps), by bin of lags."""

    history: History
    steps: np.ndarray

    @cached_property
    def binned(self) -> np.ndarray:
        """(wells, rings × bins, steps)."""
        return self.history.binned(self.steps).reshape(len(self.steps), -1, self.steps.shape[1])

    @cached_property
    def unrecorded(self) -> np.ndarray:
        return self.history.unrecorded(self.steps).astype(np.float32)

    def drawdowns(self, kernels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (wells, columns, rings, bins + 1) responses: (wells, columns, steps) from the recorded pumping, and
        (wells, periods, columns, steps) from each earlier period at the first year's rate."""
        recorded = kernels[..., :-1].reshape(*kernels.shape[:2], -1) @ self.binned
        before = self.history.earlier[:, None, None].astype(np.float32) @ kernels
        return recorded, before.swapaxes(1, 2) @ self.unrecorded


@dataclass(frozen=True)
class Sample:
    """Each well's readings are packed to the left of (wells, readings) arrays."""

    wells: np.ndarray
    xy: np.ndarray
    groups: np.ndarray
    """Wells of one group share an aquifer, and all have a position or all lack one."""
    read: np.ndarray
    steps: np.ndarray
    levels: np.ndarray
    """Less the well's mean."""
    others: np.ndarray
    """(wells, causes, readings) causes other than pumping, of about unit size."""
    causes: list[Cause]
    history: History
    rings: Rings
    timeline: Timeline
    inflows: np.ndarray | None = None
    """Only for a water table: (`RECESSION_DAYS`, wells, inflows, readings), which are the last of the `others`."""
    shocks: np.ndarray | None = None
    """(wells, readings) how much more than usual the errors wander on the way to each reading."""

    @property
    def water_table(self) -> bool:
        return self.inflows is not None

    @property
    def days(self) -> np.ndarray:
        return self.steps * self.timeline.step_days

    @property
    def gaps(self) -> np.ndarray:
        return np.diff(self.days, axis=1, prepend=self.days[:, :1]).clip(0)

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and the last step that is read."""
        return _span(self.steps, self.read)

    @cached_property
    def size(self) -> float:
        """Spread of the typical well's levels, in metres."""
        return np.median(self.levels.std(axis=1, where=self.read)) + 1e-3

    @cached_property
    def unproven(self) -> float:
        """How little the yearly pumping that the typical well feels has varied: see `members.unproven`."""
        history, per_year = self.history, self.timeline.per_year
        typical = np.array([[PARAMETERS[name] for name in parameter_names(self.rings)]])
        kernel = responses(typical, self.rings, per_year, self.timeline.step_days, slopes=False)[0, 0]
        recorded = history.rates[..., history.lead_in :][..., history.first : self.span[1] + 1]
        return float(np.median(unproven(kernel[:, :-1].sum(axis=-1) @ recorded, per_year)))

    @cached_property
    def at_readings(self) -> Lagged:
        return Lagged(self.history, self.steps)

    @cached_property
    def knots(self) -> tuple[np.ndarray, float]:
        """See `compaction.knots`."""
        return knots(self.timeline, self.history.first, self.span[1] + 1)

    @cached_property
    def at_knots(self) -> Lagged:
        return Lagged(self.history, np.tile(self.knots[0], (len(self.wells), 1)))

    def thinned(self, rows: np.ndarray) -> Sample:
        """With only these of its wells."""
        names = ("wells", "xy", "groups", "read", "steps", "levels", "others")
        return replace(
            self,
            **{name: getattr(self, name)[rows] for name in names},
            history=replace(self.history, rates=self.history.rates[rows], earlier=self.history.earlier[rows]),
            inflows=None if self.inflows is None else self.inflows[:, rows],
            shocks=None if self.shocks is None else self.shocks[rows],
        )

    def from_knots(self, values: np.ndarray) -> np.ndarray:
        """(wells, columns, knots) values, interpolated to the readings."""
        count = values.shape[-1]
        before, part = np.divmod(np.interp(self.steps, self.knots[0], np.arange(count))[:, None], 1)
        low = np.take_along_axis(values, before.astype(int), axis=-1)
        if not part.any():
            return low
        return low + part * (np.take_along_axis(values, (before.astype(int) + 1) % count, axis=-1) - low)

    def kernels(self, parameters: np.ndarray) -> np.ndarray:
        kernels = responses(parameters, self.rings, self.history.length, self.timeline.step_days)
        return kernels.astype(np.float32)

    def tried(self, shapes: np.ndarray) -> np.ndarray:
        """(wells, tries, readings) drawdown if all wells had the same (tries, parameters)."""
        kernels, lagged = self.kernels(shapes)[:, 0], self.at_readings
        recorded = kernels[..., :-1].reshape(len(shapes), -1) @ lagged.binned
        return recorded + (self.history.earlier @ kernels).swapaxes(0, 1) @ lagged.unrecorded.sum(axis=1)

    def inflows_at(self, response_time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(wells, inflows, readings) for each well's logarithm of days, and the derivative by that."""
        assert self.inflows is not None
        apart = np.log(RECESSION_DAYS[1] / RECESSION_DAYS[0])
        position = (response_time - np.log(RECESSION_DAYS[0])) / apart
        before = np.floor(position).astype(int).clip(0, len(RECESSION_DAYS) - 2)
        low, high = (self.inflows[at, np.arange(len(at))] for at in (before, before + 1))
        part = (position - before)[:, None, None]
        return low + (high - low) * part.clip(0, 1), (high - low) / apart * ((part >= 0) & (part <= 1))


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
    study: Study,
    wells: np.ndarray,
    read: np.ndarray,
    rings: Rings,
    gathering: Gathering,
    water_table: bool = False,
    leaked: bool = False,
) -> Sample:
    """`read` is these wells' `usable_readings`. `leaked` says that a water table lies above them."""
    assert study.pumping is not None
    timeline, first = study.timeline, study.pumping.first
    stride = -(-read.sum(axis=1, keepdims=True) // MOST_READINGS)
    read = read & (read.cumsum(axis=1) % stride == 0)
    steps = np.argsort(~read, axis=1, kind="stable")[:, : read.sum(axis=1).max()]
    read = np.take_along_axis(read, steps, axis=1)

    def centred(values: np.ndarray) -> np.ndarray:
        picked = np.take_along_axis(np.broadcast_to(values, (len(wells), len(timeline))), steps, axis=1)
        return np.where(read, picked - picked.mean(axis=1, where=read, keepdims=True), 0)

    series, inflows, shocks = timed_causes(timeline, first, _span(steps, read)), None, None
    series |= {} if water_table else weather_causes(study, wells, leaked)
    others = {LEVEL: read} | {cause: centred(values) for cause, values in series.items()}
    if water_table:
        gains = water_table_inflows(study, wells)
        faded = [
            [centred(fading(one, days, timeline, True)) for one in gains.values()] for days in RECESSION_DAYS
        ]
        inflows = np.array(faded, np.float32).swapaxes(1, 2)
        inflows /= inflows[USUAL_RECESSION].std(axis=(0, 2))[:, None] + 1e-9
        causes = [Cause(name, RECESSION_DAYS[USUAL_RECESSION]) for name in gains]
        others |= dict(zip(causes, inflows[USUAL_RECESSION].swapaxes(0, 1), strict=True))
        shocks = _shocks(gains["rain"], steps, timeline)
    xy = Plane(study.wells).metres(study.wells.iloc[wells])
    aquifers = pd.factorize(study.wells.reindex(columns=["aquifer"])["aquifer"].iloc[wells])[0]
    return Sample(
        wells=wells,
        xy=xy,
        groups=2 * aquifers + np.isnan(xy[:, 0]),
        read=read,
        steps=steps,
        # To the micrometre: the datum's rounding errors could otherwise tip a step of the fit.
        levels=centred(study.observed[wells]).round(6),
        others=np.stack(list(others.values()), axis=1),
        causes=list(others),
        history=History.of(gathering.around(wells), first, timeline.per_year),
        rings=rings,
        timeline=timeline,
        inflows=inflows,
        shocks=shocks,
    )


def _span(steps: np.ndarray, read: np.ndarray) -> tuple[int, int]:
    return int(steps[read].min()), int(steps[read].max())


def _shocks(rain: np.ndarray, steps: np.ndarray, timeline: Timeline) -> np.ndarray:
    monthly = pd.DataFrame(rain.T).rolling(timeline.steps(30), min_periods=1).mean().to_numpy().T
    storms = (monthly / (np.sqrt(np.mean(monthly**2)) or 1)) ** STORM_POWER
    totals = np.take_along_axis(storms.cumsum(axis=1), steps, axis=1)
    between = np.diff(totals, axis=1, prepend=totals[:, :1]).clip(0)
    shocks = 1 + STORM_WEIGHT * between / np.diff(steps, axis=1, prepend=steps[:, :1]).clip(1)
    return shocks / shocks.mean()
