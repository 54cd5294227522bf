"""What a model's results from release 0.2.0 or before need, to issue outlooks and answer what-ifs today."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.hydrology.drawdown.older import upgrade_drawdown
from gwlcore.models.base import Options
from gwlcore.models.registry import RESPONSE
from gwlcore.models.response.model import Response
from gwlcore.run.fitting.scoring import write_skill
from gwlcore.run.storage.results import LATEST, Results
from gwlcore.study.study import Study


def is_current(folder: Path) -> bool:
    return (folder / f"{LATEST}.npy").exists()


def upgrade_results(folder: Path, study: Study, horizon: int) -> None:
    """In a draft of the model's folder. Its backtest, bands, scores and outlook stay as they were.

    The weather half of `response` had another form, so it is fitted again, to the same steps and with the same
    pumping half.
    """
    results, outlook = Results(folder, study), pd.read_parquet(folder / "outlook.parquet")
    name = results.about["name"]
    write_skill(results, name, horizon)
    if name == RESPONSE:
        for state, known in (("tested", study.split.known), ("final", len(study.timeline))):
            upgrade_drawdown(folder / state)
            model = Response(Options(horizon)).fit_weather(
                study.resized(known), Drawdown.load(folder / state)
            )
            model.weather_.save(folder / state)
    levels = np.full((len(study.wells), 1, horizon), np.nan)
    levels[study.wells.index.get_indexer(outlook["well_id"]), 0, outlook["lead"] - 1] = outlook["level_m"]
    results.write_array(LATEST, levels[study.modelled])
