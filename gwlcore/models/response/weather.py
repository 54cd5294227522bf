"""The weather half of `response`: its fitted values, and what is asked of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gwlcore.files.arrays import save_arrays
from gwlcore.forcing.forcing import Forcing
from gwlcore.models.base import Forecast, Request
from gwlcore.models.response.correction import Correction
from gwlcore.models.response.fitting import Pumped
from gwlcore.models.response.simulation import Simulation
from gwlcore.models.response.state import History, State
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

FILE = "weather.safetensors"
CACHED_VALUES = 15
"""Scales a block of members down to what a processor's cache holds."""


@dataclass(frozen=True)
class WeatherResponse:
    """It works on levels as they would be without pumping, whose effect `pumped` gives."""

    simulation: Simulation
    correction: Correction
    own: np.ndarray
    """(wells,) False for a well that had too few readings, and responds like its neighbours."""
    pumped: Pumped

    def histories(self, study: Study, wells: np.ndarray) -> Iterator[tuple[np.ndarray, History]]:
        """For blocks of positions in `wells`."""
        for rows in chunks(np.arange(len(wells)), 6 * len(study.timeline)):
            block = wells[rows]
            levels = study.levels[block] - self.pumped(study, block)
            yield rows, History.of(study, block, self.simulation.rows(block), levels)

    def states(
        self, study: Study, wells: np.ndarray, read: np.ndarray, origins: np.ndarray
    ) -> Iterator[tuple[np.ndarray, State]]:
        """As `History.state`, for blocks of positions in `wells`."""
        for rows, history in self.histories(study, wells):
            yield rows, history.state(self.correction.rows(wells[rows]), read[rows], origins[rows])

    def predict(self, study: Study, request: Request) -> Forecast:
        horizon, observed = self.correction.past.shape[1], request.weather == "observed"
        leads, shape = np.arange(1, horizon + 1), (*request.origins.shape, horizon)
        level, below, above = np.empty(shape), np.empty(shape, np.float32), np.empty(shape, np.float32)
        everywhere = Forcing.backtest(study, request.origins.max(axis=0), horizon, observed)
        for block, states in self.states(study, request.wells, request.origins, request.origins):
            origins, groups = np.unique(request.origins[block], axis=0, return_inverse=True)
            for number, shared in enumerate(origins):
                forcing = replace(everywhere, origins=shared)
                size = CACHED_VALUES * len(shared) * horizon * forcing.members
                for rows in chunks(np.flatnonzero(groups == number), size):
                    state, cells = states.rows(rows), block[rows]
                    summary = state.summary(state.run(forcing, request.wells[cells], leads), forcing, leads)
                    level[cells] = state.level[..., None] + np.moveaxis(summary.level, 0, -1)
                    error = state.error_variance(leads)[:, None]
                    below[cells], above[cells] = (
                        np.sqrt(error + np.moveaxis(side, 0, -1)) for side in (summary.below, summary.above)
                    )
        fitted = self.simulation.rows(request.wells)
        mean, deviation = fitted.mean[:, None, None], fitted.deviation[:, None, None]
        if observed or not study.drivers:
            return Forecast(mean + deviation * level)
        return Forecast(
            mean + deviation * level, deviation * (below + above) / 2, skew=(above - below) / (above + below)
        )

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray:
        """(wells, steps) levels from the stresses alone; NaN for a well without a fit of its own."""
        simulated, fitted = np.empty((len(wells), len(study.timeline))), self.simulation.rows(wells)
        for rows, history in self.histories(study, wells):
            simulated[rows] = history.simulated
        return np.where(self.own[wells], fitted.mean, np.nan)[:, None] + fitted.deviation[:, None] * simulated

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
