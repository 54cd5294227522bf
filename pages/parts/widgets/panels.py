"""Charts, maps and tables, each with its title and the download of what it draws."""

import tempfile
import time
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import plotly.graph_objects as go
import pydeck
import streamlit as st
import streamlit.components.v1
from streamlit.delta_generator import DeltaGenerator

from gwlcore.figures import deck, skill
from gwlcore.figures.maps import WellMap
from gwlcore.files.writing import EXCEL_ROWS, write_table
from gwlcore.paths import ASSETS
from pages.parts.frame import view
from pages.parts.widgets import pinning, words

Rows: TypeAlias = pd.DataFrame | Callable[[], pd.DataFrame]
"""A table, or a function that makes it when a download is asked for."""

MAP_HEIGHT = "clamp(380px, min(100vh - 312px, 56vw), 760px)"
"""The rest of the window, below a headline and one row of controls."""
HEAD_START_S = 0.1
"""Charts wait this long after a changed map. Plotly holds the browser's one thread, and the map would wait."""


def map_and_side() -> list[DeltaGenerator]:
    """Two columns. The map's stays in view while the other scrolls; on a tablet they stack."""
    return list(st.container(key="map-and-side").columns([3, 2], gap="medium"))


def drawer(label: str, key: str) -> DeltaGenerator | None:
    """An expander if it is open, so that what it holds costs nothing while it is shut."""
    expander = st.expander(label, key=f"drawer {key}", on_change="rerun")
    return expander if expander.open else None


def chart(
    figure: go.Figure, title: str, key: str, rows: Rows | None = None, context: str = "", **extra: Any
) -> Any:
    """`rows` is what the chart draws. `extra` goes to `st.plotly_chart`, whose result is returned."""
    _header(title, context, key, rows, figure)
    time.sleep(max(st.session_state.get("map painted at", 0) - time.monotonic(), 0))
    config = {
        "displaylogo": False,
        "modeBarButtonsToRemove": ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
        "toImageButtonOptions": {"filename": key, "scale": 2},
    }
    return st.plotly_chart(figure, key=f"chart {key}", config=config, alt=title, **extra)


def table(
    rows: pd.DataFrame, title: str, key: str, context: str = "", export: Rows | None = None, **extra: Any
) -> Any:
    """`export` is downloaded instead of `rows`, if given. `extra` goes to `st.dataframe`."""
    _header(title, context, key, rows if export is None else export, rows)
    columns = {
        name: st.column_config.DateColumn(format="YYYY-MM-DD") for name in rows.select_dtypes("datetime")
    }
    columns |= {name: st.column_config.NumberColumn(format="%.2f") for name in rows.select_dtypes("floating")}
    options = {
        "hide_index": True,
        "placeholder": "–",
        **extra,
        "column_config": columns | extra.get("column_config", {}),
    }
    return st.dataframe(rows, key=f"table {key}", alt=title, **options)


def score_table(scores: skill.Scores, title: str, context: str = "", **extra: Any) -> None:
    table(skill.score_table(scores), title, "scores", context, **extra)


def well_map(
    shown: WellMap,
    title: str,
    key: str,
    context: str = "",
    height: int | str = MAP_HEIGHT,
    about: Mapping[str, Any] | None = None,
) -> None:
    """The live map. A click selects a well and reruns the fragment that holds the map.

    `about` gives its download more columns, such as the model and the lead, that are the same for all wells.
    """

    def rows() -> pd.DataFrame:
        return shown.table().assign(**about or {}).join(shown.located, rsuffix="_").reset_index()

    if shown.located.empty:
        words.notice(
            "No well has a position, so there is no map. Add lon and lat to the wells table to get one."
        )
        table(shown.table().reset_index(), title, key, context, rows)
        return
    _header(title, context, key, rows, shown)

    def serve(name: str, content: bytes, media_type: str) -> str:
        return st.runtime.get_instance().media_file_mgr.add(content, media_type, f"{key} {name}").lstrip("/")

    data = deck.live_map(shown, serve, tiles=st.session_state.get("tiles", False))
    painted = (data["wells"]["codes"], data["layers"])
    if st.session_state.get(f"painted {key}") != painted:
        st.session_state.update(
            {f"painted {key}": painted, "map painted at": time.monotonic() + HEAD_START_S}
        )
    data |= {
        "title": title,
        "selected": view.get("well"),
        "height": f"{height}px" if isinstance(height, int) else height,
        "small": shown.surface is not None,
        "library": _deck_library(),
    }
    component = st.components.v2.component("well_map", **_map_files())
    state = f"map {key}"
    component(key=state, data=data, on_picked_change=lambda: _select(st.session_state[state].picked))


def downloads(rows: Rows, key: str, wells: pd.DataFrame | None = None) -> None:
    """A button for each format. With the `wells`' positions, or with a geometry, there are GIS layers too."""

    def content(name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            write_table(rows() if callable(rows) else rows, Path(folder, name), wells)
            return Path(folder, name).read_bytes()

    endings = {"CSV": "csv"}
    if callable(rows) or len(rows) <= EXCEL_ROWS:
        endings["Excel"] = "xlsx"
    if wells is not None or (not callable(rows) and "geometry" in rows):
        endings |= {"GeoPackage": "gpkg", "GeoJSON": "geojson"}
    style: dict[str, Any] = {"on_click": "ignore", "type": "tertiary", "icon": ":material/download:"}
    for label, ending in endings.items():
        name = f"{key}.{ending}"
        st.download_button(label, partial(content, name), name, key=f"download {name}", **style)


def _header(
    title: str, context: str, key: str, rows: Rows | None, shown: go.Figure | WellMap | pd.DataFrame
) -> None:
    """Every panel passes through here, with what it shows."""
    with st.container(horizontal=True, wrap=False, key=f"panel-{key}"):
        words.heading(title, context)
        with st.popover("More", icon=":material/more_horiz:", type="tertiary", key=f"menu {key}"):
            if rows is not None:
                downloads(rows, key, shown.wells if isinstance(shown, WellMap) else None)
            pinning.button(title, context, key, shown)


def _select(well: str | None) -> None:
    if well is not None:
        view.put("well", well)


@cache
def _map_files() -> dict[str, Any]:
    names = ("map.html", "map.css", "map_data.js", "map_layers.js", "map_labels.js", "map.js")
    html, css, *scripts = ((ASSETS / name).read_text("utf-8") for name in names)
    return {"html": html, "css": css, "js": "\n".join(scripts)}


def _deck_library() -> str:
    """The URL of pydeck's own copy of deck.gl. Declaring a component is how Streamlit serves a folder."""
    folder = Path(pydeck.__file__).parent / "nbextension" / "static"
    served = streamlit.components.v1.declare_component(f"pydeck-{pydeck.__version__}", path=folder)
    return f"component/{served.name}/index.js"
