"""Network: where each well stands now, and where it is heading."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from gwlcore.evaluation.outlook import assumptions
from gwlcore.figures import status as figures
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.views import status as classes
from gwlcore.views.about import About
from gwlcore.views.network import EXPECTED, Network, course_finding
from gwlcore.views.skill import TRUST_COLUMNS, Skill, trust_sentence
from gwlcore.views.status import STATUS, TREND
from gwlcore.views.text import counted
from pages.parts.diagnostics import region, suspects
from pages.parts.frame import current, page, training, view
from pages.parts.frame.glossary import TERMS
from pages.parts.widgets import panels, pickers, well_panel, words

COLOURINGS = dict(zip(classes.COLOURINGS, ("Status", "Thresholds", "Trend"), strict=True))
MOST_GROUPS = 10


def network(run: Run) -> None:
    study, top = current.study(run), st.container()
    with pickers.row():
        colouring, lead, model = controls(run)
        wells, among = pickers.wells(run)
    table, as_of = (
        standing(run, model if lead else None, lead).reindex(wells),
        current.status(run)["as_of"].iloc[0],
    )
    shown = Network(
        study,
        table,
        as_of,
        colouring,
        lead,
        model,
        among,
        assumptions(study),
        draws=draws(run, lead) if lead else None,
    )
    with top:
        words.headline(shown.finding(), shown.context())

    left, right = panels.map_and_side()
    with left:
        panels.well_map(
            figures.status_map(study, table, colouring), shown.map_title(), "status", about=shown.about
        )
        words.note(*shown.caveats())
    with right, page.guarded():
        words.numbers(figures.class_numbers(table, colouring))
        if well := current.well(run):
            well_panel.outlook(run, well, model, lead or pickers.usual_lead(run))
        elif training.has_model(run) and model:
            course(run, shown, model, lead or pickers.usual_lead(run))
        by_group(shown)

    with page.guarded():
        region.section(run)
    with page.guarded():
        suspects.section(run, wells)
    if drawer := panels.drawer("All wells, as a table", "all wells"):
        with drawer:
            rows = figures.status_table(study, table).join(study.wells.filter(["zone", "aquifer"]))
            rows = rows.rename(columns={"zone": "Zone", "aquifer": "Aquifer"})
            about = replace(shown.about, wells=len(rows))
            panels.table(rows.reset_index(), counted(len(rows), "well"), "wells", about=about)


def controls(run: Run) -> tuple[str, int, str | None]:
    """The colouring, the lead (0 is now), and the model, which is None until one has been trained."""
    colouring = view.choice(
        st.segmented_control,
        "Show",
        classes.COLOURINGS,
        "show",
        format_func=COLOURINGS.get,
        help=f"{TERMS['Status']}\n\n{TERMS['Threshold']}",
    )
    if ENSEMBLE not in current.models(run):
        return colouring, 0, None
    step, timeless = run.study.timeline.step, colouring == TREND
    lead = view.choice(
        st.select_slider,
        "Looking ahead",
        range(run.settings.horizon + 1),
        "lead",
        key="view lead or now",
        format_func=lambda lead: counted(lead, step) if lead else "Now",
        disabled=timeless,
        width=200,
    )
    return colouring, 0 if timeless else lead, pickers.model(run, run.models_with("outlook"))


def course(run: Run, shown: Network, model: str, lead: int) -> None:
    colouring, wells = STATUS if shown.colouring == TREND else shown.colouring, shown.table.index
    counts = counts_by_lead(run, model, colouring, wells)
    panels.chart(
        figures.counts_chart(counts, shown.step, 270),
        course_finding(counts, lead, shown.step, colouring),
        "course",
        counts.reset_index(),
        panels.how_to_select(shown.study, "its hydrograph"),
        About(shown.step, among=shown.among, dates=(shown.as_of,), model=model, weather=shown.weather),
        EXPECTED,
    )
    book = current.scorebook(run)
    skill = Skill(book, model, "unknown", lead, book.wells.intersection(wells) if shown.among else None)
    words.note(skill.verdict(), trust_sentence(skill.scores(TRUST_COLUMNS), counted(lead, shown.step)))


def by_group(shown: Network) -> None:
    if grouped := shown.by_group():
        title, counts = grouped
        cut = f"The first {MOST_GROUPS} of {len(counts):,}." if len(counts) > MOST_GROUPS else ""
        chart = figures.groups_chart(counts.head(MOST_GROUPS))
        panels.chart(chart, title, "groups", counts.reset_index(), cut, shown.about)


@current.keeping(8)
def standing(run: Run, model: str | None, lead: int) -> pd.DataFrame:
    return classes.standing(current.status(run), current.outlook(run, model, lead) if model else None)


@current.keeping(8)
def draws(run: Run, lead: int | None = None) -> pd.DataFrame | None:
    if lead is None:
        return run.draws()
    return None if (every := draws(run)) is None else every[every["lead"].to_numpy() == lead]


@current.cached
def counts_by_lead(run: Run, model: str, colouring: str, wells: pd.Index) -> pd.DataFrame:
    return classes.counts_by_lead(
        current.status(run).reindex(wells), current.outlooks(run, model), colouring, draws(run)
    )


page.show(network)
