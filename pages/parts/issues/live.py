"""The Skill page's drawer: how the issued outlooks have done, beside the backtest."""

import pandas as pd
import streamlit as st

from gwlcore.figures.issued import coverage_chart, error_chart
from gwlcore.run.folder import Run
from gwlcore.views.issued import LiveRecord
from pages.parts.frame import current
from pages.parts.issues.earlier import has_earlier
from pages.parts.widgets import panels, words

HELP = (
    "Each forecast counts once, as it was issued. The baselines were issued with it. The backtest is that of "
    "the same wells, with the weather unknown, over its own test period."
)


def section(run: Run, model: str, lead: int, wells: pd.Index | None = None, among: str = "") -> None:
    """Nothing is drawn until the run has issued an outlook from newer readings."""
    if has_earlier(run) and (drawer := panels.drawer("How the issued outlooks have done", "live")):
        with drawer:
            _record(_of(run, model, wells, among), lead)


def _record(record: LiveRecord, lead: int) -> None:
    if record.scored.empty:
        words.notice("No reading has come in yet for a date that an issued outlook of this model covered.")
        return
    lead, about, rows = record.nearest(lead), record.about(), record.by_lead.reset_index()
    left, right = st.columns(2, gap="medium")
    with left:
        panels.chart(
            error_chart(record), record.finding(lead), "live-error", rows, record.context(lead), about, HELP
        )
    with right:
        context = "A band that is honest holds about 80% over many outlooks."
        panels.chart(
            coverage_chart(record), record.coverage_finding(lead), "live-coverage", rows, context, about, HELP
        )
    table = record.table()
    shares = {name: st.column_config.NumberColumn(format="%.0f%%") for name in table.columns[-2:]}
    title = "The live record at each lead"
    panels.table(
        table,
        title,
        "live-record",
        export=rows,
        about=about,
        help=HELP,
        column_config=shares,
        height="content",
    )


_of = current.keeping(3)(LiveRecord.of)
