"""What the answer to a change in pumping rests on, and the changes that the record cannot answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.pumping import WHOLE_RECORD, Change
from gwlcore.forcing.schedule import Places, Schedule
from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.hydrology.drawdown.rings import Rings
from gwlcore.study.positions import Plane
from gwlcore.study.words import counted, named

NOTABLE_M = 0.1
"""A fall below the lowest past head that is worth a remark."""
UNEXPLAINED_M = 10
"""Depth below both the sea and the ground at which no aquifer stands by nature, outside a few desert basins."""
SAMPLED_WELLS = 200


def check_sites(schedule: Schedule, rings: Rings, places: Places) -> None:
    """Refuse a new site about which the record says nothing."""
    if len(rings.radii) == 1:
        raise UnsupportedError(
            "The effect of a new site depends on distance, which the record cannot show without positions. Give "
            "lon and lat for the wells and the pumps."
        )
    sites, pumped = schedule.table(places), sorted(set(schedule.groups["aquifer"]))
    if "" not in pumped and len(others := sites["aquifer"][~sites["aquifer"].isin(pumped)]):
        raise UnsupportedError(
            f"No recorded pump draws on the {others.iloc[0]} aquifer, so the record cannot show what a site there "
            f"would do. It can for {named(pumped)}."
        )
    apart = _nearest_well_m(schedule, sites)
    if apart.max() > rings.radii[-1]:
        site = sites.iloc[apart.argmax()]
        raise InputError(
            f"The site at lon {site['lon']:g}, lat {site['lat']:g} is {apart.max() / 1000:,.0f} km from the nearest "
            "well, further than the study reaches. Check that lon and lat are not swapped."
        )


@dataclass
class Cautions:
    schedule: Schedule
    drawdown: Drawdown
    pumping_part: np.ndarray
    """(steps, wells) what all pumping does to the level, with no change."""
    values: Callable[[Sequence[Change], np.ndarray, np.ndarray], np.ndarray]
    """Gives the effect of some changes on some wells at some steps."""

    def of(self, changes: Sequence[Change], steps: int, changed: Collection[Places]) -> list[str]:
        """A sentence each, for an answer that runs over this many steps and moves pumping at the `changed` places."""
        said = _idle(self.schedule, changes, steps)
        if not changed:
            return said
        for places in changed:
            said += self._sites(places) if places.sites else []
        if together := (self.drawdown.water_table & self.drawdown.responds).sum():
            said.append(
                f"{counted(together, 'well')} in a water table show pumping only together, under a larger swing from "
                "the weather. Their bands are wide, and their mean is surer than any one of them."
            )
        return said + self._new_lows(changes, steps) + self._unrecorded_pumping

    def _sites(self, places: Places) -> list[str]:
        schedule, said, nearest = self.schedule, [], self.drawdown.rings.radii[0]
        if _nearest_well_m(schedule, schedule.table(places)).min() < nearest:
            said.append(
                f"A new site is within {nearest:,.0f} m of a well, nearer than the recorded pumps are. It is taken "
                "to be that far away, so its effect on that well is understated."
            )
        if set(schedule.groups["aquifer"]) == {""} and len(schedule.aquifers) > 1:
            said.append(
                "The recorded pumps name no aquifer, so a new site is taken to draw on the one that they do."
            )
        if unplaced := (self.drawdown.responds & self.schedule.study.wells["lon"].isna().to_numpy()).sum():
            said.append(
                f"Without a position, {counted(unplaced, 'well')} cannot be told the effect of a new site."
            )
        return said

    def _new_lows(self, changes: Sequence[Change], steps: int) -> list[str]:
        """Judged in the scenario's last year."""
        clay = self.drawdown.clay
        wells = np.flatnonzero(self.drawdown.responds & (clay.ratios[:, -1] > 0))
        year = np.unique(
            np.linspace(max(steps - self.schedule.study.timeline.per_year, 0), steps - 1, 6).astype(int)
        )
        lowest = (self.pumping_part[np.ix_(year, wells)].T + self.values(changes, wells, year)).min(axis=1)
        below = wells[lowest < self._lowest_on_record[wells] - NOTABLE_M]
        shown, said = clay.compacts[below].sum(), []
        if shown:
            said.append(
                f"At {counted(shown, 'well')} pumping takes the head below its lowest on record. The record shows that "
                "clays then compact, which slows the fall but lowers the land for good. The answer includes that water."
            )
        if unseen := len(below) - shown:
            said.append(
                f"At {counted(unseen, 'well')} pumping takes the head below its lowest on record. If clays compact "
                "there, which the record does not show, the fall is smaller and the land sinks. The band allows "
                "for that."
            )
        return said

    @cached_property
    def _unrecorded_pumping(self) -> list[str]:
        """A remark if levels would lie far below the sea even with every recorded pump stopped."""
        study, schedule = self.schedule.study, self.schedule
        ground = study.wells.reindex(columns=["ground_elevation_m"]).iloc[:, 0].to_numpy(float)
        # Only a ground elevation shows that levels are heights above the sea.
        wells = np.flatnonzero(self.drawdown.responds & np.isfinite(ground))
        wells, steps = wells[:: len(wells) // SAMPLED_WELLS + 1], np.arange(schedule.first, schedule.record)
        if not len(wells):
            return []
        stopped = study.observed[np.ix_(wells, steps)]
        stopped = stopped + self.values([Change(start=WHOLE_RECORD, pumping_pct=0)], wells, steps)
        yearly = pd.DataFrame(stopped.T).groupby(study.dates.year[steps]).mean()
        yearly = yearly[yearly.count(axis=1) >= len(wells) / 3]
        levels = yearly.median(axis=1)
        if levels.empty or levels.min() > min(np.median(ground[wells]), 0) - UNEXPLAINED_M:
            return []
        return [
            f"Even with every recorded pump stopped, the typical level in {levels.idxmin()} would be "
            f"{-levels.min():.0f} m below the sea. That points to pumping that is not in the table or came before it, "
            "which no scenario here changes."
        ]

    @cached_property
    def _lowest_on_record(self) -> np.ndarray:
        return self.pumping_part[self.schedule.first : self.schedule.record].min(axis=0)


def _idle(schedule: Schedule, changes: Sequence[Change], steps: int) -> list[str]:
    """Changes that are not made, or not from the date that they name."""
    edges, said = schedule.study.timeline.resized(steps).edges, []
    starts = [np.datetime64(change.start or edges[schedule.record], "D") for change in changes]
    if late := [change for change, start in zip(changes, starts, strict=True) if start >= edges[-1]]:
        said.append(
            f"Nothing comes of {counted(len(late), 'change')} ({late[0].describe()}) by the last date shown. "
            "Carry the scenario on for more years."
        )
    if any(np.datetime64(WHOLE_RECORD) < start < edges[schedule.first] for start in starts):
        said.append(f"Pumping is recorded from {edges[schedule.first]}, so no change begins before that.")
    return said


def _nearest_well_m(schedule: Schedule, sites: pd.DataFrame) -> np.ndarray:
    plane = Plane(schedule.study.wells)
    wells = plane.metres(schedule.study.wells)
    return KDTree(wells[np.isfinite(wells[:, 0])]).query(np.nan_to_num(plane.metres(sites), nan=1e8))[0]
