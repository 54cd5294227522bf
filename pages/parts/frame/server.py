"""Starts Streamlit for `gwl app`."""

import os
from contextlib import suppress
from importlib import import_module
from threading import Thread
from urllib.parse import urlsplit

from streamlit import net_util
from streamlit.runtime.pages_manager import PagesManager
from streamlit.web import cli

from gwlcore.errors import InputError
from gwlcore.launch import RUN_VARIABLE
from gwlcore.paths import APP
from gwlcore.run.folder import Run
from pages.parts.frame.access import is_loopback


def settle_streamlit() -> bool:
    """Undo two habits of Streamlit that have no setting. True if app.py has been bypassed so far."""
    # When another site's page tries to connect, it asks outside servers for this machine's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # Until st.navigation has run once, a link to a file in pages/ runs that file without app.py.
    bypassed, PagesManager.uses_pages_directory = PagesManager.uses_pages_directory, False
    return bool(bypassed)


def serve(host: str, port: int, url: str | None) -> None:
    settle_streamlit()
    options = [f"--server.address={host}", f"--server.port={port}", "--logger.hideWelcomeMessage=true"]
    names = {host, "localhost", "127.0.0.1"}
    if url:
        public = urlsplit(url)
        names.add(str(public.hostname))
        options += [f"--server.corsAllowedOrigins={url}", f"--server.baseUrlPath={public.path.strip('/')}"]
    if is_loopback(host):
        # Another site cannot then reach the dashboard by pointing its own name at this machine.
        options += [f"--server.allowedHosts={name}" for name in names]
    Thread(target=_preload).start()
    cli.main(["run", str(APP), *options], standalone_mode=False)


def _preload() -> None:
    """While the browser starts: check the study's files and, for the what-ifs of pumping, load torch."""
    with suppress(InputError, OSError):
        if Run(os.environ[RUN_VARIABLE]).study.pumping:
            import_module("torch")
