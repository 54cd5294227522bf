"""Read a study folder into `Records`."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.layers import LAYER_SUFFIXES
from gwlcore.files.limits import PUMPS, WELLS, check_limit
from gwlcore.files.table import Table, adopt_names, read_table
from gwlcore.study.tables.places import HEIGHTS, layer_table, read_places, read_zones
from gwlcore.study.tables.records import Records
from gwlcore.study.tables.screening import LEVEL_LIMIT_M, Ledger, Screen, read_numbers

TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")
SUFFIXES = {
    "levels": TABLE_SUFFIXES,
    "wells": TABLE_SUFFIXES + LAYER_SUFFIXES,
    "drivers": TABLE_SUFFIXES,
    "pumps": TABLE_SUFFIXES + LAYER_SUFFIXES,
    "pumping": TABLE_SUFFIXES,
    "supply": TABLE_SUFFIXES,
    "zones": LAYER_SUFFIXES,
}
REQUIRED = {
    "levels": ("well_id", "date"),
    "wells": ("well_id",),
    "drivers": ("date",),
    "pumps": ("pump_id",),
    "pumping": ("date",),
    "supply": ("year", "extraction_m3", "diverted_m3"),
}
COLUMNS = {
    "levels": ("well_id", "date", "level_m", "depth_m"),
    "wells": ("well_id", "lon", "lat", "aquifer", *HEIGHTS),
    "drivers": ("well_id", "date", "precipitation_mm", "temperature_c", "evaporation_mm"),
    "pumps": ("pump_id", "lon", "lat", "aquifer"),
    "pumping": ("pump_id", "date", "volume_m3", "energy_kwh"),
    "supply": REQUIRED["supply"],
}
DRIVER_RANGES = {"precipitation_mm": (0.0, np.inf), "temperature_c": (-90.0, 60.0)}


def read_records(folder: Path) -> Records:
    """Every table of the study, checked and typed. Raises `InputError` for what cannot be used."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the study folder, which holds levels.csv.")
    paths = {kind: path for kind in SUFFIXES if (path := find_table(folder, kind))}
    if "levels" not in paths:
        raise InputError(
            f"{folder} has no levels.csv, levels.xlsx or levels.parquet. "
            f"Make one from your files with `gwl import FILE --out {folder}`."
        )
    ledger = Ledger()

    def table(kind: str) -> Table:
        opened = open_table(paths[kind], kind)
        ledger.notes += opened.notes
        return opened

    wells, pumps = (
        read_places(table(kind), kind, REQUIRED[kind][0], ledger) if kind in paths else None
        for kind in ("wells", "pumps")
    )
    levels, wells = read_levels(table("levels"), wells, ledger)
    drivers = read_drivers(table("drivers"), ledger) if "drivers" in paths else None
    pumping = read_pumping(table("pumping"), ledger) if "pumping" in paths else None
    if pumping is not None and "pump_id" in pumping:
        pumps = _with_ids(pumps, pumping["pump_id"], "pumps", ledger)
    supply = read_supply(table("supply"), ledger) if "supply" in paths else None
    return Records(
        levels=levels,
        wells=wells,
        drivers=drivers,
        pumps=pumps,
        pumping=pumping,
        supply=supply,
        zones=read_zones(paths["zones"]) if "zones" in paths else None,
        config=read_config(folder),
        set_aside=ledger.set_aside(),
        notes=tuple(ledger.notes),
    )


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


def read_config(folder: Path) -> dict[str, Any]:
    """`study.toml` as parsed; empty without one."""
    path = folder / "study.toml"
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. Mend that line.") from error


