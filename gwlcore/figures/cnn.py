"""The CNN from weather alone: where it works, what the search chose, and what was repaired for it."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.per_well import band_chart, columns_chart
from gwlcore.figures.skill import metric_label, metric_scale
from gwlcore.figures.text import counted
from gwlcore.models.cnn import FACTS
from gwlcore.study.study import Study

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
    scored = counted(wells["test_nse"].count(), "well")
    return f"Weather alone explains the levels at {passes(wells).sum():,} of {scored}"


def simulation_map(study: Study, wells: pd.DataFrame, metric: str) -> WellMap:
    values, label = wells[f"test_{metric}"], metric_label(metric)
    details = pd.DataFrame(
        {"Sinusoid baseline": wells[f"sinusoid_{metric}"], "Months of weather": wells["window_months"]}
    )
    return WellMap(
        study.wells[["lon", "lat"]], values.rename(label), metric_scale(metric, values), details, study.zones
    )


def settings_chart(wells: pd.DataFrame, setting: str) -> go.Figure:
    counts = wells[setting].value_counts().sort_index().rename_axis(SETTINGS[setting]).to_frame("Wells")
    return columns_chart(counts, "Wells", {"Wells": FACTS.colour}, ",")


def repairs_finding(repairs: pd.DataFrame) -> str:
    shifts = repairs["size_m"].count()
    return f"For training, {counted(len(repairs) - shifts, 'gap')} filled and {counted(shifts, 'shift')} taken out"


def repairs_table(repairs: pd.DataFrame) -> pd.DataFrame:
    """Shifts first, since they are the ones to check."""
    names = {"well_id": "Well", "from": "From", "to": "To", "change": "Change", "size_m": "Shift (m)"}
    shown = repairs.assign(change=repairs["change"].map(CHANGES)).sort_values("size_m", kind="stable")
    return shown[list(names)].rename(columns=names)


def run_chart(run: pd.DataFrame) -> go.Figure:
    half = 1.96 * run["dropout_sd_m"]
    banded = run.assign(low95_m=run["level_m"] - half, high95_m=run["level_m"] + half)
    figure = band_chart(banded, FACTS.name, ("CNN", "95% range under dropout"))
    line = {"color": theme.FORECAST, "width": 1.4, "dash": "dash"}
    return figure.add_scatter(
        x=run["date"], y=run["sinusoid_m"], name="Sinusoid baseline", mode="lines", line=line
    )
