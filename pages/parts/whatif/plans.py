"""The run's plans, kept for all viewers."""

from gwlcore.run.folder import Run
from gwlcore.scenario.plan import Planner
from gwlcore.scenario.planning.floors import Goal
from gwlcore.scenario.planning.last_year import LastYear
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.plan import Planning
from pages.parts.frame import current
from pages.parts.whatif import controls, thresholds

YEARS = (1, 2, 3, 5, 10, 15, 20, 30, 50)
"""Those that the page offers."""


@current.keeping(len(YEARS))
def last_year(run: Run, years: int) -> LastYear:
    return LastYear(controls.basin(run).whatif, years)


@current.keeping(24)
def planning(run: Run, goal: Goal, edits: str, saved: Scenario | None) -> Planning:
    """`edits` are those of `thresholds.edits`."""
    return Planning(Planner(last_year(run, goal.years), thresholds.table(run, edits), goal), saved)
