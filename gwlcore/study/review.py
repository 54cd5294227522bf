"""What a careful reader would want to know about a study before trusting forecasts from it."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import pandas as pd

from gwlcore.study.stretches import stretches
from gwlcore.study.study import Pumping, Study
from gwlcore.study.tables.records import DRY_VISIT
from gwlcore.study.timeline import Timeline
from gwlcore.study.words import NAMED, counted, named, visits_by_well


def describe_study(study: Study) -> list[str]:
    """What was read, a sentence per table."""
    dates, split, step = study.dates, study.split, study.timeline.step
    read = np.isfinite(study.observed)
    first = dates[read.any(axis=0).argmax()]
    lines = [
        f"Levels: {counted(len(study.wells), 'well')}, {study.wells['lon'].count():,} with a position; "
        f"{read.sum():,} readings at a step of one {step}, {first:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}.",
        f"Periods: validation from {dates[split.validation_from]:%Y-%m-%d}, test from "
        f"{dates[split.test_from]:%Y-%m-%d} to {dates[split.test_end - 1]:%Y-%m-%d}.",
        f"Drivers: {', '.join(study.drivers) or 'none'}.",
    ]
    if pumping := study.pumping:
        pumps = pumping.pumps
        lines.append(
            f"Pumping: {pumping.unit} of {counted(len(pumps), 'pump')}, {pumps['lon'].count():,} with a position."
        )
    if forecast := study.forecast:
        lines.append(
            f"Weather forecast: {counted(forecast.members, 'member')} of {', '.join(forecast.values)}, "
            f"from {forecast.issued}."
        )
    if study.supply is not None:
        lines.append(f"Supply: {study.supply.index.min()} to {study.supply.index.max()}.")
    if study.zones is not None:
        lines.append(f"Zones: {named(list(study.zones['name']))}.")
    if len(study.attributes.columns):
        lines.append(f"Attributes: {', '.join(study.attributes.columns)}.")
    return lines


def set_aside(study: Study) -> list[str]:
    """Wells that get no forecast and values that were dropped, by reason."""
    excluded = study.wells[study.wells["excluded"] != ""]
    lines = [
        f"No forecast for {counted(len(wells), 'well')} with {reason}: {named(wells.index)}."
        for reason, wells in excluded.groupby("excluded")
    ]
    dry, dropped = (study.dropped[(study.dropped["reason"] == DRY_VISIT) == side] for side in (True, False))
    if len(dry):
        lines.append(
            f"Found dry at {counted(len(dry), 'visit')}, with no level for the models to learn from: "
            f"{visits_by_well(dry['id'], dry['date'])}."
        )
    # A row without a date or an id is listed with its line, and many such rows are one finding.
    reasons = dropped["reason"].str.partition(" on line ").reindex(columns=range(3))
    for (table, reason), rows in dropped.assign(line=reasons[2]).groupby(["table", reasons[0]]):
        ids = [f"line {line}" for line in rows["line"].iloc[: NAMED + 1] if line]
        if ids:
            ids += [""] * (len(rows) - len(ids))
        elif len(rows) <= NAMED:
            ids = [_dropped_value(*row) for row in rows[["id", "date", "value"]].itertuples(index=False)]
        else:
            ids = list(rows["id"].dropna().unique())
        lines.append(
            f"Dropped {counted(len(rows), 'value')} from {table}, {reason}"
            + (f": {named(ids)}." if len(ids) else ".")
        )
    return lines


def _dropped_value(owner: str, date: pd.Timestamp, value: str) -> str:
    with suppress(ValueError):
        value = f"{float(value):.7g}"
    place = [f"at {owner}" if pd.notna(owner) else "", f"on {date:%Y-%m-%d}" if pd.notna(date) else ""]
    return " ".join(filter(None, [f"{value!s:.40}", *place]))


def cautions(study: Study) -> list[str]:
    """Filled values, changes in reporting, and constant stretches."""
    return [*study.notes, *_level_cautions(study), *_driver_cautions(study), *pumping_cautions(study)]


def _level_cautions(study: Study) -> list[str]:
    lines, ids, timeline = [], study.wells.index, study.timeline
    if carried := int((np.isnan(study.observed) & np.isfinite(study.levels)).sum()):
        lines.append(
            f"Short gaps: {counted(carried, timeline.step)} of levels are carried forward, and not scored."
        )
    read = np.flatnonzero(np.isfinite(study.observed).any(axis=0))
    if len(read) > 1 and read[-1] - read[-2] > timeline.per_year:
        lone = named(ids[study.latest == read[-1]])
        lines.append(
            f"The latest reading, of {study.dates[read[-1]]:%Y-%m-%d}, is over a year after all others, and "
            f"sets the maps' date (a mistyped year?): {lone}."
        )
    years = len(timeline) // timeline.per_year
    yearly = (
        np.isfinite(study.observed[:, : years * timeline.per_year])
        .reshape(len(ids), years, timeline.per_year)
        .sum(2)
    )
    # A well's first and last years are partial, so a rate counts once it has held for two years.
    held = np.where(
        (yearly[:, 1:] > 0) & (np.abs(np.diff(yearly)) <= 0.2 * yearly[:, 1:]), yearly[:, 1:], np.nan
    )
    if years > 1 and len(
        changed := np.flatnonzero(np.fmax.reduce(held, axis=1) >= 1.9 * np.fmin.reduce(held, axis=1))
    ):
        lines.append(
            f"Reporting changes: the number of readings a year doubles or halves at {named(ids[changed])}."
        )
    return lines


def _driver_cautions(study: Study) -> list[str]:
    lines, step = [], study.timeline.step
    first_read = np.isfinite(study.observed).any(axis=0).argmax()
    for name, driver in study.drivers.items():
        lacking = np.isnan(driver.values[:, -1])
        if lacking.all():
            continue
        if len(without := np.intersect1d(np.flatnonzero(lacking), study.modelled)):
            lines.append(
                f"No {name} for {counted(len(without), 'well')}, forecast without it: "
                f"{named(study.wells.index[without])}."
            )
        filled = driver.filled[~lacking]
        recorded = np.flatnonzero(~filled.all(axis=0))
        if recorded[0] > first_read + study.timeline.per_year:
            lines.append(
                f"{name} starts on {study.timeline.edges[recorded[0]]}, and the levels on "
                f"{study.timeline.edges[first_read]}. Seasonal normals stand in for the time between."
            )
        if recorded[-1] < len(study.timeline) - 1:
            lines.append(
                f"{name} ends before the levels. Seasonal normals bridge the time after "
                f"{study.timeline.last_day(recorded[-1])}."
            )
        if gaps := int(filled[:, recorded[0] : recorded[-1]].sum()):
            lines.append(
                f"{name} is missing or incomplete in {counted(gaps, step)}, filled from seasonal normals."
            )
    return lines


def pumping_cautions(study: Study) -> list[str]:
    """Where the pumping is assumed and not recorded."""
    if not (pumping := study.pumping):
        return []
    lines, dates, timeline = [], study.dates, study.timeline
    total, reporting = pumping.totals
    last = int(np.flatnonzero(reporting)[-1])
    record = slice(pumping.first, last + 1)
    if last < len(dates) - 1:
        lines.append(
            f"Pumping ends before the levels. Its last full year bridges the time after {timeline.last_day(last)}."
        )
    if share := 1 - reporting[record].mean() / len(pumping.pumps):
        lines.append(
            f"{share:.1%} of pump-{timeline.step}s are not reported. They are estimated: only a 0 counts as at rest."
        )
    lines += _late_pumps(pumping, timeline)
    early, late = (
        int(year.max())
        for year in (reporting[record][: timeline.per_year], reporting[record][-timeline.per_year :])
    )
    if abs(late - early) > 0.1 * max(early, late):
        lines.append(
            f"Reporting changes: {counted(early, 'pump')} report in the first year, and {late:,} in the last."
        )
    total = total[record]
    same = np.isclose(total[1:], total[:-1], rtol=1e-4)
    rate = total / timeline.days[record]
    _, first, end = stretches((same | np.isclose(rate[1:], rate[:-1], rtol=1e-4))[None])
    long = end - first > 1.5 * timeline.per_year
    for start, stop in zip(first[long] + pumping.first, end[long] + pumping.first + 1, strict=True):
        lines.append(
            f"Pumping is constant from {dates[start]:%Y-%m-%d} to {dates[stop]:%Y-%m-%d}: an assumption, not a record?"
        )
    return lines


def _late_pumps(pumping: Pumping, timeline: Timeline) -> list[str]:
    """The record cannot tell a pump that was built late from one that was metered late."""
    starts = pumping.first + (~pumping.filled[:, pumping.first :]).argmax(axis=1)
    if not len(late := np.flatnonzero(starts > pumping.first + timeline.per_year)):
        return []
    assumed = sum(float(pumping.values[row, pumping.first : starts[row]].sum()) for row in late)
    share = assumed / max(pumping.totals[0, pumping.first :].sum(), 1)
    return [
        f"Taken to have pumped before their first report, which adds up to {share:.1%} of all pumping: "
        f"{named(pumping.pumps.index[late])}. If a pump was not yet built, write 0 for that time."
    ]
