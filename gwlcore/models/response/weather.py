"""The weather half of `response`: its fitted values, and what is asked of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from gwlcore.files.arrays import save_arrays
from gwlcore.forcing.forcing import Forcing
from gwlcore.models.base import Forecast, Request
from gwlcore.models.response.correction import Correction
from gwlcore.models.response.fitting import Pumped
from gwlcore.models.response.history import History
from gwlcore.models.response.members import Summary
from gwlcore.models.response.simulation import Simulation
from gwlcore.models.response.state import State
from gwlcore.parallel import threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

FILE = "weather.safetensors"
CACHED_VALUES = 3
"""Scales a block of members down to what a processor's cache holds."""
CHANGE_ERROR = 0.3
"""A forecast of a large change is in doubt by this share of it."""
MEMBER_SKEW, ERROR_SKEW, LARGEST_SKEW = 1.3, 0.06, 0.8
"""A few dozen years understate the skew of floods, and the model's own errors lean upwards too."""


@dataclass(frozen=True, kw_only=True)
class MemberForecast(Forecast):
    """With the two variances behind its spread, in m²."""

    weather: np.ndarray
    """(2, wells, origins, leads) of the members, below and above."""
    error: np.ndarray


class _Kept(NamedTuple):
    study: Study
    request: Request
    state: State
    simulated: np.ndarray


@dataclass(frozen=True)
class WeatherResponse:
    """It works on levels as they would be without pumping, whose effect `pumped` gives."""

    simulation: Simulation
    correction: Correction
    own: np.ndarray
    """(wells,) False for a well that had too few readings, and responds like its neighbours."""
    pumped: Pumped
    _kept: list[_Kept] = field(default_factory=list, repr=False)

    def histories(self, study: Study, wells: np.ndarray) -> Iterator[tuple[np.ndarray, History]]:
        """For blocks of positions in `wells`."""
        for rows in chunks(np.arange(len(wells)), 6 * len(study.timeline)):
            block = wells[rows]
            levels = study.levels[block] - self.pumped(study, block)
            yield rows, History.of(study, block, self.simulation.rows(block), levels)

    def predict(self, study: Study, request: Request) -> Forecast:
        """Both weather modes and the simulation are asked for in turn, so what they share is kept."""
        kept = self._kept_for(study, request.wells)
        if kept is None or not np.array_equal(kept.request.origins, request.origins):
            states, simulated = [], []
            for rows, history in self.histories(study, request.wells):
                states.append(history.state(self.correction.rows(request.wells[rows]), request.origins[rows]))
                simulated.append(history.simulated)
            kept = _Kept(study, request, State.joined(states), np.concatenate(simulated))
            self._kept[:] = [kept]
        return self.forecast(study, request, kept.state)

    def forecast(self, study: Study, request: Request, states: State) -> MemberForecast:
        """From the wells' `states` at the request's origins."""
        horizon, observed = states.horizon, request.weather == "observed"
        leads, shape = np.arange(1, horizon + 1), (*request.origins.shape, horizon)
        change, weather, error = (
            np.empty(shape),
            np.empty((2, *shape), np.float32),
            np.empty(shape, np.float32),
        )
        everywhere = Forcing.backtest(study, request.origins.max(axis=0), horizon, observed)
        alike = (request.origins == request.origins[0]).all()
        origins, groups = (
            (request.origins[:1], np.zeros(len(change)))
            if alike
            else np.unique(request.origins, axis=0, return_inverse=True)
        )
        blocks = []
        for number, shared in enumerate(origins):
            forcing = replace(everywhere, origins=shared)
            values = CACHED_VALUES * len(shared) * horizon * forcing.members + 2 * len(study.timeline)
            blocks += [(rows, forcing) for rows in chunks(np.flatnonzero(groups == number), values)]

        def run(block: tuple[np.ndarray, Forcing]) -> tuple[Summary, np.ndarray]:
            rows, forcing = block
            state = states.rows(rows)
            members = state.run(forcing, request.wells[rows], leads)
            return state.summary(members, forcing, leads), state.error_variance(leads)

        for (rows, _), (summary, variance) in zip(blocks, threaded(run, blocks), strict=True):
            change[rows], error[rows] = np.moveaxis(summary.level, 0, -1), variance
            weather[:, rows] = np.moveaxis(np.array([summary.below, summary.above]), 1, -1)
        mean, size = states.simulation.mean[:, None, None], states.simulation.deviation[:, None, None]
        level, squared = mean + size * (states.level[..., None] + change), np.square(size, dtype=np.float32)
        # Without drivers, the well's own changes were as good a spread.
        if observed or not study.drivers:
            return MemberForecast(level, weather=squared * weather, error=squared * error)
        below, above = np.sqrt(weather + (error + np.square(CHANGE_ERROR * change, dtype=np.float32)))
        skew = np.clip(
            MEMBER_SKEW * (above - below) / (above + below) + ERROR_SKEW, -LARGEST_SKEW, LARGEST_SKEW
        )
        return MemberForecast(
            level, size * (below + above) / 2, skew=skew, weather=squared * weather, error=squared * error
        )

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray:
        """(wells, steps) levels from the stresses alone; NaN for a well without a fit of its own."""
        fitted = self.simulation.rows(wells)
        if kept := self._kept_for(study, wells):
            simulated = kept.simulated
        else:
            simulated = np.empty((len(wells), len(study.timeline)), np.float32)
            for rows, history in self.histories(study, wells):
                simulated[rows] = history.simulated
        return np.where(self.own[wells], fitted.mean, np.nan)[:, None] + fitted.deviation[:, None] * simulated

    def _kept_for(self, study: Study, wells: np.ndarray) -> _Kept | None:
        same = (
            kept for kept in self._kept if kept.study is study and np.array_equal(kept.request.wells, wells)
        )
        return next(same, None)

    def save(self, folder: Path) -> None:
        parts = {"simulation": self.simulation, "correction": self.correction}
        arrays = {f"{part}.{name}": a for part, rows in parts.items() for name, a in vars(rows).items()}
        save_arrays(arrays | {"own": self.own}, folder / FILE)

    @classmethod
    def load(cls, folder: Path, pumped: Pumped) -> WeatherResponse:
        arrays = load_file(folder / FILE)
        return cls(
            Simulation(*(arrays[f"simulation.{part.name}"] for part in fields(Simulation))),
            Correction(*(arrays[f"correction.{part.name}"] for part in fields(Correction))),
            arrays["own"],
            pumped,
        )
