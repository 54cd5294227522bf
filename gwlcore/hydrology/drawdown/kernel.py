"""The aquifer's response to one step of pumping: a leaky aquifer, with an aquitard that gives up water late.

In the Laplace domain, the drawdown at a distance r from a pump of rate Q is

    s(r, p) = Q / (2πT) · K0(r/B · √σ(p)),      σ(p) = 1 + p·τ·(1 + S' / √(1 + p·τ'))

T is the transmissivity (m² a day), B = √(Tc) the leakage factor (m) under an aquitard of resistance c (days), and
τ = Sc the response time (days) for a storage coefficient S. With S' = 0 this is the well function of Hantush and
Jacob (1955, Trans. AGU 36), which Pastas writes with a = τ and b = r²/4B². S' is the aquitard's storage over the
aquifer's, and τ' the time that it takes to drain, after Hantush (1960, J. Geophys. Res. 65). `gain` stands in
for 1/T, since pumping may be recorded as energy.

One matrix product brings the solution to the time domain. Lags are gathered in bins that widen with age.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from scipy.special import k0e

from gwlcore.hydrology.drawdown.rings import Rings

YEAR_DAYS = 365.25
PARAMETERS = {
    # name: typical value, all but `distance_exponent` and `timing` as logarithms. Stored runs rely on the order.
    "gain": 0.0,  # metres of drawdown from a year of typical pumping
    "response_time": np.log(300),  # τ
    "leakage_factor": np.log(8000),  # B
    "aquitard_storage": 0.0,  # S'
    "aquitard_time": np.log(1000),  # τ'
    "distance_exponent": 0.0,  # far pumps feel other rock than near ones: drawdown gains a power of distance
    "offset": np.log(100),  # metres added to every distance by the layers in between
    "delay": np.log(2),  # days taken to pass those layers
    "timing": 0.0,  # when readings fall in their step: 0 is its mean, and 1 its end
    # For pumps in another aquifer than the well's.
    "across_gain": -1.5,  # the effect of evenly spread pumping there, over that of the same in the well's own
    "across_offset": np.log(3000),
    "across_delay": np.log(100),
    "across_response_time": np.log(600),
    "across_leakage_factor": np.log(10_000),
}
SHARED = {"across_response_time": "response_time", "across_leakage_factor": "leakage_factor"}
"""Unless a well is in a water table, pumps in other aquifers reach it through its own."""
RATES = np.r_[0, 1 / YEAR_DAYS, np.geomspace(1e-6, 300, 34)]
"""Laplace variables, per day. The first gives the steady state and the second defines the gain."""
BIN_GROWTH = 1.35
"""Of a bin's last lag over its first. Within so short a span a response is nearly even."""
TABLED_LOGS, TABLE_STEP = 30, 1 / 512
"""K0 is tabled for logarithms of its argument up to this far from zero, at this spacing."""


def parameter_names(rings: Rings) -> list[str]:
    return [name for name in PARAMETERS if rings.across or not name.startswith("across")]


def trial_shapes(
    rings: Rings, response_times: Sequence[float], leakage_factors: Sequence[float]
) -> np.ndarray:
    """(tries, parameters): typical values, with each response time and each leakage factor."""
    shapes = []
    for days, metres in np.log(list(product(response_times, leakage_factors))):
        chosen = PARAMETERS | {"response_time": days, "leakage_factor": metres}
        shapes.append([chosen[SHARED.get(name, name)] for name in parameter_names(rings)])
    return np.array(shapes)


def column(name: str) -> int:
    return list(PARAMETERS).index(name)


def elastic_days(parameters: np.ndarray) -> np.ndarray:
    """(wells,) the response time, with as much of the aquitard's storage as takes part within a year."""
    time, storage, drains = (
        np.exp(parameters[:, column(name)]) for name in ("response_time", "aquitard_storage", "aquitard_time")
    )
    return time * (1 + storage / np.sqrt(1 + drains / YEAR_DAYS))


def lag_edges(steps: int) -> np.ndarray:
    """Bin `b` holds the lags from `edges[b]` up to `edges[b + 1]`. More steps only add bins."""
    edges = [0]
    while edges[-1] < steps:
        edges.append(max(edges[-1] + 1, round(edges[-1] * BIN_GROWTH)))
    return np.array(edges)


def responses(
    parameters: np.ndarray, rings: Rings, steps: int, step_days: float, slopes: bool = True
) -> np.ndarray:
    """(wells, parameters, rings, bins + 1) drawdown per unit of pumping rate, by ring and bin of lags.

    Along the second axis are the derivatives by each parameter. The first of them, by the logarithm of
    the gain, is the response itself, and without `slopes` it is the only one. The last bin holds all later lags.
    """
    transforms, (mean, later) = _transforms(parameters, rings, slopes), _inversion(steps, step_days)
    timing = column("timing")
    inversion = mean + parameters[:, timing, None, None] * later
    kernels = (transforms.reshape(len(parameters), -1, len(RATES)) @ inversion).reshape(
        *transforms.shape[:-1], -1
    )
    if slopes:
        kernels[:, timing] = transforms[:, 0] @ later
    return kernels


def step_responses(parameters: np.ndarray, rings: Rings, rates: np.ndarray, days: np.ndarray) -> np.ndarray:
    """(wells, parameters, days) drawdown after pumping at (wells, rings) rates for so long, and its derivatives."""
    times, amplitudes = _exponentials()
    transforms = np.einsum("wprk,wr->wpk", _transforms(parameters, rings), rates)
    return transforms @ (amplitudes @ -np.expm1(-days / times[:, None]))


