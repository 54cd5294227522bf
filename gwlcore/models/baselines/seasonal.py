"""The second baseline: for each well and lead, a regression on today's level and the time of year."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from gwlcore.files.arrays import save_arrays
from gwlcore.models.base import Forecast, Model, Request
from gwlcore.models.baselines import SEASONAL
from gwlcore.models.features import annual_waves
from gwlcore.parallel import threaded
from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.study import Study

# Worth about one reading: it matters only for a record so short that "no change" is the better guess.
PENALTY = 1.0


class Seasonal(Model):
    facts = SEASONAL

    def fit(self, study: Study, validation_from: int) -> Self:
        horizon, waves = self.options.horizon, annual_waves(study.timeline)[:validation_from]
        self.mean_, self.deviation_ = np.zeros(len(study.wells)), np.ones(len(study.wells))
        self.slopes_ = np.zeros((len(study.wells), horizon, waves.shape[1] + 2))
        blocks = chunks(study.modelled, 8 * validation_from)
        list(threaded(lambda wells: self._fit_wells(study, wells, waves), blocks))
        return self

    def _fit_wells(self, study: Study, wells: np.ndarray, waves: np.ndarray) -> None:
        """On the steps that `waves` covers."""
        levels, observed = study.levels[wells, : len(waves)], study.observed[wells, : len(waves)]
        self.mean_[wells], self.deviation_[wells] = mean_and_deviation(observed)
        inputs = np.nan_to_num(self._inputs(wells, levels, waves))
        # Under a year of record cannot tell the season from a trend.
        enough = np.isfinite(levels).sum(axis=1, keepdims=True) >= study.timeline.per_year
        for lead in range(1, min(self.options.horizon + 1, len(waves))):
            change = observed[:, lead:] - levels[:, :-lead]
            used = (inputs[:, :-lead] * (np.isfinite(change) & enough)[..., None]).mT
            gram = used @ inputs[:, :-lead] + PENALTY * np.eye(inputs.shape[-1])
            moment = used @ np.nan_to_num(change)[..., None]
            self.slopes_[wells, lead - 1] = np.linalg.solve(gram, moment)[..., 0]

    def predict(self, study: Study, request: Request) -> Forecast:
        level = request.at_origin(study.levels)
        inputs = self._inputs(request.wells, level, annual_waves(study.timeline)[request.origins])
        return Forecast(level[..., None] + inputs @ self.slopes_[request.wells].mT)

    def _inputs(self, wells: np.ndarray, levels: np.ndarray, waves: np.ndarray) -> np.ndarray:
        anomaly = ((levels - self.mean_[wells, None]) / self.deviation_[wells, None])[..., None]
        waves = np.broadcast_to(waves, (*levels.shape, waves.shape[-1]))
        return np.concatenate([np.ones_like(anomaly), anomaly, waves], axis=-1)

    def save(self, folder: Path) -> None:
        state = {"mean": self.mean_, "deviation": self.deviation_, "slopes": self.slopes_}
        save_arrays(state, folder / "seasonal.safetensors")

    def load(self, folder: Path) -> Self:
        state = load_file(folder / "seasonal.safetensors")
        self.mean_, self.deviation_, self.slopes_ = state["mean"], state["deviation"], state["slopes"]
        return self
