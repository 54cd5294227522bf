"""The default what-if: the `response` ensemble, rerun as batched torch on the chosen device.

Levels are linear in pumping, so only the change in pumping is run. Increases and cuts are run apart,
and each member scales their effect by a positive factor: no member can get a sign wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from statistics import NormalDist
from typing import TypeVar

import numpy as np
import torch
from scipy import sparse

from gwlcore.device import pick_device
from gwlcore.hydrology.drawdown.model import REASONS, Drawdown
from gwlcore.run.storage.prepared import Prepared
from gwlcore.scenario.pumping.patterns import Change, Pattern, changes
from gwlcore.scenario.pumping.responses import Responses
from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.whatif import CONFIDENCE, Effect, Groups, Rows, WhatIf
from gwlcore.study.study import Study

FORM_ERROR = 0.10
"""Spread of the effect's logarithm that stands for the model's own form being wrong."""
WIDEST = 1.0
"""Where an effect has barely begun, its relative spread is huge and means nothing."""
MAP_SHARE = 0.05
"""From this share of the wells on, one date is run faster for all of them at once."""

Answer = TypeVar("Answer")


class ResponseWhatIf(WhatIf):
    """One serves any number of threads: what it keeps between questions is keyed by them, and never changed."""

    def __init__(
        self, study: Study, drawdown: Drawdown, device: str = "auto", prepared: Prepared | None = None
    ) -> None:
        """Without what training has `prepared`, that is worked out now and held in memory."""
        super().__init__(study, np.array(REASONS)[drawdown.status], drawdown.refusal)
        self.drawdown, self.device = drawdown, pick_device(device)
        self._prepared = prepared or Prepared.of(study, drawdown)
        self._source_zones = self.pump_zones[self._prepared.pumps]
        self._responses = Responses(self._prepared, study.timeline, self._source_zones, self.device)
        self._departures = self._responses.tensor(drawdown.departures)
        members = self._departures.transpose(0, 1)
        self._covariances = members.mT @ members / max(len(self._departures), 1)
        self._unit_values, self._unit_means = _kept(self._values, 2), _kept(self._means, 16)

    def baseline(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        rows, columns = self._indices(years, wells, steps)
        return self._prepared.level[np.ix_(columns, rows)].T

    def baseline_spread(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        """(wells, steps) standard deviation of the baseline: zero until a well's latest reading."""
        rows, columns = self._indices(years, wells, steps)
        return self._prepared.spread[np.ix_(columns, rows)].T.astype(float)

    def values(self, scenario: Scenario, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        rows, columns = self._indices(scenario.years, wells, steps)
        values = np.zeros((len(rows), len(columns)))
        for share, pattern in chain(*self._changes(scenario)):
            values += share * self._unit_values(pattern, columns, rows)
        values[~self.numbered[rows]] = np.nan
        return values

    def effect(
        self, scenario: Scenario, wells: Rows = None, steps: Rows = None, confidence: float = CONFIDENCE
    ) -> Effect:
        rows, columns = self._indices(scenario.years, wells, steps)
        result = np.zeros((3, len(rows), len(columns)))
        for change in self._changes(scenario):
            for part, slopes in self._run(change, rows, columns):
                variance = (self._covariances[rows[part]] @ slopes * slopes).sum(dim=1)
                result[:, part] += _banded(slopes[:, 0], variance, confidence)
        result[:, ~self.numbered[rows]] = np.nan
        return Effect(*result)

    def mean_effect(self, scenario: Scenario, groups: Groups, steps: Rows = None) -> Effect:
        counted, columns = self._members(groups), self._indices(scenario.years, None, steps)[1]
        sizes = np.diff(counted.indptr)
        result = np.zeros((3, len(sizes), len(columns)))
        for change in self._changes(scenario):
            terms = [
                share * self._unit_means(pattern, columns, counted.indices, sizes)
                for share, pattern in change
            ]
            means = torch.stack(terms).sum(dim=0)
            result += _banded(means[0], means[1:].square().mean(dim=0), CONFIDENCE)
        result[:, sizes == 0] = np.nan
        return Effect(*result)

    def zone_rises(self, years: int, wells: np.ndarray, steps: np.ndarray) -> sparse.csr_array:
        """(wells, zones) metres that each well has risen at its own step, which is past the record, if one zone
        alone stops pumping where the record ends."""
        stopped = Scenario(plan=tuple((zone, 0.0) for zone in self.zones), years=years)
        [[(share, pattern)]] = self._changes(stopped)
        sources = np.arange(len(self._source_zones))
        shape = len(sources), len(self.zones)
        zones = sparse.csr_array((np.full(len(sources), share), (sources, self._source_zones)), shape)
        parts = self._responses.blocks(len(wells), self.study.timeline.per_year)
        rises = [self._responses.by_source(pattern, wells[part], steps[part]) @ zones for part in parts]
        return sparse.vstack([zones[:0], *rises], format="csr")

    def _zone_pumping(self) -> np.ndarray:
        return self._prepared.pumped

    def _changes(self, scenario: Scenario) -> list[Change]:
        multipliers = self.multipliers(scenario)
        multipliers[np.bincount(self.pump_zones, minlength=len(multipliers)) == 0] = 1
        return [] if self.refusal else changes(multipliers)

    def _values(self, pattern: Pattern, steps: np.ndarray, wells: np.ndarray) -> np.ndarray:
        values = np.zeros((len(wells), len(steps)), np.float32)
        for part, slopes in self._run([(1.0, pattern)], wells, steps, band=False):
            values[part] = slopes[:, 0].cpu().numpy()
        return values

    def _means(
        self, pattern: Pattern, steps: np.ndarray, wells: np.ndarray, sizes: np.ndarray
    ) -> torch.Tensor:
        """(1 + members, groups, steps) mean effect on runs of wells of these sizes, and each member's departure."""
        owners = np.arange(len(sizes)).repeat(sizes)
        sums = self._departures.new_zeros(1 + len(self._departures), len(sizes), len(steps))
        for part, slopes in self._run([(1.0, pattern)], wells, steps):
            groups, lengths = (found.tolist() for found in np.unique(owners[part], return_counts=True))
            departures = self._departures[:, wells[part]].split(lengths, dim=1)
            for group, own, moved in zip(groups, slopes.split(lengths), departures, strict=True):
                sums[0, group] += own[:, 0].sum(dim=0)
                sums[1:, group] += moved.flatten(1) @ own.flatten(0, 1)
        return sums / self._responses.tensor(sizes.clip(1)[:, None])

    def _run(
        self, change: Change, wells: np.ndarray, steps: np.ndarray, band: bool = True
    ) -> Iterator[tuple[slice, torch.Tensor]]:
        """Blocks of (wells, parameters, steps): the effect, and then its derivatives by the other parameters."""
        if not len(wells) or not len(steps):
            return
        responses, parameters = self._responses, self._departures.shape[-1] if band else 1
        if len(steps) == 1 and len(wells) >= MAP_SHARE * len(self.numbered):
            terms = [share * responses.at(pattern, int(steps[0]), parameters) for share, pattern in change]
            slopes = torch.stack(terms).sum(dim=0)[wells]
            yield from ((part, slopes[part]) for part in responses.blocks(len(wells), len(self._departures)))
            return
        for part in responses.blocks(len(wells), steps.max() + 1 - max(change[0][1].start, self.first)):
            terms = [
                share * responses.through(pattern, wells[part], steps, parameters)
                for share, pattern in change
            ]
            slopes = torch.stack(terms).sum(dim=0)
            # Once an effect has faded, what is left of the running sums is rounding, of either sign.
            slopes[:, 0] *= slopes[:, 0] * change[0][0] < 0
            yield part, slopes


def _kept(run: Callable[..., Answer], size: int) -> Callable[..., Answer]:
    """`run(pattern, steps, *arrays)`, remembering its latest courses through time. They are dear to run, and
    are exactly in proportion to a pattern's share. A single date, as on the map, is run every time."""
    remembered = lru_cache(size)(lambda pattern, *lists: run(pattern, *(np.array(one, int) for one in lists)))

    def answer(pattern: Pattern, *arrays: np.ndarray) -> Answer:
        if len(arrays[0]) == 1:
            return run(pattern, *arrays)
        return remembered(pattern, *(tuple(array.tolist()) for array in arrays))

    return answer


def _banded(value: torch.Tensor, variance: torch.Tensor, confidence: float) -> np.ndarray:
    """The value with the lower and upper edges of its log-normal band."""
    relative = (variance.clamp(min=0).sqrt() / value.abs()).nan_to_num(0)
    spread = (relative**2 + FORM_ERROR**2).sqrt().clamp(max=WIDEST)
    factor = torch.exp(value.sign() * NormalDist().inv_cdf(confidence) * spread)
    return torch.stack([value, value / factor, value * factor]).cpu().numpy()
