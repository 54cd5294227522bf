"""The what-if against known truths, unrelated pumping and published results.

python -m benchmarks.what_if [basins] [simulated] [placebos] [wanderers] [real] [speed]
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.stats import zscore

from benchmarks.simulated_basins import BASINS, Basin, simulate
from gwlcore.hydrology.drawdown.evidence import CONVINCING, chance_agreement
from gwlcore.hydrology.drawdown.model import fit_drawdown
from gwlcore.hydrology.drawdown.rings import choose_rings
from gwlcore.hydrology.drawdown.sample import sample_tile, usable_readings
from gwlcore.models.base import Options
from gwlcore.models.response.model import Response
from gwlcore.scenario.pumping.engine import ResponseWhatIf
from gwlcore.scenario.scenario import Scenario
from gwlcore.study.load import load_study
from gwlcore.study.study import Study

DATA = Path(__file__).parents[1] / "data"
PLACEBOS = 25


def fitted_whatif(study: Study) -> ResponseWhatIf:
    return ResponseWhatIf(study, fit_drawdown(study), "cpu")


def basin_scores(whatif: ResponseWhatIf, truth: pd.DataFrame) -> dict[str, float]:
    """An empty effect counts as zero, and as a miss of the band."""
    table = truth.rename(columns={"effect_m": "true"}).merge(whatif.table(Scenario(diversion=0)), how="left")
    true, effect, size = table["true"], table["effect_m"].fillna(0), table["true"].abs().mean()
    return {
        "error": (effect - true).abs().mean() / size,
        "wrong_sign": (effect * true < 0).mean(),
        "band_holds": true.between(table["effect_low_m"], table["effect_high_m"]).mean(),
        "band_width": (table["effect_high_m"] - table["effect_low_m"]).mean() / size,
        "wells": table.dropna(subset="effect_m")["well_id"].nunique(),
    }


def seppe_ratios(folder: Path) -> pd.DataFrame:
    """By aquifer: the rise in 2016 without pumping over the published drawdown, and the screens that get one."""
    whatif, curve = fitted_whatif(load_study(folder)), pd.read_csv(folder / "published_drawdown_curve.csv")
    wells = whatif.study.wells
    rise = whatif.values(Scenario(pumping=0))[:, whatif.dates().year == 2016].mean(axis=1)
    upper, pumped = (
        np.interp(wells["distance_to_field_m"], curve["distance_m"], curve[f"{name}_drawdown_m"])
        for name in ("upper", "pumped")
    )
    ratios = pd.Series(rise / np.where(wells["aquifer"] == "upper", upper, pumped), wells.index)
    return ratios.groupby(wells["aquifer"]).agg(["median", "count"])


def basins(shared: Path) -> pd.DataFrame:
    rows = {}
    for name in ("leaky", "clay"):
        folder = shared / "basins" / name
        study = load_study(folder / "study")
        truth = pd.read_csv(folder / "true_effect_without_diversion.csv", parse_dates=["date"])
        rising = replace(study, observed=study.observed + 0.5 * np.arange(len(study.timeline)) / 12)
        rows[name] = basin_scores(fitted_whatif(study), truth)
        rows[f"{name}, rising 0.5 m a year"] = basin_scores(fitted_whatif(rising), truth)
    whatif = fitted_whatif(load_study(DATA / "demo"))
    truth = pd.read_parquet(DATA / "demo_true_effect.parquet").query("effect_m != 0")
    for aquifer, part in truth.groupby(truth["well_id"].map(whatif.study.wells["aquifer"])):
        rows[f"demo, {aquifer}"] = basin_scores(whatif, part)
    return pd.DataFrame(rows).T


def simulated(shared: Path) -> pd.DataFrame:
    """The basins' own seeds served to develop the method; these are others."""
    rows = {}
    for name, basin in BASINS.items():
        study, truth = _simulated_study(replace(basin, seed=basin.seed + 100))
        rows[name] = basin_scores(fitted_whatif(study), truth)
    return pd.DataFrame(rows).T


def placebos(shared: Path) -> pd.DataFrame:
    """How many of `PLACEBOS` unrelated pumping records pass the test that earns wells a number."""
    rng, rows = np.random.default_rng(7), {}
    for folder in ("basins/leaky/study", "basins/clay/study", "data/seppe", "data/bangkok"):
        study = load_study(shared / folder)
        read = usable_readings(study)
        wells = np.flatnonzero(read.any(axis=1))
        for kind in ("one walk", "a walk per pump", "trend and season"):
            copies = (_placebo(study, kind, rng) for _ in range(PLACEBOS))
            samples = (
                sample_tile(copy, wells, read[wells], *choose_rings(copy, copy.pumping)) for copy in copies
            )
            chances = pd.Series(map(chance_agreement, samples))
            rows[f"{folder}: {kind}"] = {
                "passed": (chances < CONVINCING).sum(),
                "log10_least_chance": np.log10(chances.min()),
            }
    return pd.DataFrame(rows).T


