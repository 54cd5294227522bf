import io
import zipfile

import pandas as pd
import pytest

from gwlcore.errors import InputError
from gwlcore.run.folder import Run
from gwlcore.run.jobs.background import stored_runs
from gwlcore.run.storage.archive import open_run_zip, zip_run


@pytest.fixture
def zipped(small_run, tmp_path, monkeypatch):
    monkeypatch.setenv("GWL_HOME", str(tmp_path))
    file = io.BytesIO()
    zip_run(small_run.folder, file)
    return file


def test_a_zipped_run_opens_with_the_same_forecasts(small_run, zipped):
    with zipfile.ZipFile(zipped, "a") as archive:
        archive.writestr("progress.json", '{"pid": 1}')
    folder = open_run_zip(zipped, "../a run.zip")
    pd.testing.assert_frame_equal(Run(folder).outlook(), small_run.outlook())
    assert not (folder / "progress.json").exists()
    assert stored_runs() == [folder] == [open_run_zip(zipped, "../a run.zip")]


@pytest.mark.parametrize(
    ("lacking", "message"), [("manifest.json", "is not a run"), ("study/", "Copy the run again")]
)
def test_a_damaged_zip_leaves_nothing(zipped, tmp_path, lacking, message):
    damaged = io.BytesIO()
    with zipfile.ZipFile(zipped) as whole, zipfile.ZipFile(damaged, "w") as archive:
        for name in whole.namelist():
            if not name.startswith(lacking):
                archive.writestr(name, whole.read(name))
    with pytest.raises(InputError, match=message):
        open_run_zip(damaged, "a.zip")
    assert not list((tmp_path / "runs").iterdir())
