"""`Forcing`: the weather after an origin, member by member, and its edits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.forcing.basis import WeatherBasis, forecast_notes
from gwlcore.forcing.record import EVAPORATION, RAIN, TEMPERATURE, Record
from gwlcore.forcing.trust import FEWEST_MEMBERS, followed, trust
from gwlcore.hydrology.evaporation import evaporation_at, evaporation_per_degree
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline
from gwlcore.study.weather_forecast import WeatherForecast

MOST_RAIN_PCT, MOST_WARMING_C = 300, 10
"""Far past any climate that a record of levels can speak for."""
EVAPORATION_PER_DEGREE = 0.05
"""Without temperatures: the relative rise of Oudin's evaporation at 15 °C, about the growing season's mean."""


@dataclass(frozen=True, eq=False)
class Forcing:
    """What the aquifer meets in the `steps` after each origin.

    A member has the recorded weather as far as that is known, then follows the forecast for a while, and then
    takes a past year from the same day on. All wells share a member's year. Pumping is what is recorded, and
    then the last year again.
    """

    record: Record
    origins: np.ndarray
    """Steps of the study. An outlook has one, and a backtest many."""
    steps: int
    known: bool
    """Whether what is recorded after an origin is used."""
    forecast: WeatherForecast | None = None
    fewest_members: int = 1
    """0 for a single member that has the seasonal normals wherever nothing is recorded."""
    year: int | None = None
    rain_pct: float = 100
    warming_c: float = 0

    @classmethod
    def outlook(cls, study: Study, steps: int) -> Forcing:
        """From the map's date: that of the latest reading of any modelled well."""
        origin, forecast = map_step(study), study.forecast
        fewest = max(forecast.members, FEWEST_MEMBERS) if forecast else 1
        return cls(Record(study, origin + steps + 1), np.array([origin]), steps, True, forecast, fewest)

    @classmethod
    def backtest(cls, study: Study, origins: np.ndarray, steps: int, observed: bool) -> Forcing:
        """With the weather that came or, unless `observed`, with the years before each origin."""
        record = Record(study, int(origins.max()) + steps + 1)
        return cls(record, origins, steps, known=observed, fewest_members=int(not observed))

    def usual(self) -> Forcing:
        """Without the weather forecast."""
        return replace(self, forecast=None)

    def blind(self) -> Forcing:
        """Past years alone, as in a backtest with the weather unknown."""
        return replace(self, forecast=None, known=False)

    def with_year(self, year: int | str) -> Forcing:
        """The record from the same time of that year on. `driest` and `wettest` go by the network's rain over
        the steps ahead, or over their first year."""
        self._needs(*self.study.drivers or [RAIN], why="Another year's weather")
        word = str(year).strip().lower()
        if word in ("driest", "wettest"):
            self._needs(RAIN, why=f"The {word} year")
            totals = self.past_rain(min(self.steps, int(self.record.year)))
            if totals.empty:
                raise UnsupportedError(f"The {word} year needs a whole year of recorded rain.")
            return replace(self, year=int(totals.idxmin() if word == "driest" else totals.idxmax()))
        if not word.isdecimal() or int(word) not in self.years:
            span = f"a recorded year from {self.years[0]} to {self.years[-1]}, " if self.years else ""
            raise InputError(f"--weather is {year}, but it must be {span}driest or wettest.")
        return replace(self, year=int(word))

    def with_rain(self, percent: float) -> Forcing:
        """With that share of the rain: 80 is a fifth less."""
        if not 0 <= percent <= MOST_RAIN_PCT:
            raise InputError(f"--rain is {percent:g}, but it must be from 0 to {MOST_RAIN_PCT} percent.")
        if percent != 100:
            self._needs(RAIN, why="A change of rain")
        return replace(self, rain_pct=float(percent))

    def with_warming(self, degrees: float) -> Forcing:
        """Warmer by that many °C, with the evaporation that follows."""
        if not abs(degrees) <= MOST_WARMING_C:
            limit = MOST_WARMING_C
            raise InputError(f"--warming is {degrees:g}, but it must be from -{limit} to {limit} °C.")
        if degrees:
            self._needs(TEMPERATURE, EVAPORATION, why="Warming")
        return replace(self, warming_c=float(degrees))

    @property
    def is_outlook(self) -> bool:
        """Whether the weather is that of `outlook`, with no edit."""
        edits = self.year, self.rain_pct, self.warming_c
        return self.known and self.forecast is self.study.forecast and edits == (None, 100, 0)

    @property
    def study(self) -> Study:
        return self.record.study

    @property
    def origin(self) -> int:
        return int(self.origins[-1])

    @cached_property
    def timeline(self) -> Timeline:
        """The study's, up to the last step ahead."""
        return self.study.timeline.resized(int(self.origins.max()) + self.steps + 1)

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self.record.timeline.dates[self._ahead]

    @cached_property
    def past(self) -> tuple[np.ndarray, np.ndarray]:
        """As `Record.past_years`."""
        back, counts = self.record.past_years(self.origins)
        return (back, counts) if self.fewest_members else (back[:, :1], np.zeros_like(counts))

    @cached_property
    def counts(self) -> np.ndarray:
        """(origins,) members. Each past year serves equally often. An array's further ones are padding."""
        if self.year is not None and self._chosen[1].all():
            return np.ones(len(self.origins), int)
        years = np.maximum(self.past[1], 1)
        return years * np.maximum(-(-self.fewest_members // years), 1)

    @property
    def members(self) -> int:
        return int(self.counts.max())

    @cached_property
    def years(self) -> list[int]:
        """Those that `with_year` takes: their weather is recorded at this time of year."""
        record, first = self.record, self._ahead[0]
        back = np.arange(int(first / record.year) + 1, -1, -1)
        starts = first - record.shift(back)
        return (self.dates[0].year - back[(starts >= 0) & record.recorded[starts.clip(0)]]).tolist()

    @cached_property
    def unknown(self) -> np.ndarray:
        """(steps,) the share of members whose weather is that of a past year, after the last origin."""
        if self.year is not None:
            return ~self._chosen[1] * 1.0
        share = 1.0 - self.known * self.record.recorded[self._ahead]
        leads, steps, trusted = self._forecast_steps
        if self.forecast:
            share[leads] *= 1 - trusted * self.forecast.covered[steps]
        return share

    def traces(self, wells: np.ndarray, leads: np.ndarray) -> dict[str, np.ndarray]:
        """By driver: (leads, wells or 1, origins, members), where lead 0 is the first step after an origin."""
        traces = {name: self._trace(name, wells, leads) for name in self.study.drivers}
        if self.rain_pct != 100:
            traces[RAIN] = traces[RAIN] * np.float32(self.rain_pct / 100)
        if self.warming_c:
            traces |= self._warmed(traces, wells, leads)
        return traces

    def per_degree(self, wells: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """(leads, wells, origins, 1) `evaporation_per_degree`."""
        steps, places = np.unique(self.origins + 1 + leads[:, None], return_inverse=True)
        phase, days = self.timeline.phase[steps], self.timeline.days[steps]
        return _at(evaporation_per_degree(self.record.latitudes[wells], phase, days), places)

    def past_rain(self, steps: int, wells: np.ndarray | None = None) -> pd.Series:
        """By year: the mm that fell at these wells, or over the network, in so many steps from this time of it."""
        record, (back, counts) = self.record, self.past
        rain = record.series(RAIN, record.sample(RAIN) if wells is None else wells)[0]
        mean = np.nansum(rain, axis=0, dtype=float) / max(np.isfinite(rain[:, 0]).sum(), 1)
        fallen = np.r_[0, np.cumsum(mean)]
        first = self._ahead[0] - record.shift(back := back[-1, : counts[-1]])
        whole = first + steps <= self._ahead[0]
        totals = fallen[first[whole] + steps] - fallen[first[whole]]
        return pd.Series(totals, self.dates[0].year - back[whole]).sort_index()

    @cached_property
    def basis(self) -> WeatherBasis:
        back, counts = self.past
        years = (self.dates[0].year - back[-1, : counts[-1]]).tolist()
        recorded = self._ahead[self.record.recorded[self._ahead] & self.known & (self.year is None)]
        given = self.forecast if self.year is None else None
        used = given if (~self.record.recorded[self._ahead[self._forecast_steps[0]]]).any() else None
        return WeatherBasis(
            has_weather=bool(self.study.drivers),
            past_years=len(years),
            first_year=min(years, default=None),
            last_year=max(years, default=None),
            recorded_to=pd.Timestamp(self.record.timeline.last_day(recorded[-1])) if len(recorded) else None,
            all_recorded=len(recorded) == self.steps,
            forecast_issued=pd.Timestamp(used.issued) if used else None,
            forecast_members=used.members if used else 0,
            year=self.year,
            rain_pct=self.rain_pct,
            warming_c=self.warming_c,
            notes=forecast_notes(given, self.record, self._ahead, bool(used)) if given else (),
        )

    @cached_property
    def _ahead(self) -> np.ndarray:
        """Positions in the record of the steps after the last origin."""
        return self.record.before + self.origin + 1 + np.arange(self.steps)

    @cached_property
    def _chosen(self) -> tuple[np.ndarray, np.ndarray]:
        """The chosen year's positions for the steps ahead, and which of them are recorded."""
        assert self.year is not None
        positions = self._ahead - self.record.shift(self.dates[0].year - self.year)
        return positions, self.record.recorded[positions]

    @cached_property
    def _forecast_steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leads in which the forecast is trusted at all, its own steps there, and that trust."""
        if not self.forecast or self.year is not None or not self.forecast.values.keys() & self.study.drivers:
            return np.zeros(0, int), np.zeros(0, int), np.zeros(0)
        trusted = trust(self.forecast, self.study.timeline)
        leads = self.forecast.first + np.arange(len(trusted)) - self.origin - 1
        steps = np.flatnonzero((leads >= 0) & (leads < self.steps) & (trusted > 0.5 / self.members))
        return leads[steps], steps, trusted[steps]

    @cached_property
    def _all_sources(self) -> np.ndarray:
        """Kept, since they are asked for again with every few wells."""
        return self._sources(np.arange(self.steps), slow=False)

    def _sources(self, leads: np.ndarray, slow: bool) -> np.ndarray:
        """(leads, origins, members) positions of the past years' steps. After the latest year comes the first."""
        record, (back, counts) = self.record, self.past
        ahead = record.before + self.origins + 1 + leads[:, None]
        elapsed = np.searchsorted(record.shift(np.arange(1, leads.max() / record.year + 3)), leads, "right")
        years, turns = np.unique(elapsed, return_inverse=True)
        order = (np.arange(self.members) - years[:, None, None]) % np.maximum(counts, 1)[:, None]
        earlier = 1 if slow else back[np.arange(len(back))[:, None], order]
        shifts = np.broadcast_to(record.shift(years[:, None, None] + earlier), order.shape)
        # Rounding years to steps can be one step out, which must not reach past the origin.
        return np.clip(ahead[..., None] - shifts[turns], 0, record.before + self.origins[:, None])

    def _trace(self, name: str, wells: np.ndarray, leads: np.ndarray) -> np.ndarray:
        record = self.record
        values, recorded = record.series(name, wells)
        lasting, slow = record.habits.get(name, (0.0, False))
        ahead = record.before + self.origins + 1 + leads[:, None]
        sources = self._sources(leads, slow) if slow else self._all_sources[leads]
        trace = np.ascontiguousarray(values.take(sources, axis=1).swapaxes(0, 1))
        if trend := record.trends.get(name):
            since = np.float32(trend) * (record.before + self.origins[:, None] - sources)[:, None].astype(
                np.float32
            )
            trace = trace + since if name == TEMPERATURE else trace * np.exp(since)
        if not self.past[1].all():
            normals = self.study.drivers[name].normal_at(wells[: len(values)], record.timeline)
            usual = normals[:, ahead, None].swapaxes(0, 1) if self.fewest_members else _at(values, ahead)
            trace = np.where(self.past[1][:, None] > 0, trace, usual).astype(np.float32)
        if self.year is not None and not slow:
            positions, whole = (part[leads] for part in self._chosen)
            trace[whole] = _at(values, positions[whole, None])
        if lasting and self.fewest_members:
            # A river's stage does not jump to that of another year: today's departure from it fades.
            now = _at(values, record.before + self.origins[None])
            then = self._start(values, slow)
            trace += (now - then) * (lasting ** (leads + 1.0)).astype(np.float32)[:, None, None, None]
        if self.year is not None:
            return trace
        if (
            self.forecast
            and name in self.forecast.values
            and (asked := np.isin(self._forecast_steps[0], leads)).any()
        ):
            shared, steps, trusted = (part[asked] for part in self._forecast_steps)
            rows = np.searchsorted(leads, shared)
            foreseen = followed(self.forecast, name, wells, steps, trusted, trace[rows, :, 0])
            trace = np.repeat(trace, foreseen.shape[1] // trace.shape[1], axis=1)
            trace[rows, :, 0] = foreseen
        if self.known and (came := _at(recorded, ahead)).any():
            return np.where(came, _at(values, ahead), trace)
        return trace

    def _start(self, values: np.ndarray, slow: bool) -> np.ndarray:
        """(1, rows, origins, members) each member's value in the step before its first."""
        first = self._sources(np.zeros(1, int), slow)
        if self.year is not None and not slow:
            first = np.full_like(first, self._chosen[0][0])
        return values.take((first - 1).clip(0), axis=1).swapaxes(0, 1)

    def _warmed(
        self, traces: dict[str, np.ndarray], wells: np.ndarray, leads: np.ndarray
    ) -> dict[str, np.ndarray]:
        warmed = {}
        if TEMPERATURE in traces:
            warmed[TEMPERATURE] = traces[TEMPERATURE] + np.float32(self.warming_c)
        if EVAPORATION in traces:
            more = traces[EVAPORATION] * np.float32(EVAPORATION_PER_DEGREE * self.warming_c)
            if TEMPERATURE in traces:
                rate = self.per_degree(wells, leads)
                oudin = evaporation_at(warmed[TEMPERATURE], rate) - evaporation_at(traces[TEMPERATURE], rate)
                more = np.where(np.isnan(oudin), more, oudin)
            warmed[EVAPORATION] = np.maximum(traces[EVAPORATION] + more, np.minimum(traces[EVAPORATION], 0))
        return warmed

    def _needs(self, *any_of: str, why: str) -> None:
        if not self.study.drivers.keys() & set(any_of):
            raise UnsupportedError(f"{why} needs a drivers table with {' or '.join(any_of)}.")


def map_step(study: Study) -> int:
    """The step of the latest reading of any modelled well."""
    return int(study.latest[study.modelled if len(study.modelled) else slice(None)].max())


def _at(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(leads, rows, origins, 1) from (rows, positions) and (leads, origins)."""
    return values[:, positions, None].swapaxes(0, 1)
