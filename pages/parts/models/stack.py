"""The stack's part of the Models page: its weights, its members' errors, its residuals and its inputs."""

import pandas as pd
import streamlit as st

from gwlcore.figures import stack as figures
from gwlcore.models.stack import FACTS
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from gwlcore.views.papers import stack as findings
from gwlcore.views.text import WEATHER
from pages.parts.frame import current, view
from pages.parts.widgets import panels

SCORES = {"member": "Model", "mae_m": "MAE (m)", "rmse_m": "RMSE (m)"}


def for_network(run: Run) -> None:
    weights, scores, checks, residuals = (
        _in_weather(run, name, view.get("weather") or "unknown")
        for name in ("weights", "member_scores", "residual_checks", "residuals")
    )
    check = checks.iloc[0]
    about = About.backtest(run.study, model=FACTS.name, weather=check["weather"], lead=int(check["lead"]))
    tested = f"One fit, tested {about.ahead} ahead, {WEATHER[check['weather']]}."
    left, right = st.columns(2, gap="medium")
    with left:
        top = weights.loc[weights["weight"].idxmax()]
        title = f"“{findings.MEMBERS[top['member']]}” has the most weight, {top['weight']:.0%}"
        context = "Learned on readings that the members had not seen. The dashed line is an equal share."
        panels.chart(figures.weights_chart(weights), title, "stack-weights", weights, context, about=about)
    with right:
        shown = scores.assign(member=scores["member"].map(findings.MEMBERS))[list(SCORES)].rename(
            columns=SCORES
        )
        panels.table(
            shown, findings.scores_finding(scores), "stack-scores", tested, export=scores, about=about
        )
    if len(residuals):
        left, right = st.columns(2, gap="medium")
        with left:
            title, evidence = findings.residual_finding(check)
            figure = figures.residual_chart(residuals["residual_m"], 380)
            panels.chart(figure, title, "stack-residuals", residuals, evidence, about=about)
        with right:
            bias = figures.residual_map(run.study, residuals)
            panels.well_map(
                bias, "Where it forecasts too high or too low", "stack-bias", tested, 380, about=about
            )
    _inputs(run)


def _inputs(run: Run) -> None:
    about = About(model=FACTS.name)
    inputs, correlation = _table(run, "inputs"), _table(run, "correlation")
    left, right = st.columns(2, gap="medium")
    with left:
        title = f"It keeps {inputs['kept'].sum()} of {len(inputs)} inputs"
        context = "Levels, the time of year and pumping always stay."
        panels.chart(figures.information_chart(inputs), title, "stack-inputs", inputs, context, about=about)
    with right:
        context = "Of two with a Pearson's r beyond 0.6, one is dropped."
        figure = figures.correlation_chart(correlation)
        panels.chart(
            figure, "How alike the inputs are", "stack-correlation", correlation, context, about=about
        )


def _in_weather(run: Run, name: str, weather: str) -> pd.DataFrame:
    """A study without drivers has only `unknown`."""
    table = _table(run, name)
    return table[table["weather"] == (weather if weather in set(table["weather"]) else "unknown")]


@current.cached
def _table(run: Run, name: str) -> pd.DataFrame:
    return run.table(name, FACTS.name)
