"""The one future of a run: its outlook, under any weather and for any number of steps."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.errors import UnsupportedError
from gwlcore.evaluation.intervals import typical_changes
from gwlcore.evaluation.prospect import Z80, Anchor, Prospect
from gwlcore.evaluation.unscored import least_scale
from gwlcore.forcing.forcing import Forcing
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.models.response.model import Response
from gwlcore.models.response.state import forecast_share
from gwlcore.run.fitting.outlooks import known_scale, response_if_trained
from gwlcore.run.folder import Run
from gwlcore.run.storage.results import Results
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

EDIT_ERROR = 0.2
"""Relative spread of what a change of rain or temperature does to a level."""


class Future:
    """With no edits it is the stored outlook. Other weather adds the difference that `response` makes of it."""

    def __init__(
        self,
        study: Study,
        response: Response,
        results: Results,
        outlook: pd.DataFrame,
        steps: int,
        wells: np.ndarray,
    ) -> None:
        self.study, self.wells, self.horizon = study, np.sort(wells), response.options.horizon
        self.forcing = Forcing.outlook(study, max(steps, self.horizon))
        self._projection, self._widths = (
            response.projection(study, self.wells),
            results.calibration("unknown").widths,
        )
        self.responds = self._projection.responds
        """For each of the `wells`: whether its own record shows how it answers to weather."""
        self._leads = np.arange(1, self.horizon + 1)
        usual = self._projection.run(self.forcing, self._leads, self.wells)
        level, low, high = self._stored(outlook)
        known = known_scale(results, self.wells, typical_changes(study, self.wells, self.horizon))
        own = np.minimum(usual.since, self.horizon) - 1
        # Where an outlook has no row or no band, `response` answers by itself.
        scale = np.array([level - low, high - level]) / Z80
        self._anchor = Anchor.of(
            np.nan_to_num(pd.DataFrame(level - usual.level).ffill(axis=1).to_numpy()),
            np.where(np.isnan(scale), np.sqrt(usual.error + usual.weather), scale),
            known[:, np.arange(len(own))[:, None], own],
            usual.weather,
            usual.error,
            response.drawdown_.used[self.wells],
        )
        self._least = self._least_scale(self.wells, self._leads)

    def under(
        self, forcing: Forcing, leads: np.ndarray | None = None, wells: np.ndarray | None = None
    ) -> Prospect:
        """At rising `leads` after the map's date, from 1, and for some of the `wells`; by default, all of both."""
        leads = np.arange(1, forcing.steps + 1) if leads is None else np.asarray(leads)
        wells = self.wells if wells is None else np.asarray(wells)
        projected, rows = self._projection.run(forcing, leads, wells), np.searchsorted(self.wells, wells)
        share = forecast_share(leads, self.horizon, self.study.timeline)
        level, error, scale = self._anchor.rows(rows).applied(
            projected, np.tile(leads, (len(wells), 1)), share
        )
        if forcing.rain_pct != 100 or forcing.warming_c:
            unedited = self._projection.run(forcing.with_rain(100).with_warming(0), leads, wells)
            edit_error = EDIT_ERROR * (projected.level - unedited.level)
            error, scale = np.hypot(error, edit_error), np.hypot(scale, edit_error)
        least = (
            self._least[rows][:, leads - 1] if leads[-1] <= self.horizon else self._least_scale(wells, leads)
        )
        return Prospect(wells, leads, level, projected.members, error, np.maximum(scale, least), self._widths)

    def _least_scale(self, wells: np.ndarray, leads: np.ndarray) -> np.ndarray:
        study, dates = self.study, self.forcing.origin + leads
        blocks = chunks(wells, len(study.timeline))
        return np.concatenate(
            [least_scale(study, own, dates, dates - study.latest[own, None]) for own in blocks]
        )

    def _stored(self, outlook: pd.DataFrame) -> np.ndarray:
        """(3, wells, leads) the outlook's level and 80% band, by date."""
        stored = np.full((3, len(self.wells), self.horizon), np.nan)
        rows = self.study.wells.index[self.wells].get_indexer(outlook["well_id"])
        leads = self.forcing.dates[: self.horizon].get_indexer(outlook["date"])
        found = (rows >= 0) & (leads >= 0)
        stored[:, rows[found], leads[found]] = outlook[["level_m", "low80_m", "high80_m"]].to_numpy()[found].T
        return stored


def open_future(
    run: Run, steps: int | None = None, wells: np.ndarray | None = None, model: str = ENSEMBLE
) -> Future:
    """From the run's newest readings. `steps` is the length of `Future.forcing`, and `wells` are modelled rows."""
    if (response := response_if_trained(run)) is None:
        raise UnsupportedError(
            f"Other weather needs the model {RESPONSE}. Add it with gwl train --models {RESPONSE}."
        )
    study = run.modelled_study()
    outlook = run.outlook(model, columns=["well_id", "date", "level_m", "low80_m", "high80_m"])
    return Future(
        study, response, run.results(model), outlook, steps or 0, study.modelled if wells is None else wells
    )
