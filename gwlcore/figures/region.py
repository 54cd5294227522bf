"""The regional index and the storage that it implies, year by year."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.text import plotly_text
from gwlcore.views.region import Region

COLOURS = (theme.FORECAST, theme.BACKTEST, theme.GREEN, theme.SCENARIO)


def region_chart(region: Region, height: int = 340) -> go.Figure:
    """A line and a band for each aquifer, over a strip with the number of wells behind each year."""
    figure = _by_year(region, "Change in level (m)", height).update_layout(
        yaxis={"domain": [0.22, 1], "hoverformat": "+.2f"},
        yaxis2={"domain": [0, 0.15], "title": "Wells", "nticks": 2, "rangemode": "tozero", "showgrid": False},
        xaxis_anchor="y2",
        barmode="stack",
        showlegend=len(region.aquifers) > 1,
    )
    for (name, rows), colour in zip(region.lines().items(), COLOURS, strict=False):
        label = plotly_text(name)
        figure.add_traces(_line(rows, ["change_m", "change_low_m", "change_high_m"], label, colour))
        bars = {"marker_color": theme.faded(colour, 0.45), "hovertemplate": "Wells: %{y:,}<extra></extra>"}
        figure.add_bar(
            x=rows["year"], y=rows["wells"], yaxis="y2", legendgroup=label, showlegend=False, **bars
        )
    return figure


def storage_chart(region: Region, height: int = 340) -> go.Figure:
    """For a single aquifer, beside the satellite's series if the study has one."""
    figure = _by_year(region, "Change in storage (mm)", height).update_yaxes(hoverformat="+,.0f")
    columns = ["storage_mm", "storage_low_mm", "storage_high_mm"]
    figure.add_traces(_line(region.rows, columns, "From the wells", theme.FORECAST))
    if satellite := region.satellite_line():
        name, means = satellite
        line = {"color": theme.BACKTEST, "dash": "dot"}
        figure.add_scatter(x=means.index, y=means, name=plotly_text(name), line=line, marker_size=4)
    return figure.update_layout(showlegend=satellite is not None)


def _by_year(region: Region, title: str, height: int) -> go.Figure:
    years = int(np.ptp(region.rows["year"])) + 1 if len(region.rows) else 1
    every = next((count for count in (1, 2, 5, 10, 20) if years <= 8 * count), 50)
    figure = theme.blank_chart(y=title, height=height, hovermode="x unified")
    return figure.update_xaxes(tickformat="d", dtick=every, tick0=2000)


def _line(rows: pd.DataFrame, columns: list[str], name: str, colour: str) -> list[dict[str, Any]]:
    years, (middle, low, high) = rows["year"].to_numpy(), rows[columns].to_numpy(float).T
    band = {"fill": "toself", "fillcolor": theme.faded(colour, 0.15), "line": {"width": 0}, "mode": "lines"}
    band |= {"x": np.r_[years, years[::-1]], "y": np.r_[low, high[::-1]], "hoverinfo": "skip"}
    line = {
        "x": years,
        "y": middle,
        "mode": "lines+markers",
        "marker": {"size": 4},
        "line": {"color": colour},
    }
    shared = {"type": "scatter", "name": name, "legendgroup": name}
    return [shared | band | {"showlegend": False}, shared | line]
