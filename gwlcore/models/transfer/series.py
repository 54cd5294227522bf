"""What the network reads at each step, and the measure of which wells respond alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gwlcore.models import per_well
from gwlcore.models.features import annual_waves, change_over, earlier, fading_mean
from gwlcore.models.per_well import PUMPING, bounded, month_steps
from gwlcore.study.chunks import SMALLEST_DEVIATION, mean_and_deviation
from gwlcore.study.study import Study

MONTHS = 9
LOCAL = (*["Recent levels"] * 5, "Pumping", "Position", "Position")
"""The plain name of each of the local encoder's columns."""
MEMORY_YEARS = 15
FEWEST_ORIGINS = 4
LARGEST_CHANGE = 10
"""In units. A record that begins flat has a tiny unit, and its first real change would swamp the rest."""


@dataclass(frozen=True)
class Series:
    inputs: np.ndarray
    """(wells, steps, columns): the `LOCAL` ones, then the shared ones: the season and each driver."""
    levels: np.ndarray
    observed: np.ndarray
    unit: np.ndarray
    """(wells, steps) the well's usual change over three months, in metres, as known at each step."""
    month: int

    @classmethod
    def of(cls, study: Study, wells: np.ndarray, drivers: Sequence[str], placed: bool = True) -> Series:
        """Scaled by the record up to each step, so a well needs no training period to be forecast."""
        month, per_year, levels = month_steps(study.timeline), study.timeline.per_year, study.levels[wells]
        memory, quarter = MEMORY_YEARS * per_year, study.timeline.steps(91)

        def size(values: np.ndarray) -> np.ndarray:
            return np.maximum(np.sqrt(fading_mean(values**2, memory)), SMALLEST_DEVIATION)

        unit, anomaly = size(change_over(levels, quarter)), levels - fading_mean(levels, memory)
        stresses = per_well.stresses(study, wells, [PUMPING, *drivers])
        pumping, *climate = (stresses / size(stresses)).swapaxes(0, 1)
        east, north = _positions(study)[wells].T[..., None] * placed
        columns = [
            anomaly / np.hypot(size(anomaly), unit),
            (levels - fading_mean(levels, per_year)) / unit,
            change_over(levels, month) / unit * np.sqrt(quarter / month),
            change_over(levels, 1) / unit * np.sqrt(quarter),
            np.isfinite(levels) - 1.0,
            pumping,
            east,
            north,
            *annual_waves(study.timeline).T,
            *climate,
        ]
        return cls(
            bounded(np.stack(np.broadcast_arrays(*columns), axis=-1)),
            levels,
            study.observed[wells],
            unit,
            month,
        )

    @property
    def lags(self) -> np.ndarray:
        """The steps from each month of a window to its origin, oldest month first."""
        return self.month * np.arange(MONTHS - 1, -1, -1)

    def usable(self, start: int, before: int, horizon: int) -> np.ndarray:
        """(wells, steps) origins from `start` on with a reading to forecast before the step `before`."""
        read, steps = np.isfinite(self.observed[:, :before]).cumsum(axis=1), np.arange(before)
        ahead = read[:, np.minimum(steps + horizon, before - 1)] > read
        return ahead & np.isfinite(self.levels + self.unit)[:, :before] & (steps >= start)

    def signature(self, before: int) -> np.ndarray:
        """(wells, 2 × columns) how the change over the next month and quarter goes with each input."""
        inputs, parts = self.inputs[:, :before].astype(float), []
        for lead in (self.month, 3 * self.month):
            change = (self.observed[:, :before] - earlier(self.levels[:, :before], lead))[:, lead:]
            change = change / self.unit[:, : change.shape[1]]
            change[np.isfinite(change).sum(axis=1) < FEWEST_ORIGINS] = np.nan
            known = np.where(np.isfinite(change)[..., None], inputs[:, : change.shape[1]], np.nan)
            parts.append(
                np.einsum(
                    "ws,wsc->wc",
                    _unit_length(change.clip(-LARGEST_CHANGE, LARGEST_CHANGE)),
                    _unit_length(known),
                )
            )
        return np.hstack(parts)


def _unit_length(values: np.ndarray) -> np.ndarray:
    centred = np.nan_to_num(values - np.expand_dims(mean_and_deviation(values, axis=1)[0], 1))
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-3)


def _positions(study: Study) -> np.ndarray:
    places = study.wells[["lon", "lat"]].to_numpy(float)
    mean, deviation = mean_and_deviation(places, axis=0)
    return np.nan_to_num((places - mean) / deviation) / 2
