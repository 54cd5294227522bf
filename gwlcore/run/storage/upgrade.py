"""The one place where a run that an earlier release stored is brought up to date.

Each step can be repeated, and the manifest is written last, so an upgrade that is killed starts again.
"""

from __future__ import annotations

import json
import logging
import shutil
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.evaluation.features import hydrograph_features
from gwlcore.evaluation.outlook import CHANCES, with_chances
from gwlcore.files.disk import landing, remove, write_json
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.fitting.older import is_current, upgrade_results
from gwlcore.run.jobs.progress import patience
from gwlcore.run.storage.checksums import CHECKSUMS, Sealed, fingerprint, is_sound, seal
from gwlcore.run.storage.issues import Issue, new_issue, outlook_file
from gwlcore.run.storage.layout import (
    FEATURES,
    FORMAT,
    ISSUES,
    MANIFEST,
    MODELS,
    RECORDS,
    STATUS,
    STUDY,
    BusyError,
    locked,
)
from gwlcore.run.storage.records import TRAINED, store_records
from gwlcore.run.storage.results import Results, store_table
from gwlcore.study.keeping.changes import changes_between
from gwlcore.study.keeping.kept import from_study
from gwlcore.study.storage import open_study
from gwlcore.study.study import Study

UPDATES = "updates"
"""Format 1 kept each update here, with a whole copy of the study."""
logger = logging.getLogger(__name__)


def upgraded(run: Path) -> Path:
    """Where the run is in today's format: in its own folder or, if that cannot be written to, in a copy."""
    try:
        with locked(run, patience(run)):
            _upgrade(run)
    except (OSError, BusyError):
        stamps = sorted((path, path.stat().st_mtime_ns) for path in run.glob(f"*/*/{CHECKSUMS}"))
        return Path(_upgraded_copy(run.resolve(), *stamps).name)
    return run


def holds_same_records(study: Study, stored: Study) -> bool:
    """Whether a study, as cleaned today, has the records of one that an earlier release cleaned.

    They are compared where both have a value, and a reading that only one has must be one that the other lists
    as set aside.
    """
    steps = study.dates.get_indexer(stored.dates)
    if not study.wells.index.equals(stored.wells.index) or study.dates[-1] != stored.dates[-1]:
        return False

    def aligned(values: np.ndarray) -> np.ndarray:
        return np.where(steps >= 0, values[:, steps], np.nan)

    listed = pd.concat([study.dropped, stored.dropped]).query("table == 'levels'").dropna(subset="date")
    explained = np.zeros((len(stored.wells) + 1, len(stored.timeline) + 1), bool)
    explained[stored.wells.index.get_indexer(listed["id"]), stored.timeline.locate(listed["date"])] = True
    same = np.isclose(aligned(study.observed), stored.observed, rtol=0, atol=1e-6, equal_nan=True)
    pairs: list[tuple[Any, Any]] = [
        (study.drivers.get(name), driver) for name, driver in stored.drivers.items()
    ]
    for now, then in [*pairs, *([(study.pumping, stored.pumping)] if stored.pumping else [])]:
        if now is None or len(now.values) != len(then.values):
            return False
        differ = np.abs(aligned(np.where(now.filled, np.nan, now.values)) - then.values)
        if (differ > 1e-4 * (1 + np.abs(then.values)))[~then.filled].any():
            return False
    described = stored.wells.columns.intersection(study.wells.columns).drop(["zone", "excluded"])
    tables = [[own.wells[described], own.supply] for own in (study, stored)]
    now_text, then_text = ([t is None or t.to_csv(float_format="%.9g") for t in own] for own in tables)
    return bool((same | explained[:-1, :-1]).all()) and now_text == then_text


@cache
def _upgraded_copy(run: Path, *_stamps: object) -> TemporaryDirectory[str]:
    """It lasts as long as this process."""
    scratch = TemporaryDirectory(prefix="gwl-", ignore_cleanup_errors=True)
    for path in (
        run / MANIFEST,
        *(file for part in (STUDY, MODELS, UPDATES) for file in run.glob(f"{part}/**/*")),
    ):
        if path.is_file():
            target = scratch.name / path.relative_to(run)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    _upgrade(Path(scratch.name))
    return scratch


