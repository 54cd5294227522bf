"""The density of wells on the Skill page: its controls, its map layer, and its bearing on skill."""

from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from gwlcore.evaluation.association import FEWEST_WELLS, associations
from gwlcore.evaluation.density import DENSEST_SHARE, Density, bandwidths, has_density
from gwlcore.figures import density as figures
from gwlcore.figures.maps import Shapes, Surface, WellMap
from gwlcore.models.base import Weather
from gwlcore.models.registry import facts_of
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses
from gwlcore.views.density import area_medians, areas_finding, density_finding
from gwlcore.views.skill import Skill
from pages.parts.frame import current, view
from pages.parts.widgets import panels, well_scatter, words


@dataclass(frozen=True)
class Choice:
    outlined: bool
    shaded: bool
    bandwidth_km: float
    share: float


def controls(run: Run) -> Choice | None:
    """A menu for a row of controls. None for a study without enough positions."""
    if not (options := _bandwidths_km(run)):
        return None
    with st.popover("Density", icon=":material/blur_on:", key="density"):
        outlined = view.switch("Outline the dense areas", "areas", True)
        shaded = view.switch("Shade the map by density", "density")
        bandwidth = view.choice(
            st.select_slider,
            "Bandwidth",
            sorted(options),
            "bandwidth",
            default=options[0],
            format_func=lambda km: f"{km:g} km",
            help="How far each well is spread. A small one finds local clusters, a large one regions.",
        )
        percent = view.number(
            st.slider,
            "Threshold: the densest share of wells",
            5,
            95,
            "densest",
            round(100 * DENSEST_SHARE),
            step=5,
            format="%d%%",
            help="Areas are outlined at the density that this share of the wells exceeds.",
        )
    return Choice(outlined, shaded, bandwidth, percent / 100)


def on_map(run: Run, shown: WellMap, choice: Choice | None) -> WellMap:
    if choice and choice.outlined:
        shown = replace(shown, shapes=[*shown.shapes, *_outlines(run, choice.bandwidth_km, choice.share)])
    return replace(shown, surface=_surface(run, choice.bandwidth_km)) if choice and choice.shaded else shown


def section(run: Run, skill: Skill, choice: Choice | None) -> None:
    """The areas' median NSE, and NSE against density."""
    nse = skill.beside_baselines("nse")
    if not choice or len(nse) < FEWEST_WELLS:
        return
    _area_table(*_areas(run, choice.bandwidth_km, choice.share), nse, skill, choice)
    finding = _finding(run, choice.bandwidth_km, skill.model, skill.weather, skill.lead, nse.index)
    own, about = nse[skill.model], skill.about(len(nse))
    well_scatter.show(run, _at_wells(run, choice.bandwidth_km), own, "nse", *finding, about=about)


def _area_table(
    areas: pd.DataFrame, members: pd.Series, nse: pd.DataFrame, skill: Skill, choice: Choice
) -> None:
    medians = area_medians(members, nse)
    if medians.empty:
        words.note(
            "No dense area holds a well with an NSE. Widen the bandwidth or the threshold under Density."
        )
        return
    names = {name: facts_of(name).title.removesuffix(" baseline") for name in nse} | {skill.model: "Model"}
    table = medians.rename(columns=names | {"wells": "Wells"}).rename_axis("Area").reset_index()
    # Narrow enough for a laptop's side column, which would otherwise cut the last figure short.
    widths = {
        name: st.column_config.NumberColumn(format="%.2f", width=16 + 6 * len(name))
        for name in names.values()
    }
    widths |= dict.fromkeys(["Area", "Wells"], st.column_config.NumberColumn(width=48))
    export = areas.merge(
        medians[["wells", skill.model]].set_axis(["wells_with_nse", "median_nse"], axis=1), on="area"
    )
    panels.table(
        table,
        areas_finding(members, nse[skill.model]),
        "areas",
        "Each area's wells with an NSE, and their medians.",
        export,
        skill.about(len(nse)),
        f"Areas lie around the densest {choice.share:.0%} of wells, at a bandwidth of {choice.bandwidth_km:g} km.",
        column_config=widths,
    )


@current.cached
def _bandwidths_km(run: Run) -> list[float]:
    """The default, then round values on either side of it."""
    wells = run.study.wells.iloc[run.study.modelled]
    if not has_density(wells):
        return []
    least, usual, most = bandwidths(wells)
    others = (float(f"{usual * 2 ** (half / 2):.2g}") for half in range(-7, 5) if half)
    return [metres / 1000 for metres in (usual, *others) if least <= metres <= most]


@current.keeping(4)
def _density(run: Run, bandwidth_km: float) -> Density:
    return analyses.well_density(run.study, round(1000 * bandwidth_km, 6))


@current.cached
def _finding(
    run: Run, bandwidth_km: float, model: str, weather: Weather, lead: int, wells: pd.Index
) -> tuple[str, str]:
    nse = current.scorebook(run).scores(model, weather, lead, ["nse"])["nse"].reindex(wells)
    tested = associations(_at_wells(run, bandwidth_km).to_frame(), nse, _density(run, bandwidth_km).points)
    return density_finding(tested)


@current.keeping(4)
def _at_wells(run: Run, bandwidth_km: float) -> pd.Series:
    return _density(run, bandwidth_km).at_wells()


@current.cached
def _outlines(run: Run, bandwidth_km: float, share: float) -> list[Shapes]:
    return figures.area_outlines(_areas(run, bandwidth_km, share)[0])


@current.keeping(4)
def _surface(run: Run, bandwidth_km: float) -> Surface:
    return figures.density_surface(_density(run, bandwidth_km))


@current.cached
def _areas(run: Run, bandwidth_km: float, share: float) -> tuple[pd.DataFrame, pd.Series]:
    return _density(run, bandwidth_km).areas(share)
