"""Time and memory of the Python interface on a trained run, in the order that a notebook would call it.

python -m benchmarks.calls RUN
"""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

from benchmarks.stopwatch import gigabytes
from gwlcore.run.folder import Run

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
    if study.pumping:
        from gwlcore.scenario.opening import open_response
        from gwlcore.scenario.scenario import Scenario

        whatif = timed("open_response(run)", lambda: open_response(run))
        timed("whatif.table(scenario)", lambda: whatif.table(Scenario(pumping=80)))


if __name__ == "__main__":
    main(sys.argv[1])
