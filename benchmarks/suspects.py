"""Faults planted in a network's readings: how many are found, and how many other wells are doubted.

python benchmarks/suspects.py ../shared/data/germany-118 --years 2001 2005
python benchmarks/suspects.py ../shared/basins/plain/study --years 2011 2015 --scale 2

Two fifths of the wells that were read through those years get one fault each, which starts in those years.
Another well counts as doubted if a suspect of any kind touches them, or the two years that a drift lasts.
"""

from __future__ import annotations

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from gwlcore.diagnostics.suspects import doubtful_latest, find_suspects
from gwlcore.study.load import load_study
from gwlcore.study.study import Study

ACCEPTED = {
    "step": ("step", "drift"),
    "drift": ("drift", "step"),
    "spike": ("spike",),
    "stuck": ("stuck", "dry"),
}
NEAR = pd.Timedelta(days=62)


def planted(
    study: Study, wells: np.ndarray, span: range, scale: float, seed: int
) -> tuple[Study, pd.DataFrame]:
    """0.5 m steps, drifts of 1 m over two years and 1 m spikes, times `scale`, and half-year stuck stretches."""
    random, levels, year = np.random.default_rng(seed), study.observed.copy(), study.timeline.per_year
    steps, faults = np.arange(len(study.timeline)), []
    for number, row in enumerate(random.permutation(wells)[: len(wells) * 2 // 5]):
        kind = list(ACCEPTED)[number % len(ACCEPTED)]
        start = random.choice([step for step in span if np.isfinite(levels[row, step])])
        end = start + {"drift": 2 * year, "stuck": year // 2 - 1}.get(kind, 0)
        if kind == "stuck":
            levels[row, start : end + 1] = levels[row, start] + 0 * levels[row, start : end + 1]
        else:
            shapes = {"step": 0.5 * (steps >= start), "spike": steps == start}
            shape = shapes.get(kind, ((steps - start) / (2 * year)).clip(0, 1))
            levels[row] += random.choice([-scale, scale]) * shape
        faults.append((study.wells.index[row], kind, *study.dates[[start, min(end, steps[-1])]]))
    return replace(study, observed=levels), pd.DataFrame(faults, columns=["well_id", "kind", "start", "end"])


def trial(study: Study, years: tuple[int, int], scale: float, seed: int) -> pd.DataFrame:
    """A row per well: its planted `kind` or "other", whether it was `found`, and as that very kind."""
    first, last = np.searchsorted(study.dates.year, [years[0], years[1] + 1])
    until = min(last + 2 * study.timeline.per_year, len(study.timeline))
    wells = np.flatnonzero(np.isfinite(study.observed[:, first:until]).mean(axis=1) > 0.8)
    changed, faults = planted(study, wells, range(first, last), scale, seed)
    found, rows = find_suspects(changed, wells), []
    for fault in faults.itertuples():
        near = found[
            (found["well_id"] == fault.well_id) & _touch(found, fault.start - NEAR, fault.end + NEAR)
        ]
        rows.append(
            (fault.kind, near["kind"].isin(ACCEPTED[fault.kind]).any(), fault.kind in set(near["kind"]))
        )
    doubted = set(found["well_id"][_touch(found, study.dates[first], study.dates[until - 1])])
    rows += [
        ("other", well in doubted, False) for well in study.wells.index[wells].difference(faults["well_id"])
    ]
    return pd.DataFrame(rows, columns=["kind", "found", "named"])


def latest_trial(study: Study, year: int, size: float) -> str:
    """The record is cut at the end of a year, and every fifth well's last reading is mistyped."""
    cut = study.resized(int(np.searchsorted(study.dates.year, year + 1)))
    wells, levels = np.flatnonzero(np.isfinite(cut.observed[:, -1])), cut.observed.copy()
    mistyped, others = wells[::5], np.delete(wells, np.s_[::5])
    levels[mistyped, -1] += size * np.random.default_rng(0).choice([-1, 1], len(mistyped))
    doubted = cut.wells.index.isin(doubtful_latest(replace(cut, observed=levels))["well_id"])
    return (
        f"Latest reading off by {size:g} m: {doubted[mistyped].mean():.0%} doubted, "
        f"and {doubted[others].mean():.1%} of the other wells."
    )


def _touch(found: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> pd.Series:
    return (found["from"] <= end) & (found["to"] >= start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study")
    parser.add_argument("--years", type=int, nargs=2, required=True)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12, 13])
    args = parser.parse_args()
    study, started = load_study(args.study), time.process_time()
    rows = pd.concat([trial(study, args.years, args.scale, seed) for seed in args.seeds])
    print(f"{(time.process_time() - started) / len(args.seeds):.1f} CPU seconds a search")
    print(
        rows.groupby("kind")
        .agg(wells=("found", "size"), found=("found", "mean"), named=("named", "mean"))
        .round(2)
    )
    print(f"Found: {rows[rows['kind'] != 'other']['found'].mean():.0%}")
    print(latest_trial(study, args.years[1], args.scale))


if __name__ == "__main__":
    main()
