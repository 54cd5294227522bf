"""Train a study into a run folder: create or resume it, and take the models in order."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.evaluation.features import hydrograph_features
from gwlcore.evaluation.status import well_status
from gwlcore.files.disk import PARTIAL, landing, remove, write_json
from gwlcore.models.registry import ENSEMBLE, PERSISTENCE, RESPONSE, all_names, missing, trained_as, trainings
from gwlcore.parallel import cluster, small_matrices
from gwlcore.run.fitting.cost import expected_cost
from gwlcore.run.fitting.ensemble import build_ensemble, ensemble_members
from gwlcore.run.fitting.model import FITTING_SHARE, library_versions, train_model
from gwlcore.run.folder import FEATURES, FORMAT, MANIFEST, STATUS, Run, is_run
from gwlcore.run.jobs.background import LOG
from gwlcore.run.jobs.progress import PROGRESS, Progress
from gwlcore.run.storage.checksums import is_sound, seal
from gwlcore.run.storage.whatif import store_whatif
from gwlcore.settings import Settings, checked_options
from gwlcore.study.load import load_study, prepare_study, study_options
from gwlcore.study.storage import save_study, study_hash
from gwlcore.study.study import Study
from gwlcore.study.tables.folder import read_records

LOCK = ".lock"

# Up to this many forecasts, `ensemble` is rebuilt after every model so that pages fill in.
EAGER_FORECASTS = 5_000_000
logger = logging.getLogger(__name__)


def train(
    study: str | Path,
    out: str | Path,
    *,
    again: bool = False,
    watch: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Run:
    """Train and backtest models on a study folder, or on the study inside a run, and return the run.

    `options` are those of `gwl train`, such as `models="response,tft"` or `test_from="2013-01-01"`.
    Finished models are kept, unless they are named and `again` is set. Models that were skipped or
    that failed are listed in the run's `Progress`, which `watch` is called with as it changes.
    """
    study, out, given = Path(study), Path(out), checked_options(options)
    trainings(given.get("models", ()))
    _check_destination(study, out)
    progress = Progress()

    def tell() -> None:
        progress.save(out)
        if watch:
            watch(progress)

    with locked(out):
        try:
            tell()
            run, chosen = _open(study, out, given)
            with cluster(chosen.get("cluster")), small_matrices():
                _train_models(run, chosen, again, progress, tell)
        except (InputError, OSError) as error:
            progress.error = str(error)
            raise
        finally:
            progress.finished = True
            with suppress(OSError):  # On a full disk, the error to report is the first one.
                tell()
    return run


@contextmanager
def locked(run: Path) -> Iterator[None]:
    """Sole right to write to the run, cleared of what a killed writer left."""
    run.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{run} is being trained or updated by another process. Wait for it to end."
        ) from None
    try:
        for folder in (run, run / "models", run / "updates"):
            for leftover in folder.glob(f"{PARTIAL}*"):
                remove(leftover)
        yield
    finally:
        lock.release()


def store_study(study: Study, folder: Path) -> pd.DataFrame:
    """Write the study with its wells' status, and return that."""
    save_study(study, folder)
    status = well_status(study)
    status.to_parquet(folder / STATUS)
    return status


def _check_destination(study: Path, out: Path) -> None:
    if not study.exists():
        raise InputError(f"{study} does not exist. Give the folder that holds the levels table.")
    if is_run(out) or not out.exists():
        return
    # A training that was killed before it wrote the manifest leaves these.
    ours = {LOCK, LOG, PROGRESS} | ({"study"} if (out / "study" / "study.json").exists() else set())
    if out.is_file() or any(p.name not in ours and not p.name.startswith(PARTIAL) for p in out.iterdir()):
        raise InputError(f"{out} exists and is not a run. Give --out a new or empty folder.")


