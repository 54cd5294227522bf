"""The Models page's view of `ensemble`: its weights by lead and by well."""

from dataclasses import replace

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gwlcore.figures import comparison as figures
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE, model_title
from gwlcore.run.folder import Run
from gwlcore.views.about import About
from gwlcore.views.comparison import weights_finding
from gwlcore.views.text import WEATHER, counted
from pages.parts.frame import current, view
from pages.parts.widgets import panels, words


def show(run: Run, weather: Weather, lead: int, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    study, by_lead = run.study, _weights(run, weather, "lead")
    about = About(study.timeline.step, model=ENSEMBLE, weather=weather)
    with controls:
        member = view.choice(
            st.selectbox,
            "Map the weight of",
            list(by_lead),
            "member",
            default=by_lead.loc[lead].idxmax(),
            format_func=model_title,
            width=230,
        )
    with top:
        words.headline(
            f"{counted(lead, study.timeline.step)} ahead, {weights_finding(by_lead.loc[lead])}",
            f"Mean weights over the wells, {WEATHER[weather]}. They were learned before the test period.",
        )
    left, right = panels.map_and_side()
    with left:
        panels.well_map(
            figures.weight_map(study, _weights(run, weather, "well_id", lead=lead), member),
            f"The weight of “{model_title(member)}” at each well",
            "weights",
            "A well departs from the network's weights only as far as its own record supports.",
            about=replace(about, lead=lead),
        )
    with right:
        if (well := current.well(run)) and len(own := _weights(run, weather, "lead", well=well)):
            _chart(
                run,
                own,
                f"At {well}, {weights_finding(own.loc[lead])}",
                "well-weights",
                replace(about, well=well),
            )
        _chart(run, by_lead, "Mean weights at each lead", "weights-by-lead", about)
        if not well:
            words.note(panels.how_to_select(study, "its own weights"))


def _chart(run: Run, weights: pd.DataFrame, title: str, key: str, about: About) -> None:
    panels.chart(
        figures.weights_chart(weights, run.study.timeline.step),
        title,
        key,
        weights.reset_index(),
        about=about,
    )


@current.cached
def _weights(
    run: Run, weather: Weather, by: str, lead: int | None = None, well: str | None = None
) -> pd.DataFrame:
    """A row for each value of `by`, and a column for each member."""
    rows = run.table("weights", columns=[by, "member", "weight"], weather=weather, lead=lead, well_id=well)
    return rows.pivot_table("weight", by, "member", sort=False).rename_axis(columns=None)
