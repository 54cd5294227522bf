"""The order in which files are read: series first, then the places that they name, then what needs both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.files.table import Table, adopt_names
from gwlcore.importing import levels, merging, plausibility, store
from gwlcore.importing.attributes import read_attribute
from gwlcore.importing.columns import Columns
from gwlcore.importing.memory import DATED, Memory, well_named
from gwlcore.importing.options import Options, Part
from gwlcore.importing.places import read_place_table
from gwlcore.importing.pumping import read_pumping
from gwlcore.importing.selection import selected
from gwlcore.importing.sources import GRID_SUFFIXES, Item, grid_item, open_items, zone_column
from gwlcore.importing.stations import stations_to_wells
from gwlcore.importing.weather import read_weather
from gwlcore.study.tables.columns import COLUMNS
from gwlcore.study.tables.doubts import Doubt
from gwlcore.study.tables.folder import CONFIG
from gwlcore.study.tables.screening import Ledger
from gwlcore.study.tables.series import read_supply

if TYPE_CHECKING:
    from gwlcore.importing.plan import Plan

SERIES = (*DATED, "supply")


def read_all(plan: Plan, options_for: Callable[[Path], Options]) -> Plan:
    """Fill the plan's parts and problems."""
    ways = {}
    for path in plan.inputs:
        with plan.reading(path):
            ways[path] = options_for(path), plan.memory
    _read(plan, ways)
    # A file that states its own unit is spared one that was remembered, or given for files of another kind.
    parts = plan.each_part()
    served = {part.kind for _, part in parts if "unit" in part.used and not part.overruled}
    spared = {
        path: (replace(options_for(path), unit=None), Memory())
        for path, part in parts
        if part.overruled and (part.recalled or (served and part.kind not in served))
        if not (part.recalled and options_for(path).unit)
    }
    if spared:
        plan.parts.clear()
        plan.problems = {path: problem for path, problem in plan.problems.items() if path not in ways}
        _read(plan, ways | spared)
    for path, part in plan.each_part():
        part.notes += ["It states its own unit, which was followed."] * (path in spared)
    _check_options(plan)
    _check_namesakes(plan)
    _settle(plan)
    return plan


def _read(plan: Plan, ways: dict[Path, tuple[Options, Memory]]) -> None:
    grids = [path for path in plan.inputs if path.suffix.lower() in GRID_SUFFIXES]
    known = plan.ids("levels", "wells", "pumps") if plan.memory.sorts else pd.Index([])
    later: list[tuple[Path, Item]] = []
    for path, (options, memory) in ways.items():
        if path.name == CONFIG or path in grids[1:]:
            continue
        with plan.reading(path):
            items = (
                [grid_item(grids, options, memory)]
                if path in grids
                else open_items(path, options, memory, known)
            )
            plan.parts[path] = [item.part for item in items]
            for item in items:
                if item.columns:
                    item.columns = selected(_whole(item.columns, item.part), item.part)
                if item.columns and item.part.kind in SERIES:
                    _read_series(plan, item.columns, path, item.part)
                elif item.part.kind:
                    later.append((path, item))
    for path, item in sorted(later, key=lambda pair: pair[0] in grids or pair[1].part.kind == "attributes"):
        with plan.reading(path):
            _read_places(plan, item, grids if path in grids else [path])


def _whole(columns: Columns, part: Part) -> Columns:
    """A download that stopped may have left 69 of 69.47."""
    table = columns.table
    for name in table.cells if table.last_cell else ():
        if line := table.cut_short(name):
            finding = f"It ends on line {line} in {table.cells[name][line].strip()}, which seems cut off."
            if part.drops(Doubt(finding, pd.Series(True, [line]))):
                return Columns(replace(table, cells=table.cells.drop(line), last_cell=None), columns.options)
    table.last_cell = None
    return columns


