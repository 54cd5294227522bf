"""The run's `records` folder: the training's records as they were read, and what each later issue changed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gwlcore.files.disk import landing
from gwlcore.parallel import threaded
from gwlcore.run.storage.checksums import Sealed, seal
from gwlcore.run.storage.issues import Issue
from gwlcore.run.storage.layout import RECORDS
from gwlcore.study.keeping.kept import SERIES, Tables, folded
from gwlcore.study.keeping.series import in_order
from gwlcore.study.patches import patched, save_patch
from gwlcore.study.storage import read_table
from gwlcore.study.study import Study

TRAINED = 0
"""The number of the records that the run was trained on. The others have their issue's."""
ABOUT, PATCH = "records.json", "study"


def records_folder(run: Path, number: int) -> Path:
    return run / RECORDS / f"{number:04d}"


def store_records(
    run: Path, number: int, tables: Tables, about: dict[str, Any], studies: tuple[Study, Study] | None = None
) -> None:
    """`studies` are the cleaned study before and after these changes."""
    with landing(records_folder(run, number)) as draft:
        draft.mkdir()
        for name, table in tables.items():
            table.to_parquet(draft / f"{name}.parquet", compression="zstd")
        if studies:
            save_patch(*studies, draft / PATCH)
        (draft / ABOUT).write_text(json.dumps(about, indent=2), encoding="utf-8")
        seal(draft)


def kept_records(run: Path, issue: Issue | None, only: Sequence[str] | None = None) -> Tables:
    """The records in force at an issue: all their tables, or `only` these."""
    first, *changes = (_tables(_sealed(run, number), only) for number in _in_force(issue))
    return folded(first, changes)


def about_records(run: Path, issue: Issue | None) -> dict[str, Any]:
    """What was noted beside the records in force. A later note replaces an earlier one of its name."""
    notes = (json.loads(_sealed(run, number).path(ABOUT).read_bytes()) for number in _in_force(issue))
    return {name: value for note in notes for name, value in note.items()}


def study_at(run: Path, trained: Study, issue: Issue | None) -> Study:
    """The cleaned study that an issue started from."""
    if not issue or not issue.records:
        return trained
    return patched(trained, [_sealed(run, number).path(PATCH) for number in issue.records])


def _in_force(issue: Issue | None) -> list[int]:
    return (
        [TRAINED, *(number for number in issue.records if number not in issue.withdrawals)]
        if issue
        else [TRAINED]
    )


def _sealed(run: Path, number: int) -> Sealed:
    return Sealed(records_folder(run, number), "Copy the run again, or train a new one.")


def _tables(sealed: Sealed, only: Sequence[str] | None) -> Tables:
    files = [name for name in sealed.sums if name.endswith(".parquet") and "/" not in name]
    paths = [sealed.path(name) for name in files if only is None or Path(name).stem in only]
    return {path.stem: table for path, table in zip(paths, threaded(_table, paths), strict=True)}


def _table(path: Path) -> pd.DataFrame:
    table = read_table(path)
    return in_order(table, SERIES[path.stem]) if path.stem in SERIES else table
