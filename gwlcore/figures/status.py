"""Where the network stands, now or in the outlook: its map, counts and finding."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from gwlcore.evaluation.outlook import CHANCES
from gwlcore.evaluation.status import CLASSES, NO_CLASS
from gwlcore.figures import theme
from gwlcore.figures.maps import WellMap, bounds_of
from gwlcore.figures.scales import Classes, Ramp, Scale
from gwlcore.figures.text import counted, date_label, plotly_text, share_of_wells
from gwlcore.study.study import Study

UNCOUNTED = "Not counted"
STATUS = Classes(
    "For the time of year",
    dict(
        reversed(
            [(name.capitalize(), colour) for name, colour in zip(CLASSES, theme.LOW_TO_HIGH, strict=True)]
        )
    ),
    UNCOUNTED,
)
ABOVE, WARNING, CRITICAL = "Above warning", "Below warning", "Below critical"
THRESHOLDS = Classes(
    "Against thresholds", {ABOVE: theme.GREEN, WARNING: theme.YELLOW, CRITICAL: theme.RED}, UNCOUNTED
)
COLOURINGS = ("status", "threshold", "trend_m_per_year")
HEADINGS = {
    "status": "Status",
    "threshold": "Threshold",
    "date": "Date",
    "level_m": "Level (m)",
    "p_at_most_low": "Chance of low",
    "p_below_warning": "Chance below warning",
    "trend_m_per_year": "Trend (m a year)",
    "reference_years": "Years of reference",
    "remark": "Remark",
}
CHANCE_COLUMNS = (*CHANCES, "p_below_critical", "p_below_warning")
OUTLOOK_COLUMNS = ("date", "level_m", "status", "provisional", *CHANCE_COLUMNS)
COUNTED_AHEAD = "Counts ahead add up each well's chances; the map shows its central forecast."


def standing(status: pd.DataFrame, outlook: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each well's classes at its latest reading or, given one lead of the outlook by `well_id`, then.

    A well that is stale, or that has no forecast, gets no class, and a `remark` says why.
    """
    then = status if outlook is None else outlook.reindex(status.index)
    stale, live = status["stale"].to_numpy(), _live(status, then)
    provisional = live & then["provisional"].eq(True).to_numpy()
    remarks = {
        "Not read for over a year": stale,
        "No forecast": ~live,
        "Under five years of this season": then["status"] == NO_CLASS,
        "Provisional: under ten years": provisional,
    }
    chances = {name: np.where(live, then[name], np.nan) for name in CHANCE_COLUMNS if name in then}
    if chances:
        chances["p_at_most_low"] = chances["p_very_low"] + chances["p_low"]
    return pd.DataFrame(
        {
            "status": _classes(status, then, "status"),
            "threshold": _classes(status, then, "threshold"),
            "date": then["date"].fillna(status["date"]),
            "level_m": then["level_m"],
            **chances,
            "trend_m_per_year": np.where(stale, np.nan, status["trend_m_per_year"]),
            "reference_years": status["reference_years"],
            "remark": _first_of(remarks),
            "provisional": provisional,
            "stale": stale,
            "statistical": status["warning_statistical"] | status["critical_statistical"],
        },
        status.index,
    )


def _live(status: pd.DataFrame, then: pd.DataFrame) -> np.ndarray:
    return ~status["stale"].to_numpy() & then["level_m"].notna().to_numpy()


def _classes(status: pd.DataFrame, then: pd.DataFrame, colouring: str) -> pd.Categorical:
    """The two tables go row by row."""
    if colouring == "status":
        conditions = {name.capitalize(): then["status"] == name for name in CLASSES}
    else:
        level, warning = then["level_m"].to_numpy(), status["warning_level_m"].to_numpy()
        critical = status["critical_level_m"].to_numpy()
        conditions = {CRITICAL: level < critical, WARNING: level < warning, ABOVE: np.isfinite(warning)}
    return _first_of(conditions, _live(status, then))