def _transforms(parameters: np.ndarray, rings: Rings, slopes: bool = True) -> np.ndarray:
    """(wells, parameters, rings, rates) Laplace transform of the impulse response, and its derivatives."""
    # Until the end, arrays broadcast to (wells, own or other aquifer, radii, rates).
    named = dict(zip(parameter_names(rings), parameters.T[..., None, None, None], strict=True))
    radius, other = rings.radii[:, None], np.arange(1 + rings.across)[:, None, None] > 0

    def by_aquifer(name: str) -> np.ndarray:
        return np.where(other, named[f"across_{name}"], named[name]) if rings.across else named[name]

    offset, delayed = np.exp(by_aquifer("offset")), RATES * np.exp(by_aquifer("delay"))
    quick, late = RATES * np.exp(by_aquifer("response_time")), RATES * np.exp(named["aquitard_time"])
    # A clay layer drains by diffusion, so what it has given up grows with the root of time.
    slow = quick * np.exp(named["aquitard_storage"]) / np.sqrt(1 + late)
    storage, leakage = 1 + quick + slow, by_aquifer("leakage_factor")
    exponent, slope = log_k0(np.log(np.hypot(radius, offset)) - leakage + np.log(storage) / 2)
    remoteness = np.log(radius / radius.max())
    # A cone's volume grows with the square of its leakage factor, which `across_gain` must not depend on.
    across = other * named.get("across_gain", 0) + 2 * (named["leakage_factor"] - leakage)
    exponent += named["distance_exponent"] * remoteness + across
    value = np.exp(exponent - exponent[..., 1:2].max(axis=(1, 2), keepdims=True)) / (1 + delayed)
    # Measuring the gain by what typical pumping does in a year keeps it apart from the shape.
    in_a_year = value[..., 1:2] * rings.typical.reshape(-1, len(radius), 1)
    total = in_a_year.sum(axis=(1, 2), keepdims=True)
    value *= np.exp(named["gain"]) / total
    if not slopes:
        return value.reshape(len(parameters), 1, -1, len(RATES))

    by_offset, by_delay = offset**2 / (radius**2 + offset**2), -delayed / (1 + delayed)
    by_time, by_storage = (quick + slow) / (2 * storage), slow / (2 * storage)
    # Each parameter changes the logarithm of the value through K0's argument, and directly.
    changes: dict[str, tuple[Any, Any]] = {
        "response_time": (by_time * ~other, 0),
        "leakage_factor": (-1.0 * ~other, 2 * other),
        "aquitard_storage": (by_storage, 0),
        "aquitard_time": (-by_storage * late / (2 + 2 * late), 0),
        "distance_exponent": (0, remoteness),
        "offset": (by_offset * ~other, 0),
        "delay": (0, by_delay * ~other),
        "timing": (0, 0),
        "across_gain": (0, other),
        "across_offset": (by_offset * other, 0),
        "across_delay": (0, by_delay * other),
        "across_response_time": (by_time * other, 0),
        "across_leakage_factor": (-1.0 * other, -2 * other),
    }
    transforms = np.empty((len(parameters), len(named), *value.shape[1:]))
    transforms[:, 0] = value
    for name in list(named)[1:]:
        change = slope * changes[name][0]
        change += changes[name][1]
        change -= (change[..., 1:2] * in_a_year).sum(axis=(1, 2), keepdims=True) / total
        np.multiply(change, value, out=transforms[:, column(name)])
    return transforms.reshape(len(parameters), len(named), -1, len(RATES))


def log_k0(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ln K0(x) and its derivative by ln x, from ln x. A parabola through the nearest three tabled values is right to
    ten digits, and several times quicker than SciPy's series."""
    position = (logs.clip(-TABLED_LOGS, TABLED_LOGS) + TABLED_LOGS) / TABLE_STEP
    nearest, argument = (position + 0.5).astype(np.intp), np.exp(logs)
    position -= nearest
    value, slope, bend = (values.take(nearest) for values in _k0_table())
    bend *= position
    slope += bend
    return value + position * slope - argument, (slope + bend) / TABLE_STEP - argument


@lru_cache(1)
def _k0_table() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ln K0(x) + x at each tabled point, and half its first and second differences."""
    reach = round(TABLED_LOGS / TABLE_STEP) + 1
    values = np.log(k0e(np.exp(TABLE_STEP * np.arange(-reach, reach + 1))))
    return values[1:-1], (values[2:] - values[:-2]) / 2, np.diff(values, 2) / 2


@lru_cache(1)
def _exponentials() -> tuple[np.ndarray, np.ndarray]:
    """Time constants in days, and the (rates, times) matrix that fits their amplitudes to a transform."""
    times = 1 / np.geomspace(3e-6, 300, 40)
    left, singular, right = np.linalg.svd(1 / (1 + np.outer(RATES, times)), full_matrices=False)
    return times, (left * singular / (singular**2 + 1e-13)) @ right


@lru_cache(8)
def _inversion(steps: int, step_days: float) -> tuple[np.ndarray, np.ndarray]:
    """(rates, bins + 1) matrices that integrate a transform's exponentials over each bin: for the mean level of a
    step, and for the level at its end less that mean."""
    times, amplitudes = _exponentials()
    decay, edges = step_days / times[:, None], lag_edges(steps)[1:]
    still_to_come = np.exp(-decay * (edges - 1)) * -np.expm1(-decay) / decay, np.exp(-decay * edges)
    mean, end = (amplitudes @ -np.diff(part, prepend=1, append=0) for part in still_to_come)
    return mean, end - mean
