"""`gwl app`."""

import argparse
from pathlib import Path

from gwlcore.commands import add_command


def add_commands(commands: argparse._SubParsersAction) -> None:
    app = add_command(commands, "app", "open the dashboard, and train what is not yet trained")
    app.add_argument(
        "folder", nargs="?", type=Path, metavar="RUN or STUDY", help="default: the simulated demo"
    )
    app.add_argument("--port", type=int, default=8501, help="default: 8501")
    app.add_argument(
        "--host", default="127.0.0.1", help="any address but loopback makes the dashboard view-only"
    )
    app.add_argument("--url", help="where a reverse proxy offers the dashboard, which is then view-only")
    app.add_argument("--no-browser", action="store_true", help="print the address without opening it")
    app.set_defaults(run=_app)


def _app(arguments: argparse.Namespace) -> None:
    from gwlcore.launch import launch

    launch(
        arguments.folder, arguments.host, arguments.port, browser=not arguments.no_browser, url=arguments.url
    )
