"""The thresholds that a plan is held to: the study's, a file's, and the edits that are kept with a run."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.disk import write_json
from gwlcore.study.study import Study

LEVELS = {"warning": "warning_level_m", "critical": "critical_level_m"}
OR_LOWEST = "or_lowest"
"""The column that says whether a well without a level is held to its lowest on record."""

Edits = Mapping[str, Mapping[str, float | None]]
"""By well and then by column of `LEVELS`: the level that replaces the study's, or None to remove that."""


def set_thresholds(study: Study, table: pd.DataFrame | None = None) -> pd.DataFrame:
    """For every well of the study: `LEVELS` and `OR_LOWEST`, from its `wells` table or else from this one.

    `table` is indexed by `well_id`, like `Run.status()`. A percentile of the record is no floor, since a healthy
    well is often below it. So where the table marks a level as statistical, the lowest on record stands in.
    """
    if table is None:
        return study.wells.reindex(columns=list(LEVELS.values())).astype(float).assign(**{OR_LOWEST: True})
    table = table.set_index("well_id") if "well_id" in table else table
    if not any(column in table for column in (*LEVELS.values(), OR_LOWEST)):
        raise InputError(f"The thresholds need the column {' or '.join(LEVELS.values())}, by well_id.")
    if table.index.has_duplicates or not table.index.isin(study.wells.index).any():
        raise InputError("The thresholds must be indexed by the study's well_id, with each well once.")
    flags = [f"{name}_statistical" for name in LEVELS]
    given = table.reindex(study.wells.index, columns=[*LEVELS.values(), *flags, OR_LOWEST])
    levels = given[list(LEVELS.values())].astype(float).mask(given[flags].eq(True).to_numpy())
    return levels.assign(**{OR_LOWEST: given[[*flags, OR_LOWEST]].eq(True).any(axis=1)})


def edited(thresholds: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    """`set_thresholds` with these edits. Those of wells that it lacks are passed over."""
    table = thresholds.copy()
    for column in LEVELS.values():
        typed = pd.Series(
            {well: levels[column] for well, levels in edits.items() if column in levels}, dtype=float
        )
        typed = typed[typed.index.isin(table.index)]
        table.loc[typed.index, column] = typed
    return table


def crossed(thresholds: pd.DataFrame) -> pd.Series:
    """Whether each well's critical level is above its warning level."""
    return thresholds[LEVELS["critical"]] > thresholds[LEVELS["warning"]]


def run_thresholds(run_folder: Path, study: Study) -> pd.DataFrame:
    """What the run's plans use unless told otherwise: the study's thresholds, with the run's edits."""
    return edited(set_thresholds(study), saved_edits(run_folder))


def saved_edits(run_folder: Path) -> Edits:
    path = _path(run_folder)
    if not path.exists():
        return {}
    try:
        edits = json.loads(path.read_bytes())
        return {
            well: {column: None if level is None else float(level) for column, level in levels.items()}
            for well, levels in edits.items()
        }
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Delete it to go back to the study's thresholds.") from None


def save_edits(run_folder: Path, edits: Edits) -> None:
    """Replaces all that were saved. Only the edits are kept, so an update may still bring other thresholds."""
    try:
        write_json(_path(run_folder), edits)
    except OSError as error:
        raise InputError(f"The thresholds cannot be saved in {run_folder} ({error.strerror}).") from error


def with_changes(edits: Edits, own: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> Edits:
    """The edits, with the cells that differ between two tables. A level that is back at the study's `own` is
    no edit. Other cells are left alone, so that two people's edits do not erase each other."""
    merged = {well: dict(levels) for well, levels in edits.items()}
    for column in LEVELS.values():
        changed, usual = (
            np.isclose(after[column], other[column], 0, equal_nan=True) for other in (before, own)
        )
        for well, level, is_own in zip(
            after.index[~changed], after[column][~changed], usual[~changed], strict=True
        ):
            merged.setdefault(well, {})[column] = None if np.isnan(level) else float(level)
            if is_own:
                del merged[well][column]
    return {well: levels for well, levels in merged.items() if levels}


def edits_version(run_folder: Path) -> int:
    """It changes whenever the saved edits do, so it can key a cache."""
    return _path(run_folder).stat().st_mtime_ns if _path(run_folder).exists() else 0


def _path(run_folder: Path) -> Path:
    return run_folder / "plans" / "thresholds.json"
