"""What is expected of some wells on some dates: a level, the members about it, and a skewed distribution."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from gwlcore.evaluation.intervals import COVERAGES, SMALLEST_SCALE_M, chance_below

if TYPE_CHECKING:
    from gwlcore.models.response.projection import Projected

Z80 = float(ndtri(0.9))
"""Standard deviations from the middle of a normal distribution to the edge of its 80% band."""
WEATHER_FACTORS = (0.25, 4)
"""How far a calibration may scale the members' variance."""
PUMPED_WEATHER_FACTOR = 1.2
"""At most, at a well that pumping moves: the rest of its error is the pumping that could not be foreseen."""


@dataclass(frozen=True)
class Prospect:
    """Arrays are (wells, leads), in metres, unless they say otherwise."""

    wells: np.ndarray
    leads: np.ndarray
    """Steps after the map's date."""
    level: np.ndarray
    """The median."""
    departures: np.ndarray
    """(wells, members, leads) of each member's level from it."""
    error: np.ndarray
    """The standard deviation of the error that would remain with the weather known."""
    scale: np.ndarray
    """(2, wells, leads) below and above: that of a normal distribution with the same 80% band. NaN in a season
    for which the record gives no band."""
    widths: np.ndarray
    """(horizon, `COVERAGES`) the calibrated shape. The last lead's serves all later ones."""

    @property
    def members(self) -> np.ndarray:
        """(wells, members, leads) levels."""
        return self.level[:, None] + self.departures

    def quantile(self, share: float) -> np.ndarray:
        width = np.array([np.interp(abs(2 * share - 1), COVERAGES, own) for own in self._shape])
        return self.level + np.sign(share - 0.5) * self.scale[int(share > 0.5)] * width

    def chance_below(self, levels: np.ndarray) -> np.ndarray:
        return chance_below(levels - self.level, self.scale, self._shape)

    @property
    def _shape(self) -> np.ndarray:
        widths = self.widths[np.minimum(self.leads, len(self.widths)) - 1]
        return Z80 * widths / widths[:, [80]]


@dataclass(frozen=True)
class Anchor:
    """What ties the levels of `response` to a model's calibrated forecast, at each lead up to the horizon."""

    departure: np.ndarray
    """(wells, leads) of that forecast from the level of `response`."""
    error: np.ndarray
    """(2, wells, leads) the variance, on each side, that does not come from the weather."""
    weather_factor: np.ndarray
    """(2, wells, leads) on the members' variance, for the rest."""
    own_error: np.ndarray
    """(wells, leads) the variance of the error as `response` has it, whose growth carries `error` on."""

    @classmethod
    def of(
        cls,
        departure: np.ndarray,
        scale: np.ndarray,
        known_scale: np.ndarray,
        weather: np.ndarray,
        own_error: np.ndarray,
        pumped: np.ndarray,
    ) -> Anchor:
        """From the forecast's `scale`, the one that it has with the weather observed, and the members' variance
        under the forecast's own weather. `pumped` marks the wells that pumping moves."""
        least, most = WEATHER_FACTORS[0], np.where(pumped, PUMPED_WEATHER_FACTOR, WEATHER_FACTORS[1])[:, None]
        part = np.minimum(
            np.clip(scale**2 - known_scale**2, least * weather, most * weather), 0.95 * scale**2
        )
        factor = np.divide(part, weather, out=np.ones(part.shape), where=weather > 0)
        return cls(departure, scale**2 - part, factor, own_error)

    def rows(self, wells: np.ndarray) -> Anchor:
        return Anchor(*(values[..., wells, :] for values in vars(self).values()))

    def applied(
        self, projected: Projected, leads: np.ndarray, share: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A `Prospect`'s level, error and scale. `leads` are this anchor's own, as (wells, leads), and past its
        last one, `share` fades it out."""
        wells, leads = np.arange(len(leads))[:, None], np.minimum(leads, self.departure.shape[1]) - 1
        departure, error, factor, own = (values[..., wells, leads] for values in vars(self).values())
        error = error + np.maximum(projected.error - own, 0)
        scale = np.sqrt(error + (1 + share * (factor - 1)) * projected.weather)
        return (
            projected.level + share * departure,
            np.sqrt(error.mean(axis=0)),
            scale.clip(SMALLEST_SCALE_M / 100),
        )
