"""The levels of a tile as a function of each well's unknowns, with the derivatives that a fit needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gwlcore.hydrology.drawdown.causes import CALENDAR, Cause, calendar
from gwlcore.hydrology.drawdown.compaction import Yielding, lifts_and_slopes
from gwlcore.hydrology.drawdown.kernel import PARAMETERS, SHARED, YEAR_DAYS, elastic_days, parameter_names
from gwlcore.hydrology.drawdown.pooling import FIELD_TERMS
from gwlcore.hydrology.drawdown.priors import COMPACTING, CONFINED, EARLIER, UNCONFINED, Prior
from gwlcore.hydrology.drawdown.sample import Lagged, Sample

SLOWEST_DAYS = 5 * YEAR_DAYS
"""The slowest response time that is believed of a confined aquifer whose yearly pumping never varied."""
NUDGE = 1e-5
ALL_LEAKS = 0.15
"""The `across_gain` at which all that is pumped from below comes from the water table in the end. It is above
zero by what `across_offset` takes from the cone."""
NO_AQUITARD = -10.0
"""As a logarithm of storage."""


@dataclass(frozen=True)
class LevelModel:
    """`values` are (wells, unknowns): first those of `priors`, and then a weight for each other cause."""

    sample: Sample
    compacts: bool = False
    given: dict[str, float] = field(default_factory=dict)
    """Parameters that are not fitted, since the aquifer above or below the wells has shown them."""
    field_terms: int = FIELD_TERMS
    """How many smooth patterns each unknown may follow across the tile."""
    _latest: dict[bytes, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """Of the unknowns on which levels depend in a curved way."""
        priors = UNCONFINED if self.sample.water_table else COMPACTING if self.compacts else CONFINED
        absent = {*PARAMETERS} - {*parameter_names(self.sample.rings)} | {*self.given}
        return {name: prior for name, prior in priors.items() if name not in absent} | EARLIER

    def columns(self, unknowns: Iterable[str | Cause]) -> np.ndarray:
        order = [*self.priors, *self.sample.causes]
        return np.array([order.index(unknown) for unknown in unknowns])

    def named(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.priors, values.T, strict=False))

    def weights(self, values: np.ndarray) -> np.ndarray:
        return values[:, len(self.priors) :]

    def earlier(self, values: np.ndarray) -> np.ndarray:
        """(wells, periods) multiple of the first recorded year's pumping that went before it."""
        return np.exp(values[:, self.columns(EARLIER)].cumsum(axis=1))

    def parameters(self, values: np.ndarray) -> np.ndarray:
        """(wells, parameters) for `kernel.responses`."""
        own = {name: np.full(len(values), value) for name, value in (PARAMETERS | self.given).items()}
        own |= self.named(values)
        if self.sample.water_table:
            time = own["response_time"]
            own["gain"] = own["gain"] - np.log1p(YEAR_DAYS / np.exp(time))
            own["leakage_factor"] = (own["diffusivity"] + time) / 2
            own["aquitard_storage"] = np.full(len(values), NO_AQUITARD)
            # Pumping from below reaches the water table as leakage, which it answers like any other loss.
            own["across_delay"], own["across_gain"] = time, np.full(len(values), ALL_LEAKS)
        else:
            own |= self._settling(own)
            own |= {across: own[name] for across, name in SHARED.items()}
        return np.column_stack([own[name] for name in parameter_names(self.sample.rings)])

    def _settling(self, own: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """A confined aquifer's parameters, with the leakage that settles its response in about `SLOWEST_DAYS` as far
        as the record cannot show a slower one. Leakage hardly changes the first months, which the record does show.

        A prior would not do. Slow storage can mend small faults in those months, and many readings outweigh any prior.
        """
        rate = self.sample.unproven / SLOWEST_DAYS
        time, storage, drains = (
            np.exp(own[name]) for name in ("response_time", "aquitard_storage", "aquitard_time")
        )
        more = np.log1p(rate * time * (1 + storage / np.sqrt(1 + drains / SLOWEST_DAYS)))
        settled = {
            "response_time": own["response_time"] - more,
            "leakage_factor": own["leakage_factor"] - more / 2,
        }
        if "across_delay" in self.priors:
            more = np.log1p(rate * np.exp(own["across_delay"]))
            settled |= {name: own[name] - more for name in ("across_gain", "across_delay")}
        return settled

    def clay(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """By the names of `Clay`, with the best `ratio` alone."""
        own = self.named(values)
        return {
            "ratio": np.exp(own["inelastic_ratio"]),
            "response_days": elastic_days(self.parameters(values)),
            "delay_days": np.exp(own["clay_delay"]),
            "first_lift": own["first_lift"] * self.sample.size,
            "margin": own["margin"] * self.sample.size,
        }

    def slopes(self, function: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
        """(wells, curved unknowns, outputs) derivatives of a cheap function of the unknowns."""
        nudges = NUDGE * np.eye(len(self.priors), values.shape[1])
        both = function(
            np.concatenate([values + nudges[:, None], values - nudges[:, None]]).reshape(-1, values.shape[1])
        )
        above, below = both.reshape(2, len(nudges), len(values), -1)
        return (above - below).swapaxes(0, 1) / (2 * NUDGE)

    def effects(self, values: np.ndarray) -> np.ndarray:
        """(wells, 1 + unknowns, readings) effect of pumping, and its derivatives."""
        # Each round of a fit starts from the values at which the one before it ended.
        if (key := values.tobytes()) not in self._latest:
            self._latest.clear()
            self._latest[key] = self._effects(values)
        return self._latest[key]

    def pumped(self, values: np.ndarray) -> np.ndarray:
        """(wells, readings) effect of pumping about its mean."""
        effect = self.effects(values)[:, 0]
        return effect - effect.mean(axis=-1, where=self.sample.read, keepdims=True)

    def linearised(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(wells, readings) residuals, and the (wells, unknowns, readings) Jacobian of the level."""
        sample, effects, weights = self.sample, self.effects(values), self.weights(values)
        effects = effects - effects.mean(axis=-1, where=sample.read[:, None], keepdims=True)
        jacobian, others = effects[:, 1:], sample.others
        if sample.water_table:
            # Recharge drains away as pumping's effect does, so the recession after rain tells the response time.
            inflows, by_time = sample.inflows_at(self.named(values)["response_time"])
            others = np.concatenate([others[:, : -inflows.shape[1]], inflows], axis=1)
            jacobian[:, self.columns(["response_time"])[0]] += np.vecmat(
                weights[:, -inflows.shape[1] :], by_time
            )
        jacobian[:, len(self.priors) :] += others
        return (sample.levels - effects[:, 0] - np.vecmat(weights, others)) * sample.read, jacobian

    def _effects(self, values: np.ndarray) -> np.ndarray:
        sample = self.sample
        kernels, chain = sample.kernels(self.parameters(values)), self.slopes(self.parameters, values)
        derivatives = chain.astype(np.float32) @ kernels.reshape(*kernels.shape[:2], -1)
        kernels = np.concatenate(
            [kernels[:, :1], derivatives.reshape(len(values), -1, *kernels.shape[2:])], axis=1
        )
        if not self.compacts:
            return self._elastic(values, kernels, sample.at_readings)
        at_knots = self._elastic(values, kernels, sample.at_knots)
        lifts = self._lifts(values, at_knots.copy())
        if sample.knots[1] == sample.timeline.step_days:
            return sample.from_knots(at_knots + lifts)
        return self._elastic(values, kernels, sample.at_readings) + sample.from_knots(lifts)

    def _elastic(self, values: np.ndarray, kernels: np.ndarray, lagged: Lagged) -> np.ndarray:
        (recorded, before), earlier = lagged.drawdowns(kernels), self.earlier(values)
        effects = np.zeros((len(values), 1 + values.shape[1], recorded.shape[-1]))
        effects[:, : recorded.shape[1]] = -recorded - np.einsum("wk,wkpt->wpt", earlier, before)
        # Each period's ratio scales that period and all the older ones.
        by_ratio = np.triu(earlier[:, None].repeat(len(EARLIER), axis=1)) @ before[:, :, 0]
        effects[:, 1 + self.columns(EARLIER)] = -by_ratio
        return effects

    def _lifts(self, values: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """From the elastic effect at the knots, to which the background is added in place."""
        sample, columns = self.sample, self.columns(CALENDAR)
        knots, days = sample.knots
        background = calendar(sample.timeline, *sample.span)[:, knots]
        heads[:, 0] += values[:, columns] @ background
        heads[:, 1 + columns] += background

        def settings(values: np.ndarray) -> np.ndarray:
            clay = self.clay(values)
            step = Yielding.of(clay["ratio"], clay["response_days"], clay["delay_days"], days)
            return np.column_stack([clay["first_lift"], clay["margin"], *step])

        both = np.concatenate([settings(values)[:, None], self.slopes(settings, values)], axis=1)
        lift, margin, *step = np.moveaxis(np.pad(both, ((0, 0), (0, len(sample.causes)), (0, 0))), -1, 0)
        first_low = heads[:, 0, : round(YEAR_DAYS / days)].argmin(axis=1)
        lowest = heads[np.arange(len(heads)), :, first_low] + lift - margin
        return lifts_and_slopes(heads, lift, lowest, Yielding(*step))
