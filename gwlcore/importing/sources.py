"""Which files there are to import, and which of a study's tables each of them holds."""

from __future__ import annotations

import glob
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files import limits
from gwlcore.files.archive import unzip
from gwlcore.files.journal import KEPT
from gwlcore.files.layers import LAYER_SUFFIXES, read_layer
from gwlcore.files.questions import AmbiguousError
from gwlcore.files.table import adopt_names, read_tables
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.attributes import RASTER_SUFFIXES
from gwlcore.importing.columns import Columns
from gwlcore.importing.memory import DATED, Memory, header_of, well_named
from gwlcore.importing.options import Options, Part
from gwlcore.importing.places import check_crs
from gwlcore.importing.units import pumped_unit
from gwlcore.importing.weather import weather_name
from gwlcore.study.tables.columns import COLUMNS
from gwlcore.study.tables.folder import CONFIG
from gwlcore.study.tables.places import layer_table
from gwlcore.study.words import named

GRID_SUFFIXES = (".nc", ".nc4", ".netcdf")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".rdb", ".xls", ".xlsx", ".xlsm", ".ods", ".parquet")
DATA_SUFFIXES = (*TABLE_SUFFIXES, *LAYER_SUFFIXES, *GRID_SUFFIXES, *RASTER_SUFFIXES)
STUDY_NAMES = ("level_m", "depth_m", "precipitation_mm", "temperature_c", "evaporation_mm")
"""In any letter case. `Level (m)` is not among them, since it may be a depth."""
SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd", ".xml", ".tfw", ".ovr")


@dataclass
class Item:
    """One table, layer or set of grids, opened but not yet read."""

    part: Part
    columns: Columns | None = None


def data_files(paths: Iterable[Path], scratch: Path) -> list[Path]:
    """The files to read: those named, and the data files in folders and in zips unpacked to `scratch`."""
    found: list[Path] = []
    for at, path in enumerate(match for pattern in paths for match in _expanded(pattern)):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check its name.")
        for file in _files_in(path) if path.is_dir() else [path]:
            # The Climate Data Store sends a zip of grids under the name of one.
            if file.suffix.lower() == ".zip" or (file.suffix.lower() in GRID_SUFFIXES and _is_zip(file)):
                folder = scratch / f"zip-{at}-{len(found)}" / (file.stem.strip(". ") or "zip")
                unzip(file, folder, file.name)
                found += _files_in(folder)
            elif file.suffix.lower() not in SIDECARS:
                found.append(file)
    if not found:
        raise InputError(
            "There is no table, GIS layer or grid among these files. A shapefile needs its .shp."
        )
    return sorted(set(found))


def _files_in(folder: Path) -> list[Path]:
    found = []
    for file in folder.rglob("*"):
        hidden = any(name.startswith((".", "~$")) or name == KEPT for name in file.relative_to(folder).parts)
        data = file.suffix.lower() in DATA_SUFFIXES and not terms.says("^readme|^licen[cs]e", file.stem)
        if (data or file.name == CONFIG) and file.is_file() and not hidden:
            found.append(file)
            limits.check_limit(str(folder), len(found), limits.FILES, "files")
    return found


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _expanded(path: Path) -> list[Path]:
    """Windows' shells leave a pattern such as *.nc to the program."""
    matches = [] if path.exists() else glob.glob(str(path))  # noqa: PTH207 - Path.glob takes no absolute pattern
    return sorted(map(Path, matches)) or [path]


def grid_item(paths: Sequence[Path], options: Options, memory: Memory) -> Item:
    """NetCDF files are read together, because a step or a day may span several."""
    more = f" and {len(paths) - 1:,} more grids" if len(paths) > 1 else ""
    part = _part(paths[0].name + more, (), options, memory.recall(paths[0], (), set(), options.table))
    part.kind = "forecast" if part.options.table == "forecast" else "drivers"
    return Item(part)


def open_items(path: Path, options: Options, memory: Memory, known: pd.Index) -> list[Item]:
    """What a file holds: a layer, a table, or a table for each sheet. `known` are the study's wells and pumps."""
    if options.crs:
        check_crs(options.crs)
    if path.suffix.lower() in (*RASTER_SUFFIXES, *LAYER_SUFFIXES):
        return [_layer_item(path, options)]
    opening = replace(Options(**memory.opening(path)), **options.given())
    tables = read_tables(path, header_row=opening.header_row, encoding=opening.encoding)
    for table in tables:
        adopt_names(table, [name for name in STUDY_NAMES if name in map(str.lower, table.cells)])
    sheets = [Columns(replace(table, decimal=options.decimal), options) for table in tables]
    # A cover sheet or a legend has neither places nor dated numbers.
    data = [s for s in sheets if s.position or (s.measures and (s.date or s.dated or s.date_parts))]
    items = [
        _table_item(sheet, path, _recalled(sheet, path, memory, known), alone=len(data) < 2)
        for sheet in data or sheets[:1]
    ]
    kinds = Counter(item.part.kind for item in items)
    for item in items:
        # A lone sheet of readings is called Data in every workbook, so the file's name is the well's.
        if item.columns and kinds[item.part.kind] == 1:
            item.columns.table.sheet = ""
    return items


def _recalled(columns: Columns, path: Path, memory: Memory, known: pd.Index) -> Part:
    """The table's part, with the options of earlier files like it."""
    table, options = columns.table, columns.options
    own = {well_named(path.stem, known), table.sheet, *columns.facts.values()}
    header = header_of(
        (" ".join(table.labels.get(name, (name,))).strip() for name in table.cells if name not in own), known
    )
    if not memory.sorts:
        return _part(table.name, header, options, {})
    ids = {*own, *table.cells.columns, *(table.text(columns.well).cat.categories if columns.well else ())}
    return _part(table.name, header, options, memory.recall(path, header, ids, options.table))


