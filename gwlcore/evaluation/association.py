"""Which properties of wells go with their skill, and whether that could be chance.

Many properties are tried, and neighbouring wells resemble each other in most of them. Both make
chance look like a finding, so the tests here allow for both.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import fdtrc, ndtri, stdtr

FEWEST_WELLS = 8
FEWEST_IN_CATEGORY = 3
MOST_CATEGORIES = 20
SIGNIFICANCE = 0.05
CONFIDENCE = 0.9
RESAMPLES = 1000
SAMPLED_WELLS = 800
RESAMPLED_GROUPS = 1000
MOST_TESTED = 6000
"""A larger network is tested on a sample of this many wells, which gives a correlation to within 0.02."""
DISTANCE_QUANTILES = (0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.4, 0.6, 0.8)
SAME_FINDING = 0.7
"""Two features whose ranks correlate by more than this tell one story."""

COLUMNS = [
    *("feature", "kind", "wells", "independent_wells", "strength", "p", "p_adjusted", "significant"),
    *("spearman", "spearman_low", "spearman_high", "pearson", "pearson_low", "pearson_high"),
    "pearson_p_adjusted",
]


def associations(
    features: pd.DataFrame, skill: pd.Series, points: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row of `COLUMNS` for each feature that can be tested against `skill`.

    The significant come first, by strength, and the rest follow by their p-value.
    All three are indexed by well; `points` holds eastings and northings. Numeric features get
    Spearman's and Pearson's correlation with 90% intervals. Others are categories, whose `strength`
    is the correlation ratio of the skill's ranks.
    """
    skill = skill[np.isfinite(skill)].astype(float)
    skill = skill.sample(MOST_TESTED, random_state=0) if len(skill) > MOST_TESTED else skill
    features = features.reindex(skill.index).replace([np.inf, -np.inf], np.nan)
    rings, rows, ranks = _Rings(points, skill), [], skill.rank()
    for name, column in features.items():
        values = column if is_quantity(column) else categories(column)
        known = values.notna()
        if known.sum() >= FEWEST_WELLS and values.nunique() > 1 and skill[known].nunique() > 1:
            test = _spearman if is_quantity(column) else _correlation_ratio
            found = test(values, ranks if known.all() else skill.where(known).rank(), rings)
            rows.append({"feature": name, "wells": known.sum(), **found})
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[3:], float))
    if len(numeric := table[table["kind"] == "quantity"]):
        table.update(_pearson(features[numeric["feature"]], skill, numeric))
    table["p_adjusted"] = adjusted(table["p"].to_numpy())
    table["significant"] = table["p_adjusted"] < SIGNIFICANCE
    order = np.lexsort((table["p"], -table["strength"] * table["significant"]))
    return table.iloc[order].reset_index(drop=True)


def strongest(table: pd.DataFrame, features: pd.DataFrame, count: int = 3) -> pd.DataFrame:
    """The first clear rows of `associations`, without those that repeat an earlier one."""
    chosen, ranks = list[int](), list[pd.Series]()
    for row, name in enumerate(table.loc[table["significant"], "feature"]):
        if len(chosen) == count:
            break
        if is_quantity(features[name]):
            own = features[name].rank()
            with np.errstate(invalid="ignore", divide="ignore"):
                if any(abs(own.corr(other, min_periods=FEWEST_WELLS)) > SAME_FINDING for other in ranks):
                    continue
            ranks.append(own)
        chosen.append(row)
    return table.iloc[chosen]


def apart(features: pd.DataFrame, chosen: pd.Series, points: pd.DataFrame | None = None) -> str | None:
    """The quantity that most clearly sets the `chosen` wells apart from the others, if any does.

    A correlation over all wells misses a few that fail for a reason of their own.
    """
    chosen = chosen.sample(min(len(chosen), MOST_TESTED), random_state=0)
    marks, p = chosen.astype(float), {}
    rings = _Rings(points, marks)
    for name, values in features.select_dtypes("number").reindex(chosen.index).items():
        known = values.notna()
        few = (
            min(known[chosen].sum(), known[~chosen].sum()) < FEWEST_IN_CATEGORY or known.sum() < FEWEST_WELLS
        )
        if not few and values.nunique() > 1:
            p[str(name)] = _spearman(values, marks.where(known), rings)["p"]
    tested = pd.Series(p, dtype=float)
    return str(tested.idxmin()) if (adjusted(tested.to_numpy()) < SIGNIFICANCE).any() else None


