"""Where the network stands, now or in the outlook: each well's class, the counts, and what they say."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gwlcore.evaluation.counts import DRAW_COLUMNS, count_range
from gwlcore.evaluation.outlook import CHANCES
from gwlcore.evaluation.status import CLASSES, NO_CLASS
from gwlcore.study.cleaning.flat import FOUND_DRY
from gwlcore.views.display import amount
from gwlcore.views.text import capitalised, chance, counted, date_label, share_of_wells

COLOURINGS = STATUS, THRESHOLD, TREND = "status", "threshold", "trend_m_per_year"
ABOVE, WARNING, CRITICAL = "Above warning", "Below warning", "Below critical"
FALLING, RISING = "Falling", "Level or rising"
LABELS = {
    STATUS: [name.capitalize() for name in CLASSES],
    THRESHOLD: [CRITICAL, WARNING, ABOVE],
    TREND: [FALLING, RISING],
}
"""Each colouring's classes, from the least water to the most."""
LOW = {STATUS: "low for the time of year", THRESHOLD: "below the warning level"}
CHANCE_COLUMNS = (*CHANCES, "p_below_critical", "p_below_warning")
OUTLOOK_COLUMNS = ("date", "level_m", "status", "provisional", *CHANCE_COLUMNS)
NEVER_READ, STALE, NO_FORECAST = "Never read", "Not read for over a year", "No forecast"
DRY = "Dry at its latest visit"
USUAL_SHARE = 0.25
"""Of wells are high, and as many low, at a usual time: that is how the classes are defined."""
FEWEST_IN_GROUP = 5
"""A smaller zone or aquifer is listed last, since one well would make it the worst."""
MANY = 0.4
"""More high wells than this share, with no more low ones than usual, are the main finding."""


