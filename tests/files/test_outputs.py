import pandas as pd
import pytest

from gwlcore.errors import InputError
from gwlcore.files.outputs import STUDY_FILE, check_outputs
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
