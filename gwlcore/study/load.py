"""From a study folder's tables to a `Study`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.settings import DESCRIPTIONS, Settings, checked_options
from gwlcore.study.cleaning.filling import fill_pumping, filled_driver
from gwlcore.study.cleaning.listing import SPIKE
from gwlcore.study.cleaning.spikes import clean_levels
from gwlcore.study.merging import readings_with_history, values_with_history
from gwlcore.study.resampling.levels import (
    FEWEST_READINGS,
    Readings,
    fit_timeline,
    reaching,
    steps_read,
    vote_step,
)
from gwlcore.study.review import named
from gwlcore.study.split import Split, choose_split
from gwlcore.study.stresses import (
    check_size,
    drivers_on_steps,
    forecast_on_steps,
    pumping_on_steps,
    whole_drivers,
)
from gwlcore.study.study import WEATHER, Pumping, Study
from gwlcore.study.tables.folder import read_records
from gwlcore.study.tables.records import SET_ASIDE_COLUMNS, Records
from gwlcore.study.timeline import Timeline

if TYPE_CHECKING:
    import geopandas as gpd

WARM_UP_YEARS = {"drivers": 5, "pumping": 30}


def load_study(folder: str | Path, **options: Any) -> Study:
    """Read and clean a study folder. `step`, `test_from` and `test_to` override its `study.toml`."""
    records = read_records(Path(folder))
    chosen = study_options(records, Path(folder)) | checked_options(options)
    return prepare_study(records, chosen)


def study_options(records: Records, folder: Path) -> dict[str, Any]:
    """The checked contents of `study.toml`. The title defaults to the folder's name."""
    options = {"title": folder.resolve().name} | checked_options(records.config, str(folder / "study.toml"))
    if "cluster" in options:  # A study that someone sent must not be able to send its reader's data away.
        raise InputError(f"{folder / 'study.toml'}: give the cluster as --cluster, not in the study.")
    if "source" in options:
        options["source"] = str(folder / options["source"])
    return options


def prepare_study(records: Records, options: dict[str, Any]) -> Study:
    """Clean the records and put them on one step."""
    settings, wells = Settings.of(options), records.wells
    readings = Readings.of(records.levels, wells.index)
    timeline = fit_timeline(readings, settings.step or vote_step(readings), _warm_up(records, readings))
    check_size(len(wells), "wells", timeline)
    whole = whole_drivers(records.drivers, wells.index, timeline)
    drivers = {name: own for name, (_, own, _) in whole.items()}
    pumping = pumping_on_steps(records, timeline)
    read = steps_read(readings, len(wells), timeline)
    long_enough = read.sum(axis=1) >= FEWEST_READINGS
    if not long_enough.any():
        raise InputError(
            f"levels: no well has readings in {FEWEST_READINGS} different {timeline.step}s, which a "
            "forecast needs. Add readings, or use a finer --step."
        )
    split = choose_split(timeline, read[long_enough], _driven(drivers, pumping, len(timeline)), settings)
    study = _cleaned(records, readings, timeline, split, drivers, pumping)
    return replace(
        study,
        drivers={
            name: replace(study.drivers[name], earlier=earlier, later=later)
            for name, (earlier, _, later) in whole.items()
        },
        forecast=forecast_on_steps(records.forecast, wells.index, timeline),
        **{key: options[key] for key in DESCRIPTIONS if key in options},
    )


