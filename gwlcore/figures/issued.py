"""Issued outlooks against what came."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.hydrograph import band_traces, dated_trace
from gwlcore.figures.units import on_gauge
from gwlcore.models.registry import BASELINES, model_title
from gwlcore.views.display import Gauge
from gwlcore.views.issued import EarlierOutlooks, LiveRecord
from gwlcore.views.text import date_label


def earlier_chart(shown: EarlierOutlooks, origin: pd.Timestamp, gauge: Gauge, height: int = 320) -> go.Figure:
    """Every outlook as a thin line from its origin to the latest reading, and the one from `origin` with its bands."""
    figure = theme.blank_chart(y="Level (m)", height=height, hovermode="x unified")
    came = shown.forecasts[shown.forecasts["date"] <= shown.readings.index[-1]]
    courses = {start: _course(shown, start, rows) for start, rows in came.groupby("origin")}
    picked = courses.pop(origin)
    for band, opacity in ((95, 0.1), (80, 0.18)):
        colour, name = theme.faded(theme.FORECAST, opacity), f"{band}% band"
        figure.add_traces(band_traces(picked, f"low{band}_m", f"high{band}_m", name, colour, legendrank=4))
    if courses:
        dates = np.concatenate([[*rows.index, rows.index[-1]] for rows in courses.values()])
        levels = np.concatenate([[*rows["level_m"], np.nan] for rows in courses.values()])
        line = {"color": theme.faded(theme.FORECAST, 0.4), "width": 1}
        figure.add_trace(
            dated_trace(dates, levels, "Other outlooks", line=line, hoverinfo="skip", legendrank=3)
        )
    name, line = f"From {date_label(origin, shown.step)}", {"color": theme.FORECAST, "width": 2.5}
    figure.add_trace(dated_trace(picked.index, picked["level_m"], name, line=line, legendrank=2))
    style = {"mode": "lines+markers", "marker": {"size": 4}, "line": {"color": theme.OBSERVED, "width": 1.7}}
    figure.add_trace(dated_trace(shown.readings.index, shown.readings, "Readings", legendrank=1, **style))
    return on_gauge(figure.update_yaxes(hoverformat=".2f"), gauge)


def error_chart(record: LiveRecord, height: int = 280) -> go.Figure:
    figure, scores = _by_lead(record, "Mean absolute error (m)", height), record.by_lead
    _add(figure, scores["mae_m"], "Issued", theme.FORECAST)
    _add(figure, scores["tested_mae_m"], "Backtest", theme.BACKTEST, "dot")
    for name in BASELINES:
        if name != record.model:
            _add(figure, scores[name], model_title(name), theme.model_colour(name), "dash")
    return figure.update_yaxes(rangemode="tozero", hoverformat=".2f")


def coverage_chart(record: LiveRecord, height: int = 280) -> go.Figure:
    figure = _by_lead(record, "Readings inside the 80% band", height)
    _add(figure, record.by_lead["coverage80"], "Issued", theme.FORECAST)
    _add(figure, record.by_lead["tested_coverage80"], "Backtest", theme.BACKTEST, "dot")
    figure.add_hline(0.8, line={"color": theme.MUTED, "width": 1})
    return figure.update_yaxes(range=[0, 1.03], tickformat=".0%", hoverformat=".0%")


def _course(shown: EarlierOutlooks, origin: object, rows: pd.DataFrame) -> pd.DataFrame:
    """An outlook by date, from the reading at its origin if there is one."""
    course = rows.set_index("date").filter(regex="^(level|low|high)")
    if origin in shown.readings.index:
        course.loc[origin] = shown.readings[origin]
    return course.sort_index()


def _by_lead(record: LiveRecord, title: str, height: int) -> go.Figure:
    figure = theme.blank_chart(f"{record.step.capitalize()}s ahead", title, height, hovermode="x unified")
    return figure.update_xaxes(tickformat="d", dtick=1 + int(record.by_lead.index.max()) // 13)


def _add(figure: go.Figure, values: pd.Series, name: str, colour: str, dash: str = "solid") -> None:
    line = {"color": colour, "dash": dash, "width": 2.5 if dash == "solid" else 1.5}
    figure.add_scatter(x=values.index, y=values, name=name, mode="lines+markers", line=line, marker_size=5)
