"""A study as its difference from another, so that a month's readings cost a run a month's room."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gwlcore.study.storage import ABOUT, assembled, read_table, study_about, study_arrays, study_tables
from gwlcore.study.study import Study

CELLS = "cells.npz"


def save_patch(before: Study, after: Study, folder: Path) -> None:
    """Arrays are stored as their added rows and columns, and the cells that differ in the rest."""
    folder.mkdir(parents=True)
    old, new = study_arrays(before), study_arrays(after)
    pieces: dict[str, Any] = {}
    for name, array in new.items():
        earlier = _flat(old.get(name, array[:0]))
        pieces |= {f"{name}.{piece}": values for piece, values in _difference(earlier, _flat(array)).items()}
    np.savez_compressed(folder / CELLS, allow_pickle=False, **pieces)
    tables = study_tables(before)
    for name, table in study_tables(after).items():
        if name not in tables or not table.equals(tables[name]):
            table.to_parquet(folder / f"{name}.parquet")
    shapes = {name: array.shape for name, array in new.items()}
    (folder / ABOUT).write_text(json.dumps(study_about(after) | {"shapes": shapes}), encoding="utf-8")


def patched(study: Study, folders: Sequence[Path]) -> Study:
    """The study after each patch in turn. An array is copied once, however many patches touch it."""
    abouts = [json.loads((folder / ABOUT).read_bytes()) for folder in folders]
    first, pieces = study_arrays(study), [_pieces(folder) for folder in folders]
    arrays = {}
    for name, shape in abouts[-1]["shapes"].items():
        own = [patch[name] for patch in pieces if name in patch]
        arrays[name] = _applied(first.get(name), own, shape)
    tables = study_tables(study)
    newest = {path.stem: path for folder in folders for path in folder.glob("*.parquet")}
    return assembled(abouts[-1], arrays, tables | {name: read_table(path) for name, path in newest.items()})


def _flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(int(np.prod(array.shape[:-1])), array.shape[-1])


def _difference(old: np.ndarray, new: np.ndarray) -> dict[str, np.ndarray]:
    rows, columns = np.minimum(old.shape, new.shape)
    was, now = old[:rows, :columns], new[:rows, :columns]
    differs = np.nonzero((was != now) & ~(np.isnan(was) & np.isnan(now)))
    if not len(differs[0]) and old.shape == new.shape:
        return {}
    return {
        "at": np.array(differs, np.int32),
        "values": now[differs],
        "right": new[:rows, columns:],
        "below": new[rows:],
    }


def _pieces(folder: Path) -> dict[str, dict[str, np.ndarray]]:
    pieces: dict[str, dict[str, np.ndarray]] = {}
    with np.load(folder / CELLS, allow_pickle=False) as stored:
        for key in stored:
            name, _, piece = key.partition(".")
            pieces.setdefault(name, {})[piece] = stored[key]
    return pieces


def _applied(first: np.ndarray | None, patches: list[dict[str, np.ndarray]], shape: list[int]) -> np.ndarray:
    if not patches:
        assert first is not None
        return first
    sizes = [(len(patch["right"]) + len(patch["below"]), patch["below"].shape[1]) for patch in patches]
    start = _flat(patches[0]["below"][:0] if first is None else first)
    array = np.empty(np.max([start.shape, *sizes], axis=0), patches[-1]["values"].dtype)
    array[: len(start), : start.shape[1]] = start
    for patch, (rows, columns) in zip(patches, sizes, strict=True):
        kept_rows, added_columns = patch["right"].shape
        array[tuple(patch["at"])] = patch["values"]
        array[:kept_rows, columns - added_columns : columns] = patch["right"]
        array[kept_rows:rows, :columns] = patch["below"]
    return np.ascontiguousarray(array[:rows, :columns]).reshape(shape)
