"""A run's scores in a few numbers."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.models.registry import PERSISTENCE
from gwlcore.run.folder import Run

SEASON_DAYS = 84
SAMPLED_WELLS = 200


def default_lead(run: Run) -> int:
    """The lead of pages, exports and summaries: a season ahead, or the nearest to it that can be scored."""
    season = min(run.study.timeline.steps(SEASON_DAYS), run.settings.horizon)
    leads = scored_leads(run) if PERSISTENCE in run.models() else [season]
    return max((lead for lead in leads if lead <= season), default=leads[0])


def longest_lead(run: Run) -> int:
    return scored_leads(run)[-1]


def scored_leads(run: Run) -> list[int]:
    """Those at which the test period gives most wells an NSE or, if it gives none, any score.

    Where wells are read once or twice a year, only the leads from one reading to another count.
    """
    study, skill = run.study, run.table("skill", PERSISTENCE, ["lead", "n", "nse"], weather="unknown")
    read = np.isfinite(study.observed[study.modelled[:: -(-len(study.modelled) // SAMPLED_WELLS)]])
    counts = skill.groupby("lead")[["nse", "n"]].count()
    pairs = np.array([(read[:, :-lead] & read[:, lead:]).sum() for lead in counts.index])
    scored = counts["nse" if counts["nse"].any() else "n"][pairs >= pairs.max(initial=0) / 20]
    return scored.index[scored > scored.max() / 2].tolist() or [1]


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
