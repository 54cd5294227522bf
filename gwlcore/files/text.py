"""Text files as UTF-8, whatever they were saved in."""

from __future__ import annotations

import chardet

from gwlcore.errors import InputError

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le")
ENCODINGS = (*UNICODE, "cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949")


def as_utf8(data: bytes, name: str, encoding: str | None = None) -> tuple[bytes, list[str]]:
    """The content, and a note if an older encoding was inferred."""
    if data.isascii() and not encoding:
        return data, []
    found = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    try:
        text = data.decode(found or "ascii").removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{name} is not text in {found or 'a known encoding'} ({error}). Save it as CSV in UTF-8, or import it "
            "with the right --encoding."
        ) from error
    note = f"{name} was read as {found}. If names look wrong, save it as UTF-8, or import it with --encoding."
    return text.encode(), [] if encoding or str(found).lower() in UNICODE else [note]
