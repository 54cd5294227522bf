"""A study's arrays as long tables, with every dropped or filled value and its reason."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.stretches import stretches
from gwlcore.study.study import WEATHER, Study

CARRIED = "no reading: the one before is carried forward, and is not scored"
SPIKE = "a large jump that the next readings do not confirm"
UNCONFIRMED = "a large jump that awaits the next readings"
DOUBTED = "a large jump that later readings confirm: scored, but no forecast starts from it"


def level_table(study: Study, wells: np.ndarray) -> pd.DataFrame:
    """`well_id, date, level_m, filled`: readings on the study's step, and the values carried forward."""
    observed, levels = study.observed[wells], study.levels[wells]
    rows, steps = np.nonzero(np.isfinite(observed) | np.isfinite(levels))
    filled = np.isnan(observed[rows, steps])
    level = np.where(filled, levels[rows, steps], observed[rows, steps])
    return pd.DataFrame(
        {
            "well_id": study.wells.index[wells[rows]],
            "date": study.dates[steps],
            "level_m": level,
            "filled": filled,
        }
    )


def driver_table(study: Study, wells: np.ndarray) -> pd.DataFrame:
    """`well_id, date`, and each driver as the models see it."""
    labels = {
        "well_id": study.wells.index[wells].repeat(len(study.dates)),
        "date": np.tile(study.dates, len(wells)),
    }
    return pd.DataFrame(labels | {name: driver.at(wells).ravel() for name, driver in study.drivers.items()})


def cleaning_table(study: Study) -> pd.DataFrame:
    """`table, id, date, until, action, value, reason`. A stretch of filled steps is one row."""
    ids, read = study.wells.index, np.isfinite(study.observed)
    tables = [
        study.dropped.assign(until=study.dropped["date"], action="dropped"),
        _stretches(study, "levels", ids, ~read & np.isfinite(study.levels), "filled", CARRIED),
        _stretches(study, "levels", ids, read & (study.observed != study.levels), "held back", DOUBTED),
    ]
    for name, driver in study.drivers.items():
        normal = "the seasonal normal" if name in WEATHER else "the seasonal normal plus its last departure"
        owners = ids if len(driver.values) == len(ids) else pd.Index(["all wells"])
        filled = driver.filled & np.isfinite(driver.values)
        tables.append(_stretches(study, "drivers", owners, filled, "filled", f"no {name}: {normal} is used"))
    if pumping := study.pumping:
        reason = "not reported: estimated from the other pumps, or else from the year before"
        tables.append(_stretches(study, "pumping", pumping.pumps.index, pumping.filled, "filled", reason))
    return pd.concat(tables, ignore_index=True)[["table", "id", "date", "until", "action", "value", "reason"]]


def _stretches(
    study: Study, table: str, ids: pd.Index, flags: np.ndarray, action: str, reason: str
) -> pd.DataFrame:
    rows, first, last = stretches(flags)
    found = pd.DataFrame({"id": ids[rows], "date": study.dates[first], "until": study.dates[last]})
    return found.assign(table=table, action=action, reason=reason)
