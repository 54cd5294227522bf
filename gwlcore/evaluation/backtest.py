"""Forecasts from every origin of the validation and test periods."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gwlcore.models.base import WEATHER_MODES, Forecast, Model, Request, Weather
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study


@dataclass(frozen=True)
class Stage:
    """One fit, and the origins that it forecasts from."""

    known: int
    """The fit sees the steps before this one."""
    validation_from: int
    origins: slice
    """Its part of `Split.origins`."""


def stages(study: Study, refits: bool, refit_years: int | None = None) -> list[Stage]:
    """The fits of a backtest. No fit sees a step later than the first test origin that it serves."""
    split, per_year = study.split, study.timeline.per_year
    later = range(split.test_from, split.test_end, refit_years * per_year if refit_years else split.test_end)
    # A fit that is only some weeks old at the start of the test period is not worth repeating.
    fresh = refits and split.lead_in > per_year / 4
    starts = [split.validation_from, split.known, *later[0 if fresh else 1 :]]
    held_back = 0 if refits else split.known - split.validation_from
    plan = [
        Stage(start, start - held_back, slice(start - split.validation_from, end - split.validation_from))
        for start, end in pairwise([*starts, split.test_end])
    ]
    # A model that holds the validation period back forecasts it with the same fit.
    return plan if refits else [replace(plan[1], origins=slice(0, plan[1].origins.stop)), *plan[2:]]


def forecasts(model: Model, study: Study, origins: np.ndarray) -> Iterator[tuple[Request, Forecast]]:
    """The model's forecasts from these origins, for a block of wells and one weather mode at a time."""
    for wells in chunks(study.modelled, max(len(origins) * model.options.horizon, len(study.timeline))):
        for weather in weather_modes(model, study):
            request = Request(wells, np.tile(origins, (len(wells), 1)), weather)
            yield request, model.predict(study, request)


def weather_modes(model: Model, study: Study) -> tuple[Weather, ...]:
    """The modes that give different forecasts."""
    return (
        WEATHER_MODES if model.facts.uses_future and (study.drivers or study.pumping) else WEATHER_MODES[:1]
    )


def readings_at(study: Study, wells: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
    """(wells, origins, leads) real readings at the forecast dates; NaN past the end of the test period."""
    known = np.pad(
        study.observed[wells, : study.split.test_end], ((0, 0), (0, horizon)), constant_values=np.nan
    )
    return known[:, origins[:, None] + np.arange(1, horizon + 1)]
