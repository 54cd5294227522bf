"""How levels are shown: as head or as depth below ground, in metres or in feet.

Everything is computed, stored and exported as head in metres. Sentences ask `amount` and `Gauge` for their
numbers. Charts, maps and tables are drawn in metres, and `figures.units` converts them as they are shown.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.study.study import Study
from gwlcore.views.text import number

FOOT_M = 0.3048
"""The international foot."""
METRES = re.compile(r"\(m(?=(?:[ ,][^()]*)?\)$)")
"""How a title states that its numbers are metres: "(m)", "(m a year)", "(m, ground is 0)"."""


@dataclass(frozen=True)
class Display:
    """One reader's setting.

    >>> with Display(feet=True).applied():
    ...     amount(3.048)
    '10.00 ft'
    """

    depth: bool = False
    feet: bool = False

    @property
    def unit(self) -> str:
        return "ft" if self.feet else "m"

    @property
    def per_metre(self) -> float:
        return 1 / FOOT_M if self.feet else 1.0

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Holds for this thread until the block ends."""
        token = _APPLIED.set(self)
        try:
            yield
        finally:
            _APPLIED.reset(token)


_APPLIED = ContextVar("display", default=Display())  # noqa: B039


def display() -> Display:
    """The setting in force: head in metres, unless a page or a report has applied another."""
    return _APPLIED.get()


def length(metres: float, form: str = ".2f", missing: str = "not defined") -> str:
    """A change, an error or a depth of cone in the reader's unit, without the unit's name."""
    return number(metres * display().per_metre, form, missing)


def amount(metres: float, form: str = ".2f", missing: str = "not defined") -> str:
    """The same with it: "0.43 m", or "1.41 ft"."""
    return f"{length(metres, form)} {display().unit}" if np.isfinite(metres) else missing


def in_metres(title: object) -> bool:
    return isinstance(title, str) and bool(METRES.search(title))


def retitled(title: Any) -> Any:
    """The title of an axis, a legend or a column, with the reader's unit in place of metres."""
    return METRES.sub(f"({display().unit}", title) if isinstance(title, str) else title


def ground_levels(study: Study) -> pd.Series:
    """By `well_id`: the ground on the datum of the well's levels, in metres. NaN where it is unknown."""
    given = study.wells.reindex(columns=["ground_elevation_m"]).iloc[:, 0].astype(float)
    return given.mask(study.wells["below_ground"], 0.0)


@dataclass(frozen=True)
class Gauge:
    """How the level of one well, or the mean level of several, is read out."""

    ground_m: float | None = None
    """What depths are measured from. None shows head."""

    @classmethod
    def of(cls, study: Study, wells: str | Sequence[str] | pd.Index) -> Gauge:
        """Depth if the reader asks for it and the ground is known at all of these wells, and otherwise head."""
        if not display().depth:
            return cls()
        ground = ground_levels(study).reindex([wells] if isinstance(wells, str) else wells).mean(skipna=False)
        return cls(float(ground) if np.isfinite(ground) else None)

    @property
    def depth(self) -> bool:
        return self.ground_m is not None

    @property
    def title(self) -> str:
        """For an axis or a column of `metres`."""
        return "Depth below ground (m)" if self.depth else "Level (m)"

    def metres(self, level: Any) -> Any:
        """Heads as this gauge reads them, still in metres."""
        return level if self.ground_m is None else self.ground_m - level

    def text(self, level: float, form: str = ".2f") -> str:
        """ "31.20 m", or "12.47 ft deep". Water above the ground has a negative depth."""
        return amount(self.metres(level), form) + " deep" * bool(self.depth and np.isfinite(level))

    def span(self, low: float, high: float, form: str = ".2f") -> str:
        """A band, the smaller number first: "3.10 to 3.52 m deep"."""
        first, last = (high, low) if self.depth else (low, high)
        return f"{length(self.metres(first), form)} to {self.text(last, form)}"
