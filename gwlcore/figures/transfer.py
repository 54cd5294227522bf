"""Selective transfer: whom it helps, harms and rescues, how its gate behaves, and the short record."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.per_well import columns_chart, paired_chart
from gwlcore.figures.scales import Classes
from gwlcore.models.transfer import FACTS
from gwlcore.models.transfer.outcomes import OUTCOMES
from gwlcore.study.study import Study
from gwlcore.views.papers.transfer import (
    POLICIES,
    readable,
)
from gwlcore.views.text import counted

OUTCOME_COLOURS = (theme.FORECAST, theme.GREEN, theme.YELLOW, theme.RED, theme.SCENARIO, theme.OBSERVED)
SCALE = Classes("Against no transfer", dict(zip(OUTCOMES, OUTCOME_COLOURS, strict=True)), "Not compared")
SHORT = {
    "No change": ("persistence_rmse_m", theme.MUTED),
    "Its own record alone": ("never_rmse_m", theme.BACKTEST),
    "With transfer": ("always_rmse_m", theme.FORECAST),
}


def short_chart(short: pd.DataFrame) -> go.Figure:
    medians = pd.DataFrame(
        {name: short.groupby("record_years")[column].median() for name, (column, _) in SHORT.items()}
    )
    medians = medians.rename(lambda years: counted(years, "year")).rename_axis("Length of record")
    return columns_chart(medians, "RMSE (m)", {name: colour for name, (_, colour) in SHORT.items()}, ".2f")


def outcome_map(study: Study, chosen: pd.DataFrame) -> WellMap:
    """From one policy's rows, by `well_id`."""
    details = readable(chosen[["record_years", "rmse_m", "never_rmse_m"]])
    return WellMap(study.wells[["lon", "lat"]], chosen["outcome"], SCALE, details, study.zones)


def errors_chart(chosen: pd.DataFrame, selected: str | None) -> go.Figure:
    names = {"never_rmse_m": "RMSE without transfer (m)", "rmse_m": "Change with this policy"}
    return paired_chart(chosen[list(names)].rename(columns=names), SCALE.colours(chosen["outcome"]), selected)


def recurrence_chart(counts: pd.DataFrame) -> go.Figure:
    colours = {name: theme.MUTED if name == POLICIES["always"] else theme.FORECAST for name in counts}
    return columns_chart(counts, "Wells", colours, ",")


def weights_chart(weights: pd.Series) -> go.Figure:
    counts, edges = np.histogram(weights, 25, (0, 1))
    figure = theme.blank_chart("Weight on transfer", "Forecasts", 320, bargap=0.05)
    figure.add_bar(x=edges[:-1] + 0.02, y=counts / counts.sum(), name="", marker_color=FACTS.colour)
    return figure.update_xaxes(tickformat=".0%", range=[0, 1]).update_yaxes(tickformat=".0%")


def well_weights_chart(weights: pd.DataFrame) -> go.Figure:
    figure = theme.blank_chart("Day of the forecast", "Weight on transfer", 320)
    figure.add_scatter(x=weights["origin"], y=weights["weight"], name="", line_color=FACTS.colour)
    return figure.update_yaxes(tickformat=".0%", range=[0, 1.02])
