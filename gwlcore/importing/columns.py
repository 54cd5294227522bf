"""Which column of an unfamiliar table holds what."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files import dates
from gwlcore.files.layout import BLANKS, LONGEST_VALUE, name_key
from gwlcore.files.numbers import STYLES, tidy
from gwlcore.files.questions import AmbiguousError
from gwlcore.files.table import Table
from gwlcore.importing import vocabulary as terms
from gwlcore.importing.options import Options
from gwlcore.importing.vocabulary import says

COMPACT_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d\d){0,3}"
NUMBER = rf"(?:{'|'.join(STYLES.values())})(?: ?[a-z°]{{1,4}})?"


@dataclass
class Columns:
    """Roles come from the options, then from names and content together."""

    table: Table
    options: Options
    _shares: dict[str, dict[str, float]] = field(default_factory=dict, init=False)

    def named(self, pattern: str, among: Collection[str] | None = None) -> list[str]:
        """The columns whose names have one of these words."""
        return [name for name in (self.table.cells if among is None else among) if says(pattern, name)]

    def chosen(self, option: str) -> str | None:
        """The column that an option names."""
        wanted, names = getattr(self.options, option), list(self.table.cells)
        if wanted is None or (wanted in ("none", "all") and wanted not in names):
            return None
        found = [name for name in names if name == wanted] or [
            name for name in names if name_key(name) == name_key(wanted)
        ]
        if not found:
            raise AmbiguousError(self.table.name, f"There is no column {wanted!r}.", option, names)
        return found[0]

    def chosen_values(self) -> list[str]:
        """The columns that `--value-column` names. Commas part them, unless one column is called so."""
        wanted = self.options.value_column or ""
        whole = name_key(wanted) in map(name_key, self.table.cells)
        each = [
            replace(self.options, value_column=one.strip())
            for one in ([wanted] if whole else wanted.split(","))
            if one
        ]
        return [name for options in each if (name := Columns(self.table, options).chosen("value_column"))]

    def share(self, column: str, pattern: str) -> float:
        """How much of what is written in a column looks like this."""
        if pattern not in self._shares:
            codes, names = self._sampled_columns
            shares = np.bincount(codes, self._samples.str.fullmatch(pattern).to_numpy()) / np.bincount(codes)
            self._shares[pattern] = dict(zip(names, shares, strict=True))
        return self._shares[pattern].get(column, 0.0)

    def description(self, column: str) -> str:
        """All that the file says of a column: its header rows, and its line in the preamble."""
        lines = ("  ".join(row).strip("#% \t") for row in self.table.preamble)
        # It may begin with the column's place, as in "24-28 RR : rain".
        legend = [
            line for line in lines if re.match(rf"[\d -]*{re.escape(column)}(?:\s*[=:]|\s[\s–(-])", line)
        ]
        return " ".join([*self.table.labels.get(column, (column,)), *legend]).strip() or column

    @cached_property
    def context(self) -> str:
        """What the preamble, and columns that never change, say of the values: their quantity, unit and datum."""
        about = f"{terms.UNIT_COLUMN}|parameter\\w*|{terms.KIND}"
        said = []
        for key in self.named(f"{terms.UNIT_COLUMN}|parameter\\w*", self.facts):
            if (changed := self.restated(key).dropna() != self.facts[key]).any():
                raise InputError(
                    f"{self.table.name}, line {changed.idxmax()} changes the {key}. Save each table as its own file."
                )
            said.append(self.facts[key])
        constant = (self.table.text(name).cat.categories for name in self.named(about) if name != self.date)
        return " ".join([*said, *(values[0] for values in constant if len(values) == 1)])

    @cached_property
    def facts(self) -> dict[str, str]:
        """The preamble's `key: value` lines, and its small tables of a header and one row."""
        rows = [[cell.strip("#% \t") for cell in row] for row in self.table.preamble]
        facts: dict[str, str] = {}
        for row, below in pairwise([*rows, []]):
            cells = [cell for cell in row if cell]
            cells = re.split(r"\s*[:=;]\s*", cells[0], maxsplit=1) if len(cells) == 1 else cells
            if len(cells) == 2 and not cells[1]:
                # Some loggers put the value on the line below its key.
                cells = [cells[0], *(cell for cell in below[:1] if cell and not cell.endswith(":"))]
            if len(cells) == 2:
                facts.setdefault(cells[0].rstrip(": "), cells[1])
            elif len(cells) > 4 and len(below) == len(row):
                facts |= {key: value for key, value in zip(row, below, strict=True) if key not in facts}
        return facts

    def restated(self, key: str) -> pd.Series:
        """A fact's value on the lines that give it again. A file may hold blocks, each with its preamble."""
        keys, values = (
            self.table.cells.iloc[:, at].astype("str") for at in (0, min(1, self.table.cells.shape[1] - 1))
        )
        # In a small table of the preamble, the value stands below its key.
        if any(
            row[:1] == [key] and below[:1] == [self.facts[key]]
            for row, below in pairwise(self.table.preamble)
        ):
            values = keys.shift(-1)
        return values.str.strip().where(keys.str.strip("#%: ") == key)

    @cached_property
    def well(self) -> str | None:
        """The id column that a name or an option points to."""
        if self.options.well_column:
            return self.chosen("well_column")
        filled = self._sampled_columns[1]
        # Meetpunt or Pegel may also head a column of heights.
        filled = [name for name in filled if self.share(name, r"-?\d+[.,]\d*[1-9]\d*") < 0.5]
        return best_id(filled)

    @cached_property
    def date(self) -> str | None:
        """Of the columns that hold dates, the one that varies most."""
        if self.options.date_column:
            return self.chosen("date_column")
        parts = self.date_parts.values() if len(self.date_parts) > 1 else ()
        found = [
            name
            for name in self.table.cells
            if name != self.well
            and name not in parts
            and (
                self.share(name, f"{dates.DATE}|{COMPACT_DATE}") > 0.6
                or (says(terms.DATE, name) and self.share(name, r"\d{4,5}(?:[.,]\d+)?|[12]\d{3,13}") > 0.6)
            )
        ]
        found = [name for name in found if not says(terms.OTHER_DATE, name)] or found
        return max(found, key=lambda name: len(found) > 1 and self._samples[[name]].nunique(), default=None)

    @cached_property
    def date_parts(self) -> dict[str, str]:
        """Separate year, month and day columns."""
        found = {part: self.named(pattern) for part, pattern in terms.DATE_PARTS.items()}
        found["year"] += self.named(terms.WATER_YEAR)
        return {part: names[0] for part, names in found.items() if names} if found["year"] else {}

    @cached_property
    def dated(self) -> dict[str, tuple[str, str]]:
        """Columns headed by a date, or by a month beside a year column: that date, and the other label."""
        pattern = rf"{dates.DATE}|(?:19|20)\d\d" + (rf"|{dates.MONTH}\.?" if self.date_parts else "")
        found = {}
        for name in self.table.cells:
            group, own, unit = self.table.labels.get(name, ("", name, ""))
            for when, other in ((own, group), (group, own)):
                if len(when) <= LONGEST_VALUE and re.fullmatch(pattern, when.lower()):
                    found[name] = (when, f"{other} {unit}".strip() or "value")
        # Beside a date column, headers such as 2001 and 2002 are ids.
        numbered = all(when.isdigit() for when, _ in found.values())
        return {} if self.date and not self.date_parts and (numbered or len(found) < 2) else found

    @cached_property
    def position(self) -> tuple[str, str] | None:
        """The east and north columns."""
        if self.table.system:
            return "lon", "lat"
        return position_names([name for name in self.table.cells if self.share(name, r".*\d.*") > 0.6])

    @cached_property
    def measures(self) -> list[str]:
        """Columns of numbers that are not ids, dates, positions or codes."""
        taken = {self.well, self.date, *self.date_parts.values(), *(self.position or ())}
        return [
            name
            for name in self.table.cells
            if name not in taken
            and self.share(name, NUMBER) > 0.3
            and not says(f"{terms.NOT_A_VALUE}|{terms.SCREEN}|{terms.FLAG}|^time$", name)
            and not self._counts_rows(name)
        ]

    def when(self) -> pd.Series:
        """Each row's local date and time."""
        table = self.table
        if self.date:
            days = table.dates(self.date, self.options.dates)
        elif len(self.date_parts) > 1:
            if says(terms.WATER_YEAR, self.date_parts["year"]):
                raise InputError(
                    f"{table.name} goes by water years. Give it a column of calendar years or of dates."
                )
            parts = {part: table.numbers(name) for part, name in self.date_parts.items()}
            if "month" in parts:
                parts["month"] = self.months()
            days = pd.Series(
                dates.assemble(parts["year"], parts.get("month", 1), parts.get("day", 1)), table.cells.index
            )
        else:
            raise AmbiguousError(
                table.name, "Which column holds the dates?", "date_column", list(table.cells)
            )
        if days.isna().all():
            raise InputError(f"{table.name}: {self.date} holds no dates. Write them like 2024-01-31.")
        clocks = [name for name in table.cells if self.share(name, dates.TIME) > 0.6]
        if clocks and (days == days.dt.normalize())[days.notna()].all():
            times = table.text(clocks[0])
            offsets = dates.parse_times(times.cat.categories.to_series()).reindex(times.astype("str"))
            days = days + offsets.fillna(pd.Timedelta(0)).to_numpy()
        elif hours := self.named(terms.HOUR)[:1]:
            hour = table.numbers(hours[0])
            # Hours that run from 1 to 24 name the end of the hour.
            if hour.between(0, 24).all() and (days == days.dt.normalize())[days.notna()].all():
                days = days + pd.to_timedelta(hour - (hour.max() == 24 and hour.min() > 0), "h")
        return days.dt.as_unit("us")

    def months(self) -> pd.Series:
        """Each row's month, from a column of numbers or names."""
        name = self.date_parts["month"]
        return self.table.numbers(name).fillna(
            dates.month_numbers(self.table.text(name).astype("str").str.lower())
        )

    def stacked(self, columns: Sequence[str], key: str, labels: Sequence[object], value: str) -> Columns:
        """A wide table made long: `columns` go into one named `value`, and their `labels` into `key`."""
        cells = self.table.cells
        gone = {*columns, *self.dated, key, value}
        kept = [name for name in cells if name not in gone]
        long = cells[list(columns)].set_axis(range(len(columns)), axis=1).stack().dropna()
        rows = cells.loc[long.index.get_level_values(0), kept].reset_index(drop=True)
        rows[key] = pd.Index(labels)[long.index.get_level_values(1)]
        rows[value] = long.reset_index(drop=True)
        labelled = {name: label for name, label in self.table.labels.items() if name in kept}
        table = replace(
            self.table, cells=rows, labels=labelled, last_cell=None, name=f"{self.table.name} (made long)"
        )
        return Columns(table, replace(self.options, value_column=value))

    def _counts_rows(self, column: str) -> bool:
        cells = self.table.cells[column].head(4).astype("str").tolist()
        return column == self.table.cells.columns[0] and cells in (
            list("0123")[: len(cells)],
            list("1234")[: len(cells)],
        )

    @cached_property
    def _sampled_columns(self) -> tuple[np.ndarray, list[str]]:
        codes, names = self._samples.index.factorize()
        return codes, names.tolist()

    @cached_property
    def _samples(self) -> pd.Series:
        """Some tidied cells of every column, by its name. In one series, since a table may have thousands."""
        samples = [self.table.sample(name).cells[name].astype("str") for name in self.table.cells]
        names = self.table.cells.columns.repeat([len(sample) for sample in samples])
        written = pd.concat([pd.Series(dtype="str"), *samples]).str.strip().set_axis(names)
        # The header may come again above each block.
        cells = tidy(written[written != written.index])
        return cells[~cells.isin(BLANKS)]


def best_id(names: Collection[str]) -> str | None:
    """The name that most plainly means a well's or a station's id."""
    for pattern in ("^(?:well|pump) id$", *terms.WELL):
        for name in names:
            if says(pattern, name):
                return name
    return None


def position_names(names: Collection[str]) -> tuple[str, str] | None:
    """The names of an east and a north coordinate, longitude and latitude for choice."""
    east, north = (
        sorted(
            (name for name in names if says(pattern, name) and not says(terms.LEVEL, name)),
            key=lambda name: not says(r"l(?:on|ng|at)\w*", name),
        )
        for pattern in (terms.EAST, terms.NORTH)
    )
    return (east[0], north[0]) if east and north and east[0] != north[0] else None
