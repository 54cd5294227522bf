"""Models side by side, on the same wells and dates: their ranking, their differences, and who wins where."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from gwlcore.evaluation.association import adjusted
from gwlcore.evaluation.duel import TIE
from gwlcore.metrics import METRICS

SMALLEST_SHARED = 0.5
"""A model is left out of a ranking if keeping it would leave less than this share of the forecasts."""
TEST_COLUMNS = ["model", "other", "wells", "better_at", "worse_at", "median_gain", "gain_low", "gain_high"]


def shared_forecasts(made: Mapping[str, np.ndarray]) -> tuple[list[str], np.ndarray]:
    """The models that can be ranked together, and the forecasts that all of them made.

    `made` has one shape for all models: True where one has a forecast that can be scored. A count may
    stand for a group of forecasts of which every model made all or none.
    """
    fullest, *others = sorted(made, key=lambda name: -made[name].sum())
    kept, shared = {fullest}, made[fullest]
    for name in others:
        if (both := np.minimum(shared, made[name])).sum() >= SMALLEST_SHARED * made[fullest].sum():
            kept, shared = kept | {name}, both
    return [name for name in made if name in kept], shared


def on_same_wells(scores: Mapping[str, pd.DataFrame], metric: str) -> pd.DataFrame:
    """A column for each model, over the wells at which all of them have this score."""
    return pd.DataFrame({name: table[metric] for name, table in scores.items()}).dropna()


def usable_metric(scores: Mapping[str, pd.DataFrame], metric: str) -> str:
    """`metric`, or RMSE if no well has it for all the models."""
    return metric if len(on_same_wells(scores, metric)) else "rmse_m"


def merit(values: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The scores, turned so that higher is always better."""
    best = METRICS[metric].best
    return values if best == "high" else -values if best == "low" else -(values - best).abs()


def leaderboard(scores: Mapping[str, pd.DataFrame], metric: str = "nse") -> pd.DataFrame:
    """A row per model, best by `metric` first: each score's median over wells, and coverage over all forecasts.

    `scores` holds a table by well for each model, all from the same forecasts.
    """
    there = [name for name in METRICS if name in next(iter(scores.values()))]
    table = pd.DataFrame({name: on_same_wells(scores, name).median() for name in there})
    counts = on_same_wells(scores, "n")
    for band in ("coverage80", "coverage95"):
        table[band] = (on_same_wells(scores, band) * counts).sum() / counts.sum()
    order = (merit(table, metric)[metric] / TIE).round().rank(ascending=False, method="min")
    wells = len(on_same_wells(scores, metric))
    table = pd.DataFrame({"rank": order, "wells": wells, "forecasts": counts.sum()}).join(table)
    return table.sort_values("rank", kind="stable").rename_axis("model").reset_index()


def drought_scores(scores: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row per model, best first: median errors in droughts and at all times, at the wells that had a drought."""
    wells = on_same_wells(scores, "drought_rmse_m").index
    columns = ["drought_rmse_m", "rmse_m", "drought_bias_m", "bias_m"]
    table = pd.DataFrame({name: rows.loc[wells, columns].median() for name, rows in scores.items()}).T
    table = table.assign(wells=len(wells), drought_n=on_same_wells(scores, "drought_n").loc[wells].sum())
    return table.dropna().sort_values("drought_rmse_m", kind="stable").rename_axis("model").reset_index()


def pair_tests(values: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Every model of `on_same_wells` against every other, in both orders. A positive gain favours `model`.

    `gain_low` and `gain_high` are the quartiles over wells. The Mann-Whitney test compares two
    spreads of scores; Wilcoxon's compares well by well, in the direction of `rank_biserial` (from -1 to 1).
    Both p-values are two-sided and adjusted for the number of pairs. These are the papers' tests. They
    take wells as independent, so they describe this test period; a `Duel` says whether a gap would last.
    """
    from scipy.stats import mannwhitneyu, rankdata, wilcoxon

    merits, rows = merit(values, metric), []
    for model, other in combinations(merits if len(merits) else (), 2):
        gain = (merits[model] - merits[other]).to_numpy()
        differs = gain[np.abs(gain) > TIE]
        method = "exact" if len(differs) <= 50 else "asymptotic"
        paired = wilcoxon(differs, method=method).pvalue if len(differs) else 1.0
        balance = np.sign(differs) @ rankdata(np.abs(differs)) / max(len(differs) * (len(differs) + 1) / 2, 1)
        unpaired = mannwhitneyu(merits[model], merits[other], method="asymptotic").pvalue
        counts = (len(gain), (differs > 0).sum(), (differs < 0).sum())
        rows.append((model, other, *counts, *np.quantile(gain, [0.5, 0.25, 0.75]), balance, unpaired, paired))
    table = pd.DataFrame(rows, columns=[*TEST_COLUMNS, "rank_biserial", "mann_whitney_p", "wilcoxon_p"])
    for test in ("mann_whitney", "wilcoxon"):
        table[f"{test}_p_adjusted"] = adjusted(table[f"{test}_p"].to_numpy(float))
    swaps = {"model": "other", "better_at": "worse_at", "gain_low": "gain_high"}
    mirrored = table.rename(columns=swaps | {second: first for first, second in swaps.items()})
    mirrored[["rank_biserial", "median_gain", "gain_low", "gain_high"]] *= -1
    return pd.concat([table, mirrored], ignore_index=True)


def winners(values: pd.DataFrame, metric: str) -> pd.DataFrame:
    """By well: the `winner` of `on_same_wells`, the `runner_up`, and the `margin` between them.

    A tie goes to the earlier column.
    """
    merits = merit(values, metric).to_numpy()
    order = np.argsort(-np.round(merits / TIE), axis=1, kind="stable")[:, :2]
    best = np.take_along_axis(merits, order, axis=1)
    names = values.columns.to_numpy()[order]
    columns = {"winner": names[:, 0], "runner_up": names[:, -1], "margin": np.abs(best[:, 0] - best[:, -1])}
    return pd.DataFrame(columns, values.index)
