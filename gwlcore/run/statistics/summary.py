"""A run's scores in a few numbers."""

from __future__ import annotations

import pandas as pd

from gwlcore.models.registry import PERSISTENCE
from gwlcore.run.folder import Run

SEASON_DAYS = 84


def default_lead(run: Run) -> int:
    """The lead of pages, exports and summaries: a season ahead, or less where that cannot be scored."""
    season = min(run.study.timeline.steps(SEASON_DAYS), run.settings.horizon)
    return min(season, longest_lead(run)) if PERSISTENCE in run.models() else season


def longest_lead(run: Run) -> int:
    """The longest lead at which the test period gives most wells an NSE."""
    scored = (
        run.table("skill", PERSISTENCE, ["lead", "nse"], weather="unknown").groupby("lead")["nse"].count()
    )
    return int(scored.index[scored > scored.max() / 2].max()) if scored.any() else 1


def headline_scores(run: Run) -> tuple[int, pd.DataFrame]:
    """The default lead, and each model's scores there, over the wells that it forecasts."""
    lead = default_lead(run)
    skill = pd.concat(run.skill(model, lead=lead) for model in run.models(members=False))
    inside = {name: skill[name] * skill["n"] for name in ("coverage80", "coverage95")}
    groups = skill.assign(**inside).groupby(["model", "weather"], sort=False)
    table = groups.agg(wells=("n", "size"), nse=("nse", "median"), rmse_m=("rmse_m", "median"))
    if ((scored := groups["nse"].count()) < table["wells"]).any():
        table.insert(1, "wells_with_nse", scored)
    return lead, table.join(groups[list(inside)].sum().div(groups["n"].sum(), axis=0)).reset_index()
