"""Years of monthly rounds on a real study: what the issued outlooks scored, and whether the cutting mattered.

    python -m benchmarks.replay ../shared/data/germany-118 FOLDER [--start 2013] [--years 3] [--every 1]

It trains on the record before the start, and updates with one month's rows at a time. After each update, or each
`--compare`th, a copy of the trained run is updated once with the whole record to that date, and the two outlooks are
compared. `--every 4` takes one well in four. FOLDER keeps the runs.
"""

import argparse
import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.run.folder import Run
from gwlcore.run.issues.record import live_scores, scored_forecasts
from gwlcore.run.training import train
from gwlcore.run.updating import update
from gwlcore.study.tables.folder import read_records
from gwlcore.study.tables.records import Records

DATED = ("levels", "drivers", "pumping")


def between(records: Records, first: pd.Timestamp, end: pd.Timestamp) -> Records:
    tables = {name: table for name in DATED if (table := getattr(records, name)) is not None}
    cut = {name: table[table["date"].between(first, end, "left")] for name, table in tables.items()}
    return replace(records, **cut, forecast=None, config={"title": records.config.get("title", "Replay")})


def of_wells(records: Records, wells: pd.Index) -> Records:
    def own(table: pd.DataFrame | None) -> pd.DataFrame | None:
        if table is None or "well_id" not in table:
            return table
        table = table[table["well_id"].isin(wells) | table["well_id"].isna()]
        return table.assign(well_id=table["well_id"].cat.remove_unused_categories())

    return replace(
        records, wells=records.wells.loc[wells], levels=own(records.levels), drivers=own(records.drivers)
    )


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def difference(run: Run, other: Run) -> float:
    """The largest between two outlooks' levels, bands and chances. Infinite if they differ in any other way."""
    ours, theirs = run.outlook(), other.outlook()
    numbers = ours.select_dtypes("floating").columns
    if not ours.drop(columns=numbers).equals(theirs.drop(columns=numbers)) or not ours.isna().equals(
        theirs.isna()
    ):
        return np.inf
    return float((ours[numbers] - theirs[numbers]).abs().max(axis=None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", type=Path)
    parser.add_argument("folder", type=Path)
    for option, default in {"start": 2013, "years": 3, "every": 1, "compare": 1}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    arguments = parser.parse_args()
    records = read_records(arguments.study)
    records = of_wells(records, records.wells.index[:: arguments.every])
    months = pd.date_range(str(arguments.start), periods=12 * arguments.years + 1, freq="MS")
    trained, monthly, fresh = (arguments.folder / name for name in ("trained", "monthly", "fresh"))
    for folder in (trained, monthly, fresh):
        shutil.rmtree(folder, ignore_errors=True)
    train(between(records, pd.Timestamp.min, months[0]), trained)
    run, differences, seconds = Run(shutil.copytree(trained, monthly)), [], []
    for number in range(1, len(months)):
        started = time.process_time()
        update(run, between(records, months[number - 1], months[number]))
        seconds.append(time.process_time() - started)
        if number % arguments.compare == 0:
            update(shutil.copytree(trained, fresh), between(records, pd.Timestamp.min, months[number]))
            differences.append(difference(run, Run(fresh)))
            shutil.rmtree(fresh)

    growth = (megabytes(monthly) - megabytes(trained)) / len(seconds)
    print(
        f"{len(run.study.modelled)} wells, {len(seconds)} updates of {np.median(seconds):.1f} s of processor time"
    )
    print(f"Each adds {growth:.2f} MB, beside a study of {megabytes(trained / 'study'):.1f} MB")
    print(f"Largest difference from {len(differences)} updates with the whole record: {max(differences):g}")
    scored = scored_forecasts(run)
    print(live_scores(scored).round(3).to_string())
    print(live_scores(scored, np.full(len(scored), "all leads")).round(3).to_string())


if __name__ == "__main__":
    main()
