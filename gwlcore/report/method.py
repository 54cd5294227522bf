"""The report's last page: what the figures rest on, how they were made, and where they stop."""

from __future__ import annotations

from gwlcore.models.registry import ENSEMBLE, model_title
from gwlcore.report.story import Story
from gwlcore.study.review import cautions, describe_study, set_aside
from gwlcore.views.basin import METHOD as BASIN_METHOD
from gwlcore.views.network import Basis, rests_on
from gwlcore.views.skill import tested_period
from gwlcore.views.text import counted

WHATIF_METHOD = (
    "A what-if changes the recorded pumping and reruns each well's fitted response to it: drawdown in a leaky "
    "aquifer (Hantush and Jacob, 1955) with slow storage, and with water from clays that may compact below their "
    "lowest past head. Less diversion is made up by pumping, year by year. The effect is the run with the change "
    "less the run without it, and has a 90% band.",
    "Surfaces are kriged within one aquifer, and left blank far from wells. The plan is the least total cut, by "
    "zone, that keeps each assessed well above its floor through the plan's last year, at the stated confidence "
    "and under the weather of past years. The floor is the well's threshold, or else its lowest level on record, "
    "lowered where its own past pumping would not assure that.",
)
WEATHER_METHOD = (
    "Other weather is run through each well's fitted response, and its difference is added to the outlook. "
    "Pumping does not follow the weather, though a real drought would raise it."
)
UNFORESEEN = "Weather unlike any on record, or a new well field, will put an outlook wrong."
FORECAST_LIMITS = (
    "Scores describe the test period. A forecast that knew the weather to come would score better than those here.",
    "A status compares a well with its own record, so a depleted aquifer can be high. It needs five years of "
    "that season, and is provisional under ten.",
)
WHATIF_LIMITS = (
    "A what-if is a statistical fit, not a groundwater flow model. It leaves out wells running dry, the sinking "
    "of the ground, water quality and recharge from the diverted water.",
    "Unrecorded pumping, or another trend that bends when the diversion starts, can be mistaken for its effect. "
    "Where the record cannot tell, no number is given. Beyond the pumping ever recorded, a result is an extrapolation.",
    "The plan saves the most water, and does not weigh fairness or cost. It protects only the wells it could assess.",
)


def data_method_limits(told: Story) -> dict[str, list[str]]:
    """Paragraphs by heading."""
    run, study = told.run, told.run.current_study()
    origin = ["Everything here is simulated: these wells do not exist."] if study.simulated else []
    data = [
        *origin,
        *filter(None, [study.credit]),
        *describe_study(study),
        *set_aside(study),
        *cautions(study),
    ]
    basis = rests_on(run) if ENSEMBLE in run.models() else Basis("")
    method, limits = [], [" ".join(filter(None, [basis.line, basis.more, *basis.faults, UNFORESEEN]))]
    limits += FORECAST_LIMITS
    if ENSEMBLE in run.models():
        members = ", ".join(f"“{model_title(name)}”" for name in run.results().about["members"])
        method.append(
            f"The forecast blends {members}, with weights learned before the test period. It was tested from "
            f"every {study.timeline.step} of {tested_period(run.study)}, using nothing after the forecast's start. "
            "Only real readings are scored. The typical miss is the median over wells of the root mean square error. "
            "A gain over a simple rule is called clear only if it holds from one stretch of that period to the "
            "next, and is at least 2% of the miss. An expected count of wells adds up each well's chances."
        )
    if statistical := int(
        (run.status()["warning_statistical"] & run.status()["warning_level_m"].notna()).sum()
    ):
        limits.append(
            f"The study sets no warning level for {counted(statistical, 'well')}. The well's own 25th percentile "
            "stands in for it, and the 10th for a critical level: statistical, not regulatory."
        )
    if told.has_drought:
        method.append(WEATHER_METHOD)
    if told.has_whatif:
        method += WHATIF_METHOD
        limits += WHATIF_LIMITS
    if told.has_totals:
        method.append(BASIN_METHOD)
    manifest = run.manifest
    method.append(
        f"Run of {manifest['created'][:10]}, GWL Atlas {manifest['libraries']['gwl-atlas']}, effort "
        f"{run.settings.effort}, seed {run.settings.seed}, inputs {manifest['inputs'][:12]}."
    )
    return {"Data": data, "Method": method, "Limits": limits}
