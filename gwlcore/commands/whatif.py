"""`gwl scenario`."""

from __future__ import annotations

import argparse
from pathlib import Path

from gwlcore.settings import DEVICES


def add_commands(commands: argparse._SubParsersAction) -> None:
    scenario = commands.add_parser(
        "scenario", help="what other diversion or pumping does to levels, as a table"
    )
    for parser in (scenario,):
        parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet or .xlsx")
        parser.add_argument("--device", choices=DEVICES, default="auto")

    add = scenario.add_argument
    add(
        "--diversion",
        type=float,
        default=100,
        metavar="PCT",
        help="share of the diversion delivered, 0 to 200",
    )
    add("--pumping", type=float, default=100, metavar="PCT", help="share of the recorded pumping")
    add(
        "--zone",
        action="append",
        default=[],
        metavar="NAME",
        help="change only this zone's pumps; may be repeated",
    )
    add("--plan", type=Path, metavar="FILE", help="replay the quotas that gwl plan wrote")
    add(
        "--years",
        type=int,
        metavar="N",
        help="carry the scenario past the record (default: 0, or the plan's)",
    )
    add("--model", default="response", metavar="M", help="response (default), or stack for comparison")
    scenario.set_defaults(run=run_scenario)


def run_scenario(arguments: argparse.Namespace) -> None:
    from gwlcore.files.writing import write_table
    from gwlcore.run.folder import Run
    from gwlcore.scenario.opening import open_whatif
    from gwlcore.scenario.plan import read_plan
    from gwlcore.scenario.scenario import Scenario

    quotas, years = read_plan(arguments.plan) if arguments.plan else ((), 0)
    years = years if arguments.years is None else arguments.years
    scenario = Scenario(arguments.diversion, arguments.pumping, tuple(arguments.zone), quotas, years)
    whatif = open_whatif(Run(arguments.folder), arguments.model, arguments.device)
    notes = whatif.notes(scenario)
    rows = write_table(whatif.table_blocks(scenario), arguments.out, whatif.study.wells)
    print(*notes, f"Wrote {rows:,} rows to {arguments.out}.", sep="\n")
