"""The run's `issues` folder: every outlook as it was issued. It is only ever added to.

The latest issue alone says which records are in force, so nothing counts until it has landed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.disk import landing
from gwlcore.run.storage.checksums import CHECKSUMS, Sealed, seal
from gwlcore.run.storage.layout import ISSUES, RECORDS
from gwlcore.run.storage.results import ROW_GROUP, folder_name

ABOUT = "issue.json"
DOUBTS, DRAWS = "doubts.parquet", "draws.parquet"
DOUBT_COLUMNS = {
    "well_id": "str",
    "date": "datetime64[s]",
    "level_m": "float",
    "used": "bool",
    "reason": "str",
}
DOUBTED, KEPT = "Doubted", "Kept for a new training"
"""Two of the headings of an issue's remarks."""
GRAIN = 2.0**-24
"""What bands and chances are stored to: under a ten-millionth."""
Reason = Literal["training", "update", "correction", "withdrawal"]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True, repr=False)
class Issue:
    """One issued outlook. It prints as what it added, changed and doubted."""

    number: int
    """From 1, which is the first training."""
    issued: str
    """The date of the latest reading."""
    reason: Reason
    made: str = field(default_factory=_now)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """Sentences by heading."""
    models: dict[str, int] = field(default_factory=dict)
    """The models that it has an outlook of, each with the fingerprint of its fit."""
    records: list[int] = field(default_factory=list)
    """The issues, up to this one, that changed the records since the training."""
    withdrawals: list[int] = field(default_factory=list)
    """The issues that stood withdrawn once this one was made."""
    withdraws: int | None = None
    withdrawn: bool = False
    """Whether a later issue has withdrawn it."""

    def __repr__(self) -> str:
        lines = [f"Issue {self.number}: the outlook as of {self.issued}."]
        for heading, sentences in self.remarks.items():
            lines += [heading, *(f"  {sentence}" for sentence in sentences)]
        return "\n".join(lines)

    def summary(self) -> str:
        """The first thing that it did of each kind."""
        kinds = ("Withdrawn", "Added", "Changed", "Deleted")
        return " ".join(f"{kind}: {self.remarks[kind][0]}" for kind in kinds if kind in self.remarks)

    def folder(self, run: Path) -> Path:
        return run / ISSUES / f"{self.number:04d}_{self.issued}"

    def path(self, run: Path, name: str) -> Path:
        """One of its files, checked for damage."""
        return _sealed(self.folder(run)).path(name)

    def outlook_path(self, run: Path, model: str) -> Path:
        return self.path(run, outlook_file(model))


def outlook_file(model: str) -> str:
    return f"outlook-{folder_name(model)}.parquet"


def store_compact(table: pd.DataFrame, path: Path) -> None:
    """Digits that mean nothing would be half of an outlook's size. Central levels and thresholds keep theirs."""
    numbers = list(table.select_dtypes("float64"))
    rounded = {
        name: (table[name] / GRAIN).round() * GRAIN for name in numbers if not name.endswith("level_m")
    }
    encodings = {
        "use_byte_stream_split": list(rounded),
        "use_dictionary": [name for name in table if name not in rounded],
    }
    table.assign(**rounded).to_parquet(
        path, index=False, compression="zstd", row_group_size=ROW_GROUP, **encodings
    )


def read_issues(run: Path) -> list[Issue]:
    """Oldest first."""
    issues = [_read(folder) for folder in _folders(run)]
    return [replace(issue, withdrawn=issue.number in issues[-1].withdrawals) for issue in issues]


def latest_issue(run: Path) -> Issue | None:
    return next(map(_read, _folders(run)[-1:]), None)


def next_number(run: Path) -> int:
    """Above every number in use, whichever folders someone has deleted."""
    return 1 + max(map(_number, [*run.glob(f"{ISSUES}/[0-9]*"), *run.glob(f"{RECORDS}/[0-9]*")]), default=0)


@contextmanager
def new_issue(run: Path, issue: Issue) -> Iterator[Path]:
    """An empty folder for the issue's tables. The issue counts only if the block succeeds."""
    with landing(issue.folder(run)) as draft:
        draft.mkdir()
        yield draft
        about = {name: value for name, value in asdict(issue).items() if name != "withdrawn"}
        (draft / ABOUT).write_text(json.dumps(about, indent=2), encoding="utf-8")
        seal(draft)


def _folders(run: Path) -> list[Path]:
    return sorted((path.parent for path in run.glob(f"{ISSUES}/[0-9]*/{CHECKSUMS}")), key=_number)


def _number(folder: Path) -> int:
    return int(re.split(r"\D", folder.name)[0])


def _read(folder: Path) -> Issue:
    issue = Issue(**json.loads(_sealed(folder).path(ABOUT).read_bytes()))
    if issue.folder(folder.parents[1]) != folder:
        raise InputError(
            f"{folder} holds issue {issue.number} under another name. Rename it back, or move it away."
        )
    return issue


def _sealed(folder: Path) -> Sealed:
    return Sealed(folder, "Delete that issue's folder. If it is the latest, give gwl update its files again.")
