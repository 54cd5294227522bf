"""From a model's stored forecasts to its calibration, skill, outlook and simulation tables."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from gwlcore.evaluation.intervals import calibrate
from gwlcore.evaluation.outlook import long_table, outlook_request, outlook_table
from gwlcore.evaluation.simulation import simulation_table
from gwlcore.evaluation.status import in_drought
from gwlcore.metrics import score
from gwlcore.models.base import WEATHER_MODES, Forecast, Weather
from gwlcore.run.folder import labelled
from gwlcore.run.storage.results import Results
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study


def score_results(results: Results, name: str, horizon: int) -> None:
    """Calibrate the stored forecasts' bands, and write the `skill` table."""
    tables: dict[Weather, pd.DataFrame] = {}
    for weather in WEATHER_MODES:
        stored = results.stored_as(weather)
        tables[weather] = tables[stored] if stored in tables else _skill(results, weather, horizon)
    results.write_table("skill", pd.concat(labelled(table, name, mode) for mode, table in tables.items()))
    if results.has("simulated"):
        results.write_table(
            "simulation", labelled(simulation_table(results.study, results.array("simulated")), name)
        )


def _skill(results: Results, weather: Weather, horizon: int) -> pd.DataFrame:
    study, split, leads = results.study, results.study.split, np.arange(1, horizon + 1)
    calibration = calibrate(study, partial(results.forecast, weather), horizon)
    for part, values in vars(calibration).items():
        results.write_array(f"{part}-{weather}", values)
    targets = np.minimum(split.origins[split.test, None] + leads, len(study.timeline) - 1)
    factors, tables = np.tile(calibration.ratio, (len(study.wells), 1)), []
    for wells in chunks(study.modelled, len(split.origins) * horizon):
        values, factors[wells] = results.tested(weather, wells)
        scores = score(
            values["observed_m"], values["level_m"], values, in_drought(study, wells)[:, targets], axis=1
        )
        labels = {"well_id": study.wells.index.to_numpy()[wells, None], "lead": leads}
        tables.append(long_table(labels | scores, scores["n"] > 0))
    results.write_array(f"factor-{weather}", factors)
    return pd.concat(tables)


def outlook_of(
    results: Results,
    name: str,
    study: Study,
    status: pd.DataFrame,
    blocks: Iterable[tuple[np.ndarray, Forecast]],
) -> pd.DataFrame:
    """The outlook table for forecasts from the latest readings of `study`, given by blocks of wells."""
    calibration, factors = results.calibration("unknown"), results.array("factor-unknown")
    tables = [
        outlook_table(study, status, outlook_request(study, wells), forecast, calibration, factors[wells])
        for wells, forecast in blocks
    ]
    return labelled(pd.concat(tables), name, "unknown")
