"""The dashboard behind nginx on loopback, set up as the manual shows."""

import os
import re
import shutil
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.browser.driver import Dashboard, Server, free_port

MANUAL = (Path(__file__).parents[2] / "docs" / "guides" / "sharing.md").read_text("utf-8")
# Browsers send every name under .localhost to loopback, but to the dashboard it is a stranger's.
NAME = "atlas.localhost"


@contextmanager
def nginx(port, locations, folder):
    if not shutil.which("nginx"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs nginx on PATH")
    temporary = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} "
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; {locations} }} }}"
    )
    process = psutil.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def proxied(small_run, tmp_path_factory):
    """The public address, and the dashboard's own."""
    port = free_port()
    url = f"http://{NAME}:{port}/groundwater"
    with Server(small_run.folder, tmp_path_factory.mktemp("server"), "--url", url) as server:
        yield port, url, server.url


@pytest.mark.parametrize("passes_the_name_on", [True, False])
def test_a_proxy_shows_the_run_and_nothing_can_be_changed(browser, proxied, passes_the_name_on, tmp_path):
    port, url, own = proxied
    location = re.search(r"```nginx\n(.*?)```", MANUAL, re.S)[1].replace("http://127.0.0.1:8501", own)
    if not passes_the_name_on:
        location = location.replace("proxy_set_header Host $http_host;", "")
    dashboard = Dashboard(browser)
    with nginx(port, location, tmp_path), dashboard.page.context:
        assert dashboard.open(url).drawn_wells() == 12
        assert not dashboard.link("Data").count()
        dashboard.open(f"{url}/data")
        assert not dashboard.page.locator("input[type=file]").count()
    assert not dashboard.faults


@pytest.mark.parametrize(("name", "status"), [(NAME, b"101"), ("stranger.localhost", b"403")])
def test_only_the_public_name_is_let_in(proxied, name, status):
    with socket.create_connection(("127.0.0.1", int(proxied[2].rpartition(":")[2]))) as connection:
        connection.sendall(
            f"GET /groundwater/_stcore/stream HTTP/1.1\r\nHost: {name}\r\nOrigin: http://{name}\r\n"
            "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        assert connection.recv(100).split()[1] == status
