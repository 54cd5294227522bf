"""The series behind the report's hydrograph pop-ups, which the browser draws when a well is clicked."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from gwlcore.figures import theme
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.views.display import Gauge, display, ground_levels

ALL_READINGS = 600_000
"""Past this many in one file, each well's record is thinned, so that a national report stays small."""
FEWEST_READINGS = 24


def popup_data(run: Run, wells: Iterable[str]) -> dict[str, Any]:
    """Dates are listed once, and each well's series hold places in that list."""
    study, status = run.current_study(), run.status()
    names = study.wells.index.intersection(list(wells))
    timeline = study.timeline.resized(len(study.timeline) + run.settings.horizon)
    most = max(ALL_READINGS // max(len(names), 1), FEWEST_READINGS)
    ahead, rows_of = np.empty((0, 4)), {}
    if ENSEMBLE in run.models():
        outlook = run.outlook()
        steps = timeline.locate(outlook["date"].to_numpy())
        ahead = np.column_stack([steps, outlook[["level_m", "low80_m", "high80_m"]].to_numpy(float)])
        rows_of = outlook.groupby("well_id").indices
    thresholds = status.reindex(study.wells.index)[["warning_level_m", "critical_level_m"]].to_numpy(float)
    statistical = status.reindex(study.wells.index)[["warning_statistical", "critical_statistical"]].to_numpy(
        bool
    )
    series, grounds = [], ground_levels(study).to_numpy()
    for name, row in zip(names, study.wells.index.get_indexer(names), strict=True):
        read = np.flatnonzero(np.isfinite(study.observed[row]))
        stride = -(-len(read) // most) or 1
        read = read[::-stride][::-1]
        gauge = Gauge(grounds[row]) if display().depth and np.isfinite(grounds[row]) else Gauge()
        when, *forecast = ahead[rows_of.get(name, [])].T
        well = {
            "steps": read.tolist(),
            "levels": _read_out(study.observed[row, read], gauge),
            "stride": stride,
            "outlook": [when.tolist(), *(_read_out(levels, gauge) for levels in forecast)],
            "thresholds": _read_out(thresholds[row], gauge),
            "statistical": statistical[row].tolist(),
            "axis": gauge.title.replace("(m)", f"({display().unit})"),
            "depth": gauge.depth,
        }
        series.append([name, well])
    colours = {"read": theme.OBSERVED, "ahead": theme.FORECAST, "limits": [theme.YELLOW, theme.RED]}
    return {"dates": timeline.dates.strftime("%Y-%m-%d").tolist(), "series": series, "colours": colours}


def _read_out(levels: np.ndarray, gauge: Gauge) -> list[float | None]:
    shown = (gauge.metres(levels.astype(float)) * display().per_metre).round(2)
    return np.where(np.isnan(shown), np.array(None), shown).tolist()
