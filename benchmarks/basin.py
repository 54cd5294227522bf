"""The basin's answer from `supply` alone against the truth: `python -m benchmarks.basin`."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.replayed_plains import Plain
from gwlcore.scenario.basin.whatif import BasinWhatIf
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.load import load_study
from gwlcore.study.study import Study
from gwlcore.views.basin import BasinAnswer

BASINS = Path(__file__).parents[2] / "shared" / "basins"
PLAINS, FIRST_SEED = 24, 100
"""The method was developed on lower seeds."""


def scores(study: Study, truth: pd.Series) -> pd.DataFrame:
    """By aquifer: the range for no diversion in the last year, whether it `holds` the truth, and its `reach`."""
    ranges = BasinAnswer(BasinWhatIf(replace(study, pumping=None)), Scenario(diversion=0)).ranges
    table = ranges[["effect_low_m", "effect_high_m", "balance_m"]].assign(true_m=truth)
    holds = table["true_m"].between(table["effect_low_m"], table["effect_high_m"])
    return table.assign(holds=holds, reach=table["effect_low_m"] / table["true_m"])


def shared_basin(folder: Path) -> pd.DataFrame:
    study = load_study(folder / "study")
    truth = pd.read_csv(folder / "true_effect_without_diversion.csv", parse_dates=["date"])
    truth = truth[truth["date"].dt.year == truth["date"].dt.year.max()]
    aquifers = pd.Series(aquifer_of(study), study.wells.index)
    return scores(study, truth.groupby(truth["well_id"].map(aquifers))["effect_m"].mean())


def random_plain(seed: int) -> Plain:
    random = np.random.default_rng(seed)
    peak, kept = random.uniform(1, 1.4), random.uniform(0.4, 0.8)
    return Plain(
        course=(1, peak, kept * peak),
        earlier=random.uniform(0.4, 1),
        diverted=peak * (1 - kept) * random.uniform(0.8, 1.6),
        years=int(random.choice([8, 12, 18, 24])),
        wells=40,
        storativity=10 ** random.uniform(-3.4, -2.6),
        compaction=random.choice([1, 4, 10]),
        resistance_days=10 ** random.uniform(5, 6),
        specific_yield=random.uniform(0.04, 0.15),
        unmetered=random.uniform(0, 0.3),
        follows_rain=random.uniform(0, 0.5),
        seed=seed,
    )


def main() -> None:
    print(pd.concat({name: shared_basin(BASINS / name) for name in ("leaky", "clay", "plain")}).round(2))
    tables = []
    for plain in map(random_plain, range(FIRST_SEED, FIRST_SEED + PLAINS)):
        with tempfile.TemporaryDirectory() as folder:
            tables.append(scores(load_study(plain.write(Path(folder))), plain.without_diversion()))
    table = pd.concat(tables).assign(within=lambda rows: rows["reach"] <= 2.5)
    print(table.groupby("aquifer").agg({"holds": ["sum", "size"], "within": "sum", "reach": "median"}))


if __name__ == "__main__":
    main()
