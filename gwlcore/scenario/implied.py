"""What a scenario's edits of pumping come to, in volumes and in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.forcing.pumping import Change
from gwlcore.forcing.schedule import Schedule, calendar_years
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.study import Study

EXTREME_MULTIPLIER = 6
"""A supply table whose diversion is five times its extraction is more likely in the wrong unit than true."""
SEEN_MARGIN = 0.02
"""A year's pumping within this share of the recorded range is no extrapolation: a leap day alone adds 0.3%."""


@dataclass(frozen=True)
class Implied:
    multipliers: pd.Series
    """By year: what the pumping of the affected zones is multiplied by."""
    extreme: bool
    extrapolation: bool
    """Whether some zone's pumping leaves the range of its recorded years."""
    notes: tuple[str, ...]
    """Sentences for the user."""


def implied(schedule: Schedule, scenario: Scenario) -> Implied:
    study, first, per_year = schedule.study, schedule.first, schedule.study.timeline.per_year
    changes, steps = scenario.pumping_changes(study.timeline), schedule.record + scenario.years * per_year
    days, years = study.timeline.resized(steps).days[first:], calendar_years(study, steps)[first:]
    before, after = (volumes.to_numpy()[:, first:] / days for volumes in schedule.volumes(changes, steps))
    if (affected := (before != after).any(axis=1)).any():
        before, after = before[affected], after[affected]
    places = years - years[0]
    recorded, changed = (np.bincount(places, rates.sum(axis=0)) for rates in (before, after))
    yearly = np.divide(changed, recorded, out=np.ones(len(changed)), where=recorded > 0)

    notes = []
    extreme = scenario.backdated and bool(yearly.max() > EXTREME_MULTIPLIER)
    if scenario.diversion != 100 or extreme:
        low, high = (f"{value:.3g}" for value in (yearly.min(), yearly.max()))
        notes.append(f"This setting multiplies pumping by {low if low == high else f'{low} to {high}'}.")
    if extreme:
        cause = (
            "that the supply table's diversion really replaces pumping" if scenario.diversion < 100 else "it"
        )
        notes.append(f"That multiplier is extreme. Check {cause} before relying on the result.")
    if extrapolation := _leaves_the_record(before, after, per_year):
        notes.append("This is an extrapolation: it goes beyond the yearly pumping ever recorded.")
    if study.supply is not None and any(change.diversion_pct is not None for change in changes):
        notes += _supply_notes(study.supply, np.unique(years))
    if changes and not affected.any():
        notes.append(
            "No pumping changes by the scenario's last date. Check the dates and places, or carry it further."
        )
    return Implied(pd.Series(yearly, np.unique(years)), extreme, extrapolation, tuple(notes))


def timing(study: Study, changes: Sequence[Change]) -> list[str]:
    """Whether the changes rewrite the past, or start now: a sentence, or none without changes."""
    if not changes:
        return []
    edges = study.timeline.edges
    first, now = edges[study.pumping.first if study.pumping else 0], edges[-1]
    supply, diverted = study.supply, first
    if supply is not None and (supply["diverted_m3"] > 0).any():
        diverted = max(first, np.datetime64(f"{(supply['diverted_m3'] > 0).idxmax()}-01-01"))
    starts = [
        max(np.datetime64(change.start or now), first if change.diversion_pct is None else diverted)
        for change in changes
    ]
    day = "{0.day} {0:%B %Y}".format(pd.Timestamp(min(starts)))
    one = len(set(starts)) == 1
    if min(starts) < now:
        return [f"The {'' if one else 'first '}change is backdated to {day}."]
    ends = ", where the record ends" * bool(min(starts) == now)
    return [f"The {'' if one else 'first '}change starts on {day}{ends}."]


def _leaves_the_record(before: np.ndarray, after: np.ndarray, per_year: int) -> bool:
    """Whether any of the (zones, steps) rates has a year outside the range of its unchanged ones."""
    if before.shape[1] < per_year:
        return False
    sums = (np.pad(rates, ((0, 0), (1, 0))).cumsum(axis=1) for rates in (before, after))
    seen, asked = (running[:, per_year:] - running[:, :-per_year] for running in sums)
    lowest, highest = seen.min(axis=1), seen.max(axis=1)
    above = asked.max(axis=1) > highest + SEEN_MARGIN * np.abs(highest)
    return bool((above | (asked.min(axis=1) < lowest - SEEN_MARGIN * np.abs(lowest))).any())


def _supply_notes(supply: pd.DataFrame, years: np.ndarray) -> list[str]:
    first, last = supply.index.min(), supply.index.max()
    usable = supply.index[
        (supply["extraction_m3"].to_numpy() > 0) & pd.notna(supply["diverted_m3"].to_numpy())
    ]
    gaps = np.setdiff1d(years[(years >= first) & (years <= last)], usable)
    notes = []
    if len(gaps):
        listed = ", ".join(map(str, gaps))
        notes.append(
            f"The supply table lacks extraction or diversion for {listed}; pumping then is unchanged."
        )
    if years.min() < first:
        notes.append(f"The supply table begins in {first}; earlier years are taken to have had no diversion.")
    if years.max() > last:
        notes.append(f"The supply table ends in {last}; later years repeat its share of diverted water.")
    return notes
