"""What is learned about each well before training: its scales, and the static inputs that tell it apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.explain.shapley import plain_name
from gwlcore.models.features import encoded, fit_harmonics, harmonics, smoothed
from gwlcore.models.networks.inputs import driving, standardised_signals
from gwlcore.parallel import threaded
from gwlcore.study.chunks import SMALLEST_DEVIATION, chunks, mean_and_deviation
from gwlcore.study.study import Study

FEWEST_READINGS = 8
# Short records lean on the network's usual change, and on no correlation, as if on this many changes.
PRIOR_CHANGES = 4
BEHAVIOUR = "Hydrograph behaviour"


@dataclass(frozen=True)
class Wells:
    """Arrays with a row for every well of the study."""

    mean: np.ndarray
    """NaN for a well with too few readings, which gets no forecast."""
    deviation: np.ndarray
    unit: np.ndarray
    """(wells, leads) the usual size of a change, in metres. The networks forecast in this unit."""
    normal: np.ndarray
    """(wells, signals, terms) coefficients of `harmonics`."""
    signal_deviation: np.ndarray
    persistence: np.ndarray
    """(wells, signals) the share of a departure from normal that is left a step later."""
    static: np.ndarray
    """(wells, columns), 0 for the network's average well."""

    def start_and_unit(
        self, study: Study, wells: np.ndarray, with_levels: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """(wells, steps) level that a forecast from each origin adds to, and the (wells, leads) unit of what it adds.

        Without levels as an input, these are the training mean and deviation.
        """
        levels, mean, unit = study.levels[wells], self.mean[wells, None], self.unit[wells]
        if with_levels:
            return np.where(np.isnan(mean), np.nan, levels), unit
        return np.where(np.isnan(levels), np.nan, mean), np.broadcast_to(
            self.deviation[wells, None], unit.shape
        )


def learn_wells(
    study: Study, validation_from: int, horizon: int, decays: list[float]
) -> tuple[list[str], Wells]:
    """The name of each static column, and the wells."""
    parts = chunks(np.arange(len(study.wells)), 4 * len(study.timeline))
    blocks = threaded(lambda wells: _statistics(study, wells, validation_from, horizon, decays), parts)
    mean, deviation, size, count, *of_signals, behaviour = map(np.concatenate, zip(*blocks, strict=True))
    size = np.log(np.maximum(size, SMALLEST_DEVIATION))
    usual = pd.DataFrame(np.where(count > 0, size, np.nan)).median().bfill().ffill().fillna(0).to_numpy()
    unit = np.exp((count * size + PRIOR_CHANGES * usual) / (count + PRIOR_CHANGES))
    static = {
        "Mean level": encoded(pd.Series(mean.round(3))),
        "Deviation of the level": np.log(deviation)[:, None],
        BEHAVIOUR: np.column_stack([np.log(unit[:, [0, -1]] / deviation[:, None]), behaviour]),
    }
    if study.wells["lon"].notna().any():
        static["Position"] = np.hstack([encoded(study.wells[axis]) for axis in ("lon", "lat")])
    static = {plain_name(name): encoded(column) for name, column in study.attributes.items()} | static
    names = [name for name, columns in static.items() for _ in columns.T]
    columns = np.hstack(list(static.values()))
    centre, spread = mean_and_deviation(columns[np.isfinite(mean)], axis=0)
    # The floor keeps a rare category, or a trait that all wells share, from being blown up.
    scaled = ((columns - centre) / np.maximum(spread, 0.25)).clip(-4, 4).astype(np.float32)
    normal, signal_deviation, persistence = of_signals
    return names, Wells(mean, deviation, unit, normal, signal_deviation, persistence, scaled)


def _statistics(
    study: Study, wells: np.ndarray, validation_from: int, horizon: int, decays: list[float]
) -> tuple[np.ndarray, ...]:
    observed, levels, timeline = study.observed[wells], study.levels[wells], study.timeline
    # A well that starts too late for training is scaled by the validation period, so that it has forecasts.
    trained = np.isfinite(observed[:, :validation_from]).sum(axis=1) >= FEWEST_READINGS
    observed[trained, validation_from:] = np.nan
    mean, deviation = mean_and_deviation(observed)
    mean[np.isfinite(observed).sum(axis=1) < FEWEST_READINGS] = np.nan

    series = driving(study, wells)[1]
    past = series[..., :validation_from].astype(float)
    waves = harmonics(timeline)
    normal = fit_harmonics(past.reshape(-1, validation_from), timeline.resized(validation_from))
    normal = normal.reshape(*past.shape[:2], waves.shape[1])
    signal_deviation = mean_and_deviation(past - normal @ waves[:validation_from].T)[1]
    # A signal that was unrecorded or constant in training has taught nothing, and stays at 0.
    signal_deviation[signal_deviation <= np.maximum(SMALLEST_DEVIATION, 1e-4 * np.abs(normal[..., 0]))] = (
        np.inf
    )
    signal = standardised_signals(study, series, normal, signal_deviation)
    persistence = _correlation(signal[..., 1:validation_from], signal[..., : validation_from - 1]).clip(0)

    size, count = np.zeros((2, len(wells), horizon))
    for lead in range(1, min(horizon + 1, len(timeline))):
        change = observed[:, lead:] - levels[:, :-lead]
        count[:, lead - 1] = np.isfinite(change).sum(axis=1)
        size[:, lead - 1] = np.sqrt(np.nansum(change**2, axis=1) / np.maximum(count[:, lead - 1], 1))

    cycle = fit_harmonics(observed, timeline)
    departure = observed - cycle @ waves.T
    states = [smoothed(signal, decay) for decay in decays]
    behaviour = [cycle[:, 1:] / deviation[:, None]]
    for span in (1, min(max(horizon, 2), len(timeline) // 3)):
        change = departure[:, None, span:] - departure[:, None, :-span]
        behaviour += [_correlation(change, state[..., span:] - state[..., :-span]) for state in states]
        behaviour += [
            _correlation(change[..., span:], change[..., :-span]),
            _correlation(change, departure[:, None, :-span]),
            _correlation(change, np.abs(change)),
        ]
    return mean, deviation, size, count, normal, signal_deviation, persistence, np.hstack(behaviour)


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along the last axis and about zero, over the steps that have both."""
    both = np.isfinite(first) & np.isfinite(second)
    first, second, count = np.where(both, first, 0), np.where(both, second, 0), both.sum(axis=-1)
    sizes = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.vecdot(first, second) / np.maximum(sizes, 1e-9) * count / (count + PRIOR_CHANGES)
