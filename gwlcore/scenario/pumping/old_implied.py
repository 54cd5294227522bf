"""What a scenario does to each zone's pumping."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.hydrology.drawdown.history import LATER_YEARS, running_sums
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.study import Study

MOST_DIVERSION_PCT = 200
MOST_PUMPING_PCT = 1000
MOST_YEARS = LATER_YEARS
EXTREME_MULTIPLIER = 6
WHOLE_STUDY, NO_ZONE = "Whole study", "Outside the zones"


def zone_labels(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """The zone of each well and of each pump. Unless some pump has one, the study is one zone."""
    assert study.pumping is not None
    wells, pumps = (table["zone"].to_numpy(object) for table in (study.wells, study.pumping.pumps))
    if (pumps == "").all():
        return np.full(len(wells), WHOLE_STUDY, object), np.full(len(pumps), WHOLE_STUDY, object)
    return np.where(wells == "", NO_ZONE, wells), np.where(pumps == "", NO_ZONE, pumps)


def calendar_years(study: Study, steps: int) -> np.ndarray:
    """The year that holds the middle of each step."""
    timeline = study.timeline.resized(steps)
    return (timeline.edges[:-1] + timeline.days // 2).astype("datetime64[Y]").astype(int) + 1970


def diversion_multipliers(study: Study, diversion: float, years: np.ndarray) -> np.ndarray:
    """What pumping is multiplied by in these years. Years after the supply table repeat its last one."""
    if diversion == 100:
        return np.ones(len(years))
    if study.supply is None or study.supply.empty:
        raise UnsupportedError(
            "The study has no supply table, so it has no diversion to change. Add one, or use --pumping."
        )
    supply = study.supply.reindex(np.minimum(years, study.supply.index.max()))
    replaced = (supply["diverted_m3"] / supply["extraction_m3"].where(supply["extraction_m3"] > 0)).fillna(0)
    return np.maximum(1 + (1 - diversion / 100) * replaced.to_numpy(float), 0)


def zone_multipliers(study: Study, scenario: Scenario, zones: pd.Index) -> np.ndarray:
    """(zones, steps) what each zone's pumping is multiplied by, to the end of the scenario."""
    planned = dict(scenario.plan)
    for name in (*scenario.zones, *planned):
        if name not in zones:
            raise InputError(f"The study has no zone {name!r}. It has {', '.join(zones[:20])}.")
    record = len(study.timeline)
    years = calendar_years(study, record + scenario.years * study.timeline.per_year)
    scaled = diversion_multipliers(study, scenario.diversion, years) * scenario.pumping / 100
    multipliers = np.where(zones.isin(scenario.zones or zones)[:, None], scaled, 1.0)
    multipliers[:, record:] *= np.array([planned.get(name, 100) / 100 for name in zones])[:, None]
    return multipliers


@dataclass(frozen=True)
class Implied:
    """What a scenario's settings come to."""

    by_year: pd.DataFrame
    """Indexed by `year`: `multiplier` of the affected zones' pumping, and their `baseline` and `scenario`
    pumping per day, in the study's unit."""
    extreme: bool
    extrapolation: bool
    """Whether some zone's pumping leaves the range of its recorded years."""
    notes: tuple[str, ...]
    """Sentences for the user, the multiplier first."""


def implied(study: Study, scenario: Scenario, multipliers: np.ndarray, rates: np.ndarray) -> Implied:
    """`multipliers` and `rates` are (zones, steps)."""
    assert study.pumping is not None
    first, per_year = study.pumping.first, study.timeline.per_year
    years = calendar_years(study, rates.shape[1])[first:]
    affected = (multipliers != 1).any(axis=1) | (multipliers == 1).all()
    before, after = rates[affected, first:], (rates * multipliers)[affected, first:]
    by_year = pd.DataFrame({"baseline": before.sum(axis=0), "scenario": after.sum(axis=0)})
    by_year = by_year.groupby(pd.Index(years, name="year")).mean()
    by_year["multiplier"] = (by_year["scenario"] / by_year["baseline"]).fillna(1)
    low, high = by_year["multiplier"].min(), by_year["multiplier"].max()
    span = f"{low:.3g}" if f"{low:.3g}" == f"{high:.3g}" else f"{low:.3g} to {high:.3g}"
    notes = [f"This setting multiplies pumping by {span}."]
    extreme = bool(high > EXTREME_MULTIPLIER)
    if extreme:
        cause = (
            "that the supply table's diversion really replaces pumping" if scenario.diversion < 100 else "it"
        )
        notes.append(f"That multiplier is extreme. Check {cause} before relying on the result.")
    seen, asked = (sums[:, per_year:] - sums[:, :-per_year] for sums in map(running_sums, (before, after)))
    extrapolation = bool(
        seen.size
        and (
            (asked.max(axis=1) > 1.02 * seen.max(axis=1)) | (asked.min(axis=1) < 0.98 * seen.min(axis=1))
        ).any()
    )
    if extrapolation:
        notes.append("This is an extrapolation: it goes beyond the yearly pumping ever recorded.")
    if scenario.diversion != 100 and study.supply is not None:
        notes += _supply_notes(study.supply, np.unique(years))
    if scenario.years:
        notes.append("Past the record, the baseline repeats the last year's pumping and supply.")
    return Implied(by_year, extreme, extrapolation, tuple(notes))


def _supply_notes(supply: pd.DataFrame, years: np.ndarray) -> list[str]:
    first, last = supply.index.min(), supply.index.max()
    usable = supply.index[(supply["extraction_m3"] > 0) & supply["diverted_m3"].notna()]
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
