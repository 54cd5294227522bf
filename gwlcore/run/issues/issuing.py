"""Making an issue: the outlook that the run's models give from the records in force."""

from __future__ import annotations

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.models.registry import ENSEMBLE, PERSISTENCE, RESPONSE, SEASONAL
from gwlcore.run.fitting.ensemble import ensemble_members
from gwlcore.run.fitting.outlooks import issue_outlooks
from gwlcore.run.folder import Run
from gwlcore.run.issues.learning import widening
from gwlcore.run.issues.newcomers import newcomer_outlooks
from gwlcore.run.storage.checksums import fingerprint
from gwlcore.run.storage.issues import (
    DOUBTS,
    Issue,
    Reason,
    new_issue,
    next_number,
    outlook_file,
    store_compact,
)
from gwlcore.run.storage.layout import STATUS
from gwlcore.run.storage.results import store_table
from gwlcore.study.study import Study


def fits(run: Run) -> dict[str, int]:
    return {name: fingerprint(run.model_folder(name)) for name in run.models()}


def is_issued(run: Run) -> bool:
    """Whether the latest issue was made by the models as they are now."""
    latest = run.latest_issue()
    return latest is not None and latest.models == fits(run)


def check_trained(run: Run) -> None:
    remedy = f"Run: gwl train {run.folder} --out {run.folder}"
    if ENSEMBLE not in run.models():
        raise InputError(f"The training of {run.folder} has not finished. {remedy}")
    blended, there = run.results(ENSEMBLE).about["members"], ensemble_members(run)
    if lost := [name for name in blended if name not in there]:
        raise InputError(f"{run.model_folder(lost[0])} is missing. {remedy} --models {','.join(lost)}")


def following(run: Run, reason: Reason, status: pd.DataFrame) -> Issue:
    """The next issue, with the records of the latest."""
    issue = Issue(next_number(run.folder), f"{status['as_of'].iloc[0]:%Y-%m-%d}", reason, models=fits(run))
    latest = run.latest_issue()
    return replace(issue, records=latest.records, withdrawals=latest.withdrawals) if latest else issue


def issue_training(run: Run, device: str = "auto") -> Issue:
    """Issue the outlook of newly trained models, from the newest readings. The caller holds the run's lock."""
    status = run.status()
    issue = following(run, "training", status)
    if run.has_newer_records():
        land(run, issue, status, outlooks_from(run, run.current_study(), status, device), run.doubts())
        return issue
    with new_issue(run.folder, issue) as draft:
        status.to_parquet(draft / STATUS)
        for name in issue.models:
            shutil.copyfile(run.results(name).path("outlook.parquet"), draft / outlook_file(name))
    return issue


def land(
    run: Run, issue: Issue, status: pd.DataFrame, outlooks: dict[str, pd.DataFrame], doubts: pd.DataFrame
) -> None:
    with new_issue(run.folder, issue) as draft:
        status.to_parquet(draft / STATUS)
        store_table(doubts, draft / DOUBTS)
        paths = [
            draft / (outlook_file(name) if name in issue.models else f"{name}.parquet") for name in outlooks
        ]
        with ThreadPoolExecutor() as writers:
            list(writers.map(store_compact, outlooks.values(), paths))


def outlooks_from(run: Run, study: Study, status: pd.DataFrame, device: str) -> dict[str, pd.DataFrame]:
    """As `issue_outlooks`. They depend on the models and the study alone, and not on any earlier issue."""
    modelled = run.modelled_part(study)
    teacher = next(name for name in (RESPONSE, SEASONAL, PERSISTENCE) if name in run.models())
    if not len(modelled.modelled):
        raise InputError("That would leave none of the run's wells with enough readings for a forecast.")
    widen = widening(run.load_model(teacher), run.results(teacher), modelled)
    outlooks = issue_outlooks(run, modelled, status, device, widen)
    for name, rows in newcomer_outlooks(run, study, status, widen).items():
        outlooks[name] = pd.concat([outlooks[name], rows], ignore_index=True)
    return outlooks
