"""Views pinned from other pages. Each is a file in the run's `story` folder."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from filelock import FileLock

from gwlcore.errors import InputError
from gwlcore.figures.maps import WellMap
from gwlcore.files.disk import landing
from gwlcore.report.snapshot import decode, encode
from gwlcore.report.step import Panel, Step, View
from gwlcore.run.folder import Run
from gwlcore.views.text import date_label

PREFIX, REMOVED = "pin-", ".removed"
MOST_ROWS = 100_000


def story_folder(run: Run) -> Path:
    return run.folder / "story"


@contextmanager
def changing(run: Run) -> Iterator[None]:
    """One change to the story at a time, whichever tab or program makes it."""
    try:
        story_folder(run).mkdir(exist_ok=True)
        with FileLock(story_folder(run) / ".lock"):
            yield
    except OSError as error:
        raise InputError(f"The story cannot be saved in {run.folder} ({error.strerror}).") from error


def pin(run: Run, title: str, context: str, view: View, source: str = "") -> str:
    """Add a view, as it is now, to the end of the story, and return its key. The same view is pinned once.

    `source` says which wells, dates, model and weather it rests on.
    """
    if isinstance(view, pd.DataFrame) and len(view) > MOST_ROWS:
        raise InputError(f"A pinned table holds {MOST_ROWS:,} rows at most. Narrow it, or download it.")
    content = {"title": title, "context": context, "source": source, "view": encode(view)}
    now = datetime.now(UTC)
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12]
    with changing(run):
        if same := [key for key in pin_keys(run) if key.endswith(digest)]:
            return same[0]
        key = f"{PREFIX}{now:%Y%m%d-%H%M%S-%f}-{digest}"
        with landing(_path(run, key)) as draft:
            draft.write_text(json.dumps(content | {"date": f"{now:%Y-%m-%d}"}), encoding="utf-8")
    return key


def pin_keys(run: Run) -> list[str]:
    """Oldest first."""
    return sorted(path.stem for path in story_folder(run).glob(f"{PREFIX}*.json"))


def unpin(run: Run, key: str) -> None:
    """The file is kept under another name, for `repin`."""
    with changing(run):
        if key in pin_keys(run):
            _path(run, key).replace(_path(run, key).with_suffix(REMOVED))


def repin(run: Run, key: str) -> None:
    with changing(run):
        if key in {path.stem for path in story_folder(run).glob(f"{PREFIX}*{REMOVED}")}:
            _path(run, key).with_suffix(REMOVED).replace(_path(run, key))


def pinned_step(run: Run, key: str) -> Step:
    try:
        stored = json.loads(_path(run, key).read_bytes())
        view, day = decode(stored["view"]), date_label(pd.Timestamp(stored["date"]))
        if not isinstance(view, View):
            raise TypeError(view)
        if isinstance(view, WellMap):
            # A part that is missing would otherwise show only when the map is drawn.
            _ = view.table(), view.legend(), view.bounds, view.outlines()
        note = f"{stored['source']} Shown as it was when pinned on {day}.".strip()
        return Step(str(stored["title"]), str(stored["context"]), [Panel("", view)], note=note)
    except Exception as error:  # Parquet, Shapely and Plotly each fail in their own way.
        raise InputError(
            f"The pinned view {key}.json is damaged. Remove it from the story, and pin it again."
        ) from error


def _path(run: Run, key: str) -> Path:
    return story_folder(run) / f"{key}.json"
