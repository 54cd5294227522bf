"""Stretches in which a well's reading does not change: a stuck logger, or a well that has run dry."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.study import Study
from gwlcore.study.tables.records import DRY_VISIT
from gwlcore.study.timeline import Timeline

FOUND_DRY = "found dry"
SHORTEST_DAYS = 75
FEWEST_READINGS = 3
CHANCE = 1e-4
"""A stretch counts if, at the rate at which the well repeats itself elsewhere, it is less likely than this."""
SAME_M = 1e-4
LOWEST_SHARE = 0.02
"""A stretch is dry if it lies this near to the well's lowest reading, as a share of its range."""


def flat_stretches(observed: np.ndarray, timeline: Timeline) -> pd.DataFrame:
    """`row, first, last, readings, dry, chance` for (wells, steps) readings. `first` and `last` are steps."""
    rows, steps = np.nonzero(read := np.isfinite(observed))
    levels, follows = observed[read], np.diff(rows, prepend=-1) == 0
    repeats = follows & (np.abs(np.diff(levels, prepend=np.nan)) < SAME_M)
    starts = np.flatnonzero(~repeats)
    readings = np.diff(starts, append=len(rows))
    starts, readings = starts[readings >= FEWEST_READINGS], readings[readings >= FEWEST_READINGS]
    row, first, last = rows[starts], steps[starts], steps[starts + readings - 1]
    low, high = np.fmin.reduce(observed, axis=1), np.fmax.reduce(observed, axis=1)
    bottom = levels <= (low + LOWEST_SHARE * (high - low))[rows]

    def count(flags: np.ndarray) -> np.ndarray:
        return np.bincount(rows[flags], minlength=len(observed))[row]

    # A slow well that is read to the centimetre repeats itself, the more so once it has done so. Other dry
    # spells are no measure of that.
    own, again = np.where(bottom[starts], 0, readings - 1), repeats & np.roll(repeats, 1)
    first_repeat = (count(repeats & ~bottom) - own + 0.5) / (count(follows & ~bottom) - own + 5)
    further = (count(again & ~bottom) - np.maximum(own - 1, 0) + 0.5) / (count(repeats & ~bottom) - own + 2)
    chance = first_repeat * np.maximum(further, first_repeat) ** (readings - 2)
    kept = (chance < CHANCE) & ((last - first + 1) * timeline.step_days >= SHORTEST_DAYS)
    dry = bottom[starts] & (high > low)[row]
    found = {"row": row, "first": first, "last": last, "readings": readings, "dry": dry}
    return pd.DataFrame(found).assign(chance=chance)[kept].reset_index(drop=True)


def flat_at_end(study: Study, wells: np.ndarray) -> np.ndarray:
    """For each well: "dry" or "stuck" if its latest reading ends such a stretch, `FOUND_DRY`, or else ""."""
    flat, state = flat_stretches(study.observed[wells], study.timeline), np.full(len(wells), "", object)
    flat = flat[flat["last"] == study.latest[wells][flat["row"]]]
    state[flat["row"]] = np.where(flat["dry"], "dry", "stuck")
    state[np.isin(wells, found_dry(study).index)] = FOUND_DRY
    return state


def found_dry(study: Study) -> pd.Series:
    """By row: the date of a well's latest visit, if that found it dry and lies in the record's last year."""
    visits = study.dropped[study.dropped["reason"] == DRY_VISIT]
    rows, steps = study.wells.index.get_indexer(visits["id"]), study.timeline.locate(visits["date"])
    since = np.maximum(study.latest[rows], len(study.timeline) - study.timeline.per_year - 1)
    latest = (rows >= 0) & (steps > since) & (visits["date"] < pd.Timestamp.now())
    return visits["date"][latest].groupby(rows[latest]).max()
