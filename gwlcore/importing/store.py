"""A study folder's tables, read with every row as it stands, and written only once they are known to open."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files import journal
from gwlcore.files.table import Table
from gwlcore.files.writing import write_plain_csv
from gwlcore.importing.merging import KEYS, merge
from gwlcore.settings import CONFIRMED
from gwlcore.study.load import load_study, prepare_study, study_options
from gwlcore.study.tables.columns import COLUMNS, LEVELS
from gwlcore.study.tables.folder import CONFIG, checked_records, find_table, open_table, openers, read_config
from gwlcore.study.tables.frames import as_table
from gwlcore.study.tables.habits import flagged_dry, says_dry, traces
from gwlcore.study.tables.places import read_zones

if TYPE_CHECKING:
    import geopandas as gpd

CSV_FORECAST_ROWS = 1_000_000
"""A larger forecast is saved as Parquet. Nobody edits one by hand, and it is written anew each month."""


def zone_rows(path: Path, crs: str | None = None, name_column: str = "name") -> pd.DataFrame:
    """Zones with their outlines as text, so that they merge like any other table."""
    zones = read_zones(path, crs, name_column)
    return pd.DataFrame(
        {"name": zones["name"], "outline": zones.set_precision(1e-7).normalize().to_wkt(rounding_precision=7)}
    )


def outlines(zones: pd.DataFrame) -> gpd.GeoDataFrame:
    """The reverse of `zone_rows`."""
    import geopandas as gpd

    return gpd.GeoDataFrame(zones[["name"]], geometry=gpd.GeoSeries.from_wkt(zones["outline"], crs=4326))


def stored_rows(study: Path, kind: str, inputs: Collection[Path] = ()) -> pd.DataFrame | None:
    """The study's table with every row and column, unless that file is itself being imported."""
    path = find_table(study, kind)
    if path is None or any(path.samefile(other) for other in inputs):
        return None
    if kind == "zones":
        return zone_rows(path)
    table = open_table(path, kind)
    if kind == "levels" and "depth_m" in table.cells and (line := table.some_with_plus("depth_m")):
        raise InputError(
            f"{path}, line {line}: only some depths have a plus sign. Import that file with --plus."
        )
    rows, dry = {}, flagged_dry(table) & (kind == "levels")
    for name in table.cells:
        rows[name] = _stored_column(table, kind, name)
        if kind == "levels" and name in LEVELS:
            dry |= says_dry(table.cells[name][rows[name].isna()])
        table.drop([name])
    if dry.any():
        rows["dry"] = dry.astype(float).where(dry)
    return pd.DataFrame(rows, copy=False)


def _stored_column(table: Table, kind: str, name: str) -> pd.Series:
    dated = "date" in KEYS[kind]
    if dated and name in KEYS[kind]:
        return table.dates(name) if name == "date" else table.text(name)
    if name.endswith("_id") or name == "aquifer":
        return table.text(name).astype("str")
    numbers = table.numbers(name, large=name.endswith(("_m3", "_kwh")))
    if name == "precipitation_mm":
        return numbers.mask(numbers.isna() & traces(table.cells[name], numbers), 0.0)
    if name in COLUMNS[kind]:
        return numbers
    text = table.text(name).astype("str")
    labels = kind in ("wells", "pumps") and text.str.match(r"0\d").any()
    return text if labels or numbers.count() < 0.8 * text.count() else numbers


def save_tables(
    study: Path,
    drafts: Path,
    tables: Mapping[str, pd.DataFrame | None],
    what: str,
    others: Mapping[str, Path],
    confirmed: Collection[str] = (),
) -> list[str]:
    """Check the study as it would be, then change it in one step that can be undone. None removes a table.

    `drafts` comes from `journal.locked`, and `others` are further files to put in place, by name. `confirmed`
    are the columns that the user has vouched for.
    """
    notes = _check(study, drafts, tables, confirmed)
    files: dict[str, Path | None] = {CONFIG: drafts / CONFIG} if (drafts / CONFIG).exists() else {}
    for kind, rows in tables.items():
        if old := find_table(study, kind):
            parts = (
                [path for path in study.iterdir() if path.stem == old.stem]
                if old.suffix.lower() == ".shp"
                else [old]
            )
            files |= dict.fromkeys(path.name for path in parts)
        if rows is not None:
            draft = _write(kind, rows, drafts)
            files[draft.name] = draft
    return journal.commit(study, what, files | dict(others)) + notes


