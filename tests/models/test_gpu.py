"""The GPU against the processor. Without CUDA these are skipped."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from gwlcore.device import pick_device, repeated
from gwlcore.models.base import Options, Request
from gwlcore.models.registry import model_class
from gwlcore.run.training import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture(scope="module", params=["nhits", "tft", "cnn", "transfer", "stack"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def trained(name, small_study, tmp_path_factory):
    def on(device):
        folder = tmp_path_factory.mktemp(name) / "run"
        return train(small_study, folder, models=name, horizon=3, effort="quick", device=device)

    return on


@pytest.fixture(scope="module")
def on_gpu(trained):
    return trained("cuda")


def test_a_recorded_step_reads_each_new_batch_and_keeps_earlier_results():
    total = torch.zeros(2, device=pick_device("cuda"))
    step = repeated(lambda batch: total.add_(batch) * 2, total.device)
    results = [step(np.array([number, 1], np.float32)) for number in range(1, 7)]
    assert torch.stack(results).tolist() == [[n * (n + 1), 2 * n] for n in range(1, 7)]


def test_one_model_forecasts_alike_on_both_devices(name, on_gpu):
    study = on_gpu.study.resized(len(on_gpu.study.timeline) + 3)
    request = Request(study.modelled, np.tile(study.split.origins, (len(study.modelled), 1)), "observed")
    cpu, gpu = (on_gpu.load_model(name, device).predict(study, request).level for device in ("cpu", "cuda"))
    assert np.isfinite(gpu).mean() > 0.9
    np.testing.assert_allclose(gpu, cpu, rtol=0, atol=1e-4)


def test_the_same_seed_gives_the_same_backtest(name, trained, on_gpu):
    assert trained("cuda").backtest(name).equals(on_gpu.backtest(name))


def test_training_ends_near_where_the_processors_does(name, trained, on_gpu):
    cpu, gpu = trained("cpu").backtest(name), on_gpu.backtest(name)
    error = (cpu["level_m"] - cpu["observed_m"]).abs().mean()
    assert (gpu["level_m"] - cpu["level_m"]).abs().mean() < 0.1 * error


def test_its_run_opens_where_there_is_no_gpu(name, on_gpu):
    script = (
        "import sys, torch; from gwlcore.run.folder import Run; assert not torch.cuda.is_available();"
        "run = Run(sys.argv[1]); assert run.load_model(sys.argv[2]).describe(run.study, run.study.split.test_from)"
    )
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", script, on_gpu.folder, name], env=hidden, check=True)


@pytest.mark.parametrize("network", ["nhits", "tft"])
def test_the_largest_networks_train_with_repeatable_dropout(network, small_run):
    study, kind = small_run.study, model_class(network)

    def curve():
        model = kind(Options(3, "paper", device="cuda"))
        model.SIZES = {"paper": replace(kind.SIZES["paper"], seeds=1, steps=(60, 60))}
        return model.fit(study.resized(study.split.test_from), study.split.validation_from).curve_

    first = curve()
    assert first["training_loss"].iloc[-1] < first["training_loss"].iloc[0]
    assert first.equals(curve())
