"""What `gwl check` says of a run's newest records. It is cached, since it is slow to work out for a nation."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gwlcore.check import check_study
from gwlcore.diagnostics.suspects import quick_suspects
from gwlcore.files.disk import write_json
from gwlcore.run.folder import Run
from gwlcore.run.storage.cache import Cache
from gwlcore.run.storage.diagnostics import SUSPECTS, diagnostics_table, is_stored
from gwlcore.study.cleaning.quality import well_quality
from gwlcore.study.study import Study

QUALITY, SENTENCES = "quality.parquet", "sentences.json"


@dataclass(frozen=True)
class Review:
    quality: pd.DataFrame
    """See `well_quality`."""
    sentences: dict[str, list[str]]

    @classmethod
    def of(cls, study: Study, suspects: pd.DataFrame | None = None) -> Review:
        """Without the `suspects` of a full search, it makes a quick one."""
        found = quick_suspects(study) if suspects is None else suspects[suspects["in_use"]]
        return cls(well_quality(study, found), check_study(study, found, quick=suspects is None))


def stored_review(run: Run) -> Review:
    folder = Cache("review", _write, layout=2).folder(run)
    return Review(pd.read_parquet(folder / QUALITY), json.loads((folder / SENTENCES).read_bytes()))


def _write(run: Run, folder: Path) -> None:
    suspects = diagnostics_table(run, SUSPECTS) if is_stored(run, SUSPECTS) else None
    review = Review.of(run.current_study(), suspects)
    write_json(folder / SENTENCES, review.sentences)
    review.quality.to_parquet(folder / QUALITY)
