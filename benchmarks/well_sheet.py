"""The well sheet's response times and gains: against planted ones, and beside Pastas's.

python benchmarks/well_sheet.py planted ../shared/basins/plain/study
python benchmarks/well_sheet.py pumped ../shared/data/seppe
python benchmarks/well_sheet.py what-if RUN    (a run with pumping)
python benchmarks/well_sheet.py pastas RUN     (a run of ../shared/data/seppe)
python benchmarks/well_sheet.py cost RUN       (CPU seconds of all diagnostics, beside a fit of `response`)
"""

from __future__ import annotations

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve, lfilter
from scipy.stats import gamma

from gwlcore import Run
from gwlcore.diagnostics.sheet import GAINS, PUMPING, RAIN, Modelled, component_table
from gwlcore.models.base import Options
from gwlcore.models.response.model import Response
from gwlcore.run.storage.diagnostics import CACHES, SHEETS, diagnostics_table, trained_response
from gwlcore.study.load import load_study
from gwlcore.study.positions import Plane
from gwlcore.study.study import Pumping, Study

TIMES_DAYS = (120, 240, 480, 960, 1920)
SHAPES = (1.0, 2.0)
WELLS_EACH = 4
GAIN = 1.5
"""Metres for each millimetre a day."""
NOISE = 0.25
"""Of the planted level's deviation. Half of the noise lasts about three months."""


def planted(study: Study) -> pd.DataFrame:
    """Wells that follow the study's rain less 70% of its evaporation, through gamma responses of known t95."""
    cases = pd.MultiIndex.from_product(
        [TIMES_DAYS, SHAPES, range(WELLS_EACH)], names=["t95", "shape", "well"]
    )
    cases, random = cases.to_frame(index=False), np.random.default_rng(0)
    study, timeline = replace(study.of_wells(study.modelled[: len(cases)]), pumping=None), study.timeline
    wells, edges = np.arange(len(cases)), np.arange(len(timeline) + 1) * timeline.step_days
    water = study.drivers["precipitation_mm"].at(wells) / timeline.days
    if "evaporation_mm" in study.drivers:
        water = water - 0.7 * study.drivers["evaporation_mm"].at(wells) / timeline.days
    scales = cases["t95"] / gamma.ppf(0.95, cases["shape"])
    blocks = np.diff(gamma.cdf(edges, cases[["shape"]].to_numpy(), scale=scales.to_numpy()[:, None]))
    levels = GAIN * fftconvolve(water - water.mean(axis=1, keepdims=True), blocks, axes=1)[:, : len(timeline)]
    kept = np.exp(-timeline.step_days / 90)
    white, slow = random.normal(size=(2, *levels.shape))
    noise = (white + lfilter([np.sqrt(1 - kept**2)], [1, -kept], slow)) / np.sqrt(2)
    levels += NOISE * levels.std(axis=1, keepdims=True) * noise
    levels[np.isnan(study.observed)] = np.nan
    study = replace(study, observed=levels, levels=levels)
    found = Modelled.of(Response(Options()).fit(study, len(timeline)), study, wells).responses[RAIN]
    (t95, early, late), (gain, low, high) = found.times(), found.gains()
    return cases.assign(
        time_ratio=t95 / cases["t95"],
        within_25=(t95 / cases["t95"] - 1).abs() <= 0.25,
        time_in_band=cases["t95"].between(early, late),
        gain_ratio=gain / GAIN,
        gain_in_band=(low <= GAIN) & (high >= GAIN),
    ).drop(columns="well")


def pumped(study: Study, timescale_days: float) -> pd.Series:
    """The wells follow the study's pumping by Hantush's solution, with a leakage factor of 2 km."""
    assert study.pumping is not None
    timeline, plane, wells = study.timeline, Plane(study.wells), np.arange(len(study.wells))
    distance = np.linalg.norm(plane.metres(study.wells) - plane.metres(study.pumping.pumps)[0], axis=1)
    days = np.arange(0.5, len(timeline) * timeline.step_days)
    scaled = days / timescale_days
    curves = (np.exp(-scaled - (distance[:, None].clip(200) / 4000) ** 2 / scaled) / days).cumsum(axis=1)
    truth = days[(curves < 0.95 * curves[:, -1:]).sum(axis=1)]
    blocks = np.diff(curves[:, (np.arange(1, len(timeline)) * timeline.step_days).astype(int)], prepend=0)
    rate = pd.Series(study.pumping.totals[0] / timeline.days).bfill().to_numpy()
    levels = -fftconvolve(rate[None] - rate[0], blocks, axes=1)[:, : len(timeline)] / rate.mean()
    levels += 0.1 * levels.std(axis=1, keepdims=True) * np.random.default_rng(0).normal(size=levels.shape)
    levels[np.isnan(study.observed)] = np.nan
    study = replace(study, observed=levels, levels=levels)
    found = Modelled.of(Response(Options()).fit(study, len(timeline)), study, wells).responses[PUMPING]
    ratio = pd.Series(found.times()[0] / truth).dropna()
    return pd.Series(
        {
            "t95": np.median(truth),
            "wells": len(ratio),
            "ratio": ratio.median(),
            "within_25": ratio.between(0.75, 1.25).mean(),
        }
    )


