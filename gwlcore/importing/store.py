"""Adding rows to a study folder, so that nothing is doubled and nothing is lost."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files import limits
from gwlcore.files.spreadsheets import csv_encoding, shielded
from gwlcore.files.table import Table
from gwlcore.study.tables.columns import COLUMNS
from gwlcore.study.tables.folder import find_table, open_table
from gwlcore.study.tables.places import read_zones

KEYS = {
    "levels": ["well_id", "date"],
    "wells": ["well_id"],
    "drivers": ["well_id", "date"],
    "pumps": ["pump_id"],
    "pumping": ["pump_id", "date"],
    "supply": ["year"],
    "zones": ["name"],
}


class ConflictError(InputError):
    """New values differ from those that the study already has."""

    def __init__(self, conflict: str) -> None:
        self.conflict = conflict
        super().__init__(f"{conflict} Add --overwrite to replace them.")


def zone_rows(path: Path, crs: str | None = None, name_column: str = "name") -> pd.DataFrame:
    """Zones with their outlines as text, so that they merge like any other table."""
    zones = read_zones(path, crs, name_column)
    return pd.DataFrame(
        {"name": zones["name"], "outline": zones.set_precision(1e-7).normalize().to_wkt(rounding_precision=7)}
    )


def stored_rows(study: Path, kind: str, inputs: Collection[Path] = ()) -> pd.DataFrame | None:
    """The study's table with every row and column, unless that file is itself being imported."""
    path = find_table(study, kind)
    if path is None or any(path.samefile(other) for other in inputs):
        return None
    if kind == "zones":
        return zone_rows(path)
    table = open_table(path, kind)
    rows = {}
    for name in table.cells:
        rows[name] = _stored_column(table, kind, name)
        table.drop([name])
    return pd.DataFrame(rows, copy=False)


def _stored_column(table: Table, kind: str, name: str) -> pd.Series:
    dated = "date" in KEYS[kind]
    if dated and name in KEYS[kind]:
        return table.dates(name) if name == "date" else table.text(name)
    if name.endswith("_id") or name == "aquifer":
        return table.text(name).astype("str")
    numbers = table.numbers(name, large=name.endswith(("_m3", "_kwh")))
    if name in COLUMNS[kind]:
        return numbers
    text = table.text(name).astype("str")
    labels = kind in ("wells", "pumps") and text.str.match(r"0\d").any()
    return text if labels or numbers.count() < 0.8 * text.count() else numbers


