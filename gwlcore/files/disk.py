"""Writes that either land whole or leave things as they were."""

from __future__ import annotations

import json
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

PARTIAL = ".partial-"
ATTEMPTS, PAUSE_S = 50, 0.1


@contextmanager
def landing(target: Path) -> Iterator[Path]:
    """A path to write a file or folder at, which replaces `target` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft, old = (target.with_name(f"{PARTIAL}{uuid4().hex[:8]}{target.suffix}") for _ in range(2))
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            move(target, old)
        move(draft, target)
    finally:
        if old.exists() and not target.exists():
            move(old, target)
        remove(draft)
        remove(old)


def move(source: Path, target: Path) -> None:
    """Windows refuses while a page or a virus scanner has one of the files open, which soon passes."""
    for _ in range(ATTEMPTS - 1):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(PAUSE_S)
    source.replace(target)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def crc_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def unused_folder(parent: Path, name: str, joint: str = "-") -> Path:
    """With a number after the name, if that is taken."""
    names = (name if number == 1 else f"{name}{joint}{number}" for number in count(1))
    return next(parent / free for free in names if not (parent / free).exists())


def write_json(path: Path, content: Any) -> None:
    with landing(path) as draft:
        draft.write_text(json.dumps(content, indent=2), encoding="utf-8")
