"""Pumping and weather as they are kept, in an import and in a folder made by hand."""

import numpy as np
import pandas as pd
import pytest

from gwlcore.errors import InputError
from gwlcore.importing.units import pumped_unit
from gwlcore.study.load import load_study, prepare_study
from gwlcore.study.tables.folder import read_records
from gwlcore.study.tables.frames import records_from_frames

MONTHS, DAYS = pd.date_range("2010", periods=72, freq="MS"), pd.date_range("2010", "2015-12-31")
HEAD = pd.Series(np.sin(np.arange(72)), MONTHS)
RANDOM = np.random.default_rng(0)
RAIN = pd.Series(np.round(RANDOM.gamma(1, 5, len(DAYS)) + 0.1, 1) * (RANDOM.random(len(DAYS)) < 0.4), DAYS)
VISITS = DAYS[np.cumsum(RANDOM.integers(18, 45, 60))]


def by_month(**tables):
    """The one stress on monthly steps, NaN where it is not on record; and the notes."""
    study = prepare_study(records_from_frames(HEAD, **tables), {})
    stress = study.pumping or study.drivers["precipitation_mm"]
    return pd.Series(stress.values[0], study.dates).mask(stress.filled[0]), " ".join(study.notes)


@pytest.mark.parametrize(
    ("text", "m3", "per"),
    [
        ("Volume (acre-feet)", 1233.48, None),
        ("AF/yr", 1233.48, "year"),
        ("Withdrawal, Mgal/d", 3785.41, "d"),
        ("Flow_m3_per_hour", 1, "h"),
        ("Q [m³ d-1]", 1, "d"),
        ("gpm", 0.00378541, "min"),
        ("l/s", 0.001, "s"),
        ("ML", 1000, None),
        ("Menge (1000 m³)", 1000, None),
        ("10^6 m3", 1e6, None),
        ("开采量(万m3)", 1e4, None),
        ("imperial gallons", 0.00454609, None),
    ],
)
def test_units_of_pumping(text, m3, per):
    assert (pumped_unit(text).factor, pumped_unit(text).per) == (pytest.approx(m3, rel=1e-5), per)


@pytest.mark.parametrize("text", ["Volume", "100 m3", "m3 per shift"])
def test_a_unit_that_is_not_understood_is_not_guessed(text):
    assert pumped_unit(text) is None


def test_a_rate_lasts_through_its_period_whatever_unit_is_given(desk):
    desk.add(pd.DataFrame({"Pump": "P", "Date": MONTHS[:3], "Rate (m3/d)": 100}), unit="m3")
    desk.add(pd.DataFrame({"Pump": "Q", "Date": MONTHS[:3], "Volume (m3/month)": 100}))
    assert desk.saved("pumping")["volume_m3"].tolist() == [3100, 2800, 3100, 100, 100, 100]


def test_injection_is_kept_and_modflow_s_sign_is_asked_about(desk):
    rows = pd.DataFrame({"pump_id": "P", "date": MONTHS[:3], "volume_m3": [-500, 0, -200]})
    desk.asked(rows, "negative")
    desk.add(rows, negative="extraction")
    desk.add(pd.DataFrame({"Pump": "Q", "Date": MONTHS[:2], "Injected (m3)": [30, 40]}))
    desk.add({"asr.csv": rows.assign(pump_id="R", volume_m3=[-70, 80, -9999])})
    assert desk.saved("pumping")["volume_m3"].tolist() == [500, 0, 200, -30, -40, -70, 80]
    assert "read as injection" in records_from_frames(HEAD, pumping=rows).notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "Pump,Date,lon,lat,Extraction (m3),Injection (ML)\nP,2020-01-01,5,52,900,0.2\nP,2020-02-01,5,52,,0.3\n",
        "Pump,Date,lon,lat,Use,Volume (m3)\nP,2020-01-01,5,52,Supply,900\nP,2020-01-01,5,52,Injection,200\n"
        "P,2020-02-01,5,52,Injection,300\n",
    ],
)
def test_injection_that_is_kept_apart_is_netted(desk, text):
    desk.add(text)
    assert desk.saved("pumping")["volume_m3"].tolist() == [700, -300]
    assert desk.saved("pumps").to_numpy().tolist() == [["P", 5, 52]]


