"""The default what-if, for a `Scenario`."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.run.storage.prepared import Prepared
from gwlcore.scenario.pumping.effects import PumpingEffects
from gwlcore.scenario.pumping.old_whatif import CONFIDENCE, Effect, Groups, Rows, WhatIf
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.study import Study


class ResponseWhatIf(WhatIf):
    def __init__(
        self, study: Study, drawdown: Drawdown, device: str = "auto", prepared: Prepared | None = None
    ) -> None:
        self._prepared = prepared or Prepared.of(study, drawdown)
        self.pumping = PumpingEffects(study, drawdown, device, self._prepared)
        super().__init__(study, self.pumping.reasons.to_numpy(), drawdown.refusal)
        self.drawdown, self.device = drawdown, self.pumping.device

    def baseline(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        rows, columns = self._indices(years, wells, steps)
        return self._prepared.level[np.ix_(columns, rows)].T

    def baseline_spread(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        """(wells, steps) standard deviation of the baseline: zero until a well's latest reading."""
        rows, columns = self._indices(years, wells, steps)
        return self._prepared.spread[np.ix_(columns, rows)].T.astype(float)

    def members(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        return self.baseline(years, wells, steps)[:, None]

    def baseline_error(self, years: int = 0, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        return self.baseline_spread(years, wells, steps)

    def values(self, scenario: Scenario, wells: Rows = None, steps: Rows = None) -> np.ndarray:
        return self.pumping.values(
            scenario.pumping_changes(self.study.timeline), *self._indices(scenario.years, wells, steps)
        )

    def effect(
        self, scenario: Scenario, wells: Rows = None, steps: Rows = None, confidence: float = CONFIDENCE
    ) -> Effect:
        rows, columns = self._indices(scenario.years, wells, steps)
        return Effect(
            **vars(
                self.pumping.effect(scenario.pumping_changes(self.study.timeline), rows, columns, confidence)
            )
        )

    def mean_effect(self, scenario: Scenario, groups: Groups, steps: Rows = None) -> Effect:
        columns = self._indices(scenario.years, None, steps)[1]
        return Effect(
            **vars(self.pumping.mean_effect(scenario.pumping_changes(self.study.timeline), groups, columns))
        )

    def zone_rises(self, years: int, wells: np.ndarray, steps: np.ndarray) -> sparse.csr_array:
        return self.pumping.zone_rises(wells, steps)
