"""The interface that every model implements.

A model fits and predicts. Splitting, backtesting, intervals, scoring and storage are done for it.
Wells and steps are addressed by their row and column in the study, which stay the same in every
study that a fitted model is given.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from gwlcore.models.facts import Facts
from gwlcore.settings import Effort
from gwlcore.study.study import Study

Weather = Literal["unknown", "observed"]
WEATHER_MODES: tuple[Weather, ...] = ("unknown", "observed")


@dataclass(frozen=True)
class Options:
    horizon: int = 12
    effort: Effort = "standard"
    seed: int = 0
    device: str = "auto"
    """`auto`, `cpu` or `cuda`; see `gwlcore.device`."""
    variant: str = ""
    """The part after the slash in a name such as `tft/no-statics`."""
    source: Study | None = None
    """Another study, on the same step, for `transfer` to learn from."""
    report: Callable[[float], None] = lambda share: None
    """Call during a long fit with the share done, from 0 to 1."""


@dataclass(frozen=True)
class Request:
    """Which forecasts to make. The study always reaches `horizon` steps past the last origin."""

    wells: np.ndarray
    """(wells,) rows of the study."""
    origins: np.ndarray
    """(wells, origins) last step known in full. Wells may have different origins."""
    weather: Weather
    """`unknown`: nothing after the origin may be used. `observed`: drivers and pumping may, levels not."""

    def at_origin(self, values: np.ndarray) -> np.ndarray:
        """(wells, origins) picked from an array with a row for every well of the study."""
        return values[self.wells[:, None], self.origins]

    def targets(self, horizon: int) -> np.ndarray:
        """(wells, origins, leads) steps that are forecast."""
        return self.origins[..., None] + np.arange(1, horizon + 1)


@dataclass(frozen=True)
class Forecast:
    """Arrays of (wells, origins, leads), in metres; NaN where the model has no forecast.

    >>> import gwlcore as gwl
    >>> import numpy as np
    >>> gwl.Forecast(level=np.full((3, 1, 12), 41.5)).level.shape  # 3 wells, 1 origin, 12 leads
    (3, 1, 12)
    """

    level: np.ndarray
    spread: np.ndarray | None = None
    """The model's own positive measure of uncertainty, if it has one. It shapes the calibrated bands."""
    members: dict[str, np.ndarray] = field(default_factory=dict)
    """Levels from members or policies, by the names in the model's facts."""
    skew: np.ndarray | None = None
    """From -1 to 1: the spread is 1 + skew times as large above the level, and 1 - skew times below it."""


class Model(ABC):
    """What a model must do to join a run, through `register_model`. Levels are in metres, up positive.

    The constructor only stores options. Fitted state ends in an underscore.

    >>> import gwlcore as gwl
    >>> sorted(gwl.Model.__abstractmethods__)
    ['fit', 'load', 'predict', 'save']
    """

    facts: ClassVar[Facts]

    def __init__(self, options: Options) -> None:
        self.options = options

    @abstractmethod
    def fit(self, study: Study, validation_from: int) -> Self:
        """Learn from the steps before `validation_from`; later ones are for stopping, tuning and weights.

        The study ends before the period that will be scored. A well that cannot be fitted gets NaN
        forecasts and does not stop the others.
        """

    @abstractmethod
    def predict(self, study: Study, request: Request) -> Forecast:
        """Forecast each well from each origin. The result does not depend on what else is requested."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the fitted state into an existing folder, in formats that execute nothing on loading."""

    @abstractmethod
    def load(self, folder: Path) -> Self:
        """Restore what `save` wrote."""

    def simulate(self, study: Study, wells: np.ndarray) -> np.ndarray | None:
        """(wells, steps) levels from drivers alone, using no reading later than those it was fitted on."""
        return None

    def explain(self, study: Study, request: Request) -> dict[str, pd.DataFrame]:
        """Tables that explain these forecasts, such as `shap` and `attention`, each with a `well_id`.

        It is asked for each well's outlook and for a fixed sample of the backtest.
        """
        return {}

    def describe(self, study: Study, test_from: int) -> dict[str, pd.DataFrame]:
        """Tables about the fit, such as weights, importance or training curves. The study ends with
        the test period."""
        return {}
