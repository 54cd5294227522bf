import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.explain.attention import attention_profile, autocorrelation
from gwlcore.figures import attention as figures
from gwlcore.study.load import load_study
from gwlcore.views.attention import attention_finding, importance_finding


@given(st.integers(0, 1000), st.integers(1, 30), st.floats(0, 0.5))
def test_autocorrelation_agrees_with_pandas_across_gaps(seed, span, gaps):
    random = np.random.default_rng(seed)
    levels = np.where(
        random.random((2, 200)) < gaps, np.nan, 900 + random.normal(size=(2, 200)).cumsum(axis=1)
    )
    expected = [pd.Series(row).autocorr(span) for row in levels]
    np.testing.assert_allclose(autocorrelation(levels, np.array([span]))[:, 0], expected, atol=1e-9)


def test_autocorrelation_is_not_defined_for_a_constant_an_empty_or_a_short_record():
    levels = np.array([np.full(20, 3.3), np.full(20, np.nan), np.arange(20.0)])
    found = autocorrelation(levels, np.array([1, 15, 25]))
    assert np.isfinite(found).tolist() == [[False] * 3, [False] * 3, [True, False, False]]


def test_the_profile_sets_each_lag_beside_its_distance_from_the_forecast_step(small_study):
    study = load_study(small_study)
    study.observed[:] = np.sin(2 * np.pi * np.arange(len(study.timeline)) / 12)
    rows = pd.DataFrame(
        {"well_id": "W01", "lead": 3, "lag": range(12), "weight": np.where(np.arange(12) == 9, 0.45, 0.05)}
    )
    profile = attention_profile(study, rows)
    assert profile["autocorrelation"].idxmax() == 9 and profile["autocorrelation"].idxmin() == 3
    assert attention_finding(profile, "month", "At W01") == "At W01, attention peaks 9 months back"
    assert "evenly" in attention_finding(profile.assign(weight=1 / 12), "month", "At W01")


def test_importance_counts_the_seeds_that_agree_and_keeps_names_as_text():
    rows = pd.DataFrame(
        {"seed": [0, 0, 1, 1], "feature": ["<b>x</b>", "Rain"] * 2, "importance": [0.9, 0.1, 0.4, 0.6]}
    )
    assert importance_finding(rows) == "“<b>x</b>” leads in 1 of 2 seeds"
    assert figures.importance_chart(rows).layout.yaxis.ticktext == ("&lt;b&gt;x&lt;/b&gt;", "Rain")
