"""Level readings: heads or depths, in metres, and what the depths are measured from."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.columns import Columns
from gwlcore.importing.options import METRES, Options, Part
from gwlcore.importing.places import HEIGHT_WORDS, heights, incidental_positions
from gwlcore.importing.selection import check_one_kind
from gwlcore.importing.series import row_ids, usable, value_column
from gwlcore.importing.units import followed
from gwlcore.importing.vocabulary import stated
from gwlcore.importing.wide import long_form
from gwlcore.study.tables.columns import COLUMNS, LEVELS
from gwlcore.study.tables.habits import flagged_dry, says_dry
from gwlcore.study.tables.screening import LEVEL_LIMIT_M
from gwlcore.study.words import named, visits_by_well

CANONICAL = {"level_m": "head", "depth_m": "depth"}
SAME_HEIGHT_M = 0.005


def read_levels(columns: Columns, path: Path, part: Part) -> None:
    """Readings in metres, as `level_m` or `depth_m`, and any positions that the file gives."""
    columns = long_form(columns, terms.LEVEL, part)
    both = [name for name in CANONICAL if name in columns.table.cells and not columns.options.value_column]
    if len(both) == 2:
        columns = Columns(columns.table, replace(columns.options, meaning=None))
    found = [_readings(columns, name, path, part) for name in both or [value_column(columns, terms.LEVEL)]]
    rows = found[0] if len(found) == 1 else found[0].combine_first(found[1]).filter(COLUMNS["levels"])
    if rows.empty:
        raise InputError(f"{part.source} has no row with a well, a date and a level. Check --value-column.")
    part.tables["levels"] = rows
    incidental_positions(columns, rows["well_id"], part)
    columns.table.drop(list(columns.table.cells))
    for name in rows.columns.intersection(LEVELS):
        _note_extremes(rows, name, part)


def _readings(columns: Columns, column: str, path: Path, part: Part) -> pd.DataFrame:
    options, table = columns.options, columns.table
    texts = (columns.description(column), columns.context)

    def written(patterns: dict[str, str]) -> str | None:
        return next(filter(None, (stated(patterns, text) for text in texts)), None)

    said, unit = CANONICAL.get(column) or written(terms.MEANINGS), written(terms.LENGTHS)
    dates, values = columns.when(), table.numbers(column, unit=options.unit or unit or "")
    ids = row_ids(columns, dates, values, path, part)
    rows = pd.DataFrame({"well_id": ids, "date": dates, "value": values}, copy=False)
    visits = _dry(columns, column, rows, part)
    rows = usable(columns, column, rows, part)
    # Rows in a unit that is no length, such as a temperature, are no rivals of the levels.
    by_row = _units_by_row(columns)
    check_one_kind(columns, column, rows if by_row is None else rows[by_row[rows.index] != ""], part)
    if said == "depth" and column not in CANONICAL and (values < 0).sum() > values.count() / 2:
        said = None
    if not (meaning := followed("meaning", options.meaning, said, column, part)):
        question = f"Is {column!r} a head (up is positive) or a depth below ground (down is positive)?"
        raise AmbiguousError(part.source, question, "meaning", ("head", "depth"))
    factors, unit_text = _metres_per_unit(by_row, unit, column, options, part)
    part.understood |= {"Values": f"column {column}", "Meaning": meaning, "Unit": unit_text}
    if meaning == "depth":
        factors *= _signs(columns, column, part)
        part.depth_from = options.depth_from or (
            "ground" if column in CANONICAL else written(terms.DEPTH_FROM)
        )
        part.heights = heights(columns, options.unit or unit).reindex(rows.index)
    name = "level_m" if meaning == "head" else "depth_m"
    table.drop([column])
    rows[name] = (rows.pop("value") * factors).round(6)
    if (lost := ~rows[name].between(-LEVEL_LIMIT_M, LEVEL_LIMIT_M)).any():
        part.notes.append(f"Left out, not a possible level: {lost.sum():,} (first on line {lost.idxmax()}).")
        rows = rows[~lost]
    return pd.concat([rows, visits]).sort_index() if len(visits) else rows


def _dry(columns: Columns, column: str, rows: pd.DataFrame, part: Part) -> pd.DataFrame:
    """The visits that found a well dry. A number beside that word is no level, and is blanked in `rows`."""
    table = columns.table
    dry = flagged_dry(table, columns.named(terms.FLAG)) | says_dry(table.cells[column][rows["value"].isna()])
    dry &= rows["date"].notna() & rows["well_id"].notna()
    if dry.any():
        rows["value"], table.cells[column] = rows["value"].mask(dry), table.cells[column].mask(dry)
        part.notes.append(
            f"Found dry, and kept as that: {visits_by_well(rows['well_id'][dry], rows['date'][dry])}."
        )
    return rows.loc[dry, ["well_id", "date"]].assign(dry=1.0)


def _units_by_row(columns: Columns) -> pd.Series | None:
    """Where a column gives the unit: a key of `METRES`, "" for what is no length, and NaN for an empty cell."""
    for name in columns.named(f"^(?:{terms.UNIT_COLUMN})"):
        units = columns.table.text(name)
        lengths = {unit: stated(terms.LENGTHS, unit) or "" for unit in units.cat.categories}
        if any(lengths.values()):
            return units.astype("str").map(lengths)
    return None


def _metres_per_unit(
    by_row: pd.Series | None, said: str | None, column: str, options: Options, part: Part
) -> tuple[pd.Series | float, str]:
    """One factor, or one for each row where a column gives the unit."""
    units = [] if by_row is None else sorted(set(by_row.dropna()) - {""})
    if len(units) > 1:
        # No one unit can be right for all these rows, so the option serves those that state none.
        unit = options.unit or said
    else:
        unit = followed("unit", options.unit, next(iter(units), said), column, part)
        if unit not in METRES:
            raise AmbiguousError(part.source, f"What unit is {column!r} in?", "unit", ("m", "cm", "ft"))
    if by_row is None:
        return METRES[str(unit)], str(unit)
    by_row = by_row.fillna(unit or "") if len(units) > 1 else by_row.where(by_row == "", unit)
    return by_row.map(METRES).astype(float), f"each row's own ({', '.join(units)})" if units[1:] else str(
        unit
    )


def _signs(columns: Columns, column: str, part: Part) -> pd.Series | float:
    """Field books write +0.28 for water that stands above the ground."""
    line, cells = columns.table.some_with_plus(column), columns.table.cells[column]
    if line and not columns.options.plus:
        question = (
            f"Only some depths have a plus sign, as in {cells[line].strip()}. Is that water above or "
            "below the ground?"
        )
        raise AmbiguousError(f"{part.source}, line {line}", question, "plus", ("above", "below"))
    if columns.options.plus != "above" or cells.dtype.kind in "fiu":
        return 1.0
    part.understood["A plus sign"] = "above the ground"
    return 1.0 - 2 * cells.str.match(r"\s*\+")


def refer_depths(part: Part, wells: pd.DataFrame, options: Options) -> None:
    """A study's depths are below its one ground elevation. Those from another point become heads."""
    rows, own = part.tables["levels"], part.heights
    listed = wells.columns.intersection(list(HEIGHT_WORDS))
    if own is None or "depth_m" not in rows:
        return
    if own.columns.empty and part.depth_from != "casing" and set(listed) <= {"ground_elevation_m"}:
        return
    ids, depths = rows["well_id"], rows["depth_m"]
    listed = wells.reindex(index=ids, columns=list(HEIGHT_WORDS)).astype(float).set_axis(rows.index)
    # A height that is written only when it changes holds until the next.
    own = own.reindex(index=rows.sort_values("date").index, columns=listed.columns)
    known = (
        own.groupby(ids, observed=True)
        .ffill()
        .groupby(ids, observed=True)
        .bfill()
        .reindex(rows.index)
        .fillna(listed)
    )
    ground, casing = known["ground_elevation_m"], known["casing_elevation_m"]
    stickup = known["stickup_m"] if options.stickup_m is None else pd.Series(options.stickup_m, rows.index)
    if (
        part.depth_from is None
        and options.stickup_m is None
        and (casing + ground).fillna(stickup).notna().any()
    ):
        question = "Are its depths measured from the ground, or from the top of the casing?"
        raise AmbiguousError(part.source, question, "depth_from", ("ground", "casing"))
    if (part.depth_from or ("casing" if casing.fillna(stickup).notna().any() else "ground")) == "casing":
        if len(unsure := ids[casing.isna() & stickup.isna() & ground.notna()].unique()):
            question = (
                "Its depths are from the top of the casing. How many metres is that above the ground at "
                f"{named(unsure)}?"
            )
            raise AmbiguousError(part.source, question, "stickup_m")
        heads, depths = casing - depths, depths - stickup.fillna(0)
        part.understood["Depths from"] = "the top of the casing"
    else:
        heads = pd.Series(np.nan, rows.index)
    first = listed["ground_elevation_m"].fillna(ground.groupby(ids, observed=True).transform("first"))
    if len(moved := ids[heads.isna() & ((ground - first).abs() > SAME_HEIGHT_M)].unique()):
        heads = heads.fillna((ground - depths).where(ids.isin(moved)))
        part.notes.append(
            f"The ground elevation changes at {named(moved)}, so each depth became a head by its own."
        )
    rows = rows.assign(level_m=rows.get("level_m", heads).fillna(heads), depth_m=depths.where(heads.isna()))
    part.tables["levels"] = rows.dropna(axis=1, how="all").round({"level_m": 6, "depth_m": 6})


def _note_extremes(rows: pd.DataFrame, name: str, part: Part) -> None:
    values = rows[name]
    far = (values - values.groupby(rows["well_id"]).transform("median")).abs() > 100
    if name == "depth_m":
        far |= values.abs() > max(300, 20 * values.abs().median())
    if far.any():
        listed = named(
            [f"{value:g} m at {well}" for well, value in zip(rows["well_id"][far], values[far], strict=True)]
        )
        part.notes.append(f"Kept, but far from the other readings, so check them: {listed}.")
