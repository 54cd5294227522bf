"""The published what-if, for comparison: the stack run forward on its own lag, with and without the change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from gwlcore.forcing.pumping import Change
from gwlcore.forcing.schedule import Schedule
from gwlcore.scenario.effect import CONFIDENCE, Effect, Groups
from gwlcore.study.study import Study

WHY_DIFFERENT = (
    "The stack leans on last year's level and cannot reach beyond the pumping it has seen, so it can fit levels "
    "well and still miss much of the effect. Its answer has no band, and is for comparison only."
)
IMPOSSIBLE = (
    "The stack's answer is physically impossible: it has {} levels. It has learned a coincidence in the record, "
    "and must not be used."
)
NOTICEABLE_M = 0.01


class StackEffects:
    """It answers the calls of `PumpingEffects` that a `WhatIf` makes."""

    def __init__(
        self, study: Study, rerun: Callable[[Study, np.ndarray], np.ndarray], refusal: str = ""
    ) -> None:
        self.study, self.schedule, self.refusal = study, Schedule(study), refusal
        self.reasons = pd.Series(refusal, study.wells.index, str)
        self.numbered = (study.wells["excluded"] == "").to_numpy() & (not refusal)
        self._rerun, self._levels = rerun, lru_cache(4)(self._simulated)

    def values(self, changes: Sequence[Change], wells: np.ndarray, steps: np.ndarray) -> np.ndarray:
        length = max(steps.max(initial=0) + 1, self.schedule.record)
        values = (self._levels(tuple(changes), length) - self._levels((), length))[np.ix_(wells, steps)]
        return np.where(self.numbered[wells, None], values, np.nan)

    def effect(
        self, changes: Sequence[Change], wells: np.ndarray, steps: np.ndarray, confidence: float = CONFIDENCE
    ) -> Effect:
        values = self.values(changes, wells, steps)
        return Effect(values, values * np.nan, values * np.nan)

    def mean_effect(self, changes: Sequence[Change], groups: Groups, steps: np.ndarray) -> Effect:
        values = self.values(changes, np.arange(len(self.numbered)), steps)
        counts = sparse.csr_array(groups) @ np.isfinite(values).astype(float)
        mean = sparse.csr_array(groups) @ np.nan_to_num(values) / np.where(counts, counts, np.nan)
        return Effect(mean, mean * np.nan, mean * np.nan)

    def cautions(self, changes: Sequence[Change], steps: int) -> list[str]:
        before, after = self.schedule.volumes(changes, steps)
        added = (after - before).to_numpy()
        mean = self.mean_effect(changes, self.numbered[None], np.arange(steps)).value[0]
        return [*filter(None, [impossibility(added, mean)]), WHY_DIFFERENT]

    def _simulated(self, changes: tuple[Change, ...], steps: int) -> np.ndarray:
        study = self.schedule.edited(changes, steps)
        levels = np.full(study.observed.shape, np.nan)
        levels[study.modelled] = self._rerun(study, study.modelled)
        return levels


def impossibility(added: np.ndarray, effect: np.ndarray) -> str:
    """A sentence if the pumping that is `added` has one sign, and the mean `effect` has that sign too, on the
    whole or at its end. Otherwise ""."""
    effect, more, less = effect[np.isfinite(effect)], (added > 0).any(), (added < 0).any()
    if more == less or not len(effect):
        return ""
    sign = 1 if more else -1
    wrong = max(sign * effect.mean(), sign * effect[-1]) > NOTICEABLE_M
    return IMPOSSIBLE.format("more pumping raise" if more else "less pumping lower") * bool(wrong)
