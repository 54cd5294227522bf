"""How far a training has come, shared between its process and whoever watches."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from gwlcore.files.disk import write_json
from gwlcore.run.storage.layout import PROGRESS

FIRST_PACE, TRUSTED_PACE = 0.03, 0.3
"""Shares of a model's training between which its measured pace takes over from the estimate."""


@dataclass
class Progress:
    pid: int = field(default_factory=os.getpid)
    process_started: float = field(default_factory=lambda: psutil.Process().create_time())
    """With `pid`, tells this process from a later one that was given the same number."""
    finished: bool = False
    model: str = ""
    """The model in training; "" while the study is being read."""
    model_share: float = 0.0
    model_started: float = 0.0
    model_reported: float = 0.0
    """When `model_share` was reached."""
    expected: dict[str, float] = field(default_factory=dict)
    """Seconds that each costly model was expected to take, before any had started."""
    asked: list[str] = field(default_factory=list)
    """The models that were asked for, as in `--models`: what to ask for again to resume."""
    pending: list[str] = field(default_factory=list)
    """Models still to come after this one."""
    done: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Models that the study cannot support, each with a sentence on why."""
    failed: dict[str, str] = field(default_factory=dict)
    error: str = ""
    """Why the whole training stopped."""

    @property
    def running(self) -> bool:
        """False once the training has ended, however it ended."""
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.process_started) < 2
            return not self.finished and same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    @property
    def share(self) -> float:
        """Of the whole training, counting each model alike."""
        return (len(self.done) + self.model_share) / (len(self.done) + 1 + len(self.pending))

    @property
    def seconds_left(self) -> float | None:
        """For the model in training; None if there is nothing to go by, or if it is overdue."""
        total = self.expected.get(self.model, 0.0)
        if self.model_share >= FIRST_PACE:
            measured = (self.model_reported - self.model_started) / self.model_share
            trust = min(self.model_share / TRUSTED_PACE, 1) if total else 1
            total += trust * (measured - total)
        left = self.model_started + total - time.time()
        return left if left > 0 else None

    def save(self, run: Path) -> None:
        # Windows cannot replace a file that a page is reading, and the next save follows soon.
        with suppress(PermissionError):
            write_json(run / PROGRESS, asdict(self))


def in_words(seconds: float) -> str:
    """Such as "about 40 seconds" or "about 3 hours": no more exact than an estimate is."""
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"about {round(seconds / size):,} {unit}"
    return f"about {max(round(seconds / 10) * 10, 5)} seconds"


def read_progress(run: Path) -> Progress | None:
    """The state of the run's latest training, if it has had one."""
    try:
        return Progress(**json.loads((run / PROGRESS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def is_training(run: Path) -> bool:
    progress = read_progress(run)
    return progress is not None and progress.running


def was_stopped(run: Path) -> bool:
    """Whether the run's latest training was cancelled or killed before its end."""
    progress = read_progress(run)
    return progress is not None and not progress.running and (not progress.finished or bool(progress.pending))


def patience(run: Path) -> float:
    """Seconds to wait for the run's lock. An update or an upgrade soon ends, but a training may take hours."""
    progress = read_progress(run)
    return 0 if progress and progress.running and progress.pid != os.getpid() else 600
