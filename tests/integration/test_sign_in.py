"""The manual's sign-in, against a local OpenID provider."""

import re
import shutil
from pathlib import Path

import pytest

from gwlcore.launch import RUN_VARIABLE
from tests.browser import driver

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "guides" / "sharing.md").read_text("utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.S)[1]


def test_the_run_is_shown_only_after_signing_in(dashboard, small_run, tmp_path, monkeypatch):
    provider = pytest.importorskip("oidc_provider_mock")
    for folder in ("pages", ".streamlit"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    *lines, last = (ROOT / "app.py").read_text("utf-8").splitlines(keepends=True)
    (tmp_path / "app.py").write_text("".join([*lines, example("python"), last]), "utf-8")
    port = driver.free_port()
    monkeypatch.setattr(driver, "free_port", lambda: port)
    monkeypatch.setenv(RUN_VARIABLE, str(small_run.folder))
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    # The provider's own form asks a public server for its style sheet.
    dashboard.page.route("https://**", lambda route: route.abort())
    with provider.run_server_in_thread() as issuer:
        secrets = example("toml").replace("PROVIDER", f"http://localhost:{issuer.server_port}")
        (tmp_path / ".streamlit" / "secrets.toml").write_text(secrets.replace("8501", str(port)), "utf-8")
        command = ["-m", "streamlit", "run", str(tmp_path / "app.py"), "--server.port"]
        with driver.Server(None, tmp_path, command=command):
            for path in ("well", ""):
                dashboard.page.goto(f"http://localhost:{port}/{path}")
                dashboard.page.wait_for_url(f"http://localhost:{issuer.server_port}/**")
            dashboard.page.locator("input[name=sub]").first.fill("hydrogeologist")
            dashboard.faults.clear()
            dashboard.page.get_by_role("button", name="Authorize").click()
            dashboard.page.locator(".gwl-study").wait_for()
            assert dashboard.settle().drawn_wells() == 12
