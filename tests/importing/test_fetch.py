import shutil
import socket
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from gwlcore.cli import main
from gwlcore.study.tables.folder import read_records


@pytest.fixture
def publisher(shared, tmp_path, monkeypatch):
    """Serves a data set's raw files on loopback, and returns the address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "raw")
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def publish(name):
        for packed in (shared / "data" / name).glob("raw-rest.tar.xz"):
            with tarfile.open(packed) as rest:
                rest.extractall(tmp_path, filter="data")
        for file in (shared / "data" / name / "raw").rglob("*.*"):
            copy = tmp_path / file.relative_to(shared / "data" / name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        return f"http://127.0.0.1:{server.server_port}"

    yield publish
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["seppe", "germany-118"])
def test_fetch_gives_the_published_study(shared, tmp_path, publisher, capsys, name):
    assert main(["fetch", name, "--out", str(tmp_path / "study"), "--mirror", publisher(name)]) == 0
    assert "doi:" in capsys.readouterr().out
    got, known = read_records(tmp_path / "study"), read_records(shared / "data" / name)
    daily = [
        r.levels.groupby(["well_id", r.levels["date"].dt.floor("D")])["level_m"].mean() for r in (got, known)
    ]
    pd.testing.assert_series_equal(*daily, atol=0.001)
    assert got.drivers["precipitation_mm"].sum() == pytest.approx(
        known.drivers["precipitation_mm"].sum(), rel=1e-4
    )
    if name == "seppe":
        columns = ["lon", "lat", "aquifer"]
        pd.testing.assert_frame_equal(got.wells[columns], known.wells[columns], atol=1e-4)
        assert got.pumping["volume_m3"].sum() == pytest.approx(known.pumping["volume_m3"].sum())
    else:
        assert got.wells["lon"].isna().all()


def test_north_china_comes_with_its_supply(shared, tmp_path, publisher):
    assert (
        main(["fetch", "north-china", "--out", str(tmp_path / "study"), "--mirror", publisher("north-china")])
        == 0
    )
    got, known = read_records(tmp_path / "study"), read_records(shared / "data" / "north-china")
    pd.testing.assert_frame_equal(got.supply, known.supply)
    columns = ["lon", "lat", "city", "aquifer"]
    pd.testing.assert_frame_equal(got.wells[columns], known.wells[columns], atol=1e-4)
    pd.testing.assert_frame_equal(got.drivers, known.drivers, atol=1e-3, check_dtype=False)
    levels = [
        records.levels.set_index(["well_id", "date"])["level_m"].sort_index() for records in (got, known)
    ]
    pd.testing.assert_series_equal(*levels, atol=1e-3, check_dtype=False)
    assert got.wells["below_ground"].all()


def test_a_changed_file_is_refused(tmp_path, publisher, capsys):
    url = publisher("seppe")
    next((tmp_path / "raw").rglob("evap.csv")).write_text("changed")
    assert main(["fetch", "seppe", "--out", str(tmp_path / "study"), "--mirror", url]) == 2
    assert "evap.csv does not match its checksum" in capsys.readouterr().err
    assert not (tmp_path / "study").exists()


def test_no_network_is_said_plainly(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    assert main(["fetch", "seppe", "--out", str(tmp_path), "--mirror", f"http://127.0.0.1:{port}"]) == 2
    assert "no network" in capsys.readouterr().err
