"""`cnn`: each well's level from its weather alone. No reading is an input, so a forecast is a simulation."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch

from gwlcore.device import pick_device
from gwlcore.files.arrays import Arrays
from gwlcore.metrics import score
from gwlcore.models import per_well
from gwlcore.models.base import Forecast, Model, Request
from gwlcore.models.batched_training import curve_table, repays_cores
from gwlcore.models.cnn import FACTS
from gwlcore.models.cnn.network import Shape, monte_carlo
from gwlcore.models.cnn.repair import repaired
from gwlcore.models.cnn.search import SETTINGS, CnnSizes, Examples, search
from gwlcore.models.cnn.weather import LONGEST_WINDOW, WellWeather, channel_names
from gwlcore.models.features import annual_waves
from gwlcore.models.per_well import bounded
from gwlcore.parallel import parallel_map, task_device
from gwlcore.study.chunks import mean_and_deviation
from gwlcore.study.study import Study

SIZES = {
    "quick": CnnSizes(
        trials=4, epochs=12, patience=5, rate=6e-3, largest=Shape(LONGEST_WINDOW, 16, 16), batch_powers=(5, 6)
    ),
    "standard": CnnSizes(
        trials=8, epochs=30, patience=8, rate=3e-3, largest=Shape(LONGEST_WINDOW, 32, 32), batch_powers=(4, 6)
    ),
    "paper": CnnSizes(
        trials=40,
        epochs=100,
        patience=15,
        rate=1e-3,
        largest=Shape(LONGEST_WINDOW, 256, 256),
        batch_powers=(2, 8),
    ),
}
FEWEST_YEARS = 2
TREND_MONTHS = 9
Prepared = tuple[Arrays, np.ndarray, np.ndarray]


class Cnn(Model):
    facts = FACTS

    def fit(self, study: Study, validation_from: int) -> Self:
        options, (training, self.repairs_) = self.options, repaired(study, validation_from)
        sizes, device = SIZES[options.effort], task_device(options.device)
        blocks = per_well.blocks(
            study.modelled, max(8 * len(study.timeline), sizes.largest.filters * sizes.largest.dense), device
        )
        tasks = ((_prepare_block(study, block, training), sizes, options.seed, device) for block in blocks)
        cores = repays_cores(len(blocks), options.effort, device)
        self.fits_: dict[int, Arrays] = {}
        for done, fits in enumerate(parallel_map(_fit_block, tasks, cores), 1):
            self.fits_ |= fits
            options.report(done / len(blocks))
        return self

    def predict(self, study: Study, request: Request) -> Forecast:
        targets = request.targets(self.options.horizon)
        results = np.full((3, *targets.shape), np.nan)
        for number, well in enumerate(request.wells):
            if request.weather == "observed":
                steps, places = np.unique(targets[number], return_inverse=True)
                results[:, number] = self._run(study, well, steps)[:, places]
            else:
                known_to = request.origins[number].repeat(self.options.horizon)
                run = self._run(study, well, targets[number].ravel(), known_to)
                results[:, number] = run.reshape(3, *targets.shape[1:])
        level, spread, sinusoid = results
        return Forecast(level, spread, {"sinusoid": sinusoid})

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray:
        return np.array([self._run(study, well, np.arange(len(study.timeline)))[0] for well in wells])

    def describe(self, study: Study, test_from: int) -> dict[str, pd.DataFrame]:
        ids, dates, repairs = study.wells.index, study.dates, self.repairs_
        stretches = {
            "well_id": ids[repairs["row"]],
            "from": dates[repairs["first"]],
            "to": dates[repairs["last"]],
        }
        tables = {"cnn_repairs": pd.DataFrame(stretches).join(repairs[["change", "size_m"]])}
        if not self.fits_:
            return tables
        wells, runs = zip(*(self._tested(study, well, test_from) for well in self.fits_), strict=True)
        curves = curve_table(np.array([fit["curve"] for fit in self.fits_.values()]), self.options.seed)
        return tables | {
            "cnn_wells": pd.DataFrame(wells),
            "cnn_runs": pd.concat(runs),
            "training_curve": curves,
        }

    def save(self, folder: Path) -> None:
        per_well.save_wells(self.fits_, folder, "cnn")
        self.repairs_.to_parquet(folder / "repairs.parquet")

    def load(self, folder: Path) -> Self:
        self.fits_ = per_well.load_wells(folder, "cnn")
        self.repairs_ = pd.read_parquet(folder / "repairs.parquet")
        return self

    def _run(
        self, study: Study, well: int, steps: np.ndarray, known_to: np.ndarray | None = None
    ) -> np.ndarray:
        """(3, steps) the network's level and its deviation under dropout, and the sinusoid's level."""
        if not (fit := self.fits_.get(well)):
            return np.full((3, len(steps)), np.nan)
        weather, months = WellWeather(study, well, channel_names(study)), fit["settings"][0]
        windows = _standardised(fit, weather.windows(steps, max(months, TREND_MONTHS), known_to))
        level, spread = monte_carlo(
            fit, windows[:, :months], self.options.seed, pick_device(self.options.device)
        )
        mean, deviation = fit["level_scale"]
        sinusoid = _sinusoid_terms(study, steps, windows) @ fit["sinusoid"]
        return np.array([level, spread, sinusoid]) * deviation + np.array([[mean], [0], [mean]])

    def _tested(self, study: Study, well: int, test_from: int) -> tuple[dict[str, object], pd.DataFrame]:
        """The well's settings and scores, and its run through the test period."""
        fit, well_id = self.fits_[well], study.wells.index[well]
        steps = np.arange(fit["validation_from"][0], len(study.timeline))
        run = pd.DataFrame(self._run(study, well, steps).T, columns=["level_m", "dropout_sd_m", "sinusoid_m"])
        run = pd.DataFrame(
            {"well_id": well_id, "date": study.dates[steps], "observed_m": study.observed[well, steps]}
        ).join(run)
        row = {"well_id": well_id, **dict(zip(SETTINGS, fit["settings"], strict=True))}
        row["window_months"] = row.pop("window") * max(12 // study.timeline.per_year, 1)
        row |= {"trials": len(fit["objectives"]), "best_trial": fit["objectives"].argmax() + 1}
        test = run[steps >= test_from]
        scored = {
            "validation": run[steps < test_from],
            "test": test,
            "sinusoid": test.assign(level_m=test["sinusoid_m"]),
        }
        for name, part in scored.items():
            scores = score(part["observed_m"].to_numpy(), part["level_m"].to_numpy())
            row |= {f"{name}_{metric}": float(scores[metric]) for metric in ("nse", "r2", "rmse_m", "bias_m")}
        return row, test


def _prepare_block(study: Study, wells: np.ndarray, training: np.ndarray) -> dict[int, Prepared]:
    """The wells that can be fitted, from the repaired `training` levels and the readings after them."""
    cut = training.shape[1]
    levels = np.hstack([training[wells], study.observed[wells, cut:]])
    found = {well: _prepare(study, well, own, cut) for well, own in zip(wells.tolist(), levels, strict=True)}
    return {well: prepared for well, prepared in found.items() if prepared}


def _prepare(study: Study, well: int, levels: np.ndarray, validation_from: int) -> Prepared | None:
    """The well's scaling and sinusoid, and its standardised windows and levels at every step."""
    weather, steps = WellWeather(study, well, channel_names(study)), np.arange(len(levels))
    levels = np.where(weather.recorded, levels, np.nan)
    training = np.flatnonzero(np.isfinite(levels[:validation_from]))
    if len(training) < 8 or training[-1] - training[0] + 1 < FEWEST_YEARS * study.timeline.per_year:
        return None
    windows = weather.windows(steps, LONGEST_WINDOW)
    fit = {
        "level_scale": np.array(mean_and_deviation(levels[training])),
        "weather_scale": np.array(mean_and_deviation(windows[training, 0], axis=0)),
        "validation_from": np.array([validation_from]),
    }
    windows, levels = (
        _standardised(fit, windows),
        (levels - fit["level_scale"][0]) / fit["level_scale"][1],
    )
    fit["sinusoid"] = np.linalg.lstsq(_sinusoid_terms(study, training, windows[training]), levels[training])[
        0
    ]
    return fit, windows, levels.astype(np.float32)


def _fit_block(wells: dict[int, Prepared], sizes: CnnSizes, seed: int, device: str) -> dict[int, Arrays]:
    if not wells:
        return {}
    fits, windows, levels = zip(*wells.values(), strict=True)
    inputs, wanted = (torch.tensor(np.array(part), device=pick_device(device)) for part in (windows, levels))
    examples = Examples(inputs, wanted, int(fits[0]["validation_from"][0]))
    networks = search(examples, sizes, [seed + well for well in wells], seed)
    return {well: fit | network for well, fit, network in zip(wells, fits, networks, strict=True)}


def _standardised(fit: Arrays, windows: np.ndarray) -> np.ndarray:
    return bounded((windows - fit["weather_scale"][0]) / fit["weather_scale"][1])


def _sinusoid_terms(study: Study, steps: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """The paper's baseline is a yearly wave plus the precipitation of the last nine months."""
    months = min(TREND_MONTHS, study.timeline.steps(TREND_MONTHS * 30.4))
    waves = annual_waves(study.timeline)[steps, ::2]
    return np.column_stack([np.ones(len(steps)), waves, windows[:, :months, 0].mean(axis=1)])
