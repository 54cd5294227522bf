"""Simulated plains that are not linear: a water table with rivers and evaporation, over an aquifer whose clays
compact. They share no code with `response`, and are written in the layout of the basins with known effects."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from scipy.sparse.linalg import splu
from shapely import box

CELLS, CELL_M, SUBSTEPS = 40, 2000.0, 6
DEGREE_M, LON, LAT = 111_195, 116.0, 0.0
"""On the equator a cell is as many degrees wide as it is high."""
DATES = pd.date_range("1985-01-01", "2027-12-01", freq="MS")
FIRST_YEAR, LAST_YEAR, CANAL_YEAR = 2005, 2022, 2014
RAIN_MM = np.array([3, 6, 10, 24, 38, 72, 165, 135, 48, 26, 12, 4])
EVAPORATION_MM = np.array([18, 28, 58, 95, 125, 135, 125, 110, 85, 55, 28, 17])
IRRIGATION = np.array([0.3, 0.4, 1.3, 1.9, 2.0, 1.8, 0.7, 0.6, 0.7, 1.0, 0.9, 0.4])


@dataclass(frozen=True)
class Plain:
    """Pairs are for the shallow and the deep aquifer."""

    transmissivity: tuple[float, float] = (500, 450)
    """m² a day."""
    storage: tuple[float, float] = (0.07, 9e-4)
    resistance_days: float = 3e5
    """Of the clay between the two."""
    inelastic: float = 5
    """Storage of the clays below their lowest past head, over the deep aquifer's own."""
    clay_days: float = 0
    """How long the clays take to follow the aquifer's head."""
    heterogeneity: float = 0.45
    growth: float = 0.025
    """Of the demand, a year, until the canal opens."""
    later_growth: float = 0.0
    replaced: float = 0.5
    """Share of the demand that the canal meets in the end."""
    pumped_mm: tuple[float, float] = (40, 35)
    seed: int = 0


PLAINS = {
    "like the North China Plain": Plain(seed=1),
    "soft clays, growing demand": Plain(
        inelastic=10, resistance_days=6e5, later_growth=0.03, pumped_mm=(35, 25), seed=2
    ),
    "clays that drain late": Plain(
        inelastic=6, clay_days=400, later_growth=0.015, storage=(0.12, 6e-4), seed=3
    ),
    "no compaction, patchy": Plain(inelastic=0, heterogeneity=0.7, storage=(0.05, 2e-3), seed=4),
    "lows never passed in the record": Plain(
        growth=-0.06, later_growth=0.08, replaced=0.65, pumped_mm=(20, 25), seed=5
    ),
}


