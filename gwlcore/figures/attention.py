"""What the transformer attends to: past steps, and inputs."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.text import plotly_text

COLOUR = theme.LITTLE_TO_MUCH[2]
MOST_INPUTS = 8


def attention_chart(profile: pd.DataFrame, step: str, height: int = 340) -> go.Figure:
    """From `attention_profile`: attention above and autocorrelation below, with time running to the right."""
    figure = theme.blank_chart(f"{step.capitalize()}s before the forecast was made", height=height)
    lag, low, high = profile["lag"], profile["weight_p10"], profile["weight_p90"]
    if (high > low).any():
        band = {
            "fill": "toself",
            "fillcolor": theme.faded(COLOUR, 0.25),
            "line_width": 0,
            "hoverinfo": "skip",
        }
        figure.add_scatter(
            x=[*lag, *lag[::-1]], y=[*low, *high[::-1]], mode="lines", name="8 in 10 wells", **band
        )
    figure.add_scatter(x=lag, y=profile["weight"], mode="lines", name="Attention", line_color=COLOUR)
    even = {"color": theme.MUTED, "dash": "dot", "width": 1.2}
    figure.add_scatter(
        x=lag, y=[1 / len(lag)] * len(lag), mode="lines", name="Equal share", line=even, hoverinfo="skip"
    )
    figure.add_scatter(
        x=lag,
        y=profile["autocorrelation"],
        yaxis="y2",
        mode="lines",
        name="Autocorrelation",
        line_color=theme.OBSERVED,
        showlegend=False,
    )
    return figure.update_layout(
        hovermode="x unified",
        hoversubplots="axis",
        xaxis={"autorange": "reversed", "anchor": "y2"},
        yaxis={"domain": [0.42, 1], "title": "Attention", "tickformat": ".1~%", "rangemode": "tozero"},
        yaxis2={
            "domain": [0, 0.33],
            "title": "Autocorrelation",
            "range": [-1.05, 1.05],
            "hoverformat": ".2f",
            "zeroline": True,
            "zerolinecolor": theme.MUTED,
        },
    )


def importance_chart(importance: pd.DataFrame, height: int = 300) -> go.Figure:
    """From `seed, feature, importance` of one kind: a bar for the mean, and a dot for each seed."""
    means = importance.groupby("feature")["importance"].mean().nlargest(MOST_INPUTS)
    place = pd.Series(range(len(means)), means.index)
    dots = importance[importance["feature"].isin(means.index)]
    figure = theme.blank_chart("Share of the selection weight", height=height, bargap=0.4)
    figure.add_bar(
        x=means,
        y=place,
        orientation="h",
        marker_color=theme.faded(COLOUR, 0.5),
        name="Mean",
        hovertemplate="%{x:.0%}<extra></extra>",
    )
    figure.add_scatter(
        x=dots["importance"],
        y=dots["feature"].map(place),
        customdata=dots["seed"],
        mode="markers",
        marker={"color": COLOUR, "size": 7, "line": {"color": theme.LITTLE_TO_MUCH[4], "width": 1}},
        name="One seed",
        hovertemplate="seed %{customdata}: %{x:.0%}<extra></extra>",
    )
    labels = [plotly_text(name) for name in means.index]
    figure.update_yaxes(tickvals=place, ticktext=labels, autorange="reversed", showgrid=False)
    return figure.update_xaxes(tickformat=".0%", showgrid=True, rangemode="tozero")
