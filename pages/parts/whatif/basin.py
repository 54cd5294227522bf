"""Diversion, for a study that has yearly totals but no pumping records."""

import numpy as np
import streamlit as st

from gwlcore.figures.basin import course_chart, range_chart, supply_chart
from gwlcore.run.folder import Run
from gwlcore.scenario.basin.whatif import LEAST_STORAGE, MOST_STORAGE, USUAL_STORAGE, BasinWhatIf
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.basin import METHOD, BasinAnswer, needed, supply_finding
from pages.parts.frame import current, view
from pages.parts.whatif import controls
from pages.parts.widgets import panels, pickers, slider, words

MOST_AREA_KM2 = 2e7


@current.keeping(2)
def opened(run: Run) -> BasinWhatIf:
    return BasinWhatIf(current.study(run))


def show(run: Run) -> None:
    top, whatif = st.container(), opened(run)
    diverted = bool(whatif.supply.table["diverted_m3"].any())
    share = controls.share_slider("diversion" if diverted else "pumping")
    with pickers.row():
        track = st.container(width="stretch", key="share")
        aquifer, (storage, area) = _aquifer(whatif), _balance(whatif)

    def answered() -> BasinAnswer:
        scenario = Scenario(diversion=share.value) if diverted else Scenario(pumping=share.value)
        return BasinAnswer(whatif, scenario, storage, area)

    left, right = (column.container() for column in st.columns([3, 2], gap="medium"))

    def draw() -> None:
        answer = answered()
        with top:
            words.headline(answer.finding(aquifer), answer.context(aquifer))
        with left:
            rows = answer.course(aquifer)
            title = answer.course_title(aquifer)
            panels.chart(course_chart(answer, rows), title, "basin-levels", rows, about=answer.about(aquifer))
        with right:
            words.numbers(answer.numbers())
            rows = answer.ranges.reset_index()
            panels.chart(range_chart(answer), answer.comparison(), "basin-range", rows, about=answer.about())
            words.note(answer.balance_note(), more=METHOD)

    slider.live(draw, [(share, track)])
    answer, (left, right) = answered(), st.columns([3, 2], gap="medium")
    with left:
        rows, (title, context) = answer.volumes(), supply_finding(whatif)
        panels.chart(
            supply_chart(rows, answer.setting), title, "basin-supply", rows, f"{context} {answer.caveat()}"
        )
    with right:
        words.heading(
            "What would narrow the range", "Yearly totals give no number for one well, and no quota."
        )
        for data, settles in needed(whatif).to_numpy():
            st.markdown(f"**{data}.** {settles}.")


def _aquifer(whatif: BasinWhatIf) -> str:
    names = list(whatif.aquifers)
    if len(names) == 1:
        return names[0]
    return view.choice(
        st.selectbox, "Aquifer", names, "aquifer", format_func=lambda name: name or "Unknown", width=150
    )


def _balance(whatif: BasinWhatIf) -> tuple[float, float | None]:
    """The storage and the area of the water balance."""
    storage = view.number(
        st.number_input,
        "Storage",
        LEAST_STORAGE,
        MOST_STORAGE,
        "storage",
        USUAL_STORAGE,
        step=0.01,
        format="%g",
        width=130,
        help="For the water balance: a water table's specific yield (0.05 to 0.15), or a confined aquifer's "
        "storativity (0.0001 to 0.01).",
    )
    usual = float(f"{np.nan_to_num(whatif.area_m2) / 1e6:.3g}")
    area = view.number(
        st.number_input,
        "Area (km²)",
        0.0,
        MOST_AREA_KM2,
        "area",
        usual,
        format="%g",
        width=110,
        help="Over which the water was pumped. At first, that of the zones, or else around the wells.",
    )
    return storage, None if area == usual else area or None
