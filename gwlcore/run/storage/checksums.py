"""Checksums of a run's files, so that damage is noticed before a number is shown."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from gwlcore.errors import InputError
from gwlcore.files.disk import crc_of, write_json
from gwlcore.study.storage import map_array

CHECKSUMS = "checksums.json"
BLOCK = 1 << 21
"""A larger array has a checksum for each block of this many bytes, so that one well is read without the rest."""


def seal(folder: Path) -> None:
    """Record a checksum for every file."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / CHECKSUMS)
    write_json(folder / CHECKSUMS, {path.relative_to(folder).as_posix(): _sums(path) for path in files})


def fingerprint(folder: Path) -> int:
    """Of a sealed folder: it changes when any of its files does."""
    return _checksum(folder / CHECKSUMS)


class Sealed:
    """A sealed folder. A file is checked when it is asked for: a page needs little of a large run."""

    def __init__(self, folder: Path, remedy: str = "") -> None:
        self.folder, self.remedy = folder, remedy
        try:
            self.sums = self._listed()
        except (OSError, ValueError, TypeError):
            raise self._damaged(CHECKSUMS) from None
        # A lost file must not pass for one that the model never had.
        for name in self.sums:
            if not (folder / name).is_file():
                raise self._damaged(name)

    def path(self, part: str = "") -> Path:
        """This file or folder, or else the whole, once it is seen to be as it was written."""
        for name in self.sums:
            if f"{name}/".startswith(part and f"{part}/"):
                self._check(name)
        return self.folder / part

    def rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        """These rows of a stored array. Only its first block, its last, and those that hold the rows are checked."""
        path = self.folder / name
        size = path.stat().st_size
        self._check(name, [0, (size - 1) // BLOCK])
        array = map_array(path)
        starts = size - array.nbytes + np.asarray(rows, np.int64) * array.strides[0]
        spans = set(
            zip((starts // BLOCK).tolist(), ((starts + array.strides[0] - 1) // BLOCK).tolist(), strict=True)
        )
        blocks = {block for first, last in spans for block in range(first, last + 1)}
        self._check(name, blocks if array.flags.c_contiguous else None)
        return array[rows]

    def _check(self, name: str, blocks: Iterable[int] | None = None) -> None:
        path, expected = self.folder / name, self.sums.get(name)
        if isinstance(expected, list):
            sound = len(expected) == _blocks(path) and all(
                _checksum(path, block) == expected[block]
                for block in (range(len(expected)) if blocks is None else blocks)
            )
        else:
            sound = _checksum(path) == expected
        if not sound:
            if self._listed() != self.sums:
                raise FileNotFoundError(f"A training replaced {self.folder} just now. Try again.")
            raise self._damaged(name)

    def _listed(self) -> dict[str, int | list[int]]:
        return dict(json.loads((self.folder / CHECKSUMS).read_bytes()))

    def _damaged(self, name: str) -> InputError:
        return InputError(f"{self.folder / name} is missing or damaged. {self.remedy}")


def is_sound(folder: Path) -> bool:
    try:
        Sealed(folder).path()
    except InputError:
        return False
    return True


def _sums(path: Path) -> int | list[int]:
    if path.suffix == ".npy" and (blocks := _blocks(path)) > 1:
        return [_checksum(path, block) for block in range(blocks)]
    return _checksum(path)


def _blocks(path: Path) -> int:
    return -(-path.stat().st_size // BLOCK)


def _checksum(path: Path, block: int | None = None) -> int:
    """Of one block, or of the whole file."""
    state = path.stat()
    return _crc(path.absolute(), block, state.st_ino, state.st_size, state.st_mtime_ns)


@lru_cache(1 << 16)
def _crc(path: Path, block: int | None, *_version: int) -> int:
    if block is None:
        return crc_of(path)
    with path.open("rb") as file:
        file.seek(block * BLOCK)
        return zlib.crc32(file.read(BLOCK))
