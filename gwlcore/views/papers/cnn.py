"""The CNN from weather alone, in words and tables."""

from __future__ import annotations

import pandas as pd

from gwlcore.views.text import counted, share_of_wells

LEAST_NSE, LEAST_R2 = 0.6, 0.7
SETTINGS = {
    "window_months": "Months of weather",
    "filters": "Filters",
    "dense": "Dense units",
    "batch_size": "Batch size",
}
CHANGES = {
    "regression": "Gap filled from similar wells",
    "pchip": "Gap interpolated",
    "dropped": "Left out: it precedes a shift",
    "moved": "Moved: it precedes a shift",
}


def passes(wells: pd.DataFrame, run: str = "test") -> pd.Series:
    """The paper's mark of an acceptable fit, for the `test` run or the `sinusoid`'s."""
    return (wells[f"{run}_nse"] > LEAST_NSE) & (wells[f"{run}_r2"] > LEAST_R2)


def passing_finding(wells: pd.DataFrame) -> str:
    return f"Weather alone explains the levels at {share_of_wells(passes(wells).sum(), wells['test_nse'].count())}"


def repairs_finding(repairs: pd.DataFrame) -> str:
    shifts = repairs["size_m"].count()
    return f"For training, {counted(len(repairs) - shifts, 'gap')} filled and {counted(shifts, 'shift')} taken out"


def repairs_table(repairs: pd.DataFrame) -> pd.DataFrame:
    """Shifts first, since they are the ones to check."""
    names = {"well_id": "Well", "from": "From", "to": "To", "change": "Change", "size_m": "Shift (m)"}
    shown = repairs.assign(change=repairs["change"].map(CHANGES)).sort_values("size_m", kind="stable")
    return shown[list(names)].rename(columns=names)
