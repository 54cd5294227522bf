"""The supply table month by month, and what a scenario does to its extraction."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.errors import UnsupportedError
from gwlcore.forcing.pumping import Change
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline

YEAR_DAYS = 365.25


def has_supply(study: Study) -> bool:
    return study.supply is not None and bool((study.supply["extraction_m3"] > 0).any())


class Supply:
    """Rates are in m³ a year, even through each year. Months run from January of the table's first year.
    Years that it skips are interpolated, and later ones repeat its last."""

    def __init__(self, study: Study) -> None:
        if study.supply is None or not has_supply(study):
            raise UnsupportedError(
                "A what-if needs pumping records, or else a supply table with each year's extraction."
            )
        self.study = study
        self.table = study.supply[study.supply["extraction_m3"] > 0]
        self.first_year, self.last_year = int(self.table.index[0]), int(self.table.index[-1])

    def timeline(self, years: int = 0) -> Timeline:
        """The study's own, carried on for these years."""
        return self.study.timeline.resized(len(self.study.timeline) + years * self.study.timeline.per_year)

    def months(self, years: int = 0) -> Timeline:
        """To the end of the year in which that timeline ends."""
        last = max(pd.Timestamp(self.timeline(years).edges[-1] - 1).year, self.first_year)
        return Timeline("month", f"{self.first_year}-01-01", 12 * (last + 1 - self.first_year))

    def rates(self, column: str, years: int = 0) -> np.ndarray:
        return np.interp(self.months(years).dates.year, self.table.index, self.table[column])

    def extraction(self, scenario: Scenario) -> np.ndarray:
        """Monthly rates under the scenario. Percentages multiply and rates add, as they do for recorded pumps."""
        recorded, diverted = (self.rates(name, scenario.years) for name in ("extraction_m3", "diverted_m3"))
        months = self.months(scenario.years)
        multiplier, added = np.ones(len(months)), np.zeros(len(months))
        for change in _changes(scenario, self.study.timeline):
            held = self._in_force(change, months)
            if change.pumping_pct is not None:
                multiplier *= 1 + held * (change.pumping_pct / 100 - 1)
            elif change.diversion_pct is not None:
                multiplier *= 1 + held * np.maximum(
                    (1 - change.diversion_pct / 100) * diverted / recorded, -1
                )
            else:
                added += held * (change.rate_m3_day or 0) * YEAR_DAYS
        return recorded * multiplier + added

    def change_so_far(self, scenario: Scenario) -> np.ndarray:
        """(steps + 1,) m³ more that are pumped up to each edge of the scenario's timeline."""
        more = (self.extraction(scenario) - self.rates("extraction_m3", scenario.years)) / 12
        wanted, known = (line(scenario.years).edges.astype(int) for line in (self.timeline, self.months))
        return np.interp(wanted, known, np.r_[0, more.cumsum()])

    def notes(self) -> list[str]:
        """Where the table's figures are assumed."""
        gaps = np.setdiff1d(np.arange(self.first_year, self.last_year), self.table.index)
        notes = {
            f"The supply table lacks {', '.join(map(str, gaps))}, which is interpolated.": len(gaps),
            f"The supply table ends in {self.last_year}; later years repeat it.": (
                self.last_year < self.study.dates[-1].year
            ),
            f"The supply table begins in {self.first_year}, so a diversion before then is left out.": (
                self.table["diverted_m3"].iloc[0] > 0
            ),
        }
        return [note for note, applies in notes.items() if applies]

    def _in_force(self, change: Change, months: Timeline) -> np.ndarray:
        """The share of each month's days on which the change holds."""
        start = np.datetime64(change.start) if change.start else self.study.timeline.edges[-1]
        end = np.datetime64(change.end) + 1 if change.end else months.edges[-1]
        days = np.diff(np.minimum(np.maximum(months.edges, start), end)).astype(int)
        return days / months.days * np.isin(months.dates.month, change.months or range(1, 13))


def _changes(scenario: Scenario, timeline: Timeline) -> tuple[Change, ...]:
    changes = scenario.pumping_changes(timeline)
    if any(change.zone or change.aquifer or change.pump_id or change.is_site for change in changes):
        raise UnsupportedError(
            "Yearly totals cannot tell what a change in one place does. That needs the pumps and pumping tables."
        )
    return changes
