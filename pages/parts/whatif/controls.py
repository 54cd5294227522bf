"""What the Diversion, Plan and Present pages share: the run's what-if, and its slider."""

import sys
from collections.abc import Callable
from dataclasses import replace

import pandas as pd
import streamlit as st

from gwlcore.errors import InputError
from gwlcore.figures import scenario_charts as charts
from gwlcore.figures.maps import Shapes, WellMap, pump_shapes
from gwlcore.figures.status import status_map
from gwlcore.run.folder import Run
from gwlcore.scenario.saved import LONGEST_NAME
from gwlcore.scenario.scenario import Scenario
from gwlcore.views import scenario_tables as tables
from gwlcore.views.levers import FIRST_SHARE, LEVERS, MOST_SHARE
from gwlcore.views.network import Network
from gwlcore.views.scenario import Basin, Comparison
from pages.parts.frame import current, view
from pages.parts.frame.access import view_only
from pages.parts.widgets import panels, words
from pages.parts.widgets.slider import Slider

MOST_PUMPS_AT_FIRST = 2000
"""More pumps would bury the map, and are drawn only when asked for."""


@current.keeping(2)
def basin(run: Run) -> Basin:
    return Basin.of(run)


def opened(run: Run) -> Basin:
    """`basin`. A link that comes straight here must wait for torch, and is shown the wells meanwhile."""
    waiting = st.empty()
    if run.study.pumping and "gwlcore.scenario.pumping.effects" not in sys.modules:
        with waiting.container():
            now = Network.of(run)
            words.headline(
                "Opening the what-if", "The first answer takes a few seconds. Later ones come at once."
            )
            if run.study.wells["lon"].notna().any():
                with st.columns([3, 2], gap="medium")[0]:
                    panels.well_map(
                        status_map(now.study, now.table), now.map_title(), "waiting", about=now.about
                    )
    found = basin(run)
    waiting.empty()
    return found


def share_slider(lever: str) -> Slider:
    texts = [f"{share}%" for share in range(MOST_SHARE + 1)]
    marks = ("None", "As usual" if lever == "rain" else "As recorded", "Double")
    return Slider(lever, LEVERS[lever], texts, FIRST_SHARE[lever], marks=marks)


def pump_switch(run: Run) -> list[Shapes]:
    """The pumps, if any has a position and the viewer wants them on the map."""
    if run.study.pumping is None or (pumps := run.study.pumping.pumps)["lon"].isna().all():
        return []
    return _pumps(run) if view.switch("Pumps", "pumps", len(pumps) <= MOST_PUMPS_AT_FIRST) else []


def with_pumps(shown: WellMap, pumps: list[Shapes]) -> WellMap:
    """They lie flat, so a 3-D view leaves them out."""
    return shown if shown.surface and shown.surface.relief else replace(shown, shapes=[*shown.shapes, *pumps])


@current.cached
def _pumps(run: Run) -> list[Shapes]:
    shapes = run.study.pumping and pump_shapes(run.study.pumping.pumps)
    return [shapes] if shapes else []


def course(run: Run, shown: Comparison, well: str | None, height: int = 300) -> None:
    """The hydrograph with and without, of a well or of the aquifer's mean."""
    rows = course_rows(run, shown.scenario, shown.aquifer, shown.lever, well)
    panels.chart(
        charts.course_chart(shown, rows, well, height),
        tables.course_title(shown, well),
        "levels",
        rows.reset_index(),
        tables.course_context(shown, rows),
        shown.about(well, through_time=True),
    )


def cone(run: Run, shown: Comparison) -> pd.DataFrame:
    return _cone(run, shown.scenario, shown.aquifer, shown.lever)


def zone_totals(run: Run, shown: Comparison) -> pd.DataFrame:
    return _zone_totals(run, shown.scenario, shown.aquifer, shown.step, shown.lever)


@current.keeping(24)
def _zone_totals(run: Run, scenario: Scenario, aquifer: str, step: int, lever: str | None) -> pd.DataFrame:
    return tables.zone_totals(basin(run).compare(scenario, aquifer, step, lever))


@current.keeping(24)
def course_rows(
    run: Run, scenario: Scenario, aquifer: str, lever: str | None, well: str | None
) -> pd.DataFrame:
    return tables.course(basin(run).compare(scenario, aquifer, lever=lever), well)


@current.keeping(24)
def _cone(run: Run, scenario: Scenario, aquifer: str, lever: str | None) -> pd.DataFrame:
    surface = basin(run).compare(scenario, aquifer, lever=lever).surface
    assert surface
    return surface.cone(scenario)


def saving(note: str, save: Callable[[str], None]) -> None:
    """A menu that saves something with the run. `save` is given the name."""
    if view_only():
        return
    with (
        st.popover("Save", icon=":material/bookmark_add:"),
        st.form("save", border=False, clear_on_submit=True),
    ):
        name = st.text_input("Name", max_chars=LONGEST_NAME)
        words.note(f"{note} It replaces one of the same name.")
        if st.form_submit_button("Save with the run", type="primary"):
            try:
                save(name)
                st.toast(f"Saved “{words.plain(name.strip())}”.")
            except InputError as error:
                words.notice(words.of_error(error))
