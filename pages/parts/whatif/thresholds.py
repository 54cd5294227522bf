"""The editor of a plan's thresholds. Edits are kept with the run; those of a view-only reader stay in the tab."""

import json

import pandas as pd
import streamlit as st

from gwlcore.errors import InputError
from gwlcore.run.folder import Run
from gwlcore.scenario.planning import thresholds
from gwlcore.scenario.planning.thresholds import LEVELS, Edits
from gwlcore.views.display import display
from pages.parts.frame import current
from pages.parts.frame.access import view_only
from pages.parts.whatif import controls
from pages.parts.widgets import panels, words

RECORD_LOW = "record_low_m"


def edits(run: Run) -> str:
    """As JSON, which can key a cache."""
    return json.dumps(_edits(run))


@current.keeping(4)
def table(run: Run, edits: str) -> pd.DataFrame:
    return thresholds.edited(_own(run), json.loads(edits))


def button(run: Run) -> None:
    if st.button("Thresholds (edited)" if _edits(run) else "Thresholds", icon=":material/edit:"):
        _editor(run, edits(run))


def _edits(run: Run) -> Edits:
    in_tab = st.session_state.get(f"thresholds {run.folder}")
    return thresholds.saved_edits(run.folder) if in_tab is None else in_tab


@current.keeping(2)
def _own(run: Run) -> pd.DataFrame:
    return thresholds.set_thresholds(controls.basin(run).whatif.study)


@st.dialog("Thresholds", width="medium")
def _editor(run: Run, opened_with: str) -> None:
    before, study, columns = table(run, opened_with), controls.basin(run).whatif.study, list(LEVELS.values())
    kept = (
        "stay in this tab"
        if view_only()
        else "are kept with the run, and hold for gwl plan and the story too, but not for the outlook"
    )
    words.note(
        f"Type a level as a head, or paste a column. A well without one is held to its lowest on record. Edits {kept}."
    )
    unit, per_metre = display().unit, display().per_metre
    titles = {column: f"{name.title()} level" for name, column in LEVELS.items()} | {
        RECORD_LOW: "Lowest on record"
    }
    config = {
        name: st.column_config.NumberColumn(f"{title} ({unit})", format="%.2f")
        for name, title in titles.items()
    }
    shown = before[columns].assign(**{RECORD_LOW: pd.DataFrame(study.observed, before.index).min(axis=1)})
    typed = st.data_editor(
        shown.iloc[study.modelled] * per_metre,
        height=300,
        disabled=["_index", RECORD_LOW],
        column_config=config | {"_index": "Well"},
        placeholder="–",
    )
    after = before.copy()
    after.loc[typed.index, columns] = typed[columns].astype(float) / per_metre
    if len(crossed := after.index[thresholds.crossed(after)]):
        words.notice(f"The critical level of {crossed[0]} is above its warning level. Lower it.")
    with st.container(horizontal=True, vertical_alignment="center"):
        apply = st.button("Apply", type="primary", disabled=bool(len(crossed)))
        reset = st.button("Back to the study's", disabled=not _edits(run))
        panels.downloads(after.reset_index(), "thresholds")
    if apply or reset:
        _keep(run, thresholds.with_changes(_edits(run), _own(run), before, after) if apply else {})


def _keep(run: Run, changed: Edits) -> None:
    if view_only():
        st.session_state[f"thresholds {run.folder}"] = changed
    else:
        try:
            thresholds.save_edits(run.folder, changed)
        except InputError as error:
            st.session_state[f"thresholds {run.folder}"] = changed
            st.toast(words.plain(f"{words.of_error(error)} They hold in this tab only."))
    # An edit that another goal ignores would seem to be lost.
    st.query_params.pop("goal", None)
    st.rerun()
