"""Shapley values over groups of inputs (Lundberg and Lee, 2017), and the `shap` table that holds them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from gwlcore.study.labels import column_label
from gwlcore.study.study import Study

PLAIN_NAMES = {
    "precipitation_mm": "Precipitation",
    "temperature_c": "Temperature",
    "evaporation_mm": "Evaporation",
}


def plain_name(column: str) -> str:
    """A driver's or attribute's name for people. Columns that the user named keep their words."""
    return PLAIN_NAMES.get(column) or column_label(column)


def shapley_values(
    forecast: Callable[[np.ndarray], np.ndarray], groups: Sequence[str], seed: int, rounds: int = 2
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The base and each group's part, which add up to the forecast made with every group.

    `forecast(present)` takes one boolean per group and returns all forecasts at once, in any shape,
    with the absent groups held at their reference (or averaged over several). It is called at most
    `2 * rounds * len(groups)` times. A round adds the groups in a random order, then removes them in that
    order; one round is already exact where groups interact only in pairs.
    """
    import shap  # Its import compiles code, which pages that only read the table should not wait for.

    @cache
    def play(present: tuple[bool, ...]) -> np.ndarray:
        return np.asarray(forecast(np.array(present)), float)

    def model(coalitions: np.ndarray) -> np.ndarray:
        return np.stack([play(tuple(present)).ravel() for present in coalitions.astype(bool)])

    base = play((False,) * len(groups))
    # shap seeds and draws from NumPy's global generator, which is put back as it was.
    state = np.random.get_state()  # noqa: NPY002
    try:
        explainer = shap.PermutationExplainer(model, lambda present, _: present[None], seed=seed)
        budget = rounds * (2 * len(groups) + 1)
        parts = explainer(np.ones((1, len(groups))), max_evals=budget, silent=True).values[0]
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return base, {group: part.reshape(base.shape) for group, part in zip(groups, parts, strict=True)}


def shap_table(
    study: Study,
    wells: np.ndarray,
    origins: np.ndarray,
    base: np.ndarray,
    parts: Mapping[str, np.ndarray],
    inputs: Mapping[str, np.ndarray],
    leads: np.ndarray | None = None,
    units: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """`well_id, origin, lead, feature, value_m, base_m, level_m, input_value, input_unit`.

    `wells` and `origins` are those of the request. `base` and `parts` are (wells, origins, leads), in
    metres; `leads` defaults to 1, 2, and so on. `inputs` holds one number that sums up each group, in any
    shape that broadcasts; a group without one, such as a category, is left out of it. `units` says
    in a few words what each such number measures. Forecasts that are NaN get no rows.
    """
    level = base + sum(parts.values())
    made = np.isfinite(level)
    well, origin, lead = np.nonzero(made)
    forecasts = pd.DataFrame(
        {
            "well_id": study.wells.index[wells[well]],
            "origin": study.dates[origins[well, origin]],
            "lead": lead + 1 if leads is None else leads[lead],
        }
    )
    tables = [
        forecasts.assign(
            feature=feature,
            value_m=part[made],
            base_m=np.broadcast_to(base, made.shape)[made],
            level_m=level[made],
            input_value=np.broadcast_to(inputs.get(feature, np.nan), made.shape)[made].astype(float),
            input_unit=(units or {}).get(feature, ""),
        )
        for feature, part in parts.items()
    ]
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
