"""Fit the weather half of `response` for all wells: a sample first, which gives the network's priors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial import KDTree

from gwlcore.forcing.record import RAIN
from gwlcore.models.response.correction import Correction, Terms
from gwlcore.models.response.correction_fit import (
    FEWEST_CHANGES,
    Lead,
    fit_correction,
    gather_evidence,
    network_priors,
)
from gwlcore.models.response.pooling import Prior
from gwlcore.models.response.simulation import BENDS, LARGEST_STRESS, Simulation, time_scales
from gwlcore.models.response.simulation_fit import Design, first_weights, fit_simulation
from gwlcore.models.response.stresses import recorded_stresses, stresses_of
from gwlcore.parallel import parallel_map
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.chunks import SMALLEST_DEVIATION, chunks, mean_and_deviation
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

PRIOR_REGRESSIONS = 1440
"""Wells times leads that the network's priors are estimated from."""
PRIOR_WELLS, PRIOR_SHARE = 24, 0.7
"""A simulation's weights are drawn towards this share of their mean over so many wells."""
WELLS_FOR_CORES = 400
DONORS = 5
"""A well without a record of its own responds like the mean of so many nearest wells."""

Pumped = Callable[[Study, np.ndarray], np.ndarray]
"""Gives the (wells, steps) effect of pumping, in metres."""


@dataclass(frozen=True)
class Block:
    """All that is needed to fit some wells, here or on another computer."""

    terms: Terms
    horizon: int
    observed: np.ndarray
    levels: np.ndarray
    """Like `observed`: (wells, steps), standardised, without the effect of pumping."""
    pumped: np.ndarray
    """That effect, on the same scale."""
    stresses: np.ndarray
    """(wells, stresses, steps), standardised."""
    scaling: dict[str, np.ndarray]

    @classmethod
    def of(cls, study: Study, wells: np.ndarray, horizon: int, pumped: Pumped) -> Block:
        effect = pumped(study, wells)
        observed, levels = study.observed[wells] - effect, study.levels[wells] - effect
        mean, deviation = (part[:, None] for part in mean_and_deviation(observed))
        stresses, scaling = _scaled_stresses(study, wells)
        return cls(
            Terms(study.timeline, stresses_of(study)),
            horizon,
            (_with_recorded_weather(study, wells, observed) - mean) / deviation,
            (levels - mean) / deviation,
            effect / deviation,
            stresses,
            scaling | {"mean": mean[:, 0], "deviation": deviation[:, 0]},
        )

    def design(self, number: int) -> Design:
        raises = np.array([stress.raises for stress in self.terms.stresses], bool)
        return Design.of(
            self.terms.timeline, self.observed[number], self.pumped[number], self.stresses[number], raises
        )


