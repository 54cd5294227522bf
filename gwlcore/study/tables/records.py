"""A study folder's tables as read: checked and typed, but not yet cleaned or on one step."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from gwlcore.errors import InputError
from gwlcore.settings import CONFIRMED

if TYPE_CHECKING:
    import geopandas as gpd

SET_ASIDE_COLUMNS = ["table", "id", "date", "value", "reason"]
DRY_VISIT = "the well was dry"
"""The reason of a visit that is set aside since it gives no level, though it tells of the lowest of all."""


@dataclass(frozen=True)
class Records:
    """Ids are text (categorical in the long tables), dates are naive local time, positions are WGS84."""

    levels: pd.DataFrame
    """`well_id, date, level_m`: heads, all finite, in any order. If any came as a depth below ground,
    `depth_m` holds that too."""
    wells: pd.DataFrame
    """Indexed by `well_id`, sorted, with every well of `levels`. Always has `lon` and `lat` (NaN if
    unknown) and `below_ground`: True where depths came with no ground elevation, so level = -depth."""
    drivers: pd.DataFrame | None = None
    """`date`, optionally `well_id` (missing in a row that serves all wells), and numeric columns."""
    forecast: pd.DataFrame | None = None
    """The weather to come: `date`, optionally `member` (text) and `well_id`, and columns as in `drivers`."""
    pumps: pd.DataFrame | None = None
    """Indexed by `pump_id`: `lon`, `lat`, optionally `aquifer`."""
    pumping: pd.DataFrame | None = None
    """`date`, one of `volume_m3` and `energy_kwh`, and optionally `pump_id`. A negative volume is injection."""
    supply: pd.DataFrame | None = None
    """Indexed by `year`: `extraction_m3`, `diverted_m3`."""
    zones: gpd.GeoDataFrame | None = None
    """`name, geometry`, one row per name."""
    config: dict[str, Any] = field(default_factory=dict)
    """`study.toml` as parsed."""
    set_aside: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=SET_ASIDE_COLUMNS))
    """Every value that was in a file and is not in the tables above, with its reason."""
    notes: tuple[str, ...] = ()
    """What the reader assumed or noticed, a sentence each."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By column: why it is hard to believe as a whole, and what to do about that."""

    def check_confirmed(self, options: Mapping[str, Any]) -> None:
        """A folder has nobody to ask, so a column in doubt is refused until its `study.toml` vouches for it."""
        for column, doubt in self.doubts.items():
            if column not in (confirmed := options.get(CONFIRMED, [])):
                line = f"{CONFIRMED} = {json.dumps([*confirmed, column])}"
                raise InputError(f"{doubt} If it is right as it stands, write {line} in study.toml.")


def typed_set_aside(table: pd.DataFrame | None) -> pd.DataFrame:
    table = pd.DataFrame(columns=SET_ASIDE_COLUMNS) if table is None else table[SET_ASIDE_COLUMNS]
    return table.astype({"table": str, "id": str, "date": "datetime64[s]", "value": str, "reason": str})
