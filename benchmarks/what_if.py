"""The what-if against known truths, unrelated pumping, Pastas and published results.

python -m benchmarks.what_if [basins] [plains] [simulated] [steady] [pastas] [placebos] [wanderers] [real]
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.stats import zscore

from benchmarks.replayed_plains import DEEP, ZONES, Plain
from benchmarks.simulated_basins import BASINS, Basin, simulate
from benchmarks.simulated_plains import PLAINS, write_plain
from gwlcore.forcing.pumping import WHOLE_RECORD, Change, read_changes
from gwlcore.forcing.schedule import Schedule
from gwlcore.hydrology.drawdown.evidence import chance_agreement, convincing
from gwlcore.hydrology.drawdown.model import fit_drawdown
from gwlcore.hydrology.drawdown.rings import choose_rings
from gwlcore.hydrology.drawdown.sample import usable_readings
from gwlcore.hydrology.drawdown.tiles import sampled_tiles
from gwlcore.hydrology.ground import ceiling
from gwlcore.models.base import Options
from gwlcore.models.response.model import Response
from gwlcore.scenario.effect import drained
from gwlcore.scenario.pumping.effects import PumpingEffects
from gwlcore.study.aquifers import aquifer_of
from gwlcore.study.load import load_study
from gwlcore.study.positions import Plane
from gwlcore.study.study import Study

DATA = Path(__file__).parents[1] / "data"
PLACEBOS = 25
NO_DIVERSION = (Change(start=WHOLE_RECORD, diversion_pct=0),)
COUNTED_M = 0.1
"""The band is judged where the true effect is larger."""
PASTAS_BANDWIDTHS_M = (3000, 6000, 12_000)


def fitted_effects(study: Study) -> PumpingEffects:
    return PumpingEffects(study, fit_drawdown(study), "cpu")


def true_effects(study: Study, truth: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A table of `well_id, date, effect_m` as (wells, steps) values, and those steps."""
    table = truth.pivot(index="well_id", columns="date", values="effect_m").reindex(study.wells.index)
    return table.to_numpy(), np.array(
        [study.timeline.step_of(date) for date in pd.to_datetime(table.columns)]
    )


def scores(effects: PumpingEffects, changes: Sequence[Change], truth: pd.DataFrame) -> pd.DataFrame:
    """By aquifer. An empty effect counts as zero, and as a miss of the band."""
    (true, steps), aquifers, rows = true_effects(effects.study, truth), aquifer_of(effects.study), {}
    effect = effects.effect(changes, np.arange(len(true)), steps)
    value, held = np.nan_to_num(effect.value), (effect.low <= true) & (true <= effect.high)
    for aquifer in np.unique(aquifers):
        own = (aquifers == aquifer)[:, None] & np.isfinite(true)
        size, counted = np.abs(true[own]).mean(), own & (np.abs(true) > COUNTED_M)
        if counted.any():
            rows[aquifer] = {
                "mean_effect_m": size,
                "error": np.abs(value - true)[own].mean() / size,
                "wrong_sign": (value * true < 0)[counted].mean(),
                "band_holds": held[counted].mean(),
                "band_width": np.nanmean((effect.high - effect.low)[own]) / size,
                "wells": effects.numbered[aquifers == aquifer].sum(),
            }
    return pd.DataFrame(rows).T


def basin_scores(folder: Path, effects: PumpingEffects | None = None) -> pd.DataFrame:
    """For each of a basin's true effects of a change in pumping."""
    effects = effects or fitted_effects(load_study(folder / "study"))
    cases = {"without_diversion": NO_DIVERSION}
    cases |= {
        path.stem.removeprefix("changes_"): read_changes(path) for path in sorted(folder.glob("changes_*"))
    }
    return pd.concat(
        {
            name: scores(effects, changes, pd.read_csv(folder / f"true_effect_{name}.csv"))
            for name, changes in cases.items()
        }
    )


