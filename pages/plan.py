"""Plan: which wells risk their thresholds, and the least cut in pumping that keeps them above."""

import streamlit as st

from gwlcore.evaluation.status import THRESHOLD_PERCENTILES
from gwlcore.figures import scenario_charts as charts
from gwlcore.figures import status
from gwlcore.figures.plan import Planning, with_thresholds, zone_chart
from gwlcore.figures.text import counted
from gwlcore.models.registry import RESPONSE
from gwlcore.run.folder import Run
from gwlcore.scenario.plan import MEAN, MET, OUT_OF_REACH, USUAL_YEARS, Level
from gwlcore.scenario.planning.warning import USUAL_CONFIDENCE
from gwlcore.scenario.scenario import Scenario
from pages.parts.frame import current, page, training, view
from pages.parts.whatif import controls, thresholds
from pages.parts.widgets import panels, pickers, words

YEARS = (1, 2, 3, 5, 10, 15, 20, 30, 50)
SIDES = {"today": "Without a cut", "plan": "With the plan"}
PAST_YEARS = 15
FEW_ZONES, FEW_ZONES_PX = 2, 108
CONFIDENCES = (0.5, 0.8, 0.9, 0.95, 0.99)


def plan(run: Run) -> None:
    top = st.container()
    if run.study.pumping is None:
        without_pumping(run)
        return
    if not training.has_model(run, RESPONSE):
        with top:
            words.headline("A plan needs the aquifer response model")
        return
    with pickers.row():
        first = st.container(width="content")
        made = planning(run, *goal(run), thresholds.edits(run))
        thresholds.button(run)
        last = st.container(width="content")
    with first:
        side = view.choice(
            st.segmented_control,
            "Show",
            list(SIDES),
            "show",
            format_func=SIDES.get,
            disabled=bool(made.refusal),
        )
    planned = side == "plan"
    left, right = panels.map_and_side()
    with left:
        stage = st.container()
        with st.container(horizontal=True, wrap=False):
            words.note(f"{made.colour_rule()} Click a well to see its course.")
            pumps = controls.pump_switch(run)
        with stage:
            panels.well_map(
                controls.with_pumps(made.map(planned), pumps), made.map_title(planned), "warnings"
            )
    # Only now, since the plan takes longer than today's map.
    with top:
        words.headline(made.finding(), made.context())
    if made.plan:
        with last:
            controls.saving(run, made.plan.scenario, "Save")
    with right, page.guarded():
        words.numbers(made.numbers(planned))
        well = current.well(run)
        quotas(made, short=bool(well))
        if well:
            hydrograph(run, made, well)
        for caveat in made.caveats():
            (words.notice if caveat.startswith("No ") else words.note)(caveat)

    with page.guarded():
        by_zone(made)
    listing(made, planned)


def without_pumping(run: Run) -> None:
    table = status.standing(current.status(run))
    words.headline(status.status_finding(table, "threshold"), controls.NO_PUMPING)
    panels.well_map(
        status.status_map(current.study(run), table, "threshold"), "At the latest reading", "warnings"
    )
    words.note(status.status_caveats(table, "threshold", run.study.timeline.step))


def goal(run: Run) -> tuple[int, float, Level]:
    level = view.choice(
        st.selectbox,
        "Stay above",
        list(THRESHOLD_PERCENTILES),
        "level",
        format_func=lambda name: f"{name.title()} level",
        width=150,
    )
    years = view.choice(
        st.selectbox,
        "Within",
        YEARS,
        "within",
        USUAL_YEARS,
        format_func=lambda years: counted(years, "year"),
        width=115,
    )
    confidence = view.choice(
        st.selectbox,
        "Confidence",
        CONFIDENCES,
        "confidence",
        USUAL_CONFIDENCE,
        format_func="{:.0%}".format,
        help="How sure each well is to stay above its threshold, given the record's range of weather "
        "and the doubt about what pumping does. For a statistical threshold, only the second counts.",
        width=105,
    )
    return years, confidence, level


@current.cached
def planning(run: Run, years: int, confidence: float, level: Level, edits: thresholds.Edits) -> Planning:
    return Planning(controls.basin(run).whatif, thresholds.edited(run, edits), years, confidence, level)


def quotas(made: Planning, short: bool) -> None:
    """A `short` table scrolls, to leave a hydrograph on the screen."""
    if made.plan:
        table = made.quota_table()
        height = FEW_ZONES_PX if short and len(table) > FEW_ZONES else "auto"
        panels.table(
            table, made.quota_title(), "quotas", made.quota_context(), made.plan.zones, height=height
        )


def hydrograph(run: Run, made: Planning, well: str) -> None:
    shown = controls.basin(run).compare(made.plan.scenario if made.plan else Scenario(years=made.years))
    rows, own = charts.course(shown, well), made.wells(True).set_index("well_id").loc[well]
    rows = rows.tail((made.years + PAST_YEARS) * run.study.timeline.per_year)
    held = f"the yearly mean of {well}" if own.get("judged") == MEAN else well
    title = {
        MET: f"With the plan, {held} stays above its threshold",
        OUT_OF_REACH: f"No cut is enough for {well}",
    }.get(
        own.get("outcome"), f"{well} could not be assessed" if own["reason"] else f"{well} at today's pumping"
    )
    figure = with_thresholds(charts.course_chart(shown, rows, 300), own)
    panels.chart(figure, title, "planned-level", rows.reset_index(), own["reason"])
    st.button("Clear", type="tertiary", icon=":material/close:", on_click=current.select, args=[None])


def by_zone(made: Planning) -> None:
    counts = made.zone_counts()
    if counts["zone"].nunique() < 2:
        return
    for column, (pumping, rows) in zip(
        st.columns(2, gap="medium"), counts.groupby("pumping", sort=False), strict=False
    ):
        low = counted(int(rows[["red", "yellow"]].to_numpy().sum()), "well")
        with column:
            title = f"{SIDES[str(pumping)]}, {low} may fall below the warning level"
            panels.chart(
                zone_chart(counts, str(pumping)),
                title,
                f"zones-{pumping}",
                rows,
                f"In the year to {made.end}.",
            )


def listing(made: Planning, planned: bool) -> None:
    table = made.well_table(planned).rename_axis("Well").reset_index()
    left_out = made.wells(True)["reason"].to_numpy() != ""
    if left_out.any() and (
        drawer := panels.drawer(
            f"{counted(int(left_out.sum()), 'well')} that could not be assessed", "left out"
        )
    ):
        with drawer:
            panels.table(
                table.loc[left_out, ["Well", "Zone", "Why not assessed"]],
                "No quota protects these wells",
                "not-assessed",
            )
    if drawer := panels.drawer("All wells, as a table", "wells"):
        with drawer:
            panels.table(table, made.map_title(planned), "plan-wells", export=made.wells(planned))


page.show(plan)