def _read_series(plan: Plan, columns: Columns, path: Path, part: Part) -> None:
    table = columns.table
    if part.kind == "levels":
        levels.read_levels(columns, path, part)
    elif part.kind == "pumping":
        read_pumping(columns, path, part)
    elif part.kind == "supply":
        adopt_names(table, COLUMNS["supply"])
        rows = read_supply(table, Ledger()) if set(COLUMNS["supply"]) <= set(table.cells) else None
        if rows is None:
            raise InputError(f"{table.name} needs rows under the columns {', '.join(COLUMNS['supply'])}.")
        part.tables["supply"] = rows.reset_index()
    else:
        read_weather(columns, path, part, plan.stored("drivers") if part.kind == "forecast" else None)
    table.drop(list(table.cells))


def _read_places(plan: Plan, item: Item, paths: list[Path]) -> None:
    """Everything that needs the ids or the positions from other files."""
    part, options = item.part, item.part.options
    if part.kind in DATED:
        from gwlcore.importing.grids import sample_grids

        sample_grids(paths, plan.places(), part)
    elif part.kind == "attributes":
        read_attribute(paths[0], plan.places(), options, part)
    elif item.columns is None:
        part.tables["zones"] = store.zone_rows(paths[0], options.crs, zone_column(paths[0], options))
    elif part.kind == "stations" or (part.kind == "wells" and _lists_stations(plan, item.columns.table)):
        read_place_table(item.columns, "wells", plan.ids("weather"), part)
        part.tables["stations"], part.understood["Table"] = part.tables.pop("wells"), "weather stations"
    else:
        read_place_table(
            item.columns, part.kind, plan.ids("pumping" if part.kind == "pumps" else "levels"), part
        )


def _lists_stations(plan: Plan, table: Table) -> bool:
    """Whether a table of places holds more of the weather's ids than of the wells'."""
    weather = [
        part.tables["weather"]
        for _, part in plan.each_part()
        if "weather" in part.tables and not part.by_well
    ]
    stations = pd.Index({name for rows in weather for name in rows["well_id"].dropna().unique()})
    if stations.empty:
        return False
    held = {name for column in table.cells for name in table.text(column).cat.categories}
    wells = plan.ids("levels")
    return stations.isin(held).mean() > wells.isin(held).sum() / max(1, len(wells))


def _check_options(plan: Plan) -> None:
    """An option is followed, or it is said that it was not."""
    parts = plan.each_part()
    for path, part in parts:
        part.notes += [f"Warning: {clash} The option was followed." for clash in part.overruled]
        if part.overruled and sum(other.kind == part.kind for _, other in parts) > 1:
            plan.problems[path] = InputError(f"{part.source}: {part.overruled[0]} Import it by itself.")
    if plan.problems:
        return
    for option in ("unit", "temperature_unit", "where", "skip_flags"):
        served = {getattr(part.options, option) for _, part in parts if option in part.used}
        for path, part in parts:
            if (value := getattr(part.options, option)) and value not in served and not part.recalled:
                served.add(value)
                given = " and ".join(value) if option == "where" else value
                sentence = f"--{option.replace('_', '-')} {given} applies to nothing here."
                if option == "where":
                    plan.problems[path] = InputError(f"{part.source}: {sentence} Check the column's name.")
                part.notes.append(f"Warning: {sentence}")


def _check_namesakes(plan: Plan) -> None:
    """Files of one name in two folders, or sheets in two workbooks, may be one well's years or two wells."""
    listed = plan.ids("wells")
    for named_after, holders, choices in (
        ("file", "folders", ("file", "folder", "folder+file")),
        ("sheet", "workbooks", ("sheet", "file", "file+sheet")),
    ):
        unsettled = [
            (path, part.tables["levels"]["well_id"].iloc[0])
            for path, part in plan.each_part()
            if "levels" in part.tables and part.named_after == named_after and not part.options.ids_from
        ]
        places = defaultdict(set)
        for path, well in unsettled:
            places[well].add(path.parent if named_after == "file" else path)
        # A name that the table of wells knows is a well's.
        for well in [well for well, found in places.items() if len(found) > 1 and well not in listed][:1]:
            question = (
                f"{len(places[well]):,} {holders} hold a {named_after} named {well!r}. Whose name is the "
                f"well's? If it is the {named_after}'s, they are one well."
            )
            for path, _ in unsettled:
                with plan.reading(path):
                    raise AmbiguousError(f"{path.parent.name}/{path.name}", question, "ids_from", choices)


