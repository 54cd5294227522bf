"""Vector layers in any coordinate system."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError

if TYPE_CHECKING:
    import geopandas as gpd

LAYER_SUFFIXES = (".gpkg", ".geojson", ".shp")
SIGNATURES = (b"SQLite format 3\0", b"\0\0\x27\x0a")
"""How a GeoPackage and a shapefile begin."""
SHAPE = re.compile(rb'"geometry"\s*:\s*\{')


def read_layer(path: Path, layer: str | None = None, crs: str | None = None) -> gpd.GeoDataFrame:
    """The layer in WGS84. `layer` picks one of several, and `crs` serves a file that states none.

    `attrs["system"]` names the system that the file was in.
    """
    import geopandas as gpd

    try:
        _check_whole(path)
        source = _pinned(path)
        names = gpd.list_layers(source).dropna()["name"].tolist()
        chosen = [name for name in names if len(names) == 1 or name.lower() == layer]
        if len(chosen) != 1:
            raise InputError(f"{path.name} holds the layers {names}. Save the one you want as its own file.")
        features = gpd.read_file(source, layer=chosen[0], on_invalid="fix")
        # GDAL passes over a GeoJSON feature whose type is misspelt, without a word.
        if source.startswith("GeoJSON:") and len(SHAPE.findall(path.read_bytes())) > len(features):
            raise InputError(
                f'{path.name} has a shape without "type": "Feature". Mend it, or export it again.'
            )
        return _in_degrees(features, path.name, crs)
    except InputError:
        raise
    except Exception as error:  # GDAL, GEOS and PROJ each fail in their own way on a damaged file.
        raise InputError(
            f"{path.name} cannot be read as a GIS layer ({error}). Export it again; a shapefile needs its "
            ".shx, .dbf and .prj files beside it."
        ) from error


def _check_whole(path: Path) -> None:
    """GDAL reads a shapefile without its table as one without columns, and answers a cut-off database in SQL."""
    with path.open("rb") as file:
        header = file.read(32)
    if header.startswith(SIGNATURES[1]):
        beside = {other.name.lower() for other in path.parent.iterdir()}
        for ending, holds in ((".dbf", "names and attributes"), (".shx", "index")):
            if path.with_suffix(ending).name.lower() not in beside:
                raise InputError(
                    f"{path.name} lacks {path.stem}{ending}, which holds its {holds}. Add that file."
                )
    # SQLite's header gives the size of a page, and their number.
    size = int.from_bytes(header[16:18], "big") * int.from_bytes(header[28:32], "big")
    if header.startswith(SIGNATURES[0]) and path.stat().st_size < max(size, 512):
        raise InputError(f"{path.name} is cut off, as by a download that stopped. Copy or export it again.")


def _in_degrees(features: gpd.GeoDataFrame, name: str, crs: str | None) -> gpd.GeoDataFrame:
    # GeoJSON without a system claims WGS84 even when it holds metres.
    in_degrees = not (np.abs(features.total_bounds) > [360, 90, 360, 90]).any()
    if features.crs is None or (features.crs.is_geographic and not in_degrees):
        if crs is None and not in_degrees:
            question = "Which coordinate system is it in? Add its .prj file, or give the EPSG code."
            raise AmbiguousError(name, question, "crs")
        features = features.set_crs(crs or 4326, allow_override=True)
    system = features.crs.name
    features = features.to_crs(4326)
    features.attrs["system"] = system
    return features


def _pinned(path: Path) -> str:
    """GDAL picks a format by content, and some of its formats open other files or addresses."""
    with path.open("rb") as file:
        if not file.read(16).startswith(SIGNATURES):
            return f"GeoJSON:{path}"
    # pyogrio parses a plain path as an address, and cuts it at ! or ;. "From byte 0 on" passes as it is.
    return f"/vsisubfile/0,{path}" if {"!", ";"} & set(str(path)) else str(path)
