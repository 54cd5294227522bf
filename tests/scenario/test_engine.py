"""What changes of pumping do in an aquifer whose response is known exactly."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.pumping import WHOLE_RECORD, Change
from gwlcore.hydrology.drawdown.model import fit_drawdown
from gwlcore.scenario.pumping.effects import PumpingEffects
from gwlcore.scenario.pumping.responses import BLOCK_VALUES
from gwlcore.study.positions import Plane
from tests.aquifer import EAST, WEST, aquifer, hantush

WELLS, RECORD, STEPS = np.arange(16), np.arange(96), np.arange(132)
SITE = {"lon": 10.07, "lat": 0.07}
backdated = partial(Change, start=WHOLE_RECORD)

periods = {
    "start": st.sampled_from([WHOLE_RECORD, "", "2005-03-15"]),
    "months": st.sampled_from([(), (4, 5, 6), (11, 12, 1)]),
}
pumps = {"zone": st.sampled_from(["", WEST, EAST])}
changes = st.lists(
    st.builds(Change, pumping_pct=st.integers(0, 300), **pumps, **periods)
    | st.builds(Change, diversion_pct=st.integers(0, 200), **pumps, **periods)
    | st.builds(Change, rate_m3_day=st.integers(-3000, 3000), **pumps, **periods)
    | st.builds(partial(Change, pump_id="0002"), pumping_pct=st.integers(0, 300), **periods)
    | st.builds(partial(Change, **SITE), rate_m3_day=st.integers(-3000, 3000), **periods),
    max_size=3,
)


@pytest.fixture(scope="module")
def known():
    return aquifer(wells=16, deaf=[3])


@pytest.fixture(scope="module")
def effects(known, tmp_path_factory):
    study = known.study(tmp_path_factory.mktemp("aquifer"))
    return PumpingEffects(study, fit_drawdown(study), "cpu")


def assert_finds(effects, changes, truth, steps=RECORD, within=0.05):
    effect, wells = effects.effect(changes, WELLS, steps), effects.numbered
    assert np.abs(effect.value - truth)[wells].mean() < within * np.abs(truth[wells]).mean()
    held = (effect.low <= truth) & (truth <= effect.high)
    assert held[wells[:, None] & (np.abs(truth) > 0.01)].mean() > 0.9


def test_no_change_is_exactly_zero(effects):
    for parts in vars(
        effects.effect([Change(pumping_pct=100), Change(rate_m3_day=0)], WELLS, STEPS)
    ).values():
        assert not parts[effects.numbered].any()
        assert np.isnan(parts[3]).all()


def test_a_zone_and_a_single_pump_give_their_true_effects(effects, known):
    assert_finds(effects, [backdated(zone=WEST, pumping_pct=0)], known.drawdown[:, :3].sum(axis=1))
    assert_finds(effects, [backdated(pump_id="0004", pumping_pct=50)], known.drawdown[:, 4] / 2, within=0.1)
    all_but_one = [backdated(pumping_pct=50), backdated(pump_id="0004", pumping_pct=200)]
    assert_finds(effects, all_but_one, np.delete(known.drawdown, 4, axis=1).sum(axis=1) / 2)


@pytest.mark.parametrize("rate", [5000, -5000])
def test_a_new_site_gives_hantushs_drawdown(effects, rate):
    plane = Plane(effects.study.wells)
    distances = np.linalg.norm(plane.metres(effects.study.wells) - plane.metres(pd.DataFrame([SITE])), axis=1)
    days = (STEPS - 95.5).clip(0) * 365.25 / 12
    truth = -rate * np.array([hantush(distance, days) for distance in distances])
    assert_finds(effects, [Change(**SITE, rate_m3_day=rate)], truth, STEPS, within=0.1)


def test_energy_is_converted_through_the_supply(effects):
    study = effects.study
    extraction = study.pumping.values.reshape(6, 8, 12).sum(axis=(0, 2))
    energy = replace(study.pumping, values=study.pumping.values / 4, unit="energy_kwh")
    study = replace(study, pumping=energy, supply=study.supply.assign(extraction_m3=extraction))
    site, drawdown = [Change(**SITE, rate_m3_day=5000)], fit_drawdown(study)
    found = PumpingEffects(study, drawdown).values(site, WELLS, STEPS)
    np.testing.assert_allclose(found, effects.values(site, WELLS, STEPS), rtol=0.01, atol=1e-4)
    with pytest.raises(UnsupportedError, match="recorded as energy"):
        PumpingEffects(replace(study, supply=None), drawdown).values(site, WELLS, STEPS)


def test_stopping_a_pump_that_injects_lowers_levels(tmp_path):
    rates = aquifer().tables["pumping"]["volume_m3"].to_numpy().reshape(6, -1) / 30
    rates[0] *= -1
    rates[1] -= rates[1].mean()
    known = aquifer(wells=16, rates=rates)
    study = known.study(tmp_path)
    effects = PumpingEffects(study, fit_drawdown(study))
    assert_finds(
        effects, [backdated(zone=WEST, pumping_pct=0)], known.drawdown[:, :3].sum(axis=1), within=0.12
    )
    assert (effects.effect([backdated(pump_id="0000", pumping_pct=0)], WELLS, RECORD[1:]).high < 0)[
        effects.numbered
    ].all()
    assert (effects.values([Change(pumping_pct=0, extraction_only=True)], WELLS, STEPS) >= 0).all()


def test_pumping_recorded_after_the_last_reading_is_what_changes(effects, known):
    study = effects.study.resized(78)
    study = replace(study, pumping=replace(study.pumping, later=effects.study.pumping.values[:, 78:]))
    stop = [Change(start="2007-07-01", pumping_pct=0)]
    shorter = PumpingEffects(study, effects.drawdown)
    for asked in ([Change(pumping_pct=0)], stop):
        found = shorter.values(asked, WELLS, STEPS)
        np.testing.assert_allclose(found, effects.values(stop, WELLS, STEPS), atol=1e-4)


def test_nothing_happens_before_its_cause(effects):
    effect = effects.effect([backdated(diversion_pct=0)], WELLS, RECORD)
    assert not effect.low[effects.numbered, :36].any()
    assert (effect.high[effects.numbered, 37:] < 0).all()


@given(changes, st.sampled_from([backdated(pumping_pct=105), Change(**SITE, rate_m3_day=200, months=(7,))]))
def test_more_pumping_never_raises_a_level(effects, changes, more):
    wells = np.flatnonzero(effects.numbered)
    effect = effects.effect(changes, wells, STEPS)
    assert (effects.values([*changes, more], wells, STEPS) <= effect.value + 1e-5).all()
    assert ((effect.low <= effect.value) & (effect.value <= effect.high)).all()


@given(changes, st.integers(0, 15), st.integers(0, 131))
def test_a_slice_agrees_with_the_whole(effects, changes, well, step):
    close = partial(np.testing.assert_allclose, rtol=2e-3, atol=1e-4)
    whole, part = effects.effect(changes, WELLS, STEPS), effects.effect(changes, WELLS[[well]], STEPS[[step]])
    close(part.low[0, 0], whole.low[well, step])
    close(effects.values(changes, WELLS, STEPS[[step]])[:, 0], whole.value[:, step])
    close(effects.mean_effect(changes, WELLS[None] == well, STEPS[[step]]).high, part.high)


@given(changes)
def test_agrees_with_the_simulation_run_twice(effects, changes):
    edited, wells = effects.schedule.edited(changes, len(STEPS)), np.flatnonzero(effects.numbered)
    simulated = effects.drawdown.effect(edited, wells) - effects.pumping_part(wells, STEPS)
    # Run twice, the model also changes its unrecorded earlier pumping: compare once that has worn off.
    np.testing.assert_allclose(effects.values(changes, wells, STEPS)[:, 80:], simulated[:, 80:], 0.01, 0.05)


def test_the_band_grows_as_a_scenario_leaves_the_record(effects):
    last = RECORD[-1:]
    for shares in ((90, 40, 0), (110, 300, 1000)):
        found = [effects.effect([backdated(pumping_pct=share)], WELLS[:3], last) for share in shares]
        widths = [np.log(effect.high / effect.low) * np.sign(effect.value) for effect in found]
        assert (np.diff(widths, axis=0) > 0).all()


def test_the_band_allows_for_compaction_that_the_record_cannot_show(effects):
    rigid = replace(effects.drawdown, clay=replace(effects.drawdown.clay, ratios=np.zeros((16, 3))))
    more, year = [Change(pumping_pct=300)], STEPS[102:108]
    allowing, without = (
        one.effect(more, WELLS[:3], year) for one in (effects, PumpingEffects(effects.study, rigid))
    )
    np.testing.assert_allclose(allowing.value, without.value)
    np.testing.assert_allclose(allowing.low, without.low)
    assert (allowing.high > without.high).all()
    assert "If clays compact" in " ".join(effects.cautions(more, 108))
    assert not effects.cautions([Change(pumping_pct=50)], 108)


def test_changes_that_cannot_be_answered_say_why(effects):
    assert "Nothing comes of 1 change" in effects.cautions([Change(pumping_pct=50)], 96)[0]
    with pytest.raises(InputError, match="not swapped"):
        effects.values([Change(lon=0.07, lat=10.07, rate_m3_day=1)], WELLS, STEPS)


def test_levels_far_below_the_sea_without_pumping_are_remarked_on(effects):
    for datum, remarked in ((0, False), (-40, True)):
        wells = effects.study.wells.assign(ground_elevation_m=25 + datum / 2)
        study = replace(effects.study, wells=wells, observed=effects.study.observed + datum)
        said = " ".join(PumpingEffects(study, effects.drawdown).cautions([Change(pumping_pct=50)], 108))
        assert ("m below the sea" in said) == remarked


@pytest.mark.parametrize("course", [None, [0.25, 0.5, 1]])
def test_zone_rises_are_those_of_stopping_each_zone_alone(effects, course):
    wells = np.flatnonzero(effects.numbered)[::-1]
    steps = 96 + 2 * wells
    rises = effects.zone_rises(wells, steps, course).toarray()
    for zone, rise in zip(effects.schedule.zones, rises.T, strict=True):
        phases = [("01-01", 75), ("02-01", 200 / 3), ("03-01", 0)] if course else [("01-01", 0)]
        stop = [Change(zone, start=f"2009-{day}", pumping_pct=share) for day, share in phases]
        np.testing.assert_allclose(rise, effects.values(stop, WELLS, STEPS)[wells, steps], rtol=1e-4)


def test_the_band_of_a_mean_counts_each_member_across_the_wells(effects):
    groups, cut = np.array([WELLS < 9, WELLS % 2 == 0, WELLS == 3]), [backdated(pumping_pct=40)]
    mean, each = effects.mean_effect(cut, groups, RECORD), effects.effect(cut, WELLS, RECORD)
    for group in range(2):
        wells = groups[group] & effects.numbered
        np.testing.assert_allclose(mean.value[group], each.value[wells].mean(axis=0), rtol=1e-5)
        assert (mean.high[group] < each.high[wells].mean(axis=0)).all(), "errors partly cancel"
        assert (mean.high[group] > 1.17 * mean.value[group]).all(), "the error of form does not"
    assert np.isnan(mean.value[2]).all()


def answers(effects, changes):
    """One of each kind of question."""
    found = [effects.effect(changes, WELLS, steps) for steps in (STEPS, STEPS[-1:])]
    found += [effects.mean_effect(changes, np.ones((1, 16), bool), steps) for steps in (STEPS, STEPS[-1:])]
    rises = effects.zone_rises(WELLS, 100 + WELLS).toarray()
    parts = [*(effect.high for effect in found), effects.values(changes, WELLS, STEPS), rises]
    return np.concatenate([part.ravel() for part in parts])


VARIED = [
    *([backdated(diversion_pct=share)] for share in (0, 30, 170)),
    *([backdated(zone, pumping_pct=share)] for share in (20, 140) for zone in (WEST, EAST)),
    *([Change(WEST, pumping_pct=share), Change(**SITE, rate_m3_day=900)] for share in (0, 35, 80)),
]


def test_threads_share_one_engine_and_small_blocks_change_nothing(effects, monkeypatch):
    alone = [answers(PumpingEffects(effects.study, effects.drawdown, "cpu"), one) for one in VARIED]
    monkeypatch.setitem(BLOCK_VALUES, "cpu", 4000)
    monkeypatch.setattr("gwlcore.scenario.pumping.effects.COMPACTION_VALUES", 700)
    shared = PumpingEffects(effects.study, effects.drawdown, "cpu")
    with ThreadPoolExecutor(10) as threads:
        together = list(threads.map(partial(answers, shared), 2 * VARIED))
    np.testing.assert_allclose(np.concatenate(together), np.concatenate(2 * alone), rtol=1e-4, atol=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_agrees(effects):
    on_gpu = PumpingEffects(effects.study, effects.drawdown, "cuda")
    for one in VARIED:
        np.testing.assert_allclose(answers(on_gpu, one), answers(effects, one), rtol=1e-3, atol=1e-5)
