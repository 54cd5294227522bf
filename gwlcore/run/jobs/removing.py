"""Removing one of the dashboard's runs, so that it can be brought back."""

from __future__ import annotations

from pathlib import Path

from gwlcore.errors import InputError
from gwlcore.files.disk import remove, unused_folder
from gwlcore.run.jobs.background import data_directory, stored_runs
from gwlcore.run.storage.layout import MANIFEST, locked


def is_removable(run: Path) -> bool:
    """A run in a folder of the user's own choosing is the user's to delete."""
    return run.resolve() in (path.resolve() for path in stored_runs())


def remove_run(run: Path) -> Path:
    """Move the run among the removed ones, and return where it is now."""
    if not is_removable(run):
        raise InputError(f"{run} is not one of the dashboard's own runs. Delete its folder yourself.")
    with locked(run):  # Only to see that nobody is writing: Windows cannot move a folder with an open lock.
        pass
    return _move(run, data_directory() / "removed runs")


def removed_runs() -> list[Path]:
    return sorted(path.parent for path in (data_directory() / "removed runs").glob(f"*/{MANIFEST}"))


def restore_run(run: Path) -> Path:
    return _move(run, data_directory() / "runs")


def delete_removed_runs() -> None:
    for run in removed_runs():
        remove(run)


def _move(run: Path, parent: Path) -> Path:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        return run.rename(unused_folder(parent, run.name))
    except OSError as error:
        raise InputError(
            f"{run} cannot be moved ({error.strerror}). If it is open, start the dashboard again on another run."
        ) from error
