"""Bands that go on learning after the training, from every origin whose readings are in.

They learn from forecasts that are made again from the current record, and not from the issued ones. So they do not
depend on how often the run was updated.
"""

from __future__ import annotations

import numpy as np

from gwlcore.evaluation.intervals import PRIOR_ERRORS, spread_of
from gwlcore.models.base import Forecast, Model, Request
from gwlcore.run.storage.results import Results
from gwlcore.study.study import Study

MEMORY_YEARS = 5
"""As long as a test period: older errors are forgotten."""
PRIOR_YEARS = 2
"""The record that the trained bands are worth. Wells share their weather, so one wet year must not rule them."""
MOST_WELLS, MOST_FORECASTS = 200, 8_000
"""A larger network is sampled, as its other wells add little to one factor per lead."""
LIMITS = (0.5, 3)


def widening(model: Model, results: Results, study: Study) -> np.ndarray:
    """The (leads,) factor that brings the model's 80% band towards the share of newer readings that it claims."""
    horizon, per_year, last = model.options.horizon, study.timeline.per_year, len(study.timeline) - 1
    origins = np.arange(max(int(results.study.latest.max()), last - MEMORY_YEARS * per_year), last)
    wells = study.modelled[study.latest[study.modelled] > origins[0]] if len(origins) else origins
    if not len(wells):
        return np.ones(horizon)
    most = min(MOST_WELLS, max(MOST_FORECASTS // len(origins), 1))
    misses = _misses(model, results, study, wells[:: -(-len(wells) // most)], origins)
    factors = np.ones(horizon)
    for lead, sizes in enumerate(np.moveaxis(misses, -1, 0)):
        if count := np.isfinite(sizes).sum():
            years = (len(origins) - lead) / per_year
            # Forecasts from neighbouring origins overlap, so they count for less the longer the lead.
            trust = min(years / (years + PRIOR_YEARS), count / (count + PRIOR_ERRORS * (lead + 1)))
            factors[lead] = np.clip(np.nanquantile(sizes, 0.8), *LIMITS) ** trust
    return factors


def _misses(
    model: Model, results: Results, study: Study, wells: np.ndarray, origins: np.ndarray
) -> np.ndarray:
    """(wells, origins, leads) errors, with 1 at the edge of the 80% band as it was trained."""
    horizon, request = model.options.horizon, Request(wells, np.tile(origins, (len(wells), 1)), "unknown")
    forecast = model.predict(study.resized(len(study.timeline) + horizon), request)
    # A reading that was doubted on its day is left out, as in the calibration.
    trusted = np.where(study.observed[wells] == study.levels[wells], study.observed[wells], np.nan)
    came = np.pad(trusted, ((0, 0), (0, horizon)), constant_values=np.nan)[:, request.targets(horizon)[0]]
    spread = spread_of(
        study, wells, request.origins, forecast if results.has("spread-unknown") else Forecast(forecast.level)
    )
    edges = (
        spread * results.array("factor-unknown")[wells, None] * results.calibration("unknown").widths[:, 80]
    )
    errors = came - forecast.level
    return np.abs(errors) / np.where(errors < 0, *edges)
