"""Units as files and people write them, and which of the two is followed."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from gwlcore.importing import vocabulary as terms
from gwlcore.importing.options import METRES, Part
from gwlcore.importing.vocabulary import says, stated, words

Values = TypeVar("Values", np.ndarray, pd.Series, pd.DataFrame)
GALLON_M3, ACRE_FOOT_M3, CUBIC_FOOT_M3 = 0.003785411784, 1233.48183754752, 0.028316846592
PUMPED = {
    "m3": ("m3|m 3|cbm|kl|cubic met(?:er|re)s?|立方米", 1.0),
    "l": ("l|lit(?:er|re)s?", 0.001),
    "ML": ("ml|megalit(?:er|re)s?", 1000.0),
    "hm3": ("hm3|mm3|mcm", 1e6),
    "acre-feet": ("af|ac(?:re)? ?f(?:ee|oo)?t", ACRE_FOOT_M3),
    "US gallons": ("(?<!imp )(?<!imperial )(?<!uk )gal(?:lon)?s?", GALLON_M3),
    "imperial gallons": ("(?:imp|imperial|uk) gal(?:lon)?s?", 0.00454609),
    "ft3": ("ft3|cf|cubic f(?:ee|oo)t", CUBIC_FOOT_M3),
    "kwh": ("kwh", 1.0),
    "mwh": ("mwh", 1000.0),
}
"""How each unit is spelled, and its size in m³ or kWh."""
SHORTHAND = {
    "gpm": "gal per min",
    "gpd": "gal per d",
    "mgd": "million gal per d",
    "mgal": "million gal",
    "kgal": "thousand gal",
    "taf": "thousand af",
    "afy": "af per yr",
    "cfs": "cf per s",
    "lps": "l per s",
    "cumecs?": "m3 per s",
}
SCALES = {"thousands?|1 ?000|tsd|k": 1e3, "万": 1e4, "millions?|mio|mln": 1e6, "亿": 1e8}
TIMES = {
    "s": ("s|sec|second", 1 / 86400),
    "min": ("min|minute", 1 / 1440),
    "h": ("h|hr|hour|uur|std", 1 / 24),
    "d": ("d|day|tag|dag|jour|dia", 1.0),
    "week": ("wk|week", 7.0),
    "month": ("mo|mon|month|monat|maand", 365.25 / 12),
    "year": ("a|y|yr|year|jahr|jaar", 365.25),
}
"""The time of a rate: how it is spelled, and its length in days."""
TO_CELSIUS = {
    "c": (0.0, 1.0),
    "f": (32.0, 5 / 9),
    "k": (273.15, 1.0),
    "0.1c": (0.0, 0.1),
    "0.1f": (320.0, 0.5 / 9),
}


@dataclass(frozen=True)
class Amount:
    """A unit of rain, volume or energy."""

    name: str
    factor: float
    """To the study's unit: mm, m³ or kWh."""
    per: str | None = None
    """For a rate, a key of `TIMES`."""

    def __str__(self) -> str:
        return self.name + (f"/{self.per}" if self.per else "")


def depth_unit(text: str) -> Amount | None:
    """The unit of rain or evaporation that a text states, such as `0.1 mm` or `m/day`."""
    name = stated(terms.LENGTHS, re.sub(r"\b(in|inch(?:es)?)\s*/.*", "inches", text))
    # A legend goes on after the unit: "(in 0.1 mm) (-1 for <0.05 mm)".
    name = "0.1mm" if says(terms.LENGTHS["0.1mm"], text) else name
    return Amount(name, METRES[name] * 1000, _rate(_spelled_out(text))) if name else None


def pumped_unit(text: str) -> Amount | None:
    """The unit of volume or energy that a text states, such as `acre-feet`, `1000 m3` or `l/s`."""
    text = _spelled_out(text)
    name, per = stated({name: spelled for name, (spelled, _) in PUMPED.items()}, text), _rate(text)
    if name is None or (per is None and says("per", text)):
        return None
    power = re.search(r"(?<!\d)(?:10 ?|1e)([3-9])(?!\d)", text)
    scale = (
        10.0 ** int(power[1]) if power else next((by for word, by in SCALES.items() if says(word, text)), 1)
    )
    # Any other number before the unit is a scale that is not understood.
    if scale == 1 and re.search(rf"(?<![\d])10+ ?(?:{PUMPED[name][0]})", text):
        return None
    return Amount(name if scale == 1 else f"{scale:.0f} {name}", PUMPED[name][1] * scale, per)


def _spelled_out(text: str) -> str:
    text = words(re.sub(r"(?<=[\w³])[\s·.]([a-z]{1,3})\^?[-⁻][1¹]", r"/\1", text).replace("/", " per "))
    text = re.sub("([万亿])", r" \1 ", text)
    for short, long in SHORTHAND.items():
        text = re.sub(rf"\b{short}\b", long, text)
    return re.sub(r"\bm3 ?([dhs]|day|hr|hour)\b", r"m3 per \1", text)


def _rate(text: str) -> str | None:
    return stated({name: f"per (?:{spelled})" for name, (spelled, _) in TIMES.items()}, text)


def temperature_unit(text: str) -> str | None:
    """A key of `TO_CELSIUS`, if the text states one."""
    unit = stated(terms.TEMPERATURES, text.replace("°", " "))
    return f"0.1{unit}" if unit in ("c", "f") and says("0 1|tenths", text) else unit


def celsius(values: Values, unit: str) -> Values:
    zero, scale = TO_CELSIUS[unit]
    return (values - zero) * scale


def followed(option: str, given: str | None, written: str | None, column: str, part: Part) -> str | None:
    """What the user says, or else what the file says. A contradiction is recorded."""
    if given:
        part.used.add(option)
        if written and given != written:
            part.overruled.append(
                f"{column!r} says {written}, but --{option.replace('_', '-')} says {given}."
            )
    return given or written


def followed_amount(given: Amount | None, written: Amount | None, column: str, part: Part) -> Amount | None:
    """The same for amounts. `m3` for a column in m³/d names its unit, and does not make it a total."""
    if given and written and not given.per:
        given = replace(given, per=written.per)
    followed("unit", str(given) if given else None, str(written) if written else None, column, part)
    return given or written
