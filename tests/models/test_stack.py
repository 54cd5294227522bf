from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVR

from gwlcore.models.base import WEATHER_MODES, Options, Request
from gwlcore.models.donors import filled_from_donors
from gwlcore.models.local_stresses import extraction, kriged_anomaly
from gwlcore.models.stack.blend import blend_weights
from gwlcore.models.stack.checks import residual_checks
from gwlcore.models.stack.members import SupportVectors
from gwlcore.models.stack.model import Stack
from gwlcore.models.stack.preparation import without_outliers
from gwlcore.models.stack.selection import select_inputs
from gwlcore.study.load import load_study
from tests.simulated import simulated_tables, write_study

HORIZON = 6
seeds = st.integers(0, 10_000)


@pytest.fixture(scope="module")
def study(small_study):
    return load_study(small_study)


@pytest.fixture(scope="module")
def stack(study):
    return fit(study)


def fit(study):
    return Stack(Options(HORIZON, "quick")).fit(study, study.split.test_from)


def asking(study, weather):
    origins = np.arange(study.split.test_from, len(study.timeline) - HORIZON)
    return Request(study.modelled, np.tile(origins, (len(study.modelled), 1)), weather)


def rmse(study, request, level):
    return np.sqrt(
        np.nanmean((level - study.observed[request.wells[:, None, None], request.targets(HORIZON)]) ** 2)
    )


def with_pumping(study, factor):
    return replace(study, pumping=replace(study.pumping, values=study.pumping.values * np.float32(factor)))


def test_it_beats_no_change_and_does_far_better_with_the_weather_known(study, stack):
    requests = [asking(study, weather) for weather in WEATHER_MODES]
    unknown, observed = (rmse(study, request, stack.predict(study, request).level) for request in requests)
    assert unknown < 0.8 * rmse(study, requests[0], requests[0].at_origin(study.levels)[..., None])
    assert observed < 0.6 * unknown


def test_the_stack_is_the_weighted_average_that_it_describes(study, stack):
    tables, forecast = (
        stack.describe(study, study.split.test_from),
        stack.predict(study, asking(study, "observed")),
    )
    weights = tables["weights"].query("weather == 'observed'").set_index("member")["weight"]
    np.testing.assert_allclose(
        sum(weights[name] * level for name, level in forecast.members.items()), forecast.level
    )
    residuals = tables["residuals"].query("weather == 'observed'")
    last = residuals[residuals["date"] == study.dates[-1]]
    np.testing.assert_allclose(last["level_m"], forecast.level[:, -1, -1], atol=1e-5)
    reported = tables["member_scores"].set_index(["weather", "member"]).loc[("observed", "stack"), "rmse_m"]
    assert reported == pytest.approx(np.sqrt((residuals["residual_m"] ** 2).mean()))


def test_more_pumping_lowers_the_rerun_from_then_on(study, stack):
    factor = np.where(np.arange(len(study.timeline)) < 100, 1, 1.3)
    effect = stack.rerun(with_pumping(study, factor), study.modelled) - stack.rerun(study, study.modelled)
    assert np.isnan(effect[:, :12]).all()
    assert np.abs(effect[:, 12:100]).max() < 1e-9
    # The simulated wells fall by 4 m for each unit of the pumping rate, whose mean is about 1.
    assert -1.6 < effect[:, 112:].mean() < -0.4


def test_a_rerun_reads_only_the_first_year_of_levels(study, stack):
    later = np.where(np.arange(len(study.timeline)) < 12, study.levels, -50.0)
    changed = stack.rerun(replace(study, levels=later, observed=later), study.modelled[:3])
    np.testing.assert_allclose(changed, stack.rerun(study, study.modelled)[:3], atol=1e-4)


def test_base_and_parts_give_the_forecast_and_repeat(study, stack):
    request = replace(asking(study, "observed"), origins=np.tile([140, 151], (len(study.modelled), 1)))
    table = stack.explain(study, request)["shap"]
    forecasts = table.groupby(["well_id", "origin", "lead"])
    total = forecasts["base_m"].first() + forecasts["value_m"].sum()
    np.testing.assert_allclose(total, stack.predict(study, request).level.ravel(), atol=1e-6)
    pd.testing.assert_frame_equal(table, stack.explain(study, request)["shap"])
    size = table["value_m"].abs().groupby(table["feature"]).mean()
    assert min(size["Pumping"], size["Precipitation"]) > 3 * size.get("Temperature", 0)


