"""The monthly round: change a run's records, and issue the outlook that its models then give."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.evaluation.status import well_status
from gwlcore.files.disk import remove
from gwlcore.importing.options import Options
from gwlcore.run.folder import CORRECTION_COLUMNS, Run, opened
from gwlcore.run.issues.incoming import Incoming, Source, incoming
from gwlcore.run.issues.issuing import (
    check_trained,
    following,
    is_issued,
    issue_training,
    land,
    outlooks_from,
)
from gwlcore.run.issues.remarks import doubts_of, remarks_on
from gwlcore.run.jobs.progress import patience
from gwlcore.run.storage.issues import Issue, Reason
from gwlcore.run.storage.layout import locked
from gwlcore.run.storage.records import about_records, kept_records, records_folder, store_records
from gwlcore.study.keeping.changes import Changes, changes_of
from gwlcore.study.keeping.continuing import continued_study
from gwlcore.study.keeping.kept import Tables, folded, from_records


class NothingNewError(InputError):
    """The run already has all that the update holds."""


def update(
    run: Run | str | Path,
    study: Source | None = None,
    device: str = "auto",
    *,
    replace: bool = False,
    reading: Options | None = None,
) -> Issue:
    """Add newer records to a run, issue an outlook from them, and return that issue.

    `study` is a study folder with any of its tables and levels in metres, or files as they come. Those are read as
    the run's earlier ones were, unless `reading` says otherwise. They may hold the whole record, or only what is new
    or corrected. Nothing is deleted unless `replace` is set: then what the run has in the time that the new records
    cover gives way to them. Scores and earlier issues stay as they are.

    >>> import shutil
    >>> import gwlcore as gwl
    >>> run = shutil.copytree("my-run", "updated-run")
    >>> Path("january").mkdir()
    >>> reading = {"well_id": "W020", "date": "2025-01-01", "level_m": gwl.Run(run).status()["level_m"]["W020"]}
    >>> pd.DataFrame([reading]).to_csv("january/levels.csv", index=False)
    >>> gwl.update(run, "january").remarks["Added"]
    ['1 reading at 1 well, on 2025-01-01.']
    """
    with _writing(run) as run:
        latest = run.latest_issue()
        kept, changes = kept_records(run.folder, latest), Changes()
        if study is not None:
            newer, until = (
                incoming(run, study, reading),
                about_records(run.folder, latest).get("stepped_until"),
            )
            changes = changes_of(from_records(newer.records), kept, run.study, replace, until)
            if changes.tables:
                kept = folded(kept, [changes.tables])
                return _issue(run, "update", kept, changes, device, newer)
        if not is_issued(run):
            return issue_training(run, device)
        raise NothingNewError(_nothing_new(run, study, changes))


def withdraw(run: Run | str | Path, number: int | None = None, device: str = "auto") -> Issue:
    """Take back an issue with what it changed in the records, and issue the outlook without it.

    By default it is the latest one that changed them. To undo a withdrawal, withdraw that in its turn.
    """
    with _writing(run) as run:
        issues = run.issues()
        target, latest = _to_withdraw(issues, number), issues[-1]
        withdrawals = sorted({*latest.withdrawals, target.number} - {target.withdraws})
        kept = kept_records(run.folder, dataclasses.replace(latest, withdrawals=withdrawals))
        done = f"Issue {target.number}, as of {target.issued}"
        if target.withdraws:
            done += f", so issue {target.withdraws} stands again."
        else:
            done += ", with what it changed in the records." if target.number in latest.records else "."

        def marked(issue: Issue) -> Issue:
            remarks = {"Withdrawn": [done]} | issue.remarks
            return dataclasses.replace(
                issue, withdrawals=withdrawals, withdraws=target.number, remarks=remarks
            )

        return _issue(run, "withdrawal", kept, Changes(), device, marked=marked)


def correct(run: Run | str | Path, corrections: pd.DataFrame, device: str = "auto") -> Issue:
    """Put these corrections in force in place of `Run.corrections()`, and issue the outlook with them.

    Each row adds `offset_m` to a well's readings in the steps `from` one date `to` another, or sets them aside
    if that is NaN. The readings themselves are kept, so leaving a row out undoes it.
    """
    with _writing(run) as run:
        if unknown := [name for name in corrections if name not in CORRECTION_COLUMNS]:
            raise InputError(
                f"Corrections have no column {unknown[0]!r}. Use {', '.join(CORRECTION_COLUMNS)}."
            )
        table = corrections.reindex(columns=list(CORRECTION_COLUMNS)).astype(CORRECTION_COLUMNS)
        table = table.fillna({"note": ""}).reset_index(drop=True)
        for well in table["well_id"]:
            run.current_study().row(well)
        changes = Changes({"corrections": table})
        kept = folded(kept_records(run.folder, run.latest_issue()), [changes.tables])
        return _issue(run, "correction", kept, changes, device)


@contextmanager
def _writing(run: Run | str | Path) -> Iterator[Run]:
    run = opened(run)
    with locked(run.folder, patience(run.folder)):
        run.check_writable()
        check_trained(run)
        if not run.latest_issue():
            issue_training(run)
        yield run


def _issue(
    run: Run,
    reason: Reason,
    kept: Tables,
    changes: Changes,
    device: str,
    newer: Incoming | None = None,
    marked: Callable[[Issue], Issue] = lambda issue: issue,
) -> Issue:
    """`kept` already has the `changes`. All is worked out before anything is written."""
    before, after = run.current_study(), continued_study(kept, run.study)
    kept.clear()  # At national size, the records are most of the memory.
    last = run.outlook() if reason == "update" and is_issued(run) else None
    with ThreadPoolExecutor(1) as beside:
        doubting, status = beside.submit(doubts_of, before, after, last), well_status(after)
        outlooks, doubts = outlooks_from(run, after, status, device), doubting.result()
    issue, remarks = (
        following(run, reason, status),
        remarks_on(changes, run.study, before, after, doubts, newer.records.notes if newer else ()),
    )
    issue = marked(dataclasses.replace(issue, records=[*issue.records, issue.number], remarks=remarks))
    try:
        store_records(run.folder, issue.number, changes.tables, newer.about if newer else {}, (before, after))
        land(run, issue, status, outlooks, doubts)
    finally:
        if not issue.folder(run.folder).exists():
            remove(records_folder(run.folder, issue.number))
    return issue


def _to_withdraw(issues: list[Issue], number: int | None) -> Issue:
    standing = {issue.number: issue for issue in issues if not issue.withdrawn}
    if number is None:
        changed = [n for n in issues[-1].records if n in standing and not standing[n].withdraws]
        if not changed:
            raise InputError("No update has changed this run's records, so there is none to withdraw.")
        return standing[changed[-1]]
    if number not in standing:
        known = any(issue.number == number for issue in issues)
        fault = "is already withdrawn" if known else "is not in this run"
        raise InputError(f"Issue {number} {fault}. See them all with --list.")
    return standing[number]


def _nothing_new(run: Run, study: object, changes: Changes) -> str:
    if study is None:
        return f"The outlook of {run.folder} is up to date. Give the files with its newer records."
    lacking = 0 if changes.passed_over is None else len(changes.passed_over)
    remedy = f" The run has {lacking:,} readings that it lacks: --replace deletes them." if lacking else ""
    return f"The update has nothing that {run.folder} does not have already.{remedy}"
