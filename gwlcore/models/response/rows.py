"""Fitted values that have a row per well."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Rows:
    """Every field is an array whose first axis is the well."""

    def rows(self, wells: np.ndarray | tuple[np.ndarray, ...]) -> Self:
        return type(self)(**{name: values[wells] for name, values in vars(self).items()})

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])}
        )

    def put(self, wells: np.ndarray, fitted: Self) -> None:
        for name, values in vars(fitted).items():
            getattr(self, name)[wells] = values

    def blank(self, wells: int) -> Self:
        """Zeros, with these arrays' shapes for so many wells."""
        return type(self)(
            **{name: np.zeros((wells, *a.shape[1:]), a.dtype) for name, a in vars(self).items()}
        )
