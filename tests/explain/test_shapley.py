from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.explain.shapley import shap_table, shapley_values
from gwlcore.models.base import Request
from gwlcore.models.signals import LEVELS


@given(st.integers(0, 10_000), st.integers(2, 6))
def test_a_pair_shares_its_product_equally_and_an_unused_input_gets_nothing(seed, count):
    values = np.random.default_rng(seed).normal(size=(3, 4, count))

    def forecast(present):
        shown = values * present[:-1]
        return 7 + shown.sum(axis=-1) + shown[..., 0] * shown[..., 1]

    base, parts = shapley_values(forecast, [*range(count), "unused"], seed, rounds=1)
    expected = values.copy()
    expected[..., :2] += values[..., :1] * values[..., 1:2] / 2
    assert (base == 7).all()
    assert not parts.pop("unused").any()
    np.testing.assert_allclose(np.stack(list(parts.values()), axis=-1), expected, atol=1e-12)


def test_sampled_parts_add_up_repeat_and_leave_the_global_generator_alone():
    def forecast(present):
        return np.array([np.exp(present @ np.arange(1, 7) / 10)])

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (shapley_values(forecast, list("abcdef"), seed)[1] for seed in (1, 1, 2))
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert first == again != other
    assert 1 + sum(first.values())[0] == pytest.approx(np.exp(2.1))


def test_the_table_labels_each_part_and_leaves_out_missing_forecasts(small_run):
    study, part = small_run.study, np.array([[[1.0, 2.0]], [[np.nan, 4.0]]])
    wells, origins = np.array([5, 2]), np.array([[10], [20]])
    table = shap_table(
        study, wells, origins, np.array(30.0), {"Rain": part, "Soil": -part / 2}, {"Rain": 9 * part}
    )
    assert len(table) == 6
    last = table.iloc[-2]
    assert (last["well_id"], last["origin"], last["lead"]) == ("W02", study.dates[20], 2)
    assert last[["feature", "value_m", "base_m", "level_m", "input_value"]].tolist() == [
        "Rain",
        4,
        30,
        32,
        36,
    ]


def test_the_parts_that_response_reports_add_up_and_follow_their_inputs(small_run):
    model, study = small_run.load_model("response"), small_run.study
    request = Request(np.arange(3), np.tile([100, 130], (3, 1)), "unknown")

    def parts(study):
        table = model.explain(study, request)["shap"]
        level = (
            table.groupby(["well_id", "origin", "lead"])
            .agg({"value_m": "sum", "base_m": "first"})
            .sum(axis=1)
        )
        np.testing.assert_allclose(level, model.predict(study, request).level.ravel(), atol=1e-6)
        return table.set_index("feature")["value_m"]

    usual = parts(study)
    higher = parts(replace(study, levels=study.levels + 0.5)) - usual
    assert higher[LEVELS].min() > 0
    assert higher["Pumping"].abs().max() == 0
    assert higher["Precipitation"].abs().mean() < 0.1 * higher[LEVELS].mean()
    rain = study.drivers["precipitation_mm"]
    downpour = replace(rain, values=rain.values + 150 * np.isin(np.arange(len(study.dates)), [100, 130]))
    wetter = parts(replace(study, drivers=study.drivers | {"precipitation_mm": downpour})) - usual
    assert wetter["Precipitation"].abs().mean() > 0.05
    assert wetter["Temperature"].abs().mean() < 0.1 * wetter["Precipitation"].abs().mean()
