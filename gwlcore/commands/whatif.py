"""`gwl scenario`."""

from __future__ import annotations

import argparse
from pathlib import Path

from gwlcore.settings import DEVICES

QUESTION = (
    *("diversion", "pumping", "zones", "plan", "changes", "weather", "rain", "warming", "years"),
    *("by", "storage", "area", "model", "device"),
)


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("scenario", help="what other weather or pumping does to levels, as a table")
    parser.set_defaults(run=run_scenario)
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN", help="a run folder")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet or .xlsx")
    add(
        "--years",
        type=int,
        metavar="N",
        help="carry the scenario past the record (default: the plan's, or far enough to show a year of each edit)",
    )
    add("--by", choices=("aquifer", "zone"), help="write means in place of wells")
    add("--model", metavar="M", help="for the effect of pumping: response (default), or stack for comparison")
    add("--device", choices=DEVICES, default="auto")

    add = parser.add_argument_group("the weather ahead").add_argument
    add(
        "--weather",
        metavar="YEAR",
        help="a recorded year, driest, wettest, or usual to leave out the forecast",
    )
    add("--rain", type=float, metavar="PCT", help="share of the rain; 80 is a fifth less")
    add("--warming", type=float, metavar="DEGREES", help="°C warmer, with the evaporation that follows")

    add = parser.add_argument_group("pumping").add_argument
    add(
        "--diversion", type=float, metavar="PCT", help="share of the diversion delivered, 0 to 200; backdated"
    )
    add("--pumping", type=float, metavar="PCT", help="share of the recorded pumping; backdated")
    add(
        "--zone",
        action="append",
        dest="zones",
        metavar="NAME",
        help="limit those two to a zone; may be repeated",
    )
    add("--changes", type=Path, metavar="FILE", help="changes by place and date: cuts, new wells, recharge")
    add("--plan", type=Path, metavar="FILE", help="replay the quotas that gwl plan wrote")

    add = parser.add_argument_group("the basin's water balance, with --by aquifer").add_argument
    add("--storage", type=float, metavar="S", help="specific yield or storage coefficient (default: 0.1)")
    add("--area", type=float, metavar="KM2", help="the basin's area (default: that of its zones or wells)")


def run_scenario(arguments: argparse.Namespace) -> None:
    from gwlcore.files.outputs import check_outputs
    from gwlcore.files.writing import write_table
    from gwlcore.scenario.basin.whatif import USUAL_STORAGE
    from gwlcore.scenario.opening import answer
    from gwlcore.views.basin import BasinAnswer

    check_outputs([arguments.out], inputs=[arguments.changes, arguments.plan])
    question = {name: value for name in QUESTION if (value := getattr(arguments, name)) is not None}
    found = answer(arguments.folder, **question)
    rows = write_table(found.blocks, arguments.out, found.whatif.study.wells)
    notes = found.notes
    if found.whatif.study.pumping is None and found.from_basin:
        storage = USUAL_STORAGE if arguments.storage is None else arguments.storage
        notes += BasinAnswer(
            found.whatif.basin, found.scenario.pumping_alone(), storage, arguments.area
        ).notes()
    print(*notes, f"Wrote {rows:,} rows to {arguments.out}.", sep="\n")
