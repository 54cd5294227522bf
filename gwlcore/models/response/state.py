"""Wells at an origin, with all that they remember, and the levels that a `Forcing` gives from there.

Up to the horizon, a level is the `Correction`'s forecast. Past it, the last lead's regression carries on and
fades into the free-running simulation, which keeps a fading share of today's residual.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gwlcore.forcing.forcing import Forcing
from gwlcore.models.response.correction import LAGS, Correction, Terms, fullness
from gwlcore.models.response.members import Summary
from gwlcore.models.response.simulation import Simulation, timeline_waves
from gwlcore.models.response.stresses import Stores, stresses_ahead
from gwlcore.study.timeline import Timeline

HAND_OVER_DAYS = 180
"""At least: the hand-over also lasts as long as the horizon."""
UNREST_POWER, UNREST_DAYS = 0.45, 21
"""The error's variance follows this power of `State.unrest`, and twice that at leads well short of these days."""
STRETCH_STEPS = 26
"""Later steps are run so many at a time, which bounds the memory of a long run."""


@dataclass(frozen=True)
class State:
    """Arrays are (wells, origins, ...) unless they say otherwise, and levels are standardised."""

    terms: Terms
    simulation: Simulation
    correction: Correction
    gaps: np.ndarray
    """(wells,) steps from the last reading to the origin. Leads of the regression count from that reading."""
    level: np.ndarray
    simulated: np.ndarray
    residual: np.ndarray
    unrest: np.ndarray
    """The residual's changes lately, over their usual size."""
    known: np.ndarray
    """(wells, origins, horizon) the change that the regression foresees from the past alone."""
    since: np.ndarray
    """(wells, horizon, prompt stresses) in the steps up to the last origin, latest first."""
    snow: np.ndarray
    soil: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @property
    def horizon(self) -> int:
        return self.correction.past.shape[1]

    @classmethod
    def joined(cls, states: list[State]) -> State:
        names = (name for name, values in vars(states[0]).items() if isinstance(values, np.ndarray))
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(own, name) for own in states]) for name in names
        }
        simulation = Simulation.joined([own.simulation for own in states])
        return cls(
            states[0].terms, simulation, Correction.joined([own.correction for own in states]), **arrays
        )

    def rows(self, wells: np.ndarray) -> State:
        arrays = {
            name: values[wells] for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }
        return replace(
            self, simulation=self.simulation.rows(wells), correction=self.correction.rows(wells), **arrays
        )

    def run(self, forcing: Forcing, wells: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """(leads, wells, origins, members) changes since the last reading, at rising `leads` from 1.
        `wells` are this state's rows of the study."""
        timeline, shape = forcing.timeline, (*self.level.shape, forcing.members)
        stores = Stores(self.snow[..., None], np.ascontiguousarray(np.moveaxis(self.soil, -1, 0))[..., None])
        contents = np.concatenate([self.lower, self.upper], axis=-1).mT.repeat(forcing.members, -1)
        changes = []
        for steps in self._stretches(leads, timeline):
            wanted = leads[(leads > steps[0]) & (leads <= steps[-1] + 1)]
            stresses, stores = stresses_ahead(forcing, wells, steps, stores)
            stresses = self.simulation.standardised(stresses)
            by_member = stresses.reshape(*stresses.shape[:3], contents.shape[-1])
            storage, contents = self.simulation.storage(by_member, timeline, contents, wanted - 1 - steps[0])
            if len(wanted):
                dates = forcing.origins + wanted[:, None]
                simulated = self.simulation.level(storage.reshape(-1, *shape), timeline, dates)
                changes.append(self._changes(simulated, stresses, wanted, timeline_waves(timeline)[dates]))
        return np.concatenate(changes)

    def summary(self, changes: np.ndarray, forcing: Forcing, leads: np.ndarray) -> Summary:
        """Of what `run` gave: arrays of (leads, wells, origins)."""
        unknown = np.cumsum(forcing.unknown)[leads - 1]
        prior = self.weather_variance(np.broadcast_to(unknown, (len(self.gaps), len(leads))))
        return Summary.of(changes, forcing.counts, forcing.past[1], prior.T[..., None])

    def weather_variance(self, steps: np.ndarray) -> np.ndarray:
        """(wells, leads) from the fit: what so many (wells, leads) steps of unknown weather add."""
        lead = np.ceil(steps).astype(int).clip(1, self.horizon)
        fitted = np.take_along_axis(self.correction.weather_variance, lead - 1, axis=1)
        return np.minimum(
            fitted * steps / lead, np.maximum(fitted, self.simulation.weather_variance[:, None])
        )

    def error_variance(self, leads: np.ndarray) -> np.ndarray:
        """(wells, origins, leads) of the model's own error, with the weather known."""
        since, timeline = self.gaps[:, None] + leads, self.terms.timeline
        fitted = np.take_along_axis(self.correction.variance, np.minimum(since, self.horizon) - 1, axis=1)
        free, at_horizon = (
            self.simulation.error(steps / timeline.per_year, timeline)
            for steps in (np.maximum(since, self.horizon), np.full(since.shape, self.horizon))
        )
        # A restless spell says most about the next few weeks.
        lasting = np.exp(-np.minimum(since, self.horizon) * timeline.step_days / UNREST_DAYS)
        unrest = self.unrest[..., None] ** (UNREST_POWER * (1 + lasting))[:, None]
        return fitted[:, None] * unrest + (free - at_horizon)[:, None]

    def _stretches(self, leads: np.ndarray, timeline: Timeline) -> list[np.ndarray]:
        """The steps up to the last lead. The first stretch holds every lead that the regression has a say in."""
        near = leads[leads < self.horizon + hand_over_steps(self.horizon, timeline)].max(initial=0)
        return np.split(np.arange(leads[-1]), range(near or STRETCH_STEPS, leads[-1], STRETCH_STEPS))

    def _changes(
        self, simulated: np.ndarray, stresses: np.ndarray, leads: np.ndarray, waves: np.ndarray
    ) -> np.ndarray:
        since, timeline = self.gaps + leads[:, None], self.terms.timeline
        kept = forecast_share(since, self.horizon, timeline)[..., None]
        lasting = (self.simulation.lasting ** (since / timeline.per_year))[..., None]
        gain, constant = 1 - kept, (1 - kept) * (lasting * self.residual - self.level)
        if not kept.any():
            return simulated + constant[..., None].astype(np.float32)
        lead, wells = np.minimum(since, self.horizon), np.arange(len(self.gaps))
        fitted = self.correction.rows((wells, lead - 1))
        full = fullness(self.level)
        own_gain = fitted.gains[..., :1] * (1 - full) + fitted.gains[..., 1:] * full
        known = self.known[wells, :, lead - 1] + fitted.waves @ waves.mT
        # Lags count back from each lead's date: first the steps ahead, then those since the last reading.
        lags = np.hstack(
            [leads[:, None] - 1 - np.arange(len(stresses)), leads[:, None] + np.arange(self.horizon)]
        )
        bins = np.searchsorted(LAGS, lags.clip(0), "right") - 1
        taps = fitted.lagged[np.arange(len(leads))[:, None], wells[:, None, None], bins]
        taps *= (((lags >= 0) & (lags < lead.T[..., None])) * kept.swapaxes(0, 1))[..., None]
        constant = constant + kept * (known - own_gain * self.simulated)
        constant += np.einsum("wljs,wjs->lw", taps[:, :, len(stresses) :], self.since)[..., None]
        changes = simulated * (gain + kept * own_gain)[..., None].astype(np.float32)
        changes += constant[..., None].astype(np.float32)
        width = len(stresses) * len(self.terms.prompt)
        prompt = (
            stresses[:, self.terms.prompt].reshape(width, len(wells), simulated[0, 0].size).swapaxes(0, 1)
        )
        lagged = taps[:, :, : len(stresses)].reshape(len(wells), len(leads), width) @ prompt
        return np.add(changes, lagged.swapaxes(0, 1).reshape(changes.shape), out=changes)


def hand_over_steps(horizon: int, timeline: Timeline) -> int:
    return max(horizon, timeline.steps(HAND_OVER_DAYS))


def forecast_share(leads: np.ndarray, horizon: int, timeline: Timeline) -> np.ndarray:
    """1 up to the horizon, and then smoothly down to 0: how much of a level is forecast, and not simulated."""
    past = np.clip((leads - horizon) / hand_over_steps(horizon, timeline), 0, 1)
    return (1 + np.cos(np.pi * past)) / 2
