"""The regional index: how the level of a region has changed, from the changes at its wells.

A mean of levels moves whenever a well joins or leaves. So only links are used: the change between two
successive readings of one well. The index I is the series that minimises

    sum over links of  share / (end - start) * (change - (I[end] - I[start]))²

where `share` is the well's Thiessen share of the region at that time. Where every well is read at every
step, this is the area-weighted mean change. It is the repeat-sales index of house prices, for heads.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import stdtrit

from gwlcore.diagnostics.thiessen import Thiessen
from gwlcore.study.chunks import chunks, mean_and_deviation
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline

LONGEST_LINK_YEARS = 5
SHARE_DAYS = 30
"""Shares are worked out again after this long."""
BRIDGE = 1e-6
"""The weight of "no change" between any two steps. It only counts where no well links them."""
DRAWS = 48
CONFIDENCE = 0.9
FULL_YEAR = 0.9
"""A year counts if the record spans this much of it, since a part of a year would show its season."""


@dataclass(frozen=True)
class RegionalIndex:
    """Arrays have a row per step of the timeline."""

    timeline: Timeline
    change_m: np.ndarray
    """Since the first reading. It is interpolated where `wells` is 0, and NaN outside the record."""
    wells: np.ndarray
    """How many wells were read at that step."""
    yearly_wells: pd.Series
    """How many were read in each calendar year."""
    first_level_m: float
    """Add it to `change_m` for a mean level: that of the wells as they stand in the latest year."""
    area_m2: float
    """NaN without positions that enclose any ground."""
    disagreement: np.ndarray
    """(steps, blocks): how differently each block of wells and the next one pull the index."""
    unseen: np.ndarray
    """(steps, draws) of the error where so few wells carry the index that none can contradict them."""
    variance_m2: float
    """Of the typical well's level, which bounds `unseen`."""

    def table(self) -> pd.DataFrame:
        """`date, change_m, change_low_m, change_high_m, wells` for each step with a reading; a 90% band."""
        read = self.wells > 0
        changes = self._changes(self.change_m[read], self.disagreement[read], self.unseen[read])
        return pd.DataFrame({"date": self.timeline.dates[read], **changes, "wells": self.wells[read]})

    def yearly(self, fewest: float = 0.0) -> pd.DataFrame:
        """As `table`, by `year`, from the first year with this share of the most wells ever read.

        `later_low_m` and `later_high_m` are the band of the change from each year to the last.
        """
        inside, years = np.isfinite(self.change_m), self.timeline.dates.year
        spanned = pd.Series(self.timeline.days * inside).groupby(years).sum() >= FULL_YEAR * 365
        wells = self.yearly_wells[spanned & (self.yearly_wells > 0)]
        wells = wells[(wells >= fewest * wells.max()).cummax()]
        index, pulls, unseen = (
            pd.DataFrame(part[inside]).groupby(years[inside]).mean().loc[wells.index].to_numpy()
            for part in (self.change_m[:, None], self.disagreement, self.unseen)
        )
        changes, back = (self._changes(index[::way, 0], pulls[::way], unseen[::way]) for way in (1, -1))
        later = {"later_low_m": -back["change_high_m"][::-1], "later_high_m": -back["change_low_m"][::-1]}
        return pd.DataFrame({"year": wells.index, **changes, "wells": wells.to_numpy(), **later})

    def _changes(self, index: np.ndarray, pulls: np.ndarray, unseen: np.ndarray) -> dict[str, np.ndarray]:
        """Since the first row."""
        change, blocks = index - index[:1], pulls.shape[1]
        seen = np.square(pulls - pulls[:1]).sum(axis=1) / 2
        hidden = np.minimum(np.square(unseen - unseen[:1]).mean(axis=1), 2 * self.variance_m2)
        half = stdtrit(max(blocks - 1, 3), (1 + CONFIDENCE) / 2) * np.sqrt(seen + hidden)
        return {"change_m": change, "change_low_m": change - half, "change_high_m": change + half}


