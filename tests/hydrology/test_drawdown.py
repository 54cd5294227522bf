from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gwlcore.files.arrays import save_arrays
from gwlcore.forcing.pumping import WHOLE_RECORD, Change
from gwlcore.hydrology.drawdown import tiles
from gwlcore.hydrology.drawdown.kernel import PARAMETERS, lag_edges, responses
from gwlcore.hydrology.drawdown.model import (
    FEW_READINGS,
    FILE,
    NO_RESPONSE,
    REASONS,
    TOO_SHORT,
    Drawdown,
    fit_drawdown,
)
from gwlcore.hydrology.drawdown.older import upgrade_drawdown
from gwlcore.hydrology.drawdown.rings import Rings, choose_rings
from gwlcore.scenario.pumping.effects import PumpingEffects
from gwlcore.study.positions import Plane
from tests.aquifer import MEMORY_DAYS, REACH_M, aquifer, hantush

RINGS = Rings(np.array([300.0, 3000, 12_000]), True, np.ones(6))
CENTRE = np.array([list(PARAMETERS.values())])


@pytest.fixture(scope="module")
def known():
    return aquifer(deaf=[3])


@pytest.fixture(scope="module")
def study(known, tmp_path_factory):
    return known.study(tmp_path_factory.mktemp("aquifer"))


@pytest.fixture(scope="module")
def fitted(study):
    return fit_drawdown(study)


def stopping(study, drawdown):
    everything = map(np.arange, study.observed.shape)
    return PumpingEffects(study, drawdown).effect([Change(start=WHOLE_RECORD, pumping_pct=0)], *everything)


def error_of_stopping(known, study, wells=slice(None)):
    rise = stopping(study, fit_drawdown(study)).value
    truth = known.drawdown.sum(axis=1)[:, -rise.shape[1] :]
    return np.abs(np.nan_to_num(rise) - truth)[wells].mean() / truth[wells].mean()


@pytest.mark.parametrize("step_days", [1, 7, 30.4, 91.3])
def test_without_slow_storage_the_response_is_hantushs(step_days):
    chosen = {"response_time": np.log(MEMORY_DAYS), "leakage_factor": np.log(REACH_M), "timing": 1}
    chosen |= dict.fromkeys(["aquitard_storage", "offset", "delay"], -20)
    parameters = np.array([[chosen.get(name, typical) for name, typical in PARAMETERS.items()]])
    steps = responses(parameters, RINGS, 500, step_days)[0, 0, :3].cumsum(axis=-1)
    days = np.r_[lag_edges(500)[1:] * step_days, 1e5]
    exact = np.array([hantush(radius, days) for radius in RINGS.radii])
    np.testing.assert_allclose(steps / steps[0, -1], exact / exact[0, -1], atol=3e-4)


def test_derivatives_match_differences():
    slopes = responses(CENTRE, RINGS, 100, 30.4)[0]
    for slope, nudge in zip(slopes, 1e-3 * np.eye(CENTRE.size), strict=True):
        above, below = (responses(CENTRE + sign * nudge, RINGS, 100, 30.4)[0, 0] for sign in (1, -1))
        np.testing.assert_allclose(slope, (above - below) / 2e-3, atol=2e-6)


def test_gathering_keeps_the_total_and_the_distance(tmp_path):
    study = aquifer(wells=5, pumps=400, years=3).study(tmp_path)
    rings, gathering = choose_rings(study, study.pumping)
    assert len(gathering.rates) > 400, "far pumps are pooled in cells"
    around, rates = gathering.around(np.arange(5))[..., -1], study.pumping.values[:, -1] / 31
    np.testing.assert_allclose(around.sum(axis=1), rates.sum(), rtol=0.02)
    plane = Plane(study.wells)
    distance = cdist(plane.metres(study.wells), plane.metres(study.pumping.pumps))
    mean = around @ np.log(rings.radii) / around.sum(axis=1)
    np.testing.assert_allclose(mean, np.log(distance) @ rates / rates.sum(), atol=0.02)


@pytest.mark.parametrize(("freq", "years"), [("D", 3), ("W-MON", 5), ("MS", 8), ("QS", 16)])
def test_finds_the_true_effect_on_any_step(freq, years, tmp_path):
    known = aquifer(wells=8, years=years, freq=freq)
    levels = known.tables["levels"].sample(frac=0.9, random_state=0)
    study = known.study(tmp_path, levels=levels, step="day" if freq == "D" else None)
    assert error_of_stopping(known, study) < 0.07


def test_a_regional_trend_is_not_credited_to_pumping(tmp_path):
    fading = aquifer().tables["pumping"]["volume_m3"].to_numpy().reshape(6, -1) / 30 * np.linspace(1, 0.4, 96)
    known = aquifer(rates=fading)
    levels = known.tables["levels"].assign(
        level_m=lambda table: table["level_m"] + np.tile(np.arange(96), 14) / 24
    )
    assert error_of_stopping(known, known.study(tmp_path, levels=levels)) < 0.07


def test_a_basin_total_and_one_well_suffice(tmp_path):
    known = aquifer(wells=1, pumps=1, rate=40_000)
    total = known.tables["pumping"].drop(columns="pump_id")
    assert error_of_stopping(known, known.study(tmp_path, pumping=total, pumps=None, wells=None)) < 0.1


