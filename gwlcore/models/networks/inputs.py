"""The networks' inputs at every step, scaled by statistics of the training period."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gwlcore.models.features import harmonics, smoothed
from gwlcore.models.local_stresses import extraction
from gwlcore.models.signals import LEVELS, SEASON, signals
from gwlcore.study.study import Study

PUMPING, LEAD = "Pumping", "Lead time"
LOOK_BACK = {"day": 56, "week": 52, "month": 24, "quarter": 8}
LEVEL_MEMORY_DAYS = (28, 91, 365, 1400)
DRIVER_MEMORY_DAYS = (14, 45, 150, 500)
PUMPING_BANDWIDTHS_M = (2_500.0, 8_000.0, 25_000.0)
LEVEL_COLUMNS = 4 + len(LEVEL_MEMORY_DAYS)
LARGEST_INPUT = 8.0


@dataclass(frozen=True)
class WindowLayout:
    """The shape of a network's inputs. Every input is 0 when it is unknown or as usual."""

    look_back: int
    horizon: int
    per_year: int
    sources: list[str]
    """The driver behind each signal."""
    decays: list[float]
    """Share of a signal's fading mean that is left after a step. The first is 0: the signal itself."""
    static: list[str]
    """The attribute behind each static column."""
    with_levels: bool

    @cached_property
    def columns(self) -> np.ndarray:
        """The plain name of the input behind each column of a window."""
        driven = [source for source in self.sources for _ in self.decays]
        return np.array([LEVELS] * LEVEL_COLUMNS + [SEASON] * 4 + [LEAD] + driven)

    @property
    def driven(self) -> slice:
        return slice(LEVEL_COLUMNS + 5, None)


def driver_decays(step_days: float) -> list[float]:
    # A memory much shorter than a step would only repeat the signal.
    return [0.0, *(float(np.exp(-step_days / days)) for days in DRIVER_MEMORY_DAYS if days > step_days)]


def driving(study: Study, wells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The driver behind each signal, and the (wells, signals, steps) signals: recharge, drivers, pumping."""
    sources, series = signals(study, wells)
    if study.pumping is None:
        return sources, series
    bandwidths = PUMPING_BANDWIDTHS_M[: None if study.pumping.pumps["lon"].notna().any() else 1]
    pumped = np.stack([extraction(study, wells, metres) for metres in bandwidths], axis=1)
    return sources + [PUMPING] * len(bandwidths), np.hstack([series, pumped.astype(np.float32)])


def standardised_signals(
    study: Study, series: np.ndarray, normal: np.ndarray, deviation: np.ndarray
) -> np.ndarray:
    """Signals as standardised departures from their seasonal normal; 0 where a well lacks one."""
    departure = (series - normal @ harmonics(study.timeline).T) / deviation[..., None]
    # A driver that barely varied in training must not swamp the forecast when it does.
    return np.nan_to_num(departure).clip(-LARGEST_INPUT, LARGEST_INPUT).astype(np.float32)


def level_columns(
    levels: np.ndarray, mean: np.ndarray, deviation: np.ndarray, unit: np.ndarray, step_days: float
) -> np.ndarray:
    """(wells, steps, `LEVEL_COLUMNS`): the level in units of its usual change, its last change, whether it is
    missing, and how far it stands above its training mean and above its own fading means."""
    known = np.isfinite(levels)
    departure = levels - mean[:, None]
    both = np.array([np.nan_to_num(departure), known])
    short, long = unit[:, :1], unit[:, -1:]
    rises = []
    for days in LEVEL_MEMORY_DAYS:
        total, weight = smoothed(both, np.exp(-step_days / days))
        rises.append((departure - total / np.maximum(weight, 1e-9)) / long)
    # arcsinh leaves usual values alone, and keeps a level far outside its record from dominating.
    change, *heights = np.arcsinh(
        [np.diff(levels, prepend=np.nan) / short, departure / deviation[:, None], *rises]
    )
    return np.nan_to_num(np.stack([departure / long, change, ~known, *heights], axis=-1))
