import pandas as pd
import pytest

from gwlcore.errors import InputError
from gwlcore.files.layers import read_layer
from gwlcore.files.outputs import STUDY_FILE, check_outputs
from gwlcore.files.table import read_table
from gwlcore.files.writing import write_table
from gwlcore.study.tables.folder import SUFFIXES


def test_an_output_is_no_input_and_no_other_output(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(InputError, match="also read"):
        check_outputs([tmp_path / "x" / ".." / "t.csv"], [None, tmp_path / "t.csv"])
    with pytest.raises(InputError, match="two results"):
        check_outputs([tmp_path / "a.csv", None, tmp_path / "A.csv"])


@pytest.mark.parametrize("name", ["levels.csv", "Wells.gpkg", "run/study/wells.parquet", "run/manifest.json"])
def test_studies_and_runs_are_not_written_over(tmp_path, name):
    (tmp_path / "run/study").mkdir(parents=True)
    for kept in ("levels.csv", "run/manifest.json"):
        (tmp_path / kept).write_text("kept")
    with pytest.raises(InputError, match="nothing was written"):
        check_outputs([tmp_path / name])
    with pytest.raises(InputError, match="table of the study"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "levels.csv")
    for free in ("status.csv", "run/status.csv", "elsewhere/levels.csv"):
        assert write_table(pd.DataFrame({"a": [1]}), tmp_path / free) == 1


def test_the_guard_knows_every_table():
    assert all(STUDY_FILE.fullmatch(kind + suffix) for kind in SUFFIXES for suffix in SUFFIXES[kind])


def test_dates_before_1900_and_day_numbers_of_four_digits(tmp_path):
    dates = pd.to_datetime(["1896-01-01", "1900-02-28", "1920-01-01"])
    write_table(pd.DataFrame({"date": dates, "level_m": 1.5}), tmp_path / "old.xlsx")
    assert read_table(tmp_path / "old.xlsx").dates("date").tolist() == list(dates)
    (tmp_path / "days.csv").write_text("date,level_m\n1828,1.5\n7306,1.5\n7337,1.5\n10959,1.5\n")
    assert read_table(tmp_path / "days.csv").dates("date").dt.year.tolist() == [1905, 1920, 1920, 1930]


def test_attributes_named_like_a_geopackage_s_own_columns(tmp_path):
    table = pd.DataFrame(
        {"well_id": ["A", "B"], "fid": 1.5, "geom": "x", "model": "response", "Model": "other"}
    )
    write_table(table, tmp_path / "w.gpkg", pd.DataFrame({"lon": 5.0, "lat": 52.0}, ["A", "B"]))
    assert read_layer(tmp_path / "w.gpkg").iloc[1, :5].tolist() == ["B", 1.5, "x", "response", "other"]
