"""A scenario through time and by zone: hydrographs, the cone of depression, totals and comparisons."""

from __future__ import annotations

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.hydrograph import band_traces as band_traces
from gwlcore.figures.hydrograph import dated_trace as dated_trace
from gwlcore.figures.scenario import Comparison, describe, effect_phrase, metres
from gwlcore.figures.text import counted, number, plotly_text
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.whatif import CONFIDENCE, WhatIf
from gwlcore.study.chunks import chunks

CONE_MEASURES = {"depth_m": "Depth (m)", "area_km2": "Area (km²)"}
ZONE_HEADINGS = {
    "zone": "Zone",
    "wells": "Wells",
    "effect_m": "Change (m)",
    "effect_low_m": "Band from (m)",
    "effect_high_m": "Band to (m)",
    "pumping_pct": "Pumping (%)",
    "baseline_m3": "Unchanged (million m³)",
    "scenario_m3": "Scenario (million m³)",
}
MILLION = 1e6


def course(shown: Comparison, well: str | None = None) -> pd.DataFrame:
    """The columns of `gwl scenario` by `date`, for one well or for the aquifer's mean.

    For one well, `weather_low_m` and `weather_high_m` bound the baseline past its last reading.
    """
    whatif, scenario, study = shown.basin.whatif, shown.scenario, shown.basin.study
    row, more = None if well is None else study.row(well), {}
    first = whatif.first if row is None else max(whatif.first, int(np.isfinite(study.observed[row]).argmax()))
    years, steps = scenario.years, np.arange(first, whatif.length(scenario.years))
    if row is None:
        wells = np.flatnonzero(shown.answered if shown.answered.any() else shown.wells)
        effect = whatif.mean_effect(scenario, shown.wells[None], steps)
        level = np.concatenate(
            [whatif.baseline(years, wells, part).mean(axis=0) for part in chunks(steps, 4 * len(wells))]
        )
    else:
        effect, level = whatif.effect(scenario, [row], steps), whatif.baseline(years, [row], steps)[0]
        reach = NormalDist().inv_cdf(CONFIDENCE) * whatif.baseline_spread(years, [row], steps)[0]
        reach[steps < study.latest[row]] = np.nan
        more = {"weather_low_m": level - reach, "weather_high_m": level + reach}
    columns = {
        "baseline_m": level,
        "scenario_m": level + effect.value[0],
        "effect_m": effect.value[0],
        "effect_low_m": effect.low[0],
        "effect_high_m": effect.high[0],
    }
    return pd.DataFrame(columns | more, whatif.dates(years)[steps])


def course_title(shown: Comparison, well: str | None = None) -> str:
    if well is None:
        return f"The average level{shown.place}"
    if reason := shown.basin.whatif.reasons[well]:
        return f"{well} gets no number. {reason}"
    row, effect = shown.basin.study.row(well), shown.effect
    phrase = effect_phrase(*(part[row, 0] for part in (effect.value, effect.low, effect.high)))
    return f"{well} would be {phrase} {shown.when}"


def course_chart(shown: Comparison, rows: pd.DataFrame, height: int = 300) -> go.Figure:
    edges = rows[["effect_low_m", "effect_high_m"]].add(rows["baseline_m"], axis=0)
    traces = band_traces(
        edges, "effect_low_m", "effect_high_m", "90% band", theme.faded(theme.SCENARIO, 0.2), showlegend=False
    )
    if "weather_low_m" in rows and rows["weather_low_m"].count() > 1:
        weather = theme.faded(theme.OBSERVED, 0.15)
        traces += band_traces(
            rows, "weather_low_m", "weather_high_m", "90% range since the last reading", weather
        )
    traces += _pair(shown, rows.index, rows["baseline_m"], rows["scenario_m"])
    return _through_time(shown, "Level (m)", traces, height)


def cone_title(shown: Comparison, cone: pd.DataFrame, measure: str) -> str:
    then = cone.iloc[shown.step - shown.basin.whatif.first]
    before, after = (then[f"{name}_{measure}"] for name in ("baseline", "scenario"))
    if np.isnan(after):
        return f"The cone's {CONE_MEASURES[measure].lower()}, {shown.unchanged.lower()}"
    if measure == "depth_m":
        if not (before or after):
            return f"There is no cone of depression {shown.when}, with or without the change"
        if not after:
            return f"The cone of depression, {metres(before)} m deep, would vanish"
        if not before:
            return f"A cone of depression would form, {metres(after)} m deep"
        return f"The cone of depression would be {metres(after)} m deep instead of {metres(before)} m"
    if not (before and after):
        return "The cone's area through time"
    areas = [number(km2, ".3g" if km2 < 100 else ",.0f") for km2 in (after, before)]
    return "The cone would cover {} km² instead of {} km²".format(*areas)


