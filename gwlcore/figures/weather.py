"""What each amount of rain would do by a date, and what a drought would do to the network."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.units import on_gauge
from gwlcore.scenario.recovery import LOW_PERCENTILE, Recovery
from gwlcore.views.display import Gauge


def recovery_chart(found: Recovery, gauge: Gauge, height: int = 260) -> go.Figure:
    rows, single = found.table(), len(found.wells) == 1
    outcome, normal = (rows["level_m"], found.limits[0]) if single else (rows["low_pct"], LOW_PERCENTILE)
    figure = theme.blank_chart(
        "Rain by then (mm)", "Level (m)" if single else "Wells low (%)", height, showlegend=True
    )
    line = {"color": theme.SCENARIO, "width": 2}
    figure.add_scatter(x=found.rain_mm, y=outcome, name="With that rain", mode="lines", line=line)
    dashes = {"color": theme.GREEN, "dash": "dash", "width": 1.3}
    figure.add_scatter(
        x=found.rain_mm[[0, -1]], y=[normal] * 2, name="Normal", mode="lines", line=dashes, hoverinfo="skip"
    )
    past = found.past_mm[found.past_mm <= found.rain_mm[-1]]
    figure.add_scatter(
        x=past,
        y=np.interp(past, found.rain_mm, outcome),
        text=past.index.astype(str),
        name="Past years' rain",
        mode="markers",
        marker={"color": theme.OBSERVED, "size": 7, "opacity": 0.7},
        hovertemplate="%{text}: %{x:,.0f} mm<extra></extra>",
    )
    figure.update_xaxes(hoverformat=",.0f").update_yaxes(hoverformat=",.2f" if single else ".0f")
    return on_gauge(figure, gauge) if single else figure.update_yaxes(rangemode="tozero")


def drought_chart(low: pd.DataFrame, step: str, height: int = 300) -> go.Figure:
    """`low` has a row per lead, and the wells expected to be low in the `outlook` and in the `drought`."""
    figure = theme.blank_chart(
        f"{step.capitalize()}s ahead", "Wells expected low", height, hovermode="x unified"
    )
    for name, label, colour in (
        ("outlook", "The outlook", theme.FORECAST),
        ("drought", "The driest year again", theme.SCENARIO),
    ):
        figure.add_scatter(
            x=low.index, y=low[name], name=label, mode="lines", line={"color": colour, "width": 2.4}
        )
    return figure.update_yaxes(rangemode="tozero")
