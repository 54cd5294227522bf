"""Time and memory of the commands and pages on a simulated network, beside pandas and Pastas.

    python -m benchmarks.scale FOLDER --wells 130 5288 [--pumping]

Studies and runs are kept in FOLDER. Memory is the peak of a command's processes together, with shared
pages counted once.
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.national import write_study
from gwlcore.models.recharge import potential_evaporation
from gwlcore.run.folder import Run
from tests.browser.driver import Dashboard, Server, launch_chromium

PASTAS_WELLS = 6
PAGES = ("Well", "Skill", "Skill drivers", "Models", "Explain", "Diversion", "Plan", "Present", "Network")
# `Dashboard.settle` waits this long to be sure that a page has finished.
CALM_S = 0.4


def gigabytes(process: psutil.Process) -> float:
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            memory = member.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total / 1e9


def timed(label: str, *arguments: object) -> float:
    started, peak = time.perf_counter(), 0.0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        peak = max(peak, gigabytes(process))
        # Reading a large process's memory is itself slow, so a long command is sampled less often.
        time.sleep(min(0.05 + (time.perf_counter() - started) / 50, 1))
    seconds = time.perf_counter() - started
    print(f"{label:<28}{seconds:8.1f} s{peak:7.2f} GB", "FAILED" if process.returncode else "", flush=True)
    return seconds


def pastas_seconds(run: Run) -> float:
    """Per well: one fit with FlexModel recharge and a gamma response, on the steps before the test period."""
    import pastas

    pastas.set_log_level("ERROR")
    study, seconds = run.study.resized(run.study.split.test_from), []
    # The first fit compiles Pastas's code, and is not counted.
    for well in study.modelled[: PASTAS_WELLS + 1, None]:
        rain, warmth = (study.drivers[name].at(well) for name in ("precipitation_mm", "temperature_c"))
        evaporation = potential_evaporation(warmth, study.wells["lat"].to_numpy()[well], study.timeline)
        daily = [pd.Series(mm[0] / 7, study.dates, float).asfreq("D", "bfill") for mm in (rain, evaporation)]
        started = time.perf_counter()
        model = pastas.Model(pd.Series(study.observed[well[0]], study.dates).dropna())
        pastas.RechargeModel(model, *daily, rfunc=pastas.Gamma(), recharge=pastas.rch.FlexModel())
        model.solve(report=False)
        seconds.append(time.perf_counter() - started)
    return sum(seconds[1:]) / PASTAS_WELLS


def commands(study: Path, run: Path, pumping: bool) -> None:
    gwl, out = ("-m", "gwlcore"), run.with_name("out")
    reading = f"import pandas; [pandas.read_csv(f) for f in {[str(path) for path in study.glob('*.csv')]}]"
    plain, check = timed("pandas.read_csv", "-c", reading), timed("gwl check", *gwl, "check", study)
    print(f"  check takes {check / plain:.1f} times as long as pandas")
    shutil.rmtree(run, ignore_errors=True)
    per_well = timed("gwl train", *gwl, "train", study, "--out", run) / len(Run(run).study.wells)
    if not pumping:
        peer = pastas_seconds(Run(run))
        print(
            f"  per well: {per_well:.3f} s against Pastas's {peer:.2f} s, {peer / per_well:.1f} times faster"
        )
    export = (*gwl, "export", run)
    timed("gwl export skill", *export, "skill", "--out", out / "skill.csv")
    timed(
        "gwl export backtest",
        *export,
        "backtest",
        "--model=ensemble",
        "--lead=12",
        "--out",
        out / "b.parquet",
    )
    if pumping:
        timed("gwl scenario", *gwl, "scenario", run, "--pumping=80", "--out", out / "scenario.parquet")
        timed("gwl plan", *gwl, "plan", run, "--out", out / "plan.csv")
    timed("gwl report", *gwl, "report", run, "--out", out / "report.html")


def pages(run: Path) -> None:
    with sync_playwright() as playwright:
        started = time.perf_counter()
        server = Server(run, run.parent)
        try:
            dashboard = Dashboard(launch_chromium(playwright)).open(server.url)
            print(f"{'launch to first map':<28}{time.perf_counter() - started - CALM_S:8.1f} s")
            for visit in ("first", "second"):
                for title in PAGES:
                    started = time.perf_counter()
                    dashboard.go(title)
                    seconds = time.perf_counter() - started - CALM_S
                    print(
                        f"{f'{title}, {visit} visit':<28}{seconds:8.1f} s{gigabytes(server.process):7.2f} GB",
                        flush=True,
                    )
        finally:
            server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--wells", type=int, nargs="+", default=[130, 5288])
    parser.add_argument("--pumping", action="store_true", help="add ten pumps per well")
    arguments = parser.parse_args()
    for wells in arguments.wells:
        name = f"n{wells}{'p' * arguments.pumping}"
        study, run = (
            write_study(arguments.folder / name, wells, arguments.pumping),
            arguments.folder / f"{name}-run",
        )
        print(f"\n{wells:,} wells, {psutil.cpu_count()} cores, load average {psutil.getloadavg()[0]:.1f}")
        commands(study, run, arguments.pumping)
        pages(run)


if __name__ == "__main__":
    main()
