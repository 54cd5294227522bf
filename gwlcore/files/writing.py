"""Tables as CSV, Parquet, Excel, GeoPackage or GeoJSON."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from gwlcore.errors import InputError
from gwlcore.files.disk import landing
from gwlcore.files.outputs import check_outputs
from gwlcore.files.spreadsheets import csv_encoding, shielded

EXCEL_ROWS = 1_048_575
LAYER_ROWS = 5_000_000
DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON"}
ENDINGS = (".csv", ".parquet", ".xlsx", *DRIVERS)


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame], out: Path, wells: pd.DataFrame | None = None
) -> int:
    """Write a table, or its pieces, and return the number of rows. A failed write leaves no file.

    `wells` gives the positions that turn a table with a `well_id` into a GIS layer.
    """
    ending = out.suffix.lower()
    if ending not in ENDINGS or out.is_dir():
        raise InputError(f"{out}: give a file name that ends in {', '.join(ENDINGS)}.")
    check_outputs([out])
    blocks = [table] if isinstance(table, pd.DataFrame) else table
    with landing(out) as draft, draft.open("wb") as file:
        if ending in DRIVERS:
            return _write_layer(_whole(blocks, LAYER_ROWS, out), file, out, wells)
        if ending == ".xlsx":
            return write_excel(_whole(blocks, EXCEL_ROWS, out), file)
        return (write_csv if ending == ".csv" else _write_parquet)(blocks, file)


def write_csv(blocks: Iterable[pd.DataFrame], file: BinaryIO) -> int:
    """UTF-8, with text quoted. Nothing in it runs in a spreadsheet, and `read_table` gets the same ids back."""
    rows = 0
    for number, block in enumerate(_alike(blocks)):
        if number == 0:
            file.write("".encode(csv_encoding(block)))
        table = pa.Table.from_pandas(shielded(block), preserve_index=False)
        for index, column in enumerate(table.columns):
            if pa.types.is_timestamp(column.type):
                midnight = (
                    pc.all(pc.equal(pc.floor_temporal(column, unit="day"), column)).as_py() is not False
                )
                column = column.cast(pa.date32() if midnight else pa.timestamp("s"), safe=False)
                table = table.set_column(index, table.column_names[index], column)
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=number == 0))
        rows += len(table)
    return rows


def write_plain_csv(table: pd.DataFrame, path: Path) -> None:
    """As `write_csv`, but with quotes only where they are needed, for a file that people edit."""
    table, encoding = shielded(table), csv_encoding(table)
    table[:0].to_csv(path, index=False, lineterminator="\n", encoding=encoding, compression=None)
    try:
        # Ten times as fast as pandas, but it quotes either all text or none.
        with path.open("ab") as file:
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
    except pa.ArrowException:
        table.to_csv(path, index=False, lineterminator="\n", encoding=encoding, compression=None)


def write_excel(table: pd.DataFrame, file: BinaryIO) -> int:
    """Text stays text: a name such as `=1+1` does not become a formula, nor an address a link."""
    if len(table) > EXCEL_ROWS:
        raise InputError(f"Excel holds {EXCEL_ROWS:,} rows, and this table has {len(table):,}. Use CSV.")
    table = _plain(table)
    # Excel has no dates before 1900, and counts a day too many until March of that year.
    early = [name for name, dates in table.select_dtypes("datetime").items() if (dates < "1900-03-01").any()]
    table = table.assign(**{name: table[name].astype("str") for name in early})
    # Through memory: on a full disk, xlsxwriter would raise an error of its own, and then another.
    book = io.BytesIO()
    with pd.ExcelWriter(
        book, "xlsxwriter", datetime_format="YYYY-MM-DD", engine_kwargs={"options": {"in_memory": True}}
    ) as writer:
        sheet = writer.book.add_worksheet("Table")
        sheet.add_write_handler(str, lambda sheet, row, column, text, *style: _text(sheet, row, column, text))
        table.to_excel(writer, sheet_name="Table", index=False, freeze_panes=(1, 0))
        sheet.set_column(0, table.shape[1], 14)
    file.write(book.getbuffer())
    return len(table)


def _text(sheet: object, row: int, column: int, text: str) -> int | None:
    return sheet.write_string(row, column, text) if text else None  # type: ignore[attr-defined]


def _write_parquet(blocks: Iterable[pd.DataFrame], file: BinaryIO) -> int:
    rows, writer = 0, None
    for block in _alike(blocks):
        table = pa.Table.from_pandas(block, preserve_index=False)
        writer = writer or pyarrow.parquet.ParquetWriter(file, table.schema)
        writer.write_table(table.cast(writer.schema))
        rows += len(table)
    if writer:
        writer.close()
    return rows


def _write_layer(table: pd.DataFrame, file: BinaryIO, out: Path, wells: pd.DataFrame | None) -> int:
    import geopandas as gpd

    if "geometry" not in table:
        if wells is None or "well_id" not in table:
            raise InputError(f"{out}: this table has no wells to put on a map. Use .csv, .parquet or .xlsx.")
        places = wells.reindex(table["well_id"])
        if len(places) and places["lon"].isna().all():
            raise InputError(f"{out}: these wells have no positions. Add lon and lat to the wells table.")
        points = gpd.points_from_xy(places["lon"], places["lat"])
        points[places["lon"].isna().to_numpy()] = None
        table = table.assign(geometry=points)
    # Through memory, since pyogrio takes a path with `!` in it for a member of an archive.
    layer = io.BytesIO()
    driver, features = DRIVERS[out.suffix.lower()], gpd.GeoDataFrame(table, crs=4326)
    features.columns = _distinct_names(features.columns)
    # A GeoPackage has columns of its own, which an attribute called fid or geom must not be taken for.
    *_, key, shape = _distinct_names([*features.columns, "fid", "geom"])
    own = {"FID": key, "GEOMETRY_NAME": shape} if driver == "GPKG" else {}
    features.to_file(layer, driver, layer=out.stem, index=False, layer_options=own)
    file.write(layer.getbuffer())
    return len(table)


def _distinct_names(names: Iterable[object]) -> list[str]:
    """Names that differ in more than their case, as a database needs."""
    distinct: dict[str, str] = {}
    for name in map(str, names):
        numbered = (name, *(f"{name}_{number}" for number in range(2, len(distinct) + 3)))
        free = next(one for one in numbered if one.casefold() not in distinct)
        distinct[free.casefold()] = free
    return list(distinct.values())


def _whole(blocks: Iterable[pd.DataFrame], limit: int, out: Path) -> pd.DataFrame:
    kept, rows = [], 0
    for block in blocks:
        kept.append(block)
        rows += len(block)
        if rows > limit:
            raise InputError(
                f"{out}: this format takes {limit:,} rows, and the table has more. "
                "Use .csv or .parquet, or narrow it with --model, --well or --lead."
            )
    return pd.concat(kept, ignore_index=True)


def _alike(blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each block with the first one's columns."""
    columns = None
    for block in blocks:
        columns = block.columns if columns is None else columns
        yield _plain(block.reindex(columns=columns))


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Polygons as well-known text."""
    return table.to_wkt() if hasattr(table, "to_wkt") else table
