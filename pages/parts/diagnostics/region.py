"""The region's level and storage through the years, as a drawer of the Network page."""

import streamlit as st

from gwlcore.diagnostics.region import WHOLE_STUDY
from gwlcore.figures.region import region_chart, storage_chart
from gwlcore.run.folder import Run
from gwlcore.views.region import METHOD, Region
from pages.parts.frame import current, view
from pages.parts.widgets import panels, pickers, words

YIELD_HELP = (
    "The share of the aquifer's volume that drains as the level falls: about 0.02 for silt and 0.2 for sand. "
    "For a confined aquifer, give its storativity, which is far smaller."
)
SATELLITE_HELP = "A satellite also sees soil moisture, snow and surface water, over a much wider area."


def section(run: Run) -> None:
    if drawer := panels.drawer("The region's level and storage, year by year", "region"):
        with drawer:
            _region(run)


def _region(run: Run) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        zones, zone = _zones(run), WHOLE_STUDY
        if len(zones) > 1:
            naming = lambda name: name or "The whole study"  # noqa: E731
            zone = view.choice(st.selectbox, "Zone", zones, "region", format_func=naming, width=215)
        region = _of(run, zone)
        if region.rows.empty:
            words.notice(f"{region.finding()}.")
            return
        main = region.main()
        panels.chart(
            region_chart(main), main.finding(), "region", main.rows, main.context(), main.about(), METHOD
        )
    with right:
        _storage(region)


def _storage(region: Region) -> None:
    with pickers.row():
        aquifer = region.by_storage()[0]
        if len(region.aquifers) > 1:
            naming = lambda name: name or "Unknown"  # noqa: E731
            aquifer = view.choice(
                st.selectbox, "Aquifer", region.by_storage(), "stored_in", format_func=naming, width=180
            )
        own = region.only(aquifer).has_storage
        given = st.number_input(
            "Specific yield",
            1e-6,
            1.0,
            None,
            0.01,
            "%g",
            f"specific yield {aquifer}",
            YIELD_HELP,
            placeholder="The wells' own" if own else "Such as 0.1",
            width=180,
        )
    shown = region.only(aquifer, given)
    if not shown.has_storage:
        words.notice("Give a specific yield to see the change in storage, in mm and m³.")
        return
    assumed = f"At a specific yield of {given:g}." if given else "At the wells' own specific yields."
    panels.chart(
        storage_chart(shown),
        shown.storage_finding(),
        "storage",
        shown.rows.assign(specific_yield=given) if given else shown.rows,
        f"{assumed} {shown.storage_context()}",
        shown.about(),
        SATELLITE_HELP if shown.satellite_line() else "",
    )


@current.cached
def _zones(run: Run) -> list[str]:
    return sorted({WHOLE_STUDY, *current.study(run).wells["zone"]})


_of = current.keeping(8)(Region.of)
