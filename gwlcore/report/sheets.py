"""One page on one well, or on one zone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from gwlcore.errors import InputError, UnsupportedError
from gwlcore.evaluation.status import THRESHOLD_PERCENTILES
from gwlcore.figures import status
from gwlcore.figures.hydrograph import hydrograph_chart
from gwlcore.figures.maps import bounds_of
from gwlcore.figures.sheet import printed_chart
from gwlcore.figures.well import well_numbers
from gwlcore.models.registry import ENSEMBLE, RESPONSE
from gwlcore.report.region import region_panels
from gwlcore.report.step import Panel, Step
from gwlcore.report.story import Story
from gwlcore.run.folder import Run
from gwlcore.run.storage.diagnostics import trained_response
from gwlcore.views import skill
from gwlcore.views.about import About
from gwlcore.views.effects import effect_phrase
from gwlcore.views.hydrograph import Hydrograph
from gwlcore.views.network import rests_on
from gwlcore.views.scenario import Comparison
from gwlcore.views.scenario_tables import course_title
from gwlcore.views.sheet import WellSheet
from gwlcore.views.status import standing, status_caveats, status_finding
from gwlcore.views.suspects import record_sentence, well_suspects
from gwlcore.views.text import counted, number


def well_sheet(told: Story, well: str) -> Step:
    run, shown = told.run, Hydrograph.of(told.run, well)
    if pd.isna(shown.status["date"]):
        return Step(shown.finding(), _place(shown))
    notes = []
    try:
        sheet = WellSheet.of(run, well, trained_response(run))
    except UnsupportedError as error:
        sheet, notes = None, [str(error)] if RESPONSE in run.models() else []
    if sheet is None:
        chart = hydrograph_chart(replace(shown, suspects=well_suspects(run, well)), "all", compact=True)
        panels = [Panel(shown.title(), chart, shown.table().reset_index(), shown.about("all"))]
    else:
        chart = printed_chart(sheet, hydrograph_chart(shown, "recent", compact=True))
        title = f"{sheet.finding()}. {sheet.trend_finding()}. {sheet.trend_context()}"
        panels = [
            Panel(title, chart, sheet.components.reset_index(), sheet.about()),
            Panel(sheet.verdict(), sheet.checks(), about=sheet.about()),
        ]
        notes += [sheet.response_sentence(stress) for stress in sheet.responses]
    if shown.outlook_at() is not None:
        notes += [rests_on(run).line, _verdict(run, told.lead, well)]
    if sheet and told.has_whatif:
        notes.append(_well_effect(told, well))
    notes += [record_sentence(run, well)]
    numbers = well_numbers(shown, told.lead)
    return Step(shown.finding(told.lead), _place(shown), panels, numbers, " ".join(filter(None, notes)))


def _place(shown: Hydrograph) -> str:
    well, now = shown.study.wells.loc[shown.well], shown.status
    parts = [shown.place()]
    if pd.notna(well["lon"]):
        parts.append(f"Longitude {number(well['lon'], '.4f')}, latitude {number(well['lat'], '.4f')}")
    parts += [
        f"{name.capitalize()} at {shown.gauge.text(level)}{' (statistical)' * bool(now[f'{name}_statistical'])}"
        for name in THRESHOLD_PERCENTILES
        if np.isfinite(level := now[f"{name}_level_m"])
    ]
    return " · ".join(filter(None, parts))


def _well_effect(told: Story, well: str) -> str:
    shown = told.basin.compare(told.on_slider())
    title = course_title(shown, well)
    if shown.reasons[well]:
        return f"What pumping does: {title}"
    return " ".join([f"{shown.setting}, {title}.", *shown.remarks()])


def zone_sheet(told: Story, zone: str) -> Step:
    run, study = told.run, told.run.current_study()
    inside = (study.wells["zone"] == zone).to_numpy()
    if not zone or not inside.any():
        names = ", ".join(sorted(set(study.wells["zone"]) - {""})[:20])
        raise InputError(
            f"The study has no well in a zone {zone!r}. "
            + (f"Its zones are {names}." if names else "It has no zones.")
        )
    table, step = standing(run.status()).loc[study.wells.index[inside]], study.timeline.step
    outline = None if study.zones is None else study.zones[study.zones["name"] == zone]
    wells = replace(
        status.status_map(study, table, "threshold"), frame=bounds_of(study.wells[inside], outline)
    )
    finding = status_finding(table, "threshold")
    numbers, context = status.class_numbers(table, "threshold"), []
    notes = [status_caveats(table, "threshold", step)]
    if told.has_whatif and not told.basin.whatif.pumping.refusal:
        usual = told.basin.compare(told.on_slider())
        context += _zone_effects(usual, inside)
        notes += usual.remarks()
        context.append(told.planning.zone_sentence(zone))
    return Step(
        f"In {zone}, {finding[0].lower()}{finding[1:]}",
        " ".join(context),
        [
            Panel("Each well at its latest reading", wells, about=About(step, wells=len(table), among=zone)),
            *region_panels(run, zone),
        ],
        numbers,
        " ".join(notes),
    )


def _verdict(run: Run, lead: int, well: str) -> str:
    scores = {name: run.skill(name, "unknown", lead, well) for name in skill.with_baselines(ENSEMBLE)}
    return skill.trust_sentence(scores, counted(lead, run.study.timeline.step))


def _zone_effects(shown: Comparison, inside: np.ndarray) -> list[str]:
    """One sentence with each aquifer's mean, since a mean over several would say little."""
    basin, parts, trained = shown.basin, [], inside[: len(shown.whatif.study.wells)]
    for aquifer in basin.aquifers:
        mean = basin.whatif.mean_effect(shown.scenario, (basin.wells(aquifer) & trained)[None], [shown.step])
        if np.isfinite(mean.value.item()):
            phrase = effect_phrase(mean.value.item(), mean.low.item(), mean.high.item())
            parts.append(phrase + basin.compare(shown.scenario, aquifer).place)
    return [f"{shown.setting}, levels in {shown.date} would be {' and '.join(parts[:4])}."] if parts else []
