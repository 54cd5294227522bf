"""The tables that a study may have, and their columns."""

from __future__ import annotations

import re

from gwlcore.errors import InputError
from gwlcore.files.table import Table
from gwlcore.study.study import WEATHER
from gwlcore.study.tables.places import HEIGHTS

LEVELS = ["level_m", "depth_m"]
REQUIRED = {
    "levels": ("well_id", "date"),
    "wells": ("well_id",),
    "drivers": ("date",),
    "forecast": ("date",),
    "pumps": ("pump_id",),
    "pumping": ("date",),
    "supply": ("year", "extraction_m3", "diverted_m3"),
}
COLUMNS = {
    "levels": ("well_id", "date", *LEVELS, "dry"),
    "wells": ("well_id", "lon", "lat", "aquifer", *HEIGHTS),
    "drivers": ("well_id", "date", *WEATHER),
    "forecast": ("member", "well_id", "date", *WEATHER),
    "pumps": ("pump_id", "lon", "lat", "aquifer"),
    "pumping": ("pump_id", "date", "volume_m3", "energy_kwh"),
    "supply": REQUIRED["supply"],
}


def with_required(table: Table, kind: str) -> Table:
    """The table, once it is known to have the columns that it must have."""
    # A column without a name, such as the row numbers that pandas and R write, is no attribute or driver.
    if unnamed := [name for name in table.cells if re.fullmatch(r"column \d+|Unnamed: \d+", name)]:
        table.cells = table.cells.drop(columns=unnamed)
        table.notes.append(f"{table.name}: {unnamed[0]} has no name, and is not read.")
    if missing := [column for column in REQUIRED[kind] if column not in table.cells]:
        raise InputError(
            f"{table.name} has no {missing[0]} column; it has {', '.join(table.cells.columns[:12]) or 'no header'}. "
            f"Rename the column, or convert the file with `gwl import --table {kind}`."
        )
    return table
