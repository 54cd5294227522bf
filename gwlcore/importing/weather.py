"""Weather and other drivers from tables, recorded or forecast: which column is what, and in which unit."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.limits import DRIVERS, check_limit
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import units
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.amounts import as_totals
from gwlcore.importing.columns import NUMBER, Columns
from gwlcore.importing.options import CHOICES, METRES, Part
from gwlcore.importing.places import incidental_positions
from gwlcore.importing.selection import check_one_kind
from gwlcore.importing.series import row_ids, usable
from gwlcore.importing.vocabulary import says, stated
from gwlcore.importing.wide import long_form
from gwlcore.study.tables.habits import TRACE_MM, as_days, traces, with_repeated_hour
from gwlcore.study.words import named

EXTREMES = {"temperature_max_c": terms.HIGHEST, "temperature_min_c": terms.LOWEST}
FEW_OTHERS = 2
"""Beside weather, up to this many other columns are taken too. A station's whole archive is only offered."""
MEMBER_COLUMN = r"(?:member|mem|ens|ensemble|number|m|run|pf)?[ _.-]?\d{1,3}|control|ctrl?|cf"


def read_weather(columns: Columns, path: Path, part: Part, recorded: pd.DataFrame | None = None) -> None:
    """The rows by station or well, as `weather`. `recorded` is the study's own, for a forecast to be held against."""
    options, quantity = columns.options, "|".join(terms.WEATHER.values())
    members = None
    if part.kind == "forecast":
        columns, members = _by_member(columns, part)
    by_name = not any(weather_name(columns, name) for name in columns.measures) and stated(
        terms.WEATHER, path.stem
    )
    if (
        columns.dated
        or options.value_column == "all"
        or ((options.name or by_name) and not options.value_column)
    ):
        columns = long_form(columns, quantity, part)
    names = _chosen(columns, path, part)
    check_limit(part.source, len(names), DRIVERS, "drivers")
    dates = columns.when()
    ids = row_ids(columns, dates, columns.table.numbers(next(iter(names))), path, part, members)
    part.by_well = columns.well == "well_id" and "Layout" not in part.understood
    # In a table by well, rows without an id serve all wells.
    owners = ids.cat.codes.where(ids.notna() | part.by_well)
    if members is not None:
        owners = owners * len(members.cat.categories) + members.cat.codes.astype("int64")
    dates = with_repeated_hour(dates, owners)
    rows = pd.DataFrame({"well_id": ids, "date": dates}, copy=False)
    for column, name in names.items():
        written = stated(terms.LENGTHS | terms.TEMPERATURES, columns.description(column))
        values = columns.table.numbers(column, unit=written or options.unit or "")
        if name == "precipitation_mm":
            values = values.mask(traces(columns.table.cells[column], values), 0.0)
        own = usable(
            columns, column, pd.DataFrame({"owner": owners, "date": dates, name: values}, copy=False), part
        )
        if len(names) == 1:
            check_one_kind(columns, column, own, part)
        # A station's height, repeated on every row, is no driver.
        if own.empty or (
            len(names) > 1
            and name == column not in terms.WEATHER
            and own.groupby("owner")[name].nunique().max() < 2
        ):
            part.understood[f"Column {column}"] = "not used: it never changes"
        else:
            rows[name] = _in_study_unit(columns, column, own, recorded, part)
    if set(EXTREMES) <= set(rows) and "temperature_c" not in rows:
        rows["temperature_c"] = ((rows.pop("temperature_max_c") + rows.pop("temperature_min_c")) / 2).round(6)
        part.understood["Temperature"] = "halfway between the daily maximum and minimum"
    rows = rows.dropna(subset=rows.columns[2:], how="all")
    if rows.empty:
        raise InputError(f"{part.source} has no row with a date and a value. Check --value-column.")
    if {"precipitation_mm", "evaporation_mm"} & set(rows):
        rows["date"] = as_days(rows["date"])
    part.tables["weather"] = rows if members is None else rows.assign(member=members)
    if not part.by_well:
        incidental_positions(columns, rows["well_id"], part)
        if "positions" in part.tables:
            part.tables["stations"] = part.tables.pop("positions")


def weather_name(columns: Columns, column: str) -> str | None:
    """The study's name for a column, if its name or its legend says that it is weather."""
    text = columns.description(column)
    if column in (*terms.WEATHER, *EXTREMES) or says(terms.NOT_WEATHER, text):
        return column if column in (*terms.WEATHER, *EXTREMES) else None
    return _named_by(column, text) or _named_by(text, text)


def _named_by(name: str, text: str) -> str | None:
    extreme = stated(EXTREMES, text)
    if extreme and says(f"t(?:max|min)|{terms.WEATHER['temperature_c']}", name):
        return extreme
    return None if extreme else stated(terms.WEATHER, name)


def _by_member(columns: Columns, part: Part) -> tuple[Columns, pd.Series | None]:
    """The table without its members, and each row's. They come in a column, or have a column each."""
    wide = [name for name in columns.table.cells if re.fullmatch(MEMBER_COLUMN, name.lower())]
    if len(wide) > 1 and not columns.named(terms.MEMBER):
        columns = columns.stacked(wide, "member", wide, "value")
    for name in columns.named(terms.MEMBER)[:1]:
        members = columns.table.text(name)
        part.understood["Members"] = f"{members.nunique():,}"
        table = replace(columns.table, cells=columns.table.cells.drop(columns=name))
        return Columns(table, columns.options), members
    return columns, None


