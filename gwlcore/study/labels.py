"""A study's column names as readers see them."""

from __future__ import annotations

import re

UNITS = {"c": "°C", "pct": "%", "kwh": "kWh", "m3s": "m³/s", "m2": "m²", "km2": "km²", "m3": "m³"}
UNITS |= {unit: unit for unit in ("mm", "cm", "m", "km")}
PERIODS = {"yr": " a year", "year": " a year", "d": " a day", "day": " a day", "s": "/s"}
_MEASURED = re.compile(f"(.+?)_({'|'.join(UNITS)})(?:_(?:per_)?({'|'.join(PERIODS)}))?")


def column_label(name: str) -> str:
    """`recharge_mm_yr` reads "Recharge (mm a year)". A name that is not a code is left as typed."""
    if found := _MEASURED.fullmatch(name):
        return f"{_words(found[1])} ({UNITS[found[2]]}{PERIODS.get(found[3], '')})"
    return _words(name) if re.fullmatch(r"[a-z][a-z0-9_]*", name) else name


def _words(code: str) -> str:
    return code[0].upper() + code[1:].replace("_", " ")
