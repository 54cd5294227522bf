"""The story's what-ifs: what a drought would do, what the diversion did, and the saved scenarios."""

from __future__ import annotations

from dataclasses import replace

from gwlcore.figures import scenario_charts as charts
from gwlcore.figures import status
from gwlcore.figures.scenario import scenario_map
from gwlcore.figures.weather import drought_chart
from gwlcore.report.step import Panel, Step
from gwlcore.run.folder import Run
from gwlcore.views import scenario_tables as tables
from gwlcore.views.scenario import Comparison
from gwlcore.views.weather import Drought


def drought(run: Run) -> Step:
    """For a run that `has_drought`."""
    dry = Drought.of(run)
    then = dry.network
    counts = Panel(
        dry.course_title(),
        drought_chart(dry.low, then.step),
        dry.low.reset_index(),
        replace(then.about, lead=None, dates=(then.as_of,)),
    )
    wells = Panel(
        then.map_title(), status.status_map(then.study, then.table, then.colouring), about=then.about
    )
    return Step(
        dry.finding(), dry.context(), [wells, counts], status.class_numbers(then.table), *then.caveats()
    )


def effect(shown: Comparison, lever: str | None = None) -> Step:
    """With its map alone, which is all that a move of the slider redraws."""
    shown = replace(shown, lever=lever)
    changes = Panel(shown.map_title(), scenario_map(shown), about=shown.about())
    said = [*shown.remarks(), *shown.caveats(), ""]
    return Step(
        shown.finding(), shown.context(), [changes], shown.numbers(), said[0], " ".join(said[1:]).strip()
    )


def course(shown: Comparison, well: str | None = None) -> Panel:
    rows = tables.course(shown, well)
    title = tables.course_title(shown, well) + ("" if well else f". {tables.course_context(shown, rows)}")
    figure = charts.course_chart(shown, rows, well)
    return Panel(title, figure, rows.reset_index(), shown.about(well, through_time=True))
