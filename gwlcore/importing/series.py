"""Dated values from long tables, wide tables and files of one well: levels and pumping."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.layout import BLANKS
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.columns import Columns, best_id
from gwlcore.importing.options import METRES, Part
from gwlcore.importing.places import incidental_positions
from gwlcore.importing.vocabulary import says, stated
from gwlcore.importing.wide import long_form
from gwlcore.study.review import named
from gwlcore.study.tables.screening import LEVEL_LIMIT_M, missing_codes, pumping_codes

CANONICAL = {"level_m": "head", "depth_m": "depth"}
PUMPED = r"volumen?|m3|energy|kwh|pump\w+|abstraction|extraction|withdrawal|discharge|\w*menge|debiet|开采量"


def read_levels(columns: Columns, path: Path, part: Part) -> None:
    """Readings in metres, as `level_m` or `depth_m`, and any positions that the file gives."""
    columns = long_form(columns, terms.LEVEL, part)
    both = [name for name in CANONICAL if name in columns.table.cells and not columns.options.value_column]
    if len(both) == 2:
        columns = Columns(columns.table, replace(columns.options, meaning=None))
    found = [_readings(columns, name, path, part) for name in both or [value_column(columns, terms.LEVEL)]]
    rows = found[0] if len(found) == 1 else found[0].combine_first(found[1])[["well_id", "date", *both]]
    if rows.empty:
        raise InputError(f"{part.source} has no row with a well, a date and a level. Check --value-column.")
    part.tables["levels"] = rows
    incidental_positions(columns, rows["well_id"], part)
    columns.table.drop(list(columns.table.cells))
    for name in rows.columns[2:]:
        _note_extremes(rows, name, part)


def read_pumping(columns: Columns, path: Path, part: Part) -> None:
    """Totals per date, for each pump."""
    columns = long_form(columns, PUMPED, part)
    column = value_column(columns, PUMPED)
    # Only a bare unit counts: m3/h and 1000 m3 are other units.
    unit = re.fullmatch(r"[^\d/万]*?(m3|kwh)[\s)\]]*", columns.description(column).lower().replace("³", "3"))
    if not columns.options.unit and (unit is None or says("million|mio|thousand|k|mm3|hm3", column)):
        question = f"What unit is {column!r} in? It must be a total for each date, not a rate."
        raise AmbiguousError(part.source, question, "unit", ("m3", "kwh"))
    name = {"m3": "volume_m3", "kwh": "energy_kwh"}.get(columns.options.unit or (unit and unit[1]) or "")
    if name is None:
        raise AmbiguousError(part.source, "Pumping is a volume or an energy.", "unit", ("m3", "kwh"))
    dates, values = columns.when(), columns.table.numbers(column, large=True)
    ids = row_ids(columns, dates, values, path, part)
    rows = usable(columns, column, pd.DataFrame({"pump_id": ids, "date": dates, name: values}), part)
    if rows.empty:
        raise InputError(f"{part.source} has no row with a date and an amount. Check --value-column.")
    part.tables["pumping"] = rows
    part.understood["Values"] = f"column {column}" + f", as {name}" * (name != column)


def value_column(columns: Columns, quantity: str) -> str:
    """The one column of numbers, or the one whose name says that it is this quantity."""
    if chosen := columns.chosen("value_column"):
        return chosen
    names = columns.named("^(?:volume m3|energy kwh)$")[:1] or [
        name for name in columns.measures if not says(f"{terms.OTHER_MEASURE}|{terms.GROUND}", name)
    ]
    telling = columns.named("|".join([quantity, terms.VALUE, *terms.MEANINGS.values()]), names)
    if len(telling or names) == 1:
        return (telling or names)[0]
    if not names and not columns.measures:
        raise InputError(f"{columns.table.name} has no column of numbers. Check --header-row and --table.")
    choices = [*(names or columns.measures), *(["all"] if columns.well is None and len(names) > 1 else [])]
    question = "Which column holds the values?" + (" If each is a well, say all." * ("all" in choices))
    raise AmbiguousError(columns.table.name, question, "value_column", choices)


def row_ids(columns: Columns, dates: pd.Series, values: pd.Series, path: Path, part: Part) -> pd.Series:
    """Each row's id: from a column (with its screen), the preamble, or the name of the sheet, file or folder."""
    table = columns.table
    column = columns.well or _unnamed_id(columns, dates, values)
    screens = [name for name in columns.named(terms.SCREEN) if name != column][:1]
    if column:
        ids, origin = table.text(column), f"column {column}"
    elif key := best_id(columns.facts):
        ids = columns.restated(key).ffill().fillna(columns.facts[key])
        origin = f"the line {key}"
    else:
        part.named_after = columns.options.ids_from or ("sheet" if table.sheet else "file")
        names = {"folder": path.parent.resolve().name, "file": path.stem, "sheet": table.sheet}
        name = "_".join(filter(None, (names[key] for key in part.named_after.split("+")))) or path.stem
        # macOS keeps the accents in file names apart from their letters.
        ids = pd.Series(unicodedata.normalize("NFC", name).strip(), table.cells.index, "str")
        origin = f"the name of the {part.named_after.replace('+', ' and ')} ({ids.iloc[0]})"
    if not column and ids.nunique() == 1 and columns.date:
        again = table.cells[columns.date].astype("str").str.strip("#% ") == columns.date
        if again.any():
            raise InputError(
                f"{part.source}, line {again.idxmax()} starts a second table, and nothing says which well "
                "it is of. Save each table as its own file."
            )
    for screen in screens:
        ids = ids.astype("str")
        ids = (ids + "_" + table.text(screen).astype("str")).fillna(ids)
    part.understood["Ids"] = " and ".join([origin, *screens])
    part.understood["Dates"] = _dates_understood(columns, dates)
    return ids.astype("category")