def _part(source: str, header: tuple[str, ...], options: Options, earlier: dict[str, Any]) -> Part:
    part = Part(source, options=replace(Options(**earlier), **options.given()), header=header)
    if recalled := {
        name: value for name, value in earlier.items() if name not in (*options.given(), "table")
    }:
        part.recalled = True
        listed = (
            f"{name.replace('_', ' ')} {' '.join(value) if name == 'where' else value}"
            for name, value in recalled.items()
        )
        part.understood["As before"] = ", ".join(listed)
    return part


def zone_column(path: Path, options: Options) -> str:
    """The column of a layer that names its zones."""
    fields = read_layer(path, "zones", options.crs).columns.drop("geometry").tolist()
    named = [name for name in fields if name.lower() == "name"]
    named = named or [name for name in fields if terms.says(terms.NAME, name)] or fields
    column = options.value_column or (named[0] if len(named) == 1 else None)
    if column is None or column not in fields:
        raise AmbiguousError(path.name, "Which column names the zones?", "value_column", fields)
    return column


def _layer_item(path: Path, options: Options) -> Item:
    kind = options.table
    if path.suffix.lower() in RASTER_SUFFIXES or options.statistic:
        kind = "attributes"
    elif kind is None:
        shapes = set(read_layer(path, crs=options.crs).geom_type.dropna().str.removeprefix("Multi"))
        kind = {"Point": "wells", "Polygon": "zones"}.get("".join(shapes), "attributes")
        kind = "pumps" if kind == "wells" and terms.says("pumps?", path.stem) else kind
    part = Part(path.name, kind, options, understood={"Table": kind})
    if kind in ("zones", "attributes"):
        return Item(part)
    if kind not in ("wells", "pumps", "drivers", "forecast"):
        raise InputError(f"{path.name} is a GIS layer, which cannot hold {kind}. Export its table as CSV.")
    columns = Columns(layer_table(path, kind, options.crs), replace(options, crs=None))
    part.kind = "stations" if kind in ("drivers", "forecast") else kind
    return Item(part, columns)


def _table_item(columns: Columns, path: Path, part: Part, *, alone: bool) -> Item:
    table = columns.table
    if table.cells.empty:
        if set(table.cells) & {"well_id", "pump_id", "date", "year"}:
            return Item(part)  # A template that was not filled in.
        raise InputError(f"{table.name} has no rows. Export it again, or check --header-row.")
    if part.options != columns.options:
        columns = Columns(replace(table, decimal=part.options.decimal), part.options)
    seen = _kind_of(columns, table.sheet or path.stem)
    kind = columns.options.table or seen
    if kind is None:
        question = (
            f"What does it hold? Its numbers are under {named([repr(name) for name in columns.measures])}."
        )
        raise AmbiguousError(table.name, question, "table", DATED)
    if kind in ("zones", "attributes"):
        raise InputError(f"{table.name} is a table, and {kind} come from GIS layers. Try --table wells.")
    # A list of places may come along with the readings that --table is meant for.
    if seen == "wells" and kind in ("drivers", "forecast"):
        kind = "stations"
    elif seen == "wells" and kind == "levels" and not alone:
        kind = "wells"
    part.kind, part.understood, part.notes = kind, {"Table": kind, **part.understood}, list(table.notes)
    return Item(part, columns)


def _kind_of(columns: Columns, name: str) -> str | None:
    """Which of a study's tables this is, from its name, or else from its columns. None if they do not tell."""
    if name.lower() in COLUMNS:
        return name.lower()
    dated = columns.date or columns.date_parts or columns.dated
    once = columns.well is not None and columns.table.cells[columns.well].is_unique
    for kind, pattern in (
        ("pumping", "^volume m3$|^energy kwh$"),
        ("supply", "^diverted m3$"),
        ("pumping" if dated and not (once and columns.position) else "pumps", "^pump id$"),
    ):
        if columns.named(pattern):
            return kind
    level = "|".join([terms.LEVEL, *terms.MEANINGS.values()])
    levels = [
        name
        for name in columns.named(level, columns.measures)
        if not terms.says(f"{terms.GROUND}|snow", name)
    ]
    if columns.named("^level m$") and columns.named("^date$"):
        return "levels"
    undated = not dated or (once and columns.position and not levels)
    if not columns.dated and (columns.position or columns.well) and undated:
        return "wells"
    return "levels" if levels or not (dated and columns.measures) else _kind_of_series(columns, name, level)


def _kind_of_series(columns: Columns, name: str, level: str) -> str | None:
    """The same for dated numbers that are not called levels."""
    weather = [weather_name(columns, column) for column in columns.measures]
    pumped = columns.named(f"volumen?|{terms.EXTRACTED}|{terms.INJECTED}", columns.measures)
    if pumped or (terms.says("pump", columns.well or "") and any(map(pumped_unit, columns.measures))):
        return "pumping"
    # A logger in a well records the water's temperature too.
    if {"precipitation_mm", "evaporation_mm"} & set(weather) or all(weather) or columns.options.name:
        is_weather = True
    elif columns.options.meaning or terms.says(level, f"{name} {columns.context}"):
        return "levels"
    else:
        is_weather = any(terms.stated(terms.WEATHER, text) for text in (name, columns.context))
    if is_weather:
        return "forecast" if terms.says(terms.FORECAST, name) or columns.named("^member$") else "drivers"
    if terms.says(terms.EXTRACTED, name):
        return "pumping"
    return "levels" if columns.well or columns.dated else None
