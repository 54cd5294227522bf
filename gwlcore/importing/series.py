"""What all dated tables share: the column of values, whose each row is, and which rows hold a reading."""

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
from gwlcore.importing.options import Part
from gwlcore.importing.vocabulary import says
from gwlcore.study.tables.habits import with_repeated_hour
from gwlcore.study.tables.screening import check_plain, missing_codes, pumping_codes
from gwlcore.study.words import named


def value_column(columns: Columns, quantity: str) -> str:
    """The one column of numbers, or the one whose name says that it is this quantity."""
    if chosen := columns.chosen("value_column"):
        return chosen
    names = columns.named("^(?:volume m3|energy kwh)$")[:1] or [
        name
        for name in columns.measures
        if not says(f"{terms.OTHER_MEASURE}|{terms.HEIGHT}|{terms.KIND}", name)
    ]
    telling = columns.named("|".join([quantity, terms.VALUE, *terms.MEANINGS.values()]), names)
    if len(telling or names) == 1:
        return (telling or names)[0]
    if not names and not columns.measures:
        raise InputError(f"{columns.table.name} has no column of numbers. Check --header-row and --table.")
    choices = [*(names or columns.measures), *(["all"] if columns.well is None and len(names) > 1 else [])]
    question = "Which column holds the values?" + (" If each is a well, say all." * ("all" in choices))
    raise AmbiguousError(columns.table.name, question, "value_column", choices)


def row_ids(
    columns: Columns,
    dates: pd.Series,
    values: pd.Series,
    path: Path,
    part: Part,
    members: pd.Series | None = None,
) -> pd.Series:
    """Each row's id: from a column (with its screen), the preamble, or the name of the sheet, file or folder."""
    table = columns.table
    column = columns.well or (_unnamed_id(columns, dates, values, part) if members is None else None)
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
        _check_one_series(columns, dates, part)
    for screen in screens:
        ids = ids.astype("str")
        ids = (ids + "_" + table.text(screen).astype("str")).fillna(ids)
    part.understood["Ids"] = " and ".join([origin, *screens])
    part.understood.setdefault("Dates", _dates_understood(columns, dates, part))
    return ids.astype("category")


def _check_one_series(columns: Columns, dates: pd.Series, part: Part) -> None:
    """A header that comes again may begin the next page of one record, or the record of another well."""
    if not columns.date or dates.notna().all():
        return
    cells = columns.table.cells
    again = cells[columns.date][dates.isna()].astype("str").str.strip("#% ") == columns.date
    if not again.any():
        return
    above = {cell.strip() for row in columns.table.preamble for cell in row}
    between = cells.loc[again.index[~again]].astype("str").stack().dropna().astype("str").str.strip()
    titles = between[~between.isin(above) & ~between.str.match(r"(?i)(?:page|seite|pagina)\b")]
    spans = (
        dates.groupby(again.reindex(dates.index, fill_value=False).cumsum())
        .agg(["min", "max"])
        .sort_values("min")
    )
    if len(titles) or (spans["min"] < spans["max"].shift()).any():
        raise InputError(
            f"{part.source}, line {again.idxmax()} starts a second table, and nothing says which well "
            "it is of. Save each table as its own file."
        )


def _dates_understood(columns: Columns, dates: pd.Series, part: Part) -> str:
    if not columns.date:
        return "columns " + ", ".join(columns.date_parts.values())
    dates = dates.drop_duplicates()
    line = (dates.dt.day != dates.dt.month).where(dates.notna(), -1).astype(int).idxmax()
    written = columns.table.cells[columns.date][line]
    # A later file may be too short to prove the order that this one does.
    first = re.match(r"\s*(\d\d?)\W\d\d?\W\d{4}", str(written))
    if first and pd.notna(dates[line]) and dates[line].day != dates[line].month:
        part.options = replace(
            part.options, dates="day-first" if int(first[1]) == dates[line].day else "month-first"
        )
    return f"column {columns.date.removeprefix('column ')}" + (
        f" ({written.strip()} is {dates[line]:%d %B %Y})" if isinstance(written, str) else ""
    )


