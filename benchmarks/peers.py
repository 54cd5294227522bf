"""What others take for the same work: pandas to read a study, Pastas to fit its wells, and Chronos-2
to forecast them."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.hydrology.evaporation import potential_evaporation
from gwlcore.study.study import Study

PASTAS_WELLS = 6
QUANTILES = {"low95_m": 0.025, "low80_m": 0.1, "level_m": 0.5, "high80_m": 0.9, "high95_m": 0.975}
CONTEXT_STEPS = 1024


def pandas_reading(study: Path) -> str:
    """A program that reads the study's CSV files."""
    return f"import pandas; [pandas.read_csv(f) for f in {[str(path) for path in study.glob('*.csv')]}]"


def pastas_fit(study: Study, well: int) -> tuple[Any, float]:
    """A weekly well's model with FlexModel recharge and a gamma response, fitted to the steps before the test
    period, and the seconds that took."""
    import pastas

    pastas.set_log_level("ERROR")
    rain, warmth = (
        study.drivers[name].at(np.array([well])) for name in ("precipitation_mm", "temperature_c")
    )
    evaporation = potential_evaporation(warmth, study.wells["lat"].to_numpy()[[well]], study.timeline)
    daily = [pd.Series(mm[0] / 7, study.dates, float).asfreq("D", "bfill") for mm in (rain, evaporation)]
    started = time.perf_counter()
    model = pastas.Model(pd.Series(study.observed[well], study.dates)[: study.split.test_from].dropna())
    pastas.RechargeModel(model, *daily, rfunc=pastas.Gamma(), recharge=pastas.rch.FlexModel())
    model.solve(report=False)
    return model, time.perf_counter() - started


def pastas_seconds(study: Study) -> float:
    """Per well. The first fit compiles Pastas's code, and is not counted."""
    study = study.resized(study.split.test_from)
    return sum([pastas_fit(study, well)[1] for well in study.modelled[: PASTAS_WELLS + 1]][1:]) / PASTAS_WELLS


def pastas_simulations(study: Study, wells: np.ndarray) -> np.ndarray:
    """(wells, steps) levels."""
    fits = (pastas_fit(study, well)[0] for well in wells)
    return np.array([model.simulate(tmax=study.dates[-1]).reindex(study.dates) for model in fits])


def chronos_forecasts(
    study: Study, wells: np.ndarray, origins: np.ndarray, horizon: int
) -> dict[str, np.ndarray]:
    """(wells, origins, leads) level and bands from past levels alone, by the pretrained `amazon/chronos-2`."""
    from chronos import Chronos2Pipeline

    pipeline, mean = (
        Chronos2Pipeline.from_pretrained("amazon/chronos-2"),
        np.nanmean(study.levels[wells], axis=1),
    )
    levels = (study.levels[wells] - mean[:, None]).astype(np.float32)
    contexts = [series[: origin + 1][-CONTEXT_STEPS:] for series in levels for origin in origins]
    found, _ = pipeline.predict_quantiles(
        contexts, horizon, quantile_levels=list(QUANTILES.values()), batch_size=32
    )
    quantiles = np.array([one.numpy() for one in found]).reshape(len(wells), len(origins), horizon, -1)
    return dict(zip(QUANTILES, np.moveaxis(quantiles, -1, 0) + mean[:, None, None], strict=True))
