"""Plans replayed in simulated plains that are of no fitted form: `python -m benchmarks.plans [PLAINS]`."""

from __future__ import annotations

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.replayed_plains import ZONES, Plain
from gwlcore.run.training import train
from gwlcore.scenario.opening import open_response
from gwlcore.scenario.plan import Plan, make_plan
from gwlcore.scenario.whatif import WhatIf

USUAL = Plain(storativity=4e-4, resistance_days=4e5, noise_m=0.07)
KINDS = {
    "steady": replace(USUAL, unmetered=0, follows_rain=0),
    "steady, short record": replace(USUAL, unmetered=0, follows_rain=0, years=6),
    "steady, following the rain": replace(USUAL, unmetered=0),
    "growing": replace(USUAL, course=(1, 1.5), earlier=0.6),
    "steady, from storage that runs out": replace(USUAL, earlier=0.3, resistance_days=3e6, compaction=10),
}
CONFIDENCES = (0.8, 0.95)
LEVELS = {"floor": "threshold", "assured": "assured"}
FIRST_SEED = 200
"""The method was developed on lower seeds."""
RISE_M = 0.5
"""Thresholds lie this far above each deep well's lowest level of the last year."""


def held(plain: Plain, plan: Plan, runs: int = 30) -> pd.DataFrame:
    """For each well that the plan says it has met: the share of replays in which it stays above its `floor` all
    through the last year, and above its `assured` level."""
    scenario, wells = plan.scenario, plan.wells
    share = np.minimum(np.arange(1, scenario.years + 1) / scenario.phase_in, 1)
    cuts = 100 - pd.Series(dict(scenario.plan), dtype=float).reindex(ZONES, fill_value=100)
    assert set(dict(scenario.plan)) <= set(ZONES)
    lowest = plain.replay(pd.DataFrame(100 - np.outer(share, cuts), columns=ZONES), runs)[..., -12:].min(
        axis=-1
    )
    shares = {
        name: (lowest >= wells[f"{column}_m"].to_numpy()).mean(axis=0) for name, column in LEVELS.items()
    }
    return pd.DataFrame(shares)[wells["outcome"] == "met"]


def plans(plain: Plain, whatif: WhatIf) -> list[dict[str, object]]:
    last_low = whatif.study.observed[:, -12:].min(axis=1)
    wells = whatif.study.wells
    thresholds = pd.DataFrame({"warning_level_m": last_low + RISE_M}, wells.index)[wells["aquifer"] == "deep"]
    goals = {
        "lowest": {"thresholds": None},
        "thresholds": {"thresholds": thresholds},
        "thresholds, phased": {"thresholds": thresholds, "years": 10, "phase_in": 5},
    }
    rows = []
    for goal, options in goals.items():
        for confidence in CONFIDENCES:
            plan = make_plan(whatif, confidence=confidence, **options)
            shares = held(plain, plan)
            rows.append(
                {
                    "goal": goal,
                    "confidence": confidence,
                    "cut": plan.cut,
                    "wells": len(shares),
                    **shares.mean(),
                }
            )
    return rows


def main(plains: int = 2) -> None:
    rows = []
    for kind, plain in KINDS.items():
        for seeded in (replace(plain, seed=seed) for seed in range(FIRST_SEED, FIRST_SEED + plains)):
            with tempfile.TemporaryDirectory() as folder:
                run = train(seeded.write(Path(folder, "study")), Path(folder, "run"), effort="quick")
                rows += [{"kind": kind, **row} for row in plans(seeded, open_response(run))]
    table = pd.DataFrame(rows)
    print("The share of replays that stay above the floor, and above the assured level:")
    print(
        table.pivot_table(list(LEVELS), ["kind", "goal"], "confidence", sort=False, margins=True)
        .round(2)
        .to_string()
    )
    print("The cut that the goal `lowest` asks for:")
    print(table.query("goal == 'lowest'").groupby("kind")["cut"].agg(["min", "max"]).round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
