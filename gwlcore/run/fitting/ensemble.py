"""`ensemble`: the blend of a run's trained models, built from their stored forecasts."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.evaluation.backtest import readings_at
from gwlcore.evaluation.blending import blend, blend_weights, cautious, error_products
from gwlcore.evaluation.outlook import long_table
from gwlcore.models.base import WEATHER_MODES, Weather
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.parallel import threaded
from gwlcore.run.fitting.model import new_results
from gwlcore.run.fitting.outlooks import Outlooks, response_if_trained
from gwlcore.run.fitting.scoring import score_results
from gwlcore.run.folder import Run
from gwlcore.run.storage.results import LATEST, Results, labelled
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study


def ensemble_members(run: Run) -> list[str]:
    return [name for name in run.models(members=False) if name != ENSEMBLE]


def build_ensemble(run: Run) -> None:
    study, horizon, names = run.study, run.settings.horizon, ensemble_members(run)
    members = [run.results(name) for name in names]
    with new_results(run, ENSEMBLE, members=names) as results:
        tables = []
        for weather in WEATHER_MODES:
            if any(member.stored_as(weather) == weather for member in members):
                weights = _weights(study, members, weather, horizon)
                results.write_array(f"weights-{weather}", weights)
                _write_blend(results, members, weather, weights)
            tables.append(labelled(_weight_table(study, names, weights), ENSEMBLE, weather))
        results.write_table("weights", pd.concat(tables))
        # The blend's bands take their shape from the spread of `response`.
        for part in ("spread-unknown", "skew-unknown"):
            if RESPONSE in names and (response := run.results(RESPONSE)).has(part):
                results.write_array(part, response.array(part))
        _blend_simulations(results, members)
        score_results(results, ENSEMBLE, horizon)
        outlooks = Outlooks(study, run.status(current=False), horizon, response_if_trained(run))
        forecast = outlooks.blended(results, [member.array(LATEST) for member in members])
        results.write_array(LATEST, forecast.level)
        for name, table in outlooks.tables(results, ENSEMBLE, forecast).items():
            results.write_table(name, table)


def _write_blend(results: Results, members: list[Results], weather: Weather, weights: np.ndarray) -> None:
    changes = [member.array(f"change-{member.stored_as(weather)}") for member in members]

    def blended(wells: np.ndarray) -> np.ndarray:
        return blend(np.stack([change[wells] for change in changes], axis=-1), weights[wells])

    blocks = chunks(results.study.modelled, changes[0][0].size * len(members))
    for wells, values in zip(blocks, threaded(blended, blocks), strict=True):
        results.write_block(f"change-{weather}", wells, slice(None), values)


def _weights(study: Study, members: list[Results], weather: Weather, horizon: int) -> np.ndarray:
    split, every = study.split, np.arange(len(study.wells))

    def validated(wells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        observed = readings_at(study, wells, split.origins[split.validation], horizon)
        observed[:, ~split.in_validation(horizon)] = np.nan
        errors = [member.forecast(weather, wells).level[:, split.validation] - observed for member in members]
        return error_products(np.stack(errors, axis=-1))

    blocks = threaded(validated, chunks(every, len(split.origins) * horizon * len(members)))
    products, counts = (np.concatenate(part) for part in zip(*blocks, strict=True))
    default = np.array([member.about["name"] == RESPONSE for member in members])
    return cautious(blend_weights(products, counts, study.timeline.per_year), counts, default)


def _weight_table(study: Study, names: list[str], weights: np.ndarray) -> pd.DataFrame:
    columns = {
        "well_id": study.wells.index.to_numpy()[study.modelled, None, None],
        "lead": np.arange(1, weights.shape[1] + 1)[:, None],
        "member": np.array(names, object),
        "weight": weights[study.modelled],
    }
    return long_table(columns, np.ones(columns["weight"].shape, bool))


def _blend_simulations(results: Results, members: list[Results]) -> None:
    study, split = results.study, results.study.split
    # Last is what a blend falls back on, and the first model that simulates is the physical one.
    simulations = [member.array("simulated") for member in reversed(members) if member.has("simulated")]
    if simulations:
        levels = np.stack(simulations, axis=-1)[:, :, None]
        observed = study.observed[:, split.validation_from : split.known, None, None]
        weights = blend_weights(
            *error_products(levels[:, split.validation] - observed), study.timeline.per_year
        )
        results.write_array("simulated", blend(levels, weights)[..., 0])
