"""Views pinned from other pages. Each is a file in the run's `story` folder."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.figures.text import date_label
from gwlcore.files.disk import landing
from gwlcore.report.snapshot import decode, encode
from gwlcore.report.step import Panel, Step, View
from gwlcore.run.folder import Run

PREFIX = "pin-"
MOST_ROWS = 100_000


def story_folder(run: Run) -> Path:
    return run.folder / "story"


def pin(run: Run, title: str, context: str, view: View, source: str = "") -> str:
    """Add a view, as it is now, to the end of the story, and return its key.

    `source` says where it comes from, and on which choices it rests.
    """
    if isinstance(view, pd.DataFrame) and len(view) > MOST_ROWS:
        raise InputError(f"A pinned table holds {MOST_ROWS:,} rows at most. Narrow it, or download it.")
    now = datetime.now(UTC)
    key = f"{PREFIX}{now:%Y%m%d-%H%M%S-%f}-{uuid4().hex[:4]}"
    about = {"title": title, "context": context, "date": f"{now:%Y-%m-%d}", "source": source}
    with landing(story_folder(run) / f"{key}.json") as draft:
        draft.write_text(json.dumps(about | {"view": encode(view)}), encoding="utf-8")
    return key


def pin_keys(run: Run) -> list[str]:
    """Oldest first."""
    return sorted(path.stem for path in story_folder(run).glob(f"{PREFIX}*.json"))


def unpin(run: Run, key: str) -> None:
    if key in pin_keys(run):
        (story_folder(run) / f"{key}.json").unlink()


def pinned_step(run: Run, key: str) -> Step:
    path = story_folder(run) / f"{key}.json"
    try:
        stored = json.loads(path.read_bytes())
        view, day = decode(stored["view"]), date_label(pd.Timestamp(stored["date"]))
        if not isinstance(view, View):
            raise TypeError(view)
        note = f"Shown as it was when pinned on {day}. {stored['source']}"
        return Step(str(stored["title"]), str(stored["context"]), [Panel("", view)], note=note)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError):
        raise InputError(f"{path} is damaged. Remove that step from the story, and pin it again.") from None
