"""Models side by side, in words and tables: the ranking, the duels, who wins where, droughts, and the blend."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from gwlcore.evaluation.duel import TIE, Duel
from gwlcore.models.registry import BASELINES, model_title
from gwlcore.views.display import amount, length
from gwlcore.views.skill import SCORES, in_sentence, metric_label, reservation, score_text
from gwlcore.views.text import counted, number, p_text, share_of_wells

LEAST_WEIGHT = 0.005
"""A smaller one would be written as 0%."""


def contenders(board: pd.DataFrame) -> list[str]:
    """The first model of a `leaderboard`, and the best baseline or, if it is one, the best of the others."""
    first = board["model"].iloc[0]
    others = board["model"][board["model"].isin(BASELINES) != (first in BASELINES)]
    return [first, *others.head(1)]


def ranking_finding(board: pd.DataFrame, metric: str, ahead: str, duel: Duel | None = None) -> str:
    """`duel` is that of the two `contenders`, if one speaks for this score."""
    first, *rival = contenders(board)
    values = board.set_index("model")[metric]
    score, title = f"{in_sentence(metric)} {score_text(values[first], metric)}", model_title(first)
    if not rival:
        return f"{ahead} ahead, “{title}” ranks first, with {score}"
    other, against = model_title(rival[0]), score_text(values[rival[0]], metric)
    if duel is None:
        return f"{ahead} ahead, “{title}” ranks first, with {score}; “{other}” has {against}"
    if first in BASELINES and duel.verdict >= 0:
        plain = duel.verdict or abs(values[first] - values[rival[0]]) <= TIE
        gap = "" if plain else f", a gap that {reservation(duel.lasts)}"
        return f"{ahead} ahead, no model beats the {title.lower()}: {score} against {against}{gap}"
    other = f"the {other.lower()}" if rival[0] in BASELINES else f"“{other}”"
    how = {
        1: f"clearly ahead of {other} ({against})",
        0: f"but its lead over {other} ({against}) {reservation(duel.lasts)}",
        -1: f"but {other} ({against}) misses by less at most wells",
    }
    return f"{ahead} ahead, “{title}” ranks first ({score}), {how[duel.verdict]}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 1 else "< 1 s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def leaderboard_table(board: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A timed `leaderboard` as readers see it, with coverage in percent."""
    columns = {"Rank": board["rank"].astype("Int64"), "Model": board["model"].map(model_title)}
    for name in dict.fromkeys([metric, "nse", "rmse_m", "drought_rmse_m"]):
        if board[name].notna().any():
            columns[metric_label(name)] = board[name]
    for band in (80, 95):
        columns.pop(metric_label(f"coverage{band}"), None)
        columns[f"Inside the {band}% band"] = 100 * board[f"coverage{band}"]
    return pd.DataFrame(columns | {"Training time": board["training_s"].map(duration)})


def duel_rows(duels: Mapping[str, Duel]) -> pd.DataFrame:
    """One model's duels by the other's name, the hardest first."""
    rows = pd.DataFrame(
        [{"other": name, **vars(duel), "verdict": duel.verdict} for name, duel in duels.items()]
    )
    return rows.assign(share=rows["better_at"] / rows["wells"]).sort_values("share", kind="stable")


def duels_finding(rows: pd.DataFrame, model: str) -> str:
    """From `duel_rows`."""

    def named(side: int) -> str:
        names = rows["other"][rows["verdict"] == side]
        if len(names) == 1:
            return f"“{model_title(names.iloc[0])}”"
        return (
            f"all {len(rows)} others"
            if len(names) == len(rows)
            else f"{len(names)} of the {len(rows)} others"
        )

    said = [
        f"{verb} {named(side)}"
        for side, verb in ((1, "beats"), (-1, "trails"))
        if side in set(rows["verdict"])
    ]
    if not said:
        return f"No gap between “{model_title(model)}” and another model is clear"
    return f"“{model_title(model)}” clearly {', and '.join(said)}"


def tests_table(tests: pd.DataFrame) -> pd.DataFrame:
    """One model's rows of `tests_between`, as readers see them."""
    unclear = tests["lasts"].map({True: "too small to matter", False: "could be chance"})
    columns = {
        "Against": tests["other"].map(model_title),
        "Verdict": unclear.mask(tests["significant"], "clear"),
        "Better in stretches": [
            f"{won} of {count}" for won, count in tests[["better_in", "stretches"]].to_numpy()
        ],
        "p through time": tests["stretch_p"].map(p_text),
        "Median gain": [_gain(*row) for row in tests[["median_gain", "metric"]].to_numpy()],
        "Wilcoxon p": tests["wilcoxon_p_adjusted"].map(p_text),
        "Mann-Whitney p": tests["mann_whitney_p_adjusted"].map(p_text),
    }
    return pd.DataFrame(columns)


def _gain(gain: float, metric: str) -> str:
    return amount(gain, ".3f") if SCORES[metric].unit == "m" else number(gain, ".3f")


def winner_finding(best: pd.Series) -> str:
    """From each well's `winner`."""
    counts = best.value_counts()
    if len(counts) > 1 and counts.iloc[0] == counts.iloc[1]:
        first, second = map(model_title, counts.index[:2])
        return f"“{first}” and “{second}” are each the best single model at {counted(counts.iloc[0], 'well')}"
    return f"“{model_title(counts.index[0])}” is the best single model at {share_of_wells(counts.iloc[0], len(best))}"


def drought_finding(table: pd.DataFrame, ahead: str) -> str:
    """From `drought_scores`."""
    best = table.iloc[0]
    title, rmse = model_title(best["model"]), amount(best["drought_rmse_m"])
    return f"{ahead} ahead in a drought, “{title}” misses least: RMSE {rmse}"


def drought_bias_finding(table: pd.DataFrame) -> str:
    """The two ends of the chart's bars."""
    bias = table["drought_bias_m"]
    least, most = bias.abs().min(), bias.abs().max()
    size = amount(most) if length(least) == length(most) else f"{length(least)} to {amount(most)}"
    size = f"up to {amount(most)}" if length(least) == length(0) != length(most) else size
    if (bias > 0).all() or (bias < 0).all():
        return f"In a drought, every model runs too {'high' if bias.iloc[0] > 0 else 'low'}, by {size}"
    return f"In a drought, the models' bias goes from {amount(bias.min(), '+z.2f')} to {amount(bias.max(), '+z.2f')}"


def weights_finding(weights: pd.Series) -> str:
    """From each member's weight at one lead."""
    top = weights[weights >= LEAST_WEIGHT].sort_values(ascending=False)
    parts = [f"{share:.0%} “{model_title(str(name))}”" for name, share in top.items()]
    if len(parts) > 3:
        parts[2:] = [f"{top.iloc[2:].sum():.0%} others"]
    return f"the blend is {', '.join(parts[:-1])}{' and ' * (len(parts) > 1)}{parts[-1]}"


def curve_finding(curves: pd.DataFrame) -> str:
    scored = curves.dropna(subset="validation_loss").sort_values("validation_loss")
    if scored.empty:
        return "Loss during training"
    best = scored.groupby("seed")["step"].first().median()
    return f"The validation loss was lowest near step {best:,.0f} of {curves['step'].max():,.0f}"
