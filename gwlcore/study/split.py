"""Training, validation and test periods, in that order."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gwlcore.errors import InputError
from gwlcore.settings import Settings
from gwlcore.study.timeline import Timeline

LONGEST_PERIOD_YEARS = 5
FEWEST_STEPS = 10
SCORED_STEPS = 12
"""The ten readings that an NSE needs, and two to spare for gaps."""


@dataclass(frozen=True)
class Split:
    """Steps of the timeline. Training is everything before `validation_from`."""

    validation_from: int
    test_from: int
    test_end: int
    """The first step after the test period."""
    lead_in: int = 0
    """How many earlier origins also forecast the test period, so that every lead is scored on all its dates."""

    @property
    def known(self) -> int:
        """Scaling, stopping, weights and bands learn from the steps before this, which every test origin knows."""
        return self.test_from - self.lead_in

    @property
    def origins(self) -> np.ndarray:
        """Every origin of the backtest: those that forecast the validation period, then the test period."""
        return np.arange(self.validation_from - 1, self.test_end - 1)

    @property
    def validation(self) -> slice:
        """The validation period's part of `origins`."""
        return slice(0, self.known - self.validation_from)

    @property
    def test(self) -> slice:
        """The test period's part of `origins`."""
        return slice(self.known - self.validation_from, None)

    def in_validation(self, horizon: int) -> np.ndarray:
        """(validation origins, leads): True for the forecasts that weights and bands may learn from."""
        return self.origins[self.validation, None] + np.arange(1, horizon + 1) < self.known

    def in_test(self, horizon: int) -> np.ndarray:
        """(test origins, leads): True where the forecast date is in the test period."""
        targets = self.origins[self.test, None] + np.arange(1, horizon + 1)
        return (targets >= self.test_from) & (targets < self.test_end)


def choose_split(timeline: Timeline, read: np.ndarray, driven: np.ndarray, settings: Settings) -> Split:
    """Split the span in which most wells have levels and drivers.

    `read` is (wells, steps), True at each reading; `driven` is True for the steps that have drivers.
    """
    test_from, test_to = settings.test_from, settings.test_to
    dates, longest = timeline.dates, LONGEST_PERIOD_YEARS * timeline.per_year
    end = len(dates) if test_to is None else int(dates.searchsorted(np.datetime64(test_to), side="right"))
    start, usual_end = _common_span(read[:, :end], driven[:end], timeline.per_year)
    if test_from is None:
        end = usual_end if test_to is None else end
        length = min(longest, round((end - start) / 5))
        # The horizon's last lead needs enough dates for an NSE, as far as a third of the span can give them.
        tested = max(length, min(settings.horizon + SCORED_STEPS, (end - start) // 3))
        split = Split(end - tested - length, end - tested, end)
    else:
        first = int(dates.searchsorted(np.datetime64(test_from)))
        end = usual_end if test_to is None and usual_end > first else end
        # Measured on what precedes the test period, so that later readings cannot move it.
        start, _ = _common_span(read[:, :first], driven[:first], timeline.per_year)
        split = Split(first - min(longest, round((first - start) / 4)), first, end)
    record = f"The levels run from {dates[read.any(axis=0).argmax()]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"
    if split.test_from - start < FEWEST_STEPS:
        remedy = (
            "Choose a later test period" if test_from or test_to else "Add readings, or use a finer --step"
        )
        raise InputError(
            f"{record}, which leaves under {FEWEST_STEPS} {timeline.step}s to learn from. {remedy}."
        )
    if not read[:, split.test_from : split.test_end].any():
        raise InputError(f"{record}, and none lies in the test period. Change --test-from or --test-to.")
    # The lead-in comes out of the validation period, and a short one cannot spare it all.
    return replace(split, lead_in=min(settings.horizon - 1, (split.test_from - split.validation_from) // 4))


def _common_span(read: np.ndarray, driven: np.ndarray, per_year: int) -> tuple[int, int]:
    read = read[read.any(axis=1)]
    steps = read.shape[1]
    if not len(read):
        return steps, steps
    began = np.bincount(read.argmax(axis=1), minlength=steps + 1)
    ended = np.bincount(steps - read[:, ::-1].argmax(axis=1), minlength=steps + 1)
    active = np.cumsum(began - ended)[:-1]
    most = active > active.max() / 2
    # Drivers that barely overlap the levels must not squeeze the periods.
    span = np.flatnonzero(most & driven if (most & driven).sum() >= 3 * per_year else most)
    return int(span[0]), int(span[-1]) + 1
