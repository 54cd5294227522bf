"""What newer records add to, correct in and delete from the kept ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.study.keeping.datum import datums, levels_on
from gwlcore.study.keeping.kept import INDEXED, SERIES, WHOLE, Tables, folded, still_set_aside
from gwlcore.study.keeping.series import DELETED, in_order, kept_values, passed_over, value_columns
from gwlcore.study.resampling.levels import FEWEST_READINGS, rows_of
from gwlcore.study.stresses import BASIN_TOTAL
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline

_same = partial(np.isclose, rtol=1e-9, atol=1e-9)
"""Values that differ by less are one value, written with other digits."""


@dataclass
class Changes:
    tables: Tables = field(default_factory=dict)
    """What to store: only the values that differ."""
    values: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By series: `id, date, column, was, now`, with NaN in `was` for an added value and in `now` for a deleted one."""
    passed_over: pd.DataFrame | None = None
    """Kept readings that the newer records lack, though they cover that time, and that stay."""
    restated: int = 0
    """Values that take the place of one for their whole step, which is all that an earlier release kept."""


def changes_of(
    newer: Tables, kept: Tables, trained: Study, replace: bool = False, stepped_until: str | None = None
) -> Changes:
    """With `replace`, kept values that the newer records pass over are deleted.

    Up to the day `stepped_until`, a kept reading may be the mean of its step, which newer ones there replace.
    """
    _check_belongs(newer, kept, trained)
    changes, timeline = Changes(), trained.timeline
    steps = timeline.resized(timeline.step_of(np.datetime64(stepped_until)) + 1) if stepped_until else None
    for name in set(INDEXED) & set(newer):
        if len(rows := _changed_rows(newer[name], kept.get(name))):
            changes.tables[name] = rows
    for name in set(WHOLE) & set(newer):
        if name not in kept or not _same_table(newer[name], kept[name]):
            changes.tables[name] = newer[name]
    for name in set(SERIES) & set(newer) - {"levels"}:
        _compare_series(changes, name, newer[name], kept.get(name, newer[name].iloc[:0]), replace)
    if "levels" in newer:
        wells = folded({"wells": kept["wells"]}, [{"wells": newer["wells"]}])["wells"]
        datum = datums(wells, newer["levels"], trained.wells)
        _compare_levels(changes, newer["levels"], kept["levels"], datum, replace)
        if steps and "levels" in changes.tables:
            _replace_means(changes, newer["levels"], kept["levels"], datum, steps)
    for name in ("drivers", "pumping"):
        if steps and name in changes.values and f"stepped_{name}" in kept:
            _count_restated(changes, name, kept[f"stepped_{name}"], steps)
    _note_set_aside(changes, newer, kept)
    return changes


def changes_between(older: Tables, newer: Tables) -> Tables:
    """The changes that turn one set of kept records into another."""
    changes = Changes({name: newer[name] for name in INDEXED if name in newer})
    for name in set(SERIES) & set(newer):
        _compare_series(changes, name, newer[name], older.get(name, newer[name].iloc[:0]), replace=True)
    _note_set_aside(changes, newer, older)
    return changes.tables


def _note_set_aside(changes: Changes, newer: Tables, kept: Tables) -> None:
    if "set_aside" in newer:
        listed = still_set_aside(kept.get("set_aside"), changes.tables)
        unlisted = ~pd.concat([listed, newer["set_aside"]]).duplicated().to_numpy()[len(listed) :]
        if unlisted.any():
            changes.tables["set_aside"] = newer["set_aside"][unlisted]


def _check_belongs(newer: Tables, kept: Tables, trained: Study) -> None:
    if "levels" in newer:
        counts = newer["levels"]["well_id"].value_counts()
        ids = pd.Index(counts.index[counts > 0], dtype="str")
        placed = newer["wells"]["lon"].reindex(ids).notna().any()
        if not (ids.isin(kept["wells"].index).any() or placed or counts.max() >= FEWEST_READINGS):
            raise InputError(
                f"levels: none of the wells ({ids[0]}) is in the run, whose ids look like "
                f"{trained.wells.index[0]}. If they are new, give them in a wells table too."
            )
    if "pumping" in newer and (pumping := trained.pumping):
        if pumping.unit not in newer["pumping"]:
            raise InputError(f"pumping: the run was trained on {pumping.unit}, so give that column.")
        as_total = BASIN_TOTAL in pumping.pumps.index
        if as_total != (BASIN_TOTAL in newer["pumping"]["pump_id"].cat.categories):
            how = "one total, so leave pump_id out" if as_total else "single pumps, so give a pump_id column"
            raise InputError(f"pumping: the run was trained on {how}.")


def _compare_series(
    changes: Changes, name: str, newer: pd.DataFrame, kept: pd.DataFrame, replace: bool
) -> None:
    id_column = SERIES[name]
    columns, before = value_columns(newer, id_column), kept_values(kept, newer, id_column)
    differs = newer[columns].notna() & ~_same(newer[columns], before[columns])
    stored = [newer.assign(**newer[columns].where(differs))[differs.any(axis=1)]]
    listed = [
        _listed(newer[rows], id_column, column, before[column][rows], newer[column][rows])
        for column, rows in differs.items()
    ]
    for column in kept.columns.intersection(columns) if replace else ():
        recorded = kept[[id_column, "date", column]].dropna(subset=column)
        gone = recorded[passed_over(recorded, newer.dropna(subset=column), id_column)]
        stored.append(gone.assign(**{column: DELETED}))
        listed.append(_listed(gone, id_column, column, gone[column], np.nan))
    _note(changes, name, stored, listed)


