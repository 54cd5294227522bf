"""Changing a saved study on the Data page: its step, removing what is wrong, and undoing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st
from pathvalidate import sanitize_filename

from gwlcore.errors import InputError
from gwlcore.files import disk, journal
from gwlcore.importing import editing
from gwlcore.importing.merging import KEYS
from gwlcore.run.jobs.background import data_directory
from gwlcore.settings import Step
from gwlcore.study.tables.folder import find_table, read_config
from pages.parts.data.understood import in_page_words
from pages.parts.frame import view
from pages.parts.widgets import words

VOTED = "as the readings suggest"
EVERY = "any table"


def studies_folder() -> Path:
    return data_directory() / "studies"


def saved_studies(folder: Path | None = None) -> list[Path]:
    """Newest first."""
    folders = [path for path in (folder or studies_folder()).glob("[!.]*") if path.is_dir()]
    return sorted(folders, key=lambda path: path.stat().st_mtime, reverse=True)


def unused(name: str, parent: Path | None = None) -> Path:
    """A folder for a new study, with a name that every system allows."""
    safe = sanitize_filename(name.strip(". "), " ", max_len=60).strip(". ") or "My wells"
    return disk.unused_folder(parent or studies_folder(), safe, " ")


def show(study: Path) -> None:
    """One row of controls. It is drawn before the study is read, since it may be what mends it."""
    if not study.is_dir():
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        steps, step = [VOTED, *get_args(Step)], read_config(study).get("step", VOTED)
        st.session_state["study step"] = step if step in steps else VOTED
        st.selectbox(
            "Time step",
            steps,
            key="study step",
            format_func=lambda choice: f"Step: {choice}",
            on_change=_act,
            args=(
                lambda: editing.set_step(
                    study, None if (new := st.session_state["study step"]) == VOTED else new
                ),
            ),
            label_visibility="collapsed",
            width=260,
        )
        with st.popover("Remove", icon=":material/delete:", type="tertiary"):
            _removal(study)
        for change in journal.history(study)[-1:]:
            undo = partial(journal.undo, study)
            st.button("Undo", icon=":material/undo:", type="tertiary", on_click=_act, args=(undo,))
            words.note(f"{change.what:.160}, on {change.when[:10]}.")
    if refusal := st.session_state.pop("refused change", None):
        words.notice(refusal)


def _act(change: Callable[[], object]) -> None:
    try:
        change()
    except InputError as error:
        st.session_state["refused change"] = in_page_words(error.message)


def _removal(study: Path) -> None:
    def chosen() -> str:
        table, name, first, last, column = (
            st.session_state[f"remove {control}"].strip() or None
            for control in ("table", "well", "first", "last", "column")
        )
        wells, pumps = (None, name) if table in ("pumps", "pumping") else (name, None)
        table = None if table == EVERY else table
        return editing.remove(study, table, wells=wells, pumps=pumps, first=first, last=last, column=column)

    with st.form("remove", clear_on_submit=True, enter_to_submit=False, border=False, width=440):
        words.note("What fits all that you fill in is removed. A table alone goes whole. It can be undone.")
        left, right = st.columns(2)
        left.selectbox(
            "Table", [EVERY, *(kind for kind in KEYS if find_table(study, kind))], key="remove table"
        )
        right.text_input("Well or pump", key="remove well", placeholder="Its id")
        left.text_input("From", key="remove first", placeholder="YYYY-MM-DD")
        right.text_input("To", key="remove last", placeholder="YYYY-MM-DD")
        left.text_input("Column", key="remove column", placeholder="A driver or attribute")
        st.form_submit_button("Remove these", on_click=_act, args=(chosen,))
    if study.resolve().parent == studies_folder().resolve():
        st.button(
            "Remove the whole study", type="tertiary", on_click=_act, args=(partial(_remove_study, study),)
        )


def _remove_study(study: Path) -> None:
    _move(study, _removed_folder())
    view.put("study", None)
    view.put("stage", "add")


def removed_studies() -> None:
    """Each can be brought back, until they are deleted for good."""
    if not (removed := saved_studies(_removed_folder())):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        words.note("Removed studies:")
        for study in removed[:10]:
            if st.button(f"Bring back {words.plain(study.name)}", icon=":material/undo:", type="tertiary"):
                view.put("study", _move(study, studies_folder()))
                view.put("stage", "check")
                st.rerun()
        with st.popover("Delete them for good", type="tertiary"):
            st.button("Delete. This cannot be undone.", on_click=disk.remove, args=(_removed_folder(),))


def _removed_folder() -> Path:
    return data_directory() / "removed studies"


def _move(study: Path, parent: Path) -> Path:
    # Only to wait for an import that is under way: Windows cannot move a folder with an open lock.
    with journal.locked(study):
        parent.mkdir(exist_ok=True)
    try:
        return study.rename(unused(study.name, parent))
    except OSError as error:
        raise InputError(
            f"{study} cannot be moved ({error.strerror}). Close its files, and try again."
        ) from error