def write_tables(study: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """The tables of a new folder, which nobody else has open."""
    study.mkdir(parents=True, exist_ok=True)
    for kind, rows in tables.items():
        _write(kind, merge(kind, [(kind, rows)]), study)


def draft_setting(study: Path, drafts: Path, key: str, value: object) -> Path:
    """A draft of `study.toml` with this value, or without the key if the value is empty."""
    draft = drafts / CONFIG
    source = draft if draft.exists() else study / CONFIG
    text = source.read_text(encoding="utf-8-sig") if source.exists() else ""
    others = re.sub(rf"(?im)^[ \t]*{key}[ \t]*=[ \t]*(?:\[[^]]*\])?.*\n?", "", text)
    draft.write_text(f"{key} = {json.dumps(value)}\n" * bool(value) + others, encoding="utf-8")
    return draft


def _check(
    study: Path, drafts: Path, tables: Mapping[str, pd.DataFrame | None], confirmed: Collection[str]
) -> list[str]:
    """A new table must be readable, and a study that opened must still open. One that did not may be on its way."""
    new = {
        kind: partial(as_table, kind, rows)
        for kind, rows in tables.items()
        if rows is not None and kind in COLUMNS
    }
    kept = {kind: opener for kind, opener in openers(study).items() if kind not in tables}
    no_wells = pd.DataFrame({"lon": [], "lat": []}, pd.Index([], dtype="str", name="well_id"))
    try:
        has_levels = "levels" in new | kept
        records = checked_records(kept | new) if has_levels else checked_records(new, no_wells)
        records = replace(records, config=read_config(drafts if (drafts / CONFIG).exists() else study))
        options = study_options(records, study)
        if added := records.doubts.keys() & confirmed:
            options[CONFIRMED] = sorted({*options.get(CONFIRMED, ()), *added})
            draft_setting(study, drafts, CONFIRMED, options[CONFIRMED])
        if has_levels:
            prepare_study(records, options)
    except InputError as error:
        refusal = InputError(f"Nothing was saved, since the study would not open: {error.message}")
        try:
            checked_records(new, no_wells)
        except InputError:
            raise refusal from error
        try:
            load_study(study)
        except InputError:
            return [f"The study cannot be trained yet: {error.message}"]
        raise refusal from error
    return []


def _write(kind: str, rows: pd.DataFrame, folder: Path) -> Path:
    path = folder / f"{kind}.csv"
    if kind == "zones":
        path = path.with_suffix(".geojson")
        path.write_bytes(outlines(rows).to_json(drop_id=True).encode())
        return path
    if kind == "forecast" and len(rows) > CSV_FORECAST_ROWS:
        rows.to_parquet(path := path.with_suffix(".parquet"), index=False)
        return path
    if "date" in KEYS[kind]:
        # Formatting each distinct date once is many times faster.
        codes, dates = pd.factorize(rows["date"])
        labels = pd.Categorical(dates.floor("s").astype("str"))
        rows = rows.assign(date=labels.take(codes, allow_fill=True))
    if "year" in rows and kind == "supply":
        rows = rows.astype({"year": "Int64"})
    write_plain_csv(rows, path)
    return path


def templates() -> dict[str, bytes]:
    """An empty file for each table, by name."""
    omitted = ("depth_m", "dry", "energy_kwh")
    return {
        f"{kind}.csv": (",".join(name for name in names if name not in omitted) + "\n").encode()
        for kind, names in COLUMNS.items()
    }
