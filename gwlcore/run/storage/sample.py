"""A sample of a large network's wells, whose backtest is stored a second time.

What is read is checked for damage first, and a national backtest has gigabytes. Pages that describe errors
through time read the sample's few megabytes instead.
"""

from __future__ import annotations

import numpy as np

from gwlcore.models.base import WEATHER_MODES, Weather
from gwlcore.run.storage.results import Results
from gwlcore.run.storage.scores import store_scores
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

SAMPLED_WELLS = 1000
"""More would add little, since wells share their weather."""


def sampled_wells(study: Study, among: np.ndarray | None = None) -> np.ndarray:
    """Sorted rows of modelled wells that were still read in the test period: all, or a fixed sample of them.

    `among` is a mask of the wells to choose from.
    """
    order = np.random.default_rng(0).permutation(study.modelled)
    order = order if among is None else order[among[order]]
    rows = np.empty(0, int)
    for start in range(0, len(order), SAMPLED_WELLS):
        block = order[start : start + SAMPLED_WELLS]
        read = np.isfinite(study.observed[block, study.split.test_from : study.split.test_end]).any(axis=1)
        if len(rows := np.r_[rows, block[read]]) >= SAMPLED_WELLS:
            break
    return np.sort(rows[:SAMPLED_WELLS])


def store_sample(results: Results) -> None:
    """With the `ScoreGrid`, which a small network does not need stored either."""
    study = results.study
    if len(study.modelled) > 2 * SAMPLED_WELLS:
        store_scores(results)
        rows = sampled_wells(study)
        results.write_array("sample-wells", rows)
        for weather in {results.stored_as(weather) for weather in WEATHER_MODES}:
            results.write_array(
                f"sample-{weather}", results.array(f"change-{weather}")[rows, study.split.test]
            )


def tested_changes(results: Results, weather: Weather, wells: np.ndarray, lead: int) -> np.ndarray:
    """(wells, test origins): each forecast's change from the level at its origin."""
    weather = results.stored_as(weather)
    if not len(wells):
        return np.empty((0, len(results.study.split.origins[results.study.split.test])), np.float32)
    if results.has("sample-wells") and np.isin(wells, rows := results.array("sample-wells")).all():
        return results.array(f"sample-{weather}")[rows.searchsorted(wells), :, lead - 1]
    blocks = chunks(wells, len(results.study.split.origins) * lead)
    return np.concatenate(
        [results.rows(f"change-{weather}", part)[:, results.study.split.test, lead - 1] for part in blocks]
    )
