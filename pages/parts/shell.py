"""What surrounds every page: the theme, the study's name, the search for a well, and training progress."""

from contextlib import suppress
from html import escape

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from gwlcore.errors import InputError
from gwlcore.paths import ASSETS
from gwlcore.run import jobs
from pages.parts import current, glossary, page, training, view
from pages.parts.access import view_only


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
            from pages.parts import whatif

            whatif.warm_up(run)


def _strip(about_run: bool) -> None:
    """The Data page shows other studies than the open run's, whose name and badge would mislead there."""
    run = current.run() if about_run else None
    badges = {
        "Simulated data": run and run.study.simulated,
        "Still training: figures may change": jobs.is_training(current.folder()),
        "View only": view_only(),
    }
    marks = "".join(f'<span class="gwl-badge">{text}</span>' for text, shown in badges.items() if shown)
    st.html(
        f'<div class="gwl-study"><span>{escape(run.study.title) if run else "GWL Atlas"}</span>{marks}</div>'
    )
    if run:
        st.selectbox(
            "Find a well",
            current.study(run).wells.index.tolist(),
            index=None,
            key="search",
            on_change=_found,
            placeholder="Find a well",
            label_visibility="collapsed",
            icon=":material/search:",
            filter_mode="contains",
            width=210,
        )


def _found() -> None:
    if st.session_state["search"] is not None:
        current.select(st.session_state["search"])
    st.session_state["search"] = None


def _sidebar() -> None:
    with st.container():
        training.watch()
    # Kept out of the address, so that no link can make this choice for its reader.
    st.toggle(
        "Online map", key="tiles", help="Fetches streets from OpenStreetMap, which sees where you look."
    )
    if st.button("Glossary", type="tertiary", icon=":material/menu_book:"):
        glossary.show()
