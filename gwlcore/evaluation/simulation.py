"""The free-running simulation of the test period, with a band from its errors in the validation period."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.evaluation.outlook import long_table
from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.study import Study

Z95 = 1.96
RESPONSE_ERROR = 0.1
"""Relative spread of the distance that a simulation has come since the test period began."""


def simulation_table(study: Study, simulated: np.ndarray) -> pd.DataFrame:
    """`simulated` is (wells, validation and test steps), each period from a fit that had not seen it."""
    split = study.split
    start, blocks = split.test_from - split.validation_from, chunks(np.arange(len(simulated)), split.test_end)
    errors, deviation = np.empty((len(simulated), start), np.float32), np.empty((len(simulated), 1))
    for wells in blocks:
        observed = study.observed[wells, : split.test_from]
        deviation[wells, 0] = mean_and_deviation(observed)[1]
        errors[wells] = (
            np.abs(simulated[wells, :start] - observed[:, split.validation_from :]) / deviation[wells]
        )
    usual, tables = _half_width(errors)[:, None] * deviation, []
    for wells in blocks:
        level = simulated[wells, start:]
        half = _widened(usual[wells], simulated[wells], start, study.timeline.per_year)
        columns = {
            "well_id": study.wells.index[wells].to_numpy()[:, None],
            "date": study.dates.to_numpy()[split.test_from : split.test_end],
            "observed_m": study.observed[wells, split.test_from : split.test_end],
            "level_m": level,
            "low95_m": level - half,
            "high95_m": level + half,
        }
        tables.append(long_table(columns, np.isfinite(level)))
    return pd.concat(tables, ignore_index=True)


def _widened(half: np.ndarray, simulated: np.ndarray, start: int, per_year: int) -> np.ndarray:
    """Validation says little of a run that lasts longer than it did, or that moves far, as when pumping turns."""
    longer = np.maximum(np.arange(1, simulated.shape[1] - start + 1) / max(start, 1), 1)
    yearly = pd.DataFrame(simulated.T).rolling(per_year, min_periods=1, center=True).mean().to_numpy().T
    moved = yearly[:, start:] - yearly[:, [max(start - (per_year + 1) // 2, 0)]]
    return np.hypot(half * np.sqrt(longer), Z95 * RESPONSE_ERROR * np.nan_to_num(moved))


def _half_width(errors: np.ndarray) -> np.ndarray:
    """A simulation's errors last for years, so a well's own are few: they count half, the network's half."""
    known = np.isfinite(errors)
    if not known.any():
        return np.full(len(errors), np.nan)
    squares, counts = np.square(errors).sum(axis=1, where=known, dtype=float), known.sum(axis=1)
    network = squares.sum() / counts.sum()
    own = np.where(counts > 0, squares / np.maximum(counts, 1), network)
    # Against the network's error alone, which a well's own errors have not been fitted to.
    factor = np.quantile(errors[known], 0.95) / np.sqrt(max(network, 1e-12))
    return max(factor, Z95) * np.sqrt((own + network) / 2)