def _upgrade(run: Path) -> None:
    manifest: dict[str, Any] = json.loads((run / MANIFEST).read_bytes())
    if manifest["format"] == FORMAT:
        return
    study = open_study(Sealed(run / STUDY, "Copy the run again, or train a new one.").path())
    updates = _updates(run)
    logger.warning(
        "%s is from an earlier release, and is being brought up to date.", manifest.get("title", run)
    )
    _add_features(run / STUDY, study)
    # A damaged model stays as it is, for the next training to rebuild.
    models = [folder for folder in sorted(run.glob(f"{MODELS}/[!.]*")) if is_sound(folder)]
    for folder in models:
        _upgrade_model(folder, study, manifest["settings"]["horizon"])
    converted = _make_issues(run, study, models, updates, manifest.get("created", ""))
    write_json(run / MANIFEST, manifest | {"format": FORMAT, "upgraded_from": manifest["format"]})
    for folder in (*converted, run / "whatif"):
        remove(folder)
    if (run / UPDATES).is_dir() and not any((run / UPDATES).iterdir()):
        remove(run / UPDATES)


def _updates(run: Path) -> list[Path]:
    """Oldest first, by date: once some had been deleted, their numbers no longer gave their order."""
    folders = (path.parent for path in run.glob(f"{UPDATES}/[!.]*/{CHECKSUMS}"))
    updates = sorted(folders, key=lambda folder: folder.name.partition("_")[::-1])
    if updates:
        Sealed(updates[-1], "Delete that update's folder, and run gwl update again.").path()
    return updates


def _add_features(folder: Path, study: Study) -> None:
    if FEATURES not in Sealed(folder).sums:
        hydrograph_features(study.observed, study.timeline).to_parquet(folder / FEATURES)
        seal(folder)


def _upgrade_model(folder: Path, study: Study, horizon: int) -> None:
    if not is_current(folder):
        with landing(folder) as draft:
            shutil.copytree(folder, draft)
            outlook = pd.read_parquet(folder / "outlook.parquet")
            store_table(_with_chances(outlook, folder, study), draft / "outlook.parquet")
            upgrade_results(draft, study, horizon)
            seal(draft)


def _with_chances(outlook: pd.DataFrame, model: Path, study: Study) -> pd.DataFrame:
    if CHANCES[0] in outlook:
        return outlook
    return with_chances(study, outlook, Results(model, study).calibration("unknown"))


def _make_issues(
    run: Path, study: Study, models: list[Path], updates: list[Path], created: str
) -> list[Path]:
    """The training and each update become issues. Returns the updates that were taken in whole."""
    remove(run / ISSUES)
    remove(run / RECORDS)
    kept, about = from_study(study), {"stepped_until": str(study.timeline.last_day(len(study.timeline) - 1))}
    store_records(run, TRAINED, kept, about)
    names = {folder.name.replace(".", "/"): folder for folder in models}
    if ENSEMBLE not in names and not updates:
        return []
    fits = {name: fingerprint(folder) for name, folder in names.items()}
    with new_issue(run, Issue(1, _as_of(run / STUDY), "training", created, models=fits)) as draft:
        shutil.copyfile(run / STUDY / STATUS, draft / STATUS)
        for name, folder in names.items():
            shutil.copyfile(folder / "outlook.parquet", draft / outlook_file(name))
    sound = [folder for folder in updates if is_sound(folder)]
    for number, folder in enumerate(sound, 2):
        later = open_study(folder / STUDY)
        tables = from_study(later)
        about = {"stepped_until": str(later.timeline.last_day(len(later.timeline) - 1))}
        store_records(run, number, changes_between(kept, tables), about, (study, later))
        outlooks = {path.stem.replace(".", "/"): pd.read_parquet(path) for path in folder.glob("*.parquet")}
        # A model that was added afterwards changed the blend, so this one is no longer the run's.
        current = fits if set(names) <= set(outlooks) else fits | {ENSEMBLE: 0}
        made = datetime.fromtimestamp((folder / CHECKSUMS).stat().st_mtime, UTC).isoformat(timespec="seconds")
        models_used = {name: current.get(name, 0) for name in outlooks}
        issue = Issue(
            number, _as_of(folder / STUDY), "update", made, {}, models_used, [*range(2, number + 1)]
        )
        with new_issue(run, issue) as draft:
            shutil.copyfile(folder / STUDY / STATUS, draft / STATUS)
            for name, outlook in outlooks.items():
                table = _with_chances(outlook, names[name], later) if name in names else outlook
                store_table(table, draft / outlook_file(name))
        study, kept = later, tables
    return sound


def _as_of(study: Path) -> str:
    return f"{pd.read_parquet(study / STATUS, columns=['as_of'])['as_of'].iloc[0]:%Y-%m-%d}"
