"""The Well page's figure from a run."""

from __future__ import annotations

from dataclasses import replace

import plotly.graph_objects as go

from gwlcore.figures.hydrograph import hydrograph_chart
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import in_units
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.run.statistics.summary import default_lead
from gwlcore.views.hydrograph import Hydrograph, Period
from gwlcore.views.suspects import well_suspects


def well_figure(
    run: Run,
    well: str,
    model: str = ENSEMBLE,
    lead: int | None = None,
    weather: Weather = "unknown",
    period: Period = "since test",
) -> go.Figure:
    """A well's readings, its backtest at `lead` steps ahead and its outlook, under a title with the finding."""
    lead = default_lead(run) if lead is None else lead
    run.check_lead(lead)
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
