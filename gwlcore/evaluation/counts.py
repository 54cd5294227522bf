"""How many wells will be low: a range, from draws that keep the wells together.

Wells share their weather, so their chances do not add up like those of coins. Each draw takes one member for all
wells, with an error that they partly share, and keeps only each well's rank among the draws (Schefzik et al. 2013).
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gwlcore.evaluation.prospect import Prospect
from gwlcore.study.study import Study

DRAWS = 40
DRAW_COLUMNS = [f"draw_{number}" for number in range(DRAWS)]
SHARED_ERROR = 0.3
"""The share of the variance of the model's errors that all wells have in common."""


def draws_table(study: Study, prospect: Prospect) -> pd.DataFrame:
    """`well_id`, `lead`, and the well's rank in each draw, from 0 for its lowest level."""
    wells, members, leads = prospect.departures.shape
    weather = prospect.departures[:, np.arange(DRAWS) * members // DRAWS].swapaxes(1, 2)
    random = np.random.default_rng(0)
    shared = ndtri((random.permutation(DRAWS) + 0.5) / DRAWS)
    own = random.standard_normal((int(prospect.wells.max()) + 1, DRAWS), np.float32)[prospect.wells, None]
    error = np.sqrt(SHARED_ERROR) * shared + np.sqrt(1 - SHARED_ERROR) * own
    ranks = (weather + prospect.error[..., None] * error).argsort(axis=-1).argsort(axis=-1)
    table = pd.DataFrame(ranks.reshape(-1, DRAWS).astype(np.uint8), columns=DRAW_COLUMNS)
    table.insert(0, "lead", np.tile(prospect.leads, wells))
    table.insert(0, "well_id", study.wells.index[prospect.wells].repeat(leads))
    return table[np.isfinite(prospect.level).ravel()]


def count_range(chances: np.ndarray, ranks: np.ndarray, coverage: float = 0.8) -> tuple[int, int]:
    """Between how many wells will lie below some level, from each one's chance of that and its (wells, `DRAWS`)
    ranks. A well whose chance is NaN is not counted."""
    counts = ((ranks + 0.5) / DRAWS < chances[:, None]).sum(axis=0)
    low, high = np.quantile(counts, [(1 - coverage) / 2, (1 + coverage) / 2])
    return int(np.floor(low)), int(np.ceil(high))
