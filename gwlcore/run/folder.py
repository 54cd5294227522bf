"""Reading a run folder. Pages, exports and the report get everything through `Run`."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.evaluation.outlook import long_table
from gwlcore.models.base import WEATHER_MODES, Model, Options, Weather
from gwlcore.models.registry import ENSEMBLE, all_names, model_class, trained_as
from gwlcore.run.storage.checksums import CHECKSUMS, Sealed, fingerprint
from gwlcore.run.storage.issues import DOUBT_COLUMNS, DOUBTS, DRAWS, Issue, latest_issue, read_issues
from gwlcore.run.storage.layout import FEATURES, FORMAT, ISSUES, MANIFEST, MODELS, STATUS, STUDY
from gwlcore.run.storage.records import kept_records, records_folder, study_at
from gwlcore.run.storage.results import Results, folder_name, labelled, read_rows
from gwlcore.settings import Settings, checked_options
from gwlcore.study.storage import open_study
from gwlcore.study.study import Study

CORRECTION_COLUMNS = {
    "well_id": "str",
    "from": "datetime64[s]",
    "to": "datetime64[s]",
    "offset_m": "float",
    "note": "str",
}


def is_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def finished_models(folder: Path) -> set[str]:
    return {path.parent.name.replace(".", "/") for path in folder.glob(f"{MODELS}/[!.]*/{CHECKSUMS}")}


def opened(run: Run | str | Path) -> Run:
    return run if isinstance(run, Run) else Run(run)


class Run:
    """A run folder. Tables are read when asked for, so one `Run` follows a training as it goes on."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = self.stored = Path(folder)
        """`stored` holds the study, models and issues. It is a copy for an older run that is read-only."""
        self._current: tuple[str, Study] | None = None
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
        if self.manifest["format"] < FORMAT:
            from gwlcore.run.storage.upgrade import upgraded  # It loads the models.

            self.stored = upgraded(self.folder)
            self.manifest = json.loads((self.stored / MANIFEST).read_bytes())

    def __repr__(self) -> str:
        return f"<Run {self.manifest.get('title', '')!r} in {self.folder}>"

    @cached_property
    def study(self) -> Study:
        """The study that the models were trained and scored on."""
        return open_study(self._trained_study().path())

    def models(self, members: bool = True) -> list[str]:
        """The finished models, `ensemble` first; with `members`, also names such as `stack/knn`."""
        landed = finished_models(self.stored)
        # A user's own model is listed even where its code is not installed.
        there = [name for name in dict.fromkeys([*all_names(), *sorted(landed)]) if name in landed]
        return [name for name in there if trained_as(name) == name or (members and trained_as(name) in there)]

    def model_folder(self, model: str) -> Path:
        return self.stored / MODELS / folder_name(model)

    def results(self, model: str = ENSEMBLE) -> Results:
        if model not in finished_models(self.stored):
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
        landed = sorted(
            path for part in (MODELS, ISSUES) for path in self.stored.glob(f"{part}/[!.]*/{CHECKSUMS}")
        )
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

    def issues(self) -> list[Issue]:
        """Every outlook that was issued, oldest first. The first is the training's."""
        return read_issues(self.stored)

    def latest_issue(self) -> Issue | None:
        return latest_issue(self.stored)

    def has_newer_records(self) -> bool:
        """Whether an issue has changed the records since the training."""
        return self._updated() is not None

    def records_version(self) -> str:
        """Changes whenever `current_study` does."""
        issue = self._updated()
        folder = records_folder(self.stored, issue.records[-1]) if issue else self.stored / STUDY
        return f"{issue.records[-1] if issue else 0}-{fingerprint(folder):08x}"

    def current_study(self) -> Study:
        """The study with the newest records. Wells that joined since the training come last."""
        if not (issue := self._updated()):
            return self.study
        version = self.records_version()
        if not self._current or self._current[0] != version:
            self._current = version, study_at(self.stored, self.study, issue)
        return self._current[1]

    def modelled_study(self) -> Study:
        """The newest records of the wells that the models were trained on: what a loaded model can be given."""
        return self.modelled_part(self.current_study())

    def modelled_part(self, study: Study) -> Study:
        trained = self.study.wells["excluded"]
        if study.wells["excluded"].equals(trained):
            return study
        study = study.of_wells(slice(len(trained)))
        return replace(
            study, wells=study.wells.assign(excluded=trained.mask(trained == "", study.wells["excluded"]))
        )

    def corrections(self) -> pd.DataFrame:
        """The user's corrections in force: `well_id, from, to, offset_m, note`. See `updating.correct`."""
        none = pd.DataFrame(columns=list(CORRECTION_COLUMNS))
        kept = kept_records(self.stored, self.latest_issue(), ["corrections"])
        return kept.get("corrections", none).astype(CORRECTION_COLUMNS)

    def doubts(self) -> pd.DataFrame:
        """The latest update's readings to check: `well_id, date, level_m, used, reason`."""
        issue = self._updated()
        if issue and (issue.folder(self.stored) / DOUBTS).exists():
            return pd.read_parquet(issue.path(self.stored, DOUBTS))
        return pd.DataFrame(columns=list(DOUBT_COLUMNS)).astype(DOUBT_COLUMNS)

    def features(self) -> pd.DataFrame:
        """The features of each trained well's hydrograph."""
        return pd.read_parquet(self._trained_study().path(FEATURES))

    def status(self, current: bool = True) -> pd.DataFrame:
        """By `well_id`: the newest reading's `date`, `level_m` and `status`, its reference period and trend,
        the thresholds, the map's `as_of` date, and whether the well is `stale` on that date.
        Without `current`, updates are ignored."""
        if current and (issue := self._updated()):
            return pd.read_parquet(issue.path(self.stored, STATUS))
        return pd.read_parquet(self._trained_study().path(STATUS))

    def outlook(
        self,
        model: str = ENSEMBLE,
        lead: int | None = None,
        well: str | None = None,
        columns: list[str] | None = None,
    ) -> pd.DataFrame:
        """The newest outlook."""
        path = self._table_path("outlook", model)
        if issue := self._issued_by(model):
            path = issue.outlook_path(self.stored, model)
        return read_rows(path, columns, lead=lead, well_id=well)

    def has_draws(self) -> bool:
        """An outlook that an earlier release issued has none."""
        issue = self._issued_by(ENSEMBLE)
        return ((issue.folder(self.stored) if issue else self.results(ENSEMBLE).folder) / DRAWS).exists()

    def draws(self, lead: int | None = None) -> pd.DataFrame | None:
        """The `draws_table` of the ensemble's newest outlook, if it has one."""
        if not self.has_draws():
            return None
        issue = self._issued_by(ENSEMBLE)
        return read_rows(
            issue.path(self.stored, DRAWS) if issue else self.results(ENSEMBLE).path(DRAWS), lead=lead
        )

    def check_lead(self, lead: int) -> None:
        if not 1 <= lead <= (horizon := self.settings.horizon):
            raise InputError(f"--lead is {lead}, but this run forecasts 1 to {horizon} steps ahead.")

    def check_writable(self) -> None:
        if self.stored != self.folder:
            raise InputError(f"{self.folder} could not be brought up to date in place. Work on a copy of it.")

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

    def _issued_by(self, model: str) -> Issue | None:
        """The issue that holds the model's newest outlook, unless that is the one of its own training."""
        issue = self._updated()
        if issue and issue.models.get(model) != fingerprint(self.model_folder(model)):
            raise UnsupportedError(
                f"{model} has no outlook from the newest readings until its training ends. If that was "
                f"stopped, run: gwl train {self.folder} --out {self.folder}"
            )
        return issue

    def _updated(self) -> Issue | None:
        issue = self.latest_issue()
        return issue if issue and issue.records else None

    def _trained_study(self) -> Sealed:
        return Sealed(self.stored / STUDY, "Copy the run again, or train a new one.")
