"""Users' text kept as text in a chart."""

from __future__ import annotations

import html


def plotly_text(text: object) -> str:
    """For any title, trace name, tick or hover label. Plotly reads tags, entities and `%{…}` there."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
