"""What the stack learns about each well, so that one set of members can serve them all."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gwlcore.files.arrays import Arrays
from gwlcore.models.features import encoded, fit_harmonics, harmonics, smoothed
from gwlcore.models.local_stresses import extraction, kriged_anomaly
from gwlcore.study.chunks import chunks
from gwlcore.study.cleaning.spikes import carry_forward
from gwlcore.study.study import WEATHER, Study
from gwlcore.study.timeline import Timeline

PUMPING = "Pumping nearby"
MEMORIES_DAYS = (15, 40, 100, 250, 600, 1500)
RISE_DAYS = 90
BANDWIDTHS_M = (2_000.0, 5_000.0, 12_000.0, 30_000.0)
# R² times the number of independent rises at which an input gets half of its fitted gain. Pumping near a
# well needs less proof than one of many weather series.
DRIVER_EVIDENCE, PUMPING_EVIDENCE = 8, 1.5
BANDWIDTH_WELLS = 200


@dataclass(frozen=True)
class Traits:
    """What was learned about each well. Arrays have a row for every well of the study."""

    trained_to: int
    seasonal: np.ndarray
    """Coefficients of `harmonics` for the level."""
    scale: np.ndarray
    """(wells, 2) usual size of a change over one step and over the horizon; NaN without a record."""
    memory: np.ndarray
    """The share of a departure from the well's mean that outlasts the horizon."""
    horizon: int
    responses: dict[str, np.ndarray]
    """For each driver and `PUMPING`, (wells, 3): decay per step, metres per unit, and own persistence."""
    bandwidth_m: float
    usual_pumping: np.ndarray
    """Coefficients of `harmonics` for the extraction around each well."""
    mean_pumping: np.ndarray
    attributes: dict[str, np.ndarray]

    def cycle(self, timeline: Timeline, wells: np.ndarray) -> np.ndarray:
        """(wells, steps) mean level for the time of year."""
        return self.seasonal[wells] @ harmonics(timeline).T

    def usual_change(self, wells: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """(wells, 1, leads), on a power law through the two fitted sizes."""
        first, last = self.scale[wells].T[..., None, None]
        return first * (last / first) ** (np.log(leads) / np.log(max(self.horizon, 2)))

    def anomalies(self, study: Study, wells: np.ndarray) -> dict[str, np.ndarray]:
        """(wells, steps) departures from normal of each driver and of pumping."""
        names = [name for name in self.responses if name != PUMPING]
        found = {name: kriged_anomaly(study, name, wells, self.trained_to) for name in names}
        if PUMPING in self.responses:
            usual = self.usual_pumping[wells] @ harmonics(study.timeline).T
            found[PUMPING] = np.nan_to_num(extraction(study, wells, self.bandwidth_m) - usual)
        return found


def learn_traits(study: Study, levels: np.ndarray, horizon: int) -> Traits:
    """`levels` is the training copy of the study's readings."""
    wells, trained_to = np.arange(len(levels)), len(study.timeline)
    pumped = study.pumping is not None and study.pumping.first < trained_to
    bandwidth = _bandwidth(study, levels, horizon) if pumped else 0.0
    blocks = [
        _learn_block(study, levels, block, horizon, bandwidth) for block in chunks(wells, 4 * trained_to)
    ]
    own, responses = (
        {name: np.concatenate([block[name] for block in part]) for name in part[0]}
        for part in zip(*blocks, strict=True)
    )
    attributes = {name: encoded(column) for name, column in study.attributes.items()}
    return Traits(
        trained_to, horizon=horizon, responses=responses, bandwidth_m=bandwidth, attributes=attributes, **own
    )


def _learn_block(
    study: Study, levels: np.ndarray, wells: np.ndarray, horizon: int, bandwidth_m: float
) -> tuple[Arrays, Arrays]:
    """These wells' rows of the arrays in `Traits`, and of its `responses`."""
    timeline, responses, usual, mean = study.timeline, {}, np.empty(0), np.empty(0)
    own, rise = _from_levels(levels[wells], timeline, horizon)
    # Each driver is fitted to what those before it leave, so that look-alikes do not all claim one rise.
    if bandwidth_m:
        anomaly, usual, mean = _pumping(study, wells, bandwidth_m)
        responses[PUMPING], rise = _response(anomaly, rise, timeline, PUMPING_EVIDENCE)
    for name in sorted(study.drivers, key=lambda name: (*WEATHER, name).index(name)):
        anomaly = kriged_anomaly(study, name, wells, len(timeline))
        responses[name], rise = _response(anomaly, rise, timeline, DRIVER_EVIDENCE)
    return own | {"usual_pumping": usual, "mean_pumping": mean}, responses


def _from_levels(levels: np.ndarray, timeline: Timeline, horizon: int) -> tuple[Arrays, np.ndarray]:
    """`seasonal`, `scale` and `memory`, and the rises beyond the season that drivers are fitted to."""
    seasonal = fit_harmonics(levels, timeline)
    cycle = seasonal @ harmonics(timeline).T
    departures = carry_forward(levels - cycle)

    def changes(steps: int) -> np.ndarray:
        return np.where(
            np.isfinite(levels[:, steps:]), departures[:, steps:] - departures[:, :-steps], np.nan
        )

    short = _size(changes(1))
    scale = np.maximum(np.column_stack([short, np.fmax(short, _size(changes(horizon)))]), 1e-3)
    memory = np.clip(1 - (scale[:, 1] / np.maximum(_size(levels - cycle), 1e-3)) ** 2 / 2, 0.01, 1)
    return {"seasonal": seasonal, "scale": scale, "memory": memory}, changes(timeline.steps(RISE_DAYS))


def _bandwidth(study: Study, levels: np.ndarray, horizon: int) -> float:
    """The reach of pumping that best explains a sample of the wells."""
    sample = np.arange(0, len(levels), -(-len(levels) // BANDWIDTH_WELLS))
    own, rise = _from_levels(levels[sample], study.timeline, horizon)

    def unexplained(bandwidth_m: float) -> float:
        left = _response(_pumping(study, sample, bandwidth_m)[0], rise, study.timeline, PUMPING_EVIDENCE)[1]
        return np.nansum((left / own["scale"][:, :1]) ** 2)

    return min(BANDWIDTHS_M, key=unexplained)


def smoothed_by_row(values: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """Exponential smoothing along the last axis, with each row's own decay."""
    result = np.empty_like(values)
    for factor in np.unique(decay):
        result[decay == factor] = smoothed(values[decay == factor], factor)
    return result


def _size(values: np.ndarray) -> np.ndarray:
    """Root mean square of each row, NaN for an empty one."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.nansum(values**2, axis=1) / np.isfinite(values).sum(axis=1))


def _pumping(
    study: Study, wells: np.ndarray, bandwidth_m: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The extraction around these wells: its departures, the coefficients that they depart from, its mean.

    Departures are from the first year's level, at which the unrecorded pumping before it is taken to be.
    """
    assert study.pumping is not None
    pumped, first = extraction(study, wells, bandwidth_m), study.pumping.first
    usual = fit_harmonics(pumped, study.timeline)
    mean, usual[:, 0] = usual[:, 0].copy(), pumped[:, first : first + study.timeline.per_year].mean(axis=1)
    anomaly = np.nan_to_num(pumped - usual @ harmonics(study.timeline).T)
    # Constant pumping leaves only rounding error, which must not be fitted.
    anomaly[_size(anomaly) < 1e-3 * mean] = 0
    return anomaly, usual, mean


def _response(
    anomaly: np.ndarray, rise: np.ndarray, timeline: Timeline, needed: float
) -> tuple[np.ndarray, np.ndarray]:
    """The smoothing of a driver that best follows each well's rises and falls, and what it leaves of them."""
    span, known, target = anomaly.shape[1] - rise.shape[1], np.isfinite(rise), np.nan_to_num(rise)

    def fitted(decay: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        state = smoothed_by_row(anomaly, decay)
        change = (state[:, span:] - state[:, :-span]) * known
        gain = _slope(change, target)
        return gain * _slope(target, change), gain, change

    decays = np.exp(-timeline.step_days / np.array(MEMORIES_DAYS))
    decay = decays[np.argmax([fitted(np.full(len(anomaly), decay))[0] for decay in decays], axis=0)]
    r2, gain, change = fitted(decay)
    # A fit that chance could give counts for little.
    evidence = r2 * known.sum(axis=1) / span
    gain *= evidence**2 / (evidence**2 + needed**2)
    persistence = _slope(anomaly[:, :-1], anomaly[:, 1:]).clip(0, 1)
    return np.column_stack([decay, gain, persistence]), rise - gain[:, None] * change


def _slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x * y).sum(axis=1) / np.maximum((x * x).sum(axis=1), 1e-30)
