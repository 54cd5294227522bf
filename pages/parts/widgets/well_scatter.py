"""A score against a property of the wells. A click on a dot selects its well."""

import pandas as pd
import streamlit as st

from gwlcore.figures.drivers import scatter_chart
from gwlcore.run.folder import Run
from gwlcore.views.about import UNSTATED, About
from pages.parts.frame import current
from pages.parts.widgets import panels

KEY = "skill-against-feature"


def show(
    run: Run,
    feature: pd.Series,
    skill: pd.Series,
    metric: str,
    title: str,
    context: str = "",
    about: About = UNSTATED,
) -> None:
    def clicked() -> None:
        for point in st.session_state[f"chart {KEY}"].selection.points[:1]:
            if "customdata" in point:
                current.select(skill.index[point["customdata"]])

    def rows() -> pd.DataFrame:
        return skill.to_frame(metric).join(feature, rsuffix=" (attribute)").reset_index()

    figure = scatter_chart(feature, skill, metric, current.well(run))
    panels.chart(figure, title, KEY, rows, context, about, on_select=clicked, selection_mode="points")
