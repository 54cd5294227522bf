"""The run to train into: a new one, or one whose study and settings are those that are asked for."""

from __future__ import annotations

import shutil
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gwlcore.errors import InputError
from gwlcore.evaluation.features import hydrograph_features
from gwlcore.evaluation.status import well_status
from gwlcore.files.disk import PARTIAL, landing, write_json
from gwlcore.run.fitting.model import library_versions
from gwlcore.run.folder import Run, is_run
from gwlcore.run.issues.incoming import how_read
from gwlcore.run.storage.checksums import is_sound, seal
from gwlcore.run.storage.issues import new_issue
from gwlcore.run.storage.layout import (
    FEATURES,
    FORMAT,
    ISSUES,
    LOCK,
    LOG,
    MANIFEST,
    OF_THIS_TRAINING,
    PROGRESS,
    RECORDS,
    STATUS,
    STUDY,
)
from gwlcore.run.storage.records import TRAINED, about_records, kept_records, records_folder, store_records
from gwlcore.run.storage.upgrade import holds_same_records
from gwlcore.settings import Settings, checked_options
from gwlcore.study.keeping.continuing import renewed_study
from gwlcore.study.keeping.kept import Tables, from_records
from gwlcore.study.load import prepare_study, study_options
from gwlcore.study.storage import save_study, study_hash
from gwlcore.study.study import Study
from gwlcore.study.tables.folder import read_records
from gwlcore.study.tables.records import Records


@dataclass
class _Inputs:
    study: Study
    options: dict[str, Any]
    records: Tables
    about: dict[str, Any] = field(default_factory=dict)


def check_destination(source: Path | Records, out: Path) -> None:
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source} does not exist. Give the folder that holds the levels table.")
    if is_run(out) or not out.exists():
        return
    # A training that was killed before it wrote the manifest leaves these.
    ours = {LOCK, LOG, PROGRESS} | ({STUDY, RECORDS} if (out / STUDY / "study.json").exists() else set())
    if out.is_file() or any(p.name not in ours and not p.name.startswith(PARTIAL) for p in out.iterdir()):
        raise InputError(f"{out} exists and is not a run. Give --out a new or empty folder.")


def open_or_create(source: Path | Records, out: Path, given: dict[str, Any]) -> tuple[Run, dict[str, Any]]:
    """The run, and the options in force. A run keeps the settings that it began with."""
    earlier = Run(out) if is_run(out) else None
    options = (checked_options(asdict(earlier.settings)) if earlier else {}) | given
    origin = Run(source) if isinstance(source, Path) and is_run(source) else None
    if earlier and origin and origin.folder.samefile(out):
        _check_same(earlier, Settings.of(options))
        return earlier, options
    inputs = _of_run(origin, options) if origin else _of_study(source, options)
    study, name = inputs.study, "The study" if isinstance(source, Records) else source
    if not len(study.modelled):
        raise InputError(f"{name}: no well's level ever changes, so there is nothing to forecast.")
    settings, digest = replace(Settings.of(inputs.options), step=study.timeline.step), study_hash(study)
    if earlier:
        _check_same(earlier, settings)
        if digest != earlier.manifest["inputs"]:
            if "upgraded_from" in earlier.manifest and holds_same_records(study, earlier.study):
                return earlier, inputs.options
            raise InputError(
                f"{out} was trained on other data than {name} holds now. Choose another --out, or use "
                "gwl update for an outlook from newer readings."
            )
    if not earlier or not is_sound(out / STUDY):
        _store_study(study, out / STUDY)
    if not earlier or not is_sound(records_folder(out, TRAINED)):
        store_records(out, TRAINED, inputs.records, inputs.about)
    if not earlier:
        created = datetime.now(UTC).isoformat(timespec="seconds")
        manifest = {"format": FORMAT, "title": study.title, "created": created, "settings": asdict(settings)}
        write_json(out / MANIFEST, manifest | {"inputs": digest, "libraries": library_versions()})
    if origin and not (out / ISSUES).exists():
        _pass_on(origin, out)
    return Run(out), inputs.options


def _of_study(source: Path | Records, options: dict[str, Any]) -> _Inputs:
    records, folder = (
        (source, Path("Study")) if isinstance(source, Records) else (read_records(source), source)
    )
    options = study_options(records, folder) | options
    return _Inputs(
        prepare_study(records, options),
        options,
        from_records(records),
        how_read(source) if isinstance(source, Path) else {},
    )


def _of_run(origin: Run, options: dict[str, Any]) -> _Inputs:
    latest, was = origin.latest_issue(), origin.settings
    options = checked_options(asdict(was)) | options
    now = Settings.of(options)
    kept, about = kept_records(origin.stored, latest), about_records(origin.stored, latest)
    if now.step != was.step:
        raise InputError(
            f"{origin.folder} was trained with --step {was.step}, not with {now.step}. Train from the study "
            "folder to change it."
        )
    unchanged = not origin.has_newer_records() and (now.test_from, now.test_to) == (
        was.test_from,
        was.test_to,
    )
    return _Inputs(
        origin.study if unchanged else renewed_study(kept, origin.study, options), options, kept, about
    )


def _store_study(study: Study, folder: Path) -> None:
    with landing(folder) as draft:
        save_study(study, draft)
        well_status(study).to_parquet(draft / STATUS)
        hydrograph_features(study.observed, study.timeline).to_parquet(draft / FEATURES)
        seal(draft)


def _pass_on(origin: Run, out: Path) -> None:
    """The story, the scenarios and all else that was saved; and then the issues, whose records are now trained on."""
    for path in origin.folder.glob("[!.]*"):
        ours = path.name in (*OF_THIS_TRAINING, ISSUES, "updates") or out.resolve().is_relative_to(
            path.resolve()
        )
        if not ours and not (out / path.name).exists():
            with landing(out / path.name) as draft:
                _copy(path, draft)
    with TemporaryDirectory(prefix=PARTIAL, dir=out) as scratch:
        Path(scratch, ISSUES).mkdir()
        for issue in origin.issues():
            with new_issue(Path(scratch), replace(issue, records=[])) as draft:
                _copy(issue.path(origin.stored, ""), draft)
        Path(scratch, ISSUES).rename(out / ISSUES)


def _copy(source: Path, target: Path) -> None:
    """Without the permissions, which may be read-only."""
    if source.is_dir():
        target.mkdir(exist_ok=True)
        for path in source.glob("[!.]*"):
            _copy(path, target / path.name)
    else:
        shutil.copyfile(source, target)


def _check_same(run: Run, settings: Settings) -> None:
    for name, was in asdict(run.settings).items():
        if was != (now := getattr(settings, name)):
            option = f"--{name.replace('_', '-')}"
            trained = f"without {option}" if was is None else f"with {option} {was}"
            raise InputError(
                f"{run.folder} was trained {trained}, not with {now}. Leave the option out, or choose another --out."
            )
