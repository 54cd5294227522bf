"""Green, yellow and red: how low each well is likely to fall, against its thresholds."""

from __future__ import annotations

from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.evaluation.status import THRESHOLD_PERCENTILES, row_percentiles
from gwlcore.files.table import read_table
from gwlcore.scenario.planning.usual import usual_floors
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study
from gwlcore.study.tables.screening import LEVEL_LIMIT_M, read_numbers

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.engine import ResponseWhatIf

COLOURS = ("red", "yellow", "green", "grey")
"""Worst first; grey is not assessed."""
LEVELS, FLAGS, PERCENTILES, MEANS = (
    [f"{name}_{ending}" for name in THRESHOLD_PERCENTILES]
    for ending in ("level_m", "statistical", "percentile", "mean_m")
)
USUAL_CONFIDENCE = 0.9
STALE, NO_THRESHOLD = "This well has had no reading for a year.", "This well has no threshold."


class Levels(NamedTuple):
    expected: np.ndarray
    """(wells, judged steps)."""
    assured: np.ndarray
    """(wells, judged steps) level that is exceeded with the chosen confidence, in the record's range of weather."""
    mean: np.ndarray
    """(wells,) over those steps in normal weather, if a change in pumping does only what it is assured to do."""


def read_thresholds(path: Path, study: Study) -> pd.DataFrame:
    """`well_id` with `warning_level_m`, `critical_level_m` or both, as heads. Other wells get none.
    Where a level is left empty, `warning_percentile` or `critical_percentile` may set a statistical one."""
    columns = [*LEVELS, *PERCENTILES, "threshold_m"]
    table = read_table(path, ["well_id", *columns])
    given = [column for column in columns if column in table.cells]
    if "well_id" not in table.cells or not given or table.cells.empty:
        raise InputError(
            f"{path.name} needs rows with the columns well_id and {' or '.join(LEVELS)} (heads, in metres)."
        )
    ids = table.text("well_id").astype(str)
    numbers = pd.DataFrame({column: read_numbers(table, column) for column in given})
    values = numbers.reindex(columns=columns)
    values = values.fillna({LEVELS[0]: values.pop("threshold_m")})
    faults = {
        "is not in the study": ~ids.isin(study.wells.index),
        "is listed twice": ids.duplicated(),
        "has its critical level above its warning level": (values[LEVELS[1]] > values[LEVELS[0]])
        | (values[PERCENTILES[1]] > values[PERCENTILES[0]]),
        "has a code such as -9999 for a level": (values[LEVELS] < -LEVEL_LIMIT_M).any(axis=1),
        "has a percentile outside 0 to 100": ((values[PERCENTILES] - 50).abs() > 50).any(axis=1),
    }
    for column in given:
        faults[f"has a {column} that is not a number"] = table.text(column).notna() & ~np.isfinite(
            numbers[column]
        )
    for fault, lines in faults.items():
        if lines.any():
            line = lines.idxmax()
            raise InputError(
                f"{path.name}, line {line}: well {ids[line]!r} {fault}. Mend or remove that line."
            )
    return with_percentiles(values.set_axis(ids).reindex(study.wells.index), study)


