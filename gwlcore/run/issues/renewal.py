"""When training again would pay."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.models.registry import BASELINES, ENSEMBLE, model_title
from gwlcore.run.folder import Run
from gwlcore.run.issues.record import live_scores, scored_forecasts, standing_issues
from gwlcore.run.statistics.summary import default_lead
from gwlcore.run.storage.issues import KEPT
from gwlcore.study.words import counted

GROWTH = 0.2
"""A record that is longer by this share, or has this share of new wells, has something to teach."""
FEWEST_ISSUES, FEWEST_FORECASTS = 9, 60
"""Wells share their weather, so less than most of a year's outlooks says little of a model."""
WORSE = 1.15
"""How much larger the error has to be, against the baseline's, than it was in the backtest."""
LEAST_COVERAGE = 0.6


def reasons_to_train(run: Run) -> list[str]:
    """A sentence for each thing that a new training would put right. None means that it can wait."""
    if not (latest := run.latest_issue()) or not latest.records:
        return []
    trained, study, reasons = run.study, run.current_study(), []
    read, now = (np.isfinite(own.observed).sum() for own in (trained, study))
    if now >= (1 + GROWTH) * read:
        reasons.append(f"The run has {now / read - 1:.0%} more readings than its models learned from.")
    if len(joined := np.setdiff1d(study.modelled, trained.modelled)) >= GROWTH * len(trained.modelled):
        reasons.append(f"{counted(len(joined), 'well')} joined after the training, and are not backtested.")
    in_force = [issue for issue in standing_issues(run) if issue.number in latest.records]
    if any(KEPT in issue.remarks for issue in in_force):
        reasons.append(
            "Updates brought drivers, pumps or facts about places that only a new training can use."
        )
    return reasons + _doing_worse(run)


def _doing_worse(run: Run) -> list[str]:
    lead, timeline, issues = default_lead(run), run.study.timeline, standing_issues(run)
    trained_at = max((issue.number for issue in issues if not issue.records), default=0)
    since = run.current_study().dates[-1] - pd.Timedelta(days=366 + lead * timeline.step_days)
    recent = [issue for issue in issues if issue.number >= trained_at and pd.Timestamp(issue.issued) >= since]
    if (
        len(recent) < FEWEST_ISSUES
        or len(scored := scored_forecasts(run, ENSEMBLE, lead, recent)) < FEWEST_FORECASTS
    ):
        return []
    live, reasons = live_scores(scored).iloc[0], []
    if np.isnan(live["mae_m"]):
        return []
    over = f"Over the last year, {counted(lead, timeline.step)} ahead,"
    baseline, wells = live[list(BASELINES)].idxmin(), scored["well_id"].unique()
    tested = [
        run.skill(name, "unknown", lead).set_index("well_id")["mae_m"].reindex(wells)
        for name in (ENSEMBLE, baseline)
    ]
    if live["mae_m"] / live[baseline] > max(1, WORSE * tested[0].mean() / tested[1].mean()):
        reasons.append(
            f"{over} the outlook erred {live['mae_m'] / live[baseline] - 1:.0%} more than "
            f"“{model_title(baseline)}”, which is worse than in its backtest."
        )
    if live["coverage80"] < LEAST_COVERAGE:
        reasons.append(f"{over} the 80% bands held only {live['coverage80']:.0%} of the readings.")
    return reasons
