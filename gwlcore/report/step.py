"""One step of the story: a finding, and what is shown to back it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd
import plotly.graph_objects as go

from gwlcore.figures.maps import WellMap
from gwlcore.views.about import UNSTATED, About

View: TypeAlias = WellMap | go.Figure | pd.DataFrame


@dataclass(frozen=True)
class Panel:
    title: str
    view: View
    rows: pd.DataFrame | None = None
    """What a chart draws, for its download."""
    about: About = UNSTATED


@dataclass(frozen=True)
class Step:
    title: str
    context: str
    panels: Sequence[Panel] = ()
    """At most two: the first is the large one."""
    numbers: Sequence[tuple[str, ...]] = ()
    """(value, what it is), with a colour to mark it or without."""
    note: str = ""
    """One line of small print."""
    more: str = ""
    """The rest of it, which a slide keeps behind a click and the report prints."""

    @property
    def shown(self) -> list[Panel]:
        """The panels, less a map that would be blank."""
        return [
            panel
            for panel in self.panels
            if not (isinstance(panel.view, WellMap) and panel.view.located.empty)
        ]
