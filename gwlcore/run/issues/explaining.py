"""The explanation of the newest outlook. It would be half of an update's work, so it waits until it is asked for."""

from __future__ import annotations

from contextlib import suppress

import pandas as pd

from gwlcore.files.disk import landing, remove
from gwlcore.run.fitting.outlooks import Outlooks
from gwlcore.run.folder import Run, labelled
from gwlcore.run.storage.checksums import fingerprint, is_sound, seal
from gwlcore.run.storage.results import folder_name, read_rows, store_table

TABLE = "shap.parquet"


def outlook_shap(run: Run, model: str, lead: int | None = None, well: str | None = None) -> pd.DataFrame:
    """The `shap` rows of the model's newest outlook, for the wells that it was trained on."""
    if not run.has_newer_records():
        return run.table("shap", model, lead=lead, well_id=well, period="outlook")
    version, name = run.version(), folder_name(model)
    folder = (
        run.folder / "explained" / f"{name}_{run.records_version()}_{fingerprint(run.model_folder(model))}"
    )
    if is_sound(folder):
        return read_rows(folder / TABLE, lead=lead, well_id=well)
    outlooks = Outlooks(run.modelled_study(), run.status(), run.settings.horizon, None)
    table = labelled(outlooks.explanations(run.load_model(model), run.outlook(model))["shap"], model)
    # A read-only run still answers, and a table that an update overtook must not be kept under its name.
    with suppress(OSError):
        if run.version() == version:
            for outdated in folder.parent.glob(f"{name}_*"):
                remove(outdated)
            with landing(folder) as draft:
                draft.mkdir()
                store_table(table, draft / TABLE)
                seal(draft)
    keep = (table["lead"] == lead if lead else True) & (table["well_id"] == well if well else True)
    return table if keep is True else table[keep].reset_index(drop=True)
