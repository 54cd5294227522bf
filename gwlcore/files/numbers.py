"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5."""

from __future__ import annotations

import re
from collections.abc import Callable

import pandas as pd

from gwlcore.files.questions import AmbiguousError

_STYLE = r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}}|\d+)(?:{1}\d*)?|{1}\d+)(?:e[+-]?\d+)?"
STYLES = {"point": _STYLE.format(",", r"\."), "comma": _STYLE.format(r"\.", ",")}
"""What a number looks like with each decimal mark. 1.234 and 1,234 fit both."""


def tidy(text: pd.Series, unit: str = "") -> pd.Series:
    """Plain digits and signs, without spaces between thousands or the expected `unit` after them."""
    # Normalising would turn a footnote's mark into a digit: 12.5¹ into 12.51.
    text = text.str.replace(r"(^|[\d.,])[¹²³⁰-⁹₀-₉①-⑳]", r"\1^", regex=True)
    text = text.str.normalize("NFKC").str.lower().str.replace("[−–]", "-", regex=True)
    if unit:
        text = text.str.replace(rf"\s*°?{re.escape(unit)}$", "", regex=True)
    grouped = text.str.fullmatch(r"[+-]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?-?")
    text = text.mask(grouped, text.str.replace("[ '’]", "", regex=True))
    return text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)


def evident_mark(text: pd.Series) -> str | None:
    """The decimal mark that these tidied cells prove, if they prove just one."""
    point, comma = (text.str.fullmatch(style) for style in STYLES.values())
    proven = [mark for mark, only in (("point", point & ~comma), ("comma", comma & ~point)) if only.any()]
    return proven[0] if len(proven) == 1 else None


def parse_numbers(text: pd.Series, settle: Callable[[pd.Series, int], str], typed: bool) -> pd.Series:
    """Tidied cells as floats. `settle(cells like 1.234, count of plain fractions)` gives the decimal mark.

    With `typed`, a cell like 1.234 was stored as a number, so its point is not in doubt.
    """
    point, comma = (text.str.fullmatch(style) for style in STYLES.values())
    either = point & comma & text.str.contains("," if typed else "[.,]")
    as_comma = comma & ~point
    if either.any():
        as_comma |= either & (settle(text[either], int((point ^ comma).sum())) == "comma")
    plain = text.str.replace(",", "").mask(as_comma, text.str.replace(".", "").str.replace(",", "."))
    return plain.where(point | comma).astype(float)


def likely_mark(
    cells: pd.Series, proofs: int, *, source: str, proven: str | None, separator: str, large: bool
) -> str:
    """The decimal mark in cells like 1.234, or else a question. `large` is for volumes and the like."""
    commas = cells.str.contains(",")
    # One typed 12,7 must not turn a column of levels like 12.758 into thousands.
    if proven and (large or (commas != (proven == "comma")).sum() <= proofs):
        return proven
    if not proven and not commas.any() and (not large or separator in (",", "")):
        return "point"
    if not proven and commas.all() and (separator, large) in ((";", False), (",", True)):
        return "point" if large else "comma"
    line = commas.idxmax()
    question = f"Which is the decimal mark in this file? The one in {cells[line]} could group thousands."
    raise AmbiguousError(f"{source}, line {line}", question, "decimal", list(STYLES))
