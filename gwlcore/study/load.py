"""From a study folder's tables to a `Study`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.settings import DESCRIPTIONS, Settings, checked_options
from gwlcore.study.cleaning.filling import fill_pumping, filled_driver
from gwlcore.study.cleaning.listing import SPIKE, UNCONFIRMED
from gwlcore.study.cleaning.spikes import clean_levels
from gwlcore.study.resampling.levels import (
    FEWEST_READINGS,
    Readings,
    fit_timeline,
    steps_read,
    vote_step,
)
from gwlcore.study.split import Split, choose_split
from gwlcore.study.stresses import (
    NOTHING_STEPPED,
    Stepped,
    check_size,
    forecast_on_steps,
    pumping_on_steps,
    whole_drivers,
)
from gwlcore.study.study import WEATHER, Pumping, Study
from gwlcore.study.tables.folder import CONFIG, read_records
from gwlcore.study.tables.records import Records, typed_set_aside
from gwlcore.study.timeline import Timeline
from gwlcore.study.zones import overlap_notes, zones_of

WARM_UP_YEARS = {"drivers": 5, "pumping": 30}


def load_study(folder: str | Path, **options: Any) -> Study:
    """Read and clean a study folder. `step`, `test_from` and `test_to` override its `study.toml`."""
    records = read_records(Path(folder))
    chosen = study_options(records, Path(folder)) | checked_options(options)
    return prepare_study(records, chosen)


def study_options(records: Records, folder: Path) -> dict[str, Any]:
    """The checked contents of `study.toml`. The title defaults to the folder's name."""
    options = {"title": folder.resolve().name} | checked_options(records.config, str(folder / CONFIG))
    if "cluster" in options:  # A study that someone sent must not be able to send its reader's data away.
        raise InputError(f"{folder / CONFIG}: give the cluster as --cluster, not in the study.")
    if "source" in options:
        options["source"] = str(folder / options["source"])
    return options


def prepare_study(records: Records, options: dict[str, Any], stepped: Stepped = NOTHING_STEPPED) -> Study:
    """Clean the records and put them on one step."""
    records.check_confirmed(options)
    settings, wells = Settings.of(options), records.wells
    readings = Readings.of(records.levels, wells.index)
    timeline = fit_timeline(
        readings, settings.step or vote_step(readings), _warm_up(records, stepped, readings)
    )
    check_size(len(wells), "wells", timeline)
    whole = whole_drivers(records.drivers, wells.index, timeline, stepped.drivers)
    drivers = {name: own for name, (_, own, _) in whole.items()}
    pumping = pumping_on_steps(records, timeline, stepped=stepped.pumping)
    read = steps_read(readings, len(wells), timeline)
    long_enough = read.sum(axis=1) >= FEWEST_READINGS
    if not long_enough.any():
        raise InputError(
            f"levels: no well has readings in {FEWEST_READINGS} different {timeline.step}s, which a "
            "forecast needs. Add readings, or use a finer --step."
        )
    split = choose_split(timeline, read[long_enough], _driven(drivers, pumping, len(timeline)), settings)
    study = cleaned(records, readings, timeline, split, drivers, pumping)
    overlaps = overlap_notes(study.wells, records.zones, "well")
    if study.pumping:
        overlaps += overlap_notes(study.pumping.pumps, records.zones, "pump")
    return replace(
        study,
        notes=(*study.notes, *_unused_drivers(records.drivers, study, readings), *overlaps),
        drivers={
            name: replace(study.drivers[name], earlier=earlier, later=later)
            for name, (earlier, _, later) in whole.items()
        },
        forecast=forecast_on_steps(records.forecast, wells.index, timeline),
        **{key: options[key] for key in DESCRIPTIONS if key in options},
    )


