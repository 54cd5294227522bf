"""The density of wells as a map layer, with its numbered areas."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gwlcore.evaluation.density import Density
from gwlcore.figures.maps import Shapes, Surface
from gwlcore.figures.scales import Ramp

PIXELS = 400
FAINTEST = 0.04
"""Below this share of the scale, the map shows through."""
AREA_COLOUR = "#a35fd0"
"""Light enough for the dark theme, and dark enough beneath a badge's white number."""


def density_surface(density: Density) -> Surface:
    """The grid in metres, read at regular longitudes and latitudes."""
    edge = np.linspace(density.corner, density.corner + density.cell_m * np.array(density.grid.shape), 9)
    lon, lat = (
        np.linspace(degrees.min(), degrees.max(), PIXELS)
        for degrees in density.plane.degrees(*np.meshgrid(*edge.T))
    )
    places = pd.DataFrame({"lon": np.tile(lon, PIXELS), "lat": np.repeat(lat, PIXELS)})
    values = density.at(np.nan_to_num(density.plane.metres(places))).reshape(PIXELS, PIXELS)
    scale = Ramp("Wells per 1,000 km²", 0, float(density.at_wells().quantile(0.98)), form=".3g")
    return Surface(np.where(values > FAINTEST * scale.high, values, np.nan), lon, lat, scale, opacity=0.45)


def area_outlines(areas: pd.DataFrame) -> list[Shapes]:
    return (
        [Shapes(pd.DataFrame(areas[["area", "geometry"]]), "area", AREA_COLOUR, 2, badge=True)]
        if len(areas)
        else []
    )
