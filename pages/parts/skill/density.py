"""The density of wells on the Skill page: its controls, its map layer, and its bearing on skill."""

from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from gwlcore.evaluation.association import associations
from gwlcore.evaluation.density import DENSEST_SHARE, Density, bandwidths, has_density
from gwlcore.figures import density as figures
from gwlcore.figures.maps import Shapes, Surface, WellMap
from gwlcore.figures.skill import Scores, on_same_wells
from gwlcore.figures.text import counted, number
from gwlcore.models.base import Weather
from gwlcore.models.registry import model_title
from gwlcore.run.folder import Run
from gwlcore.run.statistics import analyses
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


def section(run: Run, scores: Scores, weather: Weather, lead: int, choice: Choice | None) -> None:
    """The areas' median NSE, and NSE against density."""
    if not choice:
        return
    model = next(iter(scores))
    _area_table(*_areas(run, choice.bandwidth_km, choice.share), scores, choice)
    if (nse := scores[model]["nse"]).any():
        finding = _finding(run, choice.bandwidth_km, model, weather, lead, nse.index)
        well_scatter.show(run, _at_wells(run, choice.bandwidth_km), nse, "nse", *finding)


def _area_table(areas: pd.DataFrame, members: pd.Series, scores: Scores, choice: Choice) -> None:
    if not len(areas):
        words.note("No dense area holds three wells. Widen the bandwidth or the threshold under Density.")
        return
    nse = on_same_wells(scores, "nse")
    medians, own = nse.groupby(members).median().reindex(areas["area"]), next(iter(scores))
    table = pd.DataFrame({"Wells": areas["wells"].to_numpy()}, medians.index.rename("Area"))
    table = table.join(
        medians.rename(columns=lambda name: "Median NSE" if name == own else model_title(name))
    )
    dense = nse.index.isin(members.index)
    inside, outside = (number(nse.loc[rows, own].median()) for rows in (dense, ~dense))
    panels.table(
        table.reset_index(),
        f"Median NSE is {inside} in {counted(len(areas), 'dense area')}, and {outside} elsewhere",
        "areas",
        f"Around the densest {choice.share:.0%} of wells, with a bandwidth of {choice.bandwidth_km:g} km. "
        f"Wells with an NSE: {dense.sum():,} inside, {(~dense).sum():,} outside.",
        export=areas.assign(median_nse=medians[own].to_numpy()),
        placeholder="not defined",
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
    nse = current.skill(run, model, weather, lead, ["nse"])["nse"].reindex(wells)
    tested = associations(_at_wells(run, bandwidth_km).to_frame(), nse, _density(run, bandwidth_km).points)
    return figures.density_finding(tested)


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
