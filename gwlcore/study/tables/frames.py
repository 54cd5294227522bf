"""A study's tables from pandas objects, through the same checks as from files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.files.layout import name_key
from gwlcore.files.table import Table, adopt_names, frame_table
from gwlcore.study.tables.columns import COLUMNS, REQUIRED, with_required
from gwlcore.study.tables.folder import checked_records
from gwlcore.study.tables.places import checked_zones, features_table
from gwlcore.study.tables.records import Records

if TYPE_CHECKING:
    import geopandas as gpd

Frame: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, pd.Series]
OWNED = {"levels": ("well_id", "level_m", "depth_m"), "pumping": ("pump_id", "volume_m3", "energy_kwh")}
"""For tables that may come with a series per well or pump: the id, and the values' names, the usual first."""
ONE_WELL = "well"


def records_from_frames(
    levels: Frame | None = None,
    *,
    zones: gpd.GeoDataFrame | None = None,
    known: pd.DataFrame | None = None,
    **tables: Frame | None,
) -> Records:
    """`tables` are wells, drivers, forecast, pumps, pumping and supply, with the columns of their files.

    Dates, ids and years may be the index. Series with a date index are heads in metres for `levels` and
    volumes in m³ for `pumping`, named after their well or pump, and for `drivers` named as its columns.
    Give one, a frame of them, or a dict. `known` is as in `read_records`.
    """
    if unknown := tables.keys() - COLUMNS.keys():
        raise InputError(f"A study has no table {min(unknown)}. It has {', '.join(COLUMNS)} and zones.")
    given = {kind: frame for kind, frame in {"levels": levels, **tables}.items() if frame is not None}
    records = checked_records({kind: partial(as_table, kind, frame) for kind, frame in given.items()}, known)
    return records if zones is None else replace(records, zones=checked_zones("zones", _in_degrees(zones)))


def as_table(kind: str, frame: Frame) -> Table:
    """One table, as if it had been read from a file."""
    if isinstance(frame, Mapping) and frame and all(isinstance(one, pd.Series) for one in frame.values()):
        frame = _stacked(kind, frame)
    if isinstance(frame, pd.Series):
        frame = frame.to_frame(OWNED[kind][1] if frame.name is None and kind in OWNED else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{kind} must be a pandas DataFrame or Series, not {type(frame).__name__}.")
    frame = _index_named(kind, frame)
    if kind in OWNED and frame.index.name == "date":
        frame = _long(kind, frame)
    if getattr(frame, "active_geometry_name", None):
        table = features_table(kind, _in_degrees(frame))
    else:
        table = frame_table(kind, frame)
    adopt_names(table, COLUMNS[kind])
    if kind in ("drivers", "forecast") and "None" in table.cells:
        raise InputError(f"{kind}: name the Series after what it holds, such as precipitation_mm.")
    return with_required(table, kind)


def _stacked(kind: str, series: Mapping[Any, pd.Series]) -> pd.DataFrame:
    """One below the other: side by side, series on different dates would be mostly gaps."""
    if kind not in OWNED:
        return pd.concat([one.to_frame(name).rename_axis("date") for name, one in series.items()])
    owner, value, _ = OWNED[kind]
    return pd.concat(series, names=[owner, "date"]).rename(value).reset_index()


def _index_named(kind: str, frame: pd.DataFrame) -> pd.DataFrame:
    """An index stands in for the key column that the frame lacks, and is otherwise dropped."""
    key = "date" if "date" in REQUIRED[kind] else REQUIRED[kind][0]
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    if frame.index.nlevels > 1:
        return frame.reset_index(drop=set(frame.index.names) <= {None, *frame.columns})
    if name_key(key) in {name_key(str(column)) for column in frame.columns}:
        return (
            frame if frame.index.name in set(COLUMNS[kind]) - set(frame.columns) else frame.rename_axis(None)
        )
    numbered = frame.index.dtype.kind in "iu" and (
        key == "date" or frame.index.equals(pd.RangeIndex(len(frame)))
    )
    return frame if numbered else frame.rename_axis(key)


def _long(kind: str, frame: pd.DataFrame) -> pd.DataFrame:
    """A row per value, from a frame indexed by date."""
    owner, *values = OWNED[kind]
    names = {name_key(str(column)) for column in frame.columns}
    if name_key(owner) in names:
        return frame
    if names.isdisjoint(map(name_key, values)):
        return _stacked(kind, {str(name): column.dropna() for name, column in frame.items()})
    return frame.assign(well_id=ONE_WELL) if kind == "levels" else frame


def _in_degrees(features: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    if getattr(features, "crs", None) is None:
        raise InputError("Places with shapes must be a GeoDataFrame with a coordinate system. Use set_crs.")
    return features.to_crs(4326)
