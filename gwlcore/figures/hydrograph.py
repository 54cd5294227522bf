"""One well through time: readings, normal range, thresholds, backtest, outlook and drivers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.evaluation.status import NO_CLASS, Reference
from gwlcore.figures import theme
from gwlcore.figures.text import column_label, counted, date_label, number, plotly_text
from gwlcore.study.cleaning.listing import SPIKE, cleaning_table
from gwlcore.study.stretches import inside_record
from gwlcore.study.study import Study

Period = Literal["recent", "tested", "since test", "all"]
Window = tuple[pd.Timestamp, pd.Timestamp]

RECENT_YEARS = 3
ALL_PUMPING = "all_pumping"
MARGIN = {"l": 66, "r": 8, "t": 28, "b": 24}
"""Shared with the drivers' chart, so that their time axes line up."""


@dataclass(frozen=True)
class Hydrograph:
    """The forecasts are this well's rows of `Run.outlook`, `Run.backtest` (one lead) and `Run.simulation`."""

    study: Study
    status: pd.Series
    """The well's row of `Run.status`."""
    outlook: pd.DataFrame | None = None
    backtest: pd.DataFrame | None = None
    simulation: pd.DataFrame | None = None

    @property
    def well(self) -> str:
        return str(self.status.name)

    def table(self) -> pd.DataFrame:
        """Everything that is drawn, by date, from the first reading on."""
        study, row = self.study, self.study.row(self.well)
        observed = study.observed[row]
        filled = np.where(np.isnan(observed), study.levels[row], np.nan)
        spanned = inside_record(np.isfinite(observed)[None])[0]
        table = pd.DataFrame({"observed_m": observed, "filled_m": filled}, study.dates)[spanned]
        for name in ("backtest", "simulation", "outlook"):
            if (rows := getattr(self, name)) is not None and len(rows):
                forecast = rows.set_index("date").filter(regex=r"^(level|low\d+|high\d+)_m$")
                table = table.join(forecast.add_prefix(f"{name}_"), how="outer")
        limits = Reference.of(study, np.array([row])).limits[0, table.index.month - 1]
        return table.assign(normal_low_m=limits[:, 1], normal_high_m=limits[:, 2]).rename_axis("date")

    def cleaning(self) -> pd.DataFrame:
        """This well's levels in `cleaning_table`: what was dropped, filled or held back, and why."""
        study, rows = self.study, [self.study.row(self.well)]
        arrays: dict[str, Any] = {"observed": study.observed[rows], "levels": study.levels[rows]}
        alone = replace(
            study, wells=study.wells.iloc[rows], dropped=self._dropped(), drivers={}, pumping=None, **arrays
        )
        return cleaning_table(alone).drop(columns=["table", "id"]).sort_values("date")

    def _dropped(self) -> pd.DataFrame:
        dropped = self.study.dropped
        return dropped[(dropped["id"] == self.well) & (dropped["table"] == "levels")]

    def window(self, period: Period) -> Window:
        """The dates on show at first. The rest of the record is a pan or a zoom away."""
        dates, split, last = self.study.dates, self.study.split, self.status["date"]
        first = self.status["reference_from"]
        if pd.isna(last):
            return dates[0], dates[-1]
        end = self.outlook["date"].max() if self.outlook is not None and len(self.outlook) else last
        year, tested = pd.Timedelta(days=365), dates[[split.test_from, split.test_end - 1]]
        recent = last - max(RECENT_YEARS * year, 4 * (end - last))
        if period == "tested" and first <= tested[1] and last >= tested[0]:
            start, end = tested[0] - year, tested[1]
        else:
            start = {"recent": recent, "since test": min(recent, tested[0] - year)}.get(period, first)
        start = max(start, first)
        margin = max((end - start) / 80, pd.Timedelta(days=self.study.timeline.step_days))
        return start - margin, end + margin

    def outlook_at(self, lead: int | None = None) -> pd.Series | None:
        """The outlook's row at this lead, by default its last."""
        if self.outlook is None:
            return None
        rows = self.outlook if lead is None else self.outlook[self.outlook["lead"] == lead]
        return rows.iloc[-1] if len(rows) else None

    def finding(self, lead: int | None = None) -> str:
        status, step = self.status, self.study.timeline.step
        if pd.isna(status["date"]):
            return f"{self.well} has no usable reading"
        if status["stale"]:
            return f"{self.well} has not been read since {date_label(status['date'], step)}"
        now = (
            "has too short a record for a status"
            if status["status"] == NO_CLASS
            else f"is {status['status']}"
        )
        now += "" if status["status"] == NO_CLASS else " for the time of year"
        if (last := self.outlook_at(lead)) is None:
            return f"{self.well} {now}"
        change, ahead = last["level_m"] - status["level_m"], counted(int(last["lead"]), step)
        if last["low80_m"] <= status["level_m"] <= last["high80_m"]:
            return f"{self.well} {now}, with no clear change expected in {ahead}"
        return f"{self.well} {now}, and should {'rise' if change > 0 else 'fall'} {number(abs(change))} m in {ahead}"

    def figure(self, period: Period = "since test", height: int = 420, compact: bool = False) -> go.Figure:
        """`compact` suits a narrow panel: no marks of cleaning, and a backtest stands alone with the readings."""
        table, window, step = self.table(), self.window(period), self.study.timeline.step
        judged = not (compact and period == "tested")
        table = table if judged else table.assign(normal_low_m=np.nan, normal_high_m=np.nan)
        limits = self._limits(table[window[0] : window[1]], judged)
        below_ground = self.study.wells.loc[self.well, "below_ground"]
        figure = theme.blank_chart(y="Level (m, ground is 0)" if below_ground else "Level (m)", height=height)

        traces = band_traces(
            table, "normal_low_m", "normal_high_m", "Normal range", theme.faded(theme.GREEN, 0.14)
        )
        if self.backtest is not None and len(self.backtest):
            name = (
                "Backtest" if compact else f"Backtest, {counted(self.backtest['lead'].iloc[0], step)} ahead"
            )
            traces += _forecast(table, "backtest", name, theme.BACKTEST)
        traces += _forecast(table, "simulation", "Simulation", theme.SCENARIO)
        if "outlook_level_m" in table:
            # The outlook's line and bands open out from the reading that they start at.
            joined = table.filter(like="outlook_").copy()
            joined.loc[self.status["date"]] = self.status["level_m"]
            traces += _forecast(joined, "outlook", "Outlook", theme.FORECAST)
        traces += self._thresholds(table.index, compact) if judged else []
        traces += self._readings(table, limits, compact)

        dated = "%B %Y" if step in ("month", "quarter") else "%-d %B %Y"
        return figure.add_traces(traces).update_layout(
            margin=MARGIN,
            hovermode="x unified",
            legend={"font": {"size": 11 if compact else 12}},
            showlegend=True,
            xaxis={"type": "date", "range": [day.isoformat() for day in window], "hoverformat": dated},
            yaxis={"range": limits, "hoverformat": ".2f"},
        )

    def _limits(self, shown: pd.DataFrame, with_thresholds: bool) -> tuple[float, float]:
        normal = shown.filter(like="normal_")
        values = shown.drop(columns=normal.columns).to_numpy(float)
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        # A normal range or a threshold far from every level would flatten the curve.
        thresholds = self.status[["warning_level_m", "critical_level_m"]] if with_thresholds else []
        others = np.array([normal.min().min(), normal.max().max(), *thresholds], float)
        near = others[np.abs(others - others.clip(low, high)) < high - low]
        low, high = near.min(initial=low), near.max(initial=high)
        margin = 0.06 * (high - low) or 0.5
        return low - margin, high + margin

    def _thresholds(self, dates: pd.Index, compact: bool) -> list[dict[str, Any]]:
        traces = []
        for name, colour in (("warning", theme.YELLOW), ("critical", theme.RED)):
            if np.isfinite(level := self.status[f"{name}_level_m"]) and len(dates):
                label = name.capitalize() + ("" if compact else f" {number(level)} m")
                label += " (statistical)" if self.status[f"{name}_statistical"] else ""
                line = {"color": colour, "dash": "dash", "width": 1.3}
                traces.append(dated_trace(dates[[0, -1]], [level, level], label, line=line, hoverinfo="skip"))
        return traces

    def _readings(
        self, table: pd.DataFrame, limits: tuple[float, float], compact: bool
    ) -> list[dict[str, Any]]:
        observed, filled = table["observed_m"], table["filled_m"].dropna()
        # The line bridges only the gaps that the models bridge, and dots mark the readings beside the others.
        line = observed[table["filled_m"].isna()]
        beside_gap = line.shift(1).isna() | line.shift(-1).isna()
        ends, style = line[beside_gap].dropna(), dict[str, Any](legendgroup="readings")
        # A trace of their own: the browser makes an element for every marker, even one of no size.
        dots = {"mode": "markers", "marker": {"color": theme.OBSERVED, "size": 4.5}, "hoverinfo": "skip"}
        traces = [
            dated_trace(
                line.index,
                line,
                "Readings",
                line={"color": theme.OBSERVED, "width": 1.7},
                legendrank=1,
                **style,
            ),
            dated_trace(ends.index, ends, "Beside a gap", showlegend=False, **dots, **style),
        ]
        if len(filled) and not compact:
            marker = {"symbol": "circle-open", "size": 5, "color": theme.MUTED}
            traces.append(dated_trace(filled.index, filled, "Gap filled", mode="markers", marker=marker))
        aside = self._dropped().dropna(subset="date")
        if len(aside) and not compact:
            # A wild value is pinned to the chart's edge, and one that is no level at all to its floor.
            level = pd.to_numeric(aside["value"].where(aside["reason"] == SPIKE), errors="coerce").fillna(
                -np.inf
            )
            inset = 0.02 * (limits[1] - limits[0])
            text = [
                plotly_text(f"{value} ({why})")
                for value, why in zip(aside["value"], aside["reason"], strict=True)
            ]
            marker = {"symbol": "x", "size": 8, "color": theme.RED}
            style = {"mode": "markers", "marker": marker, "text": text, "hovertemplate": "%{text}"}
            traces.append(
                dated_trace(
                    aside["date"], level.clip(limits[0] + inset, limits[1] - inset), "Set aside", **style
                )
            )
        return traces


def driver_series(study: Study, well: str) -> dict[str, pd.DataFrame]:
    """By name: the `value` of each driver that the well has, and whether it is `estimated`."""
    row, series = study.row(well), {}
    for name, driver in study.drivers.items():
        at = row if len(driver.values) > 1 else 0
        if np.isfinite(driver.values[at]).any():
            series[name] = pd.DataFrame(
                {"value": driver.values[at], "estimated": driver.filled[at]}, study.dates
            )
    return series


def pumping_series(study: Study) -> dict[str, pd.DataFrame]:
    """The total of all pumps, as `driver_series` gives a driver. It is `estimated` where most of them are."""
    if study.pumping is None:
        return {}
    pumped, reporting = study.pumping.totals
    total = {"value": pumped, "estimated": reporting < len(study.pumping.pumps) / 2}
    return {f"{ALL_PUMPING}_{study.pumping.unit.rpartition('_')[2]}": pd.DataFrame(total, study.dates)}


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
