"""One well through time: readings, normal range, thresholds, backtest, outlook, suspects and drivers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.diagnostics.suspects import KINDS
from gwlcore.figures import theme
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import on_gauge
from gwlcore.views.hydrograph import ALL_PUMPING, Hydrograph, Period, Window
from gwlcore.views.text import column_label, counted

MARGIN = {"l": 66, "r": 8, "t": 28, "b": 24}
"""Shared with the drivers' chart, so that their time axes line up."""
SUSPECT = theme.SCENARIO


def hydrograph_chart(
    shown: Hydrograph,
    period: Period = "since test",
    height: int = 420,
    compact: bool = False,
    judged: bool = True,
) -> go.Figure:
    """`compact` suits a narrow panel: it has no marks of cleaning.

    A `judged` chart has the normal range and the thresholds. A backtest alone never has them.
    """
    table, window, step = shown.table(), shown.window(period), shown.step
    judged = judged and period != "tested"
    table = table if judged else table.assign(normal_low_m=np.nan, normal_high_m=np.nan)
    before = shown.dropped(shifted=True).set_index("date")["value"].astype(float)
    before = before.iloc[:0] if judged or compact else before
    limits = _limits(table[window[0] : window[1]], before, shown.status if judged else None)
    below_ground = shown.study.wells.loc[shown.well, "below_ground"]
    figure = theme.blank_chart(y="Level (m, ground is 0)" if below_ground else "Level (m)", height=height)

    normal = theme.faded(theme.GREEN, 0.14)
    traces = band_traces(table, "normal_low_m", "normal_high_m", "Normal range", normal)
    if shown.backtest is not None and len(shown.backtest):
        name = "Backtest" if compact else f"Backtest, {counted(shown.backtest['lead'].iloc[0], step)} ahead"
        traces += _forecast(table, "backtest", name, theme.BACKTEST)
    traces += _forecast(table, "simulation", "Simulation", theme.SCENARIO)
    if "outlook_level_m" in table:
        # The outlook's line and bands open out from the reading that they start at.
        joined = table.filter(like="outlook_").copy()
        joined.loc[shown.status["date"]] = shown.status["level_m"]
        traces += _forecast(joined.dropna(how="all"), "outlook", "Outlook", theme.FORECAST)
    if "unedited_level_m" in table:
        usual = table["unedited_level_m"].dropna()
        line = {"color": theme.FORECAST, "width": 1.3, "dash": "dot"}
        traces.append(dated_trace(usual.index, usual, "Without the change", line=line, legendrank=3))
    traces += _thresholds(shown, table.index, compact) if judged else []
    traces += _readings(table) + ([] if compact else _cleaning(shown, table, limits))
    if len(before):
        dots = {"mode": "markers", "marker": {"size": 3, "color": theme.faded(theme.MUTED, 0.7)}}
        traces.append(dated_trace(before.index, before, "Before your shift", **dots))
    if shown.suspects is not None:
        traces += suspect_traces(shown.suspects, table["observed_m"][window[0] :].dropna())

    dated = "%B %Y" if step in ("month", "quarter") else "%-d %B %Y"
    figure.add_traces(traces).update_layout(
        margin=MARGIN,
        hovermode="x unified",
        legend={"font": {"size": 11 if compact else 12}},
        showlegend=True,
        xaxis={"type": "date", "range": [day.isoformat() for day in window], "hoverformat": dated},
        yaxis={"range": limits, "hoverformat": ".2f"},
    )
    return on_gauge(figure, shown.gauge)


def _limits(rows: pd.DataFrame, before: pd.Series, status: pd.Series | None) -> tuple[float, float]:
    normal = rows.filter(like="normal_")
    values = np.r_[rows.drop(columns=normal.columns).to_numpy(float).ravel(), before]
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    # A normal range or a threshold far from every level would flatten the curve.
    thresholds = [] if status is None else status[["warning_level_m", "critical_level_m"]]
    others = np.array([normal.min().min(), normal.max().max(), *thresholds], float)
    near = others[np.abs(others - others.clip(low, high)) < high - low]
    low, high = near.min(initial=low), near.max(initial=high)
    margin = 0.06 * (high - low) or 0.5
    return low - margin, high + margin


