"""Numbers, dates and counts as readers see them."""

from __future__ import annotations

import math
from collections.abc import Iterable

import pandas as pd

from gwlcore.study.labels import column_label as column_label
from gwlcore.study.words import counted as counted

WEATHER = {"unknown": "weather unknown", "observed": "weather observed"}


def share_of_wells(some: int, every: int) -> str:
    """ "3 of 12 wells", "all 12 wells", "none of 12 wells"; for a single well, "the one well" or "no well"."""
    if every == 1:
        return "the one well" if some else "no well"
    if some == every > 0:
        return "both wells" if every == 2 else f"all {every:,} wells"
    return f"{f'{some:,}' if some else 'none'} of {counted(every, 'well')}"


def chance(probability: float) -> str:
    """Never 0% or 100%, which no forecast can promise."""
    if probability < 0.01 or probability > 0.99:
        return "under 1%" if probability < 0.01 else "over 99%"
    return number(probability, ".0%")


def date_label(date: pd.Timestamp, step: str = "day") -> str:
    """A step's date, no more exactly than the step allows."""
    if step == "quarter":
        return f"Q{date.quarter} {date.year}"
    return f"{date:%B %Y}" if step == "month" else f"{date.day} {date:%B %Y}"


def on_date(date: pd.Timestamp, step: str = "day") -> str:
    """ "in June 2021", or "on 29 January 2018"."""
    return f"{'in' if step in ('month', 'quarter') else 'on'} {date_label(date, step)}"


def number(value: float, form: str = ".2f", missing: str = "not defined") -> str:
    return (
        format(value, "z" + form if form[0] == "." else form).replace("-", "−")
        if math.isfinite(value)
        else missing
    )


def figure(value: float) -> str:
    """A value of any kind, to three digits or in whole numbers. One that could be a year gets no comma."""
    return number(value, ".3g" if abs(value) < 99.95 else ".0f" if abs(value) < 9999.5 else ",.0f")


def range_text(values: Iterable[float]) -> str:
    """An estimate, and the low and high ends of its range."""
    return "{} ({} to {})".format(*map(number, values))


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, ".3f")


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves names and abbreviations further on as they are."""
    return text[:1].upper() + text[1:]
