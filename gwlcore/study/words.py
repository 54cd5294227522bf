"""Counts and lists within a sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

NAMED = 8


def named(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - NAMED:,} more" if len(ids) > NAMED else ""
    return ", ".join(list(ids[:NAMED])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def visits_by_well(wells: pd.Series, dates: pd.Series) -> str:
    """Such as `W7 (3 visits, the last on 2022-08-01)`, the latest first."""
    table = dates.groupby(wells, observed=True).agg(["size", "max"]).sort_values("max", ascending=False)
    several = table["size"].map("{:,} visits, the last ".format).where(table["size"] > 1, "")
    return named([f"{well} ({several[well]}on {last:%Y-%m-%d})" for well, last in table["max"].items()])
