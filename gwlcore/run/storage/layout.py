"""The names in a run folder, and the lock that lets one process at a time write to it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gwlcore.errors import InputError
from gwlcore.files.disk import PARTIAL, remove

FORMAT = 2
MANIFEST, LOCK, LOG, PROGRESS = "manifest.json", ".lock", "training.log", "progress.json"
STUDY, MODELS, RECORDS, ISSUES, CACHE = "study", "models", "records", "issues", "cache"
STATUS, FEATURES = "status.parquet", "features.parquet"
OF_THIS_TRAINING = (MANIFEST, LOG, PROGRESS, STUDY, MODELS, RECORDS, CACHE)
"""All else in a run is the user's, or was issued, and goes on into a new training."""


class BusyError(InputError):
    """Another process is writing to the run."""


@contextmanager
def locked(run: Path, wait_s: float = 0) -> Iterator[None]:
    """Sole right to write to the run, cleared of what a killed writer left."""
    run.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run / LOCK)
    try:
        lock.acquire(timeout=wait_s)
    except Timeout:
        raise BusyError(
            f"{run} is being trained or updated by another process. Wait for it to end."
        ) from None
    try:
        for folder in (run, run / MODELS, run / RECORDS, run / ISSUES):
            for leftover in folder.glob(f"{PARTIAL}*"):
                remove(leftover)
        yield
    finally:
        lock.release()
