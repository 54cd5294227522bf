"""CSV whose text survives a spreadsheet, which runs a cell such as `=1+1`, quoted or not."""

from __future__ import annotations

import pandas as pd

_START = "[-+=@]"
_HARMLESS = r"[-+]?\d*\.?\d*"


def shielded(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each name or cell that a spreadsheet would run."""
    table = table.set_axis(list(_shield(pd.Series(table.columns, dtype="str"))), axis=1)
    for at, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            # Ids repeat, so each distinct one is looked at once.
            codes, distinct = pd.factorize(table.iloc[:, at])
            text = pd.Series(distinct.astype("str"))
            if not (safe := _shield(text)).equals(text):
                table.isetitem(at, safe.array.take(codes, allow_fill=True))
    return table


def unshielded(text: pd.Series) -> pd.Series:
    """Text as it was before `shielded`."""
    return text.str.replace(rf"^'({_START})", r"\1", regex=True)


def csv_encoding(table: pd.DataFrame) -> str:
    """UTF-8, marked unless it is all ASCII: Excel takes an unmarked file for the computer's older encoding."""
    texts = (table.columns, *(cells.unique() for _, cells in table.items() if cells.dtype.kind == "O"))
    return "utf-8" if all(str(word).isascii() for words in texts for word in words) else "utf-8-sig"


def _shield(text: pd.Series) -> pd.Series:
    runs = text.str.match(rf"\s*{_START}") & ~text.str.fullmatch(_HARMLESS)
    return text.mask(runs, "'" + text.str.lstrip())
