"""What the ensemble allows for beyond the posterior, which holds only if the model's form is right.

All are spreads of a logarithm. They were set so that the band holds the truth in simulated basins.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from gwlcore.hydrology.drawdown.kernel import column

FORM_ERROR = 0.10
"""Of any effect."""
COMPACTING_ERROR, WATER_TABLE_ERROR = 0.06, 0.25
"""What those two forms add to it."""
PATH_ERRORS = {"leakage_factor": (0.19, 0.35), "response_time": (0.15, 0.5)}
"""In a confined aquifer and in a water table. A well's parameters are a mean over the ground between it and all
the pumps. The ground on the way to one zone or one new site has its own."""
SHARED_VARIANCE = 0.5
"""The share of these errors that all wells have in common, and that a mean over wells therefore keeps."""
LASTING_ERROR = 0.9
"""Of the part of a response that comes after its first months, if that part is wholly `unproven`."""
TELLING_VARIATION = 0.08
"""Relative spread of yearly pumping at which that part is half proven."""
LASTING_DAYS = (90, 365)
"""Lags between which a response passes from what monthly swings show to what only years do."""


def unproven(felt: np.ndarray, per_year: int) -> np.ndarray:
    """(wells,) from the (wells, steps) recorded pumping that each feels: 1 if its yearly totals never varied, and
    near 0 if they varied much. Swings within a year show only the first months of a response."""
    years = felt[:, felt.shape[1] % per_year :].reshape(len(felt), -1, per_year)
    if not years.size:
        return np.ones(len(felt))
    variation = years.mean(axis=2).std(axis=1) / (np.abs(years).mean(axis=(1, 2)) + 1e-30)
    return 1 / (1 + (variation / TELLING_VARIATION) ** 4)


def lasting_shares(lag_days: np.ndarray) -> np.ndarray:
    return np.interp(np.log(lag_days), np.log(LASTING_DAYS), [0, 1])


def normal_scores(members: int) -> np.ndarray:
    """A standard normal draw for each member, without the luck of a small sample."""
    return ndtri((np.arange(members) + 0.5) / members)


def add_form_errors(departures: np.ndarray, water_table: np.ndarray, compacts: np.ndarray, seed: int) -> None:
    """To (members, wells, parameters) departures, in place."""
    if not len(departures):
        return
    spreads = {name: np.where(water_table, both[1], both[0]) for name, both in PATH_ERRORS.items()}
    spreads["gain"] = WATER_TABLE_ERROR * water_table + COMPACTING_ERROR * compacts
    rng = np.random.default_rng(seed)
    for name, spread in spreads.items():
        shared, own = rng.standard_normal((len(departures), 1)), rng.standard_normal(departures.shape[:2])
        draws = np.sqrt(SHARED_VARIANCE) * shared / shared.std() + np.sqrt(1 - SHARED_VARIANCE) * own
        departures[..., column(name)] += spread * draws
