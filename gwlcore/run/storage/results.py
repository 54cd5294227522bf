"""One model's folder in a run: its forecasts, and what is derived from them on demand."""

from __future__ import annotations

import json
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.evaluation.backtest import readings_at
from gwlcore.evaluation.intervals import Calibration, chance_below
from gwlcore.models.base import Forecast, Weather
from gwlcore.run.storage.checksums import Sealed
from gwlcore.study.storage import map_array
from gwlcore.study.study import Study

ROW_GROUP = 16_384
LATEST = "latest"
"""The stored (wells, leads) levels that a model forecast from the trained study's latest readings."""


def folder_name(model: str) -> str:
    return model.replace("/", ".")


class Results:
    """Forecasts are stored as (wells, origins, leads) changes from the level at the origin, which
    keeps single precision exact to a micrometre whatever the datum."""

    def __init__(self, folder: Path, study: Study, sealed: Sealed | None = None) -> None:
        """A draft is not `sealed` yet."""
        self.folder, self.study, self._sealed = folder, study, sealed

    def path(self, part: str) -> Path:
        """A file or folder to read, checked for damage."""
        return self._sealed.path(part) if self._sealed else self.folder / part

    @cached_property
    def about(self) -> dict[str, Any]:
        """`name`, `seconds` of training, `device`, `libraries`, and for `ensemble` its `members`."""
        return json.loads(self.path("model.json").read_bytes())

    def has(self, array: str) -> bool:
        return (self.folder / f"{array}.npy").exists()

    def array(self, name: str) -> np.ndarray:
        return map_array(self.path(f"{name}.npy"))

    def rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Some rows of an array, without checking the rest of a large file for damage."""
        return self._sealed.rows(f"{name}.npy", rows) if self._sealed else self.array(name)[rows]

    def stored_as(self, weather: Weather) -> Weather:
        """A model that does not use the future has one set of forecasts for both modes."""
        return weather if self.has(f"change-{weather}") else "unknown"

    def forecast(self, weather: Weather, wells: np.ndarray) -> Forecast:
        """From all of `Split.origins`: the validation period's, then the test period's."""
        weather = self.stored_as(weather)
        start = self.study.levels[wells[:, None], self.study.split.origins]
        names = (f"spread-{weather}", f"skew-{weather}")
        spread, skew = (self.rows(name, wells) if self.has(name) else None for name in names)
        return Forecast(start[..., None] + self.rows(f"change-{weather}", wells), spread, skew=skew)

    def calibration(self, weather: Weather) -> Calibration:
        weather = self.stored_as(weather)
        return Calibration(*(self.array(f"{part.name}-{weather}") for part in fields(Calibration)))

    def tested(self, weather: Weather, wells: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """(wells, test origins, leads) `observed_m`, `level_m` and bands; and the wells' final error factor.

        Forecasts for dates outside the test period are NaN.
        """
        split, calibration = self.study.split, self.calibration(weather)
        forecast = self.forecast(weather, wells)
        scale, factor = calibration.scale(self.study, wells, forecast)
        level = np.where(split.in_test(scale.shape[-1]), forecast.level[:, split.test], np.nan)
        observed = readings_at(self.study, wells, split.origins[split.test], level.shape[-1])
        bands = calibration.bands(level, scale[:, :, split.test])
        return {"observed_m": observed, "level_m": level, **bands}, factor

    def chance_below(self, weather: Weather, wells: np.ndarray, lead: int, levels: np.ndarray) -> np.ndarray:
        """The chance that the backtest gave of a reading below these (..., wells, test origins) levels."""
        test, calibration, forecast = (
            self.study.split.test,
            self.calibration(weather),
            self.forecast(weather, wells),
        )
        scale = calibration.scale(self.study, wells, forecast)[0][:, :, test, [lead - 1]]
        distance = levels[..., None] - forecast.level[:, test, [lead - 1]]
        return chance_below(distance, scale, calibration.widths[[lead - 1]])[..., 0]

    def table_names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.parquet"))

    def write_array(self, name: str, values: np.ndarray) -> None:
        np.save(self.folder / f"{name}.npy", values, allow_pickle=False)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        store_table(table, self.folder / f"{name}.parquet")

    def write_block(self, name: str, wells: np.ndarray, origins: slice, values: np.ndarray) -> None:
        """Store part of a (wells, origins, leads) array. The rest stays NaN."""
        path = self.folder / f"{name}.npy"
        if not path.exists():
            # Written out in full first: a full disk is then an error here, and not a crash in the mapping.
            shape = (len(self.study.wells), len(self.study.split.origins), values.shape[-1])
            self.write_array(name, np.broadcast_to(np.float32(np.nan), shape))
        stored = np.load(path, mmap_mode="r+")
        stored[wells, origins] = values


def store_table(table: pd.DataFrame, path: Path) -> None:
    """Small row groups let a page read one well without the others."""
    table.to_parquet(path, index=False, row_group_size=ROW_GROUP)


def read_rows(path: Path, columns: list[str] | None = None, **equal: object) -> pd.DataFrame:
    """The rows of a stored table in which these columns have these values. None matches all."""
    filters = [(column, "==", value) for column, value in equal.items() if value is not None]
    return pd.read_parquet(path, columns=columns, filters=filters or None)


def labelled(table: pd.DataFrame, model: str, weather: str | None = None) -> pd.DataFrame:
    """The table with `model`, and `weather` if given, as its first columns."""
    first = {"model": model} | ({"weather": weather} if weather else {})
    return table.assign(**first)[[*first, *table.columns.drop(list(first), errors="ignore")]]
