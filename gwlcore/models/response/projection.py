"""Wells as they stand on the map's date, ready for any weather and any number of steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gwlcore.files.arrays import Arrays
from gwlcore.forcing.forcing import Forcing, map_step
from gwlcore.models.response.correction import Terms
from gwlcore.models.response.state import State, forecast_share
from gwlcore.models.response.stresses import stresses_of
from gwlcore.models.response.weather import WeatherResponse
from gwlcore.parallel import threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

RECOVERY_ERROR = 0.25
"""Relative spread of what pumping has still to do to a level past the horizon."""
_STATES = ("read.", "carried.")


@dataclass(frozen=True)
class Projected:
    """Levels in metres and variances in m², as (wells, leads) unless they say otherwise."""

    level: np.ndarray
    members: np.ndarray
    """(wells, members, leads) each member's level less `level`."""
    weather: np.ndarray
    """(2, wells, leads) variance from the weather that is not known, below and above the level."""
    error: np.ndarray
    """Variance of the model's own error."""
    since: np.ndarray
    """Steps since the well's last reading."""
    forecast_share: np.ndarray
    """As `state.forecast_share`."""

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Projected:
        cells = rows[:, None], columns
        others = {name: values[..., *cells] for name, values in vars(self).items() if name != "members"}
        return Projected(members=self.members.swapaxes(1, 2)[cells].swapaxes(1, 2), **others)


class Projection:
    """Recorded weather and pumping have brought each of the `wells` from its last reading to the map's date."""

    def __init__(
        self,
        model: WeatherResponse,
        study: Study,
        wells: np.ndarray,
        kept: Arrays | None = None,
        pumping_part: np.ndarray | None = None,
    ) -> None:
        """`wells` are rising rows of the study. `kept` is what `arrays` gave, and saves going through the record.
        `pumping_part` is the (steps, study's wells) effect of pumping, as far as any run will go."""
        self.model, self.study, self.wells, self.origin = model, study, wells, map_step(study)
        self.at_readings, self._state = self._restored(kept) if kept else self._from_record()
        self._unrecorded = _unrecorded_steps(study, wells, self.origin)
        self._pumping_part, self._ahead = pumping_part, dict[int, Study]()

    def arrays(self) -> Arrays:
        """All that the wells' states hold beyond the model."""
        return {
            f"{prefix}{name}": values
            for prefix, state in zip(_STATES, (self.at_readings, self._state), strict=True)
            for name, values in vars(state).items()
            if isinstance(values, np.ndarray)
        }

    @property
    def responds(self) -> np.ndarray:
        """(wells,) whether the well's own record shows how it answers to weather."""
        fitted, weather = self._state.simulation, [stress.raises for stress in stresses_of(self.study)]
        felt = (fitted.weights > 0).any(axis=(1, 2)) & np.isfinite(fitted.stress_deviation)
        return self.model.own[self.wells] & felt[:, weather].any(axis=1)

    def run(self, forcing: Forcing, leads: np.ndarray, wells: np.ndarray) -> Projected:
        """At rising `leads` after the map's date, from 1, for any of this projection's wells."""
        places, shape = np.searchsorted(self.wells, wells), (len(wells), len(leads))
        level, error, since = np.empty(shape), np.empty(shape), np.empty(shape, int)
        members = np.empty((len(wells), forcing.members, len(leads)), np.float32)
        weather, horizon = np.empty((2, *shape)), self._state.horizon

        def fill(rows: np.ndarray) -> None:
            state = self._state.rows(places[rows])
            changes = state.run(forcing, wells[rows], leads)
            summary, size = state.summary(changes, forcing, leads), state.simulation.deviation[:, None]
            level[rows] = state.simulation.mean[:, None] + size * (state.level + summary.level[..., 0].T)
            members[rows] = size[..., None] * (changes - summary.level[..., None])[:, :, 0].transpose(1, 2, 0)
            sides = np.array([summary.below[..., 0].T, summary.above[..., 0].T])
            weather[:, rows] = size**2 * (sides + self._gap_variance(state, places[rows], leads))
            error[rows] = size**2 * state.error_variance(leads)[:, 0]
            since[rows] = state.gaps[:, None] + leads

        values = 4 * forcing.members * min(leads[-1], 3 * horizon) + len(self.study.timeline)
        list(threaded(fill, chunks(np.arange(len(wells)), values)))
        pumped, drift = self._pumped(
            wells, leads, horizon if leads[-1] <= horizon else max(forcing.steps, leads[-1])
        )
        error += (RECOVERY_ERROR * drift * (1 - forecast_share(leads, horizon, self.study.timeline))) ** 2
        share = forecast_share(since, horizon, self.study.timeline)
        return Projected(level + pumped, members, weather, error, since, share)

    def _from_record(self) -> tuple[State, State]:
        """The states at each well's last reading, and on the map's date."""
        read, own, carried = self.study.latest[self.wells, None], [], []
        for rows, history in self.model.histories(self.study, self.wells):
            own.append(history.state(self.model.correction.rows(self.wells[rows]), read[rows]))
            carried.append(history.carried(own[-1], read[rows], self.origin))
        return State.joined(own), State.joined(carried)

    def _restored(self, kept: Arrays) -> tuple[State, State]:
        terms = Terms(self.study.timeline, stresses_of(self.study))
        simulation, correction = (
            self.model.simulation.rows(self.wells),
            self.model.correction.rows(self.wells),
        )

        def state(prefix: str) -> State:
            arrays = {name.removeprefix(prefix): kept[name] for name in kept if name.startswith(prefix)}
            return State(terms, simulation, correction, **arrays)

        return state(_STATES[0]), state(_STATES[1])

    def _gap_variance(self, state: State, places: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """What is left, at each lead, of the unrecorded weather between the last reading and the map's date."""
        ahead = np.broadcast_to(leads, (len(places), len(leads)))
        return state.weather_variance(ahead + self._unrecorded[places, None]) - state.weather_variance(ahead)

    def _pumped(self, wells: np.ndarray, leads: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """(wells, leads) effect of pumping, and how far its mean has moved since the map's date."""
        if self.study.pumping is None:
            return (none := np.zeros((len(wells), len(leads)))), none
        if self._pumping_part is not None:
            effect = self._pumping_part[self.origin : self.origin + steps + 1, wells].T.astype(float)
        else:
            if steps not in self._ahead:
                self._ahead = {
                    steps: self.study.resized(max(self.origin + steps + 1, len(self.study.timeline)))
                }
            effect = self.model.pumped(self._ahead[steps], wells)[:, self.origin :]
        year = min(self.study.timeline.per_year, effect.shape[1] - 1)
        sums = np.cumsum(effect, axis=1)
        means = (sums[:, np.maximum(leads, year)] - sums[:, np.maximum(leads - year, 0)]) / year
        return effect[:, leads], means - (sums[:, [year]] - sums[:, :1]) / year


def _unrecorded_steps(study: Study, wells: np.ndarray, origin: int) -> np.ndarray:
    """(wells,) how many steps after each one's last reading have only normal weather."""
    if not (stresses := stresses_of(study)):
        return np.zeros(len(wells), int)
    first, filled = int(study.latest[wells].min()) + 1, study.drivers[stresses[0].driver].filled
    filled = filled[wells if len(filled) > 1 else 0 * wells, first : origin + 1]
    return (filled & (np.arange(first, origin + 1) > study.latest[wells, None])).sum(axis=1)
