"""A cleaned study on disk. Arrays are mapped and not read, so a page pays only for the wells it shows."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from gwlcore.study.split import Split
from gwlcore.study.study import Driver, Pumping, Study
from gwlcore.study.timeline import Timeline
from gwlcore.study.weather_forecast import WeatherForecast

DRIVER_ARRAYS = ("values", "normals", "filled", "earlier", "later")
PUMPING_ARRAYS = ("values", "filled", "later")


def save_study(study: Study, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, array in _arrays(study).items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
    if study.pumping:
        np.save(folder / "pumping-totals.npy", study.pumping.totals)
    for name, table in _tables(study).items():
        table.to_parquet(folder / f"{name}.parquet")
    study.dropped.to_parquet(folder / "dropped.parquet")
    about = {"title": study.title, "simulated": study.simulated, "credit": study.credit, "notes": study.notes}
    (folder / "study.json").write_text(json.dumps(about | _layout(study), indent=2), encoding="utf-8")


def open_study(folder: Path) -> Study:
    about = json.loads((folder / "study.json").read_bytes())

    def array(name: str) -> np.ndarray:
        return map_array(folder / f"{name}.npy")

    def arrays(prefix: str, parts: tuple[str, ...]) -> dict[str, np.ndarray]:
        return {
            part: array(f"{prefix}-{part}") for part in parts if (folder / f"{prefix}-{part}.npy").exists()
        }

    pumping, zones, forecast = None, None, None
    if ahead := about.get("forecast"):
        values = {name: array(f"forecast-{number}") for number, name in enumerate(ahead["drivers"])}
        forecast = WeatherForecast(ahead["issued"], ahead["first"], values, array("forecast-covered"))
    if about["pumping"]:
        pumps = pd.read_parquet(folder / "pumps.parquet")
        pumping = Pumping(pumps, **arrays("pumping", PUMPING_ARRAYS), **about["pumping"])
        if (folder / "pumping-totals.npy").exists():  # Spares a page the reading of every pump.
            vars(pumping)["totals"] = array("pumping-totals")
    if about["zones"]:
        import geopandas as gpd

        zones = gpd.read_parquet(folder / "zones.parquet")
    return Study(
        title=about["title"],
        simulated=about["simulated"],
        credit=about["credit"],
        notes=tuple(about["notes"]),
        timeline=Timeline(**about["timeline"]),
        split=Split(**about["split"]),
        wells=pd.read_parquet(folder / "wells.parquet"),
        observed=array("observed"),
        levels=array("levels"),
        drivers={
            name: Driver(**arrays(f"driver-{number}", DRIVER_ARRAYS))
            for number, name in enumerate(about["drivers"])
        },
        pumping=pumping,
        supply=pd.read_parquet(folder / "supply.parquet") if about["supply"] else None,
        zones=zones,
        forecast=forecast,
        dropped=pd.read_parquet(folder / "dropped.parquet"),
    )


def map_array(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def study_hash(study: Study) -> str:
    """A hash of everything that results depend on. File format, row order and title do not change it."""
    digest = hashlib.sha256(json.dumps(_layout(study), sort_keys=True).encode())
    for array in _arrays(study).values():
        for rows in np.array_split(array, array.size // 1_000_000 + 1):
            # NaN has many bit patterns, and which one arithmetic gives depends on the processor.
            digest.update(np.where(np.isnan(rows), np.inf, rows).astype(array.dtype).tobytes())
    for table in _tables(study).values():
        digest.update(table.sort_index(axis=1).to_csv(lineterminator="\n", float_format="%.9g").encode())
    return digest.hexdigest()


def _layout(study: Study) -> dict[str, object]:
    layout: dict[str, object] = {
        "timeline": asdict(study.timeline),
        "split": asdict(study.split),
        "drivers": list(study.drivers),
        "pumping": study.pumping and {"unit": study.pumping.unit, "first": study.pumping.first},
        "supply": study.supply is not None,
        "zones": study.zones is not None,
    }
    if ahead := study.forecast:
        layout["forecast"] = {"issued": ahead.issued, "first": ahead.first, "drivers": list(ahead.values)}
    return layout


def _arrays(study: Study) -> dict[str, np.ndarray]:
    arrays = {"observed": study.observed, "levels": study.levels}
    # Numbered, since a driver's name is the user's text and need not be a legal file name.
    for number, driver in enumerate(study.drivers.values()):
        arrays |= {f"driver-{number}-{part}": getattr(driver, part) for part in DRIVER_ARRAYS}
    if study.pumping:
        arrays |= {f"pumping-{part}": getattr(study.pumping, part) for part in PUMPING_ARRAYS}
    if study.forecast:
        arrays |= {
            f"forecast-{number}": values for number, values in enumerate(study.forecast.values.values())
        }
        arrays["forecast-covered"] = study.forecast.covered
    return {name: array for name, array in arrays.items() if array.size}


def _tables(study: Study) -> dict[str, pd.DataFrame]:
    pumps = study.pumping.pumps if study.pumping else None
    tables = {"wells": study.wells, "pumps": pumps, "supply": study.supply, "zones": study.zones}
    return {name: table for name, table in tables.items() if table is not None}
