"""How low each well may fall in one of the years ahead, at today's pumping. Plans are judged by it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gwlcore.hydrology.reservoirs import routed
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.run.fitting.future import Future
from gwlcore.run.folder import Run
from gwlcore.run.storage.baseline import outlook_forcing
from gwlcore.run.storage.cache import Cache, array_cache, fields_of, restored
from gwlcore.study.chunks import chunks, mean_and_deviation

USUAL_YEARS = 5
"""How far a plan looks unless it is told otherwise. A training stores that year's lows."""
PATHS = 60
"""At least so many courses of the year are drawn: each member several times, with other errors."""
ALL_YEAR_ERROR = 0.5
"""The share of the error's variance that holds all year. The rest comes and goes, and so deepens the year's low."""
ERROR_MEMORY_YEARS = 0.25
FEWEST_DEGREES, MOST_DEGREES = 3, 10
"""Of Student's t. Few past years make for heavy tails, and no number of them rules out a worse one."""
BAND_EDGE = 0.9
"""The lower edge of the outlook's 80% band."""
FEWEST_YEARS = 10
"""That a well needs for its own yearly lows to bound the model's spread."""
TINY_M = 1e-9


@dataclass(frozen=True)
class YearLows:
    """With a row for every well of the study, in metres; NaN where it is not modelled."""

    level: np.ndarray
    """(wells, steps of the year) the central course."""
    dip: np.ndarray
    """How far the median of the year's lowest level lies below that course's lowest."""
    spread: np.ndarray
    """Of that lowest level, downward."""

    @classmethod
    def of(cls, future: Future, years: int) -> YearLows:
        """For the last of so many years past the record."""
        study, forcing = future.study, outlook_forcing(future.study, future.horizon, years)
        per_year = study.timeline.per_year
        leads = len(study.timeline) + (years - 1) * per_year + np.arange(per_year) - forcing.origin
        level, (dips, spreads) = (
            np.full((len(study.wells), per_year), np.nan),
            np.full((2, len(study.wells)), np.nan),
        )
        for wells in chunks(study.modelled, max(PATHS // 2, forcing.members) * per_year):
            prospect = future.under(forcing, leads, wells)
            typical, spread = _year_low(prospect.members, prospect.error)
            # Within its horizon the outlook's band is calibrated, and may be wider than members and error.
            edge = np.fmin.reduce(prospect.quantile(1 - BAND_EDGE), axis=1)
            spread = np.fmax(spread, (typical - edge) / t_score(forcing.members, BAND_EDGE))
            # The model's error is that of all seasons. A well that is flashy in the wet one has steadier lows.
            share = np.fmin(_change_of_lows(study.observed[wells], per_year, years) / spread.clip(TINY_M), 1)
            level[wells] = prospect.level
            dips[wells], spreads[wells] = share * (prospect.level.min(axis=1) - typical), share * spread
        return cls(level, dips, spreads)


def t_score(members: int, confidence: float) -> float:
    """How many spreads it takes to be that sure, with the weather of so many past years."""
    return stdtrit(np.clip(members - 1, FEWEST_DEGREES, MOST_DEGREES), confidence)


def lows_cache(years: int) -> Cache:
    return array_cache(
        f"lows-{years}", lambda run: fields_of(YearLows.of(Future(run), years)), (RESPONSE, ENSEMBLE)
    )


def stored_lows(run: Run, years: int) -> YearLows:
    """It takes a run of every member to that year, so each year's is kept with the run."""
    return restored(YearLows, lows_cache(years).arrays(run))


def _change_of_lows(observed: np.ndarray, per_year: int, years: int) -> np.ndarray:
    """(wells,) how much the year's lowest reading has changed over spans of up to so many years, as a root mean
    square. That is the error of merely repeating a past low. NaN for a short record."""
    whole = observed[:, observed.shape[1] % per_year :].reshape(len(observed), -1, per_year)
    lows, squares = np.fmin.reduce(whole, axis=-1), np.zeros(len(observed))
    longest = np.isfinite(lows).sum(axis=1) // 2
    for span in range(1, min(years, longest.max()) + 1):
        change = mean_and_deviation(np.square(lows[:, span:] - lows[:, :-span]))[0]
        squares = np.maximum(squares, change * (span <= longest))
    # Past half of the record, it is taken to grow as a random walk does.
    squares *= np.maximum(years / longest.clip(1), 1)
    return np.where((2 * longest >= FEWEST_YEARS) & (squares > 0), np.sqrt(squares), np.nan)


def _year_low(members: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median and the lower spread of the lowest level, from (wells, members, steps) and (wells, steps)."""
    count, steps = members.shape[1:]
    repeats = -(-PATHS // (2 * count))
    noise = np.random.default_rng(0).normal(size=(2 * steps, repeats, count))
    noise = routed(noise, np.array(ERROR_MEMORY_YEARS * steps))[steps:]
    # In mirrored pairs of unit spread, so that so few draws are fair at every step.
    noise = np.concatenate([noise, -noise], axis=1)
    noise *= np.sqrt(1 - ALL_YEAR_ERROR) / noise.std(axis=(1, 2), keepdims=True)
    lows = np.full((len(members), 2 * repeats, count), np.inf)
    for step in range(steps):
        np.minimum(lows, members[:, None, :, step] + error[:, step, None, None] * noise[step], out=lows)
    lows = lows.reshape(len(members), -1)
    typical = np.median(lows, axis=1)
    below = 2 * np.square((typical[:, None] - lows).clip(0)).mean(axis=1)
    at_low = np.take_along_axis(error, members.mean(axis=1).argmin(axis=1)[:, None], 1)[:, 0]
    return typical, np.sqrt(below + ALL_YEAR_ERROR * at_low**2)
