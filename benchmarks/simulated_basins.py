"""Simulated basins with a known diversion effect, by finite differences: they share no code with `response`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from scipy.sparse.linalg import splu

CELLS, CELL_M, SUBSTEPS = 64, 2000.0, 4
EARLIER_YEARS = 15


@dataclass(frozen=True)
class Basin:
    transmissivity: float = 400
    """m² a day."""
    storativity: float = 6e-4
    resistance_days: float = 5e5
    clay_storage: float = 0
    """Storage of a layer that drains late, over the aquifer's own."""
    clay_days: float = 1000
    heterogeneity: float = 0.6
    noise_m: float = 0.3
    trend_m_per_year: float = 0
    bend_m: float = 0
    rain_m: float = 0.2
    earlier: tuple[float, float] = (0.7, 1.25)
    """Pumping at the start and the end of the years before the record."""
    course: tuple[float, ...] = (1, 0.33)
    """Pumping at evenly spaced times from the record's first year to its last."""
    yearly_spread: float = 0.08
    capped: bool = False
    """Whether each pump's yearly total follows the course exactly, as under a quota."""
    years: int = 5
    wells: int = 130
    pumps: int = 1500
    seed: int = 0


BASINS = {
    "quick": Basin(resistance_days=1.5e5, seed=1),
    "slow": Basin(storativity=2e-3, resistance_days=1e6, seed=2),
    "clay": Basin(clay_storage=2, seed=3),
    "thick clay": Basin(storativity=3e-4, clay_storage=6, clay_days=2500, resistance_days=1e6, seed=4),
    "transmissive": Basin(transmissivity=1500, storativity=1e-3, seed=5),
    "patchy": Basin(heterogeneity=1.1, clay_storage=1, seed=6),
    "noisy": Basin(noise_m=0.8, rain_m=0.6, clay_storage=1, seed=7),
    "rising": Basin(trend_m_per_year=0.5, clay_storage=1, seed=8),
    "bending": Basin(trend_m_per_year=-0.3, bend_m=1, clay_storage=1, seed=9),
    "few wells": Basin(wells=25, pumps=200, clay_storage=1, years=8, seed=10),
}


def simulate(basin: Basin) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """A study's tables, and the true effect of `--diversion 0`."""
    rng = np.random.default_rng(basin.seed)
    months, first = 12 * (EARLIER_YEARS + basin.years), 12 * EARLIER_YEARS
    dates = pd.date_range(f"{2018 - EARLIER_YEARS}-01-01", periods=months, freq="MS")
    inside = np.hypot(*(np.indices((CELLS, CELLS)) - CELLS / 2)).ravel() < 0.46 * CELLS
    crowding = inside * np.exp(0.7 * _field(rng, 5))
    pump_cells = rng.choice(CELLS**2, basin.pumps, p=crowding / crowding.sum())
    well_cells = rng.choice(np.flatnonzero(inside), basin.wells, replace=False)

    rain = rng.gamma(3, 15, months) * (1 + 0.8 * np.sin(2 * np.pi * (dates.month.to_numpy() - 4) / 12))
    knots = np.linspace(0, basin.years - 1, len(basin.course))
    recorded = np.exp(np.interp(np.arange(basin.years), knots, np.log(basin.course)))
    yearly = np.r_[np.linspace(*basin.earlier, EARLIER_YEARS), recorded]
    yearly *= np.exp(rng.normal(0, basin.yearly_spread, len(yearly)))
    season = np.tile([0.5, 0.6, 1.3, 1.6, 1.8, 1.7, 0.9, 0.7, 0.7, 0.9, 1.0, 0.5], len(yearly))
    farm = rng.random((basin.pumps, 1)) < 0.7
    own = lfilter([0.25], [1, -0.6], rng.normal(size=(basin.pumps, months)))
    volumes = rng.lognormal(0, 0.8, (basin.pumps, 1)) * np.exp(own) * yearly.repeat(12)
    volumes *= np.where(farm, season * np.exp(rng.normal(0, 0.12, months)), 1)
    if basin.capped:
        shares = volumes.reshape(basin.pumps, -1, 12).sum(axis=-1) / yearly
        volumes *= (shares.mean(axis=1, keepdims=True) / shares).repeat(12, axis=1)
    volumes *= 3.8e8 / volumes[:, first : first + 12].sum()
    extraction = volumes[:, first:].sum(axis=0).reshape(-1, 12).sum(axis=1)
    diverted = np.linspace(2.7e8, 4.5e8, basin.years)
    extra = np.r_[np.zeros(first), (diverted / extraction).repeat(12)]
    in_cells = sparse.csr_array(
        (np.ones(basin.pumps), (pump_cells, np.arange(basin.pumps))), (CELLS**2, basin.pumps)
    )
    rates = in_cells @ volumes / dates.days_in_month.to_numpy()
    level, effect = _heads(basin, rng, np.stack([rates, rates * extra], axis=-1))[well_cells].transpose(
        2, 0, 1
    )

    years = (np.arange(months) - first) / 12
    wet = lfilter([1], [1, -0.8], rain - rain.mean())
    drift = basin.trend_m_per_year * years + basin.bend_m * (2 * years / basin.years - 1) ** 2
    level += (drift + basin.rain_m * wet / wet.std()) * np.exp(0.3 * _field(rng, 10))[well_cells, None]
    level += lfilter([0.8 * basin.noise_m], [1, -0.6], rng.normal(size=level.shape))
    level[rng.random(level.shape) < 0.03] = np.nan
    wells, pumps = (
        _places("well_id", well_cells, 0),
        _places("pump_id", pump_cells, rng.uniform(-0.5, 0.5, (2, basin.pumps))),
    )
    energy = volumes * rng.lognormal(-1, 0.25, (basin.pumps, 1))
    tables = {
        "wells": wells,
        "pumps": pumps,
        "levels": _long(wells["well_id"], dates, "level_m", level, first - 12).dropna(),
        "pumping": _long(pumps["pump_id"], dates, "energy_kwh", energy, first),
        "drivers": pd.DataFrame({"date": dates, "precipitation_mm": rain})[first - 12 :],
        "supply": pd.DataFrame(
            {"year": 2018 + np.arange(basin.years), "extraction_m3": extraction, "diverted_m3": diverted}
        ),
    }
    return tables, _long(wells["well_id"], dates, "effect_m", effect, first)


