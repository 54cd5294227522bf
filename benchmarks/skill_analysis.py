"""The skill analysis on simulated networks: its speed, and how often it reports a driver or a win that is not there."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import wilcoxon
from sklearn.neighbors import KernelDensity

from gwlcore.evaluation.association import associations
from gwlcore.evaluation.density import Density
from gwlcore.evaluation.features import hydrograph_features
from gwlcore.study.timeline import Timeline
from tests.evaluation.shared_weather import duel_of, two_models

NATIONAL_WELLS, WEEKS, TRIALS = 5288, 1350, 200


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def speed(wells: int) -> dict[str, float]:
    random, timeline = np.random.default_rng(0), Timeline("week", "1995-01-02", WEEKS)
    places = pd.DataFrame(random.normal([10, 51], [2, 1.5], (wells, 2)), columns=["lon", "lat"])
    levels = random.normal(size=(wells, WEEKS))
    levels.cumsum(axis=1, out=levels)
    density, features = Density.of(places), pd.DataFrame(random.normal(size=(wells, 30)))
    density.areas()  # Imports geopandas outside the timing.
    times = {
        "density and areas": seconds(lambda: Density.of(places).areas()),
        "hydrograph features": seconds(lambda: hydrograph_features(levels, timeline)),
        "tests of 30 features": seconds(lambda: associations(features, places["lat"], density.points)),
    }
    if wells <= NATIONAL_WELLS:
        exact = KernelDensity(bandwidth=density.bandwidth_m, rtol=0.01).fit(density.points)
        times["scikit-learn's density"] = seconds(lambda: exact.score_samples(density.points))
    return times


def false_findings(reach: float) -> dict[str, float]:
    """The share of trials with any finding, when skill and 30 features are unrelated maps on a square of 100."""
    random, found = np.random.default_rng(0), []
    for _ in range(TRIALS):
        points = pd.DataFrame(random.uniform(0, 100, (120, 2)))
        maps = pd.DataFrame(
            np.linalg.cholesky(np.exp(-cdist(points, points) / reach)) @ random.normal(size=(120, 31))
        )
        skill = maps.pop(30)
        found.append([associations(maps, skill, known)["significant"].any() for known in (points, None)])
    return dict(zip(("with positions", "without"), np.mean(found, axis=0), strict=True))


def false_wins(months: int, memory: float) -> dict[str, float]:
    """The share of trials in which one of two equally good models wins clearly, and in which a 20% gain is found."""
    random, found = np.random.default_rng(0), []
    for _ in range(2 * TRIALS):
        own, other = two_models(random, 50, months, memory=memory)
        paired = wilcoxon(
            np.sqrt((own**2).mean(axis=1)), np.sqrt((other**2).mean(axis=1)), method="asymptotic"
        )
        found.append(
            [bool(duel_of(own, other).verdict), paired.pvalue < 0.05, duel_of(0.8 * own, other).verdict > 0]
        )
    return dict(
        zip(
            ("false, by stretches", "false, by Wilcoxon", "a 20% gain found"),
            np.mean(found, axis=0),
            strict=True,
        )
    )


if __name__ == "__main__":
    times = pd.DataFrame({wells: speed(wells) for wells in (NATIONAL_WELLS, 10 * NATIONAL_WELLS)})
    print("CPU seconds", times.assign(ratio=times.iloc[:, 1] / times.iloc[:, 0]).round(2), sep="\n")
    rates = pd.DataFrame({f"reach {reach}": false_findings(reach) for reach in (0.01, 20)})
    print("Trials with a false finding", rates, sep="\n")
    wins = {(months, memory): false_wins(months, memory) for months in (24, 48, 96) for memory in (0.5, 0.9)}
    print(
        "Clear wins, by months tested and the errors' monthly autocorrelation", pd.DataFrame(wins), sep="\n"
    )
