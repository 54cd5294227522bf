"""Where a result may be written: never over what it was made from."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from gwlcore.errors import InputError

STUDY_FILE = re.compile(
    r"(?:levels|wells|drivers|forecast|pumps|pumping|supply|zones)\.(?:csv|xlsx|parquet|gpkg|geojson|shp)"
    r"|study\.toml|(?:imports|history)\.json"
)
RUN_MARK = "manifest.json"


def check_outputs(outputs: Iterable[Path | str | None], inputs: Iterable[Path | str | None] = ()) -> None:
    """Refuse an output that is an input, another output, a table of a study, or a file of a run.

    Call it before any work is done. None stands for an option that was not given.
    """
    taken = [(Path(path), "is also read by this command") for path in inputs if path]
    for out in (Path(path) for path in outputs if path):
        reasons = [reason for other, reason in taken if _same(out, other)]
        if reason := next(iter(reasons), None) or _kept_by_us(out.resolve()):
            raise InputError(f"{out} {reason}, so nothing was written. Choose another name.")
        taken.append((out, "is given for two results"))


def _same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    # Windows and macOS take names that differ only in case for one file.
    return str(one.resolve()).casefold() == str(other.resolve()).casefold()


def _kept_by_us(path: Path) -> str | None:
    beside = [other.name.lower() for other in path.parent.glob("[lL]*")]
    is_study = any(name.startswith("levels.") and STUDY_FILE.fullmatch(name) for name in beside)
    if is_study and STUDY_FILE.fullmatch(path.name.lower()):
        return "is the name of a table of the study in that folder"
    for folder in path.parents:
        # A run keeps its files in folders, and as JSON. An export may lie beside them.
        own = folder != path.parent or path.suffix.lower() == ".json"
        if own and (folder / RUN_MARK).is_file() and (folder / "study").is_dir():
            return f"lies among the files of the run {folder.name}"
    return None