def write_plain(plain: Plain, folder: Path) -> Path:
    """`study`, with `changes_*.csv` and the `true_effect_*.csv` of each and of no diversion."""
    rng, years, months = np.random.default_rng(plain.seed), DATES.year.to_numpy(), DATES.month.to_numpy() - 1
    rain = (
        RAIN_MM[months] * rng.gamma(4, 1 / 4, len(DATES)) * rng.lognormal(0, 0.2, len(DATES) // 12).repeat(12)
    )
    evaporation = EVAPORATION_MM[months] * rng.lognormal(0, 0.05, len(DATES))
    pumps, volumes, diverted = _pumps(plain, rng, rain)
    # As in the baseline of a what-if, the last recorded year's pumping repeats.
    later, metered = years > LAST_YEAR, rng.random(len(pumps)) > 1 / 8
    own_course = lfilter([0.012], [1, -0.995], rng.normal(size=len(DATES)))
    volumes[~metered] *= np.exp(own_course) / (1 - diverted)
    volumes[:, later] = np.tile(volumes[:, years == LAST_YEAR], later.sum() // 12)
    extraction = pd.Series(volumes[metered].sum(axis=0)).groupby(years).sum()
    extra = diverted / (1 - diverted)

    north, spring = pumps["row"].to_numpy() >= CELLS // 2, np.isin(months, [3, 4, 5])
    cut = np.where(years == LAST_YEAR + 1, 0.3, 0.6) * later * spring
    cells = pumps["layer"] * CELLS**2 + pumps["row"] * CELLS + pumps["column"]
    in_cells = sparse.csr_array((np.ones(len(pumps)), (cells, pumps.index)), (2 * CELLS**2, len(pumps)))
    runs = {
        "baseline": volumes,
        "without_diversion": volumes * (1 + np.outer(metered, extra)),
        "phased_cut": volumes * (1 - np.outer(metered & north, cut)),
        "new_field": volumes,
        "recharge": volumes,
    }
    rates = np.stack([in_cells @ run / DATES.days_in_month.to_numpy() for run in runs.values()], axis=-1)
    wells = _places(rng, 140, np.ones(CELLS**2), "well_id")
    changes = {
        "phased_cut": pd.DataFrame(
            {"zone": "North", "from": ["2023-01-01", "2024-01-01"], "to": ["2023-12-31", ""], "months": "4-6"}
        ).assign(pumping_pct=[70, 40])
    }
    for name, layer, rate in (("new_field", 1, 25_000), ("recharge", 0, -10_000)):
        # Three kilometres from a well, so that there is something to be right about.
        inner = wells.query(f"layer == {layer} and 8 <= row < {CELLS - 8} and 8 <= column < {CELLS - 8}")
        site = inner.iloc[:1].assign(row=lambda site: site["row"] + 1, column=lambda site: site["column"] + 1)
        rates[
            layer * CELLS**2 + site["row"].item() * CELLS + site["column"].item(),
            DATES >= "2023-07",
            list(runs).index(name),
        ] += rate
        changes[name] = _positions(site).assign(**{"from": "2023-07-01", "rate_m3_day": rate})

    heads = _heads(plain, rng, rates, _recharge(rain, evaporation), evaporation)
    heads = heads[wells["layer"] * CELLS**2 + wells["row"] * CELLS + wells["column"]]
    noise = lfilter([0.8], [1, -0.6], rng.normal(size=heads.shape[:2])) * np.where(wells[["layer"]], 0.3, 0.1)
    levels = np.where(rng.random(noise.shape) < 0.04, np.nan, heads[..., 0] + noise)
    recorded = (years >= FIRST_YEAR) & ~later
    supply = pd.DataFrame({"extraction_m3": extraction, "diverted_m3": extraction * extra[::12]})
    tables = {
        "wells": _positions(wells).assign(well_id=wells["well_id"], ground_elevation_m=0.0),
        "pumps": _positions(pumps).assign(pump_id=pumps["pump_id"])[metered],
        "levels": _long(wells["well_id"], "level_m", levels, recorded).dropna(),
        "pumping": _long(pumps["pump_id"][metered], "volume_m3", volumes[metered], recorded),
        "drivers": pd.DataFrame({"date": DATES, "precipitation_mm": rain, "evaporation_mm": evaporation})[
            (years >= 1996) & ~later
        ],
        "supply": supply.loc[FIRST_YEAR:LAST_YEAR].rename_axis("year").reset_index(),
    }
    (folder / "study").mkdir(parents=True)
    for name, table in tables.items():
        table.to_parquet(folder / "study" / f"{name}.parquet", index=False)
    middle = LAT + (CELLS - 1) / 2 * CELL_M / DEGREE_M
    halves = [box(LON - 1, LAT - 1, LON + 2, middle), box(LON - 1, middle, LON + 2, LAT + 2)]
    gpd.GeoDataFrame({"name": ["South", "North"]}, geometry=halves, crs=4326).to_file(
        folder / "study" / "zones.geojson"
    )
    for run, name in enumerate(list(runs)[1:], 1):
        shown = later if name in changes else recorded & (years >= CANAL_YEAR)
        effect = _long(wells["well_id"], "effect_m", heads[..., run] - heads[..., 0], shown)
        effect.round({"effect_m": 3}).to_csv(folder / f"true_effect_{name}.csv", index=False)
        if name in changes:
            changes[name].to_csv(folder / f"changes_{name}.csv", index=False)
    return folder


def _pumps(
    plain: Plain, rng: np.random.Generator, rain: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The pumps, their (pumps, months) volumes, and the share of the demand that the canal meets in each month."""
    pumps, years = _places(rng, 600, np.exp(0.6 * _field(rng, 6)), "pump_id"), DATES.year.to_numpy()
    months, since = DATES.month.to_numpy() - 1, years.clip(max=LAST_YEAR) - CANAL_YEAR + 1
    # The demand grew before the record, whatever it has done since.
    demand = np.exp(
        np.where(since < 0, plain.growth, plain.later_growth) * since.clip(FIRST_YEAR - CANAL_YEAR)
    )
    demand *= np.exp(0.03 * (years - FIRST_YEAR).clip(max=0))
    diverted = (
        plain.replaced * (since / since.max()).clip(0) * rng.uniform(0.85, 1, len(years) // 12).repeat(12)
    )
    dryness = -lfilter([0.3], [1, -0.7], rain - RAIN_MM[months]) / 45
    farming = rng.uniform(0.4, 1, (len(pumps), 1))
    season = 1 + farming * (IRRIGATION[months] * np.exp(0.4 * dryness.clip(-2, 2)) - 1)
    habits = lfilter([0.15], [1, -0.7], rng.normal(size=(len(pumps), len(years))))
    regional = 0.01 * _field(rng, 14)[pumps["row"] * CELLS + pumps["column"], None] * since
    sizes = rng.lognormal(0, 0.7, len(pumps))
    for layer, depth in enumerate(plain.pumped_mm):
        own = pumps["layer"].to_numpy() == layer
        sizes[own] *= depth / 1000 / 12 * (CELLS * CELL_M) ** 2 / sizes[own].sum()
    return pumps, sizes[:, None] * season * np.exp(habits + regional) * demand * (1 - diverted), diverted


def _recharge(rain: np.ndarray, evaporation: np.ndarray) -> np.ndarray:
    """Millimetres a month: a little of all rain through cracks, and what a full soil spills."""
    recharge, held = 0.06 * rain, 50.0
    for month, (water, demand) in enumerate(zip(0.94 * rain, evaporation, strict=True)):
        held = max(held + water - demand * min((held + water / 2) / 110, 1), 0)
        recharge[month] += 0.75 * max(held - 140, 0)
        held = min(held, 140)
    return recharge


def _heads(
    plain: Plain, rng: np.random.Generator, rates: np.ndarray, recharge: np.ndarray, evaporation: np.ndarray
) -> np.ndarray:
    """(cells of both layers, months, runs) mean heads below a flat ground, for rates of that shape in m³ a day.
    Flow is implicit; after each step, evaporation and the clays exchange water with their own cell."""
    spread, step, count = plain.heterogeneity, 365.25 / 12 / SUBSTEPS, CELLS**2
    line = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(CELLS - 1, CELLS))
    faces = sparse.vstack(
        [sparse.kron(line, sparse.eye_array(CELLS)), sparse.kron(sparse.eye_array(CELLS), line)]
    )
    layers = [
        faces.T @ sparse.diags_array(2 / (abs(faces) @ np.exp(spread * _field(rng, 6))) * mean) @ faces
        for mean in plain.transmissivity
    ]
    storage = np.concatenate([mean * np.exp(spread / 2 * _field(rng, 7)) for mean in plain.storage])[:, None]
    leakage = sparse.diags_array(np.exp(spread * _field(rng, 9)) * CELL_M**2 / plain.resistance_days)
    rivers = np.zeros((2, CELLS, CELLS))
    for row in (0.25, 0.7):
        rivers[0, (CELLS * row + 3 * np.sin(np.arange(CELLS) / 5)).astype(int), np.arange(CELLS)] = 2500
    capacity, rivers = storage * CELL_M**2 / step, rivers.reshape(-1, 1)
    flow = sparse.block_diag(layers) + sparse.kron(np.array([[1, -1], [-1, 1]]), leakage)
    solver = splu((flow + sparse.diags_array((capacity + rivers)[:, 0])).tocsc())
    soft = plain.inelastic * np.exp(spread / 2 * _field(rng, 8))[:, None]
    # The share of the gap to the clays' lowest head that they close in one step.
    drained = step / (step + plain.clay_days)
    head = np.repeat([-6.0, -12.0], count)[:, None] * np.ones(rates.shape[-1])
    lowest, heads, shallow = head[count:].copy(), np.zeros(rates.shape), np.arange(2 * count)[:, None] < count
    for month in range(rates.shape[1]):
        inflow = shallow * recharge[month] / 1000 / 30.44 * CELL_M**2 - 5 * rivers - rates[:, month]
        for _ in range(SUBSTEPS):
            before, head = head, solver.solve(capacity * head + inflow)
            # Roots reach 5 m down, and ditches 2 m.
            lost = 0.6 * evaporation[month] / 1000 / 30.44 * (1 + head[:count] / 5).clip(0, 1) ** 2
            head[:count] -= (lost + (head[:count] + 2).clip(0) / 800) * step / storage[:count]
            fall = (lowest - head[count:]).clip(0) * drained / (1 + soft * drained)
            head[count:] += soft * fall
            lowest -= fall
            heads[:, month] += (before + head) / (2 * SUBSTEPS)
    return heads


def _field(rng: np.random.Generator, cells: float) -> np.ndarray:
    smooth = gaussian_filter(rng.normal(size=(CELLS, CELLS)), cells / 2).ravel()
    return (smooth - smooth.mean()) / smooth.std()


def _places(rng: np.random.Generator, count: int, crowding: np.ndarray, name: str) -> pd.DataFrame:
    rows, columns = np.divmod(rng.choice(CELLS**2, count, p=crowding / crowding.sum()), CELLS)
    ids = [f"{name[0].upper()}{number:04d}" for number in range(count)]
    places = pd.DataFrame({name: ids, "layer": np.arange(count) % 2, "row": rows, "column": columns})
    # A well reads its cell's head, and a pump may stand anywhere in its cell.
    north, east = rng.uniform(-0.45, 0.45, (2, count)) * (name == "pump_id")
    return places.assign(north=north, east=east)


def _positions(places: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "lon": LON + (places["column"] + places["east"]) * CELL_M / DEGREE_M,
            "lat": LAT + (places["row"] + places["north"]) * CELL_M / DEGREE_M,
            "aquifer": np.where(places["layer"], "deep", "shallow"),
        }
    )


def _long(ids: pd.Series, name: str, values: np.ndarray, months: np.ndarray) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([ids, DATES[months]], names=[ids.name, "date"])
    return pd.DataFrame({name: values[:, months].ravel()}, index).reset_index()
