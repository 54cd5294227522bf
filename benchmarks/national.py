"""Simulated studies of national size: weekly levels and weather for 26 years, and monthly pumping if asked."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from gwlcore.files.writing import write_csv

WEEKS = pd.date_range("1990-01-01", "2015-12-28", freq="W-MON")
MONTHS = pd.date_range("2006-01-01", "2015-12-01", freq="MS")
REGIONS = 16
PUMPS_PER_WELL = 52_400 / 5_288
BLOCK = 1000


def write(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_csv([table] if isinstance(table, pd.DataFrame) else table, file)


def write_study(folder: Path, wells: int, pumps_per_well: float = 0, seed: int = 0) -> Path:
    """As CSV files. Wells are as dense at every size, so a larger study covers more land."""
    if (folder / "study.toml").exists():
        return folder
    pumping = pumps_per_well > 0
    random, side = np.random.default_rng(seed), 6 * np.sqrt(wells / 5288)

    def places(kind: str, count: int) -> tuple[pd.DataFrame, np.ndarray]:
        across = random.uniform(0, 1, (count, 2))
        region = (across * np.sqrt(REGIONS)).astype(int) @ [1, int(np.sqrt(REGIONS))]
        lon, lat = ([15, 45] + (across - 0.5) * [1.4 * side, side]).round(5).T
        ids = [f"{kind[0].upper()}{number:06d}" for number in range(count)]
        return pd.DataFrame(
            {f"{kind}_id": ids, "lon": lon, "lat": lat, "zone": [f"Region {r + 1}" for r in region]}
        ), region

    season = np.sin(2 * np.pi * WEEKS.dayofyear.to_numpy() / 365.25)
    rain = random.gamma(1.2, 11, (REGIONS, len(WEEKS)))
    warmth = (
        9
        - 9 * np.cos(2 * np.pi * (WEEKS.dayofyear.to_numpy() - 20) / 365.25)
        + random.normal(0, 2, rain.shape)
    )
    use = np.exp(lfilter([0.15], [1, -0.9], random.normal(size=(REGIONS, len(MONTHS)))))
    weekly_use = use[:, np.maximum(MONTHS.searchsorted(WEEKS, "right") - 1, 0)]
    table, region = places("well", wells)
    write(table.assign(ground_elevation_m=random.uniform(60, 70, wells).round(1)), folder / "wells.csv")

    def long(ids: pd.Series, dates: pd.DatetimeIndex, **columns: np.ndarray) -> pd.DataFrame:
        labels = {ids.name: ids.repeat(len(dates)).array, "date": np.tile(dates, len(ids))}
        return pd.DataFrame(labels | {name: values.ravel() for name, values in columns.items()})

    def drivers(rows: slice) -> pd.DataFrame:
        local = random.uniform(0.8, 1.2, rain[region[rows]].shape)
        columns = {
            "precipitation_mm": rain[region[rows]] * local,
            "temperature_c": warmth[region[rows]] + local,
        }
        return long(
            table["well_id"][rows], WEEKS, **{name: values.round(1) for name, values in columns.items()}
        )

    def levels(rows: slice) -> pd.DataFrame:
        stress = np.maximum(rain - 1.1 * warmth, 0)[region[rows]] / 8 + 0.3 * season
        stress += random.normal(0, 0.3, stress.shape) - pumping * 3 * (weekly_use[region[rows]] - 1)
        kept = np.exp(-1 / random.uniform(6, 40, len(stress)))
        level = 50 + np.array(
            [lfilter([1 - k], [1, -k], row - row.mean()) for k, row in zip(kept, stress, strict=True)]
        )
        readings = long(table["well_id"][rows], WEEKS, level_m=level.round(3))
        return readings[random.random(len(readings)) > 0.01]

    blocks = [slice(start, start + BLOCK) for start in range(0, wells, BLOCK)]
    write(map(levels, blocks), folder / "levels.csv")
    write(map(drivers, blocks), folder / "drivers.csv")
    if pumping:
        pumps, region = places("pump", round(wells * pumps_per_well))
        volumes = random.lognormal(8, 1, (len(pumps), 1)) * use[region] * MONTHS.days_in_month.to_numpy() / 30
        write(pumps, folder / "pumps.csv")
        write(long(pumps["pump_id"], MONTHS, volume_m3=volumes.round()), folder / "pumping.csv")
    (folder / "study.toml").write_text(f'title = "Simulated network of {wells:,} wells"\nsimulated = true\n')
    return folder


def write_newer_readings(folder: Path, status: pd.DataFrame) -> Path:
    """A study with one more week's reading at every well, for `gwl update`."""
    readings = status[["level_m"]].assign(date=WEEKS[-1] + pd.Timedelta(weeks=1))
    write(readings.reset_index(), folder / "levels.csv")
    return folder
