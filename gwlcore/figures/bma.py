"""The Bayesian model average: its members, their weights, its own interval, and what its forest reads."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.per_well import DASHED, columns_chart, inputs_chart
from gwlcore.figures.skill import metric_label, on_same_wells
from gwlcore.figures.text import number
from gwlcore.models.bma import FACTS

MEMBERS = FACTS.members
AVERAGE = "Their average"
METRICS = ("r", "nse", "rmse_m", "error_at_lowest_m")
LAGS = {0: "At the start", 1: "Last month", 2: "2 months back", 3: "3 months back"}


def member_scores(scores: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Medians over the same wells, from each member's and the average's skill, under their titles."""
    medians = {metric_label(metric): on_same_wells(scores, metric).median() for metric in METRICS}
    return pd.DataFrame(medians).rename_axis("Model")


def scores_finding(table: pd.DataFrame) -> str:
    rmse = table[metric_label("rmse_m")]
    if rmse.isna().any():
        return "The average beside its members"
    gain = 1 - rmse[AVERAGE] / rmse.drop(AVERAGE).min()
    return f"The average's RMSE is {abs(gain):.1%} {'below' if gain > 0 else 'above'} its best member's"


def weights_by_lead(weights: pd.DataFrame, step: str) -> pd.DataFrame:
    table = weights.pivot_table(index="lead", columns="member", values="weight")
    return table.rename(columns=MEMBERS).rename_axis(f"{step.capitalize()}s ahead")


def weights_finding(table: pd.DataFrame) -> str:
    means = table.mean()
    if means.max() - means.min() < 0.05:
        return "The three members have about the same weight"
    return f"“{means.idxmax()}” has the most weight, {means.max():.0%}"


def weights_chart(table: pd.DataFrame) -> go.Figure:
    colours = dict(zip(MEMBERS.values(), theme.CATEGORIES, strict=False))
    return columns_chart(table, "Weight", colours, ".0%", "stack")


def interval_by_lead(measures: pd.DataFrame) -> pd.DataFrame:
    """The containing ratio of all readings, and the median well's band width and deviation."""
    leads, held = measures.groupby("lead"), measures["containing_ratio"] * measures["n"]
    ratio = held.groupby(measures["lead"]).sum() / leads["n"].sum()
    return leads[["band_width_m", "deviation_m"]].median().assign(containing_ratio=ratio)


def interval_numbers(measures: pd.Series) -> list[tuple[str, ...]]:
    return [
        (number(measures["containing_ratio"], ".0%"), "Readings inside its own 95% interval"),
        (f"{number(measures['band_width_m'])} m", "Width of that interval"),
        (f"{number(measures['deviation_m'])} m", "From its middle to the reading"),
    ]


def containing_chart(table: pd.DataFrame, step: str) -> go.Figure:
    figure, ratio = (
        theme.blank_chart(f"{step.capitalize()}s ahead", "Readings inside", 320),
        table["containing_ratio"],
    )
    figure.add_scatter(x=table.index, y=ratio, name="", line_color=FACTS.colour)
    figure.add_hline(0.95, line=DASHED).update_xaxes(dtick=max(1, len(table) // 12))
    return figure.update_yaxes(tickformat=".0%", range=[min(0.8, np.min(ratio) - 0.02), 1.005])


def importance_by_lag(importance: pd.DataFrame) -> pd.DataFrame:
    return importance.pivot_table(index="input", columns="lag", values="importance").rename(columns=LAGS)


def importance_chart(table: pd.DataFrame) -> go.Figure:
    shades = dict(zip(LAGS.values(), (theme.OBSERVED, *theme.LITTLE_TO_MUCH[:0:-1]), strict=False))
    return inputs_chart(table, "Share of the forest's gain", {lag: shades[lag] for lag in table}, ".0%")