def test_a_volume_at_an_irregular_visit_was_pumped_since_the_last():
    volumes, notes = by_month(pumping=1000 * VISITS.to_series().diff().dt.days.fillna(5))
    rates = (volumes / volumes.index.days_in_month).dropna()
    assert len(rates) > 55 and "irregular" in notes
    np.testing.assert_allclose(rates, 1000)


def test_a_folder_s_meter_is_refused_but_growing_use_and_a_wet_place_are_not():
    use = pd.Series(3000 + 2000 * np.sin(np.arange(72) * np.pi / 6), MONTHS)
    with pytest.raises(InputError, match=r'running total.*confirmed = \["volume_m3"\]'):
        by_month(pumping=use.cumsum())
    assert prepare_study(
        records_from_frames(HEAD, pumping=use.cumsum()), {"confirmed": ["volume_m3"]}
    ).pumping
    for right in (np.linspace(1000, 9000, 72), 1000 * 1.02 ** np.arange(72), 1000.0 * (MONTHS.year - 2009)):
        np.testing.assert_allclose(by_month(pumping=pd.Series(np.array(right), MONTHS))[0], right, rtol=1e-5)
    assert "mm a year" in by_month(drivers=(RAIN * 8.5).rename("precipitation_mm"))[1]


@pytest.mark.parametrize("dates", [VISITS, MONTHS], ids=["visits", "monthly"])
def test_a_meter_s_readings_are_asked_about_and_taken_apart(desk, dates):
    readings = 5000 + 100 * (dates - dates[0]).days.to_numpy()
    readings[40:] -= readings[40] - 20  # A new meter.
    rows = pd.DataFrame({"pump_id": "P", "date": dates, "volume_m3": readings})
    assert "running total" in " ".join(records_from_frames(HEAD, pumping=rows).notes)
    desk.asked(rows, "amounts")
    assert "the meter went back or was changed: 1" in desk.add(rows, amounts="running")
    volumes = by_month(pumping=desk.saved("pumping"))[0].dropna()
    assert len(volumes) > 50
    np.testing.assert_allclose(volumes / volumes.index.days_in_month, 100, rtol=1e-5)


@pytest.mark.parametrize(
    "years", [("Water Year", [2011, 2012, 2013]), ("Year", ["2010/11", "2011/12", "2012/13"])]
)
def test_water_years(desk, years):
    rows = pd.DataFrame({"pump_id": "P", years[0]: years[1], "volume_m3": [365, 732, 365]})
    desk.asked(rows, "year_starts")
    desk.add(rows, year_starts="oct")
    at_their_end = pd.Series([365, 732, 365], pd.date_range("2011-09-30", periods=3, freq="YE-SEP"))
    for pumping in (desk.saved("pumping"), at_their_end):
        assert by_month(pumping=pumping)[0]["2011-09":"2011-10"].tolist() == pytest.approx([30, 62])


@pytest.mark.parametrize(
    "kept",
    [
        RAIN.astype("str").mask((RAIN == 0) & (DAYS.day % 3 == 0), "T"),
        RAIN.mask((RAIN == 0) & (DAYS.day % 3 == 0), -1),
        RAIN[RAIN > 0],
        RAIN.astype("str").mask(RAIN == 0, "<0.1")[(RAIN > 0) | (DAYS.day % 9 == 0)],
        pd.concat([RAIN, RAIN.shift(9, "h")]),
    ],
    ids=["T", "-1", "wet days", "wet days and traces", "stamped twice"],
)
def test_rain_as_it_is_kept(kept):
    totals, _ = by_month(drivers=kept.rename("precipitation_mm"))
    np.testing.assert_allclose(totals[1:-1], RAIN.resample("MS").sum()[1:-1], rtol=1e-5)


