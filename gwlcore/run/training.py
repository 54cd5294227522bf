"""Train a study into a run folder: create or resume it, and take the models in order."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.files.disk import remove
from gwlcore.models.registry import ENSEMBLE, PERSISTENCE, RESPONSE, all_names, missing, trained_as, trainings
from gwlcore.parallel import cluster, small_matrices
from gwlcore.run.creating import check_destination, open_or_create
from gwlcore.run.fitting.ahead import store_future
from gwlcore.run.fitting.cost import expected_cost
from gwlcore.run.fitting.ensemble import build_ensemble, ensemble_members
from gwlcore.run.fitting.model import FITTING_SHARE, train_model
from gwlcore.run.folder import Run, is_run
from gwlcore.run.issues.issuing import is_issued, issue_training
from gwlcore.run.jobs.progress import Progress
from gwlcore.run.storage.checksums import is_sound
from gwlcore.run.storage.diagnostics import store_diagnostics
from gwlcore.run.storage.layout import locked
from gwlcore.run.storage.review import stored_review
from gwlcore.settings import checked_options
from gwlcore.study.load import load_study
from gwlcore.study.tables.records import Records

# Up to this many forecasts, `ensemble` is rebuilt after every model so that pages fill in.
EAGER_FORECASTS = 5_000_000
logger = logging.getLogger(__name__)


def train(
    study: str | Path | Records | Run,
    out: str | Path | Run,
    *,
    again: bool = False,
    watch: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Run:
    """Train and backtest models on a study folder, or on the records inside a run, and return the run.

    `options` are those of `gwl train`, such as `models="response,tft"` or `test_from="2013-01-01"`.
    Finished models are kept, unless they are named and `again` is set. Models that were skipped or
    that failed are listed in the run's `Progress`, which `watch` is called with as it changes.
    A run that is trained into another folder passes on its newest records, its issues, and all that was saved in it.
    """
    source = study if isinstance(study, Records) else _folder(study)
    out, given = _folder(out), checked_options(options)
    trainings(given.get("models", ()))
    check_destination(source, out)
    if is_run(out):
        Run(out).check_writable()
    progress = Progress(asked=given.get("models", []))

    def tell() -> None:
        # Progress must never decide whether a model succeeds.
        with suppress(OSError):
            progress.save(out)
        try:
            if watch:
                watch(progress)
        except Exception:
            logger.debug("The progress could not be shown", exc_info=True)

    with locked(out):
        try:
            tell()
            run, chosen = open_or_create(source, out, given)
            progress.asked = chosen.get("models", [RESPONSE])
            with cluster(chosen.get("cluster")), small_matrices():
                _train_models(run, chosen, again, progress, tell)
        except (InputError, OSError) as error:
            progress.error = error.message if isinstance(error, InputError) else str(error)
            raise
        finally:
            progress.finished = True
            tell()
    return run


def _folder(given: str | Path | Run) -> Path:
    return given.folder if isinstance(given, Run) else Path(given)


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
    small = len(study.modelled) * len(study.split.origins) * run.settings.horizon <= EAGER_FORECASTS
    # The blend of an updated run stays as it was issued until the new one can be issued too.
    eager = small and not redo and not run.has_newer_records()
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
            progress.skipped[name] = error.message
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
    if ENSEMBLE in run.models() and not is_issued(run):
        issue_training(run, device)
    store_future(run)
    store_diagnostics(run)
    stored_review(run)


def _refresh_ensemble(run: Run) -> None:
    members = ensemble_members(run)
    if members and (ENSEMBLE not in run.models() or run.results().about["members"] != members):
        build_ensemble(run)
