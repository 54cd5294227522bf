"""Whom selective transfer helps, harms and rescues, in words and tables."""

from __future__ import annotations

import pandas as pd

from gwlcore.models.transfer import FACTS
from gwlcore.views.text import counted

POLICIES = FACTS.members
FLAGS = {
    "harmed": "Harmed",
    "partly_rescued": "Any rescue",
    "fully_rescued": "Full rescue",
    "newly_harmed": "New harm",
}
COLUMNS = {
    "well_id": "Well",
    "seed": "Seed",
    "policy": "Policy",
    "record_years": "Years of record",
    "rmse_m": "RMSE (m)",
    "never_rmse_m": "RMSE without transfer (m)",
    "scaled_rmse": "Scaled RMSE",
    "weight": "Weight on transfer",
    "outcome": "Outcome",
    **FLAGS,
    "seeds_harmed": "Seeds harmed",
}


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader needs, under their titles."""
    return table.replace({"policy": POLICIES}).filter(COLUMNS).rename(columns=COLUMNS)


def change_words(gain: float) -> str:
    return f"{'cuts' if gain > 0 else 'raises'} the error by {abs(gain):.1%}"


def short_finding(short: pd.DataFrame) -> str:
    years = short["record_years"].min()
    rows = short[short["record_years"] == years]
    gain = 1 - (rows["always_rmse_m"] / rows["never_rmse_m"]).median()
    return f"With {counted(years, 'year')} of record, transfer {change_words(gain)}"


def harm_finding(wells: pd.DataFrame) -> str:
    harmed = wells.groupby("policy")["harmed"].sum()
    compared = counted(wells["well_id"].nunique(), "well")
    return f"Always transferring harms {harmed['always']:,} of {compared}; the gate harms {harmed['gate']:,}"


def policy_table(wells: pd.DataFrame) -> pd.DataFrame:
    """A row for each policy: its median RMSE, and how many wells have each outcome."""
    policies = wells.groupby("policy", sort=False)
    counts = policies[list(FLAGS)].sum().rename(columns=FLAGS)
    table = policies["rmse_m"].median().to_frame("RMSE (m)").join(counts.drop("never").astype("Int64"))
    return table.rename(POLICIES).rename_axis("Policy").reset_index()


def recurrence(wells: pd.DataFrame, policy: str) -> pd.DataFrame:
    """How many wells are harmed in 1, 2, … seeds, by always transferring and by this policy."""
    rows = wells[wells["policy"].isin(["always", policy])]
    counts = pd.crosstab(rows["seeds_harmed"], rows["policy"]).rename(columns=POLICIES)
    return counts.reindex(range(1, wells["seeds"].max() + 1), fill_value=0).rename_axis(
        "Seeds in which a well is harmed"
    )
