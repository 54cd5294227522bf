"""Charts of the records themselves, before any forecast."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.hydrograph import suspect_traces
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import on_gauge
from gwlcore.study.study import Study
from gwlcore.views import records as views
from gwlcore.views.display import Gauge
from gwlcore.views.text import column_label

SERIES, POINTS = 5, 1500


def preview(rows: pd.DataFrame, height: int = 300) -> go.Figure:
    """The longest few series of rows that begin `id, date`. Depths point down, as they do in the ground."""
    column = rows.iloc[:, 2:].count().idxmax()
    figure = theme.blank_chart(y=plotly_text(column_label(column)), height=height, showlegend=True)
    ids = rows.iloc[:, 0].fillna("All")[rows[column].notna()]
    for name in ids.value_counts().index[:SERIES]:
        series = rows.loc[ids.index[ids == name]].sort_values("date")
        series = series.iloc[:: 1 + len(series) // POINTS]
        mode = "lines+markers" if len(series) < 60 else "lines"
        figure.add_scatter(
            x=series["date"], y=series[column], name=plotly_text(name[:24]), mode=mode, line={"width": 1.3}
        )
    return figure.update_yaxes(autorange="reversed" if column == "depth_m" else True)


def coverage(study: Study, height: int = 300) -> go.Figure:
    """Wells, earliest first, against time."""
    shares = views.coverage(study)
    figure = theme.blank_chart(y="Wells, by first reading", height=height)
    figure.add_heatmap(
        x=shares.columns,
        y=[plotly_text(name) for name in shares.index],
        z=shares.to_numpy(),
        zmin=0,
        zmax=100,
        colorscale=[theme.faded(theme.FORECAST, 0.04), theme.FORECAST],
        colorbar={"thickness": 9, "ticksuffix": "%", "outlinewidth": 0},
        hovertemplate=f"%{{y}}<br>%{{x|%b %Y}}: %{{z}}% of {study.timeline.step}s read<extra></extra>",
    )
    return figure.update_yaxes(
        type="category", autorange="reversed", showticklabels=len(shares) <= 12, showgrid=False, ticks=""
    )


def record(study: Study, well: str, suspects: pd.DataFrame, height: int = 300) -> go.Figure:
    """One well's readings, with its jumps and its `suspects` marked."""
    rows = views.readings(study, well)
    figure = theme.blank_chart(y="Level (m)", height=height, showlegend=True)
    for name, shown, style in (
        ("Readings", rows, {"color": theme.OBSERVED, "size": 4}),
        ("Jumps", rows[rows["jump"]], {"color": theme.RED, "size": 9, "symbol": "x"}),
    ):
        if len(shown):
            figure.add_scatter(x=shown.index, y=shown["level_m"], name=name, mode="markers", marker=style)
    figure.add_traces(suspect_traces(suspects, rows["level_m"]))
    return on_gauge(figure, Gauge.of(study, well))
