"""Why a model forecast what it did: figures of a `shap` table, which holds one lead unless said otherwise."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap
from gwlcore.figures.ranges import rows_chart
from gwlcore.figures.scales import Classes, Ramp
from gwlcore.figures.text import plotly_text
from gwlcore.figures.units import on_gauge
from gwlcore.study.study import Study
from gwlcore.views.display import Gauge, length
from gwlcore.views.explanation import PUMPING, TIME_OF_YEAR, TO_OUTLOOK, importance, leading_inputs

MOST_POINTS = 300
LOWERS, RAISES = theme.LOW_TO_HIGH[0], theme.LOW_TO_HIGH[-1]
SHARED_INPUTS = ("Precipitation", PUMPING, TIME_OF_YEAR, "Recent levels")
PART = "Effect on the forecast (m)"


def input_map(study: Study, parts: pd.DataFrame, feature: str | None = None) -> WellMap:
    """From `outlook_parts`: the leading input at each well, or else one input's part."""
    details = parts.round(2).rename(columns=lambda name: f"{name} (m)")
    if feature is not None:
        ramp = Ramp.of(f"Effect of {feature} (m)", parts[feature], theme.LOW_TO_HIGH, centred=True)
        return WellMap(study.wells, details[f"{feature} (m)"], ramp, details, study.zones)
    leading = leading_inputs(parts)
    # The inputs that all models share keep their colours from model to model.
    names = [*dict.fromkeys([*SHARED_INPUTS, *parts.columns])]
    colours = dict(zip(names, np.resize(theme.CATEGORIES, len(names)).tolist(), strict=True))
    classes = Classes("Leading input", {name: colours[name] for name in leading.value_counts().index})
    return WellMap(study.wells, leading, classes, details, study.zones)


def beeswarm_chart(table: pd.DataFrame) -> go.Figure:
    """A dot for each forecast and input, coloured by how high the input was."""
    features = importance(table).index
    colours = {"colorscale": list(theme.LITTLE_TO_MUCH[1:]), "cmin": 0, "cmax": 1}
    bar = {"title": "Input", "tickvals": [0, 1], "ticktext": ["low", "high"], "thickness": 10, "len": 0.6}
    figure = rows_chart(features, PART, 36, zero=True).update_layout(
        showlegend=False, coloraxis=colours | {"colorbar": bar}
    )
    width = (table["value_m"].max() - table["value_m"].min()) / 100 or 1.0
    for row, feature in enumerate(features):
        swarm = _dots(table, feature)
        swarm = swarm.assign(y=row + swarm_offsets(swarm["value_m"], width))
        for valued, dots in swarm.groupby(swarm["input_value"].notna()):
            colour = {"color": dots["input_value"].rank(pct=True), "coloraxis": "coloraxis"} if valued else {}
            figure.add_scatter(
                x=dots["value_m"],
                y=dots["y"],
                mode="markers",
                marker={"size": 5, "opacity": 0.8, "color": theme.MUTED} | colour,
                text=dots["well_id"].map(plotly_text),
                hovertemplate="%{text}: %{x:+.2f} m<extra></extra>",
            )
    return figure


def swarm_offsets(values: pd.Series, width: float) -> np.ndarray:
    """Up to 0.4 either side: dots that fall in one bin of this width are stacked about the middle."""
    place = values.groupby((values / width).round()).cumcount().to_numpy()
    layer = (place + 1) // 2
    return 0.4 * np.where(place % 2, 1, -1) * np.sqrt(layer / max(layer.max(), 10))


def dependence_chart(
    table: pd.DataFrame, feature: str, well: str | None = None, height: int = 360
) -> go.Figure:
    """An input's part against its own value, with the selected well's forecasts marked."""
    rows = table[table["feature"] == feature]
    unit = rows["input_unit"].iloc[0] or "as the model sums it up"
    figure = theme.blank_chart(plotly_text(f"{feature}: {unit}"), PART, height, showlegend=well is not None)
    groups = [("All wells", _dots(table, feature), {"color": theme.OBSERVED, "size": 6, "opacity": 0.5})]
    if well is not None:
        groups.append((well, rows[rows["well_id"] == well], {"color": theme.BACKTEST, "size": 11}))
    for name, dots, marker in groups:
        figure.add_scatter(
            x=dots["input_value"],
            y=dots["value_m"],
            mode="markers",
            marker=marker,
            name=plotly_text(name),
            text=dots["well_id"].map(plotly_text),
            hovertemplate="%{text}: %{y:+.2f} m at %{x:.3g}<extra></extra>",
        )
    return figure.update_yaxes(zeroline=True, zerolinecolor=theme.MUTED)


def waterfall_chart(forecast: pd.DataFrame, gauge: Gauge, name: str = "Forecast") -> go.Figure:
    """From the rows of one forecast: the base, each part on top of those before it, and their sum."""
    rows = forecast.sort_values("value_m", key=abs, ascending=False)
    rows = rows.sort_values("feature", key=lambda names: names == TO_OUTLOOK, kind="stable")
    base, level, parts = rows["base_m"].iloc[0], rows["level_m"].iloc[0], rows["value_m"].to_numpy()
    reached = base + np.r_[0, parts.cumsum()]
    figure = rows_chart(["Base", *rows["feature"], name], "Level (m)", 22).update_layout(showlegend=False)
    figure.add_scatter(
        x=np.r_[reached, level],
        y=np.arange(len(reached) + 1),
        mode="lines",
        line={"color": theme.MUTED, "width": 1, "shape": "vh"},
        zorder=-1,
        hoverinfo="skip",
    )
    figure.add_bar(
        x=parts,
        y=np.arange(len(parts)) + 1,
        base=reached[:-1],
        orientation="h",
        width=0.6,
        marker_color=np.select([rows["feature"] == TO_OUTLOOK, parts < 0], [theme.MUTED, LOWERS], RAISES),
        text=[length(part, "+z.2f") for part in parts],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    figure.add_scatter(
        x=[base, level],
        y=[0, len(reached)],
        mode="markers+text",
        marker={"color": [theme.OBSERVED, theme.FORECAST], "size": 12},
        text=[f"<b>{length(gauge.metres(value))}</b>" for value in (base, level)],
        textposition="middle right",
        cliponaxis=False,
        hoverinfo="skip",
    )
    margin = 0.3 * np.ptp(reached) or 1.0
    return on_gauge(figure.update_xaxes(range=[reached.min() - margin, reached.max() + margin]), gauge, "x")


def _dots(table: pd.DataFrame, feature: str) -> pd.DataFrame:
    rows = table[table["feature"] == feature]
    return rows.sample(min(len(rows), MOST_POINTS), random_state=0)
