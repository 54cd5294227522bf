import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.check import check_study
from gwlcore.study.cleaning.filling import fill_pumping
from gwlcore.study.cleaning.listing import cleaning_table
from gwlcore.study.cleaning.spikes import carry_forward
from gwlcore.study.load import load_study
from gwlcore.study.storage import study_hash
from tests.simulated import simulated_tables, write_study

DATES = pd.date_range("2000-01-03", periods=520, freq="W-MON")
CALM = 40 + 0.2 * np.sin(np.arange(520) / 8.3)


def study_of(tmp_path, values):
    table = pd.DataFrame({"well_id": "A", "date": DATES, "level_m": values}).dropna()
    return load_study(write_study(tmp_path, {"levels": table}))


@pytest.mark.parametrize("steps", [[100], [450], [519], [300, 301, 302]])
def test_spikes_are_dropped_and_listed(tmp_path, steps):
    values = CALM.copy()
    values[steps] = 0
    study = study_of(tmp_path, values)
    assert list(np.flatnonzero(np.isnan(study.observed[0]))) == steps
    assert list(study.dropped["date"]) == list(DATES[steps])
    np.testing.assert_array_equal(study.levels[0, steps], CALM[steps[0] - 1])


@pytest.mark.parametrize("after", [3 * 0.7 ** np.arange(70), np.full(70, -3.0)], ids=["flood", "drawdown"])
def test_a_real_jump_is_kept_but_is_no_input_until_confirmed(tmp_path, after):
    values = CALM + np.r_[np.zeros(450), after]
    study = study_of(tmp_path, values)
    np.testing.assert_allclose(study.observed[0], values)
    np.testing.assert_allclose(study.levels[0, 450:452], values[[449, 451]])
    assert cleaning_table(study)["action"].tolist() == ["held back"]


def test_short_gaps_are_carried_and_listed_but_never_become_readings(tmp_path):
    values = CALM.copy()
    values[200:210] = np.nan
    study = study_of(tmp_path, values)
    np.testing.assert_array_equal(study.levels[0, 200:210], [CALM[199]] * 4 + [np.nan] * 6)
    assert np.isnan(study.observed[0, 200:210]).all()
    assert cleaning_table(study)[["date", "until"]].to_numpy().tolist() == [list(DATES[[200, 203]])]


@given(st.lists(st.none() | st.floats(-9, 9), min_size=1, max_size=30), st.integers(1, 5))
def test_carrying_forward_agrees_with_pandas(values, steps):
    series = pd.Series(values, dtype=float)
    np.testing.assert_array_equal(carry_forward(series.to_numpy(), steps), series.ffill(limit=steps))


def test_an_unreported_pump_follows_the_others_at_its_own_size():
    truth = np.outer([1, 2, 5], [4, 8, 6, 2] * 6).astype(np.float32)
    reported = truth.copy()
    reported[2, [0, 1, 2, 3, 21]] = reported[:, 10] = np.nan
    assert fill_pumping(reported, per_year=4, learn_until=16) == 0
    np.testing.assert_allclose(reported, truth, rtol=0.03)


def test_weather_and_pumping_that_end_early_are_bridged_and_flagged(tmp_path):
    tables = simulated_tables(wells=3)
    for name in ("drivers", "pumping"):
        tables[name] = tables[name][tables[name]["date"] < "2012-01-01"]
    study = load_study(write_study(tmp_path, tables))
    rain, pumping = study.drivers["precipitation_mm"], study.pumping
    np.testing.assert_allclose(
        rain.values[:, -12], rain.values[:, : study.split.known : 12].mean(axis=1), rtol=1e-5
    )
    np.testing.assert_array_equal(pumping.values[:, -24:], np.tile(pumping.values[:, -36:-24], 2))
    assert rain.filled.sum(axis=1).tolist() == [24] * 3
    assert pumping.filled.sum(axis=1).tolist() == [24] * 4
    assert "last full year bridges the time after 2011-12-31" in " ".join(check_study(study)["Worth a look"])


def test_check_points_out_constant_pumping_and_wider_reporting(tmp_path):
    tables = simulated_tables(wells=3)
    pumping = tables["pumping"]
    pumping.loc[pumping["date"] >= "2010-01-01", "volume_m3"] = 500
    tables["pumping"] = pumping[(pumping["pump_id"] != "P3") | (pumping["date"] >= "2005-01-01")]
    said = " ".join(check_study(load_study(write_study(tmp_path, tables)))["Worth a look"])
    assert "Pumping is constant from 2010-01-01 to 2013-12-01" in said
    assert "3 pumps report in the first year, and 4 in the last" in said


def test_check_questions_a_lone_reading_years_after_the_rest(tmp_path):
    tables = simulated_tables(wells=3, years=8, pumping=False)
    tables["levels"].loc[5, "date"] = pd.Timestamp("2020-06-01")
    said = " ".join(check_study(load_study(write_study(tmp_path, tables)))["Worth a look"])
    assert "(a mistyped year?): W00." in said


@pytest.mark.parametrize("size", [1, 700, 2500])
def test_the_size_of_a_block_does_not_change_the_study(tmp_path, monkeypatch, size):
    tables = simulated_tables(wells=7, years=8, freq="W-MON")
    tables["pumping"] = simulated_tables(years=8)["pumping"].query("pump_id != 'P0' or date > '2003'")
    levels = tables["levels"].query("well_id not in ('W00', 'W04')").sample(frac=0.9, random_state=0)
    tables["levels"] = levels.assign(level_m=levels["level_m"].mask(np.arange(len(levels)) % 500 == 0, 90))
    whole = load_study(write_study(tmp_path, tables))
    monkeypatch.setattr("gwlcore.study.resampling.levels.BLOCK_VALUES", size)
    in_blocks = load_study(tmp_path)
    assert len(whole.dropped) == 4
    assert study_hash(in_blocks) == study_hash(whole)
    pd.testing.assert_frame_equal(in_blocks.dropped, whole.dropped)


def test_many_rows_without_a_date_are_one_finding(tmp_path):
    levels = pd.DataFrame({"well_id": "A", "date": DATES.where(np.arange(520) % 10 > 0), "level_m": CALM})
    (line,) = check_study(load_study(write_study(tmp_path, {"levels": levels})))["Set aside"]
    assert line.startswith("Dropped 52 values from levels, no readable date: line 2, line 12,")
