"""Whether forecasts are better where wells are dense."""

from __future__ import annotations

import pandas as pd

from gwlcore.views.drivers import correlation_sentence
from gwlcore.views.text import counted, number


def area_medians(members: pd.Series, nse: pd.DataFrame) -> pd.DataFrame:
    """By `area`: how many of these `wells` lie in it, and each model's median over the same wells."""
    groups = nse.groupby(members.reindex(nse.index).rename("area"))
    return groups.size().to_frame("wells").join(groups.median()).rename(index=int)


def areas_finding(members: pd.Series, nse: pd.Series) -> str:
    dense = members.index.get_indexer(nse.index) >= 0
    areas = counted(members[nse.index[dense]].nunique(), "dense area")
    inside = f"Median NSE is {number(nse[dense].median())} at {counted(dense.sum(), 'well')} in {areas}"
    return (
        inside
        if dense.all()
        else f"{inside}, and {number(nse[~dense].median())} at {(~dense).sum():,} elsewhere"
    )


def density_finding(tested: pd.DataFrame) -> tuple[str, str]:
    """The claim and its evidence, from the `associations` of density and NSE."""
    if tested.empty:
        return "Too few wells have an NSE and a position to relate it to their density", ""
    row = tested.iloc[0]
    if not row["significant"]:
        return "The density of wells has no clear bearing on NSE", correlation_sentence(row)
    return (
        f"NSE is {'higher' if row['spearman'] > 0 else 'lower'} where wells are dense",
        correlation_sentence(row),
    )
