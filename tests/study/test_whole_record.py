"""Weather and pumping outside the span of the levels are kept, and so is a weather forecast."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gwlcore.study.load import prepare_study
from gwlcore.study.storage import open_study, save_study, study_hash
from gwlcore.study.tables.records import Records


@pytest.fixture(scope="module")
def study():
    months, days = pd.date_range("2010", "2019-12", freq="MS"), pd.date_range("1990", "2020-03-10")
    ahead = pd.date_range("2020-03-22", "2020-04-30")
    records = Records(
        levels=pd.DataFrame({"well_id": "A", "date": months, "level_m": np.sin(np.arange(len(months)))}),
        wells=pd.DataFrame({"lon": np.nan, "lat": np.nan, "below_ground": False}, pd.Index(["A"])),
        drivers=pd.DataFrame({"date": days, "precipitation_mm": np.where(days.year == 2020, 0.0, 2.0)}),
        pumping=pd.DataFrame(
            {"date": pd.date_range("2010", "2020-01", freq="MS"), "volume_m3": np.arange(121.0)}
        ),
    )
    forecast = pd.concat(
        pd.DataFrame({"date": ahead, "member": str(rain), "precipitation_mm": rain}) for rain in (1, 3)
    )
    return prepare_study(replace(records, forecast=forecast), {})


def test_the_weather_before_the_warm_up_is_kept(study):
    rain = study.drivers["precipitation_mm"]
    whole = study.timeline.earlier(rain.earlier.shape[1])
    assert whole.start == "1990-01-01"
    np.testing.assert_allclose(rain.earlier[0], 2 * whole.days[: rain.earlier.shape[1]])


def test_a_longer_study_takes_the_record_first_and_a_shorter_one_forgets_it(study):
    known = len(study.timeline)
    longer = study.resized(known + 1).resized(known + 13)
    rain = longer.drivers["precipitation_mm"]
    np.testing.assert_allclose(rain.values[0, known : known + 3], [0, 0, 62])
    assert rain.filled[0, known : known + 3].tolist() == [False, False, True]
    assert longer.pumping.values[0, [known, known + 1, known + 12]].tolist() == [120, 109, 120]
    blind = study.resized(known - 1).resized(known + 1)
    assert blind.drivers["precipitation_mm"].values[0, -1] == pytest.approx(62)
    assert blind.pumping.values[0, -1] == 108
    assert blind.forecast is None


def test_a_forecast_that_begins_within_a_step_says_how_much_of_it_is_covered(study):
    forecast = study.forecast
    assert (forecast.issued, forecast.first) == ("2020-03-22", len(study.timeline) + 2)
    np.testing.assert_allclose(forecast.covered, [10 / 31, 1])
    np.testing.assert_allclose(forecast.values["precipitation_mm"][:, 0], [[31, 30], [93, 90]])


def test_all_of_it_is_stored(study, tmp_path):
    save_study(study, tmp_path / "study")
    assert study_hash(open_study(tmp_path / "study")) == study_hash(study)
    assert study_hash(replace(study, forecast=None)) != study_hash(study)
