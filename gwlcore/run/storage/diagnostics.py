"""Cached tables about the whole network: its regional index, its suspect readings and its wells' sheets.

A training stores them all. After an update, each is worked out when it is first asked for, or by `preparing`.
"""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from gwlcore.diagnostics.region import region_tables
from gwlcore.diagnostics.sheet import sheet_table
from gwlcore.diagnostics.suspects import find_suspects
from gwlcore.models.registry import RESPONSE
from gwlcore.models.response.model import Response
from gwlcore.run.folder import Run
from gwlcore.run.storage.cache import Cache

REGION, REGION_YEARS, SUSPECTS, SHEETS = "region", "region_years", "suspects", "sheets"


def _write_region(run: Run, folder: Path) -> None:
    for name, table in zip((REGION, REGION_YEARS), region_tables(run.current_study()), strict=True):
        table.to_parquet(folder / f"{name}.parquet")


def _write_suspects(run: Run, folder: Path) -> None:
    find_suspects(run.current_study()).to_parquet(folder / f"{SUSPECTS}.parquet")


def _write_sheets(run: Run, folder: Path) -> None:
    model, study = trained_response(run), run.modelled_study()
    tested = run.table("simulation", RESPONSE, ["well_id", "observed_m", "level_m"])
    sheets = sheet_table(model, study, study.modelled, tested, diagnostics_table(run, SUSPECTS))
    sheets.reset_index().to_parquet(folder / f"{SHEETS}.parquet")


CACHES = {
    REGION: Cache(REGION, _write_region),
    REGION_YEARS: Cache(REGION, _write_region),
    SUSPECTS: Cache(SUSPECTS, _write_suspects),
    SHEETS: Cache(SHEETS, _write_sheets, (RESPONSE,)),
}


def trained_response(run: Run) -> Response:
    model = run.load_model(RESPONSE)
    assert isinstance(model, Response)
    return model


def store_diagnostics(run: Run) -> None:
    for cache in _possible(run):
        cache.folder(run)


def is_all_stored(run: Run) -> bool:
    return all(cache.is_stored(run) for cache in _possible(run))


def _possible(run: Run) -> list[Cache]:
    return [cache for cache in CACHES.values() if set(cache.models) <= set(run.models())]


def is_stored(run: Run, name: str) -> bool:
    return CACHES[name].is_stored(run)


def diagnostics_table(run: Run, name: str) -> pd.DataFrame:
    return pd.read_parquet(CACHES[name].folder(run) / f"{name}.parquet")
