"""Well: one hydrograph, with its backtest, outlook, scores, drivers and cleaning."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from gwlcore.evaluation.outlook import assumptions
from gwlcore.figures import hydrograph, status
from gwlcore.figures.hydrograph import Hydrograph
from gwlcore.figures.skill import Scores, simulation_sentence, trust_sentence
from gwlcore.figures.text import WEATHER, chance, column_label, counted, date_label, number
from gwlcore.figures.theme import FORECAST, YELLOW
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE, model_title
from gwlcore.run.folder import Run
from gwlcore.views.hydrograph import driver_series, pumping_series
from pages.parts.frame import current, page, training, view
from pages.parts.models import own_panels
from pages.parts.widgets import panels, pickers, words

HEIGHT = 370
PERIODS = {"since test": "Since the test", "recent": "Recent", "all": "All"}


def well_page(run: Run) -> None:
    study, well = current.study(run), chosen_well(run)
    shown, top = Hydrograph(study, current.status(run).loc[well]), st.container()
    step, excluded, lead = study.timeline.step, study.wells.loc[well, "excluded"], run.settings.horizon
    modelled = not excluded and well in run.study.wells.index and ENSEMBLE in run.models()
    with pickers.row():
        if modelled:
            model, lead, weather = pickers.model(run), pickers.lead(run), pickers.weather()
            shown = with_forecasts(run, shown, model, weather, lead)
        period = view.choice(st.segmented_control, "Period", list(PERIODS), "period", format_func=PERIODS.get)
    with top:
        words.headline(shown.finding(lead), describe(study.wells.loc[well]))
        if pd.notna(shown.status["date"]):
            words.numbers(latest_numbers(shown.status, step) + outlook_numbers(shown.outlook_at(lead), step))

    left, right = st.columns([9, 5], gap="medium")
    with left:
        title = "Readings, backtest and outlook, with 80% and 95% bands" if modelled else "Readings"
        panels.chart(shown.figure(period, HEIGHT), title, "hydrograph", lambda: shown.table().reset_index())
    with right:
        if study.wells["lon"].notna().any():
            standing = status.standing(current.status(run))
            panels.well_map(
                status.status_map(study, standing), "Its place in the network", "place", height=HEIGHT
            )
    if modelled:
        scores, ahead = current.scores(run, model, weather, lead, [well]), counted(lead, step)
        with left:
            words.note(f"{trust_sentence(scores, ahead, weather)} {assumptions(study)}")
            if shown.simulation is not None:
                words.note(simulation_sentence(shown.simulation))
        with right:
            beside_baselines(scores, ahead, weather)
    with left:
        if excluded:
            words.notice(f"This well gets no forecast: {excluded}.")
        elif not modelled and training.has_model(run):
            words.notice("This well came with an update, after the training, and has no forecast.")
        drivers(shown, period)
    cleaning(shown)
    if modelled:
        with page.guarded():
            own_panels.for_well(run, model, well)


def beside_baselines(scores: Scores, ahead: str, weather: Weather) -> None:
    own, *baselines = scores
    if len(scores[own]):
        short = {model_title(name): model_title(name).removesuffix(" baseline") for name in baselines}
        context = f"{counted(scores[own]['n'].iloc[0], 'reading')} scored, {WEATHER[weather]}; beside the baselines."
        short[model_title(own)] = "Model"
        columns = {
            name: st.column_config.NumberColumn(label, format="%.2f", width=16 + 6 * len(label))
            for name, label in short.items()
        }
        columns["Score"] = st.column_config.Column(width=175)
        panels.score_table(scores, f"Scores {ahead} ahead", context, height="content", column_config=columns)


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


def with_forecasts(run: Run, shown: Hydrograph, model: str, weather: Weather, lead: int) -> Hydrograph:
    simulation = run.simulation(model, shown.well)
    hint = "The test period run from weather and pumping alone, with no reading to correct it."
    simulated = len(simulation) > 0 and view.switch("Simulation", "simulation", help=hint)
    return replace(
        shown,
        outlook=run.outlook(model, well=shown.well) if model in run.models_with("outlook") else None,
        backtest=run.backtest(model, weather, lead, shown.well),
        simulation=simulation if simulated else None,
    )


def describe(well: pd.Series) -> str:
    known = well.filter(["zone", "aquifer", "ground_elevation_m"]).replace("", None).dropna()
    parts = [f"{column_label(name).capitalize()}: {value}" for name, value in known.items()]
    return " · ".join([*parts, *(["No position, so not on the maps"] if pd.isna(well["lon"]) else [])])


def latest_numbers(now: pd.Series, step: str) -> list[tuple[str, ...]]:
    numbers: list[tuple[str, ...]] = [
        (f"{number(now['level_m'])} m", f"Read {date_label(now['date'], step)}")
    ]
    if colour := status.STATUS.classes.get(label := now["status"].capitalize()):
        years = f"{now['reference_from']:%Y} to {now['date']:%Y}" + "; provisional" * bool(now["provisional"])
        numbers.append((label, f"Against this season in {years}", colour))
    else:
        numbers.append(("No status", "It needs five years of this season"))
    if pd.notna(trend := now["trend_m_per_year"]):
        numbers.append((f"{number(100 * trend, '+z.1f')} cm", "Trend a year, over the record"))
    return numbers


def outlook_numbers(then: pd.Series | None, step: str) -> list[tuple[str, ...]]:
    if then is None:
        return []
    band = f"80% band {number(then['low80_m'])} to {number(then['high80_m'])}"
    numbers = [
        (f"{number(then['level_m'])} m", f"Outlook for {date_label(then['date'], step)}; {band}", FORECAST)
    ]
    if pd.notna(then["p_below_warning"]):
        kind = "statistical warning level" if then["warning_statistical"] else "warning level"
        below = f"Chance below the {kind} then; below critical, {chance(then['p_below_critical'])}"
        numbers.append((chance(then["p_below_warning"]), below, YELLOW))
    return list(numbers)


def drivers(shown: Hydrograph, period: hydrograph.Period) -> None:
    series = driver_series(shown.study, shown.well) | pumping_series(shown.study)
    if series:
        figure = hydrograph.drivers_chart(series, shown.window(period))
        rows = lambda: pd.concat(series, names=["driver"]).reset_index()  # noqa: E731
        context = f"Per {shown.study.timeline.step}. Grey stretches are estimated, not recorded."
        panels.chart(figure, "What drives the level", "drivers", rows, context)


def cleaning(shown: Hydrograph) -> None:
    rows = shown.cleaning()
    if rows.empty:
        words.note("Cleaning changed nothing at this well.")
        return
    dropped, filled = ((rows["action"] == action).sum() for action in ("dropped", "filled"))
    title = f"Cleaning set aside {counted(dropped, 'reading')} and filled {counted(filled, 'gap')}"
    panels.table(rows.rename(columns=str.capitalize), title, "cleaning")


page.show(well_page)
