"""Rates and running totals, turned into the total of each date. Frames hold an id, `date` and one value."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.files.limits import ROWS, check_limit
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import Options, Part
from gwlcore.importing.units import TIMES, Amount
from gwlcore.importing.vocabulary import RUNNING, says
from gwlcore.study.resampling.periods import VISITS, covered_days, periods, spread_out
from gwlcore.study.tables.doubts import never_falls

DAY = pd.Timedelta(days=1)
SAMPLE_ROWS = 200_000


def as_totals(rows: pd.DataFrame, unit: Amount, label: str, options: Options, part: Part) -> pd.DataFrame:
    """Each date's own total, in the study's unit. `label` is what the file calls the values."""
    name = rows.columns[2]
    rows = rows.assign(**{name: rows[name] * unit.factor})
    if unit.per:
        rows = _from_rates(_in_order(rows), TIMES[unit.per][1], part)
    elif _are_running(rows, label, options, part):
        rows = _from_running(_in_order(rows), part)
    return rows.round({name: 6})


def _are_running(rows: pd.DataFrame, label: str, options: Options, part: Part) -> bool:
    if options.amounts:
        return options.amounts == "running"
    codes = pd.factorize(rows.iloc[:, 0])[0] + 1
    some = rows[codes % (1 + len(rows) // SAMPLE_ROWS) == codes[0] % (1 + len(rows) // SAMPLE_ROWS)]
    if says(RUNNING, label) or never_falls(*(values for _, values in some.items())):
        question = f"Is {label[:60]!r} each date's own amount, or a running total like a meter's?"
        raise AmbiguousError(part.source, question, "amounts", ("each", "running"))
    return False


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Sorted, with a number for each series in `series`."""
    rows = rows.drop_duplicates()
    return rows.assign(series=pd.factorize(rows.iloc[:, 0], use_na_sentinel=False)[0]).sort_values(
        ["series", "date"]
    )


def _from_rates(rows: pd.DataFrame, per_days: float, part: Part) -> pd.DataFrame:
    """A rate holds through its date's period. On irregular dates, it holds until the next."""
    name, series = rows.columns[2], rows.pop("series")
    days = rows["date"].to_numpy("M8[D]")
    period = periods(series.to_numpy(), days, max(round(per_days), 1), visits=True)
    start, end = covered_days(series.to_numpy(), days, period)
    length = pd.Series((end - start).astype(float), rows.index)
    pace = (rows["date"].groupby(series).diff() / DAY).groupby(series).transform("median")
    length = length.mask((pace > 0) & (pace < 0.9), pace)
    # So much a month is the month's total, however long that month is.
    shares = (length / per_days).mask((per_days > 7) & ((length / per_days - 1).abs() < 0.1), 1.0)
    if (visits := period == VISITS).any():
        part.notes.append("Its dates are irregular, so each rate is taken to hold until the next date.")
    rates = rows[name].mask(visits, rows[name].groupby(series).shift(fill_value=0))
    return rows.assign(**{name: rates * shares})


def _from_running(rows: pd.DataFrame, part: Part) -> pd.DataFrame:
    name, series = rows.columns[2], rows.pop("series")
    rise, since = rows[name].groupby(series).diff(), rows["date"].groupby(series).shift()
    fell, gaps = rise < 0, (rows["date"] - since) / DAY
    # A total for the year so far starts again in one month, and takes in its own date's period.
    months = rows["date"][fell].dt.month
    restarts = months.nunique() == 1 and (months.iloc[0] == 1 or rows["date"][fell].dt.year.nunique() > 1)
    if restarts or rows.columns[0] != "pump_id":
        rise = rise.mask(fell, rows[name]).where(gaps <= 1.5 * gaps.median())
        return rows.assign(**{name: rise}).dropna(subset=name)
    if fell.any():
        part.notes.append(
            f"Left out, where the meter went back or was changed: {fell.sum():,} (first on line {fell.idxmax()})."
        )
    rows, since = rows.assign(**{name: rise})[rise >= 0], since[rise >= 0].dt.normalize()
    days = ((rows["date"].dt.normalize() - since) // DAY).clip(lower=1).to_numpy()
    if rows["date"].dt.is_month_start.all() and since.dt.is_month_start.all() and (days <= 31).all():
        return rows.assign(date=since)
    # What was pumped between two readings is shared among the days between them.
    check_limit(part.source, int(days.sum()), ROWS, "days between its readings")
    source, later = spread_out(days)
    daily = rows.assign(date=since, **{name: rows[name] / days}).iloc[source]
    daily["date"] += later * np.timedelta64(1, "D")
    return daily.groupby(list(rows.columns[:2]), observed=True, dropna=False, as_index=False).sum()
