"""What moves a well: its sheet on the Well page, and the sheet's figures on a map for the Explain page."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.diagnostics.sheet import PUMPING
from gwlcore.errors import UnsupportedError
from gwlcore.figures import sheet as figures
from gwlcore.models.registry import RESPONSE
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import trained_response
from gwlcore.views.display import display
from gwlcore.views.movers import CAUSE, MEASURES, VERDICT, Movers
from gwlcore.views.sheet import METHOD, WellSheet
from pages.parts.frame import current, page, training, view
from pages.parts.widgets import panels, pickers, well_panel, words

SHARES = "Share of the movement: the variance of each part, over the sum of them all."


def for_well(run: Run, well: str, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    try:
        sheet = _sheet(run, well) if training.has_model(run, RESPONSE) else None
    except UnsupportedError as error:
        words.notice(str(error))
        sheet = None
    with top:
        words.headline(*((sheet.finding(), f"{sheet.verdict()}.") if sheet else (f"What moves {well}",)))
    if sheet is None:
        return
    words.numbers([(share, name, figures.COLOURS[part]) for share, name, part in sheet.numbers()])
    with controls:
        _download(run, well)

    left, right = st.columns([9, 5], gap="medium")
    rows, about = sheet.components.reset_index(), sheet.about()
    with left:
        chart = figures.components_chart(sheet)
        panels.chart(
            chart,
            sheet.trend_finding(),
            "components",
            rows,
            sheet.trend_context(),
            about,
            f"{METHOD} {SHARES}",
        )
    with right:
        for stress in sheet.responses:
            panels.chart(
                figures.response_chart(sheet, stress),
                sheet.response_finding(stress),
                f"{stress}-response",
                sheet.response_rows(stress),
                sheet.response_context(stress),
                about,
                "The change in level after the stress steps up and stays. At t95, it is 95% complete.",
            )
        if sheet.pumping_reason and PUMPING not in sheet.responses:
            words.notice(f"Pumping gets no response time or gain here. {sheet.pumping_reason}")
        elif not sheet.responses:
            words.notice("Step responses need rain in the drivers table, or a pumping table.")
    panels.table(sheet.checks(), sheet.verdict(), "checks", about=about, height="content")


def show(run: Run, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    """The whole network."""
    if not training.has_model(run, RESPONSE):
        return
    with st.spinner("Working out what moves each well"):
        movers = _movers(run)
    if movers.sheets.empty:
        words.notice("No well has enough readings to tell what moves it.")
        return
    with controls:
        naming = lambda name: MEASURES[name].question  # noqa: E731
        measure = view.choice(st.selectbox, "Question", movers.offered, "ask", format_func=naming, width=300)
        wells, among = pickers.wells(run)
    if among:
        movers = replace(movers, sheets=movers.sheets[movers.sheets.index.isin(wells)], among=among)
    with top:
        words.headline(movers.finding(measure), movers.context(measure))
    if not movers.values(measure).count():
        return
    left, right = panels.map_and_side()
    about, title = movers.about(measure), MEASURES[measure].question
    with left:
        panels.well_map(figures.movers_map(movers, measure), title, "movers", about=about, help=METHOD)
    with right, page.guarded():
        if well := current.well(run):
            _beside_map(run, well)
            return
        title = "Wells in each class" if measure in (CAUSE, VERDICT) else movers.spread_finding(measure)
        hint = panels.how_to_select(movers.study, "what moves it")
        rows = movers.sheets.reset_index
        panels.chart(figures.spread_chart(movers, measure), title, "movers-spread", rows, hint, about)


def _beside_map(run: Run, well: str) -> None:
    with page.guarded():
        sheet = _sheet(run, well)
        chart, rows = figures.components_chart(sheet), sheet.components.reset_index()
        chart.update_layout(height=0.8 * chart.layout.height)
        panels.chart(chart, sheet.finding(), "components", rows, f"{sheet.verdict()}.", sheet.about(), METHOD)
    well_panel.links(tab="causes")


def _download(run: Run, well: str) -> None:
    # A download is made on another thread, outside the page's display.
    @display().applied()
    def content() -> str:
        from gwlcore.report.document import report_html
        from gwlcore.report.story import Story

        return report_html(Story(run), well)

    hint = "One page, to print from the browser."
    st.download_button(
        "Well sheet", content, "well-sheet.html", help=hint, on_click="ignore", icon=":material/print:"
    )


@current.keeping(16)
def _sheet(run: Run, well: str) -> WellSheet:
    return WellSheet.of(run, well, _response(run))


_response = current.keeping(1)(trained_response)
_movers = current.keeping(2)(Movers.of)
