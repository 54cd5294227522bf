"""Training in a process of its own, which outlives the page that started it."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil
from platformdirs import user_data_path

from gwlcore.run.jobs.progress import Progress, is_training, read_progress
from gwlcore.run.storage.layout import LOG, MANIFEST

NOT_DATA = ("history.json", "imports.json", ".lock")
"""A study's notes on its own changes. An undone change leads back to the run from before it."""


def data_directory() -> Path:
    """Where the dashboard keeps studies and runs. The variable `GWL_HOME` moves it."""
    return Path(os.environ.get("GWL_HOME") or user_data_path("gwl-atlas", appauthor=False))


def run_folder_for(study: Path) -> Path:
    """The dashboard's run for a study as it is now: a changed file gives a new run, never a stale one."""
    digest = hashlib.sha256()
    for path in sorted(path for path in study.iterdir() if path.is_file() and path.name not in NOT_DATA):
        with path.open("rb") as file:
            digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
    return data_directory() / "runs" / f"{run_name(study.resolve().name)}-{digest.hexdigest()[:10]}"


def run_name(source: str) -> str:
    """How the name of a dashboard's run begins, given that of its study or its zip."""
    return re.sub(r"\W+", "-", source)[:40]


def stored_runs() -> list[Path]:
    """The dashboard's runs, newest first."""
    manifests = (data_directory() / "runs").glob(f"*/{MANIFEST}")
    return [path.parent for path in sorted(manifests, key=lambda path: path.stat().st_mtime, reverse=True)]


def start_training(study: Path, run: Path, **options: Any) -> None:
    """Start `gwl train` and return at once, unless the run is in training. `study` may be the run itself."""
    if is_training(run):
        return
    command = ["gwlcore", "train", str(study.resolve()), f"--out={run.resolve()}"]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None]
    run.mkdir(parents=True, exist_ok=True)
    with (run / LOG).open("wb") as log:
        process = start_python(command, log)
    asked = str(options["models"]).split(",") if options.get("models") else []
    Progress(process.pid, process.create_time(), asked=asked).save(run)


def start_python(arguments: list[str], log: IO[bytes] | None = None) -> psutil.Popen:
    """Run a module at a low priority, so that pages come first for the processor.

    With a `log`, it runs apart from the dashboard's console, so that Ctrl+C spares it.
    """
    apart: dict[str, Any]
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
    else:
        apart = {"start_new_session": log is not None}
    command, environment = [sys.executable, "-m", *arguments], os.environ | {"PYTHONIOENCODING": "utf-8"}
    process = psutil.Popen(
        command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, **apart
    )
    if sys.platform != "win32":
        process.nice(max(process.nice(), 5))
    return process


def cancel_training(run: Path) -> None:
    """Stop the run's training. Finished models stay, and training again resumes."""
    progress = read_progress(run)
    if progress and progress.running:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(progress.pid)
            family = [process, *process.children(recursive=True)]
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            psutil.wait_procs(family, timeout=5)
