"""The stack's members and residuals, in words."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.models.stack import FACTS
from gwlcore.views.display import amount, length

MEMBERS = {FACTS.name: "The stack"} | dict(FACTS.members)
NORMAL_ABOVE_P = 0.05


def scores_finding(scores: pd.DataFrame) -> str:
    errors = scores.set_index("member")["rmse_m"].dropna()
    if len(errors) < 2 or not errors.min():
        return "The stack and its members"
    best = errors.drop(FACTS.name).idxmin()
    gain = 1 - errors[FACTS.name] / errors[best]
    return f"Its RMSE is {abs(gain):.1%} {'below' if gain >= 0 else 'above'} that of its best member"


def residual_finding(check: pd.Series) -> tuple[str, str]:
    """A title and its evidence, from a row of `residual_checks`."""
    p, low, high = check["shapiro_p"], length(check["low95_m"]), amount(check["high95_m"])
    evidence = f"Their mean is {amount(check['mean_m'])}, and 95% lie between {low} and {high}."
    if np.isnan(p):
        return "Too few residuals to test", evidence
    title = "The residuals look normal" if p > NORMAL_ABOVE_P else "The residuals are not normal"
    return title, f"{evidence} Shapiro-Wilk p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}."
