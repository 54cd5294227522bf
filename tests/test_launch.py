import socket
import time

import pytest

from gwlcore import launch
from gwlcore.cli import main
from gwlcore.run.folder import Run
from gwlcore.run.jobs import background
from pages.parts.frame.access import is_loopback
from tests.browser.driver import Server, free_port
from tests.simulated import simulated_tables, write_study

# Lists every address that the server looks up or connects to, and refuses those beyond loopback.
AUDITED = """
import runpy, sys
def audit(event, details):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = details[1][0] if event == "socket.connect" else details[0]
        print("address:", host, flush=True)
        if host not in ("127.0.0.1", "0.0.0.0", "localhost"):
            raise OSError("refused by the test")
sys.addaudithook(audit)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GWL_HOME", str(tmp_path / "home"))


def test_a_taken_port_is_named_with_its_remedy(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["app", "--port", str(port)]) == 2
    assert f"Port {port} is taken" in capsys.readouterr().err


def test_a_study_that_cannot_be_read_is_refused_before_serving(tmp_path, capsys):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "levels.csv").write_text("well_id,date\nA,2020-01-01\n")
    assert main(["app", str(tmp_path / "study"), "--port", str(free_port())]) == 2
    assert "levels.csv" in capsys.readouterr().err


def test_a_study_trains_once_and_a_cancelled_training_resumes(tmp_path):
    study = write_study(tmp_path / "study", {"levels": simulated_tables(wells=2, years=6)["levels"]})
    background.cancel_training(launch.prepare_run(study))
    run = launch.prepare_run(study)
    assert background.is_training(run)
    while background.is_training(run):
        time.sleep(0.1)
    assert {"ensemble", "response"} <= set(Run(run).models())
    assert launch.prepare_run(study) == launch.prepare_run(run) == run and not background.is_training(run)


@pytest.mark.parametrize("plain", [False, True])
def test_a_shared_server_looks_up_no_outside_address(small_run, tmp_path, plain):
    gwl = ["gwlcore", "app", str(small_run.folder), "--no-browser", "--host", "0.0.0.0", "--port"]
    streamlit = [
        "streamlit",
        "run",
        str(launch.DASHBOARD / "app.py"),
        "--server.address=0.0.0.0",
        "--server.port",
    ]
    server = Server(None, tmp_path, command=["-u", "-c", AUDITED, *(streamlit if plain else gwl)])
    try:
        while server.url not in server.log.read_text() and server.process.poll() is None:
            time.sleep(0.1)
    finally:
        server.stop()
    lines = server.log.read_text().splitlines()
    assert any(server.url in line for line in lines)
    assert {line.split()[1] for line in lines if line.startswith("address:")} <= {"127.0.0.1", "0.0.0.0"}


def test_only_loopback_counts_as_this_machine():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "::1"]))
    assert not any(map(is_loopback, [None, "", "0.0.0.0", "::", "192.0.2.7", "localhost.example"]))
