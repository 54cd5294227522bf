"""The two files that steer a plan or its replay: thresholds, and quotas."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.table import Table, read_table
from gwlcore.run.fitting.lows import USUAL_YEARS
from gwlcore.scenario.planning.thresholds import LEVELS, OR_LOWEST, crossed
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.study import Study
from gwlcore.study.tables.screening import LEVEL_LIMIT_M, read_numbers

NO_QUOTA = "No quota"
TRUE, FALSE = ("true", "1", "yes"), ("false", "0", "no")
STATISTICAL, PERCENTILES = (
    [f"{name}_{ending}" for name in LEVELS] for ending in ("statistical", "percentile")
)

# Our own tables can be given back. These columns of theirs are results, and steer nothing.
LABELS = ("among", "scenario", "model", "weather", "date", "from", "to", "lon", "lat")
WELL_RESULTS = (
    *("zone", "colour", "expected_m", "assured_m", "floor", "record_low_m", "judged", "outcome", "reason"),
    *("level_m", "status", "provisional", "reference_from", "reference_years", "trend_m_per_year", "as_of"),
    *("stale", "flat", "mean_m", "warning_mean_m", "critical_mean_m"),
)
QUOTA_RESULTS = ("pumping_m3", "extra_diversion_m3", "today", "quota", "cut", "enough?")


def read_thresholds(path: str | os.PathLike[str], study: Study) -> pd.DataFrame:
    """By `well_id`: `warning_level_m` and `critical_level_m`, as heads, and `or_lowest`.

    Wells that the file omits, or leaves empty, get no floor, unless `or_lowest` is true for them.
    """
    numeric, flags = [*LEVELS.values(), "threshold_m", *PERCENTILES], [OR_LOWEST, *STATISTICAL]
    table = _read(Path(path), ["well_id", *LEVELS.values(), OR_LOWEST], [*numeric, *flags, *WELL_RESULTS])
    given = [column for column in numeric if column in table.cells]
    if "well_id" not in table.cells or not (given or OR_LOWEST in table.cells) or table.cells.empty:
        raise InputError(
            f"{table.name} needs rows with the columns well_id and {' or '.join(LEVELS.values())} (heads, in metres)."
        )
    ids = table.text("well_id").astype(str)
    numbers = pd.DataFrame(
        {column: read_numbers(table, column) for column in given}, ids.index, numeric, float
    )
    marks = pd.DataFrame({flag: _words(table, flag) for flag in flags})
    levels = numbers[list(LEVELS.values())].mask(marks[STATISTICAL].isin(TRUE).to_numpy())
    levels.loc[levels.isna().all(axis=1), LEVELS["warning"]] = numbers["threshold_m"]
    faults = {
        "is not in the study": ~ids.isin(study.wells.index),
        "is listed twice": ids.duplicated(),
        "has its critical level above its warning level": crossed(levels),
        "has a code such as -9999 for a level": (levels.abs() > LEVEL_LIMIT_M).any(axis=1),
        f"has an {OR_LOWEST} that is neither true nor false": ~marks[OR_LOWEST].isin([*TRUE, *FALSE, ""]),
    }
    for column in given:
        faults[f"has a {column} that is not a number"] = table.text(column).notna() & ~np.isfinite(
            numbers[column]
        )
    for fault, lines in faults.items():
        if lines.any():
            line = lines.idxmax()
            raise InputError(
                f"{table.name}, line {line}: well {ids[line]!r} {fault}. Mend or remove that line."
            )
    lowest = marks.isin(TRUE).any(axis=1) | numbers[PERCENTILES].notna().any(axis=1)
    return levels.assign(**{OR_LOWEST: lowest}).set_axis(ids)


def read_plan(path: str | os.PathLike[str]) -> Scenario:
    """The quotas that `gwl plan` wrote or the Plan page shows. A zone without a quota is left as it is."""
    table = _read(
        Path(path), ["zone", "pumping_pct", "years", "phase_in"], ["keeps", "feasible", *QUOTA_RESULTS]
    )
    named = [column for column in ("pumping_pct", "keeps") if column in table.cells]
    if "zone" not in table.cells or len(named) != 1 or table.cells.empty:
        raise InputError(f"{table.name} needs rows of zone and pumping_pct. Make it with gwl plan.")
    zones, shares, written = table.text("zone"), table.numbers(named[0], unit="%"), _words(table, named[0])
    unset = (written == NO_QUOTA.lower()) | ((written == "") & _words(table, "feasible").isin(FALSE))
    if (bad := zones.isna() | zones.duplicated() | (shares.isna() & ~unset)).any():
        raise InputError(
            f"{table.name}, line {bad.idxmax()}: give each zone once, with a number for {named[0]}."
        )
    phase_in = _whole_years(table, "phase_in", 1)
    years = _whole_years(table, "years", max(USUAL_YEARS, phase_in))
    return Scenario(
        plan=tuple(zip(zones[~unset], shares[~unset], strict=True)), years=years, phase_in=phase_in
    )


def _read(path: Path, usual: Sequence[str], others: Sequence[str]) -> Table:
    known = list(dict.fromkeys([*usual, *others, *LABELS]))
    table = read_table(path, known)
    if unknown := [name for name in table.cells if name not in known]:
        raise InputError(
            f"{table.name} has the unknown column {unknown[0]!r}. Remove it, or name it one of {', '.join(usual)}."
        )
    return table


def _words(table: Table, column: str) -> pd.Series:
    """In lower case, and "" where the cell or the column is missing."""
    if column not in table.cells:
        return pd.Series("", table.cells.index)
    return table.text(column).astype("str").fillna("").str.lower()


def _whole_years(table: Table, column: str, usual: int) -> int:
    filled = _words(table, column) != ""
    if not filled.any():
        return usual
    years = table.numbers(column)[filled]
    if (bad := (years != years.iloc[0]) | (years % 1 != 0)).any():
        raise InputError(
            f"{table.name}, line {bad.idxmax()}: {column} must be one whole number, the same in each row."
        )
    return int(years.iloc[0])
