"""Levels under the recorded pumping: the readings themselves, bridged across gaps and carried forward."""

from __future__ import annotations

import numpy as np

from gwlcore.hydrology.drawdown.history import repeated_steps
from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.models.features import annual_waves
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

TREND_FADES_YEARS = 10
RECOVERY_ERROR = 0.25
"""Relative spread of what past pumping has still to do to a level."""


def baseline(
    study: Study, drawdown: Drawdown, recorded: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """(steps, wells) level, and its standard deviation under the record's range of weather, which is zero up
    to a well's latest reading. `recorded` is the gathered pumping. Wells that are not modelled are NaN."""
    assert study.pumping is not None
    level, spread = (np.full((steps, len(study.wells)), np.nan, kind) for kind in (float, np.float32))
    timeline, record, first = study.timeline.resized(steps), len(study.timeline), study.pumping.first
    years, seasons = np.arange(steps) * timeline.step_days / 365.25, annual_waves(timeline)
    columns, factors = repeated_steps(timeline, first, record)
    fitted_from = first if drawdown.used.any() else 0

    def around(wells: np.ndarray) -> np.ndarray:
        return np.pad(
            recorded[wells].take(columns, -1) * factors.astype(np.float32), ((0, 0), (0, 0), (first, 0))
        )

    for wells in chunks(study.modelled, steps):
        observed = np.pad(study.observed[wells], ((0, 0), (0, steps - record)), constant_values=np.nan)
        effects = drawdown.effect_of(around, wells, first, timeline)
        rests, doubts = observed - effects, np.empty(effects.shape)
        for row, (effect, latest) in enumerate(zip(effects, study.latest[wells], strict=True)):
            rests[row], doubts[row] = _carried(rests[row], years, seasons, fitted_from)
            to_come = effect[latest + 1 :] - effect[latest]
            # Its seasons are well known; only the drift of the yearly mean is in doubt.
            drift = np.cumsum(to_come) / np.arange(1, len(to_come) + 1)
            doubts[row, latest + 1 :] = np.hypot(doubts[row, latest + 1 :], RECOVERY_ERROR * drift)
        level[:, wells], spread[:, wells] = (
            np.where(np.isnan(observed), effects + rests, observed).T,
            doubts.T,
        )
    return level, spread


def _carried(
    rest: np.ndarray, years: np.ndarray, seasons: np.ndarray, first: int
) -> tuple[np.ndarray, np.ndarray]:
    """What pumping does not explain, as season, trend and a departure that fades; and its spread."""
    read = np.flatnonzero(np.isfinite(rest))
    used = read[read >= first] if (read >= first).sum() >= 12 else read
    ahead = (years - years[read[-1]]).clip(0)
    time = years.clip(years[used[0]], years[read[-1]]) - years[read[-1]]
    design = np.column_stack([np.ones(len(years)), time, seasons])
    # The penalty keeps a short record from passing off its season as a trend.
    penalty = np.diag([0, 3, 1, 1, 1, 1])
    weights = np.linalg.solve(design[used].T @ design[used] + penalty, design[used].T @ rest[used])
    usual = design @ weights
    departure = rest[used] - usual[used]
    variance = np.mean(departure**2) + 1e-12
    alike = np.clip(1 - np.mean(np.diff(departure) ** 2) / (2 * variance), 0.01, 0.999)
    kept = alike ** (ahead / np.median(np.diff(years[used])))
    reach = TREND_FADES_YEARS * -np.expm1(-ahead / TREND_FADES_YEARS)
    # A trend may stop or be an accident of the record, and a short record has not seen all weather.
    span = max(np.ptp(years[used]), 1)
    doubt = (weights[1] ** 2 / 4 + 12 * variance / span**2) * reach**2
    level = usual + kept * np.interp(years, years[read], rest[read] - usual[read]) + weights[1] * reach
    return level, np.sqrt(variance * (1 - kept**2) * (1 + 2 / span) + doubt)
