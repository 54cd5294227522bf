"""Works out the first views of Diversion and Plan while another page is being read."""

import json
from collections.abc import Iterator
from contextlib import suppress
from threading import Thread, main_thread

import numpy as np

from gwlcore.errors import InputError
from gwlcore.figures.scenario import scenario_map
from gwlcore.run.fitting.ahead import future_caches
from gwlcore.run.folder import Run
from gwlcore.run.jobs import background
from gwlcore.scenario.basin.supply import has_supply
from gwlcore.scenario.planning.floors import Goal, usual_floor
from gwlcore.scenario.planning.thresholds import saved_edits
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.levers import at_first, levers
from pages.parts.frame import current
from pages.parts.whatif import controls, plans, thresholds, weather

FEWEST_WELLS = 1000
"""Without pumping, a smaller study opens at once as it is."""


def warm_up(run: Run) -> None:
    slow = run.study.pumping or len(run.study.modelled) >= FEWEST_WELLS
    if slow and not background.is_training(run.folder):
        _start(run)


@current.keeping(2)
def _start(run: Run) -> None:
    # Not a daemon, since torch aborts the process if it is cut off in the middle of a call.
    Thread(target=_work, args=[run], daemon=False).start()


def _work(run: Run) -> None:
    # A page that needs the what-if meets the same fault, and tells the viewer.
    with suppress(InputError, OSError):
        # Only what is stored: writing to a run is left to a viewer who asks for something.
        if (caches := future_caches(run)) and all(cache.is_stored(run) for cache in caches):
            for _ in _parts(run):
                if not main_thread().is_alive():
                    return


def _parts(run: Run) -> Iterator[object]:
    """One at a time, so that closing the dashboard waits for one at most."""
    study = current.study(run)
    if study.pumping or not has_supply(study):
        yield (basin := controls.basin(run))
        lever = levers(study)[0]
        yield scenario_map(shown := basin.compare(at_first(Scenario(), lever), lever=lever))
        yield controls.course_rows(run, shown.scenario, shown.aquifer, lever, None)
        yield shown.finding(), shown.caveats(), controls.zone_totals(run, shown)
        if shown.shows_cone_at_first:
            yield controls.cone(run, shown)
    if study.pumping:
        edits = json.dumps(saved_edits(run.folder))
        yield (made := plans.planning(run, Goal(usual_floor(thresholds.table(run, edits))), edits, None))
        yield made.plan
    if weather.can_answer(run):
        baseline = weather.baseline(run)
        yield baseline.prospect(Scenario(years=1), np.array([1]), baseline.study.modelled[:1])
        yield baseline.future.start.projection
