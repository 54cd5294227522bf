"""A model's `skill` table as an array, from which one score at one lead is read without the others.

A large network stores it, since its table has a million rows.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from gwlcore.models.base import WEATHER_MODES, Weather
from gwlcore.run.storage.results import Results

SCORES, NAMES = "scores", "score-names"


class ScoreGrid:
    """Its rows are each weather mode's scores, lead by lead, and its columns the wells of the trained study."""

    def __init__(self, results: Results) -> None:
        self._results, self.horizon = results, len(results.array("ratio-unknown"))
        self._grid: np.ndarray | None
        names, self._grid = (results.array(NAMES), None) if results.has(SCORES) else _gridded(results)
        self.names: list[str] = names.tolist()

    def at(self, weather: Weather, name: str, leads: np.ndarray) -> np.ndarray:
        """(leads, wells), with NaN where a well has no such score."""
        rows = (
            (WEATHER_MODES.index(weather) * len(self.names) + self.names.index(name)) * self.horizon
            + leads
            - 1
        )
        return self._results.rows(SCORES, rows) if self._grid is None else self._grid[rows]


def store_scores(results: Results) -> None:
    for name, values in zip((NAMES, SCORES), _gridded(results), strict=True):
        results.write_array(name, values)


def _gridded(results: Results) -> tuple[np.ndarray, np.ndarray]:
    wells, horizon = results.study.wells.index, len(results.array("ratio-unknown"))
    # As dictionaries, so that a million rows do not become a million strings.
    texts = ["model", "weather", "well_id"]
    table = pq.read_table(results.path("skill.parquet"), read_dictionary=texts).to_pandas()
    mode, well = (
        index.get_indexer(table[name].cat.categories)[table[name].cat.codes]
        for name, index in (("weather", pd.Index(WEATHER_MODES)), ("well_id", wells))
    )
    scores = table.drop(columns=[*texts, "lead"])
    grid = np.full((len(WEATHER_MODES), scores.shape[1], horizon, len(wells)), np.nan)
    grid[mode, :, table["lead"] - 1, well] = scores.to_numpy(float)
    return scores.columns.to_numpy(str), grid.reshape(-1, len(wells))
