"""What others take for the same work: pandas to read a study, and Pastas to fit its wells."""

import time
from pathlib import Path

import pandas as pd

from gwlcore.hydrology.evaporation import potential_evaporation
from gwlcore.study.study import Study

PASTAS_WELLS = 6


def pandas_reading(study: Path) -> str:
    """A program that reads the study's CSV files."""
    return f"import pandas; [pandas.read_csv(f) for f in {[str(path) for path in study.glob('*.csv')]}]"


def pastas_seconds(study: Study) -> float:
    """Per well: one fit with FlexModel recharge and a gamma response, on the steps before the test period."""
    import pastas

    pastas.set_log_level("ERROR")
    study, seconds = study.resized(study.split.test_from), []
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
