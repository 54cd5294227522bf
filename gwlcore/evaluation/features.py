"""Numbers that describe a hydrograph, for all wells at once.

Those of Kunz et al. (2025), after Wunsch et al. (2022), use the study's step. Those of Gomez et al.
(2024) use monthly means. All use the whole record's real readings, so they are for analysis and
never an input to a forecast.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gwlcore.parallel import threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.stretches import longest_gap, longest_stretch
from gwlcore.study.timeline import Timeline

FEWEST_READINGS = 10
FEWEST_YEARS = 2
ENOUGH_OF_A_YEAR = 2 / 3
PEAK_NEIGHBOURS = 2
ENTROPY_MONTHS = 240
ENTROPY_TOLERANCE = 0.2


@dataclass(frozen=True)
class Feature:
    title: str
    more: str
    """What a higher value is, to follow "wells with"."""
    meaning: str
    if_high: str = ""
    """What to do, where forecasts are poor at wells with a high value."""
    if_low: str = ""


NO_SEASON = "A season lifts any forecast's NSE: check the gain over the baseline too."
MISSING_DRIVER = "Look for a pump or a stream nearby that the drivers lack."
SLOW_CHANGE = "Look for a slow change that the drivers lack, or a shifted datum."


FEATURES = {
    "seasonal_behaviour": Feature(
        "Spring high",
        "a clearer spring high",
        "How closely the mean year follows a sine that peaks in March. Negative for an autumn high.",
        if_low=NO_SEASON,
    ),
    "seasonal_any_month": Feature(
        "Regular season",
        "a more regular season",
        "How closely the mean year follows a sine that peaks when the well does, in any climate.",
        if_low=NO_SEASON,
    ),
    "yearly_power": Feature(
        "Yearly cycle",
        "a stronger yearly cycle",
        "Share of the variance that repeats every year (its spectral power).",
        if_low=NO_SEASON,
    ),
    "flashiness_m": Feature(
        "Flashiness (m per step)",
        "more abrupt changes",
        "Standard deviation of the change from one step to the next.",
        if_high=MISSING_DRIVER,
    ),
    "range_ratio": Feature(
        "Range ratio",
        "more of their range within each year",
        "Mean yearly range over the whole record's range. Low where slow swings or a trend dominate.",
        if_low=SLOW_CHANGE,
    ),
    "amplitude_m": Feature("Amplitude (m)", "a wider range of levels", "Highest minus lowest level."),
    "skewness": Feature(
        "Skewness", "sharper highs than lows", "Positive for brief highs, negative for brief lows."
    ),
    "trend_m_per_year": Feature(
        "Trend (m a year)", "a more upward trend", "Least-squares slope; zero where it is not significant."
    ),
    "autocorrelation": Feature(
        "Memory (autocorrelation)",
        "a longer memory",
        "Correlation of each month's level with the next month's.",
    ),
    "stability": Feature(
        "Swings between years",
        "larger swings between years",
        "Variance of the yearly means, as a share of the whole variance (stability).",
        if_high=SLOW_CHANGE,
    ),
    "flat_spots": Feature(
        "Flat spots",
        "longer flat stretches",
        "Longest stay within one tenth of the range, as a share of the record.",
        if_high="Check those wells for a stuck logger, or for running dry.",
    ),
    "strike_above": Feature(
        "Longest spell above the mean",
        "longer spells above their mean",
        "Longest stay above the mean, as a share of the record.",
    ),
    "strike_below": Feature(
        "Longest spell below the mean",
        "longer spells below their mean",
        "Longest stay below the mean, as a share of the record.",
    ),
    "entropy": Feature(
        "Irregularity",
        "less repetitive patterns",
        "Approximate entropy: how often two similar months are followed by a different third.",
        if_high=MISSING_DRIVER,
    ),
    "peaks_per_year": Feature(
        "Peaks a year",
        "more frequent peaks",
        "Months that are higher than the two on either side.",
        if_high=MISSING_DRIVER,
    ),
    "record_years": Feature(
        "Record length (years)",
        "longer records",
        "From the first reading to the last.",
        if_low="They should improve as their records grow.",
    ),
    "gap_share": Feature(
        "Gaps",
        "more gaps",
        "Share of the record's steps that have no reading.",
        if_high="More regular readings would help.",
    ),
    "longest_gap_years": Feature("Longest gap (years)", "longer gaps", "The longest time without a reading."),
}


def hydrograph_features(observed: np.ndarray, timeline: Timeline) -> pd.DataFrame:
    """A row for each of the (wells, steps) levels, and a column for each of `FEATURES`.

    A feature is NaN where the record is too short, or too constant, to define it.
    """
    months = (timeline.edges[:-1] + timeline.days // 2).astype("datetime64[M]").astype(int)

    def described(wells: np.ndarray) -> pd.DataFrame:
        with np.errstate(invalid="ignore", divide="ignore"):
            return _features(observed[wells], timeline, months)

    blocks = threaded(described, chunks(np.arange(len(observed)), 4 * len(timeline)))
    return pd.concat(blocks, ignore_index=True)[list(FEATURES)].replace([np.inf, -np.inf], np.nan)


def _features(observed: np.ndarray, timeline: Timeline, months: np.ndarray) -> pd.DataFrame:
    read = np.isfinite(observed)
    step_years = timeline.step_days / 365.25
    per_year = min(timeline.per_year, 12)
    amplitude = np.fmax.reduce(observed, axis=1) - np.fmin.reduce(observed, axis=1)
    levels = np.where(read, observed - _mean(observed)[:, None], 0)
    deviation = np.sqrt(np.vecdot(levels, levels) / read.sum(axis=1))
    z = levels / deviation[:, None]
    periods, starts = np.unique(months, return_index=True)
    sums, counts = np.add.reduceat(z, starts, axis=1), np.add.reduceat(read, starts, axis=1, dtype=int)
    calendar = (periods[:, None] % 12 == np.arange(12)).astype(float)
    monthly, years = sums / counts, np.unique(periods // 12, return_index=True)[1]
    full = np.add.reduceat(counts > 0, years, axis=1, dtype=int) >= ENOUGH_OF_A_YEAR * per_year
    ranges = np.fmax.reduceat(observed, starts[years], 1) - np.fmin.reduceat(observed, starts[years], 1)
    record = _record(read, step_years)
    shape = pd.DataFrame(
        {
            "skewness": np.vecdot(z * z, z) / read.sum(axis=1),
            "trend_m_per_year": _significant_slope(z, read) * deviation / step_years,
            "range_ratio": _mean(np.where(full, ranges, np.nan)) / amplitude,
            **_seasonal_behaviour(sums @ calendar / (counts @ calendar), per_year),
            **_monthly_features(_standardised(monthly), periods, years, full, per_year),
        }
    )
    shape.loc[(record["record_years"] < FEWEST_YEARS - 0.01) | ~(amplitude > 1e-9)] = np.nan
    shape = shape.assign(amplitude_m=amplitude, flashiness_m=np.sqrt(_variance(np.diff(observed, axis=1))))
    shape.loc[read.sum(axis=1) < FEWEST_READINGS] = np.nan
    return shape.join(record)


def _record(read: np.ndarray, step_years: float) -> pd.DataFrame:
    count = read.sum(axis=1)
    span = np.where(count > 0, read.shape[1] - read[:, ::-1].argmax(axis=1) - read.argmax(axis=1), np.nan)
    columns = {"record_years": span * step_years, "longest_gap_years": longest_gap(read) * step_years}
    return pd.DataFrame(columns | {"gap_share": 1 - count / span}).where(pd.Series(count > 0), axis=0)


def _significant_slope(z: np.ndarray, read: np.ndarray) -> np.ndarray:
    """Per step, of z-scores that are 0 in the gaps."""
    steps, count, weights = np.arange(z.shape[1], dtype=float), read.sum(axis=1), read.astype(float)
    spread = np.sqrt(weights @ steps**2 / count - (weights @ steps / count) ** 2)
    r = z @ steps / count / spread
    return np.where(r**2 * (count - 2) > stdtrit(count - 2, 0.975) ** 2 * (1 - r**2), r / spread, 0)


def _seasonal_behaviour(means: np.ndarray, per_year: int) -> dict[str, np.ndarray]:
    """From the (wells, 12) calendar-month means of z-scores: correlation with a sine over distance from it."""
    angle, known = np.pi * np.arange(1, 13) / 6, np.isfinite(means)
    own_high = np.angle(_mean((means - _mean(means)[:, None]) * np.exp(1j * angle)))
    features = {}
    for name, high in {"seasonal_behaviour": np.pi / 2, "seasonal_any_month": own_high[:, None]}.items():
        sine = np.where(known, np.cos(angle - high), np.nan)
        r = _mean(_standardised(means) * _standardised(sine))
        distance = np.sqrt(12 * _mean((means - np.sign(r)[:, None] * sine) ** 2))
        features[name] = np.where(known.sum(axis=1) >= ENOUGH_OF_A_YEAR * per_year, r / distance, np.nan)
    return features


def _monthly_features(
    z: np.ndarray, periods: np.ndarray, years: np.ndarray, full: np.ndarray, per_year: int
) -> dict[str, np.ndarray]:
    read = np.isfinite(z)
    count = read.sum(axis=1)
    yearly = np.add.reduceat(np.where(read, z, 0), years, 1) / np.add.reduceat(read, years, 1, dtype=int)
    # Runs and patterns pass over a gap: ending them there would make every broken record look restless.
    joined = np.take_along_axis(z, np.argsort(read, axis=1, kind="stable"), axis=1)
    low, high = np.fmin.reduce(z, axis=1, keepdims=True), np.fmax.reduce(z, axis=1, keepdims=True)
    tenth = np.minimum(np.floor(10 * (joined - low) / (high - low)), 9)
    return {
        "yearly_power": _yearly_power(z, periods),
        "autocorrelation": _mean(z[:, 1:] * z[:, :-1]),
        "stability": _variance(np.where(full, yearly, np.nan), ddof=1),
        "flat_spots": (longest_stretch(tenth[:, 1:] == tenth[:, :-1]) + 1) / count,
        "strike_above": longest_stretch(joined > 0) / count,
        "strike_below": longest_stretch(joined < 0) / count,
        "entropy": _approximate_entropy(_standardised(joined[:, -ENTROPY_MONTHS:])),
        "peaks_per_year": _peaks(joined) / count * per_year,
    }


def _yearly_power(z: np.ndarray, months: np.ndarray) -> np.ndarray:
    """The share of variance that a yearly sine explains: the periodogram's value, unbiased by gaps."""
    waves = np.column_stack([np.ones(len(months)), np.sin(np.pi * months / 6), np.cos(np.pi * months / 6)])
    read = np.isfinite(z)
    gram = (read @ (waves[:, :, None] * waves[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    moments = np.where(read, z, 0) @ waves
    fitted = np.linalg.solve(gram + 1e-9 * np.eye(3), moments[..., None])[..., 0]
    return np.vecdot(moments, fitted) / read.sum(axis=1)


def _approximate_entropy(z: np.ndarray) -> np.ndarray:
    """Pincus's, with m = 2, for rows that are NaN only at their start."""
    series = np.ascontiguousarray(z.T, np.float32)
    # Every window matches itself. A byte holds the count, since there are under 256 windows.
    pairs, triples = (np.isfinite(series[:-extra]).astype(np.uint8) for extra in (1, 2))
    windows = pairs.sum(axis=0), triples.sum(axis=0)
    for lag in range(1, len(series) - 1):
        close = (np.abs(series[lag:] - series[:-lag]) <= ENTROPY_TOLERANCE).view(np.uint8)
        two = close[:-1] & close[1:]
        for matches, found in ((pairs, two), (triples, two[:-1] & close[2:])):
            matches[lag:] += found
            matches[: len(found)] += found
    phi2, phi3 = (
        _mean(np.log(matches / count).T) for matches, count in zip((pairs, triples), windows, strict=True)
    )
    return np.abs(phi2 - phi3)


def _peaks(values: np.ndarray) -> np.ndarray:
    reach, length = PEAK_NEIGHBOURS, values.shape[1]
    padded = np.pad(values, ((0, 0), (reach, reach)), constant_values=np.nan)
    higher = [values > padded[:, shift : shift + length] for shift in range(2 * reach + 1) if shift != reach]
    return np.all(higher, axis=0).sum(axis=1)


def _mean(values: np.ndarray) -> np.ndarray:
    """Along rows, over the finite values. Unlike `numpy.nanmean`, it is silent about an empty row."""
    known = np.isfinite(values)
    return np.where(known, values, 0).sum(axis=1) / known.sum(axis=1)


def _variance(values: np.ndarray, ddof: int = 0) -> np.ndarray:
    count = np.isfinite(values).sum(axis=1)
    return np.where(count > 1, _mean((values - _mean(values)[:, None]) ** 2) * count / (count - ddof), np.nan)


def _standardised(values: np.ndarray) -> np.ndarray:
    anomaly = values - _mean(values)[:, None]
    return anomaly / np.sqrt(_mean(anomaly**2))[:, None]
