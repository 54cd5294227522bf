"""`gwl update`: the monthly round."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gwlcore.commands import add_command
from gwlcore.commands.intake import add_reading_options, reading_options
from gwlcore.commands.report import add_bulletin_options
from gwlcore.errors import InputError
from gwlcore.settings import DEVICES

if TYPE_CHECKING:
    from gwlcore.run.folder import Run

LATEST = 0


def add_commands(commands: argparse._SubParsersAction) -> None:
    update = add_command(commands, "update", "add newer records to a run, and issue an outlook")
    update.add_argument("folder", type=Path, metavar="RUN", help="the folder that gwl train made")
    update.add_argument(
        "files", type=Path, nargs="*", metavar="FILE", help="a study folder, or files as they come"
    )
    update.add_argument(
        "--replace", action="store_true", help="delete what the files lack in the time that they cover"
    )
    instead = update.add_mutually_exclusive_group()
    instead.add_argument(
        "--withdraw",
        type=int,
        nargs="?",
        const=LATEST,
        metavar="N",
        help="take back an issue; default: the last update",
    )
    instead.add_argument("--list", action="store_true", help="list the run's issues")
    update.add_argument(
        "--outlook", type=Path, metavar="FILE", help="then write the outlook here, as gwl export does"
    )
    update.add_argument("--bulletin", type=Path, metavar="FILE.html", help="then write the bulletin here")
    add_bulletin_options(update)
    update.add_argument(
        "--device", choices=DEVICES, default="auto", help="default: a graphics card if there is one"
    )
    add_reading_options(update)
    update.set_defaults(run=_update)


def _update(args: argparse.Namespace) -> None:
    from gwlcore.run.folder import Run
    from gwlcore.run.issues.renewal import reasons_to_train
    from gwlcore.run.updating import NothingNewError, update, withdraw

    run = Run(args.folder)
    _check(args, run)
    if args.list:
        _list(run)
    elif args.withdraw is not None:
        print(withdraw(run, args.withdraw or None, args.device))
    else:
        try:
            print(
                update(
                    run, args.files or None, args.device, replace=args.replace, reading=reading_options(args)
                )
            )
        except NothingNewError as error:
            # A round that was cut short after its issue had landed can simply be run again.
            if not (args.outlook or args.bulletin):
                raise
            print(error.message)
    if reasons := reasons_to_train(run):
        print("Training again would pay", *reasons, f"Run: gwl train {run.folder} --out NEW_RUN", sep="\n  ")
    _write(args, run)


def _check(args: argparse.Namespace, run: Run) -> None:
    """Whatever would stop the round is refused before the run is changed."""
    from gwlcore.files.outputs import check_outputs
    from gwlcore.files.writing import ENDINGS

    if args.files and (args.list or args.withdraw is not None):
        raise InputError("--list and --withdraw take no files. Give those in an update of their own.")
    if (args.by or args.depth or args.feet) and not args.bulletin:
        raise InputError("--by, --depth and --feet shape the bulletin. Add --bulletin FILE.html.")
    check_outputs([args.outlook, args.bulletin], args.files)
    for out, endings in ((args.outlook, ENDINGS), (args.bulletin, (".html", ".htm"))):
        if out and (out.suffix.lower() not in endings or out.is_dir()):
            raise InputError(f"{out}: give a file name that ends in {', '.join(endings)}.")
    if args.by:
        from gwlcore.views.bulletin import grouping

        grouping(run.study, args.by)


def _list(run: Run) -> None:
    for issue in run.issues():
        state = ", withdrawn" * issue.withdrawn
        print(f"{issue.number:>4}  as of {issue.issued}  {issue.reason}{state}, made {issue.made[:10]}")
        if summary := issue.summary():
            print(f"{'':6}{summary}")


def _write(args: argparse.Namespace, run: Run) -> None:
    if args.outlook:
        from gwlcore.models.registry import ENSEMBLE
        from gwlcore.run.export import export

        print(f"Wrote {export(run, 'outlook', args.outlook, ENSEMBLE):,} rows to {args.outlook}.")
    if args.bulletin:
        from gwlcore.report.bulletin import write_bulletin

        write_bulletin(run, args.bulletin, args.by, args.depth, args.feet)
        print(f"Wrote {args.bulletin}. Open it in a browser, which can also print it to PDF.")
