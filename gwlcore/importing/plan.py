"""`gwl import`: understand each file, then add what they hold to a study folder."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files import journal
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import merging, store
from gwlcore.importing.memory import MEMORY, Memory
from gwlcore.importing.options import Options, Part
from gwlcore.importing.reading import read_all
from gwlcore.importing.sources import data_files
from gwlcore.study.tables.folder import CONFIG
from gwlcore.study.tables.frames import records_from_frames
from gwlcore.study.tables.records import Records
from gwlcore.study.words import named


@dataclass
class Plan:
    """What an import would do. Nothing is written until `save`."""

    study: Path
    inputs: list[Path]
    parts: dict[Path, list[Part]] = field(default_factory=dict)
    """For each file, a part per sheet. NetCDF files are read together, under the first."""
    problems: dict[Path, InputError] = field(default_factory=dict)
    """Files that could not be read. An `AmbiguousError` is a question, with the option that answers it."""
    notes: list[str] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    _stored: dict[str, pd.DataFrame | None] = field(default_factory=dict)

    def each_part(self) -> list[tuple[Path, Part]]:
        return [(path, part) for path, parts in self.parts.items() for part in parts]

    def sources(self, kind: str) -> list[tuple[str, pd.DataFrame]]:
        """Every file's rows for one table."""
        return [(part.source, part.tables[kind]) for _, part in self.each_part() if kind in part.tables]

    def stored(self, kind: str) -> pd.DataFrame | None:
        """The rows that the study has."""
        if kind not in self._stored:
            self._stored[kind] = store.stored_rows(self.study, kind, self.inputs)
        return self._stored[kind]

    def table(self, kind: str, overwrite: bool = False) -> pd.DataFrame | None:
        """The table as it would be saved: the study's rows and the new ones. A forecast replaces the one before."""
        stored = self.stored(kind) if kind != "forecast" or self._completes_forecast() else None
        rows = merging.merge(kind, self.sources(kind), overwrite, stored)
        if kind != "wells" or not (positions := self.sources("positions")):
            return rows
        # Positions met in files of readings give way to a table of wells.
        fallback = pd.concat([rows for _, rows in positions]).groupby("well_id").first()
        rows = fallback if rows is None else rows.set_index("well_id")
        return rows.combine_first(fallback)[list(dict.fromkeys([*rows, *fallback]))].reset_index()

    def _completes_forecast(self) -> bool:
        """Whether the files hold further variables of the stored forecast, as when each comes by itself."""
        with suppress(InputError):
            if (stored := self.stored("forecast")) is not None:
                return all(
                    rows["date"].min() == stored["date"].min()
                    and set(rows) & set(stored) <= set(merging.KEYS["forecast"])
                    for _, rows in self.sources("forecast")
                )
        return False

    def ids(self, *kinds: str) -> pd.Index:
        """The ids in these tables, stored or new; in `levels` if none is named."""
        ids: set[str] = set()
        for kind in kinds or ("levels",):
            key = "pump_id" if kind.startswith("pump") else "well_id"
            stored = self.stored(kind) if kind in merging.KEYS else None
            for rows in (stored, *(rows for _, rows in self.sources(kind))):
                ids.update(rows[key].dropna().unique() if rows is not None and key in rows else ())
        return pd.Index(sorted(ids), dtype="str")

    def places(self, kind: str = "wells") -> pd.DataFrame:
        """Every well or pump by its id, with `lon` and `lat` (NaN where unknown) and its attributes."""
        rows, key = self.table(kind, overwrite=True), merging.KEYS[kind][0]
        places = (
            pd.DataFrame(index=self.ids(kind)) if rows is None else rows.dropna(subset=key).set_index(key)
        )
        places = places[~places.index.duplicated()]
        ids = places.index.union(self.ids("levels" if kind == "wells" else "pumping")).rename(key)
        places = places.reindex(index=ids, columns=places.columns.union(["lon", "lat"], sort=False))
        return places.astype({"lon": float, "lat": float})

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """One file's problem does not stop the others from being read."""
        try:
            yield
        except InputError as error:
            self.problems.setdefault(path, error)
            self.parts.pop(path, None)

    def changed(self) -> list[str]:
        """The tables that it adds to. Raises the first problem."""
        doubts = [error for error in self.problems.values() if getattr(error, "option", "") == "doubts"]
        for problem in self.problems.values():
            if problem not in doubts:
                raise problem
        if doubts:
            # One answer goes for all the files, so all that it would vouch for is shown.
            last = doubts.pop()
            assert isinstance(last, AmbiguousError)
            earlier = "".join(f"{error.source}: {error.question}\n" for error in doubts[:50])  # type: ignore[attr-defined]
            raise AmbiguousError(earlier + last.source, last.question, last.option, last.choices)
        kinds = [
            kind
            for kind in merging.KEYS
            if self.sources(kind) or (kind == "wells" and self.sources("positions"))
        ]
        if not kinds:
            raise InputError("These files have no rows to add. Fill them in, or export them again.")
        return kinds

    def save(self, overwrite: bool = False) -> None:
        """Write the study, once it is known to open. Raises a problem or a conflict before anything is written."""
        kinds = self.changed()
        with journal.locked(self.study) as drafts:
            # Another import may have landed since the files were read.
            self._stored.clear()
            tables = {kind: self.table(kind, overwrite) for kind in kinds}
            self._stored.clear()
            self.remember(drafts / MEMORY, Memory.read(self.study / MEMORY))
            for path in self.inputs:
                if path.name == CONFIG and not (self.study / CONFIG).exists():
                    (drafts / CONFIG).write_bytes(path.read_bytes())
            what = f"Imported {named([path.name for path in self.parts])}"
            others = {MEMORY: drafts / MEMORY}
            self.notes += store.save_tables(self.study, drafts, tables, what, others, self._confirmed())

    def _confirmed(self) -> set[str]:
        """The columns of the files about whose amounts the user has been explicit."""
        answered = [
            part for _, part in self.each_part() if part.options.doubts == "keep" or part.options.amounts
        ]
        return {name for part in answered for rows in part.tables.values() for name in rows}

    def remember(self, path: Path, memory: Memory | None = None) -> None:
        """Write down how these files were read, beside how the earlier ones were."""
        memory = memory or self.memory
        memory.learn(self.each_part())
        memory.write(path)

    def records(self, known: pd.DataFrame) -> Records:
        """Only what these files hold, as an update of a run with the wells `known`."""
        tables = {kind: merging.merge(kind, self.sources(kind)) for kind in self.changed()}
        if self.sources("positions"):
            places = self.places().dropna(how="all")
            new = places[~places.index.isin(known.index)].dropna(axis=1, how="all").reset_index()
            sources = [("positions", new)] * (len(new) > 0) + self.sources("wells")
            tables["wells"] = merging.merge("wells", sources, overwrite=True)
        zones = tables.pop("zones", None)
        records = records_from_frames(
            known=known, zones=None if zones is None else store.outlines(zones), **tables
        )
        notes = [f"{part.source}: {note}" for _, part in self.each_part() for note in part.notes]
        return replace(records, notes=(*notes, *self.notes, *records.notes))


