"""The explanation of the newest outlook. It would be half of an update's work, so it waits until it is asked for."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from gwlcore.models.registry import facts_of
from gwlcore.run.fitting.outlooks import Outlooks, response_if_trained
from gwlcore.run.folder import Run
from gwlcore.run.storage.cache import Cache
from gwlcore.run.storage.results import folder_name, labelled, read_rows, store_table

TABLE = "shap.parquet"


def outlook_shap(
    run: Run, model: str, lead: int | None = None, well: str | None = None
) -> pd.DataFrame | None:
    """The `shap` rows of the model's newest outlook, for the wells that it was trained on.

    None after an update for a costly model, since a page cannot wait for it, and for an outlook that an earlier
    release issued, since its model is not today's.
    """
    if not run.has_newer_records():
        return run.table("shap", model, lead=lead, well_id=well, period="outlook")
    if facts_of(model).cost or not run.has_draws():
        return None

    def write(run: Run, folder: Path) -> None:
        outlooks = Outlooks(
            run.modelled_study(), run.status(), run.settings.horizon, response_if_trained(run)
        )
        table = outlooks.explanations(run.load_model(model), run.outlook(model))["shap"]
        store_table(labelled(table, model), folder / TABLE)

    folder = Cache(f"shap-{folder_name(model)}", write, (model,)).folder(run)
    return read_rows(folder / TABLE, lead=lead, well_id=well)
