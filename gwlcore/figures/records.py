"""Charts of the records themselves, before any forecast."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.text import plotly_text
from gwlcore.study.cleaning.shifts import find_shifts
from gwlcore.study.study import Study
from gwlcore.views.text import column_label, number

SERIES, POINTS = 5, 1500
BANDS, PERIODS = 150, 200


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
    """Wells, earliest first, against time. In a large network, neighbouring rows share a band."""
    read = np.isfinite(study.observed)
    order = np.flatnonzero(read.any(axis=1))
    order = order[np.argsort(read[order].argmax(axis=1), kind="stable")]
    start = int(read.any(axis=0).argmax())
    rows = np.arange(0, len(order), -(-len(order) // BANDS))
    steps = np.arange(start, read.shape[1], -(-(read.shape[1] - start) // PERIODS))
    counts = np.add.reduceat(np.add.reduceat(read[order], steps, axis=1, dtype=np.int32), rows, axis=0)
    shares = 100 * counts / np.outer(np.diff([*rows, len(order)]), np.diff([*steps, read.shape[1]]))
    names = [
        plotly_text(name) + ("" if len(rows) == len(order) else " and others")
        for name in study.wells.index[order[rows]]
    ]
    figure = theme.blank_chart(y="Wells, by first reading", height=height)
    figure.add_heatmap(
        x=study.dates[steps],
        y=names,
        z=shares.round(),
        zmin=0,
        zmax=100,
        colorscale=[theme.faded(theme.FORECAST, 0.04), theme.FORECAST],
        colorbar={"thickness": 9, "ticksuffix": "%", "outlinewidth": 0},
        hovertemplate=f"%{{y}}<br>%{{x|%b %Y}}: %{{z}}% of {study.timeline.step}s read<extra></extra>",
    )
    return figure.update_yaxes(
        type="category", autorange="reversed", showticklabels=len(rows) <= 12, showgrid=False, ticks=""
    )


def record(study: Study, well: str, height: int = 300) -> go.Figure:
    """One well's readings, with its jumps and shifts marked."""
    row = study.row(well)
    observed = study.observed[row]
    read = np.isfinite(observed)
    figure = theme.blank_chart(y="Level (m)", height=height, showlegend=True)
    for name, shown, style in (
        ("Readings", read, {"color": theme.OBSERVED, "size": 4}),
        ("Jumps", read & (observed != study.levels[row]), {"color": theme.RED, "size": 9, "symbol": "x"}),
    ):
        if shown.any():
            figure.add_scatter(
                x=study.dates[shown], y=observed[shown], name=name, mode="markers", marker=style
            )
    line = {"color": theme.BACKTEST, "dash": "dot", "width": 1.5}
    for place, shift in enumerate(find_shifts(observed[None], study.timeline.per_year).itertuples()):
        date, text = study.dates[shift.step], f"{number(shift.size_m, '+.2f')} m"
        figure.add_vline(date, line=line, name="Possible shift", showlegend=place == 0)
        # Upright, so that the sizes of neighbouring shifts do not overprint.
        figure.add_annotation(
            x=date, y=1, yref="paper", text=text, showarrow=False, xanchor="left", textangle=-90
        )
    return figure
