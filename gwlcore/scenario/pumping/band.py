"""The band of an effect, from the ensemble's spread, the distance from what was ever seen, and compaction."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from gwlcore.hydrology.drawdown.members import FORM_ERROR
from gwlcore.scenario.effect import CONFIDENCE, Effect

UNSEEN_ERROR = 0.1
"""Spread of an effect's logarithm, for each e-fold by which it widens the range that pumping ever gave the level."""
SITE_ERROR = 0.16
"""Of a new site's effect in a confined aquifer. The rock around one site need not be the rock that the wells show."""
WATER_TABLE_SITE_ERROR = 0.7
"""Of a new site's effect, if it passes through a water table. The ditches, streams and roots around the site decide
how much of it spreads, and no well shows them."""
SITE_LEAN = 0.2
"""By which the logarithm of a new site's band lies nearer zero than its value. Unrecorded pumps that keep step with
recorded ones are credited to those, and clay may compact around the site where no well shows it: both overstate."""
WIDEST = 1.0
"""Where an effect has barely begun, its relative spread is huge and means nothing."""


def unseen_error(drawdown: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For the (rows, steps) effect of all pumping in a scenario, and its (2, rows) least and most on record."""
    least, most = seen[..., None]
    beyond = np.maximum(least - drawdown, drawdown - most).clip(0)
    return UNSEEN_ERROR * np.log1p(beyond / (most - least + 1e-6))


def banded(
    values: np.ndarray,
    variances: np.ndarray,
    sites: np.ndarray,
    unseen: np.ndarray,
    lifts: np.ndarray,
    confidence: float,
) -> Effect:
    """`values` and `variances` are (parts, rows, steps): the elastic effects of `signed_terms`. Each
    is log-normal, so that no edge has the wrong sign. `sites` marks the parts that are new sites. `lifts` are
    (3, rows, steps), as `Clay.ratios` are."""
    score = NormalDist().inv_cdf(confidence)
    relative = np.divide(variances, values**2, out=np.zeros_like(values), where=values**2 > 0)
    spread = np.sqrt(relative.clip(0) + FORM_ERROR**2 + unseen**2).clip(max=WIDEST)
    factor, elastic = np.exp(np.sign(values) * score * spread), values.sum(axis=0)
    # The lean fades with the confidence, so that the band always holds the value.
    scale = score / NormalDist().inv_cdf(CONFIDENCE)
    centres = values * np.exp(-SITE_LEAN * scale * sites[:, None, None])
    below, above = elastic - (centres / factor).sum(axis=0), (centres * factor).sum(axis=0) - elastic
    if not lifts.any():
        return Effect(elastic, elastic - below, elastic + above)
    # Compaction takes away a share of the effect, and as much of its doubt. It then adds a doubt of its own.
    value, *others = compacted(values, lifts)
    left = 1 - np.abs(value - elastic) / np.maximum(np.abs(values).sum(axis=0), 1e-12)
    rising, falling = (values >= 0).all(axis=0), (values <= 0).all(axis=0)
    below = _joined(left * below, scale * (value - np.minimum(*others)), np.where(rising, value, np.inf))
    above = _joined(left * above, scale * (np.maximum(*others) - value), np.where(falling, -value, np.inf))
    return Effect(value, value - below, value + above)


def _joined(one: np.ndarray, other: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Two independent margins together. Each takes its share of the `room` up to zero from what the other leaves."""
    one, other = np.minimum(one, room), other.clip(0, room)
    return np.minimum(np.hypot(one, other), one + other - one * other / (room + 1e-300)).clip(max=room)


def compacted(values: np.ndarray, lifts: np.ndarray) -> np.ndarray:
    """The sum of the elastic `values` with their `lifts`, which can neither undo more than those nor come sooner."""
    return (values.sum(axis=0) + lifts).clip(values.clip(max=0).sum(axis=0), values.clip(0).sum(axis=0))
