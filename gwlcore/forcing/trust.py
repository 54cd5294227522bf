"""How far a weather forecast is believed: members leave it one by one, for the weather of past years."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from gwlcore.forcing.record import RAIN, TEMPERATURE
from gwlcore.study.timeline import DAY, Timeline
from gwlcore.study.weather_forecast import WeatherForecast

FULL_DAYS, LAST_DAYS = 5, 42
"""Trust fades between these ages of a forecast. Rain forecasts have little skill after two or three weeks."""
MOST_TRUST = 0.9
"""Even tomorrow's forecast can be wholly wrong, so a forecast of no rain still has a band."""
RAIN_ERROR, TEMPERATURE_ERROR_C = 0.6, 1.5
"""Assumed standard deviations of a single forecast: of the logarithm of its rain, and of its temperature."""
ENSEMBLE_ERROR = 1 / 3
"""The share of those that is left in a large ensemble, whose members show the rest themselves."""
FEWEST_MEMBERS = 20
"""So that members can leave the forecast in steps of a twentieth."""


def trust(forecast: WeatherForecast, timeline: Timeline) -> np.ndarray:
    """For each of the forecast's steps, the share of members that follow it."""
    edges = timeline.earlier(-forecast.first).resized(len(forecast.covered)).edges
    first = np.maximum((edges[:-1] - np.datetime64(forecast.issued)) / DAY, 0)
    ages = first[:, None] + (forecast.covered * (np.diff(edges) / DAY))[:, None] * np.linspace(0.1, 0.9, 5)
    faded = np.clip((ages - FULL_DAYS) / (LAST_DAYS - FULL_DAYS), 0, 1)
    return MOST_TRUST * (1 + np.cos(np.pi * faded)).mean(axis=1) / 2


def followed(
    forecast: WeatherForecast,
    name: str,
    wells: np.ndarray,
    steps: np.ndarray,
    trusted: np.ndarray,
    past: np.ndarray,
) -> np.ndarray:
    """(steps, wells, members) values of a driver in these steps of the forecast, where `past` has those of past
    years and `trusted` is the steps' `trust`."""
    members, values = past.shape[-1], forecast.values[name][..., steps]
    values = (values if values.shape[1] == 1 else values[:, wells])[np.arange(members) % forecast.members].T
    loyalty, error = _evenly(members, seed=1), ndtri(_evenly(members, seed=2))
    error *= ENSEMBLE_ERROR + (1 - ENSEMBLE_ERROR) / forecast.members
    if name == RAIN:
        factor = np.exp(RAIN_ERROR * error)
        values = values * factor / factor.mean()
    elif name == TEMPERATURE:
        values = values + TEMPERATURE_ERROR_C * error[::-1]
    share = (loyalty < trusted[:, None, None]) * forecast.covered[steps, None, None]
    return np.where(np.isnan(values), past, share * values + (1 - share) * past)


def _evenly(members: int, seed: int) -> np.ndarray:
    """Evenly spaced numbers between 0 and 1, in an order that is the same in every run."""
    return (np.random.default_rng(seed).permutation(members) + 0.5) / members
