"""What an update added, changed and doubted, in sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gwlcore.diagnostics.suspects import doubtful_latest
from gwlcore.run.issues.record import readings_for
from gwlcore.run.storage.issues import DOUBT_COLUMNS, DOUBTED, KEPT
from gwlcore.study.cleaning.listing import SPIKE, UNCONFIRMED
from gwlcore.study.keeping.changes import Changes
from gwlcore.study.keeping.continuing import BY_USER, OFFSET_BY_USER, STRAY, THRESHOLDS
from gwlcore.study.study import Study
from gwlcore.study.words import counted, named

LISTED = 5
"""Examples of one kind. The run's `cleaning` table has them all."""
SURPRISE = 1.0
"""A reading is worth a look this many widths of the last outlook's 95% band outside that band."""


def doubts_of(before: Study, after: Study, outlook: pd.DataFrame | None) -> pd.DataFrame:
    """Readings to check: those newly set aside, those that still wait, and those that `outlook` was far from."""
    listed = after.dropped[after.dropped["table"] == "levels"]
    own = listed["reason"].str.startswith((BY_USER, OFFSET_BY_USER))
    # By value and not by reason, since an earlier release worded its reasons otherwise.
    settled = before.dropped[before.dropped["reason"] != UNCONFIRMED]
    new = _is_new(listed.drop(columns="reason"), settled.drop(columns="reason"))
    new &= ~_were_in_use(listed, before)
    listed = listed[(new & ~own) | listed["reason"].isin([STRAY, UNCONFIRMED])]
    aside = listed.assign(well_id=listed["id"], level_m=pd.to_numeric(listed["value"], "coerce"), used=False)
    suspect = doubtful_latest(after).rename(columns={"from": "date", "evidence": "reason"}).assign(used=True)
    # A reading that was doubted when it came is not doubted again each month that its well stays silent.
    known = pd.Series(before.dates[before.latest], before.wells.index).reindex(suspect["well_id"])
    suspect = suspect[suspect["date"].to_numpy() != known.to_numpy()]
    used = suspect if outlook is None else pd.concat([suspect, _surprises(after, outlook)])
    tables = [aside, used.drop_duplicates(["well_id", "date"])]
    doubts = pd.concat([table[list(DOUBT_COLUMNS)] for table in tables], ignore_index=True)
    return doubts.astype(DOUBT_COLUMNS)


def remarks_on(
    changes: Changes,
    trained: Study,
    before: Study,
    after: Study,
    doubts: pd.DataFrame,
    notes: Sequence[str] = (),
) -> dict[str, list[str]]:
    """Sentences by heading. `notes` are the reader's, on the update's files."""
    remarks = {
        "Added": [*_added(changes), *_joined(before, after), *_tables(changes)],
        "Changed": [*_changed(changes), *_confirmed(before, after), *_cleaned_anew(before, after)],
        "Deleted": [*_deleted(changes)],
        DOUBTED: [*_doubted(doubts), *_dropped_stresses(before, after), *_passed_over(changes)],
        KEPT: [*_kept_for_later(changes, trained, after)],
        "Worth a look": [*notes, *_bridged(after)],
    }
    return {heading: sentences for heading, sentences in remarks.items() if sentences}


def _surprises(after: Study, outlook: pd.DataFrame) -> pd.DataFrame:
    level = readings_for(after, outlook)
    low, high = outlook["low95_m"], outlook["high95_m"]
    far = outlook.assign(observed=level)[np.maximum(low - level, level - high) > SURPRISE * (high - low)]
    far = far.drop_duplicates("well_id", keep="last")
    off = far["observed"] - far["level_m"]
    reasons = [
        f"{abs(size):.2f} m {'above' if size > 0 else 'below'} the last outlook, far outside its band."
        for size in off
    ]
    return far.assign(level_m=far["observed"], used=True, reason=reasons)


def _is_new(listed: pd.DataFrame, earlier: pd.DataFrame) -> np.ndarray:
    return ~pd.concat([earlier, listed]).duplicated().to_numpy()[len(earlier) :]


