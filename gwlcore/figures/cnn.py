"""The CNN from weather alone: where it works, what the search chose, and what was repaired for it."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.per_well import band_chart, columns_chart
from gwlcore.figures.skill import metric_scale
from gwlcore.models.cnn import FACTS
from gwlcore.study.study import Study
from gwlcore.views.papers.cnn import (
    SETTINGS,
)
from gwlcore.views.skill import SCORES, metric_label


def simulation_map(study: Study, wells: pd.DataFrame, metric: str) -> WellMap:
    values, label = wells[f"test_{metric}"], metric_label(metric)
    details = pd.DataFrame(
        {
            label.replace(SCORES[metric].title, "Sinusoid baseline"): wells[f"sinusoid_{metric}"],
            "Months of weather": wells["window_months"],
        }
    )
    return WellMap(
        study.wells[["lon", "lat"]], values.rename(label), metric_scale(metric, values), details, study.zones
    )


def settings_chart(wells: pd.DataFrame, setting: str) -> go.Figure:
    counts = wells[setting].value_counts().sort_index().rename_axis(SETTINGS[setting]).to_frame("Wells")
    return columns_chart(counts, "Wells", {"Wells": FACTS.colour}, ",")


def run_chart(run: pd.DataFrame) -> go.Figure:
    half = 1.96 * run["dropout_sd_m"]
    banded = run.assign(low95_m=run["level_m"] - half, high95_m=run["level_m"] + half)
    figure = band_chart(banded, FACTS.name, ("CNN", "95% range under dropout"))
    line = {"color": theme.FORECAST, "width": 1.4, "dash": "dash"}
    return figure.add_scatter(
        x=run["date"], y=run["sinusoid_m"], name="Sinusoid baseline", mode="lines", line=line
    )