def _dates_understood(columns: Columns, dates: pd.Series) -> str:
    if not columns.date:
        return "columns " + ", ".join(columns.date_parts.values())
    dates = dates.drop_duplicates()
    line = (dates.dt.day != dates.dt.month).where(dates.notna(), -1).astype(int).idxmax()
    written = columns.table.cells[columns.date][line]
    return f"column {columns.date}" + (
        f" ({written.strip()} is {dates[line]:%d %B %Y})" if isinstance(written, str) else ""
    )


def _unnamed_id(columns: Columns, dates: pd.Series, values: pd.Series) -> str | None:
    """A column of unknown name that tells rows of one date apart. Asked, if it only might."""
    if columns.options.well_column:
        return None
    read = dates.notna() & np.isfinite(values)
    known = f"{terms.FLAG}|{terms.UNIT_COLUMN}|{terms.SCREEN}|{terms.OTHER_MEASURE}|{terms.DATE}"
    labels = {
        name: cells
        for name, cells in columns.table.cells[read].items()
        if name != columns.date and not says(known, name)
        if cells.notna().mean() > 0.9 and 1 < cells.nunique() < read.sum()
        if columns.share(name, r"-?\d+[.,:]\d+.*") < 0.5 and not cells.equals(values[read])
        if name != columns.options.value_column and not says(f"{terms.LEVEL}|{terms.VALUE}", name)
    }
    repeats = dates[read].duplicated().sum()
    for name, cells in labels.items():
        if (
            repeats > read.sum() / 10
            and pd.concat([cells, dates[read]], axis=1).duplicated().sum() < repeats / 10
        ):
            return name
    spread = values[read].var()
    apart = [
        name
        for name, cells in labels.items()
        if cells.nunique() * 3 <= len(cells)
        and (values[read] - values[read].groupby(cells).transform("mean")).var() < spread / 4
    ]
    if apart:
        question = "Does a column name the wells? If the file is of one well, say none."
        raise AmbiguousError(columns.table.name, question, "well_column", [*apart, "none"])
    return None


def usable(columns: Columns, column: str, rows: pd.DataFrame, part: Part) -> pd.DataFrame:
    """The rows of `id, date, value` that hold a reading. The others are counted in the notes."""
    table = columns.table
    ids, dates, values = (rows.iloc[:, at] for at in range(3))
    written = table.cells[column]
    words = written[values.isna()].astype("str").str.strip().str.lower().dropna()
    faults = {
        "not a number": rows.index.isin(words.index[~words.isin(BLANKS)]) & dates.notna(),
        "without a date": values.notna() & dates.isna(),
        "without an id": values.notna() & ids.isna(),
        "a missing-value code": pumping_codes(values) if "pump_id" in rows else missing_codes(values, ids),
    }
    _check_dates(columns, faults["without a date"], values.count())
    skipped = [flag.strip().casefold() for flag in (columns.options.skip_flags or "").split(",") if flag]
    for name in columns.named(terms.FLAG):
        flags = table.text(name).where(values.notna())
        unwanted = [f for f in flags.cat.categories if says(terms.DRY, f) or f.casefold() in skipped]
        faults[f"flagged {named(unwanted)} in {name}"] = flags.isin(unwanted)
        kept = flags.value_counts().drop(unwanted)
        if (kept := kept[kept > 0]).size and kept.iloc[0] < values.count():
            listed = named([f"{flag} ({count:,})" for flag, count in kept.items()])
            part.notes.append(
                f"Kept, with a flag in {name}: {listed}. --skip-flags leaves such readings out."
            )
    keep = values.notna()
    for fault, bad in faults.items():
        if bad.any():
            line = bad.idxmax()
            part.notes.append(_left_out(fault, bad.sum(), line, written[line]))
            keep &= ~bad
    # A lost separator moves the date and the value out of their columns.
    stray = table.cells[values.isna() & dates.isna()].astype("str").stack().dropna().astype("str")
    if len(stray := stray[stray.str.contains(r"\d[-./]\d")].groupby(level=0).first()):
        part.notes.append(_left_out("neither a date nor a value", len(stray), stray.index[0], stray.iloc[0]))
    return rows if keep.all() else rows[keep]


