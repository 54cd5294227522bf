"""The state of each well's record: its gaps, jumps and suspect readings."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.study.stretches import longest_gap
from gwlcore.study.study import Study


def well_quality(study: Study, suspects: pd.DataFrame) -> pd.DataFrame:
    """By `well_id`, the most doubtful first. `jumps` are readings that no forecast starts from."""
    read, ids = np.isfinite(study.observed), study.wells.index
    count, first, last = read.sum(axis=1), read.argmax(axis=1), study.latest
    longest = longest_gap(read) * study.timeline.step_days
    dropped = study.dropped["id"][study.dropped["table"] == "levels"].value_counts()
    quality = pd.DataFrame(
        {
            "readings": count,
            "first": study.dates[first].where(count > 0),
            "last": study.dates[last].where(count > 0),
            "longest_gap_days": longest.round().astype(int),
            "jumps": (read & (study.observed != study.levels)).sum(axis=1),
            "suspects": suspects["well_id"].value_counts().reindex(ids, fill_value=0).to_numpy(),
            "set_aside": dropped.reindex(ids, fill_value=0).to_numpy(),
            "no_forecast": study.wells["excluded"],
        },
        ids,
    )
    return quality.sort_values(["suspects", "jumps", "set_aside", "longest_gap_days"], ascending=False)
