"""Diversion: what other diversion, pumping or weather does to levels."""

import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from gwlcore.errors import UnsupportedError
from gwlcore.figures import scenario_charts as charts
from gwlcore.figures.scenario import LAYERS, scenario_map
from gwlcore.files.writing import write_csv
from gwlcore.forcing.forcing import MOST_WARMING_C
from gwlcore.forcing.record import EVAPORATION, RAIN, TEMPERATURE
from gwlcore.models.registry import RESPONSE, model_title
from gwlcore.models.stack import FACTS as STACK
from gwlcore.run.folder import Run
from gwlcore.scenario.basin.supply import has_supply
from gwlcore.scenario.means import GROUPINGS, mean_table
from gwlcore.scenario.opening import open_whatif
from gwlcore.scenario.pumping.stacked import WHY_DIFFERENT
from gwlcore.scenario.saved import save_scenario
from gwlcore.scenario.scenario import MOST_YEARS, Scenario
from gwlcore.scenario.whatif import WhatIf
from gwlcore.views import scenario_tables as tables
from gwlcore.views.basin import BasinAnswer
from gwlcore.views.display import amount
from gwlcore.views.levers import MOST_SHARE, SITE, last_site, levers, moved
from gwlcore.views.scenario import Basin, Comparison
from gwlcore.views.text import date_label
from pages.parts.frame import current, page, training, view
from pages.parts.whatif import basin as basin_page
from pages.parts.whatif import changes, controls, saved, weather
from pages.parts.widgets import panels, pickers, slider, words

MAP_HEIGHT = "clamp(320px, min(100vh - 362px, 56vw), 740px)"
MOST_ROWS = 2_500_000
"""A download is held in memory, at about 140 bytes a row."""
ROOM_FOR_SLIDER = "<style>.st-key-share, :has(> .st-key-share) { min-width: min(19rem, 100%); }</style>"
"""On a narrow screen the other controls wrap, and do not squeeze it."""
LEVER_NAMES = {"diversion": "Diversion", "pumping": "Pumping", "rain": "Rain", SITE: "New site"}


def diversion(run: Run) -> None:
    top, study = st.container(), run.study
    if study.pumping is None and has_supply(study):
        basin_page.show(run)
        return
    if study.pumping is None and RAIN not in study.drivers:
        words.headline("This study has no pumping or rain to change")
        words.notice("Add a pumping table or a drivers table with rain to the study, and train it again.")
        return
    if not training.has_model(run, RESPONSE) or not training.has_model(run):
        with top:
            words.headline("The what-if needs the aquifer response model")
        return
    basin = controls.opened(run)
    st.html(ROOM_FOR_SLIDER)
    with pickers.row():
        track = st.container(width="stretch", key="share")
        aquifer = aquifer_choice(basin)
        place = changes.placing(basin.whatif, aquifer) if study.pumping else None
        lever, resting = options(run, basin)
        actions = st.container(horizontal=True, width="content")
    (share, scenario), dates = lever_slider(lever, resting), timeline(run, resting.years)

    def compared() -> Comparison:
        return basin.compare(scenario(), aquifer, basin.whatif.record - 1 + dates.value, lever)

    left, right = panels.map_and_side()
    with left:
        stage, clock = st.container(), st.container(key="dates")
        with st.container(horizontal=True, vertical_alignment="center"):
            layer, relief = layer_choice(compared())
            pumps = controls.pump_switch(run)
    figures = right.container()

    def draw() -> None:
        shown = compared()
        with stage:
            mapped = controls.with_pumps(scenario_map(shown, layer, relief and not place, resting), pumps)
            title = "Click the map where the site should be" if place else shown.map_title(layer)
            panels.well_map(mapped, title, "scenario", height=MAP_HEIGHT, about=shown.about(), on_place=place)
        with top:
            words.headline(shown.finding(), shown.context())
        with figures:
            words.numbers(shown.numbers())
            if shown.extreme:
                words.notice(" ".join(shown.remarks()[:2]))
            neighbours(shown)

    slider.live(draw, [(share, track), (dates, clock)])
    shown = compared()
    with actions:
        note = "It can then be compared, and joins the story and the report."
        controls.saving(note, lambda name: save_scenario(run.folder, name, shown.scenario))
        exports(shown)
    with right, page.guarded():
        side(run, shown)
    for section in (changes_table, zones, second_opinion, saved.section):
        with page.guarded():
            section(run, shown)