def test_missing_days_are_not_dry_days_and_missing_hours_are_not_dry_hours():
    totals, _ = by_month(drivers=RAIN[(DAYS.day % 4 > 0) | (DAYS.year < 2012)].rename("precipitation_mm"))
    assert totals.count() == 24
    hours = pd.date_range("2010", "2010-03-31 23:00", freq="h")
    hours = hours[
        (hours.month == 1)
        | ((hours.month == 2) & (hours.hour % 8 > 0))
        | (hours.day != 9) & (hours.month == 3)
        | (hours.hour == 1)
    ]
    totals, _ = by_month(
        drivers=pd.concat([pd.Series(0.1, hours), RAIN["2010-04":]]).rename("precipitation_mm")
    )
    np.testing.assert_allclose(totals[:3], [74.4, 67.2, np.nan], rtol=1e-5)


@pytest.mark.parametrize("offsets", [True, False])
def test_the_hour_that_comes_twice_is_no_repeated_row(desk, offsets):
    hours = pd.date_range("2020-10-25", periods=25, freq="h", tz="Europe/Berlin")
    rows = pd.DataFrame(
        {"date": hours if offsets else hours.tz_localize(None), "precipitation_mm": np.arange(25) % 2}
    )
    for _ in range(2):
        desk.add(rows)
    assert desk.saved("drivers")["precipitation_mm"].tolist() == [0, 1] * 12 + [0]


def test_the_same_days_under_other_dates_are_not_added(desk):
    daily = RAIN["2010"].rename_axis("date").rename("precipitation_mm")
    desk.add(daily.shift(9, "h").reset_index())
    desk.add(daily.reset_index())
    assert len(desk.saved("drivers")) == 365
    for other in (daily.resample("ME").sum(), daily.resample("h").ffill() / 24):
        with pytest.raises(InputError, match="`overwrite`"):
            desk.add(other.reset_index())
    desk.add((2 * daily["2010-03":"2010-06"].resample("MS").sum()).reset_index(), overwrite=True)
    assert desk.saved("drivers")["precipitation_mm"].sum() == pytest.approx(
        daily.sum() + daily["2010-03":"2010-06"].sum()
    )


def test_a_legend_says_which_column_is_the_rain_and_the_others_are_offered(desk):
    legend = (
        "DU = Precipitation duration (in 0.1 hour)\nRS = Daily precipitation (in 0.1 mm) (-1 for <0.05 mm)\n"
        "RX = Maximum hourly precipitation (in 0.1 mm)\nTM = Mean temperature (in 0.1 degrees Celsius)\nFF = Wind\n"
    )
    text = legend + "\nYYYYMMDD,DU,RS,RX,TM,FF\n20200101,7,42,9,125,3\n20200102,1,-1,0,-5,4\n"
    assert "not taken: DU, RX, FF" in desk.add(text)
    assert desk.saved("drivers").iloc[:, 1:].to_dict("list") == {
        "precipitation_mm": [4.2, 0],
        "temperature_c": [12.5, -0.5],
    }
    desk.add(text, value_column="RS,FF")
    assert desk.saved("drivers")["FF"].tolist() == [3, 4]


def test_a_legend_by_column_position_and_a_quality_code(desk):
    legend = "10-14 RR   : precipitation amount in 0.1 mm\n16-20 Q_RR : quality code for RR\n\n"
    assert "not as drivers: Q_RR" in desk.add(
        legend + "    DATE,   RR, Q_RR\n20200101,   42,    0\n20200102,-9999,    9\n20200103,    7,    1\n"
    )
    assert desk.saved("drivers").iloc[:, 1:].to_dict("list") == {"precipitation_mm": [4.2, 0.7]}


def test_weather_that_is_not_in_plain_numbers_is_read_or_refused(desk):
    text = "date,PRECIPITATION_MM,temperature_c\n2020-01-01,1.5 mm,{}\n2020-01-02,2 mm,{}\n"
    with pytest.raises(InputError, match=r"line 2: temperature_c is '\(2.5\)'"):
        desk.add(text.format("(2.5)", "(3)"))
    desk.add(text.format("2.5 °C", -3))
    assert desk.saved("drivers").iloc[:, 1:].to_numpy().tolist() == [[1.5, 2.5], [2, -3]]


