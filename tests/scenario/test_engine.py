from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.scenario.pumping.engine import ResponseWhatIf
from gwlcore.scenario.pumping.responses import BLOCK_VALUES
from gwlcore.scenario.pumping.stacked import StackWhatIf
from gwlcore.scenario.saved import delete_scenario, save_scenario, saved_scenarios
from gwlcore.scenario.scenario import Scenario, diversion_multipliers
from tests.aquifer import EAST, WEST, aquifer

scenarios = st.builds(
    Scenario,
    diversion=st.integers(0, 200),
    pumping=st.integers(0, 300),
    zones=st.sampled_from([(), (WEST,), (EAST,)]),
    years=st.sampled_from([0, 3]),
)


def test_no_change_is_exactly_zero(whatif):
    table = whatif.table(Scenario(years=2))
    effects = table.set_index("well_id").filter(like="effect")
    assert (effects.drop("0003") == 0).all(axis=None)
    assert effects.loc["0003"].isna().all(axis=None)
    assert table["date"].max().year == 2010


def test_one_zones_pumps_give_their_true_effect(whatif, known):
    effect, wells = whatif.effect(Scenario(pumping=0, zones=(WEST,))), whatif.numbered
    truth = known.drawdown[wells][:, :3].sum(axis=1)
    assert np.abs(effect.value[wells] - truth).mean() < 0.05 * truth.mean()
    assert ((effect.low[wells] <= truth) & (truth <= effect.high[wells])).mean() > 0.9


def test_nothing_happens_before_the_diversion(whatif):
    effect = whatif.effect(Scenario(diversion=0))
    assert not effect.low[whatif.numbered, :36].any()
    assert (effect.high[whatif.numbered, 37:] < 0).all()


@given(scenarios)
def test_more_pumping_never_raises_a_level(whatif, scenario):
    effect = whatif.effect(scenario, np.flatnonzero(whatif.numbered))
    more = whatif.values(replace(scenario, pumping=scenario.pumping + 5))[whatif.numbered]
    assert (more <= effect.value).all()
    assert ((effect.low <= effect.value) & (effect.value <= effect.high)).all()


