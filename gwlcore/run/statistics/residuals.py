"""The test period's forecasts at one lead and their errors, read without the cost of their bands."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.evaluation.comparison import shared_forecasts
from gwlcore.models.base import Weather
from gwlcore.run.folder import Run
from gwlcore.run.storage.sample import sampled_wells, tested_changes
from gwlcore.study.study import Study

PERCENTILES = (5, 25, 50, 75, 95)
MOST_LEADS = 12


def forecast_pairs(
    run: Run, model: str, weather: Weather, lead: int, well: str | None = None
) -> pd.DataFrame:
    """`well_id, date, observed_m, level_m` for each scored forecast, and `mean_m` of the well's readings."""
    study, wells = run.study, described_wells(run.study, well)
    observed, level = readings(study, lead, wells), _levels(run, model, weather, lead, wells)
    rows, origins = np.nonzero(np.isfinite(level - observed))
    table = pd.DataFrame(
        {
            "well_id": pd.Categorical.from_codes(rows, study.wells.index[wells]),
            "date": study.dates[targets(study, lead)[origins]],
            "observed_m": observed[rows, origins],
            "level_m": level[rows, origins],
        }
    )
    return table.assign(mean_m=table.groupby("well_id")["observed_m"].transform("mean"))


def errors_by_lead(run: Run, model: str, weather: Weather, well: str | None = None) -> pd.DataFrame:
    """Percentiles of forecast minus reading, at up to twelve leads."""
    leads = np.unique(np.linspace(1, run.settings.horizon, MOST_LEADS).round().astype(int)).tolist()
    wells = described_wells(run.study, well)
    rows = {lead: _percentiles(forecast_errors(run, model, weather, lead, wells)) for lead in leads}
    return _table(rows, "lead")


def errors_by_model(
    run: Run, models: Sequence[str], weather: Weather, lead: int, well: str | None = None
) -> pd.DataFrame:
    """Percentiles of forecast minus reading, over the forecasts that the models share."""
    wells = described_wells(run.study, well)
    errors = {name: forecast_errors(run, name, weather, lead, wells) for name in models}
    kept, shared = shared_forecasts({name: np.isfinite(values) for name, values in errors.items()})
    return _table({name: _percentiles(errors[name][shared]) for name in kept}, "model")


def forecast_errors(run: Run, model: str, weather: Weather, lead: int, wells: np.ndarray) -> np.ndarray:
    """(wells, test origins) forecast minus reading."""
    return _levels(run, model, weather, lead, wells) - readings(run.study, lead, wells)


def targets(study: Study, lead: int) -> np.ndarray:
    """The step that each test origin forecasts. Some lie outside the test period."""
    return study.split.origins[study.split.test] + lead


def described_wells(study: Study, well: str | None = None) -> np.ndarray:
    """The row of this well, or else those of the network or of its sample."""
    if well is not None:
        return np.array([study.row(well)])
    return sampled_wells(study)


def readings(study: Study, lead: int, wells: np.ndarray) -> np.ndarray:
    """(wells, test origins): what each forecast is scored against."""
    observed = study.observed[wells[:, None], np.minimum(targets(study, lead), len(study.timeline) - 1)]
    return np.where(study.split.in_test(lead)[:, -1], observed, np.nan)


def _levels(run: Run, model: str, weather: Weather, lead: int, wells: np.ndarray) -> np.ndarray:
    change = tested_changes(run.results(model), weather, wells, lead)
    return run.study.levels[wells[:, None], targets(run.study, 0)] + change


def _percentiles(errors: np.ndarray) -> np.ndarray:
    known = errors[np.isfinite(errors)]
    return np.percentile(known if len(known) else np.nan, PERCENTILES)


def _table(rows: Mapping[Any, np.ndarray], name: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, [f"p{percentile}_m" for percentile in PERCENTILES])
    return table.T.dropna().rename_axis(name)
