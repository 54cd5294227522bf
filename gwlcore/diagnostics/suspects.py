"""Readings to doubt, the most doubtful first. It needs no trained model, and it changes nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.diagnostics.faults import DRIFT, SPIKE, STEP, find_faults
from gwlcore.diagnostics.residuals import WELLS_FOR_CORES, Residuals, residuals
from gwlcore.models.features import fit_harmonics, harmonics
from gwlcore.parallel import parallel_map, threaded
from gwlcore.study.chunks import chunks
from gwlcore.study.cleaning import listing
from gwlcore.study.cleaning.flat import flat_stretches
from gwlcore.study.study import Study
from gwlcore.study.timeline import Timeline
from gwlcore.study.words import NAMED, counted

STUCK, DRY, LATEST = "stuck", "dry", "latest"
KINDS = {
    STEP: "Step",
    DRIFT: "Drift",
    SPIKE: "Spike",
    STUCK: "Stuck",
    DRY: "Dry",
    LATEST: "Latest reading",
}
COLUMNS = {
    "well_id": "str",
    "from": "datetime64[s]",
    "to": "datetime64[s]",
    "kind": "str",
    "size_m": float,
    "score": float,
    "neighbours": int,
    "in_use": bool,
}
LATEST_SCORE = 1.6
"""The latest change is doubted at this many times the largest 1% of the well's changes over as long a time."""
LATEST_SMALLEST_M = 0.3
LATEST_SCREEN = 3.5
"""In a large network, only a change of this many times the well's mean one is looked into at an update."""
HIGHEST_SCORE = 99.0
MOST_CHECKED, SAMPLE_CHECKED = 1500, 25
"""A check must be quick, so past the first number of wells it searches only the second."""
Row = dict[str, Any]


def find_suspects(study: Study, wells: np.ndarray | None = None) -> pd.DataFrame:
    """A row for each doubtful stretch at these rows of the study, by default at all.

    `size_m` is the error, so the level less it is the repair; for a flat stretch, it is how far the well
    usually moves in that time. `score` says how far out of the ordinary it is. `in_use` is False for a
    reading that cleaning has set aside already.
    """
    wells = np.arange(len(study.wells)) if wells is None else wells
    return _table(study, [*_flat(study, wells), *_cleaned(study, wells), *_searched(study, wells)])


def doubtful_latest(study: Study) -> pd.DataFrame:
    """The rows of `find_suspects` about latest readings in use, with their `level_m` and `expected_m`."""
    every = np.arange(len(study.wells))
    screen = LATEST_SCREEN * (len(every) > MOST_CHECKED)
    blocks = chunks(every, len(study.timeline))
    jumped = threaded(lambda part: _jumped(_anomalies(study.observed[part], study.timeline), screen), blocks)
    rows = []
    for block in residuals(study, every[np.concatenate(list(jumped))]):
        anomalies = _anomalies(study.observed[block.wells], study.timeline)
        rows += [row for place, own in enumerate(anomalies) for row in _latest(block, place, own)]
    table = _table(study, rows)
    at = study.wells.index.get_indexer(table["well_id"])
    level = study.observed[at, study.latest[at]]
    return table.assign(level_m=level, expected_m=level - table["size_m"])


def quick_suspects(study: Study) -> pd.DataFrame:
    """As `find_suspects`, but in a large network only the jumpiest wells are searched for steps, drifts and spikes."""
    every = np.arange(len(study.wells))
    searched = every if len(every) <= MOST_CHECKED else _most_jumpy(study)
    return _table(study, [*_flat(study, every), *_searched(study, searched)])


def suspect_sentences(study: Study, table: pd.DataFrame, quick: bool) -> list[str]:
    """The most doubtful stretches, and a count of the others. `quick` says that they are `quick_suspects`."""
    lines = [f"{row['well_id']}, {_dates(row)}: {row['evidence']}" for _, row in table.head(NAMED).iterrows()]
    if len(rest := table.iloc[NAMED:]):
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in rest["kind"].value_counts().items())
        lines.append(
            f"{len(rest):,} more, at {counted(rest['well_id'].nunique(), 'well')} ({kinds}). "
            "After training, gwl export RUN suspects lists them all."
        )
    if quick and len(study.wells) > MOST_CHECKED:
        lines.append(
            f"For steps, drifts and spikes, only the {SAMPLE_CHECKED} wells with the most unusual jumps were "
            "searched. Training searches them all."
        )
    return lines


