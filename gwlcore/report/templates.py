"""The HTML templates in assets/report, with the styles and scripts that make them stand alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jinja2

from gwlcore.paths import ASSETS


def rendered(template: str, **values: Any) -> str:
    """Every value is escaped, unless the template marks it safe."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    styles = _asset("leaflet/leaflet.css") + _asset("report/report.css")
    return environment.from_string(_asset(f"report/{template}")).render(styles=styles, **values).lstrip()


def map_scripts(maps: Sequence[dict[str, Any]]) -> list[str]:
    """Leaflet with its licence, our own script, and that of each `leaflet_map`."""
    leaflet = f"/* {_asset('leaflet/LICENSE')} */\n{_asset('leaflet/leaflet.js')}"
    return [leaflet, _asset("report/report.js"), *(drawn["script"] for drawn in maps)]


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")
