"""The tables of a study that have positions: wells, pumps and zones."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.layers import read_layer
from gwlcore.files.limits import PUMPS, WELLS, check_limit
from gwlcore.files.table import Table, frame_table
from gwlcore.study.tables.screening import LEVEL_LIMIT_M, Ledger, Screen, read_numbers

if TYPE_CHECKING:
    import geopandas as gpd

HEIGHTS = ("ground_elevation_m", "warning_level_m", "critical_level_m")


def layer_table(path: Path, kind: str, crs: str | None = None) -> Table:
    """A layer's attributes, with `lon` and `lat` from its geometry."""
    return features_table(path.name, read_layer(path, kind, crs))


def features_table(name: str, features: gpd.GeoDataFrame) -> Table:
    """The same for features in WGS84."""
    points = features.representative_point()
    cells = pd.DataFrame(features.drop(columns=features.geometry.name))
    cells = cells.drop(columns=[column for column in cells if str(column).lower() in ("lon", "lat")])
    # A shapefile cuts column names to ten characters.
    cells = cells.rename(columns={height[:10]: height for height in HEIGHTS})
    table = frame_table(name, cells.assign(lon=points.x, lat=points.y))
    table.system = features.attrs.get("system", "WGS 84")
    return table


def read_places(table: Table, kind: str, id_column: str, ledger: Ledger) -> pd.DataFrame:
    """Wells or pumps, indexed by id, with `lon`, `lat` and their attributes."""
    ids = table.text(id_column).astype("str")
    check_limit(table.name, ids.nunique(), WELLS if kind == "wells" else PUMPS, kind)
    screen = Screen(kind, table, ledger, ids)
    places = _positions(screen)
    for column in table.cells.columns.drop([id_column, "lon", "lat"], errors="ignore"):
        if kind == "wells" or column == "aquifer":
            places[column] = _attribute(screen, column)
    unnamed = table.cells.index[ids.isna()].to_series()
    screen.record(unnamed, f"this line has no {id_column}")
    places = places.assign(**{id_column: ids})[ids.notna()].drop_duplicates()
    if (twice := places[id_column].duplicated(keep=False)).any():
        name = places[id_column][twice].iloc[0]
        lines = places.index[places[id_column] == name]
        raise InputError(
            f"{table.name}: {id_column} {name!r} is on lines {lines[0]} and {lines[1]} with different "
            "details. Keep one line, or give each screen its own id."
        )
    return places.set_index(id_column).sort_index()


def _positions(screen: Screen) -> pd.DataFrame:
    table = screen.table
    present = {"lon", "lat"} & set(table.cells)
    if not present:
        screen.ledger.notes.append(
            f"{table.name} has no lon and lat columns, so nothing in it is mapped. "
            f"`gwl import --table {screen.kind}` converts other coordinates."
        )
        return pd.DataFrame({"lon": np.nan, "lat": np.nan}, index=table.cells.index)
    if len(present) == 1:
        raise InputError(f"{table.name} has only one of the columns lon and lat. Add the other.")
    lon, lat = screen.numbers("lon"), screen.numbers("lat")
    impossible = (lat.abs() > 90) | (lon < -180) | (lon > 360)
    if impossible.sum() * 2 > lon.notna().sum():
        line = impossible.idxmax()
        swapped = lon.abs().max() <= 90 and lat.abs().max() <= 180
        remedy = (
            "The columns lon and lat look swapped: exchange their names."
            if swapped
            else f"Convert projected coordinates with `gwl import --table {screen.kind} --crs EPSG:...`."
        )
        raise InputError(
            f"{table.name}, line {line}: lon {lon[line]:g}, lat {lat[line]:g} is not a position in "
            f"degrees. {remedy}"
        )
    bad = impossible | ((lon == 0) & (lat == 0)) | (lon.isna() != lat.isna())
    screen.record(
        lon[bad].astype("str").str.cat(lat[bad].astype("str"), ", ", "?"),
        "lon, lat is not a possible position",
    )
    return pd.DataFrame({"lon": lon.mask(lon > 180, lon - 360), "lat": lat}).mask(bad, axis=0)


def _attribute(screen: Screen, column: str) -> pd.Series:
    if column in HEIGHTS:
        return screen.numbers(column, -LEVEL_LIMIT_M, LEVEL_LIMIT_M)
    text = screen.table.text(column).astype("str")
    if column == "aquifer":
        return _one_spelling(text)
    # Codes such as 007 are labels, not quantities.
    if read_numbers(screen.table, column).count() < 0.8 * text.count() or text.str.match(r"0\d").any():
        return text
    return screen.numbers(column)


def _one_spelling(labels: pd.Series) -> pd.Series:
    """`Upper`, `upper` and `upper.` are one aquifer, under its most common spelling."""
    keys = labels.str.normalize("NFKC").str.casefold().str.rstrip(".")
    counts = labels.map(labels.value_counts()) + (labels == keys) / 2
    return labels[counts.sort_values(ascending=False, kind="stable").index].groupby(keys).transform("first")


def read_zones(path: Path, crs: str | None = None, name_column: str = "name") -> gpd.GeoDataFrame:
    """`name, geometry`, with the parts of each name joined."""
    return checked_zones(path.name, read_layer(path, "zones", crs), name_column)


def checked_zones(source: str, features: gpd.GeoDataFrame, name_column: str = "name") -> gpd.GeoDataFrame:
    """The same for features in WGS84."""
    found = [column for column in features if column.strip().lower() == name_column.lower()]
    if not found:
        raise InputError(
            f"{source} has no {name_column!r} column. Rename the one that names the zones, or pick it "
            "with `gwl import --table zones --value-column NAME`."
        )
    names = Table(source, pd.DataFrame(features[found[:1]])).text(found[0]).astype("str")
    zones = features[["geometry"]].assign(name=names)
    bad = names.isna() | ~zones.geom_type.isin(["Polygon", "MultiPolygon"])
    if bad.any() or zones.empty:
        raise InputError(
            f"{source}, feature {bad.argmax() + 1 if len(bad) else 1}: every zone must be a polygon "
            "with a name. Mend or remove it."
        )
    zones["geometry"] = zones.make_valid(method="structure", keep_collapsed=False).force_2d()
    return zones.dissolve("name").reset_index()[["name", "geometry"]]
