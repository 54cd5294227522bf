"""`gwl report`."""

import argparse
from pathlib import Path

from gwlcore.commands import add_command
from gwlcore.errors import InputError


def add_commands(commands: argparse._SubParsersAction) -> None:
    report = add_command(commands, "report", "write the run's story as one HTML file that needs no network")
    report.add_argument("folder", type=Path, metavar="RUN", help="the folder that gwl train made")
    report.add_argument("--out", type=Path, required=True, metavar="FILE.html", help="the file to write")
    subject = report.add_mutually_exclusive_group()
    subject.add_argument("--well", metavar="ID", help="a one-page sheet on this well instead")
    subject.add_argument("--zone", metavar="NAME", help="a one-page sheet on this zone instead")
    subject.add_argument("--bulletin", action="store_true", help="the monthly bulletin instead")
    add_bulletin_options(report)
    report.set_defaults(run=_report)


def add_bulletin_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by", metavar="COLUMN", help="the bulletin's groups: zone, aquifer or any attribute"
    )
    parser.add_argument("--depth", action="store_true", help="show depths below ground in place of heads")
    parser.add_argument("--feet", action="store_true", help="show feet in place of metres")


def _report(arguments: argparse.Namespace) -> None:
    from gwlcore.files.outputs import check_outputs
    from gwlcore.report.bulletin import write_bulletin
    from gwlcore.report.document import write_report

    check_outputs([arguments.out])
    shown = {"depth": arguments.depth, "feet": arguments.feet}
    if arguments.bulletin:
        write_bulletin(arguments.folder, arguments.out, arguments.by, **shown)
    elif arguments.by:
        raise InputError("--by groups the wells of a bulletin. Add --bulletin.")
    else:
        write_report(arguments.folder, arguments.out, arguments.well, arguments.zone, **shown)
    print(f"Wrote {arguments.out}. Open it in a browser, which can also print it to PDF.")
