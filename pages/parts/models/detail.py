"""The Models page's view of one model: its errors, its training, and the panels of its own paper."""

from dataclasses import replace

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.figures import fit as figures
from gwlcore.figures.theme import model_colour
from gwlcore.models.base import Weather
from gwlcore.models.registry import all_names, model_title, part_title, trained_as
from gwlcore.run.folder import Run
from gwlcore.run.statistics import residuals
from gwlcore.run.storage.sample import SAMPLED_WELLS
from gwlcore.views.about import About
from gwlcore.views.comparison import curve_finding
from gwlcore.views.display import amount
from gwlcore.views.skill import with_baselines
from gwlcore.views.text import WEATHER, counted
from pages.parts.frame import current, page, training
from pages.parts.models import own_panels
from pages.parts.widgets import panels, pickers, words

BOXES = "Boxes hold half of the errors, and whiskers 90%."


def show(run: Run, weather: Weather, lead: int, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    study, trained = run.study, run.models()
    with controls:
        untrained = [name for name in all_names() if name not in trained and trained_as(name) == name]
        model = pickers.model(run, [*trained, *untrained])
    title, ahead = f"“{model_title(model)}”", counted(lead, study.timeline.step)
    if not training.has_model(run, model):
        with top:
            words.headline(f"{title} is not in this run")
        return
    well = current.well(run) if current.well(run) in study.wells.index else None
    pairs, place = _pairs(run, model, weather, lead, well), f" at {well}" if well else ""
    sampled = not well and len(current.scorebook(run).sample()) == SAMPLED_WELLS
    sample = f", at a sample of {SAMPLED_WELLS:,} wells" * sampled
    about = About.backtest(
        study, well=well, wells=pairs["well_id"].nunique(), model=model, weather=weather, lead=lead
    )
    error = (pairs["level_m"] - pairs["observed_m"]).abs()
    with top:
        words.headline(
            f"{ahead} ahead{place}, half of the forecasts of {title} are within {amount(error.median())}"
            if len(pairs)
            else f"{title} has no scored forecast {ahead} ahead{place}",
            f"Tested from {about.period}, {WEATHER[weather]}{sample}.",
        )
    if well:
        with controls:
            st.button(
                "All wells", type="tertiary", icon=":material/close:", on_click=current.select, args=[None]
            )
    if len(pairs):
        with page.guarded():
            _errors(run, model, weather, lead, pairs, about)
    with page.guarded():
        _training(run, trained_as(model), weather)
    with page.guarded():
        own_panels.for_network(run, model)


def _errors(run: Run, model: str, weather: Weather, lead: int, pairs: pd.DataFrame, about: About) -> None:
    step, well, levels = about.step, about.well, pairs[["observed_m", "level_m"]]
    left, middle, right = st.columns(3, gap="medium")
    with left:
        # Pooled levels would line up because the wells lie at different heights, whatever the skill.
        shown = levels if well else levels.sub(pairs["mean_m"], axis=0)
        context = "Each dot is one forecast." if well else "As departures from each well's mean reading."
        figure = figures.agreement_chart(shown, model, "level" if well else "departure")
        panels.chart(figure, "Observed against forecast", "agreement", lambda: pairs, context, about)
    with middle:
        boxes = _by_lead(run, model, weather, well)
        figure = figures.error_chart(boxes, [model_colour(model)] * len(boxes), f"{step.capitalize()}s ahead")
        panels.chart(
            figure,
            "Errors at each lead",
            "errors-by-lead",
            boxes.reset_index(),
            BOXES,
            replace(about, lead=None),
        )
    with right:
        boxes = _by_model(run, model, weather, lead, well)
        labels = boxes.rename(part_title)
        figure = figures.error_chart(labels, [model_colour(name) for name in boxes.index])
        title = "Beside its members and the baselines" if len(boxes) > 3 else "Beside the baselines"
        panels.chart(
            figure,
            title,
            "errors-by-model",
            boxes.reset_index(),
            "On the same forecasts.",
            replace(about, wells=None),
        )


def _training(run: Run, model: str, weather: Weather) -> None:
    seeded = model in run.models_with("seed_skill")
    columns = st.columns(1 + seeded, gap="medium")
    if model in run.models_with("training_curve"):
        with columns[0]:
            curves = run.table("training_curve", model)
            figure, title = figures.curve_chart(curves), curve_finding(curves)
            panels.chart(
                figure,
                title,
                "training-curve",
                curves,
                "A line for each random start (seed).",
                About(model=model),
            )
    if seeded:
        with columns[1]:
            scores = run.table("seed_skill", model, weather=weather)
            figure = figures.seed_chart(scores, model, run.study.timeline.step)
            context = "The model combines them all."
            panels.chart(
                figure,
                "How much the random start matters: each seed alone",
                "seeds",
                scores,
                context,
                About.backtest(run.study, model=model, weather=weather),
            )


_pairs = current.cached(residuals.forecast_pairs)
_by_lead = current.cached(residuals.errors_by_lead)


@current.cached
def _by_model(run: Run, model: str, weather: Weather, lead: int, well: str | None) -> pd.DataFrame:
    family = [name for name in run.models() if trained_as(name) == trained_as(model)]
    names = [name for name in dict.fromkeys([*family, *with_baselines(model)]) if name in run.models()]
    return residuals.errors_by_model(run, names, weather, lead, well)
