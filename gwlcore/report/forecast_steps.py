"""The story's first half: where the groundwater stands, where it is heading, how surely, and why."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from gwlcore.figures import skill, status, theme
from gwlcore.figures.hydrograph import hydrograph_chart
from gwlcore.figures.sheet import movers_map, spread_chart
from gwlcore.figures.status import class_numbers
from gwlcore.models.registry import ENSEMBLE, PERSISTENCE, SEASONAL
from gwlcore.report.region import region_panels
from gwlcore.report.step import Panel, Step
from gwlcore.run.folder import Run
from gwlcore.run.statistics.scorebook import Scorebook
from gwlcore.run.statistics.summary import default_lead, longest_lead
from gwlcore.views.display import amount
from gwlcore.views.hydrograph import Hydrograph, Period
from gwlcore.views.movers import CAUSE, UNTOLD, Movers
from gwlcore.views.network import Network, course_finding, rests_on
from gwlcore.views.skill import TRUST_COLUMNS, Skill, coverage, duel_evidence, outcome, trust_sentence
from gwlcore.views.status import CRITICAL, OUTLOOK_COLUMNS, STATUS, THRESHOLD, counts_by_lead, low_wells
from gwlcore.views.text import counted, number

RULES = {SEASONAL: "Adding only the usual season", PERSISTENCE: "Assuming no change"}
"""The baselines, for a room that has not heard of them."""


def stands(run: Run) -> Step:
    now = Network.of(run)
    line, more = now.caveats()
    return Step(
        now.finding(),
        now.context(),
        [_map(now), *region_panels(run)],
        class_numbers(now.table),
        f"A depleted aquifer can be high for its own record. {line}",
        more,
    )


def heading(run: Run) -> Step:
    colouring, counts, lead = _worst_ahead(run)
    then = Network.of(run, lead, colouring)
    worst = (
        f"That is the worst {then.step} of the next {longest_lead(run)}. " if colouring == THRESHOLD else ""
    )
    course = Panel(
        course_finding(counts, lead, then.step, colouring),
        status.counts_chart(counts, then.step),
        counts.reset_index(),
        replace(then.about, lead=None, dates=(then.as_of,)),
    )
    basis, (line, more) = rests_on(run), then.caveats()
    return Step(
        then.finding(),
        f"{worst}{then.assumes} {then.meaning()}".strip(),
        [_map(then), course],
        class_numbers(then.table, colouring),
        " ".join([*basis.faults, line]),
        f"{basis.more} {more}".strip(),
    )


def _map(shown: Network) -> Panel:
    return Panel(
        shown.map_title(), status.status_map(shown.study, shown.table, shown.colouring), about=shown.about
    )


def _worst_ahead(run: Run) -> tuple[str, pd.DataFrame, int]:
    """The colouring, its counts by lead, and the lead that the story is about.

    Against the study's own thresholds that is the worst tested lead, since a wet season would give false comfort.
    """
    now, outlook = run.status(), run.outlook(columns=["well_id", "lead", *OUTLOOK_COLUMNS])
    if now["warning_statistical"].all():
        return STATUS, counts_by_lead(now, outlook, STATUS, run.draws()), default_lead(run)
    counts = counts_by_lead(now, outlook, THRESHOLD, run.draws())
    ranked = counts.assign(low=low_wells(counts)).loc[1 : longest_lead(run)]
    return THRESHOLD, counts, int(ranked.sort_values(["low", CRITICAL], kind="stable").index[-1])


def story_lead(run: Run) -> int:
    """The lead of `heading`, which the other steps and each well's finding keep to."""
    if ENSEMBLE not in run.models() or run.status()["warning_statistical"].all():
        return default_lead(run)
    return _worst_ahead(run)[2]


def trust(run: Run, lead: int) -> Step:
    """As a distance, which needs no explaining. The verdict is that of the Skill and Models pages."""
    tested = Skill(Scorebook(run), ENSEMBLE, "unknown", lead)
    values, scores = tested.beside_baselines("rmse_m"), tested.scores(TRUST_COLUMNS)
    about, misses = tested.about(len(values)), values.median()
    if values.empty:
        return Step(
            "The forecasts could not be tested",
            f"No forecast {about.ahead} ahead met a reading in the test period.",
        )
    by_lead = tested.by_lead("rmse_m")
    chart = skill.lead_chart(by_lead, "rmse_m", about.step, lead)
    chart.update_yaxes(title_text="Typical miss (m)", rangemode="tozero")
    labels = {ENSEMBLE: "Typical miss"} | RULES
    numbers = [(amount(misses[name]), label, theme.model_colour(name)) for name, label in labels.items()]
    verdict = outcome(tested.duel, "a simple rule")
    return Step(
        f"{about.ahead} ahead, the forecast typically misses by {amount(misses[ENSEMBLE])}: {verdict}",
        f"Tested from {about.period}, which the models had not seen, without knowing the weather to come.",
        [
            Panel("The typical miss at each well (RMSE)", skill.skill_map(tested, "rmse_m"), about=about),
            Panel(
                "The miss against how far ahead we look",
                chart,
                by_lead.reset_index(),
                replace(about, lead=None),
            ),
        ],
        [*numbers, (number(coverage(scores[ENSEMBLE]), ".0%", "–"), "Inside the 80% band")],
        duel_evidence(tested.duel, tested.rival),
        trust_sentence(scores, about.ahead),
    )


def drives(run: Run) -> Step:
    """By causes that a manager knows. Pumping is named only at the wells where the what-if can tell its effect."""
    movers = Movers.of(run)
    if movers.sheets.empty:
        return Step("No well has enough readings to tell what moves it", "")
    about, untold = movers.about(CAUSE), int((movers.values(CAUSE) == UNTOLD).sum())
    return Step(
        movers.finding(),
        movers.context(),
        [
            Panel("What moves each well most", movers_map(movers, CAUSE), about=about),
            Panel(
                "Wells by their main cause", spread_chart(movers, CAUSE), movers.sheets.reset_index(), about
            ),
        ],
        note=f"At {counted(untold, 'well')}, the record cannot tell pumping's effect from other causes."
        * bool(untold),
    )


def well_panel(run: Run, well: str, lead: int, period: Period = "recent") -> Panel:
    shown = Hydrograph.of(run, well)
    figure = hydrograph_chart(shown, period, compact=True)
    return Panel(shown.finding(lead), figure, shown.table().reset_index(), shown.about(period))
