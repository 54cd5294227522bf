"""The weather ahead, as a control of the pages that show the outlook, and the rain that recovery would take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from gwlcore.errors import UnsupportedError
from gwlcore.evaluation.status import CLASSES
from gwlcore.figures.weather import recovery_chart
from gwlcore.forcing.record import RAIN
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.run.folder import Run
from gwlcore.scenario.baseline import Baseline
from gwlcore.scenario.recovery import LOW_PERCENTILE, Recovery
from gwlcore.scenario.recovery import recovery as rain_needed
from gwlcore.scenario.scenario import Scenario
from gwlcore.views import weather as views
from gwlcore.views.about import About
from gwlcore.views.display import Gauge
from gwlcore.views.levers import MOST_SHARE
from pages.parts.frame import current, view
from pages.parts.widgets import panels, slider, words

HINT = (
    "The usual weather is each past year's in turn. A single year starts from the same day of that year, and its "
    "band is narrower, since its weather is given. Pumping stays as it was, though a real drought would raise it."
)
RECOVERY_HINT = (
    "The model is rerun with every past year's rain scaled up or down, and the line is the median outcome. Normal "
    "starts at the lowest quarter of the record for that month. Rain that comes early, or in winter, counts for "
    "more than its total says."
)


@dataclass(frozen=True)
class Ahead:
    """The viewer's choice. While the rain slider is held, it answers for where the slider is."""

    run: Run
    weather: str = views.AS_OUTLOOK
    rain: slider.Slider | None = None
    track: Any = None

    @property
    def scenario(self) -> Scenario:
        return Scenario(years=1, weather=self.weather or None, rain=self.rain.value if self.rain else 100)

    @property
    def edited(self) -> bool:
        return self.scenario.edits_weather

    @property
    def words(self) -> str:
        """As a sentence starts: "With the weather of 2018 and 20% less rain". Empty with no edit."""
        return self.scenario.describe(baseline(self.run).forcing(self.scenario).year) if self.edited else ""

    @property
    def phrase(self) -> str:
        """The weather that the outlook then rests on, for `About`."""
        return baseline(self.run).outlook_basis(self.scenario).phrase()

    @property
    def assumes(self) -> str:
        basis, pumping = baseline(self.run).outlook_basis(self.scenario), self.run.study.pumping
        pumped = "Pumping repeats its last year" + ", whatever the weather" * self.edited + "."
        return " ".join([basis.sentence(), *basis.notes, *[pumped] * bool(pumping)])

    def outlook(self, model: str, lead: int | None = None, well: str | None = None) -> pd.DataFrame:
        """The rows of `Run.outlook` under this weather."""
        if not self.edited or (well is not None and well not in self.run.study.wells.index):
            return self.run.outlook(model, lead, well)
        return _outlook(self.run, model, self.scenario, lead, well)

    def live(self, draw: Callable[[], None]) -> None:
        """Draw, and rerun `draw` alone while the rain slider is dragged."""
        if self.rain:
            slider.live(draw, [(self.rain, self.track)])
        else:
            draw()


def control(run: Run) -> Ahead:
    """For a row of controls. It draws nothing in a run that cannot answer for other weather."""
    if not can_answer(run):
        return Ahead(run)
    weather = year_choice(run, width=165)
    if RAIN not in run.study.drivers:
        return Ahead(run, weather)
    rain = slider.Slider(
        "rain", "Rain ahead", [f"{share}%" for share in range(MOST_SHARE + 1)], 100, compact=True
    )
    return Ahead(run, weather, rain, st.container(width=170, key="rain"))


def can_answer(run: Run) -> bool:
    return bool(run.study.drivers) and {ENSEMBLE, RESPONSE} <= set(current.models(run))


def year_choice(run: Run, **extra: Any) -> str:
    choices = _choices(run)
    return view.choice(
        st.selectbox, "Weather ahead", list(choices), "future", format_func=choices.get, help=HINT, **extra
    )


def recovery(run: Run, wells: pd.Index, lead: int, name: str = "") -> None:
    """A panel for one well, or for the group that `name` stands for in a sentence, such as a zone."""
    if not can_answer(run) or RAIN not in run.study.drivers:
        return
    try:
        found = _recovery(run, wells, lead)
    except UnsupportedError as error:
        words.note(str(error))
        return
    study, well = baseline(run).study, wells[0] if len(wells) == 1 else None
    judged = study.wells.index[found.wells]
    low = current.status(run).loc[judged, "status"].isin(CLASSES[:2]).mean() > LOW_PERCENTILE / 100
    subject = well or name or ("The network" if len(wells) == len(current.study(run).wells) else "This group")
    step = study.timeline.step
    panels.chart(
        recovery_chart(found, Gauge.of(study, judged)),
        views.recovery_finding(found, subject, step, low),
        "recovery",
        found.table(),
        views.recovery_context(found),
        About(step, well, len(judged), name, (found.date,), ENSEMBLE, "past years with scaled rain", lead),
        RECOVERY_HINT,
    )


@current.keeping(3)
def _baseline(run: Run, model: str) -> Baseline:
    return Baseline(run, model)


def baseline(run: Run, model: str = ENSEMBLE) -> Baseline:
    return _baseline(run, model)


@current.keeping(3)
def _choices(run: Run) -> dict[str, str]:
    return views.weather_choices(baseline(run))


@current.keeping(6)
def _outlook(run: Run, model: str, scenario: Scenario, lead: int | None, well: str | None) -> pd.DataFrame:
    return views.outlook_under(baseline(run, model), current.status(run), scenario, lead, well)


@current.keeping(16)
def _recovery(run: Run, wells: pd.Index, lead: int) -> Recovery:
    rows = baseline(run).study.wells.index.get_indexer(wells)
    return rain_needed(baseline(run), rows[rows >= 0], lead)