def _settle(plan: Plan) -> None:
    """What can only be decided once all the files are read."""
    stations = pd.concat([*(rows for _, rows in plan.sources("stations")), plan.memory.station_rows()])
    stations = stations.groupby("well_id").first()
    _match_names(plan, stations.index)
    parts, wells = [part for _, part in plan.each_part()], plan.places()
    for path, part in plan.each_part():
        with plan.reading(path):
            if "levels" in part.tables:
                levels.refer_depths(part, wells, part.options)
            plausibility.doubt_weather(part)
    for table, kind in (("levels", "levels"), ("pumping", "pumping"), ("weather", "drivers")):
        if plan.sources(table):
            stored = plan.stored(kind) if any(part.kind == kind for part in parts) else None
            plausibility.doubt_series(parts, table, stored)
    if plan.sources("levels"):
        grounded = wells.reindex(columns=["ground_elevation_m"]).dropna().index
        plausibility.doubt_scale(parts, plan.stored("levels"), grounded)
    plausibility.doubt_places(parts, ("wells", "positions"), wells)
    if plan.sources("pumps"):
        plausibility.doubt_places(parts, ("pumps",), plan.places("pumps"))
    for path, part in plan.each_part():
        if question := plausibility.open_doubts(part):
            plan.problems.setdefault(path, question)
    for kind in ("drivers", "forecast"):
        _bring_weather(plan, kind, stations, wells)
    for part in parts:
        part.notes = list(dict.fromkeys(part.notes))


def _match_names(plan: Plan, stations: pd.Index) -> None:
    """A file that names no well, pump or station is of the one that it is named after, if there is one."""
    parts = [part for _, part in plan.each_part() if part.named_after]
    for table in {table for part in parts for table in part.tables} & {"levels", "pumping", "weather"}:
        kinds = ("pumps", "pumping") if table == "pumping" else ("wells", "levels")
        stored = plan.stored(kinds[1])
        known = plan.ids(kinds[0]) if table != "weather" else plan.ids(*kinds).union(stations)
        if stored is not None and (key := merging.KEYS[kinds[0]][0]) in stored:
            known = known.union(pd.Index(stored[key].dropna().unique(), dtype="str"))
        for part in (part for part in parts if table in part.tables):
            rows = part.tables[table]
            ids = rows.iloc[:, 0].cat.categories
            name = well_named(ids[0], known) if len(ids) == 1 else None
            if table != "levels" and name is not None and name not in known:
                rows.isetitem(0, pd.Categorical([None] * len(rows), ids[:0]))
                part.understood["Ids"] = "none, so it " + (
                    "is a basin total" if table == "pumping" else "serves all wells"
                )
            elif name not in (None, ids[0]):
                rows.isetitem(0, rows.iloc[:, 0].cat.rename_categories([name]))
                part.understood["Ids"] = f"{name}, from the name of the {part.named_after}"
                for places in part.tables.keys() & {"positions", "stations"}:
                    part.tables[places]["well_id"] = name


def _bring_weather(plan: Plan, kind: str, stations: pd.DataFrame, wells: pd.DataFrame) -> None:
    """Weather by well, or for all wells, stays as it is. That of all the stations is kriged together."""
    at_stations = []
    for path, part in plan.each_part():
        if part.kind == kind and "weather" in part.tables:
            if part.by_well or part.tables["weather"]["well_id"].isna().all():
                part.tables[kind] = part.tables["weather"]
            else:
                at_stations.append((path, part))
    for path, first in at_stations[:1]:
        with plan.reading(path):
            rows = merging.merge(kind, [(part.source, part.tables["weather"]) for _, part in at_stations])
            assert rows is not None
            first.tables[kind] = stations_to_wells(rows, stations, wells, first.options.reach_km, first)
