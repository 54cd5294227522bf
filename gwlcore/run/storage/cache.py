"""The run's `cache` folder: what is slow to work out from its newest records, kept until those change."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from gwlcore.errors import InputError
from gwlcore.files.arrays import Arrays
from gwlcore.files.disk import landing, remove
from gwlcore.run.folder import Run
from gwlcore.run.storage.checksums import fingerprint, is_sound, seal
from gwlcore.run.storage.layout import CACHE
from gwlcore.study.storage import map_array

Stored = TypeVar("Stored")
_LOCKS: dict[Path, RLock] = {}


class _OvertakenError(Exception):
    """An update or a training landed meanwhile, so what was written may mix two states of the run. Or another
    process has written the same folder, which may already have its readers."""


@dataclass(frozen=True)
class Cache:
    """One folder, named after what it is made from. So it is never stale, and never has to replace one that a
    dashboard has mapped, which Windows refuses."""

    name: str
    write: Callable[[Run, Path], None]
    """Fills an empty folder."""
    models: tuple[str, ...] = ()
    """The fits that it rests on."""
    layout: int = 1
    """Raise it when the files change in form or in meaning, so that those stored before are passed over."""

    def is_stored(self, run: Run) -> bool:
        return (run.stored / self._place(run)).is_dir()

    def folder(self, run: Run) -> Path:
        """It is written if it is missing or damaged: into the run or, failing that, a temporary folder."""
        try:
            try:
                return self._filled(run, run.stored)
            except OSError:
                return self._filled(run, Path(_stand_in(run.stored).name))
        except _OvertakenError:
            return self.folder(run)

    def arrays(self, run: Run) -> Arrays:
        """Those of an `array_cache`, mapped."""
        return {path.stem: map_array(path) for path in self.folder(run).glob("*.npy")}

    def _filled(self, run: Run, root: Path) -> Path:
        place = self._place(run)
        with _lock(root / place.parent):
            if not is_sound(root / place):
                # A hidden one is still being written, by another process that has opened the run.
                for other in (root / place).parent.glob("[!.]*"):
                    if other != root / place or not is_sound(other):
                        remove(other)
                with landing(root / place) as draft:
                    draft.mkdir()
                    self.write(run, draft)
                    if self._place(run) != place or is_sound(root / place):
                        raise _OvertakenError
                    seal(draft)
        return root / place

    def _place(self, run: Run) -> Path:
        fits = (f"{fingerprint(run.results(model).folder):08x}" for model in self.models)
        return Path(CACHE, self.name, "-".join([str(self.layout), run.records_version(), *fits]))


class Pinned:
    """A run whose caches are opened one by one, as they are needed. All must be of the same records."""

    def __init__(self, run: Run) -> None:
        self._run, self._version = run, run.records_version()

    @property
    def run(self) -> Run:
        if self._run.records_version() != self._version:
            raise InputError("The run has been updated since this what-if was opened. Open it again.")
        return self._run


def array_cache(name: str, make: Callable[[Run], Arrays], models: tuple[str, ...], layout: int = 1) -> Cache:
    def write(run: Run, folder: Path) -> None:
        for key, values in make(run).items():
            np.save(folder / f"{key}.npy", values, allow_pickle=False)

    return Cache(name, write, models, layout)


def fields_of(stored: object) -> Arrays:
    """A dataclass of arrays, under names that no other class shares."""
    return {f"{type(stored).__name__.lower()}.{name}": values for name, values in vars(stored).items()}


def restored(kind: type[Stored], arrays: Arrays) -> Stored:
    """The inverse of `fields_of`."""
    described: Any = kind
    return kind(*(arrays[f"{kind.__name__.lower()}.{field.name}"] for field in fields(described)))


def _lock(folder: Path) -> RLock:
    """A viewer who asks while another's thread is writing the folder waits for that."""
    return _LOCKS.setdefault(folder, RLock())


@functools.cache
def _stand_in(run: Path) -> TemporaryDirectory[str]:
    """For a run that is read-only. It lasts as long as the process."""
    return TemporaryDirectory(prefix="gwl-", ignore_cleanup_errors=True)