def standing(status: pd.DataFrame, outlook: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each well's classes at its latest reading or, given one lead of the outlook by `well_id`, then.

    A well that is stale, or that has no forecast, gets no class, and a `remark` says why. One that was found dry
    has the lowest class now, and none ahead.
    """
    then = status if outlook is None else outlook.reindex(status.index)
    stale, live = status["stale"].to_numpy(), _live(status, then)
    provisional = live & then["provisional"].eq(True).to_numpy()
    remarks = {
        NEVER_READ: status["date"].isna(),
        DRY: _dry(status),
        STALE: stale,
        NO_FORECAST: ~live,
        "Under five years of this season": then["status"] == NO_CLASS,
        "Provisional: under ten years": provisional,
    }
    chances = {name: np.where(live, then[name], np.nan) for name in CHANCE_COLUMNS if name in then}
    if chances:
        chances["p_at_most_low"] = chances["p_very_low"] + chances["p_low"]
    return pd.DataFrame(
        {
            STATUS: _classes(status, then, STATUS),
            THRESHOLD: _classes(status, then, THRESHOLD),
            "date": then["date"].fillna(status["date"]),
            "last_read": status["date"],
            "level_m": then["level_m"],
            **chances,
            TREND: np.where(stale, np.nan, status[TREND]),
            "reference_years": status["reference_years"],
            "remark": _first_of(remarks),
            "provisional": provisional,
            "stale": ~_has_outlook(status),
            "statistical": status["warning_statistical"] | status["critical_statistical"],
        },
        status.index,
    )


def class_counts(table: pd.DataFrame, colouring: str = STATUS) -> pd.Series:
    """How many wells the map shows in each class."""
    if colouring == TREND:
        return pd.Series({FALLING: (table[TREND] < 0).sum(), RISING: (table[TREND] >= 0).sum()})
    return table[colouring].value_counts().reindex(LABELS[colouring], fill_value=0).rename(index=str)


def expected_counts(table: pd.DataFrame, colouring: str = STATUS) -> pd.Series:
    """As `class_counts` now. Ahead, each class's sum of the wells' chances."""
    if colouring == TREND:
        return class_counts(table, colouring)
    return _whole(_shares(table, colouring).sum().to_frame().T).iloc[0]


def chance_of_low(table: pd.DataFrame, colouring: str) -> pd.Series:
    """For rows of an outlook, or of its `standing`."""
    return table["p_below_warning"] if colouring == THRESHOLD else table["p_very_low"] + table["p_low"]


def low_wells(counts: Any) -> Any:
    """From a count, or a column, for each class: the wells that are low, or below their warning level."""
    return counts.filter([*LABELS[STATUS][:2], WARNING, CRITICAL]).sum(axis=counts.ndim - 1)


def status_finding(
    table: pd.DataFrame, colouring: str = STATUS, ahead: str = "", likely: tuple[int, int] | None = None
) -> str:
    """One sentence. `ahead`, such as "12 weeks", makes it one about the outlook, with a `likely` range of low wells."""
    counts = expected_counts(table, colouring)
    if not (judged := int(counts.sum())):
        return f"No well can be judged{f' {ahead} ahead' if ahead else ''}: {_commonest_reason(table, colouring)}"
    if colouring == TREND:
        said = f"levels have fallen over the record at {share_of_wells(counts[FALLING], judged)}"
        if counts[FALLING]:
            said += f", typically by {amount(-table[TREND][table[TREND] < 0].median(), '.2g')} a year"
    elif judged == 1 and ahead:
        own = table[table[colouring].notna()]
        said = f"the chance that {own.index[0]} is {LOW[colouring]} is {chance(chance_of_low(own, colouring).item())}"
    else:
        low, high = int(low_wells(counts)), int(counts.filter(LABELS[STATUS][-2:]).sum())
        span = f" ({likely[0]:,} to {likely[1]:,})" if likely and likely[0] < likely[1] else ""
        if low <= USUAL_SHARE * judged and high > MANY * judged:
            said = f"{_are(high, judged, ahead)} high for the time of year"
            said += f", and {f'{low:,}' if low else 'none'} low{span}" if high < judged else ""
        else:
            said = f"{_are(low, judged, ahead, span)} {LOW[colouring]}"
    if judged < len(table) / 2:
        said += f"; {len(table) - judged:,} others cannot be judged"
    elif colouring == STATUS and table["provisional"].sum() > judged / 2:
        said += f", {'' if table['provisional'].sum() == judged else 'mostly '}on under ten years of record"
    return f"In {ahead}, {said}" if ahead else capitalised(said)


def status_caveats(table: pd.DataFrame, colouring: str, step: str, excluded: pd.Series | None = None) -> str:
    """Who is left out of the counts and why, and which classes to take with care.

    `excluded` is the study's reason for giving a well no forecast.
    """
    classed = table[colouring].notna()
    dates = table["date"][classed]
    earlier = dates[(dates < dates.max()) & (colouring != TREND)]
    typical = date_label(earlier.quantile(0.5, "lower"), step) if len(earlier) else ""
    reasons = _reasons(table, colouring)
    if excluded is not None:
        own = excluded.reindex(reasons.index)
        reasons = reasons.mask((reasons == NO_FORECAST.lower()) & (own != ""), "no forecast, for " + own)
    left_out, dry = reasons.value_counts(), classed & (table["remark"] == DRY)
    remarks = {
        **{f"not counted: {reason}": count for reason, count in left_out.items()},
        "found dry, which counts as the lowest class": dry.sum() if colouring != TREND else 0,
        "provisional, on under ten years": table["provisional"].sum() if colouring == STATUS else 0,
        "judged by statistical thresholds (their own 25th and 10th percentiles), not regulatory ones": (
            (table["statistical"] & classed).sum() if colouring == THRESHOLD else 0
        ),
        f"last read earlier, and {'typically ' * (len(earlier) > 1)}shown for {typical}": len(earlier),
    }
    return " ".join(f"{counted(int(count), 'well')} {remark}." for remark, count in remarks.items() if count)


def counts_by_lead(
    status: pd.DataFrame, outlook: pd.DataFrame, colouring: str = STATUS, draws: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Wells in each class at lead 0 (now), and their expected number at every lead of `outlook`.

    With `Run.draws`, `low_from` and `low_to` give the `likely_low` range.
    """
    places, wells = pd.factorize(outlook["well_id"])
    counting = (status.index[_has_outlook(status)].get_indexer(wells) >= 0)[places]
    ahead = _shares(outlook, colouring).mul(counting, axis=0).groupby(outlook["lead"]).sum()
    now = _shares(pd.DataFrame({colouring: _classes(status, status, colouring)}), colouring).sum()
    counts = _whole(pd.concat([now.to_frame().T, ahead])).rename_axis(index="lead")
    if draws is None:
        return counts
    chances = chance_of_low(outlook, colouring).where(counting).set_axis(pd.Index(np.asarray(wells))[places])
    leads = outlook["lead"].to_numpy()
    ranges = {lead: likely_low(chances[leads == lead], rows) for lead, rows in draws.groupby("lead")}
    return counts.join(pd.DataFrame(ranges, ["low_from", "low_to"]).T)


def likely_low(chances: pd.Series, draws: pd.DataFrame) -> tuple[int, int]:
    """Between how many wells will be low, 8 times in 10, from their chances and one lead of `Run.draws`."""
    chances = chances.dropna()
    rows = pd.Index(draws["well_id"]).get_indexer(chances.index)
    low, high = count_range(chances.to_numpy()[rows >= 0], draws[DRAW_COLUMNS].to_numpy()[rows[rows >= 0]])
    # A well that joined after the training has no draws, and adds its chance to both ends.
    others, expected = chances[rows < 0].sum(), round(chances.sum())
    return min(round(low + others), expected), max(round(high + others), expected)


def counts_by_group(table: pd.DataFrame, groups: pd.Series, colouring: str = STATUS) -> pd.DataFrame:
    """`expected_counts` by zone or aquifer, the group with the largest share of low wells first."""
    counts = _whole(_shares(table, colouring).groupby(groups).sum())
    counts = counts[(counts.sum(axis=1) > 0) & (counts.index != "")]
    judged = counts.sum(axis=1)
    return counts.iloc[np.lexsort((-low_wells(counts) / judged, judged < FEWEST_IN_GROUP))]


def _are(some: int, every: int, ahead: str, span: str = "") -> str:
    """ "3 of 12 wells are", or ahead "about 3 of 12 wells (1 to 6) are expected to be"."""
    about = "about " if ahead and 0 < some < every else ""
    verb = "are" if some > 1 else "is"
    return f"{about}{share_of_wells(some, every)}{span} {verb}{' expected to be' if ahead else ''}"


def _reasons(table: pd.DataFrame, colouring: str) -> pd.Series:
    """Why each of the wells without a class has none."""
    remark = table["remark"][table[colouring].isna()].astype(object)
    otherwise = {
        STATUS: "under five years of readings in this season",
        THRESHOLD: "no threshold, or no tested band in this season",
        TREND: "under two years of record",
    }
    unread = [NEVER_READ, DRY, STALE] + [NO_FORECAST] * (colouring != TREND)
    return remark.map({name: name.lower() for name in unread}).fillna(otherwise[colouring])


def _commonest_reason(table: pd.DataFrame, colouring: str) -> str:
    return _reasons(table, colouring).mode().iloc[0] if len(table) else "there is none"


def _live(status: pd.DataFrame, then: pd.DataFrame) -> np.ndarray:
    """A dry well's state now is known, however long ago it last gave a level."""
    current = _has_outlook(status) | (_dry(status) & (then is status))
    return current & then["level_m"].notna().to_numpy()


def _has_outlook(status: pd.DataFrame) -> np.ndarray:
    """One that counts. It starts from the latest level, which says little of a well that has since run dry."""
    return ~status["stale"].to_numpy() & ~_dry(status)


def _dry(status: pd.DataFrame) -> np.ndarray:
    return status.reindex(columns=["flat"]).eq(FOUND_DRY)["flat"].to_numpy()


def _classes(status: pd.DataFrame, then: pd.DataFrame, colouring: str) -> pd.Categorical:
    """The two tables go row by row. A forecast without chances gets no class, as it adds to no count."""
    live = _live(status, then)
    if "p_below_warning" in then:
        live = live & chance_of_low(then, colouring).notna().to_numpy()
    if colouring == STATUS:
        conditions = {name.capitalize(): then["status"] == name for name in CLASSES}
    else:
        level, warning = then["level_m"].to_numpy(), status["warning_level_m"].to_numpy()
        critical = status["critical_level_m"].to_numpy()
        level = np.where(_dry(status) & (then is status), -np.inf, level)
        conditions = {CRITICAL: level < critical, WARNING: level < warning, ABOVE: np.isfinite(warning)}
    return _first_of(conditions, live)


def _shares(table: pd.DataFrame, colouring: str) -> pd.DataFrame:
    """How much each row counts in each class, from the least water to the most: wholly, or ahead by its chance.

    Central forecasts drift towards normal, so counting their classes would promise that every drought ends.
    """
    if "p_below_warning" not in table:
        return pd.get_dummies(table[colouring], dtype=int).rename(columns=str)
    if colouring == STATUS:
        return table[CHANCES].set_axis(LABELS[STATUS], axis=1)
    critical, warning = table["p_below_critical"], table["p_below_warning"]
    return pd.DataFrame({CRITICAL: critical, WARNING: warning - critical, ABOVE: 1 - warning})


def _whole(counts: pd.DataFrame) -> pd.DataFrame:
    """Rounded so that each row keeps its total, and its number of low wells."""
    below = counts.to_numpy(float).cumsum(axis=1).round().astype(int)
    return pd.DataFrame(np.diff(below, axis=1, prepend=0), counts.index, counts.columns)


def _first_of(conditions: dict[str, Any], among: np.ndarray | bool = True) -> pd.Categorical:
    """For each row, the label of the first condition that it meets."""
    codes = np.select([np.asarray(met) & among for met in conditions.values()], range(len(conditions)), -1)
    return pd.Categorical.from_codes(codes, list(conditions))