def _left_out(fault: str, count: int, line: int, written: object) -> str:
    return f"Left out, {fault}: {count:,} (first on line {line}: {written!s:.60})."


def _check_dates(columns: Columns, undated: pd.Series, readings: int) -> None:
    """Where many dates fail, the rest are likely misread: 202005 may be a month or a week."""
    if columns.date and undated.any():
        written = columns.table.cells[columns.date][undated].astype("str")
        written = written[written.str.match(r"\s*\d")]
        if len(written) > max(3, readings / 4):
            raise InputError(
                f"{columns.table.name}, line {written.index[0]}: {written.iloc[0]!r} is not a date. "
                "Write dates like 2024-01-31."
            )


def _readings(columns: Columns, column: str, path: Path, part: Part) -> pd.DataFrame:
    options, table = columns.options, columns.table
    keys = columns.named(f"{terms.UNIT_COLUMN}|parameter\\w*", columns.facts)
    about = [columns.facts[key] for key in keys]
    for key in keys:
        if (changed := columns.restated(key).dropna() != columns.facts[key]).any():
            raise InputError(
                f"{part.source}, line {changed.idxmax()} changes the {key}. Save each table as its own file."
            )
    texts = (columns.description(column), " ".join(about))
    said = CANONICAL.get(column) or next(filter(None, (stated(terms.MEANINGS, text) for text in texts)), None)
    unit = next(filter(None, (stated(terms.LENGTHS, text) for text in texts)), None)
    dates, values = columns.when(), table.numbers(column, unit=options.unit or unit or "")
    if said == "depth" and column not in CANONICAL and (values < 0).sum() > values.count() / 2:
        said = None
    if not (meaning := options.meaning or said):
        question = f"Is {column!r} a head (up is positive) or a depth below ground (down is positive)?"
        raise AmbiguousError(part.source, question, "meaning", ("head", "depth"))
    factors, unit_text = _metres_per_unit(columns, column, unit, part)
    for option, given, written in (("meaning", options.meaning, said), ("unit", options.unit, unit)):
        if given and written and given != written:
            part.overruled.append(f"{column!r} says {written}, but --{option} says {given}.")
    name = "level_m" if meaning == "head" else "depth_m"
    ids = row_ids(columns, dates, values, path, part)
    rows = pd.DataFrame({"well_id": ids, "date": dates, name: values}, copy=False)
    rows = usable(columns, column, rows, part)
    table.drop([column])
    rows[name] = (rows[name] * factors).round(6)
    if (lost := ~rows[name].between(-LEVEL_LIMIT_M, LEVEL_LIMIT_M)).any():
        part.notes.append(f"Left out, not a possible level: {lost.sum():,} (first on line {lost.idxmax()}).")
        rows = rows[~lost]
    part.understood |= {"Values": f"column {column}", "Meaning": meaning, "Unit": unit_text}
    return rows


def _metres_per_unit(
    columns: Columns, column: str, said: str | None, part: Part
) -> tuple[pd.Series | float, str]:
    """One factor, or one for each row where a column gives the unit."""
    for name in columns.named(f"^(?:{terms.UNIT_COLUMN})"):
        units = columns.table.text(name)
        factors = {
            unit: METRES.get(stated(terms.LENGTHS, unit) or "", np.nan) for unit in units.cat.categories
        }
        if np.isfinite(list(factors.values())).any():
            default = METRES.get(columns.options.unit or said or "", np.nan)
            return units.astype("str").map(factors).astype(float).mask(
                units.isna(), default
            ), f"column {name}"
    unit = columns.options.unit or said
    if unit is None or unit not in METRES:
        raise AmbiguousError(part.source, f"What unit is {column!r} in?", "unit", ("m", "cm", "ft"))
    return METRES[unit], unit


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
