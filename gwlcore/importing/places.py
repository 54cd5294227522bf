"""Positions from tables, layers and preambles, in degrees or in any projected system."""

from __future__ import annotations

import re
from dataclasses import replace

import pandas as pd
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.columns import Columns, position_names
from gwlcore.importing.options import METRES, Part
from gwlcore.importing.vocabulary import says, stated
from gwlcore.study.review import named
from gwlcore.study.tables.places import HEIGHTS, read_places
from gwlcore.study.tables.screening import Ledger, missing_codes

DEGREES = r"^(?P<sign>-)?(\d{1,3})\s*[°º]\s*(?:([\d.]+)\s*['′’])?\s*(?:([\d.]+)\s*(?:\"|″|''))?\s*([NSEW])?$"


def check_crs(crs: str) -> CRS:
    """The system that a code such as EPSG:25832 names."""
    try:
        return CRS.from_user_input(crs.strip())
    except CRSError as error:
        question = f"{crs!r} is not a coordinate system. Give its EPSG code, such as EPSG:25832."
        raise AmbiguousError("--crs", question, "crs") from error


def read_place_table(columns: Columns, kind: str, known_ids: pd.Index, part: Part) -> None:
    """Wells or pumps with their attributes. The id column is the one that matches the readings."""
    table, id_name = columns.table, "pump_id" if kind == "pumps" else "well_id"
    matches = {name: table.text(name).cat.categories.isin(known_ids).sum() for name in table.cells}
    column = columns.well
    # Row numbers can match ids such as 1, 2 and 3 by chance, so a named column wins a close contest.
    if not columns.options.well_column and max(matches.values(), default=0) > 2 * matches.get(column, 0):
        column = max(matches, key=matches.__getitem__)
    if column is None:
        raise AmbiguousError(part.source, "Which column holds the ids?", "well_column", list(table.cells))
    ids = table.text(column).astype("str")
    screens = [name for name in columns.named(terms.SCREEN) if name != column][:1]
    for screen in screens if not matches[column] else ():
        ids = (ids + "_" + table.text(screen).astype("str")).fillna(ids)
    added = _heights(columns, part).assign(**{id_name: ids})
    if columns.position:
        added = added.join(_degrees(columns, part))
    used = [
        column,
        *(columns.position or ()),
        *added.columns,
        *_ground(columns)[: "ground_elevation_m" in added],
    ]
    cells = table.cells.drop(columns=used, errors="ignore")
    if "aquifer" not in cells:
        cells = cells.rename(columns=dict.fromkeys(columns.named(terms.AQUIFER)[:1], "aquifer"))
    ledger = Ledger()
    places = read_places(replace(table, cells=cells.join(added)), kind, id_name, ledger)
    part.tables[kind] = places.reset_index().round({"lon": 7, "lat": 7})
    part.understood["Ids"] = f"column {column}"
    part.notes += ledger.notes
    part.notes += [
        f"Left out, {reason}: {count:,}."
        for reason, count in ledger.set_aside()["reason"].value_counts().items()
    ]
    if len(known_ids) and not places.index.isin(known_ids).any() and kind == "wells":
        part.notes.append(f"None of its ids ({named(places.index)}) has readings ({named(known_ids)}).")


def incidental_positions(columns: Columns, ids: pd.Series, part: Part) -> None:
    """Positions that a file of readings gives beside them, or in its preamble. They only fill gaps."""
    ids = ids.drop_duplicates().astype("str")
    if columns.position is None:
        names = position_names(columns.facts)
        # The screens of one borehole share its position; the wells of a longer file do not.
        if names is None or ids.str.replace(r"_\d+$", "", regex=True).nunique() > 1:
            return
        cells = pd.DataFrame(columns.facts, ids.index, dtype="str")
        columns = Columns(replace(columns.table, cells=cells, labels={}), columns.options)
    else:
        columns = Columns(replace(columns.table, cells=columns.table.cells.loc[ids.index]), columns.options)
    places = _heights(columns, part, only_stated=True).assign(well_id=ids)
    try:
        places = places.join(_degrees(columns, part)) if columns.position else places
    except AmbiguousError as error:
        if columns.options.crs:
            raise
        part.open_question = error
        part.notes.append("Its coordinates are projected. To map them, give their EPSG code (--crs).")
    if places.shape[1] > 1:
        part.tables["positions"] = places


