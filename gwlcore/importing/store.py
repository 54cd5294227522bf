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
from gwlcore.files.formulas import shielded
from gwlcore.study.places import read_zones
from gwlcore.study.read import COLUMNS, find_table, open_table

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
        if name == "date" and name in KEYS[kind]:
            rows[name] = table.dates(name)
            continue
        text = table.text(name).astype("str")
        numbers = (
            None
            if name.endswith("_id") or name == "aquifer"
            else table.numbers(name, large=name.endswith(("_m3", "_kwh")))
        )
        labels = name not in COLUMNS[kind] and kind in ("wells", "pumps") and text.str.match(r"0\d").any()
        numeric = (
            numbers is not None
            and not labels
            and (name in COLUMNS[kind] or numbers.count() >= 0.8 * text.count())
        )
        rows[name] = numbers if numeric else text
    return pd.DataFrame(rows)


def merge(kind: str, sources: Sequence[tuple[str, pd.DataFrame]], overwrite: bool = False) -> pd.DataFrame:
    """One table from several. A value that an earlier source has too is kept once; a different one is
    refused, or with `overwrite` replaces it. Repeats within one source are left for `gwl check` to list."""
    rows = pd.concat([frame.assign(_source=at) for at, (_, frame) in enumerate(sources)], ignore_index=True)
    keys = [key for key in KEYS[kind] if key in rows]
    if len(sources) > 1:
        rows = _once(kind, rows, keys, [name for name, _ in sources], overwrite)
    unused = [key for key in keys if rows[key].isna().all()]
    rows = rows[[*keys, *rows.columns.drop([*keys, "_source"])]].drop(columns=unused)
    limits.check_limit(f"The {kind} table", len(rows), limits.ROWS, "rows")
    for key, limit, what in (("well_id", limits.WELLS, "wells"), ("pump_id", limits.PUMPS, "pumps")):
        limits.check_limit(f"The {kind} table", rows[key].nunique() if key in rows else 0, limit, what)
    return rows


def _once(kind: str, rows: pd.DataFrame, keys: list[str], names: list[str], overwrite: bool) -> pd.DataFrame:
    """Rows of different sources with the same keys, folded into one."""
    rows["_repeat"] = rows.groupby([*keys, "_source"], dropna=False).cumcount()
    shared = rows.duplicated([*keys, "_repeat"], keep=False)
    values = rows[shared].drop(columns=[*keys, "_source", "_repeat"])
    # A reading that was a head and now comes as a depth is a change, not an addition.
    values = values.fillna({"level_m": np.inf, "depth_m": np.inf})
    groups = values.groupby([rows[key][shared] for key in (*keys, "_repeat")], dropna=False, sort=False)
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
        rows.loc[shared, column] = kept.mask(kept == np.inf)
    rows = rows.drop_duplicates([*keys, "_repeat"]).drop(columns="_repeat")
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
            content, old = _encoded(kind, rows), find_table(study, kind)
            draft = study / f".{kind}.part"
            draft.write_bytes(content)
            if old and (old != target or not content.startswith(old.read_bytes())):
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


def _encoded(kind: str, rows: pd.DataFrame) -> bytes:
    if kind == "zones":
        import geopandas as gpd

        outlines = gpd.GeoSeries.from_wkt(rows["outline"], crs=4326)
        return gpd.GeoDataFrame(rows[["name"]], geometry=outlines).to_json(drop_id=True).encode()
    if "date" in KEYS[kind]:
        # Formatting each distinct date once is many times faster.
        codes, dates = pd.factorize(rows["date"].dt.floor("s"))
        rows = rows.assign(date=pd.Categorical.from_codes(codes, dates.astype("str")))
    if "year" in rows and kind == "supply":
        rows = rows.astype({"year": "Int64"})
    text = shielded(rows).to_csv(index=False, lineterminator="\n")
    # Without the mark, Excel takes UTF-8 for the computer's older encoding.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def templates() -> dict[str, bytes]:
    """An empty file for each table, by name."""
    omitted = ("depth_m", "energy_kwh")
    return {
        f"{kind}.csv": (",".join(name for name in names if name not in omitted) + "\n").encode()
        for kind, names in COLUMNS.items()
    }
