"""The outlook under other weather, a drought, and the rain that recovery would take."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gwlcore.evaluation.outlook import outlook_table
from gwlcore.forcing.forcing import map_step
from gwlcore.forcing.record import RAIN
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.run.folder import Run
from gwlcore.scenario.baseline import Baseline
from gwlcore.scenario.recovery import LOW_PERCENTILE, Recovery
from gwlcore.scenario.scenario import DRIEST, USUAL, WETTEST, Scenario
from gwlcore.views.network import Network
from gwlcore.views.status import STATUS, counts_by_lead, low_wells, standing
from gwlcore.views.text import counted, date_label, share_of_wells

AS_OUTLOOK = ""
"""The choice of weather that edits nothing."""


def weather_choices(baseline: Baseline) -> dict[str, str]:
    """What the weather ahead can be in this study, each with its label."""
    forcing = baseline.forcing(Scenario())
    choices = {AS_OUTLOOK: "As recorded" if baseline.outlook_basis(Scenario()).all_recorded else "Usual"}
    if forcing.basis.forecast_issued:
        choices = {AS_OUTLOOK: "As forecast", USUAL: "Usual"}
    if RAIN in baseline.study.drivers and len(forcing.past_rain(baseline.study.timeline.per_year)) > 1:
        choices |= {
            word: f"{word.capitalize()} ({forcing.with_year(word).year})" for word in (DRIEST, WETTEST)
        }
    return choices | {str(year): f"As in {year}" for year in reversed(forcing.years)}


def outlook_under(
    baseline: Baseline,
    status: pd.DataFrame,
    scenario: Scenario,
    lead: int | None = None,
    well: str | None = None,
) -> pd.DataFrame:
    """The rows of `Run.outlook` with the scenario's weather."""
    study = baseline.study
    leads = np.arange(1, baseline.run.settings.horizon + 1) if lead is None else np.array([lead])
    wells = (
        study.modelled
        if well is None
        else np.intersect1d(study.modelled, study.wells.index.get_indexer([well]))
    )
    tables = []
    for part in baseline.blocks(scenario, wells, leads):
        prospect, ground = baseline.prospect(scenario, leads, part), baseline.ceiling[part, None]
        highest = np.maximum(ground, baseline.level(scenario.years, part, baseline.origin + leads))
        reference = baseline.future.start.reference(study.modelled.searchsorted(part))
        table = outlook_table(
            study, status, replace(prospect, level=np.minimum(prospect.level, highest)), reference
        )
        edges = table.filter(regex="^(high|wet)").columns
        table[edges] = np.minimum(table[edges], highest[np.isfinite(prospect.level)][:, None])
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def recovery_finding(found: Recovery, subject: str, step: str, low_now: bool) -> str:
    """`subject` names the well or the group: "W12", "Eastgate"."""
    date, needed, years = date_label(found.date, step), found.needed_mm, len(found.past_mm)
    normal = "back to normal" if low_now else "normal or higher"
    if not needed:
        return f"{subject} should be {normal} by {date} even with no rain"
    if np.isinf(needed):
        return f"Not even {found.rain_mm[-1]:,.0f} mm of rain would make {subject} normal by {date}"
    fell = (
        f"{found.years_with_enough or 'none'} of {years}"
        if found.years_with_enough < years
        else f"all {years}"
    )
    often = f"; that much fell in {fell} past years" if years > 1 else ""
    return f"{subject} needs {needed:,.0f} mm of rain by {date} to be {normal}{often}"


def recovery_context(found: Recovery) -> str:
    meaning = "For an even chance."
    if len(found.wells) > 1:
        meaning = f"Normal is at most {LOW_PERCENTILE}% of {counted(len(found.wells), 'well')} low."
    return f"{meaning} The outlook has {found.usual_mm:,.0f} mm."


def has_drought(run: Run) -> bool:
    """Whether the run can show what the driest recorded year would do, to wells that have a status."""
    if RAIN not in run.study.drivers or not {ENSEMBLE, RESPONSE} <= set(run.models()):
        return False
    return DRIEST in weather_choices(Baseline(run)) and bool(standing(run.status())[STATUS].notna().any())


@dataclass(frozen=True)
class Drought:
    """The network if the driest recorded year came next, at the lead where that adds most low wells."""

    network: Network
    low: pd.DataFrame
    """By `lead`: the wells expected to be low in the `outlook`, and in the `drought`."""
    year: int
    rain_pct: float
    """Of the median year's."""

    @classmethod
    def of(cls, run: Run) -> Drought:
        baseline, now, scenario = Baseline(run), run.status(), Scenario(weather=DRIEST, years=1)
        forcing, dry = baseline.forcing(scenario), outlook_under(baseline, now, scenario)
        usual = run.outlook()
        both = {"outlook": usual[usual["well_id"].isin(dry["well_id"])], "drought": dry}
        low = pd.DataFrame({name: low_wells(counts_by_lead(now, rows)) for name, rows in both.items()})
        lead = int((low["drought"] - low["outlook"]).loc[1:][::-1].idxmax())
        table = standing(now, dry[dry["lead"] == lead].set_index("well_id"))
        network = Network(
            run.current_study(),
            table,
            now["as_of"].iloc[0],
            STATUS,
            lead,
            ENSEMBLE,
            weather=forcing.basis.phrase(),
        )
        rain = forcing.past_rain(baseline.study.timeline.per_year)
        assert forcing.year is not None
        return cls(network, low, forcing.year, 100 * rain[forcing.year] / rain.median())

    def finding(self) -> str:
        usual, dry = self.low.loc[self.network.lead]
        wells = f"about {share_of_wells(dry, self.network.about.wells or 0)}" if dry else "no well"
        against = f"against {usual:,} in the outlook" if usual != dry else "as in the outlook"
        return f"If the driest year came again, {wells} would be low in {self.network.about.ahead}, {against}"

    def context(self) -> str:
        study = self.network.study
        start = study.timeline.resized(len(study.timeline) + 1).dates[map_step(study) + 1]
        pumping = " Pumping stays as it was, though a real drought would raise it." * bool(study.pumping)
        return (
            f"The year from {start:%B} {self.year} brought {self.rain_pct:.0f}% of the usual rain.{pumping}"
        )

    def course_title(self) -> str:
        return "Wells expected to be low, with the outlook's weather and in the drought"
