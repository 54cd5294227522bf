"""A study folder's tables, read with every row as it stands, and written only once they are known to open."""

from __future__ import annotations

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
from gwlcore.study.load import load_study, prepare_study, study_options
from gwlcore.study.tables.columns import COLUMNS
from gwlcore.study.tables.folder import checked_records, find_table, open_table, openers, read_config
from gwlcore.study.tables.frames import as_table
from gwlcore.study.tables.habits import traces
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
) -> list[str]:
    """Check the study as it would be, then change it in one step that can be undone. None removes a table.

    `drafts` comes from `journal.locked`, and `others` are further files to put in place, by name.
    """
    notes = _check(study, drafts, tables)
    files: dict[str, Path | None] = {}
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


def _check(study: Path, drafts: Path, tables: Mapping[str, pd.DataFrame | None]) -> list[str]:
    """A new table must be readable, and a study that opened must still open. One that did not may be on its way."""
    new = {
        kind: partial(as_table, kind, rows)
        for kind, rows in tables.items()
        if rows is not None and kind in COLUMNS
    }
    kept = {kind: opener for kind, opener in openers(study).items() if kind not in tables}
    no_wells = pd.DataFrame({"lon": [], "lat": []}, pd.Index([], dtype="str", name="well_id"))
    try:
        if "levels" not in new | kept:
            checked_records(new, no_wells)
            return []
        config = read_config(drafts if (drafts / "study.toml").exists() else study)
        records = replace(checked_records(kept | new), config=config)
        prepare_study(records, study_options(records, study))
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
    omitted = ("depth_m", "energy_kwh")
    return {
        f"{kind}.csv": (",".join(name for name in names if name not in omitted) + "\n").encode()
        for kind, names in COLUMNS.items()
    }