def test_a_well_without_a_position_gets_its_own_response(tmp_path):
    known = aquifer(pumps=1, rate=40_000)
    wells = known.tables["wells"].copy()
    wells.loc[0, ["lon", "lat"]] = np.nan
    assert error_of_stopping(known, known.study(tmp_path, wells=wells), [0]) < 0.1


def test_pumps_in_another_aquifer_are_kept_apart(tmp_path):
    known = aquifer(wells=16, deaf=range(8))
    wells = known.tables["wells"].assign(aquifer=["upper"] * 8 + ["lower"] * 8)
    study = known.study(tmp_path, wells=wells, pumps=known.tables["pumps"].assign(aquifer="lower"))
    assert fit_drawdown(study).responds.tolist() == [False] * 8 + [True] * 8
    assert error_of_stopping(known, study) < 0.07


def test_a_few_wells_can_choose_the_form_for_all(known, study, monkeypatch):
    monkeypatch.setattr("gwlcore.hydrology.drawdown.model.TILES_FOR_PILOTS", 1)
    monkeypatch.setattr("gwlcore.hydrology.drawdown.fit.PILOT_WELLS", 6)
    assert np.flatnonzero(~fit_drawdown(study).responds).tolist() == [3]
    assert error_of_stopping(known, study) < 0.07


def test_tiles_give_the_same_answer(known, study, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_WELLS", 8)
    assert error_of_stopping(known, study) < 0.07


def test_flags_the_well_that_does_not_respond(fitted):
    assert np.flatnonzero(fitted.status).tolist() == [3]
    assert fitted.status[3] == NO_RESPONSE


def test_too_little_record_is_named(study):
    assert fit_drawdown(study.resized(20)).refusal == REASONS[TOO_SHORT]
    observed = study.observed.copy()
    observed[0, 8:] = np.nan
    assert fit_drawdown(replace(study, observed=observed)).status[0] == FEW_READINGS


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["constant", "zero", "walk", "season"])
def test_unrelated_pumping_gets_no_number(study, kind, seed):
    rng, steps = np.random.default_rng(seed), np.arange(96)
    series = {
        "constant": np.ones(96) * 10**seed,
        "zero": np.zeros(96),
        "walk": np.exp(rng.normal(0, 0.08, 96).cumsum()),
        "season": (1 + rng.uniform(-0.7, 0.7) * steps / 96) * (1 + 0.4 * np.sin(np.pi * steps / 6 + seed)),
    }[kind]
    pumping = replace(study.pumping, values=np.tile(series, (6, 1)))
    fitted = fit_drawdown(replace(study, pumping=pumping))
    assert fitted.refusal
    assert not fitted.responds.any()


def test_with_unknown_weather_the_last_year_of_pumping_repeats(study, fitted):
    wells, origin, horizon = np.arange(14), 52, 20
    forecast = fitted.forecast(study, wells, np.full((14, 1), origin), horizon)
    repeated = study.resized(origin + 1).resized(origin + 1 + horizon)
    np.testing.assert_allclose(forecast[:, 0], fitted.effect(repeated, wells)[:, origin + 1 :], atol=1e-5)
    assert np.abs(forecast[:, 0] - fitted.effect(study, wells)[:, origin + 1 : origin + 21]).max() > 0.2


def test_saves_and_loads(study, fitted, tmp_path):
    fitted.save(tmp_path)
    answers = [stopping(study, one).low for one in (fitted, Drawdown.load(tmp_path))]
    np.testing.assert_array_equal(*answers)


def test_a_fit_of_the_last_release_keeps_its_effects(tmp_path):
    known = aquifer(wells=8)
    layers = {name: known.tables[name].assign(aquifer="lower") for name in ("wells", "pumps")}
    layers["pumps"].loc[0, "aquifer"] = "upper"
    study = known.study(tmp_path, **layers)
    fitted = fit_drawdown(study)
    arrays = {name: getattr(fitted, name) for name in ("status", "used", "earlier")}
    arrays |= {name: getattr(fitted, name)[..., :12] for name in ("parameters", "departures")}
    arrays |= {"usual": fitted.mean_effect, "radii": fitted.rings.radii, "typical": fitted.rings.typical}
    save_arrays(arrays, tmp_path / FILE)
    for _ in range(2):
        upgrade_drawdown(tmp_path)
        np.testing.assert_array_equal(
            stopping(study, Drawdown.load(tmp_path)).value, stopping(study, fitted).value
        )


def test_the_step_response_is_the_drawdown_of_the_mean_rates(known, study, fitted):
    plane, days = Plane(study.wells), np.array([100, 1000.0])
    distances = cdist(plane.metres(study.wells), plane.metres(study.pumping.pumps))
    rates = (study.pumping.values / study.timeline.days).mean(axis=1)
    truth = -np.array([rates @ [hantush(apart, days) for apart in row] for row in distances])
    found, wells = fitted.step_response(study, np.arange(14), days), fitted.responds
    assert np.isnan(found[3]).all()
    assert np.abs(found[wells, 0] - truth[wells]).mean() < 0.05 * -truth.mean()
    assert ((found.min(axis=1) < truth) & (truth < found.max(axis=1)))[wells].all()
