"""What compaction adds to the elastic effect of a change in pumping, on a torch device."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch

from gwlcore.hydrology.drawdown.compaction import KNOTS_PER_YEAR, Clay, Yielding, knots
from gwlcore.study.timeline import Timeline


class Compaction:
    """It is followed at `knots`, for the best inelastic storage and for the least and the most that may be."""

    def __init__(
        self,
        clay: Clay,
        elastic: np.ndarray,
        timeline: Timeline,
        first: int,
        tensor: Callable[[np.ndarray], torch.Tensor],
    ) -> None:
        """`elastic` is the (steps, wells) effect of pumping with no change."""
        self._clay, self._elastic, self._tensor = clay, elastic, tensor
        self._timeline, self._year = timeline.resized(len(elastic)), min(timeline.per_year, KNOTS_PER_YEAR)
        self._knots, days = knots(timeline, first, len(elastic))
        self._knots = self._knots[self._knots < len(elastic)]
        self._step = clay.yielding(days)
        self._baseline = lru_cache(2)(self._unchanged)

    def knots(self, start: int, end: int) -> np.ndarray:
        """Those that span the steps from `start` up to `end`."""
        return self._knots[self._knots.searchsorted(start) : self._knots.searchsorted(end - 1) + 1]

    def lifts(self, effects: np.ndarray, wells: np.ndarray, knots: np.ndarray) -> np.ndarray:
        """(knots, 3, wells) metres added to the (wells, knots) elastic effect of a change that begins with them."""
        begin, changes = int(self._knots.searchsorted(knots[0])), self._tensor(effects).T.contiguous()
        step, heads, lowest = self._baseline(wells.astype(int).tobytes(), begin, begin + len(knots))
        # Near a pump, a change's effect fades faster than the aquifer's response time. The lift that it caused must
        # fade with it, or more pumping could raise a level.
        fading = (changes[1:] / changes[:-1]).nan_to_num(1).clamp(min=0).minimum(step.kept[0])
        lifts, lift = torch.empty_like(heads[1]), torch.zeros_like(lowest)
        for knot, change in enumerate(changes):
            lift, lowest = step.after(
                heads[0, knot] + change, lift * fading[knot - 1] if knot else lift, lowest
            )
            lift = torch.sub(lift, heads[1, knot], out=lifts[knot])
        return lifts.cpu().numpy()

    def at_steps(self, lifts: np.ndarray, knots: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(3, rows, steps) from (knots, 3, rows). They are zero up to the knot before these."""
        begin = self._knots.searchsorted(knots[0])
        before = self._knots[begin - 1] if begin else knots[0] - 1
        last, part = np.divmod(np.interp(steps, np.r_[before, knots], np.arange(-1, len(knots))), 1)
        last, part = last.astype(int), part.astype(np.float32)[:, None, None]
        found = lifts[last] * (last >= 0)[:, None, None]
        if part.any():
            found += part * (lifts[(last + 1) % len(knots)] - found)
        return found.transpose(1, 2, 0)

    def _unchanged(self, key: bytes, begin: int, end: int) -> tuple[Yielding, torch.Tensor, torch.Tensor]:
        """For the knots from `begin` up to `end`, with no change: (2, knots, 3, wells) the head before the clay
        yields at each and the lift that it then adds, and the preconsolidation head before the first."""
        wells = np.frombuffer(key, int)
        clay, knots = self._clay[wells], self._knots[: max(end, self._year)]
        elastic = self._elastic[np.ix_(knots, wells)] + clay.backgrounds(self._timeline, knots).T
        step = Yielding(*(self._tensor(values[:, wells]) for values in self._step))
        lift = self._tensor(clay.first_lift).expand(3, -1)
        lowest = start = self._tensor(clay.first_lowest(elastic[: self._year].T)).expand(3, -1)
        course = lift.new_empty(2, end - begin, *lift.shape)
        for knot, head in enumerate(self._tensor(elastic[:end])):
            start = lowest if knot == begin else start
            leaked = lift * step.kept
            lift, lowest = step.after(head, leaked, lowest)
            if knot >= begin:
                course[0, knot - begin], course[1, knot - begin] = head + leaked, lift - leaked
        return step, course, start
