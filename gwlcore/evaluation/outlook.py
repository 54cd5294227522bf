"""Forecasts past each well's latest reading, with their status class and chance of crossing a threshold."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.evaluation.intervals import Calibration, spread_of
from gwlcore.evaluation.status import CLASSES, THRESHOLD_PERCENTILES, Reference
from gwlcore.models.base import Forecast, Request
from gwlcore.study.study import Study

CHANCES = [f"p_{name.replace(' ', '_')}" for name in CLASSES]
"""The columns with the chance of each status class."""


def assumptions(study: Study) -> str:
    """What an outlook of this study takes for granted, in a sentence."""
    pumping = "pumping" if study.supply is None else "pumping and supply"
    assumed = {"normal weather": study.drivers, f"the last full year's {pumping}": study.pumping}
    if parts := [text for text, there in assumed.items() if there]:
        return f"The outlook assumes {', and '.join(parts)}."
    return "The outlook rests on past levels alone."


def outlook_request(study: Study, wells: np.ndarray) -> Request:
    return Request(wells, study.latest[wells, None], "unknown")


def outlook_table(
    study: Study,
    status: pd.DataFrame,
    request: Request,
    forecast: Forecast,
    calibration: Calibration,
    factor: np.ndarray,
) -> pd.DataFrame:
    """A row per well and lead. `factor` is the wells' error at the end of the backtest."""
    wells, level = request.wells, forecast.level[:, 0]
    horizon = level.shape[1]
    scale = factor * spread_of(study, wells, request.origins, forecast)[:, 0]
    targets = request.targets(horizon)[:, 0]
    dates = study.timeline.resized(int(targets.max()) + 1).dates
    reference, months = Reference.of(study, wells), dates.month.to_numpy()[targets]
    classes, provisional = reference.classify(level, months)
    columns = {
        "well_id": study.wells.index.to_numpy()[wells, None],
        "origin": dates.to_numpy()[request.origins],
        "lead": np.arange(1, horizon + 1),
        "date": dates.to_numpy()[targets],
        "level_m": level,
        **calibration.bands(level, scale),
        "status": classes,
        "provisional": provisional,
    }
    for name in THRESHOLD_PERCENTILES:
        threshold = status[f"{name}_level_m"].to_numpy()[wells, None]
        columns[f"{name}_level_m"] = threshold
        columns[f"{name}_statistical"] = status[f"{name}_statistical"].to_numpy()[wells, None]
        columns[f"p_below_{name}"] = calibration.chance_below(threshold, level, scale)
    return long_table(columns | _chances(reference, months, level, scale, calibration), np.isfinite(level))


def with_chances(study: Study, outlook: pd.DataFrame, calibration: Calibration) -> pd.DataFrame:
    """Rows of an outlook that was stored without its `CHANCES`, with them."""
    wells, rows = np.unique(study.wells.index.get_indexer(outlook["well_id"]), return_inverse=True)
    cells = (rows, outlook["lead"].to_numpy() - 1)
    months, level, half80 = np.ones((3, len(wells), len(calibration.widths)))
    months[cells], level[cells] = outlook["date"].dt.month, outlook["level_m"]
    half80[cells] = outlook["high80_m"] - outlook["level_m"]
    scale = half80 / calibration.widths[:, 80]
    chances = _chances(Reference.of(study, wells), months.astype(int), level, scale, calibration)
    return outlook.assign(**{name: values[cells] for name, values in chances.items()})


def _chances(
    reference: Reference, months: np.ndarray, level: np.ndarray, scale: np.ndarray, calibration: Calibration
) -> dict[str, np.ndarray]:
    limits = np.moveaxis(reference.limits[np.arange(len(level))[:, None], months - 1], -1, 0)
    below = [calibration.chance_below(limit, level, scale) for limit in limits]
    return dict(zip(CHANCES, np.diff(below, axis=0, prepend=0, append=1), strict=True))


def long_table(columns: dict[str, np.ndarray], keep: np.ndarray) -> pd.DataFrame:
    """A row for each True cell of `keep`, from arrays that broadcast to its shape."""
    table = pd.DataFrame(
        {name: np.broadcast_to(values, keep.shape)[keep] for name, values in columns.items()}
    )
    return table.astype({"well_id": str})
