"""A study from pandas objects or from a folder, which remembers its source so that it can be trained."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gwlcore.check import check_study
from gwlcore.settings import checked_options
from gwlcore.study import load
from gwlcore.study.study import Study as CleanedStudy
from gwlcore.study.tables.frames import Frame, records_from_frames
from gwlcore.study.tables.records import Records

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Study(CleanedStudy):
    """Cleaned records on one time step. `wells` is a table by `well_id`, `dates` labels the steps, and
    `observed` holds the (wells, steps) heads in metres, with NaN where a well was not read.

    >>> import gwlcore as gwl
    >>> gwl.load_study(gwl.DEMO).observed.shape
    (130, 216)
    """

    source: Path | Records
    options: dict[str, Any]
    """Those that it was made with, which `train` takes on."""

    @classmethod
    def from_frames(
        cls,
        levels: Frame,
        *,
        wells: Frame | None = None,
        drivers: Frame | None = None,
        forecast: Frame | None = None,
        pumps: Frame | None = None,
        pumping: Frame | None = None,
        supply: Frame | None = None,
        zones: gpd.GeoDataFrame | None = None,
        **options: Any,
    ) -> Self:
        """A study from tables with the columns of a study folder, and through the same checks.

        `levels` may also be a Series of heads in metres by date, or a frame or dict of them, named after their
        wells. `pumping` may be likewise, in m³ per period. A Series in `drivers` is named as its column would be:
        `precipitation_mm` and `evaporation_mm` are totals per period, and `temperature_c` is a mean.
        `options` are those of `study.toml`, such as `title` and `step`.

        >>> import numpy as np, pandas as pd, gwlcore as gwl
        >>> months = pd.date_range("2010", "2019-12", freq="MS")
        >>> head = pd.Series(12 + np.sin(np.arange(120) / 2), months, name="W1")
        >>> gwl.Study.from_frames(head, title="One well")
        <Study 'One well': 1 well, by month from 2010-01-01 to 2019-12-01>
        """
        tables = {"wells": wells, "drivers": drivers, "forecast": forecast}
        tables |= {"pumps": pumps, "pumping": pumping, "supply": supply}
        records, options = records_from_frames(levels, zones=zones, **tables), checked_options(options)
        return cls._of(load.prepare_study(records, options), replace(records, config=options), options)

    def check(self) -> dict[str, list[str]]:
        """What `gwl check` prints, by heading: what was read, what was set aside, and what the study supports.

        >>> import gwlcore as gwl
        >>> "Models" in gwl.load_study(gwl.DEMO).check()
        True
        """
        return check_study(self)

    @classmethod
    def _of(cls, study: CleanedStudy, source: Path | Records, options: dict[str, Any]) -> Self:
        parts = {field.name: getattr(study, field.name) for field in fields(study)}
        return cls(**parts, source=source, options=options)


def load_study(folder: str | Path, **options: Any) -> Study:
    """Read and clean a study folder. `step`, `test_from` and `test_to` override its `study.toml`.

    >>> import gwlcore as gwl
    >>> gwl.load_study(gwl.DEMO, step="quarter")
    <Study 'Canal Plain': 130 wells, by quarter from 2007-01-01 to 2024-10-01>
    """
    return Study._of(load.load_study(folder, **options), Path(folder).resolve(), checked_options(options))
