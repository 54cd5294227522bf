"""Level readings as sorted arrays, and the time step that suits them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from gwlcore.settings import Step
from gwlcore.study.chunks import BLOCK_VALUES
from gwlcore.study.timeline import DAY, MONTH, STEP_DAYS, Timeline

VOTING_DAYS = 3 * 365
FEWEST_READINGS = 10


@dataclass(frozen=True)
class Readings:
    """Sorted by well, time and level, so that nothing downstream depends on the order of a file's rows."""

    rows: np.ndarray
    times: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, wells: pd.Index) -> Readings:
        rows = rows_of(table["well_id"], wells)
        times, levels = table["date"].to_numpy("datetime64[s]"), table["level_m"].to_numpy(float)
        order = time_order(rows, times, levels)
        return cls(rows[order], times[order], levels[order]).where(rows[order] >= 0)

    def where(self, keep: np.ndarray) -> Readings:
        return self if keep.all() else Readings(self.rows[keep], self.times[keep], self.levels[keep])

    def blocks(self, wells: int, steps: int = 1) -> Iterator[tuple[slice, Readings]]:
        """Whole wells at a time, with `rows` counted from each block's first."""
        for rows, part in series_blocks(self.rows, wells, steps):
            yield rows, Readings(self.rows[part] - rows.start, self.times[part], self.levels[part])

    @cached_property
    def span(self) -> tuple[np.datetime64, np.datetime64]:
        """The first and the last day."""
        return self.times.min().astype("datetime64[D]"), self.times.max().astype("datetime64[D]")

    @cached_property
    def days(self) -> np.ndarray:
        return self.times.astype("datetime64[D]")

    @cached_property
    def follows(self) -> np.ndarray:
        """True where the reading before is of the same well."""
        return np.diff(self.rows, prepend=-1) == 0

    @cached_property
    def gaps(self) -> np.ndarray:
        """Days since the well's reading before; 0 for its first."""
        return np.diff(self.days, prepend=self.days[:1]).astype(np.int64) * self.follows


def rows_of(ids: pd.Series, index: pd.Index) -> np.ndarray:
    """Position of each id in the index, or -1."""
    ids = ids.astype("category")
    return np.r_[index.get_indexer(ids.cat.categories), -1].astype(np.int32)[ids.cat.codes.to_numpy()]


def series_blocks(
    rows: np.ndarray, series: int, steps: int = 1, size: int | None = None
) -> Iterator[tuple[slice, slice]]:
    """Runs of whole series, and their part of the sorted `rows`, with few values and few (series, steps) cells."""
    size = size or BLOCK_VALUES
    firsts = np.union1d(rows[::size], [*range(0, series, max(size // steps, 1)), series])
    starts = np.searchsorted(rows, firsts.astype(rows.dtype))
    for block, part in zip(pairwise(firsts.tolist()), pairwise(starts.tolist()), strict=True):
        yield slice(*block), slice(*part)


def time_order(rows: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray | slice:
    """The index that sorts by row, time (in seconds) and value."""
    key = np.left_shift(rows, 40, dtype=np.int64)
    key += times.view(np.int64)
    if (key[1:] > key[:-1]).all():
        return slice(None)
    order = np.argsort(key, kind="stable")
    return order if np.diff(key[order]).all() else np.lexsort((values, key))


def vote_step(readings: Readings) -> Step:
    """The most common usual spacing among wells with three years of record; a tie goes to the coarser."""
    gaps = pd.concat(
        pd.Series(block.gaps[block.gaps > 0])
        .groupby(block.rows[block.gaps > 0])
        .agg(["median", "size", "sum"])
        for _, block in readings.blocks(readings.rows[-1] + 1)
    )
    # Two readings years apart are not a record, and have no usual spacing.
    series = gaps["size"].to_numpy() + 1 >= FEWEST_READINGS
    long = series & (gaps["sum"].to_numpy() >= VOTING_DAYS)
    voters = gaps["median"][long if long.any() else series]
    steps: list[Step] = ["quarter", "month", "week"]
    misfit = np.abs(np.log(voters.to_numpy()[:, None] / [STEP_DAYS[step] for step in steps]))
    return steps[np.bincount(misfit.argmin(axis=1), minlength=3).argmax()]


def fit_timeline(readings: Readings, step: Step, warm_up_days: int) -> Timeline:
    """Steps that cover the readings, and some days before. Readings already on the step keep their dates."""
    first, last = readings.span
    counts = np.sum(
        [
            np.bincount((block.days - first).astype(np.int64), minlength=int((last - first).astype(int)) + 1)
            for _, block in readings.blocks(readings.rows[-1] + 1)
        ],
        axis=0,
    )
    days = pd.DatetimeIndex(first + np.flatnonzero(counts) * DAY)
    early = int(np.ceil(warm_up_days / STEP_DAYS[step]))
    if step == "day":
        start, offset = first - early * DAY, 0
    elif step == "week":
        votes = np.bincount(days.weekday, counts[counts > 0], 7)
        weekday = int(votes.argmax()) if votes.max() > votes.sum() / 2 else 0
        # A week that is read on one day ends with it: rain after the reading belongs to the next.
        offset = 6 if votes.max() == votes.sum() else 0
        start = first - ((days[0].weekday() - weekday) % 7 + offset + 7 * early) * DAY
    else:
        months = 1 if step == "month" else 3
        month = first.astype("datetime64[M]")
        in_step = len(set(days.month % months)) == 1
        if in_step and days.is_month_end.all():
            month, offset = month - (months - 1) * MONTH, 31 * months
        elif in_step and len(set(days.day)) == 1:
            offset = days[0].day - 1
        else:
            month, offset = month - (days[0].month - 1) % months * MONTH, 0
        start = (month - early * months * MONTH).astype("datetime64[D]")
    return reaching(Timeline(step, str(start), 0, int(offset)), last)


def reaching(timeline: Timeline, last: np.datetime64) -> Timeline:
    """The timeline with the length that makes it end at this date."""
    ample = timeline.resized(max(0, int((last - timeline.edges[0]).astype(int) / timeline.step_days)) + 2)
    return timeline.resized(int(ample.locate(np.array([last]))[0]) + 1)


def steps_read(readings: Readings, wells: int, timeline: Timeline) -> np.ndarray:
    """(wells, steps): True where there is a reading."""
    read = np.zeros((wells, len(timeline)), bool)
    for rows, block in readings.blocks(wells):
        read[rows][block.rows, timeline.locate(block.days)] = True
    return read


def cell_means(cells: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Mean of the values in each cell of a flattened table; NaN where there is none."""
    size = shape[0] * shape[1]
    with np.errstate(invalid="ignore"):
        return (np.bincount(cells, values, size) / np.bincount(cells, minlength=size)).reshape(shape)