def seppe_ratios(folder: Path) -> pd.DataFrame:
    """By aquifer: the rise in 2016 without pumping over the published drawdown, and the screens that get one."""
    study, curve = load_study(folder), pd.read_csv(folder / "published_drawdown_curve.csv")
    wells, steps = study.wells, np.flatnonzero(study.dates.year == 2016)
    stop = [Change(start=WHOLE_RECORD, pumping_pct=0)]
    rise = fitted_effects(study).values(stop, np.arange(len(wells)), steps)
    room = ceiling(study)[:, None] - pd.DataFrame(study.observed).ffill(axis=1).to_numpy()[:, steps]
    rise = drained(rise, room.clip(0)).mean(axis=1)
    upper, pumped = (
        np.interp(wells["distance_to_field_m"], curve["distance_m"], curve[f"{name}_drawdown_m"])
        for name in ("upper", "pumped")
    )
    ratios = pd.Series(rise / np.where(wells["aquifer"] == "upper", upper, pumped), wells.index)
    return ratios.groupby(wells["aquifer"]).agg(["median", "min", "max", "count"])


def basins(shared: Path) -> pd.DataFrame:
    tables = {name: basin_scores(shared / "basins" / name) for name in ("leaky", "clay", "plain")}
    for name in ("leaky", "clay"):
        study = load_study(shared / "basins" / name / "study")
        rising = replace(study, observed=study.observed + 0.5 * np.arange(len(study.timeline)) / 12)
        tables[f"{name}, rising 0.5 m a year"] = basin_scores(
            shared / "basins" / name, fitted_effects(rising)
        )
    truth = pd.read_parquet(DATA / "demo_true_effect.parquet").query("effect_m != 0")
    demo = scores(fitted_effects(load_study(DATA / "demo")), NO_DIVERSION, truth)
    return pd.concat(tables | {"demo": pd.concat({"without_diversion": demo})})


def plains(shared: Path) -> pd.DataFrame:
    """The plains' own seeds served to develop the method; these are others."""
    tables = {}
    for name, plain in PLAINS.items():
        with TemporaryDirectory() as folder:
            tables[name] = basin_scores(write_plain(replace(plain, seed=plain.seed + 200), Path(folder)))
    return pd.concat(tables)


def simulated(shared: Path) -> pd.DataFrame:
    """Linear basins, also with other seeds than their own."""
    tables = {}
    for name, basin in BASINS.items():
        study, truth = _simulated_study(replace(basin, seed=basin.seed + 100))
        tables[name] = scores(fitted_effects(study), NO_DIVERSION, truth)
    return pd.concat(tables)


def steady(shared: Path) -> pd.DataFrame:
    """Where yearly pumping never varied: the mean effect of a change in its tenth year, over the true one."""
    rows = {}
    for name, basin in BASINS.items():
        capped = replace(basin, course=(1, 1), earlier=(1, 1), yearly_spread=0, capped=True, years=10)
        study, truth = _simulated_study(replace(capped, wells=24, pumps=200, seed=basin.seed + 100))
        true, steps = true_effects(study, truth)
        rows[name] = _lasting(study, NO_DIVERSION, np.arange(len(true)), steps[-12:], true[:, -12:])
    for seed, (storativity, years) in enumerate(product((2e-4, 4e-4, 8e-4, 1.5e-3), (8, 16)), 100):
        plain = Plain(storativity=storativity, resistance_days=4e5, years=years, follows_rain=0, seed=seed)
        rows[f"a closed plain, storativity {storativity:g}, {years} years"] = tenth_year_of_a_cut(plain)
    table = pd.DataFrame(rows).T
    table.loc["mean"] = np.exp(np.log(table["ratio"]).mean()), table["band_holds"].mean()
    return table


def tenth_year_of_a_cut(plain: Plain) -> dict[str, float]:
    """In the deep aquifer."""
    with TemporaryDirectory() as folder:
        study = load_study(plain.write(Path(folder)))
    cut, uncut = (
        plain.replay(pd.DataFrame(share, range(10), ZONES), 1)[0, DEEP::2, -12:] for share in (70, 100)
    )
    wells, steps = np.arange(plain.wells)[DEEP::2], len(study.timeline) + np.arange(108, 120)
    return _lasting(study, [Change(pumping_pct=70)], wells, steps, cut - uncut)


