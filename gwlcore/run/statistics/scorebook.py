"""A run's stored scores by well, and every comparison of two models."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

import numpy as np
import pandas as pd

from gwlcore.evaluation.duel import Duel, shortest_stretch, stretch_gains
from gwlcore.metrics import METRICS
from gwlcore.models.base import Weather
from gwlcore.models.registry import BASELINES, PERSISTENCE
from gwlcore.run.folder import Run
from gwlcore.run.statistics.residuals import forecast_errors
from gwlcore.run.storage.sample import sampled_wells
from gwlcore.run.storage.scores import ScoreGrid
from gwlcore.study.chunks import chunks

FEWEST_SAMPLED = 40


def rows_among(table: pd.DataFrame, wells: pd.Index | None) -> pd.DataFrame:
    """The rows of these wells, or all. `Index.isin` would take ten times as long over text."""
    if wells is None:
        return table
    rows = table.index.get_indexer(wells)
    return table.iloc[np.unique(rows[rows >= 0])]


class Scorebook:
    """Keeps what it has read. Make a new one when a model lands."""

    def __init__(self, run: Run) -> None:
        self.run, self.wells = run, run.study.wells.index
        self._grid = cache(lambda model: ScoreGrid(run.results(model)))
        self._scored, self._errors = lru_cache(32)(self._find_scored), lru_cache(32)(self._read_errors)
        self.paired_rmse = lru_cache(32)(self._paired_rmse)

    @cached_property
    def models(self) -> list[str]:
        return self.run.models()

    @cached_property
    def metrics(self) -> list[str]:
        """Those that the run has stored. An older run lacks the newer ones."""
        return [name for name in METRICS if name in self._grid(PERSISTENCE).names]

    def scores(self, model: str, weather: Weather, lead: int, columns: Sequence[str]) -> pd.DataFrame:
        """By `well_id`, for the wells that have a scored forecast."""
        rows, wells = self._scored(model, weather, lead)
        return pd.DataFrame(
            {name: self._at_every_well(model, weather, lead, name)[rows] for name in columns}, wells
        )

    def by_lead(self, model: str, weather: Weather, metric: str) -> pd.DataFrame:
        """A row for each well of the trained study, and a column for each lead that has scores."""
        grid, leads = self._grid(model), np.arange(1, self.run.settings.horizon + 1)
        leads = leads[(grid.at(weather, "n", leads) > 0).any(axis=1)]
        return pd.DataFrame(grid.at(weather, metric, leads).T, self.wells, leads)

    def counts(self, model: str, weather: Weather, lead: int) -> np.ndarray:
        """How many forecasts were scored at each well of the trained study."""
        return np.nan_to_num(self._at_every_well(model, weather, lead, "n"))

    def duel(
        self, model: str, other: str, weather: Weather, lead: int, wells: pd.Index | None = None
    ) -> Duel:
        """The one comparison of two models that pages, the story and exports all quote."""
        rmse = self.paired_rmse(model, other, weather, lead)
        if wells is not None:
            rmse = rows_among(rmse, wells)
        sample = tuple(self.sample(wells).tolist())
        own, others = (self._errors(name, weather, lead, sample) for name in (model, other))
        shortest = shortest_stretch(lead, self.run.study.timeline.per_year)
        return Duel.of(rmse[model].to_numpy(), rmse[other].to_numpy(), stretch_gains(own, others, shortest))

    def sample(self, wells: pd.Index | None = None) -> np.ndarray:
        """Rows of these wells, or of all, whose errors stand for them through time."""
        if wells is None:
            return self._sample
        among = wells.get_indexer(self.wells) >= 0
        stored = self._sample[among[self._sample]]
        # A part of the stored sample spares reading the whole backtest.
        return stored if len(stored) >= FEWEST_SAMPLED else sampled_wells(self.run.study, among)

    @cached_property
    def _sample(self) -> np.ndarray:
        return sampled_wells(self.run.study)

    def rival(self, model: str, weather: Weather, lead: int) -> str:
        """The baseline to beat: the one that misses by less at most wells. A baseline's rival is the other."""
        first, second = BASELINES
        if model in BASELINES:
            return second if model == first else first
        rmse = self.paired_rmse(first, second, weather, lead)
        return first if (rmse[first] < rmse[second]).sum() > (rmse[second] < rmse[first]).sum() else second

    def _paired_rmse(self, model: str, other: str, weather: Weather, lead: int) -> pd.DataFrame:
        """By `well_id`, a column for each of the two, over the forecasts that both made."""
        pair = (model, other)
        rmse = np.column_stack([self._at_every_well(name, weather, lead, "rmse_m") for name in pair])
        # The no-change baseline makes every forecast that can be scored, and so does a model with its count.
        every = self.counts(PERSISTENCE, weather, lead)
        own, others = (self.counts(name, weather, lead) for name in pair)
        patchy = np.flatnonzero((own > 0) & (others > 0) & ((own != every) | (others != every)))
        for wells in chunks(patchy, len(self.run.study.split.origins)):
            errors = np.stack([forecast_errors(self.run, name, weather, lead, wells) for name in pair])
            both = np.isfinite(errors).all(axis=0)
            with np.errstate(invalid="ignore"):
                rmse[wells] = np.sqrt((np.where(both, errors, 0) ** 2).sum(axis=2) / both.sum(axis=1)).T
        return pd.DataFrame(rmse, self.wells, list(pair)).dropna()

    def _at_every_well(self, model: str, weather: Weather, lead: int, name: str) -> np.ndarray:
        return self._grid(model).at(weather, name, np.array([lead]))[0]

    def _read_errors(self, model: str, weather: Weather, lead: int, wells: tuple[int, ...]) -> np.ndarray:
        return forecast_errors(self.run, model, weather, lead, np.array(wells, int))

    def _find_scored(self, model: str, weather: Weather, lead: int) -> tuple[np.ndarray, pd.Index]:
        rows = np.flatnonzero(self.counts(model, weather, lead))
        # Tables that share their index are joined at no cost.
        return rows, self.wells if len(rows) == len(self.wells) else self.wells[rows]
