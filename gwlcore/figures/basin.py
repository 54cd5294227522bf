"""A basin's answer from yearly totals: the volumes, the mean level, and the range beside the water balance."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.text import plotly_text
from gwlcore.views.basin import BasinAnswer, volume_unit

MOST_AQUIFERS = 6
YEAR_TICKS = 8


def course_chart(answer: BasinAnswer, rows: pd.DataFrame, height: int = 380) -> go.Figure:
    """From `BasinAnswer.course`. The scenario is a range, and gets no line that would pass for a best value."""
    years = rows["year"].to_numpy()
    axis = f"Change in level since {years[0]} (m)" if len(years) else "Change in level (m)"
    figure = _by_year(years, axis, height).update_yaxes(hoverformat="+.1f")
    edge = {
        "x": years,
        "mode": "lines",
        "line": {"color": theme.SCENARIO, "width": 1},
        "legendgroup": "range",
    }
    if rows["scenario_low_m"].notna().any():
        figure.add_scatter(y=rows["scenario_high_m"], name="At most", showlegend=False, **edge)
        figure.add_scatter(
            y=rows["scenario_low_m"],
            name=f"{answer.setting}: 90% range",
            fill="tonexty",
            fillcolor=theme.faded(theme.SCENARIO, 0.2),
            hovertemplate="At least : %{y}<extra></extra>",
            **edge,
        )
    line = {"color": theme.OBSERVED, "width": 2.2}
    return figure.add_scatter(
        x=years, y=rows["change_m"], name="As recorded", mode="lines+markers", line=line, legendrank=1
    )


def range_chart(answer: BasinAnswer) -> go.Figure:
    """A bar for each aquifer's range, and a line for the water balance."""
    rows = answer.ranges.head(MOST_AQUIFERS)
    figure = theme.blank_chart(
        f"Change in level in {answer.year} (m)", height=130 + 36 * len(rows), showlegend=True
    )
    places = np.arange(len(rows))
    figure.add_bar(
        x=rows["effect_high_m"] - rows["effect_low_m"],
        base=rows["effect_low_m"],
        y=places,
        orientation="h",
        width=0.4,
        name="The record allows",
        marker_color=theme.faded(theme.SCENARIO, 0.55),
        hovertemplate="%{base:+.1f} to %{x:+.1f} m<extra></extra>",
    )
    if np.isfinite(balance := rows["balance_m"].iloc[0]):
        figure.add_scatter(
            x=[balance, balance],
            y=[-0.5, len(rows) - 0.5],
            mode="lines",
            name="Water balance",
            line={"color": theme.FORECAST, "width": 2.5, "dash": "dot"},
            hovertemplate="%{x:+.2f} m<extra></extra>",
        )
    names = [plotly_text(answer.label(name)) for name in rows.index]
    figure.update_xaxes(rangemode="tozero", showgrid=True, zeroline=True, zerolinecolor=theme.MUTED)
    return figure.update_yaxes(tickvals=places, ticktext=names, autorange="reversed", showgrid=False)


def supply_chart(rows: pd.DataFrame, scenario: str = "", height: int = 260) -> go.Figure:
    """From `BasinAnswer.volumes`. With the `scenario`'s name, its pumping is drawn too."""
    size, unit = volume_unit((rows["extraction_m3"] + rows["diverted_m3"]).max())
    figure = _by_year(rows["year"].to_numpy(), f"{unit.capitalize()} a year", height)
    bars = {"extraction_m3": ("Pumped", theme.OBSERVED), "diverted_m3": ("Diverted", theme.FORECAST)}
    for column, (name, colour) in bars.items():
        if rows[column].any():
            figure.add_bar(
                x=rows["year"], y=rows[column] / size, name=name, marker_color=theme.faded(colour, 0.7)
            )
    if scenario:
        line = {"color": theme.SCENARIO, "width": 2.5}
        name = f"Pumped {scenario[0].lower()}{scenario[1:]}"
        figure.add_scatter(x=rows["year"], y=rows["scenario_m3"] / size, name=name, mode="lines", line=line)
    return figure.update_layout(barmode="stack").update_yaxes(hoverformat=",.3~r")


def _by_year(years: np.ndarray, axis: str, height: int) -> go.Figure:
    figure = theme.blank_chart(y=axis, height=height, hovermode="x unified", showlegend=True)
    return figure.update_xaxes(tickformat="d", dtick=1 + len(years) // YEAR_TICKS)