def _were_in_use(listed: pd.DataFrame, before: Study) -> np.ndarray:
    """True for spikes that the run already had, and used: the cleaning has changed its mind, as after an upgrade."""
    rows, steps = before.wells.index.get_indexer(listed["id"]), before.timeline.locate(listed["date"])
    had = (listed["reason"] == SPIKE).to_numpy() & (rows >= 0) & (steps < len(before.timeline))
    had[had] = np.isclose(before.observed[rows[had], steps[had]], listed["value"][had].astype(float))
    return had


def _kinds(changes: Changes) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each kind of value, with its noun."""
    for name in ("levels", "drivers", "pumping"):
        for column, rows in changes.values[name].groupby("column") if name in changes.values else ():
            yield "reading" if name == "levels" else f"{column} value", rows


def _added(changes: Changes) -> Iterator[str]:
    """The drivers go together, since they usually come together."""
    for name in ("levels", "drivers", "pumping"):
        if name not in changes.values or (rows := changes.values[name].query("was.isna()")).empty:
            continue
        what = {
            "levels": f"{counted(len(rows), 'reading')} at {counted(rows['id'].nunique(), 'well')}",
            "drivers": f"{counted(len(rows), 'value')} of {named(rows['column'].unique())}",
            "pumping": f"{counted(len(rows), 'value')} of pumping",
        }
        yield f"{what[name]}, {_span(rows['date'])}."


def _changed(changes: Changes) -> Iterator[str]:
    if changes.restated:
        yield f"{counted(changes.restated, 'value')} as read, in place of the one per step that the run had kept."
    for noun, rows in _kinds(changes):
        if len(rows := rows.dropna(subset=["was", "now"])):
            largest = rows.loc[(rows["now"] - rows["was"]).abs().nlargest(LISTED).index]
            cases = [
                f"{_place(row.id, row.date)} from {row.was:.7g} to {row.now:.7g}"
                for row in largest.itertuples()
            ]
            yield f"{counted(len(rows), noun)}: {_some(cases, len(rows))}."


def _deleted(changes: Changes) -> Iterator[str]:
    for noun, rows in _kinds(changes):
        if len(rows := rows[rows["now"].isna() & rows["was"].notna()]):
            cases = [_place(row.id, row.date) for row in rows.head(LISTED).itertuples()]
            yield f"{counted(len(rows), noun)}: {_some(cases, len(rows))}."


def _joined(before: Study, after: Study) -> Iterator[str]:
    new = after.wells.drop(before.wells.index, errors="ignore")
    for reason, wells in new.groupby("excluded"):
        waits = f", with no forecast yet ({reason})" if reason else ""
        yield f"{counted(len(wells), 'new well')}{waits}: {named(wells.index)}."


def _tables(changes: Changes) -> Iterator[str]:
    tables = changes.tables
    if "forecast" in tables:
        yield f"A weather forecast, {_span(tables['forecast']['date'])}, in place of any before it."
    if "supply" in tables:
        yield f"The supply of {named(tables['supply'].index.astype(str))}."
    if "wells" in tables and len(given := tables["wells"].filter(THRESHOLDS).dropna(how="all")):
        yield f"Thresholds for {counted(len(given), 'well')}: {named(given.index)}."


def _confirmed(before: Study, after: Study) -> Iterator[str]:
    waited = before.dropped[before.dropped["reason"] == UNCONFIRMED]
    still = after.dropped.assign(reason=UNCONFIRMED)
    rows, steps = after.wells.index.get_indexer(waited["id"]), after.timeline.locate(waited["date"])
    read = (rows >= 0) & (steps < len(after.timeline))
    read[read] = np.isfinite(after.observed[rows[read], steps[read]])
    if len(wells := waited["id"][_is_new(waited, still) & read].unique()):
        yield f"A jump that was held back is confirmed or corrected, and now counts: {named(wells)}."


def _cleaned_anew(before: Study, after: Study) -> Iterator[str]:
    if len(rows := after.dropped[_were_in_use(after.dropped, before)]):
        cases = [_place(row.id, row.date) for row in rows.head(LISTED).itertuples()]
        yield f"Cleaning now sets aside {counted(len(rows), 'older reading')}: {_some(cases, len(rows))}."


def _doubted(doubts: pd.DataFrame) -> Iterator[str]:
    for reason, rows in doubts[~doubts["used"]].groupby("reason"):
        cases = [_reading(row) for row in rows.head(LISTED).to_dict("records")]
        yield f"Not used, {reason}: {_some(cases, len(rows))}."
    used = doubts[doubts["used"]]
    for row in used.head(LISTED).to_dict("records"):
        yield f"Used, but check {_reading(row)}. {row['reason']}"
    if len(used) > LISTED:
        yield f"Used, but check the latest readings of {named(used['well_id'][LISTED:])} too."


def _dropped_stresses(before: Study, after: Study) -> Iterator[str]:
    listed = after.dropped[after.dropped["table"] != "levels"]
    for (table, reason), rows in listed[_is_new(listed, before.dropped)].groupby(["table", "reason"]):
        yield f"Not used, {counted(len(rows), 'value')} of {table}: {reason}."


def _passed_over(changes: Changes) -> Iterator[str]:
    if changes.passed_over is not None and len(rows := changes.passed_over):
        cases = [_place(row.well_id, row.date) for row in rows.head(LISTED).itertuples()]
        yield (
            f"The run keeps {counted(len(rows), 'reading')} that these files lack, though they cover that time: "
            f"{_some(cases, len(rows))}. Only an update that replaces readings deletes them."
        )


def _kept_for_later(changes: Changes, trained: Study, after: Study) -> Iterator[str]:
    """What the trained models have no place for."""
    tables = changes.tables
    if "drivers" in changes.values and (
        names := sorted({*changes.values["drivers"]["column"]} - {*trained.drivers})
    ):
        yield f"Drivers that the models did not learn from: {named(names)}."
    if "drivers" in tables and len(
        ids := tables["drivers"]["well_id"].cat.categories.difference(after.wells.index)
    ):
        yield f"Drivers of {counted(len(ids), 'well')} with no readings: {named(ids)}."
    pumps = trained.pumping.pumps.index if trained.pumping else pd.Index([])
    if "pumping" in tables and len(ids := tables["pumping"]["pump_id"].cat.categories.difference(pumps)):
        yield f"The pumping of {counted(len(ids), 'pump')} that the models do not know: {named(ids)}."
    for kind, known in (("wells", trained.wells.index), ("pumps", pumps)):
        if kind in tables:
            facts = tables[kind].drop(columns=THRESHOLDS, errors="ignore").filter(known, axis=0)
            if len(facts := facts.dropna(how="all").dropna(how="all", axis=1)):
                yield f"{named(facts.columns)} of {counted(len(facts), kind[:-1])}: {named(facts.index)}."
    if "zones" in tables:
        yield "The zones."


def _bridged(study: Study) -> Iterator[str]:
    """Weather and pumping that stop short of the latest reading."""
    recorded = {name: ~driver.filled.all(axis=0) for name, driver in study.drivers.items()}
    if study.pumping:
        recorded["pumping"] = study.pumping.totals[1] > 0
    ends: dict[str, list[str]] = {}
    for name, steps in recorded.items():
        if steps.any() and (last := int(np.flatnonzero(steps)[-1])) < study.latest.max():
            ends.setdefault(str(study.timeline.last_day(last)), []).append(name)
    for day, names in ends.items():
        yield f"The record of {named(names)} ends on {day}, before the readings do. The rest is estimated."


def _span(dates: pd.Series) -> str:
    first, last = f"{dates.min():%Y-%m-%d}", f"{dates.max():%Y-%m-%d}"
    return f"on {first}" if first == last else f"from {first} to {last}"


def _place(name: object, date: object) -> str:
    day = "no date" if pd.isna(date) else f"{date:%Y-%m-%d}"
    return day if pd.isna(name) else f"{name} on {day}"


def _reading(row: dict) -> str:
    value = "" if np.isnan(row["level_m"]) else f" ({row['level_m']:.7g} m)"
    return _place(row["well_id"], row["date"]) + value


def _some(cases: list[str], count: int) -> str:
    return "; ".join(cases) + (f"; and {count - len(cases):,} more" if count > len(cases) else "")
