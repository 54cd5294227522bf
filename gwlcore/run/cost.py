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


@dataclass(frozen=True)
class Rates:
    """Seconds on one core, for weekly readings and 12 leads."""

    fixed: ByEffort
    """Imports, compilation, and the tables that come from a sample of the wells."""
    fit: ByEffort
    """One fit on `full` training steps or more: for each well, or for all if there are `seeds`."""
    full: ByEffort
    origin: ByEffort
    """The forecasts from one origin of one well, in one weather mode."""
    seeds: ByEffort | None = None
    """How many parts of the one fit for all wells can run side by side."""
    wells_per_task: int = WELLS_AT_ONCE
    gpu: tuple[float, float] | None = None
    """How many cores' work a GPU does, in fitting and in forecasting."""
    uses_future: bool = True
    refits: bool = False
    reads_window: bool = False
    """True if its time follows the length of the window that it reads."""


RATES = {
    "stack": Rates(
        (12, 20, 60), (6, 25, 700), (1300, 3300, 17_000), (2e-4, 3.5e-4, 15e-4), (3, 4, 6), refits=True
    ),
    "nhits": Rates(
        (19, 21, 40), (30, 140, 60_000), (19_000, 36_000, 5e6), (8e-5, 12e-5, 1e-3), (3, 4, 10), gpu=(5, 6)
    ),
    "tft": Rates(
        (25, 35, 150),
        (64, 480, 4e6),
        (13_000, 17_000, 2e7),
        (5e-4, 1e-3, 8e-3),
        (2, 3, 10),
        gpu=(12, 25),
        reads_window=True,
    ),
    "bma": Rates(
        (2, 2, 2), (0.1, 0.45, 20), (300, 700, 1500), (1e-4, 2e-4, 1e-3), wells_per_task=1, uses_future=False
    ),
    "transfer": Rates(
        (14, 28, 80), (0.23, 0.75, 3.8), (1, 1, 1), (8e-5, 1e-4, 2e-4), gpu=(7, 1), uses_future=False
    ),
    "cnn": Rates((3, 3, 3), (0.15, 1, 400), (1, 1, 1), (7e-5, 15e-5, 5e-3), gpu=(5, 2)),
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
    steps = study.split.validation_from * (wells if rates.seeds else 1)
    fit = rates.fit[effort] * float(np.clip(steps / rates.full[effort], LEAST_SHARE[effort], 1))
    fitting = fits * fit * (1 if rates.seeds else wells)
    modes = 2 if rates.uses_future and (study.drivers or study.pumping) else 1
    testing = rates.origin[effort] * wells * len(study.split.origins) * modes
    if rates.reads_window:
        window = (LOOK_BACK[study.timeline.step] + settings.horizon) / WEEKLY_WINDOW
        fitting, testing = fitting * window, testing * window
    else:
        testing *= (1 + settings.horizon / 12) / 2
    if rates.gpu and _uses_gpu(device):
        fitting, testing = fitting / rates.gpu[0], testing / rates.gpu[1]
    else:
        tasks = rates.seeds[effort] if rates.seeds else math.ceil(wells / rates.wells_per_task)
        fitting *= math.ceil(tasks / core_count()) / tasks
    # A model that is fitted again makes its backtest between the fits.
    return Cost(fitting + rates.refits * testing, fitting + testing + rates.fixed[effort])


def _uses_gpu(device: str) -> bool:
    # Without a driver there is no need to wait for torch's import, which a page cannot afford.
    return device != "cpu" and bool(shutil.which("nvidia-smi")) and task_device(device) == "cuda"
