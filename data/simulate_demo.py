"""Simulate the demo basin with MODFLOW 6: `python data/simulate_demo.py [--mf6 PATH]`.

Two aquifers under a monsoon plain, overdrawn until a canal starts to replace part of the pumping.
Positions are kilometres from the basin's centre until they are written.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

import flopy
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

CRS = "+proj=aeqd +lon_0=116.2 +lat_0=37.9 +datum=WGS84 +units=km"
CELL_KM, SHAPE = 2.0, (54, 64)
NORTH, EAST = (np.indices(SHAPE) - (np.array(SHAPE)[:, None, None] - 1) / 2) * CELL_KM
GROUND_M = 20 - 0.1 * EAST + 0.02 * NORTH
RIVER = np.column_stack([EAST[0], 16 + 0.2 * EAST[0] + 6 * np.sin(EAST[0] / 13)])
STORAGE = (0.05, 9e-4)
"""Typical of the shallow and of the deep aquifer."""
FACTORIES = np.array([[33.0, -21.0], [27.0, -26.0], [-38.0, 26.0]])

MONTHS = pd.date_range("1997-01-01", "2024-12-01", freq="MS")
RECORDED = MONTHS.year >= 2007  # The ten years before bring the aquifers to a pumped state.
YEAR, MONTH = MONTHS.year.to_numpy(), MONTHS.month.to_numpy() - 1
DAYS = MONTHS.days_in_month.to_numpy()
RAIN_MM = np.array([3, 6, 10, 24, 38, 72, 165, 135, 48, 26, 12, 4])
IRRIGATION = np.array([0.35, 0.45, 1.3, 1.8, 1.9, 1.7, 0.8, 0.6, 0.7, 1.0, 0.9, 0.5])
UNUSUAL_YEARS = {2009: 1.3, 2012: 1.4, 2014: 0.55, 2015: 0.75, 2019: 0.6, 2021: 1.45, 2023: 0.65}
# (extraction + diverted) / extraction. The canal opens in 2013 and runs short in 2017.
MULTIPLIER = np.interp(YEAR, [2012, 2013, 2016, 2017, 2018, 2021, 2024], [1, 1.1, 1.35, 1.2, 1.4, 1.55, 1.7])
DISTRICTS = pd.DataFrame(
    [
        ("Northfield", -2, 31, 0.030, 40),
        ("Westmoor", -38, 18, 0.008, 40),
        ("Millbrook", -35, -17, 0.062, 50),
        ("Old Town", -4, 1, 0.000, 110),
        ("Southbank", -3, -31, 0.030, 45),
        ("Saltmarsh", 33, -20, 0.016, 40),
        ("Eastgate", 33, 18, 0.056, 55),
    ],
    columns=["name", "east", "north", "yearly_growth", "pumps"],
)


def field(rng: Generator, range_km: float) -> np.ndarray:
    """A smooth random field on the grid, with unit variance."""
    values = gaussian_filter(rng.normal(size=SHAPE), range_km / CELL_KM, mode="wrap")
    return (values - values.mean()) / values.std()


def wander(rng: Generator, rows: int, memory: float) -> np.ndarray:
    """(rows, months) of AR(1) noise with unit variance."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(rows, len(MONTHS))))


def grid_index(points: np.ndarray) -> np.ndarray:
    """(2, points) fractional row and column."""
    return (points[:, ::-1] / CELL_KM + (np.array(SHAPE) - 1) / 2).T


def sample(grid: np.ndarray, points: np.ndarray) -> np.ndarray:
    return map_coordinates(grid, grid_index(points), order=1)


