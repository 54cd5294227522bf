"""The published what-if, for comparison: the stack run forward on its own lag, with and without the change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gwlcore.scenario.scenario import Scenario
from gwlcore.scenario.whatif import Effect, Rows, WhatIf
from gwlcore.study.study import Study

WHY_DIFFERENT = (
    "The stack leans on last year's level and cannot reach beyond the pumping it has seen, so it can fit levels "
    "well and still miss much of the effect. Its answer has no band, and is for comparison only."
)


class StackWhatIf(WhatIf):
    def __init__(
        self, study: Study, rerun: Callable[[Study, np.ndarray], np.ndarray], refusal: str = ""
    ) -> None:
        reasons = np.where(study.wells["excluded"] == "", refusal, "This well has too few readings.")
        super().__init__(study, reasons, refusal)
        self._rerun = rerun
        self._levels = lru_cache(4)(self._simulated)

    def baseline(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        return self._levels(Scenario(years=years))[np.ix_(*self._indices(years, wells, steps))]

    def effect(self, scenario: Scenario, wells: Rows = None, steps: Rows = None) -> Effect:
        rows, columns = self._indices(scenario.years, wells, steps)
        value = self._levels(scenario)[np.ix_(rows, columns)] - self.baseline(scenario.years, rows, columns)
        value[~self.numbered[rows]] = np.nan
        return Effect(value, value * np.nan, value * np.nan)

    def notes(self, scenario: Scenario) -> list[str]:
        return [*super().notes(scenario), WHY_DIFFERENT]

    def _simulated(self, scenario: Scenario) -> np.ndarray:
        study = self.study.resized(self.length(scenario.years))
        assert study.pumping is not None
        scaled = study.pumping.values * self.multipliers(scenario).astype(np.float32)[self.pump_zones]
        levels = np.full(study.observed.shape, np.nan)
        changed = replace(study, pumping=replace(study.pumping, values=scaled))
        levels[study.modelled] = self._rerun(changed, study.modelled)
        return levels
