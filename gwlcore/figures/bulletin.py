"""The bulletin's charts."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.evaluation.sgi import DROUGHT
from gwlcore.figures import theme
from gwlcore.figures.hydrograph import dated_trace
from gwlcore.figures.text import plotly_text
from gwlcore.views.bulletin import CASES

FEW_WELLS = 40
"""With more, the axis is that of most wells, and a reading beyond it is a triangle at its edge."""
CASE_LINES = {
    "dry_m": {"color": theme.LOW_TO_HIGH[0], "dash": "dot"},
    "level_m": {"color": theme.FORECAST, "width": 2.5},
    "wet_m": {"color": theme.LOW_TO_HIGH[-1], "dash": "dash"},
}


def index_chart(course: pd.DataFrame) -> go.Figure:
    """Of `Bulletin.course`."""
    figure = theme.blank_chart(y="Standardised Groundwater Index", hovermode="x unified")
    past = course["index"].dropna()
    line = {"color": theme.OBSERVED, "width": 2}
    figure.add_trace(
        dated_trace(past.index, past, "As read", line=line, mode="lines+markers", marker={"size": 3})
    )
    for case in course.columns.intersection(list(CASES)):
        values = pd.concat([past.tail(1), course[case].dropna()])
        figure.add_trace(dated_trace(values.index, values, CASES[case], line=CASE_LINES[case]))
    edge = max(1.5, 1.1 * course.abs().max(axis=None))
    label = {
        "text": "Drought",
        "textposition": "top left",
        "font": {"color": theme.LOW_TO_HIGH[0], "size": 12},
    }
    figure.add_hrect(
        -edge,
        DROUGHT,
        fillcolor=theme.faded(theme.LOW_TO_HIGH[1], 0.15),
        line_width=0,
        layer="below",
        label=label,
    )
    figure.add_hline(0, line={"color": theme.MUTED, "width": 1}, layer="below")
    return figure.update_yaxes(range=[-edge, edge], hoverformat="+.2f")


def misses_chart(scored: pd.DataFrame) -> go.Figure:
    """Each well's latest reading against the forecast and its 80% band, from the lowest to the highest."""
    rows = scored.drop_duplicates("well_id", keep="last")
    off = rows[["observed_m", "low80_m", "high80_m"]].sub(rows["level_m"], axis=0).set_axis(rows["well_id"])
    off = off.sort_values("observed_m")
    figure, places = theme.blank_chart("Wells", "Reading less forecast (m)"), list(range(len(off)))
    band = {"marker": {"color": theme.faded(theme.FORECAST, 0.2), "line_width": 0}, "hoverinfo": "skip"}
    figure.add_bar(x=places, y=off["high80_m"], name="80% band", legendgroup="band", **band)
    figure.add_bar(x=places, y=off["low80_m"], legendgroup="band", showlegend=False, **band)
    edge = 1.5 * off.abs().max(axis=1).quantile(0.95) if len(off) > FEW_WELLS else np.inf
    drawn = off["observed_m"].clip(-edge, edge)
    beyond = np.select(
        [drawn < off["observed_m"], drawn > off["observed_m"]], ["triangle-up", "triangle-down"], "circle"
    )
    marker = {"color": theme.OBSERVED, "size": np.where(beyond == "circle", 6, 10), "symbol": beyond}
    names = {"text": off.index.map(plotly_text), "hoverinfo": "text"}
    figure.add_scatter(
        x=places,
        y=drawn,
        name="Reading",
        mode="markers",
        marker=marker,
        marker_opacity=1,
        marker_line_width=0,
        **names,
    )
    figure.update_layout(barmode="overlay", bargap=0.1, xaxis_showticklabels=False)
    return figure.update_yaxes(range=[-1.05 * edge, 1.05 * edge]) if np.isfinite(edge) else figure