def _unnamed_id(columns: Columns, dates: pd.Series, values: pd.Series, part: Part) -> str | None:
    """A column of unknown name that tells rows of one date apart. Asked, if it only might."""
    if columns.options.well_column:
        return None
    read = dates.notna() & np.isfinite(values)
    # Beside one kind of weather, a column of numbers is another, unless the dates repeat.
    weather = part.kind in ("drivers", "forecast") and not dates[read].duplicated().mean() > 0.1
    known = "|".join(
        [
            terms.FLAG,
            terms.UNIT_COLUMN,
            terms.SCREEN,
            terms.OTHER_MEASURE,
            terms.DATE,
            terms.KIND,
            terms.HEIGHT,
        ]
    )
    labels = {
        name: cells
        for name, cells in columns.table.cells[read].items()
        if name != columns.date and not says(known, name) and not (weather and name in columns.measures)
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
    words = written[values.isna() & dates.notna()].astype("str").str.strip().dropna()
    check_plain(part.source, column, words, values.count())
    faults = {
        "not a number": pd.Series(rows.index.isin(words.index[~words.str.lower().isin(BLANKS)]), rows.index),
        "without a date": values.notna() & dates.isna(),
        "without an id": values.notna() & ids.isna(),
        "a missing-value code": pumping_codes(values) if "pump_id" in rows else missing_codes(values, ids),
    }
    _check_dates(columns, faults["without a date"], values.count())
    faults |= _flagged(columns, values.notna(), part)
    keep = values.notna()
    for fault, lost in faults.items():
        if lost.any():
            line = lost.idxmax()
            part.notes.append(_left_out(fault, lost.sum(), line, written[line]))
            keep &= ~lost
    # A lost separator moves the date and the value out of their columns.
    if (neither := values.isna() & dates.isna()).any():
        stray = table.cells[neither].astype("str").stack().dropna().astype("str")
        if len(stray := stray[stray.str.contains(r"\d[-./]\d")].groupby(level=0).first()):
            part.notes.append(
                _left_out("neither a date nor a value", len(stray), stray.index[0], stray.iloc[0])
            )
    rows = rows if keep.all() else rows[keep]
    return rows.assign(date=with_repeated_hour(rows["date"], rows.iloc[:, 0]))


def _flagged(columns: Columns, read: pd.Series, part: Part) -> dict[str, pd.Series]:
    """The rows that a flag rules out, by reason. The flags of those that stay are noted."""
    table = columns.table
    skipped = [flag.strip().casefold() for flag in (columns.options.skip_flags or "").split(",") if flag]
    # A flag that the user names is looked for in every column of words, whatever its name.
    worded = [
        name for name in table.cells if skipped and columns.share(name, r"\D+") > 0.5 and name != columns.well
    ]
    flags = {name: table.text(name).where(read) for name in (*columns.named(terms.FLAG), *worded)}
    faults = {}
    for name, own in flags.items():
        unwanted = [flag for flag in own.cat.categories if flag.casefold() in skipped]
        part.used |= {"skip_flags"} if unwanted else set()
        if unwanted := unwanted + [
            flag for flag in own.cat.categories if says(terms.FLAG, name) and says(terms.REJECTED, flag)
        ]:
            faults[f"flagged {named(sorted(set(unwanted)))} in {name}"] = own.isin(unwanted)
            read = read & ~own.isin(unwanted)
    for name in columns.named(terms.FLAG):
        kept = flags[name][read].value_counts()
        if (kept := kept[kept > 0]).size and kept.iloc[0] < read.sum():
            listed = named([f"{flag} ({count:,})" for flag, count in kept.items()])
            part.notes.append(
                f"Kept, with a flag in {name}: {listed}. --skip-flags leaves such readings out."
            )
    return faults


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
