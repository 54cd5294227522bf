"""The state of the view. It lives in the address bar, so that a link or a reload brings it back."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

SHARED = ("run", "well", "model", "lead", "weather", "future", "rain", "levels", "unit")
"""These follow the user from page to page."""


def get(name: str) -> str | None:
    return st.query_params.get(name)


def put(name: str, value: object) -> None:
    """Set one part of the view; None removes it."""
    text = None if value is None else str(value)
    if text is None:
        st.query_params.pop(name, None)
    elif text != get(name):
        st.query_params[name] = text
    if name in SHARED:
        st.session_state.setdefault("shared view", {})[name] = text


def current() -> dict[str, str]:
    """The whole view, as `st.page_link` and `st.switch_page` take it."""
    return st.query_params.to_dict()


def carry_over(page: str) -> None:
    """Streamlit empties the address on a change of page. Put back the shared part, and this page's own."""
    arrived = st.session_state.get("last page") != page
    st.session_state["last page"] = page
    run, own = st.session_state.get("own views", {}).get(page, (None, {}))
    before = st.session_state.get("shared view", {})
    for name in SHARED:
        put(name, get(name) or (before.get(name) if arrived else None))
    # A link that sets any of the page's own controls means the others to be at their defaults.
    if arrived and own and run == get("run") and not _own():
        st.query_params.update(own)


def remember() -> None:
    """Keep this page's own controls, for when the reader comes back to it."""
    st.session_state.setdefault("own views", {})[st.session_state.get("last page")] = (get("run"), _own())


def _own() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params if name not in SHARED}


def choice(
    widget: Callable[..., Any],
    label: str,
    options: Sequence[Any],
    name: str,
    default: Any = None,
    **extra: Any,
) -> Any:
    """A selectbox, radio, segmented control or select slider. The default is the first option."""
    by_text = {str(option): option for option in options}
    value = by_text.get(get(name), options[0] if default is None else default)  # type: ignore[arg-type]
    if widget is st.segmented_control:
        extra |= {"required": True, "default": value}
    else:
        extra |= {"value": value} if widget is st.select_slider else {"index": options.index(value)}
    _show(widget, label, name, value, options=options, **extra)
    return value


def number(
    widget: Callable[..., Any], label: str, low: float, high: float, name: str, default: float, **extra: Any
) -> Any:
    """A slider or number input, whose value has the type of `default`."""
    try:
        value = type(default)(get(name))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        value = default
    value = value if low <= value <= high else default
    _show(widget, label, name, value, value=value, min_value=low, max_value=high, **extra)
    return value


def switch(label: str, name: str, default: bool = False, **extra: Any) -> bool:
    value = {"True": True, "False": False}.get(get(name) or "", default)
    _show(st.toggle, label, name, value, value=value, **extra)
    return value


def several(label: str, options: Sequence[str], name: str, **extra: Any) -> list[str]:
    """A multiselect, empty at first."""
    key, values = f"view {name}", [value for value in st.query_params.get_all(name) if value in options]
    if st.session_state.get(key) != values:
        st.session_state[key] = values
    store = lambda: st.query_params.update({name: st.session_state[key]})  # noqa: E731
    st.multiselect(label, options, values, key=key, on_change=store, **extra)
    return values


def _show(widget: Callable[..., Any], label: str, name: str, wanted: Any, **extra: Any) -> None:
    """Callers also pass `wanted` as the default, which the browser falls back on after an interrupted run."""
    key = extra.pop("key", f"view {name}")
    # Setting a value that the widget already has would tug at a slider while it is being moved.
    if st.session_state.get(key, wanted) != wanted:
        st.session_state[key] = wanted
    widget(label, key=key, on_change=lambda: put(name, st.session_state[key]), **extra)
