"""Users' text kept as text in a chart."""

from __future__ import annotations

import html

from gwlcore.views.text import WEATHER as WEATHER
from gwlcore.views.text import chance as chance
from gwlcore.views.text import column_label as column_label
from gwlcore.views.text import counted as counted
from gwlcore.views.text import date_label as date_label
from gwlcore.views.text import number as number
from gwlcore.views.text import share_of_wells as share_of_wells


def plotly_text(text: object) -> str:
    """For any title, trace name, tick or hover label. Plotly reads tags, entities and `%{…}` there."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
