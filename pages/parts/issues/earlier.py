"""The Well page's drawer: earlier outlooks against what came."""

import streamlit as st

from gwlcore.figures.issued import earlier_chart
from gwlcore.models.registry import ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.views.display import Gauge
from gwlcore.views.issued import EarlierOutlooks
from gwlcore.views.text import date_label
from pages.parts.frame import current, view
from pages.parts.widgets import panels, words


def show(run: Run, well: str, model: str = ENSEMBLE) -> None:
    """Nothing is drawn until the run has issued an outlook from newer readings."""
    if has_earlier(run) and (drawer := panels.drawer("Earlier outlooks against what came", "earlier")):
        with drawer:
            _outlooks(run, _of(run, well, model))


@current.cached
def has_earlier(run: Run) -> bool:
    return len({issue.issued for issue in run.issues() if not issue.withdrawn}) > 1


def _outlooks(run: Run, shown: EarlierOutlooks) -> None:
    if not (origins := shown.origins()):
        words.notice("No reading has come in yet for a date that an outlook of this well covered.")
        return
    days = {f"{origin:%Y-%m-%d}": origin for origin in origins}
    naming = lambda day: date_label(days[day], shown.step)  # noqa: E731
    day = view.choice(st.selectbox, "Show the bands of", list(days), "issued", format_func=naming, width=215)
    figure = earlier_chart(shown, days[day], Gauge.of(run.current_study(), shown.well))
    panels.chart(figure, shown.finding(), "earlier-outlooks", shown.forecasts, shown.context(), shown.about())


_of = current.keeping(8)(EarlierOutlooks.of)
