"""One module for each group of `gwl` commands."""

import argparse
from typing import Any


def add_command(
    commands: argparse._SubParsersAction, name: str, summary: str, **settings: Any
) -> argparse.ArgumentParser:
    """The summary stands in the list of commands, and heads the command's own help."""
    return commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", **settings
    )
