"""The story's second half: what the diversion did, what the saved scenarios would do, and what to do."""

from __future__ import annotations

from gwlcore.figures import scenario_charts as charts
from gwlcore.figures.scenario import Comparison
from gwlcore.report.step import Panel, Step


def effect(shown: Comparison, lever: str | None = None) -> Step:
    """With its map alone, which is all that a move of the slider redraws."""
    changes = Panel(shown.map_title(), shown.map(lever=lever))
    return Step(
        shown.finding(),
        shown.context(),
        [changes],
        shown.numbers(),
        f"{shown.remarks()} {shown.caveats()}".strip(),
    )


def course(shown: Comparison, well: str | None = None) -> Panel:
    rows = charts.course(shown, well)
    return Panel(charts.course_title(shown, well), charts.course_chart(shown, rows), rows.reset_index())
