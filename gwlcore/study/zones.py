"""Which zone holds each well and pump, where zones may overlap."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    import geopandas as gpd

EQUAL_AREA = 6933
"""The EPSG code of a worldwide projection that keeps areas."""
NAMED_OVERLAPS = 3


def zones_of(places: pd.DataFrame, zones: gpd.GeoDataFrame | None) -> pd.Series:
    """The zone that holds each place, or "". Without polygons, a `zone` column stands.

    Of several zones the smallest counts, so that a protected area within a district keeps its own pumps.
    """
    if zones is None:
        return places.get("zone", pd.Series("", places.index)).fillna("").astype(str)
    return _holders(places, zones).groupby(level=0).first().reindex(places.index, fill_value="")


def overlap_notes(places: pd.DataFrame, zones: gpd.GeoDataFrame | None, kind: str) -> list[str]:
    """A sentence on the places that lie in several zones, if any do. `places` has its `zone`, and `kind` is
    "pump" or "well"."""
    if zones is None:
        return []
    holders = _holders(places, zones)
    others = holders[holders.to_numpy() != places["zone"].loc[holders.index].to_numpy()]
    if others.empty:
        return []
    pairs = pd.DataFrame({"own": places["zone"].loc[others.index].to_numpy(), "other": others.to_numpy()})
    counts = pairs.value_counts().reset_index().to_numpy()
    cases = [f"{count:,} in {own} and not in {other}" for own, other, count in counts[:NAMED_OVERLAPS]]
    more = "; and others" if len(counts) > NAMED_OVERLAPS else ""
    return [f"Zones overlap, and a {kind} is counted in one only: {'; '.join(cases)}{more}."]


def _holders(places: pd.DataFrame, zones: gpd.GeoDataFrame) -> pd.Series:
    """Every zone that holds a place, by the place's id, from the smallest to the largest."""
    import geopandas as gpd

    inside, zone = zones.sindex.query(
        gpd.points_from_xy(places["lon"], places["lat"]), predicate="intersects"
    )
    areas = zones.to_crs(EQUAL_AREA).area.groupby(zones["name"]).transform("sum").to_numpy()
    found = pd.DataFrame({"place": inside, "area": areas[zone], "name": zones["name"].to_numpy()[zone]})
    found = found.drop_duplicates().sort_values(["place", "area", "name"])
    return pd.Series(found["name"].to_numpy(), places.index[found["place"]], str)
