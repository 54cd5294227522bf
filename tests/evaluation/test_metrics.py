import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn import metrics

from gwlcore.evaluation.blending import blend, blend_weights, error_products
from gwlcore.evaluation.status import Reference, row_percentiles, well_status
from gwlcore.metrics import score
from gwlcore.study.load import load_study
from tests.simulated import write_study


@given(st.integers(0, 9999), st.sampled_from([0, 1500]))
def test_scores_agree_with_scikit_learn_and_scipy(seed, datum):
    random = np.random.default_rng(seed)
    observed = datum + random.normal(size=40)
    level = observed + random.normal(0.2, 0.5, 40)
    observed[:3] = level[-2:] = np.nan
    bands = {"low80_m": level - 0.6, "high80_m": level + 0.6, "low95_m": level - 1, "high95_m": level + 1}
    y, f = observed[3:-2], level[3:-2]
    # The interval score is the sum of the two limits' pinball losses, times 2 / alpha.
    pinball = metrics.mean_pinball_loss(y, f - 0.6, alpha=0.1) + metrics.mean_pinball_loss(
        y, f + 0.6, alpha=0.9
    )
    edges = {0.025: -1, 0.1: -0.6, 0.5: 0, 0.9: 0.6, 0.975: 1}
    expected = {
        "n": 35,
        "nse": metrics.r2_score(y, f),
        "rmse_m": metrics.root_mean_squared_error(y, f),
        "mae_m": metrics.mean_absolute_error(y, f),
        "r": pearsonr(y, f).statistic,
        "r2": pearsonr(y, f).statistic ** 2,
        "bias_m": np.mean(f - y),
        "rmbe": np.mean(f - y) / y.std(),
        "coverage80": np.mean(abs(f - y) <= 0.6),
        "coverage95": np.mean(abs(f - y) <= 1),
        "quantile_loss_m": sum(
            metrics.mean_pinball_loss(y, f + gap, alpha=share) for share, gap in edges.items()
        ),
        "interval_score": 10 * pinball / y.std(),
        "width95_m": 2,
        "deviation95_m": metrics.mean_absolute_error(y, f),
        "error_at_lowest_m": (f - y)[y.argmin()],
    }
    assert score(observed, level, bands) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("observed", [np.arange(9.0), np.full(20, 1547.23)], ids=["nine", "constant"])
def test_nse_is_undefined_for_few_or_constant_readings(observed):
    scores = score(observed, observed + 1)
    assert np.isnan(scores["nse"])
    assert scores["rmse_m"] == pytest.approx(1)


def test_drought_scores_use_only_the_dry_readings():
    observed = np.arange(20.0)
    scores = score(observed, observed + np.where(observed < 4, 2, -1), drought=observed < 4)
    assert (scores["drought_n"], scores["drought_rmse_m"], scores["drought_bias_m"]) == (4, 2, 2)


@given(st.lists(st.none() | st.floats(-9, 9), min_size=1, max_size=20).filter(any))
def test_percentiles_agree_with_numpy(values):
    row = np.array([values], float)
    np.testing.assert_allclose(row_percentiles(row, (10, 75))[0], np.nanpercentile(row, (10, 75)), atol=1e-12)


@pytest.fixture
def rising(tmp_path):
    """Wells that rise 1 m a year under a large season, with 11, 7 and 4 years; D stopped long ago."""
    dates = pd.date_range("2000-01-01", "2010-12-01", freq="MS")
    table = pd.DataFrame({"date": dates, "level_m": dates.year - 2000 + 30.0 * dates.month.isin([6, 7])})
    parts = {"A": table, "B": table[-84:], "C": table[-48:], "D": table[:-13]}
    levels = pd.concat(part.assign(well_id=name) for name, part in parts.items())
    wells = pd.DataFrame({"well_id": ["B"], "lon": 5, "lat": 52, "warning_level_m": [2.0]})
    return load_study(write_study(tmp_path, {"levels": levels, "wells": wells}))


def test_classes_compare_a_level_with_its_own_month(rising):
    levels = np.array([[0.9, 1, 2.4, 2.5, 7.5, 7.6, 9, 9.1, 9.1]])
    classes, _ = Reference.of(rising, np.array([0])).classify(levels, np.array([[1] * 8 + [6]]))
    assert classes[0].tolist() == [
        *("very low", "low", "low", "normal", "normal", "high", "high", "very high", "very low")
    ]


def test_status_needs_five_years_and_is_provisional_under_ten(rising):
    status = well_status(rising)
    assert status["status"].tolist()[:3] == ["very high", "very high", "no class"]
    assert status["provisional"].tolist()[:3] == [False, True, False]
    assert status["stale"].tolist() == [False, False, False, True]
    assert status.at["A", "trend_m_per_year"] == pytest.approx(1, abs=0.01)


def test_thresholds_are_percentiles_unless_the_study_has_its_own(rising):
    status = well_status(rising)
    columns = ["warning_level_m", "critical_level_m", "warning_statistical"]
    assert status.loc["A", columns].tolist() == [*np.percentile(rising.observed[0], [25, 10]), True]
    assert status.loc["B", columns].tolist() == [2, 2, False]


def test_blend_weights_are_inverse_variances_and_ignore_a_useless_model():
    errors = np.random.default_rng(0).normal(size=(30, 400, 1, 3)) * [1, 2, 1000]
    weights = blend_weights(*error_products(errors), per_year=52)
    np.testing.assert_allclose(weights.mean(axis=(0, 1)), [0.8, 0.2, 0], atol=0.03)
    assert weights[..., 2].max() < 1e-3


def test_the_others_share_the_weight_of_a_model_without_a_forecast():
    levels = np.array([[1, 2, 4], [1, 2, np.nan], [np.nan] * 3])[None, :, None]
    np.testing.assert_allclose(blend(levels, np.array([[[0.25, 0.25, 0.5]]])).ravel(), [2.75, 1.5, np.nan])
