"""Pumping through time, including the years before its record, as running sums that any lag can read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gwlcore.hydrology.drawdown.kernel import lag_edges
from gwlcore.study.study import a_year_earlier
from gwlcore.study.timeline import Timeline

EARLIER_YEARS = (0, 1.5, 6)
"""How long before the record each period of unrecorded pumping ends. The last has no beginning."""
LATER_YEARS = 50
"""How far past its record pumping can be carried."""


@dataclass(frozen=True)
class History:
    """Before its record, pumping is taken to be the first year's mean times a fitted factor for each of
    three periods, plus that year's seasons."""

    rates: np.ndarray
    """(wells, rings, lead-in + steps): the record, and before it the seasons alone."""
    earlier: np.ndarray
    """(wells, rings) mean rate in the first recorded year."""
    lead_in: int
    first: int

    @classmethod
    def of(cls, rates: np.ndarray, first: int, per_year: int) -> History:
        year = rates[..., first : first + per_year].astype(float)
        earlier, lead_in = year.mean(axis=-1), int(EARLIER_YEARS[-1]) * per_year
        seasons = year[..., np.arange(-lead_in - first, 0) % year.shape[-1]] - earlier[..., None]
        return cls(np.concatenate([seasons, rates[..., first:]], axis=-1), earlier, lead_in, first)

    @property
    def length(self) -> int:
        return self.rates.shape[-1]

    @property
    def edges(self) -> np.ndarray:
        return lag_edges(self.length)

    def binned(self, steps: np.ndarray) -> np.ndarray:
        """(wells, rings, bins, steps) mean rate in each bin of lags before each well's own steps."""
        ends = np.maximum(steps[:, None] + self.lead_in + 1 - self.edges[:, None], 0)
        sums = running_sums(self.rates)
        widths = np.diff(self.edges)[:, None]
        return np.stack(
            [
                (-np.diff(own[:, at], axis=1) / widths).astype(np.float32)
                for own, at in zip(sums, ends, strict=True)
            ]
        )

    def unrecorded(self, steps: np.ndarray) -> np.ndarray:
        """(..., periods, bins + 1, steps) share of each bin of lags that falls in each period before the record."""
        edges, ends = self.edges[:, None], self.lead_in * np.array(EARLIER_YEARS) / EARLIER_YEARS[-1]
        since = steps[..., None, None, :] - self.first + 1 + ends[:, None, None]
        older = np.clip((edges[1:] - since) / np.diff(edges, axis=0), 0, 1)
        older = np.concatenate([older, np.ones_like(older[..., :1, :])], axis=-2)
        return -np.diff(older, axis=-3, append=0)

    def drawdown(self, kernels: np.ndarray, multiples: np.ndarray, ahead: int = 0) -> np.ndarray:
        """(wells, steps + ahead), from (wells, rings, bins + 1) responses and the (wells, periods) multiples
        for unrecorded pumping. Edges of lag below `ahead` are left out, since they reach past the record."""
        steps = self.length - self.lead_in + ahead
        before = multiples[:, :, None] * np.vecmat(self.earlier, kernels)[:, None]
        total = before.reshape(len(before), -1) @ self.unrecorded(np.arange(steps)).reshape(-1, steps)
        edges = self.edges[self.edges >= ahead]
        sums = self._jumps(kernels)[:, self.edges >= ahead] @ running_sums(self.rates)
        for own, edge in zip(sums.swapaxes(0, 1), edges, strict=True):
            shift = self.lead_in + 1 - edge
            total[:, max(-shift, 0) :] += own[:, max(shift, 0) : max(shift + steps, 0)]
        return total

    def foreseen(
        self, kernels: np.ndarray, multiples: np.ndarray, origins: np.ndarray, horizon: int, per_year: int
    ) -> np.ndarray:
        """(wells, origins, leads) drawdown if pumping after each origin repeats the year before it."""
        wells, origin = np.arange(len(origins))[:, None, None], origins[..., None]
        leads, near = np.arange(1, horizon + 1), self.edges < horizon
        total = self.drawdown(kernels, multiples, horizon)[wells, origin + leads]
        again = a_year_earlier(origin, origin + leads, per_year) + self.lead_in
        recent = self._jumps(kernels)[:, near] @ self.rates
        for rates, edge in zip(recent.swapaxes(0, 1), self.edges[near], strict=True):
            end = origin + self.lead_in + 1 + np.minimum(leads - edge, 0)
            total += running_sums(rates)[wells, end.clip(0)]
            total[..., edge:] += rates[wells, again[..., : horizon - edge]].cumsum(axis=-1)
        return total

    def _jumps(self, kernels: np.ndarray) -> np.ndarray:
        """(wells, edges, rings) by how much the response per lag changes at each edge. Drawdown is the sum,
        over the edges, of this times all the pumping up to that long ago."""
        return np.diff(kernels[..., :-1] / np.diff(self.edges), prepend=0, append=0).mT


def repeated_steps(timeline: Timeline, first: int, record: int) -> tuple[np.ndarray, np.ndarray]:
    """For each step from `first` on: the recorded step, counted from `first`, whose volume it has, and what
    that step's rate is multiplied by. Steps past the `record` repeat its last year."""
    later = a_year_earlier(np.array(record - 1), np.arange(record, len(timeline)), timeline.per_year)
    source = np.r_[first:record, later.clip(first)]
    return source - first, timeline.days[source] / timeline.days[first:]


def running_sums(rates: np.ndarray) -> np.ndarray:
    """Sums along the last axis, starting from zero."""
    sums = np.zeros((*rates.shape[:-1], rates.shape[-1] + 1))
    np.cumsum(rates, axis=-1, out=sums[..., 1:])
    return sums
