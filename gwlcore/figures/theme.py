"""Colours that mean the same everywhere, and the blank chart that every chart starts from.

All are told apart by colour-blind readers, and stand out on the light and the dark theme alike.
"""

from __future__ import annotations

from typing import Any

import plotly.graph_objects as go

from gwlcore.models.registry import facts_of

OBSERVED = "#66788a"
FORECAST = "#1f7ab8"
BACKTEST = "#d9822b"
SCENARIO = "#a4559d"
MUTED = "#9aa5ad"
GREEN, YELLOW, RED = "#1b9e77", "#eab72f", "#c8402f"
GRID = "rgba(128,140,150,0.18)"

CATEGORIES = (FORECAST, BACKTEST, GREEN, SCENARIO, "#62b8e6", YELLOW, RED, "#8c6d4f", "#5b5fc7", OBSERVED)
LOW_TO_HIGH = ("#b8352a", "#f2a05e", "#ebe4b7", "#86bddb", "#2c66ab")
"""Diverging: red is less water, blue is more."""
POOR_TO_GOOD = ("#f7dc6a", "#a5d38b", "#4db3a2", "#2f7fae", "#33469b")
"""Sequential. Reverse it for an error, so that blue is always the better."""
WORSE_TO_BETTER = ("#9c5a17", "#dfb872", "#ecebe2", "#72b3b8", "#33469b")
"""Diverging, for a score against a baseline's."""
LITTLE_TO_MUCH = ("#f3e9f2", "#d3b1d8", "#a877b9", "#7a459a", "#4d2170")
"""Sequential, for amounts that are neither good nor bad."""


def model_colour(name: str) -> str:
    return facts_of(name).colour


def rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def faded(colour: str, opacity: float) -> str:
    return "rgba({},{},{},{})".format(*rgb(colour), opacity)


def blank_chart(x: str = "", y: str = "", height: int = 340, **layout: Any) -> go.Figure:
    """An empty figure in the house style. `x` and `y` are the axis titles, with their units."""
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True, "title": {"standoff": 8}}
    template = {
        "layout": {
            "colorway": CATEGORIES,
            "font": {"family": "Source Sans, Segoe UI, Helvetica, Arial, sans-serif", "size": 13},
            "xaxis": {**axis, "showgrid": False},
            "yaxis": axis,
        }
    }
    figure = go.Figure(
        layout={
            "template": template,
            "height": height,
            "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
            "xaxis": {"title": {"text": x or None}},
            "yaxis": {"title": {"text": y or None}},
        }
    )
    return figure.update_layout(**layout) if layout else figure
