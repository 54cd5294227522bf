"""The `gwl` command. Each subcommand is a thin call into `gwlcore`, defined in `gwlcore.commands`."""

from __future__ import annotations

import argparse
import io
import pkgutil
import sys
from importlib import import_module
from importlib.metadata import version

import gwlcore.commands
from gwlcore.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gwl", description="GWL Atlas: groundwater forecasts and what-ifs.")
    parser.add_argument("--version", action="version", version=version("gwl-atlas"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(gwlcore.commands.__path__, "gwlcore.commands."):
        import_module(module.name).add_commands(commands)
    return parser


def main(arguments: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A well's name may be one that the terminal cannot show.
            stream.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(arguments)
    try:
        return args.run(args) or 0
    except InputError as error:
        print(f"gwl: {error.message}", file=sys.stderr)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(
            f"gwl: {place}{error.strerror or error}. Check the path, its permissions and the free disk space.",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT
