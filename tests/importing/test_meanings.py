"""What a level is: its quantity, its datum, and what a depth is measured from. Also where a well is."""

import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer

from gwlcore.errors import InputError
from gwlcore.study.tables.folder import read_records

HEAD_M = {"meaning": "head", "unit": "m"}
MONTHS = pd.date_range("2015", periods=24, freq="MS")
LEVELS = pd.DataFrame({"well_id": "A", "date": MONTHS, "level_m": np.round(20.11 + np.arange(24) % 5 / 7, 2)})


def heads(desk):
    return read_records(desk.study).levels["level_m"].round(4).tolist()


def test_one_column_with_several_quantities_is_asked_about(desk):
    text = "site,code,time,value,unit,vertical_datum\n" + "".join(
        f"A,{code},2020-0{month}-01,{value},ft,{datum}\n"
        for month in (1, 2)
        for code, value, datum in ((10, 50, "NGVD29"), (11, 49, "NAVD88"), (72, 9, ""))
    )
    assert len(desk.asked(text, "where", well_column="site").choices) == 3
    desk.add(text, well_column="site", where="Vertical Datum=navd88")
    assert heads(desk) == [14.9352] * 2
    with pytest.raises(InputError, match="applies to nothing"):
        desk.add(LEVELS, where="datum=NAVD88")


@pytest.mark.parametrize(
    ("name", "kinds"),
    [("Reference", ("NAP", "TAW")), ("Parameter", ("Level", "Temperature")), ("What", ("m bgl", "m amsl"))],
)
def test_kinds_that_never_share_an_instant_are_asked_about_too(desk, name, kinds):
    rows = pd.DataFrame(
        {"Well": "A", "Date": MONTHS[:4], "Value": [1.5, 1.25, 7.5, 7], name: np.repeat(kinds, 2)}
    )
    assert f"{name}=*" in desk.asked(rows, "where", **HEAD_M).choices
    desk.add(rows, where=f"{name}!={kinds[0]}", **HEAD_M)
    assert heads(desk) == [7.5, 7]


def test_two_values_for_one_instant_are_never_averaged(desk, tmp_path):
    twice = pd.concat([LEVELS, LEVELS[:1].assign(level_m=21.11), LEVELS[1:2].assign(level_m=20.27)])
    question = desk.asked(twice, "doubts")
    assert "20.11 (line 2) and 21.11 (line 26)" in question.question and question.choices == ("drop",)
    desk.add(twice, doubts="drop")
    desk.write({"levels.csv": twice})
    for records in map(read_records, (desk.study, tmp_path)):
        assert records.levels.sort_values("date")["level_m"].tolist() == LEVELS["level_m"].tolist()[1:]
    assert sorted(records.set_aside["value"]) == ["20.11", "20.27", "21.11"]


def test_a_ground_elevation_that_changes_is_followed_within_a_file_and_between_files(desk):
    header = "Well,Date,Ground elevation (m),Depth to water (m)\n"
    desk.add(header + "A,2020-01-01,14,3\nA,2020-02-01,,3.5\nA,2020-03-01,14.8,3.8\nB,2020-01-01,9,1\n")
    desk.add(header + "B,2020-02-01,9.5,1.25\n")
    assert heads(desk) == [11, 10.5, 11, 8, 8.25]


@pytest.mark.parametrize(
    ("depth", "heights", "asked", "answer"),
    [
        ("Depth below top of casing (m)", {"TOC elevation (m)": 10.6}, None, {}),
        ("DTW (m btoc)", {"Stick-up (cm)": 60}, None, {}),
        ("Depth below measuring point (m)", {}, "stickup_m", {"stickup_m": 0.6}),
        ("Depth to water (m)", {"Top of casing (m)": 10.6}, "depth_from", {"depth_from": "casing"}),
    ],
)
def test_depths_from_the_casing(desk, depth, heights, asked, answer):
    wells = pd.DataFrame([{"Well": "A", "lon": 5, "lat": 52, "Ground level (m)": 10.0, **heights}])
    files = {"dips.csv": f"Well,Date,{depth}\nA,2020-01-01,2.6\n", "sites.csv": wells}
    if asked:
        desk.asked(files, asked)
    desk.add(files, **answer)
    assert heads(desk) == [8]


def test_a_plus_sign_on_some_depths_is_asked_about(desk, tmp_path):
    text = "well_id,date,depth_m\nA,2020-01-01,+0.4\nA,2020-02-01,0.25\n"
    desk.asked(text, "plus")
    desk.add(text, plus="above")
    assert heads(desk) == [0.4, -0.25]
    desk.write({"levels.csv": text})
    with pytest.raises(InputError, match="line 2: only some depths have a plus sign"):
        read_records(tmp_path)


@pytest.mark.parametrize("slip", ["1915-06-01", "2115-06-01", "2025-06-01"])
def test_a_mistyped_year_is_asked_about_even_in_a_file_of_its_own(desk, slip):
    desk.add(LEVELS)
    assert slip in desk.asked(f"well_id,date,level_m\nA,{slip},20.3\n", "doubts").question


def test_a_reading_a_century_off_is_set_aside_among_longer_records(desk, tmp_path):
    old = pd.DataFrame({"well_id": "B", "date": pd.date_range("1900", "2016", freq="YS"), "level_m": 3.5})
    desk.write({"levels.csv": pd.concat([LEVELS, old, LEVELS[:1].assign(date=pd.Timestamp("1915-06-01"))])})
    assert read_records(tmp_path).set_aside[["id", "date"]].to_numpy().tolist() == [
        ["A", pd.Timestamp("1915-06-01")]
    ]


