"""How a level compares with the well's own record for the time of year, and with its thresholds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gwlcore.parallel import threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.cleaning.flat import flat_at_end
from gwlcore.study.study import Study

CLASSES = ("very low", "low", "normal", "high", "very high")
NO_CLASS = "no class"
PERCENTILES = (10, 25, 75, 90)
FEWEST_YEARS = 5
PROVISIONAL_YEARS = 10
DROUGHT_PERCENTILE = 20
THRESHOLD_PERCENTILES = {"warning": 25, "critical": 10}
STALE_DAYS = 365


@dataclass(frozen=True)
class Reference:
    """Percentiles of some wells' whole records, by calendar month."""

    limits: np.ndarray
    """(wells, 12, percentiles); NaN for a month with too few years."""
    years: np.ndarray
    """(wells, 12) years with a reading in that month."""

    @classmethod
    def of(
        cls,
        study: Study,
        wells: np.ndarray,
        percentiles: tuple[float, ...] = PERCENTILES,
        fewest: int = FEWEST_YEARS,
    ) -> Reference:
        observed, dates = study.observed[wells], study.dates
        limits, years = np.full((len(wells), 12, len(percentiles)), np.nan), np.zeros((len(wells), 12), int)
        for month in np.unique(dates.month):
            steps = np.flatnonzero(dates.month == month)
            readings, year = observed[:, steps], np.unique(dates.year[steps], return_index=True)[1]
            counts = np.add.reduceat(np.isfinite(readings), year, axis=1, dtype=int)
            years[:, month - 1] = (counts > 0).sum(axis=1)
            limits[:, month - 1] = row_percentiles(readings, percentiles)
        limits[years < fewest] = np.nan
        return cls(limits, years)

    def classify(self, levels: np.ndarray, months: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class of (wells, n) levels in their calendar months (1 to 12), and whether it is provisional."""
        index = (np.arange(len(levels))[:, None], months - 1)
        limits = self.limits[index]
        # A level on a limit belongs to the class nearer to normal.
        rank = (levels[..., None] >= limits[..., :2]).sum(-1) + (levels[..., None] > limits[..., 2:]).sum(-1)
        classed = np.isfinite(levels + limits[..., 0])
        return np.where(classed, np.array(CLASSES)[rank], NO_CLASS), classed & (
            self.years[index] < PROVISIONAL_YEARS
        )


def row_percentiles(values: np.ndarray, percentiles: tuple[float, ...]) -> np.ndarray:
    """As `numpy.nanpercentile` along rows, which loops over them in Python."""
    ordered = np.sort(values, axis=1)
    position = np.maximum(np.isfinite(values).sum(axis=1, keepdims=True) - 1, 0) * np.array(percentiles) / 100
    below, above = (
        np.take_along_axis(ordered, side(position).astype(int), 1) for side in (np.floor, np.ceil)
    )
    return below + (above - below) * (position % 1)


def in_drought(study: Study, wells: np.ndarray) -> np.ndarray:
    """(wells, steps): True for readings in the lowest fifth of the well's record for their month."""
    limits = Reference.of(study, wells, (DROUGHT_PERCENTILE,)).limits[..., 0]
    return study.observed[wells] <= limits[:, study.dates.month - 1]


def well_status(study: Study) -> pd.DataFrame:
    """Each well's latest reading, with its class, reference period, trend and thresholds."""
    every = np.arange(len(study.wells))
    table = pd.concat(threaded(partial(_status, study), chunks(every, len(study.timeline))))
    # Single readings get no forecast, so they must not set the map's date and grey out the wells that do.
    dates = table["date"].iloc[study.modelled] if len(study.modelled) else table["date"]
    table["as_of"] = dates.max()
    table["stale"] = ~((table["as_of"] - table["date"]).dt.days.abs() <= STALE_DAYS)
    return table


def _status(study: Study, wells: np.ndarray) -> pd.DataFrame:
    observed, dates, latest = study.observed[wells], study.dates, study.latest[wells]
    read = np.isfinite(observed)
    level, month = observed[np.arange(len(wells)), latest], dates.month.to_numpy()[latest]
    reference = Reference.of(study, wells)
    status, provisional = reference.classify(level[:, None], month[:, None])
    # A dry well reads the same in every year, which would make it normal. A stuck logger says nothing.
    flat = flat_at_end(study, wells)
    table = pd.DataFrame(
        {
            "date": dates[latest].where(latest >= 0),
            "level_m": level,
            "status": np.select([flat == "stuck", flat != ""], [NO_CLASS, CLASSES[0]], status[:, 0]),
            "provisional": provisional[:, 0] & (flat == ""),
            "flat": flat.astype(str),
            "reference_from": dates[read.argmax(axis=1)].where(latest >= 0),
            "reference_years": reference.years[np.arange(len(wells)), month - 1],
            "trend_m_per_year": _trend(observed, study.timeline.step_days / 365.25),
        },
        study.wells.index[wells],
    )
    statistical = row_percentiles(observed, tuple(THRESHOLD_PERCENTILES.values()))
    statistical[study.wells["excluded"].to_numpy()[wells] != ""] = np.nan
    for name, percentile in zip(THRESHOLD_PERCENTILES, statistical.T, strict=True):
        given = study.wells.iloc[wells].reindex(columns=[f"{name}_level_m"]).to_numpy(float)[:, 0]
        table[f"{name}_level_m"] = np.where(np.isnan(given), percentile, given)
        table[f"{name}_statistical"] = np.isnan(given)
    # A statistical threshold gives way to the study's own, so that critical is never above warning.
    crossed = table["critical_level_m"] > table["warning_level_m"]
    table.loc[crossed & table["critical_statistical"], "critical_level_m"] = table["warning_level_m"]
    table.loc[crossed & table["warning_statistical"], "warning_level_m"] = table["critical_level_m"]
    return table


def _trend(observed: np.ndarray, step_years: float) -> np.ndarray:
    """Least-squares slope per year. Over less than two years it would mostly measure the season."""
    read = np.isfinite(observed)
    years = np.where(read, np.arange(observed.shape[1]) * step_years, np.nan)
    span = np.fmax.reduce(years, axis=1) - np.fmin.reduce(years, axis=1)
    years -= np.nansum(years, axis=1, keepdims=True) / np.maximum(read.sum(axis=1, keepdims=True), 1)
    slope = np.nansum(years * observed, axis=1) / np.maximum(np.nansum(years**2, axis=1), 1e-12)
    return np.where((span >= 2) & (read.sum(axis=1) >= 3), slope, np.nan)
