"""What the user may say about a file, and what comes of reading one."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from gwlcore.errors import InputError
from gwlcore.study.words import counted

if TYPE_CHECKING:
    import pandas as pd

    from gwlcore.files.questions import AmbiguousError
    from gwlcore.study.tables.doubts import Doubt

METRES = {"m": 1.0, "cm": 0.01, "ft": 0.3048, "mm": 0.001, "0.1mm": 0.0001, "in": 0.0254}
CHOICES = {
    "table": ("levels", "wells", "drivers", "forecast", "pumps", "pumping", "supply", "zones", "attributes"),
    "meaning": ("head", "depth"),
    "temperature_unit": ("c", "0.1c", "f", "k"),
    "depth_from": ("ground", "casing"),
    "plus": ("above", "below"),
    "amounts": ("each", "running"),
    "negative": ("extraction", "injection"),
    "year_starts": ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"),
    "x_axis": ("east", "north"),
    "doubts": ("drop", "keep"),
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
    where: tuple[str, ...] = ()
    skip_flags: str | None = None
    depth_from: str | None = None
    stickup_m: float | None = None
    plus: str | None = None
    amounts: str | None = None
    negative: str | None = None
    year_starts: str | None = None
    x_axis: str | None = None
    doubts: str | None = None
    crs: str | None = None
    name: str | None = None
    statistic: str | None = None
    per: str | None = None
    cells: str | None = None
    radius_m: float = 1000.0
    reach_km: float = 50.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "where", (self.where,) if isinstance(self.where, str) else tuple(self.where))
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name.replace('_', '-')} is {value!r}. Use one of {', '.join(choices)}.")
        if not (0 <= self.radius_m < 1e6 and 0 <= self.reach_km < 1e6):
            raise InputError("--radius-m and --reach-km must be distances, zero or more.")
        if not abs(self.stickup_m or 0) < 20:
            raise InputError("--stickup-m must be the casing's height above the ground, in metres.")

    def given(self) -> dict[str, Any]:
        """The options that differ from the defaults."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}


@dataclass
class Part:
    """What one file gives to a study."""

    source: str
    kind: str = ""
    """The table that it holds."""
    options: Options = field(default_factory=Options)
    """As it was read: the user's, and those remembered from files like it."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Rows in the study's own columns and units, by the name of their table."""
    understood: dict[str, str] = field(default_factory=dict)
    """How the file was read, for the user to check: its columns, meaning, unit and so on."""
    notes: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)
    """Where an option contradicts what the file says."""
    used: set[str] = field(default_factory=set)
    """Of the options that may apply to nothing, such as `unit`, those that did apply."""
    doubts: list[Doubt] = field(default_factory=list)
    header: tuple[str, ...] = ()
    """By which a later file is known to be of this sort."""
    recalled: bool = False
    by_well: bool = False
    """For weather: its ids are wells, and not stations."""
    depth_from: str | None = None
    heights: pd.DataFrame | None = None
    """For depths: the elevations of the ground and the casing that each row gives."""
    named_after: str = ""
    """Where nothing in the table gives an id: what does, such as `file` or `sheet`."""
    open_question: AmbiguousError | None = None
    """A question whose answer would add something, but which the import can do without."""

    def drops(self, doubt: Doubt) -> bool:
        """Record a doubt, which is asked about once all are known. True if its rows are to be left out."""
        self.doubts.append(doubt)
        return self.options.doubts == "drop" and doubt.rows is not None

    def summary(self) -> str:
        """How much it holds, such as `923 readings of 57 wells, 2005 to 2018`."""
        if not self.tables:
            return "no rows, so it is skipped"
        kind, rows = next(iter(self.tables.items()))
        if kind not in ("levels", "drivers", "forecast", "weather", "pumping") or rows.empty:
            return counted(len(rows), {"supply": "year"}.get(kind, kind[:-1]))
        owners = (
            "pump" if kind == "pumping" else "station" if kind == "weather" and not self.by_well else "well"
        )
        count = rows.iloc[:, 0].nunique()
        return (
            counted(len(rows), "reading" if kind == "levels" else "row")
            + (f" of {counted(count, owners)}" if count > (owners == "station") else "")
            + f", {rows['date'].min():%Y-%m-%d} to {rows['date'].max():%Y-%m-%d}"
        )