def _shares(table: pd.DataFrame, colouring: str) -> pd.DataFrame:
    """How much each row counts in each class, from the least water to the most: wholly, or ahead by its chance.

    Central forecasts drift towards normal, so counting their classes would promise that every drought ends.
    """
    if "p_below_warning" not in table:
        return pd.get_dummies(table[colouring], dtype=int).rename(columns=str)
    if colouring == "status":
        return table[CHANCES].set_axis([name.capitalize() for name in CLASSES], axis=1)
    critical, warning = table["p_below_critical"], table["p_below_warning"]
    return pd.DataFrame({CRITICAL: critical, WARNING: warning - critical, ABOVE: 1 - warning})


def _whole(counts: pd.DataFrame) -> pd.DataFrame:
    """Rounded so that each row keeps its total, and its number of low wells."""
    below = counts.to_numpy(float).cumsum(axis=1).round().astype(int)
    return pd.DataFrame(np.diff(below, axis=1, prepend=0), counts.index, counts.columns)


def status_map(study: Study, table: pd.DataFrame, colouring: str = "status") -> WellMap:
    """`table` is `standing`, or some rows of it. `colouring` is one of `COLOURINGS`."""
    scales: dict[str, Scale] = {"status": STATUS, "threshold": THRESHOLDS}
    scale = scales.get(colouring) or Ramp.of(
        "Trend (m a year)", table[colouring], theme.LOW_TO_HIGH, centred=True
    )
    shown = table.filter(HEADINGS).rename(columns=HEADINGS)
    wells, frame = study.wells[["lon", "lat"]].reindex(table.index), bounds_of(study.wells, study.zones)
    return WellMap(wells, shown[HEADINGS[colouring]], scale, shown, study.zones, frame=frame)


def class_counts(table: pd.DataFrame, colouring: str = "status") -> list[tuple[int, str, str]]:
    """(wells, class, colour), from the least water to the most."""
    if colouring == "trend_m_per_year":
        trend, colours = table[colouring], theme.LOW_TO_HIGH
        return [
            (int((trend < 0).sum()), "Falling", colours[0]),
            (int((trend >= 0).sum()), "Level or rising", colours[-1]),
        ]
    counts = _whole(_shares(table, colouring).sum().to_frame().T)
    return [(int(counts[label].item()), label, colour) for label, colour in _classes_in(counts)]


def status_finding(table: pd.DataFrame, colouring: str = "status", ahead: str = "") -> str:
    """One sentence. `ahead`, such as "12 weeks", makes it one about the outlook."""
    counts = [count for count, _, _ in class_counts(table, colouring)]
    if not sum(counts):
        return "No well has a long and recent enough record to be judged"
    if colouring == "trend_m_per_year":
        return f"Levels have fallen over the record in {share_of_wells(counts[0], sum(counts))}"
    low = sum(counts[:2])
    state = "low for the time of year" if colouring == "status" else "below the warning level"
    subject = f"{share_of_wells(low, sum(counts))} {'are' if low > 1 else 'is'}"
    about = "about " * (low > 0)
    return (
        f"In {ahead}, {about}{subject} expected to be {state}" if ahead else f"{subject.capitalize()} {state}"
    )


def status_caveats(table: pd.DataFrame, colouring: str, step: str) -> str:
    """Who is left out of the counts, and which classes to take with care."""
    live, classed = ~table["stale"], table[colouring].notna()
    dates = table["date"][classed]
    earlier = dates[(dates < dates.max()) & (colouring != "trend_m_per_year")]
    typical = date_label(earlier.quantile(0.5, "lower"), step) if len(earlier) else ""
    remarks = {
        "unread for over a year, not counted": (~live).sum(),
        "with too short a record, not counted": (live & ~classed).sum(),
        "provisional, on under ten years": table["provisional"].sum() if colouring == "status" else 0,
        "judged by statistical thresholds (their own 25th and 10th percentiles), not regulatory ones": (
            (table["statistical"] & classed).sum() if colouring == "threshold" else 0
        ),
        f"last read earlier, and {'typically ' * (len(earlier) > 1)}shown for {typical}": len(earlier),
    }
    said = [f"{counted(int(count), 'well')} {remark}." for remark, count in remarks.items() if count]
    return " ".join([COUNTED_AHEAD, *said] if "p_below_warning" in table else said)


