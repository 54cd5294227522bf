"""Plan: which wells risk their floors, and the least cut in pumping that keeps them above."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from gwlcore.figures import plan as figures
from gwlcore.figures.maps import WellMap
from gwlcore.figures.status import status_map
from gwlcore.models.registry import RESPONSE
from gwlcore.run.fitting.lows import USUAL_YEARS
from gwlcore.run.folder import Run
from gwlcore.scenario.plan import NO_PUMPING
from gwlcore.scenario.planning.findings import percent
from gwlcore.scenario.planning.floors import (
    LOWEST,
    THRESHOLDS,
    USUAL_CONFIDENCE,
    Goal,
    usual_floor,
)
from gwlcore.scenario.planning.saved import save_plan, saved_goal, saved_plans
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.network import Network
from gwlcore.views.plan import HEADINGS, SIDES, Planning
from gwlcore.views.status import THRESHOLD
from gwlcore.views.text import counted
from pages.parts.frame import current, page, training, view
from pages.parts.whatif import controls, thresholds
from pages.parts.whatif.plans import YEARS, planning
from pages.parts.widgets import panels, pickers, words

CONFIDENCES = (0.5, 0.8, 0.9, 0.95, 0.99)
GOALS = {"warning": "Warning level", "critical": "Critical level", LOWEST: "Lowest on record"}
MAP_HEIGHT = "clamp(340px, min(100vh - 372px, 56vw), 720px)"
"""It leaves the switch beneath the map on the screen."""


def plan(run: Run) -> None:
    top = st.container()
    if run.study.pumping is None:
        without_pumping(run)
        return
    if not training.has_model(run, RESPONSE):
        with top:
            words.headline("A plan needs the aquifer response model")
        return
    edits = thresholds.edits(run)
    with pickers.row():
        saved = saved_choice(run)
        asked = run, goal_choice(run, edits, saved), edits, saved
        thresholds.button(run)
        last = st.container(width="content")
    with top, st.spinner("Carrying every well to the plan's last year"):
        made = planning(*asked)
    left, right = panels.map_and_side()
    with left:
        stage = st.container()
        with st.container(horizontal=True, vertical_alignment="center"):
            planned = side_choice(made)
            pumps = controls.pump_switch(run)
        words.note(*made.rule())
        with stage:
            shown = controls.with_pumps(plan_map(*asked, planned), pumps)
            panels.well_map(
                shown, made.map_title(planned), "warnings", height=MAP_HEIGHT, about=made.about(planned)
            )
    # Only now, since the plan takes longer than today's map.
    with top:
        words.headline(made.finding(), made.context())
    if made.plan and made.plan.scenario.plan:
        with last:
            note = "Its quotas can then be shown here again, and it joins the story."
            controls.saving(note, partial(save, run, made.plan.scenario, made.goal))
    with right, page.guarded():
        side(run, made, planned)
    with page.guarded():
        by_zone(made)
    listing(made, planned)


def without_pumping(run: Run) -> None:
    now = Network.of(run, colouring=THRESHOLD)
    words.headline("No plan can be made without pumping records", NO_PUMPING)
    panels.well_map(
        status_map(now.study, now.table, THRESHOLD), now.finding(), "warnings", now.context(), about=now.about
    )
    words.note(*now.caveats())


def saved_choice(run: Run) -> Scenario | None:
    """Choosing a saved plan also brings back the goal that it was made for."""
    if not (plans := saved_plans(run.folder)):
        return None
    naming = lambda name: name or "The least cut"  # noqa: E731
    name = view.choice(st.selectbox, "Quotas", ["", *plans], "saved", format_func=naming, width=150)
    # A link that names its own goal keeps it.
    before = st.session_state.get("saved plan", name if view.get("goal") else "")
    st.session_state["saved plan"] = name
    if name and name != before and (goal := saved_goal(run.folder, name, plans[name])):
        view.put("goal", goal.level if goal.floor == THRESHOLDS else goal.floor)
        view.put("confidence", goal.confidence)
    return plans.get(name)


def goal_choice(run: Run, edits: str, saved: Scenario | None) -> Goal:
    has_thresholds = usual_floor(thresholds.table(run, edits)) == THRESHOLDS
    floor = view.choice(
        st.selectbox,
        "Stay above",
        [*(GOALS if has_thresholds else [LOWEST]), *years_read(run)],
        "goal",
        format_func=lambda name: GOALS.get(name, f"Level of {name}"),
        help="Each well's floor: a threshold, its lowest reading, or its lowest level in a past year.",
        width=165,
    )
    years, phase_in = (saved.years, saved.phase_in) if saved else timing()
    confidence = view.choice(
        st.selectbox,
        "Confidence",
        CONFIDENCES,
        "confidence",
        USUAL_CONFIDENCE,
        format_func=percent,
        help="How sure each well is to stay above its floor through the plan's last year.",
        width=100,
    )
    goal = Goal(years=years, confidence=confidence, phase_in=phase_in)
    return replace(goal, level=floor) if floor in ("warning", "critical") else replace(goal, floor=floor)


def timing() -> tuple[int, int]:
    years = view.choice(
        st.selectbox,
        "Within",
        YEARS,
        "within",
        USUAL_YEARS,
        format_func=lambda n: counted(n, "year"),
        width=110,
    )
    phase_in = view.choice(
        st.selectbox,
        "Cut",
        [span for span in YEARS if span <= years],
        "phase",
        format_func=lambda span: f"Over {span} years" if span > 1 else "At once",
        width=135,
    )
    return years, phase_in


def side_choice(made: Planning) -> bool:
    names = dict(zip(("today", "plan"), SIDES.values(), strict=True))
    refused = bool(made.planner.refusal)
    style = {"format_func": names.get, "disabled": refused, "label_visibility": "collapsed"}
    return view.choice(st.segmented_control, "Show", list(names), "show", **style) == "plan" and not refused


@current.keeping(4)
def years_read(run: Run) -> list[int]:
    """The latest first."""
    study = controls.basin(run).whatif.study
    read = np.isfinite(study.observed).any(axis=0, where=(study.wells["excluded"] == "").to_numpy()[:, None])
    return sorted(set(study.dates.year[read]), reverse=True)


@current.cached
def plan_map(run: Run, goal: Goal, edits: str, saved: Scenario | None, planned: bool) -> WellMap:
    return figures.plan_map(planning(run, goal, edits, saved), planned)


def save(run: Run, scenario: Scenario, goal: Goal, name: str) -> None:
    save_plan(run.folder, name, scenario, goal)
    view.put("saved", name.strip())
    st.rerun()


def side(run: Run, made: Planning, planned: bool) -> None:
    words.numbers(figures.plan_numbers(made, planned))
    well = name if (name := current.well(run)) in made.study.wells.index else None
    if well:
        rows, (title, context) = made.course(well), made.course_title(well)
        figure = figures.course_chart(made, well, rows)
        panels.chart(figure, title, "planned-level", rows.reset_index(), context, made.about(True, well))
        st.button("Clear", type="tertiary", icon=":material/close:", on_click=current.select, args=[None])
    if made.plan:
        title, context = made.quota_title(), made.quota_context()
        panels.table(made.quota_table(), title, "quotas", context, made.plan.zones, made.about(True))
    for warning in made.warnings():
        words.notice(warning)
    if details := made.details():
        words.note(details[0], " ".join(details[1:]))
    if not well:
        words.note(panels.how_to_select(made.study, "its course and its floor"))


def by_zone(made: Planning) -> None:
    if len(made.zone_counts(False)) < 2 or not made.planner.assessed.any():
        return
    sides = [False, True] if made.plan and made.plan.cut else [False]
    for column, planned in zip(st.columns(2, gap="medium"), sides, strict=False):
        with column:
            rows, about = made.zone_counts(planned).reset_index(), made.about(planned)
            figure, key = figures.zone_chart(made, planned), "zones-plan" if planned else "zones-today"
            panels.chart(figure, made.map_title(planned), key, rows, f"{about.period}.", about)


def listing(made: Planning, planned: bool) -> None:
    left_out = ~made.planner.assessed
    label = f"{counted(int(left_out.sum()), 'well')} that could not be assessed"
    if left_out.any() and (drawer := panels.drawer(label, "left out")):
        with drawer:
            rows = made.well_table(False)[left_out].rename_axis("Well").reset_index()
            columns = ["Well", *(HEADINGS[name] for name in ("zone", "reason", "assured_m", "threshold_m"))]
            title, about = "No quota protects these wells", replace(made.about(False), wells=len(rows))
            panels.table(
                rows.filter(columns), title, "not-assessed", "Levels are without a cut.", about=about
            )
    if drawer := panels.drawer("All wells, as a table", "wells"):
        with drawer:
            rows = figures.well_table(made, planned).rename_axis("Well").reset_index()
            export, about = made.wells(planned), made.about(planned)
            panels.table(rows, made.map_title(planned), "plan-wells", export=export, about=about)


page.show(plan)