def wanderers(shared: Path) -> pd.DataFrame:
    """A sixth of the wells are replaced by series that owe nothing to pumping: how many get a number?"""
    rng, rows = np.random.default_rng(11), {}
    for folder in ("basins/leaky/study", "basins/clay/study", "data/seppe", "data/bangkok"):
        study = load_study(shared / folder)
        for smooth in (False, True):
            planted = rng.choice(study.modelled, len(study.modelled) // 6, replace=False)
            responds = fit_drawdown(with_wanderers(study, planted, rng, smooth)).responds
            rows[f"{folder}: {'smooth' if smooth else 'random'} walks"] = {
                "planted": len(planted),
                "with_a_number": responds[planted].sum(),
                "others_without": (~responds[np.setdiff1d(study.modelled, planted)]).sum(),
            }
    return pd.DataFrame(rows).T


def with_wanderers(study: Study, wells: np.ndarray, rng: np.random.Generator, smooth: bool = False) -> Study:
    """These wells follow random walks, of a fifth to three times the spread of their real levels."""
    observed = study.observed.copy()
    walks = rng.normal(size=observed[wells].shape).cumsum(axis=1)
    if smooth:
        walks = gaussian_filter1d(walks, study.timeline.per_year / 4)
    walks = zscore(np.where(np.isnan(observed[wells]), np.nan, walks), axis=1, nan_policy="omit")
    sizes = np.nanstd(observed[wells], axis=1) * np.exp(rng.uniform(np.log(0.2), np.log(3), len(wells)))
    observed[wells] = sizes[:, None] * (walks + rng.normal(0, 0.05, walks.shape))
    return replace(study, observed=observed)


def real(shared: Path) -> pd.DataFrame:
    study = load_study(shared / "data" / "bangkok", test_from="2003-01-01", test_to="2009-12-31")
    start, end = study.split.test_from, study.split.test_end
    level = Response(Options()).fit(study.resized(start), start).simulate(study, study.modelled)
    errors = pd.DataFrame(level - study.observed[study.modelled]).iloc[:, start:end]
    table = seppe_ratios(shared / "data" / "seppe").rename(index="seppe, {}, over the published curve".format)
    table.loc["bangkok, RMSE of the simulation"] = ((errors**2).mean(axis=1) ** 0.5).agg(["median", "count"])
    return table


def speed(shared: Path) -> pd.DataFrame:
    """CPU seconds as wells and pumps grow together."""
    rows = {}
    for wells in (130, 520, 2080):
        study, _ = _simulated_study(Basin(wells=wells, pumps=10 * wells))
        started = time.process_time()
        # Only this process is timed, so it must fit every tile.
        with patch("gwlcore.hydrology.drawdown.model.TILES_FOR_CORES", np.inf):
            whatif = fitted_whatif(study)
        fit = time.process_time() - started
        rows[f"{wells} wells"] = {
            "fit": fit,
            "one month": _seconds(whatif.effect, Scenario(0), None, [-1]),
            "one well": _seconds(whatif.effect, Scenario(0), [0]),
            "everything": _seconds(whatif.effect, Scenario(0)),
        }
    return pd.DataFrame(rows).T


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    function(*arguments)
    started = time.process_time()
    for _ in range(5):
        function(*arguments)
    return (time.process_time() - started) / 5


def _simulated_study(basin: Basin) -> tuple[Study, pd.DataFrame]:
    tables, truth = simulate(basin)
    with TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_parquet(Path(folder) / f"{name}.parquet")
        return load_study(folder), truth


def _placebo(study: Study, kind: str, rng: np.random.Generator) -> Study:
    pumping = study.pumping
    pumps, steps = pumping.values[:, pumping.first :].shape
    if kind == "trend and season":
        trend = 1 + rng.uniform(-0.8, 0.8) * np.arange(steps) / steps
        season = 1 + rng.uniform(0.1, 0.6) * np.sin(
            2 * np.pi * (study.timeline.phase[-steps:] + rng.random())
        )
        series = trend * season * rng.lognormal(0, rng.choice([0, 0.02, 0.2]), steps)
    else:
        series = np.exp(
            rng.normal(0, 0.6 / np.sqrt(steps), (1 if kind == "one walk" else pumps, steps)).cumsum(axis=1)
        )
    values = pumping.values.copy()
    values[:, -steps:] = values[:, -steps:].mean(axis=1, keepdims=True) * series
    return replace(study, pumping=replace(pumping, values=values))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (basins, simulated, placebos, wanderers, real, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--shared", type=Path, default=DATA.parents[1] / "shared")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(parts[name](arguments.shared).round(3).to_string(), end="\n\n", flush=True)