def counts_by_lead(status: pd.DataFrame, outlook: pd.DataFrame, colouring: str = "status") -> pd.DataFrame:
    """Wells in each class at lead 0 (now), and their expected number at every lead of `outlook`."""
    places, wells = pd.factorize(outlook["well_id"])
    counting = (status.index[~status["stale"]].get_indexer(wells) >= 0)[places]
    ahead = _shares(outlook, colouring).mul(counting, axis=0).groupby(outlook["lead"]).sum()
    now = _shares(pd.DataFrame({colouring: _classes(status, status, colouring)}), colouring).sum()
    return _whole(pd.concat([now.to_frame().T, ahead])).rename_axis(index="lead")


def counts_chart(counts: pd.DataFrame, step: str, height: int = 300) -> go.Figure:
    figure = theme.blank_chart(
        f"{step.capitalize()}s ahead", "Wells", height, barmode="stack", hovermode="x unified"
    )
    for label, colour in _classes_in(counts):
        figure.add_bar(x=counts.index, y=counts[label], name=label, marker_color=colour, showlegend=False)
    ticks = counts.index[:: -(-len(counts) // 14)]
    figure.update_layout(margin_t=4)
    return figure.update_xaxes(tickvals=ticks, ticktext=[str(lead or "Now") for lead in ticks], tickangle=0)


def counts_by_group(table: pd.DataFrame, groups: pd.Series, colouring: str = "status") -> pd.DataFrame:
    """Wells in each class by zone or aquifer, the group with the largest share of low wells first."""
    counts = _whole(_shares(table, colouring).groupby(groups).sum())
    counts = counts[(counts.sum(axis=1) > 0) & (counts.index != "")]
    return counts.loc[
        (low_wells(counts) / counts.sum(axis=1)).sort_values(ascending=False, kind="stable").index
    ]


def low_wells(counts: pd.DataFrame) -> pd.Series:
    """From a column per class: the wells that are low, or below their warning level."""
    return counts.filter(["Very low", "Low", WARNING, CRITICAL]).sum(axis=1)


def groups_chart(counts: pd.DataFrame) -> go.Figure:
    figure = theme.blank_chart(
        "Share of wells", height=70 + 26 * len(counts), barmode="stack", barnorm="percent"
    )
    for label, colour in _classes_in(counts):
        hover = {"customdata": counts[label], "hovertemplate": "Wells: %{customdata}"}
        figure.add_bar(x=counts[label], name=label, marker_color=colour, orientation="h", **hover)
    names = {"tickvals": list(range(len(counts))), "ticktext": [plotly_text(name) for name in counts.index]}
    rows = {"autorange": "reversed", "showgrid": False, **names}
    return figure.update_layout(showlegend=False, margin_t=4, yaxis=rows, xaxis_ticksuffix="%")


def _classes_in(counts: pd.DataFrame) -> list[tuple[str, str]]:
    classes = [*STATUS.classes.items(), *THRESHOLDS.classes.items()]
    return [(label, colour) for label, colour in reversed(classes) if label in counts]


def _first_of(conditions: dict[str, Any], among: np.ndarray | bool = True) -> pd.Categorical:
    """For each row, the label of the first condition that it meets."""
    codes = np.select([np.asarray(met) & among for met in conditions.values()], range(len(conditions)), -1)
    return pd.Categorical.from_codes(codes, list(conditions))
