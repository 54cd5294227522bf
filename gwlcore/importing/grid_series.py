"""A grid's variable at the wells, as the study has it: its name, its unit, and one value for each day or month."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing import units
from gwlcore.importing.options import CHOICES, Part
from gwlcore.importing.vocabulary import says
from gwlcore.importing.weather import EXTREMES
from gwlcore.study.tables.habits import TRACE_MM

KNOWN = {
    "precipitation_mm": "rainf_f_tavg|tp|pr|precipitation|precip|prcp|ppt|rr|mtpr|avg_tprate|tprate|pre|rainfall|"
    "precipitation_amount|precipitation_flux|total_precipitation|lwe_thickness_of_precipitation_amount",
    "temperature_c": "tair_f_inst|tair_f_tavg|t2m|tas|tg|tmp|tmean|tavg|temperature|air_temperature",
    "evaporation_mm": "potevap_tavg|pev|ep|pet|eto|et0|evspsblpot|potential_evapotranspiration|"
    "water_potential_evaporation_flux|evap_tavg|e|evspsbl|evaporation",
} | {name: name for name in EXTREMES}
"""Names and CF standard names for each kind of weather, the most fitting first: potential before actual evaporation."""
LATENT_HEAT_J_KG = 2.501e6
DAY = pd.Timedelta(days=1)


@dataclass
class Variable:
    """One variable of one member, gathered from all the files."""

    name: str
    attrs: dict[str, Any]
    frames: list[pd.DataFrame] = field(default_factory=list)
    spans: list[pd.Timedelta] = field(default_factory=list)
    model_calendar: bool = False

    @property
    def units(self) -> str:
        return str(self.attrs.get("units", ""))


def extreme_of(name: str, attrs: dict[str, Any]) -> str | None:
    """The study's name for a daily maximum or minimum temperature, which a file may simply call temperature."""
    about = " ".join(
        [name, *(str(attrs.get(key, "")) for key in ("long_name", "description", "cell_methods"))]
    )
    is_temperature = units.temperature_unit(str(attrs.get("units", ""))) or says(r"temp\w*|tmax|tmin", about)
    return next((key for key, words in EXTREMES.items() if is_temperature and says(words, about)), None)


def study_series(variables: dict[str, Variable], part: Part) -> dict[str, pd.DataFrame]:
    """(dates, wells) for each driver. Weather gets the study's names and units; other variables keep theirs."""
    series, moved = {}, set()
    for source, name in _names(variables, part).items():
        frame, step = _joined(variables[source], part)
        if name in ("temperature_c", *EXTREMES):
            frame = units.celsius(frame, _temperature_unit(variables[source], part))
        elif name in KNOWN:
            stamps = frame.index
            frame = _millimetres(frame, variables[source], step, part)
            frame = (
                frame.mask((frame < 0) & (frame > -TRACE_MM), 0.0) if name == "precipitation_mm" else frame
            )
            moved |= {name} if step == DAY and frame.index[0] < stamps[0] else set()
        series[name] = _by_day(frame, step, variables[source], total=name.endswith("_mm") and name in KNOWN)
        part.understood[f"{source} ({variables[source].units or 'no unit'})"] = name
    # A forecast stamps the whole of a day's weather with the midnight that ends it.
    for name in series.keys() - moved if moved and part.kind == "forecast" else ():
        series[name] = series[name].shift(-1, "D")
    if set(EXTREMES) <= set(series) and "temperature_c" not in series:
        series["temperature_c"] = (series.pop("temperature_max_c") + series.pop("temperature_min_c")) / 2
        part.understood["Temperature"] = "halfway between the daily maximum and minimum"
    elif "temperature_c" not in series and not series.keys().isdisjoint(EXTREMES):
        part.notes.append(
            "A daily maximum or minimum is no mean temperature. Import the two together to get one."
        )
    return series


def _names(variables: dict[str, Variable], part: Part) -> dict[str, str]:
    if part.options.name:
        if len(variables) > 1:
            raise AmbiguousError(
                part.source, "Which variable gets that name?", "value_column", list(variables)
            )
        return dict.fromkeys(variables, part.options.name)
    names = {source: source for source in variables}
    spelled = {
        str(one.attrs.get("standard_name")): key for key, one in variables.items() if key not in EXTREMES
    }
    spelled |= {source.lower(): source for source in variables}
    for name, known in KNOWN.items():
        found = [spelled[source] for source in known.split("|") if source in spelled]
        names |= dict.fromkeys(found[:1], name)
    return names


def _joined(variable: Variable, part: Part) -> tuple[pd.DataFrame, pd.Timedelta]:
    """All its files in order, and the length of a step."""
    frame = pd.concat(variable.frames).sort_index(kind="stable")
    if frame.index.has_duplicates:
        dates = frame.groupby(level=0)
        differs = (dates.max() - dates.min() > 0.01 * frame.abs().max(axis=None)).any(axis=1)
        if differs.any():
            raise InputError(
                f"{part.source}: the files give different values of {variable.name} for {differs.idxmax():%Y-%m-%d}. "
                "Import one of them."
            )
        frame = dates.first()
    step = pd.Series(variable.spans or frame.index.diff()[1:], dtype="m8[us]").median()
    if part.kind == "forecast" and (frame.index.diff() > max(31 * DAY, 2 * step)).any():
        raise InputError(f"{part.source} hold forecasts from different dates. Import only the latest.")
    if _monthly(step):
        frame = frame.groupby(frame.index.to_period("M").start_time).mean()
    return frame, step


