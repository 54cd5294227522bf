"""Tables with a column per well or per date, turned into a row per value."""

from __future__ import annotations

import re
from dataclasses import replace

import pandas as pd

from gwlcore.files.dates import parse_dates
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.columns import Columns
from gwlcore.importing.options import Part
from gwlcore.importing.vocabulary import says, stated
from gwlcore.study.words import named


def long_form(columns: Columns, quantity: str, part: Part) -> Columns:
    """The table with one row per value, whether it came with a column per date or per well."""
    if columns.dated:
        return _stack_dates(columns, quantity, part)
    options, table = columns.options, columns.table
    names = [name for name in columns.measures if not says(terms.OTHER_MEASURE, name)]
    if columns.well or len(names) < 2 or options.value_column not in (None, "all"):
        return columns
    tokens = [name.split() for name in names]
    shared = [word for word in tokens[0] if all(word in others for others in tokens)]
    shared = [word for word in shared if says("|".join([quantity, *terms.LENGTHS.values()]), word)]
    ids = [" ".join(word for word in name if word not in shared) for name in tokens]
    telling = "|".join([quantity, terms.VALUE, *terms.LENGTHS.values(), *terms.MEANINGS.values()])
    # WL1 and WL2 are wells; beside another column, "Level 1" or "Level (sensor 1023)" is a quantity.
    short = all(re.fullmatch(r"\D+\d+\w?", name) for name in ids)
    plain = all(ids) and {says(telling, name) for name in ids} in ([{False}, {True}] if short else [{False}])
    numbered = all(re.search(r"\d", name) for name in ids)
    if options.value_column != "all" and not (plain and (numbered or (len(ids) > 2 and not shared))):
        return columns
    units = {table.labels.get(name, ("", "", ""))[2] for name in names}
    if len(units) > 1 or len({stated(terms.LENGTHS, name) for name in names} - {None}) > 1:
        raise AmbiguousError(
            part.source, "The columns have different units. Pick one.", "value_column", names
        )
    part.understood["Layout"] = f"a column per site ({named(ids)})"
    long = columns.stacked(names, "well_id", ids, " ".join([*shared, *units]).strip() or "value")
    return Columns(long.table, replace(long.options, well_column="well_id"))


def _stack_dates(columns: Columns, quantity: str, part: Part) -> Columns:
    kinds = list(dict.fromkeys(other for _, other in columns.dated.values()))
    wanted = [kind for kind in kinds if kind == columns.options.value_column]
    wanted = wanted or [kind for kind in kinds if len(kinds) == 1 or says(quantity, kind)]
    if len(wanted) != 1:
        raise AmbiguousError(part.source, "Which values are to be read?", "value_column", kinds)
    names = [name for name, (_, other) in columns.dated.items() if other == wanted[0]]
    headers = pd.Series([columns.dated[name][0] for name in names], dtype="str")
    part.understood["Layout"] = f"a column per date ({headers.iloc[0]} to {headers.iloc[-1]})"
    if not headers.str.contains(r"\d").any():
        long = columns.stacked(names, "month", headers.tolist(), wanted[0])
    else:
        place = f"{part.source}, header"
        dates = parse_dates(headers.rename(lambda at: at + 1), place, columns.options.dates)
        long = columns.stacked(names, "date", dates.tolist(), wanted[0])
        long = Columns(long.table, replace(long.options, date_column="date"))
    # The first column of such a table names the wells, whatever it is called.
    first = long.table.cells.columns[0]
    if long.well is None and first not in (long.date, *long.date_parts.values()):
        return Columns(long.table, replace(long.options, well_column=first))
    return long
