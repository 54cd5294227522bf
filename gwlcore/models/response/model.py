"""`response`: the response to weather and other drivers, on top of the response to pumping."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from gwlcore.explain.shapley import shap_table
from gwlcore.hydrology.drawdown.model import Drawdown, fit_drawdown
from gwlcore.models.base import Forecast, Model, Request
from gwlcore.models.response import FACTS
from gwlcore.models.response.weather import WeatherResponse
from gwlcore.models.signals import LEVELS, SEASON
from gwlcore.study.study import Study

PUMPING = "Pumping"
PUMPING_SHARE = 0.7
"""Of the time that a fit takes."""
UNITS = {LEVELS: "m above the well's mean", SEASON: "month", PUMPING: "times the usual drawdown"}


class Response(Model):
    """The weather half forecasts the level less the effect of pumping, and that effect is added back."""

    facts = FACTS

    def fit(self, study: Study, validation_from: int) -> Self:
        study = study.resized(validation_from)
        report, first = self.options.report, PUMPING_SHARE if study.pumping else 0
        self.drawdown_ = fit_drawdown(study, self.options.seed, lambda done: report(first * done))
        rest = replace(self.options, report=lambda done: report(first + (1 - first) * done))
        self.weather_ = WeatherResponse(rest, self.drawdown_.effect).fit(study)
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        level = self.weather_.predict(study, request)
        return Forecast(level + self._pumped(study, request))

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray:
        return self.weather_.simulate(study, wells) + self.drawdown_.effect(study, wells)

    def explain(self, study: Study, request: Request) -> dict[str, pd.DataFrame]:
        base, parts, inputs = self.weather_.parts(study, request)
        if self.drawdown_.used.any():
            usual = self.drawdown_.usual[request.wells, None, None]
            parts[PUMPING] = self._pumped(study, request) - usual
            inputs[PUMPING] = 1 + parts[PUMPING] / np.where(usual < 0, usual, np.nan)
            base = base + usual
        units = dict.fromkeys(inputs, "standard deviations from normal") | UNITS
        return {"shap": shap_table(study, request.wells, request.origins, base, parts, inputs, units=units)}

    def save(self, folder: Path) -> None:
        self.weather_.save(folder)
        self.drawdown_.save(folder)

    def load(self, folder: Path) -> Self:
        self.drawdown_ = Drawdown.load(folder)
        self.weather_ = WeatherResponse(self.options, self.drawdown_.effect).load(folder)
        return self

    def _pumped(self, study: Study, request: Request) -> np.ndarray:
        """(wells, origins, leads) effect of pumping."""
        wells, horizon = request.wells, self.options.horizon
        if request.weather == "unknown":
            return self.drawdown_.forecast(study, wells, request.origins, horizon)
        return self.drawdown_.effect(study, wells)[
            np.arange(len(wells))[:, None, None], request.targets(horizon)
        ]
