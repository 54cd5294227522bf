"""The story's step on what to do: the run's default plan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gwlcore.report.step import Panel, Step

if TYPE_CHECKING:
    from gwlcore.run.folder import Run
    from gwlcore.scenario.pumping.engine import ResponseWhatIf


def plan_step(run: Run, whatif: ResponseWhatIf) -> Step:
    """The plan that `gwl plan` makes by default."""
    from gwlcore.figures.plan import Planning

    made = Planning(whatif, run.status())
    panels = [Panel(made.map_title(False), made.map(False))]
    if made.plan:
        panels.append(
            Panel(f"{made.quota_title()}. {made.quota_context()}", made.quota_table(), made.plan.zones)
        )
    return Step(
        made.finding(),
        made.context(),
        panels,
        made.numbers(False),
        " ".join([made.colour_rule(), *made.caveats()]),
    )
