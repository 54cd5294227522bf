"""Clay that compacts for good below its lowest past head, and gives up water as it does.

    h = u + c,      dm/dt = −max(m − h, 0) / τ',      dc/dt = −c/τ − ρ·dm/dt

u is the head (m) that elastic storage alone would give, and m the clay's preconsolidation head, which follows a
lower head within τ' days. c is the *lift*: the metres by which the clay's water holds the head up. That water
leaks away like any other, in the aquifer's response time τ (days). ρ is the inelastic storage over the elastic.
With τ' = 0 this is the rule for interbeds without delay in MODFLOW's CSUB package. The ground around a well is taken
to compact as it does at the well.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from gwlcore.hydrology.drawdown.causes import CALENDAR, calendar
from gwlcore.study.timeline import Timeline

KNOTS_PER_YEAR = 12
"""Compaction is slow, so fits and what-ifs follow it by the month however short the study's step is."""


class Yielding(NamedTuple):
    """What one step does, for each well. These are arrays or tensors."""

    kept: Any
    """Share of the lift that is left."""
    lifts: Any
    """Share of a fall below the preconsolidation head that the clay makes good."""
    follows: Any
    """Share of that fall by which the preconsolidation head sinks."""

    @classmethod
    def of(
        cls, ratio: np.ndarray, response_days: np.ndarray, delay_days: np.ndarray, days: float
    ) -> Yielding:
        steps = response_days / days
        held = ratio * steps * -np.expm1(-1 / steps)
        drained = days / (days + delay_days)
        follows = drained / (1 + held * drained)
        return cls(np.exp(-1 / steps), held * follows, follows)

    def after(self, head: Any, lift: Any, lowest: Any) -> tuple[Any, Any]:
        """c and m at the end of a step, from u then, from c once it has leaked, and from m before."""
        fall = (lowest - head - lift).clip(min=0)
        return lift + self.lifts * fall, lowest - self.follows * fall


@dataclass(frozen=True)
class Clay:
    """A row per well. Heads are about the well's own pumping effect, so no reading enters a forecast through them."""

    ratios: np.ndarray
    """(wells, 3) ρ: its best value, and the least and the most that the record allows."""
    response_days: np.ndarray
    delay_days: np.ndarray
    first_lift: np.ndarray
    """c when the pumping record begins."""
    margin: np.ndarray
    """Metres by which m then lies below the lowest head of the first year."""
    background: np.ndarray
    """(wells, `CALENDAR`) metres of trend and season that pumping does not explain, and that the clay feels too."""
    span: np.ndarray
    """(wells, 2) first and last step of that trend."""

    @classmethod
    def unseen(cls, most: np.ndarray, response_days: np.ndarray) -> Clay:
        """For wells that show no compaction, though ρ may be up to `most`."""
        none = np.zeros(len(most))
        ratios, background = np.column_stack([none, none, most]), np.zeros((len(most), len(CALENDAR)))
        return cls(
            ratios, response_days, none.copy(), none.copy(), none.copy(), background, np.zeros((len(most), 2))
        )

    def __getitem__(self, wells: np.ndarray) -> Clay:
        return Clay(*(getattr(self, field.name)[wells] for field in fields(self)))

    def __setitem__(self, wells: np.ndarray, other: Clay) -> None:
        for field in fields(self):
            getattr(self, field.name)[wells] = getattr(other, field.name)

    @property
    def compacts(self) -> np.ndarray:
        return self.ratios[:, 0] > 0

    def yielding(self, days: float) -> Yielding:
        """(3, wells) arrays, for each of `ratios`."""
        return Yielding.of(self.ratios.T, self.response_days * np.ones((3, 1)), self.delay_days, days)

    def backgrounds(self, timeline: Timeline, steps: np.ndarray) -> np.ndarray:
        """(wells, steps) what is added to the elastic effect of pumping to give u."""
        heads = np.zeros((len(self.span), len(steps)))
        for span in np.unique(self.span[self.compacts], axis=0):
            own = (self.span == span).all(axis=1)
            heads[own] = self.background[own] @ calendar(timeline, *span)[:, steps]
        return heads

    def first_lowest(self, first_year: np.ndarray) -> np.ndarray:
        """m when the pumping record begins, from (wells, steps) u in its first year."""
        return first_year.min(axis=1) + self.first_lift - self.margin

    def states(self, elastic: np.ndarray, timeline: Timeline, first: int) -> np.ndarray:
        """(2, wells, steps) c and m at the best ρ, for the (wells, steps) elastic effect of pumping."""
        heads = elastic + self.backgrounds(timeline, np.arange(elastic.shape[1]))
        step, states = self._best(timeline), np.empty((elastic.shape[1], 2, len(elastic)))
        states[:] = lift, lowest = (
            self.first_lift,
            self.first_lowest(heads[:, first : first + timeline.per_year]),
        )
        for state, head in zip(states[first:], heads.T[first:], strict=True):
            state[:] = lift, lowest = step.after(head, lift * step.kept, lowest)
        return np.moveaxis(states, 0, -1)

    def foreseen(
        self, elastic: np.ndarray, ahead: np.ndarray, origins: np.ndarray, timeline: Timeline, first: int
    ) -> np.ndarray:
        """(wells, origins, leads) c, if the elastic effect after each origin is the one `ahead` of it."""
        lift, lowest = np.take_along_axis(self.states(elastic, timeline, first), origins[None], axis=-1).mT
        longer, step = timeline.resized(len(timeline) + ahead.shape[-1]), self._best(timeline)
        background, lifts = self.backgrounds(longer, np.arange(len(longer))), np.empty(ahead.shape)
        for lead in range(ahead.shape[-1]):
            head = ahead[..., lead] + np.take_along_axis(background, origins + lead + 1, axis=1)
            lift, lowest = step.after(head.T, lift * step.kept, lowest)
            lifts[..., lead] = lift.T
        return lifts

    def _best(self, timeline: Timeline) -> Yielding:
        return Yielding(*(values[0] for values in self.yielding(timeline.step_days)))


def knots(timeline: Timeline, first: int, end: int) -> tuple[np.ndarray, float]:
    """The steps from `first` up to `end` at which compaction is followed, and the days between them. They fall
    on the last step of the timeline, and so on the end of every whole year after it."""
    apart = timeline.per_year / min(timeline.per_year, KNOTS_PER_YEAR)
    last = len(timeline) - 1
    counts = np.arange(np.ceil((first - last) / apart), np.ceil((end - 1 - last) / apart - 1e-9) + 1)
    return last + np.round(counts * apart).astype(int), apart * timeline.step_days


def lifts_and_slopes(heads: np.ndarray, lift: np.ndarray, lowest: np.ndarray, step: Yielding) -> np.ndarray:
    """(wells, columns, steps) c through the steps, and its derivatives.

    The first column of each argument is its value, and the others are its derivatives. `heads` is u, of the same
    shape, and the others are (wells, columns).
    """
    heads, lowest = np.moveaxis(heads, -1, 0).copy(), lowest.copy()
    lifts = np.empty(heads.shape)
    slopes = Yielding(*(np.pad(values[:, 1:], ((0, 0), (1, 0))) for values in step))
    for number, head in enumerate(heads):
        lift = lift * step.kept[:, :1] + lift[:, :1] * slopes.kept
        fall = lowest - head - lift
        if (below := fall[:, :1] > 0).any():
            fall *= below
            lift += fall * step.lifts[:, :1] + fall[:, :1] * slopes.lifts
            lowest -= fall * step.follows[:, :1] + fall[:, :1] * slopes.follows
        lifts[number] = lift
    return np.moveaxis(lifts, 0, -1)
