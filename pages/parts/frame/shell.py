"""What surrounds every page: the theme, the study's name, the search for a well, and training progress."""

from contextlib import suppress
from html import escape
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.navigation.page import StreamlitPage

from gwlcore.errors import InputError
from gwlcore.paths import ASSETS
from gwlcore.run.jobs import background
from gwlcore.run.jobs.progress import was_stopped
from pages.parts.frame import current, glossary, page, reader, training, view
from pages.parts.frame.access import view_only
from pages.parts.widgets import words

MOST_LISTED = 10_000
"""A list of more wells takes the browser most of a second to build, so their ids are typed instead."""


def show(pages: dict[str, list[StreamlitPage]]) -> None:
    # This must come first, or the browser fetches the page's own icon from Google for its tab.
    st.set_page_config("GWL Atlas", ASSETS / "icon.svg", "wide", initial_sidebar_state=200)
    chosen = st.navigation(pages, expanded=True)
    st.set_page_config(f"{chosen.title} · GWL Atlas")
    st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="large")
    st.html(ASSETS / "theme.css")
    view.carry_over(chosen.url_path)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="strip"), page.guarded():
        _strip(chosen.url_path != "data")
    with st.sidebar, page.guarded():
        _sidebar()
    chosen.run()
    # The page has already said what is wrong with a run that does not open.
    with suppress(InputError):
        if run := current.run():
            # Imported only now, so that the first page does not wait for it.
            from pages.parts.whatif import warming

            warming.warm_up(run)


def _strip(about_run: bool) -> None:
    """The Data page shows other studies than the open run's, whose name and badge would mislead there."""
    run = current.run() if about_run else None
    badges = {
        "Simulated data": run and run.study.simulated,
        "Still training: figures may change": background.is_training(current.folder()),
        "Training was stopped: models are missing": bool(run) and was_stopped(current.folder()),
        "View only": view_only(),
    }
    marks = "".join(f'<span class="gwl-badge">{text}</span>' for text, shown in badges.items() if shown)
    st.html(
        f'<div class="gwl-study"><span>{escape(run.study.title) if run else "GWL Atlas"}</span>{marks}</div>'
    )
    if run:
        _search(current.study(run).wells.index)


def _search(wells: pd.Index) -> None:
    label = "Find a well"
    look: dict[str, Any] = {
        "placeholder": label,
        "label_visibility": "collapsed",
        "icon": ":material/search:",
    }
    look |= {"key": "search", "on_change": _found, "args": [wells], "width": 210}
    if len(wells) <= MOST_LISTED:
        st.selectbox(label, wells.tolist(), index=None, filter_mode="contains", **look)
    else:
        st.text_input(label, None, **look)


def _found(wells: pd.Index) -> None:
    typed, st.session_state["search"] = st.session_state["search"], None
    if not typed:
        return
    found = [typed] if typed in wells else wells[wells.str.contains(typed.strip(), case=False, regex=False)]
    if len(found) == 1:
        current.select(found[0])
    elif len(found):
        st.toast(
            words.plain(f"{len(found):,} wells match, such as {', '.join(found[:3])}. Type more of the id.")
        )
    else:
        st.toast(words.plain(f"No well has “{typed}” in its id."))


def _sidebar() -> None:
    with st.container():
        training.watch()
    with suppress(InputError):
        if run := current.run():
            reader.controls(current.study(run))
    # Kept out of the address, so that no link can make this choice for its reader.
    st.toggle(
        "Online map", key="tiles", help="Fetches streets from OpenStreetMap, which sees where you look."
    )
    if st.button("Glossary", type="tertiary", icon=":material/menu_book:"):
        glossary.show()
