"""The weather after an origin, on a record whose rain tells its own date."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.forcing import Forcing
from gwlcore.study.load import load_study
from gwlcore.study.weather_forecast import WeatherForecast
from tests.simulated import write_study

RAIN, WELL = "precipitation_mm", np.array([0])


def dated(folder, freq, weather_from="1980", weather_to="2010-06-30"):
    """Levels from 2000 to June 2010. A step's rain is its year less 1900, and its month as hundredths."""
    dates, days = (
        pd.date_range("2000", "2010-06-30", freq=freq),
        pd.date_range(weather_from, weather_to, freq=freq),
    )
    levels = pd.DataFrame({"well_id": "A", "date": dates, "level_m": np.sin(np.arange(len(dates)))})
    drivers = pd.DataFrame(
        {
            "date": days,
            RAIN: days.year - 1900 + days.month / 100,
            "temperature_c": 10.0,
            "evaporation_mm": 9.0,
        }
    )
    return load_study(write_study(folder, {"levels": levels, "drivers": drivers}))


@pytest.fixture(scope="module")
def monthly(tmp_path_factory):
    return dated(tmp_path_factory.mktemp("monthly"), "MS", weather_to="2010-08-31")


@pytest.fixture(scope="module")
def weekly(tmp_path_factory):
    return dated(tmp_path_factory.mktemp("weekly"), "W-MON")


def weather(forcing):
    """By driver: (members, steps)."""
    return {name: trace[:, 0, 0].T for name, trace in forcing.traces(WELL, np.arange(forcing.steps)).items()}


def rain(forcing):
    return weather(forcing)[RAIN].astype(float).round(2)


def with_forecast(study, rain, first=0, weeks=8):
    first += len(study.timeline)
    issued = str(study.timeline.resized(first + 1).edges[first])
    values = {RAIN: np.full((1, 1, weeks), rain, np.float32)}
    return replace(study, forecast=WeatherForecast(issued, first, values, np.ones(weeks)))


def test_recorded_weather_comes_first_and_then_every_year_of_the_whole_record(monthly):
    forcing = Forcing.outlook(monthly, 9)
    traces = rain(forcing)
    assert (traces[:, :2] == [110.07, 110.08]).all()
    assert sorted(traces[:, 2]) == [year + 0.09 for year in range(80, 110)]
    np.testing.assert_allclose(traces[:, 6] - traces[:, 5], 0.89)
    assert forcing.basis.sentence() == (
        "The outlook rests on the weather recorded up to 31 August 2010, then the weather of 30 past years "
        "(1980 to 2009)."
    )


def test_a_chosen_year_goes_on_to_the_end_of_the_record_and_past_years_take_over(monthly):
    forcing = Forcing.outlook(monthly, 30)
    traces = rain(forcing.with_year(2009))
    assert (traces[:, [0, 6, 13]] == [109.07, 110.01, 110.08]).all()
    np.testing.assert_array_equal(traces[:, 14:], rain(forcing)[:, 14:])
    assert (forcing.with_year("Driest").year, forcing.with_year("wettest").year) == (1980, 2009)
    with pytest.raises(InputError, match="from 1980 to 2010"):
        forcing.with_year(1976)


def test_fifty_years_of_weeks_stay_in_season_and_before_the_origin(weekly):
    forcing = Forcing.outlook(weekly, 2609)
    traces = rain(forcing)
    months_off = (np.rint(traces % 1 * 100) - forcing.dates.month.to_numpy() + 6) % 12 - 6
    assert np.abs(months_off).max() <= 1 and (months_off == 0).mean() > 0.85
    assert traces.max() <= 110.06


def test_no_member_of_a_backtest_has_weather_from_after_its_origin(weekly):
    origins = weekly.split.origins[::7]
    traces = Forcing.backtest(weekly, origins, 120, observed=False).traces(WELL, np.arange(120))[RAIN]
    assert (traces.max(axis=(0, 1, 3)) <= weekly.drivers[RAIN].values[0, origins]).all()


def test_rain_is_scaled_and_warming_brings_evaporation(monthly):
    forcing = Forcing.outlook(monthly, 12)
    usual, edited = (weather(f) for f in (forcing, forcing.with_rain(80).with_warming(2)))
    np.testing.assert_allclose(edited[RAIN], 0.8 * usual[RAIN], rtol=1e-6)
    assert (edited["temperature_c"] == 12).all() and (edited["evaporation_mm"] > 9).all()
    with pytest.raises(UnsupportedError, match="temperature_c or evaporation_mm"):
        Forcing.outlook(replace(monthly, drivers={RAIN: monthly.drivers[RAIN]}), 12).with_warming(1)
    with pytest.raises(InputError, match="from 0 to 300"):
        forcing.with_rain(float("nan"))


def test_one_forecast_has_a_spread_and_fades_into_past_years_in_six_weeks(weekly):
    forcing = Forcing.outlook(with_forecast(weekly, rain=20), 8)
    traces, usual = rain(forcing), rain(forcing.usual())
    following = traces != usual
    assert following[:, 0].mean() == pytest.approx(0.9, abs=0.04)
    assert (np.diff(following.mean(axis=0)) <= 0).all() and not following[:, 6:].any()
    assert traces[following[:, 0], 0].mean() == pytest.approx(20, rel=0.1)
    assert traces[following[:, 0], 0].std() > 5
    assert "Its backtest had no weather forecast." in forcing.basis.sentence()


def test_a_stale_or_strange_forecast_is_noted(weekly):
    def notes(**forecast):
        return " ".join(Forcing.outlook(with_forecast(weekly, **forecast), 8).basis.notes)

    assert notes(rain=100) == ""
    assert "far from the local climate" in notes(rain=1000)
    assert "out of date, and counts for little" in notes(rain=100, first=-3)
    assert "out of date, and is not used" in notes(rain=100, first=-30)


def test_a_short_weather_record_or_none_gives_one_member(tmp_path):
    study = dated(tmp_path, "MS", weather_from="2000", weather_to="2000-06-30")
    assert np.isfinite(rain(Forcing.outlook(study, 24))).all()
    bare = Forcing.outlook(replace(study, drivers={}), 24)
    assert (bare.members, weather(bare), bare.basis.sentence()) == (
        1,
        {},
        "The outlook uses no weather.",
    )


def test_past_years_are_brought_to_the_warmth_of_today(monthly):
    temperature = monthly.drivers["temperature_c"]
    years = (np.arange(temperature.earlier.shape[1] + len(monthly.dates)) / 12)[None].astype(np.float32)
    earlier, values = np.split(0.04 * years, [temperature.earlier.shape[1]], axis=1)
    warming = replace(temperature, earlier=earlier, values=values)
    forcing = Forcing.outlook(
        replace(monthly, drivers=monthly.drivers | {"temperature_c": warming}), 12
    ).blind()
    np.testing.assert_allclose(weather(forcing)["temperature_c"], values[0, -1], atol=0.01)
    assert weather(forcing.with_year(1980))["temperature_c"].max() < 0.1
