"""What goes with good and poor forecasts: the findings in words, and their charts and map."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.evaluation.association import SIGNIFICANCE, is_quantity, skill_by_group
from gwlcore.evaluation.features import FEATURES, Feature
from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.ranges import add_ranges, p_text, range_text, rows_chart
from gwlcore.figures.scales import Classes, Ramp, Scale
from gwlcore.figures.skill import metric_label
from gwlcore.figures.text import column_label, counted, number, plotly_text
from gwlcore.metrics import METRICS
from gwlcore.study.study import Study

MOST_POINTS = 500
MOST_ROWS = 40
NSE_FLOOR = -1
KNOWN = FEATURES | {
    "wells_per_1000_km2": Feature(
        "Wells per 1,000 km²", "more wells around them", "Kernel density of the monitoring wells."
    ),
    "nearest_pump_km": Feature(
        "Nearest pump (km)", "no pump close by", "Distance to the nearest pump of the study."
    ),
}


def described(name: str) -> Feature:
    """One of the computed features, or else an attribute from the wells table."""
    label = column_label(name)
    return KNOWN.get(name) or Feature(label, f"a higher “{label}”", "From the wells table.")


def drivers_finding(table: pd.DataFrame, metric: str) -> str:
    """The headline for a table of `associations`."""
    clear, title = int(table["significant"].sum()), METRICS[metric].title
    if not len(table):
        return f"Too few wells have a score to tell what drives {title}"
    if not clear:
        return f"None of {len(table)} properties clearly tells which wells are forecast well"
    verb = "tells" if clear == 1 else "tell"
    return f"{clear} of {len(table)} properties clearly {verb} which wells are forecast well"


def finding(row: pd.Series, feature: pd.Series, skill: pd.Series, metric: str) -> tuple[str, str]:
    """A clear row of `associations` as a claim and its evidence."""
    about, name = METRICS[metric], described(row["feature"])
    subject, verb = ("Forecasts", "are") if isinstance(about.best, str) else (about.title, "is")
    groups = skill_by_group(feature, skill)
    if row["kind"] == "category":
        groups = groups.sort_values("median", ascending=about.best != "low")
        first, last = groups["group"].iloc[[-1, 0]]
        order = ("best", "worst") if isinstance(about.best, str) else ("highest", "lowest")
        claim = f"{subject} {verb} {order[0]} in “{first}”, and {order[1]} in “{last}”"
        high, low = (f"in “{group}”" for group in groups["group"].iloc[[-1, 0]])
    else:
        ways = {"high": ("worse", "better"), "low": ("better", "worse")}.get(
            str(about.best), ("lower", "higher")
        )
        claim = f"{subject} {verb} {ways[int(row['spearman'] > 0)]} at wells with {name.more}"
        high, low = (f"in its {group}" for group in groups["group"].iloc[[-1, 0]])
    top, bottom = (f"{number(value)} {about.unit}".strip() for value in groups["median"].iloc[[-1, 0]])
    return claim, f"{name.title}: median {about.title} is {top} {high}, and {bottom} {low}."


def failure_finding(feature: pd.Series, failed: pd.Series) -> tuple[str, str]:
    """A claim and its evidence, for the feature that sets `apart` the wells whose NSE is below zero."""
    title, medians = described(str(feature.name)).title, feature.groupby(failed).median()
    there, elsewhere = (
        number(medians[side], ",.3g" if abs(medians[side]) < 100 else ",.0f") for side in (True, False)
    )
    return (
        f"Forecasts fail at {counted(failed.sum(), 'well')}, which stand out by “{title}”",
        f"Its median is {there} at the wells with an NSE below 0, and {elsewhere} at the others.",
    )


def correlation_sentence(row: pd.Series) -> str:
    """The test behind a row of `associations`."""
    if row["kind"] == "category":
        size = f"Correlation ratio {number(row['strength'])}"
    else:
        rho, low, high = (number(row[f"spearman{end}"]) for end in ("", "_low", "_high"))
        size = f"Spearman's ρ = {rho} (90% interval {low} to {high})"
    wells, worth = counted(row["wells"], "well"), row["independent_wells"]
    return f"{size} over {wells}" + (
        f", worth about {worth:,.0f} independent ones." if worth < 0.8 * row["wells"] else "."
    )


def association_table(table: pd.DataFrame) -> pd.DataFrame:
    """`associations` as readers see them."""

    def interval(name: str) -> list[str | None]:
        rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        return [range_text(row) if np.isfinite(row[0]) else None for row in rows]

    columns = {
        "Property": [described(name).title for name in table["feature"]],
        "Wells": table["wells"].astype(int),
        "Strength": table["strength"],
        "Spearman's ρ": interval("spearman"),
        "Pearson's r": interval("pearson"),
        "Adjusted p": table["p_adjusted"].map(p_text),
        "Verdict": np.where(table["significant"], "clear", "could be chance"),
    }
    return pd.DataFrame(columns)


def correlation_chart(table: pd.DataFrame, metric: str) -> go.Figure:
    """Both correlations of the numeric features, the most positive on top."""
    rows = table[table["kind"] == "quantity"].head(MOST_ROWS).sort_values("spearman", ascending=False)
    labels = (described(name).title for name in rows["feature"])
    figure = rows_chart(labels, f"Correlation with {METRICS[metric].title}", zero=True)
    series = {
        "spearman": ("Spearman", theme.FORECAST, rows["significant"], -0.16),
        "pearson": ("Pearson, bootstrapped", theme.SCENARIO, rows["pearson_p_adjusted"] < SIGNIFICANCE, 0.2),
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
    if metric == "nse" and (pairs["y"] < NSE_FLOOR).any():
        figure.update_yaxes(tickvals=[-1, -0.5, 0, 0.5, 1], ticktext=["≤ −1", "−0.5", "0", "0.5", "1"])
    return figure


def group_chart(groups: pd.DataFrame, metric: str) -> go.Figure:
    """The median and the middle half of each row of `skill_by_group`."""
    labels = (f"{group} ({wells:,})" for group, wells in zip(groups["group"], groups["wells"], strict=True))
    figure = rows_chart(labels, f"{metric_label(metric)}: median and middle half of wells", 30)
    return add_ranges(figure, groups[["median", "low", "high"]])


def feature_map(study: Study, feature: pd.Series, skill: pd.Series, metric: str) -> WellMap:
    title = described(str(feature.name)).title
    scale: Scale = Ramp.of(title, feature) if is_quantity(feature) else Classes.of(title, feature)
    places, details = study.wells.loc[feature.index, ["lon", "lat"]], skill.to_frame(metric_label(metric))
    frame = bounds_of(study.wells, study.zones)
    return WellMap(places, feature.rename(title), scale, details, study.zones, frame=frame)


def _floored(values: pd.Series, metric: str) -> pd.Series:
    """One hopeless well must not flatten the others."""
    return values.clip(lower=NSE_FLOOR) if metric == "nse" else values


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
        hovertext=[f"{plotly_text(well)}: {number(value)}" for well, value in dots["y"].items()],
        hoverinfo="text",
        unselected={"marker": {"opacity": marker.get("opacity", 1)}},
    )
