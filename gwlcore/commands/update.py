"""`gwl update`: the monthly round."""

from __future__ import annotations

import argparse
from pathlib import Path

from gwlcore.settings import DEVICES

LATEST = 0


def add_commands(commands: argparse._SubParsersAction) -> None:
    summary = "add newer records to a run, and issue an outlook"
    update = commands.add_parser("update", help=summary, description=summary)
    update.add_argument("folder", type=Path, metavar="RUN")
    update.add_argument("study", type=Path, nargs="?", metavar="STUDY")
    update.add_argument("--device", choices=DEVICES, default="auto")
    update.add_argument(
        "--replace", action="store_true", help="delete what the files lack in the time they cover"
    )
    update.add_argument(
        "--withdraw", type=int, nargs="?", const=LATEST, metavar="N", help="take back an issue"
    )
    update.set_defaults(run=_update)


def _update(args: argparse.Namespace) -> None:
    from gwlcore.run.updating import update, withdraw

    if args.withdraw is not None:
        print(withdraw(args.folder, args.withdraw or None, args.device))
    else:
        print(update(args.folder, args.study, args.device, replace=args.replace))
