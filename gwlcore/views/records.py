"""The records themselves, before any forecast."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.study import Study

BANDS, PERIODS = 150, 200


def coverage(study: Study) -> pd.DataFrame:
    """The percentage of steps that were read, by well and date. In a large network, wells share a row."""
    read = np.isfinite(study.observed)
    order = np.flatnonzero(read.any(axis=1))
    order = order[np.argsort(read[order].argmax(axis=1), kind="stable")]
    start = int(read.any(axis=0).argmax())
    rows = np.arange(0, len(order), -(-len(order) // BANDS))
    steps = np.arange(start, read.shape[1], -(-(read.shape[1] - start) // PERIODS))
    counts = np.add.reduceat(np.add.reduceat(read[order], steps, axis=1, dtype=np.int32), rows, axis=0)
    shares = 100 * counts / np.outer(np.diff([*rows, len(order)]), np.diff([*steps, read.shape[1]]))
    names = study.wells.index[order[rows]] + ("" if len(rows) == len(order) else " and others")
    return pd.DataFrame(shares.round(), names, study.dates[steps])


def readings(study: Study, well: str) -> pd.DataFrame:
    """By date: `level_m`, and whether it is a `jump` that no forecast starts from."""
    row = study.row(well)
    table = pd.DataFrame({"level_m": study.observed[row]}, study.dates)
    return table.assign(jump=table["level_m"] != study.levels[row]).dropna()
