"""The network's only input: a window of monthly weather that ends at the step to be simulated."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gwlcore.models.local_stresses import driver_anomaly
from gwlcore.models.per_well import month_steps
from gwlcore.study.study import Study

LONGEST_WINDOW = 24


def channel_names(study: Study) -> list[str]:
    """Precipitation, and temperature or else evaporation."""
    return [
        "precipitation_mm",
        *[name for name in ("temperature_c", "evaporation_mm") if name in study.drivers][:1],
    ]


class WellWeather:
    """One well's weather as running sums, from which any window is a few subtractions."""

    def __init__(self, study: Study, well: int, names: Sequence[str]) -> None:
        timeline, row = study.timeline, np.array([well])
        self.month = month_steps(timeline)
        # Normal weather stands before the timeline's start.
        self.lead_in = LONGEST_WINDOW * self.month
        seasons = np.r_[
            (timeline.season[0] + np.arange(-self.lead_in, 0)) % timeline.per_year, timeline.season
        ]
        drivers = [study.drivers[name] for name in names]
        normals = np.array([d.normals[well % len(d.normals), seasons] for d in drivers], float).T
        departures = np.array([driver_anomaly(study, name, row)[0] for name in names], float).T
        departures = np.pad(departures, ((self.lead_in, 0), (0, 0)))
        self.normal, self.departure = (
            np.nan_to_num(values).cumsum(axis=0) for values in (normals, departures)
        )
        self.recorded = ~drivers[0].filled[well % len(drivers[0].filled)] & np.isfinite(normals[0, 0])

    def windows(self, steps: np.ndarray, months: int, known_to: np.ndarray | None = None) -> np.ndarray:
        """(*steps, months, channels) means, latest month first. After `known_to` the weather is normal."""
        edges = steps[..., None] + self.lead_in - self.month * np.arange(months + 1)
        known = edges if known_to is None else np.minimum(edges, known_to[..., None] + self.lead_in)
        return -np.diff(self.normal[edges] + self.departure[known], axis=-2) / self.month
