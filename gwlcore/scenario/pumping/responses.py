"""The wells' responses and the gathered pumping on a torch device, and the two ways to multiply them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from scipy import sparse

from gwlcore.forcing.schedule import Places, Schedule
from gwlcore.hydrology.drawdown.history import repeated_steps
from gwlcore.hydrology.drawdown.kernel import lag_edges
from gwlcore.hydrology.drawdown.rings import Rings, ring_rows, ring_weights
from gwlcore.run.storage.prepared import Prepared
from gwlcore.scenario.pumping.patterns import Pattern

BLOCK_VALUES = {"cpu": 400_000, "cuda": 40_000_000}
"""Of pumping around wells. A CPU is fastest within its cache, and a GPU with few calls."""
KEPT_MAPS, KEPT_PLACES = 6, 8


@dataclass(frozen=True)
class Sources:
    """The pumping of some `Places`, as the wells see it."""

    weights: sparse.csr_array
    """(wells × rings, sources)."""
    places: np.ndarray
    """(sources,) the place that each belongs to."""
    rates: torch.Tensor
    """(sources, columns) per day: for the last known steps, or one column if the places are steady."""


class Responses:
    """On a CPU, tensors share the memory of the mapped files. None is ever written, so threads can share them."""

    def __init__(self, prepared: Prepared, schedule: Schedule, rings: Rings, device: torch.device) -> None:
        self.device, self._prepared, self._schedule, self._geometry = device, prepared, schedule, rings
        self._kernels, self._around = self.tensor(prepared.kernels), self.tensor(prepared.around)
        self._wells, self._rings, self._known = prepared.around.shape
        longest = schedule.study.timeline.resized(len(prepared.elastic))
        self._columns, self._factors = repeated_steps(longest, schedule.first, schedule.known)
        self._edges = lag_edges(len(self._columns))
        self._binned, self._sources = lru_cache(KEPT_MAPS)(self._bin), lru_cache(KEPT_PLACES)(self._gather)

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def blocks(self, wells: int, steps: int) -> list[slice]:
        """Parts of a list of wells, each small enough to hold this many steps of pumping."""
        size = max(1, BLOCK_VALUES[self.device.type] // (self._rings * max(steps, 1)))
        return [slice(start, start + size) for start in range(0, wells, size)]

    def at(self, pattern: Pattern, step: int, parameters: int) -> torch.Tensor:
        """(all wells, parameters, 1) effect at one step, and then its derivatives by the other parameters."""
        binned = self._binned(pattern, step)
        return (binned[:, None] @ self._kernels[:, :parameters].flatten(2)[..., : binned.shape[1]].mT).mT

    def through(
        self, pattern: Pattern, wells: np.ndarray, steps: np.ndarray, parameters: int
    ) -> torch.Tensor:
        """As `at`, for a block of wells and any steps."""
        columns, amounts = self._course(pattern, steps.max())
        steps, span = steps - pattern.start, len(amounts)
        begin, edges = max(steps.min(), 0), self._edges[self._edges < span].tolist()
        width = max(span - begin, 0) + 1
        effect = self._around.new_zeros(len(wells), 1, width, dtype=torch.float64)
        slopes = self._around.new_zeros(len(wells), parameters - 1, width)
        if span:
            rates = self._gathered(pattern, wells)[..., self._index(columns)] * self.tensor(amounts)
            # The effect is a small difference of running sums, so it needs double precision. Its band does not.
            sums = torch.nn.functional.pad(rates, (1, 0)).cumsum(dim=-1, dtype=torch.float64)
            kernels = self._kernels[self._index(wells), :parameters, : len(edges)].double()
            # As in `History.drawdown`: at each edge, the jump in the response times all the pumping before it.
            jumps = kernels.diff(dim=2, prepend=torch.zeros_like(kernels[:, :, :1]))
            by_edge, rough, rough_jumps = jumps[:, 0] @ sums, sums.float(), jumps[:, 1:].float()
            for number, edge in enumerate(edges):
                late, early = slice(max(edge - begin, 0), None), slice(max(begin - edge, 0), span + 1 - edge)
                effect[:, 0, late] += by_edge[:, number, early]
                if parameters > 1:
                    slopes[..., late] += rough_jumps[:, :, number] @ rough[..., early]
        total = torch.cat([effect.float(), slopes], dim=1)
        # The first column is the step before `begin`. It is asked for only before the change, and is then zero.
        return total[..., self._index((steps - begin + 1).clip(0))]

    def by_group(self, pattern: Pattern, wells: np.ndarray, steps: np.ndarray) -> sparse.csr_array:
        """(wells, groups) effect on each well at its own step, of a pattern in each group alone."""
        distinct, which = np.unique(steps, return_inverse=True)
        bins, sources = len(self._edges) - 1, self._sources_of(pattern)
        windows = self.tensor(np.stack([self._window(pattern, step, bins) for step in distinct]))
        lagged = (windows[self._index(which)] @ self._kernels[self._index(wells), 0]).mT.flatten(0, 1)
        weights = sources.weights[ring_rows(wells, self._rings)]
        # A group's sources lie together, so each ring falls into a few runs of one group.
        rows, groups = np.arange(len(lagged)).repeat(np.diff(weights.indptr)), sources.places[weights.indices]
        starts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(groups, prepend=-1))
        effects = (self._summed(weights, starts, sources.rates) * lagged[self._index(rows[starts])]).sum(
            dim=1
        )
        places, shape = (rows[starts] // self._rings, groups[starts]), (len(wells), len(pattern.shares))
        return sparse.csr_array((effects.cpu().numpy(), places), shape)

    def _bin(self, pattern: Pattern, step: int) -> torch.Tensor:
        """(all wells, bins × rings) changed pumping, summed over each bin of lags before the step."""
        bins = int((self._edges <= step - pattern.start).sum()) or 1
        window, wells = self.tensor(self._window(pattern, step, bins)), np.arange(self._wells)
        binned = window.new_empty(self._wells, bins, self._rings)
        for part in self.blocks(self._wells, len(window)):
            binned[part] = (self._gathered(pattern, wells[part]) @ window).mT
        return binned.flatten(1)

    def _window(self, pattern: Pattern, step: int, bins: int) -> np.ndarray:
        """(columns of `_gathered`, bins) how much of each falls in each bin of lags before the step."""
        columns, amounts = self._course(pattern, step)
        window = np.zeros((self._width(pattern), bins))
        lags = np.arange(len(amounts))[::-1]
        np.add.at(window, (columns, self._edges.searchsorted(lags, "right") - 1), amounts)
        return window

    def _course(self, pattern: Pattern, last: int) -> tuple[np.ndarray, np.ndarray]:
        """For each step from the start to `last`: its column of `_gathered`, and how much of that changes."""
        steps = np.arange(pattern.start, last + 1)
        shares = np.r_[pattern.steps, 0].take(steps - pattern.start, mode="clip")
        if pattern.places.steady:
            return np.zeros(len(steps), int), shares
        steps -= self._schedule.first
        return self._columns[steps] - self._known + self._width(pattern), shares * self._factors[steps]

    def _gathered(self, pattern: Pattern, wells: np.ndarray) -> torch.Tensor:
        """(wells, rings, columns) pumping at the pattern's places, in its proportions."""
        if pattern.places == Places() and (pattern.shares == 1).all() and not len(self._schedule.injecting):
            return self._around[..., -self._width(pattern) :][self._index(wells)]
        sources = self._sources_of(pattern)
        weights = sources.weights[ring_rows(wells, self._rings)]
        weights.data *= pattern.shares[sources.places[weights.indices]]
        weights.eliminate_zeros()
        return self._summed(weights, weights.indptr[:-1], sources.rates).unflatten(0, (len(wells), -1))

    def _width(self, pattern: Pattern) -> int:
        """How many columns of pumping the pattern reads."""
        if pattern.places.steady:
            return 1
        return self._prepared.recent.shape[1] if pattern.start >= self._schedule.record else self._known

    def _sources_of(self, pattern: Pattern) -> Sources:
        return self._sources(pattern.places, self._width(pattern))

    def _gather(self, places: Places, width: int) -> Sources:
        schedule, prepared, timeline = self._schedule, self._prepared, self._schedule.study.timeline
        if not places.flows and not places.sites:
            rates = prepared.rates if width > prepared.recent.shape[1] else prepared.recent
            if places.steady:
                rates = rates[:, -timeline.per_year :].mean(axis=1, keepdims=True)
            return Sources(prepared.weights, prepared.groups, self.tensor(rates))
        points = schedule.table(places)
        rings, apart = self._geometry, np.arange(len(points))
        weights, members = ring_weights(schedule.study, points.assign(zone=apart), rings.radii, rings.across)
        rates = schedule.base(places, schedule.known) / timeline.resized(schedule.known).days
        return Sources(weights, members.indices, self.tensor(rates[members.indices, -width:].copy()))

    def _index(self, positions: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(positions.astype(np.int64), device=self.device)

    def _summed(self, weights: sparse.csr_array, starts: np.ndarray, rates: torch.Tensor) -> torch.Tensor:
        """Weights times rates, summed over the runs of stored weights that begin at `starts`. With a run for each row
        this is the sparse product, which torch's own sparse tensors offer only as a beta."""
        sources, shares = self._index(weights.indices), self.tensor(weights.data)
        return torch.nn.functional.embedding_bag(
            sources, rates, self._index(starts), mode="sum", per_sample_weights=shares
        )
