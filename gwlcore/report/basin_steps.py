"""The story of a basin that has yearly totals but no pumping records."""

from __future__ import annotations

from gwlcore.figures.basin import course_chart, range_chart, supply_chart
from gwlcore.report.step import Panel, Step
from gwlcore.scenario.basin.whatif import BasinWhatIf
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.basin import BasinAnswer, needed, supply_finding


def supply_step(whatif: BasinWhatIf) -> Step:
    rows = BasinAnswer(whatif, Scenario()).volumes().drop(columns="scenario_m3")
    title = (
        "Groundwater pumped" + " and water diverted" * bool(rows["diverted_m3"].any()) + " in the whole basin"
    )
    return Step(
        *supply_finding(whatif),
        [Panel(title, supply_chart(rows), rows)],
        note=" ".join(whatif.supply.notes()),
    )


def effect_step(whatif: BasinWhatIf, scenario: Scenario) -> Step:
    """Both panels follow the slider."""
    answer = BasinAnswer(whatif, scenario)
    course, main = answer.course(answer.main), answer.main
    panels = [
        Panel(answer.course_title(main), course_chart(answer, course), course, answer.about(main)),
        Panel(answer.comparison(), range_chart(answer), answer.ranges.reset_index(), answer.about()),
    ]
    note = f"{answer.caveat()} {answer.balance_note()}".strip()
    return Step(answer.finding(), answer.context(), panels, answer.numbers(), note)


def needed_step(whatif: BasinWhatIf) -> Step:
    return Step(
        "Monthly pumping by district would narrow the answer most",
        "Yearly totals give a range for each aquifer's mean. They give no number for one well, and no quota.",
        [Panel("What to collect, the most useful first", needed(whatif))],
    )