def cleaned(
    records: Records,
    readings: Readings,
    timeline: Timeline,
    split: Split,
    drivers: dict[str, np.ndarray],
    pumping: Pumping | None,
) -> Study:
    """`drivers` and `pumping` are on the timeline, with their gaps still NaN. Both are used up."""
    wells, notes = records.wells, records.notes
    observed, levels, spikes = clean_levels(readings, len(wells), timeline, split.validation_from)
    if pumping:
        first = fill_pumping(pumping.values, timeline.per_year, split.known)
        pumping.filled[:, :first] = False
        pumps = pumping.pumps.assign(zone=zones_of(pumping.pumps, records.zones))
        pumping = replace(pumping, pumps=pumps, first=first)
    elif records.pumping is not None:
        notes += (
            f"The pumping table is not used: it covers no whole {timeline.step} that the models learn from.",
        )
    return Study(
        title="Study",
        simulated=False,
        timeline=timeline,
        split=split,
        wells=wells.assign(zone=zones_of(wells, records.zones), excluded=_exclusions(observed, timeline)),
        observed=observed,
        levels=levels,
        drivers={
            name: filled_driver(name, drivers.pop(name), timeline, split.known) for name in list(drivers)
        },
        pumping=pumping,
        supply=records.supply,
        zones=records.zones,
        dropped=_dropped(records.set_aside, spikes, readings, wells.index),
        notes=notes,
    )


def _warm_up(records: Records, stepped: Stepped, readings: Readings) -> int:
    """Days of weather and pumping to keep from before the first reading: the aquifer remembers them."""
    days = [0]
    for name, years in WARM_UP_YEARS.items():
        for table in (getattr(records, name), getattr(stepped, name)):
            if table is not None and len(table):
                days.append(min((pd.Timestamp(readings.span[0]) - table["date"].min()).days, 365 * years))
    return max(days)


def _unused_drivers(table: pd.DataFrame | None, study: Study, readings: Readings) -> list[str]:
    """A sentence for each driver that is in the table and that no model can learn from."""
    if table is None:
        return []
    notes = []
    for name in table.columns.difference(["date", "well_id"]):
        if name in study.drivers and np.isfinite(study.drivers[name].normals).any():
            continue
        dates, (first, last) = table["date"][table[name].notna()], readings.span
        if dates.empty:
            notes.append(f"{name} is not used: it has no values.")
            continue
        if name in study.drivers:
            cause = f"the models learn from the time before {study.dates[study.split.known]:%Y-%m-%d}"
        elif dates.min() > last or dates.max() < first:
            cause = "the two do not overlap"
        else:
            cause = f"it covers no whole {study.timeline.step} of them, at any of the wells"
        notes.append(
            f"{name} is not used: it runs from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}, the levels "
            f"from {first} to {last}, and {cause}."
        )
    return notes


def _driven(drivers: dict[str, np.ndarray], pumping: Pumping | None, steps: int) -> np.ndarray:
    """Steps at which the weather (or failing that, any driver) and the pumping are on record."""
    main = [values for name, values in drivers.items() if name in WEATHER] or list(drivers.values())
    driven = np.ones(steps, bool)
    if main:
        counts = np.max([np.isfinite(values).mean(axis=0) for values in main], axis=0)
        driven &= counts > counts.max() / 2
    return driven if pumping is None else driven & ~pumping.filled.all(axis=0)


def _exclusions(observed: np.ndarray, timeline: Timeline) -> np.ndarray:
    counts = np.isfinite(observed).sum(axis=1)
    # Averaging equal readings leaves rounding error, so "no change" is not exactly zero.
    constant = np.fmax.reduce(observed, axis=1) - np.fmin.reduce(observed, axis=1) < 1e-9
    reasons = {
        "no readings": counts == 0,
        "a single reading": counts == 1,
        f"readings in fewer than {FEWEST_READINGS} {timeline.step}s": counts < FEWEST_READINGS,
        "a level that never changes": constant,
    }
    return np.select(list(reasons.values()), list(reasons), "")


def _dropped(set_aside: pd.DataFrame, spikes: Readings, readings: Readings, wells: pd.Index) -> pd.DataFrame:
    # A jump is still open while every reading of its well since then is part of it.
    ends, since = (np.searchsorted(own.rows, spikes.rows, "right") for own in (readings, spikes))
    waiting = readings.times[ends - (since - np.arange(len(since)))] == spikes.times
    found = {"table": "levels", "id": wells[spikes.rows], "date": spikes.times, "value": spikes.levels}
    jumps = pd.DataFrame(found).assign(reason=np.where(waiting, UNCONFIRMED, SPIKE))
    return typed_set_aside(pd.concat([set_aside, jumps], ignore_index=True))
