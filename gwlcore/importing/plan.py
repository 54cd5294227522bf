"""`gwl import`: understand each file, then add what they hold to a study folder."""

from __future__ import annotations

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.files.table import Table, adopt_names
from gwlcore.importing import series, store, weather
from gwlcore.importing.attributes import read_attribute
from gwlcore.importing.options import Options, Part
from gwlcore.importing.places import read_place_table
from gwlcore.importing.sources import GRID_SUFFIXES, Item, data_files, grid_item, open_items, zone_column
from gwlcore.study.tables.columns import COLUMNS
from gwlcore.study.tables.screening import Ledger
from gwlcore.study.tables.series import read_supply

SERIES = ("levels", "drivers", "pumping", "supply")


@dataclass
class Plan:
    """What an import would do. Nothing is written until `save`."""

    study: Path
    inputs: list[Path]
    parts: dict[Path, list[Part]] = field(default_factory=dict)
    """For each file, a part per sheet. NetCDF files are read together, under the first."""
    problems: dict[Path, InputError] = field(default_factory=dict)
    """Files that could not be read. An `AmbiguousError` is a question, with the option that answers it."""
    notes: list[str] = field(default_factory=list)
    _cache: dict[str, pd.DataFrame | None] = field(default_factory=dict)

    def sources(self, kind: str) -> list[tuple[str, pd.DataFrame]]:
        """Every file's rows for one table."""
        parts = (part for parts in self.parts.values() for part in parts)
        return [(part.source, part.tables[kind]) for part in parts if kind in part.tables]

    def table(self, kind: str, overwrite: bool = False) -> pd.DataFrame | None:
        """The table as it would be saved: the study's rows and the new ones."""
        stored = self._stored(kind)
        sources = [*([] if stored is None else [(kind, stored)]), *self.sources(kind)]
        if kind == "wells" and (positions := self.sources("positions")):
            # Positions met in files of readings give way to a table of wells.
            sources = [("", store.merge(kind, sources, overwrite))] if sources else []
            fallback = pd.concat([rows for _, rows in positions]).groupby("well_id").first()
            rows = sources[0][1].set_index("well_id") if sources else fallback
            return rows.combine_first(fallback)[list(dict.fromkeys([*rows, *fallback]))].reset_index()
        return store.merge(kind, sources, overwrite) if sources else None

    def ids(self, kind: str = "levels") -> pd.Index:
        """The ids in one table, stored or new."""
        frames = [rows for _, rows in self.sources(kind)] + [
            self._stored(kind) if kind in store.KEYS else None
        ]
        key = "pump_id" if kind.startswith("pump") else "well_id"
        ids = {
            name
            for rows in frames
            if rows is not None and key in rows
            for name in rows[key].dropna().unique()
        }
        return pd.Index(sorted(ids), dtype="str")

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """One file's problem does not stop the others from being read."""
        try:
            yield
        except InputError as error:
            self.problems.setdefault(path, error)
            self.parts.pop(path, None)

    def _stored(self, kind: str) -> pd.DataFrame | None:
        if kind not in self._cache:
            self._cache[kind] = store.stored_rows(self.study, kind, self.inputs)
        return self._cache[kind]

    def wells(self) -> pd.DataFrame:
        """Every well's `lon` and `lat`, NaN where unknown."""
        rows = self.table("wells", overwrite=True)
        wells = (
            pd.DataFrame(index=self.ids())
            if rows is None
            else rows.dropna(subset="well_id").set_index("well_id")
        )
        wells = wells[~wells.index.duplicated()]
        return wells.reindex(index=wells.index.union(self.ids()), columns=["lon", "lat"]).astype(float)

    def save(self, overwrite: bool = False) -> None:
        """Write the study. Raises the first problem, or a conflict, before anything is written."""
        for problem in self.problems.values():
            raise problem
        changed = [
            kind
            for kind in store.KEYS
            if self.sources(kind) or (kind == "wells" and self.sources("positions"))
        ]
        tables = {kind: self.table(kind, overwrite) for kind in changed}
        self.notes += store.write_tables(self.study, tables)
        for path in self.inputs:
            if path.name == "study.toml" and not (self.study / path.name).exists():
                shutil.copy(path, self.study)


def import_files(
    files: Sequence[Path], study: Path, options: Options | None = None, *, overwrite: bool = False
) -> Plan:
    """Add files, folders or zips to a study folder, which is made if need be."""
    with tempfile.TemporaryDirectory() as scratch:
        plan = plan_import(
            data_files(map(Path, files), Path(scratch)), Path(study), lambda _: options or Options()
        )
        plan.save(overwrite)
    return plan


