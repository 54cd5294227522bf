"""The manual's figures on forecasts: python -m benchmarks.forecasts DATA FOLDER [--parts ...] [--before RUNS]

DATA holds the real studies, and FOLDER gets their runs, which are kept for the next call. RUNS holds an earlier
release's runs under the same names, to compare with; opening them brings them up to date.
"""

from __future__ import annotations

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import gwlcore as gwl
from benchmarks import peers
from gwlcore.evaluation.counts import DRAW_COLUMNS, count_range, draws_table
from gwlcore.evaluation.prospect import Prospect
from gwlcore.evaluation.status import Reference
from gwlcore.forcing.forcing import Forcing
from gwlcore.importing.plan import import_files
from gwlcore.metrics import score
from gwlcore.models.registry import BASELINES, ENSEMBLE, RESPONSE, SEASONAL
from gwlcore.run.fitting.outlooks import issue_outlooks
from gwlcore.run.statistics.summary import default_lead
from gwlcore.study.study import Study

GERMANY = "germany-2011-2015"
STUDIES = {GERMANY: ("germany-118", {"test_from": "2011-01-01", "test_to": "2015-12-31"})} | {
    name: (name, {})
    for name in ("seppe", "netherlands-small", "gossau", "north-china", "wood-river", "bangkok")
}
PEER_WELLS = 20
LOSS = "quantile_loss_m"


def trained(data: Path, folder: Path, name: str) -> gwl.Run:
    source, options = STUDIES[name]
    return (
        gwl.Run(folder / name)
        if (folder / name).exists()
        else gwl.train(data / source, folder / name, **options)
    )


def loss_ratio(run: gwl.Run, other: gwl.Run, model: str, lead: int) -> float:
    """Each well's quantile loss with the ensemble of one run over that with a model of another, averaged."""
    own, theirs = (
        one.skill(name, "unknown", lead).set_index("well_id")[LOSS]
        for one, name in ((run, ENSEMBLE), (other, model))
    )
    return (own / theirs).mean()


def simulation_nse(run: gwl.Run) -> pd.Series:
    wells = run.simulation(RESPONSE).groupby("well_id")
    return wells.apply(
        lambda rows: float(score(rows["observed_m"].to_numpy(), rows["level_m"].to_numpy())["nse"])
    )


def studies(data: Path, folder: Path, before: Path | None) -> None:
    rows = []
    for name in STUDIES:
        run = trained(data, folder, name)
        old = gwl.Run(before / name) if before and (before / name).exists() else None
        old = old if old and old.study.split == run.study.split else None
        for lead in sorted({default_lead(run), 12, *([4] if name == GERMANY else [])}):
            skill = run.skill(weather="unknown", lead=lead)
            row = {"study": name, "lead": lead, "wells": len(skill), "NSE": skill["nse"].median()}
            row |= {"NSE observed": run.skill(weather="observed", lead=lead)["nse"].median()}
            row |= {f"over {model}": loss_ratio(run, run, model, lead) for model in BASELINES}
            row |= {"in 80% band": np.average(skill["coverage80"], weights=skill["n"])}
            row |= {"simulation": simulation_nse(run).median()}
            if old:
                row |= {
                    "over before": loss_ratio(run, old, ENSEMBLE, lead),
                    "simulation before": simulation_nse(old).median(),
                }
            rows.append(row)
    print("Test periods: median NSE, and quantile loss over that of another forecast")
    print(pd.DataFrame(rows).round(3).to_string(index=False))


def as_on(study: Study, origin: int, known: int) -> Study:
    """The study with its readings up to the origin, and its weather for so many steps more."""
    cut, later = study.resized(origin + 1), slice(origin + 1, origin + 1 + known)
    drivers = {
        name: replace(cut.drivers[name], later=whole.values[:, later])
        for name, whole in study.drivers.items()
    }
    return replace(cut, drivers=drivers)


def outlooks(run: gwl.Run, stride: int = 5) -> None:
    """Outlooks from origins of the test period, by the fit that had not seen it: with the coming two weeks known,
    and for the number of low wells in twelve weeks."""
    study, results, model = run.study, run.results(), run.load_model(RESPONSE, tested=True)
    origins, wells, leads = study.split.origins[study.split.test], study.modelled, np.array([4, 12])
    picks = np.flatnonzero((origins >= study.split.test_from) & (origins + 12 < study.split.test_end))[
        ::stride
    ]
    blend, months = results.tested("unknown", wells)[0]["level_m"], study.dates.month.to_numpy()
    limits = Reference.of(study, wells).limits[:, months[np.minimum(origins + 12, len(months) - 1)] - 1, 1]
    chances, informed, held = results.chance_below("unknown", wells, 12, limits), [], []
    for pick in picks:
        then = as_on(study, origins[pick], known=2)
        projection, forcing = model.projection(then, wells), Forcing.outlook(then, 12)
        known, blind = (projection.run(weather, leads, wells) for weather in (forcing, forcing.blind()))
        informed.append(blend[:, pick, 3] + (known.level - blind.level)[:, 0])
        error = np.sqrt(blind.error)
        draws = draws_table(
            then, Prospect(wells, leads, np.zeros_like(error), blind.members, error, error, error)
        )
        came = study.observed[wells, origins[pick] + 12]
        chance = np.where(np.isnan(came), np.nan, chances[:, pick])
        low, high = count_range(chance, draws.loc[draws["lead"] == 12, DRAW_COLUMNS].to_numpy())
        held.append(low <= ((came < limits[:, pick]) & np.isfinite(chance)).sum() <= high)
    came = study.observed[wells][:, origins[picks] + 4]
    nse = [np.nanmedian(score(came, level)["nse"]) for level in (blend[:, picks, 3], np.array(informed).T)]
    print(
        f"NSE at 4 weeks, from {len(picks)} origins: {nse[0]:.3f}, and {nse[1]:.3f} with two weeks of weather known"
    )
    print(f"The 80% range of the number of low wells in 12 weeks held {np.mean(held):.0%} of them")


