"""The live record: every outlook as it was issued, beside the readings that have come in since."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gwlcore.errors import UnsupportedError
from gwlcore.models.registry import BASELINES, ENSEMBLE
from gwlcore.run.folder import Run
from gwlcore.run.storage.issues import Issue
from gwlcore.run.storage.results import read_rows
from gwlcore.study.study import Study

FORECAST = ["well_id", "origin", "lead"]
"""What makes a forecast the same one, should it be issued twice."""
SCORED = [*FORECAST, "date", "level_m", "low80_m", "high80_m", "low95_m", "high95_m"]


def standing_issues(run: Run) -> list[Issue]:
    return [issue for issue in run.issues() if not issue.withdrawn]


def issued_blocks(
    run: Run, model: str | None = None, well: str | None = None, lead: int | None = None
) -> Iterator[pd.DataFrame]:
    """The `issued` table, an issue and a model at a time. Withdrawn issues are left out."""
    issues, study = standing_issues(run), run.current_study()
    parts = [(issue, name) for issue in issues for name in issue.models if model in (None, name)]
    if not parts:
        raise UnsupportedError(f"{run.folder} has issued no outlook{f' of {model}' if model else ''} yet.")
    paths = [issue.outlook_path(run.stored, name) for issue, name in parts]
    # An outlook of an earlier release may lack columns.
    schema = pa.unify_schemas([pq.read_schema(path) for path in paths[::-1]], promote_options="permissive")
    for (issue, _), path in zip(parts, paths, strict=True):
        filters = [(name, "==", value) for name, value in {"well_id": well, "lead": lead}.items() if value]
        rows = pq.read_table(path, schema=schema.remove_metadata(), filters=filters or None).to_pandas()
        rows.insert(0, "issued", pd.Timestamp(issue.issued))
        yield rows.assign(observed_m=readings_for(study, rows), issue=issue.number)


def issued_forecasts(
    run: Run,
    model: str = ENSEMBLE,
    well: str | None = None,
    lead: int | None = None,
    issues: Sequence[Issue] | None = None,
) -> pd.DataFrame:
    """`issue, issued`, the `SCORED` columns and `observed_m`. A forecast counts once, as it was last issued."""
    study, tables = run.current_study(), []
    for issue in standing_issues(run) if issues is None else issues:
        if model in issue.models:
            rows = read_rows(issue.outlook_path(run.stored, model), SCORED, well_id=well, lead=lead)
            tables.append(rows.assign(issue=issue.number, issued=pd.Timestamp(issue.issued)))
    if not tables:
        return pd.DataFrame(columns=[*SCORED, "issue", "issued", "observed_m"])
    table = pd.concat(tables).drop_duplicates(FORECAST, keep="last", ignore_index=True)
    return table.assign(observed_m=readings_for(study, table))


def scored_forecasts(
    run: Run, model: str = ENSEMBLE, lead: int | None = None, issues: Sequence[Issue] | None = None
) -> pd.DataFrame:
    """The issued forecasts whose readings are in, with a column for each baseline's forecast of the same."""
    table = issued_forecasts(run, model, lead=lead, issues=issues).dropna(subset="observed_m")
    for name in BASELINES if len(table) else ():
        own = issued_forecasts(run, name, lead=lead, issues=issues)[[*FORECAST, "level_m"]]
        table = table.merge(own.rename(columns={"level_m": name}), how="left", on=FORECAST)
    return table.reindex(columns=list(dict.fromkeys([*table, *BASELINES])))


def live_scores(scored: pd.DataFrame, by: str | np.ndarray = "lead") -> pd.DataFrame:
    """Over all wells together: `n`, `wells`, `origins`, the bands' coverage, and the mean absolute error in
    metres of the model (`mae_m`) and of each baseline, on the forecasts that all of them made."""
    observed = scored["observed_m"]
    errors = scored[["level_m", *BASELINES]].sub(observed, axis=0).abs().rename(columns={"level_m": "mae_m"})
    errors = errors.where(errors.dropna(axis=1, how="all").notna().all(axis=1), axis=0)
    for band in (80, 95):
        low, high = scored[f"low{band}_m"], scored[f"high{band}_m"]
        errors[f"coverage{band}"] = observed.between(low, high).astype(float).where(low.notna())
    groups = scored[by] if isinstance(by, str) else by
    counts = scored.groupby(groups).agg(
        n=("date", "size"), wells=("well_id", "nunique"), origins=("issued", "nunique")
    )
    return counts.join(errors.astype(float).groupby(groups).mean())


def readings_for(study: Study, forecasts: pd.DataFrame) -> np.ndarray:
    """The reading at each forecast's well and date, or NaN."""
    places, wells = pd.factorize(forecasts["well_id"])
    rows = study.wells.index.get_indexer(wells)[places]
    steps = study.timeline.locate(forecasts["date"].to_numpy())
    read = (rows >= 0) & (steps >= 0) & (steps < len(study.timeline))
    return np.where(read, study.observed[rows * read, steps * read], np.nan)