def sample_months(grids: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.column_stack([sample(grid, points) for grid in grids])


def draw_districts() -> gpd.GeoDataFrame:
    angle = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    radius = 1 + 0.06 * np.sin(3 * angle + 1) - 0.05 * np.cos(4 * angle) + 0.02 * np.sin(9 * angle)
    outline = shapely.Polygon(np.column_stack([55 * radius * np.cos(angle), 45 * radius * np.sin(angle)]))
    centres = shapely.multipoints(DISTRICTS[["east", "north"]].to_numpy(float))
    cells = shapely.voronoi_polygons(centres, extend_to=outline, ordered=True).geoms
    return gpd.GeoDataFrame(DISTRICTS[["name"]], geometry=[cell & outline for cell in cells], crs=CRS)


def scatter(rng: Generator, area: shapely.Polygon, centre: np.ndarray, sd_km: float, n: int) -> np.ndarray:
    points = rng.normal(centre, sd_km, size=(200 * n, 2))
    return points[shapely.contains_xy(area, *points.T)][:n]


def place_wells(rng: Generator, basin: shapely.Polygon) -> tuple[pd.DataFrame, np.ndarray]:
    """Three clusters, a row along the river, single wells, and six nests with a screen in each aquifer."""
    clusters = [((-4, 0), 18), ((30, -23), 14), ((-34, -16), 14)]
    clustered = np.vstack([scatter(rng, basin, np.array(centre), 4, n) for centre, n in clusters])
    riverside = RIVER[12:52:6] + rng.normal(0, 0.3, (7, 2))
    single = scatter(rng, basin, np.zeros(2), 90, 400)
    single = single[np.tril(cdist(single, single) < 4.5, -1).sum(axis=1) == 0][:71]
    points = np.vstack([clustered, single, riverside, single[:6]])
    deep = np.r_[rng.random(46) < 0.7, np.ones(6, bool), rng.random(65) < 0.6, np.zeros(13, bool)]
    order = np.lexsort((points[:, 0], -points[:, 1].round(-1)))
    points, deep = points[order], deep[order]
    river = shapely.distance(shapely.points(points), shapely.LineString(RIVER))
    factory = cdist(points, FACTORIES).min(axis=1)
    rural = rng.choice(["cropland", "orchard", "grassland"], len(points), p=[0.7, 0.2, 0.1])
    wells = pd.DataFrame(
        {
            "well_id": [f"W{number + 1:03}" for number in range(len(points))],
            **degrees(points),
            "ground_elevation_m": sample(GROUND_M, points).round(1),
            "aquifer": np.where(deep, "deep", "shallow"),
            "specific_yield": np.where(deep, STORAGE[1], STORAGE[0]),
            "screen_depth_m": np.where(deep, 320, 35) * rng.uniform(0.8, 1.2, len(points)) // 1,
            "clay_cover_m": rng.lognormal(1.6, 0.7, len(points)).round(1),
            "land_use": np.where(factory < 5, "industry", np.where(np.hypot(*points.T) < 8, "town", rural)),
            "distance_to_river_km": river.round(1),
            "distance_to_factory_km": factory.round(1),
        }
    )
    return wells, points


def degrees(points: np.ndarray) -> dict[str, np.ndarray]:
    located = gpd.points_from_xy(*points.T, crs=CRS).to_crs(4326)
    return {"lon": located.x.round(5), "lat": located.y.round(5)}


def usual_temperature(month: np.ndarray) -> np.ndarray:
    return 13 - 15.5 * np.cos(2 * np.pi * (month - 0.1) / 12)


def usual_evaporation(temperature: np.ndarray, month: np.ndarray) -> np.ndarray:
    spring_wind = 1 + 0.25 * np.cos(2 * np.pi * (month - 3) / 12)
    return (22 + 4.4 * temperature.clip(0)) * spring_wind


def make_weather(rng: Generator) -> dict[str, np.ndarray]:
    """(months, rows, columns) of weather, with the soil's water and what drains from it."""
    yearly = {y: UNUSUAL_YEARS.get(y, rng.normal(1, 0.1)) * np.exp(0.12 * field(rng, 25)) for y in set(YEAR)}
    local = np.stack([yearly[year] * np.exp(0.15 * field(rng, 20)) for year in YEAR])
    rain = (RAIN_MM[MONTH] * rng.gamma(7, 1 / 7, len(MONTHS)))[:, None, None] * local
    season = usual_temperature(MONTH) + wander(rng, 1, 0.3)[0]
    temperature = season[:, None, None] - 0.01 * NORTH
    evaporation = usual_evaporation(temperature, MONTH[:, None, None]) * local**-0.15
    soil, recharge, water = np.empty_like(rain), np.empty_like(rain), np.full(SHAPE, 40.0)
    for t in range(len(MONTHS)):
        water = water + 0.92 * rain[t] - evaporation[t] * np.minimum(0.8, (water + 0.5 * rain[t]) / 160)
        overflow = np.maximum(water - 120, 0)
        soil[t] = water = np.maximum(water - overflow, 0)
        recharge[t] = 0.17 * rain[t] + 0.3 * overflow
    weather = {"precipitation_mm": rain, "temperature_c": temperature, "evaporation_mm": evaporation}
    return weather | {"soil_mm": soil, "recharge_mm": recharge}


def make_pumps(
    rng: Generator, zones: gpd.GeoDataFrame, rain: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions, layers and (pumps, months) volumes. Farms pump in spring, and more after dry months."""
    centres = DISTRICTS[["east", "north"]].to_numpy(float)
    district = np.repeat(DISTRICTS.index, DISTRICTS["pumps"])
    places = zip(zones.geometry, centres, DISTRICTS["pumps"], strict=True)
    points = np.vstack([scatter(rng, area, centre, 11, n) for area, centre, n in places])
    layer = (rng.random(len(points)) < 0.75).astype(int)
    dryness = -lfilter([0.3], [1, -0.7], sample_months(rain, points) - RAIN_MM[MONTH]) / 45
    farming = np.where(np.hypot(*points.T) < 10, 0.5, rng.uniform(0.7, 1, len(points)))[:, None]
    season = 1 + farming * (IRRIGATION[MONTH] * np.exp(0.45 * dryness) - 1)
    trend = DISTRICTS["yearly_growth"].to_numpy()[district, None] * (YEAR - 2012).clip(-5)
    habits = 0.08 * wander(rng, len(DISTRICTS), 0.85)[district] + 0.2 * wander(rng, len(points), 0.7)
    size = np.where(layer, 75_000, 40_000) * rng.lognormal(-0.08, 0.4, len(points))
    return points, layer, (size[:, None] * season * np.exp(trend + habits) / MULTIPLIER).round(-1)


def run_modflow(
    mf6: str, seed: int, recharge_mm: np.ndarray, points: np.ndarray, layer: np.ndarray, volumes: np.ndarray
) -> np.ndarray:
    """(months, layers, rows, columns) of mid-month heads. The same seed gives the same aquifers and river."""
    rng = np.random.default_rng(seed)
    thickness = np.array([100.0, 400.0])[:, None, None]
    transmissivity = np.exp(0.35 * np.stack([field(rng, 12), field(rng, 12)])) * 380
    storage = np.stack(
        [STORAGE[0] * np.exp(0.25 * field(rng, 10)), STORAGE[1] * np.exp(0.25 * field(rng, 15))]
    )
    leakance = 2.2e-6 * np.exp(0.25 * field(rng, 18))
    # An unrecorded reservoir upstream adds its releases to the monsoon's floods.
    stage = 0.012 * recharge_mm.mean(axis=(1, 2)) + 0.9 * wander(rng, 1, 0.6)[0] - 6
    pumps = [(k, i, j) for k, i, j in zip(layer, *grid_index(points).round().astype(int), strict=True)]
    river = [(0, i, j) for i, j in grid_index(RIVER).round().astype(int).T]
    months, area = range(len(MONTHS)), (1000 * CELL_KM) ** 2
    with tempfile.TemporaryDirectory() as folder:
        simulation = flopy.mf6.MFSimulation(exe_name=mf6, sim_ws=folder, verbosity_level=0)
        flopy.mf6.ModflowTdis(simulation, nper=len(MONTHS), perioddata=[(days, 2, 1) for days in DAYS])
        flopy.mf6.ModflowIms(simulation, outer_dvclose=1e-4, inner_dvclose=1e-5)
        model = flopy.mf6.ModflowGwf(simulation)
        cell = {"delr": 1000 * CELL_KM, "delc": 1000 * CELL_KM}
        flopy.mf6.ModflowGwfdis(model, nlay=2, nrow=SHAPE[0], ncol=SHAPE[1], top=0, botm=[-100, -500], **cell)
        vertical = np.stack([leakance, leakance]) * thickness.sum() / 2
        flopy.mf6.ModflowGwfnpf(model, k=transmissivity / thickness, k33=vertical)
        flopy.mf6.ModflowGwfsto(model, storagecoefficient=True, ss=storage, transient={0: True})
        flopy.mf6.ModflowGwfic(model, strt=np.stack([GROUND_M - 5, GROUND_M - 25]))
        ditches = [((0, i, j), GROUND_M[i, j] - 8, area / 6000) for i, j in np.ndindex(SHAPE)]
        flopy.mf6.ModflowGwfghb(model, stress_period_data={0: ditches})
        stages = {t: [(c, GROUND_M[c[1:]] + stage[t], 9000, -50) for c in river] for t in months}
        flopy.mf6.ModflowGwfriv(model, stress_period_data=stages)
        flopy.mf6.ModflowGwfrcha(model, recharge={t: recharge_mm[t] / 1000 / DAYS[t] for t in months})
        rates = {t: list(zip(pumps, -volumes[:, t] / DAYS[t], strict=True)) for t in months}
        flopy.mf6.ModflowGwfwel(model, stress_period_data=rates)
        flopy.mf6.ModflowGwfoc(model, head_filerecord="heads.hds", saverecord=[("HEAD", "FIRST")])
        simulation.write_simulation(silent=True)
        finished, log = simulation.run_simulation(silent=True, report=True)
        if not finished:
            raise SystemExit("MODFLOW 6 failed:\n" + "\n".join(log[-10:]))
        with flopy.utils.HeadFile(Path(folder, "heads.hds")) as heads:
            return heads.get_alldata()


def at_screens(heads: np.ndarray, wells: pd.DataFrame, points: np.ndarray) -> np.ndarray:
    deep = (wells["aquifer"] == "deep").to_numpy()[:, None]
    return np.where(deep, sample_months(heads[:, 1], points), sample_months(heads[:, 0], points))


def add_local_effects(rng: Generator, wells: pd.DataFrame, heads: np.ndarray, rain: np.ndarray) -> np.ndarray:
    """What the grid is too coarse for: noise, storms through thin clay, and three resurveyed datums."""
    deep = (wells["aquifer"] == "deep").to_numpy()[:, None]
    storms = rain / 100 * rng.lognormal(-0.5, 1, rain.shape) + 0.6 * rng.exponential(size=rain.shape) ** 2
    levels = heads + np.where(deep, 0.18, 0.05) * wander(rng, len(wells), 0.5)
    levels += ~deep * np.exp(-wells[["clay_cover_m"]].to_numpy() / 1.5) * storms.clip(max=4)
    shifted = rng.choice(np.flatnonzero(~deep), 3, replace=False)
    for well, since, metres in zip(shifted, (2011, 2019, 2023), (1.8, -2.2, 1.6), strict=True):
        levels[well, since <= YEAR] += metres
    return levels


def thresholds(wells: pd.DataFrame, levels: np.ndarray) -> pd.DataFrame:
    """Deep wells are held to their lows before the canal, or to 5 m above their last year's low if that
    is easier. Wells that metered pumping can do little for get a limit below anything on record."""
    managed = (wells["aquifer"] == "deep") & (wells["distance_to_factory_km"] > 12)
    before, last = (levels[:, years].min(axis=1) for years in (RECORDED & (YEAR < 2013), YEAR[-1] == YEAR))
    margin = np.where(wells["aquifer"] == "deep", 3.0, 1.0)
    warning = np.where(managed, np.minimum(before, last + 5), levels[:, RECORDED].min(axis=1) - margin)
    return wells.assign(warning_level_m=warning.round(1), critical_level_m=(warning - margin).round(1))


def as_read(rng: Generator, wells: pd.DataFrame, levels: np.ndarray) -> np.ndarray:
    """Missed visits, long gaps, six late starts, two abandoned wells, four misplaced decimal points and a
    logger that sticks."""
    read = np.where(rng.random(levels.shape) < 0.025, np.nan, levels)
    chosen, first = rng.permutation(len(wells)), RECORDED.argmax()
    for well in chosen[:14]:
        start = rng.integers(first + 12, len(MONTHS) - 30)
        read[well, start : start + rng.integers(4, 15)] = np.nan
    for well, year in zip(chosen[14:20], (2014, 2015, 2015, 2016, 2016, 2017), strict=True):
        read[well, year > YEAR] = np.nan
    for well, year in zip(chosen[20:22], (2020, 2022), strict=True):
        read[well, year < YEAR] = np.nan
    for well, month in zip(chosen[22:26], first + np.array([53, 140, 161, 197]), strict=True):
        ground = wells["ground_elevation_m"].iloc[well]
        read[well, month] = ground - 10 * (ground - levels[well, month])
    stuck = np.flatnonzero(YEAR == 2021)[2:10]
    read[chosen[26], stuck] = levels[chosen[26], stuck[0]]
    return read


def weather_forecast(rng: Generator, members: int = 20, months: int = 3) -> pd.DataFrame:
    """A seasonal forecast from the end of the record, for the whole plain: a dry and mild spring."""
    dates = pd.date_range(MONTHS[-1], periods=months + 1, freq="MS")[1:]
    month = np.tile(dates.month.to_numpy() - 1, members)
    temperature = usual_temperature(month) + rng.normal(0.8, 1, len(month))
    columns = {
        "precipitation_mm": 0.7 * RAIN_MM[month] * rng.gamma(7, 1 / 7, len(month)),
        "temperature_c": temperature,
        "evaporation_mm": usual_evaporation(temperature, month),
    }
    index = pd.MultiIndex.from_product([range(1, members + 1), dates], names=["member", "date"])
    return pd.DataFrame(columns, index).round(1)


def satellite_storage(rng: Generator, heads: np.ndarray, soil: np.ndarray) -> np.ndarray:
    """The basin's water storage anomaly in mm, noisy, and missing between two missions as GRACE's is."""
    storage = (soil + 50 * heads[:, 0] + 0.9 * heads[:, 1]).mean(axis=(1, 2))
    anomaly = storage - storage[RECORDED].mean() + 12 * wander(rng, 1, 0.3)[0]
    return np.where((MONTHS >= "2017-07-01") & (MONTHS < "2018-06-01"), np.nan, anomaly)


def long_table(key: str, ids: pd.Series, decimals: int, **columns: np.ndarray) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([ids, MONTHS[RECORDED]], names=[key, "date"])
    values = {name: array[:, RECORDED].ravel().round(decimals) for name, array in columns.items()}
    return pd.DataFrame(values, index).dropna(how="all").reset_index()


def write_pumping(
    rng: Generator, folder: Path, points: np.ndarray, layer: np.ndarray, volumes: np.ndarray
) -> None:
    ids = pd.Series([f"P{number + 1:03}" for number in range(len(points))])
    pumps = pd.DataFrame({"pump_id": ids, **degrees(points), "aquifer": np.where(layer, "deep", "shallow")})
    pumps.to_csv(folder / "pumps.csv", index=False)
    reported = np.where(rng.random(volumes.shape) < 0.002, np.nan, volumes)
    long_table("pump_id", ids, 0, volume_m3=reported).to_parquet(folder / "pumping.parquet", index=False)
    total = volumes.sum(axis=0)
    supply = pd.DataFrame({"year": YEAR, "extraction_m3": total, "diverted_m3": total * (MULTIPLIER - 1)})
    supply[RECORDED].groupby("year").sum().round().astype(int).to_csv(folder / "supply.csv")


def simulate(mf6: str, folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    zones = draw_districts()
    wells, at = place_wells(rng, zones.union_all())
    weather = make_weather(rng)
    pumps, layer, volumes = make_pumps(rng, zones, weather["precipitation_mm"])
    unmetered = 450_000 * (wander(rng, len(FACTORIES), 0.75) > 0)
    sites, layers = np.vstack([pumps, FACTORIES]), np.r_[layer, np.ones(len(FACTORIES), int)]
    heads, without_canal = (
        run_modflow(mf6, seed, weather["recharge_mm"], sites, layers, np.vstack([metered, unmetered]))
        for metered in (volumes, volumes * MULTIPLIER)
    )
    names = ("precipitation_mm", "temperature_c", "evaporation_mm")
    drivers = {name: sample_months(weather[name], at) for name in names}
    storage = satellite_storage(rng, heads, weather["soil_mm"])
    drivers["satellite_storage_mm"] = np.tile(storage, (len(wells), 1))
    levels = add_local_effects(rng, wells, at_screens(heads, wells, at), drivers["precipitation_mm"])

    folder.mkdir(parents=True, exist_ok=True)
    ids = wells["well_id"]
    thresholds(wells, levels).to_csv(folder / "wells.csv", index=False)
    readings = long_table("well_id", ids, 2, level_m=as_read(rng, wells, levels))
    readings.to_csv(folder / "levels.csv", index=False)
    long_table("well_id", ids, 1, **drivers).to_parquet(folder / "drivers.parquet", index=False)
    write_pumping(rng, folder, pumps, layer, volumes)
    weather_forecast(rng).to_csv(folder / "forecast.csv")
    zones.to_crs(4326).to_file(folder / "zones.geojson", COORDINATE_PRECISION=5)
    settings = 'title = "Canal Plain"\nsimulated = true\nmodels = "all"\neffort = "quick"\n'
    (folder / "study.toml").write_text(settings, encoding="utf-8")
    effect = long_table("well_id", ids, 3, effect_m=at_screens(without_canal - heads, wells, at))
    effect.to_parquet(folder.with_name(f"{folder.name}_true_effect.parquet"), index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mf6", default="mf6", help="the MODFLOW 6 program (default: mf6 on PATH)")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("demo"))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    mf6 = shutil.which(options.mf6)
    if mf6 is None:
        parser.error(f"{options.mf6} was not found. Install modflow6 from conda-forge, or give --mf6 PATH.")
    simulate(mf6, options.out, options.seed)


if __name__ == "__main__":
    main()
