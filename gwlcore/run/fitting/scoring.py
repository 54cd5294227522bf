"""From a model's stored forecasts to its calibration, skill and simulation tables."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from gwlcore.evaluation.intervals import calibrate
from gwlcore.evaluation.outlook import long_table
from gwlcore.evaluation.simulation import simulation_table
from gwlcore.evaluation.status import in_drought
from gwlcore.metrics import score
from gwlcore.models.base import WEATHER_MODES, Weather
from gwlcore.parallel import threaded
from gwlcore.run.storage.results import Results, labelled
from gwlcore.run.storage.sample import store_sample
from gwlcore.study.chunks import chunks


def score_results(results: Results, name: str, horizon: int) -> None:
    """Calibrate the stored forecasts' bands, and write the `skill` table."""
    for weather in {results.stored_as(weather) for weather in WEATHER_MODES}:
        for part, values in vars(
            calibrate(results.study, partial(results.forecast, weather), horizon)
        ).items():
            results.write_array(f"{part}-{weather}", values)
    write_skill(results, name, horizon)
    if results.has("simulated"):
        results.write_table(
            "simulation", labelled(simulation_table(results.study, results.array("simulated")), name)
        )
    store_sample(results)


def write_skill(results: Results, name: str, horizon: int) -> None:
    tables: dict[Weather, pd.DataFrame] = {}
    for weather in WEATHER_MODES:
        stored = results.stored_as(weather)
        tables[weather] = tables[stored] if stored in tables else _skill(results, weather, horizon)
    results.write_table("skill", pd.concat(labelled(table, name, mode) for mode, table in tables.items()))


def _skill(results: Results, weather: Weather, horizon: int) -> pd.DataFrame:
    study, split, leads = results.study, results.study.split, np.arange(1, horizon + 1)
    calibration = results.calibration(weather)
    targets = np.minimum(split.origins[split.test, None] + leads, len(study.timeline) - 1)
    factors = np.tile(calibration.ratio, (len(study.wells), 1))

    def scored(wells: np.ndarray) -> pd.DataFrame:
        values, factors[wells] = results.tested(weather, wells)
        scores = score(
            values["observed_m"], values["level_m"], values, in_drought(study, wells)[:, targets], axis=1
        )
        labels = {"well_id": study.wells.index.to_numpy()[wells, None], "lead": leads}
        return long_table(labels | scores, scores["n"] > 0)

    table = pd.concat(threaded(scored, chunks(study.modelled, len(split.origins) * horizon)))
    results.write_array(f"factor-{weather}", factors)
    return table
