"""Values that can be read but are hard to believe. An import asks about them, and a study must confirm them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.study.words import named

YEAR = pd.Timedelta(days=365.25)
YEARLY_MM = {"precipitation_mm": (20, 5_000), "evaporation_mm": (20, 4_000)}
"""The least and the most that is believed without a word."""
WETTEST = 2.4
"""Times that most is what the wettest places on earth get."""
STORM_MM = 5.0
"""Even a desert has a day with this much. Amounts in metres never come to it."""
TEMPERATURES_C = (-90.0, 60.0)
HOTTEST_MEAN_C = 38.0
"""Above the mean of a desert's summer. A warmer record is in Fahrenheit."""
SAME_LEVEL_M = 0.05
"""Two tapes in one well may differ by this much. Past it, two readings of one instant are a conflict."""
FAR_KM = 200.0
EARTH_RADIUS_KM = 6371.0


@dataclass(frozen=True)
class Doubt:
    finding: str
    """A sentence that names the values."""
    rows: pd.Series | None = None
    """True for the rows in doubt. None where it is the whole column, as with a wrong unit."""
    impossible: bool = False
    """It cannot be right, so no one may vouch for it."""
    slight: bool = False
    """Right records are like this too, so a study folder names it and needs no confirmation."""


def stray_dates(dates: pd.Series, ids: pd.Series | None) -> pd.Series:
    """True for the few dates that lie decades from all others, or years past today: a slip in the year."""
    days = pd.Series(dates.dropna().unique()).sort_values(ignore_index=True)
    stray = pd.Series(False, dates.index)
    few, gaps = min(3, len(days) // 12), days.diff()
    for at in gaps.index[gaps > 20 * YEAR]:
        if at <= few or at >= len(days) - few:
            stray |= dates < days[at] if at <= few else dates >= days[at]
    if len(beyond := days[(gaps > 1.01 * YEAR) & (days > pd.Timestamp.now())]):
        stray |= dates >= beyond.iloc[0]
    # In a network with long records, a reading that is a century off lies among those of other wells.
    if ids is not None and len(days) and days.iloc[-1] - days.iloc[0] > 50 * YEAR:
        first = dates.groupby(ids, observed=True).transform("min")
        rest = dates.where(dates > first).groupby(ids, observed=True)
        stray |= (
            (dates == first) & (rest.transform("min") - first > 50 * YEAR) & (rest.transform("count") > 5)
        )
    return stray


def lone_latest(dates: pd.Series) -> pd.Series:
    """True for a last reading or two that come years after all others, and so would date every map."""
    latest = dates.nlargest(3)
    breaks = latest[latest.diff(-1) > 2 * YEAR]
    days = pd.Series(dates.unique()).sort_values()
    lone = len(breaks) and len(days) >= 12 and days.diff().median() < YEAR / 2
    return dates >= breaks.min() if lone else pd.Series(False, dates.index)


def weather_doubts(rows: pd.DataFrame, series: list[pd.Series]) -> dict[str, Doubt]:
    """By column: amounts and temperatures that suggest a wrong unit. `series` tells wells or members apart."""
    doubts = {
        name: _amount_doubt(name, rows[name], rows["date"], series) for name in YEARLY_MM if name in rows
    }
    if "temperature_c" in rows:
        doubts["temperature_c"] = _temperature_doubt(rows["temperature_c"])
    return {name: doubt for name, doubt in doubts.items() if doubt}


def _temperature_doubt(degrees: pd.Series) -> Doubt | None:
    impossible = degrees.count() - degrees.between(*TEMPERATURES_C).sum() > 0.05 * degrees.count()
    if not (impossible or degrees.mean() > HOTTEST_MEAN_C):
        return None
    finding = (
        f"temperature_c runs from {degrees.min():g} to {degrees.max():g} °C, with a mean of "
        f"{degrees.mean():.0f}. It may be in tenths of a degree, Fahrenheit or kelvin."
    )
    return Doubt(finding, impossible=impossible)


def _amount_doubt(name: str, amounts: pd.Series, dates: pd.Series, series: list[pd.Series]) -> Doubt | None:
    owners = series or np.zeros(len(amounts), np.int8)
    given = pd.DataFrame({"mm": amounts, "date": dates.where(amounts.notna())}, copy=False).groupby(owners)
    count = given["mm"].count()
    years = (given["date"].max() - given["date"].min()) / YEAR * count / (count - 1)
    total, years = given["mm"].sum()[years > 0], years[years > 0]
    if total.empty:
        return None
    least, most = YEARLY_MM[name]
    # A wet month is far more than a twelfth of a wet year.
    excess = total / (most * np.maximum(years, np.sqrt(years)))
    scant = (total / years).median() < least and years.median() > 0.9 and total.any()
    scant &= amounts.max() < STORM_MM
    if excess.max() <= 1 and not scant:
        return None
    at = excess.idxmax()
    amount = (
        f"{total[at] / years[at]:,.4g} mm a year" if scant else
        f"{total[at] / years[at]:,.0f} mm a year" if years[at] > 0.9 else
        f"{total[at]:,.0f} mm in {years[at] * 365.25:.0f} days"
    )  # fmt: skip
    cause = "another unit, or the other sign" if scant else "another unit, or running totals"
    impossible = excess.median() > 3 and years.median() > 0.2
    # Amounts in tenths of a millimetre are whole numbers.
    slight = not scant and excess.max() < WETTEST and (amounts % 1 > 0).any()
    return Doubt(f"{name} comes to {amount}, which suggests {cause}.", impossible=impossible, slight=slight)


def never_falls(ids: pd.Series, dates: pd.Series, values: pd.Series) -> bool:
    """Whether amounts look like a meter's readings: they rise at most dates, and fall only at a reset."""
    ordered = values[dates.sort_values(kind="stable").index].dropna()
    before = ordered.groupby(ids, dropna=False, observed=True).shift()
    rises, resets = (ordered > before).sum(), ordered < before / 2
    falls = ((ordered < before) & ~resets).sum()
    # Yearly totals may well grow for decades.
    frequent = dates.drop_duplicates().sort_values().diff().median() < YEAR / 2
    return bool(frequent and rises >= max(8, 5 * resets.sum(), 50 * falls, before.count() / 5))


def meter_doubt(name: str, ids: pd.Series, dates: pd.Series, values: pd.Series) -> Doubt | None:
    """For rows in order. Pumping that only grows does so smoothly, while a meter's rise varies as use does."""
    if not never_falls(ids, dates, values):
        return None
    rises = values.groupby(ids).diff()
    rates = (rises / dates.groupby(ids).diff().dt.days)[rises >= 0].groupby(ids)
    roughness = rates.diff().abs().groupby(ids).mean() / rates.mean()
    # The lengths of the months alone make a smooth rise vary by a twentieth.
    uneven = (rates.count() >= 24) & (roughness > 0.12) & ((rises > 0).groupby(ids).mean() > 0.5)
    return Doubt(
        f"{name} hardly ever falls, like the running total of a meter.", slight=not uneven.mean() > 0.5
    )


def far_places(places: pd.DataFrame) -> list[Doubt]:
    """The few positions that lie far from all the others. `places` is indexed by id."""
    lon, lat = (np.radians(places[name].astype(float)) for name in ("lon", "lat"))
    if lon.count() < 3:
        return []
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    centre = np.nanmedian(points, axis=0)
    cosines = points @ centre / max(np.linalg.norm(centre), 1e-9)
    km = pd.Series(EARTH_RADIUS_KM * np.arccos(cosines.clip(-1, 1)), places.index)
    far = km > max(FAR_KM, 10 * km.quantile(0.9, interpolation="lower"))
    listed = named([f"{name} ({distance:,.0f} km)" for name, distance in km[far].items()])
    finding = f"Far from all the other positions, as with a lost sign or exchanged columns: {listed}."
    return [Doubt(finding, far)] if far.any() else []
