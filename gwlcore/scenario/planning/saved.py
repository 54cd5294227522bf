"""Saved plans. Each is a saved scenario, and the goal that it was made for is kept beside the thresholds."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path

from gwlcore.errors import InputError
from gwlcore.files.disk import write_json
from gwlcore.scenario.planning.floors import Goal
from gwlcore.scenario.saved import save_scenario, saved_scenarios
from gwlcore.scenario.scenario import Scenario


def save_plan(run_folder: Path, name: str, scenario: Scenario, goal: Goal) -> None:
    save_scenario(run_folder, name, scenario)
    try:
        write_json(_path(run_folder, name, scenario), asdict(goal))
    except OSError as error:
        raise InputError(f"The plan's goal cannot be saved in {run_folder} ({error.strerror}).") from error


def saved_plans(run_folder: Path) -> dict[str, Scenario]:
    """By name: the saved scenarios that are quotas and nothing else."""
    return {
        name: scenario
        for name, scenario in saved_scenarios(run_folder).items()
        if scenario.plan and replace(scenario, plan=(), years=0, phase_in=1) == Scenario()
    }


def saved_goal(run_folder: Path, name: str, scenario: Scenario) -> Goal | None:
    """None if it was not kept, or cannot be read. The quotas can still be judged by any other."""
    with suppress(OSError, ValueError, TypeError):
        return Goal(**json.loads(_path(run_folder, name, scenario).read_bytes()))
    return None


def _path(run_folder: Path, name: str, scenario: Scenario) -> Path:
    # Named after the quotas too, so that a replaced plan that is restored finds its own goal again.
    content = json.dumps(
        [name.strip(), scenario.years, [[zone, float(share)] for zone, share in scenario.plan]]
    )
    return run_folder / "plans" / f"goal-{sha256(content.encode()).hexdigest()[:16]}.json"
