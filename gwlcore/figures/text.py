"""Words and numbers as readers see them, and users' text kept as text."""

from __future__ import annotations

import html
import math

import pandas as pd

from gwlcore.study.labels import column_label as column_label
from gwlcore.study.review import counted as counted

WEATHER = {"unknown": "weather unknown", "observed": "weather observed"}


def plotly_text(text: object) -> str:
    """For any title, trace name, tick or hover label. Plotly reads tags, entities and `%{…}` there."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def share_of_wells(some: int, every: int) -> str:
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


def number(value: float, form: str = ".2f", missing: str = "not defined") -> str:
    return (
        format(value, "z" + form if form[0] == "." else form).replace("-", "−")
        if math.isfinite(value)
        else missing
    )
