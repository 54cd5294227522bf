"""The report's panel on how a region's level has changed."""

from __future__ import annotations

from gwlcore.diagnostics.region import WHOLE_STUDY
from gwlcore.figures.region import region_chart
from gwlcore.report.step import Panel
from gwlcore.run.folder import Run
from gwlcore.views.region import Region


def region_panels(run: Run, zone: str = WHOLE_STUDY) -> list[Panel]:
    """One panel, or none if the record has no two whole years."""
    region = Region.of(run, zone).main()
    if region.rows.empty:
        return []
    return [Panel(region.finding(), region_chart(region), region.rows, region.about())]
