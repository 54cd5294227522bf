"""The dialog in which a presenter orders, captions, hides and removes the story's steps.

Each control saves only its own change, so that two open editors keep each other's work.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from gwlcore.errors import InputError
from gwlcore.report import pins
from gwlcore.report.story import LONGEST_CAPTION, LONGEST_TITLE, Entry, Story
from pages.parts.frame import page
from pages.parts.widgets import words

REMOVED = "removed pins"


# Esc would shut the dialog before the caption that is being typed has been sent.
@st.dialog("The story", width="large", dismissible=False)
def show(told: Story) -> None:
    words.note(
        "Changes are saved with the run at once, and the report follows them. To add a view, choose “Pin to the "
        "story” in the menu at its top right, on any page. Saved scenarios join by themselves."
    )
    with page.guarded():
        entries = told.entries()
        for entry in entries:
            _row(told, entry, entries)
    with st.container(horizontal=True):
        if st.button("Done", type="primary"):
            st.session_state.pop(REMOVED, None)
            st.rerun()
        if st.session_state.get(REMOVED):
            st.button("Undo the removal", on_click=_saving, args=[_restore, told])


def _row(told: Story, entry: Entry, entries: list[Entry]) -> None:
    key, last_shown = f"entry {entry.key}", [other for other in entries if other.shown] == [entry]
    text: dict[str, Any] = {"label_visibility": "collapsed"}
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=key):
        st.checkbox(words.plain(entry.topic), disabled=last_shown, width=230, **_bound(told, entry, "shown"))
        if entry.pinned:
            title = told.step(replace(entry, title="")).title
            st.text_input(
                "Title", max_chars=LONGEST_TITLE, placeholder=title, **text, **_bound(told, entry, "title")
            )
        st.text_input(
            "Caption",
            max_chars=LONGEST_CAPTION,
            placeholder="Caption",
            **text,
            **_bound(told, entry, "caption"),
        )
        if entry.pinned:
            st.button(
                "Remove", f"{key} remove", type="tertiary", on_click=_saving, args=[_remove, told, entry.key]
            )
        for label, places, end in (("Up", -1, entries[0]), ("Down", 1, entries[-1])):
            moving = [told.move, entry.key, places]
            st.button(label, f"{key} {label}", disabled=entry == end, on_click=_saving, args=moving)


def _bound(told: Story, entry: Entry, field: str) -> dict[str, Any]:
    """A widget's arguments, so that it shows what is stored and stores what is typed."""
    key, stored = f"entry {entry.key} {field}", getattr(entry, field)
    if key not in st.session_state or st.session_state[key] != stored:
        st.session_state[key] = stored
    return {"key": key, "on_change": lambda: _saving(told.edit, entry.key, **{field: st.session_state[key]})}


def _saving(change: Callable[..., None], *arguments: Any, **fields: Any) -> None:
    try:
        change(*arguments, **fields)
    except InputError as error:
        st.toast(words.plain(words.of_error(error)))


def _remove(told: Story, key: str) -> None:
    pins.unpin(told.run, key)
    st.session_state.setdefault(REMOVED, []).append(key)


def _restore(told: Story) -> None:
    if removed := st.session_state.get(REMOVED):
        pins.repin(told.run, removed.pop())
