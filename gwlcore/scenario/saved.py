"""Named scenarios, kept with the run."""

from __future__ import annotations

import json
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from gwlcore.errors import InputError
from gwlcore.files.disk import write_json
from gwlcore.forcing.pumping import Change
from gwlcore.scenario.scenario import Scenario

LONGEST_NAME = 80


def save_scenario(run_folder: Path, name: str, scenario: Scenario) -> None:
    """A scenario of the same name is replaced, and joins the deleted ones."""
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise InputError(f"Give the scenario a name of 1 to {LONGEST_NAME} characters.")
    path = _path(run_folder, name)
    try:
        if path.exists():
            _deleted(path).parent.mkdir(exist_ok=True)
            _deleted(path).write_bytes(path.read_bytes())
        write_json(path, {"name": name.strip(), **asdict(scenario)})
    except OSError as error:
        raise _unwritable(run_folder, error) from error


def saved_scenarios(run_folder: Path) -> dict[str, Scenario]:
    """By name, in order."""
    return _read_all(run_folder / "scenarios")


def deleted_scenarios(run_folder: Path) -> dict[str, Scenario]:
    """Those that `restore_scenario` can bring back: of each name, the last that was deleted or replaced."""
    return _read_all(run_folder / "scenarios" / "deleted")


def delete_scenario(run_folder: Path, name: str) -> None:
    path = _path(run_folder, name)
    try:
        if path.exists():
            _deleted(path).parent.mkdir(exist_ok=True)
            path.replace(_deleted(path))
    except OSError as error:
        raise _unwritable(run_folder, error) from error


def restore_scenario(run_folder: Path, name: str) -> None:
    """Undo a deletion or a replacement. A scenario that now has the name takes its place among the deleted."""
    path = _path(run_folder, name)
    if _deleted(path).exists():
        replacing = path.exists()
        save_scenario(run_folder, *_read(_deleted(path)))
        if not replacing:
            _deleted(path).unlink()


def _path(run_folder: Path, name: str) -> Path:
    # A name may hold anything, and a file name may not.
    return run_folder / "scenarios" / f"{sha256(name.strip().encode()).hexdigest()[:16]}.json"


def _deleted(path: Path) -> Path:
    return path.parent / "deleted" / path.name


def _unwritable(run_folder: Path, error: OSError) -> InputError:
    return InputError(f"Scenarios cannot be changed in {run_folder} ({error.strerror}).")


def _read_all(folder: Path) -> dict[str, Scenario]:
    return dict(sorted(map(_read, folder.glob("[!.]*.json")), key=lambda pair: pair[0]))


def _read(path: Path) -> tuple[str, Scenario]:
    """An edit that the file does not name is not made."""
    try:
        saved = json.loads(path.read_bytes())
        name, changes = str(saved.pop("name")), tuple(Change(**row) for row in saved.pop("changes", ()))
        return name, Scenario(**saved, changes=changes)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Delete it, and save the scenario again.") from error