def test_quarterly_levels_alone_are_enough(tmp_path):
    levels = simulated_tables(wells=2, years=12, freq="QS", weather=False, pumping=False)["levels"]
    study = load_study(write_study(tmp_path / "study", {"levels": levels}))
    stack = fit(study)
    assert np.isfinite(stack.predict(study, asking(study, "observed")).level).all()
    assert set(stack.describe(study, study.split.test_from)["weights"]["weather"]) == {"unknown"}


def test_extraction_weighs_pumps_by_distance_and_aquifer(study):
    pumps = study.pumping.pumps.assign(lon=10.0, lat=[50, 50, 50.045, 52], aquifer=["a", "b", "a", "a"])
    wells = study.wells.assign(lon=10.0, lat=50.0, aquifer="a")
    wells.loc["W01", ["lon", "lat"]] = np.nan
    values = np.array([[1.0], [10], [100], [1000]]) * study.timeline.days
    placed = replace(study, wells=wells, pumping=replace(study.pumping, pumps=pumps, values=values))
    density = extraction(placed, np.array([0, 1]), 5000)
    np.testing.assert_allclose(density[0], 1 + 1 + 100 * np.exp(-0.5), rtol=0.005)
    np.testing.assert_allclose(density[1], 1111)


def test_a_well_without_weather_gets_it_from_its_neighbours(study):
    rain, well = study.drivers["precipitation_mm"], np.array([0])
    lacking = replace(rain, values=np.where(np.arange(12)[:, None] == 0, np.nan, rain.values))
    true = kriged_anomaly(study, "precipitation_mm", well, 100)
    kriged = kriged_anomaly(
        replace(study, drivers={"precipitation_mm": lacking}), "precipitation_mm", well, 100
    )
    assert np.corrcoef(true, kriged)[0, 1] > 0.95


@given(seeds)
def test_an_outlier_and_a_gap_are_refilled_from_a_similar_well(seed):
    series, unrelated = np.random.default_rng(seed).uniform(size=(2, 80))
    true = np.array([series, 100 - 3 * series, unrelated])
    levels = true.copy()
    levels[1, 30], levels[1:, 50:55], levels[0, :5] = 150, np.nan, np.nan
    true[2, 50:55], true[0, :5] = np.nan, np.nan
    np.testing.assert_allclose(filled_from_donors(without_outliers(levels), 1, mirrored=True), true)


def test_selection_drops_the_redundant_the_constant_and_the_uninformative():
    rain, pumping, noise, wobble = np.random.default_rng(0).normal(size=(4, 2000))
    columns = {"rain": rain + wobble / 2, "humidity": rain, "pumping": pumping, "noise": noise, "flat": 1.0}
    table, _ = select_inputs(pd.DataFrame(columns), rain + pumping**2, ["pumping"], ["rain"], seed=0)
    assert table["reason"].tolist() == [
        "",
        "correlated with rain",
        "",
        "too little information",
        "never varies",
    ]


@given(seeds)
def test_weights_favour_the_accurate_and_do_no_worse_than_equal_shares(seed):
    errors = np.random.default_rng(seed).normal(size=(2000, 3)) * [1, 2, 10]
    weights = blend_weights(errors)
    assert weights.sum() == pytest.approx(1)
    assert weights[0] > weights[1] > weights[2] >= 0
    assert (errors @ weights).std() < errors.mean(axis=1).std()


def test_the_fast_kernel_sum_equals_libsvm():
    rows = np.random.default_rng(0).normal(size=(300, 5))
    member = SupportVectors(SVR(gamma=0.05), 200)
    member.fit(rows, np.sin(rows[:, 0]))
    np.testing.assert_allclose(
        member.predict(rows, torch.device("cpu")), member.regressor.predict(rows), atol=1e-9
    )


def test_residual_checks_tell_normal_from_skewed():
    noise = np.random.default_rng(0).normal(size=6000)
    assert residual_checks(noise)["shapiro_p"] > 0.05 > residual_checks(np.exp(noise))["shapiro_p"]
    assert residual_checks(noise)["high95_m"] == pytest.approx(1.96, abs=0.1)
    assert np.isnan(residual_checks(np.array([]))["shapiro_p"])


def test_a_fitted_stack_forecasts_the_same_when_labels_are_reworded(study, stack, monkeypatch):
    before = stack.predict(study, asking(study, "observed")).level
    monkeypatch.setattr("gwlcore.models.stack.inputs.plain_name", str.upper)
    np.testing.assert_array_equal(stack.predict(study, asking(study, "observed")).level, before)