def evidence(row: Any, size: str) -> str:
    """Why a row is doubted. `size` is the absolute `size_m`, written out with its unit."""
    up, kind = row["size_m"] > 0, row["kind"]
    if kind in (STUCK, DRY):
        where = ", at the well's lowest level" if kind == DRY else ""
        cause = "has it run dry, or fallen below the sensor?" if kind == DRY else "a stuck logger?"
        usually = f", though it usually moves {size} in that time" if row["size_m"] else ""
        return f"The reading does not change{where}{usually}: {cause}"
    if not row["in_use"]:
        return f"A reading {size} {'above' if up else 'below'} those around it, which cleaning has set aside."
    what = {
        STEP: f"A step {'up' if up else 'down'} of {size} that lasts",
        DRIFT: f"A drift {'up' if up else 'down'} of {size}",
        SPIKE: f"One reading {size} {'above' if up else 'below'} those around it",
        LATEST: f"The latest reading is {size} {'higher' if up else 'lower'} than expected",
    }
    causes = {
        STEP: "a new sensor or reference point?",
        DRIFT: "a drifting sensor, or a change close by?",
        SPIKE: "a misreading, or a brief real event?",
        LATEST: "a typing error?",
    }
    count = row["neighbours"]
    others = f", not shared by {counted(count, 'well')} nearby" if count else ""
    return f"{what[kind]}{others}: {causes[kind]}"