def merge(kind: str, sources: Sequence[tuple[str, pd.DataFrame]], overwrite: bool = False) -> pd.DataFrame:
    """One table from several. A value that an earlier source has too is kept once; a different one is
    refused, or with `overwrite` replaces it. Repeats within one source are left for `gwl check` to list."""
    rows = _joined([frame.assign(_source=np.int32(at)) for at, (_, frame) in enumerate(sources)])
    keys = [key for key in KEYS[kind] if key in rows]
    if len(sources) > 1:
        rows = _once(kind, rows, keys, [name for name, _ in sources], overwrite)
    unused = [key for key in keys if rows[key].isna().all()]
    rows = rows[[*keys, *rows.columns.drop([*keys, "_source"])]].drop(columns=unused)
    limits.check_limit(f"The {kind} table", len(rows), limits.ROWS, "rows")
    for key, limit, what in (("well_id", limits.WELLS, "wells"), ("pump_id", limits.PUMPS, "pumps")):
        limits.check_limit(f"The {kind} table", rows[key].nunique() if key in rows else 0, limit, what)
    return rows


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One frame, whose ids stay categories: as text they would be most of its memory."""
    for key in ("well_id", "pump_id") if "date" in frames[0] else ():
        ids = sorted({name for frame in frames if key in frame for name in frame[key].dropna().unique()})
        kind = pd.CategoricalDtype(pd.Index(ids, dtype="str"))
        frames = [frame.astype({key: kind}) if key in frame else frame for frame in frames]
    return pd.concat(frames, ignore_index=True)


def _once(kind: str, rows: pd.DataFrame, keys: list[str], names: list[str], overwrite: bool) -> pd.DataFrame:
    """Rows of different sources with the same keys, folded into one."""
    # A week's new readings need not be compared with thirty years of stored ones.
    near = rows[rows[keys[-1]].isin(rows.loc[rows["_source"] > 0, keys[-1]].unique())]
    near["_repeat"] = near.groupby([*keys, "_source"], dropna=False).cumcount()
    shared = near[near.duplicated([*keys, "_repeat"], keep=False)]
    values = shared.drop(columns=[*keys, "_source", "_repeat"])
    # A reading that was a head and now comes as a depth is a change, not an addition.
    values = values.fillna({"level_m": np.inf, "depth_m": np.inf})
    groups = values.groupby([shared[key] for key in (*keys, "_repeat")], dropna=False, sort=False)
    for column, own in values.items():
        kept = groups[column].transform("last" if overwrite else "first")
        differs = (own - kept).abs() > 1e-6 if own.dtype.kind == "f" else (own != kept) & own.notna()
        if differs.any() and not overwrite:
            row = rows.loc[differs.idxmax()]
            was, now = (str(value).replace("inf", "empty")[:40] for value in (kept[row.name], own[row.name]))
            raise ConflictError(
                f"{names[row['_source']]}: {column} of {', '.join(map(str, row[keys].dropna()))} would "
                f"change from {was} to {now} ({differs.sum():,} such values in {kind})."
            )
        rows.loc[shared.index, column] = kept.mask(kept == np.inf)
    rows = rows[~rows.index.isin(shared.index[shared.duplicated([*keys, "_repeat"])])]
    return rows.drop(
        columns=[name for name in ("level_m", "depth_m") if name in rows and rows[name].isna().all()]
    )


def write_tables(study: Path, tables: dict[str, pd.DataFrame]) -> list[str]:
    """Write each table in one step. A file that would not survive whole is first moved to `replaced/`."""
    notes = []
    try:
        study.mkdir(parents=True, exist_ok=True)
        for kind, rows in tables.items():
            target = study / (kind + (".geojson" if kind == "zones" else ".csv"))
            draft, old = study / f".{kind}.part", find_table(study, kind)
            _write(kind, rows, draft)
            if old and (old != target or not _begins_with(draft, old)):
                kept = study / "replaced" / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}"
                kept.mkdir(parents=True)
                for path in list(study.glob(f"{old.stem}.*")) if old.suffix.lower() == ".shp" else [old]:
                    shutil.move(path, kept)
                notes.append(f"The earlier {old.name} is kept in {kept}.")
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{study} cannot be written ({error}). Free some space or pick another folder."
        ) from error
    return notes


def _begins_with(path: Path, start: Path) -> bool:
    with path.open("rb") as whole, start.open("rb") as part:
        return all(whole.read(len(block)) == block for block in iter(lambda: part.read(1 << 20), b""))


def _write(kind: str, rows: pd.DataFrame, path: Path) -> None:
    if kind == "zones":
        import geopandas as gpd

        outlines = gpd.GeoSeries.from_wkt(rows["outline"], crs=4326)
        path.write_bytes(gpd.GeoDataFrame(rows[["name"]], geometry=outlines).to_json(drop_id=True).encode())
        return
    if "date" in KEYS[kind]:
        # Formatting each distinct date once is many times faster.
        codes, dates = pd.factorize(rows["date"])
        labels = pd.Categorical(dates.floor("s").astype("str"))
        rows = rows.assign(date=labels.take(codes, allow_fill=True))
    if "year" in rows and kind == "supply":
        rows = rows.astype({"year": "Int64"})
    shielded(rows).to_csv(
        path, index=False, lineterminator="\n", encoding=csv_encoding(rows), compression=None
    )


def templates() -> dict[str, bytes]:
    """An empty file for each table, by name."""
    omitted = ("depth_m", "energy_kwh")
    return {
        f"{kind}.csv": (",".join(name for name in names if name not in omitted) + "\n").encode()
        for kind, names in COLUMNS.items()
    }
