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
from gwlcore.importing.columns import Columns
from gwlcore.importing.options import METRES, Part
from gwlcore.importing.units import followed
from gwlcore.importing.vocabulary import says, stated
from gwlcore.study.tables.doubts import Doubt
from gwlcore.study.tables.places import read_places
from gwlcore.study.tables.screening import Ledger, missing_codes
from gwlcore.study.words import counted, named

DEGREES = r"^(?P<sign>-)?(\d{1,3})\s*[°º]\s*(?:([\d.]+)\s*['′’])?\s*(?:([\d.]+)\s*(?:\"|″|''))?\s*([NSEW])?$"
HEIGHT_WORDS = {
    "ground_elevation_m": terms.GROUND,
    "casing_elevation_m": terms.CASING,
    "stickup_m": terms.STICKUP,
}
AREA_MARGIN_DEGREES = 4.0
"""A country often stretches one zone of a grid over its neighbours."""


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
    added = _listed_heights(columns, part).assign(**{id_name: ids})
    if columns.position:
        added = added.join(_degrees(columns, part))
    used = [
        column,
        *(columns.position or ()),
        *added.columns,
        *(column for name, column in _height_columns(columns).items() if name in added),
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
    if not (columns.position or columns.facts or columns.named(terms.GROUND)):
        return
    ids = ids.drop_duplicates().astype("str")
    columns = Columns(replace(columns.table, cells=columns.table.cells.loc[ids.index]), columns.options)
    places = heights(columns).filter(["ground_elevation_m"]).assign(well_id=ids)
    # The screens of one borehole share its position; the wells of a longer file do not.
    one_borehole = ids.str.replace(r"_\d+$", "", regex=True).nunique() == 1
    if columns.position is None and one_borehole and columns.facts:
        cells = pd.DataFrame(columns.facts, ids.index, dtype="str")
        columns = Columns(replace(columns.table, cells=cells, labels={}), columns.options)
        places = heights(columns).filter(["ground_elevation_m"]).assign(**places)
    if "ground_elevation_m" in places:
        part.understood["Ground elevation"] = "as the file gives it"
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
    places = _in_area(east, north, system, columns, part)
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


def _in_area(east: pd.Series, north: pd.Series, system: CRS, columns: Columns, part: Part) -> pd.DataFrame:
    """Degrees, with the two axes in the order that puts the places where this system is used."""
    project = Transformer.from_crs(system, 4326, always_xy=True)
    as_given, turned = (
        pd.DataFrame(dict(zip(("lon", "lat"), project.transform(*pair), strict=True)), east.index).round(7)
        for pair in ((east, north), (north, east))
    )
    if not (system.is_projected and (area := system.area_of_use)):
        return as_given

    def outside(places: pd.DataFrame) -> pd.Series:
        west, width = area.west - AREA_MARGIN_DEGREES, (area.east - area.west) % 360 or 360
        across = (places["lon"] - west) % 360 <= width + 2 * AREA_MARGIN_DEGREES
        along = places["lat"].between(area.south - AREA_MARGIN_DEGREES, area.north + AREA_MARGIN_DEGREES)
        return ~(across & along) & (east != 0) & east.notna() & north.notna()

    # Surveyors in many countries call the northing X. A GIS never does.
    axis = columns.options.x_axis
    if axis is None and says(r"x|xcoord\w*", (columns.position or "?")[0]):
        fits = [outside(places).sum() * 2 < east.count() for places in (as_given, turned)]
        if all(fits) and system.axis_info[0].direction == "north":
            question = (
                f"In {system.name}, surveyors call the northing X and a GIS the easting. Which is it here?"
            )
            raise AmbiguousError(part.source, question, "x_axis", ("east", "north"))
        axis = "north" if fits == [False, True] else "east"
    places = turned if axis == "north" else as_given
    if axis == "north":
        part.understood["X"] = "the northing"
    if (astray := outside(places)).any():
        line = astray.idxmax()
        finding = (
            f"Outside the area of {system.name}: {counted(astray.sum(), 'position')}, such as lon "
            f"{places['lon'][line]:.1f}, lat {places['lat'][line]:.1f} on line {line}. Check --crs."
        )
        if part.drops(Doubt(finding, None if astray.all() else astray)):
            return places.mask(astray, axis=0)
    return places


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


def _height_columns(columns: Columns) -> dict[str, str]:
    """For each of the ground, the casing and the stick-up: the column that holds it."""
    found = {}
    for name, pattern in HEIGHT_WORDS.items():
        fitting = [
            column
            for column in columns.named(pattern)
            if columns.share(column, r"-?[\d.,]+") > 0.5
            and not says(f"depth|{terms.MEANINGS['depth']}", column)
        ]
        if fitting:
            found[name] = name if name in fitting else fitting[0]
    return found


def heights(columns: Columns, unit: str | None = None) -> pd.DataFrame:
    """Each row's heights in metres, where their unit is stated or else given."""
    found = pd.DataFrame(index=columns.table.cells.index)
    for name, column in _height_columns(columns).items():
        if (own := stated(terms.LENGTHS, columns.description(column)) or unit) in METRES:
            found[name] = _metres(columns, column, own)
    return found


def _listed_heights(columns: Columns, part: Part) -> pd.DataFrame:
    """The same for a table of wells, which `--unit` may be meant for."""
    found = pd.DataFrame(index=columns.table.cells.index)
    given = columns.options.unit if columns.options.unit in METRES else None
    for name, column in _height_columns(columns).items():
        if unit := followed("unit", given, stated(terms.LENGTHS, columns.description(column)), column, part):
            found[name] = _metres(columns, column, unit)
            part.understood[name.removesuffix("_m").replace("_", " ").capitalize()] = f"{column}, in {unit}"
        else:
            part.notes.append(f"{column} states no unit. With --unit it becomes {name}.")
    return found


def _metres(columns: Columns, column: str, unit: str) -> pd.Series:
    values = columns.table.numbers(column)
    return (values.mask(missing_codes(values)) * METRES[unit]).round(6)
