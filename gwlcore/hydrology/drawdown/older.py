"""A fit that release 0.1.0 or 0.2.0 stored, in today's arrays. Its effects stay the same, and its band widens."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gwlcore.files.arrays import save_arrays
from gwlcore.hydrology.drawdown.compaction import Clay
from gwlcore.hydrology.drawdown.fit import UNTESTED_RATIO
from gwlcore.hydrology.drawdown.kernel import SHARED, column, elastic_days
from gwlcore.hydrology.drawdown.members import add_form_errors
from gwlcore.hydrology.drawdown.model import FILE


def upgrade_drawdown(folder: Path) -> None:
    """In a draft of the model's folder. Those releases knew one form: a confined aquifer that never compacts."""
    arrays = {name: values.copy() for name, values in load_file(folder / FILE).items()}
    if "water_table" in arrays:
        return
    arrays["water_table"] = np.zeros_like(arrays["used"])
    add_form_errors(arrays["departures"], arrays["water_table"], arrays["water_table"], seed=0)
    if len(arrays["typical"]) > len(arrays["radii"]):
        own = [column(name) for name in SHARED.values()]
        for name in ("parameters", "departures"):
            arrays[name] = np.concatenate([arrays[name], arrays[name][..., own]], axis=-1)
    clay = Clay.unseen(np.full(len(arrays["used"]), UNTESTED_RATIO), elastic_days(arrays["parameters"]))
    arrays["mean_effect"] = arrays.pop("usual")
    save_arrays(arrays | {f"clay.{name}": values for name, values in vars(clay).items()}, folder / FILE)
