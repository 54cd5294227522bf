"""Long tables of dated values, one row per id and date, and changes to them.

A table of changes has the same form. NaN in it leaves a value as it is, and `DELETED` removes it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

DELETED = np.inf
TIME_BITS = 40
"""Seconds for 17,000 years either side of 1970."""


def in_order(table: pd.DataFrame, id_column: str) -> pd.DataFrame:
    """The table as it is kept: its id, its date and numbers, sorted by id and date."""
    ids = table[id_column] if id_column in table else pd.Series(None, table.index, "str")
    ids = ids.astype("category")
    ids = ids.cat.set_categories(pd.Index(ids.cat.categories, dtype="str").sort_values())
    values = {name: table[name].astype(float) for name in value_columns(table, id_column)}
    table = pd.DataFrame(
        {id_column: ids, "date": table["date"].astype("datetime64[s]"), **values}, copy=False
    )
    keys = _keys(table, id_column, ids.cat.categories)
    if (keys[1:] < keys[:-1]).any():
        table = table.take(np.argsort(keys, kind="stable"))
    return table.reset_index(drop=True)


def value_columns(table: pd.DataFrame, id_column: str) -> list[str]:
    return [name for name in table if name not in (id_column, "date")]


def changed_by(kept: pd.DataFrame | None, changes: Sequence[pd.DataFrame], id_column: str) -> pd.DataFrame:
    """The kept table after each of the changes in turn. It is passed over once, however many they are."""
    kept = changes[0].iloc[:0] if kept is None else kept
    ids = _all_ids([kept, *changes], id_column)
    latest = pd.concat(
        table[value_columns(table, id_column)].set_axis(_keys(table, id_column, ids)) for table in changes
    )
    latest = latest.groupby(level=0).last()
    keys, new_keys = _keys(kept, id_column, ids), latest.index.to_numpy()
    at, found = _find(keys, new_keys)
    columns = {}
    for name in dict.fromkeys([*value_columns(kept, id_column), *latest]):
        values = kept[name].to_numpy(copy=True) if name in kept else np.full(len(kept), np.nan)
        given = latest[name].to_numpy() if name in latest else np.full(len(latest), np.nan)
        replaced, given = found & ~np.isnan(given), np.where(given == DELETED, np.nan, given)
        values[at[replaced]] = given[replaced]
        columns[name] = np.insert(values, at[~found], given[~found])
    keys = np.insert(keys, at[~found], new_keys[~found])
    labels = {
        id_column: pd.Categorical.from_codes((keys >> TIME_BITS) - 1, ids, validate=False),
        "date": ((keys & (1 << TIME_BITS) - 1) - (1 << TIME_BITS - 1)).view("datetime64[s]"),
    }
    table = pd.DataFrame(labels | columns, copy=False)
    if (latest == DELETED).any(axis=None):
        table = table.dropna(subset=list(columns), how="all", ignore_index=True)
        table[id_column] = table[id_column].cat.remove_unused_categories()
    return table


def kept_values(kept: pd.DataFrame, rows: pd.DataFrame, id_column: str) -> pd.DataFrame:
    """`rows` with the values that `kept` has for their ids and dates: NaN where it has none."""
    ids = _all_ids([kept, rows], id_column)
    at, found = _find(_keys(kept, id_column, ids), _keys(rows, id_column, ids))
    values = {name: np.full(len(rows), np.nan) for name in value_columns(rows, id_column)}
    for name in kept.columns.intersection(list(values)):
        values[name][found] = kept[name].to_numpy()[at[found]]
    return rows.assign(**values)


def passed_over(kept: pd.DataFrame, rows: pd.DataFrame, id_column: str) -> np.ndarray:
    """True for the kept rows that `rows` lack, though they cover that time for that id.

    Rows cover the time from their first date to their last. Where they reach back to the start of the record,
    they are the whole of it. Where they reach the present, they cover what is dated later still.
    """
    ids = _all_ids([kept, rows], id_column)
    keys, given = _keys(kept, id_column, ids), _keys(rows, id_column, ids)
    own = np.arange(len(ids) + 2) << TIME_BITS
    starts, given_starts = np.searchsorted(keys, own), np.searchsorted(given, own)
    has_rows, passed = np.diff(starts) > 0, np.zeros(len(kept), bool)
    if not has_rows.any():
        return passed
    # Most series' latest date, which a few misdated rows do not move.
    present = np.quantile(keys[starts[1:][has_rows] - 1] - own[:-1][has_rows], 0.5, method="lower")
    for series in np.flatnonzero(has_rows & (np.diff(given_starts) > 0)):
        dated = keys[starts[series] : starts[series + 1]]
        first, last = given[given_starts[series]], given[given_starts[series + 1] - 1]
        # The first kept row may be the misdated one.
        whole = first <= dated[min(1, len(dated) - 1)] and last > dated[len(dated) // 2]
        to_the_end = whole or last - own[series] >= present
        passed[starts[series] : starts[series + 1]] = whole or (dated >= first) & (
            (dated <= last) | to_the_end
        )
    at, found = _find(keys, given)
    passed[at[found]] = False
    return passed


def _all_ids(tables: Sequence[pd.DataFrame], id_column: str) -> pd.Index:
    known = [table[id_column].cat.categories for table in tables]
    return pd.Index(known[0].append(known[1:]), dtype="str").unique().sort_values()


def _keys(table: pd.DataFrame, id_column: str, ids: pd.Index) -> np.ndarray:
    """One integer per row, which sorts by id and then by date. A row without an id comes first."""
    own = table[id_column].cat
    places = np.r_[ids.get_indexer(own.categories), -1] + 1
    keys = ((places << TIME_BITS) + (1 << TIME_BITS - 1))[own.codes.to_numpy()]
    keys += table["date"].to_numpy("datetime64[s]").view(np.int64)
    return keys


def _find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each wanted key belongs among the sorted keys, and whether it is there."""
    at = np.searchsorted(keys, wanted)
    return at, keys.take(at, mode="clip") == wanted if len(keys) else np.zeros(len(wanted), bool)