def is_quantity(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu"


def categories(column: pd.Series) -> pd.Series:
    """The column as text, without the blank and the rare categories, which no test could judge."""
    labels = column.astype("str").replace("", np.nan)
    counts = labels.value_counts().iloc[:MOST_CATEGORIES]
    return labels.where(labels.isin(counts.index[counts >= FEWEST_IN_CATEGORY]))


def thirds(values: pd.Series) -> pd.Series:
    """1 for the lowest third of the values, and 3 for the highest. Equal values stay together."""
    return np.ceil((values.rank() - 0.5) / values.count() * 3)


def skill_by_group(feature: pd.Series, skill: pd.Series) -> pd.DataFrame:
    """`group, wells, median, low, high` (the quartiles of skill) by category, or by third of a quantity."""
    skill = skill.dropna()
    values = feature.reindex(skill.index)
    groups = skill.groupby(thirds(values) if is_quantity(values) else categories(values))
    quartiles = {name: groups.quantile(q) for name, q in (("median", 0.5), ("low", 0.25), ("high", 0.75))}
    table = pd.DataFrame({"wells": groups.size(), **quartiles})
    if is_quantity(values):
        table = table.rename({1: "lowest third", 2: "middle third", 3: "highest third"})
    return table.rename_axis("group").reset_index()


def adjusted(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's p-values: of the findings below 0.05, about one in twenty at most is false."""
    # As scipy.stats.false_discovery_control, whose import would take a quarter of the page's time.
    order = np.argsort(-p)
    bounds = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return bounds[np.argsort(order)]


class _Rings:
    """Pairs of wells by their distance apart, to count independent wells, as in Clifford's modified t-test."""

    def __init__(self, points: pd.DataFrame | None, skill: pd.Series) -> None:
        places = np.empty((0, 2)) if points is None else points.reindex(skill.index).to_numpy(float)
        located = np.flatnonzero(np.isfinite(places).all(axis=1))
        self.rows = np.random.default_rng(0).permutation(located)[:SAMPLED_WELLS]
        self.rings = np.zeros((0, len(self.rows), len(self.rows)), np.float32)
        if len(self.rows) >= FEWEST_WELLS:
            position = places[self.rows] @ [1, 1j]
            distance = np.abs(position[:, None] - position)
            ring = np.searchsorted(np.quantile(distance[:200], DISTANCE_QUANTILES), distance)
            np.fill_diagonal(ring, -1)
            self.rings = (ring == np.arange(ring.max() + 1)[:, None, None]).astype(np.float32)
        self.located_share = len(located) / max(len(skill), 1)

    def independent(self, columns: np.ndarray, skill: np.ndarray) -> float:
        """How many unrelated wells would give a correlation as much room for chance as these do."""
        known = np.isfinite(skill)
        count, inside = known.sum(), known[self.rows]
        if not len(self.rings) or inside.sum() < FEWEST_WELLS:
            return float(count)
        sample = np.column_stack([columns[self.rows], skill[self.rows]])
        sample = np.where(inside[:, None], sample - sample[inside].mean(axis=0), 0)
        stacked = np.column_stack([sample, inside]).astype(np.float32)
        sums = (self.rings @ stacked * stacked).sum(axis=1, dtype=float)
        pairs = np.maximum(sums[:, -1], 1)
        variance = np.maximum((sample**2).sum(axis=0) / inside.sum(), 1e-12)
        own, other = sums[:, :-2].sum(axis=1) / variance[:-1].sum(), sums[:, -2] / variance[-1]
        shared = (own * other / pairs).sum() / pairs.sum() * self.located_share**2
        return float(np.clip(1 + 1 / (1 / (count - 1) + max(shared, 0)), 4, count))


def _spearman(values: pd.Series, skill_ranks: pd.Series, rings: _Rings) -> dict[str, object]:
    ranks = values.rank()
    rho = float(np.clip(ranks.corr(skill_ranks), -1 + 1e-12, 1 - 1e-12))
    count = rings.independent(ranks.to_numpy(float), skill_ranks.to_numpy())
    # Fisher's z varies a little more for ranks than for Pearson's r.
    reach = ndtri(0.5 + CONFIDENCE / 2) * np.sqrt((1 + rho**2 / 2) / (count - 3))
    low, high = np.tanh(np.arctanh(rho) + np.array([-reach, reach]))
    p = _p_of(rho, count)
    found = {"spearman": rho, "spearman_low": low, "spearman_high": high, "strength": abs(rho), "p": p}
    return {"kind": "quantity", "independent_wells": count, **found}


def _p_of(rho: np.ndarray | float, count: np.ndarray | float) -> np.ndarray:
    return 2 * stdtr(count - 2, -np.abs(rho) * np.sqrt((count - 2) / np.maximum(1 - rho**2, 1e-12)))


def _correlation_ratio(labels: pd.Series, skill_ranks: pd.Series, rings: _Rings) -> dict[str, object]:
    """The Kruskal-Wallis test in its F form. `strength` leaves out what so many categories explain by chance."""
    groups, wells = labels.nunique(), labels.count()
    explained = min(skill_ranks.groupby(labels).transform("mean").var() / skill_ranks.var(), 1 - 1e-12)
    count = rings.independent(pd.get_dummies(labels).to_numpy(float), skill_ranks.to_numpy())
    free = max(count - groups, 1)
    p = fdtrc(groups - 1, free, explained / (1 - explained) * free / (groups - 1))
    strength = np.sqrt(max(1 - (1 - explained) * (wells - 1) / (wells - groups), 0))
    return {"kind": "category", "independent_wells": count, "strength": strength, "p": p}


def _pearson(features: pd.DataFrame, skill: pd.Series, tested: pd.DataFrame) -> pd.DataFrame:
    """The mean and interval of resampled correlations, widened for wells that are not independent."""
    x = ((features - features.mean()) / features.std()).to_numpy(float)
    known = np.isfinite(x)
    x, y = np.where(known, x, 0), known * ((skill - skill.mean()) / skill.std()).to_numpy()[:, None]
    random, groups = np.random.default_rng(0), min(len(x), RESAMPLED_GROUPS)
    # Random groups of wells scatter as single wells do, and resampling them costs the same at any size.
    member = random.permutation(len(x)) % groups
    grouping = csr_array((np.ones(len(x)), (member, np.arange(len(x)))))
    # A resample is a count for each group, so one product of matrices serves all the features.
    counts = random.multinomial(groups, np.full(groups, 1 / groups), RESAMPLES).astype(float)
    n, sx, sy, sxx, syy, sxy = (counts @ (grouping @ term) for term in (known, x, y, x * x, y * y, x * y))
    with np.errstate(invalid="ignore", divide="ignore"):
        variances = (sxx - sx**2 / n) * (syy - sy**2 / n)
        r = np.where(variances > 1e-9, (sxy - sx * sy / n) / np.sqrt(variances), np.nan)
    mean, free = np.nanmean(r, axis=0), tested["independent_wells"].to_numpy() - 2
    widening = np.sqrt((tested["wells"].to_numpy(float) - 2) / free)
    ends = np.nanquantile(r, [0.5 - CONFIDENCE / 2, 0.5 + CONFIDENCE / 2], axis=0)
    low, high = np.clip(mean + (ends - mean) * widening, -1, 1)
    z = np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12))
    # Resampling a few wells understates their scatter, so it is never taken as less than a normal sample's.
    error = np.maximum(np.nanstd(z, axis=0) * widening, 1 / np.sqrt(free))
    p = 2 * stdtr(free, -np.abs(np.nanmean(z, axis=0)) / error)
    columns = {"pearson": mean, "pearson_low": low, "pearson_high": high, "pearson_p_adjusted": adjusted(p)}
    return pd.DataFrame(columns, tested.index)
