"""The dated tables of a study: levels, drivers, the weather forecast, pumping and supply."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.limits import DRIVERS, PUMPS, WELLS, check_limit
from gwlcore.files.table import Table
from gwlcore.study.resampling.levels import time_order
from gwlcore.study.resampling.periods import VISITS, lists_wet_days, periods
from gwlcore.study.tables.columns import COLUMNS, LEVELS, REQUIRED
from gwlcore.study.tables.doubts import TEMPERATURES_C, meter_doubt, stray_dates, weather_doubts
from gwlcore.study.tables.habits import as_days, flagged_dry, with_repeated_hour
from gwlcore.study.tables.records import DRY_VISIT
from gwlcore.study.tables.screening import LEVEL_LIMIT_M, Ledger, Screen, check_unit_column, read_numbers
from gwlcore.study.words import named

DRIVER_RANGES = {"precipitation_mm": (0.0, np.inf), "temperature_c": TEMPERATURES_C}
SAMPLE_ROWS = 200_000
"""How much of a table is looked at for a note on how it is kept."""


def read_levels(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """`well_id, date`, and `level_m` or `depth_m` or both."""
    columns = [column for column in LEVELS if column in table.cells]
    if not columns:
        raise InputError(
            f"{table.name} needs a column level_m (head, up is positive) or depth_m (below ground). "
            "Rename the column, or convert the file with `gwl import`."
        )
    if "depth_m" in columns and (line := table.some_with_plus("depth_m")):
        raise InputError(
            f"{table.name}, line {line}: only some depths have a plus sign. If it means above the ground, "
            "write a minus sign, or convert the file with `gwl import --plus above`."
        )
    screen = _series_screen("levels", table, "well_id", ledger)
    if (dry := flagged_dry(table, table.cells.select_dtypes("str").columns.difference(LEVELS))).any():
        screen.record(pd.Series("dry", dry.index[dry]), DRY_VISIT)
        table.cells[columns] = table.cells[columns].mask(dry, axis=0)
    values = pd.DataFrame({name: screen.numbers(name, -LEVEL_LIMIT_M, LEVEL_LIMIT_M) for name in columns})
    table.drop(columns)
    return _labelled(screen, values, "well_id", needs_id=True)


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
    drivers = _labelled(screen, _driver_values(screen), "well_id", needs_id=False)
    rain = _sample(drivers, "precipitation_mm", "well_id")
    if rain and lists_wet_days(*rain).any():
        ledger.notes.append(
            f"{table.name} seems to list rain on wet days only, so the days between them count as dry."
        )
    return drivers


def read_forecast(table: Table, ledger: Ledger) -> pd.DataFrame | None:
    """The weather to come: drivers, once for each member."""
    # A folder may hold a file of this name from `gwl export`.
    if any(name.startswith(("level_m", "forecast_m", "lead")) for name in table.cells):
        ledger.notes.append(f"{table.name} holds levels and not the weather to come, so it is not used.")
        return None
    members = table.text("member") if "member" in table.cells else None
    table.drop(["member"])
    if members is not None and members.isna().any():
        if members.notna().any():
            raise InputError(f"{table.name}, line {members.isna().idxmax()} names no member. Fill it in.")
        members = None
    screen = _series_screen("forecast", table, "well_id", ledger)
    screen.members = members
    return _labelled(screen, _driver_values(screen), "well_id", needs_id=False)


def _driver_values(screen: Screen) -> pd.DataFrame:
    table, values = screen.table, {}
    check_limit(table.name, table.cells.shape[1], DRIVERS, "drivers")
    for name in table.cells:
        sample = read_numbers(table.sample(name), name)
        if sample.notna().mean() >= 0.2 or (name in COLUMNS["drivers"] and len(sample)):
            values[name] = screen.numbers(name)
        elif len(sample):
            screen.ledger.notes.append(
                f"The column {name!r} of {table.name} does not hold numbers, and is not used."
            )
        table.drop([name])
    series = [labels.cat.codes for labels in (screen.ids, screen.members) if labels is not None]
    dated = pd.DataFrame({**values, "date": screen.dates}, copy=False)
    for name, doubt in weather_doubts(dated, series).items():
        screen.doubt(name, doubt, "If so, convert the file with `gwl import`.")
    for name in values.keys() & DRIVER_RANGES:
        values[name] = screen.within(values[name], *DRIVER_RANGES[name])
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
    pumping = _labelled(screen, values.to_frame(column), "pump_id", needs_id=True)
    if pumping is None or (sample := _sample(pumping, column, "pump_id")) is None:
        return None
    if pumping[column].max() <= 0 and pumping[column].any():
        ledger.notes.append(
            f"{table.name}: no volume is above zero, so all of it is read as injection. If it is extraction, as in "
            "MODFLOW, use `gwl import --negative extraction`."
        )
    if doubt := meter_doubt(column, *map(pd.Series, sample)):
        screen.doubt(column, doubt, "If it is one, convert the file with `gwl import --amounts running`.")
    if (periods(sample[0], sample[1], 1, visits=True) == VISITS).any():
        ledger.notes.append(
            f"{table.name} has amounts on irregular dates. Each counts as pumped since the date before, "
            "and the first is not used."
        )
    return pumping


def _sample(rows: pd.DataFrame | None, column: str, owner: str) -> tuple[np.ndarray, ...] | None:
    """Some whole series of a column, as the sorted arrays that `resampling.periods` takes."""
    if rows is None or column not in rows:
        return None
    series = rows[owner].cat.codes.to_numpy(np.int32) + 1 if owner in rows else np.zeros(len(rows), np.int32)
    every = 1 + len(rows) // SAMPLE_ROWS
    some = (series % every == series[0] % every) & rows[column].notna().to_numpy()
    series, times, values = series[some], rows["date"][some].to_numpy("M8[s]"), rows[column][some].to_numpy()
    order = time_order(series, times, values)
    return (series[order], times[order].astype("M8[D]"), values[order]) if some.any() else None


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
    if kind in ("levels", "pumping"):
        unread = [
            name for name in table.cells if name not in COLUMNS[kind] and table.cells[name].notna().any()
        ]
        for name in unread:
            check_unit_column(table, name)
        if unread:
            ledger.notes.append(
                f"{table.name}: {named(unread)} is not read. If it gives a datum or a flag, convert the file with "
                "`gwl import`."
            )
    dates = with_repeated_hour(dates, ids)
    if kind == "pumping" or {"precipitation_mm", "evaporation_mm"} & set(table.cells):
        dates = as_days(dates)
    return Screen(kind, table, ledger, ids, dates)


def _labelled(screen: Screen, values: pd.DataFrame, id_column: str, *, needs_id: bool) -> pd.DataFrame | None:
    """The usable rows, with their id and date in front."""
    assert screen.dates is not None
    values = screen.placed(values, needs_id=needs_id)
    if (stray := stray_dates(screen.dates, screen.ids if screen.kind == "levels" else None)).any():
        lost = values[stray[values.index]]
        late = screen.dates[lost.index] > pd.Timestamp.now()
        reasons = late.map({True: "the date is in the future", False: "the date is decades from all others"})
        screen.record(lost.bfill(axis=1).iloc[:, 0], reasons)
        values = values.drop(lost.index)
    if values.empty:
        screen.ledger.notes.append(f"{screen.table.name} has no usable rows.")
        return None
    values = screen.distinct(values)
    keys = {"member": screen.members, id_column: screen.ids, "date": screen.dates}
    labels = pd.DataFrame({name: key for name, key in keys.items() if key is not None}, copy=False)
    if not values.index.equals(labels.index):
        labels = labels.loc[values.index]
        if id_column in labels:
            labels[id_column] = labels[id_column].cat.remove_unused_categories()
    return pd.concat([labels, values], axis=1).reset_index(drop=True)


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
