"""Reading a run folder. Pages, exports and the report get everything through `Run`."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.evaluation.outlook import CHANCES, long_table, with_chances
from gwlcore.models.base import WEATHER_MODES, Model, Options, Weather
from gwlcore.models.registry import ENSEMBLE, all_names, model_class, trained_as
from gwlcore.run.storage.checksums import CHECKSUMS, Sealed
from gwlcore.run.storage.results import Results, folder_name, read_rows
from gwlcore.settings import Settings, checked_options
from gwlcore.study.storage import open_study
from gwlcore.study.study import Study

FORMAT = 1
MANIFEST = "manifest.json"
STATUS = "status.parquet"
FEATURES = "features.parquet"


def is_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


class Run:
    """A run folder. Tables are read when asked for, so one `Run` follows a training as it goes on."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not is_run(self.folder):
            raise InputError(f"{folder} is not a run folder. Make one with: gwl train STUDY --out {folder}")
        try:
            self.manifest: dict[str, Any] = json.loads((self.folder / MANIFEST).read_bytes())
            if self.manifest["format"] > FORMAT:
                raise InputError(f"{folder} was made by a newer GWL Atlas. Upgrade to open it.")
            self.settings = Settings(
                **checked_options(self.manifest["settings"], str(self.folder / MANIFEST))
            )
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError):
            raise self._damaged() from None

    @cached_property
    def study(self) -> Study:
        """The study that the models were trained and scored on."""
        return open_study(self._trained_study().path())

    def models(self, members: bool = True) -> list[str]:
        """The finished models, `ensemble` first; with `members`, also names such as `stack/knn`."""
        there = [name for name in all_names() if (self.model_folder(name) / CHECKSUMS).exists()]
        return [name for name in there if trained_as(name) == name or (members and trained_as(name) in there)]

    def model_folder(self, model: str) -> Path:
        return self.folder / "models" / folder_name(model)

    def results(self, model: str = ENSEMBLE) -> Results:
        if model not in all_names() or not (self.model_folder(model) / CHECKSUMS).exists():
            raise UnsupportedError(
                f"{self.folder} has no model {model!r}. It has {', '.join(self.models()) or 'none yet'}. "
                "Add one with gwl train --models."
            )
        remedy = f"To rebuild it, run: gwl train {self.folder} --out {self.folder}"
        results = Results(self.model_folder(model), self.study, Sealed(self.model_folder(model), remedy))
        # The manifest has no checksum, and every date of a forecast rests on its horizon.
        if len(results.array("ratio-unknown")) != self.settings.horizon:
            raise self._damaged()
        return results

    def version(self) -> tuple[tuple[str, int], ...]:
        """Changes whenever a model or an update lands: the key for a page's caches."""
        landed = sorted(self.folder.glob(f"*/[!.]*/{CHECKSUMS}"))
        return tuple((path.parent.name, path.stat().st_mtime_ns) for path in landed if path.exists())

    def table(
        self, name: str, model: str = ENSEMBLE, columns: list[str] | None = None, **equal: object
    ) -> pd.DataFrame:
        """A model's stored table, such as `shap`, limited to rows like `well_id="W1"`."""
        return read_rows(self._table_path(name, model), columns, **equal)

    def models_with(self, table: str) -> list[str]:
        return [name for name in self.models() if (self.model_folder(name) / f"{table}.parquet").exists()]

    def skill(
        self,
        model: str = ENSEMBLE,
        weather: Weather | None = None,
        lead: int | None = None,
        well: str | None = None,
    ) -> pd.DataFrame:
        """`n` and every metric, for each weather mode, well and lead that has a scored forecast."""
        return self.table("skill", model, weather=weather, lead=lead, well_id=well)

    def backtest(
        self,
        model: str = ENSEMBLE,
        weather: Weather | None = None,
        lead: int | None = None,
        well: str | None = None,
    ) -> pd.DataFrame:
        """The test period's forecasts with their bands. At national size, ask for one well."""
        wells = self.study.modelled if well is None else np.array([self.study.row(well)])
        return self.backtest_of(model, wells, weather, lead)

    def backtest_of(
        self, model: str, wells: np.ndarray, weather: Weather | None = None, lead: int | None = None
    ) -> pd.DataFrame:
        """As `backtest`, for these rows of the study."""
        study, results, leads = self.study, self.results(model), np.arange(1, self.settings.horizon + 1)
        origins = study.split.origins[study.split.test, None]
        dates = study.dates.to_numpy()
        labels = {
            "well_id": study.wells.index.to_numpy()[wells, None, None],
            "origin": dates[origins],
            "lead": leads,
            "date": dates.take(origins + leads, mode="clip"),
        }
        wanted = lead is None or leads == lead
        tables = []
        for mode in [weather] if weather else WEATHER_MODES:
            values, _ = results.tested(mode, wells)
            tables.append(
                labelled(long_table(labels | values, wanted & np.isfinite(values["level_m"])), model, mode)
            )
        return pd.concat(tables, ignore_index=True)

    def simulation(self, model: str = ENSEMBLE, well: str | None = None) -> pd.DataFrame:
        """The test period run from drivers alone. Empty for a model that cannot do that."""
        if model not in self.models_with("simulation"):
            self.results(model)
            return pd.DataFrame(
                columns=["model", "well_id", "date", "observed_m", "level_m", "low95_m", "high95_m"]
            )
        return self.table("simulation", model, well_id=well)

    def updates(self) -> list[Path]:
        """The folders of the dated outlooks that `gwl update` added, oldest first."""
        return sorted(path.parent for path in self.folder.glob(f"updates/[!.]*/{CHECKSUMS}"))

    def current_study(self) -> Study:
        """The newest readings: those of the latest update, or else the trained study."""
        return open_study(self._update().path("study")) if self.updates() else self.study

    def status(self, current: bool = True) -> pd.DataFrame:
        """By `well_id`: the newest reading's `date`, `level_m` and `status`, its reference period and trend,
        the thresholds, the map's `as_of` date, and whether the well is `stale` on that date.
        Without `current`, updates are ignored."""
        if current and self.updates():
            return pd.read_parquet(self._update().path(f"study/{STATUS}"))
        return pd.read_parquet(self._trained_study().path(STATUS))

    def outlook(
        self,
        model: str = ENSEMBLE,
        lead: int | None = None,
        well: str | None = None,
        columns: list[str] | None = None,
    ) -> pd.DataFrame:
        """The newest outlook, from each well's latest reading."""
        results = self.results(model)
        if not self.updates():
            path = self._table_path("outlook", model)
        elif not (path := self._update().path(f"{folder_name(model)}.parquet")).exists():
            raise UnsupportedError(f"{model} was trained after the last update. Run gwl update again.")
        if CHANCES[0] in pq.read_schema(path).names:
            return read_rows(path, columns, lead=lead, well_id=well)
        # Version 0.1 did not store the chance of each status class.
        rows = read_rows(path, lead=lead, well_id=well)
        rows = with_chances(self.current_study(), rows, results.calibration("unknown"))
        return rows[columns] if columns else rows

    def options(self, model: str, device: str = "auto") -> Options:
        settings = self.settings
        return Options(settings.horizon, settings.effort, settings.seed, device, model.partition("/")[2])

    def load_model(self, model: str, device: str = "auto", tested: bool = False) -> Model:
        """The fitted model behind outlooks and what-ifs or, with `tested`, behind the backtest."""
        results = self.results(model)
        state = results.path("tested" if tested or not (results.folder / "final").exists() else "final")
        try:
            return model_class(model)(self.options(model, device)).load(state)
        except InputError:
            raise
        except Exception as error:  # Each library fails in its own way on a file from another version.
            raise InputError(
                f"{model} in {self.folder} does not load with the installed libraries ({error}). To train it "
                f"again, run: gwl train {self.folder} --out {self.folder} --models {model} --again"
            ) from error

    def _table_path(self, name: str, model: str) -> Path:
        results = self.results(model)
        if name not in results.table_names():
            raise UnsupportedError(f"{model} has no {name} table. It has {', '.join(results.table_names())}.")
        return results.path(f"{name}.parquet")

    def _damaged(self) -> InputError:
        return InputError(f"{self.folder / MANIFEST} is damaged. Copy the run again, or train a new one.")

    def _update(self) -> Sealed:
        return Sealed(self.updates()[-1], "Delete that update's folder, and run gwl update again.")

    def _trained_study(self) -> Sealed:
        return Sealed(self.folder / "study", "Copy the run again, or train a new one.")


def labelled(table: pd.DataFrame, model: str, weather: str | None = None) -> pd.DataFrame:
    """The table with `model`, and `weather` if given, as its first columns."""
    first = {"model": model} | ({"weather": weather} if weather else {})
    return table.assign(**first)[[*first, *table.columns.drop(list(first), errors="ignore")]]
