"""Network: where each well stands now, and where it is heading."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from gwlcore.figures import status as figures
from gwlcore.forcing.record import RAIN
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.run.statistics.summary import longest_lead
from gwlcore.views import status as classes
from gwlcore.views.about import About
from gwlcore.views.network import EXPECTED, RANGE, Network, course_finding, rests_on
from gwlcore.views.skill import TRUST_COLUMNS, Skill, trust_sentence
from gwlcore.views.status import STATUS, TREND
from gwlcore.views.text import capitalised, counted
from pages.parts.diagnostics import region, suspects
from pages.parts.frame import current, page, training, view
from pages.parts.frame.glossary import TERMS
from pages.parts.whatif import weather
from pages.parts.whatif.weather import Ahead
from pages.parts.widgets import panels, pickers, well_panel, words

COLOURINGS = dict(zip(classes.COLOURINGS, ("Status", "Thresholds", "Trend"), strict=True))
MOST_GROUPS = 10
PUMPING_STAYS = "Pumping repeats its last year, whatever the weather."


def network(run: Run) -> None:
    study, top = current.study(run), st.container()
    with pickers.row():
        colouring = view.choice(
            st.segmented_control,
            "Show",
            classes.COLOURINGS,
            "show",
            format_func=COLOURINGS.get,
            help=f"{TERMS['Status']}\n\n{TERMS['Threshold']}",
        )
        when, ahead = st.container(width="content"), weather.control(run)
        with when:
            lead_slider(run, colouring, ahead)
        model = model_menu(run)
        wells, among = pickers.wells(run)
    left, right = panels.map_and_side()
    stage, tiles = left.container(), right.container()

    def viewed() -> Network:
        lead = chosen_lead(run, colouring, ahead) if model else 0
        as_of = current.status(run)["as_of"].iloc[0]
        now = Network(study, standing(run, None, 0).reindex(wells), as_of, colouring, among=among)
        return then(run, now, model, lead, ahead) if model and lead else now

    def draw() -> None:
        shown = viewed()
        with stage:
            mapped = figures.status_map(study, shown.table, colouring)
            panels.well_map(mapped, shown.map_title(), "status", about=shown.about)
            line, more = shown.caveats()
            words.note(
                line,
                f"{basis(run, shown.model).more if shown.model and not shown.edits else ''} {more}".strip(),
            )
        with top:
            words.headline(shown.finding(), shown.context())
        with tiles:
            words.numbers(figures.class_numbers(shown.table, colouring))

    ahead.live(draw)
    shown = viewed()
    lead = shown.lead or pickers.usual_lead(run)
    with right, page.guarded():
        if well := current.well(run):
            rows = ahead.outlook(model, well=well) if model and ahead.edited else None
            well_panel.outlook(run, well, model, lead, rows, ahead.words)
        elif training.has_model(run) and model:
            course(run, shown, model, lead, ahead)
        by_group(shown)
    with page.guarded():
        recovery(run, shown, lead)
    with page.guarded():
        region.section(run)
    with page.guarded():
        suspects.section(run, wells)
    every_well(shown)


def lead_slider(run: Run, colouring: str, ahead: Ahead) -> None:
    if ENSEMBLE in current.models(run):
        step = run.study.timeline.step
        view.choice(
            st.select_slider,
            "Looking ahead",
            range(run.settings.horizon + 1),
            "lead",
            default=chosen_lead(run, STATUS, ahead),
            key="view lead or now",
            format_func=lambda lead: counted(lead, step) if lead else "Now",
            disabled=colouring == TREND,
            width=160,
        )


def chosen_lead(run: Run, colouring: str, ahead: Ahead) -> int:
    """0 is now. Until the reader chooses, other weather moves the map as far ahead as was tested."""
    asked = view.get("lead") or ""
    if colouring == TREND:
        return 0
    if asked.isdecimal() and int(asked) <= run.settings.horizon:
        return int(asked)
    return furthest(run) if ahead.edited else 0


def model_menu(run: Run) -> str | None:
    """None until a model has been trained."""
    if ENSEMBLE not in current.models(run):
        return None
    with st.popover("Model", key="model"):
        return pickers.model(run, run.models_with("outlook"))


def then(run: Run, now: Network, model: str, lead: int, ahead: Ahead) -> Network:
    shown, wells = replace(now, lead=lead, model=model), now.table.index
    if not ahead.edited:
        table = standing(run, model, lead).reindex(wells)
        return replace(shown, table=table, assumes=basis(run, model).line, draws=draws(run, lead))
    table = classes.standing(
        current.status(run).reindex(wells), ahead.outlook(model, lead).set_index("well_id")
    )
    return replace(
        shown,
        table=table,
        assumes=PUMPING_STAYS * bool(run.study.pumping),
        weather=ahead.phrase,
        edits=ahead.words,
    )


def course(run: Run, shown: Network, model: str, lead: int, ahead: Ahead) -> None:
    colouring, wells = STATUS if shown.colouring == TREND else shown.colouring, shown.table.index
    if ahead.edited:
        counts = classes.counts_by_lead(current.status(run).reindex(wells), ahead.outlook(model), colouring)
    else:
        counts = counts_by_lead(run, model, colouring, wells)
        for fault in basis(run, model).faults:
            words.notice(fault)
    about = About(shown.step, among=shown.among, dates=(shown.as_of,), model=model, weather="unknown")
    panels.chart(
        figures.counts_chart(counts, shown.step, 270),
        course_finding(counts, lead, shown.step, colouring)
        + f" {ahead.words[:1].lower()}{ahead.words[1:]}".rstrip(),
        "course",
        counts.reset_index(),
        panels.how_to_select(shown.study, "its hydrograph"),
        replace(about, weather=ahead.phrase) if ahead.edited else about,
        f"{EXPECTED} {RANGE * ('low_from' in counts)}",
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


def recovery(run: Run, shown: Network, lead: int) -> None:
    """For the selected well, or else for those that pass the filter."""
    if not weather.can_answer(run) or RAIN not in run.study.drivers:
        return
    if drawer := panels.drawer("How much rain would bring levels back to normal?", "recovery"):
        with drawer:
            well = current.well(run)
            wells, name = (pd.Index([well]), "") if well else (shown.table.index, capitalised(shown.among))
            weather.recovery(run, wells, lead, name)


def every_well(shown: Network) -> None:
    if drawer := panels.drawer("All wells, as a table", "all wells"):
        with drawer:
            places = shown.study.wells.filter(["zone", "aquifer"]).rename(columns=str.capitalize)
            rows = figures.status_table(shown.study, shown.table).join(places).reset_index()
            panels.table(
                rows, counted(len(rows), "well"), "wells", about=replace(shown.about, wells=len(rows))
            )


basis, furthest = current.cached(rests_on), current.cached(longest_lead)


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
