"""Well: one well's forecast, what moves it, and which of its readings to doubt."""

from dataclasses import replace

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.figures import hydrograph as figures
from gwlcore.figures.maps import WellMap
from gwlcore.figures.status import status_map
from gwlcore.figures.well import well_numbers
from gwlcore.forcing.record import RAIN
from gwlcore.models.registry import ENSEMBLE, model_title
from gwlcore.run.folder import Run
from gwlcore.views import hydrograph as views
from gwlcore.views import network
from gwlcore.views.about import About
from gwlcore.views.hydrograph import Hydrograph, Period
from gwlcore.views.skill import simulation_sentence, trust_sentence
from gwlcore.views.status import standing
from gwlcore.views.suspects import suspects_note
from gwlcore.views.text import WEATHER, counted
from pages.parts.diagnostics import sheet, suspects
from pages.parts.frame import current, page, training, view
from pages.parts.issues import earlier
from pages.parts.models import own_panels
from pages.parts.whatif import weather
from pages.parts.widgets import panels, pickers, words

HEIGHT = 370
TABS = {"forecast": "Forecast", "causes": "What moves it", "readings": "Readings"}
PERIODS = {"since test": "Since the test", "recent": "Recent", "all": "All"}


def well_page(run: Run) -> None:
    well = chosen_well(run)
    shown = Hydrograph(
        current.study(run), current.status(run).loc[well], suspects=suspects.of_well(run, well)
    )
    top, controls = st.container(), pickers.row()
    with controls:
        tab = view.choice(st.segmented_control, "Show", list(TABS), "tab", format_func=TABS.get)
    if tab == "causes":
        sheet.for_well(run, well, top, controls)
    elif tab == "readings":
        suspects.for_well(run, shown, top)
    else:
        forecast(run, shown, top, controls)


