"""The well sheet's charts: the record split into its causes, the step responses, and each figure on a map."""

from __future__ import annotations

from typing import Any

import numpy as np
import plotly.graph_objects as go

from gwlcore.diagnostics.checks import VERDICTS
from gwlcore.diagnostics.sheet import PUMPING, RAIN
from gwlcore.figures import theme
from gwlcore.figures.hydrograph import dated_trace
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.scales import Classes, Ramp, Scale
from gwlcore.figures.units import on_gauge
from gwlcore.views.display import Gauge
from gwlcore.views.movers import CAUSE, MEASURES, VERDICT, Movers
from gwlcore.views.sheet import WellSheet

COLOURS = {
    "weather": theme.FORECAST,
    "pumping": theme.SCENARIO,
    "other": theme.GREEN,
    "unexplained": theme.OBSERVED,
    "mixed": theme.YELLOW,
    "untold": theme.LITTLE_TO_MUCH[1],
}
SIDE = 0.72
"""Where the printed sheet's small charts begin, as a share of its width."""
CAUSE_OF = {RAIN: "weather", PUMPING: "pumping"}
VERDICT_COLOURS = dict(zip(VERDICTS, (theme.GREEN, theme.YELLOW, theme.RED), strict=True))
GAP = 0.045
"""Between two strips, as a share of the chart's height."""


def components_chart(sheet: WellSheet) -> go.Figure:
    """The readings beside the simulation, over a strip for each part, all strips on one scale."""
    rows, parts = sheet.components, sheet.parts
    figure = theme.blank_chart(y="Level (m)", height=230 + 90 * len(parts), hovermode="x unified")
    edges = 1 - np.r_[0, 2 + np.arange(len(parts) + 1)] / (len(parts) + 2)
    read = rows["observed_m"].dropna()
    dots = {"mode": "markers", "marker": {"color": theme.OBSERVED, "size": 2.5 if len(read) > 400 else 4}}
    line = {"color": theme.BACKTEST, "width": 1.4}
    figure.add_traces(
        [
            dated_trace(read.index, read, "Readings", **dots),
            dated_trace(rows.index, rows["simulated_m"], "Simulation", line=line),
        ]
    )
    span = 1.1 * max(np.ptp(sheet.series(part)) for part in parts) or 1
    for strip, part in enumerate(parts, 2):
        values, stroke = sheet.series(part), {"line": {"color": COLOURS[part], "width": 1.2}}
        style: dict[str, Any] = dots if part == "unexplained" else stroke
        figure.add_trace(
            dated_trace(values.index, values, sheet.name(part), yaxis=f"y{strip}", showlegend=False, **style)
        )
        middle, domain = (values.max() + values.min()) / 2, [max(edges[strip], 0), edges[strip - 1] - GAP]
        axis = {"domain": domain, "range": [middle - span / 2, middle + span / 2], "nticks": 4}
        figure.update_layout({f"yaxis{strip}": axis | {"title": "(m)", "hoverformat": "+.2f"}})
        _label(figure, sheet.name(part), COLOURS[part], 0, domain[1])
    figure.update_layout(
        xaxis={"anchor": f"y{len(parts) + 1}", "type": "date"},
        yaxis={"domain": [edges[1], 1], "hoverformat": ".2f"},
        hoversubplots="axis",
    )
    return on_gauge(figure, Gauge.of(sheet.study, sheet.well))


def response_chart(sheet: WellSheet, stress: str, height: int = 190) -> go.Figure:
    rows, colour = sheet.response_rows(stress), COLOURS[CAUSE_OF[stress]]
    last = rows["days"].iloc[-1]
    unit, days = ("Years", 365.25) if last > 1100 else ("Months", 365.25 / 12) if last > 120 else ("Days", 1)
    times, t95 = rows["days"].to_numpy() / days, sheet.figures[f"{stress}_t95_days"] / days
    reached = np.interp(t95, times, rows["change_m"])
    figure = theme.blank_chart(f"{unit} after the step", "Change (m)", height, showlegend=False, margin_t=6)
    figure.add_scatter(
        x=np.r_[times, times[::-1]],
        y=np.r_[rows["change_low_m"], rows["change_high_m"][::-1]],
        mode="none",
        fill="toself",
        fillcolor=theme.faded(colour, 0.18),
        hoverinfo="skip",
    )
    hover = "%{y:.2f} m<extra></extra>"
    figure.add_scatter(x=times, y=rows["change_m"], mode="lines", line_color=colour, hovertemplate=hover)
    return figure.add_scatter(
        x=[t95],
        y=[reached],
        mode="markers+text",
        marker={"color": colour, "size": 8},
        text=["t95"],
        textposition="bottom right" if reached > 0 else "top right",
        hovertemplate=hover,
    )


