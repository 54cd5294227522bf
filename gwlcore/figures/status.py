"""Where the network stands, now or in the outlook: its map, tiles and charts."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.scales import Classes, Ramp, Scale
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import with_depths
from gwlcore.study.study import Study
from gwlcore.views import status as view

UNCOUNTED = "Not counted"
COLOURS = {
    **dict(zip(view.LABELS[view.STATUS], theme.LOW_TO_HIGH, strict=True)),
    **dict(zip(view.LABELS[view.THRESHOLD], (theme.RED, theme.YELLOW, theme.GREEN), strict=True)),
    view.FALLING: theme.LOW_TO_HIGH[0],
    view.RISING: theme.LOW_TO_HIGH[-1],
}
STATUS, THRESHOLDS = (
    Classes(title, {label: COLOURS[label] for label in reversed(view.LABELS[colouring])}, UNCOUNTED)
    for title, colouring in (("For the time of year", view.STATUS), ("Against thresholds", view.THRESHOLD))
)
HEADINGS = {
    view.STATUS: "Status",
    view.THRESHOLD: "Threshold",
    "date": "Date",
    "level_m": "Level (m)",
    "p_at_most_low": "Chance of low",
    "p_below_warning": "Chance below warning",
    view.TREND: "Trend (m a year)",
    "reference_years": "Years of reference",
    "remark": "Remark",
}
MOST_TICKS = 14


def status_table(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """Rows of `standing` as readers see them."""
    return with_depths(table.filter(HEADINGS).rename(columns=HEADINGS), study, [HEADINGS["level_m"]])


def status_map(study: Study, table: pd.DataFrame, colouring: str = view.STATUS) -> WellMap:
    """`table` is `standing`, or some rows of it."""
    scales: dict[str, Scale] = {view.STATUS: STATUS, view.THRESHOLD: THRESHOLDS}
    scale = scales.get(colouring) or Ramp.of(
        HEADINGS[colouring], table[colouring], theme.LOW_TO_HIGH, centred=True
    )
    shown = status_table(study, table)
    wells, frame = study.wells[["lon", "lat"]].reindex(table.index), bounds_of(study.wells, study.zones)
    return WellMap(wells, shown[HEADINGS[colouring]], scale, shown, study.zones, frame=frame)


def class_numbers(table: pd.DataFrame, colouring: str = view.STATUS) -> list[tuple[str, ...]]:
    """Tiles that count the map: (wells, class, colour), from the least water to the most."""
    counts = view.class_counts(table, colouring)
    return [(f"{count:,}", str(label), COLOURS[str(label)]) for label, count in counts.items()]


def counts_chart(counts: pd.DataFrame, step: str, height: int = 300) -> go.Figure:
    """From `counts_by_lead`. With `low_from` and `low_to`, a whisker shows the range of the low wells."""
    figure = theme.blank_chart(
        f"{step.capitalize()}s ahead", "Wells, as expected", height, barmode="stack", hovermode="x unified"
    )
    for label in counts.columns.intersection(list(COLOURS), sort=False):
        figure.add_bar(x=counts.index, y=counts[label], name=label, marker_color=COLOURS[label])
    if "low_from" in counts:
        ahead = counts.dropna(subset="low_from")
        low, ink = view.low_wells(ahead), "#33404a"
        ends = {"array": ahead["low_to"] - low, "arrayminus": low - ahead["low_from"]}
        figure.add_scatter(
            x=ahead.index,
            y=low,
            mode="markers",
            marker={"color": ink, "size": 4},
            error_y=ends | {"color": ink, "width": 0, "thickness": 1.4},
            name="Likely range",
            customdata=ahead[["low_from", "low_to"]],
            hovertemplate="%{customdata[0]:,} to %{customdata[1]:,}",
        )
    ticks = counts.index[:: -(-len(counts) // MOST_TICKS)]
    figure.update_layout(margin_t=4, showlegend=False)
    return figure.update_xaxes(tickvals=ticks, ticktext=[str(lead or "Now") for lead in ticks], tickangle=0)


def groups_chart(counts: pd.DataFrame) -> go.Figure:
    figure = theme.blank_chart(
        "Share of wells", height=70 + 26 * len(counts), barmode="stack", barnorm="percent"
    )
    for label in counts:
        hover = {"customdata": counts[label], "hovertemplate": "Wells: %{customdata}"}
        figure.add_bar(x=counts[label], name=label, marker_color=COLOURS[label], orientation="h", **hover)
    names = {"tickvals": list(range(len(counts))), "ticktext": [plotly_text(name) for name in counts.index]}
    rows = {"autorange": "reversed", "showgrid": False, **names}
    return figure.update_layout(showlegend=False, margin_t=4, yaxis=rows, xaxis_ticksuffix="%")
