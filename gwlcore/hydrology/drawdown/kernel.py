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

import numpy as np
from scipy.special import k0e, k1e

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


def responses(parameters: np.ndarray, rings: Rings, steps: int, step_days: float) -> np.ndarray:
    """(wells, parameters, rings, bins + 1) drawdown per unit of pumping rate, by ring and bin of lags.

    Along the second axis are the derivatives by each parameter. The first of them, by the logarithm of
    the gain, is the response itself. The last bin holds all later lags.
    """
    transforms, (mean, later) = _transforms(parameters, rings), _inversion(steps, step_days)
    timing = column("timing")
    inversion = mean + parameters[:, timing, None, None] * later
    kernels = (transforms.reshape(len(parameters), -1, len(RATES)) @ inversion).reshape(
        *transforms.shape[:-1], -1
    )
    kernels[:, timing] = transforms[:, 0] @ later
    return kernels


def step_responses(parameters: np.ndarray, rings: Rings, rates: np.ndarray, days: np.ndarray) -> np.ndarray:
    """(wells, parameters, days) drawdown after pumping at (wells, rings) rates for so long, and its derivatives."""
    times, amplitudes = _exponentials()
    transforms = np.einsum("wprk,wr->wpk", _transforms(parameters, rings), rates)
    return transforms @ (amplitudes @ -np.expm1(-days / times[:, None]))


def _transforms(parameters: np.ndarray, rings: Rings) -> np.ndarray:
    """(wells, parameters, rings, rates) Laplace transform of the impulse response, and its derivatives."""
    named = dict(zip(parameter_names(rings), parameters.T[:, :, None, None], strict=True))
    radius, other = rings.distances[:, None], rings.other[:, None]

    def by_ring(name: str) -> np.ndarray:
        return np.where(other, named[f"across_{name}"], named[name]) if rings.across else named[name]

    offset, delayed = np.exp(by_ring("offset")), RATES * np.exp(by_ring("delay"))
    quick, late = RATES * np.exp(by_ring("response_time")), RATES * np.exp(named["aquitard_time"])
    # A clay layer drains by diffusion, so what it has given up grows with the root of time.
    slow = quick * np.exp(named["aquitard_storage"]) / np.sqrt(1 + late)
    storage = 1 + quick + slow
    argument = np.hypot(radius, offset) * np.sqrt(storage) / np.exp(by_ring("leakage_factor"))
    bessel, remoteness = k0e(argument), np.log(radius / rings.distances.max())
    # A cone's volume grows with the square of its leakage factor, which `across_gain` must not depend on.
    across = other * named.get("across_gain", 0) + 2 * (named["leakage_factor"] - by_ring("leakage_factor"))
    exponent = named["distance_exponent"] * remoteness + across - argument
    value = bessel * np.exp(exponent - exponent[..., 1:2].max(axis=1, keepdims=True)) / (1 + delayed)
    slope = -argument * k1e(argument) / bessel
    by_offset, by_delay = slope * offset**2 / (radius**2 + offset**2), -delayed / (1 + delayed)
    by_storage = slope / (2 * storage)
    by_time = by_storage * (quick + slow)
    relative = {
        "gain": np.zeros(1),
        "response_time": by_time * ~other,
        "leakage_factor": np.where(other, 2, -slope),
        "aquitard_storage": by_storage * slow,
        "aquitard_time": -by_storage * slow * late / (2 + 2 * late),
        "distance_exponent": remoteness,
        "offset": by_offset * ~other,
        "delay": by_delay * ~other,
        "timing": np.zeros(1),
        "across_gain": other,
        "across_offset": by_offset * other,
        "across_delay": by_delay * other,
        "across_response_time": by_time * other,
        "across_leakage_factor": (-slope - 2) * other,
    }
    changes = np.stack([relative[name] * value for name in named], axis=1)
    # Measuring the gain by what typical pumping does in a year keeps it apart from the shape.
    norm = (value[..., 1] @ rings.typical)[:, None, None, None]
    changes -= value[:, None] * (changes[..., 1] @ rings.typical)[..., None, None] / norm
    changes[:, 0] = value
    return changes * np.exp(named["gain"])[..., None] / norm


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
