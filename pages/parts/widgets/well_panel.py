"""The selected well's hydrograph, as it appears beside a map."""

import streamlit as st

from gwlcore.figures.hydrograph import Hydrograph
from gwlcore.figures.skill import trust_sentence
from gwlcore.figures.text import counted
from gwlcore.models.base import Weather
from gwlcore.run.folder import Run
from pages.parts.frame import current, view
from pages.parts.widgets import panels, words

HEIGHT = 290


def outlook(run: Run, well: str, model: str | None, lead: int) -> None:
    """Recent readings and the outlook, with the backtest's verdict at `lead`. Without a model, just readings."""
    shown = Hydrograph(
        current.study(run), current.status(run).loc[well], run.outlook(model, well=well) if model else None
    )
    figure = shown.figure("recent", HEIGHT, compact=True)
    panels.chart(figure, shown.finding(lead), "hydrograph", lambda: shown.table().reset_index())
    _footer(run, well, model, "unknown", lead)


def backtest(run: Run, well: str, model: str, weather: Weather, lead: int) -> None:
    shown = Hydrograph(
        run.study, current.status(run).loc[well], backtest=run.backtest(model, weather, lead, well)
    )
    title = f"{well}: forecasts made {counted(lead, run.study.timeline.step)} ahead, against the readings"
    panels.chart(
        shown.figure("tested", HEIGHT, compact=True), title, "hydrograph", lambda: shown.table().reset_index()
    )
    _footer(run, well, model, weather, lead)


def _footer(run: Run, well: str, model: str | None, weather: Weather, lead: int) -> None:
    if model:
        scores = current.scores(run, model, weather, lead, [well])
        words.note(trust_sentence(scores, counted(lead, run.study.timeline.step), weather))
    with st.container(horizontal=True, vertical_alignment="center"):
        shared = {name: value for name, value in view.current().items() if name in view.SHARED}
        st.page_link(
            "pages/well.py", label="Open this well", icon=":material/arrow_forward:", query_params=shared
        )
        st.button(
            "Clear",
            key="clear well",
            type="tertiary",
            icon=":material/close:",
            on_click=current.select,
            args=[None],
        )
