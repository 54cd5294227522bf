"""The Standardised Groundwater Index of Bloomfield and Marchant (2013).

Within each calendar month, a well's n monthly mean heads are ranked, and the index is the inverse normal of
(rank - 0.5) / n. It has no unit: 0 is the usual level for the month, and below -1 is commonly called drought.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gwlcore.evaluation.status import FEWEST_YEARS
from gwlcore.study.chunks import chunks
from gwlcore.study.study import Study

DROUGHT = -1.0


def monthly_heads(study: Study) -> pd.DataFrame:
    """Wells by months (their first days): the mean of the month's readings, or NaN."""
    months, starts = np.unique(study.dates.to_numpy().astype("datetime64[M]"), return_index=True)
    means = np.empty((len(study.wells), len(months)))
    for wells in chunks(np.arange(len(study.wells)), len(study.timeline)):
        observed = study.observed[wells]
        with np.errstate(invalid="ignore"):
            counts = np.add.reduceat(np.isfinite(observed), starts, axis=1, dtype=int)
            means[wells] = np.add.reduceat(np.nan_to_num(observed), starts, axis=1) / counts
    return pd.DataFrame(means, study.wells.index, pd.DatetimeIndex(months), copy=False)


def standardised_index(heads: pd.DataFrame) -> pd.DataFrame:
    """Of `monthly_heads`. Equal heads share a rank, and a month with under five years has no index."""
    index = np.full(heads.shape, np.nan)
    for month in np.unique(heads.columns.month):
        columns = heads.columns.month == month
        own = heads.loc[:, columns]
        index[:, columns] = _scores(own.rank(axis=1).to_numpy(), own.count(axis=1).to_numpy()[:, None])
    return pd.DataFrame(index, heads.index, heads.columns, copy=False)


def index_of_levels(heads: pd.DataFrame, levels: pd.Series, date: pd.Timestamp) -> pd.Series:
    """The index that each well would have if this were its head in that date's month."""
    earlier = heads.loc[:, (heads.columns.month == date.month) & (heads.columns.year < date.year)].to_numpy()
    level = levels.reindex(heads.index).to_numpy()[:, None]
    rank = 1 + (earlier < level).sum(axis=1) + (earlier == level).sum(axis=1) / 2
    scores = _scores(np.where(np.isnan(level[:, 0]), np.nan, rank), np.isfinite(earlier).sum(axis=1) + 1)
    return pd.Series(scores, heads.index)


def _scores(ranks: np.ndarray, years: np.ndarray) -> np.ndarray:
    return np.where(years >= FEWEST_YEARS, ndtri((ranks - 0.5) / np.maximum(years, 1)), np.nan)
