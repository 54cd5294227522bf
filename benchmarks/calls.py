"""Time and memory of the Python interface on a trained run, in the order that a notebook would call it.

python -m benchmarks.calls RUN
"""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

from benchmarks.stopwatch import gigabytes
from gwlcore import Run

Result = TypeVar("Result")


def timed(label: str, call: Callable[[], Result]) -> Result:
    started = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - started
    print(f"{label:<34}{seconds:8.2f} s{gigabytes(psutil.Process()):7.2f} GB held", flush=True)
    return result


def main(folder: str) -> None:
    run = Run(folder)
    study = timed("run.study", lambda: run.study)
    well, lead = study.wells.index[len(study.wells) // 2], run.settings.horizon
    timed("run.status()", run.status)
    timed("run.skill(lead=)", lambda: run.skill(weather="unknown", lead=lead))
    timed("run.outlook(lead=)", lambda: run.outlook(lead=lead))
    timed("run.backtest(well=)", lambda: run.backtest(well=well))
    timed("run.simulation(well=)", lambda: run.simulation(well=well))
    timed("run.table('shap', well_id=)", lambda: run.table("shap", "response", well_id=well))
    timed("run.load_model('response')", lambda: run.load_model("response"))
    timed("run.plot(well)", lambda: run.plot(well))
    timed("run.map(lead)", lambda: run.map(lead))
    timed("run.scenario(rain=, by=)", lambda: run.scenario(rain=80, years=1, by="zone"))
    if study.pumping:
        timed("run.scenario(pumping=, by=)", lambda: run.scenario(pumping=80, by="zone"))


if __name__ == "__main__":
    main(sys.argv[1])
