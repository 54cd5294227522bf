"""An experiment: wells are trained again as if first read a few years before the test period.

Everything earlier is hidden from both parents, from their scaling and from the choice of sources.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from gwlcore.metrics import score
from gwlcore.models.base import Options
from gwlcore.models.batched_training import repays_cores
from gwlcore.models.transfer.parents import Block, Source, TransferSizes, fit_parents, parent_changes
from gwlcore.models.transfer.series import Series
from gwlcore.parallel import parallel_map, task_device
from gwlcore.study.study import Study

YEARS = (1, 2, 5)
MOST_WELLS = 36
LEAST_SHARE_READ = 0.8
STOPPING_SHARE = 0.25
FORECASTS = ("persistence_rmse_m", "never_rmse_m", "always_rmse_m")


def short_records(
    study: Study, known: int, origins: np.ndarray, lead: int, sizes: TransferSizes, options: Options
) -> pd.DataFrame:
    """Each sampled well's RMSE from these origins, after learning from the `YEARS` before the step `known`."""
    per_year, drivers, device = study.timeline.per_year, list(study.drivers), task_device(options.device)
    source, rows = Source.of(study, options.source, known, drivers), []
    wells, lengths = _sample(study, known, origins + lead, options.seed)
    tasks, records = [], []
    settings = (replace(sizes, seeds=1), options.horizon, options.seed, device)
    for years in lengths:
        short = _from_step(study, known - years * per_year)
        trained_to = known - round(STOPPING_SHARE * years * per_year)
        tasks.append((Block.of(short.resized(known), wells, source, trained_to, known), *settings))
        records.append(Series.of(short, wells, drivers))
    fitted = parallel_map(fit_parents, tasks, repays_cores(len(tasks), options.effort, device))
    for years, series, fits in zip(lengths, records, fitted, strict=True):
        for row, fit in enumerate(fits):
            never, always = parent_changes(fit, series, row, origins)[0, ..., lead - 1]
            levels = series.levels[row, origins] + series.unit[row, origins] * [0 * always, never, always]
            errors = score(series.observed[row, origins + lead], levels)["rmse_m"]
            rows.append((study.wells.index[wells[row]], years, lead, *errors))
    table = pd.DataFrame(rows, columns=["well_id", "record_years", "lead", *FORECASTS])
    return table.astype({"well_id": str}).dropna()


def _from_step(study: Study, first: int) -> Study:
    hidden = np.arange(len(study.timeline)) < first
    observed, levels = (np.where(hidden, np.nan, values) for values in (study.observed, study.levels))
    return replace(study, observed=observed, levels=levels)


def _sample(study: Study, known: int, targets: np.ndarray, seed: int) -> tuple[np.ndarray, list[int]]:
    """The same wells serve for every length: those read through the longest that any tested well has."""
    tested = study.modelled[np.isfinite(study.observed[study.modelled[:, None], targets]).any(axis=1)]
    for longest in reversed(YEARS):
        steps = longest * study.timeline.per_year
        read = np.isfinite(study.levels[tested, max(known - steps, 0) : known]).sum(axis=1)
        if len(wells := tested[read >= LEAST_SHARE_READ * steps]):
            chosen = np.random.default_rng(seed).permutation(wells)[:MOST_WELLS]
            return np.sort(chosen), [years for years in YEARS if years <= longest]
    return tested[:0], []