def cone_chart(shown: Comparison, cone: pd.DataFrame, measure: str, height: int = 240) -> go.Figure:
    traces = _pair(shown, cone["date"], cone[f"baseline_{measure}"], cone[f"scenario_{measure}"])
    return _through_time(shown, CONE_MEASURES[measure], traces, height).update_yaxes(rangemode="tozero")


def zone_totals(shown: Comparison) -> pd.DataFrame:
    return shown.basin.whatif.zone_totals(shown.scenario, shown.step, shown.wells)


def zone_title(totals: pd.DataFrame) -> str:
    felt = totals.dropna(subset="effect_m")
    if len(felt) < 2 or not felt["effect_m"].any():
        return "Totals by zone"
    most = felt.loc[felt["effect_m"].abs().idxmax()]
    return f"{most['zone']} would change most: {effect_phrase(*most[['effect_m', 'effect_low_m', 'effect_high_m']])}"


def zone_table(totals: pd.DataFrame) -> pd.DataFrame:
    volumes = {name: totals[name] / MILLION for name in ("baseline_m3", "scenario_m3")}
    return totals.assign(**volumes).rename(columns=ZONE_HEADINGS).dropna(axis=1, how="all")


def mean_effects(shown: Comparison, scenarios: Mapping[str, Scenario]) -> pd.DataFrame:
    """`scenario`, `date` and the aquifer's mean effect with its band, for each scenario by name."""
    courses = {
        name: course(shown.basin.compare(scenario, shown.aquifer)) for name, scenario in scenarios.items()
    }
    return pd.concat(courses, names=["scenario"]).filter(like="effect").reset_index()


def second_opinion(shown: Comparison, other: WhatIf, names: tuple[str, str]) -> pd.DataFrame:
    """As `mean_effects`, for the default model and another, over the same wells."""
    own = mean_effects(shown, {names[0]: shown.scenario})
    values = other.values(shown.scenario, np.flatnonzero(shown.answered))[:, shown.basin.whatif.first :]
    second = {"scenario": names[1], "date": own["date"], "effect_m": pd.DataFrame(values).mean()}
    return pd.concat([own, pd.DataFrame(second)], ignore_index=True)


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


def scenario_table(shown: Comparison, scenarios: Mapping[str, Scenario]) -> pd.DataFrame:
    """A row for each scenario by name, at its own end."""
    rows = []
    for name, scenario in scenarios.items():
        end = shown.basin.compare(scenario, shown.aquifer)
        flags = {"Extreme multiplier": end.implied.extreme, "Extrapolation": end.implied.extrapolation}
        setting = describe(scenario) + (f", {counted(scenario.years, 'year')} on" if scenario.years else "")
        rows.append((name, setting, end.date, *end.mean, ", ".join(flag for flag, on in flags.items() if on)))
    return pd.DataFrame(
        rows, columns=["Name", "Setting", "Date", "Change (m)", "Band from (m)", "Band to (m)", "Remark"]
    )


def _pair(shown: Comparison, dates: Any, before: pd.Series, after: pd.Series) -> list[dict[str, Any]]:
    changed = dated_trace(
        dates, after, plotly_text(describe(shown.scenario)), line={"color": theme.SCENARIO, "width": 2}
    )
    recorded = dated_trace(
        dates, before, shown.unchanged, line={"color": theme.OBSERVED, "width": 1.7}, legendrank=1
    )
    return [changed, recorded] if after.notna().any() else [recorded]


def _through_time(shown: Comparison, axis: str, traces: list[dict[str, Any]], height: int) -> go.Figure:
    """A dotted line marks the date on the map, and the years past the record are shaded."""
    whatif = shown.basin.whatif
    days = whatif.dates(shown.scenario.years)[[shown.step, whatif.record - 1, -1]].strftime("%Y-%m-%d")
    tall = {"yref": "paper", "y0": 0, "y1": 1}
    marks = [
        {
            "type": "line",
            "x0": days[0],
            "x1": days[0],
            "line": {"color": theme.MUTED, "width": 1, "dash": "dot"},
            **tall,
        }
    ]
    if shown.scenario.years:
        shade = {"fillcolor": theme.faded(theme.MUTED, 0.12), "line": {"width": 0}, "layer": "below"}
        marks.append({"type": "rect", "x0": days[1], "x1": days[2], **shade, **tall})
    figure = theme.blank_chart(y=axis, height=height, hovermode="x unified", showlegend=True, shapes=marks)
    return figure.add_traces(traces).update_yaxes(hoverformat=",.2f")
