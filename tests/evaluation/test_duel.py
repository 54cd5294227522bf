import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gwlcore.evaluation.comparison import pair_tests
from gwlcore.evaluation.duel import Duel, shortest_stretch, stretch_gains
from gwlcore.views.skill import outcome
from tests.evaluation.shared_weather import duel_of, two_models


def test_two_equally_good_models_rarely_differ_once_shared_weather_is_allowed_for():
    random, alarms = np.random.default_rng(0), {"duel": 0, "wilcoxon": 0}
    for _ in range(40):
        own, other = two_models(random)
        rmse = pd.DataFrame(
            {"own": np.sqrt((own**2).mean(axis=1)), "other": np.sqrt((other**2).mean(axis=1))}
        )
        alarms["duel"] += bool(duel_of(own, other).verdict)
        alarms["wilcoxon"] += pair_tests(rmse, "rmse_m")["wilcoxon_p"].iloc[0] < 0.05
    assert alarms["duel"] <= 4 and alarms["wilcoxon"] >= 20


def test_a_lasting_gain_is_clear_from_either_side():
    own, other = two_models(np.random.default_rng(0), gain=0.3)
    assert (duel_of(own, other).verdict, duel_of(other, own).verdict, duel_of(own, own).verdict) == (1, -1, 0)


def test_stretches_are_tested_as_students_test_does():
    gains = np.array([0.2, -0.1, 0.4, 0.3])
    duel = Duel.of(np.array([1.0, 1, 3]), np.array([2.0, 1, 2]), gains)
    assert duel.stretch_p == pytest.approx(stats.ttest_1samp(gains, 0).pvalue)
    assert (duel.wells, duel.better_at, duel.worse_at, duel.better_in) == (3, 1, 1, 3)


def test_a_gain_at_a_few_wells_or_in_one_short_stretch_is_not_clear():
    assert not Duel.of(np.array([1.0, 3, 3]), np.full(3, 2.9), np.array([0.3, 0.31, 0.29])).verdict
    own = np.ones((50, 11))
    assert not duel_of(own, 2 * own).verdict and duel_of(np.ones((50, 12)), np.full((50, 12), 2.0)).verdict


@given(st.integers(0, 99), st.integers(1, 12))
def test_a_wells_scale_and_forecasts_that_one_model_lacks_change_nothing(seed, lead):
    random = np.random.default_rng(seed)
    (own, other), shortest = two_models(random, wells=5), shortest_stretch(lead, 12)
    own[random.random(own.shape) < 0.3] = np.nan
    scale = 10 ** random.uniform(-2, 2, (5, 1))
    changed = stretch_gains(own * scale, np.where(np.isnan(own), 99, other) * scale, shortest)
    assert changed == pytest.approx(stretch_gains(own, other, shortest))


def test_a_steady_gain_of_a_thousandth_lasts_but_is_no_verdict():
    other = two_models(np.random.default_rng(0))[1]
    slight, plain = duel_of(0.999 * other, other), duel_of(0.95 * other, other)
    assert slight.lasts and not slight.verdict and plain.verdict == 1
    assert outcome(slight, "it") == "better than it, though the gain is too small to matter"
