from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.errors import InputError
from gwlcore.figures.plan import Planning
from gwlcore.files.writing import write_table
from gwlcore.scenario.plan import make_plan, read_plan
from gwlcore.scenario.planning.warning import assured_levels, read_thresholds, well_warnings, zone_warnings
from gwlcore.scenario.pumping.engine import ResponseWhatIf
from gwlcore.scenario.scenario import Scenario
from tests.aquifer import EAST, WEST

YEARS = 3


def lowest(whatif, west=100, east=100, confidence=0.9):
    scenario = Scenario(plan=((WEST, west), (EAST, east)), years=YEARS)
    return assured_levels(whatif, scenario, confidence)[1].min(axis=1)


def thresholds(whatif, warning, critical=np.nan):
    return pd.DataFrame({"warning_level_m": warning, "critical_level_m": critical}, whatif.study.wells.index)


@given(st.integers(0, 1000), st.sampled_from([0.5, 0.9, 0.99]))
def test_a_replayed_plan_meets_its_thresholds(whatif, seed, confidence):
    wanted = lowest(whatif) + np.random.default_rng(seed).uniform(-1, 1.5, 16)
    plan = make_plan(whatif, thresholds(whatif, wanted), YEARS, confidence)
    met = (plan.wells["outcome"] == "met").to_numpy()
    replayed = (
        whatif.table(plan.scenario).query("date.dt.year == 2011").groupby("well_id")["scenario_m"].min()
    )
    assert met.any()
    assert (replayed[met] >= wanted[met] - 1e-6).all()
    assert (plan.wells["colour"][met] == "green").all()
    assert not whatif.values(plan.scenario)[whatif.numbered, :96].any()


def test_no_smaller_cut_will_do(whatif):
    wanted = np.where(whatif.numbered, lowest(whatif, 62, 83) - 1e-3, -np.inf)
    plan = make_plan(whatif, thresholds(whatif, wanted), YEARS)
    volume = (plan.zones["pumping_m3"] + plan.zones["extra_diversion_m3"]).to_numpy()
    assert volume.sum() == pytest.approx(whatif.study.pumping.values[:, -12:].sum(), rel=1e-5)
    grid = product(range(55, 70), range(78, 90))
    best = max(volume @ shares / 100 for shares in grid if (lowest(whatif, *shares) >= wanted).all())
    assert plan.zones["pumping_m3"].sum() >= 0.997 * best


def test_nothing_is_cut_without_need(whatif):
    plan = make_plan(whatif, thresholds(whatif, -100), YEARS)
    assert plan.zones["pumping_pct"].tolist() == [100, 100]
    assert plan.zones["feasible"].all()
    assert "could not be assessed: 0003" in plan.notes[-1]


def test_says_when_no_cut_is_enough(whatif):
    plan = make_plan(whatif, thresholds(whatif, np.r_[100, np.full(15, -100)]), YEARS)
    assert plan.zones["zone"][~plan.zones["feasible"]].tolist() == [whatif.study.wells["zone"].iloc[0]]
    assert any(note.startswith("No cut is enough for 1 well") for note in plan.notes)
    hopeless = make_plan(whatif, thresholds(whatif, 100), YEARS).zones
    assert not hopeless["feasible"].any()
    assert hopeless[["pumping_pct", "pumping_m3", "extra_diversion_m3"]].isna().all(axis=None)


def test_a_hopeless_zone_cuts_only_for_its_neighbours(whatif):
    west = (whatif.study.wells["zone"] == WEST).to_numpy()
    plan = make_plan(whatif, thresholds(whatif, np.where(west, 100, -100)), YEARS)
    np.testing.assert_equal(plan.zones["pumping_pct"].to_numpy(), [np.nan, 100])
    assert any(note.startswith("No quota is given") and WEST in note for note in plan.notes)
    wanted = np.where(west, 100, lowest(whatif, 50, 0) - 1e-3)
    zones = make_plan(whatif, thresholds(whatif, wanted), YEARS).zones
    assert zones["pumping_pct"][0] == pytest.approx(50, abs=2)
    assert zones["feasible"].tolist() == [False, True]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_zone_without_a_quota_replays_unchanged(whatif, tmp_path, ending):
    plan = make_plan(whatif, thresholds(whatif, 100), YEARS)
    write_table(plan.zones, tmp_path / f"plan.{ending}")
    assert read_plan(tmp_path / f"plan.{ending}") == (((WEST, 100), (EAST, 100)), YEARS)