def test_a_file_cut_off_in_its_last_number(desk, tmp_path):
    whole = LEVELS.to_csv(index=False).rstrip()
    assert "line 25 in 20," in desk.asked(whole[:-3], "doubts").question
    desk.write({"levels.csv": whole[:-3]})
    assert read_records(tmp_path).set_aside["value"].tolist() == ["20.0"]
    desk.add(whole)
    assert len(heads(desk)) == 24


def test_readings_that_do_not_continue_the_record_are_asked_about(desk):
    desk.add(LEVELS)
    assert (
        "unit or the datum" in desk.asked("Well,Date,Level\nA,2017-01-01,66.5\n", "doubts", **HEAD_M).question
    )
    assert "as heads" in desk.asked("well_id,date,depth_m\nA,2017-01-01,2\n", "doubts").question


def test_flags_are_found_under_any_name_and_rejected_readings_go(desk):
    text = "Well,Date,Level,QA,Visit\nA,2020-01-01,1.5,ok,\nA,2020-02-01,9,rejected,\nA,2020-03-01,8,ok,Pumping\n"
    desk.add(text, skip_flags="pumping", **HEAD_M)
    assert heads(desk) == [1.5]
    assert "applies to nothing" in desk.add(LEVELS.assign(well_id="B"), skip_flags="X")


READINGS = "".join(f"2020-0{{0}}-{day},1.{day}\n" for day in range(11, 16))
BLOCK, BARE = "Date,Level\n" + READINGS, READINGS.format(1) + READINGS.format(2)


@pytest.mark.parametrize(
    ("text", "well"),
    [
        ("Report\n" + BLOCK.format(1) + "\nPage 2\nReport\n" + BLOCK.format(2), "file"),
        (
            "id,a,b,c,d\nA,x,x,x,x\n\n"
            + BLOCK.format(1)
            + "\nperiod,kind\nspring,regular\n\n"
            + BLOCK.format(2),
            "A",
        ),
        (
            "Station: A\n" + "".join(f'Detail {n}: "Field" station, {n}.5, 12\n' for n in range(90)) + BARE,
            "A",
        ),
        ("Site id,A\nDrilled,1990-05-01\n" + 'Casing,4" PVC\n' * 60 + BARE.replace(",", ",9:00,"), "A"),
        ("Well: A\n" + "Owner: The county\n" * 60 + BARE.replace(",", "\t"), "A"),
    ],
    ids=["pages", "blocks", "details", "pairs", "lines"],
)
def test_one_well_under_repeated_headers_or_under_none(desk, text, well):
    desk.add(text, **HEAD_M)
    assert heads(desk) == [1.11, 1.12, 1.13, 1.14, 1.15] * 2
    assert set(desk.saved("levels")["well_id"]) == {well}


def test_blocks_that_may_be_other_wells_are_refused(desk):
    for text in (BLOCK.format(1) * 2, "Well 1\n" + BLOCK.format(1) + "Well 2\n" + BLOCK.format(2)):
        with pytest.raises(InputError, match="starts a second table"):
            desk.add(text, **HEAD_M)


def test_a_unit_that_is_given_is_followed_or_answered(desk):
    assert "says m, but --unit says ft" in desk.add(
        "Well,Date,Head,Unit\nA,2020-01-01,10,m\n", meaning="head", unit="ft"
    )
    assert "--unit says in" in desk.add("date,precipitation_mm\n2020-01-01,1\n2020-01-02,2\n", unit="in")
    assert (heads(desk), desk.saved("drivers")["precipitation_mm"].tolist()) == ([3.048], [25.4, 50.8])
    files = {"dips.csv": "Well,Date,Level\nB,2020-01-01,250\n", "rain.csv": "Date,Rain (mm)\n2020-01-03,3\n"}
    assert "its own unit" in desk.add(files, meaning="head", unit="cm")
    assert (heads(desk)[-1], desk.saved("drivers")["precipitation_mm"].iloc[-1]) == (2.5, 3)


def projected(crs, lon, lat):
    east, north = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)
    return f"Well,X,Y\nA,{north:.1f},{east:.1f}\n"


def test_x_is_the_northing_where_only_that_fits_and_is_asked_where_both_do(desk):
    desk.add(projected(31467, 9.2, 48.8), crs="EPSG:31467")
    assert desk.saved("wells").loc[0, ["lon", "lat"]].tolist() == pytest.approx([9.2, 48.8], abs=1e-5)
    desk.asked(projected(2180, 21, 52.2), "x_axis", crs="EPSG:2180")
    assert (
        "Outside the area"
        in desk.asked("Well,E,X,Y\nB,1,3500000,5400000\n", "doubts", crs="EPSG:28992").question
    )


def test_a_well_far_from_the_rest(desk, tmp_path):
    wells = "well_id,lon,lat\nA,5.1,52\nB,5.2,52.1\nC,5.3,52\nD,52.1,5.2\n"
    assert "D (6," in desk.asked(wells, "doubts").question
    desk.add(wells, doubts="drop")
    assert desk.saved("wells")["lon"].count() == 3
    desk.write({"wells.csv": wells, "levels.csv": LEVELS})
    assert "D (6," in read_records(tmp_path).notes[0]
