"""Whether the backtest's chances of a low level came true as often as they said."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.evaluation.status import Reference
from gwlcore.run.statistics.residuals import readings, targets
from gwlcore.views.skill import Skill

LOW_PERCENTILE = 25
"""Low, as on the Network map."""
EDGES = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1])
"""Finer near 0 and 1, where most chances lie."""
FEWEST_FORECASTS = 30
"""With fewer, a point's share would be off by ten points or more by chance alone."""
CLOSE = 0.1


def reliability(skill: Skill) -> tuple[pd.DataFrame, int]:
    """The `reliability_table` of a sample of the wells, and how many of them it rests on."""
    study, wells = skill.study, skill.book.sample(skill.only)
    months = study.dates.month.to_numpy().take(targets(study, skill.lead), mode="clip")
    limits = Reference.of(study, wells, (LOW_PERCENTILE,)).limits[:, months - 1, 0]
    chances = skill.book.run.results(skill.model).chance_below(skill.weather, wells, skill.lead, limits)
    observed = readings(study, skill.lead, wells)
    scored = np.isfinite(chances + observed + limits)
    return reliability_table(chances[scored], (observed < limits)[scored]), int(scored.any(axis=1).sum())


def reliability_table(chances: np.ndarray, happened: np.ndarray) -> pd.DataFrame:
    """For each range of chances with enough `forecasts`: their mean `chance`, and the share that `happened`."""
    groups = pd.DataFrame({"chance": chances, "happened": happened}).groupby(
        np.digitize(chances, EDGES[1:-1])
    )
    table = groups.mean().assign(forecasts=groups.size())
    return table[table["forecasts"] >= FEWEST_FORECASTS].reset_index(drop=True)


def reliability_finding(table: pd.DataFrame) -> str:
    """Rare chances stray furthest, as they rest on a few spells of weather. So points count by their forecasts."""
    gaps = (table["happened"] - table["chance"]).abs()
    most = np.quantile(gaps, 0.9, weights=table["forecasts"], method="inverted_cdf")
    if most <= CLOSE:
        points = max(np.ceil(100 * most), 2)
        return f"Wells were low about as often as forecast: mostly within {points:.0f} percentage points"
    chance, happened = table.loc[(gaps * table["forecasts"])[gaps > CLOSE].idxmax(), ["chance", "happened"]]
    return f"Where the chance of being low was put at {chance:.0%}, wells were low {happened:.0%} of the time"
