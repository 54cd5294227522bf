"""Models side by side: their duels, who wins where, droughts, and the blend."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.ranges import rows_chart
from gwlcore.figures.scales import Classes, Ramp
from gwlcore.models.registry import model_title
from gwlcore.study.study import Study
from gwlcore.views.comparison import LEAST_WEIGHT
from gwlcore.views.skill import SCORES


def duel_chart(rows: pd.DataFrame) -> go.Figure:
    """From `duel_rows`: the share of wells at which one model beats each other one. A pale bar is no verdict."""
    figure = rows_chart(rows["other"].map(model_title), "Wells at which it misses by less", 28)
    figure.add_bar(
        x=rows["share"],
        y=list(range(len(rows))),
        orientation="h",
        marker={"color": theme.FORECAST, "opacity": np.where(rows["verdict"] != 0, 1, 0.35)},
        customdata=rows[["better_at", "wells", "better_in", "stretches"]],
        hovertemplate="%{customdata[0]:,} of %{customdata[1]:,} wells, "
        "%{customdata[2]} of %{customdata[3]} stretches of time<extra></extra>",
    )
    figure.add_vline(0.5, line={"color": theme.OBSERVED, "width": 1.5, "dash": "dash"})
    return figure.update_xaxes(tickformat=".0%", range=[0, 1.02], dtick=0.25).update_layout(bargap=0.35)


def winner_map(study: Study, best: pd.Series, values: pd.DataFrame, metric: str) -> WellMap:
    """From each well's winner, and each model's scores. Wells without one are left off, since grey is a baseline."""
    labels = {name: f"{model_title(name)} ({count:,})" for name, count in best.value_counts().items()}
    scale = Classes("Best model (wells)", {labels[name]: theme.model_colour(name) for name in labels})
    unit = f" ({SCORES[metric].unit})" if SCORES[metric].unit else ""
    details = values.rename(columns=lambda name: model_title(name) + unit).assign(Score=SCORES[metric].title)
    return _map(study, best.map(labels).rename("Best model"), scale, details)


def drought_chart(table: pd.DataFrame, series: Mapping[str, str], x: str) -> go.Figure:
    """Bars for the columns of `drought_scores` that `series` names."""
    figure = rows_chart(table["model"].map(model_title), x, 56 if len(table) < 7 else 38, zero=True)
    for column, name in series.items():
        figure.add_bar(
            x=table[column],
            y=list(range(len(table))),
            orientation="h",
            name=name,
            marker_color=theme.LOW_TO_HIGH[0] if column.startswith("drought") else theme.MUTED,
            width=0.34,
            hovertemplate="%{x:.2f} m",
        )
    return figure.update_layout(showlegend=True, bargap=0.3)


def weights_chart(weights: pd.DataFrame, step: str, height: int = 320) -> go.Figure:
    """From a row for each lead and a column for each member."""
    weights = weights.loc[:, weights.max() >= LEAST_WEIGHT]
    figure = theme.blank_chart(
        f"{step.capitalize()}s ahead", "Weight", height, barmode="stack", hovermode="x unified"
    )
    for name in weights:
        colour = theme.model_colour(name)
        figure.add_bar(x=weights.index, y=weights[name], name=model_title(name), marker_color=colour)
    # Beside the bars and in their order: above them it wraps, and a resized window lays it over them.
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "traceorder": "reversed"}
    figure.update_layout(legend=legend | {"font_size": 11}, xaxis_tickangle=0, margin_t=8)
    return figure.update_yaxes(tickformat=".0%", range=[0, 1])


def weight_map(study: Study, weights: pd.DataFrame, member: str) -> WellMap:
    """From a row for each well and a column for each member."""
    titled, title = weights.rename(columns=model_title), model_title(member)
    return _map(
        study, titled[title], Ramp(f"Weight of “{title}”", 0, 1, form=".0%", beyond=(False, False)), titled
    )


def _map(study: Study, values: pd.Series, scale: Classes | Ramp, details: pd.DataFrame) -> WellMap:
    places, frame = study.wells.loc[values.index, ["lon", "lat"]], bounds_of(study.wells, study.zones)
    return WellMap(places, values, scale, details, study.zones, frame=frame)
