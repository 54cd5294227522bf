"""A cleaned study on disk. Arrays are mapped and not read, so a page pays only for the wells it shows."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwlcore.study.split import Split
from gwlcore.study.study import Driver, Pumping, Study
from gwlcore.study.timeline import Timeline
from gwlcore.study.weather_forecast import WeatherForecast

ABOUT = "study.json"
DRIVER_ARRAYS = ("values", "normals", "filled", "earlier", "later")
PUMPING_ARRAYS = ("values", "filled", "later", "totals")
"""`totals` follows from the others, and spares a page the reading of every pump."""
TABLES = ("wells", "pumps", "supply", "zones", "dropped")


def save_study(study: Study, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, array in study_arrays(study).items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
    for name, table in study_tables(study).items():
        table.to_parquet(folder / f"{name}.parquet")
    (folder / ABOUT).write_text(json.dumps(study_about(study), indent=2), encoding="utf-8")


def open_study(folder: Path) -> Study:
    arrays = {path.stem: map_array(path) for path in folder.glob("*.npy")}
    tables = {path.stem: read_table(path) for path in folder.glob("*.parquet") if path.stem in TABLES}
    return assembled(json.loads((folder / ABOUT).read_bytes()), arrays, tables)


def assembled(about: dict[str, Any], arrays: dict[str, np.ndarray], tables: dict[str, pd.DataFrame]) -> Study:
    """The study that `study_about`, `study_arrays` and `study_tables` took apart."""

    def named(prefix: str, parts: tuple[str, ...]) -> dict[str, Any]:
        return {part: arrays[f"{prefix}-{part}"] for part in parts if f"{prefix}-{part}" in arrays}

    pumping, forecast = None, None
    if ahead := about.get("forecast"):
        values = {name: arrays[f"forecast-{number}"] for number, name in enumerate(ahead["drivers"])}
        forecast = WeatherForecast(ahead["issued"], ahead["first"], values, arrays["forecast-covered"])
    if about["pumping"]:
        pumping = Pumping(tables["pumps"], **named("pumping", PUMPING_ARRAYS[:-1]), **about["pumping"])
        vars(pumping).update(named("pumping", PUMPING_ARRAYS[-1:]))
    return Study(
        title=about["title"],
        simulated=about["simulated"],
        credit=about["credit"],
        notes=tuple(about["notes"]),
        timeline=Timeline(**about["timeline"]),
        split=Split(**about["split"]),
        wells=tables["wells"],
        observed=arrays["observed"],
        levels=arrays["levels"],
        drivers={
            name: Driver(**named(f"driver-{number}", DRIVER_ARRAYS))
            for number, name in enumerate(about["drivers"])
        },
        pumping=pumping,
        supply=tables["supply"] if about["supply"] else None,
        zones=tables["zones"] if about["zones"] else None,
        forecast=forecast,
        dropped=tables["dropped"].astype({"date": "datetime64[s]"}),
    )


def map_array(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def read_table(path: Path) -> pd.DataFrame:
    if path.stem != "zones":
        return pd.read_parquet(path)
    import geopandas as gpd

    return gpd.read_parquet(path)


def study_hash(study: Study) -> str:
    """A hash of everything that results depend on. File format, row order and title do not change it."""
    digest = hashlib.sha256(json.dumps(_layout(study), sort_keys=True).encode())
    for name, array in study_arrays(study).items():
        for rows in np.array_split(array, array.size // 1_000_000 + 1) if name != "pumping-totals" else ():
            # NaN has many bit patterns, and which one arithmetic gives depends on the processor.
            digest.update(np.where(np.isnan(rows), np.inf, rows).astype(array.dtype).tobytes())
    for name, table in study_tables(study).items():
        if name != "dropped":
            digest.update(table.sort_index(axis=1).to_csv(lineterminator="\n", float_format="%.9g").encode())
    return digest.hexdigest()


def study_about(study: Study) -> dict[str, object]:
    about = {"title": study.title, "simulated": study.simulated, "credit": study.credit, "notes": study.notes}
    return about | _layout(study)


def study_arrays(study: Study) -> dict[str, np.ndarray]:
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


def study_tables(study: Study) -> dict[str, pd.DataFrame]:
    pumps = study.pumping.pumps if study.pumping else None
    tables = zip(TABLES, (study.wells, pumps, study.supply, study.zones, study.dropped), strict=True)
    return {name: table for name, table in tables if table is not None}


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
