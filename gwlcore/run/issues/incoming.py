"""An update's records: from a study folder, or from files as they come, read as the run's earlier ones were."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.disk import write_json
from gwlcore.importing.memory import MEMORY
from gwlcore.importing.options import Options
from gwlcore.importing.plan import Plan, read_files
from gwlcore.run.folder import Run, is_run
from gwlcore.run.storage.records import about_records, kept_records
from gwlcore.study.load import study_options
from gwlcore.study.tables.folder import SUFFIXES, TABLE_SUFFIXES, find_table, read_records
from gwlcore.study.tables.records import Records
from gwlcore.study.words import named

IMPORTS = "imports"
"""The note beside a run's records that says how its files were read. It is withdrawn with its issue."""


@dataclass(frozen=True)
class Incoming:
    records: Records
    about: dict[str, Any] = field(default_factory=dict)
    """To note beside them."""


Source: TypeAlias = str | Path | Sequence[str | Path] | Records | Incoming


def incoming(run: Run, source: Source, options: Options | None = None) -> Incoming:
    if isinstance(source, Incoming | Records):
        return source if isinstance(source, Incoming) else Incoming(source)
    paths = [Path(path) for path in ([source] if isinstance(source, str | Path) else source)]
    if runs := [path for path in paths if is_run(path)]:
        raise InputError(f"{runs[0]} is a run. Give the run to update first, and then its newer records.")
    if len(paths) == 1 and _is_study(paths[0]) and not (options and options.given()):
        return _of_study(run, paths[0])
    wells, pumps = known_places(run)
    with TemporaryDirectory() as scratch:
        memory = _recall(run, Path(scratch))
        records = read_files(paths, wells, memory, options, pumps=pumps, remember=memory)
        return Incoming(records, how_read(Path(scratch)))


def of_plan(run: Run, plan: Plan) -> Incoming:
    """From an import that was planned against a `stand_in`."""
    with TemporaryDirectory() as scratch:
        plan.remember(Path(scratch, MEMORY))
        return Incoming(plan.records(known_places(run)[0]), how_read(Path(scratch)))


def stand_in(run: Run, folder: Path) -> None:
    """Fill an empty folder with what an import needs to know of the run's study."""
    wells, pumps = known_places(run)
    wells.drop(columns="below_ground").reset_index().to_parquet(folder / "wells.parquet")
    if pumps is not None:
        pumps.reset_index().to_parquet(folder / "pumps.parquet")
    _recall(run, folder)


def how_read(study: Path) -> dict[str, Any]:
    """The note on how a study's files were imported, if they were."""
    try:
        return {IMPORTS: json.loads((study / MEMORY).read_bytes())}
    except (OSError, ValueError):
        return {}


def known_places(run: Run) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The wells and the pumps that an update's own are laid over."""
    kept = kept_records(run.stored, run.latest_issue(), ["wells", "pumps"])
    return kept["wells"].assign(below_ground=run.current_study().wells["below_ground"]), kept.get("pumps")


def _is_study(folder: Path) -> bool:
    return folder.is_dir() and any(find_table(folder, kind) for kind in SUFFIXES)


def _of_study(run: Run, folder: Path) -> Incoming:
    records = read_records(folder, known_places(run)[0])
    records.check_confirmed(study_options(records, folder))
    others = [
        path.name
        for path in sorted(folder.glob("[!.]*"))
        if path.suffix.lower() in TABLE_SUFFIXES and path.stem.lower() not in SUFFIXES
    ]
    unread = [f"Not read, as they are not tables of a study: {named(others)}. Give them by name."] * bool(
        others
    )
    return Incoming(replace(records, notes=(*records.notes, *unread)), how_read(folder))


def _recall(run: Run, folder: Path) -> Path:
    if remembered := about_records(run.stored, run.latest_issue()).get(IMPORTS):
        write_json(folder / MEMORY, remembered)
    return folder / MEMORY
