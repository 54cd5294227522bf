from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from gwlcore.models.base import Options
from gwlcore.models.cnn.model import Cnn
from gwlcore.models.cnn.network import Shape, head, monte_carlo, pooled, starting_weights
from gwlcore.models.cnn.repair import repaired
from gwlcore.models.cnn.shifts import find_shifts
from gwlcore.models.cnn.weather import WellWeather
from gwlcore.models.per_well import from_origins
from gwlcore.study.load import load_study
from tests.simulated import simulated_tables, write_study

OPTIONS = Options(3, "quick", device="cpu")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables = simulated_tables(wells=4, years=26, pumping=False)
    return load_study(write_study(tmp_path_factory.mktemp("cnn"), tables))


def fit(study):
    return Cnn(OPTIONS).fit(study.resized(study.split.known), study.split.validation_from)


@pytest.fixture(scope="module")
def model(study):
    return fit(study)


def test_the_batched_network_equals_torchs_own_layers():
    shape = Shape(6, 5, 4)
    weights = {name: torch.tensor(w) + 0.1 for name, w in starting_weights(shape, shape, 2, 0).items()}
    windows = torch.randn(7, 6, 2, generator=torch.Generator().manual_seed(0))
    convolved = functional.conv1d(
        windows.mT, weights["kernel"].permute(2, 1, 0), weights["filter_bias"], padding=1
    )
    features = functional.max_pool1d(convolved.relu(), 2).mT.flatten(1)
    hidden = (features @ weights["dense"].flatten(0, 1) + weights["dense_bias"]).relu()
    batched = {name: weight[None] for name, weight in weights.items()}
    expected = hidden @ weights["output"] + weights["output_bias"]
    torch.testing.assert_close(head(batched, pooled(batched, windows[None]))[0], expected)
    _, spread = monte_carlo(
        {n: w.numpy() for n, w in weights.items()}, windows.numpy(), 0, torch.device("cpu")
    )
    assert (spread > 0).all()


@given(st.integers(30, 200), st.integers(0, 14))
def test_a_window_is_recorded_weather_up_to_the_origin_and_normal_after(study, step, lead):
    rain, steps = study.drivers["precipitation_mm"], step - np.arange(12)
    expected = np.where(
        steps > step - lead, rain.normals[1, study.timeline.season[steps]], rain.values[1, steps]
    )
    window = WellWeather(study, 1, ["precipitation_mm"]).windows(np.array(step), 12, np.array(step - lead))
    np.testing.assert_allclose(window[:, 0], expected, atol=1e-3)


def test_it_simulates_wells_that_follow_the_rain_better_than_the_sinusoid(study, model):
    wells = model.describe(study, study.split.test_from)["cnn_wells"]
    assert wells["test_nse"].median() > max(0.75, wells["sinusoid_nse"].median())


def test_no_reading_is_an_input(study, model):
    request = from_origins(study.modelled, np.array([250, 280]))
    blind = replace(study, observed=study.observed * np.nan, levels=study.levels * np.nan)
    forecast = model.predict(blind, replace(request, weather="observed"))
    np.testing.assert_allclose(
        forecast.level[:, 1], model.simulate(study, study.modelled)[:, 281:284], atol=1e-5
    )


def test_a_well_is_fitted_the_same_whichever_wells_are_beside_it(study, model):
    alone = fit(replace(study, wells=study.wells.assign(excluded=["no", "no", "", "no"])))
    wells = np.array([2])
    np.testing.assert_allclose(alone.simulate(study, wells), model.simulate(study, wells), atol=0.01)


def test_gaps_are_filled_from_a_twin_or_else_interpolated_if_short(study):
    levels = study.observed.copy()
    levels[1] = 2 * levels[0] + 5
    levels[2] = np.cos(np.arange(levels.shape[1]) / 3)
    gappy = levels.copy()
    gappy[1, 50:60] = gappy[2, 50:60] = gappy[2, 80] = np.nan
    filled, changes = repaired(replace(study, observed=gappy), 180)
    np.testing.assert_allclose(filled[1], levels[1, :180])
    assert filled[2, 80] == pytest.approx(levels[2, 80], abs=0.02)
    assert np.isnan(filled[2, 50:60]).all()
    assert changes.drop(columns="size_m").to_numpy().tolist() == [
        [1, 50, 59, "regression"],
        [2, 80, 80, "pchip"],
    ]


def test_a_moved_datum_is_taken_out_but_a_flood_stays(study):
    levels = study.observed.copy()
    levels[0, :40] -= 8
    levels[1, :150] -= 8
    levels[2, 100:120] += 8
    filled, changes = repaired(replace(study, observed=levels), 180)
    assert changes[["row", "last", "change"]].to_numpy().tolist() == [[0, 39, "dropped"], [1, 149, "moved"]]
    assert np.isnan(filled[0, :40]).all()
    np.testing.assert_allclose(filled[1], study.observed[1, :180], atol=1)
    np.testing.assert_array_equal(filled[2], levels[2, :180])


def test_a_shift_is_found_but_not_a_trend_or_a_flood():
    time = np.arange(520)
    calm = 0.3 * np.sin(2 * np.pi * time / 52) + np.random.default_rng(0).normal(0, 0.02, 520)
    flood = np.where(time >= 200, 3 * np.exp(-(time - 200) / 6), 0)
    shifts = find_shifts(
        np.array([calm, calm - time / 20, calm + flood, calm - 2 * (time >= 300), calm * np.nan]), 52
    )
    assert shifts[["row", "step"]].to_numpy().tolist() == [[3, 300]]
    assert shifts["size_m"][0] == pytest.approx(-2, abs=0.1)
