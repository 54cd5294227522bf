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
from gwlcore.models.response import FACTS, parts
from gwlcore.models.response.fitting import fit_wells
from gwlcore.models.response.projection import Projection
from gwlcore.models.response.weather import MemberForecast, WeatherResponse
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
        drawdown = fit_drawdown(study, self.options.seed, lambda done: report(first * done))
        return self.fit_weather(study, drawdown, first)

    def fit_weather(self, study: Study, drawdown: Drawdown, done: float = 0) -> Self:
        """The rest of the fit, given the pumping half and the share of the work that is `done`."""
        self.drawdown_, report = drawdown, self.options.report
        fitted = fit_wells(
            study, self.options.horizon, drawdown.effect, lambda share: report(done + (1 - done) * share)
        )
        self.weather_ = WeatherResponse(*fitted, drawdown.effect)
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        forecast = self.weather_.predict(study, request)
        return replace(forecast, level=forecast.level + self._pumped(study, request))

    def projection(self, study: Study, wells: np.ndarray) -> Projection:
        return Projection(self.weather_, study, wells)

    def from_readings(self, study: Study, projection: Projection) -> MemberForecast:
        """What `predict` gives from each well's latest reading, without going through the record again."""
        request = Request(projection.wells, study.latest[projection.wells, None], "unknown")
        forecast = self.weather_.forecast(study, request, projection.at_readings)
        return replace(forecast, level=forecast.level + self._pumped(study, request))

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray:
        return self.weather_.simulate(study, wells) + self.drawdown_.effect(study, wells)

    def components(self, study: Study, wells: np.ndarray) -> dict[str, np.ndarray]:
        """(wells, steps) metres of `base`, `weather`, `other`, `trend` and `pumping`: the simulation's parts."""
        return parts.components(self.weather_, study, wells) | {
            "pumping": self.drawdown_.effect(study, wells)
        }

    def explain(self, study: Study, request: Request) -> dict[str, pd.DataFrame]:
        base, causes, inputs = parts.forecast_parts(self.weather_, study, request)
        if self.drawdown_.used.any():
            usual = self.drawdown_.mean_effect[request.wells, None, None]
            causes[PUMPING] = self._pumped(study, request) - usual
            inputs[PUMPING] = 1 + causes[PUMPING] / np.where(usual < 0, usual, np.nan)
            base = base + usual
        units = dict.fromkeys(inputs, "standard deviations from normal") | UNITS
        return {"shap": shap_table(study, request.wells, request.origins, base, causes, inputs, units=units)}

    def save(self, folder: Path) -> None:
        self.weather_.save(folder)
        self.drawdown_.save(folder)

    def load(self, folder: Path) -> Self:
        self.drawdown_ = Drawdown.load(folder)
        self.weather_ = WeatherResponse.load(folder, self.drawdown_.effect)
        return self

    def _pumped(self, study: Study, request: Request) -> np.ndarray:
        """(wells, origins, leads) effect of pumping."""
        wells, horizon = request.wells, self.options.horizon
        if request.weather == "unknown":
            return self.drawdown_.forecast(study, wells, request.origins, horizon)
        return self.drawdown_.effect(study, wells)[
            np.arange(len(wells))[:, None, None], request.targets(horizon)
        ]
