"""The run's `diagnostics` folder: tables about the whole network, worked out once for the newest readings.

A training stores them all. After an update, each is worked out and stored when it is first asked for.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import pandas as pd

from gwlcore.diagnostics.region import region_tables
from gwlcore.diagnostics.sheet import sheet_table
from gwlcore.diagnostics.suspects import find_suspects
from gwlcore.files.disk import landing, remove
from gwlcore.models.registry import RESPONSE
from gwlcore.models.response.model import Response
from gwlcore.run.folder import Run
from gwlcore.run.storage.checksums import CHECKSUMS, is_sound, seal

LAYOUT = 2
"""Raise it when a table changes in form or in meaning, so that folders stored before are passed over."""
REGION, REGION_YEARS, SUSPECTS, SHEETS = "region", "region_years", "suspects", "sheets"
Tables = dict[str, pd.DataFrame]


def _region(run: Run) -> Tables:
    return dict(zip((REGION, REGION_YEARS), region_tables(run.current_study()), strict=True))


def _suspects(run: Run) -> Tables:
    return {SUSPECTS: find_suspects(run.current_study())}


def _sheets(run: Run) -> Tables:
    model, study = trained_response(run), run.modelled_study()
    tested = run.table("simulation", RESPONSE, ["well_id", "observed_m", "level_m"])
    sheets = sheet_table(model, study, study.modelled, tested, diagnostics_table(run, SUSPECTS))
    return {SHEETS: sheets.reset_index()}


MAKERS: dict[str, Callable[[Run], Tables]] = {
    REGION: _region,
    REGION_YEARS: _region,
    SUSPECTS: _suspects,
    SHEETS: _sheets,
}


def trained_response(run: Run) -> Response:
    model = run.load_model(RESPONSE)
    assert isinstance(model, Response)
    return model


def store_diagnostics(run: Run) -> None:
    """Bring the folder up to date."""
    for name in MAKERS:
        if (name != SHEETS or RESPONSE in run.models()) and not is_stored(run, name):
            _store(run, MAKERS[name](run))


def is_stored(run: Run, name: str) -> bool:
    return is_sound(_folder(run, name))


def diagnostics_table(run: Run, name: str) -> pd.DataFrame:
    """The stored table. If it is missing, damaged or out of date, it is worked out again."""
    if is_stored(run, name):
        return pd.read_parquet(_folder(run, name) / "table.parquet")
    version, tables = run.version(), MAKERS[name](run)
    # A read-only run still answers, and tables that an update overtook must not be kept under its name.
    with suppress(OSError):
        if run.version() == version:
            _store(run, tables)
    return tables[name]


def _store(run: Run, tables: Tables) -> None:
    for name, table in tables.items():
        folder = _folder(run, name)
        for outdated in folder.parent.glob(f"{name}-*"):
            remove(outdated)
        with landing(folder) as draft:
            draft.mkdir()
            table.to_parquet(draft / "table.parquet")
            seal(draft)


def _folder(run: Run, name: str) -> Path:
    """Named after what the table is made from, so that it is never stale."""
    model = (run.results(RESPONSE).folder / CHECKSUMS).read_bytes() if name == SHEETS else b""
    digest = sha256(run.records_version().encode() + model).hexdigest()
    return run.stored / "diagnostics" / f"{name}-{LAYOUT}-{digest[:16]}"
