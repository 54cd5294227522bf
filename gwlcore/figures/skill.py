"""How well a model forecasts: its map and its charts, always beside the baselines."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.scales import Ramp
from gwlcore.models.registry import facts_of, model_title
from gwlcore.views.skill import (
    RELATIVE,
    SCORES,
    SHARES,
    SKILL_SCORE,
    Skill,
    coverage,
    in_sentence,
    metric_label,
    offered_scores,
    score_text,
)
from gwlcore.views.text import capitalised, number

UP_TO_ONE = ("nse", "r", "r2")
FLOORED = ("nse", *RELATIVE)
"""These have no lower limit. Charts stop at −1, so that one hopeless well or baseline does not flatten the rest."""


def metric_scale(metric: str, values: pd.Series) -> Ramp:
    """Blue is good for a score with a better direction, and pale is ideal for one with a target."""
    title, best, undefined = metric_label(metric), SCORES[metric].best, "No score"
    if metric in RELATIVE:
        reach = float(np.clip(np.ceil(20 * values.abs().quantile(0.9)) / 20, 0.05, 1)) if len(values) else 1
        return Ramp(title, -reach, reach, theme.WORSE_TO_BETTER, ".0%", undefined)
    if metric in UP_TO_ONE:
        return Ramp(title, 0, 1, theme.POOR_TO_GOOD, missing=undefined, beyond=(metric != "r2", False))
    if isinstance(best, str):
        high = Ramp.of(title, values).high
        return Ramp(title, 0, high, theme.POOR_TO_GOOD[::-1], ".2g", undefined, beyond=(False, True))
    if metric in SHARES:
        return Ramp(title, 2 * best - 1, 1, theme.LOW_TO_HIGH, ".0%", undefined, beyond=(True, False))
    reach = Ramp.of(title, values, centred=True).high
    return Ramp(title, -reach, reach, theme.LOW_TO_HIGH, ".2g", undefined)


def skill_map(skill: Skill, metric: str) -> WellMap:
    study, values, stored = skill.study, skill.own(metric), RELATIVE.get(metric, metric)
    scores, unit = dict(skill.scores([stored])), f" ({SCORES[stored].unit})" if SCORES[stored].unit else ""
    details = {metric_label(stored): scores.pop(skill.model)[stored]}
    details |= {model_title(name) + unit: table[stored] for name, table in scores.items()}
    own = skill.book.scores(skill.model, skill.weather, skill.lead, ["n", "coverage80"])
    details |= {"Readings scored": own["n"], metric_label("coverage80"): own["coverage80"]}
    details["No score"] = skill.left_out(metric).map(capitalised)
    places, frame = study.wells[["lon", "lat"]].reindex(skill.wells), bounds_of(study.wells, study.zones)
    table = pd.DataFrame({name: column.reindex(skill.wells) for name, column in details.items()})
    scale = metric_scale(metric, values)
    return WellMap(places, values.rename(metric_label(metric)), scale, table, study.zones, frame=frame)


def score_numbers(skill: Skill, metric: str) -> list[tuple[str, ...]]:
    """Tiles: the medians of the model and the baselines, and how often the bands held."""
    stored = RELATIVE.get(metric, metric)
    medians, own = skill.beside_baselines(stored).median(), skill.scores(["n", "coverage80", "coverage95"])
    labels = {name: model_title(name) for name in medians.index} | {
        skill.model: f"Median {in_sentence(stored)}"
    }
    tiles: list[tuple[str, ...]] = [
        (score_text(medians[name], stored, "–"), label, theme.model_colour(name))
        for name, label in labels.items()
    ]
    if SKILL_SCORE in offered_scores(skill.book):
        tiles.append(
            (score_text(skill.own(SKILL_SCORE).median(), SKILL_SCORE, "–"), "Skill score over seasonal")
        )
    held = {band: coverage(own[skill.model], band) for band in (80, 95)}
    return tiles + [(number(share, ".0%", "–"), f"Inside the {band}% band") for band, share in held.items()]


def score_axis(metric: str) -> dict[str, str]:
    return {"tickformat": ".0%", "hoverformat": ".0%"} if metric in SHARES else {"hoverformat": ".2f"}


def lead_chart(medians: pd.DataFrame, metric: str, step: str, lead: int, height: int = 280) -> go.Figure:
    figure = theme.blank_chart(
        f"{step.capitalize()}s ahead", metric_label(metric), height, hovermode="x unified"
    )
    for name in medians:
        sizes = np.where(medians.index == lead, 9, 0)
        marker = {"size": sizes, "opacity": 1, "line": {"width": 0}}
        figure.add_scatter(
            x=medians.index, y=medians[name], mode="lines+markers", marker=marker, **_line(name)
        )
    own = medians.iloc[:, 0]
    if metric in RELATIVE and own.count():
        reach = max(1.5 * own.abs().max(), 0.1)
        figure.update_yaxes(range=[-reach, reach])
    elif metric in FLOORED and medians.min().min() < -1 < own.min():
        figure.update_yaxes(range=[-1, 1.05])
    return figure.update_yaxes(score_axis(metric)).update_xaxes(dtick=max(1, len(medians) // 12))


def distribution_chart(values: pd.DataFrame, metric: str, height: int = 280) -> go.Figure:
    """The share of wells at or below each score, for the columns of `Skill.beside_baselines`."""
    figure = theme.blank_chart(metric_label(metric), "Wells at or below", height)
    shares = np.linspace(0, 1, min(len(values), 200) + 1)
    for name in values if len(values) else ():
        scores = np.quantile(values[name], shares, method="inverted_cdf")
        figure.add_scatter(x=scores, y=shares, mode="lines", line_shape="hv", **_line(name))
    if metric in FLOORED:
        figure.update_xaxes(range=[-1, 1])
    return figure.update_xaxes(score_axis(metric)).update_yaxes(tickformat=".0%", range=[0, 1.02])


def _line(model: str) -> dict[str, object]:
    dash = facts_of(model).dash
    style = {"color": theme.model_colour(model), "dash": dash, "width": 1.6 if dash else 2.6}
    return {"name": model_title(model), "line": style}


def reliability_chart(table: pd.DataFrame, model: str, height: int = 280) -> go.Figure:
    """From `reliability_table`. A dot's area follows its number of forecasts."""
    figure = theme.blank_chart(
        "Forecast chance of a low level", "How often it was low", height, showlegend=False
    )
    diagonal = {"color": theme.OBSERVED, "width": 1.2, "dash": "dash"}
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=diagonal, hoverinfo="skip")
    figure.add_scatter(
        x=table["chance"],
        y=table["happened"],
        customdata=table["forecasts"],
        mode="lines+markers",
        line_color=theme.model_colour(model),
        marker={"size": 5 + 13 * np.sqrt(table["forecasts"] / table["forecasts"].max()), "opacity": 1},
        hovertemplate="Chance %{x:.0%}: low in %{y:.0%} of %{customdata:,} forecasts<extra></extra>",
    )
    shares = {"tickformat": ".0%", "range": [-0.04, 1.06], "dtick": 0.25}
    return figure.update_layout(xaxis=shares, yaxis=shares, margin_t=8)
