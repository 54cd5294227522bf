"""What is coloured how, and the legend that says so. Live maps and the report's map share these."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from gwlcore.figures.theme import CATEGORIES, LITTLE_TO_MUCH, MUTED, rgb
from gwlcore.views.text import figure, number

RAMP_STEPS = 65


class Scale(ABC):
    """Maps values to a palette, whose first colour is the grey of a missing value."""

    title: str
    missing: str

    @property
    @abstractmethod
    def palette(self) -> list[str]: ...

    @abstractmethod
    def codes(self, values: np.ndarray | pd.Series) -> np.ndarray:
        """Each value's place in the palette."""

    @abstractmethod
    def _key(self) -> str: ...

    def colours(self, values: np.ndarray | pd.Series) -> np.ndarray:
        return np.array(self.palette)[self.codes(values)]

    def legend(self, with_missing: bool = False) -> str:
        """Self-contained HTML."""
        missing = _swatch(MUTED, self.missing) if with_missing else ""
        return f'<div><div style="font-weight:600">{escape(self.title)}</div>{self._key()}{missing}</div>'


@dataclass(frozen=True)
class Classes(Scale):
    title: str
    classes: Mapping[str, str]
    """Colour by label, in the legend's order. Any other value counts as missing."""
    missing: str = "No data"

    @classmethod
    def of(cls, title: str, values: pd.Series) -> Classes:
        """For categories that have no colours of their own: the commonest get one each."""
        labels = sorted(values.dropna().astype(str).value_counts().index[: len(CATEGORIES) - 1])
        return cls(title, dict(zip(labels, CATEGORIES, strict=False)), "Other or unknown")

    @property
    def palette(self) -> list[str]:
        return [MUTED, *self.classes.values()]

    def codes(self, values: np.ndarray | pd.Series) -> np.ndarray:
        places, distinct = pd.factorize(pd.Index(values), use_na_sentinel=False)
        return (pd.Index(list(self.classes)).get_indexer(distinct.astype(str)) + 1).astype(np.uint8)[places]

    def _key(self) -> str:
        return "".join(_swatch(colour, label) for label, colour in self.classes.items())


@dataclass(frozen=True)
class Ramp(Scale):
    """Values past either end take that end's colour."""

    title: str
    low: float
    high: float
    stops: Sequence[str] = LITTLE_TO_MUCH
    form: str = ".3g"
    """How numbers are written, as in `format`."""
    missing: str = "No data"
    beyond: tuple[bool, bool] = (True, True)
    """Whether a value can lie past the low end, and past the high one."""

    @classmethod
    def of(
        cls,
        title: str,
        values: np.ndarray | pd.Series,
        stops: Sequence[str] = LITTLE_TO_MUCH,
        centred: bool = False,
    ) -> Ramp:
        """Spans the middle 96% of the values; `centred` puts zero in the middle."""
        known = np.asarray(values, float)
        known = known[np.isfinite(known)]
        low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0.0, 1.0)
        reach = max(abs(low), abs(high)) or 1.0
        return cls(title, -reach, reach, stops) if centred else cls(title, low, high, stops)

    @property
    def palette(self) -> list[str]:
        at, stops = np.linspace(0, len(self.stops) - 1, RAMP_STEPS), np.array([rgb(s) for s in self.stops])
        mixed = np.column_stack([np.interp(at, np.arange(len(stops)), band) for band in stops.T])
        return [MUTED, *("#" + bytes(colour).hex() for colour in mixed.round().astype(np.uint8))]

    def codes(self, values: np.ndarray | pd.Series) -> np.ndarray:
        share = (np.asarray(values, float) - self.low) / ((self.high - self.low) or 1.0)
        return np.nan_to_num(np.rint(share.clip(0, 1) * (RAMP_STEPS - 1)) + 1).astype(np.uint8)

    def _key(self) -> str:
        low, middle, high = (self._tick(value) for value in np.linspace(self.low, self.high, 3))
        below, above = "≤ " * self.beyond[0], "≥ " * self.beyond[1]
        bar = f"height:9px;margin:4px 0 2px;border-radius:2px;background:linear-gradient(90deg,{','.join(self.stops)})"
        return (
            f'<div style="min-width:160px;{bar}"></div>'
            '<div style="display:flex;justify-content:space-between;gap:8px">'
            f"<span>{below}{low}</span><span>{middle}</span><span>{above}{high}</span></div>"
        )

    def _tick(self, value: float) -> str:
        return figure(value) if abs(value) >= 99.95 else number(value, self.form)


def _swatch(colour: str, label: str) -> str:
    dot = "display:inline-block;width:10px;height:10px;margin-right:6px;border-radius:50%;border:1px solid #6668"
    return f'<div><span style="{dot};background:{colour}"></span>{escape(label)}</div>'
