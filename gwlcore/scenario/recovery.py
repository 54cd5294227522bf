"""How much rain would bring a well, or a group of wells, to normal by a date, and how often that much has fallen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.errors import UnsupportedError
from gwlcore.evaluation.status import PERCENTILES, Reference
from gwlcore.forcing.forcing import MOST_RAIN_PCT
from gwlcore.forcing.record import RAIN
from gwlcore.scenario.baseline import Baseline
from gwlcore.scenario.scenario import Scenario

SHARES = np.array([0, 30, 60, 80, 100, 120, 140, 170, 200, 250, MOST_RAIN_PCT])
"""Per cent of the rain ahead. The model is run for each, and the answer lies between two of them."""
LOW_PERCENTILE = PERCENTILES[1]
"""Below this percentile of its record a well is low. So a group is normal with that per cent of its wells low."""
MOST_WELLS = 400
"""Of a larger group, an even sample of this size tells the share that is low to about two in a hundred."""


@dataclass(frozen=True)
class Recovery:
    date: pd.Timestamp
    wells: np.ndarray
    """The rows that are judged: those with a response to rain, and five years of that season."""
    rain_mm: np.ndarray
    """(shares,) in all, from the map's date to `date`."""
    usual_mm: float
    levels: np.ndarray
    """(wells, shares) the median level with that rain."""
    limits: np.ndarray
    """(wells,) the lowest level that is normal at `date`."""
    past_mm: pd.Series
    """By year: what fell at this time of it."""

    @property
    def needed_mm(self) -> float:
        """The least rain with which the wells are as likely as not to be normal: 0 if they would be without any,
        and infinite if the most that was tried is too little."""
        each = np.sort(
            [self._crossing(levels - limit) for levels, limit in zip(self.levels, self.limits, strict=True)]
        )
        return float(each[len(each) - 1 - len(each) * LOW_PERCENTILE // 100])

    @property
    def years_with_enough(self) -> int:
        return int((self.past_mm >= self.needed_mm).sum())

    def table(self) -> pd.DataFrame:
        """A row per amount of rain: for one well its `level_m`, and for several the `low_pct` of them."""
        if len(self.wells) == 1:
            outcome = {"level_m": self.levels[0], "normal_from_m": self.limits[0]}
        else:
            outcome = {"low_pct": 100 * (self.levels < self.limits[:, None]).mean(axis=0)}
        return pd.DataFrame({"rain_pct": SHARES, "rain_mm": self.rain_mm, **outcome})

    def _crossing(self, above: np.ndarray) -> float:
        if above[0] >= 0 or above[-1] < 0:
            return 0.0 if above[0] >= 0 else np.inf
        enough = int((above >= 0).argmax())
        return float(np.interp(0, above[enough - 1 : enough + 1], self.rain_mm[enough - 1 : enough + 1]))


def recovery(baseline: Baseline, wells: np.ndarray, lead: int) -> Recovery:
    """For these rows of the study, `lead` steps after the map's date. Pumping is as in the outlook."""
    study, step = baseline.study, np.array([baseline.origin + lead])
    years = max(-((len(study.timeline) - 1 - step[0]) // study.timeline.per_year), 1)
    forcing = baseline.forcing(Scenario(years=int(years)))
    forcing.with_rain(0)
    date = forcing.dates[lead - 1]
    lately = study.latest[wells] > baseline.origin - study.timeline.per_year
    wells = wells[lately & (baseline.weather_reasons[wells] == "")]
    wells = wells[:: -(-len(wells) // MOST_WELLS) or 1]
    limits = Reference.of(study, wells, (LOW_PERCENTILE,)).limits[:, date.month - 1, 0]
    if not np.isfinite(limits).any():
        raise UnsupportedError(
            "What rain would bring back normal levels takes a well that has been read within the year, has five "
            "years of that season, and shows a response to rain."
        )
    wells, limits = wells[np.isfinite(limits)], limits[np.isfinite(limits)]
    levels = [
        baseline.future.under(forcing.with_rain(share), np.array([lead]), wells).level[:, 0]
        for share in SHARES
    ]
    fallen = forcing.traces(wells, np.arange(lead))[RAIN][:, :, -1].sum(axis=0)
    usual = float(np.median(np.nanmean(fallen, axis=0)))
    past = forcing.past_rain(lead, wells)
    return Recovery(date, wells, usual * SHARES / 100, usual, np.column_stack(levels), limits, past)