def test_grey_is_exactly_what_is_not_assessed(whatif):
    limits = thresholds(whatif, np.r_[np.nan, lowest(whatif)[1:] + 0.1])
    plan = make_plan(whatif, limits, YEARS)
    for wells in (well_warnings(whatif, Scenario(years=YEARS), limits), plan.wells):
        assert np.flatnonzero(wells["colour"] == "grey").tolist() == [0, 3]
    assert np.flatnonzero(plan.wells["outcome"] == "not assessed").tolist() == [0, 3]
    assert "1 of them may fall too low" in plan.notes[-1]


def test_the_studys_own_threshold_goes_before_a_statistical_one(whatif):
    table = thresholds(whatif, 100, -100).assign(warning_statistical=True, critical_statistical=False)
    assert (make_plan(whatif, table, YEARS).wells["threshold_m"] == -100).all()


def test_colours(whatif):
    level = lowest(whatif)
    warning, critical = level - 1, level - 2
    warning[:2], critical[0], warning[2], critical[2] = level[:2] + 1, level[0] + 0.5, np.nan, np.nan
    wells = well_warnings(whatif, Scenario(years=YEARS), thresholds(whatif, warning, critical))
    assert wells["colour"].tolist() == ["red", "yellow", "grey", "grey"] + ["green"] * 12
    assert zone_warnings(wells).set_index("zone").loc[wells["zone"][0], "colour"] == "red"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("well_id,level\n0001,3\n", "needs rows with the columns"),
        ("well_id,warning_level_m\n", "needs rows"),
        ("well_id,warning_level_m\n0001,3 m\n0002,-9999\n", "line 3.*-9999"),
        ("well_id,warning_level_m\n0001,3\n1,3\n", "line 3: well '1' is not in the study"),
        ("well_id,warning_level_m\n0001,3\n0002,low\n", "line 3.*not a number"),
        ("well_id,warning_percentile\n0001,250\n", "line 2.*outside 0 to 100"),
        ("well_id,warning_level_m,critical_level_m\n0001,3,4\n", "line 2.*above its warning"),
    ],
)
def test_bad_thresholds_name_the_line(whatif, tmp_path, text, message):
    (tmp_path / "limits.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_thresholds(tmp_path / "limits.csv", whatif.study)


def test_a_bad_plan_names_the_line(tmp_path):
    (tmp_path / "plan.csv").write_text("zone,pumping_pct\nNorth,80.5%\nNorth,70\n")
    with pytest.raises(InputError, match="line 3"):
        read_plan(tmp_path / "plan.csv")


def test_the_highest_confidence_can_be_given_in_per_cent(whatif):
    assert "99.9% confidence" in make_plan(whatif, thresholds(whatif, -100), YEARS, 99.9).notes[0]


def test_a_wide_band_does_not_stop_every_pump(whatif):
    doubtful = ResponseWhatIf(
        whatif.study, replace(whatif.drawdown, departures=300 * whatif.drawdown.departures), "cpu"
    )
    wanted = np.where(whatif.numbered, lowest(doubtful, 50, 50, 0.999), -np.inf)
    plan = make_plan(doubtful, thresholds(whatif, wanted), YEARS, 0.999)
    assert (lowest(doubtful, *plan.zones["pumping_pct"], 0.999) >= wanted).all()
    assert plan.zones["extra_diversion_m3"].sum() <= 1.1 * plan.zones["pumping_m3"].sum()


def test_a_national_volume_is_written_out(whatif, monkeypatch):
    monkeypatch.setattr(whatif, "m3_per_unit", 1e6)
    plan = make_plan(whatif, thresholds(whatif, 1e-3 + lowest(whatif)), YEARS)
    volume = float(plan.notes[1].split()[0].replace(",", ""))
    assert "e+" not in plan.notes[1]
    assert volume == pytest.approx(plan.zones["extra_diversion_m3"].sum() / 1e6, rel=0.01)
    assert volume > 1000


def test_a_zone_that_its_neighbour_lifts_is_not_called_fine(whatif):
    west = (whatif.study.wells["zone"] == WEST).to_numpy()
    wanted = np.where(west, lowest(whatif, 50, 100), lowest(whatif, 90, 100)) - 1e-3
    table = Planning(whatif, thresholds(whatif, wanted), YEARS).quota_table()
    assert table[["Zone", "Enough?"]].to_numpy().tolist() == [[WEST, "Yes"], [EAST, "If others cut"]]
