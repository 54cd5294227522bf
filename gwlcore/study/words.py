"""Counts and lists within a sentence."""

from __future__ import annotations

from collections.abc import Sequence

NAMED = 8


def named(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - NAMED:,} more" if len(ids) > NAMED else ""
    return ", ".join(list(ids[:NAMED])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
