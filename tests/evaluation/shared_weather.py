"""Simulated errors of two models at wells that share their weather. The benchmark uses these too."""

import numpy as np
from scipy.signal import lfilter

from gwlcore.evaluation.duel import Duel, shortest_stretch, stretch_gains

LEAD = 3


def two_models(random, wells=100, months=48, gain=0.0, memory=0.7):
    """(wells, months) errors. Both miss the same weather, and each has a fault of its own that all wells share."""

    def lasting(rows):
        return lfilter([1], [1, -memory], random.normal(size=(rows, months + 24)))[:, 24:]

    shared = lasting(1) + lasting(wells)
    own, other = (shared + 0.5 * (lasting(1) + lasting(wells)) for _ in range(2))
    return (1 - gain) * own, other


def duel_of(own, other):
    rmse = (np.sqrt((errors**2).mean(axis=1)) for errors in (own, other))
    return Duel.of(*rmse, stretch_gains(own, other, shortest_stretch(LEAD, 12)))
