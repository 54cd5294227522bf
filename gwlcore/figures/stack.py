"""The stack up close: its weights, its inputs and its residuals, from the tables that it stores."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import ndtr

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.scales import Ramp
from gwlcore.figures.text import plotly_text
from gwlcore.models.stack import FACTS
from gwlcore.study.study import Study
from gwlcore.views.papers.stack import MEMBERS

COLOUR = FACTS.colour


def weights_chart(weights: pd.DataFrame, height: int = 280) -> go.Figure:
    figure = theme.blank_chart("Weight", "", height, showlegend=False)
    figure.add_bar(
        x=weights["weight"], y=weights["member"].map(MEMBERS), orientation="h", marker_color=COLOUR
    )
    figure.add_vline(1 / len(weights), line={"color": theme.OBSERVED, "dash": "dash", "width": 1})
    figure.update_traces(hovertemplate="%{y}: %{x:.0%}<extra></extra>")
    return figure.update_xaxes(tickformat=".0%").update_yaxes(autorange="reversed")


def residual_chart(residuals: pd.Series, height: int = 340) -> go.Figure:
    """A histogram, under the normal curve of the same mean and deviation."""
    counts, edges = np.histogram(residuals, 50)
    middles = (edges[1:] + edges[:-1]) / 2
    normal = len(residuals) * np.diff(ndtr((edges - residuals.mean()) / (residuals.std() or 1)))
    figure = theme.blank_chart("Forecast minus reading (m)", "Forecasts", height, bargap=0.05)
    figure.add_bar(x=middles, y=counts, marker_color=COLOUR, name="Residuals")
    figure.add_scatter(x=middles, y=normal, mode="lines", line_color=theme.OBSERVED, name="Normal curve")
    return figure.update_traces(hovertemplate="%{y:.0f} near %{x:.2f} m")


def residual_map(study: Study, residuals: pd.DataFrame) -> WellMap:
    bias = residuals.groupby("well_id", observed=True)["residual_m"].mean().rename("Mean residual (m)")
    ramp = Ramp.of("Forecast minus reading (m)", bias, theme.LOW_TO_HIGH, centred=True)
    return WellMap(study.wells, bias, ramp, zones=study.zones)


def information_chart(inputs: pd.DataFrame) -> go.Figure:
    figure = theme.blank_chart("Mutual information with the change of level (nats)", "", _height(len(inputs)))
    rows = inputs.sort_values("mutual_information").assign(label=inputs["input"].map(plotly_text))
    for kept, name, colour in ((True, "Kept", COLOUR), (False, "Dropped", theme.MUTED)):
        bars = rows[rows["kept"] == kept]
        figure.add_bar(
            x=bars["mutual_information"],
            y=bars["label"],
            orientation="h",
            name=name,
            marker_color=colour,
            text=bars["reason"].map(plotly_text),
            textposition="outside",
            textfont_size=11,
            cliponaxis=False,
            hovertemplate="%{y}: %{x:.3f}",
        )
    return figure.update_layout(barmode="overlay").update_yaxes(categoryarray=rows["label"], dtick=1)


def correlation_chart(correlation: pd.DataFrame) -> go.Figure:
    names = correlation["input"].unique()
    matrix = correlation.pivot(index="input", columns="other", values="r").reindex(index=names, columns=names)
    labels = [plotly_text(name) for name in names]
    figure = theme.blank_chart("", "", _height(len(names)))
    figure.add_heatmap(
        z=matrix,
        x=labels,
        y=labels,
        zmin=-1,
        zmax=1,
        colorscale=list(theme.LOW_TO_HIGH),
        colorbar={"title": "r", "thickness": 10},
        hovertemplate="%{y} and %{x}: %{z:.2f}<extra></extra>",
        xgap=1,
        ygap=1,
    )
    figure.update_xaxes(tickangle=-45, dtick=1, tickfont_size=11)
    return figure.update_yaxes(autorange="reversed", showgrid=False, dtick=1, tickfont_size=11)


def _height(inputs: int) -> int:
    return 200 + 18 * inputs
