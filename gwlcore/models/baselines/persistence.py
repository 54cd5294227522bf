"""The first baseline: the level stays where it is."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import numpy as np

from gwlcore.models.base import Forecast, Model, Request
from gwlcore.models.baselines import PERSISTENCE
from gwlcore.study.study import Study


class Persistence(Model):
    facts = PERSISTENCE

    def fit(self, study: Study, validation_from: int) -> Self:
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        return Forecast(np.repeat(request.at_origin(study.levels)[..., None], self.options.horizon, axis=-1))

    def save(self, folder: Path) -> None:
        """There is nothing to store."""

    def load(self, folder: Path) -> Self:
        return self
