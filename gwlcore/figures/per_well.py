"""Charts that the models with one fit per well have in common."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.text import plotly_text
from gwlcore.views.display import amount

DASHED = {"color": theme.OBSERVED, "width": 1.2, "dash": "dash"}


def paired_chart(pairs: pd.DataFrame, colours: object, selected: str | None, height: int = 320) -> go.Figure:
    """How far each well's second error lies above its first. The columns' names are the axes' titles."""
    first, second = pairs.columns
    figure = theme.blank_chart(first, second, height, showlegend=False).add_hline(0, line=DASHED)
    sizes = [14 if well == selected else 7 for well in pairs.index]
    figure.add_scatter(
        x=pairs[first],
        y=pairs[second] / pairs[first] - 1,
        text=[f"{plotly_text(well)}: {amount(own, '.3f')}" for well, own in pairs[second].items()],
        mode="markers",
        marker={"color": colours, "opacity": 0.8, "size": sizes},
        hovertemplate="%{text} against %{x:.3f} m<extra></extra>",
    )
    figure.update_xaxes(type="log", dtick="D2", minorloglabels="complete", tickformat="~g")
    return figure.update_yaxes(tickformat="+.0%")


def columns_chart(
    values: pd.DataFrame,
    y: str,
    colours: Mapping[str, str],
    form: str,
    mode: str = "group",
    height: int = 320,
) -> go.Figure:
    """A bar for each cell: rows along the axis, which takes the index's name, and columns by colour."""
    figure = theme.blank_chart(str(values.index.name), y, height, barmode=mode, showlegend=len(colours) > 1)
    for name, colour in colours.items():
        figure.add_bar(x=values.index, y=values[name], name=name, marker_color=colour)
    figure.update_layout(hovermode="x unified").update_xaxes(type="category", tickangle=0)
    return figure.update_yaxes(tickformat=form)


def inputs_chart(
    values: pd.DataFrame, x: str, colours: Mapping[str, str], form: str, height: int = 320
) -> go.Figure:
    """A bar for each input, the longest first, made of the columns that it has."""
    values = values.loc[values.sum(axis=1).sort_values().index]
    figure = theme.blank_chart(x, "", height, barmode="stack", showlegend=len(colours) > 1)
    for name, colour in colours.items():
        figure.add_bar(
            x=values[name], y=values.index.map(plotly_text), name=name, orientation="h", marker_color=colour
        )
    return figure.update_xaxes(tickformat=form, showgrid=True).update_yaxes(type="category", showgrid=False)


def band_chart(rows: pd.DataFrame, model: str, names: tuple[str, str], height: int = 320) -> go.Figure:
    """From `date, observed_m, level_m, low95_m, high95_m`. `names` are those of the line and of the band."""
    figure = theme.blank_chart("", "Level (m)", height, hovermode="x unified")
    colour = theme.model_colour(model)
    edge = {"x": rows["date"], "mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    figure.add_scatter(y=rows["high95_m"], showlegend=False, **edge)
    figure.add_scatter(
        y=rows["low95_m"], name=names[1], fill="tonexty", fillcolor=theme.faded(colour, 0.2), **edge
    )
    figure.add_scatter(x=rows["date"], y=rows["level_m"], name=names[0], mode="lines", line_color=colour)
    marker = {"color": theme.OBSERVED, "size": 4}
    figure.add_scatter(x=rows["date"], y=rows["observed_m"], name="Readings", mode="markers", marker=marker)
    return figure.update_yaxes(hoverformat=".2f")
