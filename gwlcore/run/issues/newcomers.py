"""Outlooks for wells that joined after the training. The cheap models are fitted to them at each issue."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.models.base import Model
from gwlcore.models.registry import BASELINES, ENSEMBLE, RESPONSE, model_class
from gwlcore.models.response.model import Response
from gwlcore.run.fitting.outlooks import DRAWS, Outlooks
from gwlcore.run.folder import Run
from gwlcore.run.storage.results import Results
from gwlcore.study.study import Study

COMPANIONS = 8
"""Trained wells, the nearest, that join the fit, so that a short record has something to borrow from."""
UNTESTED = 0.75
"""A well that was never backtested gets the band of this quantile of the trained wells, for its size of change."""


class _Borrowed(Results):
    """A model's calibration, for wells that its backtest did not have."""

    def __init__(self, trained: Results, study: Study) -> None:
        super().__init__(trained.folder, study)
        self._trained = trained

    def array(self, name: str) -> np.ndarray:
        values = self._trained.array(name)
        if not name.startswith("factor-"):
            return values
        factor = np.quantile(values[self._trained.study.modelled], UNTESTED, axis=0)
        return np.tile(factor, (len(self.study.wells), 1))


def newcomer_outlooks(
    run: Run, study: Study, status: pd.DataFrame, widen: np.ndarray
) -> dict[str, pd.DataFrame]:
    """As `issue_outlooks`, for the wells that can be forecast now and could not at the training.

    Their ensemble is `response` alone or, in a run without it, the seasonal baseline.
    """
    joined = np.setdiff1d(study.modelled, run.study.modelled)
    if not len(joined):
        return {}
    rows, ids = np.union1d(joined, _companions(study, joined)), study.wells.index[joined]
    part = study.of_wells(rows)
    models: dict[str, Model] = {
        name: model_class(name)(run.options(name)).fit(part, len(part.timeline))
        for name in (*BASELINES, RESPONSE)
        if name in run.models()
    }
    response = models.get(RESPONSE)
    outlooks = Outlooks(
        part,
        status.iloc[rows],
        run.settings.horizon,
        response if isinstance(response, Response) else None,
        widen,
    )
    forecasts = {name: outlooks.forecasts(model)[""] for name, model in models.items()}
    forecasts[ENSEMBLE] = [*forecasts.values()][-1]
    issued: dict[str, pd.DataFrame] = {}
    for name, forecast in forecasts.items():
        tables = outlooks.tables(_Borrowed(run.results(name), part), name, forecast)
        issued |= {name: tables["outlook"]} | ({DRAWS: tables[DRAWS]} if DRAWS in tables else {})
    return {name: table[table["well_id"].isin(ids)] for name, table in issued.items()}


def _companions(study: Study, joined: np.ndarray) -> np.ndarray:
    """With the well that was read last, so that the outlook starts from the map's date."""
    others, places = np.setdiff1d(study.modelled, joined), study.wells[["lon", "lat"]]
    if not len(others):
        return others
    distances = ((places.iloc[others] - places.iloc[joined].mean()) ** 2).sum(axis=1, skipna=False)
    return np.r_[
        others[np.argsort(distances.to_numpy(), kind="stable")[:COMPANIONS]],
        others[study.latest[others].argmax()],
    ]
