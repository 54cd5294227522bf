import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from gwlcore.evaluation.sgi import index_of_levels, monthly_heads, standardised_index
from gwlcore.study.load import prepare_study
from gwlcore.study.tables.frames import records_from_frames

MONTHS = pd.date_range("2001", periods=72, freq="MS")


def heads_with(januaries):
    heads = pd.DataFrame(np.nan, ["A"], MONTHS)
    heads.loc["A", MONTHS.month == 1] = januaries
    return heads


def test_the_index_is_the_normal_score_of_the_rank_within_the_month():
    index = standardised_index(heads_with([3.0, 1.0, np.nan, 2.0, 2.0, 9.0])).iloc[0]
    ranks = np.array([4, 1, np.nan, 2.5, 2.5, 5])
    np.testing.assert_allclose(index[MONTHS.month == 1], norm.ppf((ranks - 0.5) / 5))
    assert index.count() == 5


def test_a_month_with_under_five_years_has_no_index():
    assert standardised_index(heads_with([3.0, 1.0, np.nan, np.nan, 2.0, 9.0])).isna().all(axis=None)


@pytest.mark.parametrize("level", [0.0, 2.0, 2.5, 20.0])
def test_a_forecast_gets_the_index_that_the_same_reading_would(level):
    heads = heads_with([3.0, 1.0, 5.0, 2.0, 7.0, level])
    expected = standardised_index(heads).loc["A", MONTHS[60]]
    assert index_of_levels(heads, pd.Series({"A": level}), MONTHS[60]).item() == pytest.approx(expected)


def test_weekly_readings_are_averaged_by_month_first():
    weeks = pd.date_range("2001-01-01", periods=300, freq="W-MON")
    head = pd.Series(np.sin(np.arange(300) / 8), weeks, name="A").drop(weeks[20:32])
    heads = monthly_heads(prepare_study(records_from_frames(head), {}))
    np.testing.assert_allclose(heads.loc["A"], head.resample("MS").mean())
