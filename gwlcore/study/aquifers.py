"""Which wells share an aquifer, and whether they are enough for a surface."""

from __future__ import annotations

import numpy as np

from gwlcore.study.study import SURFACE_POSITIONS, Study

UNNAMED = ""


def aquifer_of(study: Study) -> np.ndarray:
    """Each well's aquifer, or "" if it has none."""
    return study.wells.reindex(columns=["aquifer"])["aquifer"].astype(object).fillna(UNNAMED).to_numpy()


def located_wells(study: Study, aquifer: str) -> np.ndarray:
    """Rows of the aquifer's modelled wells that have a position."""
    wells = study.modelled
    return wells[(aquifer_of(study)[wells] == aquifer) & study.wells["lon"].notna().to_numpy()[wells]]


def positions(study: Study, wells: np.ndarray) -> int:
    """How many distinct positions these located wells have."""
    return len(study.wells.iloc[wells].drop_duplicates(["lon", "lat"]))


def has_surface(study: Study) -> bool:
    """Whether any aquifer has the positions that a level surface needs."""
    aquifers = set(aquifer_of(study))
    return any(positions(study, located_wells(study, name)) >= SURFACE_POSITIONS for name in aquifers)