def aquifer_choice(basin: Basin) -> str:
    if len(basin.aquifers) == 1:
        return basin.aquifers[0]
    naming = lambda name: str(name) or "Unknown"  # noqa: E731
    return view.choice(st.selectbox, "Aquifer", basin.aquifers, "aquifer", format_func=naming, width=130)


def options(run: Run, basin: Basin) -> tuple[str, Scenario]:
    """What the slider moves, and the rest of the scenario."""
    study, whatif = basin.study, basin.whatif
    edits: dict[str, Any] = {"changes": changes.checked(whatif, changes.chosen()) if study.pumping else ()}
    lever, *others = levers(study) + [SITE] * (last_site(Scenario(**edits)) is not None)
    with st.popover("Scenario", icon=":material/tune:", key="options"):
        if others:
            label = "The slider moves"
            lever = view.choice(
                st.segmented_control, label, [lever, *others], "lever", format_func=LEVER_NAMES.get
            )
        if lever in ("diversion", "pumping") and len(names := whatif.schedule.zones.tolist()) > 1:
            label = "It changes only the pumps in"
            edits["zones"] = view.several(label, names, "zones", placeholder="All zones", width=340)
        if study.drivers:
            edits["weather"] = weather.year_choice(run, width=340) or None
        if RAIN in study.drivers and lever != "rain":
            edits["rain"] = view.number(
                st.slider, "Rain ahead", 0, MOST_SHARE, "rain", 100, format="%d%%", width=340
            )
        if study.drivers.keys() & {TEMPERATURE, EVAPORATION}:
            look = {"step": 0.5, "format": "%g °C", "width": 340}
            edits["warming"] = view.number(
                st.slider, "Warming", 0.0, MOST_WARMING_C / 2, "warming", 0.0, **look
            )
        edited = Scenario(years=1, **edits)
        # What starts where the record ends needs a year to show in.
        least = int(lever == "rain" or edited.edits_weather or any(not one.start for one in edited.changes))
        years = view.number(st.slider, "Years past the record", least, MOST_YEARS, "years", least, width=340)
    return lever, replace(edited, years=years)


def lever_slider(lever: str, resting: Scenario) -> tuple[slider.Slider, Callable[[], Scenario]]:
    if lever == SITE:
        return changes.rate_slider(resting)
    share = controls.share_slider(lever)
    return share, lambda: moved(resting, lever, share.value)


@current.cached
def timeline(run: Run, years: int) -> slider.Slider:
    """Its values count steps from the record's end, so that a chosen date stays when the years change."""
    whatif = controls.basin(run).whatif
    texts = [date_label(date, whatif.study.timeline.step) for date in whatif.dates(years)[whatif.first :]]
    first, last = whatif.first - (whatif.record - 1), whatif.length(years) - whatif.record
    return slider.Slider("date", "Date on the map", texts, last, low=first, timeline=True)


def layer_choice(shown: Comparison) -> tuple[str, bool]:
    if not shown.answered.any():
        return "baseline", False
    names = dict(zip(LAYERS, ("Change", shown.unchanged, "Scenario"), strict=True))
    layer = view.choice(
        st.segmented_control, "Show", LAYERS, "layer", format_func=names.get, label_visibility="collapsed"
    )
    hint = "Heights are exaggerated. Drag with Shift held to turn the view."
    return layer, bool(shown.surface) and view.switch("3-D", "relief", help=hint)


def exports(shown: Comparison) -> None:
    whatif, scenario, surface = shown.whatif, shown.scenario, shown.surface

    def button(label: str, blocks: Callable[[], Any], name: str) -> None:
        def content() -> bytes:
            write_csv((block.assign(scenario=shown.setting) for block in blocks()), file := io.BytesIO())
            return file.getvalue()

        st.download_button(f"{label} (CSV)", content, f"{name}.csv", "text/csv", **style)

    def means(by: str) -> list[pd.DataFrame]:
        return [mean_table(whatif, scenario, by)]

    style: dict[str, Any] = {"on_click": "ignore", "type": "tertiary"}
    with st.popover("Export", icon=":material/download:"):
        if (rows := len(whatif.study.modelled) * (whatif.length(scenario.years) - whatif.first)) > MOST_ROWS:
            words.note(
                f"Every well and date is {rows:,} rows, too many to download. gwl scenario writes them."
            )
        else:
            button("Every well and date", lambda: whatif.table_blocks(scenario), "scenario")
        for by in GROUPINGS:
            button(f"Means by {by}", partial(means, by), f"scenario-by-{by}")
        if surface:
            image = lambda: surface.geotiff(surface.grids(scenario, shown.step))  # noqa: E731
            st.download_button(
                f"Surfaces of {shown.date} (GeoTIFF)", image, "scenario.tif", "image/tiff", **style
            )


