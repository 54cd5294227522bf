"""Bands around forecasts, calibrated on the validation period.

The size of a forecast's error is taken to be its `scale` times a draw from one distribution per lead, that of all
wells' scaled validation errors. The scale is a product of three things known at the origin: the forecast's spread
on that side, the well's errors over the last years, and the network's over the last months.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gwlcore.evaluation.backtest import readings_at
from gwlcore.models.base import Forecast
from gwlcore.parallel import threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.cleaning.spikes import carry_forward
from gwlcore.study.study import Study

COVERAGES = np.r_[np.arange(0, 100) / 100, 0.995, 0.999]
BAND_COLUMNS = ["low80_m", "high80_m", "low95_m", "high95_m"]
# In years: the half-life of an error's weight, and the record that the starting value is worth.
WELL_MEMORY = (3.0, 2.0)
NETWORK_MEMORY = (0.2, 0.125)
LUCKY_LEADS = 4
"""With drivers, the network's starting value is worth so many leads more, up to a year."""
SMALLEST_SCALE_M = 1e-3
CALIBRATION_WELLS = 600
# With few validation errors the distribution leans on Student's t with 4 degrees of freedom, whose
# mean size is 1, as if that had this many errors behind it.
PRIOR_ERRORS = 20
PRIOR_CASES = 3
"""A lead with so few cases is trusted by half."""


@dataclass(frozen=True)
class Calibration:
    ratio: np.ndarray
    """(leads,) the network's mean error in units of the spread: where each well's own factor starts."""
    network: np.ndarray
    """(origins, leads) the factor for the whole network's recent errors, at each of `Split.origins`."""
    widths: np.ndarray
    """(leads, `COVERAGES`) half-widths in units of the scale."""

    def scale(self, study: Study, wells: np.ndarray, forecast: Forecast) -> tuple[np.ndarray, np.ndarray]:
        """The (2, wells, origins, leads) scale below and above each of the backtest's forecasts, and the (wells,
        leads) factor for later ones."""
        errors, spread = _errors(study, wells, forecast)
        own = _recent_errors(errors, self.ratio, WELL_MEMORY, study.timeline.per_year)
        # An outlook may be made long after the test period, whose last months then say little.
        lately = self.network[-study.timeline.per_year :].mean(axis=0)
        return spread * (own * self.network), own[:, -1] * lately

    def bands(self, level: np.ndarray, scale: np.ndarray) -> dict[str, np.ndarray]:
        """The `BAND_COLUMNS` for arrays whose last axis is the lead."""
        half80, half95 = (scale * self.widths[:, percent].astype(scale.dtype) for percent in (80, 95))
        limits = (level - half80[0], level + half80[1], level - half95[0], level + half95[1])
        return dict(zip(BAND_COLUMNS, limits, strict=True))