def _thresholds(shown: Hydrograph, dates: pd.Index, compact: bool) -> list[dict[str, Any]]:
    traces = []
    for name, colour in (("warning", theme.YELLOW), ("critical", theme.RED)):
        if np.isfinite(level := shown.status[f"{name}_level_m"]) and len(dates):
            label = name.capitalize() + ("" if compact else f" {shown.gauge.text(level)}")
            label += " (statistical)" if shown.status[f"{name}_statistical"] else ""
            line = {"color": colour, "dash": "dash", "width": 1.3}
            traces.append(dated_trace(dates[[0, -1]], [level, level], label, line=line, hoverinfo="skip"))
    return traces


def _readings(table: pd.DataFrame) -> list[dict[str, Any]]:
    # The line bridges only the gaps that the models bridge, and dots mark the readings beside the others.
    line = table["observed_m"][table["filled_m"].isna()]
    ends = line[line.shift(1).isna() | line.shift(-1).isna()].dropna()
    stroke = {"line": {"color": theme.OBSERVED, "width": 1.7}, "legendrank": 1}
    # A trace of their own: the browser makes an element for every marker, even one of no size.
    dots = {"mode": "markers", "marker": {"color": theme.OBSERVED, "size": 4.5}, "hoverinfo": "skip"}
    return [
        dated_trace(line.index, line, "Readings", legendgroup="readings", **stroke),
        dated_trace(ends.index, ends, "Beside a gap", legendgroup="readings", showlegend=False, **dots),
    ]


def _cleaning(shown: Hydrograph, table: pd.DataFrame, limits: tuple[float, float]) -> list[dict[str, Any]]:
    traces, filled, aside = [], table["filled_m"].dropna(), shown.dropped().dropna(subset="date")
    if len(filled):
        marker = {"symbol": "circle-open", "size": 5, "color": theme.MUTED}
        traces.append(dated_trace(filled.index, filled, "Gap filled", mode="markers", marker=marker))
    if len(aside):
        # A wild value is pinned to the chart's edge, and one that is no number to its floor.
        level, inset = pd.to_numeric(aside["value"], errors="coerce"), 0.02 * (limits[1] - limits[0])
        level = level.fillna(-np.inf).clip(limits[0] + inset, limits[1] - inset)
        text = [plotly_text(f"{value} ({why})") for value, why in aside[["value", "reason"]].to_numpy()]
        marker = {"symbol": "x", "size": 8 if len(aside) < 30 else 4, "color": theme.RED}
        style = {"mode": "markers", "marker": marker, "text": text, "hovertemplate": "%{text}"}
        traces.append(dated_trace(aside["date"], level, "Set aside", **style))
    return traces


def suspect_traces(suspects: pd.DataFrame, readings: pd.Series) -> list[dict[str, Any]]:
    """A ring on a single reading, and a broad stroke along a stretch, each named where it starts."""
    traces: list[dict[str, Any]] = []
    for _, row in suspects[suspects["in_use"]].iterrows():
        if (stretch := readings[row["from"] : row["to"]]).empty:
            continue
        style: dict[str, Any] = {
            "mode": "markers+text" if len(stretch) == 1 else "lines+text",
            "text": [KINDS[row["kind"]]],
            "textposition": "top center",
            "textfont": {"color": SUSPECT, "size": 12},
            "cliponaxis": True,
            "marker": {"symbol": "circle-open", "size": 14, "color": SUSPECT, "line": {"width": 2}},
            "line": {"color": theme.faded(SUSPECT, 0.4), "width": 7},
        }
        shared = {"legendgroup": "suspect", "showlegend": not traces, "hoverinfo": "skip"}
        traces.append(dated_trace(stretch.index, stretch, "Suspect", **style, **shared))
    return traces


