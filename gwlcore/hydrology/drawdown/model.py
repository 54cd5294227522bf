"""The pumping half of the `response` model: what pumping does to each well's level."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from gwlcore.files.arrays import save_arrays
from gwlcore.hydrology.drawdown.compaction import Clay
from gwlcore.hydrology.drawdown.evidence import SUGGESTIVE, chance_agreement, convincing
from gwlcore.hydrology.drawdown.fit import MEMBERS, TileFit, fit_tile
from gwlcore.hydrology.drawdown.history import EARLIER_YEARS, History
from gwlcore.hydrology.drawdown.kernel import (
    PARAMETERS,
    elastic_days,
    parameter_names,
    responses,
    step_responses,
)
from gwlcore.hydrology.drawdown.members import (
    FORM_ERROR,
    LASTING_DAYS,
    LASTING_ERROR,
    add_form_errors,
    normal_scores,
    unproven,
)
from gwlcore.hydrology.drawdown.rings import Gathering, Rings, choose_rings, gather
from gwlcore.hydrology.drawdown.sample import Sample, usable_readings
from gwlcore.hydrology.drawdown.tiles import sampled_tiles
from gwlcore.parallel import parallel_map, threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Pumping, Study
from gwlcore.study.timeline import Timeline

FILE = "drawdown.safetensors"
SHORTEST_YEARS = 2
WELLS_AT_ONCE = 32
TILES_FOR_CORES, TILES_FOR_PILOTS = 4, 16
"""From so many tiles on, they are fitted in a process per core, and a few wells of each choose its form."""
REASONS = (
    "",
    "The study has no pumping records.",
    f"Levels and pumping were recorded together for under {SHORTEST_YEARS} years, too short to tell what pumping does.",
    "Pumping hardly varies beyond its season and trend, so the record cannot tell what it does.",
    "The record cannot tell the effect of pumping from weather and trend.",
    "This well has too few readings from the years with recorded pumping.",
    "This well shows no response to the recorded pumping.",
)
"""Why a well gets no number. `Drawdown.status` indexes it."""
RESPONDS, NO_PUMPING, TOO_SHORT, STEADY, CANNOT_TELL, FEW_READINGS, NO_RESPONSE = range(len(REASONS))

Around = Callable[[np.ndarray], np.ndarray]
"""Gives the (wells, rings, steps) pumping per day around some wells."""


@dataclass(frozen=True)
class _Gathered:
    """What is kept for the latest pumping record, since forecasts ask for it block by block."""

    pumping: Pumping
    gathering: Gathering
    effects: dict[int, np.ndarray] = field(default_factory=dict)


@dataclass
class Drawdown:
    """Fitted responses, with a row for every well of the study."""

    status: np.ndarray
    used: np.ndarray
    """(wells,) whether the response counts in forecasts, which takes less evidence than a what-if."""
    rings: Rings
    parameters: np.ndarray
    """(wells, parameters) best values."""
    earlier: np.ndarray
    """(wells, periods) multiple of the first recorded year's pumping that went before it."""
    mean_effect: np.ndarray
    """(wells,) at the readings that were fitted."""
    departures: np.ndarray
    """(members, wells, parameters): the ensemble's parameter sets, less the best values."""
    clay: Clay
    water_table: np.ndarray
    """(wells,) whether the well was fitted as one."""
    _gathered: _Gathered | None = field(default=None, repr=False)

    @property
    def responds(self) -> np.ndarray:
        return self.status == RESPONDS

    @property
    def refusal(self) -> str:
        """Why no well gets a number, or "" if some do."""
        if self.responds.any():
            return ""
        return REASONS[min(self.status.min(), CANNOT_TELL)]

    def gathering(self, study: Study) -> Gathering:
        return self._for(study).gathering

    def _for(self, study: Study) -> _Gathered:
        assert study.pumping is not None
        gathered = self._gathered
        if gathered is None or gathered.pumping.pumps is not study.pumping.pumps:
            gathering = gather(study, study.pumping, self.rings.radii, self.rings.across)
            self._gathered = gathered = _Gathered(study.pumping, gathering)
        elif gathered.pumping is not study.pumping:
            self._gathered = gathered = _Gathered(study.pumping, gathered.gathering.refilled(study))
        return gathered

    def kernels(self, wells: np.ndarray, steps: int, step_days: float, slopes: bool = True) -> np.ndarray:
        """As `kernel.responses`, and zero for wells whose response is not used."""
        kernels = responses(self.parameters[wells], self.rings, steps, step_days, slopes)
        # Inverting the transform leaves ripples of about a millionth, which must not raise a level.
        return kernels * ((kernels[:, :1] > 0) & self.used[wells, None, None, None])

    def effect(self, study: Study, wells: np.ndarray) -> np.ndarray:
        """(wells, steps) metres by which pumping has changed the level: negative, or zero if it is not used."""
        if study.pumping is None or not self.used[wells].any():
            return np.zeros((len(wells), len(study.timeline)))
        gathered = self._for(study)
        new = np.array([well for well in wells if well not in gathered.effects], int)
        record = new, study.pumping.first, study.timeline
        effects = self.compacted(self.elastic_effect(gathered.gathering.around, *record), *record)
        gathered.effects.update(zip(new, effects, strict=True))
        return np.array([gathered.effects[well] for well in wells])

    def elastic_effect(self, around: Around, wells: np.ndarray, first: int, timeline: Timeline) -> np.ndarray:
        """As `effect`, if no clay compacted, of pumping that is already gathered and is recorded from step `first`."""

        def past(rows: np.ndarray, history: History, kernels: np.ndarray) -> np.ndarray:
            return history.drawdown(kernels, self.earlier[wells[rows]])

        effects = np.zeros((len(wells), len(timeline)))
        for rows, drawdown in self._by_block(past, around, wells, first, timeline):
            effects[rows] = -drawdown
        return effects

    def compacted(self, elastic: np.ndarray, wells: np.ndarray, first: int, timeline: Timeline) -> np.ndarray:
        """The (wells, steps) elastic effect, with what compaction adds to it in place."""
        if (soft := self._compacting(wells)).any():
            elastic[soft] += self.clay[wells[soft]].states(elastic[soft], timeline, first)[0]
        return elastic

    def forecast(self, study: Study, wells: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
        """(wells, origins, leads) effect, if pumping after each origin repeats the year before it."""
        timeline, effects = study.timeline, np.zeros((*origins.shape, horizon))
        if study.pumping is None or not self.used[wells].any():
            return effects
        around, first = self.gathering(study).around, study.pumping.first

        def ahead(rows: np.ndarray, history: History, kernels: np.ndarray) -> np.ndarray:
            return history.foreseen(
                kernels, self.earlier[wells[rows]], origins[rows], horizon, timeline.per_year
            )

        for rows, drawdown in self._by_block(ahead, around, wells, first, timeline):
            effects[rows] = -drawdown
        if (soft := self._compacting(wells)).any():
            elastic = self.elastic_effect(around, wells[soft], first, timeline)
            effects[soft] += self.clay[wells[soft]].foreseen(
                elastic, effects[soft], origins[soft], timeline, first
            )
        return effects

    def step_response(
        self, study: Study, wells: np.ndarray, days: np.ndarray, members: int = 16
    ) -> np.ndarray:
        """(wells, 1 + members, days) metres by which the level has changed so many days after all extraction rose
        for good by its own mean rate, with no compaction: the best fit, and then members of the what-if's ensemble.
        It is NaN for a well that gets no number."""
        changes = np.full((len(wells), 1 + members, len(days)), np.nan)
        numbered = np.flatnonzero(self.responds[wells])
        if not len(numbered):
            return changes
        gathering = self.gathering(study)
        scores, halfway = normal_scores(members)[:, None], np.sqrt(np.prod(LASTING_DAYS))
        for rows in chunks(
            numbered, len(self.rings.distances) * (len(study.timeline) + 200 * len(PARAMETERS))
        ):
            own = wells[rows]
            around = gathering.around(own)[..., gathering.first :]
            slopes = step_responses(
                self.parameters[own], self.rings, around.clip(0).mean(axis=-1), np.r_[days, halfway]
            )
            slopes, best, early = slopes[..., :-1], slopes[:, :1, :-1].clip(1e-12), slopes[:, :1, -1:]
            late_share = (1 - early / best).clip(0)
            lasting = self.lasting_errors(own, around, study.timeline)[:, None, None] * late_share
            # Members move the logarithm of the response, to first order.
            moved = self.departures[:members, own].swapaxes(0, 1) @ (slopes / best)
            moved += scores * np.hypot(FORM_ERROR, lasting)
            changes[rows] = -best * np.exp(np.pad(moved.clip(-2, 2), ((0, 0), (1, 0), (0, 0))))
        return changes

    def lasting_errors(self, wells: np.ndarray, around: np.ndarray, timeline: Timeline) -> np.ndarray:
        """(wells,) spread of the logarithm of a response's late part, for (wells, rings, steps) recorded pumping."""
        kernels = self.kernels(wells, timeline.per_year, timeline.step_days, slopes=False)[:, 0]
        in_a_year = kernels[..., :-1].sum(axis=-1)
        return LASTING_ERROR * unproven(np.vecmat(in_a_year, around), timeline.per_year)

    def _compacting(self, wells: np.ndarray) -> np.ndarray:
        return self.clay.compacts[wells] & self.used[wells]

    def _by_block(
        self,
        work: Callable[..., np.ndarray],
        around: Around,
        wells: np.ndarray,
        first: int,
        timeline: Timeline,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Positions in `wells` of a few whose response is used, and `work(positions, history, responses)`."""

        def block(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            history = History.of(around(wells[rows]), first, timeline.per_year)
            kernels = self.kernels(wells[rows], history.length, timeline.step_days, slopes=False)
            return rows, work(rows, history, kernels[:, 0])

        used = np.flatnonzero(self.used[wells])
        return threaded(block, [used[at : at + WELLS_AT_ONCE] for at in range(0, len(used), WELLS_AT_ONCE)])

    def save(self, folder: Path) -> None:
        arrays = {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}
        arrays |= {f"clay.{name}": values for name, values in vars(self.clay).items()}
        save_arrays(arrays | {"radii": self.rings.radii, "typical": self.rings.typical}, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Drawdown:
        arrays: dict[str, Any] = load_file(folder / FILE)
        radii, typical = arrays.pop("radii"), arrays.pop("typical")
        clay = Clay(*(arrays.pop(f"clay.{field.name}") for field in fields(Clay)))
        return cls(rings=Rings(radii, len(typical) > len(radii), typical), clay=clay, **arrays)


def fit_drawdown(
    study: Study, seed: int = 0, report: Callable[[float], None] = lambda share: None
) -> Drawdown:
    """Fit every well's response to pumping, where the record can tell it from weather and trend."""
    if study.pumping is None:
        return _unfitted(study, NO_PUMPING)
    read = usable_readings(study)
    steps = np.flatnonzero(read.any(axis=0))
    if not len(steps) or np.ptp(steps) + 1 < SHORTEST_YEARS * study.timeline.per_year:
        return _unfitted(study, TOO_SHORT)
    rings, gathering = choose_rings(study, study.pumping)
    if not rings.typical.any():
        return _unfitted(study, STEADY)
    fitted = _unfitted(study, FEW_READINGS, rings)
    fitted._gathered = _Gathered(study.pumping, gathering)
    count, tiles = sampled_tiles(study, read, rings, gathering)
    tasks = ((samples, seed, count >= TILES_FOR_PILOTS) for samples in tiles)
    for done, fits in enumerate(parallel_map(_tested_fits, tasks, cores=count >= TILES_FOR_CORES)):
        for wells, status, tile in fits:
            fitted.status[wells] = status
            if tile is None:
                continue
            fitted.used[wells], fitted.mean_effect[wells] = tile.responds, tile.mean_effect
            fitted.parameters[wells], fitted.earlier[wells] = tile.parameters, tile.earlier
            fitted.departures[:, wells], fitted.clay[wells] = tile.departures, tile.clay
            fitted.water_table[wells] = tile.water_table
            if status == RESPONDS:
                fitted.status[wells] = np.where(tile.responds, RESPONDS, NO_RESPONSE)
        report((done + 1) / count)
    add_form_errors(fitted.departures, fitted.water_table, fitted.clay.compacts, seed)
    return fitted


def _tested_fits(
    samples: list[Sample], seed: int, piloted: bool
) -> list[tuple[np.ndarray, int, TileFit | None]]:
    """For a tile's water table and for its other wells: the wells, their status as a whole, and their fit."""
    chances = np.array([chance_agreement(sample) for sample in samples])
    statuses = np.select([convincing(chances), np.isnan(chances)], [RESPONDS, STEADY], CANNOT_TELL)
    worth = [sample for sample, chance in zip(samples, chances, strict=True) if chance < SUGGESTIVE]
    fits = iter(fit_tile(worth, seed, piloted) if worth else [])
    return [
        (sample.wells, int(status), next(fits) if chance < SUGGESTIVE else None)
        for sample, chance, status in zip(samples, chances, statuses, strict=True)
    ]


def _unfitted(study: Study, status: int, rings: Rings | None = None) -> Drawdown:
    wells, members = len(study.wells), MEMBERS if rings else 0
    rings = rings or Rings(np.ones(1), False, np.ones(1))
    centres = np.tile([PARAMETERS[name] for name in parameter_names(rings)], (wells, 1))
    return Drawdown(
        status=np.full(wells, status, np.int8),
        used=np.zeros(wells, bool),
        rings=rings,
        parameters=centres,
        earlier=np.ones((wells, len(EARLIER_YEARS))),
        mean_effect=np.zeros(wells),
        departures=np.zeros((members, *centres.shape), np.float32),
        clay=Clay.unseen(np.zeros(wells), elastic_days(centres)),
        water_table=np.zeros(wells, bool),
    )
