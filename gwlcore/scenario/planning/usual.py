"""What a statistical threshold asks of a well.

A percentile of the record is no floor: a healthy well is below its 25th for a quarter of the time, and in every
dry season. So a year is compared with years. Its mean is held to the same percentile of the well's past yearly
means, less an allowance, since a quarter of all ordinary years fall below that too.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gwlcore.evaluation.status import row_percentiles
from gwlcore.study.chunks import chunks, mean_and_deviation

if TYPE_CHECKING:
    from gwlcore.scenario.pumping.engine import ResponseWhatIf

ALLOWANCE = 1.5
"""Standard deviations, of the change between years and of the projection together. On simulated basins, 1 cut
steady pumping for the sake of one unlucky well, and 2 overlooked a growth of a fifth."""


def usual_floors(
    whatif: ResponseWhatIf, percentiles: np.ndarray, years: int, steps: np.ndarray
) -> np.ndarray:
    """The least mean level over `steps` that is still usual, for each of the (wells, thresholds) percentiles.
    NaN where the percentile is."""
    floors = np.full(percentiles.shape, np.nan)
    for wells in chunks(np.flatnonzero(np.isfinite(percentiles).any(axis=1)), whatif.record):
        means = _yearly_means(whatif, wells)
        # About their mean, so that a steady decline does not excuse itself.
        _, swing = mean_and_deviation(np.diff(means, axis=1))
        doubt = whatif.baseline_spread(years, wells, steps).mean(axis=1)
        allowance = ALLOWANCE * np.hypot(np.nan_to_num(swing), doubt)
        floors[wells] = row_percentiles(means, np.nan_to_num(percentiles[wells])) - allowance[:, None]
    return np.where(np.isnan(percentiles), np.nan, floors)


def _yearly_means(whatif: ResponseWhatIf, wells: np.ndarray) -> np.ndarray:
    """(wells, years) counted back from the end of the record; NaN for a year without a reading.
    Gaps are bridged, so that a year read only in summer is not taken for a low one."""
    per_year = min(whatif.study.timeline.per_year, whatif.record)
    steps, shape = np.arange(whatif.record % per_year, whatif.record), (len(wells), -1, per_year)
    read = np.isfinite(whatif.study.observed[wells, steps[0] :]).reshape(shape).any(axis=-1)
    return np.where(read, whatif.baseline(0, wells, steps).reshape(shape).mean(axis=-1), np.nan)
