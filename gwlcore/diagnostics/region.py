"""The regional index of every aquifer and zone as tables, with the change in storage that it implies.

Storage change (mm of water) = 1000 * specific yield * change in level (m). Times the area, it is a volume.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from gwlcore.diagnostics.index import RegionalIndex, regional_index
from gwlcore.diagnostics.thiessen import area_shares
from gwlcore.errors import InputError
from gwlcore.parallel import threaded
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

WHOLE_STUDY = ""
SPECIFIC_YIELD = "specific_yield"
"""The column of the `wells` table."""
SATELLITE = re.compile(r"(?:.*(?:satellite|grace|tws|lwe|water_storage).*|storage.*)_(mm|cm|m)")
MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000}
FEWEST_SHARE = 0.1
"""Yearly changes count from the first year with this share of the most wells that were ever read."""
CHANGES = {"change_m": "storage_mm", "change_low_m": "storage_low_mm", "change_high_m": "storage_high_mm"}
SpecificYield = float | Mapping[str, float]


def region_tables(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The index of each zone and aquifer by `date`, and by `year`."""
    yields = study.wells.reindex(columns=[SPECIFIC_YIELD]).iloc[:, 0]
    yields = pd.to_numeric(yields, errors="coerce").where(lambda given: given.between(0, 1, "right"))
    by_step, by_year = list[pd.DataFrame](), list[pd.DataFrame]()
    groups = list(_groups(study))
    indexes = threaded(lambda group: regional_index(study, group[2]), groups)
    for (zone, aquifer, wells), index in zip(groups, indexes, strict=True):
        given = yields.iloc[wells]
        steps, years = index.table(), index.yearly(FEWEST_SHARE)
        if given.notna().any():
            water = regional_index(study, wells, 1000 * given.fillna(given.median()).to_numpy())
            steps = steps.join(water.table()[list(CHANGES)].rename(columns=CHANGES))
            years = years.join(water.yearly(FEWEST_SHARE)[list(CHANGES)].rename(columns=CHANGES))
        if (satellite := _satellite(study, wells)) is not None:
            steps["satellite_mm"] = steps["date"].map(satellite)
            years["satellite_mm"] = years["year"].map(_yearly_means(satellite, index))
        for tables, table in ((by_step, steps), (by_year, years)):
            labels = {"zone": zone, "aquifer": aquifer, "area_km2": index.area_m2 / 1e6}
            tables.append(table.assign(**labels)[["zone", "aquifer", *table.columns, "area_km2"]])
    return pd.concat(by_step, ignore_index=True), pd.concat(by_year, ignore_index=True)


def with_storage(table: pd.DataFrame, specific_yield: SpecificYield | None = None) -> pd.DataFrame:
    """One of `region_tables` with `storage_m3`. `specific_yield`, by aquifer, overrides the wells' own."""
    if specific_yield is not None:
        given = table["aquifer"].map(_by_aquifer(specific_yield, list(table["aquifer"].unique())))
        water = {
            name: (1000 * given * table[change]).fillna(table.get(name, np.nan))
            for change, name in CHANGES.items()
        }
        table = table.assign(**water)
    if "storage_mm" not in table:
        return table
    # A millimetre over a square kilometre is a thousand cubic metres.
    return table.assign(storage_m3=1000 * table["storage_mm"] * table["area_km2"])


def parse_specific_yield(typed: Sequence[str] | None) -> SpecificYield | None:
    """From a command's options: one fraction, or `aquifer=fraction` for each."""
    if not typed:
        return None
    try:
        given = {name.strip(): float(value) for name, _, value in (text.rpartition("=") for text in typed)}
    except ValueError:
        raise InputError(
            "--specific-yield takes a fraction, as 0.1, or an aquifer's, as shallow=0.1."
        ) from None
    if len(given) < len(typed):
        raise InputError("--specific-yield is given twice for one aquifer.")
    return given[""] if list(given) == [""] else given


def satellite_driver(study: Study) -> str | None:
    """The driver that measures water storage from space, by its name."""
    return next((name for name in study.drivers if SATELLITE.fullmatch(name)), None)


def _by_aquifer(given: SpecificYield, aquifers: list[str]) -> dict[str, float]:
    if not isinstance(given, Mapping):
        if len(aquifers) > 1:
            raise InputError(
                f"The study has several aquifers ({', '.join(filter(None, aquifers))}), and a confined one "
                f"stores far less than a water table. Name each in --specific-yield, as {max(aquifers)}={given}."
            )
        given = {aquifers[0]: given}
    names = {name.casefold(): name for name in aquifers}
    for name, value in given.items():
        if name.casefold() not in names:
            known = ", ".join(filter(None, aquifers)) or "none by name"
            raise InputError(f"--specific-yield names the aquifer {name!r}, but the study has {known}.")
        if not 0 < value <= 1:
            raise InputError(f"--specific-yield is {value:g}, but it is a fraction above 0, such as 0.1.")
    return {names[name.casefold()]: value for name, value in given.items()}


def _groups(study: Study) -> Iterator[tuple[str, str, np.ndarray]]:
    """Zone, aquifer and rows. A well whose level never changes says nothing about the region."""
    moving = np.flatnonzero(np.fmax.reduce(study.observed, axis=1) > np.fmin.reduce(study.observed, axis=1))
    names = pd.DataFrame({"zone": study.wells["zone"].to_numpy(), "aquifer": aquifer_of(study).astype(str)})
    names = names.iloc[moving]
    for aquifer, wells in names.groupby("aquifer"):
        yield WHOLE_STUDY, aquifer, wells.index.to_numpy()
    for (zone, aquifer), wells in names[names["zone"] != WHOLE_STUDY].groupby(["zone", "aquifer"]):
        yield zone, aquifer, wells.index.to_numpy()


def _satellite(study: Study, wells: np.ndarray) -> pd.Series | None:
    """By date, in mm: its mean over the wells' ground. NaN where it is mostly not a record."""
    if (name := satellite_driver(study)) is None:
        return None
    driver, shares = study.drivers[name], area_shares(study, wells)
    total, covered = np.zeros((2, len(study.timeline)))
    for part in chunks(np.arange(len(wells)), len(study.timeline)):
        values = driver.at(wells[part])
        known = np.isfinite(values) & ~driver.filled[wells[part] % len(driver.filled)]
        total, covered = total + shares[part] @ np.where(known, values, 0), covered + shares[part] @ known
    mean = total / np.where(covered > covered.max() / 2, covered, np.nan)
    return pd.Series(MILLIMETRES[name.rpartition("_")[2]] * mean, study.dates)


def _yearly_means(series: pd.Series, index: RegionalIndex) -> pd.Series:
    """Of the years that are at least three quarters recorded."""
    years = series.groupby(series.index.year)
    return years.mean().where(years.count() >= 0.75 * index.timeline.per_year)
