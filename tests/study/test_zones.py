import geopandas as gpd
import numpy as np
import pandas as pd
from shapely import box

from gwlcore.study.zones import overlap_notes, zones_of

ZONES = gpd.GeoDataFrame(
    {"name": ["District", "Reserve"]}, geometry=[box(0, 0, 4, 4), box(1, 1, 2, 2)], crs=4326
)
PUMPS = pd.DataFrame({"lon": [1.5, 3, 9, np.nan], "lat": [1.5, 3, 9, np.nan]}, list("abcd"))


def test_the_smallest_zone_takes_a_place_and_the_overlap_is_named():
    pumps = PUMPS.assign(zone=zones_of(PUMPS, ZONES))
    assert pumps["zone"].tolist() == ["Reserve", "District", "", ""]
    assert "1 in Reserve and not in District" in overlap_notes(pumps, ZONES, "pump")[0]
    assert overlap_notes(pumps[1:], ZONES, "pump") == []
