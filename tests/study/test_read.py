import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from shapely import box

from gwlcore.errors import InputError
from gwlcore.run.storage.review import Review
from gwlcore.study.load import load_study
from gwlcore.study.tables.folder import read_records

LEVELS = "well_id,date,level_m\n0071,2020-01-01,10.5\n0071,2020-02-01,10.75\nB,2020-01-01,999\nB,2020-02-01,998.7\n"


@pytest.fixture
def read(tmp_path):
    def read(**tables):
        for name, text in ({"levels": LEVELS} | tables).items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        return read_records(tmp_path)

    return read


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_formats_agree(tmp_path, read, suffix):
    levels = read().levels
    (tmp_path / "levels.csv").unlink()
    getattr(levels, "to_excel" if suffix == "xlsx" else "to_parquet")(tmp_path / f"levels.{suffix}")
    pd.testing.assert_frame_equal(read_records(tmp_path).levels, levels)
    with pytest.raises(InputError, match=f"both levels.csv and levels.{suffix}"):
        read()


def test_depths_become_heads(read):
    records = read(
        levels="well_id,date,depth_m\nA,2020-01-01,2\nB,2020-01-01,3\n",
        wells="well_id,lon,lat,ground_elevation_m\nA,5,52,10\nC,350,52,\n",
    )
    assert records.levels["level_m"].tolist() == [8, -3]
    assert records.wells["below_ground"].to_dict() == {"A": False, "B": True, "C": False}
    np.testing.assert_array_equal(records.wells["lon"], [5, np.nan, -10])


def test_everything_left_out_is_listed(read):
    rows = "0071,2020-03-01,-9999\n0071,2020-04-01,999\n0071,2020-05-01,dry\n0071,soon,1\n,2020-06-01,1\n"
    records = read(levels=LEVELS + rows + "0071,2020-01-01,10.5\n0071,2191-01-01,10\n")
    assert sorted(records.levels["level_m"]) == [10.5, 10.75, 998.7, 999]
    assert sorted(records.set_aside["reason"]) == [
        "level_m is a missing-value code",
        "level_m is a missing-value code",
        "no readable date on line 9",
        "no readable id on line 10",
        "repeats an earlier row",
        "the date is in the future",
        "the well was dry",
    ]


def test_totals_are_not_doubled_and_codes_are_not_injection(read):
    rows = [
        "P,2020-01-01,5",
        "P,2020-01-01,5",
        "P,2020-02-01,-1",
        "Q,2020-01-01,7",
        "Q,2020-03-01,1",
        "Q,2020-03-01,2",
    ]
    records = read(pumping="\n".join(["pump_id,date,volume_m3", *rows]), pumps="pump_id,lon,lat\nP,5,52\n")
    assert sorted(records.pumping["volume_m3"]) == [5, 7]
    assert len(records.set_aside) == 4
    assert records.pumps["lon"].isna().to_dict() == {"P": False, "Q": True}


def test_drivers_on_separate_rows_are_joined(read):
    drivers = read(drivers="date,precipitation_mm,stage,note\n2020-01-01,3,,a\n2020-01-01,,7,b\n").drivers
    assert drivers.to_dict("records") == [
        {"date": pd.Timestamp("2020-01-01"), "precipitation_mm": 3, "stage": 7}
    ]


@pytest.mark.parametrize(("suffix", "crs"), [("shp", 28992), ("gpkg", 32631), ("geojson", 4326)])
def test_layers_in_any_system(tmp_path, read, suffix, crs):
    wells = gpd.GeoDataFrame(
        {"well_id": ["0071"], "ground_ele": [12.5]}, geometry=gpd.points_from_xy([5], [52]), crs=4326
    )
    wells.to_crs(crs).to_file(tmp_path / f"wells.{suffix}")
    zones = gpd.GeoDataFrame({"NAME": ["a", "a"]}, geometry=[box(4, 51, 5, 52), box(6, 51, 7, 52)], crs=4326)
    zones.to_crs(crs).to_file(tmp_path / f"zones.{suffix}")
    records = read()
    assert records.wells.loc["0071", ["lon", "lat", "ground_elevation_m"]].tolist() == pytest.approx(
        [5, 52, 12.5]
    )
    assert records.zones["name"].tolist() == ["a"]
    assert records.zones.total_bounds == pytest.approx([4, 51, 7, 52])


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("levels", "well_id,date,stand\nA,2020-01-01,1\n", "level_m .* or depth_m"),
        ("levels", "well_id,date,level_m\n,,ft\nA,2020-01-01,1\n", "in ft"),
        (
            "levels",
            "well_id,date,level_m\nA,2020-01-01,1 ft\nA,2020-01-02,2 ft\n",
            "line 2: level_m is '1 ft'",
        ),
        ("wells", "well_id,lon,lat\nA,183600,373020\n", "line 2.*--crs"),
        ("wells", "well_id,lon,lat\nA,38,116\n", "swapped"),
        ("wells", "well_id,lon,lat\nA,5,52\nA,6,52\n", "'A' is on lines 2 and 3"),
        (
            "drivers",
            ",".join(["date", *map("x{}".format, range(51))]) + "\n2020-01-01" + ",1" * 51,
            "limit is 50",
        ),
        ("drivers", "date,temperature_c\n2020-01-01,280\n", "kelvin"),
        ("pumping", "date,volume_m3\n" + "".join(f"2020-01-01,{n}\n" for n in range(4)), "add the pump_id"),
        (
            "supply",
            "year,extraction_m3,diverted_m3\n2020,1,1\n2020,2,1\n",
            "line 3: this year is given twice",
        ),
    ],
)
def test_faults_are_refused_with_their_place(read, table, text, message):
    with pytest.raises(InputError, match=f"{table}.csv.*{message}"):
        read(**{table: text})


def test_quality_puts_the_doubtful_well_first(tmp_path):
    dates = pd.date_range("2000", periods=240, freq="MS")
    calm = pd.Series(np.sin(np.arange(240) * np.pi / 6) / 10, dates)
    wells = {"calm": calm, "gappy": calm.drop(dates[50:74]), "moved": calm + 2 * (dates >= "2010")}
    pd.concat(wells, names=["well_id", "date"]).rename("level_m").to_csv(tmp_path / "levels.csv")
    quality = Review.of(load_study(tmp_path)).quality
    assert quality.index.tolist() == ["moved", "gappy", "calm"]
    assert quality[["suspects", "longest_gap_days", "readings"]].to_numpy().tolist() == [
        [1, 0, 240],
        [0, 730, 216],
        [0, 0, 240],
    ]


def test_a_folder_s_other_columns_may_say_dry_and_must_not_name_another_unit(read):
    rows = "well_id,date,level_m,Unit,Status\nA,2020-01-01,5,m,\nA,2020-02-01,0,{},well dry\n"
    records = read(levels=rows.format("m"))
    assert records.levels["level_m"].tolist() == [5] and records.set_aside["reason"].tolist() == [
        "the well was dry"
    ]
    with pytest.raises(InputError, match="line 3 is in ft"):
        read(levels=rows.format("ft"))


def test_a_short_last_number_is_cut_off_only_among_numbers_of_one_length(read):
    rows = "well_id,date,level_m\nA,2020-01-01,{}\nA,2020-02-01,69.25\nA,2020-03-01,69"
    assert [len(read(levels=rows.format(first)).levels) for first in ("69.50", "69.5")] == [2, 3]
