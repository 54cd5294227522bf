"""What the user may say about a file, and what comes of reading one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from gwlcore.files.questions import AmbiguousError

METRES = {"m": 1.0, "cm": 0.01, "ft": 0.3048, "mm": 0.001, "0.1mm": 0.0001, "in": 0.0254}
CHOICES = {
    "table": ("levels", "wells", "drivers", "pumps", "pumping", "supply", "zones", "attributes"),
    "meaning": ("head", "depth"),
    "unit": (*METRES, "m3", "kwh"),
    "temperature_unit": ("c", "f", "k"),
    "dates": ("day-first", "month-first", "year-first"),
    "decimal": ("point", "comma"),
    "ids_from": ("file", "sheet", "folder", "folder+file", "file+sheet"),
    "statistic": ("mean", "majority", "distance"),
    "per": ("hour", "day", "step"),
    "cells": ("1x1", "3x3"),
}


@dataclass(frozen=True)
class Options:
    """The options of `gwl import`. Whatever is None is read from the file, or asked."""

    table: str | None = None
    meaning: str | None = None
    unit: str | None = None
    temperature_unit: str | None = None
    dates: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    value_column: str | None = None
    date_column: str | None = None
    well_column: str | None = None
    ids_from: str | None = None
    skip_flags: str | None = None
    crs: str | None = None
    name: str | None = None
    statistic: str | None = None
    per: str | None = None
    cells: str | None = None
    radius_m: float = 1000.0
    reach_km: float = 50.0


@dataclass
class Part:
    """What one file gives to a study."""

    source: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Rows in the study's own columns and units, by the name of their table."""
    understood: dict[str, str] = field(default_factory=dict)
    """How the file was read, for the user to check: its columns, meaning, unit and so on."""
    notes: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)
    """Where an option contradicts what the file says."""
    named_after: str = ""
    """Where nothing in the table gives an id: what does, such as `file` or `sheet`."""
    open_question: AmbiguousError | None = None
    """A question whose answer would add something, but which the import can do without."""

    def summary(self) -> str:
        """How much it holds, such as `923 readings of 57 wells, 2005 to 2018`."""
        from gwlcore.study.review import counted  # Not at the top: `gwl --help` reads this module.

        kind, rows = next(iter(self.tables.items()))
        if kind not in ("levels", "drivers", "weather", "pumping") or rows.empty:
            return counted(len(rows), {"supply": "year"}.get(kind, kind[:-1]))
        owners = {"weather": "station", "pumping": "pump"}.get(kind, "well")
        count = rows.iloc[:, 0].nunique()
        return (
            counted(len(rows), "reading" if kind == "levels" else "row")
            + (f" of {counted(count, owners)}" if count > (kind == "weather") else "")
            + f", {rows['date'].min():%Y-%m-%d} to {rows['date'].max():%Y-%m-%d}"
        )
