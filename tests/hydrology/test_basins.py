"""The what-if in simulated basins whose true effects are known, and on real records."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.replayed_plains import Plain
from benchmarks.what_if import NO_DIVERSION, basin_scores, fitted_effects, seppe_ratios, tenth_year_of_a_cut
from gwlcore.forcing.pumping import WHOLE_RECORD, Change
from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.scenario.pumping.effects import PumpingEffects
from gwlcore.study.load import load_study


@pytest.fixture(scope="module")
def plain(shared):
    return fitted_effects(load_study(shared / "basins" / "plain" / "study"))


@pytest.mark.parametrize("name", ["leaky", "clay"])
def test_linear_basins(shared, name):
    scores = basin_scores(shared / "basins" / name).iloc[0]
    assert scores["error"] < 0.05
    assert scores["wrong_sign"] == 0
    assert scores["band_holds"] > 0.8
    # Heads go far below their lowest on record, so the band has to allow for compaction.
    assert scores["band_width"] < 0.7


def test_a_plain_with_a_water_table_over_clays_that_compact(shared, plain):
    shallow = (plain.study.wells["aquifer"] == "shallow").to_numpy()
    assert (plain.drawdown.water_table == shallow).all()
    assert (plain.drawdown.clay.compacts != shallow).all()
    most = {
        ("without_diversion", "deep"): 0.1,
        ("without_diversion", "shallow"): 0.25,
        ("phased_cut", "deep"): 0.15,
        ("new_field", "deep"): 0.22,
        ("recharge", "shallow"): 0.5,
    }
    scores = basin_scores(shared / "basins" / "plain", plain)
    assert (scores["error"][list(most)] < pd.Series(most)).all()
    assert (scores["band_holds"][list(most)] > 0.8).all()
    assert (scores["band_width"].drop("recharge").xs("deep", level=1) < 1).all()
    assert not scores["wrong_sign"].any()


def test_with_compaction_more_pumping_still_never_raises_a_level(plain):
    wells, steps = np.flatnonzero(plain.numbered), np.arange(plain.schedule.record + 36)
    for timing in ({"start": WHOLE_RECORD}, {"start": "2010-01-01", "end": "2011-12-31", "months": (4, 5)}):
        shares = (0, 60, 100, 110, 120, 200, 210, 900)
        effects = [plain.values([Change(**timing, pumping_pct=share)], wells, steps) for share in shares]
        assert (np.diff(effects, axis=0) < 1e-4).all()
        assert not effects[2].any()


def test_with_compaction_the_simulation_agrees_with_the_what_if(plain, tmp_path):
    study, record = plain.study, plain.schedule.record
    wells, steps = np.flatnonzero(plain.drawdown.clay.compacts), np.arange(record - 96, record)
    plain.drawdown.save(tmp_path)
    stored = Drawdown.load(tmp_path)
    recorded = stored.effect(study, wells)
    np.testing.assert_allclose(plain.pumping_part(wells, steps), recorded[:, steps], atol=0.01)
    twice = (stored.effect(plain.schedule.edited(NO_DIVERSION, record), wells) - recorded)[:, steps]
    answer = PumpingEffects(study, stored).values(NO_DIVERSION, wells, steps)
    assert np.abs(answer - twice).mean() < 0.02 * np.abs(twice).mean()


def test_with_compaction_a_forecast_repeats_the_last_years_pumping(plain):
    wells, origin, horizon = np.flatnonzero(plain.drawdown.clay.compacts)[:5], 162, 20
    forecast = plain.drawdown.forecast(plain.study, wells, np.full((5, 1), origin), horizon)
    repeated = plain.study.resized(origin + 1).resized(origin + 1 + horizon)
    np.testing.assert_allclose(
        forecast[:, 0], plain.drawdown.effect(repeated, wells)[:, origin + 1 :], atol=0.01
    )


def test_steady_pumping_is_not_taken_to_show_a_response_that_grows_for_decades():
    steady = Plain(storativity=4e-4, resistance_days=4e5, noise_m=0.07, unmetered=0, follows_rain=0, seed=1)
    scores = tenth_year_of_a_cut(steady)
    assert 0.6 < scores["ratio"] < 1.7
    assert scores["band_holds"] > 0.8


def test_seppe_agrees_with_the_published_curve(shared):
    screens = seppe_ratios(shared / "data" / "seppe")
    assert screens["count"].sum() >= 30
    np.testing.assert_allclose(screens.loc[["upper", "pumped"], "median"], 1, atol=0.25)
