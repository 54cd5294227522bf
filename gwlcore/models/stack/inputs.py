"""The members' inputs: one row per well, origin and lead.

One set of members serves all wells, so levels enter as changes in units of each well's usual change,
and weather and pumping as departures from normal, smoothed and scaled as that well responds to them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gwlcore.explain.shapley import plain_name
from gwlcore.models.base import Request
from gwlcore.models.stack.traits import PUMPING, Traits, smoothed_by_row
from gwlcore.study.cleaning.spikes import carry_forward
from gwlcore.study.study import Study, a_year_earlier

LEAD = "Steps ahead"
RECENT = "Recent levels"
LAST_YEAR = "Level a year earlier"
SEASON = "Time of year"
# Selection never drops these: without pumping, for one, the what-if would answer zero.
REQUIRED = (LEAD, RECENT, LAST_YEAR, SEASON, PUMPING)


@dataclass(frozen=True)
class Input:
    """One variable, which selection keeps or drops whole."""

    feature: str
    """What explanations call it. All attributes share one feature."""
    columns: list[np.ndarray]
    """Arrays that broadcast to (wells, origins, leads). The first stands for the variable in selection."""
    value: np.ndarray | float = np.nan
    """The number that explanations show for it."""
    unit: str = ""

    def at(self, places: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> np.ndarray:
        """(places, columns) picked from the columns once they have that shape."""
        return np.column_stack([np.broadcast_to(column, shape)[places] for column in self.columns])


class Inputs:
    """Builds inputs for some wells of a study. What does not depend on their levels is computed once."""

    def __init__(self, traits: Traits, study: Study, wells: np.ndarray, ahead: int = 0) -> None:
        """`ahead` adds steps of normal drivers, for forecasts that run past the study's end."""
        self.traits, self.wells = traits, wells
        self.timeline = study.timeline.resized(len(study.timeline) + ahead)
        self.cycle = traits.cycle(self.timeline, wells)
        self.anomalies = {
            name: np.pad(anomaly, ((0, 0), (0, ahead)))
            for name, anomaly in traits.anomalies(study, wells).items()
        }
        self.states = {
            name: smoothed_by_row(anomaly, traits.responses[name][wells, 0])
            for name, anomaly in self.anomalies.items()
        }

    def seasonal_change(self, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        return pick(self.cycle, origins[..., None] + leads) - pick(self.cycle, origins[..., None])

    def build(self, levels: np.ndarray, request: Request, leads: np.ndarray) -> dict[str, Input]:
        unit = self.traits.usual_change(self.wells, leads)
        inputs = self._from_levels(carry_forward(levels - self.cycle), request.origins, leads, unit)
        for name in self.anomalies:
            inputs[plain_name(name)] = self._from_driver(name, request, leads, unit)
        for name, values in self.traits.attributes.items():
            columns = list(values[self.wells].T[..., None, None])
            inputs[f"Well: {plain_name(name)}"] = Input("Well attributes", columns)
        return inputs

    def _from_levels(
        self, departures: np.ndarray, origins: np.ndarray, leads: np.ndarray, unit: np.ndarray
    ) -> dict[str, Input]:
        year, origin = self.timeline.per_year, origins[..., None]
        began = np.isfinite(departures).argmax(axis=1)[:, None, None]
        now = pick(departures, origin)

        def since(steps: np.ndarray) -> np.ndarray:
            return now - pick(departures, np.maximum(steps, began))

        def above_mean(span: int) -> np.ndarray:
            lags = np.unique(np.linspace(1, span, 16).round().astype(int))
            return since(origin - lags).mean(axis=-1, keepdims=True)

        short, long = self.traits.scale[self.wells].T[..., None, None]
        high = above_mean(year)
        fading = 1 - self.traits.memory[self.wells, None, None] ** (leads / self.traits.horizon)
        recent = [
            above_mean(4 * year) * fading / unit,
            high / long,
            since(origin - 1) / short,
            above_mean(max(2, year // 4)) / long,
        ]
        earlier = -since(a_year_earlier(origin, origin + leads, year))
        usual = self.seasonal_change(origins, leads)
        angle = 2 * np.pi * self.timeline.phase[origin + leads]
        return {
            LEAD: Input(LEAD, [np.log(leads), np.log(long / short)]),
            RECENT: Input(RECENT, recent, high, "m above the last year's mean, season removed"),
            LAST_YEAR: Input(
                LAST_YEAR,
                [earlier / long, since(origin - year) / long],
                earlier,
                "m above the latest, season removed",
            ),
            SEASON: Input(SEASON, [usual / unit, np.sin(angle), np.cos(angle)], usual, "usual rise, m"),
        }

    def _from_driver(self, name: str, request: Request, leads: np.ndarray, unit: np.ndarray) -> Input:
        decay, gain, persistence = self.traits.responses[name][self.wells].T[..., None, None]
        anomaly, origin, ahead = self.anomalies[name], request.origins[..., None], np.arange(1, leads[-1] + 1)
        if request.weather == "observed":
            coming = pick(anomaly, origin + ahead)
        elif name == PUMPING:
            coming = pick(anomaly, a_year_earlier(origin, origin + ahead, self.timeline.per_year))
        else:
            coming = pick(anomaly, origin) * persistence**ahead
        state = pick(self.states[name], origin)
        change = smoothed_by_row(coming, decay.ravel()) + state * (decay**ahead - 1)
        # A level lags its driver, so the step before the target and the step of the origin are shown too.
        before = np.concatenate([np.zeros_like(state), change], axis=-1)
        latest = pick(anomaly, origin) - state
        columns = [change[..., leads - 1], before[..., leads - 1], (1 - decay) * latest]
        scaled = [gain * column / unit for column in columns]
        known = request.weather == "observed"
        value, meaning = (
            (columns[0], "rise over the forecast") if known else (latest, "above its recent mean")
        )
        if name != PUMPING:
            return Input(plain_name(name), scaled, value, f"{meaning}, season removed")
        mean = self.traits.mean_pumping[self.wells, None, None]
        share = 100 * value / np.where(mean > 0, mean, np.nan)
        return Input("Pumping", scaled, share, f"% {meaning}, season removed")


def pick(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each well's values at its (wells, origins, any) steps; steps before the first give the first."""
    return values[np.arange(len(values))[:, None, None], np.maximum(steps, 0)]