def _heads(basin: Basin, rng: np.random.Generator, rates: np.ndarray) -> np.ndarray:
    """(cells, months, runs) mean heads, by implicit steps, for rates of the same shape in m³ a day."""
    spread, step = basin.heterogeneity, 365.25 / 12 / SUBSTEPS
    transmissivity = basin.transmissivity * np.exp(spread * _field(rng, 6))
    storage = basin.storativity * np.exp(spread / 2 * _field(rng, 8)) * CELL_M**2 / step
    leakage = np.exp(spread / 2 * _field(rng, 8)) * CELL_M**2 / basin.resistance_days
    line, same = (
        sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(CELLS - 1, CELLS)),
        sparse.eye_array(CELLS),
    )
    faces = sparse.vstack([sparse.kron(line, same), sparse.kron(same, line)])
    conductance = sparse.diags_array(2 / (abs(faces) @ (1 / transmissivity)))
    # A clay layer drains as a diffusion series; its first three terms are kept.
    orders = np.array([1, 9, 25])[:, None, None]
    drained = step / (step + basin.clay_days / orders)
    exchange = basin.clay_storage * 0.87 / orders * drained * storage[:, None]
    diagonal = sparse.diags_array(storage + leakage + exchange.sum(axis=0)[:, 0])
    solver = splu((faces.T @ conductance @ faces + diagonal).tocsc())
    head, clay, heads = np.zeros((CELLS**2, 2)), np.zeros((3, CELLS**2, 2)), np.zeros(rates.shape)
    for month in range(rates.shape[1]):
        for _ in range(SUBSTEPS):
            before, head = (
                head,
                solver.solve(storage[:, None] * head + (exchange * clay).sum(axis=0) - rates[:, month]),
            )
            clay += drained * (head - clay)
            heads[:, month] += (before + head) / (2 * SUBSTEPS)
    return heads


def _field(rng: np.random.Generator, cells: float) -> np.ndarray:
    smooth = gaussian_filter(rng.normal(size=(CELLS, CELLS)), cells / 2).ravel()
    return (smooth - smooth.mean()) / smooth.std()


def _places(name: str, cells: np.ndarray, shift: np.ndarray | float) -> pd.DataFrame:
    north, east = (np.array(np.divmod(cells, CELLS)) + shift) * CELL_M / 111_195
    ids = [f"{name[0].upper()}{number:04d}" for number in range(len(cells))]
    return pd.DataFrame(
        {name: ids, "lon": 116 + (east - 0.57) / np.cos(np.radians(38 + north)), "lat": 38 + north}
    )


def _long(ids: pd.Series, dates: pd.DatetimeIndex, name: str, values: np.ndarray, first: int) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([ids, dates[first:]], names=[ids.name, "date"])
    return pd.DataFrame({name: values[:, first:].ravel()}, index).reset_index()
