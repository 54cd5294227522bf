"""The CNN's panels."""

import pandas as pd
import streamlit as st

from gwlcore.figures import cnn as figures
from gwlcore.figures.per_well import paired_chart
from gwlcore.figures.units import on_gauge
from gwlcore.models.cnn import FACTS
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from gwlcore.views.display import Gauge
from gwlcore.views.papers import cnn as findings
from gwlcore.views.skill import SCORES as METRICS
from gwlcore.views.text import counted, number
from pages.parts.frame import current, view
from pages.parts.models.tables import stored
from pages.parts.widgets import panels, words


def for_network(run: Run) -> None:
    table = stored(run, FACTS.name, "cnn_wells")
    if table.empty:
        return
    wells = table.set_index("well_id")
    about = About.backtest(run.study, model=FACTS.name, wells=len(table), weather="observed")
    left, right = st.columns(2, gap="medium")
    with left:
        metrics = ["nse", "r2", "bias_m"]
        metric = view.choice(
            st.segmented_control, "Map", metrics, "cnn_map", format_func=lambda name: METRICS[name].title
        )
        context = (
            f"NSE above {findings.LEAST_NSE} and R² above {findings.LEAST_R2}, weather observed. "
            f"The sinusoid baseline passes at {findings.passes(wells, 'sinusoid').sum():,}."
        )
        shown = figures.simulation_map(run.study, wells, metric)
        panels.well_map(shown, findings.passing_finding(wells), "cnn-map", context, 320, about=about)
    with right:
        settings, titled = list(findings.SETTINGS), findings.SETTINGS.get
        setting = view.choice(st.segmented_control, "Setting", settings, "cnn_setting", format_func=titled)
        title = f"{findings.SETTINGS[setting]}: the median well chose {wells[setting].median():g}"
        context = f"The best of {wells['trials'].max()} trials at each well, by NSE + R² in validation."
        panels.chart(
            figures.settings_chart(wells, setting), title, "cnn-settings", table, context, about=about
        )
    left, right = st.columns(2, gap="medium")
    names = {"validation_rmse_m": "RMSE in validation (m)", "test_rmse_m": "Change in the test"}
    if len(errors := wells[list(names)].rename(columns=names).dropna()):
        with left:
            ratio = (errors.iloc[:, 1] / errors.iloc[:, 0]).median()
            title = f"The median well's test error is {number(ratio)} times its validation error"
            figure = paired_chart(errors, FACTS.colour, current.well(run))
            context = "Far above the line: overfitted, or the well has changed."
            panels.chart(figure, title, "cnn-errors", table[["well_id", *names]], context, about=about)
    with right:
        _repairs(stored(run, FACTS.name, "cnn_repairs"), About(model=FACTS.name))


def for_well(run: Run, well: str) -> None:
    table = stored(run, FACTS.name, "cnn_wells", well)
    if table.empty:
        words.notice(
            "The CNN needs two years of this well's levels and weather before the validation period."
        )
        return
    about = About.backtest(run.study, model=FACTS.name, well=well, weather="observed")
    fit, rows = table.iloc[0], stored(run, FACTS.name, "cnn_runs", well)
    title = f"From weather alone: NSE {number(fit['test_nse'])}, R² {number(fit['test_r2'])}"
    context = (
        f"The test period, weather observed; the sinusoid baseline has NSE {number(fit['sinusoid_nse'])}."
    )
    hint = (
        f"The settings below are the best of {counted(fit['trials'], 'trial')}. "
        "The band is the network's own uncertainty, not its whole error."
    )
    panels.chart(
        on_gauge(figures.run_chart(rows), Gauge.of(run.study, well)),
        title,
        "cnn-run",
        rows,
        context,
        about,
        hint,
    )
    words.numbers([(f"{fit[setting]}", label) for setting, label in findings.SETTINGS.items()])
    _repairs(stored(run, FACTS.name, "cnn_repairs", well), About(well=well, model=FACTS.name))


def _repairs(repairs: pd.DataFrame, about: About) -> None:
    if repairs.empty:
        words.note("For training, no gap had to be filled and no shift was found.")
        return
    context = "Only this model's training copy is changed. No filled value is scored."
    height = 320 if len(repairs) > 8 else "content"
    shown, title = findings.repairs_table(repairs), findings.repairs_finding(repairs)
    panels.table(shown, title, "cnn-repairs", context, repairs, height=height, about=about)
