"""Which files there are to import, and which of a study's tables each of them holds."""

from __future__ import annotations

import glob
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gwlcore.errors import InputError
from gwlcore.files import limits
from gwlcore.files.archive import unzip
from gwlcore.files.layers import LAYER_SUFFIXES, read_layer
from gwlcore.files.questions import AmbiguousError
from gwlcore.files.table import read_tables
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.attributes import RASTER_SUFFIXES
from gwlcore.importing.columns import Columns
from gwlcore.importing.options import Options, Part
from gwlcore.importing.places import check_crs
from gwlcore.study.tables.columns import COLUMNS
from gwlcore.study.tables.places import layer_table

GRID_SUFFIXES = (".nc", ".nc4", ".netcdf")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".rdb", ".xls", ".xlsx", ".xlsm", ".ods", ".parquet")
DATA_SUFFIXES = (*TABLE_SUFFIXES, *LAYER_SUFFIXES, *GRID_SUFFIXES, *RASTER_SUFFIXES)
SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd", ".xml", ".tfw", ".ovr")


@dataclass
class Item:
    """One table, layer or set of grids, opened but not yet read."""

    kind: str
    part: Part
    columns: Columns | None = None


def data_files(paths: Iterable[Path], scratch: Path) -> list[Path]:
    """The files to read: those named, and the data files in folders and in zips unpacked to `scratch`."""
    found = []
    for at, path in enumerate(match for pattern in paths for match in _expanded(pattern)):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check its name.")
        if path.suffix.lower() == ".zip":
            folder = scratch / f"zip-{at}" / (path.stem.strip(". ") or "zip")
            unzip(path, folder, path.name)
            path = folder
        if not path.is_dir():
            found += [path] if path.suffix.lower() not in SIDECARS else []
            continue
        for file in path.rglob("*"):
            hidden = any(
                name.startswith((".", "~$")) or name == "replaced" for name in file.relative_to(path).parts
            )
            data = file.suffix.lower() in DATA_SUFFIXES and not terms.says("^readme|^licen[cs]e", file.stem)
            if (data or file.name == "study.toml") and file.is_file() and not hidden:
                found.append(file)
                limits.check_limit(str(path), len(found), limits.FILES, "files")
    if not found:
        raise InputError(
            "There is no table, GIS layer or grid among these files. A shapefile needs its .shp."
        )
    return sorted(set(found))


def _expanded(path: Path) -> list[Path]:
    """Windows' shells leave a pattern such as *.nc to the program."""
    matches = [] if path.exists() else glob.glob(str(path))  # noqa: PTH207 - Path.glob takes no absolute pattern
    return sorted(map(Path, matches)) or [path]


def grid_item(paths: Sequence[Path]) -> Item:
    """NetCDF files are read together, because a step or a day may span several."""
    more = f" and {len(paths) - 1:,} more grids" if len(paths) > 1 else ""
    return Item("grids", Part(paths[0].name + more, understood={"Table": "drivers"}))


def open_items(path: Path, options: Options) -> list[Item]:
    """What a file holds: a layer, a table, or a table for each sheet."""
    if options.crs:
        check_crs(options.crs)
    if path.suffix.lower() in (*RASTER_SUFFIXES, *LAYER_SUFFIXES):
        return [_layer_item(path, options)]
    tables = read_tables(path, header_row=options.header_row, encoding=options.encoding)
    sheets = [Columns(replace(table, decimal=options.decimal), options) for table in tables]
    # A cover sheet or a legend has neither places nor dated numbers.
    data = [s for s in sheets if s.position or (s.measures and (s.date or s.dated or s.date_parts))]
    items = [_table_item(sheet, path, alone=len(data) < 2) for sheet in data or sheets[:1]]
    kinds = Counter(item.kind for item in items)
    for item in items:
        # A lone sheet of readings is called Data in every workbook, so the file's name is the well's.
        if item.columns and kinds[item.kind] == 1:
            item.columns.table.sheet = ""
    return items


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
    part = Part(path.name, understood={"Table": kind})
    if kind in ("zones", "attributes"):
        return Item(kind, part)
    if kind not in ("wells", "pumps", "drivers"):
        raise InputError(f"{path.name} is a GIS layer, which cannot hold {kind}. Export its table as CSV.")
    columns = Columns(layer_table(path, kind, options.crs), replace(options, crs=None))
    return Item("stations" if kind == "drivers" else kind, part, columns)


def _table_item(columns: Columns, path: Path, *, alone: bool) -> Item:
    table = columns.table
    if table.cells.empty:
        raise InputError(f"{table.name} has no rows. Export it again, or check --header-row.")
    seen = _kind_of(columns, table.sheet or path.stem)
    kind = columns.options.table or seen
    if kind in ("zones", "attributes"):
        raise InputError(f"{table.name} is a table, and {kind} come from GIS layers. Try --table wells.")
    # A list of places may come along with the readings that --table is meant for.
    if seen == "wells" and kind == "drivers":
        kind = "stations"
    elif seen == "wells" and kind == "levels" and not alone:
        kind = "wells"
    return Item(kind, Part(table.name, understood={"Table": kind}, notes=list(table.notes)), columns)


def _kind_of(columns: Columns, name: str) -> str:
    """Which of a study's tables this is, from its name, or else from its columns."""
    if name.lower() in COLUMNS:
        return name.lower()
    for kind, pattern in (
        ("pumping", "^volume m3$|^energy kwh$"),
        ("supply", "^diverted m3$"),
        ("pumps", "^pump id$"),
    ):
        if columns.named(pattern):
            return kind
    levels = columns.named("|".join([terms.LEVEL, *terms.MEANINGS.values()]), columns.measures)
    levels = [name for name in levels if not terms.says(f"{terms.GROUND}|snow", name)]
    if columns.named("^level m$") and columns.named("^date$"):
        return "levels"
    if not columns.dated and (columns.position or columns.well):
        once = columns.well is not None and columns.table.cells[columns.well].is_unique
        if not (columns.date or columns.date_parts) or (once and columns.position and not levels):
            return "wells"
    rain = f"{terms.WEATHER['precipitation_mm']}|evap\\w*"
    wet = any(terms.says(rain, columns.description(name)) for name in columns.measures)
    return "drivers" if not levels and (wet or columns.options.name) else "levels"
