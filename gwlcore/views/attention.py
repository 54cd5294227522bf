"""What the transformer attends to, in words."""

from __future__ import annotations

import pandas as pd

from gwlcore.views.text import counted

EVEN = 1.5
"""Attention counts as even while no step gets this many times an equal share."""


def attention_finding(profile: pd.DataFrame, step: str, where: str) -> str:
    peak = profile.loc[profile["weight"].idxmax()]
    if peak["weight"] * len(profile) < EVEN:
        return f"{where}, attention is spread almost evenly over {counted(len(profile), step)}"
    when = f"{counted(int(peak['lag']), step)} back" if peak["lag"] else f"at the latest {step}"
    edge = ", at the edge of what it sees" if peak["lag"] == profile["lag"].max() else ""
    return f"{where}, attention peaks {when}{edge}"


def importance_finding(importance: pd.DataFrame) -> str:
    """The leading input, and on how many seeds it leads: one seed's ranking alone says little."""
    by_seed = importance.pivot_table("importance", "seed", "feature")
    first = by_seed.mean().idxmax()
    leads = int((by_seed.idxmax(axis=1) == first).sum())
    return f"“{first}” leads in {leads} of {counted(len(by_seed), 'seed')}"
