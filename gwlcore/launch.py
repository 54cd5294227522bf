"""Opening the dashboard on a run or a study."""

from __future__ import annotations

import errno
import os
import re
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path
from pkgutil import resolve_name
from urllib.parse import urlsplit

from gwlcore.errors import InputError
from gwlcore.models.registry import ENSEMBLE
from gwlcore.paths import DASHBOARD, DEMO
from gwlcore.run.folder import Run, is_run
from gwlcore.run.jobs import background
from gwlcore.run.jobs.progress import read_progress

RUN_VARIABLE = "GWL_RUN"
"""The environment variable that tells the pages which run to open."""


def launch(
    folder: Path | None = None,
    host: str = "127.0.0.1",
    port: int = 8501,
    browser: bool = True,
    url: str | None = None,
) -> None:
    """Serve the dashboard until interrupted. `folder` is a run or a study; by default, the demo.

    `url` is where a reverse proxy offers it, such as `https://example.org/groundwater`.
    """
    if url is not None and not re.fullmatch(r"https?://[\w.-]+(:\d+)?(/[\w.~-]+)*/?", url):
        raise InputError(
            f"--url is {url!r}. Give the whole address, such as https://example.org/groundwater."
        )
    _check_address(host, port)
    run = prepare_run(folder)
    if folder:
        _wait_for_study(run)
    os.environ[RUN_VARIABLE] = str(run.resolve())
    reached_at = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    threading.Thread(
        target=_announce, args=(reached_at, port, urlsplit(url or "").path, run, browser), daemon=True
    ).start()
    # The pages are not a package of their own, and Streamlit is theirs alone to import.
    sys.path.insert(0, str(DASHBOARD))
    resolve_name("pages.parts.frame.server:serve")(host, port, url)


def prepare_run(folder: Path | None = None) -> Path:
    """The run that shows `folder`. What it still lacks starts training in another process."""
    source = folder or DEMO
    if not source.is_dir():
        raise InputError(
            f"{source} is not a folder. Give a run, or a study folder that holds a levels table."
        )
    run = source if is_run(source) or background.is_training(source) else background.run_folder_for(source)
    progress = read_progress(run)
    cut_short = run != source and (progress is None or not progress.finished or bool(progress.pending))
    if cut_short or not is_run(run) or ENSEMBLE not in Run(run).models():
        background.start_training(source, run)
    return run


def _wait_for_study(run: Path) -> None:
    """A study that cannot be read is refused here, as every command refuses it."""
    if not is_run(run):
        print("Reading the study…", flush=True)
    while not is_run(run) and background.is_training(run):
        time.sleep(0.1)
    if not is_run(run):
        progress = read_progress(run)
        raise InputError(
            (progress and progress.error) or f"The study could not be read. See {run / background.LOG}."
        )


def _check_address(host: str, port: int) -> None:
    if not 0 < port < 65536:
        raise InputError(f"--port is {port}, but it must be from 1 to 65535.")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is taken, perhaps by a dashboard that is already open. "
                f"Close that one, or add --port {port + 1}."
            ) from None
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port."
        ) from None


def _announce(host: str, port: int, path: str, run: Path, browser: bool) -> None:
    while True:
        try:
            socket.create_connection((host, port)).close()
            break
        except OSError:
            time.sleep(0.1)
    url = f"http://[{host}]:{port}{path}" if ":" in host else f"http://{host}:{port}{path}"
    print(f"GWL Atlas is at {url}. Press Ctrl+C to close it.", flush=True)
    if background.is_training(run):
        print(f"Models are training into {run}. They carry on if the dashboard is closed.", flush=True)
    if browser:
        webbrowser.open(url)