def read_levels(
    table: Table, wells: pd.DataFrame | None, ledger: Ledger
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Heads, and the wells table extended to every well that has one."""
    columns = [column for column in ("level_m", "depth_m") if column in table.cells]
    if not columns:
        raise InputError(
            f"{table.name} needs a column level_m (head, up is positive) or depth_m (below ground). "
            "Rename the column, or convert the file with `gwl import`."
        )
    screen = _series_screen("levels", table, "well_id", ledger)
    values = pd.DataFrame({name: screen.numbers(name, -LEVEL_LIMIT_M, LEVEL_LIMIT_M) for name in columns})
    table.drop(columns)
    values = _without_stray_future(screen, values)
    levels = _labelled(screen, values, "well_id", needs_id=True, one_per_date=False)
    if levels is None:
        raise InputError(f"{table.name} has no row with a well, a date and a level. Add the readings.")
    wells = _with_ids(wells, levels["well_id"], "wells", ledger)
    wells["below_ground"] = False
    if "depth_m" in levels:
        levels = _depths_to_heads(levels, wells, screen)
    return levels.reset_index(drop=True), wells


def _without_stray_future(screen: Screen, values: pd.DataFrame) -> pd.DataFrame:
    """A reading in 2091, long after all others, is a slip, and would become the date of every map."""
    assert screen.dates is not None
    future = screen.dates > pd.Timestamp.now()
    if not future.any() or future.all():
        return values
    days = pd.concat([screen.dates[~future].nlargest(1), screen.dates[future]]).sort_values()
    stray = screen.dates >= days[days.diff() > pd.Timedelta(days=366)].min()
    screen.record(values[stray].bfill(axis=1).iloc[:, 0], "the date is in the future")
    return values[~stray]


def _depths_to_heads(levels: pd.DataFrame, wells: pd.DataFrame, screen: Screen) -> pd.DataFrame:
    """Marks in `wells` those whose heads are measured from the ground, for want of its elevation."""
    ids = levels["well_id"]
    heads = levels["level_m"] if "level_m" in levels else pd.Series(np.nan, index=levels.index)
    elevations = wells.reindex(index=ids.cat.categories, columns=["ground_elevation_m"]).iloc[:, 0]
    ground = elevations.to_numpy(float)[ids.cat.codes]
    # One well cannot have two datums.
    adrift = heads.isna() & np.isnan(ground)
    mixed = adrift & ids.isin(ids[heads.notna()].unique())
    screen.record(levels["depth_m"][mixed], "a depth in a record of heads needs ground_elevation_m")
    wells["below_ground"] = wells.index.isin(ids[adrift & ~mixed].unique())
    if count := wells["below_ground"].sum():
        screen.ledger.notes.append(
            f"Wells with depths but no ground_elevation_m ({count:,}) have levels measured from the "
            "ground: −5 m is 5 m below it."
        )
    heads = heads.fillna(np.nan_to_num(ground) - levels["depth_m"])
    return levels[["well_id", "date"]].assign(level_m=heads)[~mixed]


def read_drivers(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """Every numeric column is a driver."""
    screen = _series_screen("drivers", table, "well_id", ledger)
    values = {}
    for name in table.cells:
        sample = read_numbers(table.sample(name), name)
        if name == "temperature_c" and sample.gt(200).mean() > 0.5:
            raise InputError(f"{table.name}: temperature_c looks like kelvin. Subtract 273.15.")
        if sample.notna().mean() >= 0.2 or (name in COLUMNS["drivers"] and len(sample)):
            values[name] = screen.numbers(name, *DRIVER_RANGES.get(name, ()))
        else:
            ledger.notes.append(
                f"The column {name!r} of {table.name} does not hold numbers, and is not used."
            )
        table.drop([name])
    frame = pd.DataFrame(values, index=table.cells.index, copy=False)
    drivers = _labelled(screen, frame, "well_id", needs_id=False, one_per_date=True)
    return None if drivers is None else drivers.reset_index(drop=True)


def read_pumping(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """Volumes, or else energy."""
    columns = [column for column in ("volume_m3", "energy_kwh") if column in table.cells]
    if not columns:
        raise InputError(f"{table.name} needs a column volume_m3 or energy_kwh. Rename the column.")
    column = max(columns, key=lambda name: table.cells[name].count())
    if len(columns) == 2:
        ledger.notes.append(f"{table.name} has both volume and energy; only {column} is used.")
    screen = _series_screen("pumping", table, "pump_id", ledger)
    values = screen.numbers(column, low=0).to_frame(column)
    table.drop(columns)
    pumping = _labelled(screen, values, "pump_id", needs_id=True, one_per_date=True)
    return None if pumping is None else pumping.reset_index(drop=True)


def read_supply(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """One row per year. The table is short and scales every what-if, so a fault in it is refused."""
    supply = pd.DataFrame({name: read_numbers(table, name) for name in REQUIRED["supply"]})
    screen = Screen("supply", table, ledger)
    screen.record(table.cells["year"][supply["year"].isna()].dropna(), "not a year")
    supply = supply.dropna(subset="year").drop_duplicates()
    faults = {
        "year must be a whole calendar year": ~supply["year"].isin(range(1800, 2201)),
        "this year is given twice; keep one line": supply["year"].duplicated(),
        "extraction_m3 must be a number, zero or more": ~supply["extraction_m3"].between(0, 1e15),
        "diverted_m3 must be a number (0 for none)": ~supply["diverted_m3"].between(0, 1e15),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{table.name}, line {rows.idxmax()}: {fault}.")
    return supply.astype({"year": int}).set_index("year").sort_index() if len(supply) else None


def _series_screen(kind: str, table: Table, id_column: str, ledger: Ledger) -> Screen:
    ids = table.text(id_column) if id_column in table.cells else None
    if kind != "levels" and ids is not None and ids.isna().all():
        ids = None
    if ids is not None:
        limit, what = (PUMPS, "pumps") if kind == "pumping" else (WELLS, "wells")
        check_limit(table.name, len(ids.cat.categories), limit, what)
    dates = table.dates("date")
    undated = table.cells["date"][dates.isna()].dropna()
    if len(undated) > max(3, len(dates) / 4) or (len(undated) and dates.isna().all()):
        raise InputError(
            f"{table.name}, line {undated.index[0]}: '{undated.iloc[0]}' is not a date. "
            "Write dates like 2024-01-31."
        )
    table.drop(["date", id_column])
    return Screen(kind, table, ledger, ids, dates)


def _labelled(
    screen: Screen, values: pd.DataFrame, id_column: str, *, needs_id: bool, one_per_date: bool
) -> pd.DataFrame | None:
    """The usable rows, with their id and date in front."""
    values = screen.placed(values, needs_id=needs_id)
    if values.empty:
        screen.ledger.notes.append(f"{screen.table.name} has no usable rows.")
        return None
    values = screen.distinct(values, one_per_date=one_per_date)
    values.insert(0, "date", screen.dates)
    if screen.ids is not None:
        values.insert(0, id_column, screen.ids)
        if len(values) < len(screen.ids):
            values[id_column] = values[id_column].cat.remove_unused_categories()
    return values


def _with_ids(places: pd.DataFrame | None, ids: pd.Series, kind: str, ledger: Ledger) -> pd.DataFrame:
    """`places` with a row, without a position, for each id that it lacks."""
    used = ids.cat.categories.rename(REQUIRED[kind][0])
    if places is None:
        return pd.DataFrame({"lon": np.nan, "lat": np.nan}, index=used.sort_values())
    if len(unknown := used.difference(places.index)):
        ledger.notes.append(
            f"Missing from the {kind} table, and so without a position: {', '.join(unknown[:5])}"
            + (f" and {len(unknown) - 5:,} more." if len(unknown) > 5 else ".")
        )
    return places.reindex(places.index.union(used))
