"""The dated tables of a study: levels, drivers, the weather forecast, pumping and supply."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.limits import PUMPS, WELLS, check_limit
from gwlcore.files.table import Table
from gwlcore.study.tables.columns import COLUMNS, REQUIRED
from gwlcore.study.tables.screening import LEVEL_LIMIT_M, Ledger, Screen, read_numbers

DRIVER_RANGES = {"precipitation_mm": (0.0, np.inf), "temperature_c": (-90.0, 60.0)}


def read_levels(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """`well_id, date`, and `level_m` or `depth_m` or both."""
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
    return _labelled(screen, values, "well_id", needs_id=True, one_per_date=False)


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


def as_heads(
    levels: pd.DataFrame | None, wells: pd.DataFrame | None, ledger: Ledger
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The readings as heads, and the wells table extended to every well that has one.

    `below_ground` marks the wells whose heads are measured from the ground, for want of its elevation.
    """
    if levels is None:
        ids = pd.Categorical([], pd.Index([], dtype="str"))
        levels = pd.DataFrame({"well_id": ids, "date": np.array([], "M8[us]"), "level_m": np.array([])})
    wells = with_ids(wells, levels["well_id"], "wells", ledger)
    marked = wells["below_ground"].eq(True) if "below_ground" in wells else pd.Series(False, wells.index)
    wells["below_ground"] = marked
    if "depth_m" not in levels:
        return levels, wells
    ids = levels["well_id"]
    heads = levels["level_m"] if "level_m" in levels else pd.Series(np.nan, index=levels.index)
    elevations = wells.reindex(index=ids.cat.categories, columns=["ground_elevation_m"]).iloc[:, 0]
    ground = elevations.to_numpy(float)[ids.cat.codes]
    # One well cannot have two datums.
    adrift = heads.isna() & np.isnan(ground)
    mixed = adrift & ids.isin(ids[heads.notna()].unique())
    ledger.record("levels", levels[mixed], "depth_m", "a depth in a record of heads needs ground_elevation_m")
    wells["below_ground"] |= wells.index.isin(ids[adrift & ~mixed].unique())
    if count := (wells["below_ground"] & ~marked).sum():
        ledger.notes.append(
            f"Wells with depths but no ground_elevation_m ({count:,}) have levels measured from the "
            "ground: −5 m is 5 m below it."
        )
    depths = levels["depth_m"].where(heads.isna())
    levels = levels[["well_id", "date"]].assign(
        level_m=heads.fillna(np.nan_to_num(ground) - depths), depth_m=depths
    )
    return levels[~mixed].reset_index(drop=True), wells


def read_drivers(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """Every numeric column is a driver."""
    screen = _series_screen("drivers", table, "well_id", ledger)
    return _labelled(screen, _driver_values(screen), "well_id", needs_id=False, one_per_date=True)


def read_forecast(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """The weather to come: drivers, once for each member."""
    members = table.text("member") if "member" in table.cells else None
    table.drop(["member"])
    if members is not None and members.isna().any():
        if members.notna().any():
            raise InputError(f"{table.name}, line {members.isna().idxmax()} names no member. Fill it in.")
        members = None
    screen = _series_screen("forecast", table, "well_id", ledger)
    screen.members = members
    return _labelled(screen, _driver_values(screen), "well_id", needs_id=False, one_per_date=True)


def _driver_values(screen: Screen) -> pd.DataFrame:
    table, values = screen.table, {}
    for name in table.cells:
        sample = read_numbers(table.sample(name), name)
        if name == "temperature_c" and sample.gt(200).mean() > 0.5:
            raise InputError(f"{table.name}: temperature_c looks like kelvin. Subtract 273.15.")
        if sample.notna().mean() >= 0.2 or (name in COLUMNS["drivers"] and len(sample)):
            values[name] = screen.numbers(name, *DRIVER_RANGES.get(name, ()))
        elif len(sample):
            screen.ledger.notes.append(
                f"The column {name!r} of {table.name} does not hold numbers, and is not used."
            )
        table.drop([name])
    return pd.DataFrame(values, index=table.cells.index, copy=False)


def read_pumping(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """Volumes, or else energy. A negative volume is injection."""
    columns = [column for column in ("volume_m3", "energy_kwh") if column in table.cells]
    if not columns:
        raise InputError(f"{table.name} needs a column volume_m3 or energy_kwh. Rename the column.")
    column = max(columns, key=lambda name: table.cells[name].count())
    if len(columns) == 2 and table.cells[columns].count().all():
        ledger.notes.append(f"{table.name} has both volume and energy; only {column} is used.")
    screen = _series_screen("pumping", table, "pump_id", ledger)
    values = screen.numbers(column, low=0 if column == "energy_kwh" else -np.inf)
    table.drop(columns)
    return _labelled(screen, values.to_frame(column), "pump_id", needs_id=True, one_per_date=True)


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
    if screen.members is not None:
        values.insert(0, "member", screen.members)
    return values.reset_index(drop=True)


def with_ids(places: pd.DataFrame | None, ids: pd.Series, kind: str, ledger: Ledger) -> pd.DataFrame:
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