def with_percentiles(thresholds: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A row per well of the study, whose empty `LEVELS` are filled in from its `PERCENTILES` and flagged."""
    levels, percentiles = (thresholds[names].to_numpy(float, copy=True) for names in (LEVELS, PERCENTILES))
    statistical = np.isnan(levels) & np.isfinite(percentiles)
    for wells in chunks(np.flatnonzero(statistical.any(axis=1)), len(study.timeline)):
        found = row_percentiles(study.observed[wells], np.nan_to_num(percentiles[wells]))
        levels[wells] = np.where(statistical[wells], found, levels[wells])
    # As in the study's own table, a statistical threshold gives way to a set one.
    levels = np.where(statistical & (levels[:, 1:] > levels[:, :1]), levels[:, ::-1], levels)
    table = thresholds.copy()
    table[LEVELS], table[FLAGS] = levels, statistical
    return table


def checked_confidence(confidence: float) -> float:
    """A probability, given as a fraction or in per cent."""
    share = round(confidence / 100, 12) if confidence > 1 else confidence
    if not 0.5 <= share <= 0.999:
        raise InputError(f"--confidence is {confidence:g}. Give 0.5 to 0.999, or 50 to 99.9 per cent.")
    return share


def judged_steps(whatif: ResponseWhatIf, years: int) -> np.ndarray:
    """The scenario's last year, which holds the seasonal low; but a plan gets half a year to take effect."""
    end, per_year = whatif.length(years), whatif.study.timeline.per_year
    return np.arange(max(end - per_year, whatif.record + per_year // 2 if years else 0), end)


def assured_levels(
    whatif: ResponseWhatIf, scenario: Scenario, confidence: float, wells: np.ndarray | None = None
) -> Levels:
    """In the judged steps. A well without a number keeps its baseline."""
    steps = judged_steps(whatif, scenario.years)
    effect = whatif.effect(scenario, wells, steps, confidence)
    expected = whatif.baseline(scenario.years, wells, steps) + np.nan_to_num(effect.value)
    weather = NormalDist().inv_cdf(confidence) * whatif.baseline_spread(scenario.years, wells, steps)
    band = np.nan_to_num(effect.value - effect.low)
    return Levels(expected, expected - np.hypot(weather, band), (expected - band).mean(axis=1))


def judged_thresholds(whatif: ResponseWhatIf, thresholds: pd.DataFrame, years: int) -> pd.DataFrame:
    """For every well of the study: `LEVELS` and, where these are statistical, the `MEANS` that stand for them."""
    given = thresholds.reindex(whatif.study.wells.index, columns=[*LEVELS, *FLAGS, *PERCENTILES])
    table = given[LEVELS].astype(float)
    usual = dict(zip(PERCENTILES, THRESHOLD_PERCENTILES.values(), strict=True))
    percentiles = given[PERCENTILES].astype(float).fillna(usual)
    statistical = given[FLAGS].eq(True).to_numpy() & table.notna().to_numpy()
    table[MEANS] = usual_floors(
        whatif, np.where(statistical, percentiles, np.nan), years, judged_steps(whatif, years)
    )
    return table


def well_warnings(
    whatif: ResponseWhatIf, scenario: Scenario, thresholds: pd.DataFrame, confidence: float = USUAL_CONFIDENCE
) -> pd.DataFrame:
    """A row per well: `zone`, `colour`, the lowest `expected_m` and `assured_m` level of the judged steps and
    their assured `mean_m`, the `judged_thresholds`, and the `reason` why it is grey, if it is.

    `thresholds` is indexed by `well_id`: `Run.status()`, an edited copy of it, or `read_thresholds`.
    """
    limits = judged_thresholds(whatif, thresholds, scenario.years)
    return coloured(whatif, scenario, limits, checked_confidence(confidence))


def coloured(
    whatif: ResponseWhatIf, scenario: Scenario, limits: pd.DataFrame, confidence: float
) -> pd.DataFrame:
    """`well_warnings`, from `judged_thresholds`."""
    study, levels = whatif.study, assured_levels(whatif, scenario, confidence)
    lowest, changed = levels.assured.min(axis=1), (whatif.multipliers(scenario) != 1).any()
    by_mean = limits[MEANS].notna().to_numpy()
    warning, critical = np.where(
        by_mean, levels.mean[:, None] < limits[MEANS].to_numpy(), lowest[:, None] < limits[LEVELS].to_numpy()
    ).T
    # A statistical threshold gives way to the study's own.
    critical &= warning | ~by_mean[:, 1] | limits[LEVELS[0]].isna().to_numpy()
    stale = study.latest < study.latest[study.modelled].max() - study.timeline.per_year
    # Where no well has a number there is no plan to be left out of, and today's pumping can still be judged.
    unnumbered = ~whatif.numbered & (changed or not whatif.refusal)
    reason = np.select(
        [unnumbered | np.isnan(lowest), stale, limits[LEVELS].isna().all(axis=1)],
        [whatif.reasons.to_numpy(str), STALE, NO_THRESHOLD],
        "",
    )
    columns = {"expected_m": levels.expected.min(axis=1), "assured_m": lowest, "mean_m": levels.mean}
    table = pd.DataFrame(columns, limits.index)
    table[stale | (unnumbered & changed)] = np.nan
    table.insert(0, "zone", np.where(whatif.well_zones >= 0, whatif.zones[whatif.well_zones], ""))
    table.insert(
        1, "colour", np.select([reason != "", critical, warning], ["grey", "red", "yellow"], "green")
    )
    return table.join(limits).assign(reason=reason).reset_index()


def zone_warnings(wells: pd.DataFrame) -> pd.DataFrame:
    """A row per zone, from `well_warnings`: its wells of each colour, and the `colour` of its worst."""
    zoned = wells[wells["zone"] != ""]
    counts = pd.crosstab(zoned["zone"], zoned["colour"]).reindex(columns=COLOURS, fill_value=0)
    return counts.assign(colour=(counts > 0).idxmax(axis=1)).rename_axis(columns=None).reset_index()
