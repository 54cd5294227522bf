"""Diversion: what more or less diverted water, or pumping, does to levels."""

import io
from typing import Any

import pandas as pd
import streamlit as st

from gwlcore.figures import scenario_charts as charts
from gwlcore.figures.scenario import LAYERS, Basin, Comparison, describe, levers, metres, moved
from gwlcore.figures.text import counted, date_label, number
from gwlcore.files.writing import write_csv
from gwlcore.models.registry import RESPONSE, model_title
from gwlcore.models.stack import FACTS as STACK
from gwlcore.run.folder import Run
from gwlcore.scenario.pumping.stacked import WHY_DIFFERENT
from gwlcore.scenario.saved import delete_scenario, saved_scenarios
from gwlcore.scenario.scenario import MOST_YEARS, Scenario
from gwlcore.scenario.whatif import WhatIf
from pages.parts.frame import current, page, training, view
from pages.parts.frame.access import view_only
from pages.parts.whatif import controls
from pages.parts.widgets import panels, pickers, slider, words

MAP_HEIGHT = "clamp(320px, min(100vh - 362px, 56vw), 740px)"
MOST_ROWS = 3_000_000
"""A download is held in memory, at about 110 bytes a row."""


def diversion(run: Run) -> None:
    top = st.container()
    if run.study.pumping is None:
        words.headline("This study has no pumping to change")
        words.notice(controls.NO_PUMPING)
        return
    if not training.has_model(run, RESPONSE):
        with top:
            words.headline("The what-if needs the aquifer response model")
        return
    basin = controls.basin(run)
    with pickers.row():
        track = st.container(width="stretch", key="share")
        aquifer = aquifer_choice(basin)
        lever, frame = options(basin)
        actions = st.container(horizontal=True, width="content")
    share, dates = controls.share_slider(lever), timeline(run, frame.years)

    def compared() -> Comparison:
        return basin.compare(moved(frame, lever, share.value), aquifer, -dates.value)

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
            mapped = controls.with_pumps(shown.map(layer, relief, lever), pumps)
            panels.well_map(mapped, shown.map_title(layer), "scenario", height=MAP_HEIGHT)
        with top:
            words.headline(shown.finding(), shown.context())
        with figures:
            words.numbers(shown.numbers())
            (words.notice if shown.implied.extreme else words.note)(shown.remarks())

    slider.live(draw, [(share, track), (dates, clock)])
    shown = compared()
    with actions:
        controls.saving(run, shown.scenario, "Save")
        exports(shown)
    with right, page.guarded():
        side(run, shown)
    for section in (zones, second_opinion, saved):
        with page.guarded():
            section(run, shown)


def aquifer_choice(basin: Basin) -> str:
    if len(basin.aquifers) == 1:
        return basin.aquifers[0]
    naming = lambda name: str(name) or "Unknown"  # noqa: E731
    return view.choice(st.selectbox, "Aquifer", basin.aquifers, "aquifer", format_func=naming, width=130)


def options(basin: Basin) -> tuple[str, Scenario]:
    """What the slider moves, and the scenario's zones and years."""
    lever, *others = levers(basin.study)
    with st.popover("Where and when", icon=":material/tune:", key="options"):
        if others:
            lever = view.choice(
                st.segmented_control, "The slider moves", [lever, *others], "lever", format_func=str.title
            )
        names, zones = basin.whatif.zones.tolist(), []
        if len(names) > 1:
            zones = view.several(
                "Change only the pumps in", names, "zones", placeholder="All zones", width=320
            )
        years = view.number(st.slider, "Years past the record", 0, MOST_YEARS, "years", 0, width=320)
    return lever, Scenario(zones=tuple(zones), years=years)


@current.cached
def timeline(run: Run, years: int) -> slider.Slider:
    """Its values count steps up to the scenario's end, which is 0."""
    engine = controls.basin(run).whatif
    texts = [date_label(date, engine.study.timeline.step) for date in engine.dates(years)[engine.first :]]
    return slider.Slider("date", "Date on the map", texts, 0, low=1 - len(texts), timeline=True)


def layer_choice(shown: Comparison) -> tuple[str, bool]:
    if not shown.answered.any():
        return "baseline", False
    names = dict(zip(LAYERS, ("Change", shown.unchanged, "Scenario"), strict=True))
    layer = view.choice(
        st.segmented_control, "Show", LAYERS, "layer", format_func=names.get, label_visibility="collapsed"
    )
    hint = "Heights are exaggerated. Drag with Shift held to turn the view."
    return layer, bool(shown.basin.surface(shown.aquifer)) and view.switch("3-D", "relief", help=hint)


