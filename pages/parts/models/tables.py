"""What the panels of single models read."""

import pandas as pd
import streamlit as st

from gwlcore.run.folder import Run
from pages.parts.frame import current

FINE_RMSE = dict.fromkeys(
    ("RMSE (m)", "RMSE without transfer (m)", "Scaled RMSE"), st.column_config.NumberColumn(format="%.3f")
)
"""Members of one model often differ by less than a centimetre."""


@current.cached
def stored(run: Run, model: str, table: str, well: str | None = None) -> pd.DataFrame:
    """Empty if the model has no such table, as when none of its wells was read in the test period."""
    return run.table(table, model, well_id=well) if model in run.models_with(table) else pd.DataFrame()
