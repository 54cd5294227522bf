import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwlcore.errors import InputError
from gwlcore.study.load import load_study
from gwlcore.study.resampling.stresses import on_steps
from gwlcore.study.review import cautions
from gwlcore.study.timeline import Timeline
from tests.simulated import simulated_tables, write_study


def levels(dates, well="A"):
    return pd.DataFrame({"well_id": well, "date": dates, "level_m": np.sin(np.arange(len(dates)) / 3)})


def resampled(dates, values, timeline, total=True):
    times = pd.DatetimeIndex(dates).to_numpy("datetime64[s]")
    return on_steps(np.zeros(len(times), int), times, np.array(values, float), 1, timeline, total)[0]


@pytest.mark.parametrize(
    ("freq", "step"),
    [("W-WED", "week"), ("MS", "month"), ("ME", "month"), ("QS-FEB", "quarter"), ("QE", "quarter")],
)
def test_levels_on_a_step_keep_their_dates(tmp_path, freq, step):
    dates = pd.date_range("2001-01-01", "2012-12-31", freq=freq)
    study = load_study(write_study(tmp_path, {"levels": levels(dates)}))
    assert study.timeline.step == step
    assert list(study.dates) == list(dates)


def test_daily_levels_are_averaged_into_weeks_labelled_by_their_first_day(tmp_path):
    table = levels(pd.date_range("2001-01-01", periods=7 * 200))
    study = load_study(write_study(tmp_path, {"levels": table}))
    assert list(study.dates) == list(table["date"][::7])
    np.testing.assert_allclose(study.observed[0], table["level_m"].to_numpy().reshape(-1, 7).mean(axis=1))


def test_each_long_record_has_one_vote_however_many_readings_it_has(tmp_path):
    monthly, daily = (pd.date_range("2001-01-01", "2008-12-31", freq=freq) for freq in ("MS", "D"))
    wells = [levels(monthly, "A"), levels(monthly, "B"), levels(daily, "C")]
    short = [levels(daily[-400:], name) for name in "DEF"]
    assert load_study(write_study(tmp_path, {"levels": pd.concat(wells + short)})).timeline.step == "month"


def test_rain_after_a_weekly_reading_belongs_to_the_next_step(tmp_path):
    days = pd.date_range("2000-12-01", "2008-12-31")
    rain = pd.DataFrame({"date": days, "precipitation_mm": 10.0 * (days == "2003-01-07")})
    tables = {"levels": levels(pd.date_range("2001-01-01", "2008-12-31", freq="W-MON")), "drivers": rain}
    study = load_study(write_study(tmp_path, tables))
    assert study.dates[study.drivers["precipitation_mm"].values[0].argmax()] == pd.Timestamp("2003-01-13")


@given(
    st.sampled_from(["D", "7D", "MS", "QS", "YS"]),
    st.sampled_from(["day", "week", "month", "quarter"]),
    st.integers(0, 999),
)
def test_totals_are_conserved(freq, step, seed):
    # 2001 to 2028 is a whole number of weeks as well as of years.
    dates = pd.date_range("2001-01-01", "2028-12-31", freq=freq)
    timeline = Timeline(step, "2001-01-01", {"day": 10227, "week": 1461, "month": 336, "quarter": 112}[step])
    values = np.random.default_rng(seed).gamma(1, 5, len(dates))
    assert resampled(dates, values, timeline).sum(dtype=float) == pytest.approx(values.sum(), rel=1e-6)


def test_a_step_with_part_of_its_total_missing_is_missing_but_a_mean_is_not():
    days, timeline = pd.date_range("2001-01-01", "2001-03-31").delete(40), Timeline("month", "2001-01-01", 3)
    np.testing.assert_array_equal(resampled(days, [2] * len(days), timeline), [62, np.nan, 62])
    np.testing.assert_array_equal(resampled(days, [2] * len(days), timeline, total=False), [2, 2, 2])


def test_a_series_may_change_from_monthly_to_daily_totals():
    months, days = (
        pd.date_range("2001-01-01", periods=12, freq="MS"),
        pd.date_range("2002-01-01", "2002-12-31"),
    )
    timeline = Timeline("month", "2001-01-01", 24)
    totals = resampled(months.append(days), [*months.days_in_month, *[1] * len(days)], timeline)
    np.testing.assert_allclose(totals, timeline.days)


def test_default_periods_are_a_fifth_each_of_the_span_with_drivers(tmp_path):
    tables = simulated_tables(wells=3, years=18, pumping=False)
    tables["drivers"] = tables["drivers"][tables["drivers"]["date"] < "2015-01-01"]
    study = load_study(write_study(tmp_path, tables))
    starts = study.dates[[study.split.validation_from, study.split.test_from, study.split.test_end]]
    assert list(starts.strftime("%Y-%m")) == ["2009-01", "2012-01", "2015-01"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_from": "2030-01-01"}, "none lies in the test period"),
        ({"test_from": "2000-03-01"}, "to learn from"),
        ({"test_from": "2010-01-01", "test_to": "2009-01-01"}, "none lies in the test period"),
        ({"test_from": "1/2/2010"}, "a date such as"),
        ({"horizon": 0}, "from 1 to 366"),
        ({"steps": "week"}, "'steps' is not an option"),
    ],
)
def test_impossible_options_are_refused(small_study, options, message):
    with pytest.raises(InputError, match=message):
        load_study(small_study, **options)


def test_rain_that_starts_years_after_the_levels_is_named_with_both_dates(tmp_path):
    months = pd.date_range("2001", periods=180, freq="MS")
    rain = pd.DataFrame({"date": months[60:], "precipitation_mm": 50.0 + months[60:].month})
    study = load_study(write_study(tmp_path, {"levels": levels(months), "drivers": rain}))
    assert "precipitation_mm starts on 2006-01-01, and the levels on 2001-01-01" in " ".join(cautions(study))