def _degrees(columns: Columns, part: Part) -> pd.DataFrame:
    """`lon` and `lat` of each row."""
    assert columns.position is not None
    table = columns.table
    east, north = (_coordinate(columns, name) for name in columns.position)
    in_degrees = ((east.abs() <= 360) & (north.abs() <= 90)).sum() * 2 >= east.count()
    named_degrees = says(r"l(?:on|ng)\w*", columns.position[0])
    texts = " ".join([*table.cells.columns, *(cell for row in table.preamble for cell in row)])
    written = re.search(r"EPSG\W{0,3}(\d{4,5})", texts, re.IGNORECASE)
    crs = columns.options.crs or (written and written[1])
    if named_degrees and not in_degrees and east.abs().max() <= 90 and north.abs().max() <= 180:
        raise InputError(f"{part.source}: longitude and latitude look swapped. Exchange the column names.")
    if not crs and not in_degrees:
        question = (
            f"Which coordinate system are {' and '.join(columns.position)} in? "
            "Give its EPSG code, such as EPSG:25832."
        )
        raise AmbiguousError(part.source, question, "crs")
    system = check_crs(crs or "EPSG:4326")
    system = check_crs("EPSG:4326") if in_degrees and named_degrees and system.is_projected else system
    lon, lat = Transformer.from_crs(system, 4326, always_xy=True).transform(east, north)
    places = pd.DataFrame({"lon": lon, "lat": lat}, table.cells.index).round(7)
    origin = (
        f"the layer, in {table.system}"
        if table.system
        else f"{' and '.join(columns.position)}, in {system.name}"
    )
    part.understood["Positions"] = origin
    impossible = ~((places["lat"].abs() <= 90) & (places["lon"].abs() <= 360) & ((east != 0) | (north != 0)))
    if (lost := impossible & east.notna()).any():
        part.notes.append(
            f"Left out, not a possible position: {lost.sum():,} (first on line {lost.idxmax()})."
        )
    return places.mask(impossible, axis=0)


def _coordinate(columns: Columns, name: str) -> pd.Series:
    """A number, or degrees, minutes and seconds."""
    table = columns.table
    parts = table.text(name).astype("str").str.replace(",", ".").str.extract(DEGREES)
    angle = (
        parts.iloc[:, 1:4]
        .apply(pd.to_numeric, errors="coerce")
        .mul([1, 1 / 60, 1 / 3600])
        .sum(axis=1, min_count=1)
    )
    angle = angle.mask(parts["sign"].notna() | parts.iloc[:, 4].isin(["S", "W"]), -angle)
    values = table.numbers(name).fillna(angle)
    return values.mask(missing_codes(values.where(values.abs() > 360)))


def _ground(columns: Columns) -> list[str]:
    names = [name for name in columns.named(terms.GROUND) if columns.share(name, r"-?[\d.,]+") > 0.5]
    return sorted(names, key=lambda name: name not in HEIGHTS)


def _heights(columns: Columns, part: Part, *, only_stated: bool = False) -> pd.DataFrame:
    """The ground's elevation in metres, where the file has one and its unit is known."""
    heights = pd.DataFrame(index=columns.table.cells.index)
    for name in _ground(columns)[:1]:
        unit = stated(terms.LENGTHS, columns.description(name)) or (
            None if only_stated else columns.options.unit
        )
        if unit in METRES:
            values = columns.table.numbers(name)
            heights["ground_elevation_m"] = (values.mask(missing_codes(values)) * METRES[unit]).round(6)
            part.understood["Ground elevation"] = f"{name}, in {unit}"
        elif not only_stated:
            part.notes.append(f"{name} states no unit. With --unit it becomes the ground elevation.")
    return heights
