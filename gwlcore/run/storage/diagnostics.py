"""The run's `diagnostics` folder: tables about the whole network, worked out once for the newest readings."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path

import pandas as pd

from gwlcore.diagnostics.region import region_tables
from gwlcore.files.disk import landing, remove
from gwlcore.models.registry import RESPONSE
from gwlcore.run.folder import Run
from gwlcore.run.storage.checksums import CHECKSUMS, Sealed, is_sound, seal

LAYOUT = 1
"""Raise it when a table changes in form or in meaning, so that folders stored before are passed over."""
REGION, REGION_YEARS = "region", "region_years"


def store_diagnostics(run: Run) -> None:
    """Bring the folder up to date. The caller holds the run's lock."""
    folder = _folder(run)
    for outdated in set(folder.parent.glob("*")) - {folder}:
        remove(outdated)
    if not is_sound(folder):
        with landing(folder) as draft:
            draft.mkdir()
            for name, table in _regions(run).items():
                table.to_parquet(draft / f"{name}.parquet")
            seal(draft)


def diagnostics_table(run: Run, name: str) -> pd.DataFrame:
    """The stored table. If it is missing, damaged or out of date, it is worked out again."""
    folder = _folder(run)
    if is_sound(folder):
        return pd.read_parquet(Sealed(folder).path(f"{name}.parquet"))
    return _regions(run)[name]


def _regions(run: Run) -> dict[str, pd.DataFrame]:
    return dict(zip((REGION, REGION_YEARS), region_tables(run.current_study()), strict=True))


def _folder(run: Run) -> Path:
    """Named after what it is made from, so that it is never stale."""
    inputs = [[run.folder / "study", *run.updates()][-1]]
    inputs += [run.model_folder(RESPONSE)] if RESPONSE in run.models() else []
    digest = sha256(b"".join((folder / CHECKSUMS).read_bytes() for folder in inputs)).hexdigest()
    return run.folder / "diagnostics" / f"{LAYOUT}-{digest[:16]}"