def _compare_levels(
    changes: Changes, newer: pd.DataFrame, kept: pd.DataFrame, datum: pd.DataFrame, replace: bool
) -> None:
    before = kept_values(kept, newer, "well_id")
    was, now, columns = levels_on(datum, before), levels_on(datum, newer), ["level_m", "depth_m"]
    as_before = np.all(_same(newer[columns], before[columns], equal_nan=True), axis=1)
    differs = ~(as_before | _same(was, now))
    # A head that takes the place of a depth must also remove it.
    stored = [newer[differs].fillna(before[differs][columns] * 0 + DELETED)]
    listed = [_listed(newer[differs], "well_id", "level_m", was[differs], now[differs])]
    gone = kept[passed_over(kept, newer, "well_id")]
    if replace:
        stored.append(gone.assign(level_m=DELETED, depth_m=DELETED))
        listed.append(_listed(gone, "well_id", "level_m", levels_on(datum, gone), np.nan))
    else:
        # A month's readings and one old correction are not a record with ten years missing.
        given, lacking = newer["well_id"].astype("str").value_counts(), gone["well_id"].astype("str")
        changes.passed_over = gone[lacking.map(lacking.value_counts()) <= lacking.map(given)]
    _note(changes, "levels", stored, listed)


def _replace_means(
    changes: Changes, newer: pd.DataFrame, kept: pd.DataFrame, datum: pd.DataFrame, timeline: Timeline
) -> None:
    """A lone reading on a step's date may be the step's mean. It gives way to the readings that the mean was of."""

    def cells(wells: pd.Series, dates: pd.Series) -> pd.Series:
        steps = timeline.locate(dates.to_numpy())
        cell = pd.Series(rows_of(wells, datum.index).astype(np.int64) * len(timeline) + steps, wells.index)
        return cell.where((steps >= 0) & (steps < len(timeline)))

    given, held = cells(newer["well_id"], newer["date"]), cells(kept["well_id"], kept["date"])
    finer = given[~newer["date"].isin(timeline.dates)].dropna()
    means = kept[held.isin(finer) & ~held.duplicated(keep=False) & kept["date"].isin(timeline.dates)]
    if means.empty:
        return
    lacking = kept_values(newer, means, "well_id")[["level_m", "depth_m"]].isna().all(axis=1)
    stored = pd.concat([changes.tables["levels"], means[lacking].assign(level_m=DELETED, depth_m=DELETED)])
    changes.tables["levels"] = in_order(
        stored.drop_duplicates(["well_id", "date"], ignore_index=True), "well_id"
    )
    # What is reported is the step's mean, and only where it moves.
    was = levels_on(datum, means)
    now = pd.Series(levels_on(datum, newer), newer.index).groupby(given).mean()[held[means.index]].to_numpy()
    moved, listed = ~_same(was, now), changes.values["levels"]
    others = listed[~cells(listed["id"], listed["date"]).isin(held[means.index])]
    changes.values["levels"] = pd.concat(
        [others, _listed(means[moved], "well_id", "level_m", was[moved], now[moved])], ignore_index=True
    )
    changes.restated += len(listed) - len(others)
    if changes.passed_over is not None:
        changes.passed_over = changes.passed_over.drop(means.index, errors="ignore")


def _count_restated(changes: Changes, name: str, stepped: pd.DataFrame, timeline: Timeline) -> None:
    """Drivers or pumping for a time that the run has step by step are no news, but they do take its place."""
    listed = changes.values[name]
    ends = {
        column: stepped["date"][stepped[column].notna()].max()
        for column in value_columns(stepped, SERIES[name])
    }
    last = {
        column: timeline.last_day(timeline.step_of(date)) for column, date in ends.items() if pd.notna(date)
    }
    again = listed["was"].isna() & (
        listed["date"].dt.floor("D") <= listed["column"].map(last).astype("datetime64[s]")
    )
    changes.values[name], changes.restated = listed[~again], changes.restated + int(again.sum())


def _listed(rows: pd.DataFrame, id_column: str, column: object, was: object, now: object) -> pd.DataFrame:
    return rows[[id_column, "date"]].set_axis(["id", "date"], axis=1).assign(column=column, was=was, now=now)


def _note(changes: Changes, name: str, stored: list[pd.DataFrame], listed: list[pd.DataFrame]) -> None:
    if len(rows := pd.concat(stored, ignore_index=True)):
        rows = in_order(rows, SERIES[name])
        changes.tables[name] = rows.assign(
            **{SERIES[name]: rows[SERIES[name]].cat.remove_unused_categories()}
        )
        changes.values[name] = pd.concat(listed, ignore_index=True)


def _changed_rows(newer: pd.DataFrame, kept: pd.DataFrame | None) -> pd.DataFrame:
    """The rows that are new, and the cells that differ in the others. An empty cell changes nothing."""
    if kept is None:
        return newer
    before = kept.reindex(index=newer.index, columns=newer.columns)
    differs = newer.notna() & (newer.astype(object) != before.astype(object))
    return newer.where(differs)[differs.any(axis=1) | ~newer.index.isin(kept.index)]


def _same_table(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return pd.DataFrame(one).to_csv(index=False) == pd.DataFrame(other).to_csv(index=False)