def _lasting(
    study: Study, changes: Sequence[Change], wells: np.ndarray, steps: np.ndarray, true: np.ndarray
) -> dict[str, float]:
    effect = fitted_effects(study).effect(changes, wells, steps)
    held, numbered = (effect.low <= true) & (true <= effect.high), np.isfinite(effect.value)
    if not numbered.any():
        return {}
    return {"ratio": effect.value[numbered].sum() / true[numbered].sum(), "band_holds": held[numbered].mean()}


def pastas(shared: Path) -> pd.DataFrame:
    """Its error at every eighth well, with a Hantush response to the pumping in the Gaussian window that fits best."""
    import pastas as ps

    ps.set_log_level("ERROR")
    rows = {}
    for name in ("leaky", "clay"):
        folder = shared / "basins" / name
        study = load_study(folder / "study")
        true, steps = true_effects(study, pd.read_csv(folder / "true_effect_without_diversion.csv"))
        plane, days, first = Plane(study.wells), study.timeline.days, study.pumping.first
        distances = cdist(plane.metres(study.wells), plane.metres(study.pumping.pumps))
        without = Schedule(study).edited(NO_DIVERSION, len(days)).pumping
        rates = np.stack([study.pumping.values, without.values])[..., first:] / days[first:]
        ends, middles = (
            pd.DatetimeIndex(study.timeline.edges[first + 1 :] - lag) for lag in (0, days[first:] // 2)
        )
        found = np.zeros(true.shape)
        for well in (wells := study.modelled[::8]):
            head = pd.Series(study.observed[well, first:], middles).dropna()
            windows = (
                np.exp(-((distances[well] / metres) ** 2) / 2) @ rates for metres in PASTAS_BANDWIDTHS_M
            )
            fits = [_pastas_effect(head, pd.DataFrame(window.T, ends)) for window in windows]
            found[well] = min(fits, key=lambda fit: fit[0])[1].reindex(middles).to_numpy()[steps - first]
        rows[name] = {"error": np.abs(np.nan_to_num(found) - true)[wells].mean() / np.abs(true[wells]).mean()}
    return pd.DataFrame(rows).T


def _pastas_effect(head: pd.Series, rates: pd.DataFrame) -> tuple[float, pd.Series]:
    """The fit's AIC, and the daily effect of the second column of rates in place of the first."""
    import pastas as ps

    days = pd.date_range(rates.index[0] - pd.DateOffset(months=1, days=-1), rates.index[-1])
    rates = (rates / (rates[0].mean() or 1)).reindex(days).bfill()
    model, response = ps.Model(head, freq="7D"), ps.Hantush()
    # Pumping has fallen, so its first year is a better guess at the years before than Pastas's default, the mean.
    settings = {"sample_down": "mean", "fill_before": float(rates[0].iloc[:365].mean()), "fill_after": "mean"}
    ps.StressModel(model, rates[0], response, "pumping", up=False, settings=settings)
    ps.ArNoiseModel(model)
    model.solve(report=False)
    block = response.block(model.get_parameters("pumping"))
    return model.stats.aic(), pd.Series(np.convolve(rates[1] - rates[0], block)[: len(days)], days)


def placebos(shared: Path) -> pd.DataFrame:
    """How many of `PLACEBOS` unrelated pumping records pass the test that earns wells a number."""
    rng, rows = np.random.default_rng(7), {}
    for folder in (
        "basins/leaky/study",
        "basins/clay/study",
        "data/seppe",
        "data/bangkok",
        "basins/plain/study",
    ):
        study = load_study(shared / folder)
        read = usable_readings(study)
        for kind in ("one walk", "a walk per pump", "trend and season"):
            copies = (_placebo(study, kind, rng) for _ in range(PLACEBOS))
            tiles = (next(sampled_tiles(copy, read, *choose_rings(copy, copy.pumping))[1]) for copy in copies)
            chances = [np.array([chance_agreement(sample) for sample in samples]) for samples in tiles]
            rows[f"{folder}: {kind}"] = {
                "passed": sum(convincing(own).any() for own in chances),
                "log10_least_chance": np.log10(np.nanmin(np.concatenate(chances))),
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
    parts = {
        part.__name__: part for part in (basins, plains, simulated, steady, pastas, placebos, wanderers, real)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--shared", type=Path, default=DATA.parents[1] / "shared")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(parts[name](arguments.shared).round(3).to_string(), end="\n\n", flush=True)
