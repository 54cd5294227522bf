"""The aquifer's response to one step of pumping: Hantush (1955), with storage that drains late.

The solution is written in the Laplace domain, where it is one Bessel function, and brought to the time
domain by one matrix product. Lags are gathered in bins that widen with age.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from scipy.special import k0e, k1e

from gwlcore.hydrology.drawdown.rings import Rings

PARAMETERS = {
    # name: (prior centre, spread between basins, spread within one), all but `tilt` and `timing` as logarithms
    "gain": (0.0, 3.0, 0.4),  # metres of drawdown from a year of typical pumping
    "memory": (np.log(300), 2.0, 0.3),  # days: storage times the resistance to leakage
    "reach": (np.log(8000), 1.2, 0.2),  # metres: the leakage factor
    "slow_share": (0.0, 1.5, 0.2),  # storage that drains late, over storage that drains at once
    "slow_days": (np.log(1000), 1.0, 0.2),
    "tilt": (0.0, 0.05, 0.1),  # far pumps feel other rock than near ones: a power of distance
    "offset": (np.log(100), 1.5, 0.3),  # metres added to every distance by the layers in between
    "delay": (np.log(2), 2.0, 0.3),  # days taken to pass those layers
    "timing": (0.0, 0.3, 0.03),  # when readings fall in their step: 0 is its mean, and 1 its end
    # The same three for pumps in another aquifer than the well's.
    "across_gain": (-1.5, 2.0, 0.3),
    "across_offset": (np.log(3000), 1.0, 0.3),
    "across_delay": (np.log(100), 2.0, 0.3),
}
RATES = np.r_[0, 1 / 365.25, np.geomspace(1e-6, 300, 34)]
"""Laplace variables, per day. The first gives the steady state and the second defines the gain."""
BIN_GROWTH = 1.35


def parameter_names(rings: Rings) -> list[str]:
    return [name for name in PARAMETERS if rings.across or not name.startswith("across")]


def trial_shapes(rings: Rings, memories: Sequence[float], reaches: Sequence[float]) -> np.ndarray:
    """(tries, parameters): the prior's centre, with each memory and each reach."""
    centre = [PARAMETERS[name][0] for name in parameter_names(rings)]
    shapes = np.tile(centre, (len(memories) * len(reaches), 1))
    shapes[:, 1:3] = np.log(list(product(memories, reaches)))
    return shapes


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
    timing = parameter_names(rings).index("timing")
    inversion = mean + parameters[:, timing, None, None] * later
    kernels = (transforms.reshape(len(parameters), -1, len(RATES)) @ inversion).reshape(
        *transforms.shape[:-1], -1
    )
    kernels[:, timing] = transforms[:, 0] @ later
    return kernels


def _transforms(parameters: np.ndarray, rings: Rings) -> np.ndarray:
    """(wells, parameters, rings, rates) Laplace transform of the impulse response, and its derivatives."""
    named = dict(zip(parameter_names(rings), parameters.T[:, :, None, None], strict=True))
    radius, other = rings.distances[:, None], rings.other[:, None]
    offset = np.exp(np.where(other, named.get("across_offset", 0), named["offset"]))
    delayed = RATES * np.exp(np.where(other, named.get("across_delay", 0), named["delay"]))
    quick, late = RATES * np.exp(named["memory"]), RATES * np.exp(named["slow_days"])
    # A clay layer drains by diffusion, so what it has given up grows with the root of time.
    slow = quick * np.exp(named["slow_share"]) / np.sqrt(1 + late)
    storage = 1 + quick + slow
    argument = np.hypot(radius, offset) * np.sqrt(storage) / np.exp(named["reach"])
    bessel, remoteness = k0e(argument), np.log(radius / rings.distances.max())
    exponent = named["tilt"] * remoteness + other * named.get("across_gain", 0) - argument
    value = bessel * np.exp(exponent - exponent[..., 1:2].max(axis=1, keepdims=True)) / (1 + delayed)
    slope = -argument * k1e(argument) / bessel
    by_offset, by_delay = slope * offset**2 / (radius**2 + offset**2), -delayed / (1 + delayed)
    by_storage = slope / (2 * storage)
    relative = {
        "gain": np.zeros(1),
        "memory": by_storage * (quick + slow),
        "reach": -slope,
        "slow_share": by_storage * slow,
        "slow_days": -by_storage * slow * late / (2 + 2 * late),
        "tilt": remoteness,
        "offset": by_offset * ~other,
        "delay": by_delay * ~other,
        "timing": np.zeros(1),
        "across_gain": other,
        "across_offset": by_offset * other,
        "across_delay": by_delay * other,
    }
    changes = np.stack([relative[name] * value for name in named], axis=1)
    # Measuring the gain by what typical pumping does in a year keeps it apart from the shape.
    norm = (value[..., 1] @ rings.typical)[:, None, None, None]
    changes -= value[:, None] * (changes[..., 1] @ rings.typical)[..., None, None] / norm
    changes[:, 0] = value
    return changes * np.exp(named["gain"])[..., None] / norm


@lru_cache(8)
def _inversion(steps: int, step_days: float) -> tuple[np.ndarray, np.ndarray]:
    """(rates, bins + 1) matrices that fit a sum of exponentials to a transform and integrate it over each bin:
    for the mean level of a step, and for the level at its end less that mean."""
    times = 1 / np.geomspace(3e-6, 300, 40)
    left, singular, right = np.linalg.svd(1 / (1 + np.outer(RATES, times)), full_matrices=False)
    amplitudes = (left * singular / (singular**2 + 1e-13)) @ right
    decay, edges = step_days / times[:, None], lag_edges(steps)[1:]
    still_to_come = np.exp(-decay * (edges - 1)) * -np.expm1(-decay) / decay, np.exp(-decay * edges)
    mean, end = (amplitudes @ -np.diff(part, prepend=1, append=0) for part in still_to_come)
    return mean, end - mean
