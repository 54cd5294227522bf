"""Turning a table's cells into checked values, with a record of all that is left out."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.layout import name_key
from gwlcore.files.table import Table
from gwlcore.study.tables.doubts import SAME_LEVEL_M, Doubt
from gwlcore.study.tables.habits import says_dry, traces
from gwlcore.study.tables.records import DRY_VISIT, SET_ASIDE_COLUMNS

_NINES = (999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 9999.999, 99999, 99999.9, 99999.99, 999999)
CODES = (*_NINES, *(-code for code in (*_NINES, 99, 99.9, 99.99, 777, 888, 7777, 8888, 32767, 32768)))
"""What agencies write for a missing value."""
UNITS = ("m", "cm", "mm", "ft", "feet", "in", "m3", "kwh", "c", "f", "k")
LEVEL_LIMIT_M = 9000.0


def read_numbers(table: Table, column: str) -> pd.Series:
    """A study column as numbers, in the unit that ends its name. A different unit below it is refused."""
    unit = column.rpartition("_")[2] if column.endswith(tuple(f"_{unit}" for unit in UNITS)) else ""
    stated = name_key(table.labels.get(column, ("", "", ""))[2])
    if unit and stated in UNITS and stated != unit:
        raise InputError(
            f"{table.name}: the row below the header gives {column} in {stated}. Convert it to {unit}."
        )
    return table.numbers(column, unit=unit, large=unit in ("m3", "kwh"))


def check_unit_column(table: Table, column: str) -> None:
    """A column that gives the rows a unit must agree with the name of the column of values."""
    if name_key(column) not in ("unit", "units"):
        return
    units = table.text(column)
    own = [name.rpartition("_")[2] for name in table.cells]
    if others := [unit for unit in units.cat.categories if name_key(unit) in set(UNITS) - set(own)]:
        raise InputError(
            f"{table.name}, line {units.isin(others).idxmax()} is in {others[0]}, and a study's values are in the unit "
            "that ends their column's name. Convert the file with `gwl import`."
        )


def check_plain(source: str, column: str, unread: pd.Series, read: int) -> None:
    """An odd cell is set aside. A habit of writing is refused, or a whole part of the record would go.

    `unread` is the text of the cells that are no numbers, by line, and `read` counts those that are.
    """
    habit = unread[unread.str.contains(r"\d")]
    brackets = habit[habit.str.fullmatch(r"\([\d.,]+\)")]
    if len(brackets) or len(habit) > max(1, read / 4):
        line = (brackets if len(brackets) else habit).index[0]
        raise InputError(
            f"{source}, line {line}: {column} is {habit[line]!r:.40}. Write plain numbers in the column's own "
            "unit, with a minus sign if negative."
        )


def pumping_codes(values: pd.Series) -> pd.Series:
    """True for codes among volumes, which may be of any size: -9999, and -1 or -9 where nothing is injected."""
    codes = values.isin([code for code in CODES if code < 0]) | (values.abs() >= 1e19)
    small = values.isin([-1, -9])
    return codes if ((values < 0) & ~codes & ~small).any() else codes | small


def missing_codes(values: pd.Series, ids: pd.Series | None = None) -> pd.Series:
    """True for codes such as -9999, unless the series passes nearby: 999 m is a real head in the hills."""
    fills = values.abs() >= 1e19
    odd = np.flatnonzero(((values <= -99) | (values >= 999)).to_numpy())
    numbers = values.to_numpy()
    # Single precision, because grids and Parquet files store -9999.9 inexactly.
    codes = np.array(CODES, np.float32)
    odd = odd[np.isin(numbers[odd].clip(-1e19, 1e19).astype(np.float32), codes)]
    if len(odd):
        groups = np.zeros(len(values), int) if ids is None else pd.factorize(ids, use_na_sentinel=False)[0]
        others = values.mask(fills)
        others.iloc[odd] = np.nan
        low, high = others.groupby(groups).agg(["min", "max"]).to_numpy()[groups[odd]].T
        margin = np.minimum((high - low) / 2, 0.2 * np.abs(numbers[odd])) + 0.02 * np.abs(numbers[odd])
        fills.iloc[odd] = ~((numbers[odd] >= low - margin) & (numbers[odd] <= high + margin))
    return fills


@dataclass
class Ledger:
    """What was set aside, and what was assumed, while reading."""

    parts: list[pd.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)

    def record(self, kind: str, rows: pd.DataFrame, column: str, reason: str) -> None:
        """List one column of rows that begin with their id and date."""
        if len(rows):
            ids, values = rows.iloc[:, 0].astype("str"), rows[column].astype("str")
            part = {"table": kind, "id": ids, "date": rows["date"], "value": values, "reason": reason}
            self.parts.append(pd.DataFrame(part))

    def set_aside(self) -> pd.DataFrame:
        """`table, id, date, value, reason`, with `value` as text."""
        if not self.parts:
            return pd.DataFrame(columns=SET_ASIDE_COLUMNS)
        return pd.concat(self.parts, ignore_index=True)[SET_ASIDE_COLUMNS]


class Screen:
    """Checks the values of one table. `ids` and `dates` say where each row belongs."""

    def __init__(
        self,
        kind: str,
        table: Table,
        ledger: Ledger,
        ids: pd.Series | None = None,
        dates: pd.Series | None = None,
    ) -> None:
        self.kind, self.table, self.ledger, self.ids, self.dates = kind, table, ledger, ids, dates
        self.members: pd.Series | None = None

    def record(self, values: pd.Series, reason: str | pd.Series) -> None:
        """List `values`, which are indexed by line, as set aside."""
        if values.empty:
            return
        lines = values.index
        part = pd.DataFrame({"table": self.kind, "value": values.astype("str"), "reason": reason})
        part["id"] = (
            pd.Series(index=lines, dtype="str") if self.ids is None else self.ids[lines].astype("str")
        )
        part["date"] = pd.Series(index=lines, dtype="M8[us]") if self.dates is None else self.dates[lines]
        self.ledger.parts.append(part)

    def reject(self, values: pd.Series, bad: pd.Series, reason: str) -> pd.Series:
        """`values` with the bad ones listed and blanked."""
        if not bad.any():
            return values
        self.record(values[bad], reason)
        return values.mask(bad)

    def doubt(self, column: str, doubt: Doubt, remedy: str) -> None:
        """Note a column that is hard to believe, and refuse one that cannot be right."""
        sentence = f"{self.table.name}: {doubt.finding} {remedy}"
        if doubt.impossible:
            raise InputError(sentence)
        if doubt.slight:
            self.ledger.notes.append(sentence)
        else:
            self.ledger.doubts[column] = sentence

    def numbers(self, column: str, low: float = -np.inf, high: float = np.inf) -> pd.Series:
        """The column as numbers; words, missing-value codes and impossible values become NaN."""
        values = read_numbers(self.table, column)
        if column == "precipitation_mm" and (trace := traces(self.table.cells[column], values)).any():
            values = values.mask(trace, 0.0)
            self.ledger.notes.append(f"Traces of rain in {self.table.name} ({trace.sum():,}) count as 0 mm.")
        unread = self.table.cells[column][values.isna()].dropna().astype("str").str.strip()
        dry = says_dry(unread) & (self.kind == "levels")
        self.record(unread[dry], DRY_VISIT)
        unread = unread[~dry & (unread != "")]
        self.record(unread, f"{column} is not a number")
        check_plain(self.table.name, column, unread, values.count())
        owners = None if self.dates is None else self.ids
        codes = pumping_codes(values) if self.kind == "pumping" else missing_codes(values, owners)
        # 99° west runs through Texas and Mexico City.
        codes &= ~values.between(-180, 0) if column == "lon" else True
        values = self.reject(values, codes, f"{column} is a missing-value code")
        if line := self.table.cut_short(column):
            reason = "the file seems cut off in its last number (if it is whole, end its line)"
            values = self.reject(values, values.notna() & (values.index == line), reason)
        return self.within(values.rename(column), low, high)

    def within(self, values: pd.Series, low: float, high: float) -> pd.Series:
        """A named column without its impossible values."""
        column = values.name
        values = self.reject(values, values < low, f"{column} is below {low:g}")
        return self.reject(values, values > high, f"{column} is above {high:g}")

    def placed(self, values: pd.DataFrame, *, needs_id: bool) -> pd.DataFrame:
        """The rows that have a value, a date and, if needed, an id."""
        keep = values.notna().any(axis=1)
        for label, what in ((self.dates, "date"), (self.ids if needs_id else None, "id")):
            if label is not None and (lost := keep & label.isna().reindex(values.index)).any():
                lines = values.index[lost].to_series().astype("str")
                self.record(values[lost].bfill(axis=1).iloc[:, 0], f"no readable {what} on line " + lines)
                keep &= ~lost
        return values if keep.all() else values[keep]

    def distinct(self, values: pd.DataFrame) -> pd.DataFrame:
        """One row for each id and instant. Repeats go, and so do values that contradict each other."""
        key = self._key(values.index)
        if key.is_monotonic_increasing and not (np.diff(key) == 0).any():
            return values
        ordered = np.sort(key)
        shared = key.isin(ordered[1:][np.diff(ordered) == 0])
        if not shared.any():
            return values
        repeats = values[shared].assign(_key=key).duplicated()
        self.record(values.loc[repeats.index[repeats]].bfill(axis=1).iloc[:, 0], "repeats an earlier row")
        rest = values.loc[repeats.index[~repeats]]
        return pd.concat([values[~shared], self._reconcile(rest, key[rest.index], len(values))])

    def _key(self, lines: pd.Index) -> pd.Series:
        """One integer for each id, member and date."""
        assert self.dates is not None
        codes, dates = pd.factorize(self.dates, sort=True, use_na_sentinel=False)
        size = len(dates)
        for labels in (self.ids, self.members):
            if labels is not None:
                codes = codes + (labels.cat.codes.to_numpy(np.int64) + 1) * size
                size *= len(labels.cat.categories) + 1
        key = pd.Series(codes, index=self.dates.index)
        return key if len(lines) == len(key) else key[lines]

    def _reconcile(self, rows: pd.DataFrame, key: pd.Series, total: int) -> pd.DataFrame:
        groups = rows.groupby(key)
        spread = groups.transform("max") - groups.transform("min")
        clash = spread > (SAME_LEVEL_M if self.kind == "levels" else 0)
        if (clashing := clash.any(axis=1)).sum() > max(2, total / 10):
            lines = key.index[key == key[clashing].iloc[0]]
            remedy = (
                "If the file holds several datums or quantities, `gwl import` asks which to take"
                if self.kind == "levels"
                else f"Or add the {'pump_id' if self.kind == 'pumping' else 'well_id'} column that tells them apart"
            )
            raise InputError(
                f"{self.table.name}: lines {lines[0]} and {lines[1]} give different values for the same "
                f"date, as do {clashing.sum() - 2:,} more. Keep one row per date. {remedy}."
            )
        for column in rows:
            reason = f"{column} has two different values on this date"
            rows[column] = self.reject(rows[column], clash[column] & rows[column].notna(), reason)
            if self.kind == "levels":
                # Of readings that nearly agree, the middle one is kept, whatever their order in the file.
                near = rows[column].groupby(key)
                other = near.rank(method="first") - (near.transform("count") + 1) // 2
                reason = f"another reading of that instant is within {SAME_LEVEL_M * 100:g} cm, and is kept"
                rows[column] = self.reject(rows[column], other.abs() > 0, reason)
        return rows.groupby(key).transform("first")[~key.duplicated()].dropna(how="all")
