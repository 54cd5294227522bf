"""The Models page's leaderboard, tests, map of winners and drought scores, all on the same forecasts."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.evaluation import comparison
from gwlcore.figures import comparison as figures
from gwlcore.metrics import FEWEST_IN_DROUGHT, METRICS
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE, known_models, model_title
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses
from gwlcore.views import comparison as findings
from gwlcore.views.about import About
from gwlcore.views.text import WEATHER, counted
from pages.parts.frame import current, page, training, view
from pages.parts.widgets import panels, pickers, well_panel, words

RANKING_COLUMNS = ["n", "nse", "rmse_m", "drought_rmse_m", "coverage80", "coverage95"]
DROUGHT_COLUMNS = ["n", "rmse_m", "bias_m", "drought_n", "drought_rmse_m", "drought_bias_m"]
BY_SQUARED_ERROR = ("nse", "rmse_m")
"""The scores that a duel speaks for."""
DUELS = (
    "Each pair is compared by RMSE, on the forecasts that both made. Wells share their weather, so a gap is "
    "clear only if it holds at most wells, and from one stretch of the test period to the next. "
    "It must also be at least 2% of the miss."
)


def ranking(run: Run, weather: Weather, lead: int, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    book = current.scorebook(run)
    with controls:
        wanted, names = pickers.metric(book.metrics, "nse"), _compared(run)
    columns = list(dict.fromkeys([*RANKING_COLUMNS, wanted]))
    scores = _scores(run, weather, lead, names, columns)
    metric = comparison.usable_metric(scores, wanted)
    board = analyses.timed(run, comparison.leaderboard(scores, metric))
    values = comparison.on_same_wells(scores, metric)
    about = About.backtest(run.study, wells=len(values), weather=weather, lead=lead)
    if values.empty:
        with top:
            words.headline(
                f"No forecast {about.ahead} ahead could be scored", pickers.shorter_lead(run, lead)
            )
        return
    pair = findings.contenders(board)
    tested = len(pair) == 2 and metric in BY_SQUARED_ERROR
    duel = book.duel(pair[0], pair[1], weather, lead) if tested else None
    with top:
        words.headline(findings.ranking_finding(board, metric, about.ahead, duel), _basis(about))
    if metric != wanted:
        words.notice(f"No well has enough test readings for {METRICS[wanted].title}, so this ranks by RMSE.")
    _leaderboard(board, metric, book.scores(ENSEMBLE, weather, lead, [metric])[metric].count(), about)
    _left_out(names, scores)

    left, right = panels.map_and_side()
    if singles := analyses.single_models(list(scores)):
        with left, page.guarded():
            best = comparison.winners(values[singles], metric)["winner"]
            panels.well_map(
                figures.winner_map(run.study, best, values[singles], metric),
                findings.winner_finding(best),
                "winners",
                "With hindsight: a narrow win may not repeat.",
                about=about,
            )
    with right, page.guarded():
        model = pickers.model(run, board["model"].tolist())
        if (well := current.well(run)) and well in run.study.wells.index:
            well_panel.backtest(run, well, model, weather, lead)
        _duels(run, model, [name for name in scores if name != model], weather, lead)
    if len(scores) > 1 and (
        drawer := panels.drawer(f"The tests of “{words.plain(model_title(model))}”", "tests")
    ):
        with drawer:
            _tests_table(_tests(run, weather, lead, names, columns, metric), model, about)
    _untrained(run)


def droughts(run: Run, weather: Weather, lead: int, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    with controls:
        names = _compared(run)
    scores = _scores(run, weather, lead, names, DROUGHT_COLUMNS)
    table = comparison.drought_scores(scores)
    meaning = "A drought is the lowest fifth of a well's levels for the time of year."
    if table.empty:
        with top:
            words.headline("The test period holds too little drought to score", meaning)
        words.notice(
            f"A well needs {FEWEST_IN_DROUGHT} such readings in the test period, and five years of record."
        )
        return
    wells, readings = table[["wells", "drought_n"]].iloc[0].astype(int)
    about = About.backtest(run.study, wells=wells, weather=weather, lead=lead)
    with top:
        words.headline(findings.drought_finding(table, about.ahead), f"{meaning} {_basis(about)}")
    left, right = st.columns(2, gap="medium")
    with left:
        series = {"drought_rmse_m": "In droughts", "rmse_m": "At all times"}
        panels.chart(
            figures.drought_chart(table, series, "RMSE (m)"),
            "The typical miss",
            "drought-rmse",
            table,
            f"{'Medians over' if wells > 1 else 'At'} {counted(wells, 'well')}, "
            f"with {counted(readings, 'reading')} in drought.",
            about,
        )
    with right:
        series = {"drought_bias_m": "In droughts", "bias_m": "At all times"}
        panels.chart(
            figures.drought_chart(table, series, "Forecast minus reading (m)"),
            findings.drought_bias_finding(table),
            "drought-bias",
            table,
            "Above zero, a forecast promised more water than there was.",
            about,
            "These readings are picked for being low, so even an unbiased model runs high on them.",
        )
    _left_out(names, scores)


def _compared(run: Run) -> list[str]:
    own, every = run.models(members=False), run.models()
    hint = "Also rank the learners inside a model, such as the stack's six."
    return every if every != own and view.switch("Members", "members", help=hint) else own


def _basis(about: About) -> str:
    return f"Tested from {about.period}, {WEATHER[str(about.weather)]}."


def _leaderboard(board: pd.DataFrame, metric: str, fullest: int, about: About) -> None:
    """`fullest` is the number of wells at which the blend has the score."""
    table = findings.leaderboard_table(board, metric)
    wells, forecasts = board[["wells", "forecasts"]].iloc[0]
    config = {
        name: st.column_config.NumberColumn(format="%.3f", alignment="left")
        for name in table.select_dtypes("floating")
    }
    for band in (80, 95):
        config[f"Inside the {band}% band"] = st.column_config.NumberColumn(format="%.0f%%", alignment="left")
    config["Rank"] = st.column_config.NumberColumn(width=48, alignment="left")
    config["Training time"] = st.column_config.TextColumn(
        help="With backtesting. A member shows its model's time, and the blend that of all.",
    )
    context = f"Scores are medians over {counted(int(wells), 'well')}." if wells > 1 else ""
    if fullest > wells:
        context += f" The Skill page has {fullest:,}, since not every model forecasts them all."
    panels.table(
        table,
        f"Every model on the same {counted(int(forecasts), 'forecast')}",
        "leaderboard",
        context,
        board.assign(ranked_by=metric),
        about,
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


def _duels(run: Run, model: str, others: list[str], weather: Weather, lead: int) -> None:
    if not others:
        return
    book = current.scorebook(run)
    rows = findings.duel_rows({other: book.duel(model, other, weather, lead) for other in others})
    panels.chart(
        figures.duel_chart(rows),
        findings.duels_finding(rows, model),
        "model-duels",
        rows,
        "A pale bar is a gap that is tiny, or could be chance.",
        About.backtest(run.study, model=model, weather=weather, lead=lead),
        DUELS,
    )


def _tests_table(tests: pd.DataFrame, model: str, about: About) -> None:
    panels.table(
        findings.tests_table(tests[tests["model"] == model].sort_values("better_at")),
        "The verdict rests on the test through time",
        "model-tests",
        "Wilcoxon's and Mann-Whitney's tests take wells as independent, so they overstate.",
        tests,
        about,
        DUELS,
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


@current.keeping(12)
def _scores(run: Run, weather: Weather, lead: int, names: list[str], columns: list[str]) -> analyses.Scores:
    return analyses.shared_scores(current.scorebook(run), weather, lead, names, columns)


@current.keeping(12)
def _tests(
    run: Run, weather: Weather, lead: int, names: list[str], columns: list[str], metric: str
) -> pd.DataFrame:
    scores = _scores(run, weather, lead, names, columns)
    return analyses.tests_between(current.scorebook(run), scores, metric, weather, lead)
