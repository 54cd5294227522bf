"""Forecasts past the map's date, with their status class and chance of crossing a threshold."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.evaluation.intervals import Calibration, chance_below
from gwlcore.evaluation.prospect import Prospect
from gwlcore.evaluation.status import CLASSES, THRESHOLD_PERCENTILES, Reference
from gwlcore.forcing.basis import WeatherBasis
from gwlcore.forcing.forcing import Forcing, map_step
from gwlcore.models.base import Request
from gwlcore.study.study import Study

CHANCES = [f"p_{name.replace(' ', '_')}" for name in CLASSES]
"""The columns with the chance of each status class."""
EDGES = {"low80_m": 0.1, "high80_m": 0.9, "low95_m": 0.025, "high95_m": 0.975}
CASES = {"dry_m": 0.1, "wet_m": 0.9}
"""The level under weather that one year in ten is drier or wetter than."""


def assumptions(study: Study, basis: WeatherBasis | None = None) -> str:
    """What an outlook of this study takes for granted, in a sentence or two."""
    basis = basis or Forcing.outlook(study, study.timeline.per_year).basis
    if study.pumping is None:
        return basis.sentence() if study.drivers else "The outlook rests on past levels alone."
    pumping = "pumping" if study.supply is None else "pumping and supply"
    last_year = f"the last full year's {pumping}"
    if study.pumping.later.size:
        last_year = f"the pumping that is recorded, and then {last_year}"
    return (
        f"{basis.sentence()} It assumes {last_year}."
        if study.drivers
        else f"The outlook assumes {last_year}."
    )


def outlook_request(study: Study, wells: np.ndarray) -> Request:
    """From each well's latest reading."""
    return Request(wells, study.latest[wells, None], "unknown")


def outlook_table(
    study: Study, status: pd.DataFrame, prospect: Prospect, reference: Reference | None = None
) -> pd.DataFrame:
    """A row per well and lead. `status` has a row for each of the study's wells, in their order."""
    wells, level, origin = prospect.wells, prospect.level, map_step(study)
    dates = study.timeline.resized(origin + int(prospect.leads.max()) + 1).dates
    months = np.broadcast_to(dates.month.to_numpy()[origin + prospect.leads], level.shape)
    reference = reference or Reference.of(study, wells)
    classes, provisional = reference.classify(level, months)
    columns = {
        "well_id": study.wells.index.to_numpy()[wells, None],
        "origin": dates.to_numpy()[origin],
        "lead": prospect.leads,
        "date": dates.to_numpy()[origin + prospect.leads],
        "level_m": level,
        **{name: prospect.quantile(share) for name, share in EDGES.items()},
        "status": classes,
        "provisional": provisional,
    }
    for name in THRESHOLD_PERCENTILES:
        threshold = status[f"{name}_level_m"].to_numpy()[wells, None]
        columns[f"{name}_level_m"] = threshold
        columns[f"{name}_statistical"] = status[f"{name}_statistical"].to_numpy()[wells, None]
        columns[f"p_below_{name}"] = prospect.chance_below(threshold)
    columns |= _by_class([prospect.chance_below(limit) for limit in _limits(reference, months)])
    columns |= dict(
        zip(CASES, level + np.quantile(prospect.departures, list(CASES.values()), axis=1), strict=True)
    )
    columns["last_reading"] = dates.to_numpy()[study.latest[wells, None]]
    return long_table(columns, np.isfinite(level))


def with_chances(study: Study, outlook: pd.DataFrame, calibration: Calibration) -> pd.DataFrame:
    """Rows of an outlook that was stored without its `CHANCES`, with them."""
    wells, rows = np.unique(study.wells.index.get_indexer(outlook["well_id"]), return_inverse=True)
    cells = (rows, outlook["lead"].to_numpy() - 1)
    months, level, low, high = np.ones((4, len(wells), len(calibration.widths)))
    months[cells], level[cells] = outlook["date"].dt.month, outlook["level_m"]
    low[cells], high[cells] = (
        outlook["level_m"] - outlook["low80_m"],
        outlook["high80_m"] - outlook["level_m"],
    )
    scale = np.array([low, high]) / calibration.widths[:, 80]
    limits = _limits(Reference.of(study, wells), months.astype(int))
    chances = _by_class([chance_below(limit - level, scale, calibration.widths) for limit in limits])
    return outlook.assign(**{name: values[cells] for name, values in chances.items()})


def _limits(reference: Reference, months: np.ndarray) -> np.ndarray:
    """(limits, wells, leads) between the status classes."""
    return np.moveaxis(reference.limits[np.arange(len(months))[:, None], months - 1], -1, 0)


def _by_class(below: list[np.ndarray]) -> dict[str, np.ndarray]:
    return dict(zip(CHANCES, np.diff(below, axis=0, prepend=0, append=1), strict=True))


def long_table(columns: dict[str, np.ndarray], keep: np.ndarray) -> pd.DataFrame:
    """A row for each True cell of `keep`, from arrays that broadcast to its shape."""
    table = {}
    for name, values in columns.items():
        values = np.asarray(values)
        if values.dtype.kind in "OU":
            # Text is converted once for each distinct value, and not for each row.
            codes, texts = pd.factorize(values.ravel())
            table[name] = pd.array(texts, "str").take(
                np.broadcast_to(codes.reshape(values.shape), keep.shape)[keep], allow_fill=True
            )
        else:
            table[name] = np.broadcast_to(values, keep.shape)[keep]
    return pd.DataFrame(table, copy=False)
