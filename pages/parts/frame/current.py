"""The run that the pages show, the selected well, and tables cached until the run changes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd
import streamlit as st

from gwlcore.launch import RUN_VARIABLE, prepare_run
from gwlcore.models.base import Weather
from gwlcore.run.folder import MANIFEST, Run, is_run
from gwlcore.run.statistics.scorebook import Scorebook, rows_among
from gwlcore.study.study import Study
from gwlcore.views.display import display
from gwlcore.views.skill import with_baselines
from gwlcore.views.status import OUTLOOK_COLUMNS
from pages.parts.frame import view
from pages.parts.frame.access import view_only

Function = TypeVar("Function", bound=Callable[..., Any])

KEYS: dict[Any, Callable[[Any], Any]] = {
    Run: lambda run: f"{run.folder} {run.version()}",
    # Streamlit would hash a list of wells one by one, and only a sample of a long index.
    pd.Index: lambda wells: "\0".join(wells.to_numpy()),
}


def folder() -> Path:
    """The run's folder, which may still be waiting for its study."""
    if (chosen := view.get("run")) and not view_only():
        return Path(chosen)
    return Path(os.environ.get(RUN_VARIABLE) or _demo())


def run() -> Run | None:
    """None while the study is still being read."""
    at = folder()
    return _open(at, (at / MANIFEST).stat().st_mtime_ns) if is_run(at) else None


def switch_run(to: Path) -> None:
    """Show another run in this tab. Follow it with `st.rerun` or `st.switch_page`."""
    for name in ("well", "model", "lead"):
        view.put(name, None)
    view.put("run", to.resolve())


def well(run: Run) -> str | None:
    """The selected well, if this run has it."""
    chosen = view.get("well")
    return chosen if chosen in study(run).wells.index else None


def select(well: str | None) -> None:
    view.put("well", well)


def keeping(results: int, keys: dict[Any, Callable[[Any], Any]] = KEYS) -> Callable[[Function], Function]:
    """`cached`, for large results that hold no words: few are kept, and they serve every display."""

    def decorate(function: Function) -> Function:
        cache = st.cache_resource(max_entries=results, show_spinner=False, hash_funcs=keys)
        return cast(Function, cache(function))

    return decorate


def cached(function: Function) -> Function:
    """Keep the latest results of `function(run, …)`, for each display, until a model or an update lands.

    All viewers share them, so never change one in place. Pass plain values or an index of wells, not tables.
    """
    return keeping(24, KEYS | {Run: lambda run: f"{KEYS[Run](run)} {display()}"})(function)


@cached
def models(run: Run) -> list[str]:
    return run.models()


def study(run: Run) -> Study:
    """With the newest readings, which `run.study` lacks after `gwl update`."""
    return run.current_study()


@cached
def status(run: Run) -> pd.DataFrame:
    return run.status()


def outlook(run: Run, model: str, lead: int) -> pd.DataFrame:
    """By `well_id`: what `gwlcore.views.status.standing` needs of one lead."""
    table = outlooks(run, model)
    table = table[table["lead"].to_numpy() == lead]
    wells = table["well_id"].cat
    return table.drop(columns="well_id").set_axis(wells.categories[wells.codes].rename("well_id"))


@keeping(3)
def outlooks(run: Run, model: str) -> pd.DataFrame:
    """The same for every lead, with its text as categories."""
    table = run.outlook(model, columns=["well_id", "lead", *OUTLOOK_COLUMNS])
    return table.astype({"well_id": "category", "status": "category"})


@keeping(2)
def scorebook(run: Run) -> Scorebook:
    return Scorebook(run)


def skill(
    run: Run, model: str, weather: Weather, lead: int, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """By `well_id`. Name the `columns` where you can: only those are read."""
    book = scorebook(run)
    return book.scores(model, weather, lead, columns or ["n", *book.metrics])


def scores(
    run: Run,
    model: str,
    weather: Weather,
    lead: int,
    wells: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
) -> dict[str, pd.DataFrame]:
    """Tables by `well_id` for the model and then the baselines. Name the `columns` where you can."""
    names = [name for name in with_baselines(model) if name in models(run)]
    tables = {name: skill(run, name, weather, lead, columns) for name in names}
    among = None if wells is None else pd.Index(wells)
    return {name: rows_among(table, among) for name, table in tables.items()}


@st.cache_resource(max_entries=3, show_spinner=False)
def _open(at: Path, written: int) -> Run:
    return Run(at)


@st.cache_resource(show_spinner=False)
def _demo() -> Path:
    return prepare_run()
