"""The Well page's figure from a run, and the tiles above it."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go

from gwlcore.errors import InputError
from gwlcore.figures import theme
from gwlcore.figures.hydrograph import hydrograph_chart
from gwlcore.figures.status import COLOURS
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import in_units
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.run.statistics.summary import default_lead
from gwlcore.views.display import amount
from gwlcore.views.hydrograph import Hydrograph, Period
from gwlcore.views.suspects import well_suspects
from gwlcore.views.text import chance, date_label


def well_figure(
    run: Run,
    well: str,
    model: str = ENSEMBLE,
    lead: int | None = None,
    weather: Weather = "unknown",
    period: Period = "since test",
) -> go.Figure:
    """A well's readings, its backtest at `lead` steps ahead and its outlook, under a title with the finding."""
    lead, horizon = default_lead(run) if lead is None else lead, run.settings.horizon
    if not 1 <= lead <= horizon:
        raise InputError(f"--lead is {lead}, but this run forecasts 1 to {horizon} steps ahead.")
    shown = replace(Hydrograph.of(run, well, model), suspects=well_suspects(run, well))
    shown = shown.tested(run, model, weather, lead) if shown.model else shown
    title = {
        "text": plotly_text(shown.finding(lead)),
        "x": 0,
        "xref": "paper",
        "y": 0.97,
        "font": {"size": 16},
    }
    return in_units(hydrograph_chart(shown, period, 460)).update_layout(title=title, margin_t=90)


def well_numbers(shown: Hydrograph, lead: int) -> list[tuple[str, ...]]:
    """Tiles for the latest reading and for the outlook at this lead."""
    now, gauge = shown.status, shown.gauge
    if pd.isna(now["date"]):
        return []
    numbers = [(gauge.text(now["level_m"]), f"Read {date_label(now['date'], shown.step)}"), _status(shown)]
    if pd.notna(trend := now["trend_m_per_year"]):
        size = amount(abs(trend), ".2f" if abs(trend) >= 0.1 else ".3f")
        numbers.append((size, f"{'Rise' if trend > 0 else 'Fall'} a year, over the record"))
    if (then := shown.outlook_at(lead)) is None:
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
    if flat := shown.flat:
        return f"{flat.capitalize()}?", "The reading no longer changes", theme.RED
    if label not in COLOURS:
        return "No status", "It needs five years of this season"
    years = f"{now['reference_from']:%Y} to {now['date']:%Y}" + "; provisional" * bool(now["provisional"])
    return label, f"Against this season in {years}", COLOURS[label]
