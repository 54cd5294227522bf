"""Data: update the open run, bring other records in, check them, train, and reopen or pass on runs."""

import streamlit as st

from pages.parts.data import month, quality, runs, upload
from pages.parts.frame import current, page, view
from pages.parts.frame.access import view_only
from pages.parts.widgets import words

STAGES = {
    "update": ("Update this run", month.show),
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
    stages = [stage for stage in STAGES if stage != "update" or month.is_offered()]
    stage = view.choice(
        st.segmented_control,
        "Stage",
        stages,
        "stage",
        default=_first(stages),
        format_func=labels.get,
        label_visibility="collapsed",
    )
    STAGES[stage][1]()


def _first(stages: list[str]) -> str:
    """Someone with the demo open has come to bring their own wells, and anyone else for the month's round."""
    if view.get("study"):
        return "check"
    run = current.run() if "update" in stages else None
    return "update" if run and not run.study.simulated else "add"


page.show_without_run(data_page)
