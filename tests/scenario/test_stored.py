"""The run's cache changes how fast an answer comes, and never the answer."""

import shutil

import numpy as np
import pytest

from gwlcore.errors import InputError
from gwlcore.files.disk import landing
from gwlcore.forcing.forcing import Forcing
from gwlcore.forcing.pumping import WHOLE_RECORD, Change
from gwlcore.models.response.projection import Projection
from gwlcore.run.fitting.ahead import store_future
from gwlcore.run.fitting.future import Future
from gwlcore.run.fitting.lows import YearLows, stored_lows
from gwlcore.run.folder import Run
from gwlcore.run.storage.baseline import FIRST_RAIN_PCT, Start
from gwlcore.run.storage.checksums import is_sound
from gwlcore.run.storage.prepared import Prepared
from gwlcore.run.storage.whatif import stored_whatif, trained_drawdown
from gwlcore.run.training import train
from gwlcore.run.updating import update
from gwlcore.scenario.opening import open_response
from gwlcore.scenario.pumping.effects import PumpingEffects
from tests.simulated import simulated_tables, write_study


@pytest.fixture
def run(small_run, tmp_path):
    return Run(shutil.copytree(small_run.folder, tmp_path / "run"))


def rises(run, drawdown, prepared=None):
    study = run.modelled_study()
    asked = [Change(start=WHOLE_RECORD, pumping_pct=60)], study.modelled, np.arange(len(study.timeline) + 24)
    return PumpingEffects(study, drawdown, prepared=prepared).effect(*asked).low


def assert_as_from_the_model(run):
    fresh = rises(run, trained_drawdown(run))
    assert np.nanmax(fresh) > 0
    np.testing.assert_array_equal(rises(run, *stored_whatif(run)), fresh)


def assert_future_as_from_the_model(run):
    study, rows, leads = run.modelled_study(), np.array([1, 2]), np.array([2, 7, 12])
    fresh, start = run.load_model("response").projection(study, study.modelled), Start(run)
    outlook = Forcing.outlook(study, 24)
    for forcing in (
        outlook,
        outlook.with_rain(FIRST_RAIN_PCT),
        outlook.with_rain(50),
        outlook.with_year(2004),
    ):
        stored = start.projected(forcing, rows, leads)
        for name, expected in vars(fresh.run(forcing, leads, study.modelled[rows])).items():
            np.testing.assert_allclose(getattr(stored, name), expected, atol=1e-3, err_msg=name)
    np.testing.assert_array_equal(stored_lows(run, 2).spread, YearLows.of(Future(run), 2).spread)


def test_the_stored_future_is_the_models_and_needs_no_run_of_the_members(tmp_path, monkeypatch):
    study = write_study(tmp_path / "study", simulated_tables(wells=3, pumping=False))
    run = train(study, tmp_path / "run", horizon=3, effort="quick")
    store_future(run)
    with monkeypatch.context() as patch:
        patch.delattr(Projection, "run")
        assert Future(run).under(Forcing.outlook(run.study, 12).with_rain(FIRST_RAIN_PCT)).level.all()
    assert_future_as_from_the_model(run)


def test_a_trained_run_answers_without_gathering(run, monkeypatch):
    assert_as_from_the_model(run)
    monkeypatch.delattr(Prepared, "of")
    monkeypatch.delattr(Prepared, "write")
    assert np.nanmax(rises(run, *stored_whatif(run))) > 0


def test_damage_is_mended_on_opening_and_a_read_only_run_still_answers(run, monkeypatch):
    def refuse_in_the_run(target):
        if target.is_relative_to(run.folder):
            raise PermissionError
        return landing(target)

    (path,) = run.folder.glob("cache/whatif/*/around.npy")
    path.write_bytes(path.read_bytes()[:-4000] + bytes(4000))
    with monkeypatch.context() as patch:
        patch.setattr("gwlcore.run.storage.cache.landing", refuse_in_the_run)
        assert_as_from_the_model(run)
        assert not is_sound(path.parent)
    assert_as_from_the_model(run)
    assert is_sound(path.parent)


def test_an_update_replaces_the_folder_and_the_old_one_is_never_read(run, tmp_path):
    (old,) = run.folder.glob("cache/whatif/*")
    steps, tables = len(stored_whatif(run)[1].elastic), simulated_tables(years=15)
    newer = {
        name: table.query("date >= '2014'") if "date" in table else table for name, table in tables.items()
    }
    assert_future_as_from_the_model(run)
    opened_before = open_response(run)
    update(run, write_study(tmp_path / "newer", newer))
    with pytest.raises(InputError, match="Open it again"):
        opened_before.baseline(1)
    assert_future_as_from_the_model(run)
    assert len(stored_whatif(run)[1].elastic) == steps + 12
    assert not old.exists()
    assert_as_from_the_model(run)