def _monthly(step: pd.Timedelta) -> bool:
    return 20 * DAY < step < 40 * DAY


def _by_day(frame: pd.DataFrame, step: pd.Timedelta, variable: Variable, *, total: bool) -> pd.DataFrame:
    days = frame.groupby(frame.index.normalize())
    # A day with part of its total missing is missing.
    frame = (
        (days.sum() if total else days.mean()).where(days.count() >= round(DAY / step))
        if step < DAY
        else days.mean()
    )
    if variable.model_calendar and step <= DAY:
        # The days that a model's year lacks, 29 February and each 31st, repeat the day before.
        every = pd.date_range(frame.index[0], frame.index[-1])
        lacking = every[~every.isin(frame.index) & ((every.day == 31) | (every.strftime("%m%d") == "0229"))]
        frame = frame.reindex(frame.index.union(lacking), method="ffill")
    return frame


def _temperature_unit(variable: Variable, part: Part) -> str:
    written = units.temperature_unit(variable.units)
    if unit := units.followed(
        "temperature_unit", part.options.temperature_unit, written, variable.name, part
    ):
        return unit
    raise AmbiguousError(
        part.source, f"What unit is {variable.name} in?", "temperature_unit", CHOICES["temperature_unit"]
    )


def _millimetres(frame: pd.DataFrame, variable: Variable, step: pd.Timedelta, part: Part) -> pd.DataFrame:
    """Millimetres in each step, labelled by its start."""
    options, unit = part.options, _water_unit(variable, part)
    # ECMWF's amounts are in metres, count downward as positive, and are stamped at the end of their step.
    ecmwf = unit.name == "m" and not unit.per
    frame = (-frame if ecmwf and variable.name.lower() in ("e", "pev") else frame) * unit.factor
    back = pd.Timedelta(0) if variable.spans or pd.isna(step) or step > DAY else step
    if (
        not unit.per
        and options.amounts != "each"
        and (own := _from_running(frame, step, back, part)) is not None
    ):
        part.understood["Amounts"] = "running totals, taken apart"
        if options.per:
            part.notes.append(f"{variable.name} is a running total, so --per does not apply.")
        return own
    per = {"hour": "h", "day": "d", "step": None}[options.per] if options.per else unit.per
    if ecmwf and not options.per and _monthly(step):
        per = "d"
        part.notes.append(f"{variable.name} is read as metres a day, as in ERA5's monthly means (see --per).")
    elif ecmwf and not options.per and step != DAY / 24:
        question = f"Is {variable.name} an amount per hour, per day, or per step of the file?"
        raise AmbiguousError(part.source, question, "per", CHOICES["per"])
    if ecmwf and step < DAY:
        frame = frame.set_axis(frame.index - back)
    if per is None or (per == "month" and _monthly(step)):
        return frame
    if pd.isna(step):
        raise InputError(f"{part.source} has one date and no time bounds. Import its neighbours with it.")
    days = frame.index.days_in_month if _monthly(step) else np.full(len(frame), step / DAY)
    return frame.mul(np.asarray(days) / units.TIMES[per][1], axis=0)


def _water_unit(variable: Variable, part: Part) -> units.Amount:
    text = re.sub(r"[*^]", "", variable.units.lower().replace("²", "2"))
    if re.match(r"w\W*m", text):
        written: units.Amount | None = units.Amount("W/m2", 1 / LATENT_HEAT_J_KG, "s")
    else:
        written = units.depth_unit(re.sub(r"^kg\W*m\W*2", "mm", text))
    given = units.depth_unit("inches" if part.options.unit == "in" else part.options.unit or "")
    if unit := units.followed_amount(given, written, variable.name, part):
        return unit
    raise AmbiguousError(part.source, f"What unit is {variable.name} in?", "unit", ("mm", "cm", "m", "in"))


def _from_running(
    frame: pd.DataFrame, step: pd.Timedelta, back: pd.Timedelta, part: Part
) -> pd.DataFrame | None:
    """Each step's own amount, if the values run on from the start of a forecast or from each midnight."""
    frame = frame.set_axis(frame.index - back)
    change = frame.diff()
    told = part.options.amounts == "running"

    def only_rises(changes: pd.DataFrame, allowed: float) -> bool:
        return -changes.clip(upper=0).sum(axis=None) < allowed * changes.clip(lower=0).sum(axis=None)

    # From the start, the first value is one step's amount. Dew takes a little back from evaporation.
    starts_at_zero = frame.iloc[0].max() <= 3 * change.max(axis=None)
    if only_rises(change, 0.03) and (
        told or (starts_at_zero and len(frame) >= 8 and frame.index[-1] - frame.index[0] > DAY)
    ):
        change.iloc[0] = frame.iloc[0]
        return change
    if step < DAY:
        frame = frame.asfreq(step)
        later = np.asarray(frame.index.normalize() != frame.index)
        if told or (step <= DAY / 4 and only_rises(frame.diff()[later], 0.15)):
            frame[later] = frame.diff()[later]
            return frame
    if told:
        return change.mask(change < 0, frame)
    return None
