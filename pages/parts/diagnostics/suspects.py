"""Suspect readings: one well's, with what can be done about each, and the network's as a ranked list."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.diagnostics.faults import DRIFT, STEP
from gwlcore.figures.hydrograph import hydrograph_chart
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import SUSPECTS, diagnostics_table
from gwlcore.views import suspects as said
from gwlcore.views.about import About
from gwlcore.views.display import display
from gwlcore.views.hydrograph import Hydrograph
from pages.parts.frame import current, view
from pages.parts.frame.access import view_only
from pages.parts.widgets import panels, words

MOST_LISTED = 500
MOST_OFFERED = 12


def for_well(run: Run, shown: Hydrograph, top: DeltaGenerator) -> None:
    found = of_well(run, shown.well)
    with top:
        words.headline(
            said.well_finding(shown.well, found, shown.step),
            "Every reading stays in use until you set it aside or shift it, and each change can be undone."
            if len(found)
            else said.searched(shown.study, shown.well),
        )
    left, right = st.columns([9, 5], gap="medium")
    with left:
        figure, rows = hydrograph_chart(shown, "all", 370, judged=False), lambda: shown.table().reset_index()
        panels.chart(figure, "The whole record", "record", rows, about=shown.about("all"), help=said.METHOD)
    with right:
        _corrections(run, shown.well)
        for number, row in found.nlargest(MOST_OFFERED, "score").sort_index().iterrows():
            _suspect(run, row, f"{shown.well} {row['kind']} {row['from']:%Y%m%d} {number}")
        if len(found) > MOST_OFFERED:
            words.note(
                f"These are the {MOST_OFFERED} most doubtful. The others follow as you deal with them."
            )
    _cleaning(shown)


def section(run: Run, wells: pd.Index) -> None:
    """A drawer for the Network page."""
    if not (drawer := panels.drawer("Suspect readings, the most doubtful first", "suspects")):
        return
    with drawer:
        with st.spinner("Checking each well against its neighbours"):
            found = _in_use(run)
        found = found[found["well_id"].isin(wells)]
        finding = said.network_finding(found, len(wells))
        if found.empty:
            words.notice(f"{finding}.")
            return
        cut = f"The first {MOST_LISTED} of {len(found):,}. " if len(found) > MOST_LISTED else ""
        picked = panels.table(
            said.ranked(found.head(MOST_LISTED)),
            finding,
            "suspects",
            f"{cut}Tick a row to see it on the hydrograph.",
            found,
            About(run.study.timeline.step, wells=len(wells)),
            said.METHOD,
            column_config={"Score": st.column_config.NumberColumn(format="%.1f")},
            on_select="rerun",
            selection_mode="single-row",
        )
        if rows := picked.selection.rows:
            current.select(found["well_id"].iloc[rows[0]])
            shared = {name: value for name, value in view.current().items() if name in view.SHARED}
            st.switch_page("pages/well.py", query_params=shared | {"tab": "readings"})


def _suspect(run: Run, row: pd.Series, key: str) -> None:
    study = current.study(run)
    with st.container(border=True, gap="small"):
        words.heading(said.title(row, study.timeline.step), said.reason(row))
        if view_only():
            return
        with st.popover("Correct", key=f"correct {key}"):
            size, unit = row["size_m"], display()
            if row["kind"] in (STEP, DRIFT):
                hint = "Estimated from the readings. If the field notes give the true size, type that."
                value = round(size * unit.per_metre, 2)
                typed = st.number_input(
                    f"Its size, up positive ({unit.unit})", value=value, key=f"size {key}", help=hint
                )
                size = typed / unit.per_metre
            for remedy in said.remedies(study, row, size):
                if st.button(remedy.label, key=f"{remedy.label} {key}", width="stretch"):
                    _put_in_force(run, pd.concat([run.corrections(), remedy.rows]))


def _corrections(run: Run, well: str) -> None:
    table = run.corrections()
    for number, note in enumerate(table["note"][table["well_id"] == well].unique()):
        with st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center"):
            words.heading("Your correction", note or "Made without a note")
            if not view_only() and st.button("Undo", key=f"undo {well} {number}", icon=":material/undo:"):
                _put_in_force(run, table[(table["well_id"] != well) | (table["note"] != note)])


def _put_in_force(run: Run, corrections: pd.DataFrame) -> None:
    from gwlcore.run.updating import correct

    with st.spinner("Issuing the outlook again"):
        correct(run, corrections.drop_duplicates())
    st.rerun()


def _cleaning(shown: Hydrograph) -> None:
    if (rows := shown.cleaning()).empty:
        words.note("Cleaning changed nothing at this well.")
        return
    about = About(shown.step, shown.well)
    panels.table(rows.rename(columns=str.capitalize), said.cleaning_finding(rows), "cleaning", about=about)


@current.keeping(2)
def _in_use(run: Run) -> pd.DataFrame:
    return diagnostics_table(run, SUSPECTS).query("in_use")


of_well = current.keeping(32)(said.well_suspects)