def continue_study(records: Records, earlier: Study) -> Study:
    """The study with newer records laid over it. Its wells, pumps, steps and periods stay, so its models apply."""
    newer = Readings.of(records.levels, earlier.wells.index)
    if not len(newer.rows):
        raise InputError(
            f"levels: none of the wells is in the run, whose ids look like {earlier.wells.index[0]}."
        )
    readings = readings_with_history(newer, earlier)
    timeline = reaching(earlier.timeline, max(readings.span[1], earlier.timeline.edges[-2]))
    check_size(len(earlier.wells), "wells", timeline)
    given = drivers_on_steps(records.drivers, earlier.wells.index, timeline)
    drivers = {
        name: values_with_history(given.get(name), old, len(timeline))
        for name, old in earlier.drivers.items()
    }
    pumping = earlier.pumping
    if pumping:
        reported = pumping_on_steps(records, timeline, pumping.pumps.index)
        if reported and reported.unit != pumping.unit:
            raise InputError(f"pumping: the run was trained on {pumping.unit}, so give that column.")
        values = values_with_history(reported.values if reported else None, pumping, len(timeline))
        pumping = replace(pumping, values=values, filled=np.isnan(values))
    # Newer thresholds apply. Positions and attributes stay as the models learned them.
    wells = earlier.wells.copy()
    for name in records.wells.columns.intersection(["warning_level_m", "critical_level_m"]):
        wells[name] = records.wells[name].reindex(wells.index).fillna(wells.get(name, np.nan))
    known = replace(records, wells=wells, zones=earlier.zones, supply=earlier.supply)
    study = _cleaned(known, readings, timeline, earlier.split, drivers, pumping)
    return replace(
        study,
        **{key: getattr(earlier, key) for key in DESCRIPTIONS},
        dropped=pd.concat([earlier.dropped, study.dropped]).drop_duplicates(ignore_index=True),
        notes=study.notes + _strangers(records, earlier),
    )


def _cleaned(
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
        pumps = pumping.pumps.assign(zone=_zones_of(pumping.pumps, records.zones))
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
        wells=wells.assign(zone=_zones_of(wells, records.zones), excluded=_exclusions(observed, timeline)),
        observed=observed,
        levels=levels,
        drivers={
            name: filled_driver(name, drivers.pop(name), timeline, split.known) for name in list(drivers)
        },
        pumping=pumping,
        supply=records.supply,
        zones=records.zones,
        dropped=_dropped(records.set_aside, spikes, wells.index),
        notes=notes,
    )


def _warm_up(records: Records, readings: Readings) -> int:
    """Days of weather and pumping to keep from before the first reading: the aquifer remembers them."""
    days = [0]
    for name, years in WARM_UP_YEARS.items():
        table = getattr(records, name)
        if table is not None and len(table):
            days.append(min((pd.Timestamp(readings.span[0]) - table["date"].min()).days, 365 * years))
    return max(days)


def _driven(drivers: dict[str, np.ndarray], pumping: Pumping | None, steps: int) -> np.ndarray:
    """Steps at which the weather (or failing that, any driver) and the pumping are on record."""
    main = [values for name, values in drivers.items() if name in WEATHER] or list(drivers.values())
    driven = np.ones(steps, bool)
    if main:
        counts = np.max([np.isfinite(values).mean(axis=0) for values in main], axis=0)
        driven &= counts > counts.max() / 2
    return driven if pumping is None else driven & ~pumping.filled.all(axis=0)


def _zones_of(places: pd.DataFrame, zones: gpd.GeoDataFrame | None) -> pd.Series:
    """The zone that holds each place, or "". Without polygons, a `zone` column stands."""
    if zones is None:
        return places.get("zone", pd.Series("", places.index)).fillna("").astype(str)
    import geopandas as gpd

    points = gpd.points_from_xy(places["lon"], places["lat"])
    inside, zone = zones.sindex.query(points, predicate="intersects")
    names = pd.Series(zones["name"].to_numpy()[zone], places.index[inside], str).groupby(level=0).min()
    return names.reindex(places.index, fill_value="")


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


def _dropped(set_aside: pd.DataFrame, spikes: Readings, wells: pd.Index) -> pd.DataFrame:
    found = {"table": "levels", "id": wells[spikes.rows], "date": spikes.times, "value": spikes.levels}
    table = pd.concat([set_aside, pd.DataFrame(found).assign(reason=SPIKE)], ignore_index=True)[
        SET_ASIDE_COLUMNS
    ]
    return table.astype({"table": str, "id": str, "date": "datetime64[s]", "value": str, "reason": str})


def _strangers(records: Records, earlier: Study) -> tuple[str, ...]:
    new = {"wells": records.wells.index.difference(earlier.wells.index)}
    if earlier.pumping and records.pumping is not None and "pump_id" in records.pumping:
        new["pumps"] = pd.Index(records.pumping["pump_id"].unique()).difference(earlier.pumping.pumps.index)
    return tuple(
        f"New {kind} count only in a new run: {named(ids)}." for kind, ids in new.items() if len(ids)
    )