def chance_below(distance: np.ndarray, scale: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """That the level turns out less than `distance` above the forecast. It is (..., leads), the `scale` has both
    sides before those, and `widths` has a row for each of the leads."""
    by_lead = zip(np.abs(distance / np.where(distance < 0, *scale)).T, widths, strict=True)
    inside = np.array([np.interp(sizes, own, COVERAGES) for sizes, own in by_lead]).T
    return 0.5 + 0.5 * np.sign(distance) * inside


def calibrate(study: Study, forecast_for: Callable[[np.ndarray], Forecast], horizon: int) -> Calibration:
    """`forecast_for(wells)` gives the backtest's forecasts from all of `Split.origins`."""
    split, per_year, usable = study.split, study.timeline.per_year, study.split.in_validation(horizon)
    read = np.isfinite(study.observed[study.modelled, split.validation_from : split.known]).any(axis=1)
    sample = study.modelled[read][:: -(-read.sum() // CALIBRATION_WELLS) or 1]
    parts = chunks(sample, len(split.origins) * horizon)
    blocks = list(threaded(lambda wells: _errors(study, wells, forecast_for(wells))[0], parts))
    errors = np.concatenate(blocks) if blocks else np.empty((0, len(split.origins), horizon))

    def validation(values: np.ndarray) -> list[np.ndarray]:
        by_lead = np.where(usable, values[:, split.validation], np.nan).reshape(-1, horizon).T
        return [column[np.isfinite(column)] for column in by_lead]

    # The median of a normal error's size is 0.845 of its mean, and a few wild wells do not move it.
    ratio = np.array([np.median(sizes) / 0.845 if len(sizes) else np.nan for sizes in validation(errors)])
    ratio = np.maximum(np.nan_to_num(carry_forward(ratio), nan=1.0), 0.01)
    scaled = errors / _recent_errors(errors, ratio, WELL_MEMORY, per_year)
    with np.errstate(invalid="ignore"):
        shared = np.nansum(np.minimum(scaled, 8), axis=0) / np.isfinite(scaled).sum(axis=0)
    # Where weather drives the levels, a few months of large errors at a long lead are mostly one spell of luck.
    luck = np.minimum(LUCKY_LEADS * np.arange(1, horizon + 1) / per_year, 1) * bool(study.drivers)
    memory = NETWORK_MEMORY[0], NETWORK_MEMORY[1] + luck.astype(np.float32)
    network = _recent_errors(shared[None], np.ones(horizon), memory, per_year)[0]
    prior, widths = stdtrit(4, 0.5 + COVERAGES / 2), []
    for lead, sizes in enumerate(validation(scaled / network), 1):
        # Forecasts from neighbouring origins overlap, so they count for less the longer the lead.
        trust = len(sizes) / (len(sizes) + PRIOR_ERRORS * lead)
        widths.append(trust * np.quantile(sizes if len(sizes) else 0, COVERAGES) + (1 - trust) * prior)
    cases = (usable & np.isfinite(shared[split.validation])).sum(axis=0) / np.arange(1, horizon + 1)
    return Calibration(ratio, network, np.array(widths) * _widening(ratio, cases, per_year)[:, None])


def _widening(ratio: np.ndarray, cases: np.ndarray, per_year: int) -> np.ndarray:
    """(leads,) what widens the band of a lead of half a year or more that beat the shorter ones on few cases.

    Wells change course together, so the cases are the forecasts that fit end to end, however many wells there are.
    """
    shorter = np.cumsum(cases * ratio) / np.maximum(np.cumsum(cases), 1e-9)
    long = np.arange(1, len(ratio) + 1) >= per_year / 2
    return np.maximum(shorter / ratio, 1) ** (long * PRIOR_CASES / (PRIOR_CASES + cases) / 2)


def spread_of(study: Study, wells: np.ndarray, origins: np.ndarray, forecast: Forecast) -> np.ndarray:
    """(2, wells, origins, leads) the model's own spread below and above or, without one, the well's typical change."""
    if forecast.spread is None:
        typical = _typical_change(study, wells, origins, forecast.level.shape[-1])
        return np.broadcast_to(typical, (2, *typical.shape))
    return sides(forecast)


def sides(forecast: Forecast) -> np.ndarray:
    """(2, ...) the forecast's own spread, below and above."""
    assert forecast.spread is not None
    spread = np.maximum(forecast.spread, SMALLEST_SCALE_M)
    skewed = 0 if forecast.skew is None else spread * forecast.skew
    return np.array([spread - skewed, spread + skewed])


def typical_changes(study: Study, wells: np.ndarray, horizon: int) -> np.ndarray:
    """(wells, leads) as at each well's latest reading."""
    blocks = chunks(wells, 8 * len(study.timeline))
    return np.concatenate(
        [_typical_change(study, own, study.latest[own, None], horizon)[:, 0] for own in blocks]
    )


def _typical_change(study: Study, wells: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
    """(wells, origins, leads) the well's mean change over each lead, in the record up to the origin."""
    levels = study.levels[wells, : origins.max() + 1]
    first = int(origins.min())
    index = (np.arange(len(wells))[:, None], origins - first)
    typical = np.empty((horizon, len(wells), origins.shape[1]), np.float32)

    def running(values: np.ndarray) -> np.ndarray:
        return (values[:, :first].sum(axis=1, keepdims=True) + np.cumsum(values[:, first:], axis=1))[index]

    for lead in range(1, horizon + 1):
        change = np.full(levels.shape, np.nan)
        np.subtract(levels[:, lead:], levels[:, :-lead], out=change[:, lead:])
        # A young record starts from a random walk's growth with the lead, or else from a decimetre.
        guess = typical[lead - 2] * np.sqrt(lead / (lead - 1)) if lead > 1 else 0.1
        typical[lead - 1] = (running(np.fmax(np.abs(change), 0)) + guess) / (running(~np.isnan(change)) + 1)
    return np.maximum(np.moveaxis(typical, 0, -1), SMALLEST_SCALE_M)


def _errors(study: Study, wells: np.ndarray, forecast: Forecast) -> tuple[np.ndarray, np.ndarray]:
    """The sizes of the backtest's errors in units of the spread, and that spread."""
    origins, horizon = study.split.origins, forecast.level.shape[-1]
    spread = spread_of(study, wells, origins[None], forecast)
    errors = (readings_at(study, wells, origins, horizon) - forecast.level).astype(np.float32)
    errors = np.abs(errors) / np.where(errors < 0, *spread)
    # A doubted reading is scored once later ones confirm it, but was not known to be real on the day.
    targets = np.minimum(origins[:, None] + np.arange(1, horizon + 1), len(study.timeline) - 1)
    errors[(study.observed[wells] != study.levels[wells])[:, targets]] = np.nan
    return errors, spread


def _recent_errors(
    errors: np.ndarray, start: np.ndarray, memory: tuple[float, float | np.ndarray], per_year: int
) -> np.ndarray:
    """Each origin's fading mean of the errors whose readings had come in by then."""
    wells, origins, horizon = errors.shape
    arrived = np.full((origins, wells, horizon), np.nan, np.float32)
    for lead in range(1, min(horizon + 1, origins)):
        arrived[lead:, :, lead - 1] = errors[:, :-lead, lead - 1].T
    start = start.astype(np.float32)
    # One wild error, such as a moved datum, must not widen the band for years.
    sums = np.stack([np.fmax(np.minimum(arrived, 20 * start), 0), ~np.isnan(arrived)], axis=1)
    half_life, prior = memory[0] * per_year, memory[1] * per_year
    fading = 0.5 ** (1 / half_life)
    for origin in range(1, origins):
        sums[origin] += fading * sums[origin - 1]
    return ((sums[:, 0] + prior * start) / (sums[:, 1] + prior)).swapaxes(0, 1)
