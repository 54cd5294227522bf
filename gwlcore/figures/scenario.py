"""A scenario's map: the change or the levels at each well and between them, and its new sites."""

from __future__ import annotations

import pandas as pd
import shapely

from gwlcore.figures import maps, theme
from gwlcore.figures.scales import Classes, Ramp
from gwlcore.figures.units import with_depths
from gwlcore.scenario.scenario import Scenario
from gwlcore.views.scenario import MOST_WELLS_AHEAD, Comparison
from gwlcore.views.scenario_tables import by_well

LAYERS = ("effect", "baseline", "scenario")
CONTOURS = 7
NO_NUMBER = "No number"
SITE_COLOURS = {"New well": "#20262b", "Recharge": theme.FORECAST}


def scenario_map(
    shown: Comparison, layer: str = "effect", relief: bool = False, resting: Scenario | None = None
) -> maps.WellMap:
    """`resting` is the scenario before a drag of the slider began."""
    study, layer = shown.whatif.study, layer if shown.answered.any() else "baseline"
    headings = {
        "effect_m": "Change (m)",
        "effect_low_m": "90% band from (m)",
        "effect_high_m": "90% band to (m)",
        "baseline_m": f"{shown.unchanged} (m)",
        "scenario_m": "Scenario (m)",
        "reason": "Remark",
    }
    levels = layer != "effect" or shown.step < shown.whatif.record or len(study.modelled) <= MOST_WELLS_AHEAD
    details = by_well(shown, levels).rename(columns=headings)
    details = with_depths(details, study, [headings["baseline_m"], headings["scenario_m"]])
    limits = shown.limits(layer == "effect", resting)
    title = "Change in level (m)" if layer == "effect" else "Level (m)"
    scale, drawn = Ramp(title, *limits, theme.LOW_TO_HIGH, missing=NO_NUMBER), None
    if (surface := shown.surface) and (surface.has_effect or layer == "baseline"):
        values = (
            surface.effect_grid(shown.effect.value[:, 0])
            if layer == "effect"
            else getattr(shown.grids(), layer)
        )
        drawn = maps.Surface(values, surface.lon, surface.lat, scale, CONTOURS, limits if relief else None)
    places, frame = study.wells.loc[shown.wells, ["lon", "lat"]], maps.bounds_of(study.wells, study.zones)
    sites = [] if drawn and relief else site_shapes(shown.scenario)
    return maps.WellMap(
        places, details[headings[f"{layer}_m"]], scale, details, study.zones, drawn, sites, frame
    )


def site_shapes(scenario: Scenario) -> list[maps.Shapes]:
    """Each new site, with the number of its row in the table of changes."""
    shapes = []
    for (kind, colour), recharges in zip(SITE_COLOURS.items(), (False, True), strict=True):
        sites = [
            (str(row), shapely.Point(change.lon, change.lat))
            for row, change in enumerate(scenario.changes, 1)
            if change.is_site and ((change.rate_m3_day or 0) < 0) == recharges
        ]
        if sites:
            table, key = pd.DataFrame(sites, columns=["row", "geometry"]), Classes("", {kind: colour})
            shapes.append(maps.Shapes(table, "row", colour, 4, scale=key, badge=True, fleeting=True))
    return shapes
