"""How far the regional index moves when a network changes, and how often its band holds.

python benchmarks/region.py ../shared
"""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from gwlcore.diagnostics.index import regional_index
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.load import load_study
from gwlcore.study.study import Study

SAMPLES, SAMPLE_WELLS = 20, 20


def change_of_network(study: Study, wells: np.ndarray) -> None:
    """With a common fall of 0.5 m a year, every second well ends halfway, and the others start two years before."""
    year, read = study.timeline.per_year, np.flatnonzero(np.isfinite(study.observed).any(axis=0))
    levels, half = study.observed - 0.5 * np.arange(len(study.timeline)) / year, read[len(read) // 2]
    order = wells[np.nanmean(levels[wells], axis=1).argsort()]
    whole = regional_index(replace(study, observed=levels), wells).change_m[-1]
    for first in (0, 1):
        parted = levels.copy()
        parted[order[first::2], half:], parted[order[1 - first :: 2], : half - 2 * year] = np.nan, np.nan
        index = regional_index(replace(study, observed=parted), wells).change_m[-1]
        print(f"  the change over the record goes from {whole:+.2f} m to {index:+.2f} m")


def coverage(study: Study, wells: np.ndarray) -> float:
    """How often the band from a sample of the wells holds the index of them all."""
    random, whole = (
        np.random.default_rng(5),
        regional_index(study, wells).table().set_index("date")["change_m"],
    )
    held = []
    for _ in range(SAMPLES):
        sample = np.sort(random.choice(wells, max(SAMPLE_WELLS, len(wells) // 8), replace=False))
        table = regional_index(study, sample).table().set_index("date")
        truth = (whole - whole[table.index[0]])[table.index[1:]]
        held.append(truth.between(table["change_low_m"][1:], table["change_high_m"][1:]).mean())
    return float(np.mean(held))


def main(shared: Path) -> None:
    plain, china = load_study(shared / "basins/plain/study"), load_study(shared / "data/north-china")
    print("plain, deep, with a change of network:")
    change_of_network(plain, np.flatnonzero(aquifer_of(plain) == "deep"))
    years = regional_index(china, np.flatnonzero(aquifer_of(china) == "confined")).yearly().set_index("year")
    print("north-china, confined:", years.loc[[2016, 2017, 2018, 2019, 2023]].round(1).iloc[:, :4], sep="\n")
    for name, study in (("plain", plain), ("north-china", china)):
        for aquifer in np.unique(aquifer_of(study)):
            held = coverage(study, np.flatnonzero(aquifer_of(study) == aquifer))
            print(
                f"{name}, {aquifer}: the 90% band of a sample holds the whole network's index {held:.0%} of the time"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
