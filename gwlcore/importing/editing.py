"""Changes to a study folder other than imports: removing rows, wells or tables, and its step. All can be undone."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files import journal
from gwlcore.importing import store
from gwlcore.importing.merging import KEYS
from gwlcore.settings import checked_options
from gwlcore.study.tables.folder import find_table
from gwlcore.study.words import counted, named

Day = date | str | None


def remove(
    study: Path | str,
    table: str | None = None,
    *,
    wells: Sequence[str] | None = None,
    pumps: Sequence[str] | None = None,
    first: Day = None,
    last: Day = None,
    column: str | None = None,
) -> str:
    """Remove what fits all that is given, and say what that was. Both days count.

    Without `table`, wells and pumps go from every table, days from the levels or the pumping, and a column
    from the drivers. A `table` alone goes whole.
    """
    study, days = Path(study), (_day(first), _day(last))
    ids = {
        key: [chosen] if isinstance(chosen, str) else list(chosen)
        for key, chosen in (("well_id", wells), ("pump_id", pumps))
        if chosen
    }
    narrowed = bool(ids or column or first or last)
    if not (table or narrowed):
        raise InputError("Say what is to be removed: --table, --well, --pump, --date or --column.")
    if not any(find_table(study, kind) for kind in KEYS):
        raise InputError(f"{study} is no study folder. Give the folder that holds levels.csv.")
    if table is None and (column or first or last):
        table = "drivers" if column else "pumping" if pumps else "levels"
    kinds = [table] if table else [kind for kind, keys in KEYS.items() if not ids.keys().isdisjoint(keys)]
    with journal.locked(study) as drafts:
        tables: dict[str, pd.DataFrame | None] = {}
        done = []
        for kind in (kind for kind in kinds if kind in KEYS and find_table(study, kind)):
            rows = store.stored_rows(study, kind) if narrowed else None
            if rows is None:
                tables[kind] = None
                done.append(f"the table {kind}")
            elif (gone := _fitting(kind, rows, ids, days, column)).any():
                tables[kind] = _without(kind, rows, gone, column)
                done.append(f"{counted(gone.sum(), 'value' if column else 'row')} of {column or kind}")
        if not tables:
            raise InputError(
                f"Nothing in {study} fits that, so nothing was removed. Check the names and the dates."
            )
        whose = [name for chosen in ids.values() for name in chosen]
        what = f"Removed {', '.join(done)}" + f" ({named(whose)})" * bool(whose)
        store.save_tables(study, drafts, tables, what, {})
    return what


def set_step(study: Path, step: str | None) -> None:
    """Write the time step into `study.toml`. None leaves it to the readings."""
    checked_options({"step": step})
    with journal.locked(study) as drafts:
        draft = store.draft_setting(study, drafts, "step", step)
        what = f"Set the step to a {step}" if step else "Left the step to the readings"
        journal.commit(study, what, {draft.name: draft})


def _day(day: Day) -> pd.Timestamp | None:
    try:
        return None if day is None else pd.Timestamp(date.fromisoformat(str(day)[:10]))
    except ValueError:
        raise InputError(f"{day!r} is not a date. Write it like 2024-01-31.") from None


def _fitting(
    kind: str,
    rows: pd.DataFrame,
    ids: dict[str, list[str]],
    days: tuple[pd.Timestamp | None, ...],
    column: str | None,
) -> pd.Series:
    fits = pd.Series(not ids, rows.index)
    for key in ids.keys() & set(rows):
        fits |= rows[key].isin(ids[key])
    first, last = days
    if (first or last) and "date" not in KEYS[kind]:
        raise InputError(f"The table {kind} has no dates. Remove it whole, or edit its file.")
    if first:
        fits &= rows["date"] >= first
    if last:
        fits &= rows["date"] < last + pd.Timedelta(days=1)
    if column and column not in rows.columns.difference(KEYS[kind]):
        raise InputError(
            f"The table {kind} has no {column!r}. It has {named(rows.columns.difference(KEYS[kind]))}."
        )
    return fits & rows[column].notna() if column else fits


def _without(kind: str, rows: pd.DataFrame, gone: pd.Series, column: str | None) -> pd.DataFrame | None:
    """What is left of the table, if anything."""
    if column:
        rows = rows.assign(**{column: rows[column].mask(gone)})
        gone = (
            gone & rows.drop(columns=KEYS[kind], errors="ignore").isna().all(axis=1) & ("date" in KEYS[kind])
        )
        rows = rows.drop(columns=[column] * int(rows[column].isna().all()))
    return None if gone.all() else rows[~gone]
