"""The run folder under interruption, damage and change."""

import errno
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.models.baselines.seasonal import Seasonal
from gwlcore.run.folder import Run
from gwlcore.run.jobs import removing
from gwlcore.run.jobs.background import stored_runs
from gwlcore.run.jobs.progress import read_progress, was_stopped
from gwlcore.run.storage import checksums
from gwlcore.run.storage.layout import locked
from gwlcore.run.training import train
from tests.simulated import simulated_tables, write_study

OPTIONS = {"horizon": 6, "effort": "quick"}
DIE_AFTER = """
import os, sys, numpy
from gwlcore.run.training import train
save, left = numpy.save, int(sys.argv[3])
def dying(*args, **options):
    global left
    left -= 1
    save(*args, **options) if left else os._exit(9)
numpy.save = dying
train(sys.argv[1], sys.argv[2], horizon=6, effort="quick")
"""


@pytest.fixture
def copy(small_run, tmp_path):
    return Run(shutil.copytree(small_run.folder, tmp_path / "run"))


@pytest.mark.parametrize(
    ("writes", "finished"), [(3, []), (18, ["persistence"]), (32, ["persistence", "seasonal"])]
)
def test_a_killed_training_resumes(small_study, small_run, tmp_path, writes, finished):
    assert (
        subprocess.run([sys.executable, "-c", DIE_AFTER, small_study, tmp_path, str(writes)]).returncode == 9
    )
    assert was_stopped(tmp_path)
    run = train(small_study, tmp_path, **OPTIONS)
    assert read_progress(tmp_path).done == [
        m for m in ("persistence", "seasonal", "response") if m not in finished
    ]
    pd.testing.assert_frame_equal(run.backtest(), small_run.backtest(), atol=1e-5)
    assert not list(tmp_path.rglob(".partial*"))


def test_a_full_disk_keeps_what_was_finished(small_study, tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Seasonal, "save", full)
    assert main(["train", str(small_study), "--out", str(tmp_path)]) == 2
    assert "No space left" in capsys.readouterr().err
    assert Run(tmp_path).models() == ["persistence"]


def test_a_failing_model_is_reported_and_the_rest_is_blended(small_study, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Seasonal, "fit", lambda *_: 1 / 0)
    assert main(["train", str(small_study), "--out", str(tmp_path)]) == 1
    assert "seasonal failed" in capsys.readouterr().err
    assert Run(tmp_path).results().about["members"] == ["persistence", "response"]


def test_adding_a_model_rebuilds_the_ensemble_and_keeps_the_settings(small_study, small_run, tmp_path):
    train(small_study, tmp_path, models="seasonal", **OPTIONS)
    run = train(tmp_path, tmp_path, models="response")
    pd.testing.assert_frame_equal(run.outlook(), small_run.outlook(), atol=1e-5)


def test_results_of_other_settings_or_data_are_never_mixed(small_study, copy, tmp_path):
    before = copy.version()
    with pytest.raises(InputError, match="trained with `horizon` 6, not with 3"):
        train(small_study, copy.folder, horizon=3)
    with pytest.raises(InputError, match="other data"):
        train(write_study(tmp_path / "other", simulated_tables(seed=1)), copy.folder)
    with locked(copy.folder), pytest.raises(InputError, match="another process"):
        train(small_study, copy.folder)
    with pytest.raises(InputError, match="is not a run"):
        train(small_study, tmp_path)
    assert copy.version() == before


def test_a_damaged_file_shows_no_number_and_training_mends_it(copy, small_run):
    path = copy.model_folder("response") / "change-unknown.npy"
    np.save(path, np.load(path) + 1)
    with pytest.raises(InputError, match=r"change-unknown\.npy is missing or damaged"):
        copy.backtest("response")
    mended = train(copy.folder, copy.folder, models="seasonal")
    pd.testing.assert_frame_equal(mended.backtest("response"), small_run.backtest("response"), atol=1e-5)


def test_a_lost_file_does_not_pass_for_the_other_weather_mode(copy):
    (copy.model_folder("response") / "change-observed.npy").unlink()
    with pytest.raises(InputError, match=r"change-observed\.npy is missing or damaged"):
        copy.backtest("response", "observed")


def test_damage_is_noticed_in_a_run_that_is_already_open(copy):
    scores, path = copy.skill(), copy.model_folder("ensemble") / "skill.parquet"
    scores.assign(nse=1.0).to_parquet(path)
    with pytest.raises(InputError, match=r"skill\.parquet is missing or damaged"):
        copy.skill()


@pytest.mark.parametrize("horizon", [True, 1e300, 1, 9])
def test_a_manifest_with_another_horizon_shows_no_number(copy, horizon):
    settings = copy.manifest["settings"] | {"horizon": horizon}
    (copy.folder / "manifest.json").write_text(json.dumps(copy.manifest | {"settings": settings}))
    with pytest.raises(InputError, match=r"manifest\.json"):
        Run(copy.folder).backtest()


def test_a_newer_format_is_refused(copy):
    (copy.folder / "manifest.json").write_text(json.dumps(copy.manifest | {"format": 99}))
    with pytest.raises(InputError, match="newer GWL Atlas"):
        Run(copy.folder)


def test_a_fault_in_showing_progress_fails_no_model(small_study, tmp_path):
    run = train(small_study, tmp_path, models="seasonal", watch=lambda _: 1 / 0, **OPTIONS)
    assert run.models() == ["ensemble", "persistence", "seasonal"]


def test_a_removed_run_can_be_brought_back_and_only_the_dashboards_own_are_removed(
    copy, tmp_path, monkeypatch
):
    monkeypatch.setenv("GWL_HOME", str(tmp_path / "home"))
    own = shutil.copytree(copy.folder, tmp_path / "home" / "runs" / "mine")
    with pytest.raises(InputError, match="Delete its folder yourself"):
        removing.remove_run(copy.folder)
    assert [removing.remove_run(own)] == removing.removed_runs()
    assert not stored_runs()
    restored = removing.restore_run(removing.removed_runs()[0])
    assert stored_runs() == [restored] == [own]
    pd.testing.assert_frame_equal(Run(restored).outlook(), copy.outlook())


def test_a_large_array_is_checked_block_by_block(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "BLOCK", 1024)
    values = np.arange(100 * 50.0).reshape(100, 50)
    np.save(tmp_path / "a.npy", values)
    checksums.seal(tmp_path)
    damaged = values.copy()
    damaged[60, -1] = 0
    np.save(tmp_path / "b.npy", damaged)
    (tmp_path / "b.npy").replace(tmp_path / "a.npy")
    sealed = checksums.Sealed(tmp_path)
    assert (sealed.rows("a.npy", np.array([3, 99, 50])) == values[[3, 99, 50]]).all()
    for read in (lambda: sealed.rows("a.npy", np.array([3, 60])), sealed.path):
        with pytest.raises(InputError, match="damaged"):
            read()
