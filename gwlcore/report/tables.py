"""A table as text and as HTML, for the projector and for paper."""

from __future__ import annotations

import re
from html import escape

import numpy as np
import pandas as pd

from gwlcore.views.text import counted, figure, number

PRINTF = re.compile(r"(.*?)%(\+?)(,?)(\.\d+|)([dieEfg])(.*)")
PADDING_LETTERS = 2
WRITTEN = re.compile(r"[<+−-]? ?[\d.,]+ ?%?")


def as_text(column: pd.Series) -> list[str]:
    """Values as the pages write them. Dates go as text, which no time zone can shift."""
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        # Counts and years become floats wherever one is missing.
        counts = not np.nan_to_num(values % 1).any() and not str(column.name).endswith(")")
        return [
            (figure(value) if counts else number(value, "z,.2f")) if np.isfinite(value) else ""
            for value in values
        ]
    return column.astype("str").fillna("").tolist()


def written(column: pd.Series, form: str) -> list[str]:
    """Numbers in a printf format, such as "%.0f%%". As in Streamlit's, "%,d" sets off the thousands."""
    before, sign, grouped, digits, kind, after = PRINTF.fullmatch(form).groups()  # type: ignore[union-attr]
    spec = f"{sign}z{grouped}{'.0f' if kind in 'di' else digits + kind}"
    return [
        f"{before}{number(value, spec)}{after}".replace("%%", "%") if np.isfinite(value) else ""
        for value in column.to_numpy(float, na_value=np.nan)
    ]


def _is_figure(column: pd.Series) -> bool:
    """Numbers, or text that writes them out. These line up on the right."""
    if column.dtype.kind in "fiu":
        return True
    texts = [text for text in as_text(column) if text]
    return bool(texts) and all(WRITTEN.fullmatch(text) for text in texts)


def least_width(rows: pd.DataFrame) -> int:
    """In letters, with every cell wrapped at its spaces: a slide picks the size of type at which that fits."""
    longest = (
        max(map(len, " ".join([str(name), *as_text(column)]).split()), default=0)
        for name, column in rows.items()
    )
    return sum(letters + PADDING_LETTERS for letters in longest)


def table_html(rows: pd.DataFrame, most: int) -> str:
    """At most `most` rows, and a line that says so if there are more."""
    shown = rows.head(most)
    kinds = [' class="figure"' if _is_figure(column) else "" for _, column in shown.items()]

    def line(tag: str, texts: tuple[object, ...]) -> str:
        cells = (
            f"<{tag}{kind}>{escape(str(text) or '–')}</{tag}>"
            for kind, text in zip(kinds, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(
        line("td", texts) for texts in zip(*(as_text(column) for _, column in shown.items()), strict=True)
    )
    more = f'<p class="note">The first {most} of {counted(len(rows), "row")}.</p>' if len(rows) > most else ""
    return f"<table><thead>{line('th', tuple(shown.columns))}</thead><tbody>{body}</tbody></table>{more}"
