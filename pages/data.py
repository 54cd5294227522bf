"""Data: bring records in, check them, train, and reopen or pass on runs."""

import streamlit as st

from pages.parts.data import quality, runs, upload
from pages.parts.frame import page, view
from pages.parts.frame.access import view_only
from pages.parts.widgets import words

STAGES = {
    "add": ("Add data", upload.show),
    "check": ("Check and train", quality.show),
    "runs": ("Runs", runs.show),
}


def data_page() -> None:
    if view_only():
        words.headline("This dashboard is view only")
        words.notice("Data is added and trained on the computer that runs the dashboard.")
        return
    labels = {stage: label for stage, (label, _) in STAGES.items()}
    stage = view.choice(
        st.segmented_control,
        "Stage",
        list(STAGES),
        "stage",
        default="check" if view.get("study") else "add",
        format_func=labels.get,
        label_visibility="collapsed",
    )
    STAGES[stage][1]()


page.show_without_run(data_page)