def _chosen(columns: Columns, path: Path, part: Part) -> dict[str, str]:
    """The columns to read, and the driver that each becomes."""
    options = columns.options
    asked = columns.chosen_values()
    found = asked or _candidates(columns, part)
    if not found or (options.name and len(found) > 1):
        raise AmbiguousError(part.source, "Which column is the driver?", "value_column", columns.measures)
    if options.name in ("well_id", "date", "member"):
        raise InputError(f"--name cannot be {options.name}, which the drivers table has already.")
    names = {column: options.name or weather_name(columns, column) for column in found}
    if len(found) == 1 and not any(names.values()) and not says(terms.NOT_WEATHER, found[0]):
        hints = (_named_by(text, text) for text in (columns.context, columns.table.sheet, path.stem))
        names[found[0]] = next(filter(None, hints), None)
    for name in dict.fromkeys(filter(None, names.values())):
        rivals = [column for column in found if names[column] == name]
        if name in terms.WEATHER and len(rivals) > 1 and name not in rivals and not asked:
            question = f"Several columns could be {name}. Which are to be read? List them with commas."
            raise AmbiguousError(part.source, question, "value_column", rivals)
        names |= {column: None for column in rivals if column != (name if name in rivals else rivals[0])}
    own_table = bool(set(found) & set(terms.WEATHER))
    if not (asked or own_table) and any(names.values()):
        spare = [
            column for column in found if names[column] in EXTREMES and "temperature_c" in names.values()
        ]
        if len(others := [column for column in found if not names[column] or column in spare]) > FEW_OTHERS:
            part.notes.append(
                f"Also in the file, and not taken: {', '.join(others)}. List what you want in --value-column."
            )
            found = [column for column in found if column not in others]
    return {column: names[column] or column for column in found}


def _candidates(columns: Columns, part: Part) -> list[str]:
    """The columns that may be drivers. Numbers that seem to be codes are named, and not taken."""
    keys = {columns.well, columns.date, *columns.date_parts.values(), *(columns.position or ())}
    numbers = [
        name
        for name in columns.table.cells
        if name not in keys and not says(f"{terms.HOUR}|^time$|^unnamed", name)
        # Weather that is not written in plain numbers is read too, so that it is refused and not passed over.
        if name in columns.measures
        or columns.share(name, r".*\d.*" if name in terms.WEATHER else NUMBER) > 0.3
    ]
    codes = [
        name
        for name in numbers
        if name not in terms.WEATHER
        if name not in columns.measures
        or says(f"{terms.GROUND}|quality|identifier", columns.description(name))
    ]
    part.notes += [f"Read as codes, and not as drivers: {named(codes)}. See --value-column."] * bool(codes)
    return [name for name in numbers if name not in codes]


def _in_study_unit(
    columns: Columns, column: str, rows: pd.DataFrame, recorded: pd.DataFrame | None, part: Part
) -> pd.Series:
    options, name = columns.options, rows.columns[2]
    texts, values = (columns.description(column), columns.context), rows[name]
    unit: object = None
    if name in ("temperature_c", *EXTREMES):
        written = next(filter(None, map(units.temperature_unit, texts)), None)
        # For a column in tenths of a degree, `c` only names the scale.
        tenths = says("0 1|tenths", texts[0]) and options.temperature_unit in ("c", "f")
        given = options.temperature_unit and "0.1" * tenths + options.temperature_unit
        unit = units.followed("temperature_unit", given, written, column, part)
        unit = unit or _as_recorded(rows, recorded, "c", part)
        if unit is None:
            choices = CHOICES["temperature_unit"]
            raise AmbiguousError(part.source, f"What unit is {column!r} in?", "temperature_unit", choices)
        values = units.celsius(values, unit).round(6)
    elif name in terms.WEATHER:
        stated_unit = next(filter(None, map(units.depth_unit, texts)), None)
        asked = units.depth_unit("inches" if options.unit == "in" else options.unit or "")
        unit = units.followed_amount(asked, stated_unit, column, part)
        unit = unit or units.depth_unit(_as_recorded(rows, recorded, "mm", part) or "")
        if unit is None:
            question = f"What unit is {column!r} in? It may be a total for each date, or a rate."
            raise AmbiguousError(part.source, question, "unit", ("mm", "0.1mm", "cm", "m", "in", "mm/d"))
        values = as_totals(rows, unit, texts[0], options, part)[name]
        if name == "precipitation_mm":
            values = values.mask(values.between(-TRACE_MM, 0), 0.0)
    elif options.unit in METRES and len(columns.chosen_values() or columns.measures) == 1:
        unit = (
            f"{units.followed('unit', options.unit, stated(terms.LENGTHS, texts[0]), column, part)} to metres"
        )
        values = (values * METRES[options.unit]).round(6)
    part.understood[f"Column {column}"] = name + (f", from {unit}" if unit else ", as it is")
    return values


def _as_recorded(rows: pd.DataFrame, recorded: pd.DataFrame | None, unit: str, part: Part) -> str | None:
    """The study's own unit, if a forecast that states none is of the size of the record in that season."""
    name = rows.columns[2]
    if recorded is None or name not in recorded:
        return None
    record = recorded.loc[recorded[name].notna(), ["date", name]]
    season = record[record["date"].dt.month.isin(rows["date"].dt.month.unique())]
    ours, theirs = season[name].mean(), rows[name].mean()
    if unit == "mm":
        pace = [frame["date"].drop_duplicates().sort_values().diff().median() for frame in (record, rows)]
        # The nearest other units are ten times as large or as small.
        alike = ours > 0 and 1 / 3 < theirs / ours * (pace[0] / pace[1]) < 3
    else:
        alike = abs(theirs - ours) < 8
    if alike:
        part.notes.append(
            f"It states no unit. Read as {name}, it is close to the study's record for that season."
        )
    return unit if alike else None