def printed_chart(sheet: WellSheet, outlook: go.Figure) -> go.Figure:
    """`components_chart`, with the outlook and the step responses in a column beside it."""
    figure = components_chart(sheet).update_layout(xaxis_domain=[0, SIDE - 0.1], font_size=11)
    charts = {"Readings and outlook": outlook}
    for stress in sheet.responses:
        chart = response_chart(sheet, stress)
        charts[f"{stress.capitalize()}: {chart.layout.xaxis.title.text.lower()}"] = chart
    for place, (title, chart) in enumerate(charts.items()):
        # Only the unit, which is all that there is room for.
        chart.update_layout(xaxis_title_text=None, yaxis_title_text="(m)")
        number, top = len(sheet.parts) + 2 + place, 1 - place * 0.36
        on_axes = {"xaxis": f"x{number}", "yaxis": f"y{number}", "showlegend": False}
        figure.add_traces([trace.update(on_axes) for trace in chart.data])
        for letter, other, domain in (("x", "y", [SIDE, 1]), ("y", "x", [top - 0.25, top])):
            axis = chart.layout[f"{letter}axis"].to_plotly_json()
            placed = {"domain": domain, "anchor": f"{other}{number}", "nticks": 4, "title_standoff": 2}
            figure.update_layout({f"{letter}axis{number}": axis}).layout[f"{letter}axis{number}"].update(
                placed
            )
        _label(figure, title, theme.OBSERVED, SIDE, top)
    return figure.update_yaxes(title_font_size=11)


def _label(figure: go.Figure, text: str, colour: str, x: float, y: float) -> None:
    place = {"x": x, "y": y, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    figure.add_annotation(
        text=text, showarrow=False, font={"color": colour, "size": 12}, borderpad=0, **place
    )


def movers_map(movers: Movers, measure: str = CAUSE) -> WellMap:
    study, details = movers.study, movers.details(measure)
    wells, frame = study.wells[["lon", "lat"]].reindex(details.index), bounds_of(study.wells, study.zones)
    return WellMap(wells, details.iloc[:, 0], _scale(movers, measure), details, study.zones, frame=frame)


def spread_chart(movers: Movers, measure: str = CAUSE, height: int = 240) -> go.Figure:
    """How many wells have each class or value, in the map's colours."""
    values, scale = movers.values(measure).dropna(), _scale(movers, measure)
    if isinstance(scale, Ramp):
        counts, edges = np.histogram(values.clip(scale.low, scale.high), min(20, len(values) + 1))
        middles = (edges[1:] + edges[:-1]) / 2
        figure = theme.blank_chart(scale.title, "Wells", height, bargap=0.06, margin_t=6)
        return figure.add_bar(x=middles, y=counts, marker_color=scale.colours(middles), hoverinfo="y")
    tally = values.value_counts()
    figure = theme.blank_chart("Wells", height=70 + 30 * len(tally), margin_t=6, yaxis_autorange="reversed")
    bars = {"orientation": "h", "marker_color": scale.colours(tally.index.to_numpy()), "hoverinfo": "x"}
    return figure.add_bar(x=tally, y=tally.index, **bars).update_yaxes(showgrid=False)


def _scale(movers: Movers, measure: str) -> Scale:
    about, values = MEASURES[measure], movers.values(measure)
    if measure == VERDICT:
        return Classes(about.title, {name.capitalize(): colour for name, colour in VERDICT_COLOURS.items()})
    if measure == CAUSE:
        present = set(values)
        return Classes(
            about.title, {label: COLOURS[name] for name, label in movers.causes.items() if label in present}
        )
    stops = theme.LOW_TO_HIGH if about.signed else theme.LITTLE_TO_MUCH
    return Ramp.of(about.title, values, stops, centred=about.signed)
