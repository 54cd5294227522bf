"""Scores of forecasts against readings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

FEWEST_FOR_NSE = 10
FEWEST_IN_DROUGHT = 3


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str
    best: Literal["high", "low"] | float
    """Which way is better, or the ideal value."""
    unit: str = ""


METRICS = {
    "nse": Metric("NSE", "1 is perfect; 0 is no better than the test period's mean level.", "high"),
    "rmse_m": Metric("RMSE", "Root of the mean squared error.", "low", "m"),
    "mae_m": Metric("Mean absolute error", "Mean size of the error.", "low", "m"),
    "coverage80": Metric("80% band coverage", "Share of readings inside the 80% band.", 0.8),
    "coverage95": Metric("95% band coverage", "Share of readings inside the 95% band.", 0.95),
    "quantile_loss_m": Metric(
        "Quantile loss",
        "How far readings fall on the wrong side of the forecast and its bands' edges.",
        "low",
        "m",
    ),
    "r": Metric("Correlation", "Pearson's r of forecasts and readings.", "high"),
    "r2": Metric("R²", "Squared correlation; blind to bias.", "high"),
    "bias_m": Metric("Bias", "Mean of forecast minus reading.", 0.0, "m"),
    "rmbe": Metric("Relative bias", "Bias in standard deviations of the readings.", 0.0),
    "interval_score": Metric(
        "Interval score", "Width of the 80% band plus a penalty for misses, in standard deviations.", "low"
    ),
    "width95_m": Metric("95% band width", "Mean width of the 95% band.", "low", "m"),
    "deviation95_m": Metric(
        "95% band deviation", "Mean distance of readings from the band's middle.", "low", "m"
    ),
    "error_at_lowest_m": Metric("Error at the lowest level", "Forecast minus the lowest reading.", 0.0, "m"),
    "drought_rmse_m": Metric(
        "RMSE in droughts", "RMSE over the lowest fifth of levels for the season.", "low", "m"
    ),
    "drought_bias_m": Metric(
        "Bias in droughts", "Bias over the lowest fifth of levels for the season.", 0.0, "m"
    ),
}


def score(
    observed: np.ndarray,
    level: np.ndarray,
    bands: dict[str, np.ndarray] | None = None,
    drought: np.ndarray | None = None,
    axis: int = -1,
) -> dict[str, np.ndarray]:
    """`n` and the `METRICS` along one axis, over the pairs in which both values exist.

    A score that is not defined is NaN: those relative to the readings' variance need ten readings that vary.
    """
    error = level - observed
    paired = np.isfinite(error)
    error = np.where(paired, error, 0)
    n = paired.sum(axis)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.where(paired, values, 0).sum(axis, dtype=float) / n

    with np.errstate(invalid="ignore", divide="ignore"):
        anomaly = observed - np.expand_dims(mean(observed), axis)
        variance, mse, bias = mean(anomaly**2), (error**2).sum(axis) / n, error.sum(axis) / n
        variance = np.where((n >= FEWEST_FOR_NSE) & (variance > 1e-18), variance, np.nan)
        forecast_anomaly = anomaly + error - np.expand_dims(bias, axis)
        forecast_variance = mean(forecast_anomaly**2)
        r = mean(anomaly * forecast_anomaly) / np.sqrt(variance * forecast_variance)
        r = np.where(forecast_variance > 1e-18, r, np.nan)
        lowest = np.where(paired, observed, np.inf).argmin(axis, keepdims=True)
        scores = {
            "n": n,
            "nse": 1 - mse / variance,
            "rmse_m": np.sqrt(mse),
            "mae_m": np.abs(error).sum(axis) / n,
            "r": r,
            "r2": r**2,
            "bias_m": bias,
            "rmbe": bias / np.sqrt(variance),
            "error_at_lowest_m": np.where(
                n > 0, np.take_along_axis(error, lowest, axis).squeeze(axis), np.nan
            ),
        }
        if bands is not None:
            low, high, low95, high95 = (bands[f"{side}_m"] for side in ("low80", "high80", "low95", "high95"))
            edges = {0.025: low95, 0.1: low, 0.5: level, 0.9: high, 0.975: high95}
            losses = [_pinball(observed - edge, share) for share, edge in edges.items()]
            outside = np.maximum(np.maximum(low - observed, observed - high), 0)
            scores |= {
                "coverage80": mean(outside == 0),
                "coverage95": mean((observed >= low95) & (observed <= high95)),
                "quantile_loss_m": mean(np.add.reduce(losses)),
                "interval_score": mean(high - low + 2 / 0.2 * outside) / np.sqrt(variance),
                "width95_m": mean(high95 - low95),
                "deviation95_m": mean(np.abs((low95 + high95) / 2 - observed)),
            }
        if drought is not None:
            dry_error, dry = error * drought, (paired & drought).sum(axis)
            enough = np.where(dry >= FEWEST_IN_DROUGHT, dry, np.nan)
            scores |= {
                "drought_rmse_m": np.sqrt((dry_error**2).sum(axis) / enough),
                "drought_bias_m": dry_error.sum(axis) / enough,
                "drought_n": dry,
            }
    return {name: scores[name] for name in ("n", *METRICS, "drought_n") if name in scores}


def _pinball(above: np.ndarray, share: float) -> np.ndarray:
    """The loss of a forecast quantile that a reading lies so far above (Koenker and Bassett 1978)."""
    return np.maximum(share * above, (share - 1) * above)
