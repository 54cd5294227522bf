"""Runs that earlier releases stored.

Each zip in `released/` holds a simulated `study`, the `run` that this release trained on it (with an update,
a saved scenario, pinned views and an arranged story), and the `tables` that it exported from that run.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.errors import InputError
from gwlcore.report.story import Story
from gwlcore.run.folder import Run
from gwlcore.run.training import train
from gwlcore.run.updating import update, withdraw
from gwlcore.study.storage import open_study, study_hash
from tests.simulated import write_study


@pytest.fixture(params=sorted((Path(__file__).parent / "released").glob("*.zip")), ids=lambda path: path.stem)
def unpacked(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stored(unpacked):
    return Run("run")


def assert_as_released(name, *arguments):
    assert main([*arguments, "--out", "now.parquet"]) == 0
    then = pd.read_parquet(f"tables/{name}.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("now.parquet")[then.columns], then, atol=1e-4)


def assert_same_what_if(run):
    """The effect is the same. Its band now allows for more, and the baseline ahead is the outlook as issued."""
    assert main(["scenario", "run", "--diversion=50", "--years=2", "--out", "now.parquet"]) == 0
    now, then = pd.read_parquet("now.parquet"), pd.read_parquet("tables/scenario.parquet")
    effect, past = ["well_id", "date", "effect_m"], then["date"] <= run.status()["as_of"].iloc[0]
    pd.testing.assert_frame_equal(now[effect], then[effect], atol=1e-4)
    for level in ("baseline_m", "scenario_m"):
        np.testing.assert_allclose(now[level][past], then[level][past], atol=1e-4)
    ahead = run.outlook().merge(now, "left", ["well_id", "date"])
    np.testing.assert_allclose(ahead["baseline_m"], ahead["level_m"], atol=1e-4)
    assert (
        not (now["effect_low_m"] > now["effect_m"]).any()
        and not (now["effect_high_m"] < now["effect_m"]).any()
    )


def test_results_and_what_ifs_are_as_they_were(stored):
    for table in ("backtest", "skill", "outlook", "simulation", "shap"):
        assert_as_released(table, "export", "run", table, "--model=response", "--well=0001")
    assert_as_released("status", "export", "run", "status", "--well=0001")
    assert_same_what_if(stored)


def test_the_story_keeps_its_order_captions_pins_and_scenarios(stored):
    story = Story(stored)
    titles = [story.step(entry).title for entry in story.entries()]
    assert titles[0].startswith("Pinned")
    assert sum(title.startswith("Pinned") for title in titles) == len(list(Path("run/story").glob("pin-*")))
    assert {"Our own caption", "Scenario: Half"} <= {
        text for entry in story.entries() for text in (entry.caption, entry.topic)
    }
    assert main(["report", "run", "--out", "report.html"]) == 0


def test_training_resumes_from_the_same_study(stored):
    before = stored.skill("response")
    pd.testing.assert_frame_equal(train("study", "run").skill("response"), before)
    assert_same_what_if(stored)
    levels = pd.read_csv("study/levels.csv", dtype={"well_id": str})
    levels.loc[5, "level_m"] += 0.01
    write_study(Path("study"), {"levels": levels})
    with pytest.raises(InputError, match="other data"):
        train("study", "run")


def test_the_updates_become_issues_and_more_can_follow(unpacked):
    old = sorted(shutil.copytree("run/updates", Path("old")).iterdir())
    run, last = Run("run"), open_study(old[-1] / "study")
    assert [issue.issued for issue in run.issues()[1:]] == [folder.name[5:] for folder in old]
    assert study_hash(run.current_study()) == study_hash(last)
    for issue, folder in zip(run.issues()[1:], old, strict=True):
        then = pd.read_parquet(folder / "ensemble.parquet")
        pd.testing.assert_frame_equal(
            pd.read_parquet(issue.outlook_path(run.folder, "ensemble"))[then.columns], then
        )

    # The readings that it was trained on come again, with one month more.
    month = {"well_id": last.wells.index, "date": last.dates[-1] + pd.DateOffset(months=1)}
    newer = pd.DataFrame(month | {"level_m": last.observed[:, -1]}).astype({"date": str})
    levels = pd.concat([pd.read_csv("study/levels.csv", dtype={"well_id": str}), newer])
    issue = update(run, write_study(Path("new"), {"levels": levels}))
    assert issue.remarks["Added"][0].startswith("5 readings at 5 wells")
    assert "Changed" not in issue.remarks
    for study in (run.current_study(), train("run", "renewed", models="seasonal").study):
        np.testing.assert_array_equal(study.observed[:, -100:-1], last.observed[:, -99:])
        np.testing.assert_array_equal(study.pumping.values[:, -100:-1], last.pumping.values[:, -99:])
        assert list(study.drivers) == list(last.drivers)
    withdraw(run)
    assert withdraw(run).issued == run.issues()[len(old) - 1].issued


def test_a_run_that_cannot_be_written_to_opens_and_stays_as_it_is(unpacked, monkeypatch):
    def refuse(lock, **_):
        if Path(lock.lock_file).parent.samefile("run"):
            raise PermissionError

    files = {path: path.read_bytes() for path in Path("run").rglob("*.*") if path.is_file()}
    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    assert len(Run("run").issues()) > 1
    assert_as_released("outlook", "export", "run", "outlook", "--model=response", "--well=0001")
    assert files == {path: path.read_bytes() for path in Path("run").rglob("*.*") if path.is_file()}