@dataclass(frozen=True)
class _Links:
    well: np.ndarray
    start: np.ndarray
    end: np.ndarray
    change: np.ndarray


def regional_index(study: Study, wells: np.ndarray, factor: np.ndarray | None = None) -> RegionalIndex:
    """The index of these rows of the study, which should share an aquifer.

    `factor` multiplies each well's levels, as a specific yield does to give a depth of water.
    """
    timeline, steps, ground = study.timeline, len(study.timeline), Thiessen(study, wells)
    factor = np.ones(len(wells)) if factor is None else factor
    period, blocks = timeline.steps(SHARE_DAYS), np.unique(ground.block, return_inverse=True)[1]
    shares = _shares(study, wells, ground, period)

    # Links between the same two steps are added up, so that nothing below grows with the number of wells.
    weight, cubes = _bridges(steps, BRIDGE), _bridges(steps, BRIDGE**3)
    witnesses = int(blocks.max(initial=0)) + 1
    pulls, by_block = np.zeros((witnesses, steps)), sparse.csr_array((witnesses, steps * steps))
    squares, spans = 0.0, 0
    for links in _links(study, wells):
        change, span = links.change * factor[links.well], links.end - links.start
        each = shares[links.well, (links.start + links.end) // 2 // period] / span
        ends, block = (links.start, links.end), blocks[links.well]
        weight += sparse.csr_array((each, ends), (steps, steps))
        cubes += sparse.csr_array(((each * span) ** 3 / span, ends), (steps, steps))
        by_block += sparse.csr_array((each, (block, links.start * steps + links.end)), by_block.shape)
        pulls += _at_ends(each * change, block, *ends, pulls.shape)
        squares, spans = squares + change @ change, spans + span.sum()

    both = weight + weight.T
    laplacian = sparse.diags_array(both.sum(axis=0) + (np.arange(steps) == 0)) - both
    solve = splu(laplacian.tocsc(), permc_spec="MMD_AT_PLUS_A").solve
    index = solve(pulls.sum(axis=0))

    block, pair = (fitted := by_block.tocoo()).coords
    start, end = np.divmod(pair, steps)
    pulls -= _at_ends(fitted.data * (index[end] - index[start]), block, start, end, pulls.shape)
    # Wells are spread over the region and not drawn at random, so only what neighbours disagree on is error.
    disagreement = solve((pulls - np.roll(pulls, 1, axis=0)).T)
    unseen = solve(_unseen_pulls(weight, cubes).T) + _turnover(shares, period, steps)
    unseen *= np.sqrt(squares / max(spans, 1))

    counts, yearly, variance, latest = _census(study, wells, factor, index)
    inside = np.logical_or.accumulate(counts > 0) & np.logical_or.accumulate(counts[::-1] > 0)[::-1]
    first = index[inside.argmax()]
    level = ground.shares(np.isfinite(latest)) @ np.nan_to_num(latest) + first
    change = np.where(inside, index - first, np.nan)
    return RegionalIndex(
        timeline, change, counts, yearly, level, ground.area_m2, disagreement, unseen, variance
    )


def _links(study: Study, wells: np.ndarray) -> Iterator[_Links]:
    """A few wells at a time. `well` is a position in `wells`."""
    longest = LONGEST_LINK_YEARS * study.timeline.per_year
    for part in chunks(np.arange(len(wells)), len(study.timeline)):
        levels = study.observed[wells[part]]
        rows, steps = np.nonzero(read := np.isfinite(levels))
        linked = (rows[1:] == rows[:-1]) & (np.diff(steps) <= longest)
        yield _Links(
            part[rows[1:][linked]], steps[:-1][linked], steps[1:][linked], np.diff(levels[read])[linked]
        )


def _shares(study: Study, wells: np.ndarray, ground: Thiessen, period: int) -> np.ndarray:
    """(wells, periods) share of the region, among the wells that have a link through that period."""
    ends = np.zeros((len(wells), (len(study.timeline) - 1) // period + 2), np.int16)
    for links in _links(study, wells):
        np.add.at(ends, (links.well, links.start // period), np.int16(1))
        np.add.at(ends, (links.well, (links.end - 1) // period + 1), np.int16(-1))
    active = ends.cumsum(axis=1, dtype=np.int16).T > 0
    anew = np.r_[True, (active[1:] != active[:-1]).any(axis=1)]
    return np.array([ground.shares(column) for column in active[anew]], np.float32)[anew.cumsum() - 1].T


def _bridges(steps: int, weight: float) -> sparse.csr_array:
    return weight * sparse.eye_array(steps, k=1, format="csr")


def _at_ends(
    values: np.ndarray, rows: np.ndarray, start: np.ndarray, end: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """(rows, steps): each link's value added at its end and taken away at its start."""
    added, taken = (np.bincount(rows * shape[1] + step, values, shape[0] * shape[1]) for step in (end, start))
    return (added - taken).reshape(shape)


def _unseen_pulls(weight: sparse.csr_array, cubes: sparse.csr_array) -> np.ndarray:
    """(draws, steps). A link with a share h of the weight hides h of its error from the residuals."""
    steps, (start, end) = weight.shape[0], (links := cubes.tocoo()).coords
    # The shares of all links across a step add up to 1, or to the bridge's where there is none.
    shares = weight[start, end] * (end - start)
    across = -_at_ends(shares, np.zeros_like(start), start, end, (1, steps))[0].cumsum()
    sizes = np.sqrt(links.data / np.maximum(across[start], BRIDGE))
    signs = np.random.default_rng(0).choice([-1, 1], (DRAWS, len(sizes)))
    return np.vstack([_at_ends(sizes * row, np.zeros_like(start), start, end, (1, steps)) for row in signs])


def _turnover(shares: np.ndarray, period: int, steps: int) -> np.ndarray:
    """(steps, draws). Ground that changes hands may, all together, have moved by one typical change."""
    before, after = shares[:, :-1], shares[:, 1:]
    both = (before.any(axis=0) & after.any(axis=0)).astype(float)
    lost, gained = before.sum(axis=0, where=after == 0), after.sum(axis=0, where=before == 0)
    signs = np.random.default_rng(1).choice([-1, 1], (len(both), DRAWS))
    errors = np.zeros((len(both) * period + 1, DRAWS))
    # Ground that is lost has no link from the next period on, and ground that is gained had none before it.
    errors[period + 1 :: period] += (both * lost)[:-1, None] * signs[:-1]
    errors[period::period] += (both * gained)[:, None] * signs[::-1]
    return errors.cumsum(axis=0)[:steps]


def _census(
    study: Study, wells: np.ndarray, factor: np.ndarray, index: np.ndarray
) -> tuple[np.ndarray, pd.Series, float, np.ndarray]:
    """Wells read by step and by year, the mean variance of their levels, and each one's height above the
    index in the latest year."""
    years, starts = np.unique(study.dates.year, return_index=True)
    counts, yearly, variance = np.zeros(len(index), int), np.zeros(len(years), int), 0.0
    above, last = np.full(len(wells), np.nan), study.latest[wells].max(initial=0) + 1
    recent = slice(max(last - study.timeline.per_year, 0), last)
    for part in chunks(np.arange(len(wells)), len(index)):
        levels = study.observed[wells[part]] * factor[part, None]
        read = np.isfinite(levels)
        counts += read.sum(axis=0)
        yearly += np.logical_or.reduceat(read, starts, axis=1).sum(axis=0)
        variance += np.square(mean_and_deviation(levels)[1]) @ read.sum(axis=1)
        heights = mean_and_deviation(levels[:, recent] - index[recent])[0]
        above[part] = np.where(read[:, recent].any(axis=1), heights, np.nan)
    return counts, pd.Series(yearly, years), variance / max(counts.sum(), 1), above