def beside_what_if(run: Run) -> str:
    """Pumping changes by a fifth from the middle of its record: the change in the pumping part, and the what-if."""
    model, study, said = trained_response(run), run.modelled_study(), []
    assert study.pumping is not None
    wells, start = np.flatnonzero(model.drawdown_.responds), (study.pumping.first + len(study.timeline)) // 2

    def part(pumping: Pumping) -> pd.Series:
        table = component_table(model, replace(study, pumping=pumping), wells)
        return table.set_index(["well_id", "date"])["pumping_m"]

    for percent in (80, 120):
        factors = np.where(np.arange(len(study.timeline)) < start, 1, percent / 100)
        moved = part(replace(study.pumping, values=factors * study.pumping.values)) - part(study.pumping)
        changes = pd.DataFrame({"from": [str(study.timeline.edges[start])], "pumping_pct": percent})
        effect = run.scenario(changes=changes).set_index(["well_id", "date"])["effect_m"].dropna()
        gap = (moved - effect).dropna().abs().mean() / effect.abs().mean()
        said.append(f"At {percent}% and {len(wells)} wells, they differ by {gap:.2%} of the effect.")
    return "\n".join(said)


def beside_pastas(run: Run) -> pd.DataFrame:
    """Pastas fits each well with linear recharge (gamma), the pumping (Hantush) and an AR(1) noise model."""
    import pastas

    pastas.set_log_level("ERROR")
    study, ours, rows = run.study, diagnostics_table(run, SHEETS).set_index("well_id"), {}
    assert study.pumping is not None
    timeline = study.timeline
    days = pd.date_range(timeline.edges[0], timeline.edges[-1], inclusive="left")

    def daily(totals: np.ndarray) -> pd.Series:
        return pd.Series(np.repeat(totals / timeline.days, timeline.days), days, float).dropna()

    for well in ours.index[ours["years"] >= 10]:
        row = np.array([study.row(well)])
        model = pastas.Model(pd.Series(study.observed[row[0]], days[np.cumsum(timeline.days) - 1]).dropna())
        rain, evaporation = (
            daily(study.drivers[name].at(row)[0]) for name in ("precipitation_mm", "evaporation_mm")
        )
        pastas.RechargeModel(model, rain, evaporation, pastas.Gamma(), "rain")
        pastas.StressModel(
            model, daily(study.pumping.totals[0]) / 1000, pastas.Hantush(), "pumping", False, "well"
        )
        pastas.ArNoiseModel(model)
        model.solve(report=False, freq_obs="14D")
        rows[well] = {
            "explained": model.stats.evp() / 100,
            GAINS[RAIN].format(""): model.parameters.loc["rain_A", "optimal"],
            "rain_t95_days": model.get_response_tmax("rain", cutoff=0.95),
            "pumping_gain_m_per_1000_m3_day": model.parameters.loc["pumping_A", "optimal"],
            "pumping_t95_days": _t95(model.get_step_response("pumping", add_0=True)),
        }
    theirs = pd.DataFrame.from_dict(rows, orient="index")
    return pd.concat({"ours": ours.loc[theirs.index, theirs.columns], "pastas": theirs}, axis=1)


def _t95(step: pd.Series) -> float:
    """Pastas's own t95 for Hantush's response is an approximation."""
    return float(np.interp(0.95, step / step.iloc[-1], step.index))


def agreement(both: pd.DataFrame) -> pd.DataFrame:
    ours, theirs = both["ours"], both["pastas"].where(both["ours"].notna())
    ratio = ours / theirs
    columns = {
        "wells": ours.count(),
        "ours": ours.median(),
        "pastas": theirs.median(),
        "median_ratio": ratio.median(),
        "within_factor_2": ratio.apply(lambda column: column.dropna().between(0.5, 2).mean()),
        "rank_correlation": ours.corrwith(theirs, method="spearman"),
    }
    return pd.DataFrame(columns)


def cost(run: Run) -> None:
    study, started = run.study, time.process_time()
    Response(run.options("response")).fit(study, len(study.timeline))
    print(f"one of the three fits of response in a training: {time.process_time() - started:.2f} s")
    for cache in dict.fromkeys(CACHES.values()):
        with tempfile.TemporaryDirectory() as folder:
            started = time.process_time()
            cache.write(run, Path(folder))
            print(f"{cache.name}: {time.process_time() - started:.2f} s")


def main(task: str, folder: str) -> None:
    if task == "planted":
        table = planted(load_study(folder))
        print(table.groupby(["t95", "shape"]).mean().round(2).to_string())
        print(table.iloc[:, 2:].agg(["mean", "median"]).round(2).to_string())
    elif task == "pumped":
        study = load_study(folder, step="month")
        print(pd.DataFrame([pumped(study, days) for days in (100, 400)]).round(2).to_string())
    elif task == "what-if":
        print(beside_what_if(Run(folder)))
    elif task == "pastas":
        both = beside_pastas(Run(folder))
        print(both.to_string(float_format="%.3g"), agreement(both).to_string(float_format="%.3g"), sep="\n\n")
    else:
        cost(Run(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
