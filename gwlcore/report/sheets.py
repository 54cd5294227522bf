"""One page on one well, or on one zone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from gwlcore.errors import InputError
from gwlcore.evaluation.outlook import assumptions
from gwlcore.evaluation.status import THRESHOLD_PERCENTILES
from gwlcore.figures import skill, status, theme
from gwlcore.figures.maps import bounds_of
from gwlcore.figures.scenario import Comparison, describe, effect_phrase
from gwlcore.figures.text import chance, counted, date_label, number
from gwlcore.models.registry import ENSEMBLE
from gwlcore.report import forecast_steps, whatif_steps
from gwlcore.report.region import region_panels
from gwlcore.report.step import Panel, Step
from gwlcore.report.story import Story
from gwlcore.run.folder import Run


def well_sheet(told: Story, well: str) -> Step:
    run, study = told.run, told.run.current_study()
    about, now, step = study.wells.iloc[study.row(well)], run.status().loc[well], study.timeline.step
    record = forecast_steps.well_panel(run, well, told.lead, "all")
    place = [f"Zone: {about['zone']}." if about["zone"] else ""]
    if about["excluded"]:
        place.append(f"It gets no forecast: {about['excluded']}.")
    if pd.notna(about.get("aquifer")):
        place.insert(0, f"Aquifer: {about['aquifer']}.")
    if pd.notna(about["lon"]):
        place.append(f"Longitude {number(about['lon'], '.4f')}, latitude {number(about['lat'], '.4f')}.")
    if pd.isna(now["date"]):
        return Step(record.title, " ".join(place))
    place.append(f"Its status rests on {counted(now['reference_years'], 'year')} of that season.")
    place += [
        f"{name.capitalize()} level {number(level)} m{' (statistical)' if now[f'{name}_statistical'] else ''}."
        for name in THRESHOLD_PERCENTILES
        if np.isfinite(level := now[f"{name}_level_m"])
    ]
    numbers = [
        (f"{number(now['level_m'])} m", f"Level, {date_label(now['date'], step)}", theme.OBSERVED),
        (number(now["trend_m_per_year"], "+z.2f", "–"), "Trend (m a year)"),
    ]
    panels, notes = [replace(record, title="Readings, and the outlook with its 80% and 95% bands")], []
    if ENSEMBLE in run.models() and len(outlook := run.outlook(lead=told.lead, well=well)):
        then = outlook.iloc[0]
        band = f"80% band {number(then['low80_m'])} to {number(then['high80_m'])} m"
        numbers += [
            (
                f"{number(then['level_m'])} m",
                f"Expected, {date_label(then['date'], step)}; {band}",
                theme.FORECAST,
            ),
            (chance(then["p_below_warning"]), "Chance of being below the warning level then"),
        ]
        notes += [assumptions(study), _verdict(run, told.lead, well)]
    if told.has_whatif and not about["excluded"]:
        shown = told.basin.compare(told.on_slider())
        course = whatif_steps.course(shown, well)
        if told.basin.whatif.reasons[well]:
            notes.append(f"What pumping does: {course.title}")
        else:
            panels.append(replace(course, title=f"{describe(shown.scenario)}, {course.title}"))
            notes += shown.implied.notes
    return Step(record.title, " ".join(place), panels, numbers, " ".join(notes))


def zone_sheet(told: Story, zone: str) -> Step:
    run, study = told.run, told.run.current_study()
    inside = (study.wells["zone"] == zone).to_numpy()
    if not zone or not inside.any():
        names = ", ".join(sorted(set(study.wells["zone"]) - {""})[:20])
        raise InputError(
            f"The study has no well in a zone {zone!r}. "
            + (f"Its zones are {names}." if names else "It has no zones.")
        )
    table, step = status.standing(run.status()).loc[study.wells.index[inside]], study.timeline.step
    outline = None if study.zones is None else study.zones[study.zones["name"] == zone]
    wells = replace(
        status.status_map(study, table, "threshold"), frame=bounds_of(study.wells[inside], outline)
    )
    finding = status.status_finding(table, "threshold")
    numbers, context = forecast_steps.class_numbers(table, "threshold"), []
    notes = [status.status_caveats(table, "threshold", step)]
    if told.has_whatif and not told.basin.whatif.refusal:
        usual = told.basin.compare(told.on_slider())
        context += _zone_effects(usual, inside)
        notes += usual.implied.notes
        context.append(told.planning.zone_sentence(zone))
    return Step(
        f"In {zone}, {finding[0].lower()}{finding[1:]}",
        " ".join(context),
        [Panel("Each well at its latest reading", wells), *region_panels(run, zone)],
        numbers,
        " ".join(notes),
    )


def _verdict(run: Run, lead: int, well: str) -> str:
    scores = {name: run.skill(name, "unknown", lead, well) for name in skill.with_baselines(ENSEMBLE)}
    return skill.trust_sentence(scores, counted(lead, run.study.timeline.step))


def _zone_effects(shown: Comparison, inside: np.ndarray) -> list[str]:
    """One sentence with each aquifer's mean, since a mean over several would say little."""
    basin, parts = shown.basin, []
    for aquifer in basin.aquifers:
        mean = basin.whatif.mean_effect(shown.scenario, (basin.wells(aquifer) & inside)[None], [shown.step])
        if np.isfinite(mean.value.item()):
            phrase = effect_phrase(mean.value.item(), mean.low.item(), mean.high.item())
            parts.append(phrase + basin.compare(shown.scenario, aquifer).place)
    return (
        [f"{describe(shown.scenario)}, levels in {shown.date} would be {' and '.join(parts[:4])}."]
        if parts
        else []
    )
