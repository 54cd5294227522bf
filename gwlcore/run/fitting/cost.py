"""How long a costly model will take, said before it starts: measured rates, scaled to the study and machine."""

from __future__ import annotations

import math
import shutil
from dataclasses import dataclass
from typing import get_args

import numpy as np

from gwlcore.evaluation.backtest import stages
from gwlcore.models.networks.inputs import LOOK_BACK
from gwlcore.models.per_well import WELLS_AT_ONCE
from gwlcore.parallel import core_count, task_device
from gwlcore.run.folder import Run
from gwlcore.settings import Effort

ByEffort = tuple[float, float, float]
"""At `quick`, `standard` and `paper`. The last is worked out from the sizes, and has not been timed."""
WEEKLY_WINDOW = LOOK_BACK["week"] + 12
LEAST_SHARE = (0.15, 0.2, 0.02)
"""Of a full fit: what the smallest study still takes."""
SECONDS_FOR_CORES = 30
"""A shorter fit gains about what it loses by starting processes."""
INPUT_SECONDS = 2.5e-5
"""For each well and step: every model builds its inputs several times, and on one core."""
CROWDING = 1.4
"""Tasks that run side by side take this much longer each."""


@dataclass(frozen=True)
class Rates:
    """Seconds on one core, for weekly readings and 12 leads: between those of a fast and a slow processor."""

    start: float
    """Imports and compilation."""
    fit: ByEffort
    """One fit: for each well, or for all wells together if there are `parts`."""
    origin: ByEffort
    """The forecasts from one origin of one well, in one weather mode."""
    tables: ByEffort = (0, 0, 0)
    """Those that come from a sample of the wells."""
    full: ByEffort = (1, 1, 1)
    """A fit on fewer training steps than these is shorter."""
    parts: ByEffort | None = None
    """How many seeds or folds of the fit can run side by side."""
    wells_per_task: int = WELLS_AT_ONCE
    gpu: tuple[float, float] | None = None
    """How many cores' work an H100 does, in fitting and in forecasting."""
    uses_future: bool = True
    refits: bool = False
    reads_window: bool = False
    """True if its time follows the length of the window that it reads."""


RATES = {
    "stack": Rates(
        start=8,
        fit=(5, 27, 700),
        origin=(1.5e-4, 3e-4, 15e-4),
        tables=(2, 6, 60),
        full=(1300, 3300, 17_000),
        parts=(3, 4, 6),
        refits=True,
    ),
    "nhits": Rates(
        start=13,
        fit=(22, 170, 60_000),
        origin=(6e-5, 1e-4, 1e-3),
        tables=(2, 4, 30),
        full=(19_000, 36_000, 5e6),
        parts=(3, 4, 10),
        gpu=(10, 5),
    ),
    "tft": Rates(
        start=13,
        fit=(48, 340, 4e6),
        origin=(3.5e-4, 7e-4, 8e-3),
        tables=(9, 20, 150),
        full=(13_000, 17_000, 2e7),
        parts=(2, 3, 10),
        gpu=(14, 20),
        reads_window=True,
    ),
    "bma": Rates(
        start=2,
        fit=(0.08, 0.33, 20),
        origin=(1e-4, 2e-4, 1e-3),
        full=(300, 700, 1500),
        wells_per_task=1,
        uses_future=False,
    ),
    "transfer": Rates(
        start=4,
        fit=(0.18, 0.78, 3.8),
        origin=(6e-5, 1e-4, 2e-4),
        tables=(9, 22, 65),
        gpu=(8, 1),
        uses_future=False,
    ),
    "cnn": Rates(start=4, fit=(0.1, 0.95, 400), origin=(5e-5, 12e-5, 5e-3), gpu=(14, 2)),
}


@dataclass(frozen=True)
class Cost:
    fitting: float
    """Seconds until the last fit ends."""
    seconds: float
    """In all, with the backtest, the scores and the explanations."""


def expected_cost(run: Run, name: str, device: str = "auto") -> Cost | None:
    """What training this model into the run should take here. None for a model that is cheap."""
    if not (rates := RATES.get(name.partition("/")[0])):
        return None
    study, settings = run.study, run.settings
    effort, wells = get_args(Effort).index(settings.effort), len(study.modelled)
    fits = len(stages(study, rates.refits, settings.refit_years)) + rates.refits
    steps = study.split.validation_from * (wells if rates.parts else 1)
    fit = rates.fit[effort] * float(np.clip(steps / rates.full[effort], LEAST_SHARE[effort], 1))
    modes = 2 if rates.uses_future and (study.drivers or study.pumping) else 1
    fitting, tables = fits * fit * (1 if rates.parts else wells), rates.tables[effort]
    testing = rates.origin[effort] * wells * len(study.split.origins) * modes
    if rates.reads_window:
        window = (LOOK_BACK[study.timeline.step] + settings.horizon) / WEEKLY_WINDOW
        fitting, tables, testing = fitting * window, tables * window, testing * window
    else:
        testing *= (1 + settings.horizon / 12) / 2
    if rates.gpu and _uses_gpu(device):
        fitting, tables, testing = fitting / rates.gpu[0], tables / rates.gpu[0], testing / rates.gpu[1]
    elif fitting > SECONDS_FOR_CORES:
        tasks = rates.parts[effort] if rates.parts else math.ceil(wells / rates.wells_per_task)
        fitting *= min(CROWDING * math.ceil(tasks / core_count()) / tasks, 1)
    inputs = INPUT_SECONDS * wells * len(study.timeline)
    fitting, testing = rates.start + fitting + inputs / 2, testing + inputs / 2
    # A model that is fitted again makes its backtest between the fits.
    return Cost(fitting + rates.refits * testing, fitting + testing + tables)


def _uses_gpu(device: str) -> bool:
    # Without a driver there is no need to wait for torch's import, which a page cannot afford.
    return device != "cpu" and bool(shutil.which("nvidia-smi")) and task_device(device) == "cuda"