def plan_import(
    files: Sequence[Path], study: Path, options_for: Callable[[Path], Options], memory: Path | None = None
) -> Plan:
    """Read the files as the study's earlier ones were read, unless the options say otherwise."""
    journal.settle(study)
    return read_all(Plan(study, list(files), memory=Memory.read(memory or study / MEMORY)), options_for)


def import_files(
    files: Sequence[Path | str], study: Path | str, options: Options | None = None, *, overwrite: bool = False
) -> Plan:
    """Add files, folders or zips to a study folder, which is made if need be."""
    with tempfile.TemporaryDirectory() as scratch:
        plan = plan_import(
            data_files(map(Path, files), Path(scratch)), Path(study), lambda _: options or Options()
        )
        plan.save(overwrite)
    return plan


def read_files(
    files: Sequence[Path | str],
    known: pd.DataFrame,
    memory: Path | None,
    options: Options | None = None,
    *,
    pumps: pd.DataFrame | None = None,
    remember: Path | None = None,
) -> Records:
    """Files as they come, as an update of a run that has these wells and pumps.

    `memory` is the run's copy of its study's `imports.json`, and `remember` is where to write its successor.
    Nobody may be there to answer, so rows in doubt are left out and noted unless the options say otherwise.
    """
    given = options or Options()
    given = replace(given, doubts=given.doubts or "drop")
    with tempfile.TemporaryDirectory() as scratch:
        paths, study = data_files(map(Path, files), Path(scratch)), Path(scratch, "study")
        places = {"wells": known.reset_index(), "pumps": None if pumps is None else pumps.reset_index()}
        plan = read_all(
            Plan(study, paths, memory=Memory.read(memory or study / MEMORY), _stored=places), lambda _: given
        )
    records = plan.records(known)
    if remember:
        plan.remember(remember)
    return records
