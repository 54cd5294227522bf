"""A `WellMap` as a folium map that needs no network.

folium reads its own output as a template, so no text of the user's passes through it. Wells are
known to it by number, and their names reach assets/report/report.js as data.
"""

from __future__ import annotations

import base64
import json
from typing import Any

import folium
import numpy as np
import pandas as pd
import shapely
from folium.raster_layers import ImageOverlay
from folium.utilities import JsCode

from gwlcore.figures import basemap, theme
from gwlcore.figures.maps import Shapes, WellMap
from gwlcore.report.tables import as_text

CANVAS_FROM = 1500
"""More wells and pumps than this are too slow as SVG, which prints more sharply."""
MOST_TOWNS = 80


def leaflet_map(view: WellMap) -> dict[str, Any]:
    """`name` is the id of the element to draw in, `script` draws it, and `data` is for report.js."""
    located, (west, south, east, north) = view.located, map(float, view.bounds)
    table, base = view.table().reindex(located.index), basemap.base_map((west, south, east, north))
    pumps = sum(shapely.get_num_coordinates(_points(shapes)).sum() for shapes in view.shapes)
    drawn = folium.Map(
        [(south + north) / 2, (west + east) / 2],
        tiles=None,
        prefer_canvas=bool(len(located) + pumps > CANVAS_FROM),
        zoom_control="topright",
        zoom_snap=0,
        scroll_wheel_zoom=False,
        attribution_control=False,
    )
    for kind, outlines in base.outlines.items():
        style = {"color": basemap.COLOURS[kind], "weight": 0.8, "opacity": 0.6, "fillOpacity": 0.25}
        _add_shapes(
            drawn, np.array([outlines]), [style | {"fill": kind == "water", "stroke": kind != "water"}]
        )
    if view.surface:
        picture = "data:image/png;base64," + base64.b64encode(view.surface.png()).decode()
        left, bottom, right, top = map(float, view.surface.bounds)
        corners = [[bottom, left], [top, right]]
        ImageOverlay(picture, corners, pixelated=False, opacity=view.surface.opacity, pane="tilePane").add_to(
            drawn
        )
    layers = view.outlines()
    for shapes in layers:
        _add_shapes(drawn, shapes.table["geometry"].to_numpy(), _styles(shapes))
    _add_wells(drawn, located, view.scale.colours(table.iloc[:, 0]), small=view.surface is not None)

    root = drawn.get_root()
    root.render()
    names = [(shapes.labels(), "zone" if shapes.table is view.zones else "shape") for shapes in layers] + [
        (base.towns.head(MOST_TOWNS), "town")
    ]
    data = {
        "bounds": [[south, west], [north, east]],
        "wells": located.index.tolist(),
        "details": _details(
            table.set_axis([view.scale.title, *table.columns[1:]], axis=1), view.scale.missing
        ),
        "labels": [
            [str(row.name), float(row.lat), float(row.lon), kind]
            for labels, kind in names
            for row in labels.dropna().itertuples()
        ],
    }
    script = root.script.render()  # type: ignore[attr-defined]
    return {"name": drawn.get_name(), "script": script, "data": data, "legend": view.legend()}


def _points(shapes: Shapes) -> np.ndarray:
    geometry = shapes.table["geometry"].to_numpy()
    return geometry[shapely.get_dimensions(geometry) == 0]


def _styles(shapes: Shapes) -> list[dict[str, Any]]:
    style = {"color": shapes.colour, "weight": float(shapes.width), "fill": False}
    if len(_points(shapes)):
        dot = {"radius": style["weight"], "fillColor": shapes.colour, "fillOpacity": 1}
        style |= dot | {"stroke": False, "fill": True}
    if not (shapes.fill and shapes.scale):
        return [style] * len(shapes.table)
    fills = shapes.scale.colours(shapes.table[shapes.fill])
    return [style | {"fill": True, "fillColor": str(fill), "fillOpacity": 0.35} for fill in fills]


def _add_shapes(drawn: folium.Map, shapes: np.ndarray, styles: list[dict[str, Any]]) -> None:
    texts = shapely.to_geojson(shapely.transform(shapes, lambda points: points.round(5)))
    features = [
        {"type": "Feature", "id": row, "properties": {}, "geometry": json.loads(text)}
        for row, text in enumerate(texts)
        if not shapes[row].is_empty
    ]
    if features:
        collection = {"type": "FeatureCollection", "features": features}
        folium.GeoJson(
            collection,
            lambda feature: styles[int(feature["id"])],
            marker=folium.CircleMarker(),
            interactive=False,
        ).add_to(drawn)


def _add_wells(drawn: folium.Map, places: pd.DataFrame, colours: np.ndarray, small: bool) -> None:
    """Wells without a value are smaller, and beneath the others."""
    known = colours != theme.MUTED
    radius = float(np.clip(65 / max(known.sum(), 1) ** 0.5, 2, 6)) * (0.65 if small else 1)
    points = places.round(6).to_numpy(float).tolist()
    features = [
        {
            "type": "Feature",
            "id": row,
            "properties": {},
            "geometry": {"type": "Point", "coordinates": points[row]},
        }
        for row in np.argsort(known, kind="stable").tolist()
    ]

    def style(feature: dict[str, Any]) -> dict[str, Any]:
        row = int(feature["id"])
        return {"fillColor": str(colours[row]), "radius": round(radius * (1 if known[row] else 0.6), 1)}

    folium.GeoJson(
        {"type": "FeatureCollection", "features": features},
        style,
        marker=folium.CircleMarker(color="#46525c", weight=0.7, fill=True, fill_opacity=1, class_name="well"),
        on_each_feature=JsCode(f"(feature, dot) => addWell('{drawn.get_name()}', feature.id, dot)"),
    ).add_to(drawn)


def _details(table: pd.DataFrame, missing: str) -> list[list[Any]]:
    """[heading, a text for each well] pairs."""
    pairs: list[list[Any]] = [[str(name), as_text(column)] for name, column in table.items()]
    pairs[0][1] = [text or missing for text in pairs[0][1]]
    return pairs
