"""Runs that earlier releases stored.

Each zip in `released/` holds a simulated `study`, the `run` that this release trained on it (with an update,
a saved scenario, pinned views and an arranged story), and the `tables` that it exported from that run.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.report.story import Story
from gwlcore.run.folder import Run
from gwlcore.run.training import train


@pytest.fixture(params=sorted((Path(__file__).parent / "released").glob("*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return Run("run")


def assert_as_released(name, *arguments):
    assert main([*arguments, "--out", "now.parquet"]) == 0
    then = pd.read_parquet(f"tables/{name}.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("now.parquet")[then.columns], then, atol=1e-4)


def test_results_and_what_ifs_are_as_they_were(stored):
    for table in ("backtest", "skill", "outlook", "simulation", "shap"):
        assert_as_released(table, "export", "run", table, "--model=response", "--well=0001")
    assert_as_released("status", "export", "run", "status", "--well=0001")
    assert_as_released("scenario", "scenario", "run", "--diversion=50", "--years=2")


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
    assert_as_released("scenario", "scenario", "run", "--diversion=50", "--years=2")
