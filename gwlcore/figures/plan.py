"""A quota plan drawn: wells and zones in green, yellow and red, and one well against its floor."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.hydrograph import dated_trace
from gwlcore.figures.maps import Shapes, WellMap, bounds_of
from gwlcore.figures.scales import Classes
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import on_gauge, with_depths
from gwlcore.scenario.planning.findings import percent
from gwlcore.views.display import Gauge
from gwlcore.views.plan import LABELS, LEVEL_HEADINGS, SIDES, Planning

PALE_GREEN = "#a9d9c5"
PAINT = {
    "red": theme.RED,
    "yellow": theme.YELLOW,
    "pale": PALE_GREEN,
    "green": theme.GREEN,
    "grey": theme.MUTED,
}
MOST_BARS = 15


def plan_numbers(made: Planning, planned: bool) -> list[tuple[str, ...]]:
    """Tiles that count the map."""
    return [(f"{count:,}", LABELS[name], PAINT[name]) for name, count in made.counts(planned).items()]


def well_table(made: Planning, planned: bool) -> pd.DataFrame:
    return with_depths(made.well_table(planned), made.study, list(LEVEL_HEADINGS.values())[:2])


def plan_map(made: Planning, planned: bool) -> WellMap:
    """A zone takes the colour of its worst well."""
    study, table, shapes = made.study, well_table(made, planned), []
    classes = {LABELS[name]: PAINT[name] for name in made.colours if name != "grey"}
    scale = Classes(made.about(planned).period, classes, LABELS["grey"])
    if study.zones is not None:
        worst = made.zone_counts(planned)["colour"].map(LABELS)
        zones = study.zones.assign(worst=study.zones["name"].map(worst)).dropna(subset="worst")
        shapes = [Shapes(zones, width=0, fill="worst", scale=scale)] if len(zones) else []
    frame = bounds_of(study.wells, study.zones)
    return WellMap(
        study.wells[["lon", "lat"]], table["Outlook"], scale, table, study.zones, None, shapes, frame
    )


def zone_chart(made: Planning, planned: bool) -> go.Figure:
    """For the zones that are worst off without a cut."""
    worst = made.zone_counts(False).sort_values(["red", "yellow"], ascending=False).index[:MOST_BARS]
    rows = made.zone_counts(planned).loc[worst]
    figure = theme.blank_chart("Wells", height=100 + 26 * len(rows), barmode="stack", showlegend=True)
    places, names = np.arange(len(rows)), [plotly_text(zone) for zone in rows.index]
    for name in (name for name in PAINT if name in made.colours):
        style = {"orientation": "h", "marker_color": PAINT[name], "hoverinfo": "x+name"}
        figure.add_bar(x=rows[name], y=places, name=LABELS[name], **style)
    return figure.update_yaxes(tickvals=places, ticktext=names, autorange="reversed", showgrid=False)


def course_chart(made: Planning, well: str, rows: pd.DataFrame, height: int = 320) -> go.Figure:
    """From `Planning.course`. The judged year is shaded, and holds the level that is judged, over the floor."""
    own, read, year = made.own(well), rows["observed_m"].dropna(), pd.DatetimeIndex(made.year.days)
    grey = {"color": theme.OBSERVED, "width": 1.4}
    traces = [
        dated_trace(read.index, read, "Readings", line=grey, mode="lines+markers", marker={"size": 2.5})
    ]
    for column, planned, colour in (("baseline_m", False, theme.FORECAST), ("plan_m", True, theme.SCENARIO)):
        if column in rows:
            ahead = rows[column].dropna()
            traces.append(
                dated_trace(ahead.index, ahead, SIDES[planned], line={"color": colour, "width": 1.7})
            )
    if np.isfinite(floor := own["threshold_m"]):
        line = {"color": theme.YELLOW, "dash": "dash", "width": 1.6}
        traces.append(dated_trace(rows.index[[0, -1]], [floor] * 2, "Floor", line=line))
    if np.isfinite(assured := own["assured_m"]):
        line = {"color": theme.SCENARIO if "plan_m" in rows else theme.FORECAST, "width": 5}
        traces.append(
            dated_trace(year, [assured] * 2, f"Stays above, {percent(made.goal.confidence)} sure", line=line)
        )
    first, last = year.strftime("%Y-%m-%d")
    shade = {"fillcolor": theme.faded(theme.MUTED, 0.15), "line": {"width": 0}, "layer": "below"}
    judged = {"type": "rect", "x0": first, "x1": last, "yref": "paper", "y0": 0, "y1": 1, **shade}
    figure = theme.blank_chart(
        y="Level (m)", height=height, hovermode="x unified", showlegend=True, shapes=[judged]
    )
    return on_gauge(figure.add_traces(traces).update_yaxes(hoverformat=",.2f"), Gauge.of(made.study, well))
