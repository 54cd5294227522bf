"""What every question about the future starts from, cached for the newest readings."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from gwlcore.evaluation.intervals import typical_changes
from gwlcore.evaluation.status import Reference
from gwlcore.evaluation.unscored import least_scale
from gwlcore.files.arrays import Arrays
from gwlcore.forcing.forcing import Forcing, map_step
from gwlcore.forcing.record import RAIN
from gwlcore.models.registry import RESPONSE
from gwlcore.models.response.projection import Projected, Projection
from gwlcore.models.response.weather import WeatherResponse
from gwlcore.run.folder import Run
from gwlcore.run.storage.cache import Pinned, array_cache, fields_of, restored
from gwlcore.run.storage.diagnostics import trained_response
from gwlcore.run.storage.whatif import stored_whatif
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

FIRST_RAIN_PCT = 80
"""Where the rain slider starts. Without pumping, the what-if opens on it, so that answer is stored too."""


class Start:
    """The modelled wells on the map's date, and their first year under the outlook's weather.

    Arrays have a row per modelled well. Only that year's files are read until other weather is asked for.
    """

    def __init__(self, run: Run) -> None:
        self._pinned, self.study = Pinned(run), run.modelled_study()

    @cached_property
    def projection(self) -> Projection:
        return _projection(self._pinned.run, self._arrays)

    @property
    def responds(self) -> np.ndarray:
        """As `Projection.responds`."""
        return self._arrays["responds"]

    @property
    def pumped(self) -> np.ndarray:
        """Whether pumping moves the well."""
        return self._arrays["pumped"]

    @property
    def typical(self) -> np.ndarray:
        """The `typical_changes` up to the horizon."""
        return self._arrays["typical"]

    def reference(self, rows: np.ndarray) -> Reference:
        every = restored(Reference, self._arrays)
        return Reference(every.limits[rows], every.years[rows])

    def least_scale(self, rows: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """(rows, leads) as `unscored.least_scale`."""
        if leads[-1] <= self._steps:
            return self._arrays["least"][rows[:, None], leads - 1]
        return _least_scale(self.study, self.study.modelled[rows], leads)

    def projected(self, forcing: Forcing, rows: np.ndarray, leads: np.ndarray) -> Projected:
        """As `Projection.run`, which is spared where its answer is stored."""
        if leads[-1] <= self._steps and forcing.with_rain(100).is_outlook:
            if forcing.rain_pct == 100:
                return restored(Projected, self._arrays).at(rows, leads - 1)
            if forcing.rain_pct == FIRST_RAIN_PCT and opens_on_rain(self.study):
                return self._drier.at(rows, leads - 1)
        return self.projection.run(forcing, leads, self.study.modelled[rows])

    @cached_property
    def _arrays(self) -> Arrays:
        return START.arrays(self._pinned.run)

    @cached_property
    def _drier(self) -> Projected:
        return restored(Projected, DRIER.arrays(self._pinned.run))

    @property
    def _steps(self) -> int:
        return self._arrays["least"].shape[1]


def outlook_forcing(study: Study, horizon: int, years: int = 1) -> Forcing:
    """To so many years past the record, and for a year and the horizon at least."""
    timeline = study.timeline
    return Forcing.outlook(
        study, max(len(timeline) + max(years, 1) * timeline.per_year - 1 - map_step(study), horizon)
    )


def opens_on_rain(study: Study) -> bool:
    return study.pumping is None and RAIN in study.drivers


def weather_response(run: Run) -> WeatherResponse:
    """With the effect of pumping read from the what-if's cache, and not worked out again."""
    weather, part = trained_response(run).weather_, _pumping_part(run)
    if part is None:
        return weather
    return replace(weather, pumped=lambda study, wells: part[: len(study.timeline), wells].T)


def _pumping_part(run: Run) -> np.ndarray | None:
    return stored_whatif(run)[1].pumping_part if run.study.pumping else None


def _projection(run: Run, kept: Arrays | None = None) -> Projection:
    study = run.modelled_study()
    return Projection(weather_response(run), study, study.modelled, kept, _pumping_part(run))


def _start(run: Run) -> Arrays:
    study, projection, horizon = run.modelled_study(), _projection(run), run.settings.horizon
    forcing, wells = outlook_forcing(study, horizon), study.modelled
    leads = np.arange(1, forcing.steps + 1)
    references = [Reference.of(study, part) for part in chunks(wells, len(study.timeline))]
    reference = Reference(
        *map(np.concatenate, zip(*((one.limits, one.years) for one in references), strict=True))
    )
    return {
        **projection.arrays(),
        **fields_of(projection.run(forcing, leads, wells)),
        **fields_of(reference),
        "responds": projection.responds,
        "pumped": trained_response(run).drawdown_.used[wells],
        "typical": typical_changes(study, wells, horizon),
        "least": _least_scale(study, wells, leads),
    }


def _drier(run: Run) -> Arrays:
    start = Start(run)
    forcing = outlook_forcing(start.study, run.settings.horizon).with_rain(FIRST_RAIN_PCT)
    return fields_of(start.projection.run(forcing, np.arange(1, forcing.steps + 1), start.study.modelled))


def _least_scale(study: Study, wells: np.ndarray, leads: np.ndarray) -> np.ndarray:
    dates, blocks = map_step(study) + leads, chunks(wells, len(study.timeline))
    return np.concatenate([least_scale(study, own, dates, dates - study.latest[own, None]) for own in blocks])


START, DRIER = array_cache("start", _start, (RESPONSE,)), array_cache("drier", _drier, (RESPONSE,))
