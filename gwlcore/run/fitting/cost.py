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
from gwlcore.models.registry import facts_of
from gwlcore.parallel import core_count, task_device
from gwlcore.run.folder import Run
from gwlcore.settings import Effort

WEEKLY_WINDOW = LOOK_BACK["week"] + 12
LEAST_SHARE = (0.15, 0.2, 0.02)
"""Of a full fit: what the smallest study still takes."""
SECONDS_FOR_CORES = 30
"""A shorter fit gains about what it loses by starting processes."""
INPUT_SECONDS = 2.5e-5
"""For each well and step: every model builds its inputs several times."""
CROWDING = 1.4
"""Tasks that run side by side take this much longer each."""


@dataclass(frozen=True)
class Estimate:
    fitting: float
    """Seconds until the last fit ends."""
    seconds: float
    """In all, with the backtest, the scores and the explanations."""


def expected_cost(run: Run, name: str, device: str = "auto") -> Estimate | None:
    """What training this model into the run should take here. None for a model that is cheap."""
    facts = facts_of(name)
    if not (rates := facts.cost):
        return None
    study, settings = run.study, run.settings
    effort, wells = get_args(Effort).index(settings.effort), len(study.modelled)
    fits = len(stages(study, facts.refits, settings.refit_years)) + facts.refits
    steps = study.split.validation_from * (wells if rates.parts else 1)
    fit = rates.fit[effort] * float(np.clip(steps / rates.full[effort], LEAST_SHARE[effort], 1))
    fit *= min(steps / rates.batch[effort], 1)
    modes = 2 if facts.uses_future and (study.drivers or study.pumping) else 1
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
        tasks = (
            rates.parts[effort] if rates.parts else math.ceil(wells / (rates.wells_per_task or WELLS_AT_ONCE))
        )
        fitting *= min(CROWDING * math.ceil(tasks / core_count()) / tasks, 1)
    inputs = INPUT_SECONDS * wells * len(study.timeline)
    fitting, testing = rates.start + fitting + inputs / 2, testing + inputs / 2
    # A model that is fitted again makes its backtest between the fits.
    return Estimate(fitting + facts.refits * testing, fitting + testing + tables)


def _uses_gpu(device: str) -> bool:
    # Without a driver there is no need to wait for torch's import, which a page cannot afford.
    return device != "cpu" and bool(shutil.which("nvidia-smi")) and task_device(device) == "cuda"