def plan_import(files: Sequence[Path], study: Path, options_for: Callable[[Path], Options]) -> Plan:
    """Read the files: series first, then the places that they name, then what is sampled at the wells."""
    plan = Plan(study, list(files))
    grids = [path for path in files if path.suffix.lower() in GRID_SUFFIXES]
    items: list[tuple[Path, Item]] = []
    for path in files:
        is_grid = path.suffix.lower() in GRID_SUFFIXES
        if path.name != "study.toml" and (not is_grid or path == grids[0]):
            with plan.reading(path):
                found = [grid_item(grids)] if is_grid else open_items(path, options_for(path))
                plan.parts[path] = [item.part for item in found]
                items += [(path, item) for item in found if item.kind not in SERIES]
                for item in found:
                    if item.kind in SERIES:
                        _read_series(item, path)
    for path, item in sorted(items, key=lambda pair: pair[1].kind in ("grids", "attributes")):
        with plan.reading(path):
            _read_places(plan, item, grids if item.kind == "grids" else [path], options_for(path))
    _settle(plan, options_for)
    _check_namesakes(plan, options_for)
    return plan


def _read_series(item: Item, path: Path) -> None:
    assert item.columns is not None
    table = item.columns.table
    if item.kind != "supply":
        readers = {
            "levels": series.read_levels,
            "pumping": series.read_pumping,
            "drivers": weather.read_weather,
        }
        readers[item.kind](item.columns, path, item.part)
        table.drop(list(table.cells))
        return
    adopt_names(table, COLUMNS["supply"])
    rows = read_supply(table, Ledger()) if set(COLUMNS["supply"]) <= set(table.cells) else None
    if rows is None:
        raise InputError(f"{table.name} needs rows under the columns {', '.join(COLUMNS['supply'])}.")
    item.part.tables["supply"] = rows.reset_index()


def _read_places(plan: Plan, item: Item, paths: list[Path], options: Options) -> None:
    """Everything that needs the ids or the positions from other files."""
    part = item.part
    if item.kind == "grids":
        from gwlcore.importing.grids import sample_grids

        sample_grids(paths, plan.wells(), options, part)
    elif item.kind == "attributes":
        read_attribute(paths[0], plan.wells(), options, part)
    elif item.columns is None:
        part.tables["zones"] = store.zone_rows(paths[0], options.crs, zone_column(paths[0], options))
    elif item.kind == "stations" or (item.kind == "wells" and _lists_stations(plan, item.columns.table)):
        read_place_table(item.columns, "wells", plan.ids("weather"), part)
        part.tables["stations"], part.understood["Table"] = part.tables.pop("wells"), "weather stations"
    else:
        read_place_table(
            item.columns, item.kind, plan.ids("pumping" if item.kind == "pumps" else "levels"), part
        )


def _lists_stations(plan: Plan, table: Table) -> bool:
    """Whether a table of places holds more of the weather's ids than of the wells'."""
    stations = plan.ids("weather")
    if stations.empty:
        return False
    held = {name for column in table.cells for name in table.text(column).cat.categories}
    wells = plan.ids("levels")
    return stations.isin(held).mean() > wells.isin(held).sum() / max(1, len(wells))


def _check_namesakes(plan: Plan, options_for: Callable[[Path], Options]) -> None:
    """Files of one name in two folders, or sheets in two workbooks, may be one well's years or two wells."""
    listed = plan.ids("wells")
    for named_after, holders, choices in (
        ("file", "folders", ("file", "folder", "folder+file")),
        ("sheet", "workbooks", ("sheet", "file", "file+sheet")),
    ):
        unsettled = [
            (path, part.tables["levels"]["well_id"].iloc[0])
            for path, parts in plan.parts.items()
            for part in parts
            if "levels" in part.tables and part.named_after == named_after and not options_for(path).ids_from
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


def _settle(plan: Plan, options_for: Callable[[Path], Options]) -> None:
    """What can only be decided once all the files are read."""
    parts = [(path, part) for path, found in plan.parts.items() for part in found]
    several = len(plan.sources("levels")) > 1
    for path, part in parts:
        part.notes += [f"Warning: {clash} The option was followed." for clash in part.overruled]
        if part.overruled and several:
            plan.problems[path] = InputError(f"{part.source}: {part.overruled[0]} Import it by itself.")
        rows = part.tables.get("pumping")
        if rows is not None and part.named_after and not rows["pump_id"].isin(plan.ids("pumps")).any():
            part.tables["pumping"] = rows.assign(pump_id=pd.Series(dtype="str"))
            part.understood["Ids"] = "none, so it is a basin total"
    for path, part in [pair for pair in parts if "weather" in pair[1].tables][:1]:
        with plan.reading(path):
            rows = store.merge("drivers", plan.sources("weather"))
            places = [places for _, places in plan.sources("stations")] or [pd.DataFrame(columns=["well_id"])]
            stations = pd.concat(places).groupby("well_id").first()
            reach_km = options_for(path).reach_km
            part.tables["drivers"] = weather.stations_to_wells(rows, stations, plan.wells(), reach_km, part)
