"""How high a water table can rise. A confined head has no such limit: it may stand above the ground."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.study import Study

SUBMERGED_M = 30
"""A screen that has always lain this far under water is taken to be confined, whatever its aquifer is called."""
FLOODED_M = 0.5
"""A water table is read this far above the ground in a flood, or with a rough elevation. More is artesian."""


def ceiling(study: Study) -> np.ndarray:
    """(wells,) the level in metres that a water table cannot pass; infinite for a confined well, or where nothing
    says where the ground is.

    Without an elevation, a screen that has held water puts the ground at most its depth above the lowest reading.
    """
    table = study.wells.reindex(columns=["ground_elevation_m", "screen_depth_m", "well_depth_m"])
    ground, screen, bottom = table.apply(pd.to_numeric, errors="coerce").to_numpy(float).T
    depth = np.where(np.isnan(screen), bottom, screen)
    lowest, highest = (extreme.reduce(study.observed, axis=1) for extreme in (np.fmin, np.fmax))
    ground = np.where(study.wells["below_ground"], 0, ground)
    submerged = np.where(np.isnan(ground), depth, lowest - (ground - depth)) > SUBMERGED_M
    ground = np.where(np.isnan(ground), lowest + depth, ground)
    named = pd.Series(aquifer_of(study), dtype=str).str.contains(r"\b(?:confined|artesian|deep)", case=False)
    confined = named.to_numpy() | submerged | (highest > ground + FLOODED_M)
    return np.where(confined | np.isnan(ground), np.inf, np.fmax(ground, highest))
