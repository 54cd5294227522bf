"""A `WellMap` as pydeck layers, for the live map in assets/map.js.

Anything large, and all of the user's text, goes by URL. The browser then fetches only what has
changed, and deck.gl never reads a name such as `@@#x` as an instruction.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk
import shapely

from gwlcore.figures import basemap
from gwlcore.figures.maps import Bounds, Shapes, Surface, WellMap
from gwlcore.figures.theme import rgb

Serve = Callable[[str, bytes, str], str]
"""Takes a name, content and media type, and gives the URL that it is served from."""

JSON, BINARY = "application/json", "application/octet-stream"
TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
BASE_STYLES = {"water": (0, 60), "rivers": (1.0, 150), "provinces": (0.7, 110), "borders": (1.2, 170)}
"""Line width and opacity. Translucent colours suit the light and the dark theme alike."""


def live_map(view: WellMap, serve: Serve, tiles: bool = False) -> dict[str, Any]:
    """Everything that the browser needs. `tiles` swaps the offline base map for an online one."""
    layers, labels = list[pdk.Layer](), list[dict[str, Any]]()
    if view.surface and not view.surface.relief:
        layers.append(_surface_layer(view.surface))
    for index, shapes in enumerate(view.outlines()):
        outlines_file, names_file = _shape_files(_Drawing(shapes))
        send = _inline if shapes.fleeting else serve
        layers.append(_shapes_layer(f"shapes-{index}", shapes, send(f"shapes-{index}", outlines_file, JSON)))
        names = send(f"labels-{index}", names_file, BINARY)
        labels.insert(0, {"url": names, "badge": shapes.colour if shapes.badge else None})
    if not tiles:
        outlines, towns = _base_files(view.bounds)
        layers[:0] = [_base_layer(kind, serve(kind, shapes, JSON)) for kind, shapes in outlines.items()]
        labels.append({"url": serve("towns", towns, BINARY), "towns": True})
    credit = "© OpenStreetMap contributors" if tiles else basemap.CREDIT
    return {
        "layers": [json.loads(layer.to_json()) for layer in layers],
        "labels": labels,
        "wells": _wells(view, serve),
        "relief": _relief(view.surface) if view.surface and view.surface.relief else None,
        "bounds": view.bounds,
        "legend": view.legend(),
        "tiles": TILES if tiles else None,
        "credit": credit,
    }


def _inline(name: str, content: bytes, media_type: str) -> str:
    """A URL that holds its content, and so needs no request."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class _Drawing:
    """Shapes as a cache's key. Geometries cannot change, so they are told apart by identity, at no cost."""

    def __init__(self, shapes: Shapes) -> None:
        table = shapes.table
        self.shapes, self.geometry = shapes, table["geometry"].to_numpy().copy()
        self.fills = list(shapes.scale.colours(table[shapes.fill])) if shapes.fill and shapes.scale else []
        self.key = (*map(id, self.geometry), *self.fills, *(table[shapes.label] if shapes.label else ()))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Drawing) and self.key == other.key


@lru_cache(maxsize=16)
def _shape_files(drawing: _Drawing) -> tuple[bytes, bytes]:
    """The outlines and their labels. A country's districts would take longer than all the rest of a map."""
    fills = [[*rgb(colour), 90] for colour in drawing.fills]
    # As lines where nothing is filled, or the browser would cut each polygon into triangles all the same.
    bare = (shapely.get_dimensions(drawing.geometry) == 2) & (not fills)
    shapes = np.where(bare, shapely.boundary(drawing.geometry), drawing.geometry)
    return _features(shapes, fills), table_file(drawing.shapes.labels())


def _wells(view: WellMap, serve: Serve) -> dict[str, Any]:
    located = view.located
    table = view.table().reindex(located.index)
    labels = [view.scale.title, *map(str, table.columns[1:])]
    return {
        "places": serve("places", table_file(located.rename_axis("id").reset_index()), BINARY),
        # Fetched only when the pointer first rests on a well.
        "details": serve("details", table_file(table.set_axis(labels, axis=1)), BINARY),
        "codes": _base64(view.scale.codes(table.iloc[:, 0])),
        "palette": [rgb(colour) for colour in view.scale.palette],
        "missing": view.scale.missing,
    }


@lru_cache(maxsize=8)
def _base_files(bounds: Bounds) -> tuple[dict[str, bytes], bytes]:
    base = basemap.base_map(bounds)
    outlines = {kind: _features(shapely.get_parts(shapes)) for kind, shapes in base.outlines.items()}
    return outlines, table_file(base.towns)


def _base_layer(kind: str, url: str) -> pdk.Layer:
    width, opacity = BASE_STYLES[kind]
    colour = [*rgb(basemap.COLOURS[kind]), opacity]
    return _geojson_layer(kind, url, colour, width, fill=None if width else colour)


def _shapes_layer(name: str, shapes: Shapes, url: str) -> pdk.Layer:
    fill = "properties.fill" if shapes.fill and shapes.scale else None
    return _geojson_layer(name, url, rgb(shapes.colour), shapes.width, fill)


def _geojson_layer(
    name: str, url: str, line: list[int], width: float, fill: list[int] | str | None
) -> pdk.Layer:
    return pdk.Layer(
        "GeoJsonLayer",
        url,
        id=name,
        stroked=width > 0,
        get_line_color=line,
        get_line_width=width,
        line_width_units="'pixels'",
        filled=fill is not None,
        get_fill_color=fill or [0, 0, 0, 0],
    )


def _surface_layer(surface: Surface) -> pdk.Layer:
    layer = pdk.Layer("BitmapLayer", id="surface", bounds=[float(edge) for edge in surface.bounds])
    # deck.gl applies a gamma of 2.2 to opacity.
    layer.opacity = surface.opacity**2.2
    layer.image = _picture(surface)
    return layer


def _relief(surface: Surface) -> dict[str, Any]:
    """Heights from 0 at the floor to 1 at the top, in rows from south to north."""
    floor, top = surface.relief or (0.0, 1.0)
    heights = (surface.values - floor) / ((top - floor) or 1.0)
    return {
        "heights": _base64(heights.astype("<f4")),
        "lon": surface.lon.tolist(),
        "lat": surface.lat.tolist(),
        "image": _picture(surface, mercator=False),
    }


def _picture(surface: Surface, mercator: bool = True) -> str:
    return "data:image/png;base64," + base64.b64encode(surface.png(mercator)).decode()


def _features(shapes: np.ndarray, fills: list[list[int]] | None = None) -> bytes:
    texts = shapely.to_geojson(shapely.transform(shapes, lambda points: points.round(5)))
    features = (
        f'{{"type":"Feature","properties":{{"fill":{fills[row] if fills else "null"}}},"geometry":{text}}}'
        for row, text in enumerate(texts)
    )
    return f"[{','.join(features)}]".encode()


def table_file(table: pd.DataFrame) -> bytes:
    """A JSON header, a zero byte, and each column as doubles: written out, they would take ten times as long.

    The header pairs each name with None or with the column's distinct texts, which its doubles then index.
    """
    header, columns = [], []
    for name, column in table.items():
        values, texts = (column, None) if column.dtype.kind in "fiu" else pd.factorize(column)
        header.append((name, None if texts is None else texts.astype(str).to_numpy().tolist()))
        columns.append(np.asarray(values, "<f8").tobytes())
    return b"".join([json.dumps(header).encode(), b"\0", *columns])


def _base64(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()
