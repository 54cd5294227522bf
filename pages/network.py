"""Network: where each well stands now, and where it is heading."""

import pandas as pd
import streamlit as st

from gwlcore.evaluation.outlook import assumptions
from gwlcore.figures import status as figures
from gwlcore.figures.skill import TRUST_COLUMNS, trust_sentence
from gwlcore.figures.text import counted, date_label
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from pages.parts.frame import current, page, training, view
from pages.parts.frame.glossary import TERMS
from pages.parts.widgets import panels, pickers, well_panel, words

COLOURINGS = dict(zip(figures.COLOURINGS, ("Status", "Thresholds", "Trend"), strict=True))
LOW = {"status": "low", "threshold": "below warning"}
MOST_GROUPS = 10
MAP_TITLES = {
    "status": "Each well against its own record",
    "threshold": "Each well against its warning and critical levels",
    "trend_m_per_year": "Each well's trend over its whole record",
}


def network(run: Run) -> None:
    study, status = current.study(run), current.status(run)
    step, top = study.timeline.step, st.container()
    with pickers.row():
        colouring, lead, model = controls(run)
        wells = pickers.wells(run)
    table = standing(run, model if lead else None, lead).reindex(wells)

    with top:
        as_of = f"Readings as of {date_label(status['as_of'].iloc[0], step)}."
        context = (
            assumptions(study)
            if lead
            else "Low means in the lowest quarter of the well's own record for that month."
        )
        finding = figures.status_finding(table, colouring, counted(lead, step) if lead else "")
        words.headline(finding, f"{as_of} {context if lead or colouring == 'status' else ''}")

    left, right = panels.map_and_side()
    with left:
        panels.well_map(figures.status_map(study, table, colouring), MAP_TITLES[colouring], "status")
        words.note(figures.status_caveats(table, colouring, step))
    with right, page.guarded():
        words.numbers(
            [(f"{count:,}", label, colour) for count, label, colour in figures.class_counts(table, colouring)]
        )
        classes = "status" if colouring == "trend_m_per_year" else colouring
        if well := current.well(run):
            well_panel.outlook(run, well, model, lead or pickers.usual_lead(run))
        elif training.has_model(run) and model:
            course(run, model, wells, classes, lead or pickers.usual_lead(run))
        by_group(study.wells, table, classes)

    if drawer := panels.drawer("All wells, as a table", "all wells"):
        with drawer:
            rows = table.filter(figures.HEADINGS).join(study.wells.filter(["zone", "aquifer"]))
            panels.table(
                rows.reset_index().rename(columns=figures.HEADINGS), counted(len(rows), "well"), "wells"
            )


def controls(run: Run) -> tuple[str, int, str | None]:
    """The colouring, the lead (0 is now), and the model, which is None until one has been trained."""
    colouring = view.choice(
        st.segmented_control,
        "Show",
        figures.COLOURINGS,
        "show",
        format_func=COLOURINGS.get,
        help=f"{TERMS['Status']}\n\n{TERMS['Threshold']}",
    )
    if ENSEMBLE not in current.models(run):
        return colouring, 0, None
    step, timeless = run.study.timeline.step, colouring == "trend_m_per_year"
    lead = view.choice(
        st.select_slider,
        "Looking ahead",
        range(run.settings.horizon + 1),
        "ahead",
        format_func=lambda lead: counted(lead, step) if lead else "Now",
        disabled=timeless,
        width=240,
    )
    return colouring, 0 if timeless else lead, pickers.model(run, run.models_with("outlook"))


def course(run: Run, model: str, wells: pd.Index, colouring: str, lead: int) -> None:
    counts = counts_by_lead(run, model, colouring, wells)
    low, step = figures.low_wells(counts), run.study.timeline.step
    ahead = counted(lead, step)
    title = f"{counted(low[0], 'well')} {LOW[colouring]} now, about {low.get(lead, 0):,} expected in {ahead}"
    hint = "Click a well on the map to see its hydrograph."
    panels.chart(figures.counts_chart(counts, step, 270), title, "course", counts.reset_index(), hint)
    verdict = trust_sentence(current.scores(run, model, "unknown", lead, wells, TRUST_COLUMNS), ahead)
    words.note(f"Counts ahead add up each well's chances, with the weather unknown. {verdict}")


def by_group(wells: pd.DataFrame, table: pd.DataFrame, colouring: str) -> None:
    """By zone or, in a study without zones, by aquifer."""
    for kind in wells.columns.intersection(["zone", "aquifer"]).sort_values(ascending=False):
        counts = figures.counts_by_group(table, wells[kind], colouring)
        if len(counts) > 1:
            first = counts.index[0] if kind == "zone" else f"Aquifer “{counts.index[0]}”"
            low = "low wells" if colouring == "status" else "wells below warning"
            title = f"{first} has the largest share of {low}"
            title = title if figures.low_wells(counts).any() else f"No {kind} has {low}"
            cut = f"The first {MOST_GROUPS} of {len(counts):,}." if len(counts) > MOST_GROUPS else ""
            panels.chart(
                figures.groups_chart(counts.head(MOST_GROUPS)), title, "groups", counts.reset_index(), cut
            )
            return


@current.keeping(8)
def standing(run: Run, model: str | None, lead: int) -> pd.DataFrame:
    return figures.standing(current.status(run), current.outlook(run, model, lead) if model else None)


@current.cached
def counts_by_lead(run: Run, model: str, colouring: str, wells: pd.Index) -> pd.DataFrame:
    return figures.counts_by_lead(current.status(run).reindex(wells), current.outlooks(run, model), colouring)


page.show(network)
