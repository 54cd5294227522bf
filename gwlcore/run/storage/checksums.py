"""Checksums of a run's files, so that damage is noticed before a number is shown."""

from __future__ import annotations

import json
import zlib
from functools import lru_cache
from pathlib import Path

from gwlcore.errors import InputError
from gwlcore.files.disk import write_json

CHECKSUMS = "checksums.json"


def seal(folder: Path) -> None:
    """Record a checksum for every file."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / CHECKSUMS)
    sums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    write_json(folder / CHECKSUMS, sums)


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
        for name, expected in self.sums.items():
            if f"{name}/".startswith(part and f"{part}/") and _checksum(self.folder / name) != expected:
                if self._listed() != self.sums:
                    raise FileNotFoundError(f"A training replaced {self.folder} just now. Try again.")
                raise self._damaged(name)
        return self.folder / part

    def _listed(self) -> dict[str, int]:
        return dict(json.loads((self.folder / CHECKSUMS).read_bytes()))

    def _damaged(self, name: str) -> InputError:
        return InputError(f"{self.folder / name} is missing or damaged. {self.remedy}")


def is_sound(folder: Path) -> bool:
    try:
        Sealed(folder).path()
    except InputError:
        return False
    return True


def _checksum(path: Path) -> int:
    state = path.stat()
    return _crc(path.absolute(), state.st_ino, state.st_size, state.st_mtime_ns)


@lru_cache(4096)
def _crc(path: Path, *_version: int) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
