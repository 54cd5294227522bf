"""A run's tables as files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from gwlcore.diagnostics.region import SpecificYield, with_storage
from gwlcore.diagnostics.sheet import component_table
from gwlcore.errors import InputError, UnsupportedError
from gwlcore.files.outputs import check_outputs
from gwlcore.files.writing import write_table
from gwlcore.models.base import Weather
from gwlcore.models.registry import ENSEMBLE, RESPONSE, explaining
from gwlcore.run.folder import Run, opened
from gwlcore.run.issues.explaining import outlook_shap
from gwlcore.run.issues.record import issued_blocks
from gwlcore.run.storage.diagnostics import REGION, SHEETS, SUSPECTS, diagnostics_table, trained_response
from gwlcore.study.chunks import chunks
from gwlcore.study.cleaning.listing import cleaning_table, driver_table, level_table

# Tables that are computed on demand, by `function(run, model=..., lead=...)`. Imported only when asked for.
ANALYSES: dict[str, str] = {
    "areas": "gwlcore.run.statistics.analyses:areas",
    "features": "gwlcore.run.statistics.analyses:features",
    "skill_drivers": "gwlcore.run.statistics.analyses:skill_drivers",
    "skill_by_category": "gwlcore.run.statistics.analyses:skill_by_category",
    "leaderboard": "gwlcore.run.statistics.analyses:leaderboard",
    "model_tests": "gwlcore.run.statistics.analyses:model_tests",
    "winners": "gwlcore.run.statistics.analyses:winners",
}
COMPONENTS = "components"
STUDY_TABLES: dict[str, Callable[[Run, np.ndarray], pd.DataFrame]] = {
    "wells": lambda run, wells: run.current_study().wells.iloc[wells].reset_index(),
    "status": lambda run, wells: run.status().iloc[wells].reset_index(),
    "levels": lambda run, wells: level_table(run.current_study(), wells),
    "drivers": lambda run, wells: driver_table(run.current_study(), wells),
}


def export(
    run: Run | str | Path,
    table: str,
    out: str | Path,
    model: str | None = None,
    well: str | None = None,
    lead: int | None = None,
    weather: Weather | None = None,
    specific_yield: SpecificYield | None = None,
) -> int:
    """Write a table in the format that the file's ending names, and return its number of rows.

    Levels are heads in metres. `specific_yield`, a fraction or one for each aquifer by name, adds the change
    in storage to `region`, in mm and m³.

    >>> import gwlcore as gwl
    >>> gwl.export("my-run", "outlook", "outlook.csv", model="ensemble", well="W020")
    12
    """
    check_outputs([Path(out)])
    run = opened(run)
    blocks = table_blocks(run, table, model, well, lead, weather, specific_yield)
    return write_table(blocks, Path(out), run.current_study().wells)


def table_names(run: Run) -> list[str]:
    stored = {name for model in run.models() for name in run.results(model).table_names()}
    stored |= {COMPONENTS, SHEETS} if RESPONSE in run.models() else set()
    return sorted({"backtest", "cleaning", "issued", REGION, SUSPECTS, *STUDY_TABLES, *ANALYSES, *stored})


def table_blocks(
    run: Run,
    table: str,
    model: str | None = None,
    well: str | None = None,
    lead: int | None = None,
    weather: Weather | None = None,
    specific_yield: SpecificYield | None = None,
) -> Iterator[pd.DataFrame]:
    """A table in pieces, so that a national backtest never has to fit in memory.

    Without `model`, it holds every model that has the table.
    """
    study, horizon = run.current_study(), run.settings.horizon
    if lead is not None:
        run.check_lead(lead)
    wells = np.arange(len(study.wells)) if well is None else np.array([study.row(well)])
    if specific_yield is not None and table != REGION:
        raise InputError(f"--specific-yield is for the {REGION} table. Leave it out.")
    if well is not None and table == REGION:
        raise InputError(f"The {REGION} table is about zones and aquifers. Leave --well out.")
    if table in (COMPONENTS, SHEETS) and model not in (None, RESPONSE):
        raise UnsupportedError(f"Only {RESPONSE} has a {table} table. Leave --model out.")
    if model is not None:
        run.results(model)
    blocks: Iterable[pd.DataFrame]
    if table in STUDY_TABLES:
        blocks = (STUDY_TABLES[table](run, part) for part in chunks(wells, len(study.timeline)))
    elif table == "cleaning":
        listed = cleaning_table(run.current_study())
        blocks = [listed if well is None else listed[listed["id"] == well]]
    elif table == REGION:
        blocks = [with_storage(diagnostics_table(run, REGION), specific_yield)]
    elif table in (SUSPECTS, SHEETS):
        blocks = [diagnostics_table(run, table)]
    elif table == COMPONENTS:
        blocks = _components(run, wells)
    elif table in ANALYSES:
        blocks = [resolve_name(ANALYSES[table])(run, model=model or ENSEMBLE, lead=lead)]
    elif table == "backtest":
        if not len(trained := wells[wells < len(run.study.wells)]):
            raise UnsupportedError(f"{well} came after the training, so it has no backtest.")
        parts = chunks(trained, 2 * len(run.study.split.origins) * horizon)
        blocks = (
            run.backtest_of(name, part, weather, lead)
            for name in _models(run, "skill", model)
            for part in parts
        )
    elif table == "issued":
        blocks = issued_blocks(run, model, well, lead)
    elif table == "outlook":
        blocks = (run.outlook(name, lead, well) for name in _models(run, table, model))
    elif table == "attention":
        blocks = [run.table(table, _models(run, table, model)[0], period="outlook").drop(columns="period")]
    elif table == "shap":
        blocks = (block for name in _models(run, table, model) for block in _shap(run, name, lead, well))
    elif table in ("skill", "simulation"):
        blocks = (run.table(table, name) for name in _models(run, table, model))
    else:
        # Two models may use one name for tables of different shapes.
        blocks = [pd.concat([run.table(table, name) for name in _models(run, table, model)])]
    for block in blocks:
        if weather and "weather" not in block:
            raise InputError(f"The {table} table has no weather modes. Leave --weather out.")
        keep = np.ones(len(block), bool)
        for column, value in {"well_id": well, "lead": lead, "weather": weather}.items():
            if value is not None and column in block:
                keep &= (block[column] == value).to_numpy()
        yield block[keep]


def _components(run: Run, wells: np.ndarray) -> Iterator[pd.DataFrame]:
    response, study = trained_response(run), run.modelled_study()
    if not len(wells := np.intersect1d(wells, study.modelled)):
        raise UnsupportedError("This well has no model, so it has no components.")
    for part in chunks(wells, 8 * len(study.timeline)):
        yield component_table(response, study, part)


def _shap(run: Run, model: str, lead: int | None, well: str | None) -> Iterator[pd.DataFrame]:
    """The backtest's rows, and those of the newest outlook that the model has explained."""
    yield run.table("shap", model, lead=lead, well_id=well, period="backtest")
    newest = outlook_shap(run, model, lead, well)
    yield run.table("shap", model, lead=lead, well_id=well, period="outlook") if newest is None else newest


def _models(run: Run, table: str, model: str | None) -> list[str]:
    names = run.models_with(table)
    if not names:
        able = explaining(table)[:2]
        remedy = f"Train {' or '.join(able)} to get it." if able else f"It has {', '.join(table_names(run))}."
        raise UnsupportedError(f"{run.folder} has no {table!r} table. {remedy}")
    if model is not None and model not in names:
        raise UnsupportedError(f"{model} has no {table} table. These models do: {', '.join(names)}.")
    return names if model is None else [model]
