"""The Data page's first stage: where the files come from, and saving them as a study."""

import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import streamlit as st
from pathvalidate import sanitize_filename
from streamlit.runtime.uploaded_file_manager import UploadedFile

from gwlcore.errors import InputError
from gwlcore.files import limits
from gwlcore.importing.fetch import DATA_SETS, fetch
from gwlcore.importing.merging import ConflictError
from gwlcore.importing.plan import Plan
from gwlcore.importing.sources import data_files
from gwlcore.importing.store import templates
from gwlcore.run.folder import MANIFEST
from gwlcore.run.jobs.background import data_directory
from gwlcore.study.tables.folder import find_table
from pages.parts.data import understood
from pages.parts.frame import page, view
from pages.parts.widgets import words

UPLOAD_MB = limits.UPLOAD_BYTES // 2**20
NEW = "A new study"


def studies_folder() -> Path:
    return data_directory() / "studies"


def saved_studies() -> list[Path]:
    """Newest first."""
    folders = [path for path in studies_folder().glob("*") if path.is_dir()]
    return sorted(folders, key=lambda path: path.stat().st_mtime, reverse=True)


def show() -> None:
    words.headline(
        "Forecast your own wells",
        "Drop exports as they come: levels, a shapefile of wells, weather, pumping. They stay on this computer.",
    )
    files = _source()
    if not files:
        _other_starts()
        return
    top = st.container()
    left, right = st.columns([2, 3], gap="medium")
    target = st.session_state.get("target study", NEW)
    study = studies_folder() / (".new" if target == NEW else target)
    with left:
        plan = understood.plan_for(files, study)
        understood.files(plan)
    with right, page.guarded():
        understood.preview(plan)
    with top:
        understood.questions(plan)
        _save(plan)


def _source() -> list[Path]:
    """The files to import, from an upload or from a folder on this computer."""
    turn = st.session_state.get("uploads saved", 0)
    left, right = st.columns([3, 2], gap="medium")
    dropped = left.file_uploader(
        "Files or a zip",
        accept_multiple_files=True,
        max_upload_size=UPLOAD_MB,
        key=f"files {turn}",
        help="CSV, text, Excel, Parquet, shapefile (all its parts), GeoPackage, GeoJSON, NetCDF or GeoTIFF.",
    )
    with right:
        typed = st.text_input("Or a folder on this computer", key=f"folder {turn}", placeholder="Its path")
        with st.popover("Browse for a folder", type="tertiary", icon=":material/folder_open:"):
            picked = st.file_uploader(
                "Folder", accept_multiple_files="directory", max_upload_size=UPLOAD_MB, key=f"picked {turn}"
            )
        folder = Path(typed.strip().strip('"')).expanduser() if typed.strip() else None
        if folder and find_table(folder, "levels") and st.button("It is a study: use it as it is"):
            _go_on(folder)
    if not (dropped or picked or folder):
        return []
    key = ([file.file_id for file in (*dropped, *picked)], folder)
    if st.session_state.get("staged for") != key:
        st.session_state["staged"], st.session_state["staged for"] = _stage(dropped, picked, folder), key
    return st.session_state["staged"]


def _stage(
    dropped: Sequence[UploadedFile], picked: Sequence[UploadedFile], folder: Path | None
) -> list[Path]:
    limits.check_limit(
        "The upload", sum(file.size for file in (*dropped, *picked)), limits.UPLOAD_BYTES, "bytes"
    )
    # The folder goes when the session does. Paths stay the same, so answers outlast a further upload.
    if "scratch" not in st.session_state:
        st.session_state["scratch"] = tempfile.TemporaryDirectory(prefix="gwl-")
    scratch = Path(st.session_state["scratch"].name, "files")
    shutil.rmtree(scratch, ignore_errors=True)
    paths = [_write(file, scratch / "dropped") for file in dropped]
    paths += [scratch / "picked" for file in picked if _write(file, scratch / "picked")][:1]
    scratch.mkdir(exist_ok=True)
    files = data_files([*paths, *([folder] if folder else [])], scratch)
    if any(scratch.rglob(MANIFEST)) or (folder and (folder / MANIFEST).exists()):
        raise InputError("This is a trained run, not records. Open it under Runs.")
    return files


def _write(file: UploadedFile, folder: Path) -> Path:
    """The browser names the file, so nothing in that name may lead out of `folder`."""
    inside = Path(*(sanitize_filename(part) for part in re.split(r"[/\\:]", file.name) if part.strip(". ")))
    # Files of one name each get a folder, whose name can then tell their wells apart.
    places = (folder / f"upload {number}" / inside for number in count(1))
    path = next(place for place in places if not place.exists())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file.getbuffer())
    return path


def _save(plan: Plan) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if existing := [path.name for path in saved_studies()]:
            st.selectbox("Save into", [NEW, *existing], key="target study", width=240)
        fresh = st.session_state.get("target study", NEW) == NEW
        name = st.text_input("Name of the study", "My wells", width=240) if fresh else ""
        overwrite = not fresh and st.checkbox("Replace values that differ")
        waiting = "Answer the questions above, or leave those files out." if plan.problems else None
        if fresh and not waiting and not plan.sources("levels"):
            waiting = "A new study needs a file of levels."
        pressed = st.button("Save and check", type="primary", disabled=bool(waiting))
        if waiting:
            words.note(waiting)
    if pressed:
        study = _unused(name) if fresh else plan.study
        try:
            Plan(study, plan.inputs, plan.parts).save(overwrite)
        except ConflictError as error:
            remedy = "Leave one of the files out." if fresh else "Tick “Replace values that differ” to go on."
            words.notice(f"{error.message} {remedy}")
            return
        _go_on(study)


def _unused(name: str) -> Path:
    """A folder for a new study, with a name that every system allows."""
    safe = sanitize_filename(name.strip(". "), " ", max_len=60).strip(". ") or "My wells"
    path, number = studies_folder() / safe, 1
    while path.exists():
        number += 1
        path = studies_folder() / f"{safe} {number}"
    return path


def _go_on(study: Path) -> None:
    st.session_state["uploads saved"] = st.session_state.get("uploads saved", 0) + 1
    st.session_state.pop("answers", None)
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
