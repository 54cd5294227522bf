"""Read a study folder into `Records`."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.journal import settle
from gwlcore.files.layers import LAYER_SUFFIXES
from gwlcore.files.table import Table, adopt_names, read_table
from gwlcore.study.tables import series
from gwlcore.study.tables.columns import COLUMNS, REQUIRED, with_required
from gwlcore.study.tables.doubts import far_places
from gwlcore.study.tables.places import layer_table, read_places, read_zones
from gwlcore.study.tables.records import Records
from gwlcore.study.tables.screening import Ledger

CONFIG = "study.toml"
TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")
SUFFIXES = {
    "levels": TABLE_SUFFIXES,
    "wells": TABLE_SUFFIXES + LAYER_SUFFIXES,
    "drivers": TABLE_SUFFIXES,
    "forecast": TABLE_SUFFIXES,
    "pumps": TABLE_SUFFIXES + LAYER_SUFFIXES,
    "pumping": TABLE_SUFFIXES,
    "supply": TABLE_SUFFIXES,
    "zones": LAYER_SUFFIXES,
}
Openers = Mapping[str, Callable[[], Table]]
"""How to open each table, by its name. One is open at a time, since its text is most of the memory."""


def read_records(folder: Path, known: pd.DataFrame | None = None) -> Records:
    """Every table of the study, checked and typed. Raises `InputError` for what cannot be used.

    With `known`, the wells of a trained run, the folder is an update: it may lack any table, and its
    own wells table is laid over the known one.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the study folder, which holds levels.csv.")
    settle(folder)
    tables = openers(folder)
    if "levels" not in tables and known is None:
        raise InputError(
            f"{folder} has no levels.csv, levels.xlsx or levels.parquet. "
            f"Make one from your files with `gwl import FILE --out {folder}`."
        )
    zones = find_table(folder, "zones")
    return replace(
        checked_records(tables, known), zones=read_zones(zones) if zones else None, config=read_config(folder)
    )


def checked_records(tables: Openers, known: pd.DataFrame | None = None) -> Records:
    """The checks that every study passes, whether it comes from files, from frames or from an import."""
    ledger = Ledger()

    def table(kind: str) -> Table:
        opened = tables[kind]()
        ledger.notes += opened.notes
        return opened

    wells, pumps = (
        read_places(table(kind), kind, REQUIRED[kind][0], ledger) if kind in tables else None
        for kind in ("wells", "pumps")
    )
    for kind, places in (("wells", wells), ("pumps", pumps)):
        ledger.notes += [
            f"{kind}: {doubt.finding}" for doubt in (() if places is None else far_places(places))
        ]
    if known is not None:
        wells = known.copy() if wells is None else wells.combine_first(known)
    levels = series.read_levels(table("levels"), ledger) if "levels" in tables else None
    if levels is None and known is None:
        raise InputError("levels has no row with a well, a date and a level. Add the readings.")
    levels, wells = series.as_heads(levels, wells, ledger)
    drivers = series.read_drivers(table("drivers"), ledger) if "drivers" in tables else None
    forecast = series.read_forecast(table("forecast"), ledger) if "forecast" in tables else None
    pumping = series.read_pumping(table("pumping"), ledger) if "pumping" in tables else None
    if pumping is not None and "pump_id" in pumping:
        pumps = series.with_ids(pumps, pumping["pump_id"], "pumps", ledger)
    supply = series.read_supply(table("supply"), ledger) if "supply" in tables else None
    return Records(
        levels=levels,
        wells=wells,
        drivers=drivers,
        forecast=forecast,
        pumps=pumps,
        pumping=pumping,
        supply=supply,
        set_aside=ledger.set_aside(),
        notes=tuple(ledger.notes),
        doubts=ledger.doubts,
    )


def openers(folder: Path) -> Openers:
    """For each table in the folder, but zones."""
    return {kind: partial(open_table, path, kind) for kind in COLUMNS if (path := find_table(folder, kind))}


def find_table(folder: Path, kind: str) -> Path | None:
    """The one file that holds this table, if any."""
    names = [kind + suffix for suffix in SUFFIXES[kind]]
    found = sorted(path for path in folder.glob("*") if path.name.lower() in names)
    if len(found) > 1:
        raise InputError(
            f"{folder} has both {found[0].name} and {found[1].name}. Keep one, and move the other away."
        )
    return found[0] if found else None


def open_table(path: Path, kind: str) -> Table:
    """The table, once it is known to have the columns that it must have."""
    if path.suffix.lower() in LAYER_SUFFIXES:
        table = layer_table(path, kind)
        adopt_names(table, COLUMNS[kind])
    else:
        table = read_table(path, COLUMNS[kind])
    return with_required(table, kind)


def read_config(folder: Path) -> dict[str, Any]:
    """`study.toml` as parsed; empty without one."""
    path = folder / CONFIG
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. Mend that line.") from error
