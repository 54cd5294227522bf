"""The story's step on what to do."""

from __future__ import annotations

from gwlcore.figures.plan import plan_map, plan_numbers
from gwlcore.report.step import Panel, Step
from gwlcore.views.plan import Planning


def plan_step(made: Planning) -> Step:
    """The map and its tiles are without a cut, since that is why the quotas beside them are needed."""
    panels = [Panel(made.map_title(False), plan_map(made, False), about=made.about(False))]
    if made.plan:
        # A 4:3 projector has room for four columns.
        table = made.quota_table().drop(columns=["Cut", "Phase in"], errors="ignore")
        panels.append(
            Panel(f"{made.quota_title()}. {made.quota_context()}", table, made.plan.zones, made.about(True))
        )
    said = [*made.warnings(), *made.rule(), *made.details()]
    return Step(
        made.finding(), made.context(), panels, plan_numbers(made, False), said[0], " ".join(said[1:])
    )