def test_a_daily_maximum_is_no_mean(desk):
    desk.add("Date,TMAX (°F),TMIN (°F)\n2020-01-01,50,32\n2020-01-02,68,50\n")
    desk.add("Date,Max temperature (°C)\n2020-01-01,10\n2020-01-02,20\n")
    assert desk.saved("drivers").iloc[:, 1:].to_dict("list") == {
        "temperature_c": [5, 15],
        "temperature_max_c": [10, 20],
    }


def test_rain_since_new_year_is_asked_about_and_taken_apart(desk):
    rows = pd.DataFrame({"Date": DAYS, "Rain (mm)": RAIN.groupby(DAYS.year).cumsum()})[:800]
    desk.asked(rows, "amounts")
    desk.add(rows, amounts="running")
    np.testing.assert_allclose(desk.saved("drivers")["precipitation_mm"], RAIN[1:800], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "values", "refused"),
    [
        ("precipitation_mm", (RAIN * 10).round(), False),
        ("precipitation_mm", RAIN / 1000, False),
        ("precipitation_mm", RAIN * 100, True),
        ("evaporation_mm", -RAIN, False),
        ("temperature_c", 45 + RAIN / 5, False),
        ("temperature_c", 40 + RAIN * 10, True),
    ],
)
def test_weather_that_is_hard_to_believe(desk, name, values, refused):
    rows = values["2010":"2011"].rename(name).rename_axis("date").reset_index()
    with pytest.raises(InputError, match=f"{name} (comes|runs)") as raised:
        desk.add(rows)
    assert ("--doubts keep" in raised.value.message) != refused
    with pytest.raises(InputError, match=f"{name} (comes|runs)") as raised:
        by_month(drivers=rows)
    assert ("confirmed" in raised.value.message) != refused
    if not refused:
        desk.add(rows, doubts="keep")
        desk.add({"levels.csv": HEAD.rename_axis("date").reset_index(name="level_m").assign(well_id="W")})
        assert (desk.study / "study.toml").read_text() == f'confirmed = ["{name}"]\n'
        assert name in load_study(desk.study).drivers


def test_what_a_file_holds_is_seen_from_its_header_or_its_name_or_is_asked(desk):
    rows = "Date,{}\n2020-01-01,0.002\n2020-01-02,0.004\n"
    desk.asked({"export.csv": rows.format("Bilt")}, "table")
    desk.add({"rain.csv": rows.format("Bilt"), "evap.csv": rows.format("Bilt")}, unit="m/d")
    desk.add(rows.format("Temperatur (°C)"))
    assert desk.saved("drivers").iloc[1, 1:].to_dict() == {
        "evaporation_mm": 4,
        "precipitation_mm": 4,
        "temperature_c": 0.004,
    }


def test_a_forecast_with_a_column_per_member_replaces_the_one_before(desk):
    desk.add({"levels.csv": HEAD.rename_axis("date").reset_index(name="level_m").assign(well_id="A")})
    desk.add(RAIN.rename_axis("date").reset_index(name="precipitation_mm"))

    def members(start, scale=1):
        return pd.DataFrame([[1.5, 2.5], [0, 4.0]], pd.date_range(start, periods=2)).mul(scale).to_csv()

    desk.asked({"ens_prec.csv": members("2016-01-01", 0.001)}, "unit", table="forecast")
    desk.add({"ens_prec.csv": members("2016-01-01")}, table="forecast")
    desk.add({"ens_temp.csv": members("2016-01-01")}, table="forecast", temperature_unit="c")
    assert read_records(desk.study).forecast.count().tolist() == [4] * 4
    desk.add({"ens_prec.csv": members("2016-02-01")})
    assert desk.saved("forecast").to_numpy().tolist() == [
        [0, "2016-02-01", 1.5],
        [1, "2016-02-01", 2.5],
        [0, "2016-02-02", 0],
        [1, "2016-02-02", 4],
    ]
