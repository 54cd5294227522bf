"""The run's `review` folder: what `gwl check` says of the newest records, which is slow to work out for a nation."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from gwlcore.check import check_study
from gwlcore.files.disk import landing, remove, write_json
from gwlcore.run.folder import Run
from gwlcore.run.storage.checksums import is_sound, seal
from gwlcore.study.cleaning.quality import well_quality
from gwlcore.study.study import Study

QUALITY, SENTENCES = "quality.parquet", "sentences.json"


@dataclass(frozen=True)
class Review:
    quality: pd.DataFrame
    """See `well_quality`."""
    sentences: dict[str, list[str]]

    @classmethod
    def of(cls, study: Study) -> Review:
        return cls(well_quality(study), check_study(study, suspects=False))


def stored_review(run: Run) -> Review:
    """It is stored when it is first asked for, where the run can be written to."""
    version = run.records_version()
    folder = run.folder / "review" / version
    if is_sound(folder):
        return Review(pd.read_parquet(folder / QUALITY), json.loads((folder / SENTENCES).read_bytes()))
    review = Review.of(run.current_study())
    with suppress(OSError):
        if run.records_version() == version and run.stored == run.folder:
            remove(folder.parent)
            with landing(folder) as draft:
                write_json(draft / SENTENCES, review.sentences)
                review.quality.to_parquet(draft / QUALITY)
                seal(draft)
    return review
