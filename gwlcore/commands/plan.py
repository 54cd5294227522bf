"""`gwl plan`."""

from __future__ import annotations

import argparse
from pathlib import Path

from gwlcore.commands import whatif
from gwlcore.settings import DEVICES


def add_commands(commands: argparse._SubParsersAction) -> None:
    if hasattr(whatif, "run_plan"):
        return
    plan = commands.add_parser(
        "plan", help="the least cut in pumping that keeps wells above their thresholds"
    )
    add = plan.add_argument
    add("folder", type=Path, metavar="RUN", help="a run folder")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet or .xlsx")
    add("--device", choices=DEVICES, default="auto")
    add("--thresholds", type=Path, metavar="FILE", help="well_id with warning_level_m or critical_level_m")
    add("--level", choices=("warning", "critical"), default="warning", help="the threshold to stay above")
    add(
        "--years",
        type=int,
        default=5,
        metavar="N",
        help="the year after the record that is judged (default: 5)",
    )
    add("--confidence", type=float, default=0.9, metavar="P", help="such as 0.9 (default) or 90")
    add("--wells-out", type=Path, metavar="FILE", help="also write each well's outcome")
    plan.set_defaults(run=run_plan)


def run_plan(arguments: argparse.Namespace) -> None:
    from gwlcore.files.writing import write_table
    from gwlcore.run.folder import Run
    from gwlcore.scenario.opening import open_response
    from gwlcore.scenario.plan import make_plan
    from gwlcore.scenario.planning.warning import read_thresholds

    run = Run(arguments.folder)
    whatif = open_response(run, arguments.device)
    thresholds = read_thresholds(arguments.thresholds, whatif.study) if arguments.thresholds else run.status()
    plan = make_plan(whatif, thresholds, arguments.years, arguments.confidence, arguments.level)
    write_table(plan.zones, arguments.out)
    if arguments.wells_out:
        write_table(plan.wells, arguments.wells_out, whatif.study.wells)
    print(*plan.notes, f"Wrote the quotas to {arguments.out}.", sep="\n")
