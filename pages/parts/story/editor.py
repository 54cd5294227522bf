"""The dialog in which a presenter orders, captions, hides and removes the story's steps."""

from dataclasses import replace

import streamlit as st

from gwlcore.errors import InputError
from gwlcore.report import pins
from gwlcore.report.story import LONGEST_CAPTION, LONGEST_TITLE, Entry, Story
from pages.parts.frame import page
from pages.parts.widgets import words


@st.dialog("The story", width="large", on_dismiss="rerun")
def show(told: Story) -> None:
    words.note(
        "Changes are saved with the run at once, and the report follows them. To add a view, choose “Pin to the "
        "story” in the menu at its top right, on any page. Saved scenarios join by themselves."
    )
    with page.guarded():
        entries = told.entries()
        edited, moves = zip(*(_row(told, entry, entries) for entry in entries), strict=True)
        order = list(edited)
        for place, move in enumerate(moves):
            if move:
                order.insert(place + move, order.pop(place))
        if order != entries:
            told.arrange(order)
            st.rerun(scope="fragment")


def _row(told: Story, entry: Entry, entries: list[Entry]) -> tuple[Entry, int]:
    """The entry as edited, and by how many places it is to move."""
    key, title, last_shown = (
        f"entry {entry.key}",
        entry.title,
        [other for other in entries if other.shown] == [entry],
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=key):
        shown = st.checkbox(
            words.plain(entry.topic), entry.shown, key=f"{key} shown", disabled=last_shown, width=230
        )
        if entry.pinned:
            title = st.text_input(
                "Title",
                title,
                LONGEST_TITLE,
                f"{key} title",
                placeholder=_pinned_title(told, entry),
                label_visibility="collapsed",
            )
        caption = st.text_input(
            "Caption",
            entry.caption,
            LONGEST_CAPTION,
            f"{key} caption",
            placeholder="Caption",
            label_visibility="collapsed",
        )
        if entry.pinned:
            st.button(
                "Remove",
                key=f"{key} remove",
                type="tertiary",
                on_click=pins.unpin,
                args=[told.run, entry.key],
            )
        up = st.button("Up", key=f"{key} up", disabled=entry == entries[0])
        down = st.button("Down", key=f"{key} down", disabled=entry == entries[-1])
    return replace(entry, title=title, caption=caption, shown=shown), down - up


def _pinned_title(told: Story, entry: Entry) -> str:
    try:
        return told.step(replace(entry, title="")).title
    except InputError:
        return "Damaged: remove it"