def fit_wells(
    study: Study, horizon: int, pumped: Pumped, report: Callable[[float], None]
) -> tuple[Simulation, Correction, np.ndarray]:
    """With a row for every well of the study, and which wells have a fit of their own."""
    own = np.isfinite(study.observed).sum(axis=1) > FEWEST_CHANGES
    own &= study.wells["excluded"].to_numpy() == ""
    if not len(wells := np.flatnonzero(own)):
        return _unfitted(study, horizon)
    sample = wells[:: -(-len(wells) // max(PRIOR_REGRESSIONS // horizon, 8))]
    block = Block.of(study, sample, horizon, pumped)
    few = range(0, len(sample), -(-len(sample) // PRIOR_WELLS))
    # One well is no network, and must not vouch for itself.
    prior_weights = PRIOR_SHARE * np.mean([first_weights(block.design(number)) for number in few], axis=0)
    prior_weights *= 1 - 1 / len(few)
    simulated, evidence = _simulation_and_evidence(block, prior_weights)
    priors = network_priors(block.terms, horizon, evidence)
    corrected = fit_correction(block.terms, evidence, priors)
    simulation, correction = simulated.blank(len(own)), corrected.blank(len(own))
    simulation.put(sample, simulated)
    correction.put(sample, corrected)

    others = chunks(np.setdiff1d(wells, sample), 8 * len(study.timeline))
    tasks = ((Block.of(study, rows, horizon, pumped), prior_weights, priors) for rows in others)
    for number, fitted in enumerate(parallel_map(_fit_block, tasks, cores=len(wells) > WELLS_FOR_CORES)):
        simulation.put(others[number], fitted[0])
        correction.put(others[number], fitted[1])
        report((number + 1) / len(others))
    _fill_variances(simulation, correction)
    for rows in chunks(np.flatnonzero(~own), 8 * len(study.timeline)):
        borrowed = _borrowed(study, rows, _donors(study, rows, wells), simulation, correction)
        simulation.put(rows, borrowed[0])
        correction.put(rows, borrowed[1])
    return simulation, correction, own


def _unfitted(study: Study, horizon: int) -> tuple[Simulation, Correction, np.ndarray]:
    """With no well to learn from, every forecast is NaN."""
    terms, count = Terms(study.timeline, stresses_of(study)), len(study.wells)
    shapes = {"weights": (2, len(time_scales(study.timeline)), len(terms.stresses)), "waves": (4,)}
    shapes |= {"bends": (len(BENDS),), "slopes": (len(BENDS) + 1,)}
    shapes |= dict.fromkeys(("stress_mean", "stress_deviation"), (len(terms.stresses),))
    simulation = Simulation(
        *(np.full((count, *shapes.get(part.name, ())), np.nan) for part in fields(Simulation))
    )
    priors = network_priors(terms, horizon, [])
    return simulation, fit_correction(terms, [{}] * count, priors), np.zeros(count, bool)


def _fit_block(
    block: Block, prior_weights: np.ndarray, priors: dict[int, Prior]
) -> tuple[Simulation, Correction]:
    simulation, evidence = _simulation_and_evidence(block, prior_weights)
    return simulation, fit_correction(block.terms, evidence, priors)


def _simulation_and_evidence(
    block: Block, prior_weights: np.ndarray
) -> tuple[Simulation, list[dict[int, Lead]]]:
    timeline = block.terms.timeline
    rows = [fit_simulation(block.design(number), prior_weights) for number in range(len(block.levels))]
    fitted = {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}
    simulation = Simulation(**fitted, **block.scaling)
    simulated = simulation.over_record(simulation.reservoirs(block.stresses.T, timeline)[0], timeline)
    series = zip(block.observed, block.levels, simulated, block.stresses, strict=True)
    return simulation, [gather_evidence(block.terms, block.horizon, *well) for well in series]


def _scaled_stresses(study: Study, wells: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    stresses = np.ascontiguousarray(recorded_stresses(study, wells)[0].T)
    mean, deviation = stresses.mean(axis=-1), stresses.std(axis=-1)
    # What a well has never had, it cannot have learned from: such a stress stays without effect if it comes later.
    unseen = deviation < SMALLEST_DEVIATION
    if RAIN in study.drivers:
        unseen |= np.isnan(study.drivers[RAIN].at(wells)[:, :1]) & [
            kind.driver == RAIN for kind in stresses_of(study)
        ]
    deviation[unseen] = np.inf
    stresses = ((stresses - mean[..., None]) / deviation[..., None]).clip(-LARGEST_STRESS, LARGEST_STRESS)
    return stresses, {"stress_mean": mean, "stress_deviation": deviation}


def _with_recorded_weather(study: Study, wells: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Without the readings whose weather is only a normal, unless that leaves under half and under five years."""
    if not (stresses := stresses_of(study)):
        return observed
    filled = study.drivers[stresses[0].driver].filled
    kept = np.where(filled[wells] if len(filled) > 1 else filled, np.nan, observed)
    read, left = (np.isfinite(values).sum(axis=1, keepdims=True) for values in (observed, kept))
    enough = (left > 2 * FEWEST_CHANGES) & (left >= np.minimum(read / 2, 5 * study.timeline.per_year))
    return np.where(enough, kept, observed)


def _fill_variances(simulation: Simulation, correction: Correction) -> None:
    """At leads without evidence, they are those of the difference of two unrelated steps."""
    for own, free in (
        (correction.variance, simulation.variance),
        (correction.weather_variance, simulation.weather_variance),
    ):
        own[:] = np.where(np.isnan(own), 2 * free[:, None], own)


def _donors(study: Study, wells: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """(wells, donors) the nearest fitted wells, those of the same aquifer first."""
    places = np.nan_to_num(Plane(study.wells).metres(study.wells))
    # As if aquifers lay further apart than any two wells on Earth.
    points = np.column_stack([places, 1e8 * np.unique(aquifer_of(study).astype(str), return_inverse=True)[1]])
    nearest = KDTree(points[fitted]).query(points[wells], np.arange(min(DONORS, len(fitted))) + 1)[1]
    return fitted[nearest]


def _borrowed(
    study: Study, wells: np.ndarray, donors: np.ndarray, simulation: Simulation, correction: Correction
) -> tuple[Simulation, Correction]:
    """The donors' mean response. It has no term that needs the well's own mean level."""
    simulated, corrected = (
        {name: values[donors].mean(axis=1) for name, values in vars(part).items()}
        for part in (simulation, correction)
    )
    kinds = Terms(study.timeline, stresses_of(study)).kinds
    corrected["past"][..., np.isin(kinds, ["constant", "level"])] = 0
    corrected["gains"][:] = corrected["gains"].mean(axis=-1, keepdims=True)
    deviation = np.median(simulation.deviation[donors], axis=1)
    return (
        replace(
            Simulation(**simulated | _scaled_stresses(study, wells)[1]),
            deviation=deviation,
            trend=np.zeros(len(wells)),
            lasting=np.ones(len(wells)),
        ),
        Correction(**corrected),
    )