def _dates(row: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{row[end]:%Y-%m-%d}" for end in ("from", "to")))


def _table(study: Study, rows: list[Row]) -> pd.DataFrame:
    """From rows that hold a well's `row` and the steps `from` and `to`."""
    table = pd.DataFrame(rows, columns=["row", *COLUMNS])
    table["well_id"] = study.wells.index[table["row"].to_numpy(int)]
    for end in ("from", "to"):
        table[end] = study.dates[table[end].to_numpy(int)]
    table = table[list(COLUMNS)].fillna({"neighbours": 0, "in_use": True}).astype(COLUMNS)
    table = table.assign(
        size_m=table["size_m"].round(3), score=table["score"].clip(upper=HIGHEST_SCORE).round(1)
    )
    table["evidence"] = [evidence(row, f"{abs(row['size_m']):.2f} m") for row in table.to_dict("records")]
    order = ["in_use", "score", "well_id", "from"]
    return table.sort_values(order, ascending=[False, False, True, True], ignore_index=True)


def _flat(study: Study, wells: np.ndarray) -> Iterator[Row]:
    blocks = chunks(wells, len(study.timeline))
    found = threaded(lambda part: flat_stretches(study.observed[part], study.timeline), blocks)
    for part, stretches in zip(blocks, found, strict=True):
        for flat in stretches.itertuples():
            series, span = pd.Series(study.observed[part[flat.row]]), flat.last - flat.first + 1
            others = series.mask(series.index.isin(range(flat.first, flat.last + 1))).rolling(span, 2)
            ranges = (others.max() - others.min()).dropna()
            yield {
                "row": part[flat.row],
                "from": flat.first,
                "to": flat.last,
                "kind": DRY if flat.dry else STUCK,
                "size_m": ranges.median() if len(ranges) else 0,
                # The deviation of a normal error that is about as unlikely.
                "score": np.sqrt(-2 * np.log(max(flat.chance, 1e-300))),
            }


def _cleaned(study: Study, wells: np.ndarray) -> Iterator[Row]:
    """The jumps that cleaning dropped."""
    dropped = study.dropped[study.dropped["reason"].isin([listing.SPIKE, listing.UNCONFIRMED])]
    rows = study.wells.index.get_indexer(dropped["id"])
    steps = study.timeline.locate(dropped["date"].to_numpy())
    asked = np.isin(rows, wells) & (study.latest[rows] >= 0)
    values = pd.to_numeric(dropped["value"], errors="coerce").to_numpy()
    steps = steps.clip(0, len(study.timeline) - 1)
    for row, step, value in zip(rows[asked], steps[asked], values[asked], strict=True):
        read = np.flatnonzero(np.isfinite(levels := study.observed[row]))
        size, kind = value - np.interp(step, read, levels[read]), LATEST if step > read[-1] else SPIKE
        usual = max(np.abs(np.diff(levels[read])).max(initial=0), 0.01)
        found = {"row": row, "from": step, "to": step, "kind": kind, "size_m": size}
        yield found | {"score": abs(size) / usual, "in_use": False}


def _searched(study: Study, wells: np.ndarray) -> Iterator[Row]:
    tasks = ((block, study.observed[block.wells], study.timeline) for block in residuals(study, wells))
    for rows in parallel_map(_faults, tasks, cores=len(wells) > WELLS_FOR_CORES):
        yield from rows


def _faults(block: Residuals, observed: np.ndarray, timeline: Timeline) -> list[Row]:
    anomalies, rows = _anomalies(observed, timeline), []
    for place, jumped in enumerate(_jumped(anomalies)):
        latest = list(_latest(block, place, anomalies[place])) if jumped else []
        rows += latest
        steps = np.flatnonzero(np.isfinite(block.left[place]))[: -1 if latest else None]
        series = (observed[place, steps], block.own[place, steps], block.left[place, steps])
        for fault in find_faults(steps / timeline.per_year, *series):
            # A step is one moment, though it shifts all that follows.
            last = fault.last if fault.kind == DRIFT else fault.first
            found = {
                "from": steps[fault.first],
                "to": steps[last],
                "kind": fault.kind,
                "size_m": fault.size_m,
            }
            rows.append(_of_well(block, place) | found | {"score": fault.score})
    return rows


def _of_well(block: Residuals, place: int) -> Row:
    return {"row": block.wells[place], "neighbours": len(block.neighbours[place])}


def _most_jumpy(study: Study) -> np.ndarray:
    """The rows whose largest change between two readings is the most times their mean one."""

    def ratios(part: np.ndarray) -> np.ndarray:
        rows, changes = _changes(study.observed[part])
        largest, total = np.zeros(len(part)), np.bincount(rows, changes, len(part))
        np.maximum.at(largest, rows, changes)
        return largest * np.bincount(rows, minlength=len(part)) / np.maximum(total, 1e-9)

    blocks = chunks(np.arange(len(study.wells)), len(study.timeline))
    return np.sort(
        np.argsort(-np.concatenate(list(threaded(ratios, blocks))), kind="stable")[:SAMPLE_CHECKED]
    )


def _anomalies(levels: np.ndarray, timeline: Timeline) -> np.ndarray:
    """The readings less their yearly cycle, which in a pumped well would hide a large error."""
    return levels - fit_harmonics(levels, timeline) @ harmonics(timeline).T


def _changes(observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the size of each change between two readings."""
    rows, changes = np.nonzero(read := np.isfinite(observed))[0], np.abs(np.diff(observed[read]))
    follows = rows[1:] == rows[:-1]
    return rows[1:][follows], changes[follows]


def _jumped(observed: np.ndarray, screen: float = 0) -> np.ndarray:
    """For each well, whether its last change is large enough to look into, and `screen` times its mean one."""
    (rows, changes), last = _changes(observed), np.zeros(len(observed))
    ends = np.diff(rows, append=-1) != 0
    last[rows[ends]] = changes[ends]
    total, count = (np.bincount(rows[~ends], values, len(observed)) for values in (changes[~ends], None))
    return last > np.maximum(screen * total / np.maximum(count, 1), LATEST_SMALLEST_M)


def _latest(block: Residuals, place: int, levels: np.ndarray) -> Iterator[Row]:
    """The latest reading, if neither the weather nor the neighbours account for its jump in these `_anomalies`."""
    left = block.left[place]
    *earlier, last = np.flatnonzero(np.isfinite(left))
    steps, gap = np.array(earlier), last - earlier[-1]
    size, raw = left[last] - left[steps[-1]], levels[last] - levels[steps[-1]]
    later = steps[steps >= steps[0] + gap]
    if np.isfinite(levels[last + 1 :]).any() or len(later) < len(steps) / 2:
        return
    usual = max(np.quantile(np.abs(left[later] - np.interp(later - gap, steps, left[steps])), 0.99), 0.01)
    sure = min(abs(size), raw * np.sign(size))
    if sure > max(LATEST_SCORE * usual, LATEST_SMALLEST_M):
        found = {"from": last, "to": last, "kind": LATEST, "size_m": size}
        # The largest 1% of normal errors lie 2.6 deviations out, which puts this on the other kinds' scale.
        yield _of_well(block, place) | found | {"score": 2.6 * sure / usual}
