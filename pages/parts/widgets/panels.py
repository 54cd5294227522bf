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

from gwlcore.figures import deck
from gwlcore.figures.maps import WellMap
from gwlcore.figures.units import in_units
from gwlcore.files.writing import EXCEL_ROWS, write_table
from gwlcore.paths import ASSETS
from gwlcore.report.step import View
from gwlcore.report.tables import written
from gwlcore.study.study import Study
from gwlcore.views import skill
from gwlcore.views.about import UNSTATED, About
from gwlcore.views.display import display, in_metres, retitled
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
    figure: go.Figure,
    title: str,
    key: str,
    rows: Rows | None = None,
    context: str = "",
    about: About = UNSTATED,
    help: str = "",
    **extra: Any,
) -> Any:
    """`rows` is what the chart draws. `extra` goes to `st.plotly_chart`, whose result is returned.

    Every panel takes `about`, from which its pin and its download say what they hold, and `help`, which
    waits in its menu so that `context` can be one line.
    """
    figure = in_units(figure)
    _header(title, context, key, rows, figure, about, help)
    time.sleep(max(st.session_state.get("map painted at", 0) - time.monotonic(), 0))
    config = {
        "displaylogo": False,
        "modeBarButtonsToRemove": ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
        "toImageButtonOptions": {"filename": key, "scale": 2},
    }
    return st.plotly_chart(figure, key=f"chart {key}", config=config, alt=title, **extra)


def table(
    rows: pd.DataFrame,
    title: str,
    key: str,
    context: str = "",
    export: Rows | None = None,
    about: About = UNSTATED,
    help: str = "",
    **extra: Any,
) -> Any:
    """`export` is downloaded instead of `rows`, if given. `extra` goes to `st.dataframe`.

    A pin keeps the labels and the printf formats of `column_config`.
    """
    converted = in_units(rows)
    renamed = dict(zip(rows.columns, converted.columns, strict=True))
    rows = converted
    columns: dict[str, Any] = {
        name: st.column_config.DateColumn(format="YYYY-MM-DD") for name in rows.select_dtypes("datetime")
    }
    columns |= {name: st.column_config.NumberColumn(format="%.2f") for name in rows.select_dtypes("floating")}
    for name, config in extra.pop("column_config", {}).items():
        columns[renamed.get(name, name)] = config
    pinned = partial(_as_shown, rows, columns)
    _header(title, context, key, rows if export is None else export, pinned, about, help)
    options = {"hide_index": True, "placeholder": "–", **extra, "column_config": columns}
    return st.dataframe(rows, key=f"table {key}", alt=title, **options)


def _as_shown(rows: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """The table with its numbers written out, as the page's grid writes them."""
    rows = rows.drop(columns=[name for name, config in columns.items() if config is None], errors="ignore")
    configs = {name: config for name, config in columns.items() if name in rows and isinstance(config, dict)}
    for name, config in configs.items():
        form = (config.get("type_config") or {}).get("format") or ""
        if rows[name].dtype.kind in "fiu" and "%" in form:
            rows[name] = written(rows[name], form)
    return rows.rename(columns={name: config.get("label") or name for name, config in configs.items()})


def score_table(scores: skill.Scores, title: str, context: str = "", **extra: Any) -> None:
    rows = skill.score_table(scores)
    # Here the rows state the units, not the columns.
    rows.loc[rows["Score"].map(in_metres), rows.columns[1:]] *= display().per_metre
    table(rows.assign(Score=rows["Score"].map(retitled)), title, "scores", context, **extra)


def how_to_select(study: Study, what: str) -> str:
    """A hint that also holds where there is no map."""
    how = "Click a well on the map" if study.wells["lon"].notna().any() else "Use “Find a well”"
    return f"{how} to see {what}."


def well_map(
    shown: WellMap,
    title: str,
    key: str,
    context: str = "",
    height: int | str = MAP_HEIGHT,
    about: About = UNSTATED,
    help: str = "",
    on_place: Callable[[float, float], None] | None = None,
) -> None:
    """The live map. A click selects a well and reruns the fragment that holds the map.

    With `on_place`, a click gives it the longitude and latitude instead.
    """
    shown = in_units(shown)

    def rows() -> pd.DataFrame:
        return shown.table().join(shown.located, rsuffix="_").reset_index()

    if shown.located.empty:
        words.notice(
            "No well has a position, so there is no map. Add lon and lat to the wells table to get one."
        )
        table(shown.table().reset_index(), title, key, context, rows, about, help)
        return
    _header(title, context, key, rows, shown, about, help)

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
        "feet": display().feet,
        "placing": on_place is not None,
        "library": _deck_library(),
    }
    component = st.components.v2.component("well_map", **_map_files())
    state = f"map {key}"

    def placed() -> None:
        if on_place and (place := st.session_state[state].placed):
            on_place(*place)

    component(
        key=state,
        data=data,
        on_picked_change=lambda: _select(st.session_state[state].picked),
        on_placed_change=placed,
    )


def downloads(rows: Rows, key: str, wells: pd.DataFrame | None = None, about: About = UNSTATED) -> None:
    """A button for each format. With the `wells`' positions, or with a geometry, there are GIS layers too."""

    def content(name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            write_table(about.labelled(rows() if callable(rows) else rows), Path(folder, name), wells)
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
    title: str,
    context: str,
    key: str,
    rows: Rows | None,
    shown: View | Callable[[], View],
    about: About,
    help: str,
) -> None:
    """Every panel passes through here, with what it shows."""
    with st.container(horizontal=True, wrap=False, key=f"panel-{key}"):
        words.heading(title, context)
        with st.popover("More", icon=":material/more_horiz:", type="tertiary", key=f"menu {key}"):
            if explanation := f"{about.sentence()} {help}".strip():
                words.explanation(explanation)
            if rows is not None:
                downloads(rows, key, shown.wells if isinstance(shown, WellMap) else None, about)
            pinning.button(title, context, key, shown, about)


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
