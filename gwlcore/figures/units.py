"""Charts, maps and tables, which are drawn as head in metres, turned to the reader's display.

An axis, a legend or a column states its unit in brackets. Those in metres are converted.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures.maps import WellMap
from gwlcore.figures.scales import Ramp, Scale
from gwlcore.study.study import Study
from gwlcore.views.display import FOOT_M, Gauge, display, ground_levels, in_metres, retitled

Drawn = TypeVar("Drawn", go.Figure, WellMap, pd.DataFrame)

HOVERED_METRES = re.compile(r"(?<=\} )m\b")
BOX_PARTS = ("lowerfence", "q1", "median", "q3", "upperfence")


def in_units(drawn: Drawn) -> Drawn:
    """A copy in feet if the reader asks for them. Pages and the report pass all that they show through here."""
    if not display().feet:
        return drawn
    if isinstance(drawn, WellMap):
        return _map_in_feet(drawn)
    return _table_in_feet(drawn) if isinstance(drawn, pd.DataFrame) else _chart_in_feet(go.Figure(drawn))


def on_gauge(figure: go.Figure, gauge: Gauge, axis: str = "y") -> go.Figure:
    """The chart, whose `axis` holds heads, as the gauge reads them. Depth grows downwards."""
    if not gauge.depth:
        return figure
    _convert(figure, axis, gauge.metres, np.negative)
    layout = figure.layout[_layout_name(axis)]
    # A range that is set has been turned round with its values.
    return figure.update_layout(
        {layout.plotly_name: {"title_text": gauge.title, "autorange": False if layout.range else "reversed"}}
    )


def with_depths(rows: pd.DataFrame, study: Study, levels: Sequence[str]) -> pd.DataFrame:
    """A table by `well_id` whose columns of heads, titled like "Level (m)", each get the depth beside them."""
    if not display().depth:
        return rows
    ground, rows = ground_levels(study).reindex(rows.index).to_numpy(), rows.copy()
    for name in rows.columns.intersection(levels):
        title = Gauge(0).title if name == Gauge().title else name.replace(" (m)", ", as depth (m)")
        rows.insert(rows.columns.get_loc(name), title, ground - rows[name].to_numpy(float))
    return rows


def _feet(metres: Any) -> Any:
    return metres / FOOT_M


def _table_in_feet(rows: pd.DataFrame) -> pd.DataFrame:
    lengths = [name for name in rows.select_dtypes("number") if in_metres(name)]
    converted = rows.assign(**{name: _feet(rows[name]) for name in lengths})
    return converted.rename(columns={name: retitled(name) for name in lengths})


def _map_in_feet(shown: WellMap) -> WellMap:
    if shown.details is not None:
        shown = replace(shown, details=_table_in_feet(shown.details))
    if _is_length(shown.scale):
        values = _feet(shown.values).rename(retitled(shown.values.name))
        shown = replace(shown, values=values, scale=_ramp_in_feet(shown.scale))
    if (surface := shown.surface) and _is_length(surface.scale):
        relief = surface.relief and (_feet(surface.relief[0]), _feet(surface.relief[1]))
        scale = _ramp_in_feet(surface.scale)
        shown = replace(
            shown, surface=replace(surface, values=_feet(surface.values), scale=scale, relief=relief)
        )
    return shown


def _is_length(scale: Scale) -> bool:
    return isinstance(scale, Ramp) and in_metres(scale.title)


def _ramp_in_feet(ramp: Any) -> Ramp:
    return replace(ramp, title=retitled(ramp.title), low=_feet(ramp.low), high=_feet(ramp.high))


def _chart_in_feet(figure: go.Figure) -> go.Figure:
    for layout in [*figure.select_xaxes(), *figure.select_yaxes()]:
        if in_metres(layout.title.text):
            axis = layout.plotly_name.replace("axis", "")
            layout.title.text = retitled(layout.title.text)
            for trace in _convert(figure, axis, _feet, _feet):
                if isinstance(trace.hovertemplate, str):
                    trace.hovertemplate = HOVERED_METRES.sub("ft", trace.hovertemplate)
    return figure


def _layout_name(axis: str) -> str:
    """`y2` is laid out by `yaxis2`."""
    return f"{axis[0]}axis{axis[1:]}"


def _convert(figure: go.Figure, axis: str, place: Callable, size: Callable) -> list[Any]:
    """Convert the places on an axis, and the sizes of bars along it, and return the traces that use it."""

    def apply(holder: Any, name: str, convert: Callable) -> None:
        if name in holder and holder[name] is not None:
            holder[name] = convert(np.asarray(holder[name], float))[()]

    letter, layout = axis[0], figure.layout[_layout_name(axis)]
    traces = [trace for trace in figure.data if (trace[f"{letter}axis"] or letter) in (axis, f"{axis}1")]
    for trace in traces:
        stacked = trace.type == "bar" and trace.base is not None
        apply(trace, letter, size if stacked else place)
        for name in ("base", *BOX_PARTS):
            apply(trace, name, place)
        if f"error_{letter}" in trace:
            for name in ("array", "arrayminus"):
                apply(trace[f"error_{letter}"], name, lambda sizes: np.abs(size(sizes)))
        # A band's other edge, for its hover label.
        if letter == "y" and np.asarray(trace.customdata).dtype.kind == "f":
            apply(trace, "customdata", place)
    for shape in figure.layout.shapes:
        if (shape[f"{letter}ref"] or letter) == axis:
            for end in "01":
                apply(shape, letter + end, place)
    for note in figure.layout.annotations:
        if (note[f"{letter}ref"] or letter) == axis:
            apply(note, letter, place)
    if layout.range and layout.type != "log":
        layout.range = place(np.array(layout.range, float)).tolist()
    return traces
