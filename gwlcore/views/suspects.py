"""Suspect readings in words, and the corrections that a user may choose for each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gwlcore.diagnostics.faults import DRIFT, STEP
from gwlcore.diagnostics.residuals import FEWEST_READINGS
from gwlcore.diagnostics.suspects import KINDS, evidence, find_suspects
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import SUSPECTS, diagnostics_table, is_stored
from gwlcore.study.study import Study
from gwlcore.views.display import amount
from gwlcore.views.text import counted, date_label, number, share_of_wells

MOST_NAMED = 3
METHOD = (
    "Each well is set against the season, the weather, the pumping nearby and the wells around it. A score is "
    "the fault's size over what is usual at that well. A real local change looks the same as a fault, so "
    "check the field notes before you correct one."
)


@dataclass(frozen=True)
class Remedy:
    label: str
    rows: pd.DataFrame
    """As `Run.corrections` lists them. They share one `note`, which says what was done."""


def well_suspects(run: Run, well: str) -> pd.DataFrame:
    """Those in use, by date. One well is quick to search, so it never waits for the whole network."""
    if is_stored(run, SUSPECTS):
        table = diagnostics_table(run, SUSPECTS)
    else:
        study = run.current_study()
        table = find_suspects(study, np.array([study.row(well)]))
    return table[(table["well_id"] == well) & table["in_use"]].sort_values("from", ignore_index=True)


def title(row: pd.Series, step: str) -> str:
    """ "Step, March 2011"."""
    dates = dict.fromkeys(date_label(row[end], step) for end in ("from", "to"))
    return f"{KINDS[row['kind']]}, {' to '.join(dates)}"


def reason(row: pd.Series) -> str:
    return evidence(row, amount(abs(row["size_m"])))


def well_finding(well: str, suspects: pd.DataFrame, step: str) -> str:
    if suspects.empty:
        return f"No reading of {well} stands out as doubtful"
    if len(suspects) > 1:
        return f"{well} has {len(suspects)} doubtful stretches of readings"
    named = title(suspects.iloc[0], step)
    return f"{well} has one doubtful stretch of readings: {named[0].lower()}{named[1:]}"


def suspects_note(suspects: pd.DataFrame | None, step: str) -> str:
    """For a view that rests on the readings."""
    if suspects is None or suspects.empty:
        return ""
    first = title(suspects.loc[suspects["score"].idxmax()], step)
    more = f", and {len(suspects) - 1} more" * (len(suspects) > 1)
    return f"Doubtful readings are in use: {first[0].lower()}{first[1:]}{more}. “Readings” shows them."


def record_sentence(run: Run, well: str) -> str:
    """For a sheet that is signed: what is doubted in the readings, and what was changed in them."""
    found, step, table = well_suspects(run, well), run.study.timeline.step, run.corrections()
    doubted = [title(row, step) for _, row in found.nlargest(MOST_NAMED, "score").sort_index().iterrows()]
    doubted += [f"{len(found) - MOST_NAMED} more"] if len(found) > MOST_NAMED else []
    notes = table["note"][table["well_id"] == well].unique()
    changed = list(notes) if len(notes) <= MOST_NAMED and all(notes) else [counted(len(notes), "change")]
    lists = {"Suspect readings": doubted, "Corrected by the user": changed}
    return " ".join(f"{name}: {'; '.join(items)}." for name, items in lists.items() if items)


def searched(study: Study, well: str) -> str:
    """What finding nothing at this well means."""
    if np.isfinite(study.observed[study.row(well)]).sum() < FEWEST_READINGS:
        return f"With under {FEWEST_READINGS} readings, steps, drifts and spikes cannot be looked for."
    return "A fault that is smaller than the well's own unexplained movement would not be found."


def network_finding(suspects: pd.DataFrame, wells: int) -> str:
    doubted = suspects["well_id"].nunique()
    return (
        f"Some readings are doubtful at {share_of_wells(doubted, wells)}"
        if doubted
        else "No reading stands out as doubtful"
    )


def ranked(suspects: pd.DataFrame) -> pd.DataFrame:
    """Under the headings that pages show."""
    names = {
        "well_id": "Well",
        "kind": "Kind",
        "from": "From",
        "to": "To",
        "size_m": "Size (m)",
        "score": "Score",
    }
    return suspects.assign(kind=suspects["kind"].map(KINDS))[list(names)].rename(columns=names)


def remedies(study: Study, row: pd.Series, size_m: float | None = None) -> list[Remedy]:
    """What can be done about a suspect. `size_m` replaces its size, as when the field notes give the true one."""
    timeline, size = study.timeline, row["size_m"] if size_m is None else size_m
    start, end = timeline.locate(row[["from", "to"]].to_numpy("datetime64[s]"))
    first, last = timeline.edges[start], timeline.last_day(end)
    day, never, what = np.timedelta64(1, "D"), np.datetime64("NaT", "D"), title(row, timeline.step)

    def remedy(label: str, done: str, *spans: tuple[np.datetime64, np.datetime64, float]) -> Remedy:
        rows = pd.DataFrame(spans, columns=["from", "to", "offset_m"])
        return Remedy(label, rows.assign(well_id=row["well_id"], note=f"{what}: {done}"))

    aside = (first, last, np.nan)
    if row["kind"] not in (STEP, DRIFT):
        return [remedy("Set aside", "set aside", aside)]
    if row["kind"] == STEP:
        later, earlier = (first, never, -size), (never, first - day, size)
        return [
            remedy("Shift the later readings", f"later readings shifted by {number(-size, '+.2f')} m", later),
            remedy(
                "Shift the earlier readings", f"earlier readings shifted by {number(size, '+.2f')} m", earlier
            ),
        ]
    found = [remedy("Set aside", "set aside", aside)]
    if end < study.latest[study.row(row["well_id"])]:
        done = f"set aside, and later readings shifted by {number(-size, '+.2f')} m"
        found.append(
            remedy("Set aside, and shift the later readings", done, aside, (last + day, never, -size))
        )
    return found


def cleaning_finding(rows: pd.DataFrame) -> str:
    """From `Hydrograph.cleaning`."""
    dropped, filled = ((rows["action"] == action).sum() for action in ("dropped", "filled"))
    return f"{counted(dropped, 'reading')} set aside, and {counted(filled, 'gap')} filled"
