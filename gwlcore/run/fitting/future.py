"""The one future of a run: its outlook, under any weather and for any number of steps."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.errors import UnsupportedError
from gwlcore.evaluation.prospect import Z80, Anchor, Prospect
from gwlcore.forcing.forcing import Forcing
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.models.response.state import forecast_share
from gwlcore.run.fitting.outlooks import known_scale
from gwlcore.run.folder import Run
from gwlcore.run.storage.baseline import Start, outlook_forcing
from gwlcore.run.storage.cache import Pinned


class Future:
    """From the run's newest readings. With no edits it is the model's stored outlook, and other weather adds the
    difference that `response` makes of it."""

    def __init__(self, run: Run, model: str = ENSEMBLE) -> None:
        if RESPONSE not in run.models():
            raise UnsupportedError(
                f"Other weather needs the model {RESPONSE}. Add it with gwl train --models {RESPONSE}."
            )
        self._pinned, self.model, self.start = Pinned(run), model, Start(run)
        self.study, self.horizon = self.start.study, run.settings.horizon
        self._results = run.results(model)
        self._widths = self._results.calibration("unknown").widths

    def under(
        self, forcing: Forcing, leads: np.ndarray | None = None, wells: np.ndarray | None = None
    ) -> Prospect:
        """At rising `leads` after the map's date, from 1, and for some modelled wells; by default, all of both."""
        leads = np.arange(1, forcing.steps + 1) if leads is None else leads
        wells = self.study.modelled if wells is None else wells
        rows = self.study.modelled.searchsorted(wells)
        projected = self.start.projected(forcing, rows, leads)
        level, error, scale = self._anchor.rows(rows).applied(
            projected,
            np.tile(leads, (len(wells), 1)),
            forecast_share(leads, self.horizon, self.study.timeline),
        )
        scale = np.maximum(scale, self.start.least_scale(rows, leads))
        return Prospect(wells, leads, level, projected.members, error, scale, self._widths)

    @cached_property
    def _anchor(self) -> Anchor:
        wells, forcing = self.study.modelled, outlook_forcing(self.study, self.horizon)
        rows = np.arange(len(wells))
        usual = self.start.projected(forcing, rows, np.arange(1, self.horizon + 1))
        level, low, high = self._outlook(forcing.dates[: self.horizon])
        known = known_scale(self._results, wells, self.start.typical)
        # Where an outlook has no row or no band, `response` answers by itself.
        scale = np.array([level - low, high - level]) / Z80
        return Anchor.of(
            np.nan_to_num(pd.DataFrame(level - usual.level).ffill(axis=1).to_numpy()),
            np.where(np.isnan(scale), np.sqrt(usual.error + usual.weather), scale),
            known[:, rows[:, None], np.minimum(usual.since, self.horizon) - 1],
            usual.weather,
            usual.error,
            self.start.pumped,
        )

    def _outlook(self, dates: pd.DatetimeIndex) -> np.ndarray:
        """(3, modelled wells, dates) the stored outlook's level and 80% band."""
        levels = ["level_m", "low80_m", "high80_m"]
        outlook = self._pinned.run.outlook(self.model, columns=["well_id", "date", *levels])
        wells, (codes, names) = self.study.wells.index[self.study.modelled], pd.factorize(outlook["well_id"])
        rows, columns = wells.get_indexer(names)[codes], dates.get_indexer(outlook["date"])
        stored, found = np.full((3, len(wells), len(dates)), np.nan), (rows >= 0) & (columns >= 0)
        stored[:, rows[found], columns[found]] = outlook[levels].to_numpy()[found].T
        return stored