def pastas(run: gwl.Run) -> None:
    study = run.study
    wells, tested = (
        study.modelled[:: len(study.modelled) // PEER_WELLS][:PEER_WELLS],
        slice(study.split.test_from, study.split.test_end),
    )
    theirs = score(study.observed[wells, tested], peers.pastas_simulations(study, wells)[:, tested])["nse"]
    own = simulation_nse(run).reindex(study.wells.index[wells])
    for name, nse in (("response", own), ("Pastas", theirs)):
        print(
            f"Free run of {len(wells)} wells, {name}: median NSE {np.nanmedian(nse):.3f}, mean {np.nanmean(nse):.3f}"
        )


def chronos(run: gwl.Run, stride: int = 15) -> None:
    study, results = run.study, run.results()
    wells = study.modelled[:: len(study.modelled) // PEER_WELLS][:PEER_WELLS]
    origins = study.split.origins[study.split.test][::stride]
    forecasts = {
        name: {
            column: values[:, ::stride]
            for column, values in run.results(name).tested("unknown", wells)[0].items()
        }
        for name in (ENSEMBLE, SEASONAL)
    }
    own = forecasts[ENSEMBLE]
    theirs = peers.chronos_forecasts(study, wells, origins, results.calibration("unknown").widths.shape[0])
    forecasts["Chronos-2"] = theirs = {name: values + 0 * own["level_m"] for name, values in theirs.items()}
    forecasts["The mean of both"] = {name: (own[name] + values) / 2 for name, values in theirs.items()}
    loss = {
        name: score(own["observed_m"], one["level_m"], one, axis=1)[LOSS] for name, one in forecasts.items()
    }
    for name, values in loss.items():
        print(
            f"{name}: loss over seasonal at 4 and 12 weeks",
            np.nanmean(values / loss[SEASONAL], axis=0)[[3, 11]].round(3),
        )


def gossau(data: Path, folder: Path) -> None:
    """The manual's example, and its picture."""
    import matplotlib.pyplot as plt
    from matplotlib.dates import DateFormatter

    source, study = data / "gossau", folder / "gossau-forecast-study"
    if not study.exists():
        study.mkdir(parents=True)
        for table in ("levels", "drivers"):
            shutil.copyfile(source / f"{table}.parquet", study / f"{table}.parquet")
        import_files([source / "raw"], study)
    run = gwl.train(study, folder / "gossau-forecast", step="day", horizon=32)
    came = pd.read_csv(source / "later_levels.csv", parse_dates=["date"]).set_index("date")["level_m"]
    past_years = issue_outlooks(run, replace(run.study, forecast=None), run.status())[ENSEMBLE]
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
    for axis, title, rows in zip(
        axes, ("From past years", "From the weather forecast"), (past_years, run.outlook()), strict=True
    ):
        rows = rows.set_index("date").assign(observed_m=came)
        scores = score(rows["observed_m"].to_numpy(), rows["level_m"].to_numpy(), dict(rows.items()))
        print(title, {name: round(float(scores[name]), 3) for name in ("mae_m", LOSS, "coverage80")})
        print(rows.iloc[[6, 13, 31]][["level_m", "low80_m", "high80_m", "observed_m"]].round(2))
        for band in ("95", "80"):
            axis.fill_between(
                rows.index, rows[f"low{band}_m"], rows[f"high{band}_m"], color="#0072b2", alpha=0.17, lw=0
            )
        axis.plot(rows["level_m"], color="#0072b2", label="Outlook, with its 80% and 95% bands")
        axis.plot(
            run.study.dates[-21:], run.study.observed[0, -21:], color="#222", label="Heads up to the outlook"
        )
        axis.plot(rows["observed_m"], ".", color="#d55e00", label="Heads that followed")
        axis.set_title(title, loc="left")
        axis.set_xticks(pd.date_range("2013-12-18", periods=4, freq="14D"))
        axis.xaxis.set_major_formatter(DateFormatter("%d %b"))
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("Head (m)")
    axes[1].legend(frameon=False, loc="upper left", fontsize=9)
    figure.savefig(folder / "outlook-gossau.png", dpi=100)
    print(Forcing.outlook(run.study, 32).basis.sentence())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--before", type=Path)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=["studies", "outlooks", "gossau", "pastas", "chronos"],
        default=["studies", "outlooks", "gossau", "pastas"],
        help="chronos needs: pip install chronos-forecasting",
    )
    args = parser.parse_args()
    for part in args.parts:
        if part == "studies":
            studies(args.data, args.folder, args.before)
        elif part == "gossau":
            gossau(args.data, args.folder)
        else:
            {"outlooks": outlooks, "pastas": pastas, "chronos": chronos}[part](
                trained(args.data, args.folder, GERMANY)
            )


if __name__ == "__main__":
    main()
