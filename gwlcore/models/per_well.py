"""What the models with one fit per well share: their inputs, and their state on disk."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gwlcore.files.arrays import Arrays, save_arrays
from gwlcore.models.base import Request
from gwlcore.models.features import earlier, fading_mean
from gwlcore.models.local_stresses import driver_anomaly, extraction
from gwlcore.study.chunks import BLOCK_VALUES, chunks
from gwlcore.study.study import WEATHER, Study
from gwlcore.study.timeline import STEP_DAYS, Timeline

PUMPING = "pumping"
PUMPING_BANDWIDTH_M = 5_000.0
LARGEST_INPUT = 4.0
WELLS_AT_ONCE = 40
TIMES_AS_MANY_ON_A_GPU = 8
WELLS_PER_FILE = 1000


def month_steps(timeline: Timeline) -> int:
    """The papers are monthly. At a finer step, this many steps stand for one of their months."""
    return timeline.steps(STEP_DAYS["month"])


def quarter_lead(timeline: Timeline, horizon: int) -> int:
    """The lead nearest to the papers' three months."""
    return min(timeline.steps(STEP_DAYS["quarter"]), horizon)


def stress_names(study: Study) -> list[str]:
    return [*study.drivers, *([PUMPING] if study.pumping and PUMPING not in study.drivers else [])]


def stresses(study: Study, wells: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(wells, names, steps) departures from normal over the month to each step; NaN where unrecorded."""
    timeline = study.timeline
    found = np.full((len(wells), len(names), len(timeline)), np.nan)
    for number, name in enumerate(names):
        if driver := study.drivers.get(name):
            values = driver_anomaly(study, name, wells)
            values[driver.filled[wells if len(driver.filled) > 1 else 0 * wells]] = np.nan
        elif name == PUMPING and study.pumping:
            values = extraction(study, wells, PUMPING_BANDWIDTH_M)
        else:
            continue
        # Storage and pumping drift out of the range that was learned, unless taken against recent years.
        found[:, number] = values if name in WEATHER else values - fading_mean(values, 2 * timeline.per_year)
    width = month_steps(timeline)
    sums = np.nancumsum(found, axis=-1)
    return np.where(np.isnan(found), np.nan, (sums - np.nan_to_num(earlier(sums, width))) / width)


def bounded(inputs: np.ndarray) -> np.ndarray:
    """Standardised inputs, with the unknown ones at normal and the extreme ones held in."""
    return np.nan_to_num(inputs).clip(-LARGEST_INPUT, LARGEST_INPUT).astype(np.float32)


def blocks(wells: np.ndarray, values_per_well: int, device: str = "cpu") -> list[np.ndarray]:
    """Wells to fit together: few enough to stay in the processor's cache, and to show progress."""
    values = max(values_per_well, BLOCK_VALUES // WELLS_AT_ONCE)
    return chunks(wells, values // TIMES_AS_MANY_ON_A_GPU if device == "cuda" else values)


def from_origins(wells: np.ndarray, origins: np.ndarray) -> Request:
    return Request(wells, np.tile(origins, (len(wells), 1)), "unknown")


def readings(study: Study, request: Request, horizon: int, before: int) -> np.ndarray:
    """(wells, origins, leads) real readings at the forecast steps; NaN from the step `before` on."""
    targets = request.targets(horizon)
    read = study.observed[request.wells[:, None, None], np.minimum(targets, before - 1)]
    return np.where(targets < before, read, np.nan)


def save_wells(fits: dict[int, Arrays], folder: Path, stem: str) -> None:
    """Write each well's named arrays, by its row in the study. A file is built in memory, so there are several."""
    wells = list(fits)
    for start in range(0, len(wells), WELLS_PER_FILE):
        part = wells[start : start + WELLS_PER_FILE]
        named = {f"{well}/{name}": array for well in part for name, array in fits[well].items()}
        save_arrays(named, folder / f"{stem}-{start}.safetensors")


def save_names(folder: Path, **names: list[str]) -> None:
    (folder / "names.json").write_text(json.dumps(names), encoding="utf-8")


def load_names(folder: Path) -> dict[str, list[str]]:
    return json.loads((folder / "names.json").read_bytes())


def load_wells(folder: Path, stem: str) -> dict[int, Arrays]:
    fits: dict[int, Arrays] = defaultdict(dict)
    for path in folder.glob(f"{stem}*.safetensors"):
        for key, array in load_file(path).items():
            well, _, name = key.partition("/")
            fits[int(well)][name] = array
    return dict(sorted(fits.items()))
