"""Text on a page. Streamlit reads most strings as Markdown; these functions show them as typed."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

from gwlcore.errors import InputError


def plain(text: object) -> str:
    """For a user's text inside anything that takes Markdown: labels, captions, alerts, tabs, pills."""
    # Backslashes do not stop emoji codes, links and typographic arrows; an unseen word joiner does.
    joined = re.sub(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", "\u2060", str(text))
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", joined)


def of_error(error: InputError) -> str:
    """The message, with an option named as a page labels its control: “Test from”."""
    return error.worded(lambda option: f"“{option.replace('_', ' ').capitalize()}”")


def headline(finding: str, context: str = "") -> None:
    """The page's title, which states what it found, and one quiet line on where that comes from."""
    st.html(f'<div class="gwl-headline"><h1>{_title(finding)}</h1><p>{escape(context)}</p></div>')


def heading(title: str, context: str = "") -> None:
    st.html(f'<div class="gwl-heading"><h2>{_title(title)}</h2><p>{escape(context)}</p></div>')


def _title(text: str) -> str:
    """HTML in which no line ends between a number and its unit."""
    amount = r"[\d.,]*\d (?:[ck]?m[²³]?|ft)(?!\w)"
    return re.sub(amount, r'<span class="gwl-unit">\g<0></span>', escape(text))


def note(text: str, more: str = "") -> None:
    """One line of small print. `more` opens beneath it on a click."""
    if more:
        st.html(f'<details class="gwl-note"><summary>{escape(text)}</summary><p>{escape(more)}</p></details>')
    elif text:
        st.html(f'<p class="gwl-note">{escape(text)}</p>')


def explanation(text: str) -> None:
    """What a panel rests on and how to read it, in the panel's menu."""
    st.html(f'<p class="gwl-note gwl-explanation">{escape(text)}</p>')


def notice(text: str) -> None:
    """Something the reader should not miss: an empty state, a limit, a refusal."""
    st.html(f'<p class="gwl-notice" role="status">{escape(text)}</p>')


def numbers(items: Sequence[tuple[str, ...]]) -> None:
    """A row of headline figures: (value, what it is), or (value, what it is, a colour to mark it with)."""
    cells = []
    for value, label, *colour in items:
        mark = f' style="border-color:{escape(colour[0])}"' if colour else ""
        cells.append(f"<div{mark}><b>{escape(value)}</b><span>{escape(label)}</span></div>")
    st.html(f'<div class="gwl-numbers">{"".join(cells)}</div>')
