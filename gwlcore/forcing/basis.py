"""Which weather an outlook or a what-if rests on, as facts and as a sentence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.forcing.record import RAIN, Record
from gwlcore.study.labels import column_label
from gwlcore.study.timeline import DAY
from gwlcore.study.weather_forecast import WeatherForecast

FRESH_DAYS = 14
"""An older forecast has spent the days in which it had skill."""
STRANGE_DEVIATIONS = 3
"""Of the same days in past years: how far from them a forecast's mean may lie without a note."""


@dataclass(frozen=True)
class WeatherBasis:
    has_weather: bool
    past_years: int = 0
    """How many past years are members."""
    first_year: int | None = None
    last_year: int | None = None
    recorded_to: pd.Timestamp | None = None
    """The last day of the recorded weather after the origin, if any is used."""
    all_recorded: bool = False
    """Whether that covers every step, so that no past year is used."""
    forecast_issued: pd.Timestamp | None = None
    """Of the weather forecast, if one is used."""
    forecast_members: int = 0
    year: int | None = None
    rain_pct: float = 100
    warming_c: float = 0
    notes: tuple[str, ...] = ()
    """Sentences on what is amiss: a forecast that is out of date or far from the local climate."""

    def phrase(self) -> str:
        """Such as "the weather of 30 past years (1985 to 2014)". Empty without drivers."""
        if not self.has_weather:
            return ""
        stages = []
        if self.year is not None:
            stages.append(f"the weather from this time of {self.year} on")
        if self.recorded_to is not None:
            stages.append(f"the weather recorded up to {_day(self.recorded_to)}")
        if self.forecast_issued is not None:
            members = f" ({self.forecast_members} members)" if self.forecast_members > 1 else ""
            stages.append(f"the weather forecast from {_day(self.forecast_issued)}{members}")
        if self.year is None and not self.all_recorded:
            stages.append(self._past())
        edits = [f"{self.rain_pct:g}% of its rain"] * (self.rain_pct != 100)
        if self.warming_c:
            edits.append(f"{abs(self.warming_c):g} °C of {'warming' if self.warming_c > 0 else 'cooling'}")
        return ", then ".join(stages) + (f", with {' and '.join(edits)}" if edits else "")

    def sentence(self) -> str:
        if not self.has_weather:
            return "The outlook uses no weather."
        untested = " Its backtest had no weather forecast." if self.forecast_issued is not None else ""
        return f"The outlook rests on {self.phrase()}.{untested}"

    def _past(self) -> str:
        if self.past_years > 1:
            return f"the weather of {self.past_years} past years ({self.first_year} to {self.last_year})"
        return "the weather of the one recorded year" if self.past_years else "normal weather"


def forecast_notes(
    forecast: WeatherForecast, record: Record, ahead: np.ndarray, used: bool
) -> tuple[str, ...]:
    """`ahead` are the positions in the record of the outlook's steps."""
    unrecorded, notes = ahead[~record.recorded[ahead]], []
    needed = record.timeline.edges[unrecorded[0] if len(unrecorded) else ahead[-1] + 1]
    age = int((needed - np.datetime64(forecast.issued)) / DAY)
    subject = f"The weather forecast from {_day(pd.Timestamp(forecast.issued))}"
    # A forecast from within the last step that is recorded is as fresh as one can be.
    if age > max(FRESH_DAYS, record.timeline.step_days):
        notes.append(f"{subject} is out of date, and {'counts for little' if used else 'is not used'}.")
    elif not used:
        notes.append(f"{subject} adds nothing for the outlook's dates, and is not used.")
    for name in forecast.values:
        if name not in record.study.drivers:
            notes.append(f"The forecast's {name} is not used, since the drivers table has no record of it.")
        elif used and (means := _strange_means(forecast, name, record, ahead[0] - record.before - 1)):
            notes.append(
                f"The forecast is far from the local climate: {column_label(name)} averages {means[0]:.1f} a "
                f"{record.timeline.step}, against {means[1]:.1f} in past years. Check its unit and its place."
            )
    return tuple(notes)


def _strange_means(
    forecast: WeatherForecast, name: str, record: Record, origin: int
) -> tuple[float, float] | None:
    """The forecast's mean and that of the same steps in past years, if they are far apart."""
    (back,), (years,) = record.past_years(np.array([origin]))
    said = forecast.values[name]
    steps = np.flatnonzero(np.isfinite(said).any(axis=(0, 1)))
    if years < 3 or not len(steps):
        return None
    sources = record.before + forecast.first + steps - record.shift(back[:years, None])
    past = record.series(name, record.sample(name))[0].take(sources, axis=1, mode="clip").mean(axis=(0, 2))
    mean = float(np.nanmean(said[..., steps]))
    far = abs(mean - past.mean()) > STRANGE_DEVIATIONS * past.std(ddof=1)
    # Rain is skewed: none at all, for months, can lie within three deviations.
    return (mean, float(past.mean())) if far or (name == RAIN and mean < past.min() / 10) else None


def _day(date: pd.Timestamp) -> str:
    return f"{date.day} {date:%B %Y}"
