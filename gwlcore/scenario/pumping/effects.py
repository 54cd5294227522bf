"""What changes in pumping do to levels: the fitted responses, rerun as batched torch on the chosen device.

Until clay compacts, levels are linear in pumping, so only the change in pumping is run. Increases and cuts are
run apart, and each member scales their effect by a positive factor: no member can get a sign wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from gwlcore.device import pick_device
from gwlcore.forcing.pumping import Change
from gwlcore.forcing.schedule import Places, Schedule
from gwlcore.hydrology.drawdown.members import normal_scores
from gwlcore.hydrology.drawdown.model import REASONS, Drawdown
from gwlcore.run.storage.prepared import Prepared
from gwlcore.scenario.effect import CONFIDENCE, Effect, Groups
from gwlcore.scenario.pumping.band import SITE_ERROR, WATER_TABLE_SITE_ERROR, banded, compacted, unseen_error
from gwlcore.scenario.pumping.cautions import Cautions, check_sites
from gwlcore.scenario.pumping.clay import Compaction
from gwlcore.scenario.pumping.patterns import Pattern, Terms, of_sites, signed_terms
from gwlcore.scenario.pumping.responses import Responses
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.study import Study

MAP_SHARE = 0.05
"""From this share of the wells on, a date or a compaction is run for all of them at once: that is faster, or
serves the next question too."""
COMPACTION_VALUES = 4_000_000
"""Wells times knots that are followed at once."""

Answer = TypeVar("Answer")


class PumpingEffects:
    """Wells are rows of the study, and steps are positions on its timeline, carried up to 50 years on.

    One serves any number of threads: what it keeps between questions is keyed by them, and never changed.
    """

    def __init__(
        self, study: Study, drawdown: Drawdown, device: str = "auto", prepared: Prepared | None = None
    ) -> None:
        """Without what training has `prepared`, that is worked out now and held in memory."""
        self.study, self.drawdown, self.device = study, drawdown, pick_device(device)
        self._prepared = prepared = prepared or Prepared.of(study, drawdown)
        self.schedule = Schedule(study, prepared.injecting, prepared.totals)
        self.refusal = drawdown.refusal
        """Why no well gets a number, or ""."""
        excluded = study.wells["excluded"].to_numpy(object)
        left_out = "This well is not modelled: " + excluded + "."
        reasons = np.where(
            (excluded != "") & ~drawdown.responds, left_out, np.array(REASONS)[drawdown.status]
        )
        self.reasons = pd.Series(reasons, study.wells.index, str)
        """Why each well gets no number, or ""."""
        self.numbered = drawdown.responds
        self._responses = Responses(prepared, self.schedule, drawdown.rings, self.device)
        scores = normal_scores(len(drawdown.departures)).astype(np.float32)[:, None, None]
        lasting = np.broadcast_to(scores, (*drawdown.departures.shape[:2], 1))
        self._departures = self._responses.tensor(np.concatenate([drawdown.departures, lasting], axis=-1))
        members = self._departures.transpose(0, 1)
        self._covariances = members.mT @ members / max(len(self._departures), 1)
        self._unit_values, self._unit_means = _kept(self._values, 6), _kept(self._means, 16)
        # A map and its means ask for the same compaction, one after the other.
        self._terms, self._followed = lru_cache(16)(self._signed_terms), _kept(self._follow, 1)
        self._compaction = Compaction(
            drawdown.clay, prepared.elastic, study.timeline, self.schedule.first, self._responses.tensor
        )
        self._cautions = Cautions(self.schedule, drawdown, prepared.pumping_part, self.values)

    def cautions(self, changes: Sequence[Change], steps: int) -> list[str]:
        """What an answer over this many steps rests on: a sentence each."""
        terms = chain(*self._terms_to(changes, np.array([steps - 1])))
        return self._cautions.of(changes, steps, dict.fromkeys(pattern.places for _, pattern in terms))

    def pumping_part(self, wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(wells, steps) what all pumping does to the level, with no change: the pumping part of the simulation."""
        return self._prepared.pumping_part[np.ix_(steps, wells)].T.astype(float)

    def values(self, changes: Sequence[Change], wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """`effect(...).value`, without the cost of a band."""
        signed = self._terms_to(changes, steps)
        values, lifts = np.zeros((len(signed), len(wells), len(steps))), np.zeros((len(wells), len(steps)))
        for total, terms in zip(values, signed, strict=True):
            for amount, pattern in terms:
                total += amount * self._unit_values(pattern, steps, wells)
        for part, knots, own in self._lifts(signed, wells, steps, self.drawdown.clay.compacts):
            lifts[part] = self._compaction.at_steps(own[:, :1], knots, steps)[0]
        return np.where(self._answered(signed)[wells, None], compacted(values, lifts), np.nan)

    def effect(
        self, changes: Sequence[Change], wells: np.ndarray, steps: np.ndarray, confidence: float = CONFIDENCE
    ) -> Effect:
        """(wells, steps) arrays. Only what is asked for is evaluated."""
        signed = self._terms_to(changes, steps)
        values, variances = np.zeros((2, len(signed), len(wells), len(steps)))
        for sign, terms in enumerate(signed):
            for part, slopes in self._run(terms, wells, steps):
                variance = (self._covariances[wells[part]] @ slopes * slopes).sum(dim=1)
                values[sign, part], variances[sign, part] = (
                    torch.stack([slopes[:, 0], variance]).cpu().numpy()
                )
        variances += np.square(values * self._site_errors(signed)[:, wells, None])
        lifts = np.zeros((3, len(wells), len(steps)))
        for rows, knots, own in self._lifts(signed, wells, steps, self._may_compact):
            lifts[:, rows] = self._compaction.at_steps(own, knots, steps)
        drawdown = self._prepared.elastic[np.ix_(steps, wells)].T + values.sum(axis=0)
        effect = banded(
            values,
            variances,
            of_sites(signed),
            unseen_error(drawdown, self._seen[:, wells]),
            lifts,
            confidence,
        )
        return _where(self._answered(signed)[wells], effect)

    def mean_effect(self, changes: Sequence[Change], groups: Groups, steps: np.ndarray) -> Effect:
        """(groups, steps) mean over the wells with a number in each row of the mask."""
        signed = self._terms_to(changes, steps)
        counted = sparse.csr_array(
            sparse.csr_array(groups, dtype=np.float32).multiply(self._answered(signed))
        )
        counted.eliminate_zeros()
        sizes = np.diff(counted.indptr)
        values, variances = np.zeros((2, len(signed), len(sizes), len(steps)))
        for sign, terms in enumerate(signed):
            parts = [
                amount * self._unit_means(pattern, steps, counted.indices, sizes) for amount, pattern in terms
            ]
            members = torch.stack(parts).sum(dim=0).cpu().numpy()
            values[sign], variances[sign] = members[0], np.square(members[1:]).mean(axis=0)
        means = sparse.csc_array(counted.multiply(1 / sizes.clip(1)[:, None].astype(np.float32)))
        variances += np.square(values * (means @ self._site_errors(signed).T).T[..., None])
        lifts, wells = np.zeros((3, len(sizes), len(steps))), np.unique(counted.indices)
        for part, knots, own in self._lifts(signed, wells, steps, self._may_compact):
            in_groups = own.reshape(-1, len(part)) @ means[:, wells[part]].T
            lifts += self._compaction.at_steps(in_groups.reshape(len(knots), 3, -1), knots, steps)
        drawdown = means @ self._prepared.elastic[steps].T + values.sum(axis=0)
        unseen = unseen_error(drawdown, (means @ self._seen.T).T)
        return _where(sizes > 0, banded(values, variances, of_sites(signed), unseen, lifts, CONFIDENCE))

    def zone_rises(
        self, wells: np.ndarray, steps: np.ndarray, course: np.ndarray | None = None
    ) -> sparse.csr_array:
        """(wells, zones) metres that each well has risen at its own step if one zone alone stops extracting, without
        compaction. `course` is the share of that stop in each step after the record; its last value holds on."""
        schedule, groups = self.schedule, self.schedule.groups
        after = np.arange(max(steps.max(initial=0) + 1 - schedule.record, 1))
        stopped = np.ones(len(after)) if course is None else np.asarray(course).take(after, mode="clip")
        if not stopped.any():
            return sparse.csr_array((len(wells), len(schedule.zones)))
        pattern = Pattern.of(Places(), np.ones(len(groups)), np.pad(stopped, (schedule.record, 0)))
        places = np.arange(len(groups)), schedule.zones.get_indexer(groups["zone"])
        signs = -groups["sign"].to_numpy(float).clip(0)
        zones = sparse.csr_array((signs, places), (len(groups), len(schedule.zones)))
        parts = self._responses.blocks(len(wells), self._prepared.recent.shape[1])
        rises = [self._responses.by_group(pattern, wells[part], steps[part]) @ zones for part in parts]
        return sparse.vstack([zones[:0], *rises], format="csr")

    def _terms_to(self, changes: Sequence[Change], steps: np.ndarray) -> list[Terms]:
        return self._terms(tuple(changes), self._horizon(steps))

    def _horizon(self, steps: np.ndarray) -> int:
        """A whole number of years past the record, so that the dates of one scenario share their patterns."""
        record, per_year = self.schedule.record, self.study.timeline.per_year
        return int(record - per_year * ((record - 1 - steps.max(initial=record - 1)) // per_year))

    def _signed_terms(self, changes: tuple[Change, ...], steps: int) -> list[Terms]:
        amounts = self.schedule.amounts(changes, steps)
        if self.refusal:
            return []
        for places in filter(lambda places: places.sites, amounts):
            check_sites(self.schedule, self.drawdown.rings, places)
        return signed_terms(amounts)

    def _answered(self, signed: list[Terms]) -> np.ndarray:
        """(wells,) which get a number: a new site's effect takes a position too."""
        if of_sites(signed).any():
            return self.numbered & self.study.wells["lon"].notna().to_numpy()
        return self.numbered

    def _site_errors(self, signed: list[Terms]) -> np.ndarray:
        """(parts, wells) spread that each part's logarithm has for being that of new sites."""
        errors, water_table = np.zeros((len(signed), len(self.numbered))), self.drawdown.water_table
        for error, terms in zip(errors, signed, strict=True):
            if terms[0][1].places.sites:
                tapped = [
                    site[-1]
                    for _, pattern in terms
                    for site, share in zip(pattern.places.sites, pattern.shares, strict=True)
                    if share
                ]
                passes = water_table | np.isin(aquifer_of(self.study)[water_table], tapped).any()
                error[:] = np.where(passes, WATER_TABLE_SITE_ERROR, SITE_ERROR)
        return errors

    @cached_property
    def _seen(self) -> np.ndarray:
        """(2, wells) the least and the most elastic effect of pumping on record."""
        recorded = self._prepared.elastic[self.schedule.first : self.schedule.record]
        return np.array([recorded.min(axis=0), recorded.max(axis=0)])

    @cached_property
    def _may_compact(self) -> np.ndarray:
        return self.drawdown.clay.ratios.max(axis=1) > 0

    def _lifts(
        self, signed: list[Terms], wells: np.ndarray, steps: np.ndarray, soft: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Blocks of positions in `wells` of those that are `soft`, each with some knots and its
        `Compaction.lifts` at them. Those depend on the whole course of the change, not only on these steps."""
        terms, rows = list(chain(*signed)), np.flatnonzero((soft & self.numbered)[wells])
        if not terms or not len(rows) or not len(steps):
            return
        knots = self._compaction.knots(min(pattern.start for _, pattern in terms), self._horizon(steps))
        every = np.flatnonzero(soft & self.numbered)
        if MAP_SHARE * len(every) <= len(rows) and len(every) * len(knots) <= COMPACTION_VALUES:
            lifts = self._followed(tuple(terms), knots, every)
            yield (
                rows,
                knots,
                lifts if np.array_equal(every, wells[rows]) else lifts[..., every.searchsorted(wells[rows])],
            )
            return
        for part in np.array_split(rows, len(rows) * len(knots) // COMPACTION_VALUES + 1):
            yield part, knots, self._followed(tuple(terms), knots, wells[part])

    def _follow(
        self, terms: tuple[tuple[float, Pattern], ...], knots: np.ndarray, wells: np.ndarray
    ) -> np.ndarray:
        courses = [amount * self._unit_values(pattern, knots, wells) for amount, pattern in terms]
        return self._compaction.lifts(sum(courses[1:], courses[0]), wells, knots)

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
        self, terms: Terms, wells: np.ndarray, steps: np.ndarray, band: bool = True
    ) -> Iterator[tuple[slice, torch.Tensor]]:
        """Blocks of (wells, parameters, steps): the effect, and then its derivatives by the other parameters."""
        if not len(wells) or not len(steps):
            return
        responses, parameters = self._responses, self._departures.shape[-1] if band else 1
        if len(steps) == 1 and len(wells) >= MAP_SHARE * len(self.numbered):
            parts = [amount * responses.at(pattern, int(steps[0]), parameters) for amount, pattern in terms]
            slopes = torch.stack(parts).sum(dim=0)[wells]
            yield from ((part, slopes[part]) for part in responses.blocks(len(wells), len(self._departures)))
            return
        for part in responses.blocks(
            len(wells), steps.max() + 1 - min(pattern.start for _, pattern in terms)
        ):
            parts = [
                amount * responses.through(pattern, wells[part], steps, parameters)
                for amount, pattern in terms
            ]
            slopes = torch.stack(parts).sum(dim=0)
            # Once an effect has faded, what is left of the running sums is rounding, of either sign.
            slopes[:, 0] *= slopes[:, 0] * terms[0][0] < 0
            yield part, slopes


def _kept(run: Callable[..., Answer], size: int) -> Callable[..., Answer]:
    """`run(pattern, steps, *arrays)`, remembering its latest courses through time. They are dear to run, and
    are exactly in proportion to a pattern's share. A single date, as on the map, is run every time."""
    remembered = lru_cache(size)(lambda pattern, *lists: run(pattern, *(np.array(one, int) for one in lists)))

    def answer(pattern: Hashable, *arrays: np.ndarray) -> Answer:
        if len(arrays[0]) == 1:
            return run(pattern, *arrays)
        return remembered(pattern, *(tuple(array.tolist()) for array in arrays))

    return answer


def _where(rows: np.ndarray, effect: Effect) -> Effect:
    return Effect(
        *(np.where(rows[:, None], part, np.nan) for part in (effect.value, effect.low, effect.high))
    )
