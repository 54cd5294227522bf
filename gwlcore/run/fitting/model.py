"""Fit one model, backtest it, and land its results in the run."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version

import numpy as np
import pandas as pd

from gwlcore.evaluation.backtest import Stage, forecasts, stages
from gwlcore.files.disk import landing
from gwlcore.hydrology.drawdown.model import Drawdown
from gwlcore.models.base import Forecast, Model, Options, Request
from gwlcore.models.registry import model_class
from gwlcore.models.response.model import Response
from gwlcore.run.fitting.outlooks import Outlooks, response_if_trained
from gwlcore.run.fitting.scoring import score_results
from gwlcore.run.folder import Run
from gwlcore.run.storage.checksums import seal
from gwlcore.run.storage.results import LATEST, Results, labelled
from gwlcore.study.study import Study

LIBRARIES = (
    *("gwl-atlas", "numpy", "scipy", "pandas", "torch", "scikit-learn", "xgboost", "xgboost-cpu"),
    *("neuralforecast", "pytorch-forecasting", "shap"),
)
EXPLAINED_WELLS = 200
EXPLAINED_ORIGINS = 2
FITTING_SHARE = 0.8
WELLS_FOR_ONE_DRAWDOWN = 2000
"""With more, the backtest keeps its first fit of pumping, which takes most of the time. The final model has its own."""


def library_versions() -> dict[str, str]:
    versions = {}
    for library in LIBRARIES:
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            continue
    return versions


@contextmanager
def new_results(run: Run, name: str, **about: object) -> Iterator[Results]:
    """An empty folder for a model's results, which joins the run only if the block succeeds."""
    started = time.perf_counter()
    with landing(run.model_folder(name)) as draft:
        draft.mkdir()
        yield Results(draft, run.study)
        seconds = round(time.perf_counter() - started, 2)
        about = {"name": name, "seconds": seconds, "libraries": library_versions(), **about}
        (draft / "model.json").write_text(json.dumps(about, indent=2), encoding="utf-8")
        seal(draft)


def train_model(run: Run, name: str, options: Options) -> None:
    study, horizon, report = run.study, options.horizon, options.report
    kind = model_class(name)
    plan = stages(study, kind.facts.refits, run.settings.refit_years)
    ahead = study.resized(len(study.timeline) + horizon)
    share = FITTING_SHARE / (len(plan) + kind.facts.refits)

    def fitted(number: int, known: int, validation_from: int, drawdown: Drawdown | None = None) -> Model:
        stage_options = replace(options, report=lambda done: report((number + done) * share))
        if drawdown:
            return Response(stage_options).fit_weather(study.resized(known), drawdown)
        return kind(stage_options).fit(study.resized(known), validation_from)

    with ExitStack() as drafts:
        # The model lands last, and its members count only once it has.
        parts = {"": drafts.enter_context(new_results(run, name))}
        for member in kind.facts.members:
            parts[member] = drafts.enter_context(new_results(run, f"{name}/{member}"))
        results, tables = parts[""], defaultdict(list)
        simulated = np.full((len(study.wells), len(study.split.origins)), np.nan)
        drawdown = None
        for number, stage in enumerate(plan):
            model = fitted(number, stage.known, stage.validation_from, drawdown)
            drawdown = _drawdown_to_keep(model, study)
            _store_forecasts(model, ahead, stage, parts, simulated)
            if study.split.test_from - 1 in study.split.origins[stage.origins]:
                _save(model, results, "tested")
                for table, rows in _described(model, ahead, stage):
                    tables[table].append(rows)
            report((number + 1) * share)
        if kind.facts.refits:
            model = fitted(len(plan), len(study.timeline), len(study.timeline))
        if kind.facts.refits or len(plan) > 1:
            _save(model, results, "final")
        if np.isfinite(simulated).any():
            results.write_array("simulated", simulated)
        report(FITTING_SHARE)

        response = model if isinstance(model, Response) else response_if_trained(run)
        outlooks = Outlooks(study, run.status(current=False), horizon, response)
        latest = outlooks.forecasts(model)
        results.write_array(LATEST, latest[""].level)
        for member, part in parts.items():
            full_name = f"{name}/{member}" if member else name
            score_results(part, full_name, horizon)
            outlook = outlooks.tables(part, full_name, latest[member])["outlook"]
            part.write_table("outlook", outlook)
            for table, rows in (outlooks.explanations(model, outlook) if not member else {}).items():
                tables[table].append(rows)
        for table, pieces in tables.items():
            results.write_table(table, labelled(pd.concat(pieces), name))


def _drawdown_to_keep(model: Model, study: Study) -> Drawdown | None:
    """A fit that found no effect is not kept, since later years may show one."""
    if isinstance(model, Response) and len(study.modelled) > WELLS_FOR_ONE_DRAWDOWN:
        return model.drawdown_ if model.drawdown_.used.any() else None
    return None


def _with_members(forecast: Forecast) -> dict[str, Forecast]:
    return {"": forecast} | {member: Forecast(level) for member, level in forecast.members.items()}


def _store_forecasts(
    model: Model, study: Study, stage: Stage, parts: dict[str, Results], simulated: np.ndarray
) -> None:
    for request, whole in forecasts(model, study, study.split.origins[stage.origins]):
        if request.weather == "unknown" and (levels := model.simulate(study, request.wells)) is not None:
            simulated[request.wells, stage.origins] = levels[:, request.origins[0] + 1]
        start = request.at_origin(study.levels)[..., None]
        for member, forecast in _with_members(whole).items():
            write = parts[member].write_block
            write(f"change-{request.weather}", request.wells, stage.origins, forecast.level - start)
            for part, values in (("spread", forecast.spread), ("skew", forecast.skew)):
                if values is not None:
                    write(f"{part}-{request.weather}", request.wells, stage.origins, values)


def _save(model: Model, results: Results, state: str) -> None:
    (results.folder / state).mkdir()
    model.save(results.folder / state)


def _described(model: Model, study: Study, stage: Stage) -> Iterator[tuple[str, pd.DataFrame]]:
    """The model's own tables, and its explanations of a fixed sample of the test period's forecasts."""
    split, horizon = study.split, model.options.horizon
    yield from model.describe(study.resized(split.test_end), split.test_from).items()
    origins = split.origins[stage.origins]
    origins = origins[
        (origins >= split.test_from - 1) & (origins < max(split.test_end - horizon, split.test_from))
    ]
    random = np.random.default_rng(model.options.seed)
    known = np.isfinite(study.levels[study.modelled[:, None], origins])
    count = min(EXPLAINED_ORIGINS, len(origins))
    chosen = np.sort(random.permutation(np.flatnonzero(known.sum(axis=1) >= count))[:EXPLAINED_WELLS])
    if len(chosen):
        picks = np.sort([random.choice(origins[row], count, replace=False) for row in known[chosen]])
        for table, rows in model.explain(study, Request(study.modelled[chosen], picks, "unknown")).items():
            yield table, rows.assign(period="backtest")
