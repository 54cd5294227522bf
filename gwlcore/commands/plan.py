"""`gwl plan`."""

from __future__ import annotations

import argparse
from pathlib import Path

from gwlcore.settings import DEVICES


def add_commands(commands: argparse._SubParsersAction) -> None:
    plan = commands.add_parser("plan", help="the least cut in pumping that keeps wells above their floors")
    add = plan.add_argument
    add("folder", type=Path, metavar="RUN", help="a run folder")
    add("--out", type=Path, required=True, metavar="FILE", help="the quotas: .csv, .parquet or .xlsx")
    add(
        "--goal",
        metavar="thresholds|lowest|YEAR",
        help="stay above the thresholds (default), above the lowest on record (default without any), "
        "or get back to that year's levels",
    )
    add("--thresholds", type=Path, metavar="FILE", help="well_id with warning_level_m or critical_level_m")
    add("--level", choices=("warning", "critical"), default="warning", help="the threshold to stay above")
    add(
        "--years",
        type=int,
        default=5,
        metavar="N",
        help="the year after the record that is judged (default: 5)",
    )
    add("--phase-in", type=int, default=1, metavar="N", help="bring the cut in by equal parts over N years")
    add("--confidence", type=float, default=0.9, metavar="P", help="such as 0.9 (default) or 90")
    add("--wells-out", type=Path, metavar="FILE", help="also write each well's floor and outcome")
    add("--device", choices=DEVICES, default="auto")
    plan.set_defaults(run=run_plan)


def run_plan(arguments: argparse.Namespace) -> None:
    from gwlcore.errors import InputError
    from gwlcore.files.outputs import check_outputs
    from gwlcore.files.writing import write_table
    from gwlcore.run.folder import Run
    from gwlcore.scenario.opening import open_response
    from gwlcore.scenario.plan import make_plan
    from gwlcore.scenario.planning.files import read_thresholds
    from gwlcore.scenario.planning.floors import THRESHOLDS
    from gwlcore.scenario.planning.thresholds import saved_edits
    from gwlcore.study.words import counted

    check_outputs([arguments.out, arguments.wells_out], [arguments.thresholds])
    if arguments.thresholds and arguments.goal not in (None, THRESHOLDS):
        raise InputError(f"--goal {arguments.goal} does not use --thresholds. Give one of the two.")
    run = Run(arguments.folder)
    whatif, said = open_response(run, arguments.device), []
    if arguments.thresholds:
        thresholds, goal = read_thresholds(arguments.thresholds, whatif.study), THRESHOLDS
    else:
        thresholds, goal = None, arguments.goal
        if goal in (None, THRESHOLDS) and (edits := saved_edits(run.folder)):
            said.append(f"The thresholds of {counted(len(edits), 'well')} are as edited on the Plan page.")
    options = arguments.years, arguments.confidence, arguments.level, goal, arguments.phase_in
    plan = make_plan(whatif, thresholds, *options)
    write_table(plan.zones, arguments.out)
    if arguments.wells_out:
        write_table(plan.wells, arguments.wells_out, whatif.study.wells)
    print(*plan.notes, *said, f"Wrote the quotas to {arguments.out}.", sep="\n")