def drivers_chart(series: dict[str, pd.DataFrame], window: Window) -> go.Figure:
    """A strip for each driver. Estimates are grey."""
    figure = theme.blank_chart(height=40 + 100 * len(series), showlegend=False, margin=MARGIN, hovermode="x")
    for strip, (name, table) in enumerate(series.items(), 1):
        label, top = plotly_text(column_label(name)), 1 - (strip - 1) / len(series)
        shown, estimated = table["value"][window[0] : window[1]], table["estimated"]
        near = estimated | estimated.shift(1, fill_value=False) | estimated.shift(-1, fill_value=False)
        for keep, colour, note in ((near, theme.MUTED, "estimated"), (~estimated, theme.FORECAST, "")):
            style = {
                "line": {"color": colour, "width": 1.3},
                "yaxis": f"y{strip}",
                "hovertemplate": "%{y:,.4~r}",
            }
            figure.add_trace(dated_trace(table.index, table["value"].where(keep), note, **style))
        # From zero, or steady pumping would show as wild swings between long and short months.
        least = 0 if name.startswith(ALL_PUMPING) else shown.min()
        margin = 0.05 * (shown.max() - least) or 1
        axis = {"domain": [max(top - 0.72 / len(series), 0), top], "nticks": 4, "anchor": "x"}
        limits = {"range": [least - margin, shown.max() + margin]} if shown.notna().any() else {}
        figure.update_layout({f"yaxis{strip}": axis | limits})
        place = {"x": 0, "y": top, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
        figure.add_annotation(text=label, showarrow=False, **place)
    return figure.update_xaxes(range=[day.isoformat() for day in window], anchor=f"y{len(series)}")


def _forecast(table: pd.DataFrame, kind: str, name: str, colour: str) -> list[dict[str, Any]]:
    if f"{kind}_level_m" not in table:
        return []
    level = table[f"{kind}_level_m"]
    rows, traces = table[level.first_valid_index() : level.last_valid_index()], []
    for band, opacity in ((95, 0.13), (80, 0.2)):
        if f"{kind}_low{band}_m" in rows:
            edges = (f"{kind}_low{band}_m", f"{kind}_high{band}_m")
            style: dict[str, Any] = {"legendgroup": kind, "showlegend": False}
            traces += band_traces(rows, *edges, f"{band}% band", theme.faded(colour, opacity), **style)
    line = {"color": colour, "width": 2.4 if kind == "outlook" else 1.6}
    return [
        *traces,
        dated_trace(rows.index, rows[level.name], name, line=line, legendgroup=kind, legendrank=2),
    ]


def band_traces(
    table: pd.DataFrame, low: str, high: str, name: str, colour: str, **style: Any
) -> list[dict[str, Any]]:
    """One closed outline per unbroken stretch, since a fill between two lines would bridge the gaps."""
    known = table[low].notna().to_numpy()
    steps = np.flatnonzero(known)
    if not len(steps):
        return []
    days, lows, highs = table.index.to_numpy(), table[low].to_numpy(), table[high].to_numpy()
    stretches = np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1)
    x = np.concatenate([days[np.r_[part, part[::-1], part[0]]] for part in stretches])
    y = np.concatenate([np.r_[lows[part], highs[part[::-1]], np.nan] for part in stretches])
    outline = dated_trace(
        x, y, name, fill="toself", fillcolor=colour, line={"width": 0}, hoverinfo="skip", **style
    )
    hover = {
        "customdata": highs[known],
        "hovertemplate": "%{y:.2f} to %{customdata:.2f}",
        "showlegend": False,
    }
    return [
        outline,
        dated_trace(days[known], lows[known], name, line={"width": 0, "color": colour}, **(style | hover)),
    ]


def dated_trace(dates: Any, values: Any, name: str, **style: Any) -> dict[str, Any]:
    # Dates go as plain days, which no browser's time zone can shift.
    days = np.datetime_as_string(np.asarray(dates, "datetime64[D]"))
    return {
        "type": "scatter",
        "x": days,
        "y": np.asarray(values, float),
        "name": name,
        "mode": "lines",
        **style,
    }
