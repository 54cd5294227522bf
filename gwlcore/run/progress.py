"""How far a training has come, shared between its process and whoever watches."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from gwlcore.run.disk import write_json

PROGRESS = "progress.json"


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
        """For the model in training, at its pace so far; None until there is a pace to go by."""
        if self.model_share < 0.03:
            return None
        return (time.time() - self.model_started) * (1 - self.model_share) / self.model_share

    def save(self, run: Path) -> None:
        # Windows cannot replace a file that a page is reading, and the next save follows soon.
        with suppress(PermissionError):
            write_json(run / PROGRESS, asdict(self))


def read_progress(run: Path) -> Progress | None:
    """The state of the run's latest training, if it has had one."""
    try:
        return Progress(**json.loads((run / PROGRESS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
