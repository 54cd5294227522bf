"""Text files as UTF-8, whatever they were saved in."""

from __future__ import annotations

import re

import chardet

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le")
ENCODINGS = (*UNICODE, "cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949")
CLEAR_LEAD = 1.5
"""How many times likelier an encoding must be than one that spells the file differently."""


def as_utf8(data: bytes, name: str, encoding: str | None = None) -> tuple[bytes, list[str]]:
    """The content, and a note if an older encoding was inferred. A close call is asked."""
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff").encode(), []
        except (LookupError, ValueError) as error:
            raise InputError(f"{name} cannot be read as {encoding} ({error}). Change --encoding.") from error
    if data.isascii():
        return data, []
    ranked = chardet.detect_all(data, True, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    close = [
        f["encoding"] or "ascii" for f in ranked if f["confidence"] * CLEAR_LEAD >= ranked[0]["confidence"]
    ]
    texts = {found: data.decode(found, "replace") for found in close}
    if len(set(texts.values())) > 1:
        spellings = " or ".join(f"{_sample(text)} ({found})" for found, text in texts.items())
        raise AmbiguousError(
            name,
            f"It is not saved as UTF-8. Does it say {spellings}?",
            "encoding",
            close,
        )
    text = texts[close[0]]
    if close[0].lower() in UNICODE:
        return text.encode(), []
    return text.encode(), [
        f"{name} was read as {close[0]}: {_sample(text)}. If that is wrong, save it as UTF-8."
    ]


def _sample(text: str) -> str:
    """The first few words that an encoding could change."""
    words = re.findall(r"[a-zA-Z]{0,12}[^\0-\x7f][^\s,;\"]{0,12}", text[:1_000_000])
    return repr(" ".join(list(dict.fromkeys(words))[:3]))
