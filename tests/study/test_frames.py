import geopandas as gpd
import pandas as pd
import pytest

from gwlcore.errors import InputError
from gwlcore.study.tables.folder import read_records
from gwlcore.study.tables.frames import records_from_frames
from tests.simulated import simulated_tables, write_study

DAYS = pd.date_range("2020-01-01", periods=3)
HEAD = pd.Series([1.5, 1.75, -9999], DAYS)


def test_frames_give_what_their_files_give(tmp_path):
    tables = simulated_tables(wells=3, years=2)
    files, frames = read_records(write_study(tmp_path, tables)), records_from_frames(**tables)
    for kind in tables:
        pd.testing.assert_frame_equal(getattr(frames, kind), getattr(files, kind))


@pytest.mark.parametrize(
    ("levels", "wells"),
    [
        (HEAD, ["well"]),
        (HEAD.rename("B58").tz_localize("Asia/Tokyo"), ["B58"]),
        (pd.DataFrame({"A": HEAD, 7: HEAD}), ["7", "A"]),
        ({"A": HEAD, "B": HEAD}, ["A", "B"]),
        (pd.concat({"A": HEAD}, names=["well_id", "date"]), ["A"]),
    ],
)
def test_a_series_is_a_well_and_is_checked(levels, wells):
    records = records_from_frames(levels)
    assert records.wells.index.tolist() == wells
    assert records.levels["level_m"].tolist() == [1.5, 1.75] * len(wells)
    assert records.levels["date"].tolist() == list(DAYS[:2]) * len(wells)
    assert set(records.set_aside["reason"]) == {"level_m is a missing-value code"}


def test_stresses_as_series_and_wells_as_a_layer():
    wells = gpd.GeoDataFrame(index=["well"], geometry=gpd.points_from_xy([5], [52]), crs=4326).to_crs(28992)
    records = records_from_frames(
        HEAD,
        wells=wells,
        drivers={"precipitation_mm": HEAD[:2], "stage": HEAD[:1]},
        pumping=pd.Series([5, -3, -9999], DAYS),
    )
    assert records.wells.loc["well", ["lon", "lat"]].tolist() == pytest.approx([5, 52])
    assert records.drivers.sort_values("date").count().tolist() == [2, 2, 1]
    assert records.pumping["volume_m3"].tolist() == [5, -3]
    with pytest.raises(InputError, match="name the Series"):
        records_from_frames(HEAD, drivers=HEAD)


def test_a_forecast_has_a_row_for_each_member(tmp_path):
    (tmp_path / "levels.csv").write_text("well_id,date,level_m\nA,2020-01-01,1\n")
    (tmp_path / "forecast.csv").write_text("Date,Member,precipitation_mm\n2020-01-02,0,3\n2020-01-02,1,5\n")
    forecast = read_records(tmp_path).forecast
    assert forecast.set_index("member")["precipitation_mm"].to_dict() == {"0": 3, "1": 5}


def test_an_update_needs_no_table_that_the_run_has():
    known = records_from_frames(HEAD, wells=pd.DataFrame({"ground_elevation_m": 10.0}, ["well"])).wells
    update = records_from_frames(HEAD.rename("depth_m"), known=known)
    assert update.levels[["level_m", "depth_m"]].to_numpy().tolist() == [[8.5, 1.5], [8.25, 1.75]]
    assert update.notes == ()
    assert records_from_frames(drivers=HEAD.rename("stage"), known=known).levels.empty
