"""The Network page's map as one piece of HTML, which a notebook shows with no network."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.figures import basemap
from gwlcore.figures.status import status_map
from gwlcore.figures.units import in_units
from gwlcore.files.disk import landing
from gwlcore.models.registry import ENSEMBLE
from gwlcore.report.leaflet import leaflet_map
from gwlcore.report.templates import map_scripts, rendered
from gwlcore.run.folder import Run, opened
from gwlcore.views.display import display
from gwlcore.views.network import Network
from gwlcore.views.status import STATUS, THRESHOLD, TREND

HEIGHT_PX = 560
COLOURINGS = {"status": STATUS, "threshold": THRESHOLD, "trend": TREND}


@dataclass(frozen=True)
class HtmlMap:
    """Shows itself in a notebook. Elsewhere, `save` it and open the file."""

    finding: str
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        frame = f'style="width:100%;height:{HEIGHT_PX}px;border:0" sandbox="allow-scripts"'
        return f'<iframe {frame} title="{escape(self.finding)}" srcdoc="{escape(self.html)}"></iframe>'

    def save(self, path: str | Path) -> None:
        with landing(Path(path)) as draft:
            draft.write_text(self.html, encoding="utf-8")


def network_map(
    run: Run | str | Path, lead: int = 0, colouring: str = "status", model: str = ENSEMBLE
) -> HtmlMap:
    """Each well now (`lead` 0) or so many steps ahead, coloured by `status`, `threshold` or `trend`."""
    run = opened(run)
    if colouring not in COLOURINGS:
        raise InputError(f"`colouring` is {colouring!r}. Choose from {', '.join(COLOURINGS)}.")
    if lead not in range(run.settings.horizon + 1):
        raise InputError(f"`lead` is {lead!r}. Give 0 for now, or up to {run.settings.horizon} steps ahead.")
    shown = Network.of(run, 0 if COLOURINGS[colouring] == TREND else lead, COLOURINGS[colouring], model)
    wells = in_units(status_map(shown.study, shown.table, shown.colouring))
    if wells.located.empty:
        raise UnsupportedError(
            "No well has a position, so there is no map. Add lon and lat to the wells table."
        )
    drawn = leaflet_map(wells)
    html = rendered(
        "map.html",
        finding=shown.finding(),
        context=shown.context(),
        title=shown.map_title(),
        note=" ".join(shown.caveats()),
        map=drawn,
        map_credit=basemap.CREDIT,
        data={"maps": {drawn["name"]: drawn["data"]}, "charts": {}, "popups": {}, "feet": display().feet},
        scripts=map_scripts([drawn]),
    )
    return HtmlMap(shown.finding(), html)
