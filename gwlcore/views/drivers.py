"""What goes with good and poor forecasts, in words that say which wells to be careful with."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.evaluation import association
from gwlcore.evaluation.features import FEATURES, Feature
from gwlcore.views.display import display, in_metres, retitled
from gwlcore.views.skill import SCORES, in_sentence, score_text
from gwlcore.views.text import column_label, counted, figure, number, p_text, range_text

KNOWN = FEATURES | {
    "wells_per_1000_km2": Feature(
        "Wells per 1,000 km²", "more wells around them", "Kernel density of the monitoring wells."
    ),
    "nearest_pump_km": Feature(
        "Nearest pump (km)",
        "no pump close by",
        "Distance to the nearest pump of the study.",
        if_low="More frequent pumping records may help there.",
    ),
}
CLEAR, FAILING_ONLY, CHANCE = "clear", "clear only for the failing wells", "could be chance"
MOST_FINDINGS = 3
FEW = 1 / 3
"""Where more of the wells than this fail, they are no exception, and the tests over all wells speak for them."""

Finding = tuple[str, str]
"""A claim and its evidence."""


def described(name: str) -> Feature:
    """One of the computed features, or else an attribute from the wells table."""
    label = column_label(name)
    return KNOWN.get(name) or Feature(label, f"a higher “{retitled(label)}”", "From the wells table.")


def feature_title(name: str) -> str:
    """For a sentence or a menu, in the reader's unit."""
    return retitled(described(name).title)


@dataclass(frozen=True)
class Drivers:
    """Every property tested against one score. The cards, the charts and the table all quote `verdict`."""

    table: pd.DataFrame
    """`associations`, with each property's `verdict`."""
    findings: list[Finding]
    metric: str

    @classmethod
    def of(
        cls, features: pd.DataFrame, skill: pd.Series, metric: str, points: pd.DataFrame | None = None
    ) -> Drivers:
        table = association.associations(features, skill, points)
        table["verdict"] = np.where(table["significant"], CLEAR, CHANCE)
        strongest = association.strongest(table, features, MOST_FINDINGS)
        findings = [finding(row, features[row["feature"]], skill, metric) for _, row in strongest.iterrows()]
        failed = skill.dropna() < 0
        name = (
            association.apart(features, failed, points)
            if metric == "nse" and 0 < failed.mean() <= FEW
            else None
        )
        if name and name not in set(strongest["feature"]):
            findings[MOST_FINDINGS - 1 :] = [failure_finding(features[name], failed)]
            table.loc[(table["feature"] == name) & ~table["significant"], "verdict"] = FAILING_ONLY
        return cls(table, findings, metric)

    def finding(self) -> str:
        clear, tried = int(self.table["significant"].sum()), len(self.table)
        if not tried:
            return f"Too few wells have a score to tell what goes with the {in_sentence(self.metric)}"
        if not clear and self.findings:
            return "No property tells well-forecast wells from the rest, but one marks those that fail"
        ranks = isinstance(SCORES[self.metric].best, str)
        what = "{} which wells are forecast well" if ranks else f"{{}} with the {in_sentence(self.metric)}"
        one, many = ("tells", "tell") if ranks else ("goes", "go")
        among = (
            f"{clear or 'None'} of {tried} properties"
            if tried > 1
            else f"{'The one' if clear else 'No'} property"
        )
        return f"{among} clearly {what.format(many if clear > 1 else one)}"

    def evidence(self, name: str) -> str:
        """One property's verdict, and the test behind it."""
        rows = self.table[self.table["feature"] == name]
        if rows.empty:
            return "Too few wells, or too few different values, for a test."
        row = rows.iloc[0]
        return f"{row['verdict'].capitalize()}. {correlation_sentence(row)}"

    def shown_table(self) -> pd.DataFrame:
        table = self.table

        def interval(name: str) -> list[str | None]:
            rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            return [range_text(row) if np.isfinite(row[0]) else None for row in rows]

        columns = {
            "Property": table["feature"].map(feature_title),
            "Verdict": table["verdict"],
            "Wells": table["wells"].astype(int),
            "Strength": table["strength"],
            "Spearman's ρ": interval("spearman"),
            "Pearson's r": interval("pearson"),
            "Adjusted p": table["p_adjusted"].map(p_text),
        }
        return pd.DataFrame(columns)


def finding(row: pd.Series, feature: pd.Series, skill: pd.Series, metric: str) -> Finding:
    """For a clear row of `associations`."""
    about, name, score = SCORES[metric], described(row["feature"]), in_sentence(metric)
    ranks, title = isinstance(about.best, str), feature_title(row["feature"])
    subject = "Forecasts are" if ranks else f"{about.title} is"
    groups = association.skill_by_group(feature, skill)
    if row["kind"] == "category":
        ends = groups.sort_values("median", ascending=about.best != "low").iloc[[-1, 0]]
        (first, last), order = ends["group"], ("best", "worst") if ranks else ("highest", "lowest")
        medians = (
            f"{score_text(median, metric)} at {counted(wells, 'well')}"
            for median, wells in zip(ends["median"], ends["wells"], strict=True)
        )
        claim = f"{subject} {order[0]} in “{first}”, and {order[1]} in “{last}”"
        return claim, f"By “{title}”: the median {score} is {', and '.join(medians)}."
    ways = {"high": ("worse", "better"), "low": ("better", "worse")}.get(str(about.best), ("lower", "higher"))
    way = ways[int(row["spearman"] > 0)]
    high_end = way != "better"
    values = feature.reindex(skill.dropna().index).dropna()
    third = association.thirds(values)
    worst = values[third == (third.max() if high_end else third.min())]
    limit = (
        f"{_value(worst.min() if high_end else worst.max(), name.title)} or {'more' if high_end else 'less'}"
    )
    there, other = (
        score_text(groups["median"].iloc[at], metric) for at in ((-1, 0) if high_end else (0, -1))
    )
    where = f"where “{title}” is {limit}: the median {score} is {there} there, and {other} at the other end."
    advice = name.if_high if high_end else name.if_low
    evidence = f"Trust them least {where} {advice}".strip() if ranks else f"That shows most {where}"
    return f"{subject} {way} at wells with {name.more}", evidence


def failure_finding(feature: pd.Series, failed: pd.Series) -> Finding:
    """For the feature that sets `apart` the wells whose NSE is below zero."""
    name, medians = described(str(feature.name)), feature.groupby(failed).median()
    there, elsewhere = (_value(medians[side], name.title) for side in (True, False))
    advice = name.if_high if medians[True] > medians[False] else name.if_low
    return (
        f"Forecasts fail at {counted(failed.sum(), 'well')}, which stand out by “{retitled(name.title)}”",
        f"Its median is {there} at the wells with an NSE below 0, and {elsewhere} at the others. {advice}".strip(),
    )


def correlation_sentence(row: pd.Series) -> str:
    """The test behind a row of `associations`."""
    if row["kind"] == "category":
        size = f"Correlation ratio {number(row['strength'])}"
    else:
        rho, low, high = (number(row[f"spearman{end}"]) for end in ("", "_low", "_high"))
        size = f"Spearman's ρ = {rho} (90% interval {low} to {high})"
    wells, worth = counted(row["wells"], "well"), row["independent_wells"]
    return f"{size} over {wells}" + (
        f", worth about {worth:,.0f} independent ones." if worth < 0.8 * row["wells"] else "."
    )


def _value(value: float, title: str) -> str:
    return figure(value * (display().per_metre if in_metres(title) else 1))
