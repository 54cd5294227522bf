"""A simulated run with a diversion, whose wells and zones have names that markup would swallow."""

import shutil
from functools import cache

import geopandas as gpd
import shapely

from gwlcore.run.folder import Run
from gwlcore.run.training import train
from tests.simulated import simulated_tables, write_study

WELLS = [
    "<img src=x onerror=alert(1)>",
    "**a**",
    "@@#x",
    "=1+1",
    "0071",
    "沧州",
    "{{ 7*7 }}",
    "</script>`${x}`",
]
WEST, EAST = "<b>{{ west }}</b>", "**east** 沧州"


@cache
def _trained(folder, warned):
    tables = simulated_tables(names=[*WELLS, "W1", "W2", "W3", "W4"])
    pumped = tables["pumping"].groupby(tables["pumping"]["date"].dt.year.rename("year"))["volume_m3"].sum()
    supply = pumped.rename("extraction_m3").reset_index()
    tables["supply"] = supply.assign(diverted_m3=supply["extraction_m3"] * 0.5 * (supply["year"] >= 2007))
    if warned:
        latest = (
            tables["levels"].sort_values("date").groupby("well_id").tail(12).groupby("well_id")["level_m"]
        )
        tables["wells"]["warning_level_m"] = tables["wells"]["well_id"].map(latest.min())
    study = write_study(folder / "study", tables)
    halves = [shapely.box(9.9, 49.9, 10.1, 50.25), shapely.box(10.1, 49.9, 10.3, 50.25)]
    gpd.GeoDataFrame({"name": [WEST, EAST]}, geometry=halves, crs=4326).to_file(study / "zones.geojson")
    return train(study, folder / "run", horizon=6, effort="quick").folder


def awkward_run(tmp_path_factory, warned=False):
    """A fresh copy. The diversion is half the extraction from 2007 on, so losing it multiplies pumping by 1.5.

    If `warned`, each well's warning level is its last year's low, which only a cut makes sure of.
    """
    trained = _trained(tmp_path_factory.getbasetemp() / f"awkward-story-{warned}", warned)
    return Run(shutil.copytree(trained, tmp_path_factory.mktemp("story") / "run"))
