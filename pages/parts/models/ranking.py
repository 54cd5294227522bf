"""The Models page's leaderboard, tests, map of winners and drought scores, all on the same forecasts."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.evaluation import comparison
from gwlcore.figures import comparison as figures
from gwlcore.figures.skill import tested_period
from gwlcore.figures.text import WEATHER, counted, number
from gwlcore.metrics import FEWEST_IN_DROUGHT, METRICS
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE, known_models, model_title
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses
from gwlcore.views.about import About
from pages.parts.frame import current, page, training, view
from pages.parts.widgets import panels, pickers, well_panel, words

RANKING_COLUMNS = ["n", "nse", "rmse_m", "drought_rmse_m", "coverage80", "coverage95"]
DROUGHT_COLUMNS = ["n", "rmse_m", "bias_m", "drought_n", "drought_rmse_m", "drought_bias_m"]


def ranking(run: Run, weather: Weather, lead: int, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    with controls:
        wanted, names = pickers.metric(), _compared(run)
    columns = list(dict.fromkeys([*RANKING_COLUMNS, wanted]))
    scores, ahead = _scores(run, weather, lead, names, columns), counted(lead, run.study.timeline.step)
    metric = comparison.usable_metric(scores, wanted)
    board = analyses.timed(run, comparison.leaderboard(scores, metric))
    if not board["wells"].any():
        with top:
            words.headline(f"No forecast {ahead} ahead could be scored", "Try a shorter lead.")
        return
    with top:
        words.headline(figures.ranking_finding(board, metric, ahead), _basis(run, weather))
    if metric != wanted:
        words.notice(f"No well has enough test readings for {METRICS[wanted].title}, so this ranks by RMSE.")
    fullest = current.skill(run, ENSEMBLE, weather, lead, [metric])[metric].count()
    _leaderboard(board, metric, fullest)
    _left_out(names, scores)

    left, right = panels.map_and_side()
    values = comparison.on_same_wells(scores, metric)
    if singles := analyses.single_models(list(scores)):
        with left, page.guarded():
            panels.well_map(
                figures.winner_map(run.study, values[singles], metric),
                figures.winner_finding(values[singles], metric),
                "winners",
                "With hindsight: a narrow win may not repeat.",
                about=About.backtest(run.study, weather=weather, lead=lead),
            )
    with right, page.guarded():
        model = pickers.model(run, board["model"].tolist())
        if (well := current.well(run)) and well in run.study.wells.index:
            well_panel.backtest(run, well, model, weather, lead)
        _differences(_tests(run, weather, lead, names, columns, metric), model)
    _untrained(run)


def droughts(run: Run, weather: Weather, lead: int, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    with controls:
        names = _compared(run)
    scores, ahead = (
        _scores(run, weather, lead, names, DROUGHT_COLUMNS),
        counted(lead, run.study.timeline.step),
    )
    table = comparison.drought_scores(scores)
    meaning = "A drought is the lowest fifth of a well's levels for the time of year."
    if table.empty:
        with top:
            words.headline("The test period holds too little drought to score", meaning)
        words.notice(
            f"A well needs {FEWEST_IN_DROUGHT} such readings in the test period, and five years of record."
        )
        return
    with top:
        words.headline(figures.drought_finding(table, ahead), f"{meaning} {_basis(run, weather)}")
    wells, readings, bias = table[["wells", "drought_n", "drought_bias_m"]].iloc[0]
    left, right = st.columns(2, gap="medium")
    with left:
        panels.chart(
            figures.drought_chart(
                table, {"drought_rmse_m": "In droughts", "rmse_m": "At all times"}, "RMSE (m)"
            ),
            "The typical miss",
            "drought-rmse",
            table,
            f"Medians over {counted(int(wells), 'well')}, with {counted(int(readings), 'reading')} in drought.",
        )
    with right:
        series = {"drought_bias_m": "In droughts", "bias_m": "At all times"}
        panels.chart(
            figures.drought_chart(table, series, "Forecast minus reading (m)"),
            f"In a drought, even the best runs {number(abs(bias))} m too {'high' if bias > 0 else 'low'}",
            "drought-bias",
            table,
            "Above zero, a forecast promised more water than there was.",
        )
    _left_out(names, scores)


def _compared(run: Run) -> list[str]:
    own, every = run.models(members=False), run.models()
    hint = "Also rank the learners inside a model, such as the stack's six."
    return every if every != own and view.switch("Members", "members", help=hint) else own


def _basis(run: Run, weather: Weather) -> str:
    return f"Tested from {tested_period(run.study)}, {WEATHER[weather]}."


def _leaderboard(board: pd.DataFrame, metric: str, fullest: int) -> None:
    """`fullest` is the number of wells at which the blend has the score."""
    table, (wells, forecasts) = (
        figures.leaderboard_table(board, metric),
        board[["wells", "forecasts"]].iloc[0],
    )
    config = {
        name: st.column_config.NumberColumn(format="%.3f", alignment="left")
        for name in table.select_dtypes("floating")
    }
    for band in (80, 95):
        name = f"Inside the {band}% band"
        table[name], config[name] = (
            100 * table[name],
            st.column_config.NumberColumn(format="%.0f%%", alignment="left"),
        )
    config["Rank"] = st.column_config.NumberColumn(width=48, alignment="left")
    config["Training time"] = st.column_config.TextColumn(
        help="With backtesting. A member shows its model's time, and the blend that of all.",
    )
    context = f"Scores are medians over {counted(int(wells), 'well')}."
    if fullest > wells:
        context += f" The Skill page has {fullest:,}, since not every model forecasts them all."
    panels.table(
        table,
        f"Every model on the same {counted(int(forecasts), 'forecast')}",
        "leaderboard",
        context,
        board,
        column_config=config,
        height="content",
        row_height=28,
        placeholder="not defined",
    )


def _left_out(names: list[str], scores: analyses.Scores) -> None:
    if left := [f"“{model_title(name)}”" for name in names if name not in scores]:
        words.note(
            f"Not ranked, since that would leave under half of the forecasts to compare: {', '.join(left)}."
        )


def _differences(tests: pd.DataFrame, model: str) -> None:
    own = tests[tests["model"] == model].sort_values("better_at")
    if own.empty:
        return
    title = figures.tests_finding(own, model)
    panels.chart(figures.duel_chart(own), title, "model-duels", own, "A pale bar could be chance.")
    panels.table(
        figures.duel_table(own),
        "The tests",
        "model-tests",
        "The paired test (Wilcoxon) compares well by well. Mann-Whitney compares only the two spreads of "
        "scores, and so sees less. Both allow for the number of pairs, and take wells as independent.",
        tests,
        height="content",
        row_height=28,
    )


def _untrained(run: Run) -> None:
    absent = [name for name in known_models() if name not in run.models()]
    if absent and (
        drawer := panels.drawer(f"{counted(len(absent), 'more model')} not in this run", "untrained")
    ):
        with drawer:
            for name in absent:
                training.has_model(run, name)


@current.cached
def _scores(run: Run, weather: Weather, lead: int, names: list[str], columns: list[str]) -> analyses.Scores:
    return analyses.shared_scores(run, weather, lead, names, columns)


@current.cached
def _tests(
    run: Run, weather: Weather, lead: int, names: list[str], columns: list[str], metric: str
) -> pd.DataFrame:
    scores = _scores(run, weather, lead, names, columns)
    return comparison.pair_tests(comparison.on_same_wells(scores, metric), metric)
