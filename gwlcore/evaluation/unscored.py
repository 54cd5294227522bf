"""Forecasts for a season or a lead that no reading has ever tested get no confident band."""

from __future__ import annotations

import numpy as np

from gwlcore.study.chunks import mean_and_deviation
from gwlcore.study.study import Study

SAMPLED_WELLS = 500


def least_scale(study: Study, wells: np.ndarray, dates: np.ndarray, since: np.ndarray) -> np.ndarray:
    """(wells, leads) the smallest scale that a band may have, for these (leads,) steps of the timeline, which lie
    so many (wells, leads) steps after each well's last reading.

    It is 0 where the well's record has tested such a forecast. At an untested lead it is the well's own standard
    deviation. A season in which the well was never read may lie as far from its readings as the wells that were
    read then range, and where there are none, the scale is NaN.
    """
    months = study.timeline.resized(int(dates.max()) + 1).dates.month.to_numpy()[dates] - 1
    observed, least = study.observed[wells], np.zeros(since.shape)
    deviation = mean_and_deviation(observed)[1][:, None]
    read, started = np.isfinite(observed), np.isfinite(study.levels[wells])
    # Any well that was read every few steps for a year has tested all leads that matter.
    for row in np.flatnonzero(started.sum(axis=1) < 0.9 * _span(read)):
        leads = np.unique(since[row][since[row] <= study.timeline.per_year])
        untested = [lead for lead in leads if not (started[row, :-lead] & read[row, lead:]).any()]
        least[row] = deviation[row] * np.isin(since[row], untested)
    least = np.where(since > _span(read)[:, None] / 2, deviation, least)
    if (unread := ~_read_months(study, read)[:, months]).any():
        sample = study.observed[study.modelled[:: -(-len(study.modelled) // SAMPLED_WELLS)]]
        others, deviations = _read_months(study, np.isfinite(sample)), mean_and_deviation(sample)[1]
        # A yearly wave's peaks lie 2.8 standard deviations apart, and its typical distance is half that.
        ranging = np.array([1.4 * np.median(deviations[then]) if then.any() else np.nan for then in others.T])
        least = np.where(unread, np.hypot(deviation, ranging[months]), least)
    return least


def _span(read: np.ndarray) -> np.ndarray:
    return read.shape[1] - read[:, ::-1].argmax(axis=1) - read.argmax(axis=1)


def _read_months(study: Study, read: np.ndarray) -> np.ndarray:
    """(wells, 12) whether a reading ever fell in that calendar month, or in one next to it."""
    counts = read.astype(np.float32) @ np.eye(12, dtype=np.float32)[study.dates.month - 1]
    return counts + np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1) > 0
