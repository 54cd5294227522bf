"""Pumping as it is kept: in any unit, as totals, rates or a meter's readings, by date or by water year."""

from __future__ import annotations

import calendar
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.dates import assemble
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.amounts import as_totals
from gwlcore.importing.columns import Columns
from gwlcore.importing.options import CHOICES, Part
from gwlcore.importing.places import incidental_positions
from gwlcore.importing.selection import check_one_kind
from gwlcore.importing.series import row_ids, usable, value_column
from gwlcore.importing.units import Amount, followed_amount, pumped_unit
from gwlcore.importing.vocabulary import says
from gwlcore.importing.wide import long_form
from gwlcore.study.tables.habits import as_days
from gwlcore.study.tables.screening import pumping_codes

OFFERED_UNITS = ("m3", "m3/d", "m3/h", "l/s", "1000 m3", "acre-feet", "gallons", "gpm", "kwh")


def read_pumping(columns: Columns, path: Path, part: Part) -> None:
    """Totals per date, for each pump. Extraction is positive."""
    columns = long_form(columns, terms.PUMPED, part)
    sides = [columns.named(words, columns.measures) for words in (terms.EXTRACTED, terms.INJECTED)]
    netted = not columns.options.value_column and [*map(len, sides)] == [1, 1] and sides[0] != sides[1]
    column = sides[0][0] if netted else value_column(columns, terms.PUMPED)
    unit = _unit(columns, column, part)
    name = "energy_kwh" if unit.name.endswith("wh") else "volume_m3"
    dates = _water_years(columns, part)
    dates, values = columns.when() if dates is None else dates, columns.table.numbers(column, large=True)
    if netted:
        injected = columns.table.numbers(sides[1][0], large=True) * _unit(columns, sides[1][0], part).factor
        values = values.sub(injected.mask(pumping_codes(injected)).abs() / unit.factor, fill_value=0)
        part.understood["Injection"] = f"column {sides[1][0]}"
    columns, injects = _by_direction(columns, part)
    ids = row_ids(columns, dates, values, path, part)
    rows = usable(columns, column, pd.DataFrame({"pump_id": ids, "date": dates, name: values}), part)
    if rows.empty:
        raise InputError(f"{part.source} has no row with a date and an amount. Check --value-column.")
    if injects is not None:
        rows = _net(rows, injects[rows.index])
    elif not netted:
        rows[name] = rows[name] * _sign(rows[name], column, columns, part) + 0.0
    check_one_kind(columns, column, rows, part)
    sites = rows["pump_id"].drop_duplicates()
    rows = as_totals(rows.assign(date=as_days(rows["date"])), unit, column, columns.options, part)
    part.tables["pumping"] = rows
    if columns.well and columns.position:
        incidental_positions(columns, sites, part)
        if "lon" in (places := part.tables.pop("positions", pd.DataFrame())):
            part.tables["pumps"] = places.rename(columns={"well_id": "pump_id"})[["pump_id", "lon", "lat"]]
    part.understood |= {"Values": f"column {column}" + f", as {name}" * (name != column), "Unit": str(unit)}


def _unit(columns: Columns, column: str, part: Part) -> Amount:
    for name in columns.named(f"^(?:{terms.UNIT_COLUMN})"):
        if len(units := columns.table.text(name).dropna().unique()) > 1:
            choices = [f"{name}={unit}" for unit in units]
            raise AmbiguousError(
                part.source, "Its rows are in several units. Take one at a time.", "where", choices
            )
    given = pumped_unit(columns.options.unit or "")
    written = pumped_unit(columns.description(column)) or pumped_unit(columns.context)
    if columns.options.unit and not given and written:
        part.overruled.append(f"{column!r} says {written}, and --unit {columns.options.unit} is no volume.")
    unit = followed_amount(given, written, column, part)
    if unit is None:
        question = f"What unit is {column!r} in? It may be a total for each date, or a rate."
        raise AmbiguousError(part.source, question, "unit", OFFERED_UNITS)
    return unit


def _by_direction(columns: Columns, part: Part) -> tuple[Columns, pd.Series | None]:
    """Where a column says which rows are injection: the table without it, and True for those rows."""
    table = columns.table
    for name in table.cells.columns.difference([columns.well, columns.date, *columns.measures], sort=False):
        if columns.share(name, rf"(?:{terms.INJECTED})(?: \w+)?"):
            text = table.text(name)
            part.understood["Injection"] = f"as column {name} says"
            rest = Columns(replace(table, cells=table.cells.drop(columns=name)), columns.options)
            return rest, text.isin([word for word in text.cat.categories if says(terms.INJECTED, word)])
    return columns, None


def _net(rows: pd.DataFrame, injects: pd.Series) -> pd.DataFrame:
    """A pump may do both in one period. Two rows of one direction stay two, and are a conflict."""
    keys, name = ["pump_id", "date"], rows.columns[2]
    rows = rows.assign(**{name: rows[name].abs() * (1 - 2 * injects)}, injects=injects).drop_duplicates()
    turn = rows.groupby([*keys, "injects"], observed=True).cumcount()
    rows[name] = rows.groupby([*keys, turn], observed=True)[name].transform("sum")
    return rows.drop(columns="injects").drop_duplicates()


def _sign(values: pd.Series, column: str, columns: Columns, part: Part) -> int:
    """A study counts injection as negative. MODFLOW, and a column of injected volumes, count the other way."""
    negative = columns.options.negative
    if negative is None and says(terms.INJECTED, column) and not says(f"net|{terms.EXTRACTED}", column):
        negative = "extraction" if values.min() >= 0 else None
    if negative is None and values.max() <= 0 and values.any():
        question = (
            f"No value of {column!r} is above zero. Does a negative one mean extraction, as in MODFLOW, "
            "or injection?"
        )
        raise AmbiguousError(part.source, question, "negative", CHOICES["negative"])
    if negative == "extraction" or values.min() < 0:
        part.understood["Injection"] = f"the {'positive' if negative == 'extraction' else 'negative'} values"
    return -1 if negative == "extraction" else 1


def _water_years(columns: Columns, part: Part) -> pd.Series | None:
    """The first day of each row's year, or its month's, where the table goes by years and not by dates."""
    table, starts = columns.table, columns.options.year_starts
    years = columns.named(f"{terms.WATER_YEAR}|{terms.DATE_PARTS['year']}")[:1]
    if not years or (columns.date not in (None, *years)) or "day" in columns.date_parts:
        return None
    written = table.text(years[0]).astype("str").str.extract(r"^\D*(\d{4})(\s*[-/–]\s*(?:\d\d){1,2})?\D*$")
    # 2010/11 ends in 2011. A water year with one number is named after the year in which it ends.
    split = written[1].notna()
    if starts is None and (split.any() or says(terms.WATER_YEAR, years[0])):
        question = (
            f"In which month does a year of {years[0]!r} begin? It is taken to end in the year that it names."
        )
        raise AmbiguousError(part.source, question, "year_starts", CHOICES["year_starts"])
    if starts is None and "month" in columns.date_parts:
        return None
    first = CHOICES["year_starts"].index(starts or "jan") + 1
    months = columns.months() if "month" in columns.date_parts else pd.Series(first, table.cells.index)
    year = written[0].astype(float) + split - ((months >= first) & (split | (first > 1)))
    part.understood["Dates"] = f"column {years[0]}, from {calendar.month_name[first]}"
    return pd.Series(assemble(year, months, 1), table.cells.index)
