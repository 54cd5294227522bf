"""The tiles above a well's hydrograph."""

from __future__ import annotations

import pandas as pd

from gwlcore.figures import theme
from gwlcore.figures.status import COLOURS
from gwlcore.views.display import amount
from gwlcore.views.hydrograph import Hydrograph
from gwlcore.views.text import chance, date_label


def well_numbers(shown: Hydrograph, lead: int) -> list[tuple[str, ...]]:
    """Tiles for the latest reading and for the outlook at this lead."""
    now, gauge = shown.status, shown.gauge
    if pd.isna(now["date"]):
        return []
    numbers = [(gauge.text(now["level_m"]), f"Read {date_label(now['date'], shown.step)}"), _status(shown)]
    if pd.notna(trend := now["trend_m_per_year"]):
        size = amount(abs(trend), ".2f" if abs(trend) >= 0.1 else ".3f")
        numbers.append((size, f"{'Rise' if trend > 0 else 'Fall'} a year, over the record"))
    if (then := shown.outlook_at(lead)) is None or shown.found_dry:
        return numbers
    band = (
        f"80% band {gauge.span(then['low80_m'], then['high80_m'])}"
        if pd.notna(then["low80_m"])
        else "no band: never read in this season"
    )
    label = f"Outlook for {date_label(then['date'], shown.step)}; {band}"
    numbers.append((gauge.text(then["level_m"]), label, theme.FORECAST))
    if pd.notna(then["p_below_warning"]):
        kind = "statistical warning level" if now["warning_statistical"] else "warning level"
        below = f"Chance below the {kind} then; below critical, {chance(then['p_below_critical'])}"
        numbers.append((chance(then["p_below_warning"]), below, theme.YELLOW))
    return numbers


def _status(shown: Hydrograph) -> tuple[str, ...]:
    now, label = shown.status, shown.status["status"].capitalize()
    if visit := shown.found_dry:
        return (
            "Dry",
            f"Visited {date_label(visit, shown.step)}. The outlook does not know of it",
            theme.RED,
        )
    if flat := shown.flat:
        return f"{flat.capitalize()}?", "The reading no longer changes", theme.RED
    if label not in COLOURS:
        return "No status", "It needs five years of this season"
    years = f"{now['reference_from']:%Y} to {now['date']:%Y}" + "; provisional" * bool(now["provisional"])
    return label, f"Against this season in {years}", COLOURS[label]
