"""What a plan comes to, in sentences that are made from its own tables."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.scenario.planning.floors import LOWERED, LOWEST, ON_RECORD, Goal
from gwlcore.scenario.planning.last_year import LastYear
from gwlcore.study.words import counted, named
from gwlcore.study.zones import overlap_notes

MET, MISSED, OUT_OF_REACH, NOT_ASSESSED = "met", "missed", "out of reach", "not assessed"
FINDING, WARNING, DETAIL = "finding", "warning", "detail"


class Note(str):
    """A sentence that knows its `weight`: the finding, a warning that no reader may miss, or a detail."""

    weight: str

    def __new__(cls, text: str, weight: str = DETAIL) -> Note:
        note = super().__new__(cls, text)
        note.weight = weight
        return note


def notes(
    year: LastYear,
    goal: Goal,
    today: pd.DataFrame,
    wells: pd.DataFrame,
    zones: pd.DataFrame,
    cut: float,
    binding: np.ndarray,
) -> tuple[Note, ...]:
    """`today` and `wells` are the wells without and with the plan, and `binding` the rows that set its cut."""
    whatif, assessed = year.whatif, wells[wells["reason"] == ""]
    lost, missed = (wells["well_id"][wells["outcome"] == name] for name in (OUT_OF_REACH, MISSED))
    pumping, volume = zones[year.pumped > 0], zones["extra_diversion_m3"].sum()
    unset = pumping["zone"][pumping["pumping_pct"].isna()]
    unwatched = pumping["zone"][~pumping["zone"].isin(assessed["zone"].unique())]
    millions = f"{volume / 1e6:,.0f}" if volume >= 1e8 else f"{volume / 1e6:.3g}"
    warnings = {
        f"No cut is enough for {_listed(lost)}, not even stopping every pump.": len(lost),
        f"These quotas leave {_listed(missed)} at risk of falling below the floor.": len(missed),
        f"No quota is given for {named(unset)}, where none could bring a well above its floor. Today's pumping is "
        "not safe there, and the other quotas assume that it does not grow.": len(unset),
    }
    details = {
        f"The size of the cut is set by {_listed(wells['well_id'].iloc[binding])}.": len(binding),
        f"{millions} million m³ a year from other sources would replace the cut.": volume > 0,
        f"No well is assessed in {named(unwatched)}, so a quota there protects only other zones.": len(
            unwatched
        ),
    }
    assert whatif.study.pumping is not None
    overlaps = overlap_notes(whatif.study.pumping.pumps, whatif.study.zones, "pump")
    return (
        Note(f"{outcome(wells, goal, cut)}, {assurance(year, goal)}.", FINDING),
        *(Note(text, WARNING) for text, applies in warnings.items() if applies),
        *(Note(text) for text, applies in details.items() if applies),
        *coverage(today, goal),
        *map(Note, [*overlaps, *whatif.doubts]),
    )


def outcome(wells: pd.DataFrame, goal: Goal, cut: float) -> str:
    """ "Cutting pumping by 12% keeps all 40 assessed wells above their warning level"."""
    assessed = wells[wells["reason"] == ""]
    met, above = int((assessed["outcome"] == MET).sum()), floor_words(assessed)
    if not met and (assessed["outcome"] == OUT_OF_REACH).all():
        return (
            f"No cut is enough to keep {'any of ' * (len(assessed) > 1)}{assessed_wells(wells)} above {above}"
        )
    some = assessed_wells(wells, met)
    return f"{action(cut, goal.phase_in)} keeps {some} above {above}"


def action(cut: float, phase_in: int = 1) -> str:
    if not cut:
        return "Today's pumping"
    size = "under 1%" if abs(cut) < 0.01 else "over 99%" if 0.99 < cut < 1 else f"{abs(cut):.0%}"
    return f"{'Cutting' if cut > 0 else 'Raising'} pumping by {size}" + f" over {phase_in} years" * (
        phase_in > 1
    )


def assessed_wells(wells: pd.DataFrame, some: int | None = None) -> str:
    """ "the 5 assessed wells", "all 5 assessed wells" or "3 of 5 assessed wells"; plain wells if all are assessed."""
    count = int((wells["reason"] == "").sum())
    noun = "well" if count == len(wells) else "assessed well"
    if count == 1:
        return f"the one {noun}" if some != 0 else f"no {noun}"
    if some is None or some == count:
        return f"{'the' if some is None else 'all'} {counted(count, noun)}"
    return f"{f'{some:,}' if some else 'none'} of {counted(count, noun)}"


def floor_words(assessed: pd.DataFrame) -> str:
    """What these wells are held to: "the warning level", or "the floor" where that differs between them."""
    kinds = assessed["floor"].unique()
    return f"the {kinds[0]}" if len(kinds) == 1 and kinds[0] != LOWERED else "the floor"


def assurance(year: LastYear, goal: Goal) -> str:
    return f"{period(year)}, each with {percent(goal.confidence)} confidence"


def period(year: LastYear) -> str:
    first, last = year.days
    if first.is_year_start and last.is_year_end:
        return f"throughout {last.year}"
    if first.is_month_start and last.is_month_end:
        return f"from {first:%B %Y} to {last:%B %Y}"
    return f"from {first.day} {first:%B %Y} to {last.day} {last:%B %Y}"


def percent(confidence: float) -> str:
    return f"{confidence * 100:.3g}%"


def coverage(today: pd.DataFrame, goal: Goal) -> list[Note]:
    """Which wells the plan does not protect, and which floors are not what the goal names."""
    assessed, skipped = today[today["reason"] == ""], today[today["reason"] != ""]
    at_risk = skipped["well_id"][skipped["assured_m"] < skipped["threshold_m"]]
    lowered, on_record = (int((assessed["floor"] == kind).sum()) for kind in (LOWERED, ON_RECORD))
    said = {
        Note(
            f"No quota protects {_listed(at_risk)}, which may fall below the floor but cannot be assessed.",
            WARNING,
        ): len(at_risk),
        Note(
            f"Of {counted(len(today), 'well')}, {len(skipped):,} could not be assessed. {reasons(today)}"
        ): len(skipped),
        Note(f"The lowest on record stands in for a threshold at {counted(lowered + on_record, 'well')}."): (
            goal.floor != LOWEST and lowered + on_record
        ),
        Note(
            f"At {counted(lowered, 'well')} the floor is below the lowest on record, since even the well's own past "
            f"pumping would not assure that with {percent(goal.confidence)} confidence."
        ): lowered,
    }
    return [note for note, applies in said.items() if applies]


def reasons(wells: pd.DataFrame) -> str:
    """Each reason why wells are not assessed, the commonest first, after the well's name or their number."""
    groups = wells[wells["reason"] != ""].groupby("reason")["well_id"].agg(["size", "first"])
    return " ".join(
        f"{first if size == 1 else f'{first} and {size - 1:,} more'}: {reason[0].lower()}{reason[1:]}"
        for reason, size, first in groups.sort_values("size", ascending=False).itertuples()
    )


def _listed(ids: pd.Series) -> str:
    return ids.iloc[0] if len(ids) == 1 else f"{counted(len(ids), 'well')} ({named(ids)})"
