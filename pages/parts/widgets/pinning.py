"""The button in every panel's menu that pins it to the story."""

from collections.abc import Callable

import streamlit as st

from gwlcore.errors import InputError
from gwlcore.report import pins
from gwlcore.report.step import View
from gwlcore.views.about import About
from pages.parts.frame import current
from pages.parts.frame.access import view_only
from pages.parts.widgets import words


def button(title: str, context: str, key: str, shown: View | Callable[[], View], about: About) -> None:
    if view_only() or st.session_state.get("last page") == "present":
        return
    if not st.button("Pin to the story", key=f"pin {key}", type="tertiary", icon=":material/keep:"):
        return
    if not (run := current.run()):
        return
    try:
        pins.pin(run, about.titled(title), context, shown() if callable(shown) else shown, about.sentence())
    except (InputError, OSError) as error:
        st.toast(words.plain(f"Not pinned. {error}"))
    else:
        st.toast("Pinned. Give it a caption and its place on the Present page.")
