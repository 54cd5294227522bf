"""A dated outlook from newer readings, made by the models that a run already has."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.disk import landing, write_json
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.fitting.ensemble import blended_outlook, ensemble_members
from gwlcore.run.fitting.model import outlook_forecasts
from gwlcore.run.fitting.scoring import outlook_of
from gwlcore.run.folder import Run
from gwlcore.run.storage.checksums import seal
from gwlcore.run.storage.results import folder_name, store_table
from gwlcore.run.storage.whatif import store_whatif
from gwlcore.run.training import locked, store_study
from gwlcore.study.load import continue_study, study_options
from gwlcore.study.storage import study_hash
from gwlcore.study.study import Study
from gwlcore.study.tables.folder import read_records


def update(run: Run, folder: str | Path, device: str = "auto") -> Study:
    """Add an outlook from the readings in a study folder, and return the study that it starts from.

    The folder may hold the whole record or only the new part. Scores and earlier outlooks stay as they are.
    """
    folder = Path(folder)
    with locked(run.folder):
        current, records = run.current_study(), read_records(folder)
        study_options(records, folder)
        study = continue_study(records, current)
        inputs, names = study_hash(study), ensemble_members(run)
        latest = run.updates()[-1:]
        covered = all((path / f"{folder_name(name)}.parquet").exists() for path in latest for name in names)
        if inputs == study_hash(current) and covered:
            raise InputError(f"{folder} has nothing that {run.folder} does not have already.")
        date = f"{study.dates[study.latest.max()]:%Y-%m-%d}"
        with landing(run.folder / "updates" / f"{len(run.updates()) + 1:04d}_{date}") as draft:
            status = store_study(study, draft / "study")
            for name, outlook in _outlooks(run, study, status, device).items():
                store_table(outlook, draft / f"{folder_name(name)}.parquet")
            write_json(draft / "update.json", {"as_of": date, "inputs": inputs})
            seal(draft)
        store_whatif(run)
    return study


def _outlooks(run: Run, study: Study, status: pd.DataFrame, device: str) -> dict[str, pd.DataFrame]:
    ahead, outlooks = study.resized(len(study.timeline) + run.settings.horizon), {}
    for name in ensemble_members(run):
        for member, blocks in outlook_forecasts(run.load_model(name, device), ahead).items():
            full_name = f"{name}/{member}" if member else name
            outlooks[full_name] = outlook_of(run.results(full_name), full_name, study, status, blocks)
    ensemble = run.results(ENSEMBLE)
    members = [outlooks[name] for name in ensemble.about["members"]]
    return outlooks | {ENSEMBLE: blended_outlook(ensemble, study, status, members)}
