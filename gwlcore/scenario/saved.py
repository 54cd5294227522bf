"""Named scenarios, kept with the run."""

from __future__ import annotations

import json
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from gwlcore.errors import InputError
from gwlcore.files.disk import write_json
from gwlcore.scenario.scenario import Scenario

LONGEST_NAME = 80


def save_scenario(run_folder: Path, name: str, scenario: Scenario) -> None:
    """Replaces a scenario of the same name."""
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise InputError(f"Give the scenario a name of 1 to {LONGEST_NAME} characters.")
    try:
        write_json(_path(run_folder, name), {"name": name.strip(), **asdict(scenario)})
    except OSError as error:
        raise InputError(f"The scenario cannot be saved in {run_folder} ({error.strerror}).") from error


def saved_scenarios(run_folder: Path) -> dict[str, Scenario]:
    """By name, in order."""
    return dict(sorted(map(_read, (run_folder / "scenarios").glob("[!.]*.json")), key=lambda pair: pair[0]))


def delete_scenario(run_folder: Path, name: str) -> None:
    _path(run_folder, name).unlink(missing_ok=True)


def _path(run_folder: Path, name: str) -> Path:
    # A name may hold anything, and a file name may not.
    return run_folder / "scenarios" / f"{sha256(name.strip().encode()).hexdigest()[:16]}.json"


def _read(path: Path) -> tuple[str, Scenario]:
    try:
        saved = json.loads(path.read_bytes())
        plan = tuple((str(zone), float(share)) for zone, share in saved["plan"])
        settings = float(saved["diversion"]), float(saved["pumping"]), tuple(map(str, saved["zones"]))
        return str(saved["name"]), Scenario(*settings, plan, int(saved["years"]))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Delete it, and save the scenario again.") from error
