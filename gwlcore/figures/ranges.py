"""Charts with a row for each thing, and on it a dot with a range."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.text import plotly_text
from gwlcore.views.display import display, in_metres
from gwlcore.views.text import range_text

LONGEST_LABEL = 44


def rows_chart(labels: Iterable[str], x: str, row_height: int = 26, zero: bool = False) -> go.Figure:
    """An empty chart whose row `n`, from the top, is at height `n`."""
    ticks = [
        plotly_text(text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…")
        for text in labels
    ]
    figure = theme.blank_chart(x, "", 90 + row_height * len(ticks))
    figure.update_xaxes(showgrid=True, zeroline=zero, zerolinecolor=theme.MUTED)
    return figure.update_yaxes(
        tickvals=list(range(len(ticks))), ticktext=ticks, range=[len(ticks) - 0.4, -0.6], showgrid=False
    )


def add_ranges(
    figure: go.Figure,
    ranges: pd.DataFrame,
    name: str = "",
    colour: str = theme.FORECAST,
    sure: pd.Series | bool = True,
    shift: float = 0,
) -> go.Figure:
    """`ranges` has three columns: the dot, and the low and high ends. A dot that is not `sure` is hollow."""
    dot, low, high = ranges.to_numpy(float).T
    per_unit = display().per_metre if in_metres(figure.layout.xaxis.title.text) else 1
    ends = {"array": high - dot, "arrayminus": dot - low, "width": 0, "thickness": 2}
    symbol = np.where(np.broadcast_to(sure, len(dot)), "circle", "circle-open")
    return figure.add_scatter(
        x=dot,
        y=np.arange(len(dot)) + shift,
        mode="markers",
        marker={"color": colour, "size": 9, "symbol": symbol, "line": {"width": 1.5, "color": colour}},
        error_x=ends | {"color": theme.faded(colour, 0.5)},
        name=name,
        showlegend=bool(name),
        hovertext=[range_text(row * per_unit) for row in ranges.to_numpy(float)],
        hoverinfo="text+name" if name else "text",
    )
