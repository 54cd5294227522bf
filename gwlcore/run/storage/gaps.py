"""Each well's level wherever it was not read, cached for the newest readings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gwlcore.forcing.forcing import map_step
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.run.folder import Run
from gwlcore.run.storage.baseline import weather_response
from gwlcore.run.storage.cache import array_cache, fields_of, restored
from gwlcore.study.chunks import chunks, mean_and_deviation


@dataclass(frozen=True)
class Gaps:
    """Up to the map's date, in metres. A map reads one step of all wells, so steps come first."""

    mean: np.ndarray
    """(wells,) of the readings."""
    level: np.ndarray
    """(steps, wells) above that mean, which keeps single precision exact enough whatever the datum."""
    error: np.ndarray
    """(steps, wells) its standard deviation."""

    @classmethod
    def of(cls, run: Run) -> Gaps:
        origin, response = map_step(run.modelled_study()), weather_response(run)
        study = run.modelled_study().resized(origin + 2)
        # A well that has not been read lately must arrive where its outlook begins.
        first = run.outlook(lead=1, columns=["well_id", "date", "level_m"])
        first["date"] = study.timeline.locate(first["date"].to_numpy())
        steps, levels = first.set_index("well_id").reindex(study.wells.index).to_numpy(float).T
        mean, (level, error) = np.zeros(len(steps)), np.zeros((2, origin + 2, len(steps)), np.float32)
        for wells in chunks(study.modelled, len(study.timeline)):
            observed, anchors = study.observed[wells], study.observed[wells]
            arriving = np.flatnonzero((steps[wells] > study.latest[wells]) & (steps[wells] <= origin + 1))
            anchors[arriving, steps[wells[arriving]].astype(int)] = levels[wells[arriving]]
            own, spread = bridged(
                observed, anchors, response.simulate(study, wells) + response.pumped(study, wells)
            )
            mean[wells] = mean_and_deviation(observed)[0]
            level[:, wells], error[:, wells] = own.T - mean[wells], spread.T
        return cls(mean, level, error)

    def at(self, wells: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The level and its error, for pairs of a well and a step."""
        return self.mean[wells] + self.level[steps, wells], self.error[steps, wells]


def bridged(
    observed: np.ndarray, anchors: np.ndarray, simulated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(wells, steps) levels that follow the simulation from one anchor to the next, and their standard error.

    What the simulation misses is taken for a random walk from the nearest reading, up to its own spread.
    """
    simulated, steps = np.nan_to_num(simulated), np.arange(observed.shape[1])
    level, error = np.empty((2, *observed.shape))
    for row, missed in enumerate(anchors - simulated):
        known, read = np.flatnonzero(np.isfinite(missed)), np.flatnonzero(np.isfinite(observed[row]))
        level[row] = simulated[row] + np.interp(steps, known, missed[known])
        after = np.searchsorted(read, steps).clip(max=len(read) - 1)
        apart = np.minimum(np.abs(read[after] - steps), np.abs(steps - read[(after - 1).clip(0)]))
        per_step = np.square(np.diff(missed[read])).sum() / max(read[-1] - read[0], 1)
        error[row] = np.sqrt(np.minimum(per_step * apart, 2 * missed[read].var()))
    return level, error


GAPS = array_cache("gaps", lambda run: fields_of(Gaps.of(run)), (RESPONSE, ENSEMBLE), layout=2)


def stored_gaps(run: Run) -> Gaps:
    return restored(Gaps, GAPS.arrays(run))
