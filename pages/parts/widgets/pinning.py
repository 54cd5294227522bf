"""The button in every panel's menu that pins it to the story."""

import streamlit as st

from gwlcore.errors import InputError
from gwlcore.report import pins
from gwlcore.report.step import View
from pages.parts.frame import current, view
from pages.parts.frame.access import view_only
from pages.parts.widgets import words


def button(title: str, context: str, key: str, shown: View) -> None:
    if view_only() or st.session_state.get("last page") == "present":
        return
    if not st.button("Pin to the story", key=f"pin {key}", type="tertiary", icon=":material/keep:"):
        return
    if not (run := current.run()):
        return
    try:
        pins.pin(run, title, context, shown, _source())
    except (InputError, OSError) as error:
        st.toast(words.plain(f"Not pinned. {error}"))
    else:
        st.toast("Pinned. Give it a caption and its place on the Present page.")


def _source() -> str:
    """A panel says little without its page's headline and choices."""
    chosen = [f"{name.capitalize()}: {value}." for name in ("model", "weather") if (value := view.get(name))]
    page = (st.session_state.get("last page") or "network").capitalize()
    return " ".join([f"From the {page} page: {st.session_state.get('headline', '')}", *chosen])
