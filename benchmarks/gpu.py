"""The processor against the GPU, in one run: time and agreement, on simulated networks.

    python -m benchmarks.gpu [--parts training,backtest,what-if] [--wells N] [--large N] [--effort E]

`training` trains each torch model on both devices. `backtest` forecasts a large network's test period with one
fitted model on both, and `what-if` moves the slider on it. The processor uses all its cores.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from benchmarks.national import PUMPS_PER_WELL, write_study
from gwlcore.device import pick_device
from gwlcore.evaluation.backtest import forecasts
from gwlcore.explain.shapley import shapley_values
from gwlcore.models.base import Model, Options
from gwlcore.models.networks.model import GlobalModel
from gwlcore.models.registry import facts_of, model_class
from gwlcore.parallel import core_count, small_matrices
from gwlcore.run.folder import Run
from gwlcore.run.jobs.progress import read_progress
from gwlcore.run.training import train
from gwlcore.scenario.opening import open_response
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.load import load_study
from gwlcore.study.study import Study

DEVICES = ("cpu", "cuda")
MOVES = 20
Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """All our results end on the host, so the clock needs no wait for the device."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def show(label: str, seconds: list[float], **agreement: float) -> None:
    cpu, gpu = seconds
    figures = ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in agreement.items())
    print(f"{label}: CPU {cpu:.3g} s, GPU {gpu:.3g} s, {cpu / gpu:.1f} times as fast; {figures}", flush=True)


def levels(model: Model, study: Study, origins: np.ndarray) -> np.ndarray:
    ahead = study.resized(len(study.timeline) + model.options.horizon)
    return np.concatenate([forecast.level for _, forecast in forecasts(model, ahead, origins)])


def compare_training(study: Path, name: str, effort: str, scratch: Path) -> None:
    """Time is the model's whole part of `gwl train`: fit, backtest, scores and explanations. Imports are left out."""
    model_class(name)  # Its import is the same for both, and would be charged to the first.
    runs = [
        train(study, scratch / f"{name}-{number}", models=name, effort=effort, device=device)
        for number, device in enumerate(DEVICES)
    ]
    lead, origins = runs[0].settings.horizon, runs[0].study.split.origins[::20]
    cpu_nse, gpu_nse = (run.skill(name, "observed", lead)["nse"].median() for run in runs)
    apart = runs[0].backtest(name, lead=lead)["level_m"] - runs[1].backtest(name, lead=lead)["level_m"]
    cpu, gpu = (levels(runs[1].load_model(name, device), runs[1].study, origins) for device in DEVICES)
    cpu_expected, gpu_expected = (
        read_progress(run.folder).expected[name] - facts_of(name).cost.start for run in runs
    )
    show(
        f"Training {name}",
        [run.results(name).about["seconds"] for run in runs],
        cpu_seconds_expected=cpu_expected,
        gpu_seconds_expected=gpu_expected,
        cpu_nse=cpu_nse,
        gpu_nse=gpu_nse,
        mean_metres_between_trainings=apart.abs().mean(),
        most_metres_between_devices=np.nanmax(np.abs(cpu - gpu)),
    )


def compare_backtest(study: Study, name: str, scratch: Path) -> None:
    """Every origin of the test period, with a model of quick effort that was fitted on the GPU."""
    split, kind, saved = study.split, model_class(name), scratch / f"fitted-{name}"
    saved.mkdir()
    fitted = kind(Options(effort="quick", device=DEVICES[1]))
    fitted.fit(study.resized(split.test_from), split.validation_from).save(saved)
    models = [kind(Options(effort="quick", device=device)).load(saved) for device in DEVICES]
    seconds, (cpu, gpu) = zip(
        *(timed(partial(levels, model, study, split.origins[split.test])) for model in models), strict=True
    )
    label = f"Backtest of {name}, {len(study.wells):,} wells, {cpu.size:,} forecasts"
    show(label, list(seconds), most_metres_between_devices=np.nanmax(np.abs(cpu - gpu)))


def compare_what_if(run: Run) -> None:
    """The engine's part of a slider move: every well's effect and band on one date. Drawing is left out."""
    study, engines = run.study, [open_response(run, device) for device in DEVICES]
    everyone = np.ones((1, len(study.wells)), bool)
    actions = {
        "slider move": lambda whatif, scenario: whatif.effect(scenario, None, [whatif.record - 1]),
        "mean effect through time": lambda whatif, scenario: whatif.mean_effect(scenario, everyone),
    }
    for label, action in actions.items():
        seconds, answers = [], []
        for whatif in engines:
            moves = [timed(partial(action, whatif, Scenario(pumping=p))) for p in np.linspace(95, 40, MOVES)]
            seconds.append(float(np.median([spent for spent, _ in moves])))
            answers.append(np.array(astuple(moves[-1][1])))
        show(
            f"What-if, {label}, {len(study.wells):,} wells, {len(study.pumping.pumps):,} pumps",
            seconds,
            largest_effect=np.nanmax(np.abs(answers[0])),
            most_metres_between_devices=np.nanmax(np.abs(answers[0] - answers[1])),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", default="training,backtest,what-if")
    parser.add_argument(
        "--models", default="nhits,tft,cnn,transfer,stack", help="the backtest takes the networks among them"
    )
    parser.add_argument("--effort", default="quick")
    parser.add_argument(
        "--wells", type=int, default=130, help="of the network that the models are trained on"
    )
    parser.add_argument("--large", type=int, default=5288, help="wells of the backtest and the what-if")
    arguments = parser.parse_args()
    parts, models = set(arguments.parts.split(",")), arguments.models.split(",")
    if pick_device(DEVICES[1]).type == "cuda":
        print(f"{torch.cuda.get_device_name()}, {core_count()} cores, torch {torch.__version__}")
    # shap compiles its code once per process, which would be charged to the first device.
    shapley_values(lambda present: present.sum(keepdims=True), ["first", "second"], seed=0)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "training" in parts:
            small = write_study(scratch / "small", arguments.wells, PUMPS_PER_WELL)
            for name in models:
                compare_training(small, name, arguments.effort, scratch)
        if parts & {"backtest", "what-if"}:
            large = write_study(scratch / "large", arguments.large, PUMPS_PER_WELL)
        with small_matrices():
            if "what-if" in parts:
                compare_what_if(train(large, scratch / "large-run"))
            for name in models:
                if "backtest" in parts and issubclass(model_class(name), GlobalModel):
                    compare_backtest(load_study(large), name, scratch)


if __name__ == "__main__":
    main()