@given(scenarios, st.integers(0, 15), st.integers(0, 95))
def test_a_slice_agrees_with_the_whole(whatif, scenario, well, step):
    whole, part = whatif.effect(scenario), whatif.effect(scenario, [well], [step])
    np.testing.assert_allclose(part.low[0, 0], whole.low[well, step], rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(
        whatif.values(scenario, None, [step])[:, 0], whole.value[:, step], rtol=1e-3, atol=1e-5
    )
    alone = whatif.mean_effect(scenario, np.arange(16)[None] == well, [step])
    np.testing.assert_allclose(alone.high, part.high, rtol=1e-3, atol=1e-5)


@given(scenarios)
def test_agrees_with_the_model_run_twice(whatif, scenario):
    study, wells = whatif.study.resized(whatif.length(scenario.years)), np.flatnonzero(whatif.numbered)
    scaled = study.pumping.values * whatif.multipliers(scenario)[whatif.pump_zones]
    # Run twice, the model also scales its unrecorded earlier pumping: compare once that has worn off.
    change = whatif.drawdown.effect(replace(study, pumping=replace(study.pumping, values=scaled)), wells)
    change -= whatif.drawdown.effect(study, wells)
    np.testing.assert_allclose(whatif.values(scenario, wells)[:, 80:], change[:, 80:], atol=0.05)


def test_the_baseline_holds_the_readings_and_is_unsure_only_after_them(whatif):
    np.testing.assert_array_equal(whatif.baseline(3)[:, :96], whatif.study.observed)
    spread = whatif.baseline_spread(3)
    assert not spread[:, :96].any()
    assert (spread[:, 96:] > 0).all()


def test_the_baseline_foresees_the_level_under_repeated_pumping(whatif):
    carried = whatif.study.resized(whatif.length(2))
    rates = carried.pumping.values / carried.timeline.days
    later = aquifer(wells=16, years=10, deaf=[3], rates=rates).tables["levels"]["level_m"].to_numpy()
    errors = later.reshape(16, -1)[:, 96:] - whatif.baseline(2)[:, 96:]
    assert np.abs(errors).mean() < 0.08
    assert (np.abs(errors) < 1.645 * whatif.baseline_spread(2)[:, 96:]).mean() > 0.8


def test_multiplier_follows_the_supply_table(whatif):
    years = np.array([1990, 2001, 2005, 2030])
    assert diversion_multipliers(whatif.study, 0, years).tolist() == [1, 1, 1.5, 1.5]
    assert diversion_multipliers(whatif.study, 150, years).tolist() == [1, 1, 0.75, 0.75]
    ample = replace(whatif.study, supply=whatif.study.supply.assign(diverted_m3=1e8))
    assert diversion_multipliers(ample, 200, years).tolist() == [1, 0, 0, 0]


def test_flags_extremes_and_extrapolations(whatif):
    flags = [whatif.implied(Scenario(pumping=share)) for share in (100, 150, 900)]
    assert [(one.extrapolation, one.extreme) for one in flags] == [
        (False, False),
        (True, False),
        (True, True),
    ]


def test_zone_totals(whatif):
    totals = whatif.zone_totals(Scenario(pumping=50, zones=(EAST,)), 95).set_index("zone")
    assert totals["pumping_pct"].to_dict() == pytest.approx({WEST: 100, EAST: 50})
    assert totals["baseline_m3"].sum() == pytest.approx(whatif.study.pumping.values[:, -12:].sum())
    assert totals.loc[EAST, "effect_m"] > totals.loc[WEST, "effect_m"] > 0


def test_bad_settings_are_refused(whatif):
    for settings in ({"diversion": 201}, {"pumping": -1}, {"pumping": float("nan")}, {"years": 51}):
        with pytest.raises(InputError, match="Give a number"):
            Scenario(**settings)
    with pytest.raises(InputError, match="no zone 'North'"):
        whatif.effect(Scenario(pumping=50, zones=("North",)))
    with pytest.raises(UnsupportedError, match="--pumping"):
        ResponseWhatIf(replace(whatif.study, supply=None), whatif.drawdown).effect(Scenario(diversion=0))


def test_the_stacks_answer_is_simulated_minus_simulated(whatif):
    def rerun(study, wells):
        return np.tile(7 - study.pumping.values.sum(axis=0), (len(wells), 1))

    effect = StackWhatIf(whatif.study, rerun).effect(Scenario(pumping=50), [0])
    np.testing.assert_allclose(effect.value[0], whatif.study.pumping.values.sum(axis=0) / 2, rtol=1e-5)
    assert np.isnan(effect.low).all()


def test_any_name_can_be_saved(tmp_path):
    named = {"../a/b": Scenario(50), "沧州": Scenario(zones=(WEST,), plan=((EAST, 80.5),), years=3)}
    for name, scenario in named.items():
        save_scenario(tmp_path, name, scenario)
    assert saved_scenarios(tmp_path) == named
    delete_scenario(tmp_path, "../a/b")
    assert list(saved_scenarios(tmp_path)) == ["沧州"]


def test_a_change_of_plan_midway_is_the_sum_of_its_parts(whatif):
    def values(**settings):
        return whatif.values(Scenario(years=3, **settings))

    # In the west, 120% throughout and then half of that; in the east, 130% from the end of the record.
    mixed = values(pumping=120, zones=(WEST,), plan=((WEST, 50), (EAST, 130)))
    parts = values(pumping=120, zones=(WEST,)) + values(plan=((WEST, 40),)) + values(plan=((EAST, 130),))
    np.testing.assert_allclose(mixed, parts, atol=1e-5)


def test_zone_rises_are_those_of_stopping_each_zone_alone(whatif):
    wells = np.flatnonzero(whatif.numbered)[::-1]
    steps = 96 + 2 * wells
    rises = whatif.zone_rises(3, wells, steps).toarray()
    for zone, rise in zip(whatif.zones, rises.T, strict=True):
        alone = whatif.values(Scenario(plan=((zone, 0),), years=3))
        np.testing.assert_allclose(rise, alone[wells, steps], rtol=1e-4)


def test_the_band_of_a_mean_counts_each_member_across_the_wells(whatif):
    groups = np.array([np.arange(16) < 9, np.arange(16) % 2 == 0, np.arange(16) == 3])
    mean, each = whatif.mean_effect(Scenario(pumping=40), groups), whatif.effect(Scenario(pumping=40))
    for group in range(2):
        wells = groups[group] & whatif.numbered
        np.testing.assert_allclose(mean.value[group], each.value[wells].mean(axis=0), rtol=1e-5)
        assert (mean.high[group] < each.high[wells].mean(axis=0)).all(), "errors partly cancel"
        assert (mean.high[group] > 1.17 * mean.value[group]).all(), "the error of form does not"
    assert np.isnan(mean.value[2]).all()


def answers(whatif, scenario):
    """One of each kind of question."""
    everywhere, last = np.ones((1, 16), bool), [whatif.length(scenario.years) - 1]
    effects = [whatif.effect(scenario, None, steps) for steps in (None, last)]
    effects += [whatif.mean_effect(scenario, everywhere, steps) for steps in (None, last)]
    rises = whatif.zone_rises(2, np.arange(16), 100 + np.arange(16)).toarray()
    parts = [*(effect.low for effect in effects), whatif.values(scenario), rises]
    return np.concatenate([part.ravel() for part in parts])


VARIED = [
    *(Scenario(diversion=share) for share in (0, 30, 170)),
    *(Scenario(pumping=share, zones=(zone,), years=2) for share in (20, 140) for zone in (WEST, EAST)),
    *(Scenario(diversion=60, plan=((WEST, share), (EAST, 110)), years=4) for share in (0, 35, 80)),
]


def test_threads_share_one_engine_and_small_blocks_change_nothing(whatif, monkeypatch):
    alone = [answers(ResponseWhatIf(whatif.study, whatif.drawdown, "cpu"), one) for one in VARIED]
    monkeypatch.setitem(BLOCK_VALUES, "cpu", 4000)
    shared = ResponseWhatIf(whatif.study, whatif.drawdown, "cpu")
    with ThreadPoolExecutor(10) as threads:
        together = list(threads.map(partial(answers, shared), 2 * VARIED))
    np.testing.assert_allclose(np.concatenate(together), np.concatenate(2 * alone), rtol=1e-4, atol=1e-6)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_agrees(whatif):
    on_gpu = ResponseWhatIf(whatif.study, whatif.drawdown, "cuda")
    for scenario in VARIED:
        np.testing.assert_allclose(answers(on_gpu, scenario), answers(whatif, scenario), rtol=1e-3, atol=1e-5)
