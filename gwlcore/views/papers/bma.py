"""The Bayesian model average's members, weights and interval, in words and tables."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from gwlcore.evaluation.comparison import on_same_wells
from gwlcore.models.bma import FACTS
from gwlcore.views.display import amount
from gwlcore.views.skill import metric_label
from gwlcore.views.text import number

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


def interval_by_lead(measures: pd.DataFrame) -> pd.DataFrame:
    """The containing ratio of all readings, and the median well's band width and deviation."""
    leads, held = measures.groupby("lead"), measures["containing_ratio"] * measures["n"]
    ratio = held.groupby(measures["lead"]).sum() / leads["n"].sum()
    return leads[["band_width_m", "deviation_m"]].median().assign(containing_ratio=ratio)


def interval_numbers(measures: pd.Series) -> list[tuple[str, ...]]:
    return [
        (number(measures["containing_ratio"], ".0%"), "Readings inside its own 95% interval"),
        (amount(measures["band_width_m"]), "Width of that interval"),
        (amount(measures["deviation_m"]), "From its middle to the reading"),
    ]


def importance_by_lag(importance: pd.DataFrame) -> pd.DataFrame:
    return importance.pivot_table(index="input", columns="lag", values="importance").rename(columns=LAGS)
