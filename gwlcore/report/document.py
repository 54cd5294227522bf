"""The report: one HTML file that holds its own maps, charts and libraries, a step to a printed page."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from gwlcore.errors import InputError
from gwlcore.figures import basemap
from gwlcore.figures.maps import WellMap
from gwlcore.figures.units import in_units
from gwlcore.files.disk import landing
from gwlcore.report import sheets, story
from gwlcore.report.leaflet import leaflet_map
from gwlcore.report.method import data_method_limits
from gwlcore.report.popups import popup_data
from gwlcore.report.step import Panel, Step
from gwlcore.report.tables import table_html
from gwlcore.report.templates import map_scripts, rendered
from gwlcore.run.folder import Run, opened
from gwlcore.views.display import Display, display
from gwlcore.views.text import date_label

PANEL_ROWS = 12
APPENDIX_ROWS = 500


def write_report(
    run: Run | str | Path,
    out: str | Path,
    well: str | None = None,
    zone: str | None = None,
    depth: bool = False,
    feet: bool = False,
) -> None:
    """Write the run's story to `out` or, given a well or a zone, a one-page sheet on it.

    Levels are heads in metres, unless `depth` (below ground) or `feet` is set.

    >>> import gwlcore as gwl
    >>> gwl.write_report("my-run", "W020.html", well="W020", depth=True)
    """
    with Display(depth, feet).applied():
        write_html(out, report_html(story.Story(opened(run)), well, zone))


def write_html(out: str | Path, text: str) -> None:
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"{out}: give a file name that ends in .html. A browser prints it to PDF.")
    with landing(out) as draft:
        draft.write_text(text, encoding="utf-8")


def report_html(told: story.Story, well: str | None = None, zone: str | None = None) -> str:
    if well is not None and zone is not None:
        raise InputError("A sheet is about one well or one zone. Give --well or --zone, not both.")
    document = Document(told.run)
    if well is not None:
        document.add("Well sheet", sheets.well_sheet(told, well))
    elif zone is not None:
        document.add("Zone sheet", sheets.zone_sheet(told, zone))
    else:
        for entry in told.shown():
            document.add(entry.topic, told.step(entry), entry.caption)
        return document.html(data_method_limits(told))
    return document.html({})


@dataclass
class Document:
    """Steps are added one by one, each as a printed page."""

    run: Run
    panel_rows: int = PANEL_ROWS
    pages: list[dict[str, Any]] = field(default_factory=list)
    maps: list[dict[str, Any]] = field(default_factory=list)
    charts: dict[str, Any] = field(default_factory=dict)
    long_tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def add(self, topic: str, step: Step, caption: str = "") -> None:
        panels = [{"title": panel.title} | self._panel(panel, step) for panel in step.shown]
        self.pages.append({"topic": topic, "step": step, "caption": caption, "panels": panels})

    def _panel(self, panel: Panel, step: Step) -> dict[str, Any]:
        panel = replace(panel, view=in_units(panel.view))
        if isinstance(panel.view, WellMap):
            self.maps.append(leaflet_map(panel.view))
            return {"map": self.maps[-1]}
        if isinstance(panel.view, go.Figure):
            name = f"chart-{len(self.charts)}"
            self.charts[name] = json.loads(panel.view.to_json())
            return {"chart": name}
        if len(panel.view) > self.panel_rows:
            self.long_tables[f"Step {len(self.pages) + 1}: {panel.title or step.title}"] = panel.view
        return {"table": table_html(panel.view, self.panel_rows)}

    def html(self, prose: Mapping[str, Sequence[str]]) -> str:
        """Without `prose`, a one-page sheet."""
        study = self.run.study
        maps = {drawn["name"]: drawn["data"] for drawn in self.maps}
        popups = popup_data(self.run, {well for data in maps.values() for well in data["wells"]})
        tables = {name: table_html(rows, APPENDIX_ROWS) for name, rows in self.long_tables.items() if prose}
        return rendered(
            "report.html",
            title=study.title,
            simulated=study.simulated,
            as_of=f"Readings as of {date_label(self.run.status()['as_of'].iloc[0], study.timeline.step)}",
            map_credit=basemap.CREDIT,
            sheet=not prose,
            pages=self.pages,
            tables=tables,
            prose=prose,
            data={"maps": maps, "charts": self.charts, "popups": popups, "feet": display().feet},
            scripts=[get_plotlyjs(), *map_scripts(self.maps)],
        )