def neighbours(shown: Comparison) -> None:
    if (at := last_site(shown.scenario)) is None or not shown.answered.any():
        return
    rows = tables.neighbours(shown)
    title, context = (
        f"The wells nearest to site {at + 1}",
        f"{shown.date}, with the 90% band.",
    )
    columns = {"km away": st.column_config.NumberColumn(format="%.1f")}
    panels.table(
        tables.neighbour_table(rows), title, "neighbours", context, rows, shown.about(), column_config=columns
    )


def side(run: Run, shown: Comparison) -> None:
    well = current.well(run)
    well = well if well in shown.reasons.index else None
    if not shown.answered.any() and shown.scenario.edits_pumping and has_supply(shown.whatif.study):
        from_yearly_totals(shown)
    controls.course(run, shown, well, 290)
    if well:
        st.button(
            "Back to the average",
            type="tertiary",
            icon=":material/close:",
            on_click=current.select,
            args=[None],
        )
    pumped = shown.whatif.study.pumping
    device = "GPU" if pumped and shown.whatif.pumping.device.type == "cuda" else "CPU"
    rerun = f"Each move reruns the response model on the {device}."
    words.note("What this answer rests on", " ".join([*shown.remarks(), *shown.caveats(), rerun]))
    if (
        shown.surface
        and pumped
        and (shown.shows_cone_at_first or view.switch("The cone of depression", "cone"))
    ):
        cone = controls.cone(run, shown)
        context = f"Below the {amount(shown.surface.rim_m, '.1f')} contour, {shown.when}."
        hint = "The surface is interpolated between the wells, and the model stands in for those that were not read."
        for measure in tables.CONE_MEASURES:
            title, about = tables.cone_title(shown, cone, measure), shown.about(through_time=True)
            panels.chart(
                charts.cone_chart(shown, cone, measure), title, f"cone-{measure}", cone, context, about, hint
            )


def from_yearly_totals(shown: Comparison) -> None:
    """Where single wells cannot tell, the basin may. It has no answer to a change by place."""
    with suppress(UnsupportedError):
        if shown.aquifer in shown.whatif.basin.aquifers:
            answer = BasinAnswer(shown.whatif.basin, shown.scenario.pumping_alone())
            words.notice(f"{answer.finding(shown.aquifer)}. {answer.context(shown.aquifer)}")


def changes_table(run: Run, shown: Comparison) -> None:
    if shown.whatif.study.pumping and (
        drawer := panels.drawer("Changes by place and date, as a table", "changes")
    ):
        with drawer:
            changes.editor(shown.whatif, shown.scenario.changes)


def zones(run: Run, shown: Comparison) -> None:
    totals = controls.zone_totals(run, shown)
    context = f"{shown.setting}: the average change{shown.place} {shown.when} with its 90% band"
    context += ", and all pumping in the year up to then." if shown.whatif.study.pumping else "."
    title = tables.zone_title(totals)
    panels.table(tables.zone_table(totals), title, "zone-totals", context, totals, shown.about())


def second_opinion(run: Run, shown: Comparison) -> None:
    if not (shown.answered.any() and shown.scenario.edits_pumping):
        return
    if drawer := panels.drawer("A second opinion: the stack", "stack"):
        with drawer:
            if not training.has_model(run, STACK.name):
                return
            names = (f"{model_title(RESPONSE)} (the default)", model_title(STACK.name))
            with st.spinner("Rerunning the stack"):
                found = tables.second_opinion(shown, stack(run), names)
            figure, about = (
                charts.effects_chart(shown, found.effects),
                replace(shown.about(through_time=True), model=None),
            )
            panels.chart(figure, found.title, "stack", found.effects, found.warning or WHY_DIFFERENT, about)


@current.keeping(1)
def stack(run: Run) -> WhatIf:
    return open_whatif(run, STACK.name)


page.show(diversion)
