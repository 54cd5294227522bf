"""Changes to several files of a folder, which land whole or not at all, one at a time, and can be undone.

`history.json` lists the changes. For each file it says how to get the one before: cut it back to its
earlier size, write a short text again, or fetch it from `replaced/`. A change is listed before it is
made and marked once it has landed, so whoever finds one unmarked rolls it back.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

from filelock import FileLock, Timeout

from gwlcore.errors import InputError
from gwlcore.files.disk import crc_of, move, remove, write_json

HISTORY, KEPT, LOCK, DRAFTS = "history.json", "replaced", ".lock", ".drafts"
WAIT_S = 120
BLOCK_BYTES = 1 << 20


@dataclass
class Change:
    when: str
    """Also the name of its folder in `replaced/`."""
    what: str
    files: dict[str, dict[str, Any]]
    """By name: `after`, its checksum or None; and one of `size`, `text` and `kept` if it was there before."""
    landed: bool = False


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Sole use of the folder, which is made if need be. Yields a place for drafts."""
    fresh = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK, timeout=WAIT_S):
            try:
                _roll_back(folder)
                (folder / DRAFTS).mkdir(exist_ok=True)
                yield folder / DRAFTS
            finally:
                remove(folder / DRAFTS)
                _roll_back(folder)
    except Timeout:
        raise InputError(f"{folder} is being changed by another command. Try again when it ends.") from None
    except OSError as error:
        cause = error.strerror or error
        raise InputError(
            f"{folder} cannot be written ({cause}), and is as it was. Free some space, or pick another folder."
        ) from error
    finally:
        if fresh and folder.is_dir() and {path.name for path in folder.iterdir()} <= {LOCK, HISTORY}:
            remove(folder)


def settle(folder: Path) -> None:
    """Before reading: wait for a change that is landing, or roll back one that was killed."""
    try:
        changes = history(folder)
    except InputError:
        return  # Some other file of that name, which is no reason not to read the folder.
    if not all(change.landed for change in changes):
        with locked(folder):
            pass


def commit(folder: Path, what: str, drafts: Mapping[str, Path | None]) -> list[str]:
    """Put each draft in place under its name; None takes that file away. Returns where earlier files went."""
    change = Change(f"{datetime.now():%Y-%m-%d-%H%M%S-%f}", what, {})
    for name, draft in drafts.items():
        old, after = folder / name, _checksum(draft)
        if after == _checksum(old):
            continue
        before: dict[str, Any] = {"kept": True} if old.exists() else {}
        if before and old.suffix in (".json", ".toml") and not old.is_symlink():
            before = {"text": old.read_bytes().decode()}
        elif before and draft and not old.is_symlink() and _begins_with(draft, old):
            before = {"size": old.stat().st_size}
        change.files[name] = {"after": after, **before}
    if not change.files:
        return []
    earlier, kept = history(folder), folder / KEPT / change.when
    _record(folder, [*earlier, change])
    for name, file in change.files.items():
        if "kept" in file:
            kept.mkdir(parents=True, exist_ok=True)
            move(folder / name, kept / name)
        if draft := drafts[name]:
            move(draft, folder / name)
    change.landed = True
    _record(folder, [*earlier, change])
    return [f"The earlier {name} is kept in {kept}." for name, file in change.files.items() if "kept" in file]


def undo(folder: Path | str) -> str:
    """Take back the latest change, and return what it was."""
    folder = Path(folder)
    if not history(folder):
        raise InputError(f"{folder} has no import or removal to undo.")
    with locked(folder):
        changes = history(folder)
        for change in changes[-1:]:
            for name, file in change.files.items():
                if _checksum(folder / name) != file["after"]:
                    raise InputError(
                        f"{name} was edited since, and undoing would lose that. Use `gwl remove`."
                    )
                if "kept" in file and not (folder / KEPT / change.when / name).exists():
                    raise InputError(f"The earlier {name} is no longer in {folder / KEPT / change.when}.")
            change.landed = False
        _record(folder, changes)
    return changes[-1].what if changes else "Nothing"


def history(folder: Path) -> list[Change]:
    """The oldest first."""
    path = folder / HISTORY
    try:
        changes = [Change(**change) for change in json.loads(path.read_bytes())] if path.exists() else []
        # A study may come from someone else, so its history must not lead out of it.
        names = [name for change in changes for name in (change.when, *change.files.keys())]
        if any(name != PureWindowsPath(name).name or name in ("", "..") for name in names):
            raise ValueError("it names a file outside the folder")
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is no list of changes ({error}). Move it away; the tables do not need it."
        ) from error
    return changes


def _roll_back(folder: Path) -> None:
    """It may itself be killed, and run again."""
    changes = history(folder)
    if not changes or changes[-1].landed:
        return
    change = changes.pop()
    kept = folder / KEPT / change.when
    for name, file in change.files.items():
        path = folder / name
        if "kept" in file:
            if os.path.lexists(kept / name) and kept.resolve().is_relative_to(folder.resolve()):
                move(kept / name, path)
        elif path.is_symlink() or _checksum(path) != file.get("after"):
            continue
        elif "size" in file:
            os.truncate(path, file["size"])
        elif "text" in file:
            path.write_text(file["text"], encoding="utf-8", newline="")
        else:
            path.unlink(missing_ok=True)
    for empty in (kept, kept.parent):
        with suppress(OSError):
            empty.rmdir()
    _record(folder, changes)


def _record(folder: Path, changes: list[Change]) -> None:
    write_json(folder / HISTORY, [asdict(change) for change in changes])


def _checksum(path: Path | None) -> str | None:
    return f"{path.stat().st_size}-{crc_of(path):08x}" if path and path.is_file() else None


def _begins_with(path: Path, start: Path) -> bool:
    with path.open("rb") as whole, start.open("rb") as part:
        return all(whole.read(len(block)) == block for block in iter(lambda: part.read(BLOCK_BYTES), b""))
