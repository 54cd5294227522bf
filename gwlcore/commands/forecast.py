"""`gwl check`, `train` and `export`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from gwlcore.commands import add_command
from gwlcore.settings import DEVICES, Effort, Step

if TYPE_CHECKING:
    from gwlcore.run.folder import Run

STUDY_OPTIONS = ("step", "test_from", "test_to")
TRAIN_OPTIONS = (
    *STUDY_OPTIONS,
    "models",
    "effort",
    "horizon",
    "seed",
    "device",
    "refit_years",
    "source",
    "cluster",
)


def add_commands(commands: argparse._SubParsersAction) -> None:
    periods = argparse.ArgumentParser(add_help=False)
    periods.add_argument("study", type=Path, metavar="STUDY", help="the folder that holds levels.csv")
    periods.add_argument("--step", choices=get_args(Step), help="default: the wells' usual spacing")
    periods.add_argument(
        "--test-from",
        metavar="DATE",
        help="default: the last fifth of the record, at most five years",
    )
    periods.add_argument("--test-to", metavar="DATE", help="default: the last reading")

    check = add_command(commands, "check", "say what a study holds and supports", parents=[periods])
    check.set_defaults(run=_check)

    train = add_command(commands, "train", "train and backtest; resumes a run", parents=[periods])
    train.add_argument(
        "--out", type=Path, required=True, metavar="RUN", help="a new folder, or a run to resume"
    )
    train.add_argument("--device", choices=DEVICES, help="default: a graphics card if there is one")
    train.add_argument("--models", metavar="A,B", help="default: response; all is every supported model")
    train.add_argument("--effort", choices=get_args(Effort), help="default: standard")
    train.add_argument("--horizon", type=int, metavar="N", help="steps ahead; default: 12")
    train.add_argument("--seed", type=int, metavar="N", help="default: 0")
    train.add_argument(
        "--refit-years", type=int, metavar="N", help="fit again every N years of the test period"
    )
    train.add_argument("--source", metavar="STUDY", help="another study for transfer to learn from")
    train.add_argument("--cluster", metavar="ADDRESS", help="spread the work over this Ray cluster")
    train.add_argument("--again", action="store_true", help="replace the named models if the run has them")
    train.set_defaults(run=_train)

    export = add_command(commands, "export", "write one of a run's tables")
    export.add_argument("folder", type=Path, metavar="RUN", help="the folder that gwl train made")
    export.add_argument(
        "table",
        metavar="TABLE",
        help="backtest, skill, outlook, issued, components, region, suspects, and others",
    )
    export.add_argument("--model", help="default: every model that has the table")
    export.add_argument("--well", metavar="ID", help="only this well")
    export.add_argument("--lead", type=int, metavar="N", help="only this many steps ahead")
    export.add_argument("--weather", choices=("unknown", "observed"), help="default: both")
    export.add_argument(
        "--specific-yield",
        action="append",
        metavar="[AQUIFER=]FRACTION",
        help="for region: adds the change in storage",
    )
    export.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv .parquet .xlsx .gpkg .geojson"
    )
    export.set_defaults(run=_export)


def _check(args: argparse.Namespace) -> None:
    from gwlcore.check import check_study
    from gwlcore.study.load import load_study

    study = load_study(args.study, **{name: getattr(args, name) for name in STUDY_OPTIONS})
    print(study.title + (" (simulated)" if study.simulated else ""))
    for heading, lines in check_study(study).items():
        print(f"\n{heading}", *lines, sep="\n  ")


def _train(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from gwlcore.run.jobs.progress import Progress, in_words
    from gwlcore.run.training import train
    from gwlcore.study.review import cautions, set_aside

    outcome, announced = Progress(), False
    layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(
        total=1, bar_format=layout, mininterval=0.2 if sys.stderr.isatty() else 10, leave=False, delay=0.5
    ) as bar:

        def watch(progress: Progress) -> None:
            nonlocal outcome, announced
            outcome = progress
            left = f", {tqdm.format_interval(seconds)} left" if (seconds := progress.seconds_left) else ""
            bar.set_description_str(f"{progress.model or 'Reading the study'}{left}", refresh=False)
            if progress.expected and not announced:
                announced = True
                lines = (f"{name} should take {in_words(time)}." for name, time in progress.expected.items())
                bar.write("\n".join(lines), file=sys.stderr)
            bar.update(max(progress.share - bar.n, 0))

        options = {name: getattr(args, name) for name in TRAIN_OPTIONS}
        run = train(args.study, args.out, again=args.again, watch=watch, **options)
    for line in (*set_aside(run.study), *cautions(run.study), *outcome.skipped.values()):
        print(line)
    _print_scores(run)
    for line in outcome.failed.values():
        print(f"gwl: {line}", file=sys.stderr)
    return 1 if outcome.failed else 0


def _print_scores(run: Run) -> None:
    from gwlcore.run.statistics.summary import headline_scores

    lead, table = headline_scores(run)
    print(f"\nTest period, {lead} {run.study.timeline.step}{'s' * (lead > 1)} ahead (medians over wells):")
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep="undefined"))
    print(f"\nOpen it with: gwl app {run.folder}")


def _export(args: argparse.Namespace) -> None:
    from gwlcore.diagnostics.region import parse_specific_yield
    from gwlcore.files.writing import DRIVERS
    from gwlcore.run.export import export
    from gwlcore.run.folder import Run

    run = Run(args.folder)
    rows = export(
        run,
        args.table,
        args.out,
        args.model,
        args.well,
        args.lead,
        args.weather,
        specific_yield=parse_specific_yield(args.specific_yield),
    )
    print(f"Wrote {rows:,} rows to {args.out}.")
    if (
        args.out.suffix.lower() in DRIVERS
        and args.table in ("skill", "outlook")
        and rows > len(run.study.wells)
    ):
        print(
            "Each well has several points, one on top of another. For one, add --model, --lead and --weather."
        )
