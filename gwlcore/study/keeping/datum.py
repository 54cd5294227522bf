"""One datum for each well, whether its readings come as heads or as depths, and whenever its ground is surveyed."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.resampling.levels import rows_of

GROUND = "ground_elevation_m"


def datums(wells: pd.DataFrame, levels: pd.DataFrame, trained: pd.DataFrame | None = None) -> pd.DataFrame:
    """By well: the ground's elevation, and whether levels are measured from it (`below_ground`).

    A well that the models know keeps what they learned it with: a new survey must not put a step in its record.
    """
    ground = wells.reindex(columns=[GROUND])[GROUND].astype(float)
    rows = rows_of(levels["well_id"], wells.index)
    heads, depths = (
        np.bincount(rows[levels[name].notna().to_numpy()], minlength=len(wells))
        for name in ("level_m", "depth_m")
    )
    table = pd.DataFrame({GROUND: ground, "below_ground": ground.isna() & (depths > heads)})
    if trained is not None:
        learned = trained[trained["excluded"] == ""]
        table.loc[learned.index, "below_ground"] = learned["below_ground"]
        table[GROUND] = learned.reindex(index=wells.index, columns=[GROUND])[GROUND].fillna(ground)
    return table


def levels_on(datum: pd.DataFrame, readings: pd.DataFrame) -> np.ndarray:
    """Each reading in metres, up positive. NaN where that would take a ground elevation, and there is none."""
    head, depth = readings["level_m"].to_numpy(), readings["depth_m"].to_numpy()
    as_depth, from_ground = ~np.isnan(depth), datum["below_ground"].to_numpy()
    if not as_depth.any() and not from_ground.any():
        return head
    rows, ground = rows_of(readings["well_id"], datum.index), datum[GROUND].to_numpy()
    return np.where(
        as_depth,
        np.where(from_ground, 0, ground)[rows] - depth,
        head - np.where(from_ground, ground, 0)[rows],
    )
