"""`gwl import`, `gwl remove`, `gwl undo` and `gwl fetch`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from gwlcore.commands import add_command
from gwlcore.errors import InputError
from gwlcore.importing.options import CHOICES, Options

HELP = {
    "table": "which table the files hold (default: seen from each file)",
    "meaning": "head: up is positive; depth: below ground",
    "unit": "the unit of the values, such as ft, 0.1mm, acre-feet or m3/d",
    "dates": "the order in dates like 01/02/2024",
    "value_column": "the column or NetCDF variables to read; 'all' for a column per well",
    "header_row": "the line that holds the column names, from 1; 0 for none",
    "date_column": "the column that holds the dates",
    "well_column": "the column that holds the ids; 'none' for a file of one well",
    "ids_from": "whose name is the well's, where a table gives none",
    "encoding": "of text files that are not UTF-8, such as cp1252",
    "decimal": "the decimal mark, for numbers like 1.234",
    "where": "read only these rows, such as datum=NAVD88 or status!=draft; may be repeated",
    "depth_from": "what depths are measured from",
    "stickup_m": "the height of the casing above the ground",
    "plus": "what a plus sign before some depths means",
    "amounts": "each date's own, or a running total like a meter's",
    "negative": "what a negative volume is",
    "year_starts": "the first month of a water year",
    "x_axis": "the direction of the coordinate called X",
    "doubts": "what to do with values that are hard to believe",
    "skip_flags": "leave out readings with these flags, such as R,S",
    "crs": "the system of projected coordinates, such as EPSG:25832",
    "name": "the name that a driver or attribute gets, such as precipitation_mm",
    "temperature_unit": "the unit of temperatures",
    "per": "the time over which a grid's amounts are summed",
    "cells": "a grid's own cell at each well (default), or the mean of those around it",
    "reach_km": "how far a well may be from its nearest weather station (default: 50)",
    "statistic": "how a layer becomes an attribute",
    "radius_m": "the circle for a mean or majority (default: 1000)",
}
TYPES = {"header_row": int, "reach_km": float, "radius_m": float, "stickup_m": float}
SHOWN = 12


def add_commands(commands: argparse._SubParsersAction) -> None:
    """Add `import`, `remove`, `undo` and `fetch`."""
    parser = add_command(commands, "import", "add files, as they come, to a study folder")
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="tables, layers, grids, zips or folders"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="STUDY", help="the study folder")
    add_reading_options(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace values that the study already has")
    parser.set_defaults(run=_import)

    parser = add_command(commands, "remove", "take rows, wells or a table out of a study folder")
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study folder")
    parser.add_argument("--table", choices=CHOICES["table"][:-1], help="alone, it removes the whole table")
    parser.add_argument("--well", action="append", metavar="ID", help="from every table, unless one is named")
    parser.add_argument("--pump", action="append", metavar="ID", help="likewise")
    parser.add_argument("--date", metavar="DATE", help="only the rows of this day (default table: levels)")
    parser.add_argument("--from", dest="first", metavar="DATE", help="only the rows from this day on")
    parser.add_argument("--to", dest="last", metavar="DATE", help="only the rows up to this day")
    parser.add_argument("--column", metavar="NAME", help="only this driver or attribute")
    parser.set_defaults(run=_remove)

    parser = add_command(commands, "undo", "take back a study folder's latest import or removal")
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study folder")
    parser.set_defaults(run=_undo)

    parser = add_command(commands, "fetch", "download a public data set from its publisher")
    parser.add_argument("name", metavar="NAME", help="seppe, germany-118 or north-china")
    parser.add_argument("--out", required=True, type=Path, metavar="STUDY", help="a new folder")
    parser.add_argument("--mirror", metavar="URL", help="another address for the publisher's repository")
    parser.set_defaults(run=_fetch)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """The options that say how files are read."""
    group = parser.add_argument_group("how the files are read; what is left open is asked")
    for name, text in HELP.items():
        kind: dict[str, Any] = (
            {"choices": CHOICES[name]} if name in CHOICES else {"metavar": name.split("_")[-1].upper()}
        )
        kind |= {"action": "append", "metavar": "COLUMN=VALUE"} if name == "where" else {}
        group.add_argument("--" + name.replace("_", "-"), type=TYPES.get(name, str), help=text, **kind)


def reading_options(args: argparse.Namespace) -> Options:
    return Options(**{name: value for name in HELP if (value := getattr(args, name)) is not None})


def _import(args: argparse.Namespace) -> None:
    from gwlcore.importing.plan import import_files

    plan = import_files(args.files, args.out, reading_options(args), overwrite=args.overwrite)
    parts = [part for parts in plan.parts.values() for part in parts]
    for index, part in enumerate(parts):
        if index < SHOWN or part.notes:
            print(f"{part.source}: {part.summary()}")
            understood = [f"{what}: {how}" for what, how in part.understood.items() if index < SHOWN]
            print("".join(f"  {line}\n" for line in (*understood, *part.notes)), end="")
    print(*plan.notes, f"Saved in {args.out}. Next: gwl check {args.out}", sep="\n")


def _remove(args: argparse.Namespace) -> None:
    from gwlcore.importing.editing import remove

    if args.date and (args.first or args.last):
        raise InputError("Give --date, or --from and --to, but not both.")
    days = {"first": args.date or args.first, "last": args.date or args.last}
    what = remove(args.study, args.table, wells=args.well, pumps=args.pump, column=args.column, **days)
    print(f"{what}. To take that back: gwl undo {args.study}")


def _undo(args: argparse.Namespace) -> None:
    from gwlcore.files.journal import undo

    print(f"Taken back: {undo(args.study)}.")


def _fetch(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from gwlcore.importing.fetch import fetch

    with tqdm(desc=f"Downloading {args.name}", unit="file", leave=False, disable=None) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        data_set = fetch(args.name, args.out, args.mirror, progress)
    print(f"Saved {data_set.title} in {args.out}.", data_set.remark, f"Credit: {data_set.credit}", sep="\n")
