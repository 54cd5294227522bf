"""A scenario through time: hydrographs, the cone of depression, and effects side by side."""

from __future__ import annotations

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.hydrograph import band_traces, dated_trace
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import on_gauge
from gwlcore.views.display import Gauge
from gwlcore.views.scenario import Comparison
from gwlcore.views.scenario_tables import CONE_MEASURES

LONGEST_LEGEND = 40


def course_chart(
    shown: Comparison, rows: pd.DataFrame, well: str | None = None, height: int = 300
) -> go.Figure:
    """`rows` is `scenario_tables.course`."""
    study, traces = shown.whatif.study, []
    if "scenario_low_m" in rows and shown.scenario.years:
        ahead = rows[rows.index > study.dates[shown.whatif.unedited.origin]]
        name, colour = "90% range, weather included", theme.faded(theme.SCENARIO, 0.12)
        traces += band_traces(ahead, "scenario_low_m", "scenario_high_m", name, colour)
    edges = rows[["effect_low_m", "effect_high_m"]].add(rows["baseline_m"], axis=0)
    colour = theme.faded(theme.SCENARIO, 0.22)
    traces += band_traces(
        edges, "effect_low_m", "effect_high_m", "90% band of the change", colour, showlegend=False
    )
    traces += _pair(shown, rows.index, rows["baseline_m"], rows["scenario_m"])
    wells = study.wells.index[shown.answered if shown.answered.any() else shown.wells]
    return on_gauge(_through_time(shown, "Level (m)", traces, height), Gauge.of(study, well or wells))


def cone_chart(shown: Comparison, cone: pd.DataFrame, measure: str, height: int = 240) -> go.Figure:
    traces = _pair(shown, cone["date"], cone[f"baseline_{measure}"], cone[f"scenario_{measure}"])
    return _through_time(shown, CONE_MEASURES[measure], traces, height).update_yaxes(rangemode="tozero")


def effects_chart(shown: Comparison, effects: pd.DataFrame, height: int = 320) -> go.Figure:
    traces = []
    colours = [theme.SCENARIO, *(colour for colour in theme.CATEGORIES if colour != theme.SCENARIO)]
    for place, (name, rows) in enumerate(effects.set_index("date").groupby("scenario", sort=False)):
        colour, label = colours[place % len(colours)], plotly_text(name)
        style = {"legendgroup": str(place), "showlegend": False}
        traces += band_traces(
            rows, "effect_low_m", "effect_high_m", "90% band", theme.faded(colour, 0.15), **style
        )
        line = {"color": colour, "width": 2}
        traces.append(dated_trace(rows.index, rows["effect_m"], label, line=line, legendgroup=str(place)))
    return _through_time(shown, "Change in level (m)", traces, height)


def _pair(shown: Comparison, dates: Any, before: pd.Series, after: pd.Series) -> list[dict[str, Any]]:
    name = plotly_text(shown.setting) if len(shown.setting) <= LONGEST_LEGEND else "Scenario"
    changed = dated_trace(dates, after, name, line={"color": theme.SCENARIO, "width": 2})
    recorded = dated_trace(
        dates, before, shown.unchanged, line={"color": theme.OBSERVED, "width": 1.7}, legendrank=1
    )
    return [changed, recorded] if after.notna().any() else [recorded]


def _through_time(shown: Comparison, axis: str, traces: list[dict[str, Any]], height: int) -> go.Figure:
    """A dotted line marks the date on the map, and the years past the record are shaded."""
    whatif = shown.whatif
    day, now = whatif.dates(shown.scenario.years)[[shown.step, whatif.record - 1]].strftime("%Y-%m-%d")
    tall = {"yref": "paper", "y0": 0, "y1": 1}
    line = {"color": theme.MUTED, "width": 1, "dash": "dot"}
    marks = [{"type": "line", "x0": day, "x1": day, "line": line, **tall}]
    if (end := max(max(trace["x"], default=now) for trace in traces)) > now:
        shade = {"fillcolor": theme.faded(theme.MUTED, 0.12), "line": {"width": 0}, "layer": "below"}
        marks.append({"type": "rect", "x0": now, "x1": end, **shade, **tall})
    figure = theme.blank_chart(y=axis, height=height, hovermode="x unified", showlegend=True, shapes=marks)
    return figure.add_traces(traces).update_yaxes(hoverformat=",.2f")