def _open(source: Path, out: Path, given: dict[str, Any]) -> tuple[Run, dict[str, Any]]:
    """The run to train into, and the options in force. A run keeps the settings that it began with."""
    earlier = Run(out) if is_run(out) else None
    kept = checked_options(asdict(earlier.settings)) if earlier else {}
    if is_run(source):
        origin = Run(source)
        study, chosen = origin.study, checked_options(asdict(origin.settings)) | kept | given
        fixed = ("step", "test_from", "test_to")
        _check_same(origin, Settings.of(chosen), fixed, "Train from the study folder to change it.")
    else:
        records = read_records(source)
        chosen = study_options(records, source) | kept | given
        study = prepare_study(records, chosen)
    if not len(study.modelled):
        raise InputError(f"{source}: no well's level ever changes, so there is nothing to forecast.")
    settings = replace(Settings.of(chosen), step=study.timeline.step)
    inputs = study_hash(study)
    if earlier:
        _check_same(
            earlier, settings, tuple(asdict(settings)), "Leave the option out, or choose another --out."
        )
        if inputs != earlier.manifest["inputs"]:
            raise InputError(
                f"{out} was trained on other data than {source} holds now. Choose another --out, or use "
                "gwl update for an outlook from newer readings."
            )
    if not earlier or not is_sound(out / "study"):
        with landing(out / "study") as draft:
            store_study(study, draft)
            hydrograph_features(study.observed, study.timeline).to_parquet(draft / FEATURES)
            seal(draft)
    if not earlier:
        created = datetime.now(UTC).isoformat(timespec="seconds")
        manifest = {"format": FORMAT, "title": study.title, "created": created, "settings": asdict(settings)}
        write_json(out / MANIFEST, manifest | {"inputs": inputs, "libraries": library_versions()})
    return Run(out), chosen


def _check_same(run: Run, settings: Settings, names: tuple[str, ...], remedy: str) -> None:
    for name in names:
        was, now = getattr(run.settings, name), getattr(settings, name)
        if was != now:
            option = f"--{name.replace('_', '-')}"
            trained = f"without {option}" if was is None else f"with {option} {was}"
            raise InputError(f"{run.folder} was trained {trained}, not with {now}. {remedy}")


def _train_models(
    run: Run, chosen: dict[str, Any], again: bool, progress: Progress, tell: Callable[[], None]
) -> None:
    study, device, named = run.study, chosen.get("device", "auto"), chosen.get("models", [RESPONSE])
    if device == "cuda":
        from gwlcore.device import pick_device

        pick_device(device)
    damaged = [
        name
        for name in all_names()
        if run.model_folder(name).exists() and not is_sound(run.model_folder(name))
    ]
    redo = {trained_as(name) for name in damaged} | ({trained_as(name) for name in named} if again else set())
    for name in trainings([*named, *damaged]):
        if name not in run.models() or name in redo or "all" in redo:
            if reason := missing(name, study, "source" in chosen):
                progress.skipped[name] = reason
            else:
                progress.pending.append(name)
    if redo:  # The blend must not outlive a member that is replaced.
        remove(run.model_folder(ENSEMBLE))
    source = load_study(chosen["source"], step=study.timeline.step) if "source" in chosen else None
    eager = (
        not redo and len(study.modelled) * len(study.split.origins) * run.settings.horizon <= EAGER_FORECASTS
    )
    costs = {name: cost for name in progress.pending if (cost := expected_cost(run, name, device))}
    progress.expected = {name: cost.seconds for name, cost in costs.items()}

    def report(share: float) -> None:
        if cost := costs.get(progress.model):
            share *= cost.fitting / cost.seconds / FITTING_SHARE
        if share - progress.model_share >= 0.01:
            progress.model_share, progress.model_reported = min(share, 1.0), time.time()
            tell()

    while progress.pending:
        name = progress.pending.pop(0)
        progress.model, progress.model_share, progress.model_started = name, 0.0, time.time()
        tell()
        try:
            train_model(run, name, replace(run.options(name, device), report=report, source=source))
            progress.done.append(name)
        except UnsupportedError as error:
            progress.skipped[name] = str(error)
        except OSError:
            raise
        except Exception as error:  # One model's fault must not cost the user the others.
            logger.debug("%s failed", name, exc_info=True)
            progress.failed[name] = f"{name} failed ({type(error).__name__}: {error})."
            if name in damaged:
                remove(run.model_folder(name))
        if eager and name != PERSISTENCE:
            _refresh_ensemble(run)
    _refresh_ensemble(run)
    store_whatif(run)


def _refresh_ensemble(run: Run) -> None:
    members = ensemble_members(run)
    if members and (ENSEMBLE not in run.models() or run.results().about["members"] != members):
        build_ensemble(run)
