"""The Data page's first stage: where the files come from, and saving them as a study."""

import io
import zipfile
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.errors import InputError
from gwlcore.importing.fetch import DATA_SETS, fetch
from gwlcore.importing.plan import Plan
from gwlcore.importing.store import templates
from gwlcore.run.jobs.background import run_name
from gwlcore.study.tables.folder import find_table
from pages.parts.data import changes, staging, understood
from pages.parts.data.changes import saved_studies, studies_folder
from pages.parts.frame import current, page, view
from pages.parts.widgets import words

NEW = "A new study"


def show() -> None:
    words.headline(
        "Forecast your own wells",
        "Drop exports as they come: levels, a shapefile of wells, weather, pumping. They stay on this computer.",
    )
    changes.removed_studies()
    files, folder = staging.pick()
    if not files:
        st.session_state.pop("target study", None)
        _other_starts()
        return
    if folder and find_table(folder, "levels") and st.button("This folder is a study: use it as it is"):
        _go_on(folder)
    targets = _targets()
    if st.session_state.get("target study") not in targets:
        st.session_state["target study"] = targets[0]
    target = st.session_state["target study"]
    top = st.container()
    plan = _understand(files, studies_folder() / ".new" if target == NEW else Path(target), top)
    with top:
        _save(plan, targets)


def gather(study: Path) -> Plan | None:
    """The uploader, its questions and its preview, for files that are to go with this study. Nothing is saved."""
    files, _ = staging.pick()
    return _understand(files, study, st.container()) if files else None


def _understand(files: list[Path], study: Path, top: DeltaGenerator) -> Plan:
    left, right = st.columns([2, 3], gap="medium")
    with left:
        plan = understood.plan_for(files, study)
        understood.files(files, plan)
    with right, page.guarded():
        understood.preview(plan)
    with top:
        understood.questions(plan)
    return plan


def _targets() -> list[str]:
    """Where files can be saved: the open study first, if there is one."""
    saved, picked = [path.resolve() for path in saved_studies()], Path(view.get("study") or "")
    # The dashboard names a run after its study.
    run = current.folder().name.rpartition("-")[0]
    opened = [path for path in saved if run_name(path.name) == run]
    if view.get("study") and find_table(picked, "levels"):
        opened = [picked.resolve()]
    return list(dict.fromkeys(map(str, [*opened[:1], NEW, *saved])))


def _save(plan: Plan, targets: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(targets) > 1:
            st.selectbox(
                "Save into", targets, key="target study", format_func=lambda path: Path(path).name, width=240
            )
        fresh = st.session_state["target study"] == NEW
        name = st.text_input("Name of the study", "My wells", width=240) if fresh else ""
        overwrite = st.checkbox(understood.LABELS["overwrite"]) if not fresh or len(plan.parts) > 1 else False
        waiting = "Answer the questions above, or leave those files out." if plan.problems else None
        if fresh and not waiting and not plan.sources("levels"):
            waiting = "A new study needs a file of levels."
        pressed = st.button("Save and check", type="primary", disabled=bool(waiting))
        if waiting:
            words.note(waiting)
    if pressed and not waiting:
        study = changes.unused(name) if fresh else plan.study
        try:
            with st.spinner("Checking and saving"):
                Plan(study, plan.inputs, plan.parts).save(overwrite)
        except InputError as error:
            words.notice(understood.in_page_words(error.message))
            return
        _go_on(study)


def _go_on(study: Path) -> None:
    staging.clear()
    view.put("study", study.resolve())
    view.put("stage", "check")
    st.rerun()


def _other_starts() -> None:
    words.heading("No files at hand?", "Start from a public data set, or from empty tables.")
    *cards, last = st.columns(len(DATA_SETS) + 1, border=True)
    for card, (name, data_set) in zip(cards, DATA_SETS.items(), strict=True):
        with card, page.guarded():
            words.heading(data_set.title, data_set.remark)
            pressed = st.button("Download from the publisher", key=f"fetch {name}", icon=":material/public:")
            words.note(data_set.credit)
            if pressed:
                _fetch(name)
    with last:
        words.heading(
            "Empty templates", "A CSV file for each table, with its columns. Only levels is needed."
        )
        st.download_button(
            "Download templates",
            _templates,
            "gwl-templates.zip",
            on_click="ignore",
            icon=":material/download:",
        )
        words.note("Fill in what you have, and drop the files here. Dates are best written like 2024-01-31.")


def _fetch(name: str) -> None:
    bar = st.progress(0.0, "Connecting")
    try:
        fetch(
            name,
            studies_folder() / name,
            progress=lambda done, of: bar.progress(done / of, f"File {done} of {of}"),
        )
    finally:
        bar.empty()
    _go_on(studies_folder() / name)


def _templates() -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in templates().items():
            archive.writestr(name, content)
    return file.getvalue()
