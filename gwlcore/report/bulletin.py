"""The monthly bulletin: a short form of the report, on three upright pages."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from gwlcore.figures.bulletin import index_chart, misses_chart
from gwlcore.figures.status import class_numbers, status_map
from gwlcore.figures.units import with_depths
from gwlcore.models.registry import PERSISTENCE
from gwlcore.report.document import Document, write_html
from gwlcore.report.step import Panel, Step
from gwlcore.run.folder import Run, opened
from gwlcore.run.issues.issuing import check_trained
from gwlcore.run.issues.record import live_scores
from gwlcore.views.bulletin import ALL, LOW_WELLS, Bulletin
from gwlcore.views.display import Display, amount
from gwlcore.views.text import capitalised, counted, date_label

ROWS, DOUBTS = 18, 8
"""Of a table by group, and of readings to check: what fits on its page."""
INDEX = (
    "The index is the Standardised Groundwater Index (Bloomfield and Marchant 2013), averaged over the wells: 0 is "
    "usual for the month, and below −1 is commonly called drought."
)
CASES = (
    "In the dry case every well at once has the weather that only one year in ten is worse than, and in the wet "
    "case better than. Expected counts add up each well's chance of being low, and allow for the model's error."
)


def write_bulletin(
    run: Run | str | Path, out: str | Path, by: str | None = None, depth: bool = False, feet: bool = False
) -> None:
    """Write the bulletin of the run's latest issue, grouped `by` zone, aquifer or any attribute of the wells."""
    with Display(depth, feet).applied():
        write_html(out, bulletin_html(opened(run), by))


def bulletin_html(run: Run, by: str | None = None) -> str:
    check_trained(run)
    bulletin, document = Bulletin(run, by), Document(run, ROWS)
    month = date_label(bulletin.now.as_of, "quarter" if bulletin.step == "quarter" else "month")
    document.add(f"{run.study.title}: groundwater bulletin, {month}", status_step(bulletin))
    document.add("The outlook", outlook_step(bulletin))
    if step := review_step(bulletin):
        document.add("How the last outlook did, and readings to check", step)
    return document.html({})


def status_step(bulletin: Bulletin) -> Step:
    now, table = bulletin.now, bulletin.status_table()
    groups = table.drop(ALL, errors="ignore").dropna(subset="Index now")
    title = (
        f"The index is lowest in “{groups.index[0]}”"
        if len(groups) > 1
        else f"Now and {bulletin.last_period}"
    )
    panels = [
        Panel(now.map_title(), status_map(bulletin.study, now.table)),
        Panel(title, table.reset_index()),
    ]
    line, more = now.caveats()
    return Step(
        now.finding(),
        bulletin.change(),
        panels,
        class_numbers(now.table),
        now.context(),
        f"{INDEX} {line} {more}",
    )


def outlook_step(bulletin: Bulletin) -> Step:
    ahead, table, course = bulletin.ahead, bulletin.outlook_table(), bulletin.course()
    when, numbers = date_label(ahead.about.dates[-1], bulletin.step), []
    if ALL in table.index:
        labels = zip(
            LOW_WELLS.values(), ("in the dry case", "over all weather", "in the wet case"), strict=True
        )
        numbers = [(f"{bulletin.status_table().at[ALL, 'Low now']:,}", "Low now")] + [
            (f"{table.at[ALL, name]:,.0f}", f"Expected low {case}") for name, case in labels if name in table
        ]
    panels = [Panel(bulletin.course_finding(), index_chart(course))] if course.notna().any(axis=None) else []
    panels += (
        [Panel(f"Expected low wells and the index, for {when}", table.reset_index())] if len(table) else []
    )
    cases = CASES if bulletin.has_cases else "This outlook has no dry or wet case: it runs no past weather."
    return Step(ahead.finding(), ahead.assumes, panels, numbers, ahead.caveats()[0], cases)


def review_step(bulletin: Bulletin) -> Step | None:
    """None until there is an earlier outlook to judge, or a reading to check."""
    last, doubts = bulletin.last_outlook, _doubts(bulletin)
    if last.empty:
        return (
            Step(doubts[0].title, "No earlier outlook has a reading to show for it yet.", doubts)
            if doubts
            else None
        )
    scores = live_scores(last, "issue").iloc[0]
    held = f", and its 80% band held {scores['coverage80']:.0%}" if pd.notna(scores["coverage80"]) else ""
    title = f"The last outlook was off by {amount(scores['mae_m'])} on average{held}"
    context = (
        f"Issued as of {date_label(last['issued'].iloc[0], bulletin.step)}, against "
        f"{counted(len(last), 'reading')} since, at {counted(int(scores['wells']), 'well')}. Assuming no change "
        f"would have been off by {amount(scores[PERSISTENCE])}."
    )
    panels = [Panel("Each well's latest reading, beside what was forecast for it", misses_chart(last))]
    if bulletin.last_year["issued"].nunique() > 1:
        panels.append(Panel("All outlooks of the last twelve months", _by_lead(bulletin)))
    note = "Wells share their weather, so in any one month a band may hold far more or far fewer than 80%."
    return Step(
        title, context, [*panels, *doubts], note=note, more="" if doubts else "No new reading is in doubt."
    )


def _by_lead(bulletin: Bulletin) -> pd.DataFrame:
    scores = live_scores(bulletin.last_year)
    scores = scores[
        scores.index.isin([1, bulletin.ahead.lead // 3, bulletin.ahead.lead, 2 * bulletin.ahead.lead])
    ]
    columns = {
        "Ahead": [counted(lead, bulletin.step) for lead in scores.index],
        "Forecasts": scores["n"],
        "Mean error (m)": scores["mae_m"],
        "Assuming no change (m)": scores[PERSISTENCE],
        "In the 80% band": scores["coverage80"].map("{:.0%}".format, "ignore"),
    }
    return pd.DataFrame(columns)


def _doubts(bulletin: Bulletin) -> list[Panel]:
    doubts = bulletin.run.doubts()
    if doubts.empty:
        return []
    shown = doubts.head(DOUBTS)
    columns = {
        "Date": shown["date"].dt.strftime("%d\u00a0%b\u00a0%Y"),
        "Level (m)": shown["level_m"],
        "Used": shown["used"].map({True: "Yes", False: "No"}),
        "Why": shown["reason"].map(capitalised),
    }
    rows = with_depths(
        pd.DataFrame(columns).set_axis(pd.Index(shown["well_id"])), bulletin.study, ["Level (m)"]
    )
    title = f"{counted(len(doubts), 'reading')} to check" + f": the first {DOUBTS}" * (len(doubts) > DOUBTS)
    return [Panel(title, rows.rename_axis("Well").reset_index())]
