"""The selected well's hydrograph, as it appears beside a map."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from gwlcore.figures.hydrograph import hydrograph_chart
from gwlcore.models.base import Weather
from gwlcore.run.folder import Run
from gwlcore.views.hydrograph import Hydrograph, Period
from gwlcore.views.skill import trust_sentence
from gwlcore.views.text import counted
from pages.parts.frame import current, view
from pages.parts.widgets import panels, words

HEIGHT = 290


def outlook(
    run: Run, well: str, model: str | None, lead: int, rows: pd.DataFrame | None = None, edits: str = ""
) -> None:
    """Recent readings and the outlook, with the backtest's verdict at `lead`. Without a model, just readings.

    `rows` replace the model's outlook with one under other weather, which `edits` names.
    """
    stored = run.outlook(model, well=well) if model else None
    shown = Hydrograph(current.study(run), current.status(run).loc[well], stored, model=model)
    if rows is not None and well in run.study.wells.index:
        shown = replace(shown, outlook=rows, unedited=stored, edits=edits)
    _draw(run, shown, shown.finding(lead), "recent", lead)


def backtest(run: Run, well: str, model: str, weather: Weather, lead: int) -> None:
    shown = Hydrograph(current.study(run), current.status(run).loc[well]).tested(run, model, weather, lead)
    title = f"{well}: forecasts made {counted(lead, shown.step)} ahead, against the readings"
    if shown.backtest is None:
        shown, title = replace(shown, model=None), f"{well} came after the training, so it has no backtest"
    elif shown.backtest.empty:
        title = f"{well} has no forecast {counted(lead, shown.step)} ahead in the test period"
    _draw(run, shown, title, "tested", lead)


def links(**more: object) -> None:
    """To the Well page, with the view as it is and `more`, and to let go of the well."""
    with st.container(horizontal=True, vertical_alignment="center"):
        shared = {name: value for name, value in view.current().items() if name in view.SHARED}
        address = shared | {name: str(value) for name, value in more.items()}
        st.page_link(
            "pages/well.py", label="Open this well", icon=":material/arrow_forward:", query_params=address
        )
        st.button(
            "Clear",
            key="clear well",
            type="tertiary",
            icon=":material/close:",
            on_click=current.select,
            args=[None],
        )


def _draw(run: Run, shown: Hydrograph, title: str, period: Period, lead: int) -> None:
    figure, rows = hydrograph_chart(shown, period, HEIGHT, compact=True), lambda: shown.table().reset_index()
    panels.chart(figure, title, "hydrograph", rows, about=shown.about(period))
    if shown.model:
        scores = current.scores(run, shown.model, shown.weather, lead, [shown.well])
        words.note(trust_sentence(scores, counted(lead, shown.step), shown.weather))
    links(tab="forecast")
