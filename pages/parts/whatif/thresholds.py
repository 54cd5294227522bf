"""Thresholds as one viewer has edited them. The edits stay in that viewer's tab, and change no file."""

import numpy as np
import pandas as pd
import streamlit as st

from gwlcore.evaluation.status import THRESHOLD_PERCENTILES
from gwlcore.figures.text import counted
from gwlcore.run.folder import Run
from gwlcore.scenario.planning.warning import FLAGS, LEVELS, PERCENTILES, with_percentiles
from pages.parts.frame import current
from pages.parts.widgets import panels, words

Edits = tuple[tuple[int, ...], tuple[tuple[str, str, float], ...]]
"""The percentiles behind the default thresholds, and (well, "warning" or "critical", level) for typed ones."""

UNEDITED: Edits = (tuple(THRESHOLD_PERCENTILES.values()), ())


def edits(run: Run) -> Edits:
    return st.session_state.get(f"thresholds {run.folder}", UNEDITED)


def edited(run: Run, changes: Edits) -> pd.DataFrame:
    """`Run.status`, with these changes."""
    if changes == UNEDITED:
        return current.status(run)
    return with_percentiles(_as_file(run, changes), current.study(run))


def _as_file(run: Run, changes: Edits) -> pd.DataFrame:
    """As `gwl plan --thresholds` reads them: a level where one is set, and else a percentile."""
    (percentiles, typed), status = changes, current.status(run)
    table = pd.DataFrame(index=status.index)
    for level, flag, name, percentile in zip(LEVELS, FLAGS, PERCENTILES, percentiles, strict=True):
        table[level] = status[level].mask(status[flag])
        table[name] = np.where(status[flag] & status[level].notna(), percentile, np.nan)
    for well, name, value in typed:
        table.loc[well, [f"{name}_level_m", f"{name}_percentile"]] = [value, np.nan]
    return table


def button(run: Run) -> None:
    label = "Thresholds" if edits(run) == UNEDITED else "Thresholds (edited)"
    if st.button(label, icon=":material/edit:"):
        _editor(run)


@st.dialog("Thresholds", width="medium")
def _editor(run: Run) -> None:
    percentiles, typed = edits(run)
    if defaults := int(current.status(run).filter(like="_statistical").any(axis=1).sum()):
        words.note(
            f"The study lacks a threshold for {counted(defaults, 'well')}. A percentile of the well's own readings "
            "stands in: statistical, not regulatory, and judged by the year's mean. A typed level must hold all year."
        )
        with st.container(horizontal=True):
            percentiles = tuple(
                st.number_input(f"{name.title()} percentile", 0, 100, value)
                for name, value in zip(THRESHOLD_PERCENTILES, percentiles, strict=True)
            )
    names = {f"{name}_level_m": name for name in THRESHOLD_PERCENTILES}
    before = edited(run, (percentiles, typed))[list(names)]
    columns = {
        column: st.column_config.NumberColumn(f"{name.title()} level (m)", format="%.2f")
        for column, name in names.items()
    }
    words.note("Type over a level, as a head, or paste a column. To keep the edits, download them.")
    after = st.data_editor(
        before, height=300, disabled=["_index"], column_config=columns | {"_index": "Well"}
    ).astype(float)
    differs = after.ne(before) & (after.notna() | before.notna())
    new = tuple(
        (well, name, level)
        for column, name in names.items()
        for well, level in after[column][differs[column]].items()
    )
    after = edited(run, (percentiles, typed + new))[list(names)]
    crossed = after.index[after["critical_level_m"] > after["warning_level_m"]]
    if len(crossed):
        words.notice(f"The critical level of {crossed[0]} is above its warning level. Lower it.")
    elif percentiles[1] > percentiles[0]:
        words.notice("The critical percentile is above the warning one. Lower it.")
    with st.container(horizontal=True, vertical_alignment="center"):
        apply = st.button(
            "Apply", type="primary", disabled=bool(len(crossed)) or percentiles[1] > percentiles[0]
        )
        reset = st.button("Reset")
        panels.downloads(_as_file(run, (percentiles, typed + new)).reset_index(), "thresholds")
    if apply or reset:
        st.session_state[f"thresholds {run.folder}"] = (percentiles, typed + new) if apply else UNEDITED
        st.rerun()
