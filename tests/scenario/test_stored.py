"""The run's `whatif` folder changes how fast an answer comes, and never the answer."""

import shutil

import pandas as pd
import pytest

from gwlcore.run.folder import Run
from gwlcore.run.storage.prepared import Prepared
from gwlcore.run.storage.whatif import stored_whatif, trained_drawdown
from gwlcore.run.training import train
from gwlcore.run.updating import update
from gwlcore.scenario.opening import open_response
from gwlcore.scenario.pumping.engine import ResponseWhatIf
from gwlcore.scenario.scenario import Scenario
from tests.simulated import simulated_tables, write_study

SCENARIO = Scenario(pumping=60, years=2)


@pytest.fixture
def run(small_run, tmp_path):
    return Run(shutil.copytree(small_run.folder, tmp_path / "run"))


def assert_as_from_the_model(run):
    fresh = ResponseWhatIf(run.current_study(), trained_drawdown(run)).table(SCENARIO)
    assert fresh["effect_m"].max() > 0
    pd.testing.assert_frame_equal(open_response(run).table(SCENARIO), fresh)


def test_a_trained_run_answers_without_gathering(run, monkeypatch):
    assert_as_from_the_model(run)
    monkeypatch.delattr(Prepared, "of")
    assert open_response(run).zone_totals(SCENARIO, 100)["effect_m"].item() > 0


def test_damage_is_passed_over_and_training_mends_it(run):
    (path,) = run.folder.glob("whatif/*/around.npy")
    path.write_bytes(path.read_bytes()[:-4000] + bytes(4000))
    assert stored_whatif(run)[1] is None
    assert_as_from_the_model(run)
    assert stored_whatif(train(run.folder, run.folder))[1] is not None


def test_an_update_replaces_the_folder_and_the_old_one_is_never_read(run, tmp_path):
    old = shutil.copytree(run.folder / "whatif", tmp_path / "old")
    tables = simulated_tables(years=15)
    newer = {
        name: table.query("date >= '2014'") if "date" in table else table for name, table in tables.items()
    }
    update(run, write_study(tmp_path / "newer", newer))
    assert len(list(run.folder.glob("whatif/*"))) == 1
    assert stored_whatif(run)[1] is not None
    assert open_response(run).dates()[-1] == pd.Timestamp("2014-12-01")
    assert_as_from_the_model(run)

    shutil.rmtree(run.folder / "whatif")
    shutil.copytree(old, run.folder / "whatif")
    assert_as_from_the_model(run)
