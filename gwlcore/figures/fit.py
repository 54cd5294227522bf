"""One model up close: its forecasts against the readings, its errors, and how its training went."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures import theme

MOST_POINTS = 3000
BOX = {"lowerfence": "p5_m", "q1": "p25_m", "median": "p50_m", "q3": "p75_m", "upperfence": "p95_m"}


def agreement_chart(pairs: pd.DataFrame, model: str, what: str, height: int = 340) -> go.Figure:
    """From two columns, the readings and then the forecasts. `what` names the quantity."""
    dots = pairs.sample(MOST_POINTS, random_state=0) if len(pairs) > MOST_POINTS else pairs
    size, opacity = (4, 0.4) if len(dots) > 500 else (7, 0.75)
    figure = theme.blank_chart(f"Observed {what} (m)", f"Forecast {what} (m)", height)
    figure.add_scatter(
        x=dots.iloc[:, 0],
        y=dots.iloc[:, 1],
        mode="markers",
        marker={"color": theme.model_colour(model), "size": size, "opacity": opacity},
        name="Forecasts" if len(dots) == len(pairs) else f"{MOST_POINTS:,} of {len(pairs):,} forecasts",
        hovertemplate="observed %{x:.2f} m, forecast %{y:.2f} m<extra></extra>",
    )
    ends = [dots.min(axis=None), dots.max(axis=None)]
    line = {"color": theme.OBSERVED, "width": 1.2, "dash": "dash"}
    return figure.add_scatter(x=ends, y=ends, mode="lines", line=line, name="Perfect", hoverinfo="skip")


def error_chart(boxes: pd.DataFrame, colours: list[str], x: str = "", height: int = 340) -> go.Figure:
    """A box for each row of `error_percentiles`. Without a title `x`, the index holds names, and boxes lie flat."""
    error = "Forecast minus reading (m)"
    figure = theme.blank_chart(*((x, error) if x else (error, "")), height, showlegend=False)
    for (label, row), colour in zip(boxes.iterrows(), colours, strict=True):
        parts = {part: [row[column]] for part, column in BOX.items()}
        place = {"x": [str(label)]} if x else {"y": [str(label)], "orientation": "h"}
        figure.add_box(name="", marker_color=colour, line_width=1.5, **place, **parts)
    errors = {"zeroline": True, "zerolinecolor": theme.MUTED, "hoverformat": ".2f", "showgrid": True}
    if x:
        return figure.update_layout(xaxis_type="category", yaxis=errors)
    return figure.update_layout(xaxis=errors, yaxis={"autorange": "reversed", "showgrid": False})


def curve_chart(curves: pd.DataFrame, height: int = 320) -> go.Figure:
    """From `seed, step, training_loss, validation_loss`: two lines for each seed."""
    figure = theme.blank_chart("Training step", "Loss", height)
    for name, colour in {"training": theme.MUTED, "validation": theme.FORECAST}.items():
        for number, (seed, rows) in enumerate(curves.groupby("seed")):
            losses = rows.groupby("step")[f"{name}_loss"].mean().dropna()
            figure.add_scatter(
                x=losses.index,
                y=losses,
                mode="lines" if len(losses) > 1 else "markers",
                line={"color": colour, "width": 1.8},
                name=name.capitalize(),
                legendgroup=name,
                showlegend=number == 0,
                hovertemplate=f"seed {seed}: %{{y:.3g}} at step %{{x}}",
            )
    return figure


def seed_chart(scores: pd.DataFrame, model: str, step: str, height: int = 320) -> go.Figure:
    """From `seed, lead, median_nse`: a line for each seed."""
    figure = theme.blank_chart(f"{step.capitalize()}s ahead", "Median NSE", height, showlegend=False)
    for seed, rows in scores.groupby("seed"):
        line = {"color": theme.model_colour(model), "width": 1.5}
        figure.add_scatter(x=rows["lead"], y=rows["median_nse"], mode="lines", line=line, name=f"Seed {seed}")
    return figure.update_yaxes(hoverformat=".2f")
