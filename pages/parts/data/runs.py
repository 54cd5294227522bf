"""The Data page's list of runs and studies: reopen one, download it, or open a zipped one."""

import io
import json
import os
from functools import partial
from pathlib import Path

import streamlit as st

from gwlcore.files.limits import UPLOAD_BYTES
from gwlcore.launch import RUN_VARIABLE
from gwlcore.models.registry import BASELINES, known_models
from gwlcore.run.folder import finished_models, is_run
from gwlcore.run.jobs import background, removing
from gwlcore.run.jobs.progress import was_stopped
from gwlcore.run.storage.archive import open_run_zip, zip_run
from gwlcore.run.storage.issues import latest_issue
from gwlcore.run.storage.layout import MANIFEST
from pages.parts.data import changes, staging
from pages.parts.frame import current, page, view
from pages.parts.widgets import words

SHOWN = 30


def open_run(folder: Path) -> None:
    current.switch_run(folder)
    st.switch_page("pages/network.py")


def show() -> None:
    words.headline(
        "Reopen a run, or pass one on",
        "A run holds the records, the models, and every outlook that it has issued.",
    )
    here = current.folder().resolve()
    launched = [Path(os.environ[RUN_VARIABLE])] if RUN_VARIABLE in os.environ else []
    folders = list(
        dict.fromkeys(path.resolve() for path in (here, *launched, *background.stored_runs()) if is_run(path))
    )
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _undo()
        for folder in folders[:SHOWN]:
            with page.guarded():
                _card(folder, folder == here)
    with right:
        with page.guarded():
            file = st.file_uploader("Open a zipped run", type="zip", max_upload_size=staging.UPLOAD_MB)
            if file:
                open_run(open_run_zip(file, file.name))
        _removed()
        if studies := changes.saved_studies():
            words.heading("Saved studies", str(changes.studies_folder()))
        for study in studies[:SHOWN]:
            if st.button(
                words.plain(study.name), f"study {study}", type="tertiary", icon=":material/folder:"
            ):
                view.put("study", study)
                view.put("stage", "check")
                st.rerun()


def _card(folder: Path, is_open: bool) -> None:
    """The run is not opened, since that would bring an older one up to date."""
    manifest, training = _manifest(folder), background.is_training(folder)
    models = [name for name in known_models() if name in finished_models(folder) and name not in BASELINES]
    facts = [
        str(manifest.get("created", ""))[:16].replace("T", " ") + " UTC",
        ", ".join(models) or "no model yet",
        *([f"outlook as of {issue.issued}"] if (issue := latest_issue(folder)) else []),
        *(["training"] if training else []),
        *(["unfinished: its training was stopped"] if was_stopped(folder) else []),
        *(["open now"] if is_open else []),
    ]
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        words.heading(_title(folder), " · ".join(facts))
        if st.button("Open", f"open {folder}"):
            open_run(folder)
        if training:
            st.button("Cancel", f"cancel {folder}", on_click=background.cancel_training, args=(folder,))
        elif sum(path.stat().st_size for path in folder.rglob("*")) > UPLOAD_BYTES:
            # A download is held in memory, and the upload would refuse it anyway.
            hint = words.plain(f"Too large to pass through the browser. Copy its folder instead: {folder}")
            st.button("Zip", key=f"zip {folder}", help=hint, icon=":material/download:", disabled=True)
        else:
            style = {"key": f"zip {folder}", "on_click": "ignore", "icon": ":material/download:"}
            st.download_button("Zip", partial(_zipped, folder), f"{folder.name}.zip", **style)  # type: ignore[arg-type]
        if not training and removing.is_removable(folder):
            hint = "Remove this run. It can be brought back."
            if st.button("", f"remove {folder}", hint, type="tertiary", icon=":material/delete:"):
                st.session_state["removed run"] = removing.remove_run(folder)
                st.rerun()


def _undo() -> None:
    if (removed := st.session_state.get("removed run")) and is_run(removed):
        with st.container(horizontal=True, vertical_alignment="center"), page.guarded():
            words.note(f"“{_title(removed)}” is removed.")
            _restore(removed, "Undo")


def _removed() -> None:
    if removed := removing.removed_runs():
        with st.expander(f"Removed runs ({len(removed)})"), page.guarded():
            for folder in removed[:SHOWN]:
                with st.container(horizontal=True, vertical_alignment="center"):
                    words.note(_title(folder))
                    _restore(folder, "Bring back")
            with st.popover("Delete them for good", type="tertiary"):
                st.button("Delete. This cannot be undone.", on_click=removing.delete_removed_runs)


def _restore(folder: Path, label: str) -> None:
    if st.button(label, f"{label} {folder}", type="tertiary", icon=":material/undo:"):
        removing.restore_run(folder)
        st.rerun()


def _title(folder: Path) -> str:
    return str(_manifest(folder).get("title", folder.name))


def _manifest(folder: Path) -> dict[str, object]:
    """A damaged run is still listed, so that it can be removed."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (ValueError, TypeError):
        return {}


def _zipped(folder: Path) -> bytes:
    file = io.BytesIO()
    zip_run(folder, file)
    return file.getvalue()
