"""The Bayesian model average: its members, their weights, its own interval, and what its forest reads."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.per_well import DASHED, columns_chart, inputs_chart
from gwlcore.models.bma import FACTS
from gwlcore.views.papers.bma import (
    LAGS,
    MEMBERS,
)


def weights_chart(table: pd.DataFrame) -> go.Figure:
    colours = dict(zip(MEMBERS.values(), theme.CATEGORIES, strict=False))
    return columns_chart(table, "Weight", colours, ".0%", "stack")


def containing_chart(table: pd.DataFrame, step: str) -> go.Figure:
    figure = theme.blank_chart(f"{step.capitalize()}s ahead", "Readings inside", 320)
    ratio = table["containing_ratio"]
    figure.add_scatter(x=table.index, y=ratio, name="", line_color=FACTS.colour)
    figure.add_hline(0.95, line=DASHED).update_xaxes(dtick=max(1, len(table) // 12))
    return figure.update_yaxes(tickformat=".0%", range=[min(0.8, np.min(ratio) - 0.02), 1.005])


def importance_chart(table: pd.DataFrame) -> go.Figure:
    shades = dict(zip(LAGS.values(), (theme.OBSERVED, *theme.LITTLE_TO_MUCH[:0:-1]), strict=False))
    return inputs_chart(table, "Share of the forest's gain", {lag: shades[lag] for lag in table}, ".0%")
