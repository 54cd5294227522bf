"""Models side by side: the leaderboard, the tests between them, who wins where, droughts, and the blend."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.evaluation.comparison import winners
from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.ranges import p_text, rows_chart
from gwlcore.figures.scales import Classes, Ramp
from gwlcore.figures.skill import metric_label
from gwlcore.figures.text import counted, number
from gwlcore.metrics import METRICS
from gwlcore.models.registry import BASELINES, model_title
from gwlcore.study.study import Study


def ranking_finding(board: pd.DataFrame, metric: str, ahead: str) -> str:
    """The first row of a `leaderboard`, beside the best baseline or, if it is one, the best model."""
    about, best = METRICS[metric], board.iloc[0]
    others = board[board["model"].isin(BASELINES) != (best["model"] in BASELINES)]
    value = f"{number(best[metric])} {about.unit}".strip()
    title, rival = model_title(best["model"]), number(others[metric].iloc[0]) if len(others) else ""
    if rival and best["model"] in BASELINES:
        return f"{ahead} ahead, no model beats the {title.lower()}: {about.title} {value} against {rival}"
    text = f"{ahead} ahead, “{title}” ranks first, with {about.title} {value}"
    return f"{text} (best baseline {rival})" if rival else text


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 1 else "< 1 s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def leaderboard_table(board: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A timed `leaderboard` as readers see it."""
    columns = {"Rank": board["rank"].astype("Int64"), "Model": board["model"].map(model_title)}
    for name in dict.fromkeys([metric, "nse", "rmse_m", "drought_rmse_m"]):
        if board[name].notna().any():
            columns[metric_label(name)] = board[name]
    for band in (80, 95):
        columns.pop(metric_label(f"coverage{band}"), None)
        columns[f"Inside the {band}% band"] = board[f"coverage{band}"]
    return pd.DataFrame(columns | {"Training time": board["training_s"].map(duration)})


def tests_finding(tests: pd.DataFrame, model: str) -> str:
    """From the rows of `pair_tests` for one model."""
    clear = tests[tests["significant"]]
    ahead, behind = ((clear["rank_biserial"] * sign > 0).sum() for sign in (1, -1))
    beaten = "all" if ahead == len(tests) else f"{ahead or 'none'} of the"
    text = f"Well by well, “{model_title(model)}” clearly beats {beaten} {len(tests)} others"
    return f"{text}, and trails {behind}" if behind else text


def duel_chart(tests: pd.DataFrame) -> go.Figure:
    """The share of wells at which one model beats each other one. A pale bar could be chance."""
    figure = rows_chart(tests["other"].map(model_title), "Wells at which it is the better of the two", 28)
    figure.add_bar(
        x=tests["better_at"] / tests["wells"],
        y=list(range(len(tests))),
        orientation="h",
        marker={"color": theme.FORECAST, "opacity": np.where(tests["significant"], 1, 0.35)},
        hovertemplate="%{x:.0%}<extra></extra>",
    )
    figure.add_vline(0.5, line={"color": theme.OBSERVED, "width": 1.5, "dash": "dash"})
    return figure.update_xaxes(tickformat=".0%", range=[0, 1.02], dtick=0.25).update_layout(bargap=0.35)


def duel_table(tests: pd.DataFrame) -> pd.DataFrame:
    """One model's rows of `pair_tests`, as readers see them."""
    columns = {
        "Against": tests["other"].map(model_title),
        "Median gain": [number(gain, ".3f") for gain in tests["median_gain"]],
        "Paired p": tests["wilcoxon_p_adjusted"].map(p_text),
        "Mann-Whitney p": tests["mann_whitney_p_adjusted"].map(p_text),
    }
    return pd.DataFrame(columns)


def winner_map(study: Study, values: pd.DataFrame, metric: str) -> WellMap:
    """From a column of scores for each model. Wells without a score are left off, since grey is a baseline."""
    best = winners(values, metric)["winner"]
    counts = best.value_counts()
    labels = {name: f"{model_title(name)} ({count:,})" for name, count in counts.items()}
    scale = Classes("Best model (wells)", {labels[name]: theme.model_colour(name) for name in labels})
    return _map(study, best.map(labels).rename("Best model"), scale, values.rename(columns=model_title))


def winner_finding(values: pd.DataFrame, metric: str) -> str:
    counts = winners(values, metric)["winner"].value_counts()
    best, wells = model_title(counts.index[0]), counted(len(values), "well")
    return f"“{best}” is the best single model at {counts.iloc[0]:,} of {wells}"


def drought_finding(table: pd.DataFrame, ahead: str) -> str:
    """From `drought_scores`."""
    best = table.iloc[0]
    return (
        f"{ahead} ahead in a drought, “{model_title(best['model'])}” misses least: "
        f"RMSE {number(best['drought_rmse_m'])} m"
    )


def drought_chart(table: pd.DataFrame, series: Mapping[str, str], x: str) -> go.Figure:
    """Bars for the columns of `drought_scores` that `series` names."""
    figure = rows_chart(table["model"].map(model_title), x, 56 if len(table) < 7 else 38, zero=True)
    for column, name in series.items():
        figure.add_bar(
            x=table[column],
            y=list(range(len(table))),
            orientation="h",
            name=name,
            marker_color=theme.LOW_TO_HIGH[0] if column.startswith("drought") else theme.MUTED,
            width=0.34,
            hovertemplate="%{x:.2f} m",
        )
    return figure.update_layout(showlegend=True, bargap=0.3)


def weights_finding(weights: pd.Series) -> str:
    """From each member's weight at one lead."""
    top = weights.sort_values(ascending=False).head(2)
    parts = (f"{share:.0%} “{model_title(name)}”" for name, share in top.items() if share >= 0.005)
    return "the blend is " + " and ".join(parts)


def weights_chart(weights: pd.DataFrame, step: str, height: int = 320) -> go.Figure:
    """From a row for each lead and a column for each member."""
    weights = weights.loc[:, weights.max() >= 0.005]
    figure = theme.blank_chart(
        f"{step.capitalize()}s ahead", "Weight", height, barmode="stack", hovermode="x unified"
    )
    for name in weights:
        colour = theme.model_colour(name)
        figure.add_bar(x=weights.index, y=weights[name], name=model_title(name), marker_color=colour)
    # Beside the bars and in their order: above them it wraps, and a resized window lays it over them.
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "traceorder": "reversed"}
    figure.update_layout(legend=legend | {"font_size": 11}, xaxis_tickangle=0, margin_t=8)
    return figure.update_yaxes(tickformat=".0%", range=[0, 1])


def weight_map(study: Study, weights: pd.DataFrame, member: str) -> WellMap:
    """From a row for each well and a column for each member."""
    titled, title = weights.rename(columns=model_title), model_title(member)
    return _map(
        study, titled[title], Ramp(f"Weight of “{title}”", 0, 1, form=".0%", beyond=(False, False)), titled
    )


def _map(study: Study, values: pd.Series, scale: Classes | Ramp, details: pd.DataFrame) -> WellMap:
    places, frame = study.wells.loc[values.index, ["lon", "lat"]], bounds_of(study.wells, study.zones)
    return WellMap(places, values, scale, details, study.zones, frame=frame)