def exports(shown: Comparison) -> None:
    engine, surface = shown.basin.whatif, shown.basin.surface(shown.aquifer)

    def table() -> bytes:
        file = io.BytesIO()
        write_csv(engine.table_blocks(shown.scenario), file)
        return file.getvalue()

    style: dict[str, Any] = {"on_click": "ignore", "type": "tertiary"}
    with st.popover("Export", icon=":material/download:"):
        if (
            rows := len(engine.study.modelled) * (engine.length(shown.scenario.years) - engine.first)
        ) > MOST_ROWS:
            words.note(
                f"Every well and date is {rows:,} rows, too many to download. gwl scenario writes them."
            )
        else:
            st.download_button("Every well and date (CSV)", table, "scenario.csv", "text/csv", **style)
        if surface:
            image = lambda: surface.geotiff(surface.grids(shown.scenario, shown.step))  # noqa: E731
            st.download_button(
                f"Surfaces of {shown.date} (GeoTIFF)", image, "scenario.tif", "image/tiff", **style
            )


def side(run: Run, shown: Comparison) -> None:
    well, basin = current.well(run), shown.basin
    controls.course(run, shown, well, 290)
    if well:
        st.button(
            "Back to the average",
            type="tertiary",
            icon=":material/close:",
            on_click=current.select,
            args=[None],
        )
    words.note(
        f"{shown.caveats()} The model bridges gaps in the readings. "
        f"Each move reruns the response model on the {'GPU' if basin.whatif.device.type == 'cuda' else 'CPU'}."
    )
    if surface := basin.surface(shown.aquifer):
        cone = controls.cone(run, shown.scenario, shown.aquifer)
        context = f"Below the {number(surface.rim_m, '.1f')} m contour, {shown.when}."
        for measure in charts.CONE_MEASURES:
            title = charts.cone_title(shown, cone, measure)
            panels.chart(charts.cone_chart(shown, cone, measure), title, f"cone-{measure}", cone, context)


def zones(run: Run, shown: Comparison) -> None:
    totals = charts.zone_totals(shown)
    context = (
        f"{describe(shown.scenario)}: the average change{shown.place} {shown.when} with its 90% band, "
        "and the pumping of the year up to then."
    )
    panels.table(charts.zone_table(totals), charts.zone_title(totals), "zone-totals", context, export=totals)


def second_opinion(run: Run, shown: Comparison) -> None:
    if not shown.answered.any() or not (drawer := panels.drawer("A second opinion: the stack", "stack")):
        return
    with drawer:
        if not training.has_model(run, STACK.name):
            return
        names = (f"{model_title(RESPONSE)} (the default)", model_title(STACK.name))
        with st.spinner("Rerunning the stack"):
            effects = charts.second_opinion(shown, stack(run), names)
        then = effects[effects["date"] == shown.basin.whatif.dates(shown.scenario.years)[shown.step]]
        own, other = (metres(value, "+") for value in then["effect_m"])
        title = f"{describe(shown.scenario)}, the stack finds {other} m {shown.when}, against {own} m"
        title = title if pd.notna(then["effect_m"].iloc[1]) else f"The stack has no answer for {shown.date}"
        panels.chart(charts.effects_chart(shown, effects), title, "stack", effects, WHY_DIFFERENT)


@current.cached
def stack(run: Run) -> WhatIf:
    from gwlcore.scenario.opening import open_whatif

    return open_whatif(run, STACK.name)


def saved(run: Run, shown: Comparison) -> None:
    scenarios = saved_scenarios(run.folder)
    if not scenarios or not (
        drawer := panels.drawer(f"Compare with {counted(len(scenarios), 'saved scenario')}", "saved")
    ):
        return
    with drawer:
        both = {"On the slider": shown.scenario} | scenarios
        effects = charts.mean_effects(shown, both)
        panels.chart(
            charts.effects_chart(shown, effects), f"The average change{shown.place}", "compared", effects
        )
        panels.table(
            charts.scenario_table(shown, both), "Each scenario at its end, with its 90% band", "scenarios"
        )
        with pickers.row():
            name = st.selectbox("Saved scenario", scenarios, width=280)
            lever = slider_lever(shown.basin, scenarios[name])
            st.button(
                "Put on the slider", disabled=not lever, on_click=restore, args=[scenarios[name], lever]
            )
            if not view_only():
                st.button("Delete", type="tertiary", on_click=delete_scenario, args=[run.folder, name])


def slider_lever(basin: Basin, scenario: Scenario) -> str | None:
    """The lever that makes this scenario on its own, if one does. A plan has none."""
    frame = Scenario(zones=scenario.zones, years=scenario.years)
    return next((lever for lever in levers(basin.study) if moved(scenario, lever, 100) == frame), None)


def restore(scenario: Scenario, lever: str) -> None:
    for name, value in {
        "lever": lever,
        lever: round(getattr(scenario, lever)),
        "years": scenario.years,
    }.items():
        view.put(name, value)
    st.query_params["zones"] = list(scenario.zones)


page.show(diversion)
