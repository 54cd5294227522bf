"""A scenario: a list of edits to the outlook's weather and pumping."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real

from gwlcore.errors import InputError
from gwlcore.forcing.forcing import Forcing
from gwlcore.forcing.pumping import (
    MOST_DIVERSION_PCT,
    MOST_PUMPING_PCT,
    WHOLE_RECORD,
    Change,
)
from gwlcore.hydrology.drawdown.history import LATER_YEARS
from gwlcore.study.timeline import DAY, Timeline
from gwlcore.study.words import counted

MOST_YEARS = LATER_YEARS
USUAL, DRIEST, WETTEST = NAMED_WEATHER = ("usual", "driest", "wettest")


@dataclass(frozen=True, repr=False)
class Scenario:
    """Edits to the outlook, which all combine. With none, a scenario is the outlook.

    >>> import gwlcore as gwl
    >>> gwl.Scenario(weather=2018, rain=80, years=1)
    Scenario(years=1, weather=2018, rain=80)
    >>> print(gwl.Scenario(diversion=0, warming=2, years=10))
    Without the diversion and with 2 °C of warming, to 10 years past the record
    """

    diversion: float = 100
    """Per cent of the recorded diversion that is delivered. It is backdated: it holds for the whole record."""
    pumping: float = 100
    """Per cent of the recorded pumping, backdated too."""
    zones: tuple[str, ...] = ()
    """Zones whose pumps follow `diversion` and `pumping`; all of them if empty."""
    plan: tuple[tuple[str, float], ...] = ()
    """(zone, per cent of the last year's pumping), from the end of the record on."""
    years: int = 0
    """How far the scenario is carried past the record."""
    weather: int | str | None = None
    """The year whose weather comes next, `driest` or `wettest`; or `usual` for past years without the study's
    forecast. By default, the outlook's weather."""
    rain: float = 100
    """Per cent of the rain ahead."""
    warming: float = 0
    """Degrees Celsius added to the weather ahead, with the evaporation that follows."""
    changes: tuple[Change, ...] = ()
    """Changes of pumping by place and date."""
    phase_in: int = 1
    """The plan's cuts come in by equal parts over this many years."""

    def __post_init__(self) -> None:
        # A scenario keys caches, and lists or a year spelled as text would not.
        normal = {
            "zones": (self.zones,) if isinstance(self.zones, str) else tuple(dict.fromkeys(self.zones)),
            "plan": tuple((zone, share) for zone, share in self.plan),
            "changes": tuple(self.changes),
            "weather": _checked_weather(self.weather),
        }
        for name, normalised in normal.items():
            object.__setattr__(self, name, normalised)
        limits = [
            ("--diversion", self.diversion, 0, MOST_DIVERSION_PCT),
            ("--pumping", self.pumping, 0, MOST_PUMPING_PCT),
            ("--years", self.years, 0, MOST_YEARS),
            ("phase_in", self.phase_in, 1, MOST_YEARS),
            *((f"pumping_pct of {zone!r}", share, 0, MOST_PUMPING_PCT) for zone, share in self.plan),
        ]
        for name, value, least, most in limits:
            if not isinstance(value, Real) or not least <= float(value) <= most:
                given = f"{value:g}" if isinstance(value, Real) else repr(value)
                raise InputError(f"{name} is {given}. Give a number from {least} to {most}.")
        if not isinstance(self.years, Integral):
            raise InputError(f"--years is {self.years}. Give a whole number.")
        if not self.years and (self.plan or self.edits_weather):
            edit = "A plan" if self.plan else "Other weather"
            raise InputError(f"{edit} starts where the record ends. Give --years of 1 or more.")

    def __repr__(self) -> str:
        shown = {field.name: getattr(self, field.name) for field in fields(self)}
        parts = [
            f"{name}=<{len(value)}>"
            if isinstance(value, tuple) and len(repr(value)) > 60
            else f"{name}={value!r}"
            for (name, value), field in zip(shown.items(), fields(self), strict=True)
            if value != field.default
        ]
        return f"Scenario({', '.join(parts)})"

    def __str__(self) -> str:
        return self.describe() + (f", to {counted(self.years, 'year')} past the record" if self.years else "")

    @property
    def edits_weather(self) -> bool:
        return (self.weather, self.rain, self.warming) != (None, 100, 0)

    @property
    def edits_pumping(self) -> bool:
        return self.backdated or bool(self.plan or self.changes)

    @property
    def backdated(self) -> bool:
        """Whether `diversion` or `pumping` rewrites the record."""
        return (self.diversion, self.pumping) != (100, 100)

    def weather_alone(self) -> Scenario:
        return Scenario(years=self.years, weather=self.weather, rain=self.rain, warming=self.warming)

    def pumping_alone(self) -> Scenario:
        return replace(self, weather=None, rain=100, warming=0)

    def forcing(self, outlook: Forcing) -> Forcing:
        """The outlook's forcing with this scenario's weather."""
        edited = outlook.usual() if self.weather == USUAL else outlook
        edited = edited if self.weather in (None, USUAL) else edited.with_year(self.weather)
        edited = edited if self.rain == 100 else edited.with_rain(self.rain)
        return edited.with_warming(self.warming) if self.warming else edited

    def pumping_changes(self, timeline: Timeline) -> tuple[Change, ...]:
        """Every edit of pumping as a `Change`, for a record that ends with this timeline."""
        changes = []
        for zone in self.zones or ("",):
            if self.diversion != 100:
                changes.append(Change(zone=zone, start=WHOLE_RECORD, diversion_pct=self.diversion))
            if self.pumping != 100:
                changes.append(Change(zone=zone, start=WHOLE_RECORD, pumping_pct=self.pumping))
        ahead = timeline.resized(len(timeline) + self.phase_in * timeline.per_year)
        new_years = ahead.edges[len(timeline) :: timeline.per_year]
        for year in range(self.phase_in):
            start, end = str(new_years[year]), str(new_years[year + 1] - DAY) * (year + 1 < self.phase_in)
            for zone, quota in self.plan:
                share = 100 + (quota - 100) * (year + 1) / self.phase_in
                changes.append(Change(zone, start=start, end=end, pumping_pct=share, extraction_only=True))
        return (*changes, *self.changes)

    def describe(self, year: int | None = None) -> str:
        """As a sentence starts: "With 20% less pumping in Eastgate". `year` is the driest or wettest one."""
        parts = [*self._pumping_phrases(), *self._weather_phrases(year)] or ["with no change"]
        for place in range(len(parts) - 1, 0, -1):
            if parts[place - 1].startswith("with ") and parts[place].startswith("with "):
                parts[place] = parts[place].removeprefix("with ")
        text = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return text[0].upper() + text[1:]

    def _pumping_phrases(self) -> list[str]:
        parts = []
        if self.diversion != 100:
            parts.append(
                f"with {self.diversion:g}% of the diversion" if self.diversion else "without the diversion"
            )
        if self.pumping != 100:
            parts.append(_more_or_less(self.pumping, "pumping"))
        if parts and (zones := self.zones):
            parts[-1] += f" in {zones[0] if len(zones) == 1 else counted(len(zones), 'zone')}"
        if self.plan:
            parts.append("with the plan's quotas")
        if len(self.changes) == 1 and self.changes[0].is_site:
            rate = self.changes[0].rate_m3_day or 0
            parts.append(f"with {'recharge' if rate < 0 else 'a new well'} of {abs(rate):,.0f} m³ a day")
        elif len(self.changes) == 1:
            parts.append(_one_change(self.changes[0]))
        elif self.changes:
            parts.append(f"with {counted(len(self.changes), 'change')} of pumping")
        return parts

    def _weather_phrases(self, year: int | None) -> list[str]:
        parts = []
        if self.weather == USUAL:
            parts.append("with the usual weather")
        elif self.weather in NAMED_WEATHER:
            parts.append(f"with the weather of the {self.weather} year" + f" ({year})" * (year is not None))
        elif self.weather is not None:
            parts.append(f"with the weather of {self.weather}")
        if self.rain != 100:
            parts.append(_more_or_less(self.rain, "rain"))
        if self.warming:
            parts.append(f"with {abs(self.warming):g} °C of {'warming' if self.warming > 0 else 'cooling'}")
        return parts


def _more_or_less(per_cent: float, what: str) -> str:
    if not per_cent:
        return f"without {what}"
    return f"with {abs(per_cent - 100):g}% {'less' if per_cent < 100 else 'more'} {what}"


def _one_change(change: Change) -> str:
    """Without its start, which `WhatIf.timing` gives, if the change is a plain one."""
    plain = Change(zone=change.zone, start=change.start, pumping_pct=change.pumping_pct or 0)
    if change != plain or change.pumping_pct == 100:
        return f"with {change.describe()}"
    return _more_or_less(plain.pumping_pct or 0, "pumping") + f" in {change.zone}" * bool(change.zone)


def _checked_weather(weather: object) -> int | str | None:
    if weather is None:
        return None
    text = str(weather).strip().lower()
    if text not in NAMED_WEATHER and not text.isdecimal():
        raise InputError(
            f"--weather is {weather!r}. Give a year such as 2018, or {DRIEST}, {WETTEST} or {USUAL}."
        )
    return int(text) if text.isdecimal() else text