def forecast(run: Run, shown: Hydrograph, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    well, excluded = shown.well, shown.study.wells.loc[shown.well, "excluded"]
    modelled = not excluded and ENSEMBLE in current.models(run)
    with controls:
        lead = pickers.lead(run) if modelled else run.settings.horizon
        # A well that came after the training has no response to other weather.
        ahead = weather.control(run) if modelled and well in run.study.wells.index else weather.Ahead(run)
        with st.popover("Chart", icon=":material/tune:", key="chart options"):
            period = view.choice(
                st.segmented_control, "Period", list(PERIODS), "period", format_func=PERIODS.get
            )
            shown = with_forecasts(run, shown, lead) if modelled else shown
    tiles, (left, right) = st.container(), st.columns([9, 5], gap="medium")
    stage = left.container()

    def draw() -> None:
        now = shown
        if ahead.edited and shown.model and shown.outlook is not None:
            now = replace(
                shown,
                outlook=ahead.outlook(shown.model, well=well),
                edits=ahead.words,
                unedited=shown.outlook,
            )
        with top:
            words.headline(now.finding(lead), now.place())
        with tiles:
            words.numbers(well_numbers(now, lead))
        with stage:
            figure, rows = figures.hydrograph_chart(now, period, HEIGHT), lambda: now.table().reset_index()
            panels.chart(figure, now.title(), "hydrograph", rows, about=now.about(period))
            if now.edits:
                words.note(ahead.assumes)
            elif now.model and now.outlook_at() is not None:
                basis = rests_on(run, now.model)
                words.note(" ".join([basis.line, *basis.faults]), basis.more)

    ahead.live(draw)
    with right:
        place_map(run)
    with left:
        if excluded:
            words.notice(f"This well gets no forecast: {excluded}.")
        elif training.has_model(run) and shown.backtest is None:
            words.notice("This well came after the training, so it has no backtest.")
        words.note(suspects_note(shown.suspects, shown.step))
    if shown.backtest is not None:
        scores(run, shown, lead, left, right)
    with left:
        drivers(shown, period)
    if shown.model:
        with page.guarded():
            recovery(run, shown, lead)
        with page.guarded():
            earlier.show(run, well, shown.model)
            if shown.backtest is not None:
                own_panels.for_well(run, shown.model, well)


def chosen_well(run: Run) -> str:
    """The selected well. Until there is one, the well with the longest recent record."""
    if well := current.well(run):
        return well
    table = current.status(run)
    well = str(
        table.sort_values(["stale", "reference_years"], ascending=[True, False], kind="stable").index[0]
    )
    if asked := view.get("well"):
        words.notice(f"This study has no well “{asked}”. Here is {well} instead.")
    current.select(well)
    return well


def with_forecasts(run: Run, shown: Hydrograph, lead: int) -> Hydrograph:
    """Draws the controls that choose them."""
    model, mode = pickers.model(run), pickers.weather()
    hint = "The test period run from weather and pumping alone, with no reading to correct it."
    simulated = model in run.models_with("simulation") and view.switch("Simulation", "simulation", help=hint)
    return replace(
        shown.tested(run, model, mode, lead),
        outlook=run.outlook(model, well=shown.well) if model in run.models_with("outlook") else None,
        simulation=run.simulation(model, shown.well) if simulated else None,
    )


def place_map(run: Run) -> None:
    study, status = current.study(run), current.status(run)
    if study.wells["lon"].notna().any():
        about = About(study.timeline.step, wells=len(status), dates=(status["as_of"].iloc[0],))
        panels.well_map(network_map(run), "Its place in the network", "place", height=HEIGHT, about=about)


def scores(run: Run, shown: Hydrograph, lead: int, left: DeltaGenerator, right: DeltaGenerator) -> None:
    """The backtest's verdict, and its table beside the baselines."""
    model, mode = shown.model or ENSEMBLE, shown.weather
    tables = current.scores(run, model, mode, lead, [shown.well])
    about = About.backtest(run.study, well=shown.well, model=model, weather=mode, lead=lead)
    with left:
        words.note(trust_sentence(tables, about.ahead, mode))
        if shown.simulation is not None:
            words.note(simulation_sentence(shown.simulation))
    if tables[model].empty:
        return
    short = {model_title(name): model_title(name).removesuffix(" baseline") for name in tables}
    columns = {
        name: st.column_config.NumberColumn(label, format="%.2f", width=18 + 6 * len(label))
        for name, label in (short | {model_title(model): "Model"}).items()
    }
    columns["Score"] = st.column_config.Column(width=155)
    title = f"Scores {about.ahead} ahead, beside the baselines"
    context = f"{counted(int(tables[model]['n'].iloc[0]), 'reading')} scored, {WEATHER[mode]}."
    with right:
        panels.score_table(tables, title, context, about=about, height="content", column_config=columns)


def recovery(run: Run, shown: Hydrograph, lead: int) -> None:
    able = shown.backtest is not None and weather.can_answer(run) and RAIN in shown.study.drivers
    if able and (
        drawer := panels.drawer("How much rain would keep it normal, or bring it back?", "recovery")
    ):
        with drawer:
            weather.recovery(run, pd.Index([shown.well]), lead)


def drivers(shown: Hydrograph, period: Period) -> None:
    series = views.driver_series(shown.study, shown.well) | views.pumping_series(shown.study)
    if series:
        figure = figures.drivers_chart(series, shown.window(period))
        rows = lambda: pd.concat(series, names=["driver"]).reset_index()  # noqa: E731
        estimated = any(table["estimated"].any() for table in series.values())
        context = f"Per {shown.step}." + " Grey stretches are estimated, not recorded." * estimated
        about = About(shown.step, shown.well, dates=shown.window(period, margins=False))
        panels.chart(figure, "The drivers, over the same dates", "drivers", rows, context, about)


@current.cached
def network_map(run: Run) -> WellMap:
    return status_map(current.study(run), standing(current.status(run)))


rests_on = current.cached(network.rests_on)

page.show(well_page)
