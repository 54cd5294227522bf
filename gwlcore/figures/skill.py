"""How well a model forecasts: its map, its charts and its scores, always beside the baselines."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.evaluation.comparison import on_same_wells as on_same_wells
from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.scales import Ramp
from gwlcore.figures.text import WEATHER, date_label, number, share_of_wells
from gwlcore.metrics import METRICS, score
from gwlcore.models.registry import BASELINES, facts_of, model_title
from gwlcore.study.study import Study

Scores = Mapping[str, pd.DataFrame]
"""A table by `well_id` for each name of `with_baselines`."""

TRUST_COLUMNS = ("n", "nse", "rmse_m", "coverage80", "coverage95")
"""What `trust_sentence` needs of a skill table."""
USEFUL_NSE = 0.5
UP_TO_ONE = ("nse", "r", "r2")


def with_baselines(model: str) -> list[str]:
    return list(dict.fromkeys([model, *reversed(BASELINES)]))


def metric_label(metric: str) -> str:
    about = METRICS[metric]
    return f"{about.title} ({about.unit})" if about.unit else about.title


def metric_scale(metric: str, values: pd.Series) -> Ramp:
    """Blue is good for a score with a better direction, and pale is ideal for one with a target."""
    title, best, undefined = metric_label(metric), METRICS[metric].best, "Not defined"
    if metric in UP_TO_ONE:
        return Ramp(title, 0, 1, theme.POOR_TO_GOOD, missing=undefined, beyond=(metric != "r2", False))
    if isinstance(best, str):
        high = Ramp.of(title, values).high
        return Ramp(title, 0, high, theme.POOR_TO_GOOD[::-1], ".2g", undefined, beyond=(False, True))
    reach = 1 - best if best else Ramp.of(title, values, centred=True).high
    return Ramp(title, best - reach, best + reach, theme.LOW_TO_HIGH, ".2g", undefined)


def skill_map(study: Study, scores: Scores, metric: str = "nse", wells: pd.Index | None = None) -> WellMap:
    own, *baselines = scores
    details = {model_title(name): scores[name][metric] for name in baselines}
    details |= {"Readings scored": scores[own]["n"], metric_label("coverage80"): scores[own]["coverage80"]}
    values = scores[own][metric].rename(metric_label(metric))
    places = study.wells[["lon", "lat"]] if wells is None else study.wells[["lon", "lat"]].reindex(wells)
    frame = bounds_of(study.wells, study.zones)
    return WellMap(
        places, values, metric_scale(metric, values), pd.DataFrame(details), study.zones, frame=frame
    )


def coverage(table: pd.DataFrame, band: int = 80) -> float:
    """The share of all scored readings that fell inside the band."""
    known = table[table[f"coverage{band}"].notna()]
    return float(np.average(known[f"coverage{band}"], weights=known["n"])) if len(known) else np.nan


def tested_period(study: Study) -> str:
    first, last = study.dates[[study.split.test_from, study.split.test_end - 1]]
    return f"{date_label(first, study.timeline.step)} to {date_label(last, study.timeline.step)}"


def skill_finding(scores: Scores, ahead: str) -> str:
    nse = next(iter(scores.values()))["nse"].dropna()
    if nse.empty:
        return f"No well has enough test readings for an NSE {ahead} ahead"
    return f"{ahead} ahead, forecasts are useful at {share_of_wells((nse >= USEFUL_NSE).sum(), len(nse))}"


def lead_over_baselines(scores: Scores) -> str:
    """Where the model is better than both baselines. Empty for a baseline, or if no well has an NSE."""
    nse, own = on_same_wells(scores, "nse"), next(iter(scores))
    if own in BASELINES or nse.empty:
        return ""
    return f"The model beats both baselines at {share_of_wells((nse.pop(own) > nse.max(axis=1)).sum(), len(nse))}."


def trust_sentence(scores: Scores, ahead: str, weather: str = "unknown") -> str:
    """The backtest in a sentence, for one well or for the median of many."""
    own, *baselines = scores
    if scores[own].empty:
        return f"No forecast {ahead} ahead could be scored in the backtest."
    nse, rmse = (on_same_wells(scores, metric).median() for metric in ("nse", "rmse_m"))
    defined = np.isfinite(nse[own])
    values, unit = (nse, "") if defined else (rmse, " m")
    name = ("median " if len(scores[own]) > 1 else "") + ("NSE" if defined else "RMSE")
    beside = ", ".join(f"{model_title(other).lower()} {number(values[other])}{unit}" for other in baselines)
    held = (number(coverage(scores[own], band), ".0%") for band in (80, 95))
    return (
        f"Backtest {ahead} ahead, {WEATHER[weather]}: {'' if defined else 'NSE not defined; '}"
        f"{name} {number(values[own])}{unit} ({beside}). "
        "The 80% and 95% bands held {} and {} of readings.".format(*held)
    )


def score_table(scores: Scores) -> pd.DataFrame:
    """A row per metric and a column per model: medians over the same wells."""
    medians = {metric_label(metric): on_same_wells(scores, metric).median() for metric in METRICS}
    return pd.DataFrame(medians).T.rename(columns=model_title).rename_axis("Score").reset_index()


def medians_by_lead(by_lead: Scores) -> pd.DataFrame:
    """From (wells, leads) tables of one metric: a row per lead, over the wells that all models have."""
    own, *others = by_lead.values()
    shared = own.notna()
    for table in others:
        shared &= table.reindex_like(own).notna()
    medians = {name: table.reindex_like(own).where(shared).median() for name, table in by_lead.items()}
    return pd.DataFrame(medians).rename_axis("lead")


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
    if metric == "nse" and medians.min().min() < -1 < medians.iloc[:, 0].min():
        # A hopeless baseline must not flatten the line that matters.
        figure.update_yaxes(range=[-1, 1.05])
    return figure.update_yaxes(hoverformat=".2f").update_xaxes(dtick=max(1, len(medians) // 12))


def distribution_chart(values: pd.DataFrame, metric: str, height: int = 280) -> go.Figure:
    """The share of wells at or below each score, for the columns of `on_same_wells`."""
    figure = theme.blank_chart(metric_label(metric), "Wells at or below", height)
    shares = np.linspace(0, 1, min(len(values), 200) + 1)
    for name in values if len(values) else ():
        scores = np.quantile(values[name], shares, method="inverted_cdf")
        figure.add_scatter(x=scores, y=shares, mode="lines", line_shape="hv", **_line(name))
    if metric == "nse":
        figure.update_xaxes(range=[-1, 1])
    return figure.update_xaxes(hoverformat=".2f").update_yaxes(tickformat=".0%", range=[0, 1.02])


def _line(model: str) -> dict[str, object]:
    dash = facts_of(model).dash
    style = {"color": theme.model_colour(model), "dash": dash, "width": 1.6 if dash else 2.6}
    return {"name": model_title(model), "line": style}


def simulation_sentence(simulation: pd.DataFrame) -> str:
    """How one well's simulation fared, with the measured coverage of its band."""
    read = simulation.dropna(subset="observed_m")
    if read.empty:
        return "The simulation has no test reading to be scored against."
    limits = {
        f"{side}{band}_m": read[f"{side}95_m"].to_numpy() for side in ("low", "high") for band in (80, 95)
    }
    scored = score(read["observed_m"].to_numpy(), read["level_m"].to_numpy(), limits)
    rmse, held = scored["rmse_m"], scored["coverage95"]
    band = f" Its 95% band held {held:.0%} of readings." if read["low95_m"].notna().any() else ""
    return f"The simulation's RMSE is {rmse:.2f} m.{band}"
