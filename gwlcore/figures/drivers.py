"""What goes with good and poor forecasts: the charts and the map."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.evaluation.association import is_quantity
from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.ranges import add_ranges, rows_chart
from gwlcore.figures.scales import Classes, Ramp, Scale
from gwlcore.figures.skill import FLOORED, score_axis
from gwlcore.figures.text import plotly_text
from gwlcore.study.study import Study
from gwlcore.views.drivers import described, feature_title
from gwlcore.views.skill import in_sentence, metric_label, score_text

MOST_POINTS = 500
MOST_ROWS = 40


def correlation_chart(table: pd.DataFrame, metric: str) -> go.Figure:
    """Both correlations of the numeric features, the most positive on top."""
    rows = table[table["kind"] == "quantity"].head(MOST_ROWS).sort_values("spearman", ascending=False)
    figure = rows_chart(
        rows["feature"].map(feature_title), f"Correlation with the {in_sentence(metric)}", zero=True
    )
    series = {
        "spearman": ("Spearman", theme.FORECAST, rows["significant"], -0.16),
        "pearson": ("Pearson, bootstrapped", theme.SCENARIO, rows["significant"], 0.2),
    }
    for name, style in series.items():
        add_ranges(figure, rows[[name, f"{name}_low", f"{name}_high"]], *style)
    return figure


def scatter_chart(
    feature: pd.Series, skill: pd.Series, metric: str, well: str | None = None, height: int = 300
) -> go.Figure:
    """A dot for each well, and the median of each fifth of them. `customdata` is the position in `skill`."""
    title = plotly_text(described(str(feature.name)).title)
    pairs = pd.DataFrame(
        {"x": feature.reindex(skill.index), "y": skill, "row": np.arange(len(skill))}
    ).dropna()
    dots = pairs.sample(MOST_POINTS, random_state=0) if len(pairs) > MOST_POINTS else pairs
    figure = theme.blank_chart(title, metric_label(metric), height, dragmode="zoom")
    size, opacity = (7, 0.55) if len(dots) < 1000 else (5, 0.35)
    name = "Wells" if len(dots) == len(pairs) else f"{MOST_POINTS:,} of the wells"
    _add_wells(figure, dots, metric, name, {"color": theme.FORECAST, "size": size, "opacity": opacity})
    if len(pairs) >= 25:
        fifths = pairs.groupby(np.ceil(pairs["x"].rank() / len(pairs) * 5)).median()
        line = {"color": theme.OBSERVED, "width": 2.5}
        figure.add_scatter(
            x=fifths["x"],
            y=_floored(fifths["y"], metric),
            mode="lines",
            line=line,
            name="Median",
            hoverinfo="skip",
        )
    if well in pairs.index:
        _add_wells(
            figure, pairs.loc[[well]], metric, plotly_text(well), {"color": theme.BACKTEST, "size": 13}
        )
    if metric in FLOORED and (pairs["y"] < -1).any():
        ticks = np.linspace(-1, 1, 5)
        texts = [f"{'≤ ' * int(tick == -1)}{score_text(tick, metric)}" for tick in ticks]
        figure.update_yaxes(tickvals=ticks, ticktext=texts)
    return figure.update_yaxes(score_axis(metric))


def group_chart(groups: pd.DataFrame, metric: str) -> go.Figure:
    """The median and the middle half of each row of `skill_by_group`."""
    labels = (f"{group} ({wells:,})" for group, wells in zip(groups["group"], groups["wells"], strict=True))
    figure = rows_chart(labels, metric_label(metric), 30).update_xaxes(score_axis(metric))
    return add_ranges(figure, groups[["median", "low", "high"]])


def feature_map(study: Study, feature: pd.Series, skill: pd.Series, metric: str) -> WellMap:
    title = described(str(feature.name)).title
    scale: Scale = Ramp.of(title, feature) if is_quantity(feature) else Classes.of(title, feature)
    places, details = study.wells.loc[feature.index, ["lon", "lat"]], skill.to_frame(metric_label(metric))
    frame = bounds_of(study.wells, study.zones)
    return WellMap(places, feature.rename(title), scale, details, study.zones, frame=frame)


def _floored(values: pd.Series, metric: str) -> pd.Series:
    return values.clip(lower=-1) if metric in FLOORED else values


def _add_wells(
    figure: go.Figure, dots: pd.DataFrame, metric: str, name: str, marker: dict[str, object]
) -> None:
    figure.add_scatter(
        x=dots["x"],
        y=_floored(dots["y"], metric),
        mode="markers",
        marker=marker,
        name=name,
        customdata=dots["row"].tolist(),
        hovertext=[f"{plotly_text(well)}: {score_text(value, metric)}" for well, value in dots["y"].items()],
        hoverinfo="text",
        unselected={"marker": {"opacity": marker.get("opacity", 1)}},
    )
