"""Time and memory of every command, Python call and page on simulated networks, beside their peers.

    python -m benchmarks.scale FOLDER [--wells 130 5288 50000] [--pumping [PER_WELL]] [--parts PART ...]

Studies and runs are kept in FOLDER. Memory is the peak of a command's processes together, with shared
pages counted once. `stock` compares the networks with their libraries, on the smallest network only.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.national import PUMPS_PER_WELL, write_newer_readings, write_study
from benchmarks.pages import measure_pages
from benchmarks.peers import pandas_reading, pastas_seconds
from benchmarks.stopwatch import gigabytes
from gwlcore.run.folder import Run

PARTS = ("commands", "calls", "pages", "stock")


def timed(label: str, *arguments: object) -> float:
    """Seconds that Python takes with these arguments."""
    started, peak = time.perf_counter(), 0.0
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, gigabytes(process))
            # Reading a large process's memory is itself slow, so a long command is sampled less often.
            time.sleep(min(0.05 + (time.perf_counter() - started) / 50, 0.5))
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{label} failed:\n{log.read()}")
    print(f"{label:<34}{seconds:8.1f} s{peak:7.2f} GB", flush=True)
    return seconds


def gwl(command: str, *arguments: object, label: str = "") -> float:
    return timed(f"gwl {command} {label}", "-m", "gwlcore", command, *arguments)


def commands(study: Path, folder: Path) -> float:
    """Trains the run in `folder` afresh, and returns the seconds that this took."""
    plain, check = timed("pandas.read_csv", "-c", pandas_reading(study)), gwl("check", study)
    print(f"  check takes {check / plain:.1f} times as long as pandas")
    shutil.rmtree(folder, ignore_errors=True)
    seconds, run = gwl("train", study, "--out", folder), Run(folder)
    if not run.study.pumping:
        ours, peer = seconds / len(run.study.wells), pastas_seconds(run.study)
        print(f"  per well: {ours:.3f} s against Pastas's {peer:.2f} s, {peer / ours:.1f} times faster")
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        out = Path(scratch)
        gwl("export", folder, "skill", "--out", out / "skill.csv", label="skill")
        one_lead = ("--model=ensemble", "--lead=12")
        gwl("export", folder, "backtest", *one_lead, "--out", out / "lead.parquet", label="backtest")
        for table in ("region", "suspects", "components"):
            gwl("export", folder, table, "--out", out / f"{table}.parquet", label=table)
        gwl("scenario", folder, "--rain=80", "--by=zone", "--out", out / "drought.csv", label="--rain")
        if run.study.pumping:
            gwl("scenario", folder, "--pumping=80", "--out", out / "scenario.parquet", label="--pumping")
            gwl("plan", folder, "--out", out / "plan.csv")
        gwl("report", folder, "--out", out / "report.html")
        gwl("import", study / "levels.csv", "--out", out / "imported")
        updated = shutil.copytree(
            folder, out / "run", copy_function=lambda old, new: Path(new).hardlink_to(old)
        )
        gwl("update", updated, write_newer_readings(out / "newer", run.status()))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--wells", type=int, nargs="+", default=[130, 5288, 50_000])
    parser.add_argument(
        "--pumping",
        type=float,
        nargs="?",
        default=0,
        const=PUMPS_PER_WELL,
        help="pumps per well: ten, if none is given",
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    asked, trained = parser.parse_args(), {}
    for wells in sorted(asked.wells):
        name = f"n{wells}p{asked.pumping:.0f}"
        study, run = write_study(asked.folder / name, wells, asked.pumping), asked.folder / f"{name}-run"
        print(f"\n{wells:,} wells, {psutil.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f}")
        if "commands" in asked.parts or not run.exists():
            trained[wells] = commands(study, run)
            for fewer in list(trained)[-2:-1]:
                print(
                    f"  train takes {trained[wells] / trained[fewer]:.1f} times as long as at {fewer:,} wells"
                )
        if "calls" in asked.parts:
            subprocess.run([sys.executable, "-m", "benchmarks.calls", run], check=True)
        if "pages" in asked.parts:
            measure_pages(run)
        if "stock" in asked.parts and wells == min(asked.wells):
            subprocess.run([sys.executable, "-m", "benchmarks.networks", study], check=False)


if __name__ == "__main__":
    main()
