"""One future: the baseline is the outlook, and each edit moves it as the physics says."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gwlcore.errors import InputError
from gwlcore.forcing.pumping import Change
from gwlcore.run.storage.gaps import bridged
from gwlcore.scenario.means import mean_table
from gwlcore.scenario.opening import open_response, scenario_table
from gwlcore.scenario.recovery import recovery
from gwlcore.scenario.saved import (
    delete_scenario,
    deleted_scenarios,
    restore_scenario,
    save_scenario,
    saved_scenarios,
)
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.weather import outlook_under

COLUMNS = (
    "well_id date baseline_m scenario_m effect_m effect_low_m effect_high_m scenario_low_m scenario_high_m"
)


@pytest.fixture(scope="module")
def rainy(small_run):
    return open_response(small_run, "cpu")


def test_with_no_edit_a_scenario_is_the_outlook(small_run):
    table = scenario_table(small_run.folder, years=1)
    assert " ".join(table) == COLUMNS
    assert not table.filter(like="effect").any(axis=None)
    both = small_run.outlook().merge(table, on=["well_id", "date"])
    assert len(both) == 12 * 6
    np.testing.assert_allclose(both["scenario_m"], both["level_m"], atol=1e-4)
    edges = both[["low95_m", "scenario_low_m", "low80_m", "high80_m", "scenario_high_m", "high95_m"]]
    assert (np.diff(edges) > 0).all()


def test_the_baseline_holds_the_readings_and_runs_fifty_years_without_a_step(rainy):
    level, record = rainy.baseline(50), rainy.record
    np.testing.assert_array_equal(level[:, :record], rainy.study.observed)
    down, up = rainy.unedited.reach(Scenario(years=1), np.arange(12), np.arange(record + 12), 0.9)
    assert not (down + up)[:, :record].any() and (np.minimum(down, up)[:, record:] > 0).all()
    changes = np.abs(np.diff(level))
    assert (changes[:, record:].max(axis=1) < np.quantile(changes[:, : record - 1], 0.95, axis=1)).all()
    np.testing.assert_allclose(rainy.baseline(2), level[:, : record + 24], atol=1e-4)
    members = rainy.unedited.prospect(Scenario(years=2), np.arange(1, 25), np.arange(12)).members
    assert np.abs(np.median(members, axis=1) - level[:, record : record + 24]).mean() < 0.06


def test_a_gap_follows_the_simulation_between_its_readings():
    simulated = np.array([[0.0, 1, 5, 3, 4, 9]])
    observed = np.array([[10.0, 11, np.nan, 15, np.nan, np.nan]])
    level, error = bridged(observed, np.where(np.arange(6) == 5, 23, observed), simulated)
    np.testing.assert_allclose(level, [[10, 11, 16, 15, 17, 23]])
    assert (error > 0).tolist() == np.isnan(observed).tolist()


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([None, 2004]))
def test_less_rain_never_raises_a_level_and_nothing_comes_before_it(rainy, share, year):
    drier, usual = (rainy.values(Scenario(years=2, weather=year, rain=rain)) for rain in (share, 100))
    assert not drier[:, : rainy.record].any()
    assert (drier <= usual + 1e-6).all()
    assert drier[:, -1].mean() < usual[:, -1].mean()
    assert (rainy.effect(Scenario(years=2, rain=share)).high <= 0).all()


def test_the_effect_of_less_rain_is_the_simulated_one(rainy):
    # In tests.simulated, a level settles 1 m lower for each unit of rain, of which 2 fall on average.
    effect = rainy.mean_effect(Scenario(years=4, rain=80), np.ones((1, 12), bool), range(-12, 0))
    assert effect.value.mean() == pytest.approx(-0.4, rel=0.3)
    assert effect.low.mean() < -0.4 < effect.high.mean()


def test_edits_combine_and_a_known_year_narrows_the_band(rainy):
    dry, cut = Scenario(years=2, weather="driest"), Scenario(years=2, changes=(Change(pumping_pct=50),))
    both = rainy.values(replace(dry, changes=cut.changes))
    np.testing.assert_allclose(both, rainy.values(dry) + rainy.values(cut), atol=1e-5)
    year = slice(rainy.record, rainy.record + 12)
    assert (
        rainy.values(dry)[:, year].mean() < 0 < rainy.values(replace(dry, weather="wettest"))[:, year].mean()
    )
    usual, known = (rainy.columns(one, None, range(-18, -12)) for one in (Scenario(years=2), dry))
    widths = [(one["scenario_high_m"] - one["scenario_low_m"]).mean() for one in (usual, known)]
    assert widths[1] < widths[0]


def test_no_water_table_rises_through_the_ground(small_run):
    whatif, flood = open_response(small_run, "cpu"), Scenario(years=2, rain=300, pumping=0)
    free = whatif.columns(flood)
    whatif.ceiling = free["baseline_m"].max(axis=1) + 0.1
    held = whatif.columns(flood)
    assert (free["scenario_m"].max(axis=1) > whatif.ceiling).all()
    assert (held["scenario_high_m"] <= whatif.ceiling[:, None] + 1e-9).all()
    assert (held["effect_m"] > 0).all() and (held["scenario_m"] <= held["scenario_high_m"] + 1e-9).all()
    # Pumping's rise nears the ground and never meets it, so its band keeps a width.
    recharge = whatif.effect(Scenario(pumping=80))
    assert ((recharge.low < recharge.value) & (recharge.value < recharge.high)).all()
    mean = mean_table(whatif, flood, "aquifer")
    np.testing.assert_allclose(mean["effect_m"], held["effect_m"].mean(axis=0), atol=1e-4)


def test_the_pages_outlook_under_other_weather_is_the_commands(rainy, small_run):
    dry = Scenario(years=1, weather=2004, rain=70)
    both = outlook_under(rainy.unedited, small_run.status(), dry).merge(
        rainy.table(dry), on=["well_id", "date"]
    )
    assert len(both) == 12 * 6
    np.testing.assert_allclose(both["level_m"], both["scenario_m"], atol=1e-4)


def test_the_rain_that_recovery_needs_brings_the_well_to_its_limit(rainy):
    found = [recovery(rainy.unedited, np.array([well]), 6) for well in range(12)]
    partial = [one for one in found if 0 < one.needed_mm < np.inf]
    assert partial
    for one in partial:
        scenario = Scenario(years=1, rain=100 * one.needed_mm / one.usual_mm)
        level = rainy.columns(scenario, one.wells, [rainy.record + 5])["scenario_m"]
        assert level.item() == pytest.approx(one.limits.item(), abs=0.03)
    rain = pd.Series(rainy.study.drivers["precipitation_mm"].values[one.wells[0]], rainy.study.dates)
    halves = rain[rain.index.month <= 6].resample("YS").sum()
    assert one.years_with_enough == (halves >= one.needed_mm).sum()
    assert recovery(rainy.unedited, np.arange(12), 6).needed_mm == pytest.approx(
        sorted(one.needed_mm for one in found)[-4], rel=0.1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weather": 1950}, "recorded year"),
        ({"weather": "damp"}, "such as 2018"),
        ({"rain": -1}, "from 0"),
        ({"rain": 80, "years": 0}, "1 or more"),
        ({"rainfall": 80}, "no option 'rainfall'"),
        ({"zone": "North", "rain": 80}, "Give one of them"),
        ({"diversion": 0}, "no supply table"),
        ({"by": "country"}, "aquifer or zone"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(small_run, options, message):
    with pytest.raises(InputError, match=message):
        scenario_table(small_run, **options)


def test_a_phased_plan_comes_in_by_equal_parts(rainy):
    phased = Scenario(plan=(("Whole study", 40),), years=4, phase_in=3)
    np.testing.assert_allclose(rainy.implied(phased).multipliers.tail(5), [1, 0.8, 0.6, 0.4, 0.4])
    assert rainy.timing(phased) == ["The first change starts on 1 January 2014, where the record ends."]
    assert rainy.timing(Scenario(pumping=50, years=10)) == ["The change is backdated to 1 January 2000."]


def test_any_scenario_is_saved_under_any_name_and_a_deletion_is_undone(tmp_path):
    site = Change(lon=10, lat=50, months=(4, 5), rate_m3_day=-300)
    named = {
        "../a/b": Scenario(50),
        "沧州": Scenario(years=3, weather="driest", warming=1.5, changes=(site,)),
    }
    for name, scenario in named.items():
        save_scenario(tmp_path, name, scenario)
    delete_scenario(tmp_path, "../a/b")
    save_scenario(tmp_path, "沧州", Scenario())
    assert (saved_scenarios(tmp_path), deleted_scenarios(tmp_path)) == ({"沧州": Scenario()}, named)
    for name in named:
        restore_scenario(tmp_path, name)
    assert (saved_scenarios(tmp_path), deleted_scenarios(tmp_path)) == (named, {"沧州": Scenario()})


def test_a_scenario_saved_before_weather_edits_existed_opens(tmp_path):
    saved = {"name": "Cut", "diversion": 100, "pumping": 80, "zones": ["A"], "plan": [["B", 50]], "years": 5}
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios" / "1.json").write_text(json.dumps(saved))
    assert saved_scenarios(tmp_path) == {"Cut": Scenario(100, 80, ("A",), (("B", 50),), 5)}
